"""Whether the model still ranks as well as the baseline leads one to expect under the current mix."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from xaireport.analysis.accuracy.level import corrected_means
from xaireport.analysis.accuracy.ranking import Linearised, Ranks, can_rank, concentration, gini
from xaireport.analysis.uncertainty.cells import CellSums, quotient
from xaireport.arrays import FloatArray
from xaireport.data.family import CorrectionKind
from xaireport.evidence.baseline import Predictions
from xaireport.monitoring.deviations import FEWEST_EVENTS


@dataclass(frozen=True)
class RankingTest:
    """The Gini found and expected, or for outcomes of both signs its numerator. `std_error` is that of the gap."""

    found: float
    expected: float
    std_error: float
    dof: int

    @property
    def p_value(self) -> float:
        """One-sided, against a loss."""
        return float(stdtr(self.dof, (self.found - self.expected) / self.std_error))


def ranking_test(fine: CellSums, before: Predictions, kind: CorrectionKind) -> RankingTest | None:
    """The period's Gini against the expected one. None if events are too few, or all predictions share a bin.

    A more uniform portfolio has a lower Gini under a perfect model. So the expected Gini is computed on the current
    weights and predictions, with each bin's residual as it was in the audit, and corrected to the current level.
    The error adds the noise of those residuals to that of the current outcomes.
    """
    weight, actual, predicted = fine.totals
    if fine.events.sum() < FEWEST_EVENTS or np.count_nonzero(weight) < 2:
        return None
    residuals = np.array(before.residuals)
    means = np.nan_to_num(quotient(predicted, weight)) + residuals
    if weight @ means <= 0 and kind != "shift":
        return None
    corrected, value = corrected_means(fine.family, kind, means, weight, actual.sum())
    # How a bin's corrected mean answers to its mean.
    slope = {"shift": 1.0, "factor": value}.get(kind) or quotient(corrected * (1 - corrected), means * (1 - means))
    slope = np.broadcast_to(np.nan_to_num(slope, nan=value), means.shape)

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
    return RankingTest(now.value * scale, stable.value * scale, std_error * scale, occupied - 1)
