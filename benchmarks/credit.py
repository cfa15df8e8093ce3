"""The false alarms and power of the tests of twenty grades, and the credit sections' cost on a million obligors.

python benchmarks/credit.py [verdicts] [cost] [--runs 100] [--rows 1000000]
"""

import argparse
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measure import print_table
from scipy.special import expit, logit

from xaireport import audit
from xaireport.api.keywords import request_from
from xaireport.checks.register import CHECKS
from xaireport.pipeline.plan import STEPS
from xaireport.pipeline.prepare import prepare
from xaireport.pipeline.run import run_steps
from xaireport.randomness import generator

PDS = np.geomspace(0.0003, 0.25, 20)
SCALE = pd.DataFrame({"grade": np.arange(1, 21), "pd": PDS, "upper": [*np.sqrt(PDS[1:] * PDS[:-1]), 1]})
BELL = np.exp(-0.5 * ((np.arange(20) - 10) / 4.5) ** 2)
WRONG = 12
"""The position of the grade whose PD, 2.1%, is made too low."""

JUDGING = ("grades", "metrics", "calibration", "feature_calibration", "samples", "segments", "checks")
"""The steps and sections behind every statistical check of outcomes. The others have nothing to find here."""
CREDIT = ("grades", "samples", "scorecard", "decisions")


def book(counts, rng, truth=PDS):
    """So many obligors in each grade, who default at the rates in `truth`."""
    position = rng.permutation(np.repeat(np.arange(20), counts))
    return pd.DataFrame(
        {
            "grade": position + 1,
            "previous": np.clip(position + rng.choice([0, 1, 2], len(position), p=[0.15, 0.7, 0.15]), 1, 20),
            "region": rng.choice(list("NESW"), len(position)),
            "default": 1 * (rng.random(len(position)) < truth[position]),
            "weight": 1.0,
        }
    )


def raised(frame, split):
    """The codes of the statistical checks that raise a finding in an audit of the grades alone."""
    keywords = {
        "target": "default",
        "weight": "weight",
        "features": ["region"],
        "split": split,
        "grades": {"scale": SCALE, "column": "grade", "previous": "previous"},
        "analysis": {"add_challengers": False},
    }
    steps = [step for step in STEPS if step.key in JUDGING or step.section in CREDIT[:2]]
    evidence = run_steps(prepare(request_from(None, frame, None, keywords)), steps).evidence
    assert not any(each.broke for each in evidence.skipped)
    (findings,) = (each for each in evidence.results if each.stored_as == "findings")
    return {each.code for each in findings.attention if CHECKS[each.code].rule.tested}


def counts_of(rows):
    return np.rint(rows * BELL / BELL.sum()).astype(int)


def sound(rows, kept=1.0, samples=False):
    """True PDs. Only the share `kept` of the goods is in the table, with weights that make up for the others."""

    def simulate(rng):
        frame = book(counts_of(rows), rng)
        frame = frame[(frame.default == 1) | (rng.random(len(frame)) < kept)]
        frame = frame.assign(weight=np.where(frame.default, 1, 1 / kept))
        if not samples:
            return raised(frame, {"holdout": "all"})
        frame["sample"] = rng.choice(["train", "test", "oot"], len(frame))
        return raised(frame, {"column": "sample", "further": "oot"})

    return simulate


def half_the_truth(expected, exactly=False):
    """One grade defaults at twice its PD. It has so many defaults on average, or else `exactly`."""

    def simulate(rng):
        counts, truth = counts_of(10_000), PDS * np.where(np.arange(20) == WRONG, 2, 1)
        counts[WRONG] = round(expected / truth[WRONG])
        frame = book(counts, rng, truth)
        if exactly:
            frame.loc[frame.grade == WRONG + 1, "default"] = 1 * (np.arange(counts[WRONG]) < expected)
        return raised(frame, {"holdout": "all"})

    return simulate


