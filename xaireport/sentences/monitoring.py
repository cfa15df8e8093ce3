"""The sections of a monitoring report."""

from collections.abc import Sequence
from typing import NamedTuple

from xaireport.evidence.accumulation import Accumulated
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import RAISED, Findings
from xaireport.evidence.governance import ModelCard
from xaireport.evidence.grades import GradeTable
from xaireport.evidence.inputs import DataSummary, ModelFacts
from xaireport.evidence.monitoring import Decision, Drift, ImportanceShift, MixSplit, Quality, Shift, Trend
from xaireport.evidence.outlook import CorrectionEffect, Expected, JointDrift
from xaireport.evidence.performance import Performance
from xaireport.evidence.pools import PoolTable
from xaireport.evidence.standing import ACTIONS, Standing
from xaireport.evidence.version_info import VersionInfo
from xaireport.evidence.wording import counted, fixed, in_words, is_defined, number, percent
from xaireport.sentences import attention, changes, grades, page, pools, programme
from xaireport.sentences.phrases import paragraph, part_shown


def _drifted(drift: Drift) -> list[Shift]:
    return [each for each in drift.features if each.status in RAISED]


def _tangled(joint: JointDrift | None) -> str:
    return programme.joint_conclusion(joint) if joint and any(x.status in RAISED for x in joint.pairs) else ""


def portfolio_change(drift: Drift, mix: MixSplit) -> str:
    """Page one's summary of the drift."""
    change = f" ({effect(drift, drift.prediction)})" if drift.relative else ""
    names = [each.name for each in _drifted(drift)]
    now, before, verb = number(mix.predicted), number(mix.predicted_before), "have" if names[1:] else "has"
    return paragraph(
        f"The mean prediction is {now}, against {before} in the audit{change}.",
        f"{in_words(names, 4)} {verb} drifted. A change in the mix alone is no deterioration."
        if names
        else "No feature is shown to have drifted.",
    )


def topics(evidence: Evidence) -> list[tuple[str, str, str]]:
    """Page one's questions, each with the anchor of its section and the answer."""
    [drift], [mix] = evidence.find_all(Drift), evidence.find_all(MixSplit)
    history, joint, outlook = evidence.find(Accumulated), evidence.find(JointDrift), evidence.find(Expected)
    effect, audited = evidence.find(CorrectionEffect), evidence.find(Performance, sample="test")
    call = evidence.find(Standing)
    answers = [
        ("Since the audit", "since-audit", history and history.level and programme.since_the_audit(history)),
        ("The correction", "correction", effect and programme.correction_headline(effect)),
        ("The grades", "grades", grades.headline(evidence.find_all(GradeTable))),
        ("The pools", "pools", pools.headline(evidence.find_all(PoolTable))),
        ("The portfolio", "drift", paragraph(portfolio_change(drift, mix), _tangled(joint))),
        ("What to expect", "expected", outlook and audited and programme.outlook(outlook, audited, call)),
    ]
    return [(question, anchor, answer) for question, anchor, answer in answers if answer]


class Room(NamedTuple):
    """What fits on page one: `lines` of findings, cut at the length `message`, and a `chart`, in inches."""

    lines: int
    message: int
    chart: float


_ROOMS = (
    *(Room(8, 170, chart) for chart in (1.55, 1.3)),
    Room(4, 170, 1.3),
    Room(3, 110, 1.15),
    *(Room(lines, 170, 0) for lines in (8, 6, 4, 3)),
    Room(2, 110, 0),
    Room(1, 80, 0),
)
"""From the most generous to the tightest."""
_HEADLINE_POINTS = 100


def room(evidence: Evidence, version: VersionInfo) -> Room:
    """The most generous room at which the page, by an estimate of its lines, still fits on one sheet."""
    card, call, found = evidence.find(ModelCard), evidence.find(Standing), attention.findings(evidence, version)
    history, [decision] = evidence.find(Accumulated), evidence.find_all(Decision)
    fixed = page.frame_points(evidence, (answer for *_, answer in topics(evidence)))
    fixed += _HEADLINE_POINTS * evidence.holds("deterioration") + _boxed(programme.verdict_words(evidence))
    fixed += page.points(len(programme.basis(evidence, decision.point.rows) + changes.numbers(version)), 120)
    if call and programme.is_news(call, evidence):
        words = programme.call_words(call, evidence)
        fixed += _boxed(words) if call.stands and call.verdict != decision.verdict else page.points(len(words), 110)
        if call.stands and call.answer:
            fixed += page.points(len(programme.answer_heading(call) + call.answer.text[:300]) + 12, 105, 13)
    if card and (card.rating or card.recommendation):
        fixed += page.recommendation_points(card.recommendation) + 14

    def height(given: Room) -> float:
        chart = page.chart_points(given.chart) if history and history.level else 0
        return fixed + chart + page.findings_points(found, given.lines, given.message)

    return next((each for each in _ROOMS if height(each) <= page.PAGE_POINTS[evidence.look.paper]), _ROOMS[-1])


def _boxed(text: str) -> float:
    """The height of a verdict in its box, after its badge."""
    return page.points(len(text) + 18, 100, 13.5, 21)


def trend_conclusion(trend: Trend) -> str:
    """What the periods' verdicts were. One without outcomes could call for nothing, and does not count."""
    if trend.count == 1:
        return "This is the first period in which this model is monitored."
    judged = [point for point in trend.points if point.verdict != "await_labels"]
    off = [point.period for point in judged if point.verdict in ACTIONS]
    periods = f"{counted(len(trend.points), 'period')} {'shown' if trend.not_shown else 'so far'}"
    if not judged:
        return f"The {periods} have no mature outcomes, so they cannot tell whether the model still performs."
    waiting, undecided = len(trend.points) - len(judged), sum(x.verdict == "not_enough_data" for x in judged)
    opening = f"Of {periods}" + (f", {len(judged)} had mature outcomes. Of those" if waiting else "")
    if off:
        return f"{opening}, {len(off)} called for action: {in_words(off, 6)}."
    too_few = f", though {undecided} had too little data to rule that out" if undecided else ""
    return f"{opening}, none called for recalibration or a refit{too_few}."


