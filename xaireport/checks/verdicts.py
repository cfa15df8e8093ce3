"""From a measured value to a status: material and beyond noise, under one error budget."""

from typing import Any

from xaireport.evidence.findings import Finding, Rule, Status
from xaireport.evidence.wording import is_defined

ERROR_BUDGET = 0.05
"""The chance that a report on a sound model holds any warning or failure from a statistical test."""


def tested(rule: Rule, value: float | None, p_value: float | None, level: float, worst: float | None) -> Status:
    """The status of a test. `worst` is the unfavourable end of the value's 95% interval.

    A deviation is raised if it is material and `p_value` is at most `level`. Otherwise it passes only if the
    data rule out a grave one: one that would fail or, if the check never fails, three times the one that warns
    (for a ratio, its square).
    """
    if value is None or p_value is None or not is_defined(value) or not is_defined(p_value):
        return "not_enough_data"
    if p_value <= level and (status := rule.grade(value)) != "pass":
        return status
    if worst is None or not is_defined(worst) or rule.reaches(worst, _grave(rule)):
        return "not_enough_data"
    return "pass"


def _grave(rule: Rule) -> float | None:
    if rule.fail is not None or rule.warn is None:
        return rule.fail
    return rule.warn**2 if rule.low_is_bad else 3 * rule.warn


def finding(rule: Rule, status: Status, message: str, value: float | None = None, **fields: Any) -> Finding:
    """A finding under this rule. Only one that needs attention keeps its `recommendation`."""
    defaults = {"threshold": rule.threshold_for(status), "unit": rule.unit, "anchor": rule.anchor}
    if status not in ("warn", "fail"):
        fields.pop("recommendation", None)
    value = value if is_defined(value) else None
    if status == "pass" and rule.tested and value is not None and rule.grade(value) != "pass":
        message += " That reaches the threshold, but is within noise."
    if status == "not_enough_data" and value is not None:
        message += " The data are too few to tell whether this matters."
    return Finding(code=rule.code, status=status, message=message, value=value, **defaults | fields)
