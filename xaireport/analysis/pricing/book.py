"""Rows with each feature's distinct values, so that the work per row is done once for all models and factors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import quantile_positions
from xaireport.data.conditions import are_whole
from xaireport.data.distinct import first_of_each
from xaireport.data.sample import Sample


@dataclass(frozen=True, eq=False)
class Column:
    """A feature's distinct `values` in order, with NaN last if any is missing. `position` is each row's."""

    values: FloatArray
    position: IntArray
    weights: FloatArray
    rows: IntArray

    @cached_property
    def known(self) -> FloatArray:
        """The values that are not missing."""
        return self.values[~np.isnan(self.values)]

    @property
    def has_missing(self) -> bool:
        return len(self.known) < len(self.values)

    @cached_property
    def whole(self) -> bool:
        return are_whole(self.known)

    @cached_property
    def median(self) -> float:
        count = len(self.known)
        return float(self.known[quantile_positions(self.weights[:count], [0.5])[0]]) if count else np.nan

    def spread(self, count: int) -> FloatArray:
        """Up to `count` of the known values at even steps, with the lowest and the highest."""
        if len(self.known) <= count:
            return self.known
        return self.known[np.linspace(0, len(self.known) - 1, count).round().astype(np.int64)]


class Book:
    """A sample, and its columns as they are asked for."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.schema = sample, sample.schema
        self._columns: dict[str, Column] = {}

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            position, values = pd.factorize(self.sample.column(name), sort=True)
            if (missing := position < 0).any():
                position[missing], values = len(values), np.append(values, np.nan)
            weights, rows = np.bincount(position, self.sample.weight), np.bincount(position)
            self._columns[name] = Column(values, position, weights.astype(np.float64), rows)
        return self._columns[name]

    def combinations(self, names: Sequence[str]) -> tuple[IntArray, IntArray]:
        """The combinations that occur, as positions among each column's values; and each row's combination."""
        columns = [self[name] for name in names]
        of_row = columns[0].position
        if len(columns) == 1:
            return np.arange(len(columns[0].values))[:, None], of_row
        for column in columns[1:]:
            of_row = pd.factorize(of_row * len(column.values) + column.position)[0]
        first = first_of_each(of_row)
        return np.column_stack([column.position[first] for column in columns]), of_row
