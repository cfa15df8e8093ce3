"""Features as one matrix of floats, and the way back to the user's own columns.

A number stands for itself, a date is its days since 1970, a level is its position in `Feature.levels`,
and missing is NaN. Engines and analyses work on the matrix; our own models are handed the decoded table,
and other people's code the restored one.
"""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import MAX_PREC, Context, Decimal
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from xaireport.arrays import BoolArray, FloatArray, IntArray, as_floats
from xaireport.data.days import DAY, as_dates, as_days
from xaireport.data.derivation import Derivation
from xaireport.data.level_order import levels_in_order, spelled_order
from xaireport.data.originals import Original
from xaireport.errors import InputError, listing, refuse_if_any, suggestion
from xaireport.evidence.wording import MISSING, date_label, number_label

_MIDNIGHT = " 00:00:00"
_TRUTH = {"True": "1", "False": "0", "1": "True", "0": "False"}


def level_label(value: object) -> str:
    """The text by which a level is matched and shown: 1, 1.0 and "1" are one level."""
    if isinstance(value, Decimal) and value.is_finite():
        return format(value.normalize(Context(prec=MAX_PREC)), "f")
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, timedelta | np.timedelta64):
        return str(pd.Timedelta(value))
    return str(pd.Timestamp(value) if isinstance(value, np.datetime64) else value)


def level_codes(encoded: FloatArray) -> IntArray:
    """A column of encoded levels as whole numbers. Missing is -1, and so picks the last entry of a lookup table."""
    return np.fmax(encoded, -1).astype(np.int64)


def level_among(label: str, known: Container[str]) -> str:
    """The label in the spelling that a model's list has, or unchanged if the list has it in none.

    Libraries and exports turn True and False into 1 and 0, and a day may be listed as its midnight, or the reverse.
    """
    other = _TRUTH.get(label) or (label.removesuffix(_MIDNIGHT) if label.endswith(_MIDNIGHT) else label + _MIDNIGHT)
    return other if label not in known and other in known else label


def is_quantity(column: pd.Series) -> bool:
    """Whether the column holds numbers. Truth values do not count."""
    return types.is_numeric_dtype(column.dtype) and not types.is_bool_dtype(column.dtype)


