"""The empty document that a report is written into: the firm's template without its text, or a plain one."""

import io
import zipfile
from copy import deepcopy
from typing import Any

import docx
from docx.document import Document
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.oxml.ns import qn

from xaireport.errors import InputError
from xaireport.limits import require_within
from xaireport.render.word.markup import elements, tag
from xaireport.render.word.styles import DEFAULTS

_MAX_UNPACKED = 100_000_000
_PAPERS = {"A4": (11906, 16838, 1020), "Letter": (12240, 15840, 1190)}
"""Width, height and side margin in twips, as in the PDF."""
_TEMPLATE_TYPE = b"application/vnd.openxmlformats-officedocument.wordprocessingml.template.main+xml"
_KEPT_PARTS = {"officeDocument", "core-properties", "styles", "numbering", "settings", "fontTable", "theme"}
_KEPT_FROM_FIRM = {"header", "footer", "customXml", "custom-properties"}
"""A header's fields may show the firm's own properties."""
_DROPPED_SETTINGS = (
    *("attachedTemplate", "linkStyles", "mailMerge", "documentProtection", "writeProtection", "trackRevisions"),
    *("footnotePr", "endnotePr", "docVars", "updateFields"),
)
_AFTER_UPDATE_FIELDS = (
    *("w:hdrShapeDefaults", "w:compat", "w:rsids", "m:mathPr", "w:attachedSchema", "w:themeFontLang"),
    *("w:clrSchemeMapping", "w:doNotIncludeSubdocsInStats", "w:doNotAutoCompressPictures", "w:shapeDefaults"),
    *("w:decimalSymbol", "w:listSeparator"),
)
_LOADING_FIELDS = {"INCLUDETEXT", "INCLUDEPICTURE", "DDE", "DDEAUTO", "LINK", "IMPORT", "DATABASE"}


def empty_document(template: bytes | None, paper: str) -> Document:
    """The template's styles, page, header and footer. Without one, a page of this paper with no styles yet."""
    document = docx.Document(io.BytesIO(_as_document(template)) if template else None)
    body, settings = document.element.body, document.settings.element
    width, height, side = _PAPERS[paper]
    margins = {"top": 1190, "right": side, "bottom": 1080, "left": side, "header": 600, "footer": 540, "gutter": 0}
    (page,) = elements(tag("sectPr", tag("pgSz", w=width, h=height) + tag("pgMar", **margins)))
    if template:
        page = _main_section(body, page)
    else:
        document.styles.element[:] = elements(DEFAULTS)
        document.part.numbering_part.element[:] = []
        mode = tag(
            "compatSetting", name="compatibilityMode", uri="http://schemas.microsoft.com/office/word", val=15
        )
        settings[:] = elements(tag("compat", mode))
    body[:] = [page]
    for each in settings.xpath("|".join(f"w:{name}" for name in _DROPPED_SETTINGS)):
        settings.remove(each)
    # Only Word knows on which page each heading falls, so it is asked to work that out when it opens the file.
    later = [
        each
        for each in settings
        if not str(each.tag).startswith(qn("w:")) or each.tag in map(qn, _AFTER_UPDATE_FIELDS)
    ]
    settings.insert(
        settings.index(later[0]) if later else len(settings), *elements(tag("updateFields", val="true"))
    )
    _drop_other_parts(document, _KEPT_PARTS | (_KEPT_FROM_FIRM if template else set()))
    return document


def margin_parts(document: Document) -> list[Any]:
    """The headers and footers."""
    return [
        each.target_part for each in document.part.rels.values() if each.reltype.endswith(("/header", "/footer"))
    ]


def field_names(part: Any) -> set[str]:
    """The first word of each field in the part, such as PAGE. Word may cut a field's code into several runs."""
    codes = [""]
    for each in part.element.xpath("//w:fldChar | //w:instrText"):
        if each.tag == qn("w:fldChar"):
            codes.append("")
        codes[-1] += each.text or ""
    return {word for code in codes + part.element.xpath("//@w:instr") for word in code.upper().split()[:1]}


def _as_document(template: bytes) -> bytes:
    """python-docx opens no .dotx, which differs from a .docx only in the type that it declares."""
    with zipfile.ZipFile(io.BytesIO(template)) as given, zipfile.ZipFile(stream := io.BytesIO(), "w") as changed:
        size = sum(each.file_size for each in given.infolist())
        require_within(size, _MAX_UNPACKED, "Unpacked, it", "bytes", "Take out its large pictures.")
        for name in dict.fromkeys(given.namelist()):
            content = given.read(name)
            if name == "[Content_Types].xml":
                if b"macroEnabled" in content:
                    raise InputError("It can hold macros. Save it as .docx or .dotx.")
                content = content.replace(_TEMPLATE_TYPE, CONTENT_TYPE.WML_DOCUMENT_MAIN.encode())
            changed.writestr(name, content)
    return stream.getvalue()


def _main_section(body: Any, plain: Any) -> Any:
    """The last upright section, since a cover may come before it and a sideways annex after it.

    It gets the headers and footers that it took over from earlier sections, and loses any columns.
    """
    sections = body.xpath("w:sectPr | .//w:pPr/w:sectPr") or [plain]
    main = ([each for each in sections if not each.xpath("w:pgSz[@w:orient='landscape']")] or sections)[-1]
    references = {
        (each.tag, each.get(qn("w:type"))): each
        for section in sections[: sections.index(main) + 1]
        for each in section.xpath("w:headerReference | w:footerReference")
    }
    kept = [main.find(each.tag) if main.find(each.tag) is not None else each for each in plain]
    kept += main.xpath("w:pgBorders | w:titlePg")
    plain[:] = [deepcopy(each) for each in (*references.values(), *kept)]
    return plain


def _drop_other_parts(document: Document, kept: set[str]) -> None:
    """The body's pictures, notes and comments go with its text. Nothing that stays may load another file."""
    in_use = document.element.xpath("//@r:id")
    for owner in (document.part.package, document.part):
        for key, relation in list(owner.rels.items()):
            kind = relation.reltype.rpartition("/")[2]
            if kind not in kept or (kind in ("header", "footer") and key not in in_use):
                del owner.rels[key]
    for each in document.element.xpath("w:background"):
        document.element.remove(each)
    document.part.part_related_by(RELATIONSHIP_TYPE.SETTINGS).rels.clear()
    links = [each for each in document.part.package.iter_rels() if each.is_external]
    if any(not each.reltype.endswith("/hyperlink") for each in links) or any(
        _LOADING_FIELDS & field_names(part) for part in margin_parts(document)
    ):
        raise InputError("Its header or footer links to another file, and documents load nothing. Embed that file.")
