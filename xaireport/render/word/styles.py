"""The named styles. Where a firm's template has a style of the same name, that one is used."""

import re
from collections.abc import Iterator
from typing import Any

from docx.oxml.ns import qn

from xaireport.render.word.markup import elements, tag

STATUS_STYLES = {
    **dict.fromkeys(("pass", "keep", "closed"), "Status Pass"),
    **dict.fromkeys(("warn", "recalibrate", "gap", "medium"), "Status Warn"),
    **dict.fromkeys(("fail", "refit", "high", "overdue"), "Status Fail"),
}
CELL_MARGIN = 70

_INK, _MUTED, _RULE, PANEL = "1D2730", "56626D", "DFE4E8", "F2F5F8"
_KEEP = "<w:keepNext/><w:keepLines/>"
_FIXED_WIDTH = tag("rFonts", ascii="Consolas", hAnsi="Consolas", cs="Consolas")
_HEADING_WORDS = "überschrift|titre|kop|título|titolo|rubrik|overskrift|otsikko|nagłówek|nadpis"
_TRANSLATIONS = {
    "title": "titel|titre|título|titolo",
    "caption": "beschriftung|légende|bijschrift|descripción|didascalia|legenda",
    "body text": "textkörper|corps de texte|plattetekst|texto independiente|corpo testo",
    **{f"heading {level}": f"({_HEADING_WORDS}) ?{level}" for level in range(1, 6)},
}
"""Word stores built-in styles under their English names, but other programs store the names that they show."""

_FACE = tag("rFonts", ascii="Calibri", hAnsi="Calibri", cs="Calibri") + tag("sz", val=21) + tag("lang", val="en-GB")
DEFAULTS = tag(
    "docDefaults", tag("rPrDefault", tag("rPr", _FACE)) + tag("pPrDefault", tag("pPr", "<w:widowControl/>"))
) + tag("style", tag("name", val="Normal") + "<w:qFormat/>", type="paragraph", default=1, styleId="Normal")


def _type(points: float = 0, colour: str = "", bold: bool = False, fill: str = "") -> str:
    return (
        "<w:b/>" * bold
        + (colour and tag("color", val=colour))
        + (tag("sz", val=round(2 * points)) if points else "")
        + (fill and shading(fill))
    )


def shading(fill: str) -> str:
    return tag("shd", val="clear", color="auto", fill=fill)


def _space(before: float, after: float) -> str:
    return tag("spacing", before=round(20 * before), after=round(20 * after))


def _line(side: str, colour: str, points: float, gap: int = 0) -> str:
    return tag(side, val="single", sz=round(8 * points), space=gap, color=colour)


def _paragraph_styles(accent: str) -> dict[str, tuple[str, str, str]]:
    """By name: the style that it is based on, its paragraph's properties and its type."""
    single = {"line": 240, "lineRule": "auto"}
    in_cell = (
        tag("spacing", before=30, after=30, **single) + tag("ind", left=0, firstLine=0) + tag("jc", val="left")
    )
    bar = tag("pBdr", _line("left", "AAB3BB", 2.25, 8))
    panel = _line("top", PANEL, 0.5, 4) + _line("left", accent, 2.25, 7) + _line("bottom", PANEL, 0.5, 4)
    underlined = tag("pBdr", _line("bottom", accent, 1, 2))
    return {
        "Body Text": ("Normal", _space(0, 6), ""),
        "Title": ("Normal", _KEEP + _space(0, 4), _type(21, accent, True)),
        "Kicker": ("Normal", _KEEP + _space(0, 2), "<w:b/><w:caps/>" + _type(9, _MUTED)),
        "heading 1": (
            "Normal",
            _KEEP + underlined + _space(20, 8) + tag("outlineLvl", val=0),
            _type(16, accent, True),
        ),
        "heading 2": ("Normal", _KEEP + _space(13, 4) + tag("outlineLvl", val=1), _type(12.5, accent, True)),
        **{
            f"heading {level}": (
                "Normal",
                _KEEP + _space(8, 3) + tag("outlineLvl", val=level - 1),
                _type(0, _INK, True),
            )
            for level in (3, 4, 5)
        },
        "TOC Heading": ("Normal", _KEEP + underlined + _space(0, 8), _type(16, accent, True)),
        "toc 1": ("Normal", _space(2, 0), _type(9.5, bold=True)),
        "toc 2": ("Normal", _space(0, 0) + tag("ind", left=280), _type(9)),
        "caption": ("Normal", "<w:keepLines/>" + _space(5, 5), _type(9, _MUTED)),
        "Figure": (
            "Normal",
            tag("spacing", before=80, after=0, **single)
            + tag("ind", left=0, firstLine=0)
            + tag("jc", val="center"),
            "",
        ),
        "Conclusion": (
            "Body Text",
            "<w:keepLines/>" + tag("pBdr", panel) + shading(PANEL) + _space(8, 10) + tag("ind", left=180),
            "",
        ),
        "Note": ("Body Text", "", _type(9.5, _MUTED)),
        "Commentary": ("Body Text", bar + tag("ind", left=200), ""),
        "Quote": ("Body Text", bar + tag("ind", left=200), _type(colour=_MUTED)),
        "Code": (
            "Normal",
            shading(PANEL) + tag("spacing", before=100, after=140, **single) + tag("jc", val="left"),
            _FIXED_WIDTH + _type(8),
        ),
        "List Bullet": ("Body Text", _space(0, 3), ""),
        "List Number": ("Body Text", _space(0, 3), ""),
        "Table Text": ("Normal", in_cell, _type(9)),
        "Table Heading": ("Table Text", "<w:keepNext/>", _type(bold=True)),
        "Label": ("Table Text", _space(1, 0), _type(colour=_MUTED)),
        "Key Figure": ("Table Text", _space(0, 0), _type(15, bold=True)),
        "Spacer": ("Normal", tag("spacing", before=0, after=0, line=80, lineRule="exact"), _type(2)),
        "header": ("Normal", _space(0, 0), _type(8, _MUTED)),
        "footer": ("Normal", _space(0, 0), _type(8, _MUTED)),
    }


