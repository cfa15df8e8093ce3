"""From a measured value to a status: material and beyond noise, under one error budget."""

from typing import Any

from xaireport.evidence.findings import RAISED, Finding, Rule, Status
from xaireport.evidence.wording import is_defined

ERROR_BUDGET = 0.05
"""The chance that a report on a sound model holds any warning or failure from a statistical test."""

TOO_FEW_TO_TELL = " The data are too few to tell whether this matters."


def tested(rule: Rule, value: float | None, p_value: float | None, level: float, worst: float | None) -> Status:
    """The status of a test. `worst` is the unfavourable end of the value's 95% interval.

    A deviation is raised if it is material and `p_value` is at most `level`. If it is material and would have been
    raised had this check been the only one, it is undecided. Otherwise it passes only if the data rule out a grave
    deviation.
    """
    if not is_defined(value) or not is_defined(p_value):
        return "not_enough_data"
    if p_value <= ERROR_BUDGET and (status := rule.grade(value)) != "pass":
        return status if p_value <= level else "not_enough_data"
    if not is_defined(worst) or is_grave(rule, worst):
        return "not_enough_data"
    return "pass"


def is_grave(rule: Rule, value: float) -> bool:
    """Whether the value is bad enough that a check must rule it out before it can pass.

    That is the threshold to fail. For a check that only warns, it is three times the threshold to warn, or its
    square where low values are bad.
    """
    if rule.fail is not None or rule.warn is None:
        return rule.reaches(value, rule.fail)
    return rule.reaches(value, rule.warn**2 if rule.low_is_bad else 3 * rule.warn)


def finding(
    rule: Rule,
    status: Status,
    message: str,
    value: float | None = None,
    *,
    off_target: bool = False,
    **fields: Any,
) -> Finding:
    """A finding under this rule. Only one that needs attention keeps its `recommendation`.

    `off_target` says that a 95% interval on page one excludes the value's target. If such a value is grave and yet
    undecided, the finding is suspect.
    """
    defaults = {"threshold": rule.threshold_for(status), "unit": rule.unit, "anchor": rule.anchor}
    if status not in RAISED:
        fields.pop("recommendation", None)
    value, p_value = value if is_defined(value) else None, fields.get("p_value")
    if status == "pass" and rule.tested and value is not None and rule.is_material(value):
        message += " That reaches the threshold, but is within noise."
    if status == "not_enough_data" and value is not None:
        fields["suspect"] = off_target and is_grave(rule, value)
        if fields["suspect"]:
            defaults["threshold"] = rule.threshold_for("fail" if rule.fail is not None else "warn")
            message += (
                " That is grave and, taken alone, beyond noise. Among so many tests it is likely, not proven."
            )
        elif p_value is not None and p_value <= ERROR_BUDGET and rule.is_material(value):
            message += " That reaches the threshold, but among so many tests it may be chance."
        else:
            message += TOO_FEW_TO_TELL
    return Finding(code=rule.code, status=status, message=message, value=value, **defaults | fields)
