"""Partial dependence on large trees: points and a background go down a tree 64 at a time, as the bits of a word.

A split on one of the points' features divides the points and passes the background on whole; any other does the
reverse. A visit is a node with the rows of both sides that reach it. Visits are handled level by level and without
branches, so that their memory reads overlap.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.compiled import compiled_in_place
from xaireport.engines.trees.bins import BinCodes
from xaireport.engines.trees.lanes import (
    LANES,
    add_amount,
    aligned,
    listed,
    outside,
    read_ahead,
    sum_where,
    whole_words,
)
from xaireport.engines.trees.layout import CHILD, FEATURE, LOW, SIDES, SPAN, Counts, Nodes, TreeLayout

Bits = NDArray[np.uint64]

# A visit's four entries: the word times 2^32 plus the node, the rows of each side, and those that go right.
_OWN, _ESCORT, _RIGHT = np.arange(1, 4, dtype=np.uint64)
# A feature's route, in four entries too: where its bins begin, and whether each side passes it whole.
_OWN_PASSES, _ESCORT_PASSES = np.arange(1, 3, dtype=np.uint64)
_ALL, _FOUR, _HALF, _NODE = np.uint64(2**LANES - 1), np.uint64(4), np.uint64(32), np.uint64(2**32 - 1)
_QUEUED_NODES = 8192
_LEAVES_PER_ROW = 200
"""A tree with fewer leaves than this for each row is mostly visited, and worth reading ahead."""


def average_by_descent(
    layout: TreeLayout, subset: BoolArray, points: BinCodes, others: BinCodes, weight: FloatArray
) -> Callable[[Nodes], FloatArray]:
    """For some trees: each point's mean over `others`. Points hold the subset's columns, and others the rest."""
    # Points that are alike share a word, which then reaches fewer nodes.
    order = np.lexsort(points.T)
    of_others, of_points = whole_words(others.T), whole_words(points[order].T)
    words, shares = aligned(of_others.size + of_points.size, np.uint32), aligned(of_others.shape[1])
    np.concatenate([of_others.ravel(), of_points.ravel()], out=words)
    back, shares[: len(weight)] = np.argsort(order), weight

    routes = np.zeros((2, layout.features, 4), dtype=np.uint64)
    routes[:, ~subset, 0] = of_others.shape[1] * np.arange(len(of_others))
    routes[:, subset, 0] = of_points.shape[1] * np.arange(len(of_points)) + of_others.size
    routes[0, subset, _OWN_PASSES] = routes[0, ~subset, _ESCORT_PASSES] = routes[1, ~subset, _OWN_PASSES] = _ALL
    paired = min(len(points), len(others)) <= 2 * LANES
    if not paired:
        routes[..., _ESCORT_PASSES] = _ALL
    nodes = 2 * int(layout.leaf_count[layout.roots].max())
    batch = max(1, _QUEUED_NODES // nodes)
    trees = (layout.splits, layout.packed_sides, layout.value, layout.first_leaf, layout.leaf_count)

    def average(roots: Nodes) -> FloatArray:
        out, visits = aligned(len(points) + LANES), np.empty(4 * (batch * nodes + 2), dtype=np.uint64)
        leaves = 0 if paired else nodes // 2
        room = (np.zeros(leaves), np.empty((leaves, CHILD + 2), np.uint32), np.empty((2, leaves), np.int64))
        rows = (words, routes.reshape(2, -1), len(points), len(others), shares)
        _add_averages(*trees, roots, *rows, paired, batch, visits, *room, out)
        return out[back]

    return average


@compiled_in_place
def _descend(
    splits: Nodes, sides: Bits, words: BinCodes, route: Bits, escort_word: int, visits: Bits, waiting: np.uint64
) -> np.uint64:
    """Follows the visits before `waiting` to the leaves, whose visits fill the queue's end. Returns their start."""
    head, tail, last = np.uint64(0), waiting, np.uint64(len(visits)) - _FOUR
    while head < tail:
        level_end, at = tail, head
        while at < level_end:
            split = visits[at] & _NODE
            way, first, span = _FOUR * splits[split, FEATURE], splits[split, SIDES], splits[split, SPAN]
            word = np.uint64(escort_word) if route[way + _OWN_PASSES] else visits[at] >> _HALF
            start = route[way] + word * np.uint64(LANES)
            right = outside(words, start, splits[split, LOW], span)
            for low in range(0, span if first else 0, 32):
                members = sides[np.uint64((first + low) >> 5)] >> np.uint64(first & 31)
                right |= listed(words, start, members) & ~outside(words, start, low, 31)
            visits[at + _RIGHT] = right
            at += _FOUR
        while head < level_end:
            own, escort, right = visits[head + _OWN], visits[head + _ESCORT], visits[head + _RIGHT]
            split, word = visits[head] & _NODE, visits[head] & ~_NODE
            way, children = _FOUR * splits[split, FEATURE], (splits[split, CHILD], splits[split, CHILD + 1])
            own_passes, escort_passes = route[way + _OWN_PASSES], route[way + _ESCORT_PASSES]
            for side in range(2):
                going, child = right if side else ~right, children[1] if side else children[0]
                mine, theirs = own & (going | own_passes), escort & (going | escort_passes)
                ends = np.uint64(0) - np.uint64(child >= len(splits))
                place, room = tail ^ ((tail ^ last) & ends), _FOUR * np.uint64((mine != 0) & (theirs != 0))
                visits[place], visits[place + _OWN], visits[place + _ESCORT] = word | child, mine, theirs
                last -= room & ends
                tail += room & ~ends
            head += _FOUR
    return last + _FOUR


