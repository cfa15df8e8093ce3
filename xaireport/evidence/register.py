"""The findings register: the checks' findings and people's own, each with its severity, state, owner and date.

It is derived from the evidence and never stored, so the checks' answers stay as they were computed.
"""

import re
from datetime import date
from typing import TYPE_CHECKING, Literal

import pandas as pd

from xaireport.evidence.base import Record
from xaireport.evidence.findings import Finding, Findings
from xaireport.evidence.governance import SEVERITIES, Response, Severity, State, WrittenFinding
from xaireport.evidence.standing import BEHIND, Standing
from xaireport.evidence.version_info import Followed, VersionInfo

if TYPE_CHECKING:
    from xaireport.evidence.document import Evidence

_SEVERITY_OF_STATUS: dict[str, Severity] = {"fail": "high", "warn": "medium"}
_COLUMNS = ["severity", "state", "owner", "due", "source", "title", "first_severity", "response"]


class Entry(Record):
    """One finding as the register holds it. `finding` is the check's answer, and None for a person's finding.

    `first_severity` is what the check or the author gave it, and `severity` that after a response has ranked it.
    `followed` is its record from earlier versions, and `today` the day on which it may be overdue.
    """

    key: str
    title: str
    text: str = ""
    severity: Severity
    first_severity: Severity | None = None
    state: State = "open"
    owner: str | None = None
    due: date | None = None
    finding: Finding | None = None
    response: Response | None = None
    followed: Followed | None = None
    today: date | None = None

    @property
    def anchor(self) -> str:
        """The id of its row in the register."""
        return "finding-" + re.sub(r"[^A-Za-z0-9-]", lambda found: f"_{ord(found[0]):x}_", self.key)

    @property
    def is_disputed(self) -> bool:
        """Whether a response calls it closed while its check still raises it."""
        return self.state == "closed" and self.finding is not None and self.finding.needs_attention

    @property
    def is_open(self) -> bool:
        return self.state == "open" or self.is_disputed

    @property
    def is_missing(self) -> bool:
        """Whether it was taken out of the settings while it was open."""
        return self.followed is not None and self.followed.missing_since is not None

    @property
    def account(self) -> str:
        """Its text, or why it has none left."""
        return "It was taken out of the settings without being closed." if self.is_missing else self.text

    @property
    def overdue(self) -> bool:
        return self.is_open and self.due is not None and self.today is not None and self.due < self.today

    @property
    def has_plan(self) -> bool:
        """Whether someone has answered it: by a response or, for a person's finding, by an owner and a date."""
        if self.finding:
            return self.response is not None
        return not (self.overdue or self.is_missing) and bool(self.response or (self.owner and self.due))


class Register(Record):
    """`entries` are in order of urgency: open ones first, by severity, and overdue before the others."""

    entries: tuple[Entry, ...] = ()

    @property
    def open(self) -> list[Entry]:
        return [each for each in self.entries if each.is_open]

    @property
    def accepted(self) -> list[Entry]:
        return [each for each in self.entries if each.state == "accepted"]

    @property
    def closed(self) -> list[Entry]:
        return [each for each in self.entries if each.state == "closed" and not each.is_open]

    @property
    def overdue(self) -> list[Entry]:
        return [each for each in self.entries if each.overdue]

    def entry(self, key: str) -> Entry | None:
        return next((each for each in self.entries if each.key == key), None)

    def trips(self, level: Literal["warn", "fail"]) -> bool:
        """Whether an open entry is this grave: high counts as a failure, and medium as a warning."""
        return any(each.severity in ("high", _SEVERITY_OF_STATUS[level]) for each in self.open)


def register_of(evidence: "Evidence", version: VersionInfo | None = None, today: date | None = None) -> Register:
    """The register of a report. With its `version`, entries know their past, and are overdue as of its date.

    `today` takes the place of that date.
    """
    checks = evidence.find(Findings) or Findings(model="", findings=())
    responses = _responses(evidence, checks)
    past = {each.key: each for each in (version.followed if version else ())}
    ranked = {key for key, each in responses.items() if each.severity}
    raised = [each for concern in checks.concerns for each in (concern.first, *concern.others)]
    raised += [each for each in (*checks.undecided, *checks.not_run) if each.key in ranked]
    facts = [
        *(each.model_dump() for each in evidence.find_all(WrittenFinding)),
        *(each.model_dump(include={*Entry.model_fields}) for each in past.values() if each.missing_since),
        *(_facts_of(each, checks.title_of(each, evidence.look.labels)) for each in raised),
    ]
    today = today or (version.created.date() if version else None)
    entries = [_answered(each, responses.get(each["key"]), past.get(each["key"]), today) for each in facts]
    entries.sort(key=lambda each: (not each.is_open, SEVERITIES.index(each.severity), not each.overdue))
    return Register(entries=tuple(entries))


