"""How the test rows differ from the training rows, in each feature and in the mean outcome."""

from typing import Any

import numpy as np
import pandas as pd

from xaireport.analysis.samples.drift_bins import Parts, level_shares, mass_points
from xaireport.analysis.samples.stability import psi, psi_upper, shares, shift_p_value
from xaireport.analysis.uncertainty.cells import CellSummer
from xaireport.analysis.uncertainty.gaps import GAP_COLUMNS, Measure
from xaireport.data.binning import bin_feature, extent_of
from xaireport.data.sample import Sample, Scored
from xaireport.evidence.design import MeanGap, SampleShift
from xaireport.evidence.wording import is_defined


def sample_shift(train: Sample, test: Sample, outcome: MeanGap | None = None) -> SampleShift:
    """Each feature's population stability index from `train` to `test`, with its test."""
    summers = [CellSummer(Scored("", sample, np.zeros(len(sample)))) for sample in (train, test)]
    rows = []
    for feature in train.schema:
        bins, codes = bin_feature(train, feature.name, 20 if feature.categorical else 10)
        earlier, later = train.column(feature.name), test.column(feature.name)
        if feature.categorical:
            parts = Parts.of_levels(bins, level_shares(feature, earlier, train.weight))
        else:
            parts = Parts.of_numbers(bins, extent_of(earlier), mass_points(bins, earlier, train.weight))
        cells = parts.refined(
            shares(summers[0](codes, len(bins))),
            shares(summers[1](bins.assign(later, feature.levels), len(bins))),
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
        CellSummer(Scored("", sample, np.full(len(sample), level or 1.0)))(np.full(len(sample), cell), 2)
        for cell, sample in enumerate((train, test))
    )
    gaps = Measure.of_sums(first + second, train.spread(train.y)).gaps("mean", [train.name, test.name])
    found: dict[str, Any] = next((dict(zip(GAP_COLUMNS, gap, strict=True)) for gap in gaps), {})
    figures = {name: found[name] for name in ("ratio", "worst", "p_value") if is_defined(found.get(name))}
    return MeanGap(train=level, test=test.mean(test.y), relative=not train.family.is_signed, **figures)
