"""Test rows beyond the range that the model was fitted on."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from xaireport.data.binning import extent_of
from xaireport.data.sample import Sample
from xaireport.errors import NotRun
from xaireport.evidence.design import Extrapolation


def extrapolation(
    model: str, test: Sample, train: Sample | None, features: list[str], known: Mapping[str, tuple[float, float]]
) -> Extrapolation:
    """Test rows beyond each number's or date's training range, as `known` to the model or else seen in `train`."""
    ordered = [feature for feature in test.schema if feature.name in features and not feature.categorical]
    unknown = tuple(feature.name for feature in ordered if train is None and feature.name not in known)
    if not ordered:
        raise NotRun("The model reads no number or date.")
    if not (ordered := [feature for feature in ordered if feature.name not in unknown]):
        raise NotRun("There are no training rows, and the model does not record its training ranges.")
    rows = []
    for feature in ordered:
        values = test.column(feature.name)
        seen = np.array(known[feature.name]) if train is None else train.column(feature.name)
        low, high = known.get(feature.name) or extent_of(seen) or (np.nan, np.nan)
        # A model file may hold its range in single precision.
        margin = 1e-6 * max(abs(low), abs(high))
        inside = (values >= low - margin) & (values <= high + margin)
        outside = ~np.where(np.isnan(values), train is None or np.isnan(seen).any(), inside)
        if outside.any():
            rows.append((feature.name, feature.label(low), feature.label(high), outside.sum(), test.mean(outside)))
    table = pd.DataFrame(rows, columns=["feature", "low", "high", "rows", "weight_share"])
    return Extrapolation(
        model=model,
        table=table.sort_values("weight_share", ascending=False, kind="stable"),
        # The share beyond the extremes of n draws is about Gamma(2) / n, which passes 12 / n once in 10,000 times.
        chance=0.0 if train is None else min(0.5, 12 / train.group_count),
        unknown=unknown,
    )