@dataclass(frozen=True)
class Feature:
    """One column. `values` holds a categorical feature's levels as the user's table has them.

    `dtype` is that of the typed column, and `original` leads back to the column as it was before typing.
    A `derivation` says how bands or groups of another feature follow from it.
    """

    name: str
    kind: Literal["numeric", "categorical", "date"] = "numeric"
    values: tuple[Any, ...] = ()
    dtype: Any = None
    original: Original | None = None
    derivation: Derivation | None = None

    @classmethod
    def of(cls, name: str, column: pd.Series, categorical: bool = False) -> "Feature":
        dtype = column.dtype
        if not categorical and types.is_datetime64_any_dtype(dtype):
            return cls(name, "date", dtype=dtype)
        if not categorical and is_quantity(column):
            return cls(name, dtype=dtype)
        return cls(name, "categorical", dtype=dtype).including(column)

    @property
    def categorical(self) -> bool:
        return self.kind == "categorical"

    @cached_property
    def levels(self) -> tuple[str, ...]:
        return tuple(map(level_label, self.values))

    def including(self, column: pd.Series) -> "Feature":
        """This feature with the column's further levels appended, so that existing codes keep their meaning."""
        if not self.categorical:
            return self
        known = set(self.levels)
        new = {label: value for value in levels_in_order(column) if (label := level_label(value)) not in known}
        return replace(self, values=(*self.values, *new.values())) if new else self

    def in_order(self, declared: Sequence[object]) -> "Feature":
        """This feature with its levels in the declared order, and any others after them."""
        place = {level_label(level): index for index, level in enumerate(declared)}
        values = sorted(self.values, key=lambda value: place.get(level_label(value), len(place)))
        return replace(self, values=tuple(values))

    @cached_property
    def ordinal(self) -> bool:
        """Whether the levels are steps of one scale, as those of an ordered category and bands of a number are."""
        if getattr(self.dtype, "ordered", False):
            return True
        return bool((found := spelled_order(self.levels)) and found.ordinal)

    def encode(self, values: Iterable[Any]) -> FloatArray:
        """The user's values as floats."""
        column = values if isinstance(values, pd.Series) else pd.Series(list(values))
        if self.categorical:
            return self._codes(column)
        try:
            if self.kind == "date":
                return as_days(column.dt.start_time if isinstance(column.dtype, pd.PeriodDtype) else column)
            if column.dtype.kind == "M":
                # A lone gap among durations is taken for a missing date.
                column = column.astype(object)
            if column.dtype.kind == "m":
                column = column / DAY
            return as_floats(column)
        except (TypeError, ValueError) as error:
            expected = "dates" if self.kind == "date" else "numbers"
            raise InputError(f'"{self.name}" takes {expected}: {error}. Correct those values.') from error

    def _codes(self, column: pd.Series) -> FloatArray:
        positions, present = pd.factorize(column)
        labels = [level_label(value) for value in present]
        codes = pd.Index(self.levels, dtype=object).get_indexer(pd.Index(labels, dtype=object))
        # Arrow also lists the entries of a dictionary that no row has.
        if unknown := [labels[each] for each in np.flatnonzero(codes < 0) if each in positions]:
            nearest = suggestion(unknown[0], self.levels)
            raise InputError(f'"{self.name}" has no level {listing(unknown)}. {nearest}')
        return np.append(codes.astype(np.float64), np.nan)[positions]

    def decode(self, encoded: FloatArray) -> Any:
        """The floats as an array of plain numbers, dates or levels."""
        if self.kind == "date":
            return as_dates(encoded, getattr(self.dtype, "tz", None))
        if not self.categorical:
            whole = types.is_integer_dtype(self.dtype) and bool(np.all(np.isfinite(encoded)))
            return encoded.astype(np.int64) if whole and np.all(encoded == np.rint(encoded)) else encoded
        return self._level_array.take(level_codes(encoded), allow_fill=True)

    def restore(self, encoded: FloatArray) -> Any:
        """The floats as the column came, where that is known; else decoded."""
        return self.decode(encoded) if self.original is None else self.original.restore(encoded, self.decode)

    @cached_property
    def _level_array(self) -> Any:
        if isinstance(self.dtype, pd.CategoricalDtype):
            known = self.dtype.categories
            further = [value for value in self.values if value not in known]
            categories = [*known, *further] if further else known
            return pd.Categorical(self.values, categories=categories, ordered=self.dtype.ordered)
        return pd.Series(list(self.values)).array

    def among(self, known: Iterable[str]) -> BoolArray:
        """For each level, whether a model's list of levels has it, in any spelling that `level_among` accepts."""
        listed = set(known)
        return np.array([level_among(level, listed) in listed for level in self.levels], dtype=bool)

    def totals(self, codes: FloatArray, weight: FloatArray | None = None) -> FloatArray:
        """Each level's weight, or else its number of rows, in an encoded column. Missing values are left out."""
        return np.bincount(level_codes(codes) + 1, weight, len(self.levels) + 1)[1:].astype(float)

    def label(self, encoded: float) -> str:
        """One encoded value as a reader sees it."""
        if np.isnan(encoded):
            return MISSING
        if self.categorical:
            return self.levels[int(encoded)]
        return date_label(encoded) if self.kind == "date" else number_label(encoded)


