"""Interventional SHAP from patterns: exact at any depth, and linear in the rows plus the background on small trees.

For one leaf, a row's pattern is the set of path features whose conditions it fails. A row and a background row can
reach the leaf between them if their patterns are disjoint: the coalition must then hold the u features that the
background row fails, and none of the v that the row does. The leaf's contributions depend on nothing else, so they
are worked out once for each pair of patterns that occur.
"""

from functools import cache
from math import comb

import numpy as np
from numpy.typing import NDArray
from scipy.special import beta

from xaireport.arrays import FloatArray, IntArray
from xaireport.compiled import compiled_in_place
from xaireport.engines.trees.bins import BinCodes, pooled
from xaireport.engines.trees.contributions import contributions
from xaireport.engines.trees.lanes import (
    LANES,
    add_amount_to_few,
    add_few,
    aligned,
    bit_count,
    clear_few,
    disjoint,
    lowest_bit,
    whole_words,
)
from xaireport.engines.trees.layout import CHILD, FEATURE, Nodes, TreeLayout, mark_right

_BLOCK_ROWS = 4096
_FEW_ROWS = 256
"""Up to this many rows, looking for a pair that reaches a node costs less than it saves."""
_MOST_POOLED_FEATURES = 12
_ONE = np.uint64(1)


@cache
def _shapley_weights(features: int) -> FloatArray:
    """Entry [v + 2, u + 2] is u! v! / (u + v + 1)!. Each feature that is being credited is left out of u or v."""
    counts = np.arange(1, features + 2)
    return np.pad(beta(counts[:, None], counts), (2, 0))


