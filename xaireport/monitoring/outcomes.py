"""Measures a period's outcomes against its predictions and against the audit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from xaireport.analysis.accuracy import calibration
from xaireport.analysis.accuracy.performance import performance_from
from xaireport.analysis.accuracy.ranking import Ranks, can_rank, lorenz
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.buckets import TAIL
from xaireport.analysis.uncertainty.cells import CellSums
from xaireport.evidence.base import Result
from xaireport.evidence.baseline import Baseline
from xaireport.evidence.deterioration import Deterioration, ErrorChange, RankingChange
from xaireport.evidence.monitoring import CURRENT
from xaireport.evidence.performance import Performance
from xaireport.monitoring.deviations import FEWEST_EVENTS, best_correction, local_error
from xaireport.monitoring.ranking import RankingTest, ranking_test
from xaireport.monitoring.sums import PeriodSums

# Where one cell holds more of the weight than this, a test that could not be made leaves nothing grave unseen.
_NEARLY_ALL = 0.95


@dataclass(frozen=True)
class Outcomes:
    """The results of a period that has outcomes. `tables` are its calibration tables and its Lorenz curve."""

    performance: Performance
    deterioration: Deterioration
    ranking: RankingTest | None
    tables: list[Result]

    @property
    def results(self) -> list[Result]:
        return [self.performance, *self.tables, self.deterioration]


def measure_outcomes(sums: PeriodSums, baseline: Baseline) -> Outcomes:
    """Measures the rows that have an outcome."""
    model, before, spread = baseline.model, baseline.predictions, baseline.spread
    fine = sums.labelled.fine
    bands = fine.merged(np.array(before.band_of))
    now = performance_from(model, CURRENT, fine, sums.losses, Ranks.of_bins(fine))
    correction = best_correction(bands, spread)
    ranking = ranking_test(fine, before, correction.kind)
    ledger = Ledger(fine)
    tables: list[Result] = [calibration.by_prediction(model, CURRENT, bands, ledger)]
    tables += [lorenz(model, bands, ledger)] if can_rank(bands) else []
    columns: dict[str, ErrorChange | None] = {}
    for column in baseline.columns:
        if (binned := sums.labelled.columns.get(column.name)) is None:
            continue
        tables.append(calibration.by_bins(model, CURRENT, column.bins, binned, ledger))
        if error := local_error(binned, column.errors, correction.kind, spread):
            where = column.bins.labels[error.worst_bin]
            columns[column.name] = ErrorChange(
                size=error.largest, upper=error.largest_upper, p_value=error.p_value, where=where
            )
        elif _varies(binned):
            columns[column.name] = None
    bent = local_error(bands, before.errors, correction.kind, spread)
    deterioration = Deterioration(
        model=model,
        family=now.family,
        flat=max(before.shares.shares) > _NEARLY_ALL and not _varies(bands),
        ranking=_ranking_change(ranking, can_rank(fine)) if ranking else None,
        bands=ErrorChange(size=bent.typical, upper=bent.typical_upper, p_value=bent.p_value) if bent else None,
        columns=columns,
        absent=tuple(column.name for column in baseline.columns if column.name not in sums.labelled.columns),
        correction=correction if now.events >= FEWEST_EVENTS else None,
    )
    outcomes = Outcomes(now, deterioration, ranking, tables)
    ledger.require(*outcomes.results)
    return outcomes


def _varies(cells: CellSums) -> bool:
    weight = cells.totals[0]
    return bool(weight.max() <= _NEARLY_ALL * weight.sum())


def _ranking_change(test: RankingTest, relative: bool) -> RankingChange:
    lowest = test.found - float(stdtrit(test.dof, 1 - TAIL)) * test.std_error
    return RankingChange(
        found=test.found, expected=test.expected, lowest=lowest, p_value=test.p_value, relative=relative
    )
