"""The few places at which each feature may be cut, and the factors that they allow."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from math import inf, isfinite
from typing import Literal

import numpy as np

from xaireport.advisor.rounding import is_round, roundest
from xaireport.advisor.terms import (
    Curve,
    Equals,
    InLevels,
    Log,
    Missing,
    Ramp,
    Range,
    SplineCurve,
    TermFactor,
    complexity,
)
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import distinct_values, heaviest, quantile_positions
from xaireport.data.features import level_codes
from xaireport.data.sample import Sample

MAX_NAMED_LEVELS = 8
MIN_BAND_SHARE = 0.05
"""Among many values, a band spans this share of the weight or more, and a tenth of the quartile range."""

_FEW_VALUES = 24
_MAX_CUTS = 32
_MAX_LEVELS = 60
_MAX_SPECIAL = 80
_COARSE_LEVELS = 8
_KNOT_SHARES = ((0.1, 0.5, 0.9), (0.02, 0.15, 0.4), (0.25, 0.5, 0.75), (0.6, 0.85, 0.98))


class Choices:
    """Factors of one feature, with their `values` at the centre of each of its bins.

    `shapes` is 0 for a condition, 1 for a ramp, and 2 for a smooth curve.
    """

    def __init__(self, factors: Sequence[TermFactor], centres: FloatArray) -> None:
        self.factors = factors
        self.values = np.array([each.at(centres) for each in factors], np.float64).reshape(-1, len(centres))
        self.squares, self.support = self.values**2, (self.values != 0).astype(np.float64)
        self.complexity = np.array([complexity(each) for each in factors], np.float64)
        self.shapes = np.array([isinstance(each, Curve) + isinstance(each, SplineCurve | Log) for each in factors])


class CutPoints:
    """One feature's bins, within which every condition is constant. The last bin is for missing.

    `alone` are the factors that may stand as a main effect, and `crossed` those that may enter an interaction.
    `coarse` are a few broad conditions: the heaviest levels, or the lower third and the upper.
    """

    def __init__(
        self,
        rows: Sample,
        feature: int,
        bins: IntArray,
        centres: FloatArray,
        cuts: list[float],
        crossed: list[TermFactor],
        alone: list[TermFactor],
    ) -> None:
        self.bins, self.size, self.cuts = bins, len(centres), cuts
        shares = np.bincount(bins, rows.weight, len(centres)) / rows.total_weight
        crossed = [*crossed, Missing(feature)] if shares[-1] else crossed
        # By itself a condition says the same as its opposite, so the narrower stands for both.
        narrow = [
            each
            for each in crossed
            if isinstance(each, Missing | Ramp)
            or complexity(each) > 1
            or shares @ each.at(centres) <= (1 - shares[-1]) / 2 + 1e-9
        ]
        held = {
            each: shares @ each.at(centres)
            for each in narrow
            if complexity(each) <= 1 and not isinstance(each, Ramp)
        }
        ranges = [each for each in held if isinstance(each, Range)]
        sides = [each for each in ranges if isfinite(each.low)], [each for each in ranges if isfinite(each.high)]
        self.coarse: list[TermFactor] = [
            min(side, key=lambda each: abs(held[each] - 1 / 3)) for side in sides if side
        ]
        named = [each for each in held if not isinstance(each, Range) and getattr(each, "standing", "") != "few"]
        self.coarse += sorted(named, key=lambda each: -held[each])[:_COARSE_LEVELS]
        self.alone, self.crossed = Choices([*narrow, *alone], centres), Choices(crossed, centres)
        self.crossable = frozenset(crossed)

    def nearest_cut(self, split: float) -> float:
        """The cut that stands in for one of the black box's splits; without any, one that no value reaches."""
        return min(self.cuts, key=lambda cut: (abs(cut - split), -cut), default=inf)


