"""Monitoring over time: the call that stands, late outcomes, the evidence since the audit, and what to expect."""

from xaireport.evidence.accumulation import Accumulated, Backtest
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import RAISED, Findings
from xaireport.evidence.monitoring import Decision, Trend
from xaireport.evidence.outlook import CorrectionEffect, Expected, JointDrift, Treatment
from xaireport.evidence.performance import Comparison, Performance
from xaireport.evidence.standing import Standing
from xaireport.evidence.wording import against_prediction, counted, fixed, in_words, is_defined, number, percent
from xaireport.sentences.phrases import paragraph

_DEVELOPED = "taken to their ultimate values by the given development factors, which can raise the deviance."


def judged_period(evidence: Evidence) -> str | None:
    """The name of the earlier rows whose outcomes the report judges in the place of its own, if it does."""
    backtest = evidence.find(Backtest)
    return backtest.period if backtest and backtest.period != evidence.period else None


def whose_outcomes(evidence: Evidence) -> str:
    """Says that the verdict rests on earlier rows, or on developed outcomes; empty if on neither."""
    decision, earlier = evidence.find(Decision), judged_period(evidence)
    is_developed = decision and decision.developed and evidence.find(Backtest)
    return paragraph(
        earlier and f"The outcomes are those of {earlier}, the latest to have matured.",
        is_developed and f"{'They' if earlier else 'The outcomes'} are {_DEVELOPED}",
    )


def verdict_words(evidence: Evidence) -> str:
    """The reason for the verdict, and on whose outcomes it is."""
    [decision], earlier = evidence.find_all(Decision), judged_period(evidence)
    again = decision.verdict == "await_labels" and not decision.outcomes_due
    return paragraph(
        decision.reason,
        earlier and f"The outcomes are those of {earlier}, the latest to have matured.",
        again and "Monitor the period again once they have arrived.",
    )


def basis(evidence: Evidence, rows: int) -> str:
    """What the verdict rests on, and when the period's own outcomes will be known."""
    [decision], backtest, history = evidence.find_all(Decision), evidence.find(Backtest), evidence.find(Accumulated)
    earlier, others = judged_period(evidence), history.periods - 1 if history and backtest else 0
    judged = f"the outcomes of {counted(backtest.rows, 'row')} of {earlier}" if backtest and earlier else ""
    before = others > 0 and f"the outcomes of {counted(others, 'earlier period')}"
    parts = [f"{counted(rows, 'row')} of this period", judged, before]
    return paragraph(
        f"The verdict follows from the checks, on {in_words(filter(None, parts))}.",
        decision.as_of
        and f"Outcomes are as of {decision.as_of}"
        + (f"; this period's own mature on {decision.outcomes_due}." if decision.outcomes_due else "."),
        decision.developed and backtest and f"Those judged are {_DEVELOPED}",
        "It is advice: the decision is the signers'.",
    )


def is_news(call: Standing | None, evidence: Evidence) -> bool:
    """Whether page one has more to say of the call than the period's own verdict does."""
    if call is None:
        return False
    own = (evidence.period, judged_period(evidence))
    return call.cleared_by in own if not call.stands else call.since not in own or call.answer is not None


def call_words(call: Standing, evidence: Evidence) -> str:
    """The call, with its reason unless the period's own verdict repeats it."""
    if not call.stands:
        return f"The call to {call.verdict}, made on {call.since}, is cleared by the verdict on {call.cleared_by}."
    repeated = call.verdict == evidence.verdict
    opening = f"The call to {call.verdict} has stood since {call.since}"
    return paragraph(
        opening + ("." if call.answer else ", and nobody has answered it."),
        not repeated and f"It was last made in the report on {call.latest}. {call.reason}",
    )


def answer_heading(call: Standing) -> str:
    """ "Answer (Pricing, due 2025-09-30):"."""
    parts = [call.answer.owner, f"due {call.answer.due}" if call.answer.due else None] if call.answer else []
    return f"Answer ({', '.join(filter(None, parts))}):" if any(parts) else "Answer:"


def how_to_answer(call: Standing) -> str:
    return (
        f"The call to {call.verdict} stands until later outcomes clear it or the model is replaced. To answer "
        f'it, give a text, an owner and a due date under [monitoring.answers."{call.since}"] in the settings.'
    )


def still_standing(evidence: Evidence) -> str:
    """One sentence on a call of another period that stands; empty if there is none."""
    call = evidence.find(Standing)
    if not (call and call.stands and is_news(call, evidence)):
        return ""
    return (
        f"The call to {call.verdict} has stood since {call.since}, {'answered' if call.answer else 'unanswered'}."
    )


def since_the_audit(found: Accumulated) -> str:
    """The level over all periods that count, with its interval, and since it changed if it likely has."""
    last, run = found.path.iloc[-1], found.level

    def where(level: float) -> str:
        return against_prediction(level) if found.relative else against_prediction(None, level)

    write = (lambda value: fixed(value, 3)) if found.relative else number
    name = "actual to expected" if found.relative else "the mean residual"
    figure = f"{name} is {write(last.since_audit)} ({write(last.lower)} to {write(last.upper)})"
    periods = f"{counted(found.periods, 'period')} with outcomes"
    if run and run.likely and (run.since != run.first or run.ended):
        recent = run.recent * found.unit if found.unit else 1 + run.recent
        return f"Outcomes have run {where(recent)} since {run.since}. Over all {periods}, {figure}."
    return f"Over {periods}, these ran {where(last.since_audit)}: {figure}."


