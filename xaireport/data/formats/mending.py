"""Mends two things in a workbook before calamine reads it, as calamine has no option for either.

It sets memory aside for the whole rectangle that a sheet's cells span, so empty rows and columns are closed up
where that rectangle is mostly empty. And it gives a formula without a stored result as an empty cell, so such a
formula is replaced by a marker.
"""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from xaireport import limits
from xaireport.data.formats import binary_sheets

UNCALCULATED = "\ue000formula"
"""Stands for a formula without a stored result."""

_SMALL_AREA = 2_000_000

_CELL_START = re.compile(rb"<(?:\w+:)?c[\s>/]")
_CELL = re.compile(rb"""(<(?:\w+:)?c\s(?:[^<>]*?\s)?r=["'])([A-Z]{1,3})(\d{1,7})""")
_EMPTY_CELL = re.compile(rb"<(?:\w+:)?c\s[^<>]*/>")
_ROW_NUMBER = re.compile(rb"""(<(?:\w+:)?row)\s[^<>]*?(/?>)""")
_FORMULA = re.compile(
    rb"<(?P<tag>(?P<prefix>\w+:|)c)(?P<attributes>\s[^<>]*|)>\s*<(?P=prefix)f\b(?:[^<>]*/>|[^<>]*>[^<]*</[\w:]+>)\s*"
    rb"(?:<(?P=prefix)v\b[^<>]*?(?:/>|>(?P<result>[^<]*)</[\w:]+>)\s*)?</(?P=tag)>"
)
_ODS_FORMULA = re.compile(rb"<table:table-cell\s(?![^<>]*value-type=)(?=[^<>]*table:formula=)[^<>]*/>")
_ODS_EMPTY_ROWS = re.compile(
    rb'table:number-rows-repeated="\d{5,}"'
    rb"([^<>]*>(?:\s*<table:table-cell(?![^<>]*value-type=)[^<>]*/>)*\s*</table:table-row>)"
)


@dataclass(frozen=True)
class Places:
    """Where a sheet's rows and columns stood before they were closed up, counted from 0."""

    rows: Sequence[int] = range(2**31)
    columns: Sequence[int] = range(2**31)


