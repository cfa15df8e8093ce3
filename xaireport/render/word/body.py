"""From the page's blocks to Word's paragraphs and tables. An element's tag or class chooses its style."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, pairwise
from typing import Any

from docx.document import Document

from xaireport.render.word.lists import DEEPEST, INDENT, Lists
from xaireport.render.word.markup import Block, Paragraph, field_end, field_start, joined, run, tag
from xaireport.render.word.styles import Styles
from xaireport.render.word.tables import Room, tables
from xaireport.render.word.text import Marks, Text, contents, is_hidden

_HEADINGS = {"h1": "Title", **{f"h{level + 1}": f"heading {level}" for level in range(1, 6)}}
_BLOCKS = (
    *_HEADINGS,
    *("p", "div", "section", "main", "nav", "header", "footer", "aside", "article", "ul", "ol", "li", "pre", "hr"),
    *("table", "caption", "figure", "figcaption", "blockquote", "dl", "dt", "dd", "details", "summary"),
)
_BY_TAG = {"blockquote": "Quote", "figure": "Figure", "figcaption": "caption", "caption": "caption"}
_BY_CLASS = {
    "conclusion": "Conclusion",
    "commentary": "Commentary",
    "caption": "caption",
    "kicker": "Kicker",
    **dict.fromkeys(("reading", "note", "not-run"), "Note"),
}
_AFTER_TABLE = 140


@dataclass(frozen=True)
class _Place:
    """What an element takes over from those around it. `depth` counts the lists that it is in."""

    width: int
    style: str = "Body Text"
    marks: Marks = field(default_factory=Marks)
    alignment: str = ""
    keeps_with_next: bool = False
    in_cell: bool = False
    depth: int = 0


class Body:
    """Converts one page for `document`, whose text is `width` twips wide."""

    def __init__(self, document: Document, styles: Styles, page: Any, width: int) -> None:
        self._styles, self._page, self._width = styles, page, width
        self._text, self._lists = Text(document.part, styles, page), Lists(document)
        self._entries: list[tuple[str, str, str]] = []
        self._contents = Paragraph(styles["TOC Heading"], run("Contents"), starts_page=True)
        self._has_contents = False

    def xml(self) -> str:
        blocks = self._within(self._page, _Place(self._width))
        for before, block in pairwise(blocks):
            is_text = isinstance(block, Paragraph) and block.style in map(
                self._styles.get, ("Body Text", "Note", "caption")
            )
            if isinstance(before, str) and isinstance(block, Paragraph) and is_text:
                block.space_before = _AFTER_TABLE
        if self._has_contents:
            place = next(place for place, block in enumerate(blocks) if block is self._contents)
            blocks[place + 1 : place + 1] = self._listed_contents()
        return joined(blocks, self._styles["Spacer"])

    def _within(self, element: Any, place: _Place) -> list[Block]:
        """The element's content. Each stretch between its blocks becomes a paragraph."""
        blocks: list[Block] = []
        for is_block, nodes in groupby(contents(element), _is_block):
            if is_block:
                blocks += [block for node in nodes for block in self._block(node, place)]
            elif content := self._text.runs(list(nodes), place.marks, place.width, place.style == "caption"):
                blocks.append(self._paragraph(content, place))
        return blocks

    def _paragraph(self, content: str, place: _Place) -> Paragraph:
        paragraph = Paragraph(self._styles[place.style], content, place.keeps_with_next)
        paragraph.alignment, paragraph.indent = place.alignment, INDENT * min(place.depth, DEEPEST + 1)
        if place.style in _HEADINGS.values() and self._styles.numbers_itself(place.style):
            # The heading's text has the number that the PDF gives it, and the firm's style would add a second.
            paragraph.numbering = (0, 0)
        return paragraph

    def _block(self, element: Any, place: _Place) -> list[Block]:
        if is_hidden(element):
            return []
        self._text.note_target(element)
        if element.tag == "nav" and element.get("id") == "contents":
            return self._contents_once(place)
        if element.tag == "table":
            captions = [each for caption in element.findall("caption") for each in self._block(caption, place)]
            return [*captions, *tables(element, place.width, self._styles, partial(self._cell, place))]
        if element.tag in ("ul", "ol"):
            return self._list(element, place)
        if element.tag == "pre":
            code = self._text.as_target(run(element.text_content().strip("\n").expandtabs(4)))
            return [self._paragraph(code, replace(place, style="Code"))]
        if element.tag == "img":
            logo = self._text.runs([element], place.marks, place.width)
            return [self._paragraph(logo, replace(place, style="Figure", alignment="right"))]
        if element.tag in ("h2", "h3") and not place.in_cell:
            bookmark = self._text.mark_next(f" heading {len(self._entries)}")
            self._entries.append(
                (f"toc {int(element.tag[1]) - 1}", " ".join(element.text_content().split()), bookmark)
            )
        blocks = self._within(element, _inside(element, place))
        # A monitoring report's PDF is too short for contents, but in Word they are how one moves about.
        is_page_one = element.tag == "section" and "front" in element.classes
        return blocks + self._contents_once(place) if is_page_one else blocks

    def _contents_once(self, place: _Place) -> list[Block]:
        if self._has_contents or place.in_cell:
            return []
        self._has_contents = True
        self._text.mark_next("contents")
        self._contents.content = self._text.as_target(self._contents.content)
        return [self._contents]

    def _listed_contents(self) -> list[Block]:
        """A contents field with its entries, and a page break. The page numbers are Word's to fill in."""
        entries = [
            Paragraph(self._styles[style], tag("hyperlink", run(title), anchor=bookmark))
            for style, title, bookmark in self._entries
        ] or [Paragraph(self._styles["toc 1"])]
        entries[0].content = field_start(r'TOC \o "1-2" \h \z \u') + entries[0].content
        return [
            *entries,
            Paragraph(self._styles["Spacer"], field_end()),
            Paragraph(self._styles["Spacer"], starts_page=True),
        ]

    def _list(self, element: Any, place: _Place) -> list[Block]:
        is_numbered, level, start = element.tag == "ol", min(place.depth, DEEPEST), element.get("start", "")
        number = self._lists.new(is_numbered, level, int(start[:9]) if start.isdecimal() else 1)
        style = place.style if place.in_cell else "List Number" if is_numbered else "List Bullet"
        inside = replace(place, style=style, depth=place.depth + 1, width=max(1000, place.width - INDENT))
        blocks: list[Block] = []
        for item in (each for each in element if not is_hidden(each)):
            own = self._block(item, inside)
            if not own or not isinstance(own[0], Paragraph) or own[0].numbering:
                own.insert(0, self._paragraph("", inside))
            for order, block in enumerate(own):
                if isinstance(block, Paragraph) and order == 0:
                    block.numbering, block.indent = (number, level), 0
                elif isinstance(block, Paragraph) and not block.numbering and block.style == self._styles[style]:
                    # An item's further paragraphs must not get the bullet that a firm's list style brings.
                    block.style = self._styles[place.style if place.in_cell else "Body Text"]
            blocks += own
        return blocks

    def _cell(self, around: _Place, cell: Any, room: Room) -> str:
        style = "Table Heading" if room.is_heading else "Table Text"
        place = _Place(
            room.width, style, Marks(points=room.points), "", room.keeps_with_next or around.keeps_with_next, True
        )
        blocks: list[Block] = []
        if cell is not None:
            row = cell.getparent()
            self._text.note_target(row)
            self._text.note_target(cell)
            is_bold = not room.is_heading and (cell.tag == "th" or "subject" in row.classes)
            marks = replace(place.marks.within(cell), formats=frozenset(["bold"] * is_bold))
            place = replace(place, marks=marks, alignment=_alignment(cell))
            blocks = self._within(cell, place)
        return joined(blocks or [self._paragraph("", place)], self._styles["Spacer"])


