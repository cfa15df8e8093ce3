"""From a period's sums to its results and its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from xaireport.analysis.privacy.disclosure import shows_an_amount
from xaireport.analysis.privacy.row_sets import EVENTS
from xaireport.analysis.uncertainty.buckets import TAIL, difference
from xaireport.analysis.uncertainty.cells import CellSums
from xaireport.checks.drift import judge_shift
from xaireport.checks.register import CHECKS, context_for, judge, significance
from xaireport.evidence.base import MIN_CELL_ROWS, MIN_DIFFERENCE, Result
from xaireport.evidence.baseline import Baseline
from xaireport.evidence.deterioration import Deterioration
from xaireport.evidence.document import Evidence, Skipped
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.findings import Findings
from xaireport.evidence.monitoring import CURRENT, Controlled, Decision, Drift, MixSplit, Point, Quality, Verdict
from xaireport.evidence.performance import Performance
from xaireport.evidence.wording import counted, in_words, percent
from xaireport.monitoring import drift as drifting
from xaireport.monitoring.outcomes import RankingTest, measure_outcomes
from xaireport.monitoring.sums import PeriodSums
from xaireport.spec.thresholds import Threshold

_SUBJECTS = {
    "global-bias": "the level",
    "ranking-loss": "ranking",
    "calibration-loss": "calibration",
    "segment-change": "segments",
}
"""The checks that decide the verdict, and what each is about."""


@dataclass(frozen=True)
class Standard:
    """What a period is compared with: the audit's baseline and test performance, and the user's thresholds.

    `missing_outcomes` is the share of the weight that may lack an outcome.
    """

    baseline: Baseline
    audited: Performance
    thresholds: Mapping[str, Threshold]
    missing_outcomes: float


def assess(period: str, sums: PeriodSums, standard: Standard) -> tuple[Decision, list[Result]]:
    """The decision, and the results behind it."""
    baseline, audited = standard.baseline, standard.audited
    drift, quality = drifting.drift(sums, baseline, audited), drifting.quality(sums, baseline)
    obstacle = _obstacle(quality, sums.labelled.fine, standard)
    measured, ranking = ([], None) if obstacle else measure_outcomes(sums, baseline)
    evidence = Evidence(
        kind="monitoring",
        id=period,
        title=period,
        models=(baseline.model,),
        results=(audited, drift, quality, *measured),
        skipped=(obstacle,) if obstacle else (),
    )
    findings = judge(evidence, standard.thresholds)
    verdict, reason = verdict_on(findings, evidence)

    now, changes = evidence.find(Performance, sample=CURRENT), evidence.find(Deterioration)
    weight, _, expected = sums.every.fine.totals.sum(axis=1)
    point = Point(
        period=period,
        verdict=verdict,
        rows=quality.rows,
        relative=drift.relative,
        predicted=expected / weight,
        observed=now.observed if now else None,
        level=_level(now, drift.relative, significance("global-bias")) if now else None,
        ranking=_ranking(ranking, significance("ranking-loss")) if ranking else None,
        deviance=now.estimate("deviance") if now else Estimate(),
        pseudo_r2=now.estimate("pseudo_r2") if now else Estimate(),
        prediction_psi=drift.prediction.psi,
        largest_psi=max(shift.psi for shift in drift.features),
    )
    level_is_off = findings.status_of("global-bias") in ("warn", "fail")
    correction = changes.correction if changes and level_is_off else None
    decision = Decision(
        verdict=verdict,
        reason=reason,
        factor=now.estimate("actual_to_expected").value if now and correction else None,
        correction=correction,
        significance=significance("global-bias"),
        point=point,
    )
    drift = _with_statuses(drift, evidence, standard.thresholds)
    return decision, [findings, drift, quality, _mix(audited, now, point.predicted), *measured]


def _with_statuses(drift: Drift, evidence: Evidence, thresholds: Mapping[str, Threshold]) -> Drift:
    """The drift with a status for every feature. The findings name only those that drifted."""
    each = context_for(CHECKS["feature-drift"], evidence, thresholds)
    overall = context_for(CHECKS["prediction-drift"], evidence, thresholds)
    features = tuple(
        shift.model_copy(update={"status": judge_shift(each, shift, len(drift.features)).status})
        for shift in drift.features
    )
    prediction = drift.prediction.model_copy(update={"status": judge_shift(overall, drift.prediction).status})
    return drift.model_copy(update={"features": features, "prediction": prediction})


def _obstacle(quality: Quality, labelled: CellSums, standard: Standard) -> Skipped | None:
    """Why the outcomes cannot be judged, if so."""
    too_few, tolerated = False, standard.missing_outcomes
    if quality.unlabelled_rows == quality.rows:
        reason = "The period has no mature outcomes yet, so only drift is judged."
    elif quality.unlabelled_rows and (not tolerated or quality.unlabelled_share > tolerated):
        reason = (
            f"Mature outcomes are missing for {counted(quality.unlabelled_rows, 'row')} "
            f"({percent(quality.unlabelled_share)} of the weight), so only drift is judged."
        )
    elif too_few := quality.rows - quality.unlabelled_rows < MIN_CELL_ROWS:
        reason = f"Fewer than {MIN_CELL_ROWS} rows have an outcome, too few to show or to judge."
    elif too_few := shows_an_amount(labelled.family, int(labelled.counts[EVENTS].sum())):
        reason = "Only one or two rows have an amount other than 0, too few to show or to judge."
    elif too_few := _nearly_the_test_rows(labelled, standard):
        reason = "The rows are the audit's test rows but for one or two, whose outcomes the totals would give away."
    else:
        return None
    return Skipped(step="outcomes", title="Outcomes", section="performance", reason=reason, too_little_data=too_few)


def _nearly_the_test_rows(labelled: CellSums, standard: Standard) -> bool:
    """Whether the period is the audit's test rows but for one or two, whose outcomes the totals would reveal.

    The audit stores no rows, so this is told from its bands' weights, nearly all of which other rows would change.
    """
    before, audited = standard.baseline.predictions, standard.audited
    change = labelled.merged(np.array(before.band_of)).totals[0] - before.shares.array * audited.weight
    noise = 1e-10 * audited.weight
    changed_bands, more_rows = np.count_nonzero(np.abs(change) > noise), abs(labelled.rows.sum() - audited.rows)
    nearly = max(changed_bands, more_rows) < min(MIN_DIFFERENCE, len(change) - 1)
    return bool(nearly and abs(change.sum()) > noise)


def _level(now: Performance, relative: bool, significance: float) -> Controlled | None:
    """The level with its control limits. It lies outside them exactly when its test is significant."""
    figure, centre = (now.estimate("actual_to_expected"), 1.0) if relative else (now.estimate("mean_residual"), 0.0)
    if figure.value is None:
        return None
    if not figure.std_error or figure.lower is None or figure.upper is None or now.level_p_value is None:
        return Controlled(value=figure.value, expected=centre)
    # The stored error goes with the observed total, and the limits with the expected one.
    error = figure.std_error / np.sqrt(figure.value or 1) if relative and not now.is_signed else figure.std_error
    usual, wanted = stdtrit(max(1, figure.dof), [1 - TAIL, 1 - significance / 2])
    # Where the truth may lie far above the level that was found, that level may well lie far below the truth.
    skew = np.array([figure.upper - figure.value, figure.value - figure.lower]) / (usual * figure.std_error)
    reaches = wanted * error * np.maximum(skew, 1)
    distance, side = abs(figure.value - centre), int(figure.value > centre)
    if (distance > reaches[side]) != (now.level_p_value <= significance):
        reaches[side] = distance * ndtri(significance / 2) / ndtri(np.clip(now.level_p_value / 2, 1e-300, 0.4))
    lower = max(0.0, centre - reaches[0]) if relative else centre - reaches[0]
    return Controlled(value=figure.value, expected=centre, lower=lower, upper=centre + reaches[1])


def _ranking(test: RankingTest, significance: float) -> Controlled:
    reach = float(stdtrit(test.dof, 1 - significance)) * test.std_error
    lower, upper = test.expected - reach, test.expected + reach
    return Controlled(value=test.found, expected=test.expected, lower=lower, upper=upper)


def _mix(audited: Performance, now: Performance | None, predicted: float) -> MixSplit:
    before = {"predicted_before": audited.predicted, "observed_before": audited.observed}
    if now is None:
        return MixSplit(predicted=predicted, **before)
    real = difference(now.estimate("mean_residual"), audited.estimate("mean_residual"))
    return MixSplit(predicted=now.predicted, observed=now.observed, real=real, **before)


def verdict_on(findings: Findings, evidence: Evidence) -> tuple[Verdict, str]:
    """The verdict with its reason. It is `keep` only if every test of the outcomes that applies has passed."""
    now, changes = evidence.find(Performance, sample=CURRENT), evidence.find(Deterioration)
    if now is None or changes is None:
        obstacle = evidence.skipped[0]
        return "not_enough_data" if obstacle.too_little_data else "await_labels", obstacle.reason
    raised = {each.code for each in findings.attention}
    segments = [each.about for each in findings.attention if each.code == "segment-change"]
    causes = ["it ranks the outcomes worse than the audit leads one to expect"] * ("ranking-loss" in raised)
    causes += ["its calibration along the predictions has worsened"] * ("calibration-loss" in raised)
    causes += [f"its errors along {in_words(segments, 3)} have grown"] * bool(segments)
    if causes:
        return "refit", f"A change of level would not mend the model: {in_words(causes)}."

    open_codes = {each.code for each in findings.findings if each.status == "not_enough_data" or each.broke}
    doubt = _doubt(open_codes, {each.first.code for each in findings.suspects})
    if "global-bias" in raised and changes.correction:
        reason = f"Only the level is shown to be off: {changes.correction.advice}."
        return "recalibrate", f"{reason} {doubt}".strip()
    if "global-bias" in raised:
        return "not_enough_data", (
            f"The level is off, but cannot be corrected from {counted(now.events, 'event')}. Check that all "
            "outcomes have arrived."
        )
    passed = _about({each.code for each in findings.findings if each.status == "pass"})
    if doubt:
        return "not_enough_data", f"{doubt} " + (
            f"The tests passed for {passed}." if passed else "No deterioration is proven."
        )
    return "keep", f"The tests rule out a grave loss in {passed}, and show no material one beyond noise."


def _about(codes: set[str]) -> str:
    return in_words([subject for code, subject in _SUBJECTS.items() if code in codes])


def _doubt(undecided: set[str], suspect: set[str]) -> str:
    """What the undecided checks leave open; empty if there are none."""
    likely, unknown = _about(suspect), _about(undecided - suspect)
    sentences = [f"A grave error in {likely} is likely, though not proven."] if likely else []
    if unknown:
        sentences.append(f"The data are too few to rule out a grave loss in {unknown}.")
    return " ".join(sentences)
