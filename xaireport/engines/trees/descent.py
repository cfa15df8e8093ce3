"""Rows and a background sent down a tree together: exact at any depth, in memory that does not grow with it.

Each feature is decided by the row, by the background, or is still open. A split on a decided feature divides that
side's rows and passes the other side on whole. A split on an open feature divides both: pairs that agree go on
together, and pairs that differ take both ways, which decides the feature. With every feature decided from the
start this gives partial dependence, and with none interventional SHAP.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import beta

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.compiled import compiled
from xaireport.engines.trees.bins import BinCodes
from xaireport.engines.trees.layout import CHILD, FEATURE, Nodes, TreeLayout, goes_right

_ROW, _BACKGROUND, _OPEN = 0, 1, 2


def average_by_descent(
    layout: TreeLayout, subset: BoolArray, points: BinCodes, others: BinCodes, weight: FloatArray
) -> Callable[[Nodes], FloatArray]:
    """For some trees: each point's mean over `others`. Points hold the subset's columns, and others the rest."""
    line = np.where(subset, np.cumsum(subset), np.cumsum(~subset)) - 1
    decider, wanted = np.where(subset, _ROW, _BACKGROUND), np.ones(len(layout.value), dtype=bool)
    rows, background = np.ascontiguousarray(points.T), np.ascontiguousarray(others.T)

    def average(roots: Nodes) -> FloatArray:
        out = np.zeros((1, len(points)))
        trees = (layout.splits, np.arange(layout.features), layout.sides, layout.value, wanted, roots, layout.depth)
        _descend(*trees, rows, background, weight, line, decider.copy(), np.empty((0, 0)), 0, out)
        return out[0]

    return average


def add_shap_by_descent(
    layout: TreeLayout,
    roots: Nodes,
    wanted: BoolArray,
    rows: BinCodes,
    background: BinCodes,
    weight: FloatArray,
    order: int,
    out: FloatArray,
) -> None:
    """Adds the `wanted` leaves' contributions to `out` (see `contributions`). Rows are features by rows."""
    counts = np.arange(1, layout.most.max(initial=0) + 2)
    trees = (layout.splits, layout.players, layout.sides, layout.value, wanted, roots, layout.depth)
    line, decider = np.arange(layout.features), np.full(layout.features, _OPEN)
    _descend(*trees, rows, background, weight, line, decider, beta(counts[:, None], counts), order, out)


@compiled
def _divide(
    splits: Nodes,
    sides: NDArray[np.uint8],
    split: int,
    columns: BinCodes,
    line: int,
    rows: BinCodes,
    start: int,
    end: int,
) -> np.int64:
    """Moves those of rows[start:end] that go left to the front, and returns where the others begin."""
    middle = np.uint64(start)
    for i in range(np.uint64(start), np.uint64(end)):
        row = rows[i]
        rows[i] = rows[middle]
        rows[middle] = row
        middle += np.uint64(goes_right(splits, sides, split, columns[np.uint64(line), row]) == 0)
    return np.int64(middle)


