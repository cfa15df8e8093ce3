"""How a model treats the groups of a protected attribute."""

import math
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from xaireport.analysis.behaviour.approvals import Lending, approval_ratios
from xaireport.analysis.privacy.disclosure import roughly
from xaireport.analysis.privacy.ledger import Ledger, pooled_labels
from xaireport.analysis.uncertainty.cells import CellSummer, cell_statistics
from xaireport.analysis.uncertainty.gaps import GAP_COLUMNS, Measure
from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.binning import bin_feature
from xaireport.data.columns import with_columns
from xaireport.data.family import Family
from xaireport.data.parsing import folded
from xaireport.data.sample import Sample, Scored
from xaireport.errors import TooLittleData
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.bins import Bins
from xaireport.evidence.ranking_only import without_level
from xaireport.evidence.segments import Fairness
from xaireport.evidence.wording import MISSING, number_label

_LEVELS, _BANDS = 25, 4
_ERROR_RATES = ("false_positive", "false_negative")


def group_bins(sample: Sample, attribute: str, age_from: float | None = None) -> tuple[Bins, IntArray]:
    """The groups and each row's: the largest levels, or a few bands of a number with many values.

    With `age_from`, the attribute is an age and is split there.
    """
    [alone] = with_columns([sample], [attribute])
    few = alone.schema[0].categorical or len(pd.unique(alone.X[:, 0])) <= _LEVELS
    given = None if age_from is None else _by_age(attribute, age_from)
    return bin_feature(alone, attribute, _LEVELS if few else _BANDS, given=given)


def groups_of(sample: Sample, attribute: str, age_from: float | None = None) -> tuple[IntArray, list[str]]:
    """Each row's group among the `group_bins` that hold any, and the labels of those."""
    bins, codes = group_bins(sample, attribute, age_from)
    filled = np.bincount(codes, minlength=len(bins)) > 0
    return (np.cumsum(filled) - 1)[codes], list(compress(bins.labels, filled))


def _by_age(attribute: str, age_from: float) -> Bins:
    labels = (f"under {number_label(age_from)}", f"{number_label(age_from)} or more", MISSING)
    return Bins(feature=attribute, kind="numeric", labels=labels, edges=(math.nextafter(age_from, -math.inf),))


