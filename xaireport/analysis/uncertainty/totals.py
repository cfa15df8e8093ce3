"""The interval and the test of each cell's actual total, allowing for groups, dispersion and heavy tails.

Each end of the interval is worked out with its own one-sided test, so the two always agree. Outcomes that cannot be
negative are treated as a count of equal events with the same variance, whose Jeffreys interval stays right when
events are few or none. Gaussian ones get a t interval.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import gammainc, gammaincc, gammaincinv, ndtri, stdtr, stdtrit

from xaireport.analysis.uncertainty.buckets import TAIL
from xaireport.arrays import FloatArray

if TYPE_CHECKING:
    from xaireport.analysis.uncertainty.cells import CellSums

BELOW, ABOVE = -1, 1

# The pooled dispersion counts for this many events in each cell's own estimate, which is erratic below that.
_POOLED_EVENTS = 10
# A cell that happens to hold no large outcome looks both low and certain, so on their side it counts for this many.
_POOLED_EVENTS_IF_SKEWED = 100
# With fewer events in all, counts are taken to vary as their family says, and amounts get no error.
_FEWEST_EVENTS = 5
# With fewer buckets that hold an outcome, none can be told to be a giant.
_FEWEST_TO_CAP = 20
_GIANTS = 3


def interval_end(sums: "CellSums", side: int) -> tuple[FloatArray, FloatArray]:
    """The end of each total's 95% interval `BELOW` or `ABOVE` it, and the p-value of predictions on that side.

    One giant amount widens an interval on both sides, though it is no reason to think the mean low. So the end is
    also taken with the giants capped, which can only understate the mean, and the closer of the two counts.
    """
    with np.errstate(all="ignore"):
        end, p_value = _end(sums, side)
        if (capped := _without_giants(sums, -side)) is None:
            return end, p_value
        capped_end, capped_p_value = _end(capped, side)
    return side * np.fmin(side * end, side * capped_end), np.fmin(p_value, capped_p_value)


def _end(sums: "CellSums", side: int) -> tuple[FloatArray, FloatArray]:
    _, actual, expected = sums.totals
    signed, tail = sums.family.is_signed, sums.tail(side)
    variance, pooled, dof = sums.variances
    if tail.may_lack_variance or (side == ABOVE and sums.relative):
        borrowed = _POOLED_EVENTS_IF_SKEWED / (_POOLED_EVENTS_IF_SKEWED + sums.by_cell[1])
        variance = variance + borrowed * np.fmax(pooled - variance, 0)
    t = stdtrit(dof, 1 - TAIL)
    widening = t / ndtri(1 - TAIL)
    size = variance * widening**2
    if signed:
        reach = t * np.sqrt(variance)
    else:
        quantile = gammaincinv(actual / size + 0.5, TAIL if side == BELOW else 1 - TAIL)
        reach = np.maximum(side * (size * quantile - actual), 0)
    stretch, to_expected = tail.stretches(reach, side * (expected - actual), *_shares_and_sizes(sums))
    tested = actual + (expected - actual) / to_expected
    if signed:
        score = side * (actual - tested) / np.sqrt(variance)
    else:
        beyond = (gammainc if side == BELOW else gammaincc)(actual / size + 0.5, tested / size)
        score = ndtri(beyond) * widening
    return actual + side * reach * stretch, stdtr(dof, score)


def _shares_and_sizes(sums: "CellSums") -> tuple[FloatArray, FloatArray]:
    """The most that each cell may hold of the total, and the relative size of its amounts under the family."""
    weight, actual, expected = sums.totals
    base = weight if sums.family.is_signed or expected.min() < 0 or not expected.any() else expected
    shares = [each / each.sum() for each in ([base, expected, actual] if sums.relative else [base])]
    return np.fmax.reduce(shares), np.nan_to_num(sums.by_cell[2] / sums.by_cell[2].sum() / shares[0], nan=1.0)


def _without_giants(sums: "CellSums", side: int) -> "CellSums | None":
    """The sums with no bucket further out on this side than the error of all the ordinary ones together.

    None if no bucket is that far out.
    """
    if side == BELOW and not sums.family.is_signed:
        return None
    weight, actual, expected = sums.by_bucket
    if np.count_nonzero(actual.sum(axis=0)) < _FEWEST_TO_CAP:
        return None
    deviation = np.nan_to_num(side * _deviations(sums)[0])
    ordered = np.sort(deviation.sum(axis=0)[weight.any(axis=0)])
    cap = np.linalg.norm(np.minimum(ordered, ordered[-_GIANTS - 1]) - ordered[len(ordered) // 2])
    if not deviation.max() > cap > 0:
        return None
    return replace(sums, by_bucket=np.array([weight, actual - side * np.maximum(deviation - cap, 0), expected]))


def _deviations(sums: "CellSums") -> tuple[FloatArray, FloatArray]:
    """How far each bucket's actual total is from its share of its cell's, and that share."""
    weight, actual, expected = sums.by_bucket
    signed = sums.family.is_signed
    base = weight if signed else np.where(sums.totals[2][:, None] > 0, expected, weight)
    residual = actual - expected if signed else actual
    share = base / base.sum(axis=1, keepdims=True)
    return residual - share * residual.sum(axis=1, keepdims=True), share


def cell_variances(sums: "CellSums") -> tuple[FloatArray, FloatArray, FloatArray]:
    """The variance of each cell's actual total: from its own buckets, and from the dispersion of all cells.

    Unless outcomes are signed, they are per unit of that total. The degrees of freedom come third.
    """
    weight = sums.by_bucket[0]
    _, total_actual, total_expected = sums.totals
    signed = sums.family.is_signed
    occupied = np.count_nonzero(weight, axis=1)
    with np.errstate(all="ignore"):
        deviation, share = _deviations(sums)
        spread = np.sum((deviation / (1 - share)) ** 2, axis=1) * (occupied - 1) / occupied
        scale = np.ones(len(sums)) if signed else total_actual
        nominal = sums.by_cell[2] if signed else sums.by_cell[2] / total_expected
        known = np.isfinite(spread) & (occupied > 1) & (scale > 0)
        usable = known & (nominal > 0)
        dispersion = spread[usable].sum() / np.sum((nominal * scale)[usable])
        if sums.events.sum() < _FEWEST_EVENTS:
            dispersion = 1.0 if sums.family.counts_events else np.nan
        pooled = dispersion * nominal
        # Predictions that are certain carry no variance, so such a cell has only its own.
        pooled = np.where(pooled > 0, pooled, np.where(known & (spread > 0) & ~usable, spread / scale, np.nan))
        trust = np.where(known, np.minimum(sums.events, occupied - 1), 0)
        own = (trust * np.where(known, spread / scale, 0) + _POOLED_EVENTS * pooled) / (trust + _POOLED_EVENTS)
    dof = np.minimum(np.count_nonzero(weight.sum(axis=0)) - 1, occupied - 1 + _POOLED_EVENTS)
    return own, pooled, np.where(dof > 0, dof, np.nan)
