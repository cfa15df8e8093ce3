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
from xaireport.evidence.inputs import ModelFacts
from xaireport.evidence.monitoring import CURRENT

R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class CheckContext:
    """`level` is the chance of a false alarm that this check may spend. `skipped` are the steps under it that
    gave no result, or not all of it. `anchor` is where its findings point, if not to the rule's section."""

    evidence: Evidence
    rule: Rule
    level: float
    skipped: tuple[Skipped, ...] = ()
    anchor: str | None = None

    @property
    def subject(self) -> str:
        return self.evidence.subject

    @property
    def sample(self) -> str:
        """The name of the rows under judgement: an audit's test rows, or a monitored period."""
        return "test" if self.evidence.kind == "audit" else CURRENT

    def reads(self, feature: str) -> bool:
        """Whether the subject uses the feature, as far as it says."""
        facts = self.evidence.find(ModelFacts, model=self.subject)
        return facts is None or not facts.features or feature in facts.features

    def need(self, kind: type[R], **fields: object) -> R:
        """The result that the check rests on. Without it the check is not run, for the step's own reason."""
        return self.need_all(kind, **fields)[0]

    def need_all(self, kind: type[R], **fields: object) -> list[R]:
        if found := self.evidence.find_all(kind, **fields):
            return found
        if not self.skipped:
            raise NotRun("The analysis that it rests on gave no result.")
        raise (TooLittleData if self.skipped[0].too_little_data else NotRun)(self.skipped[0].reason)

    def by_convention(self, warn: float | None, fail: float | None) -> "CheckContext":
        """This context under the thresholds for a special case, unless the user has set their own."""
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
        """The finding of a check that describes and does not test. A value that is undefined passes nothing."""
        if math.isnan(value):
            return self.finding("not_run", f"The {self.rule.measure} could not be measured.", **fields)
        return self.finding(self.rule.grade(value), message, value, **fields)

    def tested(
        self, value: float | None, p_value: float | None, worst: float | None, message: str, **fields: Any
    ) -> Finding:
        """The finding of a test whose message does not depend on its status."""
        return self.finding(self.status(value, p_value, worst), message, value, p_value=p_value, **fields)


def raised(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.needs_attention]


def for_all(findings: list[Finding], closing: str) -> Finding:
    """The one finding of a check that raised nothing: the first that is undecided, or else the first."""
    for finding in findings:
        if finding.status == "not_enough_data":
            return finding.model_copy(update={"about": ""})
    return findings[0].model_copy(update={"about": "", "message": f"{findings[0].message} {closing}"})


def multiplied(p_value: float | None, tests: int) -> float | None:
    """Bonferroni's bound on the chance that any of `tests` tests gives so small a value."""
    return None if p_value is None else min(p_value * tests, 1.0)
