"""data.large_loss: what one loss is in a row, and the outcomes once each is capped."""

import numpy as np

from xaireport.arrays import FloatArray
from xaireport.data.family import Family
from xaireport.data.sample import Sample
from xaireport.evidence.inputs import Outcome

LOSS = "\0loss"
"""The column of `Sample.extra` that holds each row's loss before the cap."""


def caps_averages(outcome: Outcome, family: Family) -> bool:
    """Whether the target is an average of `weight` losses. With zeros it is a rate, and a row holds one loss."""
    return bool(outcome.weight) and not outcome.is_exposure and family.is_continuous


def as_losses(target: FloatArray, weight: FloatArray, outcome: Outcome, family: Family) -> FloatArray:
    """The target column in the unit of the cap: an amount or an average as it stands, a rate times its weight."""
    return target if outcome.is_exposure or caps_averages(outcome, family) else target * weight


def capped(losses: FloatArray, weight: FloatArray, cap: float, outcome: Outcome, family: Family) -> FloatArray:
    """The outcomes per unit of weight, when no loss counts for more than the cap."""
    return np.minimum(losses, cap) / (1 if caps_averages(outcome, family) else weight)


def losses_of(sample: Sample, outcome: Outcome) -> FloatArray:
    """Each row's loss before any cap."""
    if outcome.cap is not None:
        return sample.extra[LOSS].to_numpy()
    if caps_averages(outcome, sample.family):
        return sample.y
    # Division by the exposure and back must not lift an amount of exactly 5,000 above 5,000.
    return sample.y * sample.weight * (1 - 1e-15)
