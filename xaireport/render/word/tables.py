"""A page's tables in the Word file: their grid, the columns' widths, and headings that repeat on each page."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from xaireport.render.word.markup import Block, tag
from xaireport.render.word.styles import CELL_MARGIN, PANEL, Styles, shading

_POINTS = 9
_SMALLEST = 7
_EMS = dict.fromkeys(" .,:;()ijlft", 0.36) | dict.fromkeys("−+<>×=", 0.84) | dict.fromkeys("mwMW%", 1.0)
_EMS |= dict.fromkeys("ABCDGHNOQRUV", 0.78)
_FIRST_IDEOGRAPH = "\u2e80"
_BOLD = 1.13
_LONGEST_WORD = 18
"""Word breaks a longer word where it must."""
_MAX_COLUMNS = 63
_SHORT = 8
"""A table of up to so many rows stays on one page."""
_FIELD_HEIGHT = 800
_TINTS = {"pass": "BFE3CD", "warn": "F6C453", "fail": "F0A79E"}
_BOX = tag(
    "tcBorders",
    "".join(tag(side, val="single", sz=4, color="AAB3BB") for side in ("top", "left", "bottom", "right")),
)


@dataclass(frozen=True)
class Cell:
    """A <td> or <th> at its place in the grid. `merge` is Word's word for its part in a cell that spans rows."""

    element: Any
    column: int
    span: int = 1
    merge: str = ""


@dataclass(frozen=True)
class Room:
    """What a cell's content has to know. `points` is a size of type that overrules the style's, or 0."""

    width: int
    is_heading: bool
    keeps_with_next: bool
    points: float


def tables(table: Any, width: int, styles: Styles, content: Callable[[Any, Room], str]) -> Iterator[Block]:
    """The <table> at this width. Columns that fit in no readable type continue in a further table.

    `content` gives the XML within a cell.
    """
    rows = table.xpath("thead/tr") + table.xpath("tr | tbody/tr") + table.xpath("tfoot/tr")
    grid = _grid(rows)
    if not any(grid):
        return
    least, most = _needs(grid)
    for columns in _blocks(least, width):
        part = [_within(cells, columns) for cells in grid]
        needed = sum(least[each] for each in columns)
        scale = min(1.0, (width - 2 * CELL_MARGIN * len(columns)) / needed)
        points = max(_SMALLEST, int(2 * _POINTS * scale) / 2) if scale < 1 else 0
        lows, highs = ([each[column] * scale + 2 * CELL_MARGIN for column in columns] for each in (least, most))
        widths = _shared_out(width, lows, _stated(part[0], len(columns), width) or highs)
        yield _table(table, list(zip(rows, part, strict=True)), widths, points, styles, content)


def _grid(rows: list[Any]) -> list[list[Cell]]:
    grid: list[list[Cell]] = [[] for _ in rows]
    for place, row in enumerate(rows):
        column = 0
        for element in row.xpath("td | th"):
            while above := next((each for each in grid[place] if each.column == column), None):
                column += above.span
            across, down = (_span(element.get(name, "")) for name in ("colspan", "rowspan"))
            grid[place].append(Cell(element, column, across, "restart" if down > 1 else ""))
            for below in grid[place + 1 : place + down]:
                below.append(Cell(None, column, across, "continue"))
            column += across
    return [sorted(cells, key=lambda cell: cell.column) for cells in grid]


def _span(text: str) -> int:
    return min(max(int(text), 1), _MAX_COLUMNS) if re.fullmatch(r"[0-9]{1,6}", text) else 1


def _needs(grid: list[list[Cell]]) -> tuple[list[float], list[float]]:
    """Each column's width with as many line breaks as can be, and with none, in twips."""
    count = max(cell.column + cell.span for cells in grid for cell in cells)
    least, most = [_width("00")] * count, [_width("00")] * count
    for cell in (cell for cells in grid for cell in cells if cell.element is not None and cell.span == 1):
        element = cell.element
        texts = [" ".join(text.split()) for text in element.itertext()]
        is_number, has_status = element.tag == "td" and "n" in element.classes, element.find_class("status")
        if is_number:
            unbroken = [text[:30] for text in texts]
        else:
            unbroken = [word[:_LONGEST_WORD] for text in texts for word in text.split()]
        is_bold = has_status or element.tag == "th" or "subject" in element.getparent().classes
        needed = max(map(_width, unbroken), default=0) * (_BOLD if is_bold else 1)
        least[cell.column] = max(least[cell.column], needed)
        # A heading breaks once, and a name in every row, so names get the room first.
        whole = 0 if is_number else _width("".join(texts)[:70]) / (2 if element.get("scope") == "col" else 1)
        most[cell.column] = max(most[cell.column], needed, whole)
    return least, most


def _width(text: str) -> float:
    """In twips. It errs on the wide side, since the firm's typeface may be as wide as Verdana."""
    return 20 * _POINTS * sum(_EMS.get(each, 1.0 if each >= _FIRST_IDEOGRAPH else 0.65) for each in text)


