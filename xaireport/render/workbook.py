"""Tables as an Excel workbook in which text stays text, and which loses nothing to Excel's limits."""

import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import count
from typing import Any

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.utility import quote_sheetname

_MAX_ROWS = 1_048_575
"""Below the row of headings."""
_MAX_COLUMNS = 16_384
_MAX_CHARACTERS = 32_767
_MAX_NAME = 31
_MAX_EXACT = 10**15
"""Excel keeps fifteen digits."""
_PIECE = 16_000
"""So many characters fit a cell even if Excel counts each twice, as it does emoji."""
_WIDEST = 60
_CONTENTS, _LONG_TEXTS = "Contents", "Long texts"


@dataclass(frozen=True)
class Sheet:
    """One table. `about` describes it in the contents. `formats` holds number formats by column, as "0.0%"."""

    name: str
    table: pd.DataFrame
    about: str = ""
    formats: Mapping[str, str] = field(default_factory=dict)


def workbook(
    sheets: Sequence[Sheet], title: str, created: datetime, facts: Mapping[str, str] | None = None
) -> bytes:
    """The tables as an .xlsx file. Equal arguments give equal bytes.

    With `facts`, even empty ones, a contents sheet comes first, and states them under the title. A table too
    large for a sheet continues on further ones, and a text too long for a cell on the sheet "Long texts".
    """
    stream = io.BytesIO()
    with Workbook(stream, {"in_memory": True, "remove_timezone": True}) as book:
        book.set_properties({"title": "".join(filter(str.isprintable, title))[:255], "created": created})
        writer = _Writer(book)
        contents = book.add_worksheet(_CONTENTS) if facts is not None else None
        for sheet in sheets:
            writer.add(sheet)
        if writer.pieces:
            pieces = pd.DataFrame(writer.pieces, columns=["text", "part", "content"])
            writer.add(
                Sheet(_LONG_TEXTS, pieces, "The texts that are too long for one cell, in parts."), _LONG_TEXTS
            )
        if facts is not None:
            writer.list_contents(contents, title, facts)
    return stream.getvalue()


class _Writer:
    def __init__(self, book: Workbook) -> None:
        self.pieces: list[tuple[int, int, str]] = []
        self._book, self._listed = book, list[tuple[str, int, str]]()
        # Excel keeps "History" for itself.
        self._taken = {name.lower() for name in (_CONTENTS, _LONG_TEXTS, "History")}
        # The format "@" keeps a text from becoming a number or a formula when someone edits its cell.
        self._text = book.add_format({"num_format": "@"})
        self._day = book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#f2f5f8", "num_format": "@"})

    def add(self, sheet: Sheet, reserved_name: str | None = None) -> None:
        for table, note in _parts(sheet.table):
            name = reserved_name or self._free_name(sheet.name)
            whole_name = "" if name == sheet.name else f"{sheet.name}{note}. "
            self._listed.append((name, len(table), (whole_name + sheet.about).strip()))
            page = self._book.add_worksheet(name)
            for column, (heading, cells) in enumerate(table.items()):
                values, pattern = cells.tolist(), sheet.formats.get(str(heading))
                style = self._book.add_format({"num_format": pattern}) if pattern else None
                self._write_text(page, 0, column, str(heading), self._heading)
                for row, value in enumerate(values, 1):
                    self._write(page, row, column, value, style)
                widest = max((len(value) for value in values if isinstance(value, str)), default=0)
                page.set_column(column, column, min(_WIDEST, max(11, widest + 1, len(str(heading)) + 4)))
            page.freeze_panes(1, 0)
            page.repeat_rows(0)
            if table.size:
                page.autofilter(0, 0, len(table), table.shape[1] - 1)

    def list_contents(self, page: Any, title: str, facts: Mapping[str, str]) -> None:
        self._write_text(page, 0, 0, title[:_PIECE], self._book.add_format({"bold": True, "font_size": 14}))
        for row, fact in enumerate(facts.items(), 1):
            for column, text in enumerate(fact):
                self._write_text(page, row, column, text[:_PIECE], self._text)
        first = len(facts) + 2
        page.write_row(first, 0, ["Sheet", "Rows", "Content"], self._heading)
        number = self._book.add_format({"num_format": "#,##0", "align": "left"})
        for row, (name, rows, about) in enumerate(self._listed, first + 1):
            page.write_url(row, 0, f"internal:{quote_sheetname(name)}!A1", string=name)
            page.write_number(row, 1, rows, number)
            self._write_text(page, row, 2, about[:_PIECE], self._text)
        for column, width in enumerate((_MAX_NAME, 11, 110)):
            page.set_column(column, column, width)
        page.hide_gridlines(2)

    def _free_name(self, wanted: str) -> str:
        """The nearest name that Excel allows and that no sheet has yet, whatever the case."""
        allowed = re.sub(r"[\[\]:*?/\\'\x00-\x1f\U00010000-\U0010ffff]", "_", wanted).strip() or "Table"
        endings = (f" ({number})" if number > 1 else "" for number in count(1))
        names = (allowed[: _MAX_NAME - len(ending)] + ending for ending in endings)
        name = next(name for name in names if name.lower() not in self._taken)
        self._taken.add(name.lower())
        return name

    def _write(self, page: Any, row: int, column: int, value: Any, style: Any) -> None:
        value = value.item() if hasattr(value, "item") else value
        if pd.isna(value) is True or value == "":
            return
        if isinstance(value, bool):
            page.write_boolean(row, column, value)
        elif (isinstance(value, float) and math.isfinite(value)) or (
            isinstance(value, int) and abs(value) < _MAX_EXACT
        ):
            page.write_number(row, column, value, style)
        elif isinstance(value, date) and value.year > 1900:
            has_time = isinstance(value, datetime) and value.time() != datetime.min.time()
            page.write_datetime(row, column, value, self._moment if has_time else self._day)
        else:
            self._write_text(page, row, column, str(value), self._text)

    def _write_text(self, page: Any, row: int, column: int, text: str, style: Any) -> None:
        if len(text) > _PIECE and len(text.encode("utf-16-le")) > 2 * _MAX_CHARACTERS:
            number = self.pieces[-1][0] + 1 if self.pieces else 1
            starts = range(0, len(text), _PIECE)
            self.pieces += [(number, part, text[start : start + _PIECE]) for part, start in enumerate(starts, 1)]
            text = f'{text[:_PIECE]} … (whole as text {number} on the sheet "{_LONG_TEXTS}")'
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and write it unescaped.
            page.write_rich_string(row, column, text[0], text[1], text[2:], style)
        else:
            page.write_string(row, column, text, style)


def _parts(table: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, str]]:
    """The table in blocks that each fit a sheet, with the words that say which block it is."""
    rows, columns = table.shape
    for top in range(0, max(rows, 1), _MAX_ROWS):
        for left in range(0, max(columns, 1), _MAX_COLUMNS):
            note = f", from row {top + 1:,}" * bool(top) + f", from column {left + 1:,}" * bool(left)
            yield table.iloc[top : top + _MAX_ROWS, left : left + _MAX_COLUMNS], note
