"""A model's metrics on a sample, from sums that merge, and the constant that skill is measured against."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import xlog1py, xlogy

from xaireport.analysis.accuracy.ranking import Ranks, can_rank, ranking_metrics
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.buckets import allowing_for, buckets_of, jackknife, sum_by, with_ends, within
from xaireport.analysis.uncertainty.cells import CellSummer, CellSums, cell_statistics
from xaireport.analysis.uncertainty.tails import slot_sums, tail_of_amounts
from xaireport.arrays import FloatArray
from xaireport.data.sample import Sample, Scored
from xaireport.errors import NotRun
from xaireport.evidence.estimates import METRICS, Estimate
from xaireport.evidence.performance import Confusion, Counts, Performance

_RANKING_METRICS = ("gini", "auc", "ks", "average_precision")
_LEVEL = 0.01
_MOST_FLATTERY = 0.01


@dataclass(frozen=True)
class LossSums:
    """Weighted losses by name and bucket, which merge with `+`. "null" is the deviance of predicting `constant`.

    `by_slot` holds the losses that have no upper limit by slot, for their tails. `constant_gain` is the
    constant's `rival_gain_from_more`.
    """

    constant: float
    losses: dict[str, FloatArray]
    impossible_rows: int
    by_slot: dict[str, FloatArray] = field(repr=False)
    constant_gain: float

    def __add__(self, other: "LossSums") -> "LossSums":
        losses = {name: sums + other.losses[name] for name, sums in self.losses.items()}
        by_slot = {name: sums + other.by_slot[name] for name, sums in self.by_slot.items()}
        impossible, gain = self.impossible_rows + other.impossible_rows, self.constant_gain + other.constant_gain
        return LossSums(self.constant, losses, impossible, by_slot, gain)


def loss_sums(scored: Scored, constant: float) -> LossSums:
    sample, predicted = scored.sample, scored.predicted
    family, y = sample.family, sample.y
    losses = {
        "deviance": family.unit_deviance(y, predicted),
        "null": family.unit_deviance(y, np.full(len(y), constant)),
    }
    if family.is_signed:
        losses["mae"] = np.abs(y - predicted)
    if family.is_binary:
        # For shares between 0 and 1, these are the losses of the single trials behind them.
        losses["log_loss"] = losses["deviance"] / 2 - xlogy(y, y) - xlog1py(1 - y, -y)
        losses["brier"] = (y - predicted) ** 2 + y * (1 - y)
    buckets = buckets_of(sample)
    sums = {name: sum_by(buckets, sample.weight * loss) for name, loss in losses.items()}
    unlimited: list[str] = [name for name in ("deviance", "mae") if name in losses and not family.is_bounded]
    by_slot = {name: slot_sums(sample, sample.weight * losses[name])[0] for name in unlimited}
    impossible = int(np.count_nonzero(~np.isfinite(losses["deviance"])))
    return LossSums(constant, sums, impossible, by_slot, rival_gain_from_more(scored, constant))


def rival_gain_from_more(scored: Scored, rival: FloatArray | float) -> float:
    """How much a rival's advantage in total deviance grows if each outcome grows by the model's prediction.

    A sample that lacks its large amounts favours whichever predicts less. A difference of two deviances is linear
    in the outcome, with twice the difference of the family's canonical links as its slope.
    """
    canonical, own = scored.sample.family.canonical, scored.predicted
    with np.errstate(all="ignore"):
        return float(2 * np.nansum(scored.sample.weight * own * (canonical(rival) - canonical(own))))


def performance(scored: Scored, constant: float | None = None) -> Performance:
    """Every metric of the family, with exact ranks. `constant` is the training mean, or else the sample's."""
    sample = scored.sample
    sample.require_outcomes()
    losses = loss_sums(scored, sample.mean(sample.y) if constant is None else constant)
    whole = CellSummer(scored).whole()
    return performance_from(scored.model, sample.name, whole, losses, Ranks.of_rows(scored))


