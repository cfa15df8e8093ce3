"""How a check is defined: `@check` over its function, in any module that `register.py` lists."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass

from xaireport.checks.context import CheckContext
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Finding, Rule, Unit

Judge = Callable[[CheckContext], Iterable[Finding]]


@dataclass(frozen=True)
class Graded:
    """What a check measures, and the thresholds that its size is held to. The fields are those of `Rule`."""

    measure: str
    unit: Unit = "percent"
    warn: float | None = None
    fail: float | None = None
    low_is_bad: bool = False


class Tested(Graded):
    """A measure that must also be beyond noise to be raised. Its check spends a share of the error budget."""


@dataclass(frozen=True)
class Basis:
    """What a check rests on in one kind of report, and where the document shows that.

    `steps` are the keys of the steps whose results it reads. Its findings link to `anchor`, or to `section` if it
    has none or the check could not run.
    """

    steps: tuple[str, ...]
    section: str
    anchor: str | None = None


@dataclass(frozen=True)
class Check:
    """A rule, the function that applies it, and its basis in each kind of report that runs it."""

    rule: Rule
    judge: Judge
    bases: Mapping[str, Basis]
    applies: Callable[[Evidence], object] | None = None
    budget_share: float | None = None

    def applies_to(self, evidence: Evidence | None) -> bool:
        """Whether a report has this check. It also does if a step that it rests on was skipped."""
        if self.applies is None or evidence is None:
            return self.applies is None
        steps = self.bases[evidence.kind].steps if evidence.kind in self.bases else ()
        # A period's lack of outcomes says nothing of whether its model has, for one, grades.
        steps = tuple(step for step in steps if step != "outcomes")
        return bool(self.applies(evidence)) or any(each.step in steps for each in evidence.skipped)

    @property
    def code(self) -> str:
        return self.rule.code


def check(
    code: str,
    title: str,
    grading: Graded,
    *,
    audit: Basis | None = None,
    monitoring: Basis | None = None,
    applies: Callable[[Evidence], object] | None = None,
    budget_share: float | None = None,
) -> Callable[[Judge], Check]:
    """Makes a function from a `CheckContext` to findings into a check.

    It runs in each kind of report for which it has a basis. Where `applies` is false, it is not listed and takes
    no share of the error budget. With a `budget_share`, it takes that part of the budget in place of an equal one.
    """
    rule = Rule(code=code, title=title, tested=isinstance(grading, Tested), **asdict(grading))
    bases = {kind: basis for kind, basis in (("audit", audit), ("monitoring", monitoring)) if basis}
    return lambda judge: Check(rule, judge, bases, applies, budget_share)
