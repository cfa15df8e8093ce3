"""The GLM advisor and the built-in LightGBM: their time, and their quality against peers and known truths.

python benchmarks/advisor.py [time | development | untouched | households | motor | belgian | planted]
python benchmarks/advisor.py time --against PYTHON    # beside the release that another interpreter has installed
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from advisor_peers import peers, study_of
from measure import print_table
from planted import FEATURES, departures_found, gap_closed, keywords, simulated
from public_tables import HALVES, HOUSEHOLDS, TABLES, Table

from xaireport import improve_glm
from xaireport.analysis.accuracy.comparison import compare
from xaireport.data.preparation import sample_from
from xaireport.data.sample import Scored
from xaireport.models.linear.glm import fit_glm
from xaireport.models.trees.boosting import fit_lightgbm
from xaireport.pipeline.steps.advice import improved

PLANTED_RUNS, NULL_RUNS, SEEDS = 10, 40, 5


def time_table(against: str | None) -> None:
    script = Path(__file__).with_name("advisor_time.py")
    runs = [json.loads(subprocess.check_output([each, script])) for each in (sys.executable, against) if each]
    rows = ((name, *(f"{each:.2f} s" for run in runs for each in run[name])) for name in runs[0])
    print_table(["", "Wall", "CPU", "Other release: wall", "CPU"][: 1 + 2 * len(runs)], rows)


def scores(table: Table, split: int) -> dict[str, float]:
    """Each model's test pseudo R² on one split, and the standard error of each peer's gain over the GLM."""
    study = study_of(table, split)
    test, glm, result = study.test, study.tested("glm"), improved(study)
    frame, null = test.frame(), test.constant_deviance(study.null_prediction)
    predicted = peers(table, split) | {"glm": glm.predicted}
    predicted["lightgbm"] = fit_lightgbm(study.train, {}, 0).predict(frame)
    predicted["advisor"] = result.model.predict(frame) if result.model else glm.predicted
    found = {name: 1 - test.deviance(each) / null for name, each in predicted.items()}
    for name in ("tuned_lightgbm", "ebm"):
        gain = compare(glm, Scored(name, test, predicted[name]), study.null_prediction).pseudo_r2
        found[f"{name} error"] = gain.std_error
    return found | {"rows": len(study.train) + len(test), "steps": len(result.advice.suggestions)}


def public_rows(tables: list[Table]) -> Iterator[tuple]:
    """The gap is from the GLM to the better peer, by their means over the splits."""
    closed, shortfalls = {}, []
    for table in tables:
        mean = pd.DataFrame(scores(table, split) for split in range(table.splits)).mean()
        best = mean[["tuned_lightgbm", "ebm"]].idxmax()
        gap = mean[best] - mean.glm
        share = (mean.advisor - mean.glm) / gap
        if gap > 1.96 * mean[f"{best} error"] / np.sqrt(table.splits):
            closed[table.name] = share
        shortfalls.append(mean.lightgbm / mean.tuned_lightgbm - 1)
        figures = (f"{mean[name]:.2%}" for name in ("glm", "gam", "ebm", "tuned_lightgbm", "lightgbm", "advisor"))
        said = f"{share:.0%}" if table.name in closed else f"({share:.0%})" if gap > 0 else "no gap"
        yield table.name, f"{mean.rows:,.0f}", *figures, f"{mean.steps:.0f}", said, f"{shortfalls[-1]:+.1%}"
    yield "Mean", *[""] * 8, f"{np.mean(list(closed.values())):.0%}", f"{np.mean(shortfalls):+.1%}"


def public_table(tables: list[Table]) -> None:
    models = ["GLM", "GAM", "EBM", "Tuned LightGBM", "Built-in LightGBM", "Advisor"]
    print_table(["Data", "Rows", *models, "Steps", "Gap closed", "Built-in against tuned"], public_rows(tables))


def motor_table() -> None:
    finals = (improved(study_of(TABLES["French motor"], 0, seed=seed)).advice.final for seed in range(SEEDS))
    rows = ((seed, final.n_coefficients, f"{final.test_pseudo_r2:.2%}") for seed, final in enumerate(finals))
    print_table(["Seed", "Coefficients", "Test pseudo R²"], rows)


def belgian_rows() -> Iterator[tuple]:
    """The product draws each split. Turns are those of the partial dependence on vehicle age."""
    from xaireport.advisor.shapes import count_turns

    frame, settings = TABLES["Belgian motor"].split(0)
    frame, settings = frame.drop(columns="split"), {key: settings[key] for key in settings if key != "split"}
    some = frame.sample(2000, random_state=0)
    for seed in range(SEEDS):
        result = improve_glm(frame, **settings, seed=seed)
        print("\n".join(f"<!-- {line} -->" for line in result.table.description))
        curve = np.array([np.log(result.model.predict(some.assign(agec=age))).mean() for age in range(26)])
        steps, error = result.table, result.advice.test_gain.std_error
        flags = steps[~steps.term.str.contains("np.") & steps.kind.isin(["flag", "band", "interaction"])]
        tested = (f"{each:.2%}" for each in (steps.test_pseudo_r2.iloc[-1], steps.test_pseudo_r2.max(), error))
        yield seed, len(steps), *tested, f"{steps.events.min():,.0f}", len(flags), count_turns(curve)


def belgian_table() -> None:
    tested = ["Test pseudo R²", "At the best step", "Standard error of the gain"]
    print_table(
        ["Seed", "Steps", *tested, "Fewest claims in a term", "Flags", "Turns in vehicle age"], belgian_rows()
    )


def planted_rows() -> Iterator[tuple]:
    for family in ("poisson", "gamma", "binomial"):
        found, closed, added = [], [], []
        for seed in range(100, 100 + PLANTED_RUNS):
            frame = simulated(family, 25_000, seed)
            result = improve_glm(frame, **keywords(family))
            train, *_ = sample_from(frame[frame.split == "train"], FEATURES, target="y", weight="w", family=family)
            found.append(list(departures_found(result).values()))
            closed.append(gap_closed(result, fit_glm(train), family))
            added.append((~result.table.kind.isin(["drop", "merge"])).sum())
        nulls = (simulated(family, 10_000, seed, planted=False) for seed in range(100, 100 + NULL_RUNS))
        alone = sum(improve_glm(frame, **keywords(family)).table.empty for frame in nulls)
        shares = f"{np.median(closed):.0%} ({min(closed):.0%})"
        yield family, *np.sum(found, axis=0), f"{np.mean(added):.2f}", shares, f"{alone} of {NULL_RUNS}"


def planted_table() -> None:
    found = ["Kink found", "Special value found", "Interaction found"]
    print_table(
        ["Family", *found, "Terms added", "Gap closed: median (least)", "True GLM left alone"], planted_rows()
    )


if __name__ == "__main__":
    tables = {"motor": motor_table, "belgian": belgian_table, "planted": planted_table}
    tables |= {name: partial(public_table, each) for name, each in (HALVES | {"households": [HOUSEHOLDS]}).items()}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", nargs="?", default="time", choices=["time", *tables])
    parser.add_argument("--against", metavar="PYTHON")
    arguments = parser.parse_args()
    tables.get(arguments.table, partial(time_table, arguments.against))()
