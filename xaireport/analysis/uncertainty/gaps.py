"""The gap between any two groups of rows in one measure, as a ratio with its interval and test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import stdtr, stdtrit

from xaireport.analysis.uncertainty.buckets import TAIL
from xaireport.analysis.uncertainty.cells import CellSummer, CellSums, quotient
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.sample import Scored
from xaireport.evidence.base import MIN_CELL_ROWS

GAP_COLUMNS = ["measure", "lower", "higher", "lower_value", "higher_value", "ratio", "worst", "p_value"]


@dataclass(frozen=True)
class Measure:
    """One value per group, with its position and variance on a scale on which that variance is steady.

    The scale is the square root, so the ratio of two values is that of the positions to the power `power`.
    With a `unit`, it is the values' own, and the ratio is 1 less their gap in that unit.
    """

    values: FloatArray
    position: FloatArray
    variance: FloatArray
    dof: FloatArray
    power: float = 2
    unit: float | None = None

    @classmethod
    def of(cls, scored: Scored, codes: IntArray, count: int) -> "Measure":
        """Actual over expected, or for the gaussian family the mean residual."""
        return cls.of_sums(CellSummer(scored)(codes, count), scored.sample.spread(scored.sample.y))

    @classmethod
    def of_sums(cls, sums: CellSums, outcome_spread: float) -> "Measure":
        weight, actual, expected = np.where(sums.rows >= MIN_CELL_ROWS, sums.totals, 0)
        own, pooled, dof = sums.variances
        variance = np.maximum(own, pooled)
        if sums.family.is_signed:
            residual = quotient(actual - expected, weight)
            return cls(residual, residual, quotient(variance, weight**2), dof, unit=outcome_spread or 1.0)
        ratio = quotient(actual, expected)
        return cls(ratio, np.sqrt(ratio), quotient(variance, 4 * expected), dof)

    def gaps(self, name: str, labels: Sequence[str]) -> Iterator[tuple[object, ...]]:
        """A row of `GAP_COLUMNS` for every two groups."""
        known = [i for i in np.argsort(self.values, kind="stable") if np.isfinite(self.values[i])]
        for low, high in combinations(known, 2):
            bottom, top = self.position[low], self.position[high]
            dof = min(self.dof[low], self.dof[high])
            error, t = np.sqrt(self.variance[low] + self.variance[high]), stdtrit(dof, 1 - TAIL)
            with np.errstate(all="ignore"):
                if self.unit:
                    ratio, worst = np.maximum(0, 1 - (top - bottom + np.array([0, t * error])) / self.unit)
                else:
                    ratio = bottom / top if top else 1.0
                    reach = t * np.sqrt(self.variance[low] + ratio**2 * self.variance[high]) / top
                    ratio, worst = ratio**self.power, np.maximum(0, ratio - reach) ** self.power
                p_value = 2 * stdtr(dof, (bottom - top) / error)
            yield name, labels[low], labels[high], self.values[low], self.values[high], ratio, worst, p_value
