"""Predictions and averages by walking the trees, at a cost that follows their depth and not their size."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from xaireport.arrays import BoolArray, FloatArray
from xaireport.compiled import chunks, on_threads
from xaireport.engines.base import Columns
from xaireport.engines.trees.bins import BinCodes, distinct, pooled
from xaireport.engines.trees.descent import average_by_descent
from xaireport.engines.trees.layout import Nodes, TreeLayout, tree_groups
from xaireport.engines.trees.steps import Steps

_ROWS = 2048


def walks_cost(layout: TreeLayout) -> float:
    """Roughly the nanoseconds that one prediction takes."""
    return 1.5 * layout.steps + 1


def shuffled_walks_cost(layout: TreeLayout) -> float:
    """Roughly the nanoseconds for a row with one feature shuffled. Among many features, few paths meet that one."""
    return layout.steps * min(1.0, 10 / max(1, len(layout.cuts)))


class Walks:
    """Sums of leaves, without the intercept."""

    def __init__(self, layout: TreeLayout) -> None:
        self._layout, self.walked = layout, Steps(layout).walked

    def predict(self, rows: BinCodes) -> FloatArray:
        return self.walked(self._layout.roots, rows, [])[:, 0]

    def hybrids(self, rows: BinCodes, changes: Sequence[tuple[Columns, BinCodes]]) -> FloatArray:
        """Rows by changes. A change gives some columns new bins: one line of them for each row, or one for all."""
        sums = self.walked(self._layout.roots, rows, changes)
        return sums[:, :1] + sums[:, 1:]

    def averages(self, rows: BinCodes, subsets: BoolArray, background: BinCodes, share: FloatArray) -> FloatArray:
        """Subsets by rows: the mean over the background when the row keeps the subset's features.

        Only trees that split both inside and outside a subset need both sets of rows. In a wide model most do not.
        """
        layout, roots = self._layout, self._layout.roots

        def predict(trees: BoolArray) -> FloatArray:
            parts = on_threads(lambda part: self.walked(roots[trees], rows[part], []), chunks(len(rows), _ROWS))
            return np.concatenate(parts)[:, 0]

        @cache
        def whole() -> FloatArray:
            return predict(np.ones(len(roots), dtype=bool))

        def mean(trees: Nodes) -> float:
            return np.sum(share * self.walked(trees, background, [])[:, 0])

        @cache
        def means() -> FloatArray:
            return np.array(on_threads(mean, roots[:, None]))

        @cache
        def by_column() -> BinCodes:
            return np.ascontiguousarray(background.T)

        def descended(trees: BoolArray, subset: BoolArray) -> FloatArray:
            points, point_of = distinct(rows.compress(subset, axis=1))
            others, weight = pooled(by_column()[~subset].T, share)
            average = average_by_descent(layout, subset, points, others, weight)
            return np.sum(on_threads(average, tree_groups(roots[trees])), axis=0)[point_of]

        values = np.zeros((len(subsets), len(rows)))
        for sums, subset in zip(values, subsets, strict=True):
            inside, outside = layout.uses @ subset, layout.uses @ ~subset
            if (inside & outside).any():
                sums += descended(inside & outside, subset)
            if not inside.all():
                sums += means()[~inside].sum() if len(subsets) > 1 else mean(roots[~inside])
            if not outside.all():
                sums += whole() - predict(outside) if 2 * outside.sum() < len(roots) else predict(~outside)
        return values
