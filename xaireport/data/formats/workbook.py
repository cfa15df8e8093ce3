"""Workbooks of Excel and LibreOffice."""

import re
import struct
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from datetime import date, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas as pd

from xaireport import limits
from xaireport.data.features import level_label
from xaireport.data.formats.common import HEAD_ROWS, header_row, refusing, sha256_of
from xaireport.data.formats.mending import UNCALCULATED, Places, mended_workbook
from xaireport.data.parsing import decimal_mark, tidy
from xaireport.data.source import Source, first_rows
from xaireport.errors import InputError, listing, suggestion
from xaireport.evidence.wording import counted
from xaireport.spec.data import FileSpec

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

SheetRows = dict[int, list[Any]]
"""The rows that hold something, by the numbers that a spreadsheet shows. All are of one length."""


def workbook_cells(path: Path, is_header: Callable[[list[str]], object]) -> list[list[str]]:
    """The rows, as tidy text, of the one sheet that has a header; none if no sheet has."""
    sheets = {
        name: rows
        for name, rows in _sheets(path, None)
        if any(is_header(list(map(level_label, row))) for row in islice(rows.values(), HEAD_ROWS))
    }
    if len(sheets) > 1:
        raise InputError(f"{path.name} has such a table on the sheets {listing(sheets)}. Keep one, or join them.")
    rows = next(iter(sheets.values()), {})
    _require_results(path.name, pd.Index([number for number, row in rows.items() if UNCALCULATED in row]))
    cells = {number: [tidy(level_label(cell)) for cell in row] for number, row in rows.items()}
    empty: list[str] = []
    return [cells.get(number, empty) for number in range(1, max(rows, default=0) + 1)]


def workbook_source(path: Path, spelling: FileSpec, names: Sequence[str]) -> Source:
    """The sheet that the settings name, or else the one that holds the most of `names`, as a source."""
    sheet, rows, start = _sheet_with(names, path, spelling.sheet)
    header, body = list(rows.values())[start], dict(islice(rows.items(), start + 1, None))
    width = max(position + 1 for position, cell in enumerate(header) if _is_filled(cell))
    # A remark beside or far below the table is no row of it.
    body = {number: row for number, row in body.items() if any(map(_is_filled, row[:width]))}
    headings, numbers = tuple(tidy(level_label(cell)) for cell in header[:width]), pd.Index(list(body))

    def column(position: int) -> pd.Series:
        cells, where = [row[position] for row in body.values()], f'{path.name}: column "{headings[position]}"'
        if (typed := _typed(cells)).dtype == "str":
            _require_results(where, numbers[typed == UNCALCULATED])
            _require_one_date_order(where, cells)
        return typed

    texts = [cell for row in islice(body.values(), HEAD_ROWS) for cell in row if isinstance(cell, str)]
    return Source(
        path.name,
        headings,
        lambda positions: pd.DataFrame({each: column(each) for each in positions}).set_axis(numbers),
        lambda: sha256_of(path),
        spelling,
        needs_parsing=True,
        usual_decimal=decimal_mark(pd.Series(texts, dtype="str")),
        read_as=f'workbook, sheet "{sheet}"',
    )


def _sheet_with(names: Sequence[str], path: Path, wanted: str | None) -> tuple[str, SheetRows, int]:
    """The one sheet that holds the most of the names: its name, its rows, and the header's position among them."""
    best, most, rivals = None, -1, list[str]()
    for sheet, rows in _sheets(path, wanted):
        start, count = header_row(list(islice(rows.values(), HEAD_ROWS)), names)
        if count > most:
            best, most, rivals = (sheet, rows, start), count, []
        if count == most:
            rivals.append(sheet)
    if best is None:
        raise InputError(f"{path.name} is empty. Check the export that wrote it.")
    if len(rivals) > 1 and most:
        raise InputError(f"{path.name} has the columns on the sheets {listing(rivals)}. Name one as data.sheet.")
    return best


