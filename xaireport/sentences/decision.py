"""Page one of an audit: its topics, and how much of each part fits on one page."""

from dataclasses import dataclass

from xaireport.evidence.decisions import Cutoffs
from xaireport.evidence.document import Evidence
from xaireport.evidence.governance import ModelCard
from xaireport.evidence.grades import GradeTable
from xaireport.evidence.impact import Impact
from xaireport.evidence.losses import ClaimSizes
from xaireport.evidence.pools import PoolTable
from xaireport.evidence.version_info import VersionInfo
from xaireport.sentences import attention, brief, decisions, grades, impact, losses, page, pools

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
    fixed = page.frame_points(evidence, (answer for *_, answer in topics(evidence, version)))
    fixed += page.recommendation_points(card.recommendation)

    def height(given: Room) -> float:
        purpose = len(attention.opening(card.purpose or "", given.purpose)) + len(brief.task(evidence))
        findings = page.findings_points(found, given.lines, given.message)
        return fixed + page.points(purpose, 100) + page.chart_points(given.chart) + findings

    return next((each for each in _ROOMS if height(each) <= page.PAGE_POINTS[evidence.look.paper]), _ROOMS[-1])
