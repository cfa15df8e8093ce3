"""The compiled loops over one tree's table of leaves. `codes` are features by rows."""

from typing import Any

import numpy as np

from xaireport.arrays import FloatArray, IntArray
from xaireport.compiled import compiled


@compiled
def add_shares(shares: FloatArray, worth: FloatArray, row_of: IntArray, lines: IntArray, out: FloatArray) -> None:
    own = np.empty(worth.shape[1])
    for place, line in enumerate(lines):
        own[:] = 0.0
        for subset in range(len(worth)):
            share = shares[place, subset]
            for each in range(len(own)):
                own[each] += share * worth[subset, each]
        for row in range(len(row_of)):
            out[line, row] += own[row_of[row]]


@compiled
def add_leaves(
    columns: IntArray,
    starts: IntArray,
    offsets: Any,
    leaves: Any,
    values: FloatArray,
    codes: Any,
    cells: Any,
    sums: FloatArray,
) -> None:
    cells[:] = 0
    for axis, column in enumerate(columns):
        own, line = offsets[starts[axis] :], codes[column]
        for row in range(len(cells)):
            cells[row] += own[line[row]]
    for row in range(len(cells)):
        sums[row] += values[leaves[cells[row]]]


@compiled
def _distinct_cells(
    columns: IntArray, starts: IntArray, offsets: Any, codes: Any, size: int
) -> tuple[Any, IntArray]:
    """Axes by the rows' distinct cells: each axis's part of the position. And each row's place among them."""
    rows = codes.shape[1]
    parts, place, count = np.empty((len(columns), rows), np.uint32), np.empty(rows, np.int64), 0
    known = np.zeros(size, np.int32)
    for row in range(rows):
        cell = 0
        for axis, column in enumerate(columns):
            parts[axis, count] = offsets[starts[axis] + codes[column, row]]
            cell += parts[axis, count]
        if not known[cell]:
            count += 1
            known[cell] = count
        place[row] = known[cell] - 1
    return parts[:, :count].copy(), place


@compiled
def _positions(parts: Any, subset: int, out: Any) -> None:
    out[:] = 0
    for axis in range(len(parts)):
        if subset >> axis & 1:
            for each in range(len(out)):
                out[each] += parts[axis, each]


@compiled
def worths(
    columns: IntArray,
    starts: IntArray,
    offsets: Any,
    leaves: Any,
    values: FloatArray,
    subsets: IntArray,
    codes: Any,
    background: Any,
    share: FloatArray,
) -> tuple[FloatArray, IntArray]:
    """Subsets of the axes by distinct rows: the tree's mean when the other axes come from the background.

    A hybrid's position in the table is the sum of its two parts' positions, and each distinct part is visited once.
    """
    own, row_of = _distinct_cells(columns, starts, offsets, codes, len(leaves))
    other, other_of = _distinct_cells(columns, starts, offsets, background, len(leaves))
    weight = np.zeros(other.shape[1])
    for row in range(len(share)):
        weight[other_of[row]] += share[row]
    worth, slot = np.empty((len(subsets), own.shape[1])), np.zeros(len(leaves), np.int32)
    kept, taken, mass = np.empty(own.shape[1], np.uint32), np.empty(len(weight), np.uint32), np.empty(len(weight))
    for line, subset in enumerate(subsets):
        _positions(own, subset, kept)
        _positions(other, ~subset, taken)
        count = 0
        for each in range(len(taken)):
            position = taken[each]
            if not slot[position]:
                taken[count], mass[count] = position, 0.0
                count += 1
                slot[position] = count
            mass[slot[position] - 1] += weight[each]
        for each in range(count):
            slot[taken[each]] = 0
        for row, position in enumerate(kept):
            if slot[position]:
                worth[line, row] = worth[line, slot[position] - 1]
                continue
            total = 0.0
            for each in range(count):
                total += mass[each] * values[leaves[position + taken[each]]]
            worth[line, row], slot[position] = total, row + 1
        for position in kept:
            slot[position] = 0
    return worth, row_of
