"""Weighted shares of yeses in cells of rows, and how two of them compare."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from xaireport.analysis.uncertainty.buckets import BUCKETS, TAIL, buckets_of, sum_by
from xaireport.analysis.uncertainty.cells import quotient
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.sample import Sample


@dataclass(frozen=True)
class Rates:
    """Each cell's share, and the number of independent rows of equal weight that it is worth.

    That number is Kish's, (Σw)² / Σw². Where groups have several rows it is lowered by their design effect.
    """

    values: FloatArray
    effective_rows: FloatArray

    @classmethod
    def of(cls, sample: Sample, yes: FloatArray, codes: IntArray, count: int) -> "Rates":
        weight = sum_by(codes, sample.weight, count)
        values = quotient(sum_by(codes, sample.weight * yes, count), weight)
        effective = quotient(weight**2, sum_by(codes, sample.weight**2, count))
        if sample.group_count < len(sample):
            residuals, places = sample.weight * (yes - values[codes]), codes * BUCKETS + buckets_of(sample)
            by_bucket = sum_by(places, residuals, count * BUCKETS).reshape(count, BUCKETS)
            design_effect = quotient((by_bucket**2).sum(axis=1), sum_by(codes, residuals**2, count))
            effective /= np.fmax(design_effect, 1)
        return cls(values, effective)

    def p_above(self, first: int, second: int) -> float:
        """The one-sided p-value for the first share's exceeding the second: the pooled z test."""
        shares, rows = self.values[[first, second]], self.effective_rows[[first, second]]
        pooled = np.average(shares, weights=rows)
        variance = pooled * (1 - pooled) * np.sum(1 / rows)
        return float(ndtr((shares[1] - shares[0]) / np.sqrt(variance))) if variance > 0 else 1.0

    def ratio(self, first: int, second: int) -> tuple[float, float, float]:
        """The first share over the second, with Katz's 95% interval. A share of 0 leaves the interval undefined."""
        shares, rows = self.values[[first, second]], self.effective_rows[[first, second]]
        if not shares.all():
            return 0.0 if shares[1] else np.nan, np.nan, np.nan
        reach = np.exp(ndtri(1 - TAIL) * np.sqrt(max(0.0, np.sum((1 - shares) / (shares * rows)))))
        ratio = float(shares[0] / shares[1])
        return ratio, ratio / reach, ratio * reach