def mended_workbook(path: Path) -> tuple[io.BytesIO, dict[str, Places]]:
    """The workbook with both repairs made in memory, and the places of each sheet that was closed up."""
    original = io.BytesIO(path.read_bytes())
    if not zipfile.is_zipfile(original):
        return original, {}
    with zipfile.ZipFile(original) as archive:
        members = {name.lower(): name for name in archive.namelist()}
        changed, places = {}, {}
        if "content.xml" in members and (mended := _mended_ods(xml := archive.read("content.xml"))) != xml:
            changed["content.xml"] = mended
        for suffix in ("xml", "bin"):
            parts = (f"xl/workbook.{suffix}", f"xl/_rels/workbook.{suffix}.rels")
            if not members.keys() >= set(parts):
                continue
            book, relationships = (archive.read(members[part]) for part in parts)
            awaits_calculation = bool(re.search(rb"""fullCalcOnLoad=["'](1|true)""", book))
            for sheet, member in _sheet_members(book, relationships, suffix).items():
                stored = mended = archive.read(members[member]) if member in members else b""
                title = f'The sheet "{sheet}" of {path.name}'
                if suffix == "xml" and _is_mostly_empty(mended := _with_markers(stored, awaits_calculation)):
                    mended, places[sheet] = _closed_up(mended, title)
                elif suffix == "bin" and binary_sheets.spanned_area(stored) > max(_SMALL_AREA, len(stored) // 4):
                    mended, rows, columns, cells = binary_sheets.closed_up(stored)
                    places[sheet] = _places(rows, columns, cells, title)
                if mended != stored:
                    changed[members[member]] = mended
        if not changed:
            return original, {}
        with zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
            for name in members.values():
                copy.writestr(name, changed.pop(name) if name in changed else archive.read(name))
    return content, places


def _sheet_members(book: bytes, relationships: bytes, suffix: str) -> dict[str, str]:
    """Each sheet's file in the archive, in lower case."""
    targets = {each.get("Id"): each.get("Target", "") for each in ElementTree.fromstring(relationships)}
    if suffix == "bin":
        relations = binary_sheets.sheet_relations(book)
    else:
        sheets = ElementTree.fromstring(book).iterfind(".//{*}sheet")
        relations = {
            each.get("name", ""): value for each in sheets for key, value in each.items() if key.endswith("}id")
        }
    return {name: str(PurePosixPath("/xl", targets.get(key, ""))).lower()[1:] for name, key in relations.items()}


def _places(rows: list[int], columns: list[int], cells: int, sheet: str) -> Places:
    remedy = "Copy the table to a sheet of its own."
    limits.require_within(len(rows) * len(columns) - cells, limits.EMPTY_CELLS, sheet, "empty cells", remedy)
    return Places(rows, columns)


def _with_markers(xml: bytes, awaits_calculation: bool) -> bytes:
    """The sheet with `UNCALCULATED` in place of each formula that has no real result.

    openpyxl stores no result. XlsxWriter stores 0 for every formula, and asks for a calculation on opening.
    """
    if not re.search(rb"<(?:\w+:)?f[\s>]" if b":sheetData" in xml else rb"<f[\s>]", xml):
        return xml
    results = (each["result"] for each in _FORMULA.finditer(xml))
    placeholders = awaits_calculation and all(each in (None, b"", b"0") for each in results)

    def marked(cell: re.Match[bytes]) -> bytes:
        gives_empty_text = not cell["result"] and re.search(rb"""\st=["']str""", cell["attributes"])
        if gives_empty_text or (cell["result"] and not placeholders):
            return cell[0]
        attributes, prefix = re.sub(rb"\st=\S+", b"", cell["attributes"]), cell["prefix"]
        value = b"<%sv>%s</%sv>" % (prefix, UNCALCULATED.encode(), prefix)
        return b'<%sc%s t="str">%s</%sc>' % (prefix, attributes, value, prefix)

    return _FORMULA.sub(marked, xml)


def _is_mostly_empty(xml: bytes) -> bool:
    letters = set(re.findall(rb""" r=["']([A-Z]{1,3})\d""", xml))
    height = max(map(int, re.findall(rb""" r=["'](\d{1,7})""", xml)), default=2**20)
    area = height * (max(map(_column_position, letters), default=0) + 1)
    # Every filled cell ends in a tag such as </c>. Cells that do not say where they stand cannot be moved.
    sparse = area > max(_SMALL_AREA, 3 * (xml.count(b"/c>") + xml.count(b":c>")))
    return sparse and _CELL_START.subn(b"", xml)[1] == _CELL.subn(b"", xml)[1]


def _closed_up(xml: bytes, sheet: str) -> tuple[bytes, Places]:
    """The sheet without its empty rows and columns. Merged ranges keep their original places."""
    xml = _ROW_NUMBER.sub(rb"\1\2", _EMPTY_CELL.sub(b"", xml))
    letters, numbers, cells = set(), set(), 0
    for cell in _CELL.finditer(xml):
        letters.add(cell[2])
        numbers.add(int(cell[3]))
        cells += 1
    columns = {old: _column_letters(new) for new, old in enumerate(sorted(letters, key=_column_position))}
    rows = {old: b"%d" % new for new, old in enumerate(sorted(numbers), 1)}
    xml = _CELL.sub(lambda cell: cell[1] + columns[cell[2]] + rows[int(cell[3])], xml)
    return xml, _places([number - 1 for number in rows], list(map(_column_position, columns)), cells, sheet)


def _column_position(letters: bytes) -> int:
    """0 for A, and 26 for AA."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1])) - 1


def _column_letters(position: int) -> bytes:
    return (_column_letters(position // 26 - 1) if position >= 26 else b"") + bytes([65 + position % 26])


def _mended_ods(xml: bytes) -> bytes:
    """A run of 10,000 or more empty rows becomes one, so that messages count the rows below it from there."""
    marker = f'<table:table-cell office:value-type="string" office:string-value="{UNCALCULATED}"/>'
    return _ODS_EMPTY_ROWS.sub(rb"\1", _ODS_FORMULA.sub(marker.encode(), xml))
