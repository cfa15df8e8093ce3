"""The subject against a challenger on the same rows: paired differences, double lift and dislocation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.analysis.accuracy.calibration import BANDS
from xaireport.analysis.accuracy.performance import LossSums, loss_sums, rival_gain_from_more
from xaireport.analysis.accuracy.ranking import Ranks, can_rank, gini
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.buckets import (
    allowing_for,
    buckets_of,
    from_influence,
    jackknife,
    p_value,
    sum_by,
)
from xaireport.analysis.uncertainty.cells import CellSummer, CellSums, cell_statistics
from xaireport.arrays import FloatArray
from xaireport.data.binning import make_bins
from xaireport.data.features import Feature
from xaireport.data.sample import Sample, Scored
from xaireport.evidence import wording
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.performance import Comparison, Disagreement

_MOVES = np.array([0.02, 0.05, 0.1, 0.2, 0.5])
_FAR = 0.1


@dataclass(frozen=True)
class RivalSums:
    """A challenger's weighted deviance by bucket, and its `rival_gain_from_more`. They merge with `+`."""

    model: str
    deviance: FloatArray
    gain_from_more: float

    def __add__(self, other: "RivalSums") -> "RivalSums":
        return RivalSums(self.model, self.deviance + other.deviance, self.gain_from_more + other.gain_from_more)


def rival_sums(subject: Scored, challenger: Scored) -> RivalSums:
    sample = subject.sample
    losses = sample.weight * sample.family.unit_deviance(sample.y, challenger.predicted)
    gain = rival_gain_from_more(subject, challenger.predicted)
    return RivalSums(challenger.model, sum_by(buckets_of(sample), losses), gain)


def compare(subject: Scored, challenger: Scored, constant: float) -> Comparison:
    """The challenger's advantage. Pairing cancels the noise that both models share."""
    whole, rival = CellSummer(subject).whole(), rival_sums(subject, challenger)
    found = comparison_from(subject.model, subject.sample.name, whole, loss_sums(subject, constant), rival)
    return found.model_copy(update={"gini": _gini_gain(subject, challenger, whole)})


def comparison_from(model: str, sample: str, whole: CellSums, losses: LossSums, rival: RivalSums) -> Comparison:
    """The same from sums, which do not give the Gini."""
    weight, own = whole.by_bucket[0, 0], losses.losses
    with np.errstate(invalid="ignore"):
        gain = own["deviance"] - rival.deviance
    unseen = whole.unseen_share * rival.gain_from_more

    def relative_to(base: FloatArray) -> Estimate:
        if not np.isfinite(base).all() or not base.any():
            return Estimate()
        return allowing_for(jackknife(lambda _, gain, base: gain / base, weight, gain, base), unseen / base.sum())

    deviance, relative, pseudo_r2 = map(relative_to, (weight, own["deviance"], own["null"]))
    return Comparison(
        model=model,
        challenger=rival.model,
        sample=sample,
        deviance=deviance,
        relative_deviance=relative,
        pseudo_r2=pseudo_r2,
        gini=Estimate(),
        p_value=p_value(deviance),
    )


def _gini_gain(subject: Scored, challenger: Scored, whole: CellSums) -> Estimate:
    if not can_rank(whole):
        return Estimate()
    own, rival = Ranks.of_rows(subject), Ranks.of_rows(challenger)
    before, after = (gini(*each.totals(), subject.sample.family.is_binary) for each in (own, rival))
    influence = rival.influence(after) - own.influence(before)
    return from_influence(after.value - before.value, influence, own.occupied())


def disagreement(subject: Scored, challenger: Scored, ledger: Ledger | None = None) -> Disagreement:
    """Double lift and dislocation. The distance is a ratio where both models predict only positive values."""
    sample = subject.sample
    relative = bool(subject.predicted.min() > 0 and challenger.predicted.min() >= 0)
    if relative:
        distance = challenger.predicted / subject.predicted - 1
    else:
        distance = (challenger.predicted - subject.predicted) / (sample.spread(sample.y) or 1.0)
    # Models that agree but for rounding have nothing to be sorted by.
    distance = np.round(distance, 9)
    bins = make_bins(Feature("distance"), distance, sample.weight, BANDS)
    codes = bins.assign(distance)
    sums = CellSummer(subject)(codes, len(bins))
    into = (ledger or Ledger()).pool(sums)
    cells = cell_statistics(sums.merged(into))

    def band_means(values: FloatArray) -> FloatArray:
        return sum_by(into[codes], sample.weight * values, len(cells)) / cells["weight"].to_numpy()

    shown = ["rows", "weight", "observed", "observed_lower", "observed_upper", "predicted"]
    labels = [_written(value, relative) for value in band_means(distance)]
    lift = cells[shown].assign(challenger=band_means(challenger.predicted))
    lift.insert(0, "label", labels)
    return Disagreement(
        model=subject.model,
        challenger=challenger.model,
        relative=relative,
        double_lift=lift,
        dislocation=_dislocation(distance, sample, relative),
        far_share=sample.shown_share(np.abs(distance) > _FAR),
    )


def _dislocation(distance: FloatArray, sample: Sample, relative: bool) -> pd.DataFrame:
    steps = np.searchsorted(_MOVES, np.abs(distance))
    band = len(_MOVES) + np.sign(distance).astype(np.int64) * steps
    edges = [_written(edge, relative) for edge in (*-_MOVES[::-1], *_MOVES)]
    labels = [f"below {edges[0]}", *map("{} to {}".format, edges, edges[1:]), f"above {edges[-1]}"]
    return pd.DataFrame({"label": labels, "weight_share": sample.shown_shares(band, len(labels))})


def _written(distance: float, relative: bool) -> str:
    return wording.percent(distance, 0, sign=True) if relative else wording.fixed(distance, 2, sign=True)
