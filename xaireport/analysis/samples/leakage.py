"""What one feature gives away by itself."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc, expit

from xaireport.analysis.uncertainty.buckets import buckets_of, jackknife, p_value, sum_by
from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.compiled import on_threads
from xaireport.data.binning import distinct_values
from xaireport.data.features import Feature, level_codes
from xaireport.data.sample import Sample
from xaireport.errors import TooLittleData
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.design import SingleFeatures

_PURE = 0.95
_LEAST_SHARE_OF_EVENTS = 0.05
_RARE = 0.25


def predictions_from(sample: Sample, name: str, halves: IntArray) -> FloatArray:
    """Each row's outcome as predicted by the mean of its level or bin in the other half of the rows."""
    codes = _fine_bins(sample.schema[name], sample.column(name))
    count = int(codes.max()) + 1
    weight, total = (
        sum_by(halves * count + codes, each, 2 * count).reshape(2, count)[::-1]
        for each in (sample.weight, sample.weight * sample.y)
    )
    # One average row is added to each bin, so that no mean of 0 rules an outcome out. Amounts need far less.
    prior = sample.total_weight / len(sample) * (0.01 if sample.family.is_continuous else 1)
    return ((total + prior * sample.mean(sample.y)) / (weight + prior))[halves, codes]


def _fine_bins(feature: Feature, values: FloatArray) -> IntArray:
    """Levels as they are. Numbers in bins that narrow towards both ends, where a rare outcome would sit."""
    if feature.categorical:
        return level_codes(values) + 1
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return np.zeros(len(values), np.int64)
    reach = np.log(max(2, len(ordered) / 20))
    shares = expit(np.linspace(-reach, reach, int(np.clip(np.sqrt(len(ordered)), 3, 80))))
    edges = np.unique(ordered[(shares * len(ordered)).astype(np.int64)])
    # An edge that many rows share has a bin of its own.
    shared = np.searchsorted(ordered, edges, "right") - np.searchsorted(ordered, edges) >= MIN_CELL_ROWS
    codes = np.searchsorted(edges, values, "left") + np.searchsorted(edges[shared], values, "right")
    return np.where(np.isnan(values), 2 * len(edges) + 1, codes)


def single_features(sample: Sample, seed: int) -> SingleFeatures:
    """Each feature's share of the deviance explained, or its power to single out events if that is larger."""
    family, mean = sample.family, sample.mean(sample.y)
    events = sample.y != 0
    if family.is_binary and mean > 0.5:
        events = sample.y != 1
    if np.ptp(sample.y) == 0 or events.sum() < MIN_CELL_ROWS:
        raise TooLittleData(f"It needs outcomes that vary, and {MIN_CELL_ROWS} events.")
    halves, buckets = sample.folds(2, seed, "single features"), buckets_of(sample)

    def by_bucket(predicted: FloatArray) -> FloatArray:
        return sum_by(buckets, sample.weight * family.unit_deviance(sample.y, predicted))

    weight, null = sum_by(buckets, sample.weight), by_bucket(np.full(len(sample), mean))

    def judged(feature: Feature) -> tuple[object, ...]:
        deviance = by_bucket(predictions_from(sample, feature.name, halves))
        share = jackknife(lambda _, deviance, null: 1 - deviance / null, weight, deviance, null)
        explained = (share.value or 0.0, share.std_error, p_value(share), "")
        return feature.name, *max([explained, *_signs(sample, feature, events)], key=lambda row: row[0])

    rows = on_threads(judged, sample.schema)
    table = pd.DataFrame(rows, columns=["feature", "value", "std_error", "p_value", "sign"])
    table = table.astype({"std_error": float, "p_value": float})
    return SingleFeatures(
        table=table.sort_values("value", ascending=False, kind="stable"),
        rows=len(sample),
        target="measurement" if family.is_signed else "rare" if events.mean() < _RARE else "common",
    )


def _signs(sample: Sample, feature: Feature, events: BoolArray) -> list[tuple[float, float, float, str]]:
    """The ways of being filled in that mark nearly only events: a field that is written once the event is known."""
    base = float(events.mean())
    if base > 0.6:
        return []
    values = sample.column(feature.name)
    missing = np.isnan(values)
    sides = {"is filled in": ~missing, "is missing": missing}
    distinct, _, counts = distinct_values(values, sample.weight)
    if len(counts) and counts.max() > len(values) / 2:
        usual = distinct[np.argmax(counts)]
        sides[f"is not {feature.label(usual)}"] = ~missing & (values != usual)
    signs = []
    for words, side in sides.items():
        hits = events[side]
        if hits.sum() >= max(MIN_CELL_ROWS, _LEAST_SHARE_OF_EVENTS * events.sum()) and hits.mean() >= _PURE:
            # Rows of one group may share their outcome, so only groups count as trials.
            groups = len(pd.unique(sample.group[side]))
            chance = bdtrc(np.floor(groups * hits.mean()) - 1, groups, base)
            signs.append((float(hits.mean()), float(hits.std() / np.sqrt(groups)), float(chance), words))
    return signs
