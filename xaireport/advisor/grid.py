"""The few places at which each feature may be cut, and the factors that they allow."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import inf, isfinite

import numpy as np
import pandas as pd

from xaireport.advisor.cuts import FEW_VALUES, cuts_of
from xaireport.advisor.prices import Tier, tier_of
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
    values_at,
)
from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import distinct_values, heaviest, quantile_positions
from xaireport.data.features import level_codes
from xaireport.data.sample import Sample

MAX_NAMED_LEVELS = 8
MIN_BAND_SHARE = 0.05
"""Among many values, a band spans this share of the weight or more, and a tenth of the quartile range."""

_MAX_LEVELS = 60
_MAX_SPECIAL = 24
_COARSE_LEVELS = 8
_SHAPES: dict[type, int] = {Ramp: 1, SplineCurve: 2, Log: 2}
_KNOT_SHARES = ((0.1, 0.5, 0.9), (0.02, 0.15, 0.4), (0.25, 0.5, 0.75), (0.6, 0.85, 0.98))


class Choices:
    """Factors of one feature, with their `values` at the centre of each of its bins.

    `shapes` is 0 for a condition, 1 for a ramp, and 2 for a smooth curve. `tiers` holds each one's price tier.
    """

    def __init__(self, tiers: Mapping[TermFactor, Tier], centres: FloatArray) -> None:
        self.factors, self.tiers = list(tiers), np.array(list(tiers.values()), np.int64)
        self.values = values_at(self.factors, centres)
        self.squares, self.support = self.values**2, (self.values != 0).astype(np.float64)
        self.complexity = np.array([complexity(each) for each in tiers], np.float64)
        self.shapes = np.array([_SHAPES.get(type(each), 0) for each in tiers])
        self.by_shape = [np.flatnonzero(self.shapes == shape) for shape in np.unique(self.shapes)]


@dataclass(frozen=True, eq=False)
class CutPoints:
    """One feature's bins, within which every condition is constant. The last bin is for missing.

    `tiers` holds the factors that may stand as a main effect, and `crossable` those that may enter an interaction.
    `shares` are the bins' parts of the weight. If the GLM has the feature in bands, it is `banded`.
    """

    bins: IntArray
    centres: FloatArray
    shares: FloatArray
    tiers: Mapping[TermFactor, Tier]
    crossable: Mapping[TermFactor, Tier]
    banded: bool = False

    @classmethod
    def of(
        cls,
        rows: Sample,
        j: int,
        bins: IntArray,
        centres: FloatArray,
        both: list[TermFactor],
        alone: list[TermFactor],
    ) -> "CutPoints":
        """From the factors that serve in `both` ways, and those that only stand `alone`."""
        shares = np.bincount(bins, rows.weight, len(centres)) / rows.total_weight
        both = [*both, Missing(j)] if shares[-1] else both
        half, values, tiers = float(1 - shares[-1]) / 2 + 1e-9, int(np.count_nonzero(shares[:-1])), {}
        at = values_at([*both, *alone], centres)
        acting, level = (at != 0) @ shares, (at == at.max(axis=1, keepdims=True)) @ shares
        for each, held, flat in zip((*both, *alone), acting.tolist(), level.tolist(), strict=True):
            # By itself a condition says the same as its opposite, so the narrower stands for both.
            if held <= half or type(each) in _SHAPES or isinstance(each, Missing) or complexity(each) > 1:
                tiers[each] = tier_of(each, held, held - flat, values)
        return cls(bins, centres, shares, tiers, dict.fromkeys(both, Tier.ORDINARY))

    @property
    def size(self) -> int:
        return len(self.centres)

    @cached_property
    def alone(self) -> Choices:
        return Choices(self.tiers, self.centres)

    @cached_property
    def crossed(self) -> Choices:
        return Choices(self.crossable, self.centres)

    @cached_property
    def coarse(self) -> list[TermFactor]:
        """A few broad conditions: the lower third and the upper, and the heaviest levels or special values."""
        simple = (each for each in self.tiers if not isinstance(each, Curve) and complexity(each) <= 1)
        held = {each: self.shares @ each.at(self.centres) for each in simple if each in self.crossable}
        ranges = [each for each in held if isinstance(each, Range)]
        sides = [each for each in ranges if isfinite(each.low)], [each for each in ranges if isfinite(each.high)]
        named = [each for each in held if not isinstance(each, Range) and getattr(each, "standing", "") != "few"]
        thirds = (min(side, key=lambda each: abs(held[each] - 1 / 3)) for side in sides if side)
        return [*thirds, *sorted(named, key=lambda each: -held[each])[:_COARSE_LEVELS]]

    @property
    def probes(self) -> list[TermFactor]:
        """The plainest departures from a straight line, chosen without a look at the outcomes."""
        gentle = [each for each, tier in self.tiers.items() if tier <= Tier.WIDE_HINGE]
        hinges = [each for each in gentle if isinstance(each, Ramp) and not isfinite(each.low)]
        bends = [each for each in gentle if isinstance(each, SplineCurve)] or hinges[len(hinges) // 2 :]
        logs = [each for each in gentle if isinstance(each, Log)]
        return [*bends[:1], *logs[:1], *(each for each in gentle if isinstance(each, Equals | Missing))]


def grid_of(rows: Sample, feature: int, derivatives: tuple[FloatArray, FloatArray], min_share: float) -> CutPoints:
    """The feature's cut points, and the factors that a suggested term may use on it.

    `derivatives` are each row's score and information under the GLM.
    """
    if rows.schema[feature].categorical:
        return _level_grid(rows, feature, derivatives[0], min_share)
    x, is_date = rows.X[:, feature], rows.schema[feature].kind == "date"
    codes, values = pd.factorize(x, sort=True)
    weights, *sums = (sum_by(codes + 1, each, len(values) + 1)[1:] for each in (rows.weight, *derivatives))
    shares = weights / rows.total_weight
    cuts = cuts_of(values, shares, (sums[0], sums[1]), min_share, is_date)
    special = _special_values(feature, values, shares, min_share)
    points = np.array([each.value for each in special])
    edges = np.unique(np.concatenate([cuts, points, np.nextafter(points, inf)]))
    bins = np.append(np.searchsorted(edges, values, side="right"), len(edges) + 1)[codes]
    spikes = list(special)
    steps = cuts
    if len(values) > FEW_VALUES:
        # A threshold that splits off little but a special value is better said as that value.
        held = {each.value: shares[np.searchsorted(values, each.value)] for each in spikes}
        steps = [cut for cut in cuts if not _isolates(cut, held, values, shares)]
        spikes += [replace(each, negated=True) for each in spikes]
    bands = _bands(values, shares, steps)
    both: list[TermFactor] = [*spikes]
    alone: list[TermFactor] = []
    (both if len(values) <= FEW_VALUES else alone).extend(Range(feature, low, high) for low, high in bands)
    both += [side for cut in steps for side in (Range(feature, cut), Range(feature, high=cut))]
    if len(values) > 2:
        # The first is a straight line.
        lows = [roundest(values[0] - (values[1] - values[0]) / 2, values[0], values[0], is_date), *steps]
        both += [Ramp(feature, cut) for cut in lows if cut < values[-2]]
        both += [Ramp(feature, high=cut) for cut in steps if cut > values[1]]
        following = dict(zip(steps, np.append(values, inf)[np.searchsorted(values, steps, "right")], strict=True))
        alone += [Ramp(feature, low, high) for low, high in bands if following[low] < high]
    alone += _smooth_curves(feature, values, shares, cuts, is_date)
    return CutPoints.of(rows, feature, bins, np.append(_centres(values, weights, edges), np.nan), both, alone)


def _level_grid(rows: Sample, feature: int, score: FloatArray, min_share: float) -> CutPoints:
    """A bin for each heavy level, and one for all others, which no term names."""
    x = rows.X[:, feature]
    values, weights, _ = distinct_values(x, rows.weight)
    heavy = heaviest(weights, _MAX_LEVELS, weights >= min_share * rows.total_weight)
    count = len(heavy)
    bin_of_code = np.full(len(rows.schema[feature].levels) + 1, count)
    bin_of_code[values[heavy].astype(np.int64)], bin_of_code[-1] = np.arange(count), count + 1
    bins = bin_of_code[level_codes(x)]
    effects = np.bincount(bins, score, count)[:count] / weights[heavy]
    sets = _level_sets(feature, values[heavy].astype(int).tolist(), effects, count == len(values))
    return CutPoints.of(rows, feature, bins, np.append(values[heavy], [-1, np.nan]), sets, [])


def _isolates(cut: float, spikes: Mapping[float, float], values: FloatArray, shares: FloatArray) -> bool:
    sides = shares[values >= cut].sum(), shares[values < cut].sum()
    return any(share >= 0.8 * sides[int(value < cut)] for value, share in spikes.items())


def _centres(values: FloatArray, weights: FloatArray, edges: FloatArray) -> FloatArray:
    """Each bin's mean, held inside the bin against rounding."""
    bins = np.searchsorted(edges, values, side="right")
    totals = np.bincount(bins, weights, len(edges) + 1)
    means = np.bincount(bins, weights * values, len(edges) + 1) / np.where(totals > 0, totals, 1)
    return np.clip(means, np.append(-inf, edges), np.append(np.nextafter(edges, -inf), inf))


