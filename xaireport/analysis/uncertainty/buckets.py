"""Intervals over whole groups, from sums that merge.

Groups are dealt into a fixed number of buckets by their hash. The buckets are independent whatever happens within
a group, so their spread gives standard errors, and sums by bucket can be added up across files and machines.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtr, stdtrit

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.sample import Sample
from xaireport.evidence.estimates import CONFIDENCE, Estimate

BUCKETS = 256
TAIL = (1 - CONFIDENCE) / 2


def buckets_of(sample: Sample) -> IntArray:
    """Each row's bucket, from the hash of its group."""
    return (sample.group & np.uint64(BUCKETS - 1)).astype(np.int64)


def sum_by(codes: IntArray, values: FloatArray | None, count: int = BUCKETS) -> FloatArray:
    """The sum of the values, or the number of rows, for each code."""
    return np.bincount(codes, values, count).astype(np.float64, copy=False)


def jackknife(
    statistic: Callable[..., FloatArray], weight: FloatArray, *sums: FloatArray, positive: bool = False
) -> Estimate:
    """`statistic(weight, *sums)` of the totals, with the error from leaving out one bucket at a time.

    Each argument holds one sum per bucket. A `positive` statistic gets its interval on the log scale.
    """
    parts = np.array([weight, *sums])[:, weight > 0]
    count = parts.shape[1]
    with np.errstate(all="ignore"):
        totals = parts.sum(axis=1, keepdims=True)
        value, without = statistic(*totals)[0], statistic(*(totals - parts))
        variance = np.var(without) * (count - 1) if count else np.nan
    return estimate(value, variance, count - 1, positive)


def from_influence(value: float, influence: FloatArray, occupied: int) -> Estimate:
    """A statistic with the error from each bucket's first-order effect on it.

    An error that rests on a few buckets is itself uncertain, so the degrees of freedom are at most four times their
    effective number. Normal effects have an effective number of a third of the buckets, and so lose none.
    """
    squares = influence**2
    total = float(squares.sum())
    effective = 1 / np.sum((squares / total) ** 2) if 0 < total < np.inf else occupied
    return estimate(value, total * occupied / max(1, occupied - 1), min(occupied - 1, round(4 * effective)))


def estimate(value: float, variance: float, dof: int, positive: bool = False) -> Estimate:
    """The value with its t interval, as far as either is defined."""
    if not np.isfinite(value):
        return Estimate()
    if dof < 1 or not np.isfinite(variance):
        return Estimate(value=value)
    error = float(np.sqrt(variance))
    reach = float(stdtrit(dof, 1 - TAIL)) * error
    lower, upper = value - reach, value + reach
    if positive and value > 0:
        factor = np.exp(min(reach / value, 20))
        lower, upper = value / factor, value * factor
    return Estimate(value=value, std_error=error, lower=lower, upper=upper, dof=dof)


def with_ends(figure: Estimate, lower: float, upper: float) -> Estimate:
    """The estimate with another interval. An end that is not finite is undefined."""
    ends = {"lower": lower, "upper": upper}
    return figure.model_copy(update={name: float(end) if np.isfinite(end) else None for name, end in ends.items()})


def within(figure: Estimate, low: float, high: float) -> Estimate:
    """The estimate with its interval cut to the values that the statistic can take."""
    if figure.lower is None or figure.upper is None:
        return figure
    return figure.model_copy(update={"lower": max(figure.lower, low), "upper": min(figure.upper, high)})


def allowing_for(figure: Estimate, shift: float) -> Estimate:
    """The estimate with one end of its interval moved out, to allow for large amounts that the sample lacks.

    `shift` is how far they could move the value, and its sign picks the end. It is added in quadrature.
    """
    if figure.value is None or figure.lower is None or figure.upper is None or not np.isfinite(shift):
        return figure
    name, end = ("upper", figure.upper) if shift > 0 else ("lower", figure.lower)
    reach = np.copysign(np.hypot(end - figure.value, shift), end - figure.value)
    return figure.model_copy(update={name: figure.value + float(reach)}) if shift else figure


def difference(first: Estimate, second: Estimate) -> Estimate:
    """The first of two independent estimates less the second. Each end draws on the matching ends of theirs."""
    figures = [(each.value, each.lower, each.upper, each.std_error) for each in (first, second)]
    value, lower, upper, error = np.array(figures, dtype=np.float64).T
    gap, below, above = value[0] - value[1], value - lower, upper - value
    found = estimate(gap, np.sum(error**2), min(first.dof, second.dof))
    return with_ends(found, gap - np.hypot(below[0], above[1]), gap + np.hypot(above[0], below[1]))


def leverage(actual: FloatArray) -> FloatArray:
    """By bucket, the factor from its first-order influence to the effect of leaving it out.

    A bucket that holds much of the `actual` total pulls the statistic towards itself, so its first-order influence
    is too small. The factor is 1 for equal buckets, which `from_influence` allows for already.
    """
    share = np.abs(actual) / (np.abs(actual).sum() or 1.0)
    return np.maximum(1, (1 - 1 / max(1, int(np.count_nonzero(actual)))) / np.maximum(1 - share, 1 / BUCKETS))


def p_value(figure: Estimate, null: float = 0.0) -> float | None:
    """The two-sided t test against `null`, scaled so that it gives 5% at either end of the estimate's interval."""
    if figure.value is None or figure.lower is None or figure.upper is None:
        return None
    reach = figure.upper - figure.value if null > figure.value else figure.value - figure.lower
    if reach <= 0:
        return float(figure.value == null)
    return float(2 * stdtr(figure.dof, stdtrit(figure.dof, TAIL) * abs(figure.value - null) / reach))


def mean_by_group(sample: Sample, values: FloatArray) -> Estimate:
    """The weighted mean of one value per row, with its interval over whole groups."""
    buckets = buckets_of(sample)
    sums = sum_by(buckets, sample.weight), sum_by(buckets, sample.weight * values)
    return jackknife(lambda weight, total: total / weight, *sums)
