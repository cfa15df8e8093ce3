"""Interventional SHAP from tables of patterns, in time linear in the rows plus the background.

For one leaf, a row's pattern is the set of path features whose conditions it fails. A row and a background row can
reach the leaf between them if their patterns are disjoint, and the leaf's contributions depend on nothing else. So
they are worked out once per pattern, from the background's histogram of patterns, and looked up for each row.
Leaves with too many features for a table are left to `descent`.
"""

import numpy as np
from numpy.typing import NDArray

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.compiled import compiled
from xaireport.engines.trees.bins import BinCodes, pooled
from xaireport.engines.trees.contributions import contributions, quadrature
from xaireport.engines.trees.descent import add_shap_by_descent
from xaireport.engines.trees.layout import CHILD, FEATURE, Nodes, TreeLayout, mark_right

_BLOCK_ROWS = 4096
_MOST_TABLE_FEATURES = 12


def table_features(layout: TreeLayout, rows: int, background: int) -> int:
    """The most features on a leaf's path for which a table pays.

    Tables visit every leaf, while a descent visits only those that some pair of rows reaches: few, in a large tree.
    """
    pairs_per_leaf = min(rows, _BLOCK_ROWS) * background * len(layout.roots) / max(1, layout.leaves)
    return int(np.clip(np.log2(max(1.0, pairs_per_leaf)) + 3, 0, _MOST_TABLE_FEATURES))


def background_shap(
    layout: TreeLayout, bins: BinCodes, background: BinCodes, share: FloatArray, order: int
) -> FloatArray:
    """SHAP values (order 1) or interaction values (order 2) against a background whose shares sum to 1."""
    background, share = pooled(background, share)
    others = np.ascontiguousarray(background.T)
    limit = table_features(layout, len(bins), len(background))
    tabled, deep = layout.fewest <= limit, layout.most > limit
    trees = (layout.splits, layout.players, layout.sides, layout.value, tabled, layout.depth)
    rules = quadrature(max(1, limit))

    def add(roots: Nodes, columns: BinCodes, out: FloatArray) -> None:
        if tabled[roots].any():
            _add_tables(*trees, roots, *rules, np.hstack([columns, others]), share, limit, order, out)
        if deep[roots].any():
            add_shap_by_descent(layout, roots, deep, columns, others, share, order, out)

    return contributions(layout, bins, order, _BLOCK_ROWS, add)


@compiled
def _integrate(
    mass: FloatArray,
    k: int,
    points: FloatArray,
    weights: FloatArray,
    order: int,
    work: FloatArray,
    sums: FloatArray,
) -> None:
    """sums[3 a + b, A] becomes the integral over t of M(A) / (t^a (1 - t)^b), by quadrature.

    M(A) is the background's expected share that reaches the leaf with a row of pattern A, when each feature comes
    from the row with probability t. Its derivatives by one or two features are differences of such terms.
    """
    size, count = 1 << k, (k + 1) // 2
    for q in range(count):
        t = points[count, q]
        for pattern in range(size):
            work[pattern] = mass[pattern]
        for slot in range(k):
            low = (1 << slot) - 1
            for half in range(size // 2):
                meets = np.uint64(((half & ~low) << 1) | (half & low))
                fails = meets + np.uint64(low + 1)
                passing = work[meets]
                work[meets], work[fails] = passing + t * work[fails], (1 - t) * passing
        over_t = weights[count, q]
        for a in range(order + 1):
            factor = over_t
            for b in range(order + 1):
                line = np.uint64(3 * a + b)
                for pattern in range(size):
                    sums[line, pattern] = factor * work[pattern] + (sums[line, pattern] if q else 0.0)
                factor /= 1 - t
            over_t /= t


@compiled
def _add_tables(
    splits: Nodes,
    players: IntArray,
    sides: NDArray[np.uint8],
    value: FloatArray,
    wanted: BoolArray,
    depth: int,
    roots: Nodes,
    points: FloatArray,
    weights: FloatArray,
    columns: BinCodes,
    share: FloatArray,
    limit: int,
    order: int,
    out: FloatArray,
) -> None:
    """`columns` holds the rows and then the background. A path's features take the pattern's bits in turn."""
    features, both = columns.shape
    rows, levels = out.shape[1], depth + 1
    node_at, side_at, taken = np.empty(levels, np.int64), np.empty(levels, np.int64), np.empty(levels, np.int64)
    feature_of = np.empty(levels, np.int64)
    right, fails = np.empty((levels, both), np.uint32), np.empty((levels, both), np.uint32)
    mass, table, sums = np.empty(1 << limit), np.empty(1 << limit), np.empty((9, 1 << limit))
    for row in range(both):
        fails[0, row] = 0
    for root in roots:
        level, node_at[0], side_at[0], taken[0] = 0, root, 0, 0
        while level >= 0:
            node, side, k = node_at[level], side_at[level], taken[level]
            if node < len(splits) and side < 2:
                if side == 0:
                    mark_right(splits, sides, node, columns, right, level)
                side_at[level] = side + 1
                child, slot = splits[node, CHILD + side], 0
                if wanted[child]:
                    feature_of[k] = players[splits[node, FEATURE]]
                    while feature_of[slot] != feature_of[k]:
                        slot += 1
                    bit, down = np.uint32(1 << slot), level + 1
                    for row in range(both):
                        fails[down, row] = fails[level, row] | (bit if right[level, row] != side else np.uint32(0))
                    level, node_at[down], side_at[down], taken[down] = down, child, 0, k + (slot == k)
                continue

            if node >= len(splits):
                size, line = 1 << k, np.uint64(level)
                for pattern in range(size):
                    mass[pattern] = 0.0
                for row in range(len(share)):
                    mass[fails[line, np.uint64(rows + row)]] += share[row]
                _integrate(mass, k, points, weights, order, table, sums)
                leaf = value[node]
                for i in range(k):
                    for j in range(i if order == 1 else 0, i + 1):
                        one, two = np.uint64(1 << i), np.uint64(1 << j)
                        for each in range(size):
                            own = np.uint64(each)
                            if i == j:
                                part = -sums[1, own] if own & one else sums[3, own] - sums[4, own | one]
                            elif own & one and own & two:
                                part = sums[2, own]
                            elif own & (one | two):
                                part = sums[5, own | one | two] - sums[4, own]
                            else:
                                part = (
                                    sums[6, own]
                                    - sums[7, own | one]
                                    - sums[7, own | two]
                                    + sums[8, own | one | two]
                                )
                            table[own] = leaf * part
                        cell = np.uint64(feature_of[i] if order == 1 else feature_of[i] * features + feature_of[j])
                        for row in range(rows):
                            out[cell, row] += table[fails[line, row]]
            level -= 1
