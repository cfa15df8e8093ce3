"""Rows as bins: for each feature, the stretches of values that no split of the model tells apart."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xaireport.arrays import FloatArray, IntArray
from xaireport.compiled import chunks, compiled_in_place
from xaireport.data.distinct import first_of_each
from xaireport.data.features import Schema, level_codes
from xaireport.engines.base import Columns
from xaireport.models.trees.structure import TreeModel

BinCodes = NDArray[np.uint32]
MISSING_BIN = 0
_BLOCK_CELLS = 16_000


def bin_of(cuts: FloatArray, values: FloatArray) -> BinCodes:
    """Bin i holds the values above cut i - 2, up to and including cut i - 1. The last cut is infinite."""
    return _searched(cuts, np.array([[0, len(cuts)]]), values[None])[0]


def _searched(cuts: FloatArray, bounds: IntArray, values: FloatArray) -> BinCodes:
    """`bin_of` for each line of values, whose cuts lie between its two `bounds`."""
    bins = np.zeros(values.shape, dtype=np.uint32)
    _search(cuts, bounds, np.require(values, np.float64, ["C", "W"]), bins)
    return bins


@compiled_in_place
def _search(all_cuts: FloatArray, bounds: IntArray, lines: FloatArray, out: BinCodes) -> None:
    """A binary search that all values take in step, which needs no branch and is several times NumPy's speed."""
    for line in range(len(lines)):
        cuts, values, bins = all_cuts[bounds[line, 0] :], lines[line], out[line]
        length = bounds[line, 1] - bounds[line, 0]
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
        positions = {each.name: position for position, each in enumerate(model.inputs)}
        self._position = np.array([positions.get(name, -1) for name in schema.names])
        sizes = np.array([len(cuts.get(column, ())) for column in range(len(schema))])
        self._cuts = np.concatenate([np.empty(0), *(cuts[column] for column in sorted(cuts))])
        self._used, self._bounds = sizes > 0, np.column_stack([np.cumsum(sizes) - sizes, np.cumsum(sizes)])
        self._as_given = np.zeros(len(schema), dtype=bool)
        for column in cuts:
            reader = model.inputs[self._position[column]]
            self._as_given[column] = schema[column].kind == "numeric" and reader.codes is None and not reader.dated
        # Missing comes last, where a code of -1 finds it.
        self._of_levels = {
            column: self._read(column, np.append(np.arange(len(schema[column].levels)), np.nan))
            for column in cuts
            if schema[column].categorical
        }

    def __call__(self, values: FloatArray, columns: Columns | None = None) -> BinCodes:
        """The bins of whole rows, or of rows that hold only `columns`."""
        held = np.arange(len(self.schema)) if columns is None else np.array(columns, dtype=np.intp)
        bins, used, as_given = np.zeros(values.shape, dtype=np.uint32), self._used[held], self._as_given[held]
        numbers = np.flatnonzero(as_given)
        positions, bounds = self._position[held[numbers], None], self._bounds[held[numbers]]
        for part in chunks(len(values) if len(numbers) else 0, _BLOCK_CELLS // max(1, len(numbers)) + 1):
            compared = self.model.as_compared(positions, values[part].T[numbers])
            bins[part].T[numbers] = _searched(self._cuts, bounds, compared)
        for place in np.flatnonzero(used & ~as_given).tolist():
            if (column := int(held[place])) in self._of_levels:
                bins[:, place] = self._of_levels[column][level_codes(values[:, place])]
            else:
                bins[:, place] = self._read(column, values[:, place])
        if not self.model.takes_missing and (missing := (bins == MISSING_BIN) & used).any():
            raise self.model.missing_refused(self.schema[int(held[missing.any(axis=0)][0])].name)
        return bins

    def _read(self, column: int, values: FloatArray) -> BinCodes:
        """The bins of a column that the model reads through codes or dates."""
        position = int(self._position[column])
        read = self.model.inputs[position].read(pd.Series(self.schema[column].decode(values)))
        return bin_of(self.cuts[column], self.model.as_compared(position, read))


def distinct(bins: BinCodes) -> tuple[BinCodes, IntArray]:
    """The different rows, and each row's position among them. Rows too wide for one key are all kept."""
    sizes = bins.max(axis=0, initial=0).astype(np.int64) + 1
    if np.log2(sizes).sum() > 62:
        return bins, np.arange(len(bins))
    position = pd.factorize(bins @ (np.cumprod(sizes) // sizes))[0]
    return np.ascontiguousarray(bins[first_of_each(position)]), position


def pooled(bins: BinCodes, share: FloatArray) -> tuple[BinCodes, FloatArray]:
    """The different rows, each with the summed share of its copies."""
    rows, position = distinct(bins)
    return rows, np.bincount(position, share).astype(np.float64)
