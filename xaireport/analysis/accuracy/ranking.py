"""How well predictions order the outcomes: Lorenz curve, Gini, and for a binary target AUC, KS and precision."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.buckets import BUCKETS, buckets_of, from_influence, leverage, sum_by, within
from xaireport.analysis.uncertainty.cells import CellSums
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.sample import Scored
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.performance import Ranking

_NEARBY = 0.025
"""A share of the weight."""


@dataclass(frozen=True)
class Linearised:
    """A statistic of the ranks' totals, with its derivatives by each rank's weight and actual total."""

    value: float
    by_weight: FloatArray
    by_actual: FloatArray


@dataclass(frozen=True)
class Ranks:
    """Rows, or sums of rows, each with the rank of its prediction. Equal predictions share a rank."""

    rank: IntArray
    bucket: IntArray
    weight: FloatArray
    actual: FloatArray

    @classmethod
    def of_rows(cls, scored: Scored) -> "Ranks":
        sample = scored.sample
        rank = np.unique(scored.predicted, return_inverse=True)[1].astype(np.int64, copy=False)
        return cls(rank, buckets_of(sample), sample.weight, sample.weight * sample.y)

    @classmethod
    def of_bins(cls, sums: CellSums) -> "Ranks":
        """From the sums of ascending bins of the prediction; within a bin all are taken as tied."""
        weight, actual, _ = sums.by_bucket.reshape(3, -1)
        rank, bucket = np.divmod(np.arange(len(weight)), BUCKETS)
        return cls(rank, bucket, weight, actual)

    def totals(self) -> tuple[FloatArray, FloatArray]:
        """The weight and the actual total of each rank."""
        return sum_by(self.rank, self.weight, 0), sum_by(self.rank, self.actual, 0)

    def influence(self, statistic: Linearised) -> FloatArray:
        """Each bucket's effect on the statistic."""
        effect = self.weight * statistic.by_weight[self.rank] + self.actual * statistic.by_actual[self.rank]
        return sum_by(self.bucket, effect) * leverage(sum_by(self.bucket, self.actual))

    def occupied(self) -> int:
        return int(np.count_nonzero(sum_by(self.bucket, self.weight)))


def concentration(weight: FloatArray, actual: FloatArray) -> Linearised:
    """Twice the weighted covariance of the outcome with its prediction's mid-rank, which runs from 0 to 1.

    It is the Gini times the mean outcome, and stays defined for outcomes of both signs.
    """
    total, outcome = weight.sum(), actual.sum()
    position = 2 * (np.cumsum(weight) - weight / 2) / total - 1
    value = np.sum(actual * position) / total
    above = outcome - np.cumsum(actual) + actual / 2
    return Linearised(value, ((2 * above - outcome) / total - 2 * value) / total, position / total)


def gini(weight: FloatArray, actual: FloatArray, binary: bool) -> Linearised:
    """Twice the area between the diagonal and the Lorenz curve; for a binary target, 2 AUC - 1.

    It ignores the predictions' level and spread, so it ranks models soundly only if they are calibrated.
    """
    raw, total = concentration(weight, actual), weight.sum()
    mean = actual.sum() / total
    scale, slope = (mean * (1 - mean), 1 - 2 * mean) if binary else (mean, 1.0)
    value = raw.value / scale
    through_mean = value * slope / total
    return Linearised(value, (raw.by_weight + through_mean * mean) / scale, (raw.by_actual - through_mean) / scale)


def kolmogorov_smirnov(weight: FloatArray, actual: FloatArray) -> Linearised:
    """The widest gap between the distributions of the predictions for events and for non-events."""
    others = weight - actual
    events_below, others_below = _shares_below(weight, actual)
    widest = int(np.argmax(np.abs(others_below - events_below)))
    gap = others_below[widest] - events_below[widest]
    below = np.arange(len(weight)) <= widest
    by_others = np.sign(gap) * (below - others_below[widest]) / others.sum()
    by_events = np.sign(gap) * (events_below[widest] - below) / actual.sum()
    return Linearised(abs(gap), by_others, by_events - by_others)


def _shares_below(weight: FloatArray, actual: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The shares of the events and of the non-events up to each rank."""
    return np.cumsum(actual) / actual.sum(), np.cumsum(weight - actual) / np.sum(weight - actual)


def _peak_height(weight: FloatArray, actual: FloatArray) -> float:
    """How far the widest gap stands above the gaps at nearby cut-offs.

    A maximum picks up noise, so about this much of it would not recur in another sample.
    """
    gaps, position = np.abs(np.subtract(*_shares_below(weight, actual))), np.cumsum(weight) / weight.sum()
    return float(gaps.max() - gaps[np.abs(position - position[np.argmax(gaps)]) <= _NEARBY].mean())


def average_precision(weight: FloatArray, actual: FloatArray) -> Linearised:
    """The precision at each event's own prediction, averaged over the events."""
    selected = np.maximum(np.cumsum(weight[::-1])[::-1], np.finfo(float).tiny)
    precision, events = np.cumsum(actual[::-1])[::-1] / selected, actual.sum()
    value = np.sum(actual * precision) / events
    by_actual = precision - value + np.cumsum(actual / selected)
    return Linearised(value, -np.cumsum(actual * precision / selected) / events, by_actual / events)


def can_rank(sums: CellSums) -> bool:
    """Whether there are outcomes to concentrate: a positive total and, for a binary target, both classes."""
    weight, actual, _ = sums.totals.sum(axis=1)
    return sums.relative and actual > 0 and (not sums.family.is_binary or actual < weight * (1 - 1e-12))


def ranking_metrics(ranks: Ranks, binary: bool) -> dict[str, Estimate]:
    """The Gini and, for a binary target, AUC, KS and average precision. It takes `can_rank` for granted."""
    weight, actual = ranks.totals()
    occupied = ranks.occupied()

    def bounded(statistic: Linearised, lowest: float) -> Estimate:
        return within(from_influence(statistic.value, ranks.influence(statistic), occupied), lowest, 1)

    area = gini(weight, actual, binary)
    metrics = {"gini": bounded(area, -1)}
    if binary:
        metrics["auc"] = bounded(Linearised((area.value + 1) / 2, area.by_weight / 2, area.by_actual / 2), 0)
        ks = bounded(kolmogorov_smirnov(weight, actual), 0)
        lower = None if ks.lower is None else max(0.0, ks.lower - _peak_height(weight, actual))
        metrics["ks"] = ks.model_copy(update={"lower": lower})
        metrics["average_precision"] = bounded(average_precision(weight, actual), 0)
    return metrics


def lorenz(model: str, fine: CellSums, ledger: Ledger | None = None) -> Ranking:
    """The Lorenz curve through the ends of ascending bins of the prediction, if `can_rank` holds."""
    weight, actual, _ = np.cumsum(fine.merged((ledger or Ledger()).pool(fine)).totals, axis=1)
    shares = {"weight_share": np.append(0, weight / weight[-1]), "outcome_share": np.append(0, actual / actual[-1])}
    binary = fine.family.is_binary
    return Ranking(model=model, binary=binary, observed=actual[-1] / weight[-1], curve=pd.DataFrame(shares))
