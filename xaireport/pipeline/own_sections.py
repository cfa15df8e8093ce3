"""Reads a section of the user's own: its Markdown, its pictures, and tables and figures from Python."""

import io
import re
from datetime import datetime, time
from pathlib import PurePosixPath
from textwrap import dedent
from typing import Any

import pandas as pd
from pandas.api import types

from xaireport.errors import InputError, collecting, refuse_if_any
from xaireport.evidence.sections import Exhibit, OwnSection
from xaireport.limits import require_within
from xaireport.paths import Confines
from xaireport.render.look import MAX_LOGO_BYTES, PICTURE_DPI, picture_uri
from xaireport.render.markdown import address_of, opening_title, parsed
from xaireport.render.markdown_source import with_numbered_notes, without_comments
from xaireport.spec.sections import SectionSpec
from xaireport.text import decoded_text

_MAX_CHARACTERS = 200_000
_MAX_PICTURES = 40
_MAX_CELLS = 10_000
_MAX_COLUMNS = 30
_MARKDOWN_FILES = (".md", ".markdown", ".txt")
# Word and some keyboards put a no-break space there, which Markdown does not take for a space.
_MARK_BEFORE_HARD_SPACE = re.compile(r"(?m)^( *(?:#{1,6}|[-*+>]|\d+[.)]))\xa0")
_UNREAD_PICTURE = re.compile(r"!\[[^\]\n]{0,300}\]\([^)\n]{1,300}\.(png|jpe?g|gif|webp|svg)\)", re.IGNORECASE)


def own_section(key: str, spec: SectionSpec, confines: Confines, title: str | None = None) -> OwnSection:
    """The section with all that it shows. Without a title, it takes its opening heading, or else `title`."""
    pictures: dict[str, str] = {}
    parts = [_part(caption, each, pictures) for caption, each in _items(spec, confines)]
    texts = [each for each in parts if isinstance(each, str)]
    require_within(sum(map(len, texts)), _MAX_CHARACTERS, "it", "characters", "Divide it into several sections.")
    if spec.sources and not any(isinstance(each, Exhibit) or each.strip() for each in parts):
        raise InputError("it is empty. Write something, or remove the section.")
    trees = list(map(parsed, texts))
    nodes = [node for tree in trees for node in tree.walk()]
    cells = sum(each.table.size for each in parts if isinstance(each, Exhibit))
    cells += sum(node.type == "td" for node in nodes)
    require_within(cells, _MAX_CELLS, "it", "cells in tables", "Show a summary.")
    for node in nodes:
        if node.type == "text" and (found := _UNREAD_PICTURE.search(node.content)):
            raise InputError(f"{found[0]} is not read as a picture. Put a path with spaces between < and >.")
    addresses = [address_of(node) for node in nodes if node.type == "image"]
    require_within(len(addresses), _MAX_PICTURES, "it", "pictures", "Divide it into several sections.")
    problems: list[str] = []
    for address in dict.fromkeys(each for each in addresses if each not in pictures):
        with collecting(problems):
            pictures[address] = _picture(address, spec.file or "", confines)
    refuse_if_any(problems)
    opening = opening_title(trees[0]) if parts and isinstance(parts[0], str) else None
    if not (title := (spec.title or "").strip() or title or opening):
        raise InputError('it has no title. Add title = "...", or open it with a heading.')
    return OwnSection(key=key, title=title, parts=tuple(parts), pictures=pictures)


def _items(spec: SectionSpec, confines: Confines) -> list[tuple[str, Any]]:
    """The section's content, each item with its caption."""
    if spec.file is not None:
        if PurePosixPath(spec.file).suffix.lower() not in _MARKDOWN_FILES:
            raise InputError(f'"{spec.file}" is not a Markdown file. Save it as text, with a name ending in .md.')
        content = confines.read(spec.file, "The file", 4 * _MAX_CHARACTERS)
        return [("", decoded_text(content, spec.file).text)]
    given = spec.text if spec.content is None else spec.content
    items: list[Any] = [] if given is None else given if isinstance(given, list) else [given]
    return [each if _is_captioned(each) else ("", each) for each in items]


def _is_captioned(item: object) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str) and not isinstance(item[1], str)


def _part(caption: str, item: Any, pictures: dict[str, str]) -> str | Exhibit:
    """One item as it is stored. A figure is added to `pictures`, and becomes the Markdown that shows it."""
    if isinstance(item, str):
        text = with_numbered_notes(without_comments(dedent(re.sub(r"\r\n?", "\n", item)))).strip("\n")
        return _MARK_BEFORE_HARD_SPACE.sub(r"\1 ", text)
    if type(item).__module__.partition(".")[0] in ("pandas", "polars", "pyarrow"):
        from xaireport.data.tables import as_pandas

        item = item.to_frame() if isinstance(item, pd.Series) else item
        return _exhibit(caption, item if isinstance(item, pd.DataFrame) else as_pandas(item))
    if not hasattr(figure := getattr(item, "figure", item), "savefig"):
        raise InputError(
            f"its content holds a {type(item).__name__}. Give a list of Markdown, DataFrames and matplotlib "
            "figures; the last two may also come as (caption, item)."
        )
    png, address = io.BytesIO(), f"figure:{len(pictures) + 1}"
    figure.savefig(png, format="png", dpi=PICTURE_DPI, bbox_inches="tight")
    pictures[address] = picture_uri(png.getvalue(), address)
    return "![{}]({})".format(re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(caption.split())), address)


def _exhibit(caption: str, table: pd.DataFrame) -> Exhibit:
    """The table with plain names and cells. Its index is kept, unless that only numbers the rows."""
    require_within(table.size, _MAX_CELLS, "a table", "cells", "Show a summary.")
    require_within(table.shape[1], _MAX_COLUMNS, "a table", "columns", "Show fewer, or turn it on its side.")
    has_index = any(table.index.names) or not _numbers_rows(table.index)
    labels = [table.index.get_level_values(level) for level in range(table.index.nlevels * has_index)]
    given = [*labels, *(column for _, column in table.items())]
    columns: dict[str, pd.Series] = {}
    for column in (pd.Series(each.array, name=each.name) for each in given):
        name = " ".join(map(str, column.name)).strip() if isinstance(column.name, tuple) else str(column.name)
        name = "" if column.name is None else name
        while not name or name in columns:
            name += " "
        is_plain = types.is_numeric_dtype(column) and not types.is_complex_dtype(column)
        columns[name] = column if is_plain else pd.Series(list(map(_as_text, column)), dtype=object)
    return Exhibit(caption=caption, table=pd.DataFrame(columns), labels=len(labels))


def _numbers_rows(index: pd.Index) -> bool:
    """Whether the index counts from 0 without a gap, in any order, as that of a sorted or stacked table does."""
    return types.is_integer_dtype(index) and set(index) == set(range(index.nunique()))


def _as_text(cell: Any) -> str | None:
    if types.is_scalar(cell) and pd.isna(cell):
        return None
    return str(cell.date() if isinstance(cell, datetime) and cell.time() == time() else cell)


def _picture(address: str, file: str, confines: Confines) -> str:
    """A picture's data URI. Its path starts from the folder of the `file` that shows it."""
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+:|//", address):
        raise InputError(
            f'The picture "{address[:80]}" is not a file, and documents load nothing. Save it beside the text.'
        )
    path = (PurePosixPath(file).parent / address).as_posix()
    return picture_uri(confines.read(path, "The picture", MAX_LOGO_BYTES), path)
