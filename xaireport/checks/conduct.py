"""Checks of how the model behaves: declared directions, robustness, fairness and proxies."""

import math
from collections.abc import Iterator
from typing import Any

from xaireport.checks.context import CheckContext, multiplied, raised
from xaireport.checks.definition import Basis, check
from xaireport.checks.verdicts import is_grave
from xaireport.errors import NotRun
from xaireport.evidence.behaviour import Monotonicity, Robustness
from xaireport.evidence.findings import STATUSES, Finding
from xaireport.evidence.inputs import DataSummary
from xaireport.evidence.segments import Fairness, Proxy
from xaireport.evidence.wording import counted, fixed, in_words, is_defined, number, percent

_MEASURES = {
    "calibration": "A/E",
    "error": "relative size of the errors",
    "selected": "share at or above the cut-off",
    "not_selected": "share below the cut-off",
    "false_positive": "false positive rate",
    "false_negative": "false negative rate",
}


@check(
    "monotonicity",
    "Monotonicity",
    "share of weight with a reversal",
    warn=0.0,
    fail=0.05,
    audit=Basis(("monotonicity",), "fairness", "monotonicity"),
)
def monotonicity(context: CheckContext) -> Iterator[Finding]:
    word = context.need(DataSummary).outcome.weight_word
    probe = context.need(Monotonicity, model=context.subject)
    for row in probe.table.itertuples():
        if not is_defined(row.weight_share):
            message = (
                f"{row.feature} moves no prediction, so its direction cannot be tested. If the model reads it "
                "through another column, such as bands of it, declare the direction on that column."
            )
            yield context.finding("not_run", message, about=row.feature)
            continue
        wrong = "falls" if row.direction == "increasing" else "rises"
        message = f"No prediction {wrong} as {row.feature} rises."
        if row.weight_share:
            message = (
                f"For {percent(row.weight_share)} of the {word} the prediction {wrong} somewhere as {row.feature} "
                f"rises: in one case from {number(row.from_prediction, 4)} at {row.from_value} to "
                f"{number(row.to_prediction, 4)} at {row.to_value}."
            )
        status = context.rule.grade(row.weight_share)
        # A sample misses what holds for 3 / n of all rows once in twenty times.
        if status == "pass" and is_grave(context.rule, row.weight_share + 3 / probe.rows):
            status = "not_enough_data"
        yield context.finding(
            status,
            message,
            row.weight_share,
            about=row.feature,
            recommendation="Refit with a monotone constraint, or withdraw the declared direction.",
        )


@check(
    "robustness",
    "Robustness",
    "typical move of a prediction",
    warn=0.20,
    audit=Basis(("robustness",), "fairness", "robustness"),
)
def robustness(context: CheckContext) -> list[Finding]:
    """A missing value counts only if the data show none: where they do, the shift is something the model learnt."""
    probe = context.need(Robustness, model=context.subject)
    table, findings = probe.table, []
    for row in table.dropna(subset="noise_move").itertuples():
        size = max(row.noise_move, row.noise_deviance if is_defined(row.noise_deviance) else 0)
        findings.append(
            context.graded(
                size,
                f"Slight noise in {row.feature} moves a prediction by {percent(row.noise_move)} of {probe.unit} on "
                f"average, and the deviance by {percent(row.noise_deviance, sign=True)}.",
                about=row.feature,
                recommendation="Smooth the feature's effect, or make sure that it is measured this precisely.",
            )
        )
    unguarded = table[table.missing == "possible"].dropna(subset="missing_shift")
    if len(unguarded):
        rows = list(unguarded.sort_values("missing_shift", key=abs, ascending=False, kind="stable").itertuples())
        large = [row for row in rows if context.rule.grade(abs(row.missing_shift)) != "pass"] or rows[:1]
        shifts = [f"{percent(row.missing_shift, 0, sign=True)} for {row.feature}" for row in large]
        findings.append(
            context.graded(
                abs(rows[0].missing_shift),
                "A missing value would be scored without complaint, and shift predictions by "
                f"{in_words(shifts, 3)} (as shares of {probe.unit}). The data hold no such gap.",
                about="missing values",
                recommendation="Refuse or fill missing values before scoring, and set nullable = false.",
            )
        )
    if not findings:
        raise NotRun("No feature could be disturbed: none takes noise, and none could be missing unforeseen.")
    largest = max(finding.value or 0 for finding in findings)
    message = "Neither slight noise nor an unforeseen missing value moves the predictions much."
    findings = raised(findings) or [context.finding("pass", message, largest)]
    if probe.features_left_out:
        message = f"It was not tried on the {counted(probe.features_left_out, 'least important feature')}."
        findings.append(context.finding("not_run", message, about="other features"))
    return findings


