"""CSV and TSV files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from xaireport import limits
from xaireport.data.formats.common import HEAD_ROWS, header_row, refusing, sha256_of
from xaireport.data.parsing import Decimal, decimal_mark, tidy
from xaireport.data.source import Source
from xaireport.errors import InputError
from xaireport.spec.data import FileSpec
from xaireport.text import read_text

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_LAST_LINE = "\uffff"
"""Is put after the file's own lines. It turns up inside a cell if a quote is still open there."""


@dataclass(frozen=True)
class _Delimited:
    """A text file's `content` as UTF-8 with plain line ends. `padded` says that a space stands before quotes."""

    path: Path
    content: bytes
    separator: str
    padded: bool
    encoding: str
    encoding_assumed: bool

    @property
    def separators(self) -> str:
        return _SEPARATORS.get(self.separator, f'"{self.separator}"')

    def rows(self) -> Iterator[list[str]]:
        """Each row's cells. A stray quote, which would join the rows after it into one cell, is refused."""
        lines = io.TextIOWrapper(io.BytesIO(self.content), "utf-8", newline="\n")
        reader = csv.reader(chain(lines, [_LAST_LINE]), delimiter=self.separator, skipinitialspace=self.padded)
        number = lines_read = usual_width = 0
        try:
            for number, row in enumerate(reader, 1):
                if row and row[-1].endswith(_LAST_LINE):
                    if row == [_LAST_LINE]:
                        return
                    raise self._stray_quote(number, "is never closed")
                if reader.line_num > lines_read + 1 and self._joins_rows(row, usual_width):
                    joined = reader.line_num - lines_read
                    raise self._stray_quote(number, f"joins {joined:,} lines that look like rows into one")
                lines_read = reader.line_num
                usual_width = max(usual_width, len(row))
                yield row
        except csv.Error as error:
            reason = f"runs on for more than {csv.field_size_limit():,} characters"
            raise self._stray_quote(number + 1, reason) from error

    def is_a_grid(self, width: int) -> bool:
        """Whether each line is a row of `width` cells, with its quotes closed and something in it.

        Most files are, and this tells so in a fraction of the time that going through `rows` takes.
        """
        separator = self.separator.encode()
        blank_line = rb'\n[ \t"\xc2\xa0%s]*(?:\n|(?<!\n)\Z)' % re.escape(separator)
        if len(separator) > 1 or re.search(blank_line, self.content):
            return False
        content = np.frombuffer(self.content, np.uint8)
        line_ends = np.append(np.flatnonzero(content[:-1] == ord("\n")), len(content))
        quotes, separators = np.flatnonzero(content == ord('"')), np.flatnonzero(content == ord(separator))
        if len(quotes):
            separators = separators[np.searchsorted(quotes, separators) % 2 == 0]
        cells = np.diff(np.searchsorted(separators, line_ends), prepend=0) + 1
        return bool((cells == width).all() and not (np.searchsorted(quotes, line_ends) % 2).any())

    def _joins_rows(self, row: list[str], width: int) -> bool:
        """Whether most lines of a row would be whole rows by themselves, as those of an address are not."""
        lines = [line for line in self.separator.join(row).split("\n") if line]
        if any(re.match(r"Length: \d+, dtype: |Categories \(\d+, ", line) for line in lines):
            # An array that pandas wrote into one cell, as it does with a scorecard's bins of levels.
            return False
        separators = max((width if width > 1 else len(row)) - 1, 1)
        whole = sum(line.count(self.separator) >= separators for line in lines)
        return whole > max(len(lines) / 2, 1)

    def _stray_quote(self, row: int, reason: str) -> InputError:
        return InputError(
            f"{self.path.name}: a quote in row {row} opens a cell that {reason}. Remove the stray quote; to keep "
            'one, write it twice inside a quoted cell, as in "17"" wheels".'
        )


def _open(path: Path, encoding: str | None) -> _Delimited:
    import clevercsv

    with refusing(path, "text"):
        limits.require_within(path.stat().st_size, limits.TEXT_BYTES, path.name, "bytes", "Save it as Parquet.")
    decoded = read_text(path, encoding)
    text = decoded.text.replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise InputError(f"{path.name} is empty. Check the export that wrote it.")
    if "\0" in text:
        raise InputError(
            f"{path.name} is not text that holds a table. Save it as CSV, Excel or Parquet, with that ending; "
            "for UTF-16 without a byte-order mark, set data.encoding."
        )
    head = "\n".join(text[:50_000].split("\n")[:50])
    if declared := re.match(r'"?sep=(.)"?\n', text):
        text, separator = text[declared.end() :], declared[1]
    else:
        dialect = clevercsv.Sniffer().sniff(head, delimiters=list(_SEPARATORS))
        separator = (dialect and dialect.delimiter) or ","
    padded = bool(re.search(f'{re.escape(separator)} +"(?!{re.escape(separator)}|\n)', text))
    return _Delimited(path, text.encode(), separator, padded, decoded.encoding, decoded.assumed)


