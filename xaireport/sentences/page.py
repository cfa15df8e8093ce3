"""How high the parts of a first page are, in points, by an estimate of their lines."""

import re
from collections.abc import Iterable
from math import ceil

from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Findings
from xaireport.sentences import attention

PAGE_POINTS = {"A4": 745, "Letter": 694}
_FIXED_POINTS = 212
"""The masthead, the table under it, the headings and the signature fields."""


def points(characters: int, per_line: int, line: float = 11.6, padding: float = 5.5) -> float:
    return ceil(characters / per_line) * line + padding if characters else 0


def frame_points(evidence: Evidence, answers: Iterable[str]) -> float:
    """What every first page has: the title, the `answers` to its topics, the count of checks, and the fields."""
    texts = [attention.checks_found(evidence.find(Findings)), *answers]
    return _FIXED_POINTS + points(len(evidence.title), 46, 23, 0) + sum(points(len(each), 100) for each in texts)


def recommendation_points(text: str | None) -> float:
    paragraphs = re.split(r"\n(?=\s*[-*\d\n])", text or "None")
    return sum(points(len(each), 96, 13, 2) for each in paragraphs if each.strip()) + 14


def findings_points(found: attention.Attention, lines: int, message: int) -> float:
    """The findings, of which `lines` have a line of their own, with a text that is cut at the length `message`."""
    named = sum(len(name) + sum(len(title) + 2 for title, _ in links) for name, links in found.notes.items())
    texts = [(len(each.title) + len(each.also), each.entry.account) for each in found.lines]
    texts += [(len(each.title), each.first.message) for each in found.suspected]
    own = sum(points(title + 10 + len(attention.opening(text, message)), 80) for title, text in texts[:lines])
    rest = sum(title + 10 for title, _ in texts[lines : lines + attention.MOST_NAMED])
    return own + points(rest, 100) + points(named, 120)


def chart_points(inches: float) -> float:
    return inches and 72 * inches + 20
