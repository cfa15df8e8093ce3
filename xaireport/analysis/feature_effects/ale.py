"""Accumulated local effects, after Apley and Zhu: each row is moved only to values near its own."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from xaireport.analysis.feature_effects.grids import grid_at, nearest_points, shown_weights_near, weights_near
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import bin_feature, make_bins, quantile_positions
from xaireport.data.sample import Sample
from xaireport.engines.base import Engine
from xaireport.errors import NotRun
from xaireport.evidence.effects import Effect, Grid, Units

_PROFILE_FEATURES, _PROFILE_BINS = 20, 5


@dataclass(frozen=True)
class _Step:
    """A move between two grid positions, and the rows that measure it."""

    start: int
    end: int
    rows: IntArray


def affordable_rows(engine: Engine) -> int:
    """More rows than for partial dependence, as each is predicted three times and not at every grid point."""
    return 10 * engine.affordable_rows("effects")


def ale(engine: Engine, sample: Sample, grid: Grid, units: Units, bins: int = 20) -> Effect:
    """The feature's accumulated effect, centred so that its weighted mean over the rows is 0.

    Numbers are cut at `bins` weighted quantiles, at the ends of their range and at the values of `grid`; a heavily
    repeated value has its own bin. Missing is reached from the median. Levels are those of `grid`, chained so that
    neighbours are alike in the other features. Unlike partial dependence, this never asks the model about rows
    far from the data.
    """
    feature = engine.schema[grid.feature]
    points, steps = _level_steps(sample, grid) if feature.categorical else _number_steps(sample, grid, bins)
    if not len(points):
        raise NotRun(f'None of the levels chosen for "{feature.name}" occurs in the rows.')
    used, effect = grid_at(feature, points), np.zeros(len(points))
    weights = weights_near(used, sample)
    covered = sample.take(nearest_points(used, sample.column(grid.feature)) < len(used))
    with np.errstate(invalid="ignore"):
        for step, change in zip(steps, _changes(engine, sample, grid.feature, points, steps, units), strict=True):
            effect[step.end] = effect[step.start] + change
        effect -= np.average(effect, weights=weights[0])
    return Effect(
        model=engine.name,
        sample=sample.name,
        kind="ale",
        units=units,
        grid=used,
        values=(effect.tolist(),),
        weights=(shown_weights_near(used, sample) if sample.weights_tell else weights).tolist(),
        rows=len(sample),
        level=covered.mean(engine.predict(covered.X, units.scale)),
    )


def _changes(
    engine: Engine, sample: Sample, name: str, points: FloatArray, steps: list[_Step], units: Units
) -> FloatArray:
    """Each step's weighted mean change of the prediction."""
    if not steps:
        return np.empty(0)
    rows = np.concatenate([step.rows for step in steps])
    step_of = np.repeat(np.arange(len(steps)), [len(step.rows) for step in steps])
    hybrid, weight = sample.X[rows], sample.weight[rows]
    predictions = []
    for positions in ([step.start for step in steps], [step.end for step in steps]):
        hybrid[:, engine.schema.index(name)] = points[positions][step_of]
        predictions.append(engine.predict(hybrid, units.scale).copy())
    return np.bincount(step_of, weight * (predictions[1] - predictions[0])) / np.bincount(step_of, weight)


def _number_steps(sample: Sample, grid: Grid, count: int) -> tuple[FloatArray, list[_Step]]:
    values = sample.column(grid.feature)
    missing, known = np.flatnonzero(np.isnan(values)), np.flatnonzero(~np.isnan(values))
    if not len(known):
        return np.array([np.nan]), []
    present = values[known]
    low, high = present.min(), present.max()
    quantiles = make_bins(sample.schema[grid.feature], values, sample.weight, count, min_rows=1).edges
    cuts = np.unique([*quantiles, *grid.points, high])
    cuts = cuts[(cuts > low) & (cuts <= high)]
    # A bin without rows cannot be measured, so it joins the one above it.
    used, bin_of = np.unique(np.searchsorted(cuts, present), return_inverse=True)
    points = np.append(low, cuts[used] if len(cuts) else [])
    steps = [_Step(index, index + 1, known[bin_of == index]) for index in range(len(points) - 1)]
    if not len(missing):
        return points, steps
    [middle] = quantile_positions(np.bincount(bin_of, sample.weight[known]).astype(float), [0.5]).tolist()
    to_missing = _Step(min(middle + 1, len(points) - 1), len(points), np.append(missing, known[bin_of == middle]))
    return np.append(points, np.nan), [*steps, to_missing]


def _level_steps(sample: Sample, grid: Grid) -> tuple[FloatArray, list[_Step]]:
    position = nearest_points(grid, sample.column(grid.feature))
    present = np.unique(position[position < len(grid)])
    members = [np.flatnonzero(position == index) for index in present]
    ordered = sample.schema[grid.feature].ordinal
    chain = np.argsort(grid.array[present]) if ordered else _by_likeness(sample, grid.feature, members)
    steps = [_Step(int(a), int(b), np.append(members[a], members[b])) for a, b in pairwise(chain)]
    return grid.array[present], steps


def _by_likeness(sample: Sample, name: str, members: list[IntArray]) -> IntArray:
    """The levels in order along the first principal axis of their distributions of the other features."""
    others = [feature for feature in sample.schema if feature.name != name][:_PROFILE_FEATURES]
    if len(members) < 3 or not others:
        return np.arange(len(members))
    parts = []
    for feature in others:
        bins, bin_of = bin_feature(sample, feature.name, _PROFILE_BINS, min_rows=1)
        weights = np.array([np.bincount(bin_of[rows], sample.weight[rows], len(bins)) for rows in members])
        shares = weights / weights.sum(axis=1, keepdims=True)
        parts.append(shares if feature.categorical else shares.cumsum(axis=1))
    profiles = np.hstack(parts)
    scores = np.linalg.svd(profiles - profiles.mean(axis=0), full_matrices=False)[0][:, 0]
    return np.argsort(scores.round(12), kind="stable")
