"""Keeps page one of the Word file on one page, whatever the firm's typeface, margins and styles.

Only Word lays the page out, so its height is estimated here, and its type, spacing and charts shrink until it fits.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from math import ceil
from typing import Any

from docx.document import Document
from docx.oxml.ns import qn
from docx.shared import Pt, Twips
from docx.text.parfmt import ParagraphFormat

from xaireport.render.word.styles import CELL_MARGIN

_SCALES = ((1.0, 1.0), (1.0, 0.9), (0.95, 0.85), (0.89, 0.8), (0.84, 0.75), (0.78, 0.7), (0.78, 0.6))
"""Of type and of charts, in the order tried. The last takes the tables' type from 9 points to 7."""
_FACES = {
    "calibri|carlito|times|garamond|narrow|source sans": 0.46,
    "arial|helvetica|liberation|aptos|cambria|segoe|georgia|tahoma": 0.5,
    "": 0.57,
}
"""By typeface, the mean width of a character in ems. Others count as wide as Verdana."""
_LINE = 1.22
_EMU_PER_POINT = 12_700
_RESERVE = 0.97


@dataclass(frozen=True)
class _Format:
    """A paragraph style's size of type and spacing in points, and its line spacing as a multiple."""

    size: float
    before: float
    after: float
    spacing: float


def fit_first_page(document: Document) -> None:
    """Shrinks what stands before the first page break as far as needed. What cannot fit stays as it is."""
    body, section = document.element.body, document.sections[0]
    blocks = list(takewhile(lambda each: not each.findall(f"{qn('w:pPr')}/{qn('w:pageBreakBefore')}"), body))
    if len(blocks) == len(body):
        return
    width = _inside(section.page_width, section.left_margin, section.right_margin, section.gutter)
    room = _RESERVE * _inside(section.page_height, section.top_margin, section.bottom_margin)
    page = _Page(document.styles.element)
    fitting = next((each for each in _SCALES if page.height(blocks, width, *each) <= room), _SCALES[0])
    if fitting != _SCALES[0]:
        page.shrink(blocks, *fitting)


def _inside(length: Any, *margins: Any) -> float:
    return (length.pt if length else 0) - sum(abs(each.pt) for each in margins if each)


class _Page:
    def __init__(self, styles: Any) -> None:
        self._styles = styles
        self._format = cache(self._read_format)
        normal = styles.xpath("w:style[@w:type='paragraph'][@w:default='1']/@w:styleId")
        face = self._inherited(normal[0] if normal else None, "w:rPr/w:rFonts/@w:ascii") or ""
        self._glyph = next(ems for names, ems in _FACES.items() if re.search(names, face, re.I))

    def _inherited(self, style_id: str | None, path: str) -> str | None:
        """A property of the style, of one that it is based on, or of the document's defaults."""
        seen = set()
        while style_id and style_id not in seen and (style := self._styles.get_by_id(style_id)) is not None:
            if found := style.xpath(path):
                return str(found[0])
            seen.add(style_id)
            style_id = style.basedOn_val
        return next(iter(self._styles.xpath(f"w:docDefaults/*/{path}")), None)

    def _read_format(self, style_id: str | None) -> _Format:
        def number(path: str, default: float) -> float:
            found = self._inherited(style_id, path) or ""
            return float(found) if found.isdecimal() else default

        size = max(1.0, number("w:rPr/w:sz/@w:val", 20) / 2)
        before, after, line = (number(f"w:pPr/w:spacing/@w:{name}", 0) for name in ("before", "after", "line"))
        is_in_points = self._inherited(style_id, "w:pPr/w:spacing/@w:lineRule") in ("exact", "atLeast")
        spacing = line / 20 / (size * _LINE) if is_in_points else line / 240
        return _Format(size, before / 20, after / 20, spacing or 1)

    def height(self, blocks: Iterable[Any], width: float, scale: float, charts: float) -> float:
        """Of paragraphs and tables, in points, with their type at `scale` and their pictures at `charts`."""
        total = 0.0
        for block in blocks:
            if block.tag == qn("w:p"):
                total += self._paragraph_height(block, width, scale, charts)
            for row in block.findall(qn("w:tr")):
                cells = (self.height(each, each.width.pt - CELL_MARGIN / 10, scale, charts) for each in row.tc_lst)
                total += max(row.trHeight_val.pt if row.trHeight_val else 0, *cells) + 0.5
        return total

    def _paragraph_height(self, paragraph: Any, width: float, scale: float, charts: float) -> float:
        style = self._format(paragraph.style)
        size = style.size * scale
        per_line = max(1.0, width / (size * self._glyph))
        lines = sum(_lines(each, per_line) for each in paragraph.text.split("\n"))
        picture = max(map(int, paragraph.xpath(".//wp:extent/@cy")), default=0) * charts / _EMU_PER_POINT
        return max(picture, lines * size * _LINE * style.spacing) + scale * sum(self._around(paragraph))

    def _around(self, paragraph: Any) -> tuple[float, float]:
        style, own = self._format(paragraph.style), ParagraphFormat(paragraph).space_before
        return own.pt if own else style.before, style.after

    def shrink(self, blocks: Iterable[Any], scale: float, charts: float) -> None:
        for paragraph in (each for block in blocks for each in block.iter(qn("w:p"))):
            layout, size = ParagraphFormat(paragraph), self._format(paragraph.style).size
            before, after = (Twips(int(20 * scale * each)) for each in self._around(paragraph))
            layout.space_before, layout.space_after = before, after
            for each in paragraph.iter(qn("w:r")):
                properties = each.get_or_add_rPr()
                points = min(size * scale, properties.sz_val.pt if properties.sz_val else size)
                properties.sz_val = Pt(max(1, int(2 * points) / 2))
            for extent in paragraph.xpath(".//wp:extent | .//a:xfrm/a:ext"):
                for side in ("cx", "cy"):
                    extent.set(side, str(int(int(extent.get(side)) * charts)))


def _lines(text: str, per_line: float) -> int:
    """How many lines the text takes, if it breaks between words."""
    lines, used = 0, 0
    for word in text.split():
        if used and used + len(word) > per_line:
            lines, used = lines + ceil((used - 1) / per_line), 0
        used += len(word) + 1
    return max(1, lines + ceil((used - 1) / per_line))
