"""People's Markdown as HTML. It can hold no HTML of its own, and loads nothing."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

import pandas as pd
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from markupsafe import Markup, escape
from pandas.api import types

from xaireport.evidence import wording
from xaireport.evidence.sections import Exhibit, OwnSection

_LINKABLE = ("https://", "http://", "mailto:", "#")
_CAPTION = re.compile(r"Table: *")
_NUMBER = re.compile(r"[-+−(]?[$€£]?\d[\d.,' ]*(%|\))?")

_FIELD = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["image", "heading", "lheading"])
# A link to a file would lead nowhere from a document that is mailed around, so it stays text.
_FIELD.validateLink = lambda url: url.startswith(_LINKABLE)  # type: ignore[method-assign]
_SECTION = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
# Pictures are files, so a section's addresses are judged after parsing.
_SECTION.validateLink = lambda url: True  # type: ignore[method-assign]


@dataclass(frozen=True)
class Block:
    """One piece of a section. `text` is the heading, the caption or the HTML; `target` an anchor or a picture.

    A table's `headings` start with ">" over numbers.
    """

    kind: Literal["heading", "picture", "table", "html"]
    text: str
    target: str = ""
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


def field_html(text: object) -> Markup:
    """A field of the card, a commentary or a finding: Markdown without headings and pictures."""
    return Markup(_FIELD.render(str(text)))


def parsed(text: str) -> SyntaxTreeNode:
    return SyntaxTreeNode(_SECTION.parse(text))


def address_of(picture: SyntaxTreeNode) -> str:
    """A picture's path as its author wrote it, with forward slashes."""
    return unquote(str(picture.attrs["src"])).replace("\\", "/")


def plain(node: SyntaxTreeNode) -> str:
    """The words in a piece of Markdown, without its marks."""
    leaves = (each for each in node.walk() if each.type in ("text", "text_special", "code_inline", "softbreak"))
    return "".join(each.content or " " * (each.type == "softbreak") for each in leaves).strip()


def opening_title(root: SyntaxTreeNode) -> str | None:
    """The heading that a text starts with, if all its other headings are below that one."""
    first, *rest = root.children or [root]
    is_title = first.type == "heading" and all(each.tag > first.tag for each in rest if each.type == "heading")
    return plain(first) if is_title else None


def blocks(section: OwnSection) -> list[Block]:
    """The section's content in order. Its highest headings, tables and pictures are to be numbered."""
    nodes: list[SyntaxTreeNode | Exhibit] = []
    for part in section.parts:
        if isinstance(part, Exhibit):
            nodes.append(part)
            continue
        root = parsed(part)
        repeats_title = not nodes and (opening_title(root) or "").casefold() == section.title.casefold()
        nodes += root.children[repeats_title:]
    return list(_Layout(section, nodes).blocks())