def grid_of(rows: Sample, feature: int, splits: Sequence[float], missed: FloatArray, min_share: float) -> CutPoints:
    """The feature's cut points, and the factors that a suggested term may use on it.

    `splits` are the boosted trees' thresholds, most useful first. `missed` is each row's residual under the GLM.
    """
    if rows.schema[feature].categorical:
        return _level_grid(rows, feature, missed, min_share)
    x, is_date = rows.X[:, feature], rows.schema[feature].kind == "date"
    values, weights, _ = distinct_values(x, rows.weight)
    shares = weights / rows.total_weight
    cuts = _cuts(values, shares, splits, min_share, is_date)
    special = _special_values(feature, values, shares, min_share)
    points = np.array([each.value for each in special])
    edges = np.unique(np.concatenate([cuts, points, np.nextafter(points, inf)]))
    bins = np.where(np.isnan(x), len(edges) + 1, np.searchsorted(edges, x, side="right"))
    spikes = [each for each in special if each.standing != "arbitrary"]
    steps = cuts
    if len(values) > _FEW_VALUES:
        # A threshold that splits off little but a special value is better said as that value.
        held = {each.value: shares[np.searchsorted(values, each.value)] for each in spikes}
        steps = [cut for cut in cuts if not _isolates(cut, held, values, shares)]
        spikes += [replace(each, negated=True) for each in spikes]
    bands = _bands(values, shares, steps)
    crossed: list[TermFactor] = [*spikes, *(Range(feature, low, high) for low, high in bands)]
    crossed += [side for cut in steps for side in (Range(feature, cut), Range(feature, high=cut))]
    crossed += [Ramp(feature, cut) for cut in steps if np.sum(values > cut) > 1]
    crossed += [Ramp(feature, high=cut) for cut in steps if np.sum(values < cut) > 1]
    alone: list[TermFactor] = [each for each in special if each.standing == "arbitrary"]
    alone += [Ramp(feature, low, high) for low, high in bands if np.any((values > low) & (values < high))]
    alone += _smooth_curves(feature, values, shares, cuts, is_date)
    return CutPoints(
        rows, feature, bins, np.append(_centres(values, weights, edges), np.nan), steps, crossed, alone
    )


def _level_grid(rows: Sample, feature: int, missed: FloatArray, min_share: float) -> CutPoints:
    """A bin for each heavy level, and one for all others, which no term names."""
    x = rows.X[:, feature]
    values, weights, _ = distinct_values(x, rows.weight)
    heavy = heaviest(weights, _MAX_LEVELS, weights >= min_share * rows.total_weight)
    count = len(heavy)
    bin_of_code = np.full(len(rows.schema[feature].levels) + 1, count)
    bin_of_code[values[heavy].astype(np.int64)], bin_of_code[-1] = np.arange(count), count + 1
    bins = bin_of_code[level_codes(x)]
    effects = np.bincount(bins, missed * rows.weight, count)[:count] / weights[heavy]
    sets = _level_sets(feature, values[heavy].astype(int).tolist(), effects, count == len(values))
    return CutPoints(rows, feature, bins, np.append(values[heavy], [-1, np.nan]), [], sets, [])


def _isolates(cut: float, spikes: Mapping[float, float], values: FloatArray, shares: FloatArray) -> bool:
    sides = shares[values >= cut].sum(), shares[values < cut].sum()
    return any(share >= 0.8 * sides[int(value < cut)] for value, share in spikes.items())


def _centres(values: FloatArray, weights: FloatArray, edges: FloatArray) -> FloatArray:
    """Each bin's mean, held inside the bin against rounding."""
    bins = np.searchsorted(edges, values, side="right")
    totals = np.bincount(bins, weights, len(edges) + 1)
    means = np.bincount(bins, weights * values, len(edges) + 1) / np.where(totals > 0, totals, 1)
    return np.clip(means, np.append(-inf, edges), np.append(np.nextafter(edges, -inf), inf))


