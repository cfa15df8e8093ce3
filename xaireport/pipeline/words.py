"""What people write, as evidence: the card, commentary, findings, responses, outline and sections.

None of it needs data or a model, so audits, monitoring and `revise` all read it here, before any analysis.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from xaireport.checks.register import CHECKS
from xaireport.errors import collecting, refuse_if_any, suggestion
from xaireport.evidence.base import Result
from xaireport.evidence.document import Evidence
from xaireport.evidence.governance import Commentary, ModelCard, Response, WrittenFinding
from xaireport.evidence.register import register_of
from xaireport.evidence.sections import Outline, OwnSection
from xaireport.paths import Confines
from xaireport.pipeline.outline_choice import Choice, outline_problems
from xaireport.pipeline.own_sections import own_section
from xaireport.render.environment import TEMPLATES
from xaireport.render.overrides import template_files
from xaireport.spec.audit import Spec
from xaireport.spec.card import CardSpec

WORDS = (ModelCard, Commentary, Response, WrittenFinding, Outline, OwnSection)


def _written(value: object) -> str | None:
    return None if value is None else str(value).strip() or None


def card_of(card: CardSpec, features: Iterable[str]) -> ModelCard:
    """The card as written, with a place for the reason for each of the subject's `features`."""
    return ModelCard(
        **{key: _written(value) for key, value in card if key != "feature_reasons"},
        feature_reasons={
            name: _written(card.feature_reasons.get(name)) for name in (*features, *card.feature_reasons)
        },
    )


def reworded(evidence: Evidence, words: Iterable[Result]) -> Evidence:
    """The evidence with `words` in the place of all that people wrote."""
    computed = (each for each in evidence.results if not isinstance(each, WORDS))
    return evidence.model_copy(update={"results": (*words, *computed)})


def require_known_reasons(spec: Spec, features: Iterable[str]) -> None:
    known = list(features)
    refuse_if_any(
        f'card.feature_reasons: "{name}" is not a feature. {suggestion(name, known)}'
        for name in spec.card.feature_reasons
        if name not in known
    )


@dataclass(frozen=True)
class Words:
    """The settings' words. `overrides` are the user's templates.

    `kept` are sections of a stored version, to use as they are: settings that come from it name no files.
    """

    spec: Spec
    confines: Confines
    overrides: Mapping[str, bytes]
    kept: tuple[OwnSection, ...] = ()

    @classmethod
    def of(cls, spec: Spec, confines: Confines, kept: tuple[OwnSection, ...] = ()) -> Self:
        """The words, with the templates that the settings name."""
        templates = confines.folder / spec.report.templates if spec.report.templates else None
        return cls(spec, confines, template_files(templates, confines), kept)

    def require_sound(self) -> None:
        """Refuses words that no report would print."""
        problems = outline_problems(self.spec, self.overrides, {each.key for each in self.kept})
        problems += [
            f'findings: "{key}" belongs to a check. Answer that under [responses], or choose another key.'
            for key in self.spec.findings
            if key.partition(":")[0] in CHECKS
        ]
        problems += [
            f'responses: there is no finding "{key}". Did you mean "{meant}"?'
            for key in self.spec.responses
            for meant in self.spec.findings
            if key not in self.spec.findings and key.casefold() == meant.casefold()
        ]
        for name in self._unused_templates():
            logging.getLogger(__name__).warning('The template "%s" belongs to no section, and is not used.', name)
        refuse_if_any(problems)

    def _unused_templates(self) -> Iterator[str]:
        """The user's templates of sections that neither the product, the settings nor another file knows."""
        for name in self.overrides:
            path = PurePosixPath(name)
            if path.parts[0] in ("sections", "monitoring") and not (TEMPLATES / name).exists():
                is_named = any(
                    path.stem.encode() in text for other, text in self.overrides.items() if other != name
                )
                if not (is_named or path.stem in self.spec.sections):
                    yield name

    def of_audit(self) -> tuple[Result, ...]:
        self.require_sound()
        choice = Choice(self.spec, "audit", self.overrides)
        return (*self._commentary(choice, self.spec.commentary, None), *self._findings(), *self._sections(choice))

    def of_period(self, audit: Evidence) -> tuple[Result, ...]:
        """The words of a monitoring report on `audit`.

        A response that the audit gave to a check's finding stays with the audit: it says nothing of later data.
        """
        choice = Choice(self.spec, "monitoring", self.overrides)
        answered = [each.response for each in register_of(audit).entries if each.finding]
        cards = [card_of(self.spec.card, each.feature_reasons) for each in audit.find_all(ModelCard)]
        commentary = self._commentary(choice, self.spec.commentary | self.spec.monitoring.commentary, audit)
        return (
            *cards,
            *commentary,
            *(each for each in self._findings() if each not in answered),
            *self._sections(choice),
        )

    def _commentary(self, choice: Choice, texts: Mapping[str, str], audit: Evidence | None) -> Iterator[Result]:
        for key, text in texts.items():
            if text.strip() and key in choice.shown:
                is_old = bool(audit and audit.find(Commentary, section=key, text=text.strip()))
                yield Commentary(section=key, text=text.strip(), of_the_audit=is_old)

    def _findings(self) -> Iterator[Result]:
        for key, response in self.spec.responses.items():
            yield Response(
                key=key, **dict(response) | {"owner": _written(response.owner), "text": response.text.strip()}
            )
        for key, finding in self.spec.findings.items():
            yield WrittenFinding(key=key, **dict(finding) | {"owner": _written(finding.owner)})

    def _sections(self, choice: Choice) -> list[Result]:
        problems: list[str] = []
        kept = {each.key: each for each in self.kept}
        found: list[Result] = [choice.outline] if choice.outline != Outline() else []
        for key in (each for each in choice.own if each in choice.shown):
            with collecting(problems, f"sections.{key}: "):
                title = choice.house_titles.get(key)
                found.append(kept.get(key) or own_section(key, self.spec.sections[key], self.confines, title))
        refuse_if_any(problems)
        return found
