"""Weighted quantiles, the heaviest levels, and bins in which a heavily repeated value stands alone."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.features import Feature
from xaireport.data.sample import Sample
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.bins import Bins
from xaireport.evidence.wording import MISSING, OTHER, number_label


def distinct_values(values: FloatArray, weight: FloatArray) -> tuple[FloatArray, FloatArray, IntArray]:
    """The values that are not missing, sorted, each with its weight and its number of rows."""
    codes, distinct = pd.factorize(values)
    order = np.argsort(distinct)
    size = len(distinct) + 1
    weights = np.bincount(codes + 1, weight, size)[1:].astype(np.float64)
    return distinct[order], weights[order], np.bincount(codes + 1, minlength=size)[1:][order]


def extent_of(values: FloatArray) -> tuple[float, float] | None:
    """The lowest and the highest value; None if all are missing."""
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    return None if np.isnan(low) else (low, high)


def quantile_positions(weights: FloatArray, shares: Sequence[float] | FloatArray) -> IntArray:
    """For each share from 0 to 1, the first position by which that much of the weights has accumulated.

    A share that is reached exactly counts as reached, however the running sum was rounded.
    """
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, np.asarray(shares) * cumulative[-1] * (1 - 1e-12))


def weighted_quantiles(values: FloatArray, weight: FloatArray, shares: Sequence[float] | FloatArray) -> FloatArray:
    """The smallest observed value with at least each share of the weight at or below it; missing is ignored."""
    distinct, weights, _ = distinct_values(values, weight)
    return distinct[quantile_positions(weights, shares)] if len(distinct) else np.full(len(shares), np.nan)


def heaviest(weights: FloatArray, count: int | None, eligible: BoolArray | None = None) -> IntArray:
    """The sorted positions of the `count` largest weights among the `eligible`. A tie goes to the first."""
    order = np.argsort(-weights, kind="stable")
    return np.sort((order if eligible is None else order[eligible[order]])[:count])


def bin_feature(
    sample: Sample, name: str, count: int = 10, min_rows: int = MIN_CELL_ROWS, given: Bins | None = None
) -> tuple[Bins, IntArray]:
    """A feature's bins, unless they are `given`, and each row's bin."""
    bins = given or make_bins(sample.schema[name], sample.column(name), sample.weight, count, min_rows)
    return bins, bin_codes(sample, bins)


def bin_codes(sample: Sample, bins: Bins) -> IntArray:
    """Each row's bin. The bins may have been made on other rows."""
    return bins.assign(sample.column(bins.feature), sample.schema[bins.feature].levels)


def make_bins(
    feature: Feature,
    values: FloatArray,
    weight: FloatArray,
    count: int = 10,
    min_rows: int = MIN_CELL_ROWS,
    halved: bool = False,
) -> Bins:
    """About `count` bins of equal weight, or the `count` heaviest levels, each of at least `min_rows` rows.

    A value that holds half a bin's weight or more gets a bin of its own, so there can be more than `count`.
    Only the bins for missing and for pooled levels can be smaller than `min_rows`. With `halved`, each bin of
    numbers is then cut in two where it can be.
    """
    distinct, weights, rows = distinct_values(values, weight)
    if feature.categorical:
        levels = tuple(feature.levels[int(code)] for code in distinct[heaviest(weights, count, rows >= min_rows)])
        return Bins(feature=feature.name, kind="categorical", labels=(*levels, OTHER, MISSING), levels=levels)
    if not len(distinct):
        return Bins(feature=feature.name, kind=feature.kind, labels=(OTHER, MISSING), centres=(np.nan,))
    ends = pool_small(_bin_ends(weights, count), np.cumsum(rows), min_rows)
    ends = _halve(ends, weights, rows, min_rows) if halved else ends
    starts = np.append(0, ends[:-1] + 1)
    low, high = distinct[starts], distinct[ends]
    means = np.add.reduceat(distinct * weights, starts) / np.add.reduceat(weights, starts)
    labels, ticks = range_labels(feature, low, high)
    return Bins(
        feature=feature.name,
        kind=feature.kind,
        labels=(*labels, MISSING),
        ticks=(*ticks, MISSING),
        edges=tuple(high[:-1].tolist()),
        centres=tuple(np.clip(means, low, high).tolist()),
    )


def _bin_ends(weights: FloatArray, count: int) -> IntArray:
    """The position of each bin's last distinct value."""
    if len(weights) <= count:
        return np.arange(len(weights))
    cumulative = np.cumsum(weights)
    width = cumulative[-1] / count
    heavy = np.flatnonzero(weights >= width / 2)
    walls = np.unique(np.concatenate([heavy[heavy > 0] - 1, heavy, [len(weights) - 1]]))
    cuts, before = [], 0.0
    for wall in walls:
        stretch = cumulative[wall] - before
        parts = max(1, round(stretch / width))
        cuts.append(before + stretch * np.arange(1, parts) / parts)
        before = float(cumulative[wall])
    return np.union1d(walls, quantile_positions(weights, np.concatenate(cuts) / cumulative[-1]))


def pool_small(ends: IntArray, cumulative_rows: IntArray, min_rows: int) -> IntArray:
    """The `ends` of bins, less those that would leave a bin with under `min_rows` rows."""
    kept, before = [], 0
    for end in ends[:-1]:
        if min(cumulative_rows[end] - before, cumulative_rows[-1] - cumulative_rows[end]) >= min_rows:
            kept.append(end)
            before = cumulative_rows[end]
    return np.array([*kept, ends[-1]])


def _halve(ends: IntArray, weights: FloatArray, rows: IntArray, min_rows: int) -> IntArray:
    halves = []
    for start, end in zip(np.append(0, ends[:-1] + 1), ends, strict=True):
        cumulative = np.cumsum(weights[start : end + 1])
        cuts = np.array([np.abs(cumulative - cumulative[-1] / 2).argmin(), end - start])
        halves.append(start + pool_small(cuts, np.cumsum(rows[start : end + 1]), min_rows))
    return np.concatenate(halves)


def range_labels(feature: Feature, low: FloatArray, high: FloatArray) -> tuple[list[str], list[str]]:
    """Each bin's range and its lower end, with as many digits as it takes to tell the bins apart."""
    for digits in range(3, 18):
        texts = [
            [feature.label(x) if feature.kind == "date" else number_label(x, digits) for x in pair]
            for pair in zip(low, high, strict=True)
        ]
        labels = [first if first == last else f"{first} to {last}" for first, last in texts]
        if len(set(labels)) == len(labels):
            break
    else:
        labels = [f"{label} ({index})" for index, label in enumerate(labels, 1)]
    return labels, [first for first, _ in texts]