def _responses(evidence: "Evidence", checks: Findings) -> dict[str, Response]:
    """The responses by key. The answer to a call for action stands for the findings behind it that have none."""
    call, own = evidence.find(Standing), {each.key: each for each in evidence.find_all(Response)}
    if not (call and call.stands and call.answer):
        return own
    # A refit mends the level too.
    behind = (each.key for each in checks.attention if each.code in BEHIND[call.verdict] | BEHIND["recalibrate"])
    return {key: Response(key=key, **call.answer.model_dump()) for key in behind} | own


def _facts_of(finding: Finding, title: str) -> dict[str, object]:
    severity = _SEVERITY_OF_STATUS.get(finding.status)
    return {"key": finding.key, "title": title, "text": finding.message, "severity": severity, "finding": finding}


def _answered(facts: dict, response: Response | None, followed: Followed | None, today: date | None) -> Entry:
    given = (
        response.model_dump(include={"severity", "state", "owner", "due"}, exclude_none=True) if response else {}
    )
    return Entry(
        **facts | given, first_severity=facts["severity"], response=response, followed=followed, today=today
    )


def followed_into(
    version: VersionInfo, evidence: "Evidence", before: VersionInfo | None, earlier: "Evidence | None"
) -> tuple[Followed, ...]:
    """The record of each finding that is open in `version`, continued from the version `before` it.

    A person's finding that was open and has left the settings stays on record. `earlier` is None if it is damaged.
    """
    past = {each.key: each for each in before.followed} if before else {}
    if before and earlier:
        past = {each.key: _followed(each, past.get(each.key), before) for each in register_of(earlier, before).open}
    now = register_of(evidence)
    missing = [
        each.model_copy(update={"missing_since": each.missing_since or version.version})
        for each in past.values()
        if each.is_written and not now.entry(each.key)
    ]
    kept = [_followed(each, past.get(each.key), version) for each in now.open]
    return (*(each.model_copy(update={"missing_since": None}) for each in kept), *missing)


def _followed(entry: Entry, past: Followed | None, version: VersionInfo) -> Followed:
    return Followed(
        **entry.model_dump(include={"key", "title", "severity", "owner", "due"}),
        is_written=entry.finding is None,
        since=past.since if past else version.version,
        opened=past.opened if past else version.created.date(),
        first_due=(past.first_due if past else None) or entry.due,
        missing_since=past.missing_since if past else None,
    )


def findings_table(evidence: "Evidence", version: VersionInfo | None = None) -> pd.DataFrame:
    """findings.csv: every answer of the checks, and then people's own findings, which have no `status`.

    With its `version`, it ends with those that were taken out of the settings while they were open.
    """
    checks = evidence.find(Findings) or Findings(model="", findings=())
    entries = {each.key: each for each in register_of(evidence, version).entries}
    responses = _responses(evidence, checks)
    written = [entries[each.key] for each in evidence.find_all(WrittenFinding)]
    written += [each for each in entries.values() if each.is_missing]
    stand_ins = [
        Finding(code=each.key, model=evidence.subject, status="pass", message=each.account or each.title)
        for each in written
    ]
    table = checks.model_copy(update={"findings": (*checks.findings, *stand_ins)}).table
    table["status"] = table["status"].where(table.index < len(checks.findings))
    rows = [
        *(
            _life(entries.get(each.key), responses.get(each.key), each.status == "pass")
            | {"source": "check", "title": checks.title_of(each)}
            for each in checks.findings
        ),
        *(_life(each, each.response, False) | {"source": "person", "title": each.title} for each in written),
    ]
    return table.join(pd.DataFrame(rows, columns=_COLUMNS))


def _life(entry: Entry | None, response: Response | None, has_passed: bool) -> dict[str, object]:
    """The columns that people decide. A finding with a response is closed once its check passes."""
    source = entry or response
    life = source.model_dump(mode="json", include={*_COLUMNS} - {"response"}) if source else {}
    return (
        life | {"response": response and response.text} | ({"state": "closed"} if has_passed and response else {})
    )
