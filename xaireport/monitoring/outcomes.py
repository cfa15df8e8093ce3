"""Measures a period's outcomes and their ranking against its predictions and against the audit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from xaireport.analysis.accuracy import calibration
from xaireport.analysis.accuracy.comparison import comparison_from
from xaireport.analysis.accuracy.level import corrected_means
from xaireport.analysis.accuracy.performance import performance_from
from xaireport.analysis.accuracy.ranking import Linearised, Ranks, can_rank, concentration, gini, lorenz
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.buckets import TAIL
from xaireport.analysis.uncertainty.cells import CellSums, quotient
from xaireport.arrays import FloatArray
from xaireport.data.family import CorrectionKind
from xaireport.evidence.accumulation import CellGaps, Gap
from xaireport.evidence.base import Result
from xaireport.evidence.baseline import Baseline, Predictions
from xaireport.evidence.deterioration import Deterioration, ErrorChange, RankingChange
from xaireport.evidence.monitoring import CURRENT
from xaireport.evidence.performance import Performance
from xaireport.monitoring.backtest import cell_gaps, challenger_gap, level_backtest
from xaireport.monitoring.deviations import FEWEST_EVENTS, best_correction, local_error
from xaireport.monitoring.groups import group_calibration
from xaireport.monitoring.sums import PeriodSums

# Where one cell holds more of the weight than this, a test that could not be made leaves nothing grave unseen.
_NEARLY_ALL = 0.95
# A ranking on this many events cannot be tested alone, but adds to those of other periods.
_FEWEST_TO_ADD = 5


@dataclass(frozen=True)
class RankingTest:
    """The Gini found and expected, or for outcomes of both signs its numerator. `std_error` is that of the gap.

    `inherited` is the part of it that comes from the audit's noise. `claimed` is the Gini to expect if the
    predictions are right, whatever the audit found.
    """

    found: float
    expected: float
    std_error: float
    dof: int
    inherited: float
    claimed: float

    @property
    def p_value(self) -> float:
        """One-sided, against a loss."""
        return float(stdtr(self.dof, (self.found - self.expected) / self.std_error))

    def gap(self, size: float) -> Gap:
        """The loss as part of a sum over periods, each of which counts by its `size`."""
        own = max(0.0, self.std_error**2 - self.inherited**2) * size**2
        loss, base = (self.expected - self.found) * size, self.expected * size
        audits = {"inherited": self.inherited * size, "unclaimed": (self.expected - self.claimed) * size}
        return Gap(total=loss, base=base, above=own, below=own, **audits)

    def change(self, relative: bool) -> RankingChange:
        lowest = self.found - float(stdtrit(self.dof, 1 - TAIL)) * self.std_error
        return RankingChange(
            found=self.found, expected=self.expected, lowest=lowest, p_value=self.p_value, relative=relative
        )


def ranking_test(fine: CellSums, before: Predictions, kind: CorrectionKind) -> RankingTest | None:
    """The period's Gini against the expected one. None if events are too few, or all predictions share a bin.

    A more uniform portfolio has a lower Gini under a perfect model. So the expected Gini is computed on the current
    weights and predictions, with each bin's residual as it was in the audit, and corrected to the current level.
    The error adds the noise of those residuals to that of the current outcomes.
    """
    weight, actual, predicted = fine.totals
    if fine.events.sum() < _FEWEST_TO_ADD or np.count_nonzero(weight) < 2:
        return None
    residuals = np.array(before.residuals)
    means = np.nan_to_num(quotient(predicted, weight)) + residuals
    if weight @ means <= 0 and kind != "shift":
        return None
    corrected, value = corrected_means(fine.family, kind, means, weight, actual.sum())
    # How a bin's corrected mean answers to its mean.
    slope = np.full(len(means), 1.0 if kind == "shift" else value)
    if kind == "odds":
        slope /= (1 + (value - 1) * means.clip(0, 1)) ** 2

    found = Ranks.of_bins(fine)
    bucket_weight, _, bucket_predicted = fine.by_bucket
    within_bin = bucket_predicted + bucket_weight * (residuals - means)[:, None]
    expected = replace(found, actual=(bucket_weight * corrected[:, None] + slope[:, None] * within_bin).ravel())

    def measure(totals: tuple[FloatArray, FloatArray]) -> Linearised:
        return gini(*totals, binary=False) if can_rank(fine) else concentration(*totals)

    now, stable = measure(found.totals()), measure(expected.totals())
    occupied = found.occupied()
    own = np.sum((found.influence(now) - expected.influence(stable)) ** 2) * occupied / max(1, occupied - 1)
    inherited = np.sum((stable.by_actual * weight * slope) ** 2 * np.array(before.variances))
    if occupied < 2 or not own + inherited > 0:
        return None
    # Both Ginis rest on one event rate, so that of a binary target is this multiple of the Lorenz curve's.
    scale = 1 / (1 - actual.sum() / weight.sum()) if fine.family.is_binary else 1.0
    std_error = float(np.sqrt(own + inherited))
    claimed = stable
    if predicted.sum() > 0 or kind == "shift":
        own_means = corrected_means(fine.family, kind, quotient(predicted, weight), weight, actual.sum())[0]
        claimed = measure((weight, weight * own_means))
    ginis = now.value * scale, stable.value * scale
    return RankingTest(*ginis, std_error * scale, occupied - 1, np.sqrt(inherited) * scale, claimed.value * scale)


def measure_outcomes(
    period: str, sums: PeriodSums, baseline: Baseline, audited: Performance, ledger: Ledger
) -> tuple[list[Result], RankingTest | None]:
    """The results on the rows that have an outcome, and the test of their ranking if one could be made."""
    model, before, spread = baseline.model, baseline.predictions, baseline.spread
    fine = sums.labelled.fine
    bands = fine.merged(np.array(before.band_of))
    now = performance_from(model, CURRENT, fine, sums.losses, Ranks.of_bins(fine))
    correction = best_correction(bands, spread)
    ranking = ranking_test(fine, before, correction.kind)

    def gaps(cells: CellSums, cell_of: Sequence[int], ordered: bool) -> CellGaps | None:
        return cell_gaps(cells, ledger.pool(cells, ordered), np.array(cell_of), correction.kind, spread)

    tables: list[Result] = []
    by_group, by_column = {}, {}
    for bins in () if baseline.ranks_only else baseline.protected:
        if (binned := sums.labelled.groups.get(bins.feature)) is not None:
            tables.append(group_calibration(bins, binned, baseline, ledger))
            by_group[bins.feature] = gaps(binned, range(len(bins)), ordered=False)
    tables.append(calibration.by_prediction(model, CURRENT, bands, ledger))
    tables += [lorenz(model, bands, ledger)] if can_rank(bands) else []
    columns: dict[str, ErrorChange | None] = {}
    for column in baseline.columns:
        if (binned := sums.labelled.columns.get(column.name)) is None:
            continue
        tables.append(calibration.by_bins(model, CURRENT, column.bins, binned, ledger))
        by_column[column.name] = gaps(binned, column.errors.cell_of, column.bins.kind != "categorical")
        if error := local_error(binned, column.errors, correction.kind, spread):
            where = column.bins.labels[error.worst_bin]
            columns[column.name] = ErrorChange(
                size=error.largest, upper=error.largest_upper, p_value=error.p_value, where=where
            )
        elif _varies(binned):
            columns[column.name] = None
    bent, tested = local_error(bands, before.errors, correction.kind, spread), now.events >= FEWEST_EVENTS
    deterioration = Deterioration(
        model=model,
        family=now.family,
        flat=max(before.shares.shares) > _NEARLY_ALL and not _varies(bands),
        ranking=ranking.change(relative=can_rank(fine)) if ranking and tested else None,
        bands=ErrorChange(size=bent.typical, upper=bent.typical_upper, p_value=bent.p_value) if bent else None,
        columns=columns,
        absent=tuple(column.name for column in baseline.columns if column.name not in sums.labelled.columns),
        correction=correction if tested else None,
    )
    duel = comparison_from(model, CURRENT, fine.whole(), sums.losses, sums.rival) if sums.rival else None
    gain, filled = duel and challenger_gap(duel, now), bands.rows > 0
    # The Gini is a ratio to the outcomes' total. Times that, it is a sum, which heavy tails do not bias.
    size = now.weight * (now.observed if can_rank(fine) else 1)
    parts = {
        "ranking": ranking and ranking.gap(size),
        "bands": gaps(bands, before.errors.cell_of, ordered=True),
        "columns": {name: each for name, each in by_column.items() if each},
        "groups": {name: each for name, each in by_group.items() if each},
        "challengers": {duel.challenger: gain} if duel and gain else {},
        "band_weights": tuple(bands.totals[0, filled].tolist()),
        "band_means": tuple((bands.totals[2, filled] / bands.totals[0, filled]).tolist()),
    }
    parts |= {"level": None, "bands": None} if baseline.ranks_only else {}
    backtest = level_backtest(period, now, audited, sums.days).model_copy(update=parts)
    results = [now, *tables, deterioration, *filter(None, [duel]), backtest]
    ledger.require(*results)
    return results, ranking if tested else None


def _varies(cells: CellSums) -> bool:
    weight = cells.totals[0]
    return bool(weight.max() <= _NEARLY_ALL * weight.sum())
