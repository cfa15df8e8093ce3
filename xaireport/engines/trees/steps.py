"""Rows walked down the trees, a block at a time and without branches, so that their memory reads overlap."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from xaireport.arrays import FloatArray, IntArray
from xaireport.compiled import compiled_in_place
from xaireport.engines.base import Columns
from xaireport.engines.trees.bins import BinCodes
from xaireport.engines.trees.lanes import read_ahead
from xaireport.engines.trees.layout import CHILD, FEATURE, LOW, SIDES, SPAN, Counts, Nodes, TreeLayout

_BLOCK_ROWS, _BLOCK_WALKERS, _BLOCK_LEAVES = 256, 8192, 4096
_LEAVES_PER_WALKER = 20
"""A tree with fewer leaves than this for each walker is mostly visited, and worth reading ahead."""

# A node's four entries are its feature, these two, and its left child. A set has its place in `sides` as LOW.
_LOW, _SPAN, _LEFT = np.arange(1, 4, dtype=np.uint64)
_ONE, _FOUR = np.uint64(1), np.uint64(4)
# The SPAN of a set and of a leaf.
_BY_SET, _STAYS = 2**32 - 2, 2**32 - 1


class Steps:
    """The nodes in the form that is quickest to walk: a right child follows the left one.

    A leaf is its own left child and sends nothing right, so walkers can take several steps between checks.
    """

    def __init__(self, layout: TreeLayout) -> None:
        splits, by_set = layout.splits, layout.splits[:, SIDES] > 0
        order = np.concatenate([layout.roots, splits[:, CHILD:].ravel()])
        number = np.empty(len(order), dtype=np.uint32)
        number[order] = np.arange(len(order))
        nodes = np.zeros((len(order), 4), dtype=np.uint32)
        nodes[:, _SPAN], nodes[:, _LEFT] = _STAYS, np.arange(len(order))
        low, span = np.where(by_set, splits[:, SIDES], splits[:, LOW]), np.where(by_set, _BY_SET, splits[:, SPAN])
        nodes[number[: len(splits)]] = np.column_stack([splits[:, FEATURE], low, span, number[splits[:, CHILD]]])
        self._layout, trees = layout, max(1, len(layout.roots))
        self._trees = (nodes.ravel(), layout.sides, layout.value[order], layout.leaf_count[layout.roots])
        self._together = max(1, _BLOCK_LEAVES * trees // max(1, layout.leaves))
        self._depth = layout.steps / trees

    def walked(self, roots: Nodes, rows: BinCodes, changes: Sequence[tuple[Columns, BinCodes]]) -> FloatArray:
        """Each row's own sum, and what each change adds to it. The new bins are appended to the rows."""
        features, width = self._layout.features, 1 + len(changes)
        changed = np.array([column for columns, _ in changes for column in columns], dtype=np.int64)
        change = np.repeat(np.arange(1, width, dtype=np.uint32), [len(columns) for columns, _ in changes])
        order = np.argsort(changed, kind="stable")
        place = np.tile(np.arange(features, dtype=np.uint32), (width, 1))
        place[change[order], changed[order]] = features + np.arange(len(changed))
        starts = np.searchsorted(changed[order], np.arange(features + 1)).astype(np.uint32)
        if changes:
            new = [bins if len(bins) == len(rows) else bins.repeat(len(rows), axis=0) for _, bins in changes]
            rows = np.hstack([rows, np.concatenate(new, axis=1)[:, order]])
        block = max(1, min(len(rows), _BLOCK_ROWS, _BLOCK_WALKERS // width))
        # A changed row has about half of its way left.
        stride = int(np.clip(round(self._depth / (4 if changes else 2.5)), 2, 5))
        sums, work = np.zeros((len(rows), width)), np.zeros((11, block * width + 1), dtype=np.uint32)
        trees = np.searchsorted(self._layout.roots, roots)
        changing = (place.ravel(), starts, change[order])
        _walk(*self._trees, trees, rows.ravel(), *changing, self._together, block, stride, work, sums)
        return sums


@compiled_in_place
def _goes_right(sides: NDArray[np.uint8], low: np.uint32, span: np.uint32, row_bin: np.uint32) -> np.uint64:
    """1 or 0, without a branch that depends on the node. A threshold reads sides[0], which is 0."""
    right = np.uint64(np.uint32(row_bin - low) > span)
    if len(sides) > 1:
        by_set = np.uint64(span == _BY_SET)
        right = right & ~by_set | sides[(low + row_bin) & (np.uint64(0) - by_set)]
    return right


@compiled_in_place
def _finish(
    nodes: Nodes,
    sides: NDArray[np.uint8],
    rows: BinCodes,
    place: BinCodes,
    stride: int,
    work: BinCodes,
    active: np.uint64,
) -> None:
    """Takes the first `active` walkers to their leaves. Each notes its leaf in `ends`, under its number."""
    at, row, change, number, ends = work[0], work[1], work[2], work[3], work[4]
    while active:
        for _ in range(stride):
            for i in range(active):
                node = _FOUR * at[i]
                row_bin = rows[np.uint64(row[i]) + place[np.uint64(change[i]) + nodes[node]]]
                at[i] = nodes[node + _LEFT] + _goes_right(sides, nodes[node + _LOW], nodes[node + _SPAN], row_bin)
        kept = np.uint64(0)
        for i in range(active):
            reached, own = at[i], number[i]
            goes_on = nodes[_FOUR * reached + _LEFT] != reached
            at[kept], row[kept], change[kept], number[kept], ends[own] = reached, row[i], change[i], own, reached
            kept += np.uint64(goes_on)
        active = kept


@compiled_in_place
def _fork(
    nodes: Nodes,
    sides: NDArray[np.uint8],
    rows: BinCodes,
    length: int,
    starts: BinCodes,
    by_feature: BinCodes,
    width: int,
    work: BinCodes,
    active: np.uint64,
) -> np.uint64:
    """Walks the rows as they are, and lists where each changed row first parts from them. Returns how many do."""
    at, own_at, own_row, own_end, parted, cell_of = work[0], work[5], work[6], work[7], work[8], work[9]
    forks, features = np.uint64(0), np.uint64(len(starts) - 1)
    while active:
        kept = np.uint64(0)
        for i in range(active):
            node, own = _FOUR * own_at[i], own_row[i]
            feature, low, span, left = nodes[node], nodes[node + _LOW], nodes[node + _SPAN], nodes[node + _LEFT]
            base, first_cell = np.uint64(own * length), np.uint64(own * width)
            right = _goes_right(sides, low, span, rows[base + feature])
            other, entry, end = left + (right ^ _ONE), np.uint64(starts[feature]), starts[feature + _ONE]
            while entry < end:
                cell = first_cell + by_feature[entry]
                differs, before = _goes_right(sides, low, span, rows[base + features + entry]) ^ right, parted[cell]
                parted[cell], at[forks], cell_of[forks] = before | differs, other, cell
                forks += differs & ~np.uint64(before)
                entry += _ONE
            own_at[kept], own_row[kept], own_end[own] = left + right, own, left + right
            kept += np.uint64(nodes[_FOUR * (left + right) + _LEFT] != left + right)
        active = kept
    return forks


@compiled_in_place
def _walk(
    nodes: Nodes,
    sides: NDArray[np.uint8],
    value: FloatArray,
    leaves: Counts,
    trees: IntArray,
    rows: BinCodes,
    place: BinCodes,
    starts: BinCodes,
    by_feature: BinCodes,
    together: int,
    block: int,
    stride: int,
    work: BinCodes,
    out: FloatArray,
) -> None:
    """Each block of rows takes so many trees `together` as fit the cache. A tree's root has the tree's number.

    A changed row is walked only from the split at which it parts from the row itself. `place` says where each
    change finds each feature, and `by_feature`, cut at `starts`, lists the changes that touch a feature.
    """
    (count, width), features = out.shape, len(starts) - 1
    length = features + len(by_feature)
    at, row, change, number, ends = work[0], work[1], work[2], work[3], work[4]
    own_at, own_row, own_end, parted, cell_of, row_of = work[5], work[6], work[7], work[8], work[9], work[10]
    for i in range(block):
        for cell in range(i * width, (i + 1) * width):
            row_of[cell] = i
    for group in range(0, len(trees), together):
        for first in range(0, count, block):
            size, some, sums = (
                np.uint64(block if first + block < count else count - first),
                rows[first * length :],
                out[first:],
            )
            for tree in trees[group : group + together]:
                if first == 0 and leaves[tree] < _LEAVES_PER_WALKER * count * width:
                    start = np.int64(nodes[_FOUR * np.uint64(tree) + _LEFT])
                    read_ahead(nodes, 4 * start, 8 * leaves[tree])
                    read_ahead(value, start, 2 * leaves[tree])
                if width == 1:
                    for i in range(size):
                        at[i], row[i], number[i] = tree, np.int64(i) * length, i
                    _finish(nodes, sides, some, place, stride, work, size)
                    for i in range(size):
                        sums[i, 0] += value[ends[i]]
                    continue

                for i in range(size):
                    own_at[i], own_row[i] = tree, i
                forks = _fork(nodes, sides, some, length, starts, by_feature, width, work, size)
                for i in range(forks):
                    own = row_of[cell_of[i]]
                    row[i], change[i], number[i] = own * length, (cell_of[i] - own * width) * features, i
                _finish(nodes, sides, some, place, stride, work, forks)
                for i in range(size):
                    sums[i, 0] += value[own_end[i]]
                for i in range(forks):
                    own, parted[cell_of[i]] = row_of[cell_of[i]], 0
                    sums[own, np.uint64(cell_of[i] - own * width)] += value[ends[i]] - value[own_end[own]]
