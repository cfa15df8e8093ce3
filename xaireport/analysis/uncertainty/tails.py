"""What the large amounts that a sample happens to lack could add to its total.

Most samples from a heavy tail hold less than their share of large amounts, and so look both low and precise. The
largest amounts that they do hold still show how fast the tail falls, and the heaviest Pareto tail that is plausible
beside those says how much may be missing. A tail's shape is 1 over its Pareto index, and 0 for a light tail.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import gammaincinv, ndtr, ndtri

from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.arrays import FloatArray
from xaireport.data.sample import Sample
from xaireport.evidence.estimates import CONFIDENCE

SLOTS = 8192

HEAVIEST_INDEX = 1.1
"""No tail is taken to be heavier than a Pareto's of this index. Without some limit, no mean has an upper bound."""

_MOST_IN_TAIL, _FEWEST_IN_TAIL, _TAIL_SHARE = 50, 5, 1 / 3
# The most by which the moment estimator, and Hill's, are taken to fall short of the shape. Set by simulation.
_MOST_UNDERSTATED, _HILL_SHORTFALL = 3, 1.5
# Outcomes count as amounts if their absolute values add up to less than this multiple of their total.
_MOSTLY_POSITIVE = 1.1
# The normal scores at which a tail is bounded. The one at `_INTERVAL` is that of the 95% interval's end.
_SCORES, _INTERVAL = np.array([0.5, 1, 1.5, ndtri((1 + CONFIDENCE) / 2), 2.3, 2.6, 2.9, 3.3, 3.8, 4.4, 5]), 3


