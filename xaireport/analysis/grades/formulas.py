"""The supervisor's tests as plain functions of counts. docs/grades.md states each formula.

They take obligors to be independent. With weights, `rows` is the effective number and `defaults` is that times the
weighted default rate, so neither need be whole. Grades run from the best to the worst.
"""

import numpy as np
from scipy.special import betainc, betaincinv, chdtrc, ndtr, ndtri

from xaireport.analysis.uncertainty.buckets import TAIL
from xaireport.analysis.uncertainty.cells import quotient
from xaireport.arrays import FloatArray

_FACTOR = np.linspace(-8, 8, 3201)
"""The values of the common factor over which the correlated binomial is integrated."""


def jeffreys_p(rows: FloatArray, defaults: FloatArray, pd: FloatArray) -> FloatArray:
    """The Beta(D + 1/2, N - D + 1/2) distribution function at the PD. It is small where the PD is too low."""
    return betainc(defaults + 0.5, rows - defaults + 0.5, pd)


def jeffreys_interval(rows: FloatArray, defaults: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The central 95% of that distribution. Without defaults it starts at 0."""
    lower, upper = (betaincinv(defaults + 0.5, rows - defaults + 0.5, level) for level in (TAIL, 1 - TAIL))
    return np.where(defaults > 0, lower, 0.0), np.where(defaults < rows, upper, 1.0)


def binomial_p(
    rows: FloatArray, defaults: FloatArray, pd: FloatArray, correlation: float | None = None
) -> FloatArray:
    """The chance of at least so many defaults; with an asset `correlation`, in the one-factor model."""
    if correlation:
        given = ndtr((ndtri(pd) - np.sqrt(correlation) * _FACTOR[:, None]) / np.sqrt(1 - correlation))
        mean = np.average(binomial_p(rows, defaults, given), axis=0, weights=np.exp(-(_FACTOR**2) / 2))
        return np.minimum(mean, 1)
    some = (defaults > 0) & (defaults < rows + 1)
    tail = betainc(np.where(some, defaults, 1), np.where(some, rows - defaults + 1, 1), pd)
    return np.where(some, tail, defaults <= 0)


def hosmer_lemeshow(rows: FloatArray, defaults: FloatArray, pd: FloatArray) -> tuple[float, float]:
    """The statistic and its p-value, on one degree of freedom per grade, as the PDs were not fitted here."""
    statistic = float(np.sum((defaults - rows * pd) ** 2 / (rows * pd * (1 - pd))))
    return statistic, float(chdtrc(len(rows), statistic))


def order_p(rows: FloatArray, defaults: FloatArray) -> FloatArray:
    """The one-sided z test of each grade's default rate against that of the better grade before it.

    It is small where the grade does default more. It is NaN for the first, and where neither has a default.
    """
    both = (defaults[1:] + defaults[:-1]) / (rows[1:] + rows[:-1])
    error = np.sqrt(both * (1 - both) * (1 / rows[1:] + 1 / rows[:-1]))
    return np.append(np.nan, ndtr(-quotient(np.diff(defaults / rows), error)))


def normal_test(excess: FloatArray) -> tuple[float, float]:
    """The statistic and its one-sided p-value, from each period's default rate less its PD."""
    statistic = float(quotient(excess.sum(), np.sqrt(len(excess)) * excess.std(ddof=1)))
    return statistic, float(ndtr(-statistic))


def auc(totals: FloatArray, squares: FloatArray) -> tuple[float, float]:
    """The AUC of the grades with ties counted half, and DeLong's variance. NaN where undefined.

    `totals` holds, by grade, the weight of the defaults and of the others; `squares` their sums of squared weights.
    """
    weights = totals.sum(axis=1, keepdims=True)
    if not (weights > 0).all():
        return np.nan, np.nan
    bad, good = totals / weights
    placements = np.array([np.cumsum(good) - good / 2, 1 - np.cumsum(bad) + bad / 2])
    area = float(bad @ placements[0])
    spread = np.sum(squares * (placements - area) ** 2, axis=1)
    return area, float(np.sum(quotient(spread, weights[:, 0] ** 2 - squares.sum(axis=1))))


def concentration(weight: FloatArray) -> tuple[float, float]:
    """The coefficient of variation of the grades' shares, and the Herfindahl index: 0 if even, 1 if all in one."""
    count = len(weight)
    cv = float(np.sqrt(count * np.sum((quotient(weight, weight.sum()) - 1 / count) ** 2)))
    return cv, float(1 + np.log((cv**2 + 1) / count) / np.log(count))


def concentration_test(cv: float, initial: float, count: int) -> tuple[float, float]:
    """The statistic and the p-value, which is small where the shares of `count` grades have become less even."""
    statistic = float(np.sqrt((count - 1) / (0.5 + cv**2)) * (cv - initial) / cv) if cv else -np.inf
    return statistic, float(ndtr(-statistic))


def bandwidths(moves: FloatArray) -> tuple[float, float]:
    """The matrix weighted bandwidth above and below the diagonal. `moves` is by previous and by present grade."""
    previous, present = np.indices(moves.shape)
    distance, farthest = np.abs(present - previous), np.maximum(previous, len(moves) - 1 - previous)
    upper, lower = (
        float(quotient(np.sum((distance * moves)[side]), np.sum((farthest * moves)[side])))
        for side in (present > previous, present < previous)
    )
    return upper, lower


def stability_p(shares: FloatArray, rows: FloatArray) -> FloatArray:
    """For each cell, a p-value that is small if it holds more than its neighbour towards the diagonal.

    `shares` add up to 1 over each previous grade, which has `rows`. NaN on the diagonal, and where the variance
    is 0: both cells are empty, or one holds the whole previous grade.
    """
    previous, present = np.indices(shares.shape)
    inner = shares[previous, present - np.sign(present - previous)]
    variance = quotient(shares * (1 - shares) + inner * (1 - inner) + 2 * shares * inner, rows[:, None])
    return np.where(previous == present, np.nan, ndtr(quotient(inner - shares, np.sqrt(variance))))