def what_counts(found: Accumulated) -> str:
    """The periods that do not count in full, and why; empty if all do."""
    return paragraph(
        found.overlapping
        and f"Not counted, since a later period holds the same rows or dates: {in_words(found.overlapping, 6)}.",
        found.thin
        and f"Not counted, with too few amounts to add up: {in_words(found.thin, 6)}. Use longer periods.",
        found.level_only
        and f"Of those counted, {found.level_only:,} stored by an earlier release inform only on the level. "
        "Monitor them again for the other tests.",
    )


def outlook(found: Expected, audited: Performance, call: Standing | None = None) -> str:
    """The performance to expect, by the ranking where there is one, and whether a `call` casts doubt on it."""
    metric = next((each for each in ("gini", "pseudo_r2", "mean_residual") if each in found.metrics), None)
    if metric is None:
        return "The audit gives nothing from which to expect a performance."
    reading = found.reading(metric)
    name = reading.name if metric == "gini" else reading.name[0].lower() + reading.name[1:]
    lost = "The level" if call and call.verdict == "recalibrate" else "The model"
    doubt = f" {lost} has since been found off, which this leaves out." if call and call.stands else ""
    interval = f" ({reading.interval})" if reading.interval else ""
    return (
        f"If each prediction still means what it did in the audit, this period's mix should give a {name} of "
        f"{reading.value}{interval}, against {audited.reading(metric).value} in the audit.{doubt}"
    )


def assumption(found: Expected, audited: Performance) -> str:
    lacking = "deviance" in audited.metrics and "deviance" not in found.metrics
    return paragraph(
        "These figures assume that rows with a given prediction have the outcomes that such rows had in the audit.",
        "They show what the mix does to the metrics, and cannot show that the model has got worse.",
        found.outside_share >= 0.01
        and f"For {percent(found.outside_share)} of the weight, the predictions lie beyond the audited ones.",
        lacking
        and "The audit stored no deviance by prediction, so none is expected. Audit the model again for it.",
    )


def joint_conclusion(found: JointDrift) -> str:
    changed = [f"{each.feature_1} with {each.feature_2}" for each in found.pairs if each.status in RAISED]
    scope = f"of {counted(found.tested, 'pair')} of features"
    if not changed:
        return "No two features are shown to go together differently than in the audit."
    count = f"At least {len(changed)}" if len(changed) == len(found.pairs) < found.tested else str(len(changed))
    verb = "go" if changed[1:] else "goes"
    return f"{count} {scope} {verb} together differently than in the audit: {in_words(changed[:3])}" + (
        " most of all." if changed[3:] else "."
    )


def correction_headline(effect: CorrectionEffect) -> str:
    before, after = effect.mean_prediction
    return f"It would move this period's mean prediction from {number(before)} to {number(after)}."


def correction_conclusion(effect: CorrectionEffect) -> str:
    before, after = effect.level
    if effect.relative:
        moved = f"actual to expected from {fixed(before, 3)} to {fixed(after, 3)}"
    else:
        moved = f"the mean residual from {number(before)} to {number(after * (abs(after) > 1e-9 * abs(before)))}"
    if effect.deviance:
        moved += (
            f", and the mean deviance from {number(effect.deviance[0], 4)} to about {number(effect.deviance[1], 4)}"
        )
    return (
        f"The correction is to {effect.correction.advice}. {correction_headline(effect)} On the judged "
        f"outcomes, it would take {moved}. The ranking would stay as it is."
    )


def fairness_conclusion(treatments: list[Treatment], checks: Findings) -> str:
    found = [*checks.of("selection-gap"), *checks.of("cumulative-fairness")]
    if raised := [each for each in found if each.needs_attention]:
        return paragraph(*(each.message for each in raised[:3]))
    names = in_words([each.attribute for each in treatments], 4)
    if not found:
        return f"The groups of {names} cannot be compared until outcomes arrive; their predictions are shown below."
    if any(each.status != "pass" for each in found):
        return f"No material gap between the groups of {names} is proven, but the data are too few to rule one out."
    return f"No gap between the groups of {names} is both material and beyond noise."


def challenger_conclusion(duel: Comparison | None, checks: Findings) -> str:
    [finding, *_], gain = checks.of("cumulative-challenger"), duel.pseudo_r2.value if duel else None
    return paragraph(
        finding.message,
        finding.needs_attention and "That is material, and beyond noise.",
        is_defined(gain)
        and f"On the latest outcomes, its lead in pseudo R² is {fixed(100 * gain, 1, True)} points.",
    )


def has_challenger(trend: Trend) -> bool:
    return any(point.challenger.value is not None for point in trend.points)
