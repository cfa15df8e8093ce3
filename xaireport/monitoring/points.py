"""A measured period as a point of the trend, with its control limits."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from xaireport.analysis.uncertainty.buckets import TAIL
from xaireport.checks.register import significance
from xaireport.evidence.accumulation import Backtest
from xaireport.evidence.document import Evidence
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.monitoring import CURRENT, Controlled, Drift, Point, Verdict
from xaireport.evidence.outlook import Expected, Treatment
from xaireport.evidence.performance import Comparison, Performance
from xaireport.evidence.segments import Fairness
from xaireport.monitoring.groups import ratios_of
from xaireport.monitoring.outcomes import RankingTest
from xaireport.monitoring.sums import PeriodSums


@dataclass(frozen=True)
class Measured:
    """What a period's rows show by themselves. `judged` are the sums behind the outcomes in `evidence`."""

    period: str
    sums: PeriodSums
    judged: PeriodSums
    evidence: Evidence
    ranking: RankingTest | None


def point_of(measured: Measured, verdict: Verdict) -> Point:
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
