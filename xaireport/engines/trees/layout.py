"""A whole ensemble as flat arrays over bins, which is what the kernels read."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.compiled import chunks, compiled_in_place
from xaireport.engines.trees.bins import MISSING_BIN, BinCodes, bin_of
from xaireport.models.trees.structure import LEAF, Ensemble, Tree

Nodes = NDArray[np.uint32]
Counts = NDArray[np.int32]

# The columns of `TreeLayout.splits`; the right child follows the left one.
FEATURE, LOW, SPAN, SIDES, CHILD = range(5)
_TREE_GROUPS = 8


@dataclass(frozen=True, eq=False)
class TreeLayout:
    """Nodes are numbered splits first, then leaves; each tree's leaves run from left to right.

    A threshold sends left the bins from LOW to LOW + SPAN. A set's bins go right where `sides` holds 1, counted
    from SIDES on. Features are the schema's columns. Trees of one leaf have no root here and are part of
    the `intercept`; `constants` has their values, and NaN for every other tree.

    By node: `value` is 0 at splits; `share` is the node's part of its parent's cover and `reach` its part of the
    root's; `first_leaf` and `leaf_count` give the leaves below; `most` is the highest number of different
    players on the way from the root to one of those leaves.

    `players` gives the column that SHAP credits for a split on each column: the column itself, or its source.
    """

    splits: Nodes
    sides: NDArray[np.uint8]
    roots: Nodes
    intercept: float
    constants: FloatArray
    value: FloatArray
    share: FloatArray
    reach: FloatArray
    first_leaf: Counts
    leaf_count: Counts
    most: Counts
    gain: FloatArray
    depth: int
    cuts: dict[int, FloatArray]
    players: IntArray

    @property
    def features(self) -> int:
        return len(self.players)

    @property
    def leaves(self) -> int:
        return len(self.value) - len(self.splits)

    @cached_property
    def steps(self) -> float:
        """The splits that an average training row passes, over all trees."""
        return float(self.reach[: len(self.splits)].sum())

    @cached_property
    def tree_of_split(self) -> IntArray:
        return np.repeat(np.arange(len(self.roots)), self.leaf_count[self.roots] - 1)

    @cached_property
    def uses(self) -> BoolArray:
        """Trees by features: whether the tree splits on the feature."""
        uses = np.zeros((len(self.roots), self.features), dtype=bool)
        uses[self.tree_of_split, self.splits[:, FEATURE]] = True
        return uses

    @cached_property
    def packed_sides(self) -> NDArray[np.uint64]:
        """Entry i holds the 64 `sides` from 32 i on as bits, so that any 32 in a row are in one entry."""
        packed = np.packbits(np.pad(self.sides, (0, 96 - len(self.sides) % 32)), bitorder="little").view("<u4")
        return packed[:-1] | packed[1:].astype(np.uint64) << np.uint64(32)


def tree_groups(roots: Nodes) -> list[Nodes]:
    """The trees in a fixed number of parts, for threads."""
    return [roots[part] for part in chunks(len(roots), max(1, -(-len(roots) // _TREE_GROUPS)))]


@compiled_in_place
def goes_right(splits: Nodes, sides: NDArray[np.uint8], split: int, row_bin: int) -> Any:
    """1 or 0, without a branch. A threshold has SIDES 0 and so reads sides[0], which is 0."""
    start = splits[split, SIDES]
    beyond = np.uint32(row_bin - splits[split, LOW]) > splits[split, SPAN]
    return np.uint32(beyond) | sides[start + (row_bin if row_bin < start else start)]


@compiled_in_place
def mark_right(
    splits: Nodes, sides: NDArray[np.uint8], split: int, columns: BinCodes, out: BinCodes, line: int
) -> None:
    """`goes_right` for every row of `columns` (features by rows), written to one line of `out`."""
    feature, start = splits[split, FEATURE], splits[split, SIDES]
    low, span = splits[split, LOW], splits[split, SPAN]
    if start == 0:
        for row in range(columns.shape[1]):
            out[line, row] = np.uint32(columns[feature, row] - low) > span
    else:
        for row in range(columns.shape[1]):
            out[line, row] = sides[start + columns[feature, row]]


def lay_out(ensemble: Ensemble, columns: Sequence[int], players: IntArray) -> TreeLayout:
    """`columns` gives the schema's column for each of the model's inputs. See `TreeLayout` for `players`."""
    nodes, starts = _joined(ensemble.trees)
    constant = nodes.left[starts] == LEAF
    roots, column = starts[~constant], np.asarray(columns)[np.where(nodes.left == LEAF, 0, nodes.feature)]
    levels, on_path = _levels(nodes, roots, players[column], len(players))

    size = len(nodes.left)
    count, first = np.ones(size, dtype=np.int64), np.zeros(size, dtype=np.int64)
    most, share, reach = on_path, np.ones(size), np.ones(size)
    for parents in reversed(levels):
        left, right = nodes.left[parents], nodes.right[parents]
        count[parents] = count[left] + count[right]
        most[parents] = np.maximum(most[left], most[right])
    first[roots] = np.cumsum(count[roots]) - count[roots]
    for parents in levels:
        left, right = nodes.left[parents], nodes.right[parents]
        first[left], first[right] = first[parents], first[parents] + count[left]
        cover = nodes.cover[left] + nodes.cover[right]
        for child in (left, right):
            # Where no training row came, both sides count alike.
            share[child] = np.divide(nodes.cover[child], cover, out=np.full(len(cover), 0.5), where=cover > 0)
            reach[child] = reach[parents] * share[child]

    # Only nodes that a root leads to are kept: pruning can leave others behind.
    splits = np.sort(np.concatenate([roots[:0], *levels]))
    children = np.column_stack([nodes.left[splits], nodes.right[splits]])
    leaves = children[nodes.left[children] == LEAF]
    number = np.full(size, -1)
    number[splits], number[leaves] = np.arange(len(splits)), len(splits) + first[leaves]
    order = np.concatenate([splits, leaves])
    order[number[leaves]] = leaves

    table, sides, cuts = _over_bins(nodes, splits, number, column[splits])
    table[:, CHILD:] = number[children]
    return TreeLayout(
        splits=table,
        sides=sides,
        roots=number[roots].astype(np.uint32),
        intercept=ensemble.intercept + float(nodes.value[starts[constant]].sum()),
        constants=np.where(constant, nodes.value[starts], np.nan),
        value=np.where(nodes.left == LEAF, nodes.value, 0.0)[order],
        share=share[order],
        reach=reach[order],
        first_leaf=first[order].astype(np.int32),
        leaf_count=count[order].astype(np.int32),
        most=most[order].astype(np.int32),
        gain=nodes.gain[splits],
        depth=len(levels),
        cuts=cuts,
        players=players,
    )


def _joined(trees: Sequence[Tree]) -> tuple[Tree, IntArray]:
    """All trees' nodes numbered through, and each tree's root."""
    sizes = np.array([len(tree.left) for tree in trees])
    starts = np.cumsum(sizes) - sizes
    parts = {each.name: np.concatenate([getattr(tree, each.name) for tree in trees]) for each in fields(Tree)}
    shift = np.where(parts["left"] == LEAF, 0, np.repeat(starts, sizes))
    parts["left"], parts["right"] = parts["left"] + shift, parts["right"] + shift
    parts["left_codes"][:, 0] += np.repeat(starts, [len(tree.left_codes) for tree in trees])
    return Tree(**parts), starts


def _levels(nodes: Tree, roots: IntArray, column: IntArray, features: int) -> tuple[list[IntArray], IntArray]:
    """The splits at each depth, and for every node the number of different features split on above it."""
    levels, on_path = [], np.zeros(len(nodes.left), dtype=np.int64)
    parents, seen = roots, np.zeros((len(roots), features // 64 + 1), dtype=np.uint64)
    while len(parents):
        levels.append(parents)
        word, bit = np.divmod(column[parents], 64)
        seen[np.arange(len(parents)), word] |= np.uint64(1) << bit.astype(np.uint64)
        children = np.column_stack([nodes.left[parents], nodes.right[parents]]).ravel()
        on_path[children] = np.bitwise_count(seen).sum(axis=1).repeat(2)
        further = np.flatnonzero(nodes.left[children] != LEAF)
        parents, seen = children[further], seen[further // 2]
    return levels, on_path


def _over_bins(
    nodes: Tree, splits: IntArray, number: IntArray, column: IntArray
) -> tuple[Nodes, NDArray[np.uint8], dict[int, FloatArray]]:
    """The table of splits without its children, the sides of the sets, and each column's cuts."""
    by_set, threshold, missing_left = nodes.by_set[splits], nodes.threshold[splits], nodes.missing_left[splits]
    owner, code = number[nodes.left_codes[:, 0]], nodes.left_codes[:, 1]
    kept = (owner >= 0) & (owner < len(splits))
    owner, code = owner[kept], code[kept]
    code_column = column[owner]

    cuts, last_left, code_bin, width = {}, np.zeros_like(column), np.zeros_like(code), np.zeros_like(column)
    for each in np.flatnonzero(np.bincount(column)).tolist():
        here, listed = np.flatnonzero(column == each), np.flatnonzero(code_column == each)
        ordered, codes = here[~by_set[here]], np.unique(code[listed])
        edges = np.concatenate([threshold[ordered], codes - 0.5, codes + 0.5, [np.inf]])
        cuts[each], position = np.unique(edges, return_inverse=True)
        last_left[ordered] = position[: len(ordered)] + 1
        code_bin[listed] = bin_of(cuts[each], code[listed].astype(np.float64))
        width[here] = len(cuts[each]) + 1

    width[~by_set] = 0
    # Every set starts beyond the highest bin of any set, which `goes_right` relies on.
    lead = width.max(initial=1)
    start = np.where(by_set, lead + np.cumsum(width) - width, 0)
    sides = np.ones(lead + width.sum(), dtype=np.uint8)
    sides[0] = sides[start[owner] + code_bin] = sides[start[missing_left] + MISSING_BIN] = 0

    table = np.zeros((len(splits), CHILD + 2), dtype=np.uint32)
    low = ~by_set & ~missing_left
    table[:, FEATURE], table[:, LOW], table[:, SIDES] = column, low, start
    table[:, SPAN] = np.where(by_set, width, last_left - low)
    return table, sides, cuts
