"""Page one of an audit: what fits on it, and its notes."""

from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Concern, Findings
from xaireport.evidence.governance import ModelCard


def length(evidence: Evidence) -> int:
    """About how many characters of room the page's variable parts take, counting their headings and margins."""
    checks, card = evidence.find(Findings), evidence.find(ModelCard) or ModelCard()
    raised = checks.concerns if checks else []
    findings = sum(len(each.first.message) for each in raised[:5]) + 70 * len(raised[:6])
    recommendation = 0 if card.recommendation is None else 250 + len(card.recommendation[:520])
    return 3 * len(evidence.title) + len((card.purpose or "")[:330]) + findings + recommendation


def concerns(checks: Findings, card: ModelCard | None) -> tuple[list[Concern], list[Concern]]:
    """The concerns that get a line each, and those that are only named. Suspected ones come in if there is room."""
    room = 4 if card and card.recommendation else 5
    listed = checks.concerns + (checks.suspects if len(checks.concerns) < room else [])
    return listed[:room], listed[room:]
