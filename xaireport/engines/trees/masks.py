"""Predictions and averages from bit masks: the quickest way for small trees on few features.

For each bin of each feature, a mask holds the leaves whose conditions on that feature the bin meets. The AND of a
row's masks leaves one bit in each tree, its leaf. The AND over some features leaves the leaves that the row can
still reach, whatever the others are.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers
from numpy.typing import NDArray

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.compiled import chunks, compiled, compiled_in_place, on_threads
from xaireport.engines.base import Columns
from xaireport.engines.trees.bins import BinCodes, distinct, pooled
from xaireport.engines.trees.layout import CHILD, FEATURE, Counts, Nodes, TreeLayout, goes_right

Words = NDArray[np.uint32]

_trailing_zeros: Any = numbers.trailing_zeros
_LEAVES = 32
_BLOCK_WORDS = 192
_ROWS_FOR_BYTES = 300
_MOST_BYTES = 64 * 2**20


def _words_per_tree(layout: TreeLayout) -> Counts:
    return -(-layout.leaf_count[layout.roots] // _LEAVES)


def masks_cost(layout: TreeLayout) -> float:
    """Roughly the nanoseconds that one prediction takes; infinite if the masks would outgrow the caches."""
    words, bins = int(_words_per_tree(layout).sum()), sum(len(cuts) + 1 for cuts in layout.cuts.values())
    return words * (0.4 + 0.06 * len(layout.cuts)) if 0 < 4 * words * bins <= _MOST_BYTES else np.inf


def shuffled_masks_cost(layout: TreeLayout) -> float:
    """Roughly the nanoseconds for a row with one feature shuffled."""
    return int(_words_per_tree(layout).sum()) * (1.1 + 0.04 * len(layout.cuts))


class Masks:
    """Sums of leaves by bit masks, without the intercept. Words are kept in blocks that fit the CPU's cache."""

    def __init__(self, layout: TreeLayout) -> None:
        words = _words_per_tree(layout)
        blocks = -(-words.sum() // _BLOCK_WORDS)
        width = 16 * -(-words.sum() // (16 * blocks))
        sizes = np.array([len(layout.cuts[j]) + 1 if j in layout.cuts else 0 for j in range(layout.features)])
        self._used, self._first_bin = sizes > 0, (np.cumsum(sizes) - sizes).astype(np.uint32)

        # Each tree starts a word of its own.
        shift = _LEAVES * (np.cumsum(words) - words) - layout.first_leaf[layout.roots]
        tree_of_leaf = np.repeat(np.arange(len(words)), layout.leaf_count[layout.roots])
        first_bit = layout.first_leaf + shift[np.concatenate([layout.tree_of_split, tree_of_leaf])]
        table = np.full((sizes.sum(), blocks * width), 2**_LEAVES - 1, dtype=np.uint32)
        _rule_out(layout.splits, layout.sides, first_bit, layout.leaf_count, self._first_bin, sizes, table)
        self._table = np.ascontiguousarray(table.reshape(-1, blocks, width).transpose(1, 0, 2))

        # An empty word has 32 trailing zeros, and finds a value of 0 there.
        values = np.zeros((blocks * width, _LEAVES + 1))
        values[np.divmod(first_bit[len(layout.splits) :], _LEAVES)] = layout.value[len(layout.splits) :]
        self._values = values.reshape(blocks, -1)

    def predict(self, rows: BinCodes) -> FloatArray:
        return self.hybrids(rows, [((), np.empty((1, 0), dtype=np.uint32))])[:, 0]

    def hybrids(self, rows: BinCodes, changes: Sequence[tuple[Columns, BinCodes]]) -> FloatArray:
        """Rows by changes. A change gives some columns new bins: one line of them for each row, or one for all."""
        parts = []
        for columns, alike in groupby(changes, key=lambda change: change[0]):
            changed = np.array(columns, dtype=np.intp)
            kept = self._used.copy()
            kept[changed] = False
            lines = np.stack([bins for _, bins in alike], axis=1) + self._first_bin[changed]
            new = lines[:, :, self._used[changed]]
            sums = np.zeros((len(rows), new.shape[1]))
            _sum_leaves(self._table, self._values, self._lines(rows, kept), np.ascontiguousarray(new), sums)
            parts.append(sums)
        return np.hstack(parts)

    def averages(self, rows: BinCodes, subsets: BoolArray, background: BinCodes, share: FloatArray) -> FloatArray:
        """Subsets by rows: the mean over the background when the row keeps the subset's features."""

        def average(subset: BoolArray) -> FloatArray:
            points, point_of = distinct(self._lines(rows, subset & self._used))
            others, weight = pooled(self._lines(background, ~subset & self._used), share)
            # Larger tables halve the work per row, but take longer to fill.
            bits = 8 if len(points) + len(others) > _ROWS_FOR_BYTES else 4

            def of_block(block: slice) -> FloatArray:
                sums = np.zeros(len(points))
                _average_leaves(self._table[block], self._values[block], points, others, weight, bits, sums)
                return sums

            # The threads go to the blocks unless the subsets have them.
            blocks = chunks(len(self._table), 1)
            parts = on_threads(of_block, blocks) if len(subsets) == 1 else [of_block(block) for block in blocks]
            return np.sum(parts, axis=0)[point_of]

        return np.array(on_threads(average, subsets)).reshape(len(subsets), len(rows))

    def _lines(self, rows: BinCodes, columns: BoolArray) -> BinCodes:
        """The line of the table for each row's bin in each of these columns."""
        return rows.compress(columns, axis=1) + self._first_bin[columns]


@compiled_in_place
def _rule_out(
    splits: Nodes,
    sides: NDArray[np.uint8],
    first_bit: IntArray,
    leaf_count: Counts,
    first_bin: BinCodes,
    sizes: IntArray,
    table: Words,
) -> None:
    """Clears, for each bin and each split on its feature, the leaves on the side that the bin does not take."""
    for split in range(len(splits)):
        feature = splits[split, FEATURE]
        for row_bin in range(sizes[feature]):
            right = goes_right(splits, sides, np.uint32(split), np.uint32(row_bin))
            other = splits[split, CHILD if right else CHILD + 1]
            bit = first_bit[other]
            end = bit + leaf_count[other]
            while bit < end:
                word = bit // _LEAVES
                stop = end if end < (word + 1) * _LEAVES else (word + 1) * _LEAVES
                table[first_bin[feature] + row_bin, word] &= ~(((1 << (stop - bit)) - 1) << (bit % _LEAVES))
                bit = stop


@compiled_in_place
def _meet(table: Words, block: int, lines: BinCodes, row: int, start: Words, out: Words) -> None:
    """`start` ANDed with the masks of one row's lines, four at a pass."""
    for word in range(len(out)):
        out[word] = start[word]
    last = lines.shape[1] - 1
    for i in range(0, last + 1, 4):
        a, b = lines[row, i], lines[row, i + 1 if i < last else last]
        c, d = lines[row, i + 2 if i + 1 < last else last], lines[row, i + 3 if i + 2 < last else last]
        for word in range(len(out)):
            out[word] &= (
                table[block, a, word] & table[block, b, word] & table[block, c, word] & table[block, d, word]
            )


@compiled
def _sum_leaves(table: Words, values: FloatArray, kept: BinCodes, new: BinCodes, out: FloatArray) -> None:
    width, changes = table.shape[2], new.shape[1]
    every, partial, whole = np.empty(width, np.uint32), np.empty(width, np.uint32), np.empty(width, np.uint32)
    every[:] = 2**_LEAVES - 1
    lines = new.reshape(new.shape[0] * changes, new.shape[2])
    stride = _LEAVES + 1
    for block in range(len(table)):
        for row in range(len(kept)):
            _meet(table, block, kept, row, every, partial)
            for change in range(changes):
                _meet(table, block, lines, change + (row * changes if len(new) > 1 else 0), partial, whole)
                # Four sums, so that no addition waits for the one before it.
                a = b = c = d = 0.0
                for quad in range(width // 4):
                    word = 4 * quad
                    a += values[block, np.uint64(word * stride + _trailing_zeros(whole[word]))]
                    b += values[block, np.uint64((word + 1) * stride + _trailing_zeros(whole[word + 1]))]
                    c += values[block, np.uint64((word + 2) * stride + _trailing_zeros(whole[word + 2]))]
                    d += values[block, np.uint64((word + 3) * stride + _trailing_zeros(whole[word + 3]))]
                out[row, change] += (a + b) + (c + d)


@compiled
def _average_leaves(
    table: Words,
    values: FloatArray,
    points: BinCodes,
    others: BinCodes,
    weight: FloatArray,
    bits: int,
    out: FloatArray,
) -> None:
    """Each point's sum, over the leaves it can reach, of the value times the weight of `others` that can too.

    Words are cut into pieces of `bits` leaves. A piece's table first collects the weight of each pattern of
    leaves, and then holds each pattern's sum.
    """
    width, pieces, patterns = table.shape[2], _LEAVES // bits, 1 << bits
    every, reached = np.empty(width, np.uint32), np.empty(width, np.uint32)
    every[:] = 2**_LEAVES - 1
    sums, terms = np.empty((pieces * patterns, width)), np.empty((bits, width))
    for block in range(len(table)):
        for line in range(len(sums)):
            for word in range(width):
                sums[line, word] = 0.0
        for row in range(len(others)):
            _meet(table, block, others, row, every, reached)
            share = weight[row]
            for piece in range(pieces):
                base, shift = piece * patterns, piece * bits
                for word in range(width):
                    sums[np.uint64(base + ((reached[word] >> shift) & (patterns - 1))), word] += share
        for piece in range(pieces):
            base = piece * patterns
            for bit in range(bits - 1, -1, -1):
                top = np.uint64(bit)
                for word in range(width):
                    terms[top, word] = 0.0
                for line in range(base, base + (1 << bit)):
                    without, having = np.uint64(line), np.uint64(line + (1 << bit))
                    for word in range(width):
                        terms[top, word] += sums[having, word]
                        sums[without, word] += sums[having, word]
                for word in range(width):
                    terms[top, word] *= values[block, word * (_LEAVES + 1) + piece * bits + bit]
            for word in range(width):
                sums[base, word] = 0.0
            for bit in range(bits):
                for line in range(base, base + (1 << bit)):
                    without, having = np.uint64(line), np.uint64(line + (1 << bit))
                    for word in range(width):
                        sums[having, word] = sums[without, word] + terms[bit, word]
        for row in range(len(points)):
            _meet(table, block, points, row, every, reached)
            a = b = 0.0
            for pair in range(pieces // 2):
                base, shift = 2 * pair * patterns, 2 * pair * bits
                for word in range(width):
                    leaves = reached[word] >> shift
                    a += sums[np.uint64(base + (leaves & (patterns - 1))), word]
                    b += sums[np.uint64(base + patterns + ((leaves >> bits) & (patterns - 1))), word]
            out[row] += a + b