def _special_values(feature: int, values: FloatArray, shares: FloatArray, min_share: float) -> list[Equals]:
    if len(values) <= 2:
        return []
    padded, ends = np.pad(shares, 1), np.isin(np.arange(len(values)), (0, len(values) - 1))
    spikes = (shares >= 3 * np.maximum(padded[:-2], padded[2:])) | (values == 0)
    # Inside the range, a heap at a round number is as arbitrary as a narrow band.
    spikes &= ends | (shares >= np.where(values == 0, 0.01, 0.1))
    eligible = (shares >= min_share) & (spikes | (len(values) <= FEW_VALUES))
    chosen = [i for i in heaviest(shares, _MAX_SPECIAL, eligible) if is_round(values[i])]
    return [Equals(feature, float(values[i]), "spike" if spikes[i] else "few") for i in chosen]


def _bands(values: FloatArray, shares: FloatArray, cuts: list[float]) -> list[tuple[float, float]]:
    position = dict(zip(cuts, np.searchsorted(values, cuts).tolist(), strict=True))
    below = dict(zip(cuts, np.append(0, np.cumsum(shares))[list(position.values())].tolist(), strict=True))
    narrowest = 0.1 * float(np.ptp(values[quantile_positions(shares, (0.25, 0.75))]))
    return [
        (low, high)
        for low, high in combinations(cuts, 2)
        if position[high] - position[low] > 1
        and (len(values) <= FEW_VALUES or (below[high] - below[low] >= MIN_BAND_SHARE and high - low >= narrowest))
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
        if a < b < c and SplineCurve(feature, (a, b, c)) not in curves:
            curves.append(SplineCurve(feature, (a, b, c), central=not curves))
    positive = values > 0
    if not is_date and shares[positive].sum() > 0.1 * shares.sum():
        # A floor above the least value keeps a few tiny ones from ruling the curve.
        floors = values[positive][quantile_positions(shares[positive], (0, 0.01, 0.1))]
        floors = floors[int(values[0] < 0) :]
        rounded = dict.fromkeys(roundest(low / 2, low, low) for low in floors if values[-1] >= 4 * low)
        curves += [Log(feature, floor) for floor in rounded]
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
