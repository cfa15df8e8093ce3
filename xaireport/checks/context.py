"""What one check works with: the evidence, its rule and its share of the error budget."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from xaireport.checks import verdicts
from xaireport.errors import NotRun, TooLittleData
from xaireport.evidence.base import Result
from xaireport.evidence.document import Evidence, Skipped
from xaireport.evidence.findings import Finding, Rule, Status
from xaireport.evidence.inputs import DataSummary, ModelFacts
from xaireport.evidence.monitoring import CURRENT

R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class CheckContext:
    """Gives a check its evidence, and makes its findings.

    `level` is the check's significance level. `skipped` are the steps that it rests on and that gave no result, or
    only part of it. `anchor` is the place in the document that its findings link to, if not the rule's section.
    `further` names the further sample that is judged in place of the test rows.
    """

    evidence: Evidence
    rule: Rule
    level: float
    skipped: tuple[Skipped, ...] = ()
    anchor: str | None = None
    further: str | None = None

    @property
    def subject(self) -> str:
        return self.evidence.subject

    @property
    def sample(self) -> str:
        """The name of the rows under judgement: an audit's test rows, or a monitored period."""
        return self.further or ("test" if self.evidence.kind == "audit" else CURRENT)

    @property
    def noun(self) -> str:
        """What a message calls the outcomes."""
        summary = self.evidence.find(DataSummary)
        return summary.outcome.noun if summary else "outcomes"

    def about_sample(self, name: str) -> str:
        """What a finding on this sample is `about`: its name, unless it is the test rows or a monitored period."""
        return name if self.evidence.kind == "audit" and name != "test" else ""

    def find(self, kind: type[R], **fields: object) -> R | None:
        """The subject's first result of this kind with these fields, if there is one."""
        return self.evidence.find(kind, model=self.subject, **fields)

    def reads(self, feature: str) -> bool:
        """Whether the subject uses the feature, as far as it says."""
        facts = self.find(ModelFacts)
        return facts is None or not facts.features or feature in (*facts.features, *facts.sources)

    def need(self, kind: type[R], **fields: object) -> R:
        """The first of `need_all`."""
        return self.need_all(kind, **fields)[0]

    def need_all(self, kind: type[R], **fields: object) -> list[R]:
        """The results with these fields, and the subject's if they belong to a model.

        Without any, raises NotRun with the step's reason.
        """
        own = {"model": self.subject} if "model" in kind.model_fields else {}
        if found := self.evidence.find_all(kind, **own, **fields):
            return found
        if not self.skipped:
            raise NotRun("The analysis that it rests on gave no result.")
        raise (TooLittleData if self.skipped[0].too_little_data else NotRun)(self.skipped[0].reason)

    def by_convention(self, warn: float | None, fail: float | None) -> "CheckContext":
        """This context with other default thresholds. Thresholds that the user has set are kept."""
        if self.rule.convention:
            return self
        return replace(self, rule=self.rule.model_copy(update={"warn": warn, "fail": fail}))

    def status(self, value: float | None, p_value: float | None, worst: float | None) -> Status:
        """The status of a test. `p_value` is already multiplied for all the tests of this check."""
        return verdicts.tested(self.rule, value, p_value, self.level, worst)

    def finding(self, status: Status, message: str, value: float | None = None, **fields: Any) -> Finding:
        fields = {"model": self.subject, "anchor": self.anchor or self.rule.anchor} | fields
        return verdicts.finding(self.rule, status, message, value, **fields)

    def graded(self, value: float, message: str, **fields: Any) -> Finding:
        """A finding whose status follows from the size of `value` alone, without a test. NaN is not run."""
        if math.isnan(value):
            return self.finding("not_run", f"The {self.rule.measure} could not be measured.", **fields)
        return self.finding(self.rule.grade(value), message, value, **fields)

    def tested(
        self, value: float | None, p_value: float | None, worst: float | None, message: str, **fields: Any
    ) -> Finding:
        """The finding of a test. `worst` is the unfavourable end of the value's 95% interval."""
        return self.finding(self.status(value, p_value, worst), message, value, p_value=p_value, **fields)


def raised(findings: Iterable[Finding]) -> list[Finding]:
    """The findings that warn or fail."""
    return [finding for finding in findings if finding.needs_attention]


def raised_or_one(findings: list[Finding], closing: str) -> list[Finding]:
    """The findings that warn or fail. If none does, one speaks for the whole check.

    That is the first undecided finding, or else the first finding with the sentence `closing` added.
    """
    if found := raised(findings):
        return found
    for finding in findings:
        if finding.status == "not_enough_data":
            return [finding.model_copy(update={"about": ""})]
    return [findings[0].model_copy(update={"about": "", "message": f"{findings[0].message} {closing}"})]


def one_per_sample(findings: list[Finding]) -> list[Finding]:
    """`raised_or_one` for findings that each judge one held-out sample."""
    return raised_or_one(findings, "The other held-out samples pass too.") if len(findings) > 1 else findings


def multiplied(p_value: float | None, tests: int) -> float | None:
    """Bonferroni's bound on the chance that any of `tests` tests gives so small a value."""
    return None if p_value is None else min(p_value * tests, 1.0)
