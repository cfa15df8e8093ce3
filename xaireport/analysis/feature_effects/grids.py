"""The values at which a feature's effect is evaluated, and the strata that it is compared across."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import bin_codes, distinct_values, heaviest, make_bins, quantile_positions
from xaireport.data.features import Feature
from xaireport.data.sample import Sample
from xaireport.errors import InputError
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.bins import Bins
from xaireport.evidence.effects import Grid
from xaireport.evidence.wording import number_label

GRID_SIZE = 30
_BANDS, _LEVEL_STRATA = 4, 6


def grid_at(feature: Feature, points: FloatArray) -> Grid:
    """Encoded values as a grid, labelled with as many digits as it takes to tell them apart."""
    labels = [feature.label(point) for point in points]
    for digits in range(5, 18) if feature.kind == "numeric" else ():
        if len(set(labels)) == len(np.unique(points)):
            break
        labels = [feature.label(x) if np.isnan(x) else number_label(x, digits) for x in points]
    return Grid(feature=feature.name, kind=feature.kind, points=points.tolist(), labels=tuple(labels))


def given_grid(feature: Feature, values: Iterable[Any]) -> Grid:
    """A user's values as a grid, in the user's order."""
    points = feature.encode(values)
    if not len(points):
        raise InputError(f'The grid of "{feature.name}" is empty. Give some values, or leave it out.')
    return grid_at(feature, points)


def default_grid(sample: Sample, name: str, size: int = GRID_SIZE, min_rows: int = 1) -> Grid:
    """Up to `size` values that occur in the sample, and missing if that occurs.

    For levels these are the heaviest, of at least `min_rows` rows each. Numbers are spread half by weight and
    half by distance, so that both a dense core and a thin tail are traced; far outliers are left off.
    """
    feature, column = sample.schema[name], sample.column(name)
    values, weights, rows = distinct_values(column, sample.weight)
    if feature.categorical:
        values = values[heaviest(weights, size, rows >= min_rows)]
    elif len(values) > size:
        values = _spread(values, weights, size)
    return grid_at(feature, np.append(values, np.nan) if np.isnan(column).any() else values)


def _spread(values: FloatArray, weights: FloatArray, size: int) -> FloatArray:
    low, high = values[quantile_positions(weights, [0.01, 0.99])]
    if high > low:
        margin = 0.15 * (high - low)
        central = (values >= low - margin) & (values <= high + margin)
        values, weights = values[central], weights[central]
    if len(values) <= size:
        return values
    # A value takes up a stretch of the ruler as long as its weight, so a heavily repeated one is always hit.
    ruler = (np.cumsum(weights) / weights.sum() + (values - values[0]) / (values[-1] - values[0])) / 2
    return values[np.unique(np.minimum(np.searchsorted(ruler, np.linspace(0, 1, size)), len(values) - 1))]


def nearest_points(grid: Grid, column: FloatArray) -> IntArray:
    """The position of the grid point nearest to each value; `len(grid)` for a level or a gap that it lacks."""
    points = grid.array
    position = np.full(len(column), len(grid))
    if order := [index for index in np.argsort(points, kind="stable") if not np.isnan(points[index])]:
        ordered = points[order]
        position = np.array(order)[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, column)]
        if grid.kind == "categorical":
            position[points[position] != column] = len(grid)
    position[np.isnan(column)] = next(iter(np.flatnonzero(np.isnan(points))), len(grid))
    return position


def weights_near(grid: Grid, sample: Sample, line: IntArray | None = None, lines: int = 1) -> FloatArray:
    """Lines by points: the weight of the rows at each point. A row whose `line` is `lines` is left out.

    A number between two points shares its weight between them, the nearer one getting more.
    """
    column, points, size = sample.column(grid.feature), grid.array, len(grid) + 1
    below = above = nearest_points(grid, column)
    upper_share = np.zeros(len(column))
    knots, first = np.unique(points[~np.isnan(points)], return_index=True)
    if grid.kind != "categorical" and len(knots) > 1:
        known, positions = ~np.isnan(column), np.flatnonzero(~np.isnan(points))[first]
        place = np.where(known, np.interp(column, knots, np.arange(len(knots))), 0)
        lower = np.minimum(place.astype(np.int64), len(knots) - 2)
        below, above = np.where(known, positions[lower], below), np.where(known, positions[lower + 1], above)
        upper_share = place - lower
    offset = 0 if line is None else line * size
    total = np.bincount(below + offset, sample.weight * (1 - upper_share), (lines + 1) * size)
    total += np.bincount(above + offset, sample.weight * upper_share, (lines + 1) * size)
    return total.reshape(-1, size)[:lines, :-1].astype(np.float64)


def shown_weights_near(grid: Grid, sample: Sample, line: IntArray | None = None, lines: int = 1) -> FloatArray:
    """`weights_near`, as they may be stored."""
    weights = weights_near(grid, sample, line, lines)
    if not sample.weights_tell:
        return weights
    return sample.shown_weights(
        weights, weights_near(grid, replace(sample, weight=np.ones(len(sample))), line, lines)
    )


def bands(
    sample: Sample, name: str, count: int = 10, min_rows: int = MIN_CELL_ROWS, halved: bool = False
) -> tuple[Bins, Grid]:
    """A feature's bins, and all of them as a grid. Numbers stand at their bin's mean, and pooled levels at -1."""
    feature, column = sample.schema[name], sample.column(name)
    bins = make_bins(feature, column, sample.weight, count, min_rows, halved)
    values = distinct_values(column, sample.weight)[0]
    points: list[float]
    spans: list[tuple[float, float]] = []
    if feature.categorical:
        points = [*(feature.levels.index(level) for level in bins.levels), -1]
    else:
        points = list(bins.centres)
        if len(values) > 1:
            # Each value reaches halfway to its neighbours.
            padded = np.concatenate([[2 * values[0] - values[1]], values, [2 * values[-1] - values[-2]]])
            limits = (padded[1:] + padded[:-1]) / 2
            limits = limits[[0, *np.searchsorted(values, bins.edges, "right"), -1]]
            spans = [*pairwise(limits.tolist()), (np.nan, np.nan)]
    grid = Grid(feature=name, kind=bins.kind, points=(*points, np.nan), labels=bins.labels, bands=True, spans=spans)
    return bins, grid


def strata(sample: Sample, name: str, min_rows: int = 1) -> tuple[Grid, IntArray]:
    """A feature's quartiles, its few values, or its heaviest levels and the rest; and each row's stratum."""
    feature, column = sample.schema[name], sample.column(name)
    few = feature.categorical or len(distinct_values(column, sample.weight)[0]) <= _LEVEL_STRATA
    bins, grid = bands(sample, name, _LEVEL_STRATA if few else _BANDS, min_rows)
    used, stratum = np.unique(bin_codes(sample, bins), return_inverse=True)
    return grid.part(used), stratum
