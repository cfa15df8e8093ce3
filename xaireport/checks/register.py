"""All checks, and how they are run over the evidence of an audit or of a monitored period."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from importlib import import_module

from xaireport.checks.context import CheckContext, raised
from xaireport.checks.cumulative import LEVELS, THRESHOLDS_OF, period_level
from xaireport.checks.definition import Check
from xaireport.checks.level import consequences_of_level
from xaireport.checks.ranking_only import suited_to
from xaireport.checks.verdicts import ERROR_BUDGET
from xaireport.errors import NotRun, TooLittleData, log_fault, raise_if_fatal, refuse_if_any, suggestion
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import FORMER_CODES, Finding, Findings, Rule, urgency
from xaireport.evidence.wording import in_words
from xaireport.spec.thresholds import Threshold

_SUBJECTS = (
    "data design level accuracy calibration scorecard samples grades pools "
    "behaviour fairness explanation deterioration cumulative drift"
)
_MODULES = [import_module(f"xaireport.checks.{name}") for name in _SUBJECTS.split()]

CHECKS = {each.code: each for module in _MODULES for each in vars(module).values() if isinstance(each, Check)}
"""Every check of the product by its code, in the order of the findings register."""

_MOST_PER_CHECK = 10


def checks_of(kind: str, evidence: Evidence | None = None) -> list[Check]:
    """The checks that every report of this kind, "audit" or "monitoring", runs, and those that `evidence` adds."""
    checks = [check for check in CHECKS.values() if kind in check.bases and check.applies_to(evidence)]
    return [suited_to(check, evidence) for check in checks] if evidence else checks


def significance(code: str, evidence: Evidence | None = None) -> float:
    """A statistical check's significance level: its share of the error budget, to divide among its own tests.

    The checks of an audit have equal shares, of what those with a share of their own leave. One that also runs in
    monitoring keeps its share there, so that the same rows get the same status. The checks that only monitoring
    runs share the rest equally. Those that decide on all periods together have a level for the whole history.
    """
    if code in LEVELS:
        return LEVELS[code]
    tested = [check for check in checks_of("audit", evidence) if check.rule.tested]
    own = [check.budget_share for check in tested if check.budget_share]
    equal = (1 - sum(own)) / (len(tested) - len(own))
    if "audit" in CHECKS[code].bases:
        return ERROR_BUDGET * (CHECKS[code].budget_share or equal)
    tested = [each for each in checks_of("monitoring", evidence) if each.rule.tested and each.code not in LEVELS]
    shared = [check.budget_share or equal for check in tested if "audit" in check.bases]
    return ERROR_BUDGET * (1 - sum(shared)) / (len(tested) - len(shared))


def rule_for(code: str, thresholds: Mapping[str, Threshold]) -> Rule:
    """A check's rule, with the user's override under its code, or else under a former code or one it follows."""
    key = code if code in thresholds else THRESHOLDS_OF.get(code, code)
    former = thresholds.get(FORMER_CODES.get(key, key), Threshold())
    return thresholds.get(key, former).applied_to(CHECKS[code].rule)


def require_sound_thresholds(thresholds: Mapping[str, Threshold]) -> None:
    problems = []
    for code, given in thresholds.items():
        if code not in CHECKS:
            problems.append(f'thresholds: there is no check "{code}". {suggestion(code, CHECKS)}')
        elif CHECKS[code].rule.out_of_order(given.warn, given.fail):
            problems.append(
                f'thresholds: "{code}" would fail at {given.fail} before it warns at {given.warn}. Swap the two.'
            )
    refuse_if_any(problems)


def context_for(check: Check, evidence: Evidence, thresholds: Mapping[str, Threshold]) -> CheckContext:
    """The check's context in this report, with the user's thresholds and the skipped steps that it rests on."""
    basis = check.bases[evidence.kind]
    rule = rule_for(check.code, thresholds).model_copy(
        update={"anchor": basis.section, "measure": check.rule.measure}
    )
    own = [each for each in evidence.skipped if each.model in (None, evidence.subject)]
    skipped = tuple(each for step in basis.steps for each in own if each.step == step)
    level = period_level(check.code, significance(check.code, evidence), evidence)
    return CheckContext(evidence, rule, level, skipped, basis.anchor)


def judge(evidence: Evidence, thresholds: Mapping[str, Threshold]) -> Findings:
    """The subject's findings: at least one for every check that applies, whether or not it could run."""
    findings, rules = [], []
    for check in checks_of(evidence.kind, evidence):
        context = context_for(check, evidence, thresholds)
        findings += _run(check, context)
        rules.append(context.rule)
    linked = _with_causes(findings, evidence)
    return Findings(model=evidence.subject, findings=linked, rules=tuple(rules), error_budget=ERROR_BUDGET)


def _run(check: Check, context: CheckContext) -> list[Finding]:
    findings = attempt(context, lambda: check.judge(context))
    if fault := next((each for each in context.skipped if each.broke), None):
        # What the step yielded before it stopped may pass, and must not speak for the rest.
        kept, message = _at_most(raised(findings), context), f"{fault.title}: {fault.reason}"
        about = "the rest" if kept else ""
        return [*kept, context.finding("not_run", message, about=about, broke=True, anchor=context.rule.anchor)]
    return _at_most(findings, context)


def attempt(context: CheckContext, work: Callable[[], Iterable[Finding]]) -> list[Finding]:
    """A check's findings, or the one that says why it has none. A fault's own text goes to the log alone."""
    context = replace(context, anchor=None)
    try:
        return list(work()) or [context.finding("not_run", "There was nothing to judge.")]
    except NotRun as reason:
        return [context.finding("not_enough_data" if isinstance(reason, TooLittleData) else "not_run", str(reason))]
    except Exception as error:
        raise_if_fatal(error)
        log_fault(error, f"The check {context.rule.code}")
        return [context.finding("not_run", f"A fault stopped it ({type(error).__name__}).", broke=True)]


def _at_most(findings: list[Finding], context: CheckContext) -> list[Finding]:
    """The findings, most pressing first. In an audit, those past the tenth are summed up in one."""
    findings = sorted(findings, key=urgency)
    kept, rest = findings[:_MOST_PER_CHECK], findings[_MOST_PER_CHECK:]
    if len(rest) < 2 or context.evidence.kind != "audit":
        return findings
    alike = [finding.about for finding in rest if finding.status == rest[0].status]
    message = f"The same status holds for {in_words(alike, 20)}."
    return [*kept, context.finding(rest[0].status, message, about="others", anchor=rest[0].anchor)]


def _with_causes(findings: list[Finding], evidence: Evidence) -> tuple[Finding, ...]:
    """The findings, each raised one with the key of its probable root cause among the other raised ones."""
    active = {finding.key for finding in raised(findings)}
    follows = {"no-skill": "overfit", "challenger-better": "overfit"} if "overfit" in active else {}
    if "global-bias" in active:
        follows |= dict.fromkeys(consequences_of_level(evidence), "global-bias")
    causes = {finding.key: follows.get(finding.code, finding.cause) for finding in raised(findings)}
    causes = {key: cause for key, cause in causes.items() if cause in active}
    roots = {key: causes.get(str(cause), cause) for key, cause in causes.items()}
    return tuple(finding.model_copy(update={"cause": roots.get(finding.key)}) for finding in findings)
