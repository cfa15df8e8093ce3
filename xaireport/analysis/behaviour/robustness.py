"""What small errors in the inputs, and missing inputs, do to the predictions."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.binning import weighted_quantiles
from xaireport.data.sample import Sample
from xaireport.engines.base import Engine
from xaireport.errors import raise_if_fatal
from xaireport.evidence.behaviour import Robustness

NOISE = 0.05
"""The noise added to a feature, as a share of its spread."""


def robustness(
    engine: Engine, rows: Sample, missing: Mapping[str, str], left_out: int, rng: np.random.Generator
) -> Robustness:
    """Disturbs one feature at a time. `missing` holds the features to try, each with whether it can be missing."""
    predicted = engine.predict(rows.X, "response")
    signed = bool(np.any(rows.y < 0))
    unit = rows.spread(rows.y) if signed else abs(rows.mean(predicted))
    deviance = rows.deviance(predicted)
    table = []
    for name, can_be_missing in missing.items():
        feature, values = rows.schema[name], rows.column(name)
        unscored = np.full(len(rows), np.nan)
        noisy = unscored if feature.categorical else _scores(engine, rows, name, _with_noise(values, rows, rng))
        blank = _scores(engine, rows, name, unscored)
        changes = np.array([rows.mean(np.abs(noisy - predicted)), rows.mean(blank - predicted)])
        deviances = np.array([rows.deviance(noisy), rows.deviance(blank)])
        with np.errstate(all="ignore"):
            table.append((engine.name, name, *changes / unit, *deviances / deviance - 1, can_be_missing))
    columns = ["model", "feature", "noise_move", "missing_shift", "noise_deviance", "missing_deviance", "missing"]
    return Robustness(
        model=engine.name,
        table=pd.DataFrame(table, columns=columns).replace([np.inf, -np.inf], np.nan),
        rows=len(rows),
        noise=NOISE,
        unit="the outcome's standard deviation" if signed else "the mean prediction",
        features_left_out=left_out,
    )


def _with_noise(values: FloatArray, rows: Sample, rng: np.random.Generator) -> FloatArray:
    """Normal noise that keeps within the observed range, and keeps whole numbers whole.

    The spread is read from the central 68% of the weight, so that a long tail does not set it for everyone.
    """
    lowest, low, high, highest = weighted_quantiles(values, rows.weight, [0, 0.16, 0.84, 1])
    noisy = np.clip(values + rng.normal(size=len(values)) * NOISE * (high - low) / 2, lowest, highest)
    return np.rint(noisy) if np.array_equal(values, np.rint(values), equal_nan=True) else noisy


def _scores(engine: Engine, rows: Sample, name: str, values: FloatArray) -> FloatArray:
    """The predictions with one feature replaced; NaN if the model declines to give them."""
    X = rows.X.copy()
    X[:, rows.schema.index(name)] = values
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            return engine.predict(X, "response")
    except Exception as error:
        raise_if_fatal(error)
        # Each library, and each user's function, refuses a value with an error of its own.
        return np.full(len(X), np.nan)
