"""Each feature's weighted distribution: what a single case is compared with, and what LIME draws from."""

from functools import cached_property

import numpy as np

from xaireport.arrays import FloatArray
from xaireport.data.binning import distinct_values, quantile_positions
from xaireport.data.evening import evened_shares
from xaireport.data.sample import Sample

_QUANTILES = 10_000


class Marginal:
    """The distinct values that are not missing, sorted, each with its share of all the weight."""

    def __init__(self, column: FloatArray, weight: FloatArray, weights_tell: bool = False) -> None:
        self.values, weights, self._rows = distinct_values(column, weight)
        self._weights_tell, self._missing_rows = weights_tell, len(column) - self._rows.sum()
        total = weight.sum()
        self.shares, self.missing = weights / total, float(weight[np.isnan(column)].sum() / total)

    @cached_property
    def _median(self) -> float:
        return float(self.values[quantile_positions(self.shares, [0.5])[0]])

    def typical(self, categorical: bool) -> float:
        """The median or the heaviest level; NaN where missing is heavier than that level, or than all numbers."""
        if self.missing > (self.shares.max(initial=0) if categorical else self.shares.sum()):
            return np.nan
        return float(self.values[np.argmax(self.shares)]) if categorical else self._median

    def share_of(self, value: float) -> float:
        return self.missing if np.isnan(value) else float(self.shares[self.values == value].sum())

    def place(self, value: float) -> tuple[float, float]:
        """The value's percentile among those not missing, with ties halved, and its share of the weight."""
        sides = (self.values < value, self.values == value, ~(self.values <= value))
        shares = np.array([*(self.shares[each].sum() for each in sides), self.missing])
        if self._weights_tell:
            shares = evened_shares(
                shares, np.array([*(self._rows[each].sum() for each in sides), self._missing_rows])
            )
        if np.isnan(value) or not len(self.values):
            return np.nan, float(shares[3] * np.isnan(value))
        return float((shares[0] + shares[1] / 2) / shares[:3].sum()), float(shares[1])

    def evenly(self, count: int) -> FloatArray:
        """The quantiles at the middles of `count` equal parts of the weight, with missing as the highest value."""
        positions = quantile_positions(np.append(self.shares, self.missing), (np.arange(count) + 0.5) / count)
        return np.append(self.values, np.nan)[positions]

    def draw(self, count: int, rng: np.random.Generator) -> FloatArray:
        return self._quantiles.take(rng.integers(_QUANTILES, size=count))

    @cached_property
    def _quantiles(self) -> FloatArray:
        """Equally likely values, since drawing from a list is many times quicker than drawing by weight."""
        return self.evenly(_QUANTILES)

    @cached_property
    def quartiles(self) -> list[float]:
        """The distinct inner edges of the quartile bins, each of which ends at its edge."""
        # A value that fills the upper quartiles would otherwise share one bin with everything below it.
        positions = np.minimum(quantile_positions(self.shares, (0.25, 0.5, 0.75)), len(self.values) - 2)
        return np.unique(self.values[positions]).tolist()

    @cached_property
    def range(self) -> float:
        finite = self.values[np.isfinite(self.values)]
        return float(finite[-1] - finite[0]) if len(finite) else 0.0


Population = tuple[Marginal, ...]


def population_of(sample: Sample) -> Population:
    return tuple(Marginal(column, sample.weight, sample.weights_tell) for column in sample.X.T)