@compiled_in_place
def _present(count: int, word: int) -> np.uint64:
    """The bits of one word's lanes that hold one of `count` rows."""
    spare = (word + 1) * LANES - count
    return _ALL >> np.uint64(spare if spare > 0 else 0)


@compiled_in_place
def _contract(
    splits: Nodes, root: int, first: int, route: Bits, worth: FloatArray, small: Nodes, work: IntArray
) -> np.int64:
    """Writes to `small` the tree as the points see it, and returns its root. Its leaves follow its lines.

    A point gets the `worth` of each leaf that it reaches, the `first` of the tree being number 0. So below a split
    that passes the points whole, leaves can be summed, and most such splits vanish.
    """
    order, stands_for, ends = work[0], work[1], len(small)
    order[0], count, at = root, 1, 0
    while at < count:
        for side in range(2):
            order[count] = splits[order[at], CHILD + side]
            count += order[count] < len(splits)
        at += 1
    for at in range(count - 1, -1, -1):
        split = order[at]
        left, right = np.int64(splits[split, CHILD]), np.int64(splits[split, CHILD + 1])
        left = stands_for[left - root] if left < len(splits) else ends + left - first
        right = stands_for[right - root] if right < len(splits) else ends + right - first
        own = kept = split - root
        if route[_FOUR * splits[split, FEATURE] + _OWN_PASSES]:
            if left > right:
                left, right = right, left
            if right >= ends:
                merged = left
                if left < ends and route[_FOUR * small[left, FEATURE] + _OWN_PASSES]:
                    merged = np.int64(small[left, CHILD + 1])
                if merged >= ends:
                    worth[merged - ends] += worth[right - ends]
                if merged >= ends or worth[right - ends] == 0:
                    kept = left
        elif left >= ends and right >= ends and worth[left - ends] == worth[right - ends]:
            kept = left
        stands_for[own] = kept
        if kept == own:
            for column in range(CHILD):
                small[own, column] = splits[split, column]
            small[own, CHILD], small[own, CHILD + 1] = left, right
    return stands_for[0]


@compiled_in_place
def _add_averages(
    splits: Nodes,
    sides: Bits,
    value: FloatArray,
    first_leaf: Counts,
    leaf_count: Counts,
    roots: Nodes,
    words: BinCodes,
    routes: Bits,
    points: int,
    others: int,
    weight: FloatArray,
    paired: bool,
    batch: int,
    visits: Bits,
    worth: FloatArray,
    small: Nodes,
    work: IntArray,
    out: FloatArray,
) -> None:
    """If one side is small the two are `paired`: each word of points in turn escorts the background.

    Otherwise the background goes alone and gives the leaves their `worth`, which the points then collect. That
    takes time linear in the two.
    """
    for root in roots:
        first = np.uint64(len(splits) + first_leaf[root])
        if leaf_count[root] < _LEAVES_PER_ROW * others:
            read_ahead(splits, splits.shape[1] * np.int64(root), splits.shape[1] * leaf_count[root])
            read_ahead(value, np.int64(first), leaf_count[root])
        for turn in range((points + LANES - 1) // LANES if paired else 2):
            collecting, escort_word = (turn == 1) & ~paired, turn * paired
            count, route = points if collecting else others, routes[np.int64(collecting)]
            tree, top, waiting = splits, np.int64(root), np.uint64(0)
            if collecting:
                tree, top = small, _contract(splits, top, np.int64(first), route, worth, small, work)
                if top >= len(small):
                    for point in range(points):
                        out[point] += worth[top - len(small)]
                    continue
            for word in range((count + LANES - 1) // LANES):
                visits[waiting], visits[waiting + _OWN] = word << 32 | top, _present(count, word)
                visits[waiting + _ESCORT] = _present(points, escort_word)
                waiting += _FOUR
                if waiting < 4 * batch and (word + 1) * LANES < count:
                    continue
                ends = _descend(tree, sides, words, route, escort_word, visits, waiting)
                waiting = np.uint64(0)
                for at in range(ends, np.uint64(len(visits)), _FOUR):
                    leaf, start = visits[at] & _NODE, LANES * np.int64(visits[at] >> _HALF)
                    if collecting:
                        add_amount(out, start, visits[at + _OWN], worth[leaf - np.uint64(len(small))])
                        continue
                    amount = value[leaf] * sum_where(weight, start, visits[at + _OWN])
                    if paired:
                        add_amount(out, LANES * turn, visits[at + _ESCORT], amount)
                    else:
                        worth[leaf - first] += amount
        for leaf in range(0 if paired else leaf_count[root]):
            worth[leaf] = 0.0
