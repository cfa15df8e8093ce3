"""What all stored evidence has in common: it is frozen, typed, and survives JSON exactly."""

import math
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pandas.api import types
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MIN_CELL_ROWS = 10
"""Outcomes are stored and shown only for cells of at least this many rows."""

MIN_DIFFERENCE = 3
"""The fewest rows, and the fewest amounts, in which two stored totals of outcomes may differ."""


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if pd.isna(value):
        return None
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def _type_name(column: pd.Series) -> str:
    if types.is_float_dtype(column):
        return "float64"
    if types.is_bool_dtype(column):
        return "boolean" if column.hasnans else "bool"
    if types.is_integer_dtype(column):
        return "Int64" if column.hasnans else "int64"
    return "str" if isinstance(column.dtype, pd.StringDtype) else "object"


def _plain_values(column: pd.Series) -> list[Any]:
    if not (isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"):
        return [_plain(value) for value in column.tolist()]
    # Only what is not finite needs a look, which counts in a table of many thousand levels.
    values = column.tolist()
    for position in np.flatnonzero(~np.isfinite(column.to_numpy())).tolist():
        values[position] = None if math.isnan(values[position]) else str(values[position])
    return values


def _store_frame(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {"name": name, "type": _type_name(column), "values": _plain_values(column)}
        for name, column in frame.items()
    ]


def _open_frame(stored: Any) -> pd.DataFrame:
    if isinstance(stored, pd.DataFrame):
        return stored.reset_index(drop=True)
    return pd.DataFrame({each["name"]: pd.Series(each["values"], dtype=each["type"]) for each in stored})


Frame = Annotated[pd.DataFrame, PlainValidator(_open_frame), PlainSerializer(_store_frame, when_used="json")]
"""A table of numbers, text and booleans. Its index is dropped, and NaN means undefined."""


class Record(BaseModel):
    """Frozen plain data."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="strings", defer_build=True)


class Result(Record):
    """The answer to one question. Subclasses give `table` as a field or as a property.

    `stored_as` names the type in results.json and in templates, and never changes once released.
    `csv` names the file under tables/ that `table` is appended to. `figure` names the function behind `plot`,
    as "module.function" within `xaireport.figures`.
    """

    stored_as: ClassVar[str]
    csv: ClassVar[str | None] = None
    figure: ClassVar[str | None] = None

    if TYPE_CHECKING:

        @property
        def table(self) -> pd.DataFrame: ...

    def tables(self) -> dict[str, pd.DataFrame]:
        """The rows that this result adds to each file under tables/, by the file's stem."""
        return {self.csv: self.table} if self.csv else {}

    def method_notes(self) -> dict[str, str]:
        """The sample sizes, scales and fallbacks behind this result, by analysis, for the appendix."""
        return {}

    def plot(self, *others: "Result", **options: Any) -> "Figure":
        """Draws the result. One that has no figure of its own is drawn as a table.

        Parameters
        ----------
        *others : Result
            Other models' results of the same type, to draw beside this one.
        **options
            Keywords of the result's own figure, such as `depth` for a surrogate tree or `count` for importance.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure. Write it to a file with its `savefig`.
        """
        # Looked up by name because figures come later in the flow, and need matplotlib.
        lookup = import_module("xaireport.figures.canvas").drawing_named
        return lookup(self.figure or "tables.as_table")(self, *others, **options)

    def _row(self, *fields: str) -> pd.DataFrame:
        """A table of one row with these fields of the result; by default, with all."""
        return pd.DataFrame([{name: getattr(self, name) for name in fields or type(self).model_fields}])

    def _labelled(self, table: pd.DataFrame, *fields: str) -> pd.DataFrame:
        """`table` with these fields of the result as its first columns."""
        return self._row(*fields).merge(table, how="cross")

    def __repr__(self) -> str:
        return f"{type(self).__name__}\n{getattr(self, 'table', '')}"

    def __str__(self) -> str:
        return repr(self)

    def _repr_html_(self) -> str | None:
        return self.table._repr_html_() if hasattr(self, "table") else None


class OneRow(Result):
    """A result whose table is its fields in one row."""

    @property
    def table(self) -> pd.DataFrame:
        return self._row()
