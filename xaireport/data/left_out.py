"""The totals that the filter and the cap take from a table. Control totals from the books still hold them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray, as_floats
from xaireport.data.capping import caps_averages, losses_of
from xaireport.data.features import is_quantity, level_label
from xaireport.data.parsing import label_meaning
from xaireport.data.sample import Sample
from xaireport.evidence.inputs import Outcome


@dataclass(frozen=True)
class LeftOut:
    """`rows`, `weight` and `outcome` are those that the filter leaves out, and `excess` is what the cap takes off.

    `amounts` counts the rows behind the outcome, and `capped` those behind the excess. None of this is stored.
    """

    rows: int = 0
    weight: float = 0.0
    outcome: float = 0.0
    amounts: int = 0
    excess: float = 0.0
    capped: int = 0


def left_out(filtered: pd.DataFrame, used: Sample, outcome: Outcome) -> LeftOut:
    """`filtered` holds the typed rows that the filter left out. A missing value among them counts as 0."""
    weight = np.nan_to_num(as_floats(filtered[outcome.weight])) if outcome.weight else np.ones(len(filtered))
    totals = _outcomes(filtered[outcome.target], outcome) * (1 if outcome.is_exposure else weight)
    excess = np.zeros(1)
    if outcome.cap is not None:
        excess = np.maximum(losses_of(used, outcome) - outcome.cap, 0)
        excess *= used.weight if caps_averages(outcome, used.family) else 1
    sums = float(weight.sum()), float(totals.sum()), int(np.count_nonzero(totals))
    return LeftOut(len(filtered), *sums, float(excess.sum()), int(np.count_nonzero(excess)))


def _outcomes(target: pd.Series, outcome: Outcome) -> FloatArray:
    """The target as numbers. Of a binary one, any third label is no event."""
    if outcome.is_binary and not (is_quantity(target) and outcome.positive is None):
        codes, labels = pd.factorize(target)
        event = label_meaning(outcome.positive or "1")
        return np.array([*(label_meaning(level_label(each)) == event for each in labels), False], float)[codes]
    values = np.nan_to_num(as_floats(target), posinf=0, neginf=0)
    return np.where((values < 0) | (values > 1), 0, values) if outcome.is_binary else values