def _sheets(path: Path, wanted: str | None) -> Iterator[tuple[str, SheetRows]]:
    """The name and the rows of each sheet that is not empty, or of the wanted one."""
    from python_calamine import CalamineError, CalamineWorkbook

    with refusing(path, "a workbook", CalamineError, zipfile.BadZipFile, zlib.error, ParseError, struct.error):
        size = path.stat().st_size
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
        limits.require_within(size, limits.WORKBOOK_BYTES, path.name, "bytes unpacked", "Save it as Parquet.")
        content, closed_up = mended_workbook(path)
        content.seek(0)
        with CalamineWorkbook.from_filelike(content) as book:
            names = book.sheet_names
            if wanted is not None and wanted not in names:
                raise InputError(f'{path.name} has no sheet "{wanted}". {suggestion(wanted, names)}')
            for name in names if wanted is None else [wanted]:
                places = closed_up.get(name, Places())
                if rows := _rows(book, name, places, merges=path.suffix.lower() != ".ods"):
                    yield name, rows


def _rows(book: Any, name: str, places: Places, merges: bool) -> SheetRows:
    """An error cell is its text, such as #DIV/0!, and a cell merged downwards stands in each of its rows."""
    from python_calamine import CellError

    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    if sheet.start is None:
        return {}
    rows = {
        places.rows[position] + 1: row
        for position, row in enumerate(sheet.iter_rows(preserve_errors=True))
        if row.count("") < len(row) and any(map(_is_filled, row))
    }
    for row in rows.values():
        if CellError in map(type, row):
            row[:] = [cell.value if isinstance(cell, CellError) else cell for cell in row]
    numbers, columns = list(rows), places.columns[sheet.start[1] : sheet.end[1] + 1]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        if top + 1 in rows and left in columns:
            column = columns.index(left)
            for number in numbers[bisect_left(numbers, top + 2) : bisect_right(numbers, bottom + 1)]:
                rows[number][column] = rows[top + 1][column]
    return rows


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _require_results(where: str, rows: pd.Index) -> None:
    if len(rows):
        raise InputError(
            f"{where} has a formula without a stored result in {counted(len(rows), 'row')} ({first_rows(rows)}), "
            "as programs write them. Open the workbook in a spreadsheet, recalculate it, and save it."
        )


def _require_one_date_order(where: str, cells: list[Any]) -> None:
    """Refuses a column in which a spreadsheet has swapped days and months.

    One that takes day-first dates for month-first converts those up to the twelfth, and keeps the rest as text.
    """
    dates = [cell for cell in cells if isinstance(cell, date)]
    if not dates or any(cell.day > 12 for cell in dates) or all(cell.day == cell.month for cell in dates):
        return
    parts = [re.match(r"(\d\d?)[./-](\d\d?)[./-]\d\d", cell) for cell in cells if isinstance(cell, str)]
    larger = [max(map(int, each.groups())) for each in parts if each]
    if larger and min(larger) > 12 and len(set(dates)) > 1 and any(cell.day > 1 for cell in dates):
        raise InputError(
            f"{where} holds dates up to the twelfth of a month and text for all later days, so the spreadsheet has "
            "probably swapped days and months. Import the original file again, with the order of its dates."
        )


def _typed(cells: list[Any]) -> pd.Series:
    """Cells of one type keep it. A mixed column becomes text, in which no number can be mistaken for thousands."""
    kinds = {type(cell) for cell in cells if cell != ""}
    present = pd.Series([None if cell == "" else cell for cell in cells], dtype=object)
    if kinds <= {int, float}:
        return present.astype(float)
    if all(issubclass(kind, date) for kind in kinds):
        return pd.to_datetime(present)
    if kinds <= {time, timedelta}:
        return pd.to_timedelta(present.map(lambda cell: cell.isoformat() if isinstance(cell, time) else cell))
    texts = [
        cell if isinstance(cell, str) else re.sub(r"^(-?\d+\.\d{3})$", r"\g<1>0", level_label(cell))
        for cell in cells
    ]
    return pd.Series(texts, dtype="str")
