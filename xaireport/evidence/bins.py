"""A frozen partition of one column's values."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from xaireport.arrays import FloatArray, IntArray
from xaireport.evidence.base import Record


class Bins(Record):
    """Bins that cover every possible value, so some may be empty.

    The last bin is for missing. For numbers and dates, bin i ends at `edges[i]` inclusive, the end bins are
    open, and `centres` holds each bin's weighted mean. For levels, each of `levels` has a bin, and the last
    bin but one pools all others. `ticks` are short labels for a crowded axis: each range's lower end. Levels and
    older baselines have none.

    A model's own bins have `bin_of`: the bin of each level, or of each piece between `edges`. They have no centres.
    """

    feature: str
    kind: Literal["numeric", "categorical", "date"]
    labels: tuple[str, ...]
    edges: tuple[float, ...] = ()
    centres: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()
    ticks: tuple[str, ...] = ()
    bin_of: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.labels)

    def assign(self, encoded: FloatArray, levels: Sequence[str] = ()) -> IntArray:
        """Each encoded value's bin. `levels` are the labels that a categorical column's codes point to."""
        encoded = np.asarray(encoded, order="C")
        missing = np.isnan(encoded)
        if self.kind == "categorical":
            position = dict(zip(self.levels, self.bin_of or range(len(self.levels)), strict=True))
            by_code = np.array([*(position.get(level, len(self) - 2) for level in levels), len(self) - 1])
            return by_code[np.where(missing, -1, encoded).astype(np.int64)]
        bins = _edges_below(np.array(self.edges), encoded)
        bins = np.array(self.bin_of)[bins] if self.bin_of else bins
        bins[missing] = len(self) - 1
        return bins


def _edges_below(edges: FloatArray, values: FloatArray) -> IntArray:
    """How many of the sorted edges lie below each value. With few edges, counting is quicker than searching."""
    if len(edges) > 64 or len(values) < 2_000:
        return np.searchsorted(edges, values)
    counts = np.zeros(values.shape, np.uint8)
    for edge in edges:
        counts += values > edge
    return counts.astype(np.int64)