def _character_styles(accent: str) -> dict[str, str]:
    return {
        "Hyperlink": _type(colour=accent),
        "Code Text": _FIXED_WIDTH + _type(8.5),
        "Muted": _type(colour=_MUTED),
        "Gap": "<w:i/>" + _type(colour="8A5A00"),
        "Status": _type(0, "414C56", True, "E9ECEF"),
        "Status Pass": _type(0, "17603A", True, "DFF0E6"),
        "Status Warn": _type(0, "7A4F00", True, "FCEDC8"),
        "Status Fail": _type(0, "FFFFFF", True, "A82A1C"),
    }


def _table_styles() -> dict[str, str]:
    margins = tag("tblCellMar", "".join(tag(side, w=CELL_MARGIN, type="dxa") for side in ("left", "right")))
    rules = tag("tblBorders", _line("bottom", _RULE, 0.5) + _line("insideH", _RULE, 0.5))
    under_headings = tag("tcPr", tag("tcBorders", _line("bottom", _INK, 0.75)))
    return {
        "Report Table": tag("tblPr", rules + margins) + tag("tblStylePr", under_headings, type="firstRow"),
        "Layout Table": tag("tblPr", margins),
    }


def _definitions(accent: str) -> Iterator[tuple[str, str, str, str]]:
    """Each style's name, kind, base and properties. A style comes after its base."""
    for name, (base, paragraph, text) in _paragraph_styles(accent).items():
        yield name, "paragraph", base, "<w:qFormat/>" + tag("pPr", paragraph) + tag("rPr", text)
    for name, text in _character_styles(accent).items():
        yield name, "character", "", tag("rPr", text)
    for name, properties in _table_styles().items():
        yield name, "table", "", properties


class Styles(dict[str, str]):
    """Each style's id by its name. Those that the document lacks are added, in its own typeface."""

    def __init__(self, root: Any, accent: str) -> None:
        self._present = {style.styleId: style for style in root.findall(qn("w:style")) if style.styleId}
        default = root.xpath("w:style[@w:type='paragraph'][@w:default='1' or @w:default='true']/@w:styleId")
        super().__init__({"Normal": default[0]} if default else {})
        for name, kind, base, properties in _definitions(accent.lstrip("#").upper()):
            if found := self._find(name, kind):
                self[name] = found
                continue
            self[name], shown = name.title().replace(" ", ""), name
            if self._find(name) or self[name] in self._present:
                self[name], shown = f"Report{self[name]}", f"{name} (report)"
            lineage = tag("name", val=shown) + (tag("basedOn", val=self[base]) if base in self else "")
            root.extend(elements(tag("style", lineage + properties, type=kind, styleId=self[name])))

    def _find(self, name: str, kind: str | None = None) -> str | None:
        for pattern in filter(None, (name, _TRANSLATIONS.get(name.lower()))):
            for style_id, style in self._present.items():
                is_named = re.fullmatch(pattern, style.name_val or "", re.IGNORECASE)
                if is_named and kind in (None, style.get(qn("w:type"), "paragraph")):
                    return style_id
        return None

    def numbers_itself(self, name: str) -> bool:
        """Whether Word would put a number of its own before a paragraph in this style."""
        style_id, seen = self[name], set()
        while style_id in self._present and style_id not in seen:
            if self._present[style_id].xpath("w:pPr/w:numPr"):
                return True
            seen.add(style_id)
            style_id = self._present[style_id].basedOn_val
        return False
