"""Sets of rows known by their counts in each bucket, and a quick search for those that nearly coincide.

Two sets differ in at least as many rows as their counts differ, added up over the buckets. So sets can be told
apart from sums that merge, at a cost that does not grow with the rows. An error can only make them seem closer.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from xaireport.analysis.uncertainty.buckets import BUCKETS
from xaireport.analysis.uncertainty.cells import CellSums
from xaireport.arrays import BoolArray, FloatArray, IntArray

ROWS, EVENTS, NON_EVENTS = range(3)
"""The kinds of rows that are counted, as in `CellSums.counts`."""


@dataclass(frozen=True)
class RowSets:
    """`counts` is by set, kind and bucket. `totals` is by set and kind: the weight, the actual total, the rest."""

    counts: np.ndarray
    totals: FloatArray

    @classmethod
    def up_to_each_cut(cls, sums: CellSums, order: IntArray) -> "RowSets":
        """The first 0, 1, 2, ... of the cells in `order`."""
        weight, actual, _ = sums.totals[:, order]
        parts = sums.counts[:, order].swapaxes(0, 1).astype(np.int32), np.array([weight, actual, weight - actual]).T
        return cls(*(np.insert(each, 0, 0, axis=0).cumsum(axis=0, dtype=each.dtype) for each in parts))

    @classmethod
    def joined(cls, *parts: "RowSets") -> "RowSets":
        return cls(np.concatenate([each.counts for each in parts]), np.concatenate([each.totals for each in parts]))

    def __len__(self) -> int:
        return len(self.totals)

    def __getitem__(self, which: slice | IntArray | BoolArray) -> "RowSets":
        return RowSets(self.counts[which], self.totals[which])

    def __sub__(self, other: "RowSets") -> "RowSets":
        return RowSets(self.counts - other.counts, self.totals - other.totals)

    @property
    def sizes(self) -> IntArray:
        """The number of rows by set and kind."""
        return self.counts.sum(axis=2)


class Index:
    """Holds sets, and finds those that may differ from another in fewer than `reach` rows of one of the `kinds`.

    The buckets are dealt into `reach` blocks. Fewer rows than that leave some block untouched, so it is enough to
    look up each block's checksum.
    """

    def __init__(self, kinds: Sequence[int], reach: int) -> None:
        self._kinds, self._count = list(kinds), 0
        self._checksum = np.random.default_rng(0).integers(1, 2**20, (BUCKETS, reach)).astype(np.float64)
        self._checksum *= np.arange(BUCKETS)[:, None] % reach == np.arange(reach)
        self._holders: list[dict[float, list[int]]] = [defaultdict(list) for _ in range(len(kinds) * reach)]
        self.sets = RowSets(np.zeros((0, 3, BUCKETS), np.int32), np.zeros((0, 3)))
        self.sizes = np.zeros((0, 3), np.int64)

    def add(self, sets: RowSets) -> None:
        start, self._count = self._count, self._count + len(sets)
        if self._count > len(self.sets):
            counts, totals, self.sizes = (
                _with_room(each[:start], 2 * self._count)
                for each in (self.sets.counts, self.sets.totals, self.sizes)
            )
            self.sets = RowSets(counts, totals)
        new = slice(start, self._count)
        self.sets.counts[new], self.sets.totals[new], self.sizes[new] = sets.counts, sets.totals, sets.sizes
        for position, keys in enumerate(self._keys(sets), start):
            for holders, key in zip(self._holders, keys, strict=True):
                holders[key].append(position)

    def neighbours(self, sets: RowSets) -> tuple[IntArray, IntArray]:
        """Pairs of a position in `sets` and one in the index. All close pairs are among them."""
        found = [
            set().union(*(holders.get(key, ()) for holders, key in zip(self._holders, keys, strict=True)))
            for keys in self._keys(sets)
        ]
        return np.repeat(np.arange(len(sets)), [len(each) for each in found]), np.fromiter(chain(*found), np.int64)

    def _keys(self, sets: RowSets) -> list[list[float]]:
        counts = sets.counts[:, self._kinds].reshape(-1, BUCKETS)
        return (counts @ self._checksum).reshape(len(sets), len(self._holders)).tolist()


def _with_room(array: np.ndarray, length: int) -> np.ndarray:
    larger = np.zeros((length, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
