"""Turns one period's outcomes into the small sums that add up over the periods."""

import numpy as np
from scipy.special import stdtrit

from xaireport.analysis.accuracy.level import corrected_means
from xaireport.analysis.uncertainty.buckets import TAIL, sum_by, with_ends
from xaireport.analysis.uncertainty.cells import CellSums, quotient
from xaireport.arrays import IntArray
from xaireport.checks.accuracy import outcome_spread
from xaireport.data.family import CorrectionKind
from xaireport.evidence.accumulation import Backtest, CellGaps, Gap
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.performance import Comparison, Performance
from xaireport.monitoring.ordering import Days, days_named


def level_unit(audited: Performance) -> float | None:
    """What a mean residual counts as a share of, as under `global-bias`. None where the level is A/E."""
    if not audited.is_signed:
        return None
    spread = outcome_spread(audited)
    has_ratio = audited.estimate("actual_to_expected").value is not None
    return audited.predicted if has_ratio and not spread < audited.predicted else spread or 1.0


def level_backtest(period: str, now: Performance, audited: Performance, days: Days | None = None) -> Backtest:
    """A period's totals and its part of the level, which its stored performance gives under any release.

    Without the rows' own `days`, those that its name stands for are taken.
    """
    first_day, last_day = days or days_named(period) or (None, None)
    return Backtest(
        period=period,
        first_day=first_day,
        last_day=last_day,
        rows=now.rows,
        events=now.events,
        weight=now.weight,
        observed=now.observed,
        predicted=now.predicted,
        deviance=now.estimate("deviance").value,
        level=level_gap(now, level_unit(audited)),
    )


def level_gap(now: Performance, unit: float | None) -> Gap | None:
    if unit is not None:
        return _gap_of(now.estimate("mean_residual"), 0.0, now.weight, now.weight * unit)
    expected, ratio = now.weight * now.predicted, now.estimate("actual_to_expected")
    if ratio.value is None:
        return None
    # Amounts too few for an error of their own may all be one claim.
    unknown = (max(ratio.value, 1) * expected) ** 2
    rough = Gap(total=(ratio.value - 1) * expected, base=expected, above=unknown, below=unknown)
    if ratio.lower is None or ratio.upper is None:
        return rough
    # The tests allow for the skew of a count themselves, so the ends are measured on the square root, which has
    # none.
    lower, upper = ratio.value + 2 * (np.sqrt(ratio.value * np.array([ratio.lower, ratio.upper])) - ratio.value)
    return _gap_of(with_ends(ratio, lower, upper), 1.0, expected, expected) or rough


def challenger_gap(comparison: Comparison, now: Performance) -> Gap | None:
    """The challenger's gain in pseudo R²."""
    deviance, skill = now.estimate("deviance").value, now.estimate("pseudo_r2").value
    if deviance is None or skill is None or skill >= 1:
        return None
    null = now.weight * deviance / (1 - skill)
    return _gap_of(comparison.pseudo_r2, 0.0, null, null)


def _gap_of(figure: Estimate, centre: float, scale: float, base: float) -> Gap | None:
    """An estimate times `scale` as a total. The ends of its interval hold its allowance for a heavy tail."""
    if figure.value is None or figure.std_error is None or figure.lower is None or figure.upper is None:
        return None
    reaches = np.array([figure.upper - figure.value, figure.value - figure.lower])
    above, below = (scale * np.maximum(reaches / stdtrit(max(1, figure.dof), 1 - TAIL), figure.std_error)) ** 2
    return Gap(total=(figure.value - centre) * scale, base=base, above=above, below=below)


def cell_gaps(
    sums: CellSums, shown: IntArray, cell_of: IntArray, kind: CorrectionKind, spread: float
) -> CellGaps | None:
    """The errors in the audit's cells `cell_of`, with the level corrected in the way `kind`.

    Outcomes enter only as the totals of the cells `shown`, which the ledger has passed. Their bins share them out.
    """
    weight, actual, expected = sums.totals
    corrected = weight * corrected_means(sums.family, kind, quotient(expected, weight), weight, actual.sum())[0]
    base = weight * spread if sums.family.is_signed else np.maximum(corrected, 0)
    pooled = sums.merged(shown)
    found, due = pooled.totals[1], np.bincount(shown, corrected)
    variance = np.fmax(*pooled.variances[:2]) * (1 if sums.family.is_signed else (found + due) / 2)
    share = np.nan_to_num(quotient(base, sum_by(shown, base, 0)[shown]))
    parts = [(found - due)[shown] * share, base, np.where(share > 0, variance[shown] * share, 0)]
    if not np.isfinite(parts).all():
        return None
    totals, bases, variances = (tuple(float(f"{x:.7g}") for x in np.bincount(cell_of, each)) for each in parts)
    return CellGaps(totals=totals, bases=bases, variances=variances)
