"""The finished files of one report."""

import re
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from jinja2 import TemplateRuntimeError
from markupsafe import Markup

from xaireport.errors import InputError, suggestion
from xaireport.evidence.document import Evidence
from xaireport.evidence.version_info import VersionInfo
from xaireport.figures.glyphs import warn_of_missing_glyphs
from xaireport.render import pdf
from xaireport.render.composition import Composer, outline
from xaireport.render.confinement import composing_allowance, layout_allowance, require_modest, runner_for
from xaireport.render.csv_files import named_files, with_mentions
from xaireport.render.environment import TEMPLATES
from xaireport.render.links import warn_of_lost_links
from xaireport.render.look import data_uri
from xaireport.render.overrides import WordTemplate
from xaireport.render.pictures import Order
from xaireport.render.screen import for_screen
from xaireport.sentences.tables import about

FORMATS = ("html", "pdf")
"""What is written by default."""
ALL_FORMATS = (*FORMATS, "docx", "xlsx")

_MEDIA = {"html": "html", "pdf": "pdf", "docx": "pdf"}
"""The page from which each document is made. Word takes that of the PDF, so the two have the same content."""

_PICTURE = re.compile(r'(?<= src=")picture:([0-9a-f]{64})')


def require_formats(formats: Collection[str]) -> None:
    """Refuses formats that cannot be written here, before any time is spent on the analyses."""
    for name in formats or [""]:
        if name not in ALL_FORMATS:
            raise InputError(f'There is no format "{name}". {suggestion(name, ALL_FORMATS)}')
    if "pdf" in formats:
        pdf.require_renderer()


def documents(
    evidence: Evidence,
    version_info: VersionInfo,
    formats: Collection[str],
    composer: Composer,
    related: Mapping[str, str] | None = None,
) -> dict[str, bytes]:
    """report.html, report.pdf, report.docx and tables.xlsx, as far as `formats` asks for them.

    `related` gives the addresses of other reports by their titles, for the HTML to link to.
    """
    media = tuple(dict.fromkeys(_MEDIA[name] for name in formats if name in _MEDIA))
    files = {"tables.xlsx": _tables(evidence, version_info)} if "xlsx" in formats else {}
    if not media:
        return files
    with runner_for(composer) as run:
        pages, orders = run(
            composing_allowance(evidence), _composed, evidence, version_info, media, composer, related
        )
        composer.pictures.add(orders)
        warn_of_lost_links(evidence, pages[media[0]])
        named = run(composing_allowance(evidence), named_files, pages[media[0]], evidence)
        if "html" in pages:
            pages["html"] = run(
                layout_allowance(evidence), _usable, pages["html"], evidence, version_info, composer, named, orders
            )
        pictures = composer.pictures.drawn(orders, run)
        addresses = {key: data_uri("image/png", picture.png) for key, picture in pictures.items()}
        pages = {medium: _PICTURE.sub(lambda found: addresses[found[1]], page) for medium, page in pages.items()}
        missing_glyphs = {each for picture in pictures.values() for each in picture.missing_glyphs}
        if "html" in formats:
            files["report.html"] = pages["html"].encode()
        if "docx" in formats:
            word = (
                with_mentions(pages["pdf"], named, "tables/{}".format),
                evidence,
                version_info,
                composer.word_template,
            )
            files["report.docx"] = run(layout_allowance(evidence), _word, *word)
        if "pdf" in formats:
            page = with_mentions(pages["pdf"], named, "{} (attached)".format)
            printed = run(layout_allowance(evidence), pdf.write_pdf, page, evidence, version_info, named)
            printed.warn_of_dead_links()
            files["report.pdf"] = printed.content
            missing_glyphs |= printed.missing_glyphs
    if missing_glyphs and not composer.glyphs_reported:
        composer.glyphs_reported = True
        warn_of_missing_glyphs(missing_glyphs)
    return files


def _usable(
    page: str,
    evidence: Evidence,
    version_info: VersionInfo,
    composer: Composer,
    named: Mapping[str, bytes],
    orders: Mapping[str, Order],
) -> str:
    style = composer.render("style/controls.css", evidence, version_info, accent=evidence.look.colour)
    return for_screen(page, style, named, orders)


def _word(page: str, evidence: Evidence, version_info: VersionInfo, template: WordTemplate | None) -> bytes:
    from xaireport.render.word.document import write_word

    return write_word(page, evidence.look, version_info.created, template.content if template else None)


def _tables(evidence: Evidence, version_info: VersionInfo) -> bytes:
    from xaireport.render.workbook import Sheet, workbook

    facts = {
        "Report": evidence.id,
        **({"Period": evidence.period} if evidence.period else {}),
        "Version": version_info.label,
        "Date": version_info.created.date().isoformat(),
        "Evidence (SHA-256)": version_info.evidence_digest,
    }
    sheets = [Sheet(name, table, about(name)) for name, table in evidence.tables().items()]
    return workbook(sheets, evidence.title, version_info.created, facts)


def rehearse(composer: Composer, blank: Evidence) -> None:
    """Tries the user's templates on evidence without results, so that most errors show before the analyses run."""
    if any(mark in text for text in composer.overrides.values() for mark in (b"{%", b"{{")):
        with runner_for(composer) as run:
            run(composing_allowance(blank), _rehearsed, blank, composer)


def _rehearsed(blank: Evidence, composer: Composer) -> None:
    version_info = VersionInfo(created=datetime.now(UTC), evidence_digest="")
    attempts: list[Callable[[], object]] = [
        partial(composer.sections, blank, version_info, [each.key]) for each in outline(blank.kind)
    ]
    attempts.append(partial(_composed, blank, version_info, FORMATS, composer))
    for attempt in attempts:
        try:
            attempt()
        except InputError:
            raise
        except (TemplateRuntimeError, AttributeError, TypeError, ValueError, LookupError, ZeroDivisionError):
            # A template may count on a result that every real audit of its owner has.
            continue


def _composed(
    evidence: Evidence,
    version_info: VersionInfo,
    media: Collection[str],
    composer: Composer,
    related: Mapping[str, str] | None = None,
) -> tuple[dict[str, str], dict[str, Order]]:
    """The page for each medium, and the figures that the pages show."""
    sections = composer.sections(evidence, version_info)
    pages = {
        medium: composer.render(
            "page.html",
            evidence,
            version_info,
            sections=sections,
            medium=medium,
            font=partial(font_uri, medium),
            related=related if medium == "html" else None,
        )
        for medium in media
    }
    if composer.overrides:
        for page in pages.values():
            require_modest(page, evidence, composer)
    return pages, {key: composer.pictures.orders[key] for page in pages.values() for key in _PICTURE.findall(page)}


def font_uri(medium: str, name: str) -> Markup:
    if name == "mono":
        from matplotlib import get_data_path

        # matplotlib ships this face, so every installation has it.
        return Markup(data_uri("font/ttf", Path(get_data_path(), "fonts/ttf/DejaVuSansMono.ttf").read_bytes()))
    # Browsers get the smaller file, and the PDF renderer the one that it need not unpack.
    suffix, kind = (".ttf.woff2", "woff2") if medium == "html" else (".ttf", "ttf")
    style = {"regular": "Regular", "semibold": "Semibold", "italic": "It"}[name]
    return Markup(data_uri(f"font/{kind}", (TEMPLATES / f"fonts/SourceSans3-{style}{suffix}").read_bytes()))