def effect(drift: Drift, shift: Shift) -> str:
    """How far one column's shift moves the mean prediction: as a share of it where that has a meaning."""
    return percent(shift.effect, sign=True) if drift.relative else number(shift.effect, 2, sign=True)


def drift_conclusion(drift: Drift, joint: JointDrift | None = None) -> str:
    index = f"The stability index of the predictions is {fixed(drift.prediction.psi, 3)}."
    index = paragraph(index, _tangled(joint))
    if not (drifted := _drifted(drift)):
        return f"No feature has drifted both materially and beyond noise. {index}"
    verb, mover = (
        ("have", f"Of these, {drifted[0].name} moves the mean prediction most,")
        if drifted[1:]
        else ("has", f"It is {drifted[0].name}, which moves the mean prediction")
    )
    return (
        f"{len(drifted)} of {counted(len(drift.features), 'feature')} {verb} drifted materially and beyond noise. "
        f"{mover} by {effect(drift, drifted[0])}. {index}"
    )


def drift_caption(drift: Drift, limit: int) -> str:
    part = part_shown(limit, len(drift.features), "drift.csv", "features, with those that drifted")
    return (
        f"Drift against the audited rows, by effect on the mean prediction{part}. The p-values do not allow for "
        "the number of features; the status does."
    )


def mix_and_real_change(drift: Drift, mix: MixSplit) -> str:
    """The mix is given as the share that the drift table has. The rest is in the outcome's unit alone."""
    moved = paragraph(number(mix.mix, 2, sign=True), drift.relative and f"({effect(drift, drift.prediction)})")
    if mix.observed is None:
        return (
            f"The mix has moved the mean prediction by {moved}, from {number(mix.predicted_before)} to "
            f"{number(mix.predicted)}. Whether there is real change as well takes this period's outcomes to tell."
        )
    went = f"The mean outcome went from {number(mix.observed_before)} to {number(mix.observed)}."
    if not is_defined(mix.real.value):
        return f"{went} The model states no probabilities, so that cannot be split into mix and real change."
    lower, upper = number(mix.real.lower, 2, sign=True), number(mix.real.upper, 2, sign=True)
    interval = f"; its 95% interval runs from {lower} to {upper}" if is_defined(mix.real.lower) else ""
    return (
        f"{went} The mix moved the "
        f"mean prediction by {moved}. The rest, {number(mix.real.value, 2, sign=True)}, is real change or "
        f"noise{interval}."
    )


def importance_shift(shift: ImportanceShift) -> str:
    moved = in_words(shift.table.feature[shift.table.beyond_noise], 5)
    what = f"The importance of {moved}" if moved else "No feature's importance"
    return (
        f"{shift.table.feature[0]} matters most to the predictions. {what} has changed beyond noise. The model is "
        "fixed, so a change comes from the rows alone."
    )


def importance_caption(shift: ImportanceShift) -> str:
    return (
        f"SHAP importance on {counted(shift.rows_before, 'test row')} of the audit and "
        f"{counted(shift.rows_after, 'row')} of this period, against one frozen background."
    )


def performance_conclusion(
    now: Performance, before: Performance, checks: Findings, decision: Decision, history: Accumulated | None = None
) -> str:
    is_own = decision.factor == now.estimate("actual_to_expected").value
    since = f" of all periods since {history.level.since}" if history and history.level and not is_own else ""
    skill, audited = (each.reading("pseudo_r2").value for each in (now, before))
    return paragraph(
        checks.of("global-bias")[0].message,
        decision.correction and f"To restore the level{since}, {decision.correction.advice}.",
        not now.ranking_only and f"Pseudo R² is {skill}, against {audited} in the audit.",
    )


def quality_conclusion(raised: Sequence[str]) -> str:
    if raised:
        return f"The data of {in_words(raised, 4)} needs attention."
    return "No feature has material new levels, materially more missing values, or a broken rule."


def rows_read(data: DataSummary, quality: Quality) -> str:
    left_out = "".join(f", of which {each.rows:,} are left out because {each.reason}" for each in data.exclusions)
    return paragraph(
        f"{data.source} has {counted(data.rows_read, 'row')} in this period{left_out}.",
        data.outcome.weight and f"The total of {data.outcome.weight} is {number(data.total_weight, 5)}.",
        quality.unlabelled_rows and f"No mature outcome is known for {counted(quality.unlabelled_rows, 'row')}.",
        *data.inferred,
    )


def verdict_rule(checks: Findings, has_outcomes: bool) -> str:
    return paragraph(
        "Refit, if ranking was lost or calibration has worsened along the predictions or a feature. Recalibrate, "
        "if only the level is off.",
        has_outcomes
        and "Keep, if the tests of the outcomes rule out a grave loss in each. Otherwise not enough data.",
        f"The statistical tests share an error budget of {percent(checks.error_budget, 0)}.",
        any(rule.code.startswith("cumulative-") for rule in checks.rules)
        and "For those that decide the verdict, it covers all periods since the audit together.",
    )


def model_fingerprint(facts: ModelFacts) -> str:
    if facts.origin == "scored":
        return facts.digest or "Not available for a column of scores"
    return facts.digest or "Not available: the model is known by its predictions for frozen inputs"
