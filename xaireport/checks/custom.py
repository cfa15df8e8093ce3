"""Users' own checks."""

from collections.abc import Callable, Iterable
from typing import Any

from xaireport.checks.context import CheckContext
from xaireport.checks.register import CHECKS, attempt
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Finding, Findings, Rule
from xaireport.evidence.governance import WrittenFinding

CustomCheck = Callable[[Any], Finding | Iterable[Finding]]


def with_custom(findings: Findings, checks: Iterable[CustomCheck], study: object, evidence: Evidence) -> Findings:
    """The findings with those of the user's checks appended. They are outside the error budget.

    A check that raises, returns something else, or takes a code or key that is in use counts as broken.
    """
    for check in checks:
        code = str(getattr(check, "__name__", type(check).__name__)).strip("<>_").replace("_", "-")
        while findings.of(code):
            code += "-custom"
        context = CheckContext(evidence, Rule(code=code, title=code), 0.0)
        added = attempt(context, lambda check=check, known=findings: _answers(check, study, known, evidence))  # type: ignore[misc]
        rules = {each.code: _rule_of(each) for each in added if not findings.of(each.code)}
        update = {"findings": (*findings.findings, *added), "rules": (*findings.rules, *rules.values())}
        findings = findings.model_copy(update=update)
    return findings


def _answers(check: CustomCheck, study: object, known: Findings, evidence: Evidence) -> list[Finding]:
    answer = check(study)
    answers = [answer] if isinstance(answer, Finding) else list(answer)
    keys = {finding.key for finding in known.findings} | {each.key for each in evidence.find_all(WrittenFinding)}
    for each in answers:
        if not isinstance(each, Finding):
            raise TypeError(f"A check returns a Finding, or several, and not a {type(each).__name__}.")
        if each.code in CHECKS or each.key in keys:
            raise ValueError(f'The finding "{each.key}" is taken. Give it a code, or an "about", of its own.')
        keys.add(each.key)
    return [each.model_copy(update={"model": known.model}) for each in answers]


def _rule_of(finding: Finding) -> Rule:
    return Rule(code=finding.code, title=finding.code.replace("-", " ").capitalize(), unit=finding.unit)
