"""Tables as CSV, and the files of tables/ that a document names and therefore has to carry."""

import re
from collections.abc import Callable, Collection, Container

import pandas as pd
from pandas.api import types

from xaireport.evidence.base import Result
from xaireport.evidence.document import Evidence
from xaireport.evidence.version_info import VersionInfo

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


def _safe_cells(column: pd.Series) -> pd.Series:
    if types.is_numeric_dtype(column):
        return column
    cells = column.tolist()
    changed = {
        cell: safe for cell in {each for each in cells if isinstance(each, str)} if (safe := _as_text(cell)) != cell
    }
    if changed:
        cells = [changed.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]
    return pd.Series(cells, index=column.index, dtype=object)


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8, with the shortest digits that read back as the same number. An undefined value is an empty cell."""
    safe = pd.DataFrame({_as_text(name): _safe_cells(column) for name, column in table.items()})
    # With this line ending the writer also quotes a lone carriage return, which would otherwise start a row.
    return safe.to_csv(index=False, lineterminator="\r\n").encode()


def table_files(
    evidence: Evidence, only: Collection[str] | None = None, version: VersionInfo | None = None
) -> dict[str, bytes]:
    """The files under tables/ by name: all, or `only` these."""
    # The table of findings draws on results of several types.
    if only is not None and "findings.csv" not in only:
        sources = [each for each in evidence.results if f"{each.csv}.csv" in only or _may_add_to_any(each)]
        evidence = evidence.model_copy(update={"results": tuple(sources) if only else ()})
    tables = {f"{name}.csv": table for name, table in evidence.tables(version).items()}
    return {name: to_csv(table) for name, table in tables.items() if only is None or name in only}


def _may_add_to_any(result: Result) -> bool:
    return type(result).tables is not Result.tables


def named_files(page: str, evidence: Evidence) -> list[str]:
    """The files of tables/ that the page's captions and notes name."""
    names = {found["name"] for remark in _REMARK.finditer(page) for found in _NAMED_FILE.finditer(remark[0])}
    there = {each.csv for each in evidence.results if not _may_add_to_any(each)}
    if names - {f"{stem}.csv" for stem in there}:
        there.update(stem for each in evidence.results if _may_add_to_any(each) for stem in each.tables())
    return sorted(names & {f"{stem}.csv" for stem in there})


def with_mentions(page: str, files: Container[str], mention: Callable[[str], str]) -> str:
    """The page with `mention(name)` wherever a caption or note names one of the `files`."""

    def replaced(found: re.Match[str]) -> str:
        return mention(found["name"]) if found["name"] in files else found[0]

    return _REMARK.sub(lambda remark: _NAMED_FILE.sub(replaced, remark[0]), page)
