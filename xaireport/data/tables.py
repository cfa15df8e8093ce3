"""Tables of polars and Arrow as pandas DataFrames."""

import json
from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xaireport.errors import InputError, raise_if_fatal

EXACT_IN_A_FLOAT = 2**53
"""Past this, a float no longer tells all whole numbers apart."""


class ArrowTable(Protocol):
    """A polars DataFrame, a pyarrow Table, or any other table that can hand its rows to Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Table: TypeAlias = pd.DataFrame | ArrowTable


def is_table(given: object) -> bool:
    """Whether it is a table of pandas, polars or Arrow. A polars query counts, so that it gets its own refusal."""
    streams = hasattr(given, "__arrow_c_stream__") and type(given).__name__ not in ("Series", "ChunkedArray")
    return isinstance(given, pd.DataFrame) or streams or _is_query(given)


def _is_query(given: object) -> bool:
    return type(given).__name__ == "LazyFrame"


def as_pandas(table: object) -> pd.DataFrame:
    """The table as a DataFrame. The table itself is never changed."""
    if isinstance(table, pd.DataFrame):
        return table
    if _is_query(table):
        raise InputError("The table is a polars LazyFrame, which holds no rows yet. Pass its .collect().")
    remedy = "Pass a pandas DataFrame, a polars DataFrame or a pyarrow Table."
    if not is_table(table):
        raise InputError(f"The data is a {type(table).__name__}. {remedy}")
    try:
        return arrow_frame(pa.table(table))
    except pa.ArrowException as error:
        raise_if_fatal(error)
        raise InputError(f"The {type(table).__name__} cannot be read as a table: {error}. {remedy}") from error


def gap_dtype(kind: pa.DataType, large: bool) -> Any:
    """The dtype for a column of Arrow's integers or truth values that has missing values.

    It is the one that pandas would choose, unless the integers are so `large` that a float would round them.
    """
    if pa.types.is_boolean(kind):
        return np.dtype(object)
    if large:
        return pd.UInt64Dtype() if kind == pa.uint64() else pd.Int64Dtype()
    return np.dtype(np.float64)


def arrow_frame(table: pa.Table, with_gaps: Mapping[str, Any] | None = None, use_up: bool = False) -> pd.DataFrame:
    """The table with the dtypes that `pandas.read_parquet` gives, except that large ids stay exact beside a gap.

    A stored index is an ordinary column. For one batch of many, `with_gaps` holds the `gap_dtype` of each column
    that has a gap in any of them. `use_up` frees the table's memory on the way.
    """
    if recorded := table.schema.pandas_metadata:
        plain = recorded | {"index_columns": [], "column_indexes": []}
        plain["columns"] = [each | {"name": each.get("field_name", each["name"])} for each in recorded["columns"]]
        table = table.replace_schema_metadata({"pandas": json.dumps(plain)})
    names = table.column_names
    dtypes = {
        position: gap_dtype(column.type, large=True)
        for position, column in enumerate(table.columns)
        if column.null_count and _past_floats(column)
    } | {names.index(name): dtype for name, dtype in (with_gaps or {}).items()}
    exact = {
        position: table.column(position).to_pandas(types_mapper={table.field(position).type: dtype}.get)
        for position, dtype in dtypes.items()
        if not isinstance(dtype, np.dtype)
    }
    frame = table.to_pandas(self_destruct=use_up)
    for position, dtype in dtypes.items():
        # A nullable dtype that pandas recorded holds gaps as it is.
        if isinstance(frame.dtypes.iloc[position], np.dtype):
            column = exact[position] if position in exact else frame.iloc[:, position].astype(dtype)
            frame.isetitem(position, column)
    return frame


def _past_floats(column: pa.ChunkedArray) -> bool:
    if column.type not in (pa.int64(), pa.uint64()):
        return False
    return any(abs(end or 0) > EXACT_IN_A_FLOAT for end in pc.min_max(column).as_py().values())
