"""Page one of an audit: its topics, and how much of each part fits on one page."""

import re
from dataclasses import dataclass
from math import ceil

from xaireport.evidence.decisions import Cutoffs
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Findings
from xaireport.evidence.governance import ModelCard
from xaireport.evidence.grades import GradeTable
from xaireport.evidence.impact import Impact
from xaireport.evidence.losses import ClaimSizes
from xaireport.evidence.pools import PoolTable
from xaireport.evidence.version_info import VersionInfo
from xaireport.sentences import attention, brief, decisions, grades, impact, losses, pools

Topic = tuple[str, str, str]
"""A question, the anchor of the section that answers it in full, and the answer."""


@dataclass(frozen=True)
class Room:
    """What page one gives its parts. A finding past `lines` is only named, and the recommendation is never cut.

    `message` and `purpose` are the lengths at which those texts are cut, and `chart` is a height in inches.
    """

    lines: int
    message: int
    purpose: int
    chart: float


_ROOMS = (
    *(Room(8, 330, 600, chart) for chart in (2.5, 2.2, 1.9, 1.6)),
    Room(6, 240, 400, 1.5),
    Room(5, 170, 330, 1.5),
    Room(4, 170, 330, 1.5),
    Room(4, 170, 330, 1.3),
    Room(3, 170, 240, 1.3),
    Room(3, 110, 170, 1.15),
    Room(5, 170, 240, 0),
    Room(3, 120, 200, 0),
    Room(2, 80, 120, 0),
)
"""From the most generous to the tightest."""
_PAGE_POINTS = {"A4": 745, "Letter": 694}
_FIXED_POINTS = 212
"""The masthead, the table under it, the headings and the signature fields."""


def topics(evidence: Evidence, version: VersionInfo) -> list[Topic]:
    """The topics after "What it does" that this audit can speak to."""
    moved, sizes = evidence.find(Impact), evidence.find(ClaimSizes)
    cutoffs = evidence.find(Cutoffs)
    is_deciding = cutoffs is not None and cutoffs.table.chosen.any()
    listed = [
        ("What drives it", "effects", brief.what_drives(evidence)),
        ("How good it is", "performance", brief.how_good(evidence)),
        ("Other samples", "samples", brief.other_samples(evidence)),
        ("Grades", "grades", grades.on_page_one(evidence.find_all(GradeTable))),
        ("Pools", "pools", pools.headline(evidence.find_all(PoolTable))),
        ("Decisions", "decisions", decisions.conclusion(evidence, cutoffs) if is_deciding and cutoffs else ""),
        ("Large losses", "large_losses", losses.loading(sizes) if sizes else ""),
        ("Who is affected", "impact", impact.on_page_one(moved, sizes) if moved else ""),
        ("What changed", "changes", brief.since_last(version)),
    ]
    return [each for each in listed if each[2]]


def room(evidence: Evidence, version: VersionInfo) -> Room:
    """The most generous room at which the page, by an estimate of its lines, still fits on one sheet."""
    card, found = evidence.find(ModelCard) or ModelCard(), attention.findings(evidence, version)
    paragraphs = re.split(r"\n(?=\s*[-*\d\n])", card.recommendation or "None")
    fixed = _FIXED_POINTS + _points(len(evidence.title), 46, 23, 0)
    fixed += sum(_points(len(each), 96, 13, 2) for each in paragraphs if each.strip()) + 14
    fixed += _points(len(attention.checks_found(evidence.find(Findings))), 100)
    fixed += sum(_points(len(text), 100) for _, _, text in topics(evidence, version))
    named = sum(len(name) + sum(len(title) + 2 for title, _ in links) for name, links in found.notes.items())
    texts = [(len(each.title) + len(each.also), each.entry.account) for each in found.lines]
    texts += [(len(each.title), each.first.message) for each in found.suspected]

    def height(given: Room) -> float:
        lines = sum(
            _points(title + 10 + len(attention.opening(text, given.message)), 80)
            for title, text in texts[: given.lines]
        )
        rest = sum(title + 10 for title, _ in texts[given.lines : given.lines + attention.MOST_NAMED])
        purpose = len(attention.opening(card.purpose or "", given.purpose)) + len(brief.task(evidence))
        charts = given.chart and 72 * given.chart + 20
        return fixed + _points(purpose, 100) + charts + lines + _points(rest, 100) + _points(named, 120)

    return next((each for each in _ROOMS if height(each) <= _PAGE_POINTS[evidence.look.paper]), _ROOMS[-1])


def _points(characters: int, per_line: int, line: float = 11.6, padding: float = 5.5) -> float:
    return ceil(characters / per_line) * line + padding if characters else 0
