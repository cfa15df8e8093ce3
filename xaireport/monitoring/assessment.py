"""From a period's sums to its results and its verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xaireport.analysis.privacy.disclosure import shows_an_amount
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.privacy.row_sets import EVENTS
from xaireport.analysis.samples import stability
from xaireport.analysis.uncertainty.buckets import difference
from xaireport.analysis.uncertainty.cells import CellSums
from xaireport.checks.drift import judge_pair, judge_shift
from xaireport.checks.register import CHECKS, context_for, judge, significance
from xaireport.evidence.accumulation import Backtest
from xaireport.evidence.base import MIN_CELL_ROWS, MIN_DIFFERENCE, Result
from xaireport.evidence.baseline import Baseline
from xaireport.evidence.calibration import Calibration
from xaireport.evidence.deterioration import Deterioration
from xaireport.evidence.document import Evidence, Skipped
from xaireport.evidence.findings import Findings
from xaireport.evidence.monitoring import CURRENT, Decision, Drift, MixSplit
from xaireport.evidence.outlook import JointDrift
from xaireport.evidence.performance import Performance
from xaireport.evidence.ranking_only import as_claimed
from xaireport.evidence.scaling import ScoreScale
from xaireport.evidence.wording import counted, percent
from xaireport.monitoring import drift as drifting
from xaireport.monitoring.accumulation import Accumulator
from xaireport.monitoring.credit import Watched, scale_pd, with_grade_findings
from xaireport.monitoring.expectation import expected
from xaireport.monitoring.groups import treatment
from xaireport.monitoring.joint import joint_drift, not_stored
from xaireport.monitoring.outcomes import measure_outcomes
from xaireport.monitoring.points import Measured, point_of
from xaireport.monitoring.sums import PeriodSums
from xaireport.monitoring.verdict import correction_effect, in_context, takes_the_runs_level, verdict_on
from xaireport.spec.thresholds import Threshold


@dataclass(frozen=True)
class Standard:
    """What a period is compared with: the audit's baseline and test performance, and the user's thresholds.

    `missing_outcomes` is the share of the weight that may lack an outcome. `about` are results of the audit that
    the checks word their messages from. `watched` are its grades or pools.
    """

    baseline: Baseline
    audited: Performance
    thresholds: Mapping[str, Threshold]
    missing_outcomes: float
    about: tuple[Result, ...] = ()
    watched: Watched | None = None


@dataclass(frozen=True)
class Matured:
    """Earlier rows whose outcomes are judged in the place of a period's own, which are not known yet."""

    name: str
    sums: PeriodSums
    counted_elsewhere: bool


def assess(
    period: str,
    sums: PeriodSums,
    standard: Standard,
    earlier: Sequence[Backtest] = (),
    matured: Matured | None = None,
) -> tuple[Decision, list[Result]]:
    """The decision, and the results behind it. `earlier` are the back-tests of the periods before, in order."""
    return decide(measure(period, sums, standard, matured), standard, earlier)


def measure(period: str, sums: PeriodSums, standard: Standard, matured: Matured | None = None) -> Measured:
    """The stability of the period's rows, and the back-test of their outcomes or of the `matured` ones."""
    baseline, audited = standard.baseline, standard.audited
    results: list[Result] = [drifting.drift(sums, baseline, audited), drifting.quality(sums, baseline)]
    results += drifting.characteristics(sums, baseline)
    if baseline.joint and baseline.joint.shares:
        shares = {name: stability.shares(sums.every.columns[name]) for name in baseline.joint.cell_of}
        results.append(joint_drift(baseline, baseline.joint, sums.pairs, shares, int(sums.every.fine.rows.sum())))
    for bins in baseline.protected:
        if (groups := sums.every.groups.get(bins.feature)) is not None:
            results.append(treatment(bins, groups, sums.selections, baseline))
    if awaits_outcomes(sums, standard):
        results.append(expected(sums.steps, sums.every.fine.family, baseline, audited))
    name, judged = (matured.name, matured.sums) if matured else (period, sums)
    obstacle = _obstacle(judged, standard)
    ledger = None if obstacle else Ledger(judged.labelled.fine)
    # The grades enter the ledger first, as in an audit.
    results += standard.watched.results(sums.credit, judged.credit, name, ledger) if standard.watched else []
    outcomes, ranking = measure_outcomes(name, judged, baseline, audited, ledger) if ledger else ([], None)
    own = {"counted_elsewhere": bool(matured and matured.counted_elsewhere), "scale_pd": scale_pd(results)}
    results += [each.model_copy(update=own) if isinstance(each, Backtest) else each for each in outcomes]
    results += [ScoreScale(model=baseline.model, scaling=baseline.scaling)] if baseline.scaling else []
    evidence = Evidence(
        kind="monitoring",
        id=period,
        title=period,
        models=(baseline.model,),
        results=(*standard.about, audited, *results),
        skipped=(*filter(None, [obstacle]), *not_stored(baseline)),
    )
    claimed = tuple(filter(None, (as_claimed(each, evidence) for each in evidence.results)))
    return Measured(period, sums, judged, evidence.model_copy(update={"results": claimed}), ranking)


