"""The sections of a monitoring report."""

from collections.abc import Sequence

from xaireport.evidence.findings import RAISED, Findings
from xaireport.evidence.inputs import DataSummary, ModelFacts
from xaireport.evidence.monitoring import Decision, Drift, ImportanceShift, MixSplit, Quality, Shift, Trend
from xaireport.evidence.performance import Performance
from xaireport.evidence.wording import counted, fixed, in_words, is_defined, number, percent
from xaireport.sentences.phrases import paragraph, part_shown


def _drifted(drift: Drift) -> list[Shift]:
    return [each for each in drift.features if each.status in RAISED]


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


def trend_conclusion(trend: Trend) -> str:
    if len(trend.points) == 1:
        return "This is the first period in which this model is monitored."
    off = [point.period for point in trend.points if point.verdict in ("recalibrate", "refit")]
    opening = f"Of {counted(len(trend.points), 'period')} so far"
    if off:
        return f"{opening}, {len(off)} called for action: {in_words(off, 6)}."
    return f"{opening}, none called for recalibration or a refit."


def effect(drift: Drift, shift: Shift) -> str:
    """How far one column's shift moves the mean prediction: as a share of it where that has a meaning."""
    return percent(shift.effect, sign=True) if drift.relative else number(shift.effect, 2, sign=True)


def drift_conclusion(drift: Drift) -> str:
    index = f"The stability index of the predictions is {fixed(drift.prediction.psi, 3)}."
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
    def change(value: float | None) -> str:
        has_share = drift.relative and mix.observed_before > 0
        share = has_share and f"({percent(value and value / mix.observed_before, sign=True)})"
        return paragraph(number(value, 2, sign=True), share)

    if mix.observed is None:
        return (
            f"The mix has moved the mean prediction by {change(mix.mix)}, from {number(mix.predicted_before)} to "
            f"{number(mix.predicted)}. Whether there is real change as well takes outcomes to tell."
        )
    lower, upper = number(mix.real.lower, 2, sign=True), number(mix.real.upper, 2, sign=True)
    interval = f"; its 95% interval runs from {lower} to {upper}" if is_defined(mix.real.lower) else ""
    return (
        f"The mean outcome went from {number(mix.observed_before)} to {number(mix.observed)}. The mix, as the "
        f"model sees it, accounts for {change(mix.mix)}. The rest, {change(mix.real.value)}, is real change or "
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


def performance_conclusion(now: Performance, before: Performance, checks: Findings, decision: Decision) -> str:
    return paragraph(
        checks.of("global-bias")[0].message,
        decision.correction and f"To restore the level, {decision.correction.advice}.",
        f"Pseudo R² is {now.reading('pseudo_r2').value}, against {before.reading('pseudo_r2').value} in the audit.",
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
        has_outcomes and "Keep, if every test of the outcomes rules out a grave loss. Otherwise not enough data.",
        f"The statistical tests share an error budget of {percent(checks.error_budget, 0)}.",
    )


def model_fingerprint(facts: ModelFacts) -> str:
    if facts.origin == "scored":
        return facts.digest or "Not available for a column of scores"
    return facts.digest or "Not available: the model is known by its predictions for frozen inputs"
