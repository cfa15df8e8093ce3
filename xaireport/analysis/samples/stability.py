"""Whether two samples share one distribution over fixed bins: the population stability index and its test."""

import numpy as np
from scipy.special import chndtr, chndtrinc, fdtrc, ndtri, xlogy

from xaireport.analysis.uncertainty.buckets import BUCKETS, TAIL
from xaireport.analysis.uncertainty.cells import CellSums
from xaireport.evidence.stability import Shares

SMALLEST_SHARE = 1e-4
"""In the index, a smaller share counts as this one, on either side. An empty bin would make it infinite."""

_NORMAL_FROM = 1e4


def shares(sums: CellSums) -> Shares:
    """The cells' shares, with the rows discounted by Rao and Scott's design effect for groups and weights."""
    weight = sums.by_bucket[0]
    total, by_bucket = weight.sum(), weight.sum(axis=0)
    share, occupied = weight.sum(axis=1) / total, np.count_nonzero(by_bucket)
    used, effective = share > 0, float(sums.rows.sum())
    if occupied > 1 and used.sum() > 1:
        residual = (weight[used] - share[used, None] * by_bucket) / total
        variance = np.sum(residual**2, axis=1) * occupied / (occupied - 1)
        effective = 1 / max(1 / effective, np.sum(variance / share[used]) / (used.sum() - 1))
    return Shares(shares=tuple(share.tolist()), effective_rows=effective)


def psi(reference: Shares, current: Shares) -> float:
    """The sum over the bins of the change in share times the log of the shares' ratio."""
    before, after = (np.maximum(each.array, SMALLEST_SHARE) for each in (reference, current))
    return float(np.sum((after - before) * np.log(after / before)))


def shift_p_value(reference: Shares, current: Shares) -> float:
    """The likelihood-ratio test of equal shares, on the effective rows of both. With one bin in use it is 1.

    The effective rows are estimates, so the statistic is referred to F in place of chi-squared, with as many
    further degrees of freedom as the smaller sample has effective rows, and at most as many as there are buckets.
    """
    statistic, dof = _likelihood_ratio(reference, current)
    rows = min(reference.effective_rows, current.effective_rows, BUCKETS)
    return float(fdtrc(dof, rows, statistic / dof)) if dof else 1.0


def psi_upper(reference: Shares, current: Shares) -> float:
    """About the largest true index that the samples leave plausible: the upper end of its 95% interval."""
    _, dof = _likelihood_ratio(reference, current)
    noise = 1 / reference.effective_rows + 1 / current.effective_rows
    return noise * noncentrality_upper(psi(reference, current) / noise, dof)


def noncentrality_upper(statistic: float, dof: int) -> float:
    """The upper end of the 95% interval for the non-centrality behind a chi-squared statistic."""
    if not dof or chndtr(statistic, dof, 0) <= TAIL:
        return 0.0
    if statistic > _NORMAL_FROM:
        return float((np.sqrt(statistic - dof) - ndtri(TAIL)) ** 2)
    return float(chndtrinc(statistic, dof, TAIL))


def _likelihood_ratio(reference: Shares, current: Shares) -> tuple[float, int]:
    counts = np.array([each.array * each.effective_rows for each in (reference, current)])
    counts = counts[:, counts.sum(axis=0) > 0]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return max(0.0, float(2 * np.sum(xlogy(counts, counts / expected)))), counts.shape[1] - 1