def _cuts(
    values: FloatArray, shares: FloatArray, splits: Sequence[float], min_share: float, is_date: bool
) -> list[float]:
    """Round thresholds: the coarsest ones, then those near the black box's splits, then some evenly spread."""
    below = np.cumsum(shares)[:-1]
    room = np.minimum(below, shares.sum() - below)
    gaps = np.flatnonzero(room >= min_share)
    if not len(gaps):
        return []
    if len(values) <= _FEW_VALUES:
        return [
            float(above) if is_round(above) else roundest(before, above, above, is_date)
            for before, above in zip(values[gaps], values[gaps + 1], strict=True)
        ]

    def at_shares(count: int) -> IntArray:
        return quantile_positions(shares, np.arange(1, count) / count)

    wanted = [
        *((gap, 0.06) for gap in at_shares(8)),
        *((gap, 0.008) for gap in np.searchsorted(values, splits[: 4 * _MAX_CUTS], side="right")[:_MAX_CUTS] - 1),
        *((gap, 0.02) for gap in at_shares(24)),
    ]
    cuts: dict[float, float] = {}
    for gap, slack in wanted:
        gap = min(max(gap, gaps[0]), gaps[-1])
        slack = min(slack, room[gap] / 4)
        first = max(gaps[0], np.searchsorted(below, below[gap] - slack))
        last = min(gaps[-1], np.searchsorted(below, below[gap] + slack, side="right") - 1)
        cut = roundest(values[first], values[last + 1], values[gap + 1], is_date)
        share = below[np.searchsorted(values, cut) - 1]
        if len(cuts) < _MAX_CUTS and all(abs(share - other) > min(slack, 0.008) for other in cuts.values()):
            cuts[cut] = share
    return sorted(cuts)


def _special_values(feature: int, values: FloatArray, shares: FloatArray, min_share: float) -> list[Equals]:
    if len(values) <= 2:
        return []
    padded, ends = np.pad(shares, 1), np.isin(np.arange(len(values)), (0, len(values) - 1))
    spikes = (shares >= 3 * np.maximum(padded[:-2], padded[2:])) | (values == 0)
    # Inside the range, a value that holds a sliver of the weight is as arbitrary as a narrow band.
    spikes &= ends | (shares >= 0.01)
    ordinary: Literal["few", "arbitrary"] = "few" if len(values) <= _FEW_VALUES else "arbitrary"
    chosen = [i for i in heaviest(shares, _MAX_SPECIAL, shares >= min_share) if is_round(values[i])]
    return [Equals(feature, float(values[i]), "spike" if spikes[i] else ordinary) for i in chosen]


def _bands(values: FloatArray, shares: FloatArray, cuts: list[float]) -> list[tuple[float, float]]:
    position = dict(zip(cuts, np.searchsorted(values, cuts).tolist(), strict=True))
    below = np.append(0, np.cumsum(shares))
    narrowest = 0.1 * np.ptp(values[quantile_positions(shares, (0.25, 0.75))])
    return [
        (low, high)
        for low, high in combinations(cuts, 2)
        if position[high] - position[low] > 1
        and (
            len(values) <= _FEW_VALUES
            or (below[position[high]] - below[position[low]] >= MIN_BAND_SHARE and high - low >= narrowest)
        )
    ]


def _smooth_curves(
    feature: int, values: FloatArray, shares: FloatArray, cuts: list[float], is_date: bool
) -> list[TermFactor]:
    if len(values) < 8 or not cuts:
        return []
    curves: list[TermFactor] = []
    for levels in _KNOT_SHARES:
        knots = values[quantile_positions(shares, levels)]
        a, b, c = (min(cuts, key=lambda cut: abs(cut - knot)) for knot in knots)
        if a < b < c:
            curves.append(SplineCurve(feature, (a, b, c)))
    if not is_date and values[0] >= 0 and isfinite(least := values[values > 0][0]) and values[-1] >= 10 * least:
        curves.append(Log(feature, roundest(least / 2, least, least)))
    return curves


def _level_sets(feature: int, codes: list[int], effects: FloatArray, complete: bool) -> list[TermFactor]:
    """Each level, every small set if there are few levels, and the runs at either end of the residuals' order."""
    order = [codes[i] for i in np.argsort(effects, kind="stable")]
    # Where every level has a bin, a large set is better named by the levels that it leaves out.
    largest = min(MAX_NAMED_LEVELS, len(codes) // 2 if complete else len(codes))
    sets: list[tuple[int, ...]] = [(code,) for code in codes] if largest else []
    if len(codes) <= 8:
        sets += [each for size in range(2, largest + 1) for each in combinations(codes, size)]
    sets += [tuple(sorted(run)) for size in range(2, largest + 1) for run in (order[:size], order[-size:])]
    return [
        InLevels(feature, each, negated)
        for negated in (False, True)
        for each in dict.fromkeys(sets)
        if not (negated and complete and 2 * len(each) == len(codes))
    ]
