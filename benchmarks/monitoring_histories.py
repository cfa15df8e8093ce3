"""How monitoring decides over 24 periods of 150 events, through the real checks and verdict, without documents.

Each history has an audit of its own, and a model with the errors of a fit on four times the audit's test rows.

python benchmarks/monitoring_histories.py [--scale 1.0] [--jobs 2] [--books Poisson Gamma] [--only stable|changed]
"""

import numpy as np
from measure import print_table
from monitoring_verdicts import standard_of
from populations import FAMILIES, SLOPES, draw, scored
from repeats import options, scaled, tally

from xaireport.checks.cumulative import LEVELS, MOST_FOR_ONE_PERIOD, THRESHOLDS_OF
from xaireport.checks.verdicts import ERROR_BUDGET
from xaireport.evidence.accumulation import Backtest
from xaireport.evidence.standing import ACTIONS
from xaireport.monitoring.assessment import decide, measure
from xaireport.monitoring.sums import period_sums
from xaireport.randomness import generator

RUNS, PERIODS, EVENTS, PATIENCE, LATE = 200, 24, 150, 8, 12
FIRST_RUN = 1_000
"""Earlier runs were looked at while the tests were designed."""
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

    def calls_alone(self, period):
        """Whether a period's tests call, as if it were the only one: "singly", and "strictly" too if they do at
        levels that are cut in proportion until those of all periods add up to the error budget."""
        decision, (findings, *_) = decide(period, self.standard, [])
        levels = {THRESHOLDS_OF[code]: MOST_FOR_ONE_PERIOD for code in LEVELS} | {
            "global-bias": decision.significance
        }
        cut = ERROR_BUDGET / PERIODS / sum(levels.values())
        strictly = any(
            each.p_value <= cut * levels[each.code] for each in findings.attention if each.code in levels
        )
        return ["singly", *["strictly"] * strictly] if decision.verdict in ACTIONS else []

    def off(self, factor, start=0):
        return (self.period(start + each, level=factor * self.level) for each in range(1, PATIENCE + 1))


def stable(history):
    periods, verdicts = zip(*history.verdicts(map(history.period, range(1, PERIODS + 1))), strict=True)
    called = any(each in ACTIONS for each in verdicts)
    found = {"together": called, "kept": "keep" in verdicts, "kept last": verdicts[-1] == "keep"}
    alone = {name for period in periods for name in history.calls_alone(period)}
    return [*alone, *(name for name, happened in found.items() if happened)]


def drifting(history):
    """When a drift is first called: with all periods together, and by each period's own tests."""
    first, earlier = dict.fromkeys(("together", "singly", "strictly"), np.inf), []
    for number in range(1, PERIODS + 1):
        period = history.period(number, level=(1 + DRIFT * number) * history.level)
        calls = history.calls_alone(period) if first["strictly"] == np.inf else []
        if first["together"] == np.inf and history.first_call([period], earlier) == 1:
            calls.append("together")
        first |= {name: min(first[name], number) for name in calls}
        if max(first.values()) < np.inf:
            break
        earlier.append(period)
    return first


def changed(history):
    calls = {name: history.first_call(history.off(factor)) for name, factor in (("up", 1.15), ("down", 0.85))}
    calls["late"] = history.first_call(history.off(1.15, LATE), map(history.period, range(1, LATE + 1)))
    return [*(name for name, count in calls.items() if count <= PATIENCE), *drifting(history).items()]


def one_run(book, part, run):
    return PARTS[part](History(book, FIRST_RUN + run))


def quartiles(counts, name):
    periods = [key[1] for key in counts.elements() if isinstance(key, tuple) and key[0] == name]
    found = np.quantile(periods, [0.5, 0.25, 0.75], method="higher")
    return "{} ({} to {})".format(*(f"{each:.0f}" if np.isfinite(each) else f"over {PERIODS}" for each in found))


PARTS = {"stable": stable, "changed": changed}
ROWS = {
    "stable": {
        "together": "Stable: ever calls for action",
        "singly": "The same, if each period is tested as the only one",
        "strictly": "The same, with those tests held to 5% in all",
        "kept": "Stable: reaches `keep`",
        "kept last": "Stable: `keep` in period 24",
    },
    "changed": {
        "up": "Level up 15%: called within 8 periods",
        "down": "Level down 15%: called within 8 periods",
        "late": "Up 15% after 12 stable periods: called within 8",
        "together": "Drift of 1% a period: median period of the call, and quartiles",
        "singly": "The same, if each period is tested as the only one",
        "strictly": "The same, with those tests held to 5% in all",
    },
}


def main():
    parser = options(__doc__, BOOKS)
    parser.add_argument("--only", choices=PARTS, help="only the stable histories, or only those that change")
    arguments = parser.parse_args()
    books, runs = arguments.books or list(BOOKS), scaled(RUNS, arguments)
    parts = [arguments.only] if arguments.only else list(PARTS)
    cells = {(book, part): runs for book in books for part in parts if (book, part) != ("Pareto", "changed")}
    counts = tally(one_run, cells, arguments.jobs)

    def cell(book, part, name):
        if (book, part) not in cells:
            return ""
        found = counts[book, part]
        is_drift = part == "changed" and name in ROWS["stable"]
        return quartiles(found, name) if is_drift else f"{found[name] / runs:.1%}"

    print(f"Each column is {runs} histories:\n")
    rows = ([words, *(cell(x, part, name) for x in books)] for part in parts for name, words in ROWS[part].items())
    print_table(["", *books], rows)


if __name__ == "__main__":
    main()