CASES = {
    "True PDs, 2,000 obligors": sound(2_000),
    "True PDs, 10,000 obligors": sound(10_000),
    "True PDs, 50,000 obligors, a tenth of the goods kept": sound(50_000, kept=0.1),
    "True PDs, 15,000 obligors in three samples": sound(15_000, samples=True),
    "One PD half the truth, 40 defaults seen": half_the_truth(40, exactly=True),
    "One PD half the truth, 40 defaults on average": half_the_truth(40),
    "One PD half the truth, 40 defaults predicted": half_the_truth(80),
}


def verdicts(runs):
    def line(name):
        found = [CASES[name](generator(run, "credit", name)) for run in range(runs)]
        codes = Counter(code for each in found for code in each)
        others = ", ".join(f"`{code}` {count}" for code, count in sorted(codes.items()) if code != "grade-pd")
        return [name, runs, f"{np.mean(list(map(bool, found))):.1%}", f"{codes['grade-pd'] / runs:.1%}", others]

    print_table(["Book", "Audits", "Any finding", "`grade-pd`", "Other checks"], map(line, CASES))


def points_table(path, slopes):
    """Writes a scorecard of six bins a variable, at 20 points to double the odds."""
    ends = [-np.inf, -1, -0.4, 0, 0.4, 1, np.inf]
    means = [-1.53, -0.68, -0.2, 0.2, 0.68, 1.53]
    bins = [
        (f"x{at}", f"[{low}, {high})", round(-slope * mean * 20 / np.log(2)))
        for at, slope in enumerate(slopes)
        for low, high, mean in zip(ends, ends[1:], means, strict=False)
    ]
    pd.DataFrame([("basepoints", "", 606), *bins], columns=["variable", "bin", "points"]).to_csv(path, index=False)
    return path


def cost(rows, folder):
    """One whole audit of a scorecard with its default challenger and an incumbent, with each step's CPU time."""
    rng = generator(0, "credit", "cost")
    frame = pd.DataFrame(rng.normal(size=(rows, 8)).round(2), columns=[f"x{at}" for at in range(8)])
    chance = expit(logit(0.015) + frame.to_numpy() @ np.linspace(0.1, 0.6, 8))
    position = np.searchsorted(SCALE.upper[:-1], chance)
    frame = frame.assign(
        default=1 * (rng.random(rows) < chance),
        grade=position + 1,
        previous=np.clip(position + rng.integers(0, 3, rows), 1, 20),
        ead=rng.lognormal(9, 1, rows),
        old=expit(logit(chance) + rng.normal(0, 0.5, rows)),
        age=rng.integers(18, 80, rows),
        year=rng.integers(2018, 2026, rows),
        sample=rng.choice(["dev", "test", "oot"], rows, p=[0.6, 0.2, 0.2]),
    )
    card = {"path": points_table(folder / "card.csv", np.linspace(0.1, 0.6, 8))}
    card["points"] = {"base": 600, "odds": 50, "double": 20}
    marks = [("", time.process_time())]
    audit(
        data=frame,
        target="default",
        features=list(frame.columns[:8]),
        models={"card": card, "old": {"predictions": "old"}},
        incumbent="old",
        protected="age",
        decisions={"cutoff_score": 580},
        split={"column": "sample", "train": "dev", "further": "oot"},
        grades={"scale": SCALE, "column": "grade", "previous": "previous", "amount": "ead"},
        analysis={"vintage": "year"},
        progress=lambda title: marks.append((title, time.process_time())),
    )
    titles, times = zip(*marks, ("", time.process_time()), strict=True)
    seconds = pd.Series(np.diff(times), titles[:-1])
    own = {
        name: seconds[seconds.index.isin([s.title for s in STEPS if s.section == name])].sum() for name in CREDIT
    }
    rest = seconds.sum() - sum(own.values())
    figures = [f"{each:.2f}" for each in (rest, *own.values())]
    print_table(
        ["Obligors", "CPU s, all other steps", *map(str.capitalize, CREDIT), "Added"],
        [[f"{rows:,}", *figures, f"{sum(own.values()) / rest:.1%}"]],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["verdicts", "cost"])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    if "verdicts" in arguments.parts:
        verdicts(arguments.runs)
    if "cost" in arguments.parts:
        with TemporaryDirectory() as folder:
            cost(arguments.rows, Path(folder))


if __name__ == "__main__":
    main()
