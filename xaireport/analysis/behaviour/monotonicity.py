"""Whether predictions keep to the direction that was declared for a feature."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.binning import weighted_quantiles
from xaireport.data.features import Feature, level_label
from xaireport.data.sample import Sample
from xaireport.engines.base import Columns, Engine
from xaireport.evidence.behaviour import Monotonicity
from xaireport.spec.columns import ColumnSpec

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
        grid, moved, points = _whole_factor(population, name, grid)
        curves = engine.on_scale(engine.ice(rows.X, moved, points), "response")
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


def _whole_factor(population: Sample, name: str, grid: FloatArray) -> tuple[FloatArray, Columns, FloatArray]:
    """The grid, the columns of the feature's source and its bands, and their values at each point of the grid.

    A band goes with the median of its source, and is left out if no row has it.
    """
    schema, origin = population.schema, grid
    position = schema.index(source := schema.source_of(name))
    if source != name:
        own, values = population.column(name), population.column(source)
        if len(present := grid[np.isin(grid, own)]):
            grid = present
        origin = np.array(
            [weighted_quantiles(values[own == x], population.weight[own == x], [0.5])[0] for x in grid]
        )
    points = np.full((len(grid), len(schema)), np.nan)
    points[:, position] = origin
    columns = np.flatnonzero(schema.source_columns == position)
    return grid, tuple(columns.tolist()), schema.follow(points)[:, columns]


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
    by_weight = weighted_quantiles(values, population.weight, np.linspace(0, 1, _GRID))
    evenly = np.searchsorted(distinct, np.linspace(distinct[0], distinct[-1], _GRID))
    return np.union1d(by_weight, distinct[np.minimum(evenly, len(distinct) - 1)])
