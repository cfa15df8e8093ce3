"""A lender's approval rates by protected group, against a reference group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.analysis.uncertainty.rates import Rates
from xaireport.arrays import BoolArray, IntArray
from xaireport.data.sample import Sample

_SIZEABLE = 0.05


@dataclass(frozen=True)
class Lending:
    """Says that the event is a default, so that the favourable outcome is to be `approved`, if there is a cut-off.

    `score` is that cut-off in points. `reference` is the label of the group that the others are compared with.
    An attribute with `age_from` is an age, and is split there. With `ranking_only` there is no calibration to
    compare.
    """

    approved: BoolArray | None = None
    score: float | None = None
    reference: str | None = None
    age_from: float | None = None
    ranking_only: bool = False


def approval_ratios(
    sample: Sample, approved: BoolArray, codes: IntArray, labels: Sequence[str], reference: int | None
) -> tuple[int, pd.DataFrame, list[tuple[object, ...]]]:
    """The reference group, each group's approval rate with its ratio to the reference's, and a gap for each other.

    Without a `reference`, it is the group that is approved most often, among those with 5% of the weight. The test
    is two-sided if the reference is chosen so, and else asks only whether a group is approved less often.
    """
    rates, sides = Rates.of(sample, approved.astype(np.float64), codes, len(labels)), 1
    if reference is None:
        shares = np.bincount(codes, sample.shares, len(labels))
        reference, sides = int(np.argmax(np.where(shares >= min(_SIZEABLE, shares.max()), rates.values, -1))), 2
    ratios = np.array([rates.ratio(group, reference) for group in range(len(labels))])
    ratios[reference, 1:] = np.nan
    table = pd.DataFrame(ratios, columns=["approval_ratio", "approval_ratio_lower", "approval_ratio_upper"])
    table.insert(0, "approved", rates.values)
    gaps: list[tuple[object, ...]] = [
        (
            *("approved", labels[group], labels[reference], rates.values[group], rates.values[reference]),
            *(ratio, np.nan_to_num(lower), min(1.0, sides * rates.p_above(reference, group))),
        )
        for group, (ratio, lower, _) in enumerate(ratios)
        if group != reference and np.isfinite(ratio)
    ]
    return reference, table, gaps
