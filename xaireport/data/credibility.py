"""Credibility for a factor with many levels, and groups of its levels.

A level's own experience counts for Z = information / (information + k), and that of all levels for the rest. As in
the model of Bühlmann and Straub, k is the variance within levels over the variance between them.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.sample import Scored


@dataclass(frozen=True, eq=False)
class Credibility:
    """By level: its `weight`, its `credibility` from 0 to 1, and its `effect`.

    The effect is how far the level's outcomes lie from their predictions, beyond the gap of all levels together,
    after shrinking by the credibility. It is on the scale of the family's link, and 0 for a level without rows.
    `between` is the variance of the true effects; at 0 the levels differ by no more than chance.
    """

    weight: FloatArray
    credibility: FloatArray
    effect: FloatArray
    between: float

    def groups(self, count: int = 10) -> IntArray:
        """Each level's group, from the lowest effects to the highest. Test them on other rows than made them."""
        return groups_by_value(self.effect, self.weight, count)


def credibility(scored: Scored, codes: IntArray, levels: int) -> Credibility:
    """The credibility of each level's residuals. `codes` holds each row's level, and -1 for a row to leave out.

    With `Scored.constant(sample, mean)` these are the levels' one-way effects. Rows of one group, such as a policy
    in several years, count as one observation of their level.
    """
    sample, family, used = scored.sample, scored.sample.family, codes >= 0
    link, level = family.link, codes[used]
    mean = link.inverse(family.link_values(scored.predicted[used]))
    factor, information = family.newton_weights(link, mean, sample.weight[used])
    unit, units = pd.factorize(sample.group_codes[used] * levels + level)
    score, size = (np.bincount(unit, each, len(units)) for each in (factor * (sample.y[used] - mean), information))
    weight = np.bincount(level, sample.weight[used], levels).astype(np.float64)
    informative = size > 0
    level, score, size = units[informative] % max(1, levels), score[informative], size[informative]

    total = np.bincount(level, size, levels).astype(np.float64)
    seen, nothing = total > 0, np.zeros(levels)
    if seen.sum() < 2 or len(size) == seen.sum():
        return Credibility(weight, nothing, nothing, 0.0)
    own = np.divide(np.bincount(level, score, levels), total, out=np.zeros(levels), where=seen)
    # Pooled by size, as one claim on a few days of exposure would otherwise swamp the estimate.
    within = np.sum((score - size * own[level]) ** 2) / np.sum(size * (1 - size / total[level]))
    excess = np.sum(total * (own - np.average(own, weights=total)) ** 2) - (seen.sum() - 1) * within
    between = float(excess / (total.sum() - np.sum(total**2) / total.sum()))
    if not between > 0:
        return Credibility(weight, nothing, nothing, 0.0)
    trust = np.divide(total, total + within / between, out=np.zeros(levels), where=seen)
    overall = np.average(own, weights=trust)
    effect = trust * (own - overall)
    if link.multiplies:
        # Under the log link a residual is a ratio less 1.
        effect = np.log(np.maximum(1 + effect / (1 + overall), 1e-9))
    return Credibility(weight, trust, effect, between)


def groups_by_value(values: FloatArray, weight: FloatArray, count: int = 10) -> IntArray:
    """Up to `count` groups of about equal weight, numbered from the lowest values. Equal values share a group."""
    distinct, position = np.unique(values, return_inverse=True)
    weights = np.bincount(position, weight, len(distinct))
    if not weights.sum() > 0:
        return np.zeros(len(values), np.int64)
    middle = (np.cumsum(weights) - weights / 2) / weights.sum()
    slot = np.minimum((middle * count).astype(np.int64), count - 1)
    # A value without weight joins a group that has some.
    filled = np.unique(slot[weights > 0])
    return np.minimum(np.searchsorted(filled, slot), len(filled) - 1)[position]