def fairness(
    scored: Scored,
    attribute: str,
    cutoff: float | None,
    ledger: Ledger | None = None,
    lending: Lending | None = None,
) -> Fairness:
    """Calibration and error by group and, given a cut-off on a binary target, selection and error rates.

    The error is measured against the variance that each prediction implies, since a group with more events has
    larger raw errors under any model. A group that cannot be shown alone is pooled with others.

    In `lending` the favourable side of the cut-off is known, so the rates that are compared are those of approval,
    each with the reference group's. A ratio of the few who are declined would make much of a small difference.
    """
    sample, summer, ledger = scored.sample, CellSummer(scored), ledger or Ledger()
    if len(sample) < MIN_CELL_ROWS:
        raise TooLittleData(f"It needs {MIN_CELL_ROWS} test rows.")
    own_codes, own_labels = groups_of(sample, attribute, lending.age_from if lending else None)
    own = summer(own_codes, len(own_labels))
    into = ledger.pool(own, ordered=False)
    codes, labels = into[own_codes], pooled_labels(own_labels, own.rows, into, ordered=False)
    count, withheld = len(labels), np.zeros(len(labels), dtype=bool)
    measures = {"calibration": Measure.of(scored, codes, count)}
    if not sample.family.is_binary:
        cutoff = None
    approved = lending.approved if lending else None
    if cutoff is None and approved is None:
        measures["error"] = _error(scored, codes, count)
    else:
        selected = (scored.predicted >= (cutoff or 0) if approved is None else ~approved).astype(np.float64)
        event = sample.weight * sample.y
        measures["selected"] = _mean(sample, selected, sample.weight, codes, count)
        measures["not_selected"] = _mean(sample, 1 - selected, sample.weight, codes, count)
        measures["false_positive"] = _mean(sample, selected, sample.weight - event, codes, count)
        measures["false_negative"] = _mean(sample, 1 - selected, event, codes, count)
        withheld = _without_error_rates(scored, codes, count, selected > 0, ledger)
    groups = cell_statistics(own.merged(into))
    groups.insert(0, "label", labels)
    shown = {
        name: np.where(withheld & (name in _ERROR_RATES), np.nan, measure.values)
        for name, measure in measures.items()
        if name not in ("calibration", "not_selected")
    }
    hidden, reference = set(compress(labels, withheld)), None
    calibrated = not (lending and lending.ranking_only)
    if approved is not None:
        measures = {"calibration": measures["calibration"]} if calibrated else {}
    gaps = [
        _rough(gap) if name in _ERROR_RATES and hidden & set(gap[1:3]) else gap
        for name, measure in measures.items()
        for gap in measure.gaps(name, labels)
    ]
    # Groups that were pooled for their outcomes' sake are still tested apart.
    pooled = set(compress(own_labels, np.bincount(into, own.rows >= MIN_CELL_ROWS)[into] > 1))
    apart = Measure.of(scored, own_codes, len(own)).gaps("calibration", own_labels) if pooled and calibrated else ()
    gaps += [_rough(gap) for gap in apart if pooled & set(gap[1:3])]
    if lending and approved is not None:
        named = lending.reference or (None if lending.age_from is None else own_labels[0])
        wanted = None if named is None else int(into[list(map(folded, own_labels)).index(folded(named))])
        position, ratios, approval_gaps = approval_ratios(sample, approved, codes, labels, wanted)
        groups, gaps, reference = groups.join(ratios), gaps + approval_gaps, labels[position]
    if not calibrated:
        groups = without_level(groups)
    return Fairness(
        model=scored.model,
        attribute=attribute,
        relative=not sample.family.is_signed,
        cutoff=cutoff,
        score=lending.score if lending else None,
        reference=reference,
        groups=groups.assign(weight_share=groups.weight / sample.total_weight, **shown),
        gaps=pd.DataFrame(gaps, columns=GAP_COLUMNS),
    )


def _without_error_rates(
    scored: Scored, codes: IntArray, count: int, selected: BoolArray, ledger: Ledger
) -> BoolArray:
    """Which groups' error rates are withheld: those too small to be shown alone on some side of the cut-off."""
    if not ledger.admits(CellSummer(scored)(selected.astype(np.int64), 2)):
        return np.ones(count, dtype=bool)
    withheld = np.zeros(count, dtype=bool)
    for side in filter(np.any, (selected, ~selected)):
        part = CellSummer(scored.take(side))(codes[side], count)
        into, filled = ledger.pool(part, ordered=False), part.rows > 0
        withheld |= filled & (np.bincount(into, filled)[into] > 1)
    return withheld


def _rough(gap: tuple[Any, ...]) -> tuple[Any, ...]:
    """A gap without its values. Its ratio is rounded up: to a quarter if it is beyond noise, and else to 1."""
    *_, ratio, _, p_value = gap
    ratio, p_value = (
        (max(1, np.ceil(4 * ratio)) / 4, float(roughly(p_value, up=True))) if p_value <= 0.05 else (1, 1)
    )
    return *gap[:3], np.nan, np.nan, float(ratio), 0.0, float(p_value)


def _mean(sample: Sample, values: FloatArray, weight: FloatArray, codes: IntArray, count: int) -> Measure:
    """Each group's weighted mean of values that are not negative."""
    kept = weight > 0
    rows = replace(sample, family=Family.named("poisson"), X=sample.X[:, :0], y=values, weight=weight).take(kept)
    return Measure.of(Scored.constant(rows, 1.0), codes[kept], count)


def _error(scored: Scored, codes: IntArray, count: int) -> Measure:
    """Each group's root mean squared residual over the variance that its predictions imply; 1 for all rows."""
    sample = scored.sample
    variance = np.maximum(sample.family.variance(np.abs(scored.predicted)), 1e-12)
    squares, weight = sample.weight * (sample.y - scored.predicted) ** 2 / variance, sample.weight * variance
    mean = _mean(sample, squares / (np.average(squares, weights=weight) or 1), weight, codes, count)
    return replace(mean, values=mean.position, power=1)
