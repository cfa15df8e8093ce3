"""From the page to the PDF: PDF/A-3u, with the evidence attached and a field for each signature."""

import contextlib
import io
import logging
import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from importlib import import_module
from logging.handlers import BufferingHandler
from typing import Any

from xaireport.errors import InputError, raise_if_fatal
from xaireport.evidence.governance import ROLES
from xaireport.figures.glyphs import warn_of_missing_glyphs
from xaireport.memory import collection_paused

_POINTS_PER_PIXEL = 0.75
_PRINTED = 4
_SIGNED_BY_APPENDING = 3

_log = logging.getLogger(__name__)
_laying_out = threading.Lock()


@dataclass(frozen=True)
class Printed:
    """A PDF, with the flaws that a user's text can cause and that earn only a warning."""

    content: bytes
    dead_links: tuple[str, ...]
    missing_glyphs: frozenset[str]

    def warn_of_dead_links(self) -> None:
        for message in self.dead_links:
            _log.warning("A link in the PDF leads nowhere: %s", message)


def require_renderer() -> None:
    """Raises InputError, with the way to install it, if WeasyPrint cannot load Pango."""
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            import_module("weasyprint")
    except OSError as error:
        raise_if_fatal(error)
        raise InputError(
            "Writing a PDF needs the Pango library, which was not found. Install it:\n"
            "  Debian, Ubuntu: apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0\n"
            "  macOS: brew install pango\n"
            "  Windows: install MSYS2, run pacman -S mingw-w64-ucrt-x86_64-pango, and set "
            "WEASYPRINT_DLL_DIRECTORIES to its bin folder\n"
            "Meanwhile --format html works without it."
        ) from error


def write_pdf(page: str, created: datetime, results: bytes, tables: Callable[[], Mapping[str, bytes]]) -> Printed:
    """The report's PDF, with `results` attached, and the CSV files that `tables` gives once the pages are laid out.

    The caller warns of its flaws, since this may run in a process whose log is dropped.
    """
    require_renderer()
    from weasyprint import Attachment

    from xaireport.render.fitting import with_safe_breaks

    def attachments() -> list[Attachment]:
        files = [("results.json", results, "All the evidence that this document shows")]
        files += [(name, content, "A table that this document names") for name, content in tables().items()]
        facts = {"relationship": "Data", "created": created, "modified": created}
        return [
            Attachment(file_obj=io.BytesIO(content), name=name, description=about, **facts)
            for name, content, about in files
        ]

    return _printed(with_safe_breaks(page), _add_signature_fields, attachments, pdf_variant="pdf/a-3u")


def to_pdf(page: str, **options: Any) -> bytes:
    """Any page as a plain PDF, with WeasyPrint's `options`. Raises InputError if it refers to a file or a URL."""
    printed = _printed(page, **options)
    printed.warn_of_dead_links()
    warn_of_missing_glyphs(printed.missing_glyphs)
    return printed.content


def _printed(
    page: str,
    finisher: Callable[[Any, Any], None] | None = None,
    attachments: Callable[[], list[Any]] = list,
    **options: Any,
) -> Printed:
    require_renderer()
    from weasyprint import HTML
    from weasyprint.urls import FatalURLFetchingError

    from xaireport.render.fitting import fitted
    from xaireport.render.pdf_resources import Resources, pack_attachments

    resources = Resources()
    page = resources.take_from(page)
    # The log and the garbage collector are global, so threads take turns, and each restores the user's settings.
    with _laying_out, _logged() as records, collection_paused():
        try:
            # With a cache, a second layout does not decode the figures again.
            document = fitted(HTML(string=page, url_fetcher=resources), cache={}, **options)

            def finish(document: Any, pdf: Any) -> None:
                resources.put_figures_into(pdf)
                pack_attachments(pdf)
                if finisher:
                    finisher(document, pdf)

            content = document.write_pdf(finisher=finish, attachments=attachments(), **options)
        except FatalURLFetchingError as error:
            raise _incomplete([str(error)]) from None
    return _checked(content, records)


@contextlib.contextmanager
def _logged() -> Iterator[list[logging.LogRecord]]:
    """What WeasyPrint logs in this thread, even if the user silenced it. Only the log tells of lost content."""
    logger, kept, thread = logging.getLogger("weasyprint"), BufferingHandler(sys.maxsize), threading.get_ident()
    kept.addFilter(lambda _: threading.get_ident() == thread)
    level, disabled, propagate = logger.level, logger.disabled, logger.propagate
    logger.addHandler(kept)
    logger.setLevel(logging.WARNING)
    logger.disabled = logger.propagate = False
    try:
        yield kept.buffer
    finally:
        logger.removeHandler(kept)
        logger.setLevel(level)
        logger.disabled, logger.propagate = disabled, propagate


def _checked(content: bytes, records: list[logging.LogRecord]) -> Printed:
    """Reads WeasyPrint's log. Raises InputError for lost content, and notes dead links and missing glyphs."""
    lost, links, glyphs = [], [], set()
    for record in records:
        message = record.getMessage()
        if message.startswith("No anchor"):
            links.append(message)
        elif "undefined anchor" in message:
            # The page number of a dead link, which is noted above.
            continue
        elif message.startswith(".notdef"):
            glyphs |= {chr(int(code, 16)) for code in re.findall(r"U\+([0-9A-F]{4,6})", message)} or {"\ufffd"}
        elif record.levelno >= logging.ERROR or message.startswith("Font-face"):
            lost.append(message)
    if lost:
        raise _incomplete(lost)
    return Printed(content, tuple(dict.fromkeys(links)), frozenset(glyphs))


def _incomplete(messages: list[str]) -> InputError:
    return InputError(
        *(f"The PDF would be incomplete: {message[:160]}" for message in dict.fromkeys(messages)),
        "Documents load nothing: the logo and the templates must hold each image, whole, as a data: address.",
    )


def _add_signature_fields(document: Any, pdf: Any) -> None:
    """An empty field over each element with the id "signature-ROLE". Adding one later would void a signature."""
    import pydyf

    fields = pydyf.Array()
    for page, reference in zip(document.pages, pdf.page_references, strict=True):
        sheet = pdf.objects[int(reference.split()[0])]
        for role in ROLES:
            if f"signature-{role}" not in page.anchors:
                continue
            left, top, right, bottom = page.anchors[f"signature-{role}"]
            corners = (left, page.height - bottom, right, page.height - top)
            size = (right - left) * _POINTS_PER_PIXEL, (bottom - top) * _POINTS_PER_PIXEL
            # PDF/A wants an appearance for every visible annotation, even an empty one.
            blank = pydyf.Stream([], {"Type": "/XObject", "Subtype": "/Form", "BBox": pydyf.Array([0, 0, *size])})
            pdf.add_object(blank)
            field = pydyf.Dictionary(
                {
                    "Type": "/Annot",
                    "Subtype": "/Widget",
                    "FT": "/Sig",
                    "T": pydyf.String(role),
                    "F": _PRINTED,
                    "P": reference,
                    "Rect": pydyf.Array(round(value * _POINTS_PER_PIXEL, 2) for value in corners),
                    "AP": pydyf.Dictionary({"N": blank.reference}),
                }
            )
            pdf.add_object(field)
            sheet.setdefault("Annots", pydyf.Array()).append(field.reference)
            fields.append(field.reference)
    if fields:
        form = pydyf.Dictionary({"Fields": fields, "SigFlags": _SIGNED_BY_APPENDING})
        pdf.add_object(form)
        pdf.catalog["AcroForm"] = form.reference
