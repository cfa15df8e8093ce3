"""Parquet files, and folders of them."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from xaireport.data.formats.common import refusing, sha256_of
from xaireport.data.source import Source, require_row_count
from xaireport.data.tables import EXACT_IN_A_FLOAT, arrow_frame, gap_dtype
from xaireport.errors import InputError

_SUFFIXES = (".parquet", ".pq", ".parq")
_TRANSACTION_LOGS = ("_delta_log", ".hoodie", "metadata/*.metadata.json")


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _SUFFIXES


def refusing_parquet(path: Path) -> AbstractContextManager[None]:
    return refusing(path, "Parquet", pa.ArrowException)


def parquet_source(path: Path) -> Source:
    dataset = parquet_dataset(path)
    header = tuple(name for name in dataset.schema.names if not name.startswith("__index_level_"))

    def fetch(positions: list[int]) -> pd.DataFrame:
        with refusing_parquet(path):
            frame = arrow_frame(_columns(path, dataset, [header[each] for each in positions]), use_up=True)
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))

    saved = (dataset.schema.pandas_metadata or {}).get("columns", ())
    in_seconds = re.compile(r"(datetime64|timestamp)\[s\b").match
    seconds = {each.get("field_name") for each in saved if in_seconds(str(each.get("numpy_type")))}
    return Source(
        path.resolve().name,
        header,
        fetch,
        lambda: file_digest(path),
        read_as="Parquet",
        saved_from_seconds=frozenset(position for position, name in enumerate(header) if name in seconds),
    )


def _columns(path: Path, dataset: Any, names: list[str]) -> pa.Table:
    import pyarrow.parquet as pq

    if path.is_dir():
        require_row_count(dataset.count_rows(), path.name)
        return dataset.to_table(names)
    # A dataset waits for ever if memory is too short to start its threads. This reader raises instead.
    with pq.ParquetFile(path, pre_buffer=False) as file:
        require_row_count(file.metadata.num_rows, path.name)
        return file.read(names).select(names)


def file_digest(path: Path) -> str:
    """The file's SHA-256; for a folder, that of its Parquet files' names and digests."""
    if not path.is_dir():
        return sha256_of(path)
    lines = [f"{sha256_of(each)}  {each.relative_to(path).as_posix()}\n" for each in _files_in(path)]
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _files_in(folder: Path) -> list[Path]:
    """The Parquet files in the order of their names, without hidden ones. Hive gives them no ending."""
    if any(any(folder.glob(log)) for log in _TRANSACTION_LOGS):
        raise InputError(
            f'The folder "{folder.name}" is a Delta, Hudi or Iceberg table, whose files also hold rows that were '
            "deleted or replaced. Export its current rows as Parquet."
        )
    files = [
        each
        for each in sorted(folder.rglob("*"), key=Path.as_posix)
        if each.is_file()
        and not any(part.startswith((".", "_")) for part in each.relative_to(folder).parts)
        and (each.suffix.lower() in _SUFFIXES or _starts_as_parquet(each))
    ]
    if not files:
        raise InputError(f'The folder "{folder.name}" holds no Parquet files. Name a file, or a folder that does.')
    return files


def _starts_as_parquet(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def parquet_dataset(path: Path) -> Any:
    """A pyarrow dataset with every file's columns. A folder named like year=2024 adds that column."""
    import pyarrow.dataset as ds

    # pandas tells Arrow about its periods and intervals when it first hands one over.
    pa.array(pd.array([], dtype="period[D]"))
    with refusing_parquet(path):
        files = [str(each) for each in (_files_in(path) if path.is_dir() else [path])]
        schemas = [part.physical_schema for part in ds.dataset(files, format="parquet").get_fragments()]
        stored = pa.unify_schemas(schemas, promote_options="permissive")
        if not path.is_dir():
            return ds.dataset(files, stored, "parquet")
        keys = _partition_keys(files, path, stored)
        schema = pa.unify_schemas([stored, keys])
        partitioning = ds.partitioning(keys, flavor="hive")
        return ds.dataset(files, schema, "parquet", partitioning=partitioning, partition_base_dir=str(path))


def _partition_keys(files: list[str], folder: Path, stored: pa.Schema) -> pa.Schema:
    """The columns that folders' names add. They are numbers only where no spelling is lost: dept=01 is text."""
    values: dict[str, set[str]] = {}
    for file in files:
        for part in Path(file).relative_to(folder).parts[:-1]:
            name, is_key, value = part.partition("=")
            if is_key:
                values.setdefault(unquote(name), set()).add(value)

    def type_of(name: str) -> pa.DataType:
        if name in stored.names:
            return stored.field(name).type
        present = values[name] - {"__HIVE_DEFAULT_PARTITION__"}
        return pa.int64() if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", each) for each in present) else pa.string()

    return pa.schema({name: type_of(name) for name in values})


def gap_dtypes(dataset: Any, names: Iterable[str]) -> dict[str, Any]:
    """The dtype of each column of integers or truth values that has a gap somewhere, for batches that have none.

    The files' own statistics answer this, where they have them.
    """
    import pyarrow.dataset as ds

    found = {}
    for name in names:
        kind, field = dataset.schema.field(name).type, ds.field(name)
        if (pa.types.is_integer(kind) or pa.types.is_boolean(kind)) and dataset.count_rows(field.is_null()):
            large = field > pa.scalar(EXACT_IN_A_FLOAT, kind) if kind.bit_width == 64 else None
            large = large | (field < -EXACT_IN_A_FLOAT) if kind == pa.int64() else large
            found[name] = gap_dtype(kind, large is not None and dataset.count_rows(large) > 0)
    return found