def performance_from(model: str, sample: str, sums: CellSums, losses: LossSums, ranks: Ranks) -> Performance:
    """Every metric of the family, from the sums over any partition of the rows. It needs no rows."""
    whole = sums.whole()
    binary = whole.family.is_binary
    weight, actual, expected = whole.by_bucket[:, 0]
    level = cell_statistics(whole).iloc[0]

    metrics = {
        name: jackknife(lambda weight, loss: loss / weight, weight, loss, positive=True)
        for name, loss in losses.losses.items()
    }
    for name, by_slot in losses.by_slot.items():
        tail = tail_of_amounts(by_slot, whole.by_slot[0] * (metrics[name].value or 0.0))
        metrics[name] = allowing_for(metrics[name], tail.allowance / level.weight)
    deviance, null = losses.losses["deviance"], losses.losses["null"]
    unseen = whole.unseen_share * losses.constant_gain / (float(null.sum()) or np.nan)
    metrics["pseudo_r2"] = allowing_for(_pseudo_r2(weight, deviance, null), -unseen)
    residual = jackknife(lambda weight, residual: residual / weight, weight, actual - expected)
    lower, upper = level.observed_lower - level.predicted, level.observed_upper - level.predicted
    metrics["mean_residual"] = with_ends(residual, lower, upper)
    metrics["actual_to_expected"] = Estimate()
    if np.isfinite(level.actual_to_expected):
        spread = {"std_error": level.std_error / level.predicted, "lower": level.lower, "upper": level.upper}
        defined = {name: value for name, value in spread.items() if np.isfinite(value)}
        metrics["actual_to_expected"] = Estimate(value=level.actual_to_expected, dof=residual.dof, **defined)
    if whole.family.is_signed:
        rmse = jackknife(lambda weight, loss: np.sqrt(loss / weight), weight, deviance, positive=True)
        highest = metrics["deviance"].upper
        metrics["rmse"] = rmse.model_copy(update={"upper": highest and highest**0.5})
    undefined = dict.fromkeys(_RANKING_METRICS if binary else ("gini",), Estimate())
    metrics |= ranking_metrics(ranks, binary) if can_rank(whole) else undefined
    return Performance(
        model=model,
        sample=sample,
        family=whole.family.name,
        rows=int(level.rows),
        events=int(level.events),
        weight=level.weight,
        observed=level.observed,
        predicted=level.predicted,
        constant=losses.constant,
        metrics={name: metrics[name] for name in METRICS if name in metrics},
        level_p_value=level.p_value if np.isfinite(level.p_value) else None,
        impossible_rows=losses.impossible_rows,
    )


def _pseudo_r2(weight: FloatArray, deviance: FloatArray, null: FloatArray) -> Estimate:
    """1 less the deviance over that of the constant, with the interval taken on the log of that ratio."""
    ratio = jackknife(lambda _, deviance, null: deviance / null, weight, deviance, null, positive=True)
    if ratio.value is None or not np.isfinite(null.sum()):
        return Estimate()
    lower, upper = (None if bound is None else 1 - bound for bound in (ratio.upper, ratio.lower))
    return ratio.model_copy(update={"value": 1 - ratio.value, "lower": lower, "upper": upper})


def confusion(scored: Scored, cutoff: float, ledger: Ledger | None = None) -> Confusion:
    """The weighted confusion table, when a prediction at or above the cut-off counts as positive."""
    sample = scored.sample
    if not sample.family.is_binary:
        raise NotRun("A cut-off applies to a binary target only.")
    sums = CellSummer(scored)((scored.predicted >= cutoff).astype(np.int64), 2)
    if not (ledger or Ledger()).admits(sums):
        raise NotRun("One side of the cut-off holds too few test rows, or too few of one outcome, to be shown.")
    (below, above), (missed, found), _ = sums.by_bucket
    weight, false_alarms, cleared = below + above, above - found, below - missed

    def rate(part: FloatArray, whole: FloatArray) -> Estimate:
        return within(jackknife(lambda _, part, whole: part / whole, weight, part, whole), 0, 1)

    counts = Counts(
        true_positive=found.sum(),
        false_positive=false_alarms.sum(),
        false_negative=missed.sum(),
        true_negative=cleared.sum(),
    )
    rates = {
        "accuracy": rate(found + cleared, weight),
        "precision": rate(found, above),
        "recall": rate(found, found + missed),
        "specificity": rate(cleared, cleared + false_alarms),
        "f1": rate(2 * found, above + found + missed),
    }
    return Confusion(model=scored.model, cutoff=cutoff, counts=counts, rates=rates)


def null_prediction(sample: Sample, train: Sample | None) -> float:
    """The constant prediction that pseudo R² on `sample` is measured against: as a rule, the training mean.

    It is the sample's own mean if the outcomes reject the training mean at the 1% level, or if the own mean has a
    pseudo R² above 1% against it. Otherwise any model with the right level would seem skilful, as after down-
    sampling. The second condition catches one giant training claim, which no test could reject.
    """
    own = sample.mean(sample.y)
    if train is None:
        return own
    constant = train.mean(train.y)
    level = cell_statistics(CellSummer(Scored.constant(sample, constant)).whole())
    best, given = map(sample.constant_deviance, (own, constant))
    return constant if level.p_value.iloc[0] > _LEVEL and best >= (1 - _MOST_FLATTERY) * given else own
