"""Opens a table's file with the reader that its name calls for."""

from collections.abc import Callable, Sequence
from pathlib import Path

from xaireport.data.formats import delimited, parquet, statistical, workbook
from xaireport.data.formats.parquet import file_digest as file_digest
from xaireport.data.source import Source
from xaireport.errors import InputError
from xaireport.spec.data import FileSpec


def open_source(path: Path, spelling: FileSpec, names: Sequence[str]) -> Source:
    """The table at `path`. In a text file or a workbook, the header is the row that holds the most of `names`."""
    if not str(path).isprintable() and not path.exists():
        raise InputError(
            f"{path.name!r} does not exist. In double quotes a backslash starts an escape such as \\n: write a "
            "Windows path in single quotes, or with forward slashes."
        )
    if not path.exists():
        raise InputError(f'"{path}" does not exist. Correct the path; in audit.toml it starts from that file.')
    if parquet.is_parquet(path):
        return parquet.parquet_source(path)
    if path.suffix.lower() in statistical.READERS:
        return statistical.statistical_source(path, spelling)
    if path.suffix.lower() in workbook.SUFFIXES:
        return workbook.workbook_source(path, spelling, names)
    return delimited.text_source(path, spelling, names)


def read_cells(path: Path, is_header: Callable[[list[str]], object] = any) -> list[list[str]]:
    """Every row of a small text file as tidy text; of a workbook, those of the sheet on which a row `is_header`."""
    if path.suffix.lower() in workbook.SUFFIXES:
        return workbook.workbook_cells(path, is_header)
    return delimited.text_cells(path)
