"""The way back from encoded floats to a column as it came: in its dtype, with its missing marker, unit and zone."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.tables import EXACT_IN_A_FLOAT
from xaireport.errors import InputError

Decode = Callable[[FloatArray], Any]
"""From encoded floats to plain numbers, dates or levels."""


_EXAMPLES = 50
_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %Y", "%d %b %y", "%Y %m", "%b %Y")
_DAY_PATTERNS = tuple(order.replace(" ", mark) for order in _ORDERS for mark in ("-", "/", ".", "", " "))
_TIME_PATTERNS = ("", " %H:%M:%S", "T%H:%M:%S", " %H:%M", " %H:%M:%S.%f", "T%H:%M:%SZ", " %H:%M:%S+00:00")


@dataclass(frozen=True, eq=False)
class Original:
    """One column as the user's table had it, so that a model's own code can be handed the same types again.

    `keys` are the distinct encoded values, and `cells` holds the original cell for each. A column of plain numbers
    has no `keys`, and its `cells` are empty and keep only the dtype.
    """

    cells: pd.Series
    keys: pd.Index | None = None
    is_levels: bool = False

    @classmethod
    def of(cls, column: pd.Series, encoded: FloatArray, kind: str) -> "Original":
        """`encoded` is the column row for row, and `kind` is its feature's."""
        if kind == "numeric" and _survives_as_floats(column, encoded):
            return cls(column.iloc[:0].copy())
        first = np.flatnonzero(~pd.Index(encoded).duplicated())
        return cls(column.take(first).reset_index(drop=True), pd.Index(encoded[first]), kind == "categorical")

    @cached_property
    def dtype(self) -> Any:
        return self.cells.dtype

    @property
    def may_lose_cells(self) -> bool:
        """Whether different cells can have one key: None and NaN, or numbers and times too close for a float."""
        return self.keys is not None and (not self.is_levels or self.dtype == object)

    def including(self, column: pd.Series, encoded: FloatArray) -> "Original":
        """With the cells of further rows, if they are of this dtype; the same object if none is new."""
        if self.keys is None or column.dtype != self.dtype:
            return self
        if not (unseen := self._positions(encoded) < 0).any():
            return self
        new = np.flatnonzero(unseen & ~pd.Index(encoded).duplicated())
        cells = pd.concat([self.cells, column.take(new)], ignore_index=True)
        return replace(self, cells=cells, keys=self.keys.append(pd.Index(encoded[new])))

    @property
    def gap(self) -> object:
        """What marks a missing value among objects; NaN for any other dtype, or if none was seen."""
        gaps = self.cells[pd.isna(self.keys)] if self.keys is not None and self.dtype == object else []
        return next(iter(gaps), np.nan)

    def with_gap(self, marker: object) -> "Original":
        """The cells as objects, among which `marker` stands for a missing value."""
        if self.keys is None:
            return self
        filled = pd.notna(self.keys)
        cells = with_marker(pd.Series([*self.cells[filled], None], dtype=object, name=self.cells.name), marker)
        return replace(self, cells=cells, keys=self.keys[filled].append(pd.Index([np.nan])))

    def restore(self, encoded: FloatArray, decode: Decode) -> Any:
        """The encoded values as original cells: an array, or a Series of objects.

        The dtype is the original one unless some value does not fit it. `decode` serves for values without a key.
        """
        if self.keys is None:
            return self._numbers(encoded)
        cells, positions = self.cells, self._positions(encoded)
        if (unseen := positions < 0).any():
            further, values = pd.factorize(encoded[unseen], use_na_sentinel=False)
            positions[unseen] = len(cells) + further
            cells = _extended(cells, self._cells_for(pd.Series(decode(values)), decode))
        taken = cells.to_numpy()[positions] if isinstance(cells.dtype, np.dtype) else cells.array.take(positions)
        # Without a dtype of their own, pandas would turn objects that are text into its text type.
        return pd.Series(taken, dtype=object, copy=False) if cells.dtype == object else taken

    def _numbers(self, encoded: FloatArray) -> Any:
        if not isinstance(self.dtype, np.dtype):
            return pd.Series(encoded).astype(self.dtype).array if self.fits_dtype(encoded).all() else encoded
        with np.errstate(invalid="ignore", over="ignore"):
            cast = encoded.astype(self.dtype, copy=False)
        return cast if self.dtype.kind == "f" or (cast == encoded).all() else encoded

    def _positions(self, encoded: FloatArray) -> IntArray:
        """Where each value stands among the keys, or -1. Looking up a level's code is quicker than hashing it."""
        if self.keys is not None and not self.is_levels:
            return self.keys.get_indexer(encoded)
        return self._position_by_code.take(np.fmax(encoded + 1, 0).astype(np.intp), mode="clip")

    @cached_property
    def _position_by_code(self) -> IntArray:
        """The position among the keys of a missing value, of each code in turn, and last of any higher code."""
        codes = np.fmax(np.asarray(self.keys) + 1, 0).astype(np.intp)
        positions = np.full(codes.max(initial=0) + 2, -1)
        positions[codes] = np.arange(len(codes))
        return positions

    def fits_dtype(self, encoded: FloatArray) -> BoolArray:
        """The values that the dtype is sure to hold. Integers have no room for 2.5, nor a bool for a gap."""
        if self.keys is not None:
            return self.keys.get_indexer(encoded) >= 0
        if not types.is_integer_dtype(self.dtype):
            return np.ones(len(encoded), dtype=np.bool_)
        limits = np.iinfo(getattr(self.dtype, "numpy_dtype", self.dtype))
        whole = (encoded == np.rint(encoded)) & (encoded >= limits.min) & (encoded < limits.max + 1.0)
        return whole if isinstance(self.dtype, np.dtype) else whole | np.isnan(encoded)

    def _cells_for(self, values: pd.Series, decode: Decode) -> list[Any]:
        """Decoded values that the table does not hold, in the form of those that it does."""
        filled = np.flatnonzero(self.cells.notna() & pd.notna(self.keys))[:_EXAMPLES]
        if not len(filled) or values.isna().all():
            return [np.nan if pd.isna(value) else value for value in values]
        convert = _converter(self.cells.take(filled), pd.Series(decode(np.asarray(self.keys)[filled])))
        return [np.nan if pd.isna(value) else convert(value) for value in values]