def decide(measured: Measured, standard: Standard, earlier: Sequence[Backtest]) -> tuple[Decision, list[Result]]:
    """The decision on a measured period, which draws on the `earlier` back-tests too, and all its results."""
    evidence, thresholds, family = measured.evidence, standard.thresholds, measured.sums.every.fine.family
    own, changes = evidence.find(Backtest), evidence.find(Deterioration)
    backtests = [*earlier, own] if own and not own.counted_elsewhere else earlier
    kind = changes.correction.kind if changes and changes.correction else family.correction
    accumulated = Accumulator(standard.baseline, standard.audited, family, thresholds, own)(backtests, kind)
    over_time = standard.watched.over_time(backtests) if standard.watched else []
    evidence = evidence.model_copy(update={"results": (*evidence.results, accumulated, *over_time)})
    findings, now = judge(evidence, thresholds), evidence.find(Performance, sample=CURRENT)
    factor = now.estimate("actual_to_expected").value if now else None
    if now and changes and takes_the_runs_level(findings, now, accumulated):
        changes, factor = changes.model_copy(update={"correction": accumulated.correction}), accumulated.factor
    if changes and accumulated.level:
        # The report advises one correction throughout.
        agreed = accumulated.model_copy(update={"correction": changes.correction, "factor": factor})
        evidence = _with(evidence, changes, agreed)
        findings = judge(evidence, thresholds) if _level_is_off(findings) else findings
    verdict, reason = with_grade_findings(*verdict_on(findings, evidence), findings, accumulated.look)
    correction = changes.correction if changes and _level_is_off(findings) else None
    point = point_of(measured, verdict)
    decision = Decision(
        verdict=verdict,
        reason=reason,
        factor=factor if correction else None,
        correction=correction,
        significance=significance("global-bias", evidence),
        point=point,
    )
    weight, _, predicted = measured.sums.every.fine.totals.sum(axis=1)
    results = [
        in_context(findings, accumulated.look),
        _mix(standard.audited, now if measured.judged is measured.sums else None, predicted / weight),
    ]
    bands = evidence.find(Calibration, by="prediction")
    if verdict == "recalibrate" and correction and now and bands:
        results.append(
            correction_effect(correction, measured.judged.labelled.fine, measured.sums.steps, now, bands)
        )
    return decision, [*results, *_with_statuses(evidence, thresholds).results[len(standard.about) + 1 :]]


def _level_is_off(findings: Findings) -> bool:
    return any(each.code in ("global-bias", "cumulative-level") for each in findings.attention)


def _with(evidence: Evidence, *results: Result) -> Evidence:
    """The evidence with these results in the place of those of their types."""
    by_type = {type(each): each for each in results}
    return evidence.model_copy(update={"results": tuple(by_type.get(type(x), x) for x in evidence.results)})


def _with_statuses(evidence: Evidence, thresholds: Mapping[str, Threshold]) -> Evidence:
    """The evidence with a status for every feature and pair. The findings name only those that drifted."""
    [drift] = evidence.find_all(Drift)
    each, overall, pairs = (
        context_for(CHECKS[code], evidence, thresholds)
        for code in ("feature-drift", "prediction-drift", "joint-drift")
    )
    features = tuple(
        shift.model_copy(update={"status": judge_shift(each, shift, len(drift.features)).status})
        for shift in drift.features
    )
    prediction = drift.prediction.model_copy(update={"status": judge_shift(overall, drift.prediction).status})
    results: list[Result] = [drift.model_copy(update={"features": features, "prediction": prediction})]
    for joint in evidence.find_all(JointDrift):
        judged = (x.model_copy(update={"status": judge_pair(pairs, x, joint.tested).status}) for x in joint.pairs)
        results.append(joint.model_copy(update={"pairs": tuple(judged)}))
    return _with(evidence, *results)


def awaits_outcomes(sums: PeriodSums, standard: Standard) -> bool:
    """Whether more outcomes are absent or immature than the settings tolerate."""
    rows, share = sums.unlabelled
    return bool(rows) and (share > standard.missing_outcomes or not standard.missing_outcomes)


def _obstacle(sums: PeriodSums, standard: Standard) -> Skipped | None:
    """Why the outcomes cannot be judged, if so."""
    too_few, labelled, (rows, share) = False, sums.labelled.fine, sums.unlabelled
    if not labelled.rows.sum():
        reason = "The period has no mature outcomes yet, so only drift is judged."
    elif awaits_outcomes(sums, standard):
        reason = (
            f"Mature outcomes are missing for {counted(rows, 'row')} ({percent(share)} of the weight), so only "
            "drift is judged."
        )
    elif too_few := labelled.rows.sum() < MIN_CELL_ROWS:
        reason = f"Fewer than {MIN_CELL_ROWS} rows have an outcome, too few to show or to judge."
    elif too_few := shows_an_amount(labelled.family, int(labelled.counts[EVENTS].sum())):
        reason = "Only one or two rows have an amount other than 0, too few to show or to judge."
    elif too_few := _nearly_the_test_rows(labelled, standard):
        reason = "The rows are the audit's test rows but for one or two, whose outcomes the totals would give away."
    else:
        return None
    return Skipped(
        step="outcomes", title="Outcomes", section="performance", reason=reason, too_little_data=bool(too_few)
    )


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


def _mix(audited: Performance, now: Performance | None, predicted: float) -> MixSplit:
    before = {"predicted_before": audited.predicted, "observed_before": audited.observed}
    if now is None:
        return MixSplit(predicted=predicted, **before)
    real = difference(now.estimate("mean_residual"), audited.estimate("mean_residual"))
    return MixSplit(predicted=predicted, observed=now.observed, real=real, **before)
