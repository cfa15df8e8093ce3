"""A model's monitoring so far, read from its stored periods: their verdicts, and the call that stands."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from xaireport.archive.stored import Version, latest_version, open_version, versions_in
from xaireport.errors import InputError, raise_if_fatal
from xaireport.evidence.document import Evidence
from xaireport.evidence.governance import Response
from xaireport.evidence.inputs import ModelFacts
from xaireport.evidence.monitoring import Decision, Point, Trend
from xaireport.evidence.performance import Performance
from xaireport.evidence.standing import Answer, Standing
from xaireport.monitoring.ordering import in_order
from xaireport.monitoring.standing import Call, standing

_READ = ("model", "performance", "decision", "trend", "backtest", "response")


@dataclass(frozen=True)
class StoredPeriod:
    """The latest version of one period. `evidence` holds only the few results that a summary needs."""

    name: str
    version: Version
    evidence: Evidence
    first_monitored: datetime

    @property
    def path(self) -> Path:
        return self.version.path

    @property
    def verdict(self) -> str:
        """The verdict on the report's first page."""
        return str(self.evidence.verdict)

    @property
    def point(self) -> Point | None:
        """The period's figures for a trend."""
        return decision.point if (decision := self.evidence.find(Decision)) else None

    @property
    def call(self) -> Call:
        decision = self.evidence.find(Decision)
        verdict, reason = (decision.point.verdict, decision.reason) if decision else (self.verdict, "")
        return Call(self.name, verdict, reason, tuple(self.evidence.find_all(Response)))

    def is_of_the_model_in(self, audit: Evidence) -> bool:
        """Whether the audit's subject is the model that was monitored, under whatever name.

        Nothing identifies a column of scores or a function, so a new audit with other results replaces one.
        """
        return _identity(self.evidence) == _identity(audit)


@dataclass(frozen=True)
class Programme:
    """A model's monitoring. `periods` are those of the model that was audited last, in order.

    `replaced` are the periods of earlier models, and `damaged` names those that cannot be read.
    """

    periods: tuple[StoredPeriod, ...] = ()
    replaced: tuple[StoredPeriod, ...] = ()
    damaged: tuple[str, ...] = ()
    standing: Standing | None = None

    @property
    def latest(self) -> StoredPeriod | None:
        return self.periods[-1] if self.periods else None

    @property
    def status(self) -> str | None:
        """The call that stands, or else the latest verdict on outcomes. None if the model was never monitored."""
        if self.standing and self.standing.stands:
            return self.standing.verdict
        verdicts = [each.verdict for each in self.periods]
        return next((each for each in reversed(verdicts) if each != "await_labels"), next(iter(verdicts), None))

    def call_in_words(self, today: date) -> str:
        """The call that stands, in capitals if it is open or its answer is overdue. Empty if none does."""
        if not ((call := self.standing) and call.stands):
            return ""
        if call.answer is None:
            return f"{call.verdict.upper()} open since {call.since}"
        if call.is_overdue(today):
            return f"{call.verdict.upper()} since {call.since}, answered, OVERDUE since {call.answer.due}"
        return f"{call.verdict} since {call.since}, answered" + f", due {call.answer.due}" * bool(call.answer.due)

    @property
    def latest_in_words(self) -> str:
        if self.latest:
            return f"{self.latest.name}: {self.latest.verdict}"
        call = self.standing
        return f"none since the model was replaced ({call.since}: {call.verdict})" if call else "none"


def programme(home: Path) -> Programme:
    """The monitoring of the model whose audits are in `home`, such as reports/my-model. Damage never raises.

    Each period's results.json is checked against its seal. Its other files are left to `inspect_version`.
    """
    periods, damaged = stored_periods(home / "monitoring")
    if not periods:
        return Programme(damaged=tuple(damaged))
    newest = max(reversed(periods), key=lambda each: each.version.info.created)
    audit, answers = newest.evidence, _answers(newest.evidence)
    try:
        if path := latest_version(home):
            audit = (version := open_version(path)).excerpt(_READ)
            answers |= _answers(audit) if version.info.created >= newest.version.info.created else {}
    except InputError as error:
        raise_if_fatal(error)
    own = ordered(each for each in periods if each.is_of_the_model_in(audit))
    others = ordered(each for each in periods if not each.is_of_the_model_in(audit))
    call = standing((each.call for each in own), answers, newest.call.responses, (each.call for each in others))
    if call is None and (earlier := standing((each.call for each in others), answers)) and earlier.stands:
        call = earlier.model_copy(update={"state": "replaced"})
    return Programme(tuple(own), tuple(others), tuple(damaged), call)


def stored_periods(folder: Path) -> tuple[list[StoredPeriod], list[str]]:
    """The periods in the order in which they were first monitored, and the names of those that cannot be read."""
    found, damaged = [], []
    for period in sorted(folder.glob("*")):
        if not (versions := list(versions_in(period).values())):
            continue
        try:
            # A report quotes the other periods, and a link could lead to any report on this machine.
            if period.is_symlink() or versions[-1].is_symlink():
                raise InputError(f'"{period}" is a link.')
            last = open_version(versions[-1])
            first = _first_intact(versions[:-1]) or last
            found.append(StoredPeriod(period.name, last, last.excerpt(_READ), first.info.created))
        except InputError as error:
            raise_if_fatal(error)
            damaged.append(period.name)

    def position(each: StoredPeriod) -> tuple[datetime, int]:
        trend = each.evidence.find(Trend)
        return each.first_monitored, trend.count if trend else 0

    return sorted(found, key=position), damaged


def _first_intact(versions: Iterable[Path]) -> Version | None:
    """Damage to a version that has been replaced takes nothing from the latest."""
    for path in versions:
        try:
            return open_version(path)
        except InputError as error:
            raise_if_fatal(error)
    return None


def ordered(periods: Iterable[StoredPeriod]) -> list[StoredPeriod]:
    by_name = {each.name: each for each in periods}
    return [by_name[name] for name in in_order(list(by_name))]


def _identity(evidence: Evidence) -> object:
    facts = evidence.find(ModelFacts, model=evidence.subject)
    return (facts and facts.digest) or tested_on(evidence)


def tested_on(evidence: Evidence) -> object:
    """What tells one audit's test from another's. A revised audit and its periods' reports share it."""
    tested = evidence.find(Performance, model=evidence.subject, sample="test")
    return tested and (tested.rows, f"{tested.observed:.8g}", f"{tested.predicted:.8g}")


def _answers(evidence: Evidence) -> dict[str, Answer]:
    """The answers in a version's settings. They come from its results, which were checked against the seal."""
    settings = evidence.settings.get("monitoring")
    given = settings.get("answers") if isinstance(settings, dict) else None
    return (
        {period: Answer.model_validate(each) for period, each in given.items()} if isinstance(given, dict) else {}
    )
