"""Keeps the PDF's text within the margins and its numbers unbroken, however long the names and numbers are."""

import re
from typing import Any
from xml.etree.ElementTree import Element

from weasyprint import CSS, HTML, Document
from weasyprint.formatting_structure import boxes

_MAX_LAYOUTS = 4
_SLACK_PIXELS = 1.0
_PIECE = re.compile(
    r"""
    <(?P<raw>style|script|svg|pre|title|textarea)\b.*?</(?P=raw)>   # elements whose text is not to be marked
    | <td[ ]class="n">[−+\d,.%]*</td> | <[^>]*>                     # a cell that never breaks; any other tag
    | (?<![\w.,]) (?P<number> [−+]? (?: \d[\d,.]{3,22}\d%? | [\d.]{1,24} [ ]×[ ]10[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+ ) )
      (?! \w | [.,]\d | [ ]×[ ]10[⁻⁰¹²³⁴⁵⁶⁷⁸⁹] )
    | (?<![^\s>]) (?! [(\[]?[−+]?\d[\d,.]{,23}[)\];:%]*+(?![^\s<]) )  # a word starts here, and is no number
      (?P<word> (?: [^\s<&] | &\#?\w+; ){25,}+ )
    | &\#?\w+;
    """,
    re.VERBOSE | re.DOTALL,
)
_GLUED = re.compile(r"(?:[^ \n>]|</{0}>)(?:<{0}\b[^>]*>)*\Z".format("(?:a|b|code|em|i|span|strong)"))
# They outrank the templates, so that a house style made from an earlier release gets them too.
# PDF/A forbids the smoothing that images get by default.
_RULES = """
img { image-rendering: crisp-edges !important }
x-number { white-space: nowrap !important }
x-word { white-space: normal !important; overflow-wrap: anywhere !important }
table[data-tight] { table-layout: auto !important }
[data-tight] th, [data-tight] td { white-space: normal !important }
[data-tight] td.n { overflow-wrap: normal !important }
"""


def with_safe_breaks(page: str) -> str:
    """The page with its long numbers marked never to break, and its long words to break anywhere."""

    def marked(piece: re.Match[str]) -> str:
        if piece["word"]:
            # WeasyPrint breaks a word only if it starts a line, so it must be free to start one.
            is_glued = _GLUED.search(body, max(0, piece.start() - 120), piece.start())
            return f"{'<wbr>' if is_glued else ''}<x-word>{piece[0]}</x-word>"
        return f"<x-number>{piece[0]}</x-number>" if piece["number"] else piece[0]

    head, divider, body = page.partition("</head>")
    return head + divider + _PIECE.sub(marked, body)


def fitted(html: HTML, **options: Any) -> Document:
    """The page laid out. A table that is too wide first gets more line breaks, and then smaller type."""
    options["stylesheets"] = [CSS(string=_RULES)]
    for _ in range(_MAX_LAYOUTS - 1):
        document = html.render(**options)
        if not (crowded := _crowded_tables(document)):
            return document
        for table, size in crowded.items():
            if "data-tight" in table.attrib:
                table.set("style", f"{table.get('style', '')}; font-size: {size:.2f}px")
            table.set("data-tight", "")
    return html.render(**options)


def _crowded_tables(document: Document) -> dict[Element, float]:
    """Each table that passes the margin or whose text passes its cell, with the size of type that would fit."""
    crowded: dict[Element, float] = {}
    # WeasyPrint's public API gives the place of anchors and links only, and not the width of a line in a cell.
    for page in (each._page_box for each in document.pages):
        margin = page.content_box_x() + page.width
        for table in page.descendants():
            if not isinstance(table, boxes.TableBox) or table.element is None:
                continue
            needs = [(table.border_width(), margin - table.position_x)]
            needs += [
                (line.width, cell.width + cell.padding_right)
                for cell in table.descendants()
                if isinstance(cell, boxes.TableCellBox)
                for line in cell.descendants()
                if isinstance(line, boxes.LineBox)
            ]
            if shares := [room / need for need, room in needs if need > room + _SLACK_PIXELS > _SLACK_PIXELS]:
                size = 0.98 * min(shares) * table.style["font_size"]
                crowded[table.element] = min(size, crowded.get(table.element, size))
    return crowded
