"""Simulated rating systems, and a shortcut from a table to its tests of grades."""

import numpy as np
import pandas as pd

from tests.studies import steps_named, study_of
from xaireport.pipeline.run import run_steps

GRADES = ["A+", "A", "A-", "B", "C", "D", "E"]
PDS = np.array([0.002, 0.005, 0.01, 0.03, 0.06, 0.12, 0.3])
SCALE = pd.DataFrame({"grade": GRADES, "pd": PDS, "upper": [*np.sqrt(PDS[1:] * PDS[:-1]), 1]})


def rated(rows=6000, seed=0, shares=(0.1, 0.2, 0.0, 0.3, 0.2, 0.15, 0.05), factor=1.0):
    """Obligors whose default rates are `factor` times their grades' PDs. By default, no one is in "A-"."""
    rng = np.random.default_rng(seed)
    position = rng.choice(len(GRADES), rows, p=shares)
    before = np.clip(position + rng.choice([-2, -1, 0, 1], rows, p=[0.1, 0.1, 0.7, 0.1]), 0, len(GRADES) - 1)
    return pd.DataFrame(
        {
            "grade": np.array(GRADES)[position],
            "before": pd.Series(np.array(GRADES)[before]).mask(rng.random(rows) < 0.1),
            "pd": PDS[position] * rng.lognormal(0, 0.15, rows).clip(0.5, 2),
            "ead": rng.lognormal(8, 1, rows),
            "size": rng.normal(size=rows),
            "year": rng.integers(2019, 2024, rows),
            "sample": rng.choice(["train", "test", "oot"], rows),
            "default": 1 * (rng.random(rows) < (PDS * factor)[position]),
        }
    )


def keywords(grades=None, **others):
    """The keywords of `audit` for `rated` rows."""
    settings = {"scale": SCALE, "column": "grade", **(grades or {})}
    return {"target": "default", "features": ["size"], "split": {"holdout": "all"}, "grades": settings} | others


def graded(frame, grades=None, models=None, steps=("grades", "checks"), **others):
    """The evidence of an audit that runs only these steps."""
    return run_steps(study_of(frame, models, **keywords(grades, **others)), steps_named(*steps)).evidence
