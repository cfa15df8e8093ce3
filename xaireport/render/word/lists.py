"""Word's own bullets and numbers, so that a list stays a list when someone edits it."""

from itertools import count

from docx.document import Document
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.oxml.ns import qn
from docx.parts.numbering import NumberingPart

from xaireport.render.word.markup import elements, tag

INDENT = 340
DEEPEST = 8


class Lists:
    def __init__(self, document: Document) -> None:
        part = document.part
        if not any(each.reltype == RELATIONSHIP_TYPE.NUMBERING for each in part.rels.values()):
            name, (root,) = PackURI("/word/numbering.xml"), elements(tag("numbering"))
            part.relate_to(
                NumberingPart(name, CONTENT_TYPE.WML_NUMBERING, root, part.package), RELATIONSHIP_TYPE.NUMBERING
            )
        self._root = part.numbering_part.element
        self._ids = count(1 + max(map(int, self._root.xpath("*/@w:abstractNumId | */@w:numId")), default=0))
        self._kinds = {kind: self._define(kind) for kind in ("bullet", "decimal")}

    def _define(self, kind: str) -> int:
        number = next(self._ids)
        levels = "".join(
            tag(
                "lvl",
                tag("start", val=1)
                + tag("numFmt", val=kind)
                + tag("lvlText", val="•–"[level % 2] if kind == "bullet" else f"%{level + 1}.")
                + tag("lvlJc", val="left")
                + tag("pPr", tag("ind", left=INDENT * (level + 1), hanging=INDENT - 60)),
                ilvl=level,
            )
            for level in range(DEEPEST + 1)
        )
        # The definitions must stand before all the lists that use them.
        place = len(self._root.xpath("w:numPicBullet | w:abstractNum"))
        self._root.insert(place, *elements(tag("abstractNum", levels, abstractNumId=number)))
        return number

    def new(self, is_numbered: bool, level: int, start: int) -> int:
        """The id of a list that counts from `start`."""
        number = next(self._ids)
        definition = tag("abstractNumId", val=self._kinds["decimal" if is_numbered else "bullet"])
        restart = tag("lvlOverride", tag("startOverride", val=start), ilvl=level) * is_numbered
        is_ended = len(self._root) and self._root[-1].tag == qn("w:numIdMacAtCleanup")
        self._root.insert(len(self._root) - is_ended, *elements(tag("num", definition + restart, numId=number)))
        return number
