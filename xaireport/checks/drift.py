"""Checks of a period's rows that need no outcomes: their mix, their levels and the feed that they come from."""

from collections.abc import Iterator

from xaireport.checks.context import CheckContext, multiplied, raised, raised_or_one
from xaireport.checks.definition import Basis, Graded, Tested, check
from xaireport.checks.design import STABILITY_INDEX
from xaireport.checks.fairness import GAP_ADVICE, GROUP_RATIO, MEASURES
from xaireport.errors import NotRun
from xaireport.evidence.findings import Finding, Status, urgency
from xaireport.evidence.monitoring import Drift, Quality, Shift
from xaireport.evidence.outlook import JointDrift, PairShift, Treatment
from xaireport.evidence.wording import counted, fixed, percent


def judge_shift(context: CheckContext, shift: Shift, among: int = 0) -> Finding:
    """The finding on one shift: of the predictions, or of one feature `among` so many that are tested."""
    return context.tested(
        shift.psi,
        multiplied(shift.p_value, among or 1),
        shift.psi_upper,
        f"The stability index of {shift.name if among else 'the predictions'} is {fixed(shift.psi, 3)}.",
        about=shift.name if among else "",
        recommendation="Find out why the mix has moved. Drift alone is no deterioration.",
    )


@check("prediction-drift", "Prediction drift", STABILITY_INDEX, monitoring=Basis(("drift",), "drift"))
def prediction_drift(context: CheckContext) -> Iterator[Finding]:
    yield judge_shift(context, context.need(Drift).prediction)


@check("feature-drift", "Feature drift", STABILITY_INDEX, monitoring=Basis(("drift",), "drift"))
def feature_drift(context: CheckContext) -> list[Finding]:
    features = context.need(Drift).features
    findings = [judge_shift(context, shift, len(features)) for shift in features]
    return _raised_or_largest(findings, "No feature has drifted more.")


def judge_pair(context: CheckContext, pair: PairShift, among: int) -> Finding:
    """The finding on one pair of features, `among` so many that are tested."""
    return context.tested(
        pair.psi,
        multiplied(pair.p_value, among),
        pair.psi_upper,
        f"Rows where {pair.segment} hold {percent(pair.found)} of the weight, against {percent(pair.usual)} if the "
        f"two went together as in the audit. The pair's stability index is {fixed(pair.psi, 3)}.",
        about=f"{pair.feature_1} × {pair.feature_2}",
        recommendation="Check that the two columns are joined and coded as before, and find out what has changed.",
    )


@check(
    "joint-drift",
    "Joint drift",
    Tested("stability index of a pair of features, each alone apart", "number", warn=0.05, fail=0.25),
    monitoring=Basis(("joint_drift",), "drift", "joint-drift"),
    applies=lambda evidence: evidence.holds("joint_drift"),
)
def joint_drift(context: CheckContext) -> list[Finding]:
    found = context.need(JointDrift)
    findings = [judge_pair(context, pair, found.tested) for pair in found.pairs]
    return _raised_or_largest(findings, "No pair has changed more.")


@check(
    "selection-gap",
    "Selection by group",
    GROUP_RATIO,
    monitoring=Basis(("treatment",), "fairness"),
    applies=lambda evidence: any(len(each.gaps) for each in evidence.find_all(Treatment)),
)
def selection_gap(context: CheckContext) -> Iterator[Finding]:
    """One finding per attribute: the most pressing gap between two groups' shares on a side of the cut-off."""
    results = [each for each in context.need_all(Treatment) if len(each.gaps)]
    for result in results:
        findings = [
            context.tested(
                gap.ratio,
                multiplied(gap.p_value, len(results) * len(result.gaps)),
                gap.worst,
                f"The {MEASURES[gap.measure]} is {percent(gap.lower_value)} where {result.attribute} is "
                f"{gap.lower}, and {percent(gap.higher_value)} where it is {gap.higher}.",
                about=result.attribute,
                recommendation=GAP_ADVICE,
            )
            for gap in result.gaps.sort_values("ratio", kind="stable").itertuples()
        ]
        yield min(findings, key=urgency)


def _raised_or_largest(findings: list[Finding], closing: str) -> list[Finding]:
    return raised(findings) or raised_or_one(sorted(findings, key=lambda each: -(each.value or 0)), closing)


@check(
    "new-level",
    "New levels",
    Graded("share of the weight", warn=0.001, fail=0.05),
    monitoring=Basis(("quality",), "quality"),
)
def new_level(context: CheckContext) -> list[Finding]:
    table = context.need(Quality).table.dropna(subset="new_level_share")
    if table.empty:
        raise NotRun("No feature has levels.")
    findings = [
        context.graded(
            row.new_level_share,
            f"{row.feature} has levels that the audit did not see, in {percent(row.new_level_share)} of the "
            f"weight{': ' + row.new_levels if row.new_levels else ''}.",
            about=row.feature,
            recommendation="Check how the model scores these levels, and whether a code has changed.",
        )
        for row in table.itertuples()
        if row.new_level_rows
    ]
    if not findings:
        return [context.finding("pass", "No feature has a level that the audit did not see.", 0.0)]
    return _raised_or_largest(findings, "No feature has more.")


@check(
    "feed-quality",
    "Data quality",
    Graded("share of the data affected", warn=0.05),
    monitoring=Basis(("quality",), "quality"),
)
def feed_quality(context: CheckContext) -> list[Finding]:
    """More missing values than chance explains, and any breach of a rule: the audit would have refused it."""
    quality, rule, findings = context.need(Quality), context.rule, []
    breaches = list(quality.breaches.itertuples())
    for row in quality.table.itertuples():
        rise, problems, is_sure = row.missing - row.missing_before, {}, False
        if rule.is_material(rise):
            then = f"against {percent(row.missing_before)} in the audit"
            problems[f"is missing in {percent(row.missing)} of the weight, {then}"] = rise
            is_sure = row.missing_p_value * len(quality.table) <= context.level
        for each in (each for each in breaches if each.column == row.feature):
            problems[f"breaks its rule ({each.rule}) in {counted(each.rows, 'row')}"] = each.rows / quality.rows
            is_sure = True
        if problems:
            message, share = f"{row.feature} {' and '.join(problems)}.", max(problems.values())
            status: Status = "not_enough_data" if not is_sure else "fail" if rule.grade(share) == "fail" else "warn"
            advice = "Check the feed of this column."
            findings.append(context.finding(status, message, share, about=row.feature, recommendation=advice))
    if not findings:
        return [context.finding("pass", "No rule is broken, and no feature is missing materially more often.")]
    return _raised_or_largest(findings, "")
