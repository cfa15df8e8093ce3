"""Tables as CSV, and the files of tables/ that a document names and therefore has to carry."""

import re
from collections.abc import Callable, Container

import pandas as pd
from pandas.api import types

from xaireport.evidence.base import Result
from xaireport.evidence.document import Evidence

_NAMED_FILE = re.compile(r"(?<![\w./-])(?:tables/)?(?P<name>[a-z_0-9]+\.csv)\b(?![^<>]*>)")

# Elsewhere such a name is the user's own file: a table of data may well be called grades.csv.
_REMARK = re.compile(
    r"""<(figcaption|caption|p(?= class="(?:caption|note|reading)"))\b.*?</\1>|\btables/\w+\.csv""", re.DOTALL
)
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def _as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8, with the shortest digits that read back as the same number. An undefined value is an empty cell."""
    safe = pd.DataFrame(
        {
            _as_text(name): column
            if types.is_numeric_dtype(column)
            else pd.Series([_as_text(cell) for cell in column], index=column.index, dtype=object)
            for name, column in table.items()
        }
    )
    # With this line ending the writer also quotes a lone carriage return, which would otherwise start a row.
    return safe.to_csv(index=False, lineterminator="\r\n").encode()


def named_files(page: str, evidence: Evidence) -> dict[str, bytes]:
    """The files of tables/ that the page's captions and notes name."""
    names = {found["name"] for remark in _REMARK.finditer(page) for found in _NAMED_FILE.finditer(remark[0])}
    # A result that adds to several files may add to any.
    sources = [
        each for each in evidence.results if f"{each.csv}.csv" in names or type(each).tables is not Result.tables
    ]
    tables = evidence.model_copy(update={"results": tuple(sources)}).tables() if names else {}
    return {f"{name}.csv": to_csv(table) for name, table in tables.items() if f"{name}.csv" in names}


def with_mentions(page: str, files: Container[str], mention: Callable[[str], str]) -> str:
    """The page with `mention(name)` wherever a caption or note names one of the `files`."""

    def replaced(found: re.Match[str]) -> str:
        return mention(found["name"]) if found["name"] in files else found[0]

    return _REMARK.sub(lambda remark: _NAMED_FILE.sub(replaced, remark[0]), page)
