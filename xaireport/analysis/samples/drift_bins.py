"""The parts of frozen bins in which a shift could hide, and bins that give a part room once it has moved.

Bins of equal weight are blind to three moves: away from a value that fills its bin, beyond the reference's range,
and among the levels that are pooled.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, xlogy

from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.binning import distinct_values
from xaireport.data.conditions import ValueRange
from xaireport.data.evening import evened_parts, evened_share
from xaireport.data.features import Feature, level_codes
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.bins import Bins
from xaireport.evidence.stability import MassPoint, Shares
from xaireport.evidence.wording import counted, date_label, number_label

NEW_LEVELS = "(new levels)"

_ROUNDING = 2e-7
"""A value that differs from another by less than this share of it may be that value in single precision."""
_CHANCE = 1e-4
"""How often any part of a stable column may be taken to have moved."""
_LEAST_RATIO = 1.5
_HEAVY_SHARE = 0.02


def mass_points(bins: Bins, values: FloatArray, weight: FloatArray, even: bool = False) -> tuple[MassPoint, ...]:
    """The numbers that hold at least half of their bin's weight. With `even`, thin sides of them are evened."""
    distinct, weights, rows = distinct_values(values, weight)
    bin_of, shares = bins.assign(distinct), weights / weight.sum()
    fills = (shares >= sum_by(bin_of, shares, len(bins))[bin_of] / 2) & (rows >= MIN_CELL_ROWS)
    points = {}
    for index in np.flatnonzero(fills):
        alongside = shares * (bin_of == bin_of[index])
        below, above = alongside[:index].sum(), alongside[index + 1 :].sum()
        if even:
            beside = rows * (bin_of == bin_of[index])
            below = evened_share(below, beside[:index].sum(), len(values))
            above = evened_share(above, beside[index + 1 :].sum(), len(values))
        points[bin_of[index]] = MassPoint(value=distinct[index], below=below, above=above)
    return tuple(points.values())


def level_shares(feature: Feature, codes: FloatArray, weight: FloatArray, even: bool = False) -> dict[str, float]:
    """The share of the weight that each of the feature's levels holds. With `even`, thin levels are evened."""
    shares = feature.totals(codes, weight) / weight.sum()
    if even:
        shares = evened_parts(shares, feature.totals(codes), len(codes))
    return dict(zip(feature.levels, shares.tolist(), strict=True))


@dataclass(frozen=True)
class BinPart:
    """A level, or the numbers from above `low` to `high`, inside one bin. `share` is that of the reference.

    With `at_most`, that share is only an upper bound.
    `side` is -1 for a part that comes before the rest of its bin, and 1 for one after it. `rest` is what to call
    that rest, if the bin's own label would mislead.
    """

    label: str
    bin: int
    share: float
    low: float = np.nan
    high: float = np.nan
    side: int = -1
    rest: str | None = None
    at_most: bool = False

    @property
    def shown(self) -> str:
        return f"{self.label} (earlier share: at most)" if self.at_most else self.label


@dataclass(frozen=True)
class Refined:
    """Two distributions over the same cells. Cell i is the rest of bin `bins[i]`, or the parts in `members[i]`."""

    labels: tuple[str, ...]
    before: Shares
    after: Shares
    bins: IntArray
    members: list[list[int]]


