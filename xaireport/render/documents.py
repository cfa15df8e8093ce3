"""The finished files of one report."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from jinja2 import TemplateRuntimeError
from markupsafe import Markup

from xaireport.errors import InputError, suggestion
from xaireport.evidence.document import Evidence, Look
from xaireport.evidence.version_info import VersionInfo
from xaireport.figures.glyphs import warn_of_missing_glyphs
from xaireport.render import pdf
from xaireport.render.composition import Composer, outline
from xaireport.render.confinement import composing_allowance, layout_allowance, require_modest, runner_for
from xaireport.render.csv_files import named_files, table_files, with_mentions
from xaireport.render.environment import TEMPLATES
from xaireport.render.helpers import Errand, Run
from xaireport.render.links import warn_of_lost_links
from xaireport.render.look import data_uri
from xaireport.render.overrides import WordTemplate
from xaireport.render.pictures import Order
from xaireport.render.screen import for_screen
from xaireport.sentences.tables import about

T = TypeVar("T")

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
    results: bytes | None = None,
    with_tables: bool = False,
) -> dict[str, bytes]:
    """report.html, report.pdf, report.docx and tables.xlsx, as far as `formats` asks for them.

    `related` gives the addresses of other reports by their titles, for the HTML to link to. `results` is the
    evidence as JSON, if that is at hand. `with_tables` adds the files under tables/.
    """
    media = tuple(dict.fromkeys(_MEDIA[name] for name in formats if name in _MEDIA))
    pictures, files = composer.pictures, {}
    with runner_for(composer) as run, ExitStack() as helping:
        composing, laying_out = composing_allowance(evidence), layout_allowance(evidence)
        pages, controls, orders, named = run(composing, _composed, evidence, version_info, media, composer, related)
        pictures.add(orders)
        helping.enter_context(pictures.helped(pictures.helpers_worth(orders)))
        if media:
            warn_of_lost_links(evidence, pages[media[0]])

        def aside(work: Callable[[Run], T], of_templates: bool = False) -> Callable[[], T]:
            """Work for a helper while the PDF is laid out here. What a user's templates shape stays confined."""
            if of_templates and composer.overrides:
                return partial(work, run)
            return pictures.helpers.offer(Errand(work)).result

        tables = aside(lambda by: by(None, table_files, evidence, None if with_tables else named, version_info))

        def carried() -> dict[str, bytes]:
            return {name: tables()[name] for name in named}

        later: dict[str, Callable[[], Any]] = {}
        if "html" in formats:
            later["report.html"] = aside(
                lambda by: by(laying_out, for_screen, pages["html"], controls, carried(), orders), True
            )
        if "xlsx" in formats:
            later["tables.xlsx"] = aside(lambda by: by(None, _tables, evidence, version_info))
        drawn = pictures.drawn(orders, run)
        addresses = {key: data_uri("image/png", picture.png) for key, picture in drawn.items()}
        illustrated = partial(_PICTURE.sub, lambda found: addresses[found[1]])
        missing_glyphs = {each for picture in drawn.values() for each in picture.missing_glyphs}
        if "docx" in formats:
            word = illustrated(with_mentions(pages["pdf"], named, "tables/{}".format)), evidence.look, version_info
            later["report.docx"] = aside(lambda by: by(laying_out, _word, *word, composer.word_template), True)
        if "pdf" in formats:
            page = illustrated(with_mentions(pages["pdf"], named, "{} (attached)".format))
            attached = partial(dict, carried()) if composer.overrides else carried
            printed = run(
                laying_out, pdf.write_pdf, page, version_info.created, results or evidence.to_json(), attached
            )
            printed.warn_of_dead_links()
            files["report.pdf"] = printed.content
            missing_glyphs |= printed.missing_glyphs
        for name, result in reversed(later.items()):
            files[name] = illustrated(result()).encode() if name == "report.html" else result()
        if with_tables:
            files |= {f"tables/{name}": content for name, content in tables().items()}
    if missing_glyphs and not composer.glyphs_reported:
        composer.glyphs_reported = True
        warn_of_missing_glyphs(missing_glyphs)
    return files


def _word(page: str, look: Look, version_info: VersionInfo, template: WordTemplate | None) -> bytes:
    from xaireport.render.word.document import write_word

    return write_word(page, look, version_info.created, template.content if template else None)


def _tables(evidence: Evidence, version_info: VersionInfo) -> bytes:
    from xaireport.render.workbook import Sheet, workbook

    facts = {
        "Report": evidence.id,
        **({"Period": evidence.period} if evidence.period else {}),
        "Version": version_info.label,
        "Date": version_info.created.date().isoformat(),
        "Evidence (SHA-256)": version_info.evidence_digest,
    }
    sheets = [Sheet(name, table, about(name)) for name, table in evidence.tables(version_info).items()]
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
) -> tuple[dict[str, str], str, dict[str, Order], list[str]]:
    """The page for each medium, the style of the HTML's controls, and the pages' figures and named files."""
    if not media:
        return {}, "", {}, []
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
    controls = composer.render("style/controls.css", evidence, version_info, accent=evidence.look.colour)
    orders = {key: composer.pictures.orders[key] for page in pages.values() for key in _PICTURE.findall(page)}
    return pages, controls, orders, named_files(next(iter(pages.values())), evidence)


def font_uri(medium: str, name: str) -> Markup:
    if name == "mono":
        from matplotlib import get_data_path

        # matplotlib ships this face, so every installation has it.
        return Markup(data_uri("font/ttf", Path(get_data_path(), "fonts/ttf/DejaVuSansMono.ttf").read_bytes()))
    # Browsers get the smaller file, and the PDF renderer the one that it need not unpack.
    suffix, kind = (".ttf.woff2", "woff2") if medium == "html" else (".ttf", "ttf")
    style = {"regular": "Regular", "semibold": "Semibold", "italic": "It"}[name]
    return Markup(data_uri(f"font/{kind}", (TEMPLATES / f"fonts/SourceSans3-{style}{suffix}").read_bytes()))
