"""Checks and conversions of the arguments that the Explainer's methods share."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, TypeAlias, TypeVar, get_args

import pandas as pd

from xaireport.arrays import Scale
from xaireport.data.tables import Table, as_pandas, is_table
from xaireport.errors import InputError, suggestion

RowsLike: TypeAlias = Table | pd.Series | Mapping[str, Any] | Sequence[Mapping[str, Any]]
"""A table, one of its rows, or feature values by name."""
MaxRows = int | Literal["auto"] | None
"""A number of rows, None for every row, or "auto" for what the engine affords."""

Choice = TypeVar("Choice", bound=str)


def as_frame(rows: RowsLike) -> pd.DataFrame:
    if is_table(rows):
        return as_pandas(rows)
    if isinstance(rows, pd.Series):
        return pd.DataFrame([rows.to_dict()], index=None if rows.name is None else [rows.name])
    if isinstance(rows, Mapping):
        return pd.DataFrame(rows if any(map(pd.api.types.is_list_like, rows.values())) else [rows])
    if isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows):
        return pd.DataFrame(list(rows))
    raise InputError(
        f"The rows are a {type(rows).__name__}, whose columns have no names. Pass a table, one of its "
        "rows, or a dict of feature values."
    )


def names_of(given: Any) -> tuple[str, ...]:
    """One column's name, or several. Like a table's header, they are read as text."""
    return tuple(map(str, given)) if pd.api.types.is_list_like(given) else (str(given),)


def row_limit(max_rows: MaxRows, affordable: int, argument: str = "max_rows") -> int | None:
    """The most rows to use, or None for all. A refusal calls the value `argument`."""
    if isinstance(max_rows, str) and max_rows == "auto":
        return affordable
    return None if max_rows is None else whole_number(argument, max_rows)


def one_of(argument: str, given: Any, choices: Sequence[Choice]) -> Choice:
    if not isinstance(given, str) or given not in choices:
        raise InputError(f"{argument}={given!r} is unknown. {suggestion(str(given), choices)}")
    return choices[choices.index(given)]


def checked_scale(scale: str) -> Scale:
    return one_of("scale", scale, get_args(Scale))


def whole_number(argument: str, given: Any, least: int = 1) -> int:
    if isinstance(given, bool) or not isinstance(given, Integral) or int(given) < least:
        raise InputError(f"{argument}={given!r} cannot be used. Give a whole number of at least {least}.")
    return int(given)
