"""Plain comparisons: the table with the books, scores with production's, and test with training rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from xaireport.analysis.cells import CellSummer
from xaireport.analysis.drift_bins import Parts, extent_of, level_shares, mass_points
from xaireport.analysis.gaps import GAP_COLUMNS, Measure
from xaireport.analysis.segments import spread
from xaireport.analysis.stability import psi, psi_upper, shares, shift_p_value
from xaireport.arrays import FloatArray
from xaireport.data.binning import bin_feature
from xaireport.data.sample import Sample, Scored
from xaireport.errors import NotRun
from xaireport.evidence.inputs import DataSummary
from xaireport.evidence.integrity import (
    ControlTotal,
    Extrapolation,
    MeanGap,
    ProductionScores,
    Reconciliation,
    SampleShift,
)
from xaireport.evidence.wording import is_defined
from xaireport.spec.data import ControlTotals

_SINGLE_PRECISION = 1e-5
"""The relative error that adding up a few thousand terms in single precision can reach."""


def reconciliation(summary: DataSummary, controls: ControlTotals) -> Reconciliation:
    """Rows as read, and weight and outcomes as used: only rows without weight are ever left out."""
    outcome = summary.outcome
    weighted = outcome.weight and not outcome.is_exposure
    candidates = (
        ("rows", "Rows", controls.rows, summary.rows_read),
        ("weight", outcome.weight or "Weight", controls.exposure or controls.weight, summary.total_weight),
        (
            "outcome",
            f"{outcome.target} × {outcome.weight}" if weighted else outcome.target,
            controls.outcome,
            summary.total_outcome,
        ),
    )
    return Reconciliation(
        totals=tuple(
            ControlTotal(kind=kind, name=name, control=control, found=found)  # type: ignore[arg-type]
            for kind, name, control, found in candidates
            if control is not None
        )
    )


def production_scores(model: str, column: str, stored: FloatArray, own: FloatArray) -> ProductionScores:
    """`stored` scores against the model's `own`, both in the unit in which they were stored."""
    present = np.isfinite(stored)
    theirs, ours = stored[present], own[present]
    gap, size = np.abs(theirs - ours), np.maximum(np.abs(theirs), np.abs(ours))
    typical = float(np.mean(np.abs(own)))
    # Rounding that is coarse for the scores' size, such as probabilities stored as 0 or 1, is a mismatch.
    tolerance = min(_half_step(theirs), typical / 20) + _SINGLE_PRECISION * np.maximum(size, typical / 10)
    differs = gap > tolerance
    return ProductionScores(
        model=model,
        column=column,
        rows=len(stored),
        differing_rows=int(differs.sum() + (~present).sum()),
        missing_rows=int((~present).sum()),
        largest_gap=float(np.max(gap[differs] / size[differs])) if differs.any() else None,
        ratio=float(theirs.sum() / ours.sum()) if ours.sum() else None,
    )


def _half_step(scores: FloatArray) -> float:
    """Half a unit of the last decimal that the scores were stored with; 0 if they were not rounded."""
    rounded = (d for d in range(9) if np.allclose(scores, scores.round(d), rtol=2e-7, atol=0))
    return 0.5 * 10.0 ** -next(rounded, np.inf)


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
            *parts.sums(later, feature.levels, test.weight / test.total_weight),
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
    gaps = Measure.of_sums(first + second, spread(train)).gaps("mean", [train.name, test.name])
    found: dict[str, Any] = next((dict(zip(GAP_COLUMNS, gap, strict=True)) for gap in gaps), {})
    figures = {name: found[name] for name in ("ratio", "worst", "p_value") if is_defined(found.get(name))}
    return MeanGap(train=level, test=test.mean(test.y), relative=train.family.name != "gaussian", **figures)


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
        low, high = known.get(feature.name) or (np.fmin.reduce(seen), np.fmax.reduce(seen))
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
