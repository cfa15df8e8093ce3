"""Probes of the model itself: declared directions, small errors in the inputs, and missing inputs."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

from xaireport.analysis.segments import spread
from xaireport.arrays import FloatArray
from xaireport.data.binning import weighted_quantiles
from xaireport.data.features import Feature, level_label
from xaireport.data.sample import Sample
from xaireport.engines.base import Engine
from xaireport.errors import raise_if_fatal
from xaireport.evidence.behaviour import Monotonicity, Robustness
from xaireport.spec.data import ColumnSpec

NOISE = 0.05
"""The noise added to a feature, as a share of its spread."""

_GRID = 64
_ROUNDING = 1e-6


def monotonicity(engine: Engine, rows: Sample, population: Sample, rules: Mapping[str, ColumnSpec]) -> Monotonicity:
    """Follows each row's prediction along each feature in `rules`, over the values that `population` has.

    A reversal between two neighbouring points of the grid that undoes itself is not seen. A column that moves no
    prediction has no direction to test, and gets no share.
    """
    table = []
    for name, rule in rules.items():
        untested = (engine.name, name, rule.monotone, 0, np.nan, "", "", np.nan, np.nan)
        if name not in rows.schema.names:
            table.append(untested)
            continue
        feature = rows.schema[name]
        grid = _ordered_levels(feature, rule) if feature.categorical else _grid(population, name)
        curves = engine.on_scale(engine.ice(rows.X, (rows.schema.index(name),), grid[:, None]), "response")
        if not np.any(np.abs(curves - np.fmin.reduce(curves, axis=1, keepdims=True)) > _ROUNDING * np.abs(curves)):
            table.append(untested)
            continue
        rising = curves if rule.monotone == "increasing" else -curves
        reversal = np.nan_to_num(np.fmax.accumulate(rising, axis=1) - rising)
        reversal[reversal <= _ROUNDING * np.abs(curves)] = 0
        row, end = np.unravel_index(np.argmax(reversal), reversal.shape)
        found = untested[5:]
        if share := rows.mean(np.sign(reversal.max(axis=1))):
            start = end - int(np.nanargmax(rising[row, : end + 1][::-1]))
            found = (feature.label(grid[start]), feature.label(grid[end]), curves[row, start], curves[row, end])
        table.append((engine.name, name, rule.monotone, len(grid), share, *found))
    columns = ["model", "feature", "direction", "points", "weight_share", "from_value", "to_value"]
    frame = pd.DataFrame(table, columns=[*columns, "from_prediction", "to_prediction"])
    return Monotonicity(model=engine.name, table=frame, rows=len(rows))


def _ordered_levels(feature: Feature, rule: ColumnSpec) -> FloatArray:
    """The levels in the order of the column's rule, or else in their own."""
    labels = [level_label(level) for level in rule.levels or feature.levels]
    codes = [float(feature.levels.index(label)) for label in labels if label in feature.levels]
    return np.array(codes or [np.nan])


def _grid(population: Sample, name: str) -> FloatArray:
    """Every value if there are few; else observed values, half spaced by weight and half by rank, for the tails."""
    values = population.column(name)
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) <= 4 * _GRID:
        return distinct if len(distinct) else np.array([np.nan])
    by_weight = weighted_quantiles(values, population.weight, np.linspace(0, 1, _GRID).tolist())
    evenly = np.searchsorted(distinct, np.linspace(distinct[0], distinct[-1], _GRID))
    return np.union1d(by_weight, distinct[np.minimum(evenly, len(distinct) - 1)])


def robustness(
    engine: Engine, rows: Sample, missing: Mapping[str, str], left_out: int, rng: np.random.Generator
) -> Robustness:
    """Disturbs one feature at a time. `missing` holds the features to try, each with whether it can be missing."""
    predicted = engine.predict(rows.X, "response")
    signed = bool(np.any(rows.y < 0))
    unit = spread(rows) if signed else abs(rows.mean(predicted))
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
