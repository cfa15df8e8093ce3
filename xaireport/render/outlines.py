"""Which sections a report has, in which order, and under which numbers."""

import tomllib
from dataclasses import dataclass, field
from itertools import count
from string import ascii_uppercase

from markupsafe import Markup

from xaireport.evidence.document import Evidence
from xaireport.render.environment import TEMPLATES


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


def outline(kind: str) -> list[Section]:
    """All the product's sections for an audit or a monitoring report. The first is page one."""
    listed = tomllib.loads((TEMPLATES / "outlines" / f"{kind}.toml").read_text(encoding="utf-8"))
    return [
        Section(
            entry["key"],
            entry["title"],
            entry.get("template", f"sections/{entry['key']}.html"),
            is_appendix=part == "appendices",
        )
        for part in ("sections", "appendices")
        for entry in listed[part]
    ]


def numbered(sections: list[Section]) -> list[Section]:
    """Gives the sections numbers and the appendices letters. Page one has neither."""
    numbers = map(str, count(1))
    letters = (letter * times for times in count(1) for letter in ascii_uppercase)
    for section in sections[1:]:
        section.number = next(letters if section.is_appendix else numbers)
    return sections


def with_skipped_rehomed(evidence: Evidence, sections: list[Section]) -> Evidence:
    """The evidence with each skipped step of an absent section placed under the methods, to keep it on record."""
    shown = {section.key for section in sections}
    skipped = [
        each if each.section in shown else each.model_copy(update={"section": "methods"})
        for each in evidence.skipped
    ]
    return evidence.model_copy(update={"skipped": tuple(skipped)})
