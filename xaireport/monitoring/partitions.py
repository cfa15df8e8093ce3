"""New data as partitions that can be read one batch at a time, here or on another machine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from xaireport.data.formats.parquet import gap_dtypes, is_parquet, parquet_dataset, refusing_parquet
from xaireport.data.source import Source, frame_source
from xaireport.data.tables import arrow_frame
from xaireport.errors import InputError

BATCH_ROWS = 500_000
_BATCH_CELLS = 5_000_000


@dataclass(frozen=True)
class InMemory:
    """A text file, a workbook or a DataFrame. It is typed as a whole, as one row can settle the spelling."""

    source: Source
    first_row = 1

    def batches(self) -> Iterator[Source]:
        yield self.source


@dataclass(frozen=True)
class RowGroup:
    """One row group of a Parquet file. `keys` are the columns that its folders' names give it."""

    file: str
    number: int
    keys: dict[str, Any]


@dataclass(frozen=True)
class RowGroups:
    """Consecutive row groups, read to `schema`. Rows are numbered on through the files, in their names' order."""

    path: Path
    schema: pa.Schema
    gap_dtypes: dict[str, Any]
    groups: tuple[RowGroup, ...]
    first_row: int
    batch_rows: int

    def batches(self) -> Iterator[Source]:
        first_row = self.first_row
        for table in self._tables():
            rows = table.num_rows
            frame = arrow_frame(table, self.gap_dtypes, use_up=True)
            yield replace(frame_source(frame, self.path.name, first_row), read_as="Parquet")
            first_row += rows

    def _tables(self) -> Iterator[pa.Table]:
        """Tables of `batch_rows`, and the rest, so that neither overhead nor memory depends on the row groups."""
        waiting: list[pa.RecordBatch] = []
        with refusing_parquet(self.path):
            for batch in self._record_batches():
                waiting.append(batch)
                if (excess := sum(map(len, waiting)) - self.batch_rows) > 0:
                    waiting[-1], rest = batch[: len(batch) - excess], batch[len(batch) - excess :]
                    yield pa.Table.from_batches(waiting)
                    waiting = [rest]
        yield pa.Table.from_batches(waiting)

    def _record_batches(self) -> Iterator[pa.RecordBatch]:
        # Arrow's dataset scanner would do this, but it decodes a whole row group ahead of a slow consumer.
        for (name, keys), groups in groupby(self.groups, attrgetter("file", "keys")):
            with pq.ParquetFile(name, buffer_size=2**20, pre_buffer=False) as file:
                stored = [column for column in self.schema.names if column in file.schema_arrow.names]
                for batch in file.iter_batches(self.batch_rows, [each.number for each in groups], stored):
                    columns = [
                        batch[field.name].cast(field.type)
                        if field.name in stored
                        else pa.repeat(pa.scalar(keys.get(field.name), field.type), len(batch))
                        for field in self.schema
                    ]
                    yield pa.RecordBatch.from_arrays(columns, schema=self.schema)


Partition = InMemory | RowGroups


def batch_rows(columns: int) -> int:
    return min(BATCH_ROWS, _BATCH_CELLS // columns)


def partitions_of(data: Path | pd.DataFrame, source: Source, names: Sequence[str]) -> list[Partition]:
    """The data in pieces that read only the named columns. The first batch is whole, however the files are cut."""
    columns = dict.fromkeys(source.header[position] for position in source.positions(names).values())
    if isinstance(data, pd.DataFrame) or not is_parquet(data):
        return [InMemory(source)]
    dataset, size = parquet_dataset(data), batch_rows(len(columns))
    pieces: list[tuple[int, list[RowGroup]]] = []
    before = 0
    with refusing_parquet(data):
        gaps = gap_dtypes(dataset, columns)
        for file in dataset.get_fragments():
            keys = ds.get_partition_keys(file.partition_expression)
            for group in filter(attrgetter("num_rows"), file.row_groups):
                if not pieces or (before >= size and before + group.num_rows - pieces[-1][0] > size):
                    pieces.append((before, []))
                pieces[-1][1].append(RowGroup(file.path, group.id, keys))
                before += group.num_rows
    if not pieces:
        raise InputError(f"{source.name} has column names but no rows. Check the export that wrote it.")
    schema = pa.schema(
        [dataset.schema.field(name).with_nullable(True) for name in columns], dataset.schema.metadata
    )
    return [RowGroups(data, schema, gaps, tuple(groups), start + 1, size) for start, groups in pieces]
