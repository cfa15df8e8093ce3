"""How monitoring decides over 24 periods of 150 events, through the real checks and verdict, without documents.

Each history has an audit of its own, and a model with the errors of a fit on four times the audit's test rows.

python benchmarks/monitoring_histories.py [--scale 1.0] [--jobs 2] [--books Poisson Gamma]
"""

import numpy as np
from measure import print_table
from monitoring_verdicts import standard_of
from populations import FAMILIES, SLOPES, draw, scored
from repeats import options, scaled, tally

from xaireport.evidence.accumulation import Backtest
from xaireport.evidence.standing import ACTIONS
from xaireport.monitoring.assessment import decide, measure
from xaireport.monitoring.sums import period_sums
from xaireport.randomness import generator

RUNS, PERIODS, EVENTS, PATIENCE, LATE = 100, 24, 150, 8, 12
AUDITS = (2_000, 500)
"""The events in the audit's test rows, which the runs take in turn."""
DRIFT = 0.01
"""By how much the level rises each period, when it drifts."""
BOOKS = {"Poisson": "poisson", "Binomial": "binomial", "Gamma": "gamma", "Pareto": "gamma"}
TAIL_INDEX = 1.5


class History:
    """One model with its audit, from which periods are drawn and judged."""

    def __init__(self, book, run):
        self.family, self.heavy, self.rng = BOOKS[book], book == "Pareto", generator(run, "history", book)
        audit = AUDITS[run % len(AUDITS)]
        noise = self.rng.normal(size=4) / np.sqrt(4 * audit)
        self.level, self.effects = 1 + noise[0], 1 + noise[1:] / SLOPES
        self.standard = standard_of(self.rows(audit))

    def rows(self, events, **change):
        frame = draw(self.family, FAMILIES[self.family].rows * events // 2_000, self.rng, **change)
        if self.heavy:
            frame["y"] *= (1 + self.rng.pareto(TAIL_INDEX, len(frame))) * (1 - 1 / TAIL_INDEX)
        return scored(self.family, frame, self.effects, self.level)

    def period(self, number, **change):
        sums = period_sums(self.rows(EVENTS, **change), self.standard.baseline)
        return measure(str(number), sums, self.standard)

    def verdicts(self, periods, earlier=()):
        """Each period with its verdict, given those before it."""
        earlier = [each.evidence.find(Backtest) for each in earlier]
        for period in periods:
            yield period, decide(period, self.standard, earlier)[0].verdict
            earlier.append(period.evidence.find(Backtest))

    def first_call(self, periods, earlier=()):
        """After how many periods action is called for, or infinity. No later period is drawn."""
        calls = (
            count for count, (_, verdict) in enumerate(self.verdicts(periods, earlier), 1) if verdict in ACTIONS
        )
        return next(calls, np.inf)

    def off(self, factor, start=0):
        return (self.period(start + each, level=factor * self.level) for each in range(1, PATIENCE + 1))


def stable(history):
    periods, verdicts = zip(*history.verdicts(map(history.period, range(1, PERIODS + 1))), strict=True)
    called = any(each in ACTIONS for each in verdicts)
    return periods, {"alarm": called, "kept": "keep" in verdicts, "kept last": verdicts[-1] == "keep"}


def drifting(history):
    """When a drift is first called: with all periods, and by each period's tests as if it were the only one."""
    together, alone, earlier = np.inf, np.inf, []
    for number in range(1, PERIODS + 1):
        period = history.period(number, level=(1 + DRIFT * number) * history.level)
        if together == np.inf and history.first_call([period], earlier) == 1:
            together = number
        if alone == np.inf and history.first_call([period]) == 1:
            alone = number
        if max(together, alone) < np.inf:
            break
        earlier.append(period)
    return together, alone


def one_run(book, run):
    history = History(book, run)
    periods, found = stable(history)
    found["alone"] = any(history.first_call([period]) == 1 for period in periods)
    events = [name for name, happened in found.items() if happened]
    if book == "Pareto":
        return events
    for name, factor in (("up", 1.15), ("down", 0.85)):
        events += [name] * (history.first_call(history.off(factor)) <= PATIENCE)
    events += ["late"] * (history.first_call(history.off(1.15, LATE), periods[:LATE]) <= PATIENCE)
    together, alone = drifting(history)
    return [*events, ("together", together), ("singly", alone)]


def median(counts, name):
    periods = [
        key[1] for key, count in counts.items() if isinstance(key, tuple) and key[0] == name for _ in range(count)
    ]
    middle = np.sort(periods)[len(periods) // 2]
    return f"{middle:.0f}" if np.isfinite(middle) else f"over {PERIODS}"


SHARES = {
    "alarm": "Stable: ever calls for action",
    "alone": "The same, if each period is tested as the only one",
    "kept": "Stable: reaches `keep`",
    "kept last": "Stable: `keep` in period 24",
    "up": "Level up 15%: called within 8 periods",
    "down": "Level down 15%: called within 8 periods",
    "late": "Up 15% after 12 stable periods: called within 8",
}
MEDIANS = {
    "together": "Drift of 1% a period: median period of the call",
    "singly": "The same, if each period is tested as the only one",
}


def main():
    arguments = options(__doc__, BOOKS).parse_args()
    books, runs = arguments.books or list(BOOKS), scaled(RUNS, arguments)
    counts = tally(one_run, {(book,): runs for book in books}, arguments.jobs)

    def cell(book, name):
        if book == "Pareto" and name not in list(SHARES)[:4]:
            return ""
        return median(counts[book,], name) if name in MEDIANS else f"{counts[book,][name] / runs:.0%}"

    print(f"Each column is {runs} histories:\n")
    print_table(
        ["", *books], ([words, *(cell(x, name) for x in books)] for name, words in (SHARES | MEDIANS).items())
    )


if __name__ == "__main__":
    main()