@check(
    "fairness-gap",
    "Fairness",
    "ratio of the lower to the higher group",
    "number",
    warn=0.8,
    low_is_bad=True,
    tested=True,
    audit=Basis(("protected_groups",), "fairness", "protected-groups"),
)
def fairness_gap(context: CheckContext) -> Iterator[Finding]:
    """One finding per attribute: its most pressing gap between two groups."""
    results = context.need_all(Fairness, model=context.subject)
    for result in results:
        findings = [
            _gap(context, result, gap, len(results) * len(result.gaps))
            for gap in result.gaps.sort_values("ratio", kind="stable").itertuples()
        ]
        if not findings:
            message = f"{result.attribute} does not have two groups that can be compared."
            findings = [context.finding("not_enough_data", message, about=result.attribute)]
        elif len(result.gaps) < math.comb(len(result.groups), 2) * (2 if result.cutoff is None else 5):
            message = f"A group of {result.attribute} has too few rows or events to be compared on every measure."
            findings.append(context.finding("not_enough_data", message, about=result.attribute))
        yield min(findings, key=lambda finding: STATUSES.index(finding.status))


def _gap(context: CheckContext, result: Fairness, gap: Any, tests: int) -> Finding:
    p_value = multiplied(gap.p_value, tests)
    status = context.status(gap.ratio, p_value, gap.worst)
    name = "mean residual" if gap.measure == "calibration" and not result.relative else _MEASURES[gap.measure]
    write = number if gap.measure in ("calibration", "error") else percent
    message = (
        f"The {name} is {write(gap.lower_value)} where {result.attribute} is {gap.lower}, and "
        f"{write(gap.higher_value)} where it is {gap.higher}."
    )
    if not is_defined(gap.lower_value):
        how = "may be alike" if gap.ratio == 1 else f"differ, by a ratio of at most {fixed(gap.ratio, 2)}"
        message = (
            f"The {name} where {result.attribute} is {gap.lower} and that where it is {gap.higher} {how}. "
            "The figures are withheld, since they would give away a row's outcome."
        )
    return context.finding(
        status,
        message + (" No gap is wider." if status == "pass" else ""),
        gap.ratio,
        about=result.attribute,
        p_value=p_value,
        recommendation="Find the features behind the gap, and record whether it is justified.",
    )


@check(
    "proxy",
    "Proxies",
    "AUC of the features for the attribute",
    "number",
    warn=0.75,
    audit=Basis(("proxies",), "fairness", "proxies"),
)
def proxy(context: CheckContext) -> Iterator[Finding]:
    for found in context.need_all(Proxy):
        auc = found.auc
        fields: dict[str, Any] = {"about": found.attribute}
        if found.is_feature:
            advice = "Confirm that the rules that apply allow its use, and record why it is needed."
            yield context.graded(1.0, f"{found.attribute} is itself a feature.", recommendation=advice, **fields)
        elif auc.value is None or auc.upper is None:
            message = f"Too few rows show whether the features reveal {found.attribute}."
            yield context.finding("not_enough_data", message, **fields)
        else:
            status = context.rule.grade(auc.value)
            if auc.side_of(0.5) <= 0 if status != "pass" else context.rule.grade(auc.upper) != "pass":
                status = "not_enough_data"
            best, alone = next(iter(found.leading.items()))
            yield context.finding(
                status,
                f"The features tell whether {found.attribute} is {found.group} with an AUC of "
                f"{fixed(auc.value, 2)}; the best alone is {best}, with {fixed(alone, 2)}.",
                auc.value,
                recommendation="Record why the revealing features are needed for the risk itself, or remove them.",
                **fields,
            )