def background_shap(
    layout: TreeLayout, bins: BinCodes, background: BinCodes, share: FloatArray, order: int
) -> FloatArray:
    """SHAP values (order 1) or interaction values (order 2) against a background whose shares sum to 1."""
    background, share = pooled(background, share)
    others, most = whole_words(background.T), int(layout.most.max(initial=1))
    trees = (layout.splits, layout.players, layout.sides, layout.value, most, _shapley_weights(most))

    pieces, most_pooled = -(-most // 32), min(most, _MOST_POOLED_FEATURES)

    def room(slots: int) -> int:
        """For the slots and, of order 2, their pairs, each in whole groups of eight."""
        return sum(-(-comb(slots, size) // 8) * 8 for size in range(1, order + 1))

    def add(roots: Nodes, columns: BinCodes, out: FloatArray) -> None:
        both, rows = np.hstack([others, whole_words(columns)]), columns.shape[1]
        width = both.shape[1]
        path = (
            np.zeros((4, layout.depth + 1), np.int64),
            np.empty((layout.depth + 1, width), np.uint32),
            np.zeros(((layout.depth + 1) * pieces, width), np.uint32),
        )
        leaf = (
            np.empty((pieces, width), np.uint32),
            np.empty(width, np.int64),
            np.empty(width),
            np.zeros(2**most_pooled),
            aligned(max(room(most_pooled) << most_pooled, room(most) * rows)),
        )
        owed = aligned(room(most) * rows)
        _add_trees(*trees, roots, both, share, order, *path, *leaf, owed, out)

    return contributions(layout, bins, order, _BLOCK_ROWS, add)


@compiled_in_place
def _pairs(slots: int) -> int:
    return slots * (slots - 1) >> 1


@compiled_in_place
def _collect(
    fails: BinCodes,
    line: int,
    start: int,
    count: int,
    share: FloatArray,
    k: int,
    pool: FloatArray,
    patterns: BinCodes,
    failed: IntArray,
    mass: FloatArray,
) -> int:
    """Lists the patterns of `count` columns, with their bits' number and their share, and returns where they end.

    Equal patterns are listed once, if `pool` has a place for each pattern of k features. Rows have no shares.
    """
    first, end, here = np.uint64(start), np.uint64(start + count), np.uint64(line)
    if k > lowest_bit(len(pool)):
        for column in range(first, end):
            mass[column], failed[column] = 1.0 if start else share[column], 0
        for piece in range((k + 31) >> 5):
            for column in range(first, end):
                patterns[piece, column] = fails[here + np.uint64(piece), column]
                failed[column] += bit_count(patterns[piece, column])
        return start + count
    found = first
    if 4 << k > count:
        for column in range(first, end):
            own = patterns[0, found] = fails[here, column]
            found += np.uint64(pool[own] == 0)
            pool[own] += 1.0 if start else share[column]
    else:
        # With so many columns for so few patterns, it is quicker to take all of them.
        for column in range(first, first if start else end):
            pool[fails[here, column]] += share[column]
        for own in range(1 << k):
            patterns[0, found] = own
            found += np.uint64((start > 0) | (pool[own] != 0))
    for column in range(first, found):
        own = patterns[0, column]
        mass[column], failed[column], pool[own] = pool[own], bit_count(own), 0.0
    return np.int64(found)  # type: ignore[return-value]


@compiled_in_place
def _tabulate(
    patterns: BinCodes,
    failed: IntArray,
    mass: FloatArray,
    others: int,
    start: int,
    end: int,
    k: int,
    by_pattern: bool,
    partner: int,
    leaf: float,
    shapley: FloatArray,
    stride: int,
    table: FloatArray,
) -> None:
    """A line of contributions by slot for each row pattern from `start` to `end`, against the first `others`.

    With a `partner` above 0, the line gets that slot's interactions with those before it, after the pairs of the
    earlier partners and followed by eight zeros. The partner is then left out of u or v.
    """
    width, pieces, groups = patterns.shape[1], (k + 31) >> 5, ((partner or k) + 7) >> 3
    partner_piece, partner_bit = np.uint64(partner >> 5), (partner > 0) << (partner & 31)
    for column in range(np.uint64(start), np.uint64(end)):
        line = stride * (np.int64(patterns[0, column]) if by_pattern else np.int64(column) - start)
        line += _pairs(partner)
        for group in range(groups):
            clear_few(table, line + 8 * group)
        by_row = (patterns[partner_piece, column] & partner_bit) != 0
        by_other = (partner > 0) & ~by_row
        v, amount, lost = np.uint64(failed[column] + 2 - by_row), -leaf if by_row else leaf, 0.0
        for first in range(0, others, LANES):
            meeting = ~np.uint64(0) >> np.uint64(first + LANES - others if first + LANES > others else 0)
            for piece in range(pieces):
                meeting &= disjoint(patterns, piece * width + first, patterns[piece, column])
            if by_other:
                meeting &= ~disjoint(patterns, (partner >> 5) * width + first, partner_bit)
            while meeting:
                other = np.uint64(first + lowest_bit(meeting))
                meeting &= meeting - _ONE
                u, part = np.uint64(failed[other] + 2 - by_other), amount * mass[other]
                lost -= part * shapley[v - _ONE, u]
                part *= shapley[v, u - _ONE]
                add_amount_to_few(table, line, patterns[0, other], part)
                if groups > 1:
                    add_amount_to_few(table, line + 8, patterns[0, other] >> 8, part)
                    for group in range(2, groups):
                        slots = patterns[np.uint64(group >> 2), other] >> (8 * (group & 3))
                        add_amount_to_few(table, line + 8 * group, slots, part)
        for group in range(groups):
            slots = patterns[np.uint64(group >> 2), column] >> (8 * (group & 3))
            add_amount_to_few(table, line + 8 * group, slots, lost)
        if partner:
            clear_few(table, line + partner)


@compiled_in_place
def _add_trees(
    splits: Nodes,
    players: IntArray,
    sides: NDArray[np.uint8],
    value: FloatArray,
    most: int,
    shapley: FloatArray,
    roots: Nodes,
    columns: BinCodes,
    share: FloatArray,
    order: int,
    path: IntArray,
    right: BinCodes,
    fails: BinCodes,
    patterns: BinCodes,
    failed: IntArray,
    mass: FloatArray,
    pool: FloatArray,
    table: FloatArray,
    owed: FloatArray,
    out: FloatArray,
) -> None:
    """`columns` holds the background and then the rows. A path's features take slots in turn, 32 to a piece.

    Contributions are `owed` by slot, eight to a group, until the slot's feature leaves the path. Of order 2, they
    are followed by the interactions of each later slot with those before it.
    """
    (features, both), rows, pieces, groups = columns.shape, out.shape[1], len(patterns), (most + 7) >> 3
    node_at, side_at, taken, feature_of = path[0], path[1], path[2], path[3]
    first_row, zero = (len(share) + LANES - 1) & -LANES, np.int64(0)
    for root in roots:
        level, node_at[0], side_at[0] = zero, root, 0
        while level >= 0:
            node, side, k = node_at[level], side_at[level], taken[level]
            if node < len(splits) and side < 2:
                if side == 0:
                    mark_right(splits, sides, node, columns, right, level)
                side_at[level], feature_of[k] = side + 1, players[splits[node, FEATURE]]
                slot, down = 0, level + 1
                while feature_of[slot] != feature_of[k]:
                    slot += 1
                for piece in range(pieces):
                    bit = np.uint32((slot >> 5 == piece) << (slot & 31))
                    above, below = np.uint64(level * pieces + piece), np.uint64(down * pieces + piece)
                    for row in range(both):
                        fails[below, row] = fails[above, row] | (bit if right[level, row] != side else np.uint32(0))
                reached, row = np.uint64(rows > _FEW_ROWS), first_row
                while not reached and row < first_row + rows:
                    own = fails[np.uint64(down * pieces), np.uint64(row)]
                    for start in range(0, first_row, LANES):
                        reached |= disjoint(fails, down * pieces * both + start, own)
                    row += 1
                if reached:
                    node_at[down], side_at[down], taken[down] = splits[node, CHILD + side], 0, k + (slot == k)
                    level = down
                continue

            if node >= len(splits):
                line, leaf, by_pattern = level * pieces, value[node], k <= lowest_bit(len(pool))
                others = _collect(fails, line, zero, len(share), share, k, pool, patterns, failed, mass)
                end = _collect(fails, line, first_row, rows, share, k, pool, patterns, failed, mass)
                found = (patterns, failed, mass, others, first_row, end)
                for paired in range(order):
                    used = ((_pairs(k) if paired else k) + 7) >> 3
                    stride = 8 * (used + paired)
                    for partner in range(paired, k if paired else 1):
                        _tabulate(*found, k, by_pattern, partner, leaf, shapley, stride, table)
                    for group in range(used):
                        start = 8 * (paired * groups + group) * rows
                        for row in range(rows):
                            own = fails[np.uint64(line), np.uint64(first_row + row)] if by_pattern else row
                            add_few(owed, start + 8 * row, table, stride * own + 8 * group)

            level -= 1
            if level >= 0 and taken[level] < k:
                last = k - 1
                for slot in range(0 if order == 2 else last, k):
                    cell = np.uint64(feature_of[last] * (features if order == 2 else 0) + feature_of[slot])
                    lane = 8 * groups + _pairs(last) + slot if slot < last else slot
                    start = (lane & -8) * rows + (lane & 7)
                    for row in range(rows):
                        at = np.uint64(start + 8 * row)
                        out[cell, row] += owed[at]
                        owed[at] = 0.0