def _is_block(node: Any) -> bool:
    if isinstance(node, str) or not isinstance(node.tag, str):
        return False
    if node.tag in _BLOCKS or _layout_style(node) or (node.tag == "img" and "logo" in node.classes):
        return True
    return len(node) > 0 and node.tag != "svg" and next(node.iter(*_BLOCKS), None) is not None


def _layout_style(element: Any) -> str | None:
    """In a layout table, a plain <span> is a label on its own line, and a headline's or rating's <b> is large."""
    if element.tag not in ("span", "b") or element.getparent().tag != "td" or element.get("class"):
        return None
    table = next(element.iterancestors("table"), element)
    if element.tag == "b":
        return "Key Figure" if "headline" in table.classes or "rating" in element.getparent().classes else None
    return "Label" if table.get("role") == "presentation" or table.find_class("field") else None


def _inside(element: Any, place: _Place) -> _Place:
    classes = list(element.classes)
    by_class = next((_BY_CLASS[name] for name in classes if name in _BY_CLASS), None)
    style = _layout_style(element) or _BY_TAG.get(element.tag) or _HEADINGS.get(element.tag) or by_class
    marks = place.marks if style == "Key Figure" else place.marks.within(element)
    if element.tag in ("dt", "summary") or (place.in_cell and element.tag in _HEADINGS):
        style, marks = place.style, replace(marks, formats=marks.formats | {"bold"})
    if place.in_cell and element.tag == "figcaption":
        style = "Label"
    if place.in_cell and style == "Note":
        style, marks = place.style, replace(marks, style="Muted")
    # A picture stays with the caption below it, and a table with the one above it.
    keeps = place.keeps_with_next or element.tag == "caption" or "caption" in classes
    keeps = (
        element.find("figcaption") is not None if element.tag == "figure" else keeps and element.tag != "figcaption"
    )
    return replace(
        place,
        style=style or place.style,
        marks=marks,
        keeps_with_next=keeps,
        alignment=_alignment(element) or place.alignment,
    )


def _alignment(element: Any) -> str:
    stated = element.get("style", "").replace(" ", "")
    if "n" in element.classes or "text-align:right" in stated:
        return "right"
    return "center" if "text-align:center" in stated else ""
