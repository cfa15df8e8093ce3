"""Paragraphs, runs and fields as Word's XML. Word is strict about the order of their properties."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

TWIPS_PER_INCH = 1440
"""Word measures in twips, twentieths of a point."""


def tag(element: str, content: str = "", /, **attributes: object) -> str:
    """An element of Word's main namespace. `content` is XML."""
    listed = "".join(f" w:{name}={quoteattr(str(value))}" for name, value in attributes.items())
    return f"<w:{element}{listed}>{content}</w:{element}>" if content else f"<w:{element}{listed}/>"


def elements(xml: str) -> list[Any]:
    """The XML as elements that python-docx can take in."""
    return list(parse_xml(f"<w:body {nsdecls('w', 'r', 'wp', 'a', 'pic')}>{xml}</w:body>"))


def run(text: str, properties: str = "") -> str:
    """Text in one format. Line feeds and tabs become Word's own."""
    opening = '<w:t xml:space="preserve">'
    content = escape(text).replace("\n", f"</w:t><w:br/>{opening}").replace("\t", f"</w:t><w:tab/>{opening}")
    return f"<w:r>{properties and tag('rPr', properties)}{opening}{content}</w:t></w:r>"


def field_start(instruction: str, properties: str = "") -> str:
    code = f'<w:instrText xml:space="preserve"> {escape(instruction)} </w:instrText>'
    parts = (tag("fldChar", fldCharType="begin"), code, tag("fldChar", fldCharType="separate"))
    return "".join(tag("r", (properties and tag("rPr", properties)) + part) for part in parts)


def field_end(properties: str = "") -> str:
    return tag("r", (properties and tag("rPr", properties)) + tag("fldChar", fldCharType="end"))


def computed(instruction: str, shown: str, properties: str = "") -> str:
    """A field, with the text that it shows until Word computes it."""
    return field_start(instruction, properties) + run(shown, properties) + field_end(properties)


@dataclass
class Paragraph:
    """`style` is a style's id and `content` is XML. `numbering` is a list's id and the level in it."""

    style: str
    content: str = ""
    keeps_with_next: bool = False
    starts_page: bool = False
    numbering: tuple[int, int] | None = None
    right_tab: str = ""
    space_before: int = 0
    indent: int = 0
    alignment: str = ""

    def __str__(self) -> str:
        number, level = self.numbering or (0, 0)
        properties = [
            f"<w:pStyle w:val={quoteattr(self.style)}/>",
            self.keeps_with_next and "<w:keepNext/>",
            self.starts_page and "<w:pageBreakBefore/>",
            self.numbering and tag("numPr", tag("ilvl", val=level) + tag("numId", val=number)),
            self.right_tab and tag("tabs", self.right_tab),
            self.space_before and tag("spacing", before=self.space_before),
            self.indent and tag("ind", left=self.indent),
            self.alignment and tag("jc", val=self.alignment),
        ]
        return tag("p", tag("pPr", "".join(each for each in properties if isinstance(each, str))) + self.content)


Block = Paragraph | str
"""A paragraph, or a table's XML."""


def joined(blocks: Iterable[Block], spacer: str) -> str:
    """The blocks' XML. Word merges tables that touch and wants a cell to end in a paragraph, hence `spacer`."""
    parts: list[Block] = []
    for block in blocks:
        if isinstance(block, str) and parts and isinstance(parts[-1], str):
            parts.append(Paragraph(spacer))
        parts.append(block)
    if not parts or isinstance(parts[-1], str):
        parts.append(Paragraph(spacer))
    return "".join(map(str, parts))
