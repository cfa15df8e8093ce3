"""From a period's sums to its results and its verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from xaireport.analysis.privacy.disclosure import shows_an_amount
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.privacy.row_sets import EVENTS
from xaireport.analysis.samples import stability
from xaireport.analysis.uncertainty.buckets import TAIL, difference
from xaireport.analysis.uncertainty.cells import CellSums
from xaireport.checks.drift import judge_pair, judge_shift
from xaireport.checks.register import CHECKS, context_for, judge, significance
from xaireport.evidence.accumulation import Backtest
from xaireport.evidence.base import MIN_CELL_ROWS, MIN_DIFFERENCE, Result
from xaireport.evidence.baseline import Baseline
from xaireport.evidence.calibration import Calibration
from xaireport.evidence.deterioration import Deterioration
from xaireport.evidence.document import Evidence, Skipped
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.findings import Findings
from xaireport.evidence.monitoring import CURRENT, Controlled, Decision, Drift, MixSplit, Point, Verdict
from xaireport.evidence.outlook import Expected, JointDrift, Treatment
from xaireport.evidence.performance import Comparison, Performance
from xaireport.evidence.ranking_only import as_claimed
from xaireport.evidence.scaling import ScoreScale
from xaireport.evidence.segments import Fairness
from xaireport.evidence.wording import counted, percent
from xaireport.monitoring import drift as drifting
from xaireport.monitoring.accumulation import Accumulator
from xaireport.monitoring.credit import Watched, scale_pd, with_grade_findings
from xaireport.monitoring.expectation import expected
from xaireport.monitoring.groups import ratios_of, treatment
from xaireport.monitoring.joint import joint_drift
from xaireport.monitoring.outcomes import RankingTest, measure_outcomes
from xaireport.monitoring.sums import PeriodSums
from xaireport.monitoring.verdict import correction_effect, takes_the_runs_level, verdict_on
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


@dataclass(frozen=True)
class Measured:
    """What a period's rows show by themselves. `judged` are the sums behind the outcomes in `evidence`."""

    period: str
    sums: PeriodSums
    judged: PeriodSums
    evidence: Evidence
    ranking: RankingTest | None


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
        skipped=(obstacle,) if obstacle else (),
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
    point = _point(measured, verdict)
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
        findings,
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


def _point(measured: Measured, verdict: Verdict) -> Point:
    """The period in the trend. Outcomes that another period's report counts are left to that period."""
    evidence, ranking = measured.evidence, measured.ranking
    [drift], backtest = evidence.find_all(Drift), evidence.find(Backtest)
    is_borrowed = bool(backtest and backtest.counted_elsewhere)
    outcomes = evidence.model_copy(update={"results": ()}) if is_borrowed else evidence
    now, duel, outlook = (
        outcomes.find(Performance, sample=CURRENT),
        outcomes.find(Comparison),
        evidence.find(Expected),
    )
    weight, _, predicted = (measured.judged if now else measured.sums).every.fine.totals.sum(axis=1)
    return Point(
        period=measured.period,
        verdict="await_labels" if is_borrowed else verdict,
        rows=int(measured.sums.every.fine.rows.sum()),
        relative=drift.relative or bool(now and now.ranking_only),
        predicted=predicted / weight,
        observed=now.observed if now else None,
        level=_level(now, drift.relative, significance("global-bias", evidence)) if now else None,
        ranking=_ranking(ranking, significance("ranking-loss", evidence)) if now and ranking else None,
        deviance=now.estimate("deviance") if now else Estimate(),
        pseudo_r2=now.estimate("pseudo_r2") if now else Estimate(),
        prediction_psi=drift.prediction.psi,
        largest_psi=max(shift.psi for shift in drift.features),
        judged=backtest.period if now and backtest and measured.judged is not measured.sums else None,
        expected_gini=outlook.estimate("gini").value if outlook else None,
        groups=tuple(
            ratios_of(each, outcomes.find(Fairness, attribute=each.attribute))
            for each in evidence.find_all(Treatment)
        ),
        challenger=duel.pseudo_r2 if duel else Estimate(),
    )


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
    return MixSplit(predicted=predicted, observed=now.observed, real=real, **before)
