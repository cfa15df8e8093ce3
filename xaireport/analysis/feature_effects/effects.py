"""Partial dependence, individual conditional expectation and ceteris paribus curves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from xaireport.analysis.feature_effects.grids import grid_at, nearest_points, shown_weights_near, strata
from xaireport.arrays import FloatArray, IntArray, Scale
from xaireport.data.sample import Sample
from xaireport.engines.base import Columns, Engine
from xaireport.errors import InputError
from xaireport.evidence.effects import CaseCurve, CeterisParibus, Curves, Effect, Grid, Units
from xaireport.evidence.inputs import Outcome


def units_of(engine: Engine, scale: Scale, outcome: Outcome | None = None) -> Units:
    return Units(scale=scale, link=engine.model.link.name, response=outcome.unit if outcome else "Prediction")


def partial_dependence(
    engine: Engine, sample: Sample, grid: Grid, units: Units, second: Grid | None = None
) -> Effect:
    """The weighted mean prediction of the sample's rows with the feature set to each grid value.

    With `second`, two features are set, to every combination of their grids. The mean is taken on the scale of
    `units`. Rows are moved regardless of their other features, so some hybrids may be unrealistic.
    """
    columns, points = _settings(engine, grid, second)
    values = engine.partial_dependence(sample, columns, points, units.scale).reshape(-1, len(grid))
    line = nearest_points(second, sample.column(second.feature)) if second else np.zeros(len(sample), np.int64)
    return _dependence(engine, sample, grid, second, units, values, line)


def stratified_dependence(
    engine: Engine, sample: Sample, grid: Grid, units: Units, by: str, min_rows: int = 1
) -> Effect:
    """Partial dependence within each stratum of the feature `by`, averaged over that stratum's own rows.

    On the link scale, lines that are not parallel show an interaction with `by` or with a feature tied to it.
    """
    _require_different(grid.feature, by)
    bands, stratum = strata(sample, by, min_rows)
    columns, points = _settings(engine, grid, None)
    lines = [
        engine.partial_dependence(sample.take(stratum == index), columns, points, units.scale)
        for index in range(len(bands))
    ]
    return _dependence(engine, sample, grid, bands, units, np.array(lines), stratum)


def _dependence(
    engine: Engine, sample: Sample, grid: Grid, by: Grid | None, units: Units, values: FloatArray, line: IntArray
) -> Effect:
    """`values` is lines by grid points, and `line` holds the line that each row's weight belongs to."""
    return Effect(
        model=engine.name,
        sample=sample.name,
        kind="pd",
        units=units,
        grid=grid,
        by=by,
        values=values.tolist(),
        weights=shown_weights_near(grid, sample, line, len(values)).tolist(),
        rows=len(sample),
    )


def ice(
    engine: Engine,
    sample: Sample,
    grid: Grid,
    units: Units,
    by: Grid | str | None = None,
    anchor: float | None = None,
) -> Curves:
    """Each row's prediction along the grid.

    If `by` is a second feature's grid, each row has one curve for each of its values; if it is a feature's name,
    each curve is tagged with the row's stratum. `anchor` is an encoded value whose prediction is subtracted.
    """
    feature = engine.schema[grid.feature]
    evaluated = grid if anchor is None else grid_at(feature, np.append(grid.array, anchor))
    second = by if isinstance(by, Grid) else None
    columns, points = _settings(engine, evaluated, second)
    lines = engine.on_scale(engine.ice(sample.X, columns, points), units.scale).reshape(-1, len(evaluated))
    if anchor is not None:
        with np.errstate(invalid="ignore"):
            lines = lines[:, :-1] - lines[:, -1:]
    per_row = len(second) if second else 1
    row_of = np.repeat(np.arange(len(sample)), per_row)
    line_by = np.tile(np.arange(per_row), len(sample) if second else 0)
    if isinstance(by, str):
        _require_different(grid.feature, by)
        second, line_by = strata(sample, by)
    return Curves(
        model=engine.name,
        sample=sample.name,
        units=units,
        grid=grid,
        by=second,
        lines=pd.DataFrame(lines, columns=[str(index) for index in range(len(grid))]),
        weights=sample.shown_weights(sample.weight, np.ones(len(sample)))[row_of].tolist(),
        row_of=row_of.tolist(),
        line_by=line_by.tolist(),
        centred_at=None if anchor is None else feature.label(anchor),
    )


def ceteris_paribus(
    engine: Engine, row: FloatArray, grids: Sequence[Grid], units: Units, case: str = "case"
) -> CeterisParibus:
    """One encoded row's prediction along each grid, to which the row's own value is added."""
    X, curves = row.reshape(1, -1), []
    for given in grids:
        column = engine.schema.index(given.feature)
        points = np.unique(np.append(given.array, X[0, column]))
        values = engine.on_scale(engine.ice(X, (column,), points[:, None])[0], units.scale)
        own = int(np.searchsorted(points, X[0, column]))
        curves.append(CaseCurve(grid=grid_at(engine.schema[column], points), values=values.tolist(), own=own))
    prediction = float(engine.predict(X, units.scale)[0])
    return CeterisParibus(model=engine.name, case=case, units=units, prediction=prediction, curves=tuple(curves))


def _settings(engine: Engine, grid: Grid, second: Grid | None) -> tuple[Columns, FloatArray]:
    """The columns to set, in the schema's order, and their values, with the first grid varying fastest."""
    first = engine.schema.index(grid.feature)
    if second is None:
        return (first,), grid.array[:, None]
    _require_different(grid.feature, second.feature)
    settings = {
        first: np.tile(grid.array, len(second)),
        engine.schema.index(second.feature): np.repeat(second.array, len(grid)),
    }
    columns = tuple(sorted(settings))
    return columns, np.column_stack([settings[column] for column in columns])


def _require_different(first: str, second: str) -> None:
    if first == second:
        raise InputError(f'"{first}" is given twice. Choose another feature as the second.')
