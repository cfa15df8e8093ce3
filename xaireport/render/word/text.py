"""The words of one paragraph: their emphasis, links, pictures and the targets of links."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any
from xml.sax.saxutils import quoteattr

from docx.opc.constants import RELATIONSHIP_TYPE

from xaireport.render.word.markup import TWIPS_PER_INCH, computed, run, tag
from xaireport.render.word.pictures import Pictures
from xaireport.render.word.styles import STATUS_STYLES, Styles

_SPACES = re.compile(r"[ \t\r\n\f]+")
_NUMBERED = re.compile(r"(Figure|Table) (\w+\.)(\d+)")
_FORMATS = {
    **dict.fromkeys(("b", "strong"), "bold"),
    **dict.fromkeys(("i", "em", "cite"), "italic"),
    **dict.fromkeys(("s", "del"), "struck"),
    "u": "underlined",
    "sup": "superscript",
    "sub": "subscript",
}


@dataclass(frozen=True)
class Marks:
    """How a stretch of text is set. `style` names a character style, and `link` holds a link's attribute."""

    style: str = ""
    formats: frozenset[str] = frozenset()
    points: float = 0
    link: str = ""

    def within(self, element: Any) -> "Marks":
        """The marks inside the element."""
        classes, style = element.get("class", "").split(), self.style
        if "status" in classes:
            style = next((STATUS_STYLES[name] for name in classes if name in STATUS_STYLES), "Status")
        elif "gap" in classes:
            style = "Gap"
        elif "muted" in classes or element.tag == "small":
            style = "Muted"
        elif element.tag in ("code", "kbd", "samp") or "digest" in classes:
            style = "Code Text"
        added = {_FORMATS[element.tag]} if element.tag in _FORMATS else set()
        return replace(self, style=style, formats=self.formats | added)


def is_hidden(element: Any) -> bool:
    """Whether the element is no part of the printed text."""
    return (
        not isinstance(element.tag, str)
        or element.tag in ("style", "script", "template", "title")
        or "hidden" in element.attrib
        or "screen-only" in element.get("class", "")
        or element.get("id") in ("running-title", "running-version", "running-digest")
        or bool(re.search(r"display: *none", element.get("style", "")))
    )


class Text:
    """Writes the runs of the document's main `part`. `page` is all its HTML, for the targets of links."""

    def __init__(self, part: Any, styles: Styles, page: Any) -> None:
        self._part, self._styles, self._pictures = part, styles, Pictures(part)
        self._ids = set(page.xpath("//@id"))
        self._linked = {
            address[1:] for address in page.xpath("//a[not(ancestor::nav)]/@href") if address[:1] == "#"
        }
        self._bookmarks: dict[str, str] = {}
        self._awaiting: list[str] = []
        self._placed: set[str] = set()

    def bookmark(self, name: str) -> str:
        """Word's name for the target `name`. Its own may have only 40 letters and digits."""
        return self._bookmarks.setdefault(name, f"_Ref{900_000_000 + len(self._bookmarks)}")

    def note_target(self, element: Any) -> None:
        """If a link leads to the element, the next paragraph becomes its target."""
        if element.get("id") in self._linked:
            self.mark_next(element.get("id"))

    def mark_next(self, name: str) -> str:
        self._awaiting.append(bookmark := self.bookmark(name))
        return bookmark

    def runs(self, nodes: list[Any], marks: Marks, width: int, is_caption: bool = False) -> str:
        """The XML of texts and inline elements, with white space as a browser shows it; empty if nothing shows."""
        pieces = [piece for node in nodes for piece in self._pieces(node, marks, width)]
        shown: list[tuple[str, Marks | None]] = []
        for text, own in pieces:
            if own and text == "\n":
                _trim(shown)
            elif own and (not shown or shown[-1][0].endswith((" ", "\n"))):
                text = text.lstrip(" ")
            if text:
                shown.append((text, own))
        _trim(shown)
        if not shown:
            return ""
        parts = []
        for link, group in groupby(shown, lambda piece: piece[1].link if piece[1] else ""):
            xml = "".join(self._run(text, own, is_caption) if own else text for text, own in group)
            parts.append(f"<w:hyperlink {link}>{xml}</w:hyperlink>" if link else xml)
        return self.as_target("".join(parts))

    def as_target(self, content: str) -> str:
        """A paragraph's content, within the bookmarks that were waiting for one."""
        for name in self._awaiting:
            if name not in self._placed:
                self._placed.add(name)
                number = name.removeprefix("_Ref")
                content = tag("bookmarkStart", id=number, name=name) + content + tag("bookmarkEnd", id=number)
        self._awaiting.clear()
        return content

    def _pieces(self, node: Any, marks: Marks, width: int) -> Iterator[tuple[str, Marks | None]]:
        """Texts with their marks, and finished XML without."""
        if isinstance(node, str):
            yield _SPACES.sub(" ", node), marks
            return
        if is_hidden(node):
            return
        self.note_target(node)
        if node.tag == "br":
            yield "\n", marks
        elif node.tag == "img":
            yield self._pictures.run(node, width / TWIPS_PER_INCH), None
        elif node.tag == "svg":
            yield "[A drawing that only the PDF and the HTML show]", replace(marks, style="Gap")
        else:
            marks = marks.within(node)
            if node.tag == "a" and (link := self._link(node.get("href", ""))):
                marks = replace(marks, link=link, style=marks.style or "Hyperlink")
            for child in contents(node):
                yield from self._pieces(child, marks, width)

    def _link(self, address: str) -> str:
        if address[:1] == "#" and address[1:] in self._ids:
            return f'w:anchor="{self.bookmark(address[1:])}"'
        if address.startswith(("https://", "http://", "mailto:")):
            return f"r:id={quoteattr(self._part.relate_to(address, RELATIONSHIP_TYPE.HYPERLINK, is_external=True))}"
        return ""

    def _run(self, text: str, marks: Marks, is_caption: bool) -> str:
        has = marks.formats
        properties = [
            marks.style and tag("rStyle", val=self._styles[marks.style]),
            "<w:b/>" * ("bold" in has) + "<w:i/>" * ("italic" in has) + "<w:strike/>" * ("struck" in has),
            tag("sz", val=round(2 * marks.points)) if marks.points else "",
            '<w:u w:val="single"/>' * ("underlined" in has),
            *[tag("vertAlign", val=place) for place in ("superscript", "subscript") if place in has][:1],
        ]
        own = "".join(properties)
        if is_caption and "bold" in has and (label := _NUMBERED.fullmatch(text)):
            # As a field, Word can list and refer to it. It restarts at its own number, to stay that of the PDF.
            return run(f"{label[1]} {label[2]}", own) + computed(rf"SEQ {label[1]} \r {label[3]}", label[3], own)
        return run(text, own)


def contents(element: Any) -> list[Any]:
    """The element's texts and children, in order."""
    nodes = [element.text, *(node for child in element for node in (child, child.tail))]
    return [node for node in nodes if node is not None]


def _trim(shown: list[tuple[str, Marks | None]]) -> None:
    while shown and shown[-1][1] and shown[-1][0].endswith(" "):
        text, marks = shown.pop()
        shown += [(text.rstrip(" "), marks)] * bool(text.rstrip(" "))
