"""Follows columns through a user's own function, by handing it stand-ins that hold no values.

A stand-in allows only operations that work cell by cell, and notes the columns that went into each result. Anything
else fails, as does any attempt to look at a value, and the function then counts as mixing its columns.
"""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.lib.mixins import NDArrayOperatorsMixin

from xaireport.errors import raise_if_fatal

_BY_CELL = {
    *("abs", "add", "astype", "between", "clip", "copy", "div", "eq", "fillna", "ge", "gt", "isin", "isna"),
    *("isnull", "le", "lt", "mask", "mul", "ne", "notna", "notnull", "pow", "round", "sub", "where"),
}
_BY_CELL_IN_A_COLUMN = {"map", "apply", "replace"}
_FUNCTIONS = (np.where, np.clip, np.round, np.nan_to_num, np.isin, np.digitize)
_KEYWORDS = {"lower", "upper", "min", "max", "a_min", "a_max", "value", "other", "decimals", "dtype", "nan"}


class _NotFollowed(BaseException):
    """No Exception, so that a function cannot catch it and go another way than it does with real rows."""


@dataclass(frozen=True)
class Origin:
    """The features that a column can depend on and, if they are several, a clause on what brought them together."""

    columns: frozenset[str]
    cause: str = ""


def joined(origins: Iterable[Origin], cause: str) -> Origin:
    """The origin of a column that is made from all of these. An earlier cause of mixing is kept."""
    listed = list(origins)
    columns = frozenset().union(*(each.columns for each in listed))
    return Origin(columns, next((each.cause for each in listed if each.cause), cause) if len(columns) > 1 else "")


def traced(
    function: Callable[..., Any], keywords: Mapping[str, Any], origins: list[Origin], names: Sequence[str]
) -> list[Origin] | None:
    """The origins of the columns that the function returns; None if it does more than can be followed."""
    table = _Table(dict(zip(names or range(len(origins)), origins, strict=True)))
    try:
        with warnings.catch_warnings(action="ignore"):
            returned = function(table, **keywords)
    except _NotFollowed:
        return None
    except Exception as error:
        raise_if_fatal(error)
        return None
    return list(returned.origins.values()) if isinstance(returned, _Table) else None


def _by_cell(*arguments: Any, **keywords: Any) -> Any:
    """The result of an operation on cells: a table if tables went in, and else a column."""
    given = [*arguments, *keywords.values()]
    tables = [each.origins for each in given if isinstance(each, _Table)]
    columns = [each.origin for each in given if isinstance(each, _Column)]
    nested = (cell for each in given if isinstance(each, dict | list | tuple) for cell in _cells(each))
    if not keywords.keys() <= _KEYWORDS or any(isinstance(cell, _StandIn) for cell in nested):
        raise _NotFollowed
    cause = "a function combines them"
    if not tables:
        return _Column(joined(columns, cause))
    if columns or any(list(each) != list(tables[0]) for each in tables):
        raise _NotFollowed
    return _Table({name: joined((each[name] for each in tables), cause) for name in tables[0]})


def _cells(holder: Any) -> Iterable[Any]:
    return holder.values() if isinstance(holder, dict) else holder


class _StandIn(NDArrayOperatorsMixin):
    _methods: ClassVar[set[str]] = _BY_CELL

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        if method != "__call__" or ufunc.signature or ufunc.nout > 1:
            return NotImplemented
        return _by_cell(*inputs, **keywords)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        if function is np.column_stack and all(isinstance(each, _Column) for each in arguments[0]):
            return _Table(dict(enumerate(each.origin for each in arguments[0])))
        return _by_cell(*arguments, **keywords) if function in _FUNCTIONS else NotImplemented

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name not in self._methods:
            raise _NotFollowed

        def method(*arguments: Any, **keywords: Any) -> Any:
            # A function among the arguments is handed a whole table, unless it maps the cells of a column.
            if name in ("where", "mask") and any(map(callable, (*arguments, *keywords.values()))):
                raise _NotFollowed
            return _by_cell(self, *arguments, **keywords)

        return method

    def __bool__(self) -> bool:
        raise _NotFollowed

    def __array__(self, *arguments: Any, **keywords: Any) -> Any:
        raise _NotFollowed

    def __iter__(self) -> Any:
        raise _NotFollowed


class _Column(_StandIn):
    _methods = _BY_CELL | _BY_CELL_IN_A_COLUMN

    def __init__(self, origin: Origin) -> None:
        self.origin = origin


class _Table(_StandIn):
    def __init__(self, origins: dict[Any, Origin]) -> None:
        self.origins = origins

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """A function that asks what it was handed gets the answer that real rows would give."""
        return pd.DataFrame if all(isinstance(name, str) for name in self.origins) else np.ndarray

    @property
    def columns(self) -> pd.Index:
        return pd.Index(list(self.origins))

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "origins":
            raise _NotFollowed
        super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("origins", ()) and not hasattr(pd.DataFrame, name):
            return self[name]
        return super().__getattr__(name)

    def __getitem__(self, key: Any) -> Any:
        if by_position := isinstance(key, tuple) and len(key) == 2 and key[0] == slice(None):
            key = key[1]
        if isinstance(key, list | pd.Index):
            # An array's columns are numbered afresh.
            names = range(len(key)) if by_position else key
            return _Table({name: self.origins[old] for name, old in zip(names, key, strict=True)})
        return _Column(self.origins[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, list | pd.Index):
            self.origins.update(zip(key, value.origins.values(), strict=True))
        elif isinstance(key, str):
            self.origins[key] = value.origin
        else:
            raise _NotFollowed

    def assign(self, **columns: Any) -> "_Table":
        table = _Table(dict(self.origins))
        for name, value in columns.items():
            table[name] = value(table) if callable(value) else value
        return table

    def drop(self, *, columns: Any) -> "_Table":
        dropped = [columns] if isinstance(columns, str) else list(columns)
        return _Table({name: origin for name, origin in self.origins.items() if name not in dropped})