@dataclass(frozen=True)
class Tail:
    """The part of a total that may be missing, and the shape behind it, at each of several levels of confidence."""

    allowances: FloatArray = field(default_factory=lambda: np.zeros(len(_SCORES)))
    shapes: FloatArray = field(default_factory=lambda: np.zeros(len(_SCORES)))

    @property
    def allowance(self) -> float:
        """What may be missing at the end of the 95% interval."""
        return float(self.allowances[_INTERVAL])

    @property
    def may_lack_variance(self) -> bool:
        return bool(self.shapes[_INTERVAL] > 0.5)

    def stretches(
        self, reach: FloatArray, distance: FloatArray, share: FloatArray, size: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The factors by which the allowance widens each cell's interval: at its end, and at `distance`.

        `reach` is the way from the cell's total to that end without the allowance, which is added in quadrature. A
        cell holds `share` of the total, in amounts that are `size` times as large as those of all cells. Its part
        of the allowance grows with their size, and with their number to the power of the shape.
        """
        if not self.allowances.any():
            return np.ones(len(reach)), np.ones(len(reach))
        power = np.maximum(self.shapes, 0.5)
        parts = np.minimum(1, size[:, None] ** (1 - power) * share[:, None] ** power)
        ordinary = reach[:, None] * _SCORES / _SCORES[_INTERVAL]
        added = np.divide(self.allowances * parts, ordinary, np.zeros_like(parts), where=ordinary > 0)
        factors = np.hypot(1, added)
        at_distance = [np.interp(*each) for each in zip(distance, ordinary * factors, factors, strict=True)]
        return factors[:, _INTERVAL], np.array(at_distance)


def slot_sums(sample: Sample, *values: FloatArray) -> FloatArray:
    """Each of the rows' values summed by slot. Slots hold whole groups, like buckets, and their sums merge too.

    They are so many that a large amount stands out in its own. That makes their sums close to single outcomes,
    which must never become part of the evidence.
    """
    slots = (sample.group & np.uint64(SLOTS - 1)).astype(np.int64)
    return np.array([sum_by(slots, each, SLOTS) for each in values])


def tail_of_amounts(amounts: FloatArray, expected: FloatArray) -> Tail:
    """The upper tail of the slots' positive amounts. If most slots hold one, it is measured from their median."""
    held = amounts > 0
    origin = np.median(amounts) if 2 * held.sum() > len(amounts) else 0.0
    return _tail(amounts[held] - origin, expected[held] - origin)


def tail_of_either_sign(weight: FloatArray, actual: FloatArray, expected: FloatArray) -> Tail:
    """The upper tail of the slots' residuals, from the lowest of them, or that of the amounts if it is heavier."""
    used = weight > 0
    if not used.any():
        return Tail()
    residuals = (actual - expected - weight * np.sum(actual - expected) / weight.sum())[used]
    tails = [_tail(residuals - residuals.min(), np.zeros(len(residuals)))]
    if np.abs(actual).sum() < _MOSTLY_POSITIVE * actual.sum():
        tails.append(tail_of_amounts(actual, expected))
    return max(tails, key=lambda tail: tail.allowance)


def _tail(amounts: FloatArray, expected: FloatArray) -> Tail:
    """The allowance for a Pareto tail that is fitted to the largest amounts.

    With chance exp(-m), a sample holds nothing beyond the level at which it should expect m amounts. The allowance
    is what those m would add beyond that level.
    """
    size = min(_MOST_IN_TAIL, int(_TAIL_SHARE * len(amounts)))
    if size < _FEWEST_IN_TAIL or not np.isfinite(amounts).all():
        return Tail()
    largest = np.argpartition(amounts, -size - 1)[-size - 1 :]
    largest = largest[np.argsort(amounts[largest])]
    if (threshold := amounts[largest[0]]) <= 0:
        return Tail()
    amounts, expected = _without_ties(amounts[largest])[1:], expected[largest[1:]]
    # An amount that is large because its group is, as the model foresaw, says nothing of the tail.
    foreseen = np.maximum(1, expected / max(threshold, np.median(expected)))
    # The shape and the expected number of amounts beyond the threshold each get half of the chance of a miss.
    miss = ndtr(-_SCORES)
    shapes = _heaviest_shapes(np.log(np.maximum(amounts / foreseen / threshold, 1)), miss / 2)
    unseen = -np.log(miss)
    level = threshold * (gammaincinv(size + 1, 1 - miss / 2) / unseen) ** shapes
    return Tail(unseen * level * shapes / (1 - shapes), shapes)


def _without_ties(ascending: FloatArray) -> FloatArray:
    """Equal values spread evenly up to the next. Many counts of 1 and a few of 2 would pass for a heavy tail."""
    firsts = np.flatnonzero(np.diff(ascending, prepend=0) > 1e-13 * ascending)
    return np.interp(np.arange(len(ascending)), firsts, ascending[firsts])


def _heaviest_shapes(log_excess: FloatArray, miss: FloatArray) -> FloatArray:
    """Upper confidence bounds on the shape, from the logarithms of the largest amounts over the next largest.

    Hill's estimator has an exact bound for a Pareto tail, but overstates a light one. The moment estimator of
    Dekkers, Einmahl and de Haan is less precise and suits any tail, so the lower of their two bounds counts.
    """
    size, hill, second = len(log_excess), log_excess.mean(), np.mean(log_excess**2)
    if hill**2 >= second:
        return np.zeros(len(miss))
    moments, heaviest = hill + 1 - 0.5 / (1 - hill**2 / second), 1 / HEAVIEST_INDEX
    # Where amounts crowd at the threshold, as fixed settlements do, Hill's estimator is the one that falls short.
    by_hill = np.clip(moments, hill, _HILL_SHORTFALL * hill) * size / gammaincinv(size, miss)
    # The moment estimator's variance is (1 + shape²) / size, which is taken near the bound.
    reach = -ndtri(miss) / np.sqrt(size)
    by_moments = moments + reach * np.hypot(1, np.clip(moments + reach * np.hypot(1, heaviest), 0, heaviest))
    # A few dozen amounts rule out hardly any shape, so a tail that looks light is not taken for a heavy one.
    return np.clip(np.minimum(by_hill, by_moments), 0, np.clip(_MOST_UNDERSTATED * moments, 0, heaviest))
