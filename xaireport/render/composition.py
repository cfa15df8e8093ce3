"""Runs the templates over the evidence: sections, numbered figures and tables, and the contents."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from jinja2 import Environment, TemplateError, TemplateNotFound, TemplateSyntaxError
from markupsafe import Markup

from xaireport.errors import InputError
from xaireport.evidence.base import Result
from xaireport.evidence.document import Evidence, result_types
from xaireport.evidence.governance import Commentary
from xaireport.evidence.labelling import labelled_results
from xaireport.evidence.version_info import VersionInfo
from xaireport.paths import Confines
from xaireport.render.environment import environment
from xaireport.render.links import without_dead_links
from xaireport.render.outlines import Section, arranged, numbered, outline, with_skipped_rehomed
from xaireport.render.overrides import WordTemplate, template_files
from xaireport.render.pictures import Pictures


class Composer:
    """Renders one report's templates. Figures are ordered from `pictures` and left as "picture:KEY" addresses.

    `overrides` holds the files of the user's folder `templates`. They are read once for both rendering and storing,
    so a version stores exactly the templates that it was rendered with.
    """

    def __init__(self, pictures: Pictures, templates: Path | None = None, confines: Confines | None = None) -> None:
        self.pictures, self._templates, self._confines = pictures, templates, confines
        self.overrides = template_files(templates, confines)
        self.overrides_name = f'"{templates.absolute().name}"' if templates else ""
        self.word_template: WordTemplate | None = None
        self.glyphs_reported = False
        self._section = Section("", "", "")
        self._counts: Counter[str] = Counter()
        self._models: tuple[str, ...] = ()
        self._named: tuple[Result, ...] = ()
        self._labelled: tuple[Result, ...] = ()

    @property
    def stored_templates(self) -> dict[str, bytes]:
        """The user's files that shape the documents, by their name under a version's templates/."""
        return self.overrides | dict([self.word_template] if self.word_template else [])

    def reread(self) -> None:
        """Reads the template folder again, so that edits made since take effect."""
        if self._templates:
            self.overrides = template_files(self._templates, self._confines)
            vars(self).pop("_environment", None)

    def __getstate__(self) -> dict[str, object]:
        """What is pickled for another process: the templates, but no environment and no pictures."""
        return {name: each for name, each in vars(self).items() if name != "_environment"} | {
            "pictures": Pictures()
        }

    @cached_property
    def _environment(self) -> Environment:
        sandbox = environment(self.overrides)
        sandbox.globals.update(next_number=self._next_number, add_heading=self._add_heading, picture=self._picture)
        return sandbox

    def sections(
        self, evidence: Evidence, version_info: VersionInfo, only: Collection[str] | None = None
    ) -> list[Section]:
        """The sections that have something to show, numbered and rendered; with `only`, just those bodies."""
        listed = arranged(outline(evidence.kind), evidence, self.overrides)
        self._models = evidence.models
        wanted = [each for each in listed if only is None or each.key in only]
        empty = {each.key for each in wanted if self._is_empty(each, listed, evidence, version_info)}
        sections = numbered([each for each in listed if each.key not in empty or each is listed[0]])
        evidence = with_skipped_rehomed(evidence, sections)
        for section in sections:
            if only is None or section.key in only:
                self._section, self._counts = section, Counter()
                body = self.render("section.html", evidence, version_info, section=section, sections=sections)
                section.body = Markup(body)
        return without_dead_links(sections, self.overrides.get("page.html", b"")) if only is None else sections

    def _is_empty(
        self, section: Section, sections: list[Section], evidence: Evidence, version_info: VersionInfo
    ) -> bool:
        """Whether the section has no content, no commentary and no fault to report. It stops at the first word."""
        has_fault = any(each.broke and each.section == section.key for each in evidence.skipped)
        if has_fault or evidence.find(Commentary, section=section.key, of_the_audit=False):
            return False
        self._section = Section("", "", "")
        pieces = self._pieces(section.template, evidence, version_info, section=section, sections=sections)
        return not any(piece.strip() for piece in pieces)

    def render(self, template: str, evidence: Evidence, version_info: VersionInfo, **variables: object) -> str:
        """One template's text. It sees the evidence, `find`, `find_all`, the macros and `variables`."""
        return "".join(self._pieces(template, evidence, version_info, **variables))

    def _pieces(
        self, template: str, evidence: Evidence, version_info: VersionInfo, **variables: object
    ) -> Iterator[str]:
        if evidence.results is not self._named:
            self._named, self._labelled = evidence.results, labelled_results(evidence)
        evidence = evidence.model_copy(update={"results": self._labelled})

        def find_all(kind: str, /, **fields: object) -> list[Result]:
            if kind not in result_types():
                raise TemplateError(f'there is no type of result "{kind}"')
            return evidence.find_all(result_types()[kind], **fields)

        try:
            macros = vars(self._environment.get_template("macros.html").module)
            yield from self._environment.get_template(template).generate(
                {name: macro for name, macro in macros.items() if not name.startswith("_")},
                evidence=evidence,
                edition=version_info,
                subject=evidence.subject,
                find_all=find_all,
                find=lambda kind, /, **fields: next(iter(find_all(kind, **fields)), None),
                **variables,
            )
        except TemplateNotFound as error:
            raise InputError(
                f'The template "{error.name}" is missing. Restore it, or install xaireport again if it is the '
                "product's. A template can include only parts/*.html, sections/*.html and style/*.css."
            ) from error
        except TemplateSyntaxError as error:
            if not self.overrides:
                raise
            raise InputError(
                f"A template in {self.overrides_name} fails ({error.name}, line {error.lineno}): {error.message}. "
                "Correct it, or remove it to use the product's own."
            ) from error

    def _next_number(self, kind: str) -> str:
        self._counts[kind] += 1
        return f"{self._section.number or 0}.{self._counts[kind]}"

    def _add_heading(self, anchor: str, title: str) -> str:
        number = self._next_number("heading")
        self._section.headings.append((anchor, number, title))
        return number

    def _picture(self, name: str, arguments: tuple[object, ...], options: dict[str, object]) -> str:
        return "picture:" + self.pictures.order(name, arguments, options, self._models)