@dataclass(frozen=True)
class Parts:
    """The parts of one column's bins. Those of a column of levels end with one for all new levels."""

    bins: Bins
    parts: list[BinPart]

    @classmethod
    def of_levels(cls, bins: Bins, shares: Mapping[str, float], at_most: bool = False) -> "Parts":
        """`shares` has every level of the reference, or with `at_most` a bound for each."""
        pool, kept = len(bins) - 2, set(bins.levels)
        pooled = [
            BinPart(level, pool, share, at_most=at_most) for level, share in shares.items() if level not in kept
        ]
        return cls(bins, [*pooled, BinPart(NEW_LEVELS, pool, 0.0)])

    @classmethod
    def of_numbers(cls, bins: Bins, extent: tuple[float, float] | None, points: Sequence[MassPoint]) -> "Parts":
        """What lies on either side of each mass point, and beyond the reference's `extent`.

        A model's own bins have no parts: a move within one of them changes no score.
        """
        if bins.bin_of:
            return cls(bins, [])
        label = date_label if bins.kind == "date" else number_label
        edges = (-np.inf, *bins.edges, np.inf)
        parts: list[BinPart] = []

        def beside(value: float, side: int, share: float, rest: str | None) -> None:
            index = int(np.searchsorted(bins.edges, value))
            near = value + side * max(abs(value) * _ROUNDING, np.finfo(float).tiny)
            low, high = (edges[index], near) if side < 0 else (near, edges[index + 1])
            if low < high and not any((part.bin, part.side) == (index, side) for part in parts):
                named = ValueRange(low, value, includes_high=False) if side < 0 else ValueRange(value, high)
                words = named.words(bins.kind == "date", write=label)
                parts.append(BinPart(words, index, share, low, high, side, rest))

        for point in points:
            beside(point.value, -1, point.below, label(point.value))
            beside(point.value, 1, point.above, label(point.value))
        for end, side in zip(extent or (), (-1, 1), strict=False):
            beside(end, side, 0.0, None)
        return cls(bins, sorted(parts, key=lambda part: part.low))

    def sums(self, encoded: FloatArray, levels: Sequence[str], *values: FloatArray) -> FloatArray:
        """By part: the number of rows, and then the total of each of `values`."""
        if self.bins.kind == "categorical":
            position = {part.label: index for index, part in enumerate(self.parts[:-1])}
            position |= dict.fromkeys(self.bins.levels, -1)
            by_code = np.array([*(position.get(level, len(self.parts) - 1) for level in levels), -1])
            codes = by_code[level_codes(encoded)]
            rows = np.flatnonzero(codes >= 0)
        else:
            bounds = np.searchsorted([bound for part in self.parts for bound in (part.low, part.high)], encoded)
            rows, codes = np.flatnonzero(bounds & 1), bounds >> 1
        return np.array(
            [sum_by(codes[rows], each, len(self.parts)) for each in (None, *(each[rows] for each in values))]
        )

    def refined(self, before: Shares, after: Shares, rows: FloatArray, shares: FloatArray) -> Refined:
        """The bins, with a cell for each part that has moved. `rows` and `shares` are the parts' current ones.

        Light levels share two cells, for those that rose and those that fell.
        """
        earlier = np.array([part.share for part in self.parts])
        at_most, usual = np.array([part.at_most for part in self.parts], dtype=bool), earlier.copy()
        if self.bins.kind == "categorical":
            # After Good and Turing, chance brings as many new levels as the reference saw only once.
            once = 2 / before.effective_rows
            usual[-1], at_most[-1] = np.minimum(earlier, once)[at_most | (earlier <= once)].sum(), True
        alone = (np.maximum(earlier, shares) >= _HEAVY_SHARE) | (self.bins.kind != "categorical")
        usual = before.nearest(usual, shares)
        moved = _moved(usual * before.effective_rows, shares * after.effective_rows, before, after)
        moved &= np.where(shares > usual, rows >= MIN_CELL_ROWS, ~at_most) & (alone | ~at_most)
        groups = [(self.parts[index].shown, [index]) for index in np.flatnonzero(moved & alone).tolist()]
        for verb, way in (("rose", shares > earlier), ("fell", shares < earlier)):
            if light := np.flatnonzero(moved & ~alone & way).tolist():
                groups.append((f"({counted(len(light), 'rare level')} that {verb})", light))

        rests, names = np.array([before.shares, after.shares]), list(self.bins.labels)
        cells = []
        for label, members in groups:
            first, both = self.parts[members[0]], np.array([earlier[members].sum(), shares[members].sum()])
            rests[:, first.bin] -= both
            names[first.bin] = first.rest or names[first.bin]
            cells.append((first.bin, first.side, label, members, both))
        rests[rests < 1e-12] = 0
        cells += [(index, 0, name, [], rests[:, index]) for index, name in enumerate(names)]
        bins, _, labels, members_of, pairs = zip(*sorted(cells, key=lambda cell: cell[:2]), strict=True)
        before, after = (
            each.model_copy(update={"shares": tuple(column.tolist())})
            for each, column in zip((before, after), np.transpose(pairs), strict=True)
        )
        return Refined(labels, before, after, np.array(bins), list(members_of))


def _moved(earlier: FloatArray, later: FloatArray, before: Shares, after: Shares) -> BoolArray:
    """Which parts' effective counts differ by a material factor, and beyond chance by the likelihood ratio."""
    counts, sizes = np.array([earlier, later]), np.array([[before.effective_rows], [after.effective_rows]])
    expected = counts.sum(axis=0) * sizes / sizes.sum()
    statistic = 2 * np.sum(xlogy(counts, counts) - xlogy(counts, expected), axis=0)
    low, high = np.sort(counts / sizes, axis=0)
    return (high >= _LEAST_RATIO * low) & (statistic > chdtri(1, _CHANCE / max(1, len(earlier))))
