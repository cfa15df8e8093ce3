"""What the features look like, one at a time and in pairs."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import bin_feature, distinct_values, make_bins, weighted_quantiles
from xaireport.data.evening import evened_parts
from xaireport.data.features import Feature
from xaireport.data.sample import Sample
from xaireport.errors import NotRun
from xaireport.evidence.inputs import Associations, DataProfile, Distribution

_LEVELS = 10
_BARS = 30
_STORED_PAIRS = 500
_MEASURES = ("rank correlation", "correlation ratio", "Cramér's V")
"""The measure for a pair of which no feature, one or both have levels."""


def profile(sample: Sample, descriptions: Mapping[str, str | None]) -> DataProfile:
    """Each feature's range, missing values and weighted distribution."""
    rows, distributions = [], []
    for feature, column in zip(sample.schema, sample.X.T, strict=True):
        values = np.ascontiguousarray(column)
        missing = np.isnan(values)
        distinct, weights, counts = distinct_values(values, sample.weight)
        rows.append(
            {
                "feature": feature.name,
                "kind": feature.kind,
                "description": descriptions.get(feature.name) or "",
                "distinct": len(distinct),
                "missing_rows": int(missing.sum()),
                "missing_share": sample.shown_share(missing),
                **_spread(feature, distinct, weights, counts),
            }
        )
        if feature.categorical or len(distinct) <= _LEVELS:
            distributions.append(_by_value(sample, feature.name))
        else:
            distributions.append(_histogram(sample, feature, distinct, weights / sample.total_weight, counts))
    return DataProfile(table=pd.DataFrame(rows), distributions=tuple(distributions))


def _by_value(sample: Sample, name: str) -> Distribution:
    bins, codes = bin_feature(sample, name, _LEVELS)
    shares = sample.shown_shares(codes, len(bins))
    labels = tuple(label for label, share in zip(bins.labels, shares, strict=True) if share)
    return Distribution(feature=name, labels=labels, weight_shares=tuple(shares[shares > 0].tolist()))


def _histogram(
    sample: Sample, feature: Feature, distinct: FloatArray, shares: FloatArray, rows: IntArray
) -> Distribution:
    """Bars of equal width over the central 99% of the weight; over whole numbers, each spans equally many."""
    low, high = weighted_quantiles(distinct, shares, [0.005, 0.995])
    low, high = (low, high) if low < high else (distinct[0], distinct[-1])
    if (distinct == np.rint(distinct)).all():
        step = np.ceil((high - low + 1) / _BARS)
        edges = low - 0.5 + step * np.arange(np.ceil((high - low + 1) / step) + 1)
    else:
        edges = np.linspace(low, high, _BARS + 1)
    bar_of = np.searchsorted(edges[1:-1], distinct, "right")
    bars = sum_by(bar_of, shares, len(edges) - 1)
    if sample.weights_tell:
        bars = evened_parts(bars, sum_by(bar_of, rows.astype(np.float64), len(bars)), len(sample))
    is_date = feature.kind == "date"
    return Distribution(feature=feature.name, is_date=is_date, edges=edges.tolist(), weight_shares=bars.tolist())


def _spread(feature: Feature, distinct: FloatArray, weights: FloatArray, counts: np.ndarray) -> dict[str, object]:
    if feature.categorical or not len(distinct):
        return {"minimum": "", "median": "", "maximum": "", "far_out_rows": 0}
    low, median, high = weighted_quantiles(distinct, weights, [0.01, 0.5, 0.99])
    reach = 10 * (high - low)
    far_out = (distinct < low - reach) | (distinct > high + reach) if reach else np.zeros(len(distinct), bool)
    return {
        "minimum": feature.label(distinct[0]),
        "median": feature.label(median),
        "maximum": feature.label(distinct[-1]),
        "far_out_rows": int(counts[far_out].sum()),
    }


def associations(sample: Sample) -> Associations:
    """The weighted dependence of every pair of features that vary, from 0 to 1.

    Numbers enter by their weighted mid-ranks, with missing values at the mean rank. Levels enter as indicators of
    the heaviest ones, with the rest pooled and missing as a level. Many levels on few rows overstate dependence.
    """
    share = sample.shares
    blocks = {
        feature.name: block
        for feature, values in zip(sample.schema, sample.X.T, strict=True)
        if (block := _whitened(feature, values, share)).shape[1]
    }
    if len(blocks) < 2:
        raise NotRun("It needs at least two features that vary.")
    stacked = np.hstack(list(blocks.values()))
    starts = np.cumsum([0, *(block.shape[1] for block in blocks.values())])
    # The squared canonical correlations of two blocks add up to ρ², η² or φ², whichever applies.
    squared = np.add.reduceat(np.add.reduceat((stacked.T @ stacked) ** 2, starts[:-1], 0), starts[:-1], 1)
    sizes = np.diff(starts)
    strength = np.sqrt(np.minimum(squared / np.minimum.outer(sizes, sizes), 1))
    names, has_levels = tuple(blocks), [sample.schema[name].categorical for name in blocks]
    pairs = sorted(combinations(range(len(names)), 2), key=lambda pair: -strength[pair])[:_STORED_PAIRS]
    table = pd.DataFrame(
        [(names[i], names[j], _MEASURES[has_levels[i] + has_levels[j]], strength[i, j]) for i, j in pairs],
        columns=["feature_1", "feature_2", "measure", "value"],
    )
    return Associations(table=table, features=names, rows=len(sample))


def _whitened(feature: Feature, values: FloatArray, share: FloatArray) -> FloatArray:
    """Orthonormal columns that span the feature's centred ranks or indicators, times the root of the weight."""
    root = np.sqrt(share)
    if feature.categorical:
        cells = pd.factorize(make_bins(feature, values, share, 20).assign(values, feature.levels))[0]
        mass = np.sqrt(np.bincount(cells, share))
        contrasts = np.linalg.qr(np.column_stack([mass, np.eye(len(mass))]))[0][:, 1:]
        return (contrasts / mass[:, None])[cells] * root[:, None]
    distinct, weights, _ = distinct_values(values, share)
    if len(distinct) < 2:
        return np.empty((len(values), 0))
    ranks = np.append(np.cumsum(weights) - weights / 2 - weights.sum() / 2, 0)
    centred = ranks[np.searchsorted(distinct, values)] * root
    return (centred / np.linalg.norm(centred))[:, None]
