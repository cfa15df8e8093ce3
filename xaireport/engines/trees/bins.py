"""Rows as bins: for each feature, the stretches of values that no split of the model tells apart."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xaireport.arrays import FloatArray, IntArray
from xaireport.compiled import compiled
from xaireport.data.distinct import first_of_each
from xaireport.data.features import Schema, level_codes
from xaireport.engines.base import Columns
from xaireport.models.trees.structure import TreeModel

BinCodes = NDArray[np.uint32]
MISSING_BIN = 0


def bin_of(cuts: FloatArray, values: FloatArray) -> BinCodes:
    """Bin i holds the values above cut i - 2, up to and including cut i - 1. The last cut is infinite."""
    bins = np.zeros(len(values), dtype=np.uint32)
    _search(cuts, np.array(values, dtype=np.float64), bins)
    return bins


@compiled
def _search(cuts: FloatArray, values: FloatArray, bins: BinCodes) -> None:
    """A binary search that all values take in step, which needs no branch and is several times NumPy's speed."""
    length = len(cuts)
    while length > 1:
        half = np.uint32(length // 2)
        for i in range(len(values)):
            bins[i] += half * np.uint32(cuts[np.uint32(bins[i] + half - 1)] < values[i])
        length -= length // 2
    for i in range(len(values)):
        bins[i] = MISSING_BIN if np.isnan(values[i]) else bins[i] + 1


class Binner:
    """Takes encoded values to bins as the model reads them. `cuts` has the columns that any tree splits on."""

    def __init__(self, model: TreeModel, schema: Schema, cuts: Mapping[int, FloatArray]) -> None:
        self.model, self.schema, self.cuts = model, schema, cuts
        self._positions = {each.name: position for position, each in enumerate(model.inputs)}
        # Missing comes last, where a code of -1 finds it.
        self._of_levels = {
            column: self._read(column, np.append(np.arange(len(schema[column].levels)), np.nan))
            for column in cuts
            if schema[column].categorical
        }

    def __call__(self, values: FloatArray, columns: Columns | None = None) -> BinCodes:
        """The bins of whole rows, or of rows that hold only `columns`."""
        bins = np.zeros(values.shape, dtype=np.uint32)
        for place, column in enumerate(range(len(self.schema)) if columns is None else columns):
            if column in self._of_levels:
                bins[:, place] = self._of_levels[column][level_codes(values[:, place])]
            elif column in self.cuts:
                bins[:, place] = self._read(column, np.ascontiguousarray(values[:, place]))
            if not self.model.takes_missing and column in self.cuts and (bins[:, place] == MISSING_BIN).any():
                raise self.model.missing_refused(self.schema[column].name)
        return bins

    def _read(self, column: int, values: FloatArray) -> BinCodes:
        feature = self.schema[column]
        position = self._positions[feature.name]
        reader = self.model.inputs[position]
        if feature.kind != "numeric" or reader.codes is not None or reader.dated:
            values = reader.read(pd.Series(feature.decode(values)))
        return bin_of(self.cuts[column], self.model.as_compared(position, values))


def distinct(bins: BinCodes) -> tuple[BinCodes, IntArray]:
    """The different rows, and each row's position among them. Rows too wide for one key are all kept."""
    sizes = bins.max(axis=0, initial=0).astype(np.int64) + 1
    if np.log2(sizes).sum() > 62:
        return np.ascontiguousarray(bins), np.arange(len(bins))
    position = pd.factorize(bins @ (np.cumprod(sizes) // sizes))[0]
    return np.ascontiguousarray(bins[first_of_each(position)]), position


def pooled(bins: BinCodes, share: FloatArray) -> tuple[BinCodes, FloatArray]:
    """The different rows, each with the summed share of its copies."""
    rows, position = distinct(bins)
    return rows, np.bincount(position, share).astype(np.float64)
