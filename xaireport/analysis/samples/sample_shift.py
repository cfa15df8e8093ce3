"""How the test rows differ from the training rows: in each feature's shares and range, and in the mean outcome."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from xaireport.analysis.samples.drift_bins import Parts, level_shares, mass_points
from xaireport.analysis.samples.stability import psi, psi_upper, shares, shift_p_value
from xaireport.analysis.uncertainty.cells import CellSummer
from xaireport.analysis.uncertainty.gaps import GAP_COLUMNS, Measure
from xaireport.data.binning import bin_codes, bin_feature, extent_of
from xaireport.data.sample import Sample, Scored
from xaireport.errors import NotRun
from xaireport.evidence.bins import Bins
from xaireport.evidence.design import Extrapolation, MeanGap, SampleShift
from xaireport.evidence.wording import is_defined


def sample_shift(
    train: Sample, test: Sample, outcome: MeanGap | None = None, own: Mapping[str, Bins] | None = None
) -> SampleShift:
    """Each feature's population stability index from `train` to `test`, with its test; in a model's `own` bins."""
    summers = [CellSummer(Scored.constant(sample)) for sample in (train, test)]
    rows = []
    for feature in train.schema:
        bins, codes = bin_feature(
            train, feature.name, 20 if feature.categorical else 10, given=(own or {}).get(feature.name)
        )
        earlier, later = train.column(feature.name), test.column(feature.name)
        if feature.categorical:
            parts = Parts.of_levels(bins, level_shares(feature, earlier, train.weight))
        else:
            parts = Parts.of_numbers(bins, extent_of(earlier), mass_points(bins, earlier, train.weight))
        cells = parts.refined(
            shares(summers[0](codes, len(bins))),
            shares(summers[1](bin_codes(test, bins), len(bins))),
            *parts.sums(later, feature.levels, test.shares),
        )
        before, after = cells.before, cells.after
        rows.append((feature.name, psi(before, after), psi_upper(before, after), shift_p_value(before, after)))
    table = pd.DataFrame(rows, columns=["feature", "psi", "upper", "p_value"])
    table = table.sort_values("psi", ascending=False, kind="stable")
    return SampleShift(table=table, rows=max(len(train), len(test)), outcome=outcome)


def mean_gap(train: Sample, test: Sample) -> MeanGap:
    """The mean outcomes of the two samples, and how far apart they are."""
    level = train.mean(train.y)
    first, second = (
        CellSummer(Scored.constant(sample, level or 1.0))(np.full(len(sample), cell), 2)
        for cell, sample in enumerate((train, test))
    )
    gaps = Measure.of_sums(first + second, train.spread(train.y)).gaps("mean", [train.name, test.name])
    found: dict[str, Any] = next((dict(zip(GAP_COLUMNS, gap, strict=True)) for gap in gaps), {})
    figures = {name: found[name] for name in ("ratio", "worst", "p_value") if is_defined(found.get(name))}
    return MeanGap(train=level, test=test.mean(test.y), relative=not train.family.is_signed, **figures)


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
            rows.append(
                (feature.name, feature.label(low), feature.label(high), outside.sum(), test.shown_share(outside))
            )
    table = pd.DataFrame(rows, columns=["feature", "low", "high", "rows", "weight_share"])
    return Extrapolation(
        model=model,
        table=table.sort_values("weight_share", ascending=False, kind="stable"),
        # The share beyond the extremes of n draws is about Gamma(2) / n, which passes 12 / n once in 10,000 times.
        chance=0.0 if train is None else min(0.5, 12 / train.group_count),
        unknown=unknown,
    )
