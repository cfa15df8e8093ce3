"""report.docx, from the same page as the PDF."""

import io
import re
import zipfile
from datetime import UTC, datetime
from typing import Any

from docx.document import Document
from docx.oxml.ns import qn
from lxml import html

from xaireport.errors import InputError, raise_if_fatal
from xaireport.evidence.document import Look
from xaireport.render.word.body import Body
from xaireport.render.word.first_page import fit_first_page
from xaireport.render.word.house import empty_document, field_names, margin_parts
from xaireport.render.word.markup import TWIPS_PER_INCH, Paragraph, computed, elements, run, tag
from xaireport.render.word.styles import Styles

_NOT_IN_XML = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(x0*[0-8bcef]|x0*1[\da-f]|0*([0-8]|1[124-9]|2\d|3[01]));",
    re.IGNORECASE,
)
_NARROWEST = 3 * TWIPS_PER_INCH


def write_word(page: str, look: Look, created: datetime, template: bytes | None = None) -> bytes:
    """The page as a Word file, in the firm's `template` if there is one. Equal arguments give equal bytes."""
    head, _, body = page.rpartition("</head>")
    # The style sheets hold megabytes of fonts, and Word has styles of its own.
    text = _NOT_IN_XML.sub("\ufffd", re.sub(r"(?s)<style\b.*?</style>", "", head) + "</head>" + body)
    root = html.document_fromstring(f"<html>{text}<p></p>", html.HTMLParser(huge_tree=True))
    document = empty_document(template, look.paper)
    styles, section = Styles(document.styles.element, look.colour), document.sections[0]
    margins = (section.left_margin, section.right_margin, section.gutter)
    width = (section.page_width.twips if section.page_width else 0) - sum(each.twips for each in margins if each)
    if width < _NARROWEST:
        raise InputError("Its page leaves less than three inches for text. Use a larger page or smaller margins.")
    document.element.body[:0] = elements(Body(document, styles, root.body, width).xml())
    fit_first_page(document)
    _add_running_text(document, styles, root, width)
    properties = document.core_properties
    properties._element[:] = []
    properties.title, properties.author = (root.findtext(".//title") or "")[:255], _author(root)
    properties.created = properties.modified = created
    return _packed(document)


def require_usable(template: bytes, name: str) -> None:
    """Raises InputError unless a report can be written into this template."""
    try:
        write_word("<h2>Trial</h2><ul><li>Trial</li></ul>", Look(), datetime.now(UTC), template or b" ")
    except InputError as error:
        raise InputError(f'The Word template "{name}" cannot be used. {error}') from error
    except Exception as error:
        raise_if_fatal(error)
        raise InputError(
            f'The Word template "{name}" cannot be read: it is damaged, has a password, or is in another format. '
            'Open it in Word, and save it as "Word Document (.docx)" or "Word Template (.dotx)".'
        ) from error


def _author(root: Any) -> str:
    return "".join(root.xpath("//meta[@name='author']/@content"))[:255] or "xaireport"


def _add_running_text(document: Document, styles: Styles, root: Any, width: int) -> None:
    """The PDF's header and footer. A firm's own stay as they are, but get a line if they number no pages."""
    title, version, digest = (
        " ".join(root.xpath(f"string(//*[@id='running-{name}'])").split())
        for name in ("title", "version", "digest")
    )
    parts, section = margin_parts(document), document.sections[0]
    tab = tag("tab", val="right", pos=width)
    # A firm's styles usually bring tab stops of their own, at which the right-hand text would stop.
    own_styles = [
        each
        for each in document.styles.element
        if each.get(qn("w:styleId")) in (styles["header"], styles["footer"])
    ]
    stops = [stop for each in own_styles for stop in each.xpath(".//w:tab/@w:pos")]
    tab = "".join(tag("tab", val="clear", pos=each) for each in dict.fromkeys(stops) if each != str(width)) + tab
    if not any(part.element.xpath("//w:t | //w:drawing | //w:pict") for part in parts):
        header = Paragraph(styles["header"], run(f"{title}\t{version}"), right_tab=tab)
        section.header.part.element[:] = elements(str(header))
    if not any("PAGE" in field_names(part) for part in parts):
        numbers = computed("PAGE", "1") + run(" of ") + computed("NUMPAGES", "1")
        line = str(Paragraph(styles["footer"], run(f"{digest}\tPage ") + numbers, right_tab=tab))
        even = [section.even_page_footer] * document.settings.odd_and_even_pages_header_footer
        for footer in (section.footer, *even):
            own = footer.part.element
            own[:] = [*own] * bool(own.xpath("//w:t | //w:drawing | //w:pict")) + elements(line)


def _packed(document: Document) -> bytes:
    """The file, without the time of writing that python-docx puts on each of its parts."""
    document.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as dated, zipfile.ZipFile(stream := io.BytesIO(), "w") as timeless:
        for name in dated.namelist():
            method = zipfile.ZIP_STORED if name.endswith(".png") else zipfile.ZIP_DEFLATED
            timeless.writestr(zipfile.ZipInfo(name), dated.read(name), method)
    return stream.getvalue()