def _converter(cells: pd.Series, decoded: pd.Series) -> Callable[[Any], Any]:
    """The function that takes these decoded values to these cells."""
    like = cells.tolist()[0]
    texts = [_plain_text(cell) for cell in cells]
    if types.is_datetime64_any_dtype(decoded) and isinstance(like, str | int | float):
        for pattern in map("".join, product(_DAY_PATTERNS, _TIME_PATTERNS)):
            if decoded[0].strftime(pattern) == texts[0] and (decoded.dt.strftime(pattern) == texts).all():
                return lambda day: type(like)(day.strftime(pattern))
        if not isinstance(like, str):
            # A spreadsheet's serial numbers.
            return lambda day: like + (day - decoded[0]) / pd.Timedelta(days=1)
    elif not isinstance(like, str):
        return partial(_of_the_type, like)
    elif isinstance(decoded[0], str) or decoded.map(_plain_text).isin(texts).mean() > 0.5:
        return _plain_text
    raise InputError(
        f'The model reads "{cells.name}" as text such as "{like}", and other values cannot be spelled that way. '
        "List the column in data.categorical."
    )


def _plain_text(value: object) -> str:
    return value if isinstance(value, str) else str(value).removesuffix(".0")


def _survives_as_floats(column: pd.Series, encoded: FloatArray) -> bool:
    if column.dtype.kind not in "iuf" or isinstance(column.dtype, pd.SparseDtype):
        return False
    return column.dtype.kind == "f" or not (np.abs(encoded) >= EXACT_IN_A_FLOAT).any()


def _of_the_type(like: Any, value: Any) -> Any:
    """The value in the type of the cell `like`, or unchanged if that fails.

    A duration arrives as its days, and any level of a stored baseline may arrive as its label.
    """
    with suppress(ValueError, TypeError, ArithmeticError):
        match like:
            case timedelta():
                span = pd.Timedelta(value) if isinstance(value, str) else pd.Timedelta(days=value).round("us")
                return span.round(like.unit) if isinstance(like, pd.Timedelta) else span.to_pytimedelta()
            case pd.Period():
                return pd.Period(value, like.freq)
            case datetime():
                moment = pd.Timestamp(value)
                return moment if isinstance(like, pd.Timestamp) else moment.to_pydatetime()
            case date():
                return pd.Timestamp(value).date()
            case Decimal():
                return Decimal(str(value))
            case bool() | np.bool_():
                return value.lower() in ("true", "1") if isinstance(value, str) else bool(value)
            case int() | np.integer() if float(value).is_integer():
                return int(value)
            case int() | float() | np.number():
                return float(value)
    return value


def _extended(cells: pd.Series, further: list[Any]) -> pd.Series:
    """The cells and the further ones after them: in the same dtype if that holds them all."""
    dtype = cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        known = {str(each): each for each in dtype.categories}
        further = [known.get(str(each), each) for each in further]
        new = dict.fromkeys(each for each in further if not pd.isna(each) and each not in dtype.categories)
        cells = cells.cat.add_categories(list(new)) if new else cells
        dtype = cells.dtype
    added = pd.Series(further, dtype=object)
    with suppress(ValueError, TypeError, ArithmeticError):
        cast = added.where(added.notna(), None).astype(dtype) if not types.is_object_dtype(dtype) else added
        if ((cast.astype(object).fillna(0) == added.fillna(0)) & (cast.isna() == added.isna())).all():
            return pd.concat([cells, cast], ignore_index=True)
    return pd.concat([cells.astype(object), added], ignore_index=True).infer_objects()


def with_marker(column: pd.Series, marker: object) -> pd.Series:
    """The column as objects, with `marker` in its gaps."""
    cells = column.to_numpy(object, copy=True)
    cells[pd.isna(cells)] = marker
    return pd.Series(cells, column.index, object, column.name)


def differing(first: pd.Series, other: Any) -> BoolArray:
    """The rows in which two columns of one dtype differ. Among objects, 1 is not "1" and None is not NaN."""
    first, second = first.reset_index(drop=True), pd.Series(other).reset_index(drop=True)
    gaps, filled = first.isna().to_numpy() != second.isna().to_numpy(), (first.notna() & second.notna()).to_numpy()
    gaps[filled] = np.asarray(first[filled] != second[filled], dtype=np.bool_)
    if first.dtype == object:
        type_of = np.frompyfunc(type, 1, 1)
        gaps |= type_of(first.to_numpy()) != type_of(second.to_numpy(object))
    return gaps