def _blocks(least: list[float], width: int) -> list[list[int]]:
    """The columns in groups that each fit the width. Every group starts with the first column."""
    blocks = [[0]]
    for column in range(1, len(least)):
        needed = sum(least[each] * _SMALLEST / _POINTS + 2 * CELL_MARGIN for each in (*blocks[-1], column))
        if len(blocks[-1]) > 2 and (needed > width or len(blocks[-1]) == _MAX_COLUMNS):
            blocks.append([0])
        blocks[-1].append(column)
    return blocks


def _within(cells: list[Cell], columns: list[int]) -> list[Cell]:
    """The row's cells in these columns, numbered afresh, with empty ones where the row has none."""
    row: list[Cell] = []
    last = None
    for place, column in enumerate(columns):
        cell = next((each for each in cells if each.column <= column < each.column + each.span), None)
        if cell is not None and cell is last:
            row[-1] = replace(row[-1], span=row[-1].span + 1)
        else:
            row.append(replace(cell, column=place, span=1) if cell else Cell(None, place))
        last = cell
    return row


def _stated(cells: list[Cell], count: int, width: int) -> list[float] | None:
    """The widths that the first row states in percent, with the rest shared equally, if the layout is fixed."""
    present = [cell.element for cell in cells if cell.element is not None]
    if len(present) != count:
        return None
    found = [re.search(r"(?<![\w-])width: *(\d+(?:\.\d+)?)%", each.get("style", "")) for each in present]
    if not (
        any(found)
        or present[0].xpath(
            "ancestor::table[1][contains(@class, 'fixed') or @role='presentation' or .//*[@class='field']]"
        )
    ):
        return None
    rest = max(1.0, 100 - sum(float(each[1]) for each in found if each)) / max(1, found.count(None))
    return [(float(each[1]) if each else rest) * width / 100 for each in found]


def _shared_out(width: int, lows: list[float], wishes: list[float]) -> list[int]:
    """Widths that fill `width`: each gets its least, and the rest goes where most is wished for."""
    wishes = [max(low, wish) for low, wish in zip(lows, wishes, strict=True)]
    if sum(wishes) <= width or sum(lows) >= width:
        shares = wishes if sum(wishes) <= width else lows
        return [int(each * width / sum(shares)) for each in shares]
    granted = (width - sum(lows)) / (sum(wishes) - sum(lows))
    return [int(low + granted * (wish - low)) for low, wish in zip(lows, wishes, strict=True)]


def _decoration(cell: Any, table: Any) -> str:
    """The box around a place to sign, or the tint behind the validator's judgement."""
    if cell is None:
        return ""
    if cell.find_class("field"):
        return _BOX
    tint = next((_TINTS[name] for name in cell.classes if name in _TINTS), PANEL)
    return shading(tint) if "judgement" in table.classes else ""


def _table(
    table: Any,
    rows: list[tuple[Any, list[Cell]]],
    widths: list[int],
    points: float,
    styles: Styles,
    content: Callable[[Any, Room], str],
) -> str:
    has_headings = bool(table.xpath("thead/tr"))
    is_layout = table.get("role") == "presentation" or bool(table.find_class("field"))
    lines = []
    for place, (row, cells) in enumerate(rows):
        is_heading = row.getparent().tag == "thead"
        keeps = has_headings and place < len(rows) - 1 and (len(rows) <= _SHORT or place < 2)
        parts = []
        for cell in cells:
            width = sum(widths[cell.column : cell.column + cell.span])
            properties = [
                tag("tcW", w=width, type="dxa"),
                tag("gridSpan", val=cell.span) if cell.span > 1 else "",
                cell.merge and tag("vMerge", val=cell.merge),
                _decoration(cell.element, table) if is_layout else "",
                tag("vAlign", val="bottom") if is_heading else "",
            ]
            room = Room(width - 2 * CELL_MARGIN, is_heading, keeps, points)
            parts.append(tag("tc", tag("tcPr", "".join(properties)) + content(cell.element, room)))
        # Word cuts off a row that may not split and is taller than the page.
        is_whole = len(row.text_content()) < 1500 and len(row.xpath(".//li | .//p | .//tr")) < 15
        height = tag("trHeight", val=_FIELD_HEIGHT) if row.find_class("field") else ""
        lines.append(
            tag(
                "tr",
                tag("trPr", "<w:cantSplit/>" * is_whole + height + "<w:tblHeader/>" * is_heading) + "".join(parts),
            )
        )
    style = styles["Layout Table" if is_layout else "Report Table"]
    look = tag("tblLook", val="0620" if has_headings else "0600", firstRow=int(has_headings), noHBand=1, noVBand=1)
    properties_of_table = (
        tag("tblStyle", val=style) + tag("tblW", w=sum(widths), type="dxa") + tag("tblLayout", type="fixed") + look
    )
    columns = "".join(tag("gridCol", w=each) for each in widths)
    return tag("tbl", tag("tblPr", properties_of_table) + tag("tblGrid", columns) + "".join(lines))
