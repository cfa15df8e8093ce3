"""What a document prints beside the evidence: which version it is, of when, and what changed since the last."""

from collections import Counter
from datetime import date, datetime

from xaireport.evidence import wording
from xaireport.evidence.base import Record
from xaireport.evidence.estimates import METRICS
from xaireport.evidence.findings import RAISED
from xaireport.evidence.governance import Severity
from xaireport.evidence.impact import VersionImpact

_MOVEMENTS = (
    "opened",
    "reopened",
    "worsened",
    "eased",
    "ranked anew",
    "accepted",
    "closed",
    "not confirmed",
    "removed while open",
)


def version_label(version: int | None) -> str:
    return "draft" if version is None else f"v{version:04d}"


class Change(Record):
    """One input or setting, in words. None means that it is absent on that side."""

    what: str
    old: str | None
    new: str | None

    def excerpts(self, length: int) -> list[str | None]:
        """Both sides, cut to about `length` characters around the place where they begin to differ."""
        sides = [text and " ".join(text.split()) for text in (self.old, self.new)]
        pairs = list(zip(sides[0] or "", sides[1] or "", strict=False))
        shared = next((position for position, (old, new) in enumerate(pairs) if old != new), len(pairs))
        start = shared - length // 4 if shared > length // 2 else 0
        return [
            text and ("…" if start else "") + text[start : start + length] + ("…" if text[start + length :] else "")
            for text in sides
        ]


class FigureChange(Record):
    """One row of the performance table. None means absent or undefined."""

    model: str
    sample: str
    metric: str
    old: float | None
    new: float | None

    @property
    def title(self) -> str:
        name = METRICS[self.metric][0] if self.metric in METRICS else self.metric
        return f"{name}, {self.sample.replace('_', ' ')}"

    @property
    def difference(self) -> float | None:
        return None if self.old is None or self.new is None else self.new - self.old


class FindingChange(Record):
    """A finding whose status moved. None means that the version has no finding with this key."""

    key: str
    old: str | None
    new: str | None
    message: str
    title: str = ""

    @property
    def movement(self) -> str:
        """Only a pass closes a finding: one whose check gave no answer this time is merely "not confirmed"."""
        if self.old not in RAISED:
            return "opened" if self.new in RAISED else "changed"
        if self.new in RAISED:
            return "worsened" if self.new == "fail" else "eased"
        return "closed" if self.new == "pass" else "not confirmed"


class EntryChange(Record):
    """What people changed about a finding. `old` and `new` give its state, severity, owner and date in words."""

    key: str
    title: str
    movement: str
    old: str | None
    new: str | None


class Changes(Record):
    """From one version's evidence to another's. `tables` names the files under tables/ that differ at all."""

    identical: bool
    data: tuple[Change, ...] = ()
    models: tuple[Change, ...] = ()
    settings: tuple[Change, ...] = ()
    software: tuple[Change, ...] = ()
    figures: tuple[FigureChange, ...] = ()
    findings: tuple[FindingChange, ...] = ()
    entries: tuple[EntryChange, ...] = ()
    tables: tuple[str, ...] = ()

    @property
    def inputs(self) -> list[tuple[str, Change]]:
        parts = {"Data": self.data, "Models": self.models, "Settings": self.settings, "Software": self.software}
        return [(part, change) for part, changes in parts.items() for change in changes]

    @property
    def summary(self) -> str:
        """The changes in a sentence or two, starting in lower case."""
        parts = dict.fromkeys(part.lower() for part, _ in self.inputs)
        inputs = f"the {wording.in_words(parts)} changed" if parts else "no input changed"
        if self.identical:
            return f"{inputs}, and the evidence is the same to the byte."
        figures = "performance figures" if self.figures else "no performance figure"
        return f"{inputs}, and {figures} moved. {self.movements or 'No finding opened or closed.'}"

    @property
    def movements(self) -> str:
        """A sentence that counts the findings that moved; empty if none did."""
        moves = Counter([each.movement for each in self.findings] + [each.movement for each in self.entries])
        moved = [f"{moves[word]} {word}" for word in _MOVEMENTS if moves[word]]
        return f"Findings: {wording.in_words(moved)}." if moved else ""


class Previous(Record):
    """The version before this one. `digest` is its manifest's, and None if it had lost that file.

    `changes` is None if its evidence could not be read or no longer matched its seal. `impact` is given if it
    reviewed another model.
    """

    version: int
    digest: str | None
    created: datetime | None = None
    changes: Changes | None = None
    impact: VersionImpact | None = None

    @property
    def label(self) -> str:
        return version_label(self.version)


class Followed(Record):
    """An open finding's record across versions. It has been open since the version `since`, made on `opened`.

    `is_written` marks a person's finding, and `missing_since` the version whose settings first lacked it.
    """

    key: str
    title: str
    severity: Severity
    owner: str | None = None
    due: date | None = None
    is_written: bool
    since: int | None
    opened: date
    first_due: date | None = None
    missing_since: int | None = None


class Computed(Record):
    """The version whose run computed the numbers that a revised version repeats.

    `digest` is its manifest's, and `previous` what that run changed.
    """

    version: int | None
    created: datetime
    digest: str
    previous: Previous | None = None

    @property
    def label(self) -> str:
        return version_label(self.version)


class VersionInfo(Record):
    """A version's number, date and digests, as its manifest holds them. `version` is None until it is saved.

    `numbers_from` is set in a revised version. `folders` has, by setting, a digest of each relative path's folder,
    which the stored settings leave out.
    """

    version: int | None = None
    created: datetime
    evidence_digest: str
    settings_digest: str | None = None
    templates_digest: str | None = None
    libraries: dict[str, str] = {}
    previous: Previous | None = None
    followed: tuple[Followed, ...] = ()
    numbers_from: Computed | None = None
    folders: dict[str, str] = {}

    @property
    def label(self) -> str:
        return version_label(self.version)
