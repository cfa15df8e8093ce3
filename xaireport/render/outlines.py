"""Which sections a report has, in which order, and under which numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from string import ascii_uppercase

from markupsafe import Markup

from xaireport.evidence.coefficients import Coefficients
from xaireport.evidence.document import Evidence
from xaireport.evidence.inputs import ModelFacts
from xaireport.evidence.sections import Outline, OwnSection
from xaireport.evidence.tariff import Tariff
from xaireport.render.environment import TEMPLATES
from xaireport.spec.audit import parse_settings, parse_toml, read_toml
from xaireport.spec.sections import OutlineFile
from xaireport.text import decoded_text


@dataclass
class Section:
    """One entry of an outline. Its `key` is its anchor, and `template` holds its content."""

    key: str
    title: str
    template: str
    number: str = ""
    body: Markup = field(default_factory=Markup)
    headings: list[tuple[str, str, str]] = field(default_factory=list)
    is_appendix: bool = False
    is_own: bool = False
    black_box: bool = False


@cache
def _standard(kind: str) -> OutlineFile:
    return parse_settings(OutlineFile, read_toml(TEMPLATES / "outlines" / f"{kind}.toml"), f"{kind}.toml")


def outline(kind: str) -> list[Section]:
    """All the product's sections for an audit or a monitoring report. The first is page one."""
    return _sections_in(_standard(kind), {})


def house_outline(standard: list[Section], kind: str, overrides: Mapping[str, bytes]) -> list[Section]:
    """The sections that the outline file of the user's templates lists, or `standard` if there is none."""
    if (name := f"outlines/{kind}.toml") not in overrides:
        return standard
    file = parse_settings(OutlineFile, parse_toml(decoded_text(overrides[name], name).text, name), name)
    return _sections_in(file, {each.key: each for each in standard})


def _sections_in(file: OutlineFile, known: Mapping[str, Section]) -> list[Section]:
    sections = []
    for entry in (*file.sections, *file.appendices):
        usual = known.get(entry.key) or Section(entry.key, entry.key.capitalize(), f"sections/{entry.key}.html")
        given = entry.model_dump(exclude_defaults=True)
        sections.append(replace(usual, **given, is_appendix=entry in file.appendices))
    return sections


def arranged(standard: list[Section], evidence: Evidence, overrides: Mapping[str, bytes]) -> list[Section]:
    """This report's sections in order, before those with nothing to show are taken out. Page one always leads."""
    wanted, house = evidence.find(Outline) or Outline(), house_outline(standard, evidence.kind, overrides)
    known = {each.key: each for each in (*standard, *house)}
    for own in evidence.find_all(OwnSection):
        template = f"sections/{own.key}.html"
        placed = known.get(own.key) or Section(own.key, "", template)
        template = template if template in overrides else "parts/own_section.html"
        known[own.key] = replace(placed, title=own.title, template=template, is_own=True)
    tariff = evidence.find(Tariff, role="full")
    if house is standard and tariff and tariff.model != evidence.subject:
        # Pages of a challenger's relativities must not stand before the performance of the model under review.
        house = [replace(each, is_appendix=True) if each.key == "tariff" else each for each in house]
    body, appendices = _default_order(house, wanted, _is_transparent(evidence))
    if wanted.listed:
        body, appendices = list(wanted.listed), []
    front = standard[0].key
    body = [front, *(key for key in body if key not in wanted.appendices)]
    return [
        replace(known[key], title=wanted.titles.get(key, known[key].title), is_appendix=key not in body)
        for key in dict.fromkeys([*body, *wanted.appendices, *appendices])
        if key in known
    ]


def _default_order(house: list[Section], wanted: Outline, is_transparent: bool) -> tuple[list[str], list[str]]:
    """The keys of the body, with the user's own sections in their places, and those of the appendices."""
    moved = [each.key for each in house if each.is_appendix or (each.black_box and is_transparent)]
    body = [each.key for each in house if each.key not in moved]
    for key, before in wanted.after.items():
        if key not in (*body, *moved):
            part = moved if before in moved else body
            part.insert(part.index(before) + 1 if before in part else 1, key)
    return body, moved


def _is_transparent(evidence: Evidence) -> bool:
    """Whether the subject is a GLM, a tariff or a scorecard, which its own terms explain."""
    facts = evidence.find(ModelFacts, model=evidence.subject)
    return bool((facts and facts.engine == "terms") or evidence.find(Coefficients, model=evidence.subject))


def numbered(sections: list[Section]) -> list[Section]:
    """Gives the sections numbers and the appendices letters. Page one has neither."""
    numbers = map(str, count(1))
    letters = (letter * times for times in count(1) for letter in ascii_uppercase)
    for section in sections[1:]:
        section.number = next(letters if section.is_appendix else numbers)
    return sections


def with_skipped_rehomed(evidence: Evidence, sections: list[Section]) -> Evidence:
    """The evidence with each skipped step of an absent section placed under the methods, to keep it on record.

    If the outline drops those too, a fault is still reported, in the last section.
    """
    shown = {section.key for section in sections}
    homes = {False: "methods", True: "methods" if "methods" in shown else sections[-1].key}
    skipped = [
        each if each.section in shown else each.model_copy(update={"section": homes[each.broke]})
        for each in evidence.skipped
    ]
    return evidence.model_copy(update={"skipped": tuple(skipped)})