class _Layout:
    def __init__(self, section: OwnSection, nodes: list[SyntaxTreeNode | Exhibit]) -> None:
        self._section, self._nodes = section, nodes
        headings = [each for each in nodes if isinstance(each, SyntaxTreeNode) and each.type == "heading"]
        self._highest = min((each.tag for each in headings), default="")
        self._slugs: dict[SyntaxTreeNode, str] = {}
        uses: Counter[str] = Counter()
        for heading in headings:
            slug = re.sub(r"[^\w-]", "", plain(heading).lower().replace(" ", "-"))
            self._slugs[heading] = f"{slug}--{uses[slug]}" if uses[slug] else slug
            uses[slug] += 1

    def blocks(self) -> Iterator[Block]:
        captions, topic = self._captions(), self._section.title
        used = set(captions.values())
        for position, node in enumerate(self._nodes):
            if isinstance(node, Exhibit):
                yield _exhibit(node, topic)
            elif node.type == "heading":
                topic, anchor = plain(node), f"{self._section.key}--{self._slugs[node]}"
                if node.tag == self._highest:
                    yield Block("heading", topic, anchor)
                else:
                    yield Block("html", Markup('<h4 id="{}">{}</h4>').format(anchor, self._html(node.children)))
            elif node.type == "table":
                caption = captions.get(position)
                yield self._table(node, _CAPTION.sub("", plain(caption), 1) if caption else topic)
            elif pictures := _only_pictures(node):
                for each in pictures:
                    caption_text = str(each.attrs.get("title") or plain(each) or topic)
                    yield Block("picture", caption_text, self._section.pictures.get(address_of(each), ""))
            elif node not in used:
                yield Block("html", self._html([node]))

    def _captions(self) -> dict[int, SyntaxTreeNode]:
        """By a table's position, the paragraph before or else after it that starts with "Table:"."""
        nodes = {at: each for at, each in enumerate(self._nodes) if isinstance(each, SyntaxTreeNode)}
        free = {at: each for at, each in nodes.items() if each.type == "paragraph" and _CAPTION.match(plain(each))}
        found = {}
        for position in (at for at, each in nodes.items() if each.type == "table"):
            if caption := free.pop(position - 1, None) or free.pop(position + 1, None):
                found[position] = caption
        return found

    def _table(self, table: SyntaxTreeNode, caption: str) -> Block:
        head, *rows = [row.children for part in table.children for row in part.children]
        headings = []
        for column, cell in enumerate(head):
            values = [text for row in rows if (text := plain(row[column]))]
            alignment = cell.attrs.get("style")
            has_numbers = bool(column and values and all(map(_NUMBER.fullmatch, values)))
            headings.append(_heading(plain(cell), alignment == "text-align:right" if alignment else has_numbers))
        return Block("table", caption, headings=headings, rows=[[self._html(c.children) for c in r] for r in rows])

    def _html(self, nodes: Sequence[SyntaxTreeNode]) -> Markup:
        tokens = [token for node in nodes for token in node.to_tokens()]
        for token in tokens:
            if token.type.startswith("heading_"):
                token.tag = "h4"
            if token.children:
                token.children = list(self._confined(token.children))
        return Markup(_SECTION.renderer.render(tokens, _SECTION.options, {}))

    def _confined(self, tokens: list[Token]) -> Iterator[Token]:
        """The tokens with each picture's stored form, and with links to files as plain words."""
        file = None
        for token in tokens:
            address = unquote(str(token.attrs.get("src", token.attrs.get("href", ""))))
            if token.type == "image":
                yield token.copy(
                    attrs={"src": self._section.pictures.get(address.replace("\\", "/"), ""), "alt": ""}
                )
            elif token.type == "link_open" and not address.startswith(_LINKABLE):
                file = address
            elif token.type == "link_close" and file is not None:
                yield Token("text", "", 0, content=f" ({file})" if file else "")
                file = None
            elif token.type == "link_open" and address[0] == "#" and address[1:] in self._slugs.values():
                yield token.copy(attrs={"href": f"#{self._section.key}--{address[1:]}"})
            else:
                yield token


def _only_pictures(node: SyntaxTreeNode) -> list[SyntaxTreeNode]:
    """The pictures of a paragraph that holds nothing else."""
    pieces = node.children[0].children if node.type == "paragraph" else []
    pictures = [each for each in pieces if each.type == "image"]
    return [] if any(each.type != "image" and plain(each) for each in pieces) else pictures


def _heading(text: str, over_numbers: bool) -> str:
    return f">{text}" if over_numbers else f" {text}" if text.startswith(">") else text


def _exhibit(exhibit: Exhibit, topic: str) -> Block:
    headings, columns = [], []
    for position, (name, column) in enumerate(exhibit.table.items()):
        is_number = types.is_numeric_dtype(column) and not types.is_bool_dtype(column)
        headings.append(_heading(str(name), is_number and position >= exhibit.labels))
        columns.append([escape(each) for each in (_numbers(column) if is_number else map(_words, column))])
    return Block("table", exhibit.caption or topic, headings=headings, rows=list(zip(*columns, strict=True)))


def _words(cell: object) -> str:
    return "" if pd.isna(cell) else str(cell)


def _numbers(column: pd.Series) -> list[str]:
    """A column with the decimals that it was rounded to, up to six; otherwise with four significant digits."""
    known = column.dropna()
    decimals = next((each for each in range(7) if known.round(each).eq(known).all()), None)
    could_be_years = decimals == 0 and known.abs().lt(10_000).all()

    def written(value: float) -> str:
        if could_be_years or not wording.is_defined(value):
            return wording.number_label(value)
        return wording.number(value, 4) if decimals is None else wording.fixed(value, decimals)

    return ["" if pd.isna(each) else written(each) for each in column]
