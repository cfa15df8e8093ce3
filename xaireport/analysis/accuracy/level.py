"""Correcting the level: one change to all predictions that gives them the outcomes' total."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from xaireport.arrays import FloatArray
from xaireport.data.family import CorrectionKind, Family
from xaireport.data.sample import Scored


def corrected_means(
    family: Family, kind: CorrectionKind, means: FloatArray, weight: FloatArray, total: float
) -> tuple[FloatArray, float]:
    """The means corrected so that their weighted sum is `total`, and the shift or factor that does it.

    A mean that is undefined, as that of an empty cell, counts as 0.
    """
    means = np.where(np.isnan(means), 0, means)
    if kind == "shift":
        value = (total - np.sum(weight * means)) / weight.sum()
        return means + value, value
    if kind == "factor":
        value = total / np.sum(weight * means)
        return means * value, value
    log_odds = family.link_values(means)
    step = brentq(lambda shift: np.sum(weight * expit(log_odds + shift)) - total, -70, 70, xtol=1e-10)
    return expit(log_odds + step), float(np.exp(step))


def levelled(scored: Scored) -> Scored:
    """The predictions with the family's correction; as they are if no factor can give the outcomes' total."""
    sample, family = scored.sample, scored.sample.family
    observed, expected = sample.mean(sample.y), sample.mean(scored.predicted)
    if not family.is_signed and (observed <= 0 or expected <= 0 or (family.is_bounded and observed >= 1)):
        return scored
    total = observed * sample.total_weight
    predicted, _ = corrected_means(family, family.correction, scored.predicted, sample.weight, total)
    return replace(scored, predicted=predicted)
