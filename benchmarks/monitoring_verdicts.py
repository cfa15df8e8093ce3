"""How often monitoring gives each verdict, on simulated and real periods with about 2,000 expected events.

Every run draws its own baseline and its own periods.

python benchmarks/monitoring_verdicts.py [--scale 1.0] [--jobs 2] [--books Poisson "French severity"]
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from books import BOOKS
from measure import print_table
from populations import FAMILIES, draw, scored
from repeats import EVENTS, chosen, options, scaled, tally

from xaireport.analysis.accuracy.performance import performance
from xaireport.data.family import Family
from xaireport.data.features import Schema
from xaireport.data.sample import Sample, Scored
from xaireport.evidence.findings import Findings
from xaireport.monitoring.assessment import Standard, assess
from xaireport.monitoring.baseline import freeze
from xaireport.monitoring.sums import period_sums
from xaireport.randomness import generator

SIMULATED_RUNS, REAL_RUNS = 200, 40
SOUND = ((1, 1, 1), 1.0)
FLAWED = ((1, 0, 1), 1.03)
"""The model without its second effect, at the level that a fit would give it."""
VERDICTS = ("keep", "recalibrate", "refit", "not_enough_data")


@dataclass(frozen=True)
class Scenario:
    """`change` holds the period's arguments to `draw`.

    The audit has `audit` times a period's rows as test rows and, if `trained`, four times those as training rows.
    """

    change: dict = field(default_factory=dict)
    rows: int | None = None
    size: int = 1
    model: tuple = SOUND
    audit: float = 1.0
    trained: bool = False


SCENARIOS = {
    "Stable": Scenario(),
    "Stable, under a model that lacks an effect": Scenario(model=FLAWED),
    "Stable, small audit": Scenario(audit=0.2, trained=True),
    "Stable, 200 rows": Scenario(rows=200),
    "Mix shifts and narrows": Scenario({"shift": 0.3, "spread": 0.6}),
    "The same, both four times as large": Scenario({"shift": 0.3, "spread": 0.6}, size=4, audit=4),
    "Level up 15%": Scenario({"level": 1.15}),
    "Level down 15%": Scenario({"level": 0.85}),
    "An effect of 0.13 is reversed": Scenario({"effects": (1, 1, -1)}),
    "The same, small audit": Scenario({"effects": (1, 1, -1)}, audit=0.2, trained=True),
    "The same, small audit without training rows": Scenario({"effects": (1, 1, -1)}, audit=0.2),
}


def standard_for(family, scenario, rng):
    test = scored(family, draw(family, int(FAMILIES[family].rows * scenario.audit), rng), *scenario.model)
    train = None
    if scenario.trained:
        train = scored(family, draw(family, 4 * len(test.sample), rng), *scenario.model)
    return standard_of(test, train)


def standard_of(test, train=None):
    constant = test.sample.mean(test.sample.y)
    return Standard(freeze(test, train, test.sample.schema.names, constant), performance(test, constant), {}, 0.0)


def judged(period, standard):
    """The decision, and the codes of the statistical tests that are raised."""
    decision, results = assess("period", period_sums(period, standard.baseline), standard)
    findings = next(each for each in results if isinstance(each, Findings))
    return decision, {each.code for each in findings.attention if findings.rule(each.code).tested}


def outcome(family, scenario, standard, rng):
    """The verdict, whether the factor is right to 0.07, and whether a statistical test raised anything."""
    frame = draw(family, scenario.rows or scenario.size * FAMILIES[family].rows, rng, **scenario.change)
    decision, raised = judged(scored(family, frame, *scenario.model), standard)
    is_near = abs((decision.factor or 0) - scenario.change.get("level", 1)) <= 0.07
    return decision.verdict, decision.verdict == "recalibrate" and is_near, bool(raised)


def simulated_run(name, run):
    family, standards, events = name.lower(), {}, []
    rng = generator(run, "monitoring", name)
    for words, scenario in SCENARIOS.items():
        if (key := (scenario.model, scenario.audit, scenario.trained)) not in standards:
            standards[key] = standard_for(family, scenario, rng)
        verdict, right, raised = outcome(family, scenario, standards[key], rng)
        events += [(words, each) for each in (verdict, "right" * right, "raised" * raised)]
    return events


def _a_fifth(book, rows):
    return np.where(rows["age"].between(*rows["age"].quantile([0.51, 0.71]), inclusive="left"), 1.75, 1)


def _faded(book, rows):
    true, faded = book.true_mean(rows), book.true_mean(rows, spread=0.5)
    return faded / true * np.average(true, weights=rows["weight"]) / np.average(faded, weights=rows["weight"])


CHANGES = {
    "Stable": lambda book, rows: 1.0,
    "Level up 15%": lambda book, rows: 1.15,
    "Level down 15%": lambda book, rows: 0.85,
    "Level doubled": lambda book, rows: 2.0,
    "A fifth of the rows cost 75% more": _a_fifth,
    "All effects halved": _faded,
}
"""What multiplies the mean of a real book's period."""


def real_run(name, run):
    book, rng = BOOKS[name], generator(run, "monitoring", name)

    def drawn(excess=None):
        frame = book.draw(book.rows_for(EVENTS), rng, excess)
        schema, family = (
            Schema.of(frame, book.features),
            Family.named(book.family, 1.5 if book.family == "tweedie" else None),
        )
        y, weight = (frame[each].to_numpy(float) for each in ("y", "weight"))
        groups = pd.util.hash_array(frame["customer"].to_numpy())
        return Scored(
            "model", Sample("test", schema, family, schema.encode(frame), y, weight, groups), book.true_mean(frame)
        )

    standard, events = standard_of(drawn()), []
    for words, change in CHANGES.items():
        decision, raised = judged(drawn(lambda rows, change=change: change(book, rows)), standard)
        events += [(words, decision.verdict), (words, "raised" * bool(raised))]
    return events


def report(heading, names, work, periods, runs, columns, arguments):
    if not (names := chosen(names, arguments)):
        return
    runs = scaled(runs, arguments)
    counts = tally(work, {(name,): runs for name in names}, arguments.jobs)

    def share(name, words, key):
        applies = key != "right" or "level" in periods[words].change
        return f"{counts[name,][words, key] / runs:.1%}" if applies else ""

    print(f"Each row is {runs} periods:\n")
    lines = ([name, words, *(share(name, words, key) for key in columns)] for name in names for words in periods)
    print_table([heading, "Period", *columns.values()], lines)
    print()


def main():
    arguments = options(__doc__).parse_args()
    verdicts, raised = {each: f"`{each}`" for each in VERDICTS}, {"raised": "Any test raised"}
    columns = verdicts | {"right": "Factor right to 0.07"} | raised
    report("Family", ("Poisson", "Gamma", "Binomial"), simulated_run, SCENARIOS, SIMULATED_RUNS, columns, arguments)
    report("Book", BOOKS, real_run, CHANGES, REAL_RUNS, verdicts | raised, arguments)


if __name__ == "__main__":
    main()
