"""Checks of how the model treats protected groups, and of whether its features reveal them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from xaireport.checks.context import CheckContext, multiplied
from xaireport.checks.definition import Basis, Graded, Tested, check
from xaireport.evidence.findings import Finding, urgency
from xaireport.evidence.segments import Fairness, Proxy
from xaireport.evidence.wording import against_prediction, by_place, fixed, is_defined, number, percent

GROUP_RATIO = Tested("ratio of the lower to the higher group", "number", warn=0.8, low_is_bad=True)
GAP_ADVICE = "Find the features behind the gap, and record whether it is justified."
MEASURES = {
    "calibration": "A/E",
    "error": "relative size of the errors",
    "approved": "approval rate",
    "selected": "share at or above the cut-off",
    "not_selected": "share below the cut-off",
    "false_positive": "false positive rate",
    "false_negative": "false negative rate",
}


@check(
    "fairness-gap",
    "Fairness",
    GROUP_RATIO,
    audit=Basis(("protected_groups",), "fairness", "protected-groups"),
)
def fairness_gap(context: CheckContext) -> Iterator[Finding]:
    """One finding per attribute: its most pressing gap between two groups."""
    results = context.need_all(Fairness)
    for result in results:
        findings = [
            _gap(context, result, gap, len(results) * len(result.gaps))
            for gap in result.gaps.sort_values("ratio", kind="stable").itertuples()
        ]
        if not findings:
            message = f"{result.attribute} does not have two groups that can be compared."
            findings = [context.finding("not_enough_data", message, about=result.attribute)]
        elif len(result.gaps) < result.comparisons:
            message = f"A group of {result.attribute} has too few rows or events to be compared on every measure."
            findings.append(context.finding("not_enough_data", message, about=result.attribute))
        yield min(findings, key=urgency)


def _gap(context: CheckContext, result: Fairness, gap: Any, tests: int) -> Finding:
    attribute, p_value = result.attribute, multiplied(gap.p_value, tests)
    status = context.status(gap.ratio, p_value, gap.worst)
    name = "mean residual" if gap.measure == "calibration" and not result.relative else MEASURES[gap.measure]
    write = number if gap.measure == "error" else percent
    message = (
        f"The {name} is {write(gap.lower_value)} where {attribute} is {gap.lower}, and "
        f"{write(gap.higher_value)} where it is {gap.higher}."
    )
    if gap.measure == "approved":
        message = f"{message[:-1]}, the reference group: a ratio of {fixed(gap.ratio, 2)}."
    if gap.measure == "calibration":
        said = against_prediction if result.relative else partial(against_prediction, None)
        groups = {gap.lower: gap.lower_value, gap.higher: gap.higher_value}
        message = by_place(context.noun, [(f"{attribute} is {name}", said(each)) for name, each in groups.items()])
    if not is_defined(gap.lower_value):
        how = "may be alike" if gap.ratio == 1 else f"differ, by a ratio of at most {fixed(gap.ratio, 2)}"
        message = (
            f"The {name} where {attribute} is {gap.lower} and that where it is {gap.higher} {how}. "
            "The figures are withheld, since they would give away a row's outcome."
        )
    message += " No gap is wider." if status == "pass" else ""
    return context.finding(status, message, gap.ratio, about=attribute, p_value=p_value, recommendation=GAP_ADVICE)


@check(
    "proxy",
    "Proxies",
    Graded("AUC of the features for the attribute", "number", warn=0.75),
    audit=Basis(("proxies",), "fairness", "proxies"),
)
def proxy(context: CheckContext) -> Iterator[Finding]:
    for found in context.need_all(Proxy):
        auc, name = found.auc, found.attribute
        if found.is_feature:
            advice = "Confirm that the rules that apply allow its use, and record why it is needed."
            yield context.graded(1.0, f"{name} is itself a feature.", recommendation=advice, about=name)
        elif auc.value is None or auc.upper is None:
            message = f"Too few rows show whether the features reveal {name}."
            yield context.finding("not_enough_data", message, about=name)
        else:
            status = context.rule.grade(auc.value)
            if auc.side_of(0.5) <= 0 if status != "pass" else context.rule.is_material(auc.upper):
                status = "not_enough_data"
            best, alone = next(iter(found.leading.items()))
            yield context.finding(
                status,
                f"The features tell whether {name} is {found.group} with an AUC of {fixed(auc.value, 2)}, where "
                f"0.5 is guessing and 1 is certainty. The most telling is {best} ({fixed(alone, 2)}).",
                auc.value,
                recommendation="Record why the revealing features are needed for the risk itself, or remove them.",
                about=name,
            )
