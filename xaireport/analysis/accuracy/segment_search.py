"""The search for ranges, levels and pairs of them in which the residuals do not cancel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.binning import bin_codes
from xaireport.data.conditions import bin_words
from xaireport.data.sample import Sample, Scored
from xaireport.evidence.bins import Bins

MIN_ROWS = 30
"""The smallest segment that is judged."""


@dataclass(frozen=True)
class Cut:
    """One feature's bins from `first` to `last`."""

    bins: Bins
    first: int
    last: int

    def holds(self, sample: Sample) -> BoolArray:
        codes = bin_codes(sample, self.bins)
        return (codes >= self.first) & (codes <= self.last)

    def words(self, values: FloatArray) -> str:
        """The condition, such as "age is 18 to 25". It is exact for the feature's sorted, distinct `values`."""
        bins = self.bins
        if self.first == len(bins) - 1:
            state = "missing"
        elif bins.kind == "categorical":
            state = bins.levels[self.first] if self.first < len(bins.levels) else "a rare level"
        else:
            edges = (-np.inf, *bins.edges, np.inf)
            state = bin_words(values, edges[self.first], edges[self.last + 1], bins.kind == "date")
        return f"{bins.feature} is {state}"


@dataclass(frozen=True)
class Box:
    """The rows that meet one or two cuts. `direction` is 1 if their outcomes exceed the predictions, else -1."""

    cuts: tuple[Cut, ...]
    direction: int


class _Axis:
    """A feature's candidate cuts. `members` is cuts by bins, and `codes` holds each row's bin."""

    def __init__(self, bins: Bins, codes: IntArray) -> None:
        ordered = 0 if bins.kind == "categorical" else len(bins) - 1
        ends = [(i, i) for i in range(len(bins))]
        ends += [pair for pair in combinations(range(ordered), 2) if pair != (0, ordered - 1)]
        first, last = np.array(ends).T[:, :, None]
        position = np.arange(len(bins))
        self.cuts, self.codes = [Cut(bins, *pair) for pair in ends], codes
        self.members = 1.0 * ((position >= first) & (position <= last))


class _Boxes:
    """All boxes over one feature or one pair, with what does not change from round to round."""

    def __init__(self, axes: tuple[_Axis, ...], variance: FloatArray) -> None:
        self.axes = axes
        self._shape = tuple(axis.members.shape[1] for axis in axes)
        self._slots = axes[0].codes if len(axes) == 1 else axes[0].codes * self._shape[1] + axes[1].codes
        rows, share = self._sums(None), self._sums(variance) / variance.sum()
        allowed = (rows >= MIN_ROWS) & (rows <= len(variance) / 2) & (share > 0) & (share < 0.9)
        self._precision = allowed / np.where(allowed, variance.sum() * share * (1 - share), 1)
        # The best of n boxes scores about 2 log n on noise alone, so a pair must earn its second cut.
        self._handicap = 2 * np.log(max(1, allowed.sum())) if allowed.any() else np.inf

    def _sums(self, values: FloatArray | None) -> FloatArray:
        by_bin = np.bincount(self._slots, values, int(np.prod(self._shape))).reshape(self._shape)
        sums = self.axes[0].members @ by_bin
        return sums if len(self.axes) == 1 else sums @ self.axes[1].members.T

    def best(self, residual: FloatArray) -> tuple[float, Box]:
        totals = self._sums(residual)
        scores = totals**2 * self._precision
        where = np.unravel_index(np.argmax(scores), scores.shape)
        cuts = tuple(axis.cuts[index] for axis, index in zip(self.axes, where, strict=True))
        return float(scores[where] - self._handicap), Box(cuts, 1 if totals[where] > 0 else -1)


def search(scored: Scored, features: Sequence[tuple[Bins, IntArray]], count: int) -> Iterator[Box]:
    """Up to `count` boxes, best first, by the squared sum of their residuals over its variance.

    Each box's error is taken out before the next round, so that the next is not its neighbour. The scores only
    rank: they are biased by the search itself, and a box must be confirmed on other rows.
    """
    sample = scored.sample
    residual = sample.weight * (sample.y - scored.predicted)
    nominal = np.maximum(sample.weight * sample.family.variance(np.abs(scored.predicted)), 0)
    if not (nominal.any() and residual.any()):
        return
    # Half of each row's variance is its own square, which keeps one huge outcome from making a segment.
    variance = (residual**2 + nominal * np.sum(residual**2) / nominal.sum()) / 2
    axes = [_Axis(*feature) for feature in features]
    families = [_Boxes(chosen, variance) for size in (1, 2) for chosen in combinations(axes, size)]
    for _ in range(count):
        score, box = max((family.best(residual) for family in families), key=lambda pair: pair[0])
        if not np.isfinite(score):
            return
        yield box
        inside = np.logical_and.reduce([cut.holds(sample) for cut in box.cuts])
        for part in (inside, ~inside):
            residual[part] -= variance[part] * residual[part].sum() / variance[part].sum()
