"""How often monitoring gives each verdict, on simulated periods with about 2,000 expected events.

Every run draws its own baseline and its own period.

python benchmarks/monitoring_verdicts.py [--runs 200] [--families poisson gamma binomial]
"""

import argparse
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from measure import print_table
from populations import FAMILIES, FEATURES, draw, scored

from xaireport.analysis.performance import performance
from xaireport.evidence.findings import Findings
from xaireport.monitoring.assessment import Standard, assess
from xaireport.monitoring.baseline import freeze
from xaireport.monitoring.sums import period_sums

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
    "Stable, both four times as large": Scenario(size=4, audit=4),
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
    constant = test.sample.mean(test.sample.y)
    return Standard(freeze(test, train, FEATURES, constant), performance(test, constant))


def outcome(family, scenario, standard, rng):
    """The verdict, whether the factor is right to 0.07, and whether a statistical test raised anything."""
    frame = draw(family, scenario.rows or scenario.size * FAMILIES[family].rows, rng, **scenario.change)
    decision, results = assess(
        "period", period_sums(scored(family, frame, *scenario.model), standard.baseline), standard
    )
    findings = next(each for each in results if isinstance(each, Findings))
    right = (
        decision.verdict == "recalibrate" and abs((decision.factor or 0) - scenario.change.get("level", 1)) <= 0.07
    )
    return decision.verdict, right, any(findings.rule(each.code).tested for each in findings.attention)


def table_rows(family, runs, scenarios=SCENARIOS):
    rng, counts = np.random.default_rng(0), {name: Counter() for name in scenarios}
    for _ in range(runs):
        standards = {}
        for name, scenario in scenarios.items():
            if (key := (scenario.model, scenario.audit, scenario.trained)) not in standards:
                standards[key] = standard_for(family, scenario, rng)
            verdict, right, raised = outcome(family, scenario, standards[key], rng)
            counts[name].update({verdict: 1, "right": right, "raised": raised})
    for name, count in counts.items():
        shares = {key: f"{count[key] / runs:.1%}" for key in (*VERDICTS, "right", "raised")}
        shares["right"] *= "level" in scenarios[name].change
        yield [family.capitalize(), name, *shares.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=["poisson", "gamma", "binomial"])
    arguments = parser.parse_args()
    headings = ["Family", "Period", *(f"`{each}`" for each in VERDICTS), "Factor right to 0.07", "Any test raised"]
    print_table(headings, (row for family in arguments.families for row in table_rows(family, arguments.runs)))


if __name__ == "__main__":
    main()
