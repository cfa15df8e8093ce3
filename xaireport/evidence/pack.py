"""The state of every model in a folder of reports, as the committee's pack shows it. None of this is stored."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Literal

from xaireport.evidence.base import Record
from xaireport.evidence.document import Look
from xaireport.evidence.governance import ModelCard, written_date
from xaireport.evidence.monitoring import Point
from xaireport.evidence.register import Entry
from xaireport.evidence.standing import Standing

REVIEW_NOTICE = timedelta(days=90)
"""A review is due from this long before its date."""


class Stored(Record):
    """One version. `folder` starts from the folder of reports, and `documents` are the files that can be opened."""

    label: str
    folder: str
    created: date | None = None
    documents: tuple[str, ...] = ()


class Damage(Record):
    """What is wrong with a version. It `is_current` unless a later version of the same report has replaced it."""

    version: Stored
    problems: tuple[str, ...]
    is_current: bool


class SignOff(Record):
    """A version's intact signatures, as decisions by role."""

    decisions: dict[str, str] = {}
    is_independent: bool = True

    @property
    def rejected_by(self) -> list[str]:
        return [role for role, decision in self.decisions.items() if decision == "reject"]


class Period(Record):
    """`verdict` is that on the outcomes which this period counts, as in the trend."""

    name: str
    verdict: str
    version: Stored
    point: Point | None = None


class Tracked(Record):
    """An entry of the register, and the period whose report holds it; None for the audit's."""

    entry: Entry
    period: str | None = None


class ModelState(Record):
    """One model on the day `today`. `audit` is its latest version, and `is_read` is false if that is damaged.

    `findings` are those of that audit and of the latest period. `checks` says whether the audit's checks all ran.
    """

    id: str
    title: str
    today: date
    audit: Stored | None = None
    is_read: bool = False
    look: Look = Look()
    card: ModelCard = ModelCard()
    checks: Literal["ran", "broke", "absent"] = "ran"
    sign_off: SignOff = SignOff()
    findings: tuple[Tracked, ...] = ()
    periods: tuple[Period, ...] = ()
    period_sign_off: SignOff = SignOff()
    monitoring: str | None = None
    call: Standing | None = None
    damage: tuple[Damage, ...] = ()

    @property
    def open(self) -> list[Entry]:
        return [each.entry for each in self.findings if each.entry.is_open]

    @property
    def overdue(self) -> list[Entry]:
        return [each for each in self.open if each.overdue]

    @property
    def answer_is_overdue(self) -> bool:
        return bool(self.call and self.call.is_overdue(self.today))

    @property
    def review_date(self) -> date | None:
        return last_day(self.card.next_review or "")

    @property
    def review(self) -> Literal["overdue", "due", "later", "undated"]:
        if (day := self.review_date) is None:
            return "undated"
        return "overdue" if day < self.today else "due" if day <= self.today + REVIEW_NOTICE else "later"


def last_day(text: str) -> date | None:
    """The day that a text names, or the last day of its month, quarter or year. None for any other words."""
    if day := written_date(text):
        return day
    text = text.strip()
    if found := re.fullmatch(r"(?i)(?:Q([1-4])[ -/]*)?([12]\d{3})(?:[ -/]*Q([1-4]))?", text):
        text = f"{found[2]}-{3 * int(found[1] or found[3] or 4)}"
    for spelling in ("%Y-%m", "%m/%Y", "%B %Y", "%b %Y"):
        with suppress(ValueError):
            first = datetime.strptime(text, spelling).date()
            return first.replace(day=monthrange(first.year, first.month)[1])
    return None