def text_cells(path: Path) -> list[list[str]]:
    return [[tidy(cell) for cell in row] for row in _open(path, None).rows()]


def text_source(path: Path, spelling: FileSpec, names: Sequence[str]) -> Source:
    """A text file as a source of text cells. Its header is the early row that holds the most of `names`."""
    file = _open(path, spelling.encoding)
    head = [[tidy(cell) for cell in row] for row in islice(file.rows(), HEAD_ROWS)]
    start, _ = header_row(head, names)
    header = head[start]
    width = max((position + 1 for position, name in enumerate(header) if name), default=0)
    empty_rows = cache(lambda: [] if file.is_a_grid(width) else _empty_rows(file, start + 1, width))

    def fetch(positions: list[int]) -> pd.DataFrame:
        empty = empty_rows()
        with refusing(path, "a table", pd.errors.ParserError):
            frame = pd.read_csv(
                # A first line of the full width keeps pandas from taking its measure from a title.
                io.BytesIO((file.separator * width + "\n").encode() + file.content),
                sep=file.separator,
                header=0,
                names=range(width + 1),
                usecols=positions,
                index_col=False,
                dtype="str",
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=file.padded,
            )
        frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1)).iloc[start + 1 :]
        return (frame.drop(index=empty) if empty else frame)[positions]

    return Source(
        path.name,
        tuple(header[:width]),
        fetch,
        lambda: sha256_of(path),
        spelling,
        needs_parsing=True,
        usual_decimal=_usual_decimal(head[start + 1 :], file.separator),
        read_as=f"{file.encoding} text, separated by {file.separators}",
        encoding_assumed=file.encoding_assumed,
    )


def _usual_decimal(rows: list[list[str]], separator: str) -> Decimal | None:
    """The decimal mark that the first rows show; failing that, a point in a file separated by commas."""
    cells = pd.Series([cell for row in rows for cell in row], dtype="str")
    points = separator == "," and not cells.str.fullmatch(r"-?\d+,\d+").any()
    return decimal_mark(cells) or ("." if points else None)


def _empty_rows(file: _Delimited, header: int, width: int) -> list[int]:
    """The numbers of the empty rows below the header. Rows whose cells may have slipped are refused."""
    empty, overlong = [], []
    lengths, first_of_length = Counter[int](), dict[int, int]()
    number = last_length = 0
    ends_in_a_gap = False
    for number, row in enumerate(islice(file.rows(), header, None), header + 1):
        if not (row and row[0].strip()) and not "".join(row).strip():
            empty.append(number)
            continue
        if (length := len(row)) != last_length:
            first_of_length.setdefault(last_length := length, number)
        lengths[length] += 1
        if length > width and "".join(row[width:]).strip():
            overlong.append(number)
        elif length == width and not row[-1]:
            ends_in_a_gap = True
    if overlong:
        raise _overlong(file, overlong[0], len(overlong))
    usual = max(lengths, key=lengths.__getitem__, default=width)
    if usual == width and ends_in_a_gap and (longer := [each for each in lengths if each > width]):
        # The cell that was pushed past the header happens to be empty.
        raise _overlong(file, min(map(first_of_length.__getitem__, longer)), sum(lengths[each] for each in longer))
    if shorter := [each for each in lengths if each < width]:
        first = min(map(first_of_length.__getitem__, shorter))
        # Some programs leave out the empty cells at the end of a row. Then no row ends in one.
        if ends_in_a_gap or (first == number and not file.content.endswith(b"\n")):
            raise InputError(
                f"{file.path.name}: row {first} has fewer cells than the header "
                f"({sum(lengths[each] for each in shorter):,} such in all). Remove it if it is a note; else look "
                "for a lost separator, a stray quote or line break, or a file that was cut off."
            )
    return empty


def _overlong(file: _Delimited, first: int, count: int) -> InputError:
    return InputError(
        f"{file.path.name}: row {first} has more cells than the header ({count:,} such in all). Put quotes around "
        f"values that hold {file.separators}, or give the last column a name."
    )