@compiled
def _descend(
    splits: Nodes,
    players: IntArray,
    sides: NDArray[np.uint8],
    value: FloatArray,
    wanted: BoolArray,
    roots: Nodes,
    depth: int,
    points: BinCodes,
    others: BinCodes,
    weight: FloatArray,
    line: IntArray,
    decider: IntArray,
    shapley: FloatArray,
    order: int,
    out: FloatArray,
) -> None:
    """`order` is 0 for averages, 1 for SHAP values and 2 for interactions too.

    A leaf is reached when the coalition holds the u features that the row decided and none of the v that the
    background did. Shapley's weights for that game are shapley[u, v] = u! v! / (u + v + 1)!, with u or v less one
    for each feature being credited.
    """
    features = len(decider)
    rows, back = np.empty(points.shape[1], np.uint32), np.empty(others.shape[1], np.uint32)
    for i in range(len(rows)):
        rows[i] = i
    total = 0.0
    for i in range(len(back)):
        back[i] = i
        total += weight[i]
    # Each visit: node, its stretches of `rows` and `back`, features decided before it, and the one it decides.
    stack, masses = np.empty((6 * depth + 6, 8), np.int64), np.empty(6 * depth + 6)
    decided = np.empty(depth + 1, np.int64)
    count = by_row = 0
    # Leaves that follow each other on the same rows are summed first, and added to those rows once.
    owed, owed_start, owed_end = 0.0, 0, 0
    for root in roots:
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3], stack[0, 4] = root, 0, len(rows), 0, len(back)
        stack[0, 5], stack[0, 7], masses[0] = 0, _OPEN, total
        top = np.uint64(wanted[root])
        while top:
            top -= np.uint64(1)
            node, start, end = np.uint32(stack[top, 0]), stack[top, 1], stack[top, 2]
            back_start, back_end, mass = stack[top, 3], stack[top, 4], masses[top]
            while count > stack[top, 5]:
                count -= 1
                by_row -= decider[decided[count]] == _ROW
                decider[decided[count]] = _OPEN
            if stack[top, 7] != _OPEN:
                decided[count], decider[stack[top, 6]] = stack[top, 6], stack[top, 7]
                by_row += stack[top, 7] == _ROW
                count += 1

            is_leaf = node >= len(splits)
            column = 0 if is_leaf else np.int64(splits[node, FEATURE])
            feature = players[column]
            who = _BACKGROUND if is_leaf else decider[feature]
            if order == 0 and (who == _ROW or start != owed_start or end != owed_end):
                if owed != 0.0:
                    for i in range(owed_start, owed_end):
                        out[0, rows[np.uint64(i)]] += owed
                owed, owed_start, owed_end = 0.0, start, end
            if is_leaf:
                amount = value[node] * mass
                owed += amount
                for a in range(count):
                    first = decided[a]
                    for b in range(a if order == 1 else 0, a + 1):
                        u, v, part = by_row, count - by_row, amount
                        if decider[first] == _ROW:
                            u -= 1
                        else:
                            v, part = v - 1, -part
                        if b != a and decider[decided[b]] == _ROW:
                            u -= 1
                        elif b != a:
                            v, part = v - 1, -part
                        part *= shapley[np.uint64(u), np.uint64(v)]
                        cell = np.uint64(first if order == 1 else first * features + decided[b])
                        for i in range(start, end):
                            out[cell, rows[np.uint64(i)]] += part
                continue

            middle, back_middle, left_mass, right_mass = start, back_start, 0.0, 0.0
            if who != _BACKGROUND:
                middle = _divide(splits, sides, node, points, line[column], rows, start, end)
            if who != _ROW:
                back_middle = _divide(splits, sides, node, others, line[column], back, back_start, back_end)
                for i in range(back_start, back_middle):
                    left_mass += weight[back[np.uint64(i)]]
                for i in range(back_middle, back_end):
                    right_mass += weight[back[np.uint64(i)]]
            for side in range(2):
                child = splits[node, CHILD + side]
                if not wanted[child]:
                    continue
                for way in range(3 if who == _OPEN else 1):
                    # Whoever takes this way against the other decides the feature from here on.
                    a, b, c, d, weighs = start, end, back_start, back_end, mass
                    if who != _BACKGROUND:
                        a, b = (middle, end) if side ^ (who == _OPEN and way == _BACKGROUND) else (start, middle)
                    if who != _ROW:
                        if side ^ (who == _OPEN and way == _ROW):
                            c, weighs = back_middle, right_mass
                        else:
                            d, weighs = back_middle, left_mass
                    stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3], stack[top, 4] = child, a, b, c, d
                    stack[top, 5], stack[top, 6], stack[top, 7] = count, feature, way if who == _OPEN else _OPEN
                    masses[top] = weighs
                    top += np.uint64((a < b) & (c < d))
    for i in range(owed_start, owed_end):
        out[0, rows[i]] += owed
