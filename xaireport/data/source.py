"""A table that has been opened, from which columns are taken by name."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from xaireport import limits
from xaireport.arrays import BoolArray
from xaireport.data.parsing import Decimal, folded
from xaireport.data.tables import Table, as_pandas
from xaireport.errors import InputError, refuse_if_any, suggestion
from xaireport.evidence.inputs import Exclusion
from xaireport.spec.data import FileSpec


@dataclass(frozen=True)
class RowFilter:
    """A condition on some `columns`. `holds` takes them typed, and marks the rows to keep."""

    text: str
    columns: tuple[str, ...]
    holds: Callable[[pd.DataFrame], BoolArray]

    def exclusion(self, rows: int) -> Exclusion:
        return Exclusion(reason=f"the filter {self.text} does not hold", rows=rows, by_filter=True)


@dataclass(frozen=True)
class Source:
    """An opened table: its column names, and what is known of how it was stored.

    `fetch` returns the columns at some positions of `header`, indexed by the row numbers that the user sees.
    `file_digest` is None without a file. `spelling` holds the user's settings on how values are written, and
    `read_as` says how the file was read, for the document.

    `needs_parsing` marks a text file or a workbook, whose text cells may stand for numbers and dates.
    `usual_decimal` is the decimal mark that the rest of such a file shows. `encoding_assumed` marks text that was
    read as Windows-1252 only because it is not Unicode.

    `value_labels` holds, by a column's position, the names that SAS, Stata or SPSS give its codes.
    `saved_from_seconds` are the positions of times that pandas had in seconds, which Parquet cannot keep.
    A `filter` says which rows count; `load` still gives them all.
    """

    name: str
    header: tuple[str, ...]
    fetch: Callable[[list[int]], pd.DataFrame]
    file_digest: Callable[[], str] | None = None
    spelling: FileSpec = FileSpec()  # noqa: RUF009
    needs_parsing: bool = False
    usual_decimal: Decimal | None = None
    read_as: str | None = None
    encoding_assumed: bool = False
    value_labels: Mapping[int, Mapping[Any, str]] = field(default_factory=dict)
    saved_from_seconds: frozenset[int] = frozenset()
    filter: RowFilter | None = None

    def __post_init__(self) -> None:
        limits.require_within(len(self.header), limits.COLUMNS, self.name, "columns", "Remove the unused ones.")

    @property
    def filter_columns(self) -> tuple[str, ...]:
        return self.filter.columns if self.filter else ()

    def has(self, name: str) -> bool:
        return folded(name) in map(folded, self.header)

    def positions(self, names: Iterable[str]) -> dict[str, int]:
        """Where each name stands. Letter case and stray spaces count only if two columns differ in nothing else."""
        alike = defaultdict(list)
        for position, heading in enumerate(self.header):
            alike[folded(heading)].append(position)
        found, problems = {}, []
        for name in dict.fromkeys(names):
            candidates = alike[folded(name)]
            candidates = [each for each in candidates if self.header[each] == name] or candidates
            if len(candidates) == 1:
                found[name] = candidates[0]
            elif candidates:
                problems.append(f'{self.name} has {len(candidates)} columns "{name}". Rename all but one.')
            else:
                nearest = suggestion(name, filter(None, self.header))
                problems.append(f'{self.name} has no column "{name}". {nearest}')
        refuse_if_any(problems)
        return found

    def labels_of(self, names: Iterable[str]) -> dict[str, Mapping[Any, str]]:
        """The value labels of those of the columns that have any."""
        positions = self.positions(names) if self.value_labels else {}
        return {name: self.value_labels[at] for name, at in positions.items() if at in self.value_labels}

    def load(self, names: Sequence[str]) -> pd.DataFrame:
        """These columns as they are stored, under the names asked for."""
        positions = self.positions(names)
        distinct = sorted(set(positions.values()))
        fetched = self.fetch(distinct).set_axis(distinct, axis=1)
        if not len(fetched):
            raise InputError(f"{self.name} has column names but no rows. Check the export that wrote it.")
        require_row_count(len(fetched), self.name)
        return fetched[list(positions.values())].set_axis(list(positions), axis=1)


def first_rows(rows: pd.Index) -> str:
    """The first three row numbers, for a message: "rows 17, 204, 9811, ..."."""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:3]))}{', ...' * (len(rows) > 3)}"


def require_row_count(rows: int, name: str) -> None:
    limits.require_within(rows, limits.ROWS, name, "rows", "Audit a sample of whole groups.")


def frame_source(table: Table, name: str = "The table", first_row: int = 1) -> Source:
    """A table in memory as a source. Its index is ignored, and it is never changed."""
    frame = as_pandas(table)
    rows = pd.RangeIndex(first_row, first_row + len(frame))
    return Source(name, tuple(map(str, frame.columns)), lambda positions: frame.iloc[:, positions].set_axis(rows))
