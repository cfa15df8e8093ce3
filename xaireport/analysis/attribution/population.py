"""Each feature's weighted distribution: what a single case is compared with, and what LIME draws from."""

from functools import cached_property

import numpy as np

from xaireport.arrays import FloatArray
from xaireport.data.binning import distinct_values, quantile_positions
from xaireport.data.sample import Sample

_QUANTILES = 10_000


class Marginal:
    """The distinct values that are not missing, sorted, each with its share of all the weight."""

    def __init__(self, column: FloatArray, weight: FloatArray) -> None:
        self.values, weights, _ = distinct_values(column, weight)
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

    def percentile(self, value: float) -> float:
        """Among the values that are not missing, the share below this one, with ties halved."""
        if np.isnan(value) or not len(self.values):
            return np.nan
        return float((self.shares[self.values < value].sum() + self.share_of(value) / 2) / self.shares.sum())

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
    return tuple(Marginal(column, sample.weight) for column in sample.X.T)
