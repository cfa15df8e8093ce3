"""How large the errors of a run of periods are, and how large they may be at most."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from xaireport.analysis.samples.stability import noncentrality_upper
from xaireport.analysis.uncertainty.buckets import TAIL
from xaireport.arrays import FloatArray
from xaireport.evidence.findings import Rule
from xaireport.monitoring.deviations import HEAVY_SHARE, LARGEST_VARIANCE, LIGHTEST_SHARE
from xaireport.monitoring.sequential import Errors, Series, Size, centred, reach

USUAL_REACH = float(ndtri(1 - TAIL))
"""The standard errors in a 95% interval that is looked at once."""

_GRAVE_GAP = 0.4


def least(rule: Rule) -> float:
    """The least material size, which the tests are tuned to."""
    return max(0.01, rule.warn or rule.fail or 0)


def grave(rule: Rule) -> float:
    """The size that an interval must rule out, and is tuned to."""
    return max(0.01, rule.fail or 3 * (rule.warn or 0))


def interval(series: Series, found: FloatArray, above: FloatArray, below: FloatArray, rule: Rule) -> FloatArray:
    """The lower and upper ends of the confidence sequence. That of a ratio is taken on its square root."""
    reaches = np.array([-reach(below, grave(rule)), reach(above, grave(rule))])
    return np.maximum(np.sqrt(1 + found) + reaches / 2, 0) ** 2 - 1 if series.are_ratios else found + reaches


def _testable(errors: Errors) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The cells' errors with the level apart, their variances, and their shares: 0 for one with too few events."""
    usable = errors.variance <= LARGEST_VARIANCE
    values = centred(errors.steady, usable / errors.variance)
    return values * usable, np.where(usable, errors.variance, LARGEST_VARIANCE), errors.shares * usable


def typical(rule: Rule, errors: list[Errors]) -> Size:
    """The root mean square of the cells' errors, noise apart: the less of those against each null."""
    sizes = []
    for values, variances, shares in map(_testable, errors):
        precision = (shares > 0) / variances
        if np.count_nonzero(precision) < 2:
            sizes.append(Size(0.0, np.inf))
            continue
        size = np.sqrt(max(0.0, np.average(values**2 - variances, weights=shares)))
        noise, dof = 1 / precision.sum(), int(np.count_nonzero(precision)) - 1
        upper = np.sqrt(noise * noncentrality_upper(float(precision @ values**2), dof))
        for_looking_again = reach(noise, grave(rule)) - USUAL_REACH * np.sqrt(noise)
        sizes.append(Size(size, max(size, upper) + for_looking_again, int(np.argmax(precision * values**2))))
    return replace(min(sizes, key=lambda each: each.value), worst=min(each.worst for each in sizes))


def largest(rule: Rule, labels: Sequence[str], errors: list[Errors]) -> Size:
    """The largest error of a cell, less its standard error, and the most that a heavy cell's may be."""
    values, variances, shares = np.array([_testable(each) for each in errors]).swapaxes(0, 1)
    sizes = (np.maximum(np.abs(values) - np.sqrt(variances), 0) * (shares >= LIGHTEST_SHARE)).min(axis=0)
    heavy = errors[0].shares >= min(HEAVY_SHARE, errors[0].shares.max())
    worst, cell = (np.abs(values) + reach(variances, grave(rule))).min(axis=0)[heavy].max(), int(np.argmax(sizes))
    return Size(float(sizes[cell]), float(worst), cell, labels[cell])


def widest_gap(labels: Sequence[str], are_ratios: bool, errors: list[Errors]) -> Size:
    """The ratio of two groups' A/E, or 1 less the gap in their mean residuals.

    The gap is the widest of those that are beyond noise, or else the surest of any two.
    """
    [found] = errors
    values, variances, shares = _testable(found)
    used = np.flatnonzero(shares)
    if len(used) < 2:
        return Size(1.0, 0.0)
    gaps, noise = values[used] - values[used, None], variances[used] + variances[used, None]
    proven = gaps > reach(noise, _GRAVE_GAP, len(used) * (len(used) - 1) // 2)
    chosen = np.argmax(gaps * proven if proven.any() else gaps / np.sqrt(noise))
    low, high = used[list(np.unravel_index(chosen, gaps.shape))]
    widest = float((gaps + reach(noise, _GRAVE_GAP))[~np.eye(len(used), dtype=bool)].max())
    where = f"{labels[low]} against {labels[high]}"
    if not are_ratios:
        return Size(max(0.0, 1 - found.found[high] + found.found[low]), max(0.0, 1 - widest), int(high), where)
    return Size((1 + found.found[low]) / (1 + found.found[high]), float(np.exp(-widest)), int(high), where)
