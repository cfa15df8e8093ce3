"""What people wrote about the model, and the index of the evidence by supervisory clause."""

from contextlib import suppress
from datetime import date, datetime
from typing import Literal

import pandas as pd

from xaireport.errors import InputError, listing
from xaireport.evidence.base import Record, Result

ROLES = ("developer", "owner", "validator", "approver")
"""Who can sign. Each has a field on page one."""

Severity = Literal["high", "medium", "low"]
State = Literal["open", "accepted", "closed"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")


def require_role(role: str) -> None:
    if role not in ROLES:
        raise InputError(f'There is no role "{role}". The roles are {listing(ROLES)}.')


def written_date(text: str) -> date | None:
    """The day that a text names, or None. 01/02/2030 can be read in two ways, and so names none."""
    with suppress(ValueError):
        return datetime.fromisoformat(text.strip()).date()
    for spelling in ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%B %d, %Y"):
        with suppress(ValueError):
            return datetime.strptime(text.strip(), spelling).date()
    return None


class ModelCard(Result):
    """The card as written. None is a gap. `feature_reasons` has an entry for each of the subject's features."""

    stored_as = "card"
    csv = "model_card"

    purpose: str | None = None
    approved_uses: str | None = None
    risk_tier: str | None = None
    owner: str | None = None
    developer: str | None = None
    reviewer: str | None = None
    approver: str | None = None
    next_review: str | None = None
    data_sources: str | None = None
    assumptions: str | None = None
    limitations: str | None = None
    overlays: str | None = None
    feature_reasons: dict[str, str | None] = {}
    recommendation: str | None = None
    rating: str | None = None

    @property
    def labels(self) -> dict[str, str]:
        return CARD_LABELS

    @property
    def gaps(self) -> list[str]:
        """The keys of the empty fields."""
        return [key for key in CARD_LABELS if getattr(self, key) is None]

    @property
    def unexplained_features(self) -> list[str]:
        return [feature for feature, reason in self.feature_reasons.items() if reason is None]

    @property
    def table(self) -> pd.DataFrame:
        fields = {key: getattr(self, key) for key in (*CARD_LABELS, "recommendation")}
        fields |= {"rating": self.rating} if self.rating else {}
        reasons = {f"feature_reasons.{feature}": text for feature, text in self.feature_reasons.items()}
        return pd.DataFrame([*fields.items(), *reasons.items()], columns=["field", "text"])


CARD_LABELS = {
    key: key.replace("_", " ").capitalize()
    for key in ModelCard.model_fields
    if key not in ("feature_reasons", "recommendation", "rating")
}
"""The fields that a complete card fills, beside a reason for each feature."""


class Commentary(Result):
    """The validator's own words on one section, in Markdown.

    `of_the_audit` marks words that a monitoring report repeats from the audit.
    """

    stored_as = "commentary"
    csv = "commentary"

    section: str
    text: str
    of_the_audit: bool = False

    @property
    def table(self) -> pd.DataFrame:
        return self._row("section", "text")


class Response(Result):
    """What will be done about the finding with this key. A `state` or `severity` is its author's view of it."""

    stored_as = "response"
    csv = "responses"

    key: str
    owner: str | None = None
    text: str
    due: date | None = None
    state: State | None = None
    severity: Severity | None = None

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame([self.model_dump(mode="json")])


class WrittenFinding(Result):
    """A finding that a person raised. It stands in findings.csv, after those of the checks."""

    stored_as = "written_finding"

    key: str
    title: str
    severity: Severity
    text: str = ""
    owner: str | None = None
    due: date | None = None
    state: State = "open"


class Pointer(Record):
    """A piece of evidence, and the id of the place in the document that shows it."""

    title: str
    anchor: str


class Clause(Record):
    """One clause of a framework: the `evidence` that this report holds for it, and the `gaps` that it does not."""

    reference: str
    topic: str
    evidence: tuple[Pointer, ...] = ()
    gaps: tuple[str, ...] = ()

    @property
    def coverage(self) -> Literal["indexed", "partial", "gap"]:
        return "gap" if not self.evidence else "partial" if self.gaps else "indexed"


class RegulatoryIndex(Result):
    """Where one framework's topics are treated in this report. It does not say that any clause is met."""

    stored_as = "regulatory_index"
    csv = "regulatory_index"

    key: str
    title: str
    scope: str
    clauses: tuple[Clause, ...]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "framework": self.key,
                "clause": clause.reference,
                "topic": clause.topic,
                "coverage": clause.coverage,
                "evidence": "; ".join(pointer.title for pointer in clause.evidence),
                "gaps": "; ".join(clause.gaps),
            }
            for clause in self.clauses
        )
