"""Tree-path SHAP by quadrature, in one pass over each tree for a block of rows.

Let a feature join the coalition with probability t. A leaf's expected weight is then a product with one factor
t o + (1 - t) z for each feature on its path, where o is 1 if the row meets the feature's conditions and z is the
share of the cover that does. A feature's Shapley value is the integral over t of that product's derivative, which
is the product times the feature's ratio (o - z) / (t o + (1 - t) z). Summing the leaves below each edge first makes
the cost proportional to the number of nodes times half the features on a path.
"""

import numpy as np
from numpy.typing import NDArray

from xaireport.arrays import FloatArray, IntArray
from xaireport.compiled import compiled
from xaireport.engines.trees.bins import BinCodes
from xaireport.engines.trees.contributions import contributions, quadrature
from xaireport.engines.trees.layout import CHILD, FEATURE, Counts, Nodes, TreeLayout, mark_right

_BLOCK_ROWS = 512


def path_shap(layout: TreeLayout, bins: BinCodes, order: int) -> tuple[FloatArray, float]:
    """SHAP values (order 1) or interaction values (order 2), and the baseline."""
    rules = quadrature(int(layout.most.max(initial=1)))
    trees = (layout.splits, layout.players, layout.sides, layout.value, layout.share, layout.most, layout.depth)

    def add(roots: Nodes, columns: BinCodes, out: FloatArray) -> None:
        _add_paths(*trees, roots, *rules, columns, order, out)

    baseline = layout.intercept + float(np.sum(layout.value * layout.reach))
    return contributions(layout, bins, order, _BLOCK_ROWS, add), baseline


@compiled
def _add_paths(
    splits: Nodes,
    players: IntArray,
    sides: NDArray[np.uint8],
    value: FloatArray,
    share: FloatArray,
    most: Counts,
    depth: int,
    roots: Nodes,
    points: FloatArray,
    weights: FloatArray,
    columns: BinCodes,
    order: int,
    out: FloatArray,
) -> None:
    """Arrays are by level of the path. Level 0 stands for a feature not yet met, with o = z = 1."""
    features, rows = columns.shape
    levels, widest = depth + 1, points.shape[1]
    node_at, side_at, earlier = np.empty(levels, np.int64), np.empty(levels, np.int64), np.empty(levels, np.int64)
    latest, covered = np.empty(features, np.int64), np.empty(levels)
    right, fails = np.empty((levels, rows), np.uint32), np.empty((levels, rows), np.uint32)
    product, below = np.empty((levels * widest, rows)), np.empty((levels * widest, rows))
    gained, ratio = np.empty((widest, rows)), np.empty((levels, widest))
    for i in range(features):
        latest[i] = 0
    covered[0] = 1.0
    for row in range(rows):
        fails[0, row] = 0
    for root in roots:
        count = (most[root] + 1) // 2
        for q in range(count):
            ratio[0, q] = 0.0
            for row in range(rows):
                product[q, row] = weights[count, q]
        level, node_at[0], side_at[0] = 0, root, 0
        while level >= 0:
            node, side = node_at[level], side_at[level]
            if node < len(splits) and side < 2:
                if side == 0:
                    mark_right(splits, sides, node, columns, right, level)
                feature, child, down = players[splits[node, FEATURE]], splits[node, CHILD + side], level + 1
                before = latest[feature]
                side_at[level], node_at[down], side_at[down] = side + 1, child, 0
                earlier[down], latest[feature] = before, down
                kept = share[child]
                z = covered[down] = covered[before] * kept
                if order == 1 and child >= len(splits):
                    # Half of all edges end in a leaf. For those, the way down and back up is one pass.
                    for q in range(count):
                        t, here = points[count, q], np.uint64(level * widest + q)
                        old, new = value[child] / (t + (1 - t) * covered[before]), t + (1 - t) * z
                        meets, drops, gone = new * old, (1 - t) * z * old, kept * value[child]
                        gains, loses = (1 - z) * old - meets * ratio[before, q], -z * old - drops * ratio[before, q]
                        for row in range(rows):
                            failed, fails_now, above = (
                                fails[before, row],
                                right[level, row] != side,
                                product[here, row],
                            )
                            total = above * (gone if failed else drops if fails_now else meets)
                            below[here, row] = total + below[here, row] if side else total
                            out[feature, row] += above * (0.0 if failed else loses if fails_now else gains)
                    latest[feature] = before
                    continue
                for row in range(rows):
                    fails[down, row] = fails[before, row] | (right[level, row] ^ np.uint32(side))
                # A leaf's product, times its value, is the sum below it.
                scale = 1.0 if child < len(splits) else value[child]
                target = product if child < len(splits) else below
                for q in range(count):
                    t = points[count, q]
                    old, new = scale / (t + (1 - t) * covered[before]), t + (1 - t) * z
                    ratio[down, q] = (1 - z) / new
                    meets, drops, gone = new * old, (1 - t) * z * old, kept * scale
                    here, there = np.uint64(level * widest + q), np.uint64(down * widest + q)
                    for row in range(rows):
                        failing = gone if fails[before, row] else drops
                        target[there, row] = product[here, row] * (failing if fails[down, row] else meets)
                level = down
                continue

            up = level - 1
            if up >= 0:
                feature, before = players[splits[node_at[up], FEATURE]], earlier[level]
                cell = np.uint64(feature if order == 1 else feature * features + feature)
                carried = 0.0 if side_at[up] == 1 else 1.0
                for q in range(count):
                    # The edge changes its feature's ratio for all leaves below, unless the row had failed before.
                    meets = ratio[level, q] - ratio[before, q]
                    drops = -1 / (1 - points[count, q]) - ratio[before, q]
                    here, there = np.uint64(level * widest + q), np.uint64(up * widest + q)
                    for row in range(rows):
                        failing = 0.0 if fails[before, row] else drops
                        total, sibling = below[here, row], below[there, row]
                        gain = total * (failing if fails[level, row] else meets)
                        below[there, row] = total + sibling if carried else total
                        if order == 2:
                            gained[q, row] = gain
                        out[cell, row] += gain
                for above in range(1, level if order == 2 else 0):
                    other = players[splits[node_at[above - 1], FEATURE]]
                    if latest[other] == above:
                        cell = np.uint64(feature * features + other)
                        for q in range(count):
                            meets, drops = ratio[above, q], -1 / (1 - points[count, q])
                            for row in range(rows):
                                out[cell, row] += gained[q, row] * (drops if fails[above, row] else meets)
                latest[feature] = before
            level = up