@dataclass(frozen=True)
class Schema:
    """The features of an audit, in the order of the matrix's columns."""

    features: tuple[Feature, ...]

    @classmethod
    def of(cls, frame: pd.DataFrame, names: Sequence[str], categorical: Collection[str] = ()) -> "Schema":
        require_columns(frame, names)
        return cls(tuple(Feature.of(name, frame[name], name in categorical) for name in names))

    def __len__(self) -> int:
        return len(self.features)

    def __iter__(self) -> Iterator[Feature]:
        return iter(self.features)

    def __getitem__(self, key: int | str) -> Feature:
        return self.features[self.index(key) if isinstance(key, str) else key]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self)

    def index(self, name: str) -> int:
        if name not in self._positions:
            raise InputError(f'"{name}" is not a feature. {suggestion(name, self.names)}')
        return self._positions[name]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def sources(self) -> dict[str, str]:
        """For each feature that is bands or groups of another one here, the name of that source."""
        derived = ((each.name, each.derivation.source) for each in self if each.derivation)
        return {name: source for name, source in derived if source in self.names}

    def source_of(self, name: str) -> str:
        """The factor that a feature is part of: its source, or else itself."""
        return self.sources.get(name, name)

    @cached_property
    def factors(self) -> tuple[str, ...]:
        """The features that are not made from another."""
        return tuple(name for name in self.names if name not in self.sources)

    @cached_property
    def source_columns(self) -> IntArray:
        """For each feature, the position of the factor that it is part of."""
        return np.array([self._positions[self.source_of(name)] for name in self.names], dtype=np.int64)

    def follow(self, matrix: FloatArray) -> FloatArray:
        """Sets the bands and groups in the matrix to what their sources say, in place, and returns it."""
        for position, feature in enumerate(self):
            if feature.derivation and feature.name in self.sources:
                matrix[:, position] = feature.derivation(matrix[:, self.index(feature.derivation.source)])
        return matrix

    def including(self, frame: pd.DataFrame) -> "Schema":
        """This schema with the frame's further levels appended; the same object if there are none."""
        require_columns(frame, self.names)
        features = tuple(each.including(frame[each.name]) if each.categorical else each for each in self)
        return self if all(new is old for new, old in zip(features, self, strict=True)) else Schema(features)

    def encode(self, frame: pd.DataFrame) -> FloatArray:
        """The frame's features, matched by name, as a C-ordered matrix."""
        require_columns(frame, self.names)
        matrix = np.empty((len(frame), len(self)))
        for position, feature in enumerate(self):
            matrix[:, position] = feature.encode(frame[feature.name])
        return matrix

    def decode(self, matrix: FloatArray) -> pd.DataFrame:
        """The matrix as a table of plain numbers, dates and levels."""
        columns = {feature.name: feature.decode(matrix[:, j]) for j, feature in enumerate(self)}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(matrix)))

    @property
    def originals(self) -> dict[str, Original]:
        return {each.name: each.original for each in self if each.original}

    def with_originals(self, originals: Mapping[str, Original]) -> "Schema":
        """This schema, in which the named features restore to these originals."""
        return Schema(tuple(replace(each, original=originals.get(each.name, each.original)) for each in self))

    def with_cells_of(self, frame: pd.DataFrame, matrix: FloatArray) -> "Schema":
        """This schema, whose originals also know the frame's cells; the same object if they did already."""
        known = self.originals
        wider = {name: each.including(frame[name], matrix[:, self.index(name)]) for name, each in known.items()}
        return self if wider == known else self.with_originals(wider)

    def restore(self, matrix: FloatArray) -> pd.DataFrame:
        """The matrix as a table in the types that the user's columns came with, where those are known."""
        columns = {feature.name: feature.restore(matrix[:, j]) for j, feature in enumerate(self)}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(matrix)))

    def restored_parts(self, matrix: FloatArray) -> Iterator[tuple[IntArray | slice, pd.DataFrame]]:
        """The restored rows in parts, each with its positions; one part unless a value does not fit its dtype.

        Such rows are kept apart, so that 2.5 in a grid does not turn the integers of all other rows into floats.
        """
        columns = {feature.name: feature.restore(matrix[:, j]) for j, feature in enumerate(self)}
        fitting = [
            each.original.fits_dtype(matrix[:, j])
            for j, each in enumerate(self)
            if each.original is not None and columns[each.name].dtype != each.original.dtype
        ]
        if not fitting:
            yield slice(None), pd.DataFrame(columns, index=pd.RangeIndex(len(matrix)))
            return
        for rows in pd.DataFrame(np.column_stack(fitting)).groupby(list(range(len(fitting)))).indices.values():
            yield rows, self.restore(matrix[rows])


def require_columns(frame: pd.DataFrame, names: Sequence[str]) -> None:
    """Refuses rows in which one of these columns is absent, or present twice."""
    present = set(frame.columns)
    problems = [
        f'The rows have no column "{name}". {suggestion(str(name), map(str, frame.columns))}'
        for name in names
        if name not in present
    ]
    if repeated := set(frame.columns[frame.columns.duplicated()]) & set(names):
        problems.append(f"The rows have more than one column {listing(sorted(repeated))}. Keep one of each.")
    refuse_if_any(problems)
