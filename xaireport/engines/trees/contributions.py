"""What the SHAP kernels share: their quadrature, and the way from their sums to a result.

A kernel adds to a table of cells by rows. Of order 1, cell i is feature i's SHAP value. Of order 2, with p
features, cell i p + i is that value, and cells i p + j and j p + i together hold the pair's interaction index.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from xaireport.arrays import FloatArray
from xaireport.compiled import chunks, on_threads
from xaireport.engines.trees.bins import BinCodes, distinct
from xaireport.engines.trees.layout import Nodes, TreeLayout, tree_groups

_MOST_CELLS = 2_000_000


@cache
def quadrature(features: int) -> tuple[FloatArray, FloatArray]:
    """Gauss-Legendre points and weights on (0, 1); line n holds the rule of n points.

    A leaf with k features on its path has Shapley values that are integrals of polynomials of degree k - 1, so
    (k + 1) // 2 points give them exactly, and no large terms cancel however deep the leaf is.
    """
    most = (features + 1) // 2
    points, weights = np.zeros((most + 1, most)), np.zeros((most + 1, most))
    for count in range(1, most + 1):
        x, w = np.polynomial.legendre.leggauss(count)
        points[count, :count], weights[count, :count] = (x + 1) / 2, w / 2
    return points, weights


def contributions(
    layout: TreeLayout, bins: BinCodes, order: int, block: int, add: Callable[[Nodes, BinCodes, FloatArray], None]
) -> FloatArray:
    """Rows by features, and by features again of order 2. `add` is given trees, features by rows, and the table."""
    rows, row_of = distinct(bins)
    features, groups = layout.features, tree_groups(layout.roots)
    cells = features**order
    sums = np.zeros((len(rows), cells))

    def summed(task: tuple[slice, Nodes]) -> FloatArray:
        columns = np.ascontiguousarray(rows[task[0]].T)
        out = np.zeros((cells, columns.shape[1]))
        add(task[1], columns, out)
        return out

    for batch in chunks(len(rows), max(1, _MOST_CELLS // cells)):
        size = batch.stop - batch.start
        parts = chunks(size, -(-size // -(-size // block)))
        tasks = [(slice(batch.start + p.start, batch.start + p.stop), roots) for p in parts for roots in groups]
        for (part, _), out in zip(tasks, on_threads(summed, tasks), strict=True):
            sums[part] += out.T
    if order == 1:
        return sums[row_of]

    pairs, own = sums.reshape(len(rows), features, features), np.arange(features)
    values = pairs[:, own, own]
    pairs = (pairs + pairs.transpose(0, 2, 1)) / 2
    pairs[:, own, own] = 0
    pairs[:, own, own] = values - pairs.sum(axis=2)
    return pairs[row_of]
