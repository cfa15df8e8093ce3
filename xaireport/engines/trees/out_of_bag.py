"""A bagged forest in which each row is scored by the trees that were not fitted on it."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from xaireport.arrays import BoolArray, FloatArray, IntArray, Scale
from xaireport.engines.base import Columns, Engine
from xaireport.engines.trees.bins import BinCodes
from xaireport.engines.trees.engine import TreeEngine, shuffled_bins
from xaireport.engines.trees.walks import Walks


class OutOfBagEngine(Engine):
    """Tied to one set of rows: `left_out(tree)` flags those that the tree was not fitted on.

    Only `predict` and `permuted` apply, and only to those rows. A row that is in every bag gets NaN.
    """

    def __init__(self, forest: TreeEngine, left_out: Callable[[int], BoolArray]) -> None:
        super().__init__(forest.model, forest.schema, forest.name)
        self._forest, self._left_out = forest, left_out

    def predict(self, X: FloatArray, scale: Scale = "link") -> FloatArray:
        return self._means(self._forest.binned(X), [])[0]

    def permuted(self, X: FloatArray, shuffles: Iterable[tuple[Columns, IntArray]]) -> Iterator[FloatArray]:
        bins = self._forest.binned(X)
        for changes in shuffled_bins(bins, shuffles):
            yield from self._means(bins, changes)[1:]

    def _means(self, bins: BinCodes, changes: Sequence[tuple[Columns, BinCodes]]) -> FloatArray:
        """The rows' own predictions, and then those under each change."""
        layout = self._forest.layout
        walks, trees = Walks(layout), len(layout.constants)
        sums, counts = np.zeros((len(bins), 1 + len(changes))), np.zeros(len(bins))
        roots = iter(layout.roots[:, None])
        for tree, constant in enumerate(layout.constants):
            rows = np.flatnonzero(self._left_out(tree))
            counts[rows] += 1
            if np.isnan(constant):
                sums[rows] += walks.walked(next(roots), bins[rows], [(each, new[rows]) for each, new in changes])
            else:
                sums[rows, 0] += constant
        sums[:, 1:] += sums[:, :1]
        # Each leaf's value is already divided by the number of all trees.
        return sums.T * trees / np.where(counts > 0, counts, np.nan)
