"""Folds and bootstrap resamples of the training groups."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from xaireport.advisor.likelihood import DesignColumn
from xaireport.arrays import FloatArray, IntArray
from xaireport.randomness import generator

RESAMPLES = 200
LEAST_RETURNED = 0.7

_BLOCKS = 200


@dataclass(frozen=True, eq=False)
class Resampling:
    """`draw` holds each row's lottery number from 0 to 1, which a group's rows share. The rows stand in its order.

    Groups with neighbouring numbers form a block, and a resample draws blocks with replacement.
    """

    draw: FloatArray
    fold_count: int
    seed: int

    @cached_property
    def folds(self) -> list[slice]:
        ends = np.searchsorted(self.draw, np.arange(self.fold_count + 1) / self.fold_count).tolist()
        return list(map(slice, ends, ends[1:]))

    @cached_property
    def _starts(self) -> IntArray:
        return np.flatnonzero(np.diff(np.floor(self.draw * _BLOCKS), prepend=-1))

    @cached_property
    def _copies(self) -> IntArray:
        count = len(self._starts)
        return generator(self.seed, "advisor", "resamples").multinomial(count, [1 / count] * count, RESAMPLES)

    def totals(self, values: FloatArray) -> FloatArray:
        """The total of a value per row in each resample."""
        return self.resampled(np.add.reduceat(values, self._starts))

    def resampled(self, by_block: FloatArray) -> FloatArray:
        """The total of a value per block in each resample. Both run along the last axis."""
        return by_block @ self._copies.T

    def scores(self, design: DesignColumn, score: FloatArray) -> FloatArray:
        """Each column's score in each block, from the rows' scores."""
        unit = np.abs(score).max() or 1.0
        single, blocks = (score / unit).astype(np.float32), pairwise([*self._starts.tolist(), len(score)])
        return unit * np.array([design[:, a:b] @ single[a:b] for a, b in blocks], np.float64).T
