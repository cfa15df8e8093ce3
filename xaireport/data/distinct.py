"""Finding the rows of a matrix that agree in some columns."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.compiled import compiled


def distinct_rows(X: FloatArray, columns: Sequence[int]) -> tuple[FloatArray, IntArray]:
    """One whole row for each combination of values in `columns`, and each row's position among them."""
    X = np.asarray(X, np.float64) if X.flags.forc else np.ascontiguousarray(X, np.float64)
    # One flat read-only array for every layout, so that the loop is compiled once.
    cells = X.ravel("K").view()
    cells.flags.writeable = False
    row_step, column_step = (X.shape[1], 1) if X.flags.c_contiguous else (1, len(X))
    position, first, hashes = (np.empty(len(X), np.int64) for _ in range(3))
    offsets, done, count, size = np.array(columns, np.int64) * column_step, 0, 0, 2**12
    while done < len(X):
        done, count = _number(cells, row_step, offsets, position, first, hashes, np.full(size, -1), done, count)
        size = min(16 * size, 4 << len(X).bit_length())
    return (X if count == len(X) else X[first[:count]]), position


def distinct_cells(X: FloatArray, columns: Sequence[int]) -> tuple[FloatArray, IntArray]:
    """As `distinct_rows`, for a reader of `columns` alone. The other columns hold anything, and cost nothing."""
    if len(columns) != 1:
        return distinct_rows(X, columns)
    values, position = distinct_rows(X[:, columns[0], None], [0])
    return np.broadcast_to(values, (len(values), X.shape[1])), position


@compiled
def _number(
    cells: FloatArray,
    row_step: int,
    offsets: IntArray,
    position: IntArray,
    first: IntArray,
    hashes: IntArray,
    slots: IntArray,
    start: int,
    count: int,
) -> tuple[int, int]:
    """Numbers the rows by first appearance until the hash table `slots` is half full; returns how far it came."""
    mask = len(slots) - 1
    for known in range(count):
        slot = hashes[known] & mask
        while slots[slot] >= 0:
            slot = (slot + 1) & mask
        slots[slot] = known
    for row in range(start, len(position)):
        if 2 * count > mask:
            return row, count
        key = np.int64(0)
        for offset in offsets:
            value = cells[row * row_step + offset]
            key ^= np.float64(value + 0.0).view(np.int64) if value == value else 1
            key = (key ^ (key >> 32)) * 0x2545F4914F6CDD1D
            key ^= key >> 32
        slot = key & mask
        while slots[slot] >= 0:
            if hashes[slots[slot]] == key:
                same, other = True, first[slots[slot]]
                for offset in offsets:
                    ours, theirs = cells[row * row_step + offset], cells[other * row_step + offset]
                    same &= (ours == theirs) | ((ours != ours) & (theirs != theirs))
                if same:
                    break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot], first[count], hashes[count] = count, row, key
            count += 1
        position[row] = slots[slot]
    return len(position), count


def distinct_hybrids(X: FloatArray, kept: BoolArray, others: FloatArray) -> tuple[FloatArray, IntArray]:
    """The rows that take the `kept` columns from X and the rest from `others`, and each one's position among them.

    The positions are X by kept by others. Equal hybrids are listed once, unless the columns are too many to tell.
    """
    shape, both = (len(X), len(kept), len(others)), np.concatenate([X, others])
    # Column by column, as that is how a table is read.
    hybrids = np.empty((X.shape[1], *shape))
    hybrids[...] = others.T[:, None, None]
    columns, subsets = np.nonzero(kept.T)
    hybrids[columns, :, subsets] = X.T[columns, :, None]
    table = hybrids.reshape(X.shape[1], -1)
    codes = np.column_stack([distinct_rows(both, [column])[1] for column in range(X.shape[1])])
    sizes = (codes.max(axis=0) + 1).tolist()
    if min(sizes) == len(both) or math.prod(sizes) >= 2**63:
        return table.T, np.arange(math.prod(shape)).reshape(shape)
    # A hybrid's number has one digit per column, so it is the sum of its two parts' numbers.
    digits = codes * np.cumprod([1, *sizes[:-1]])
    position = pd.factorize(((digits[: len(X)] @ kept.T)[:, :, None] + ~kept @ digits[len(X) :].T).ravel())[0]
    return table.take(first_of_each(position), axis=1).T, position.reshape(shape)


def first_of_each(position: IntArray) -> IntArray:
    first = np.empty(position.max(initial=-1) + 1, dtype=np.int64)
    first[position[::-1]] = np.arange(len(position))[::-1]
    return first
