"""Conditional SHAP (Aas, Jullum and Løland, 2021): absent features are drawn given those that the row keeps."""

import numpy as np

from xaireport.analysis.attribution import shapley
from xaireport.analysis.attribution.donors import Donors
from xaireport.analysis.attribution.subset_game import finite_predictions
from xaireport.arrays import FloatArray, Scale
from xaireport.data.sample import Sample
from xaireport.engines.base import Engine

_CHUNK_CELLS, _BATCH_ROWS = 4_000_000, 50_000
_CLUSTERS = 32
"""Subsets share donors, so the standard errors take the donors in clusters, across all subsets."""


def conditional_values(
    engine: Engine,
    X: FloatArray,
    background: Sample,
    scale: Scale,
    subsets: int,
    draws: int,
    rng: np.random.Generator,
) -> tuple[shapley.ShapleyValues, float]:
    """The values with their variances, and the baseline. Every feature plays, whether the model reads it or not.

    `subsets` of the features are evaluated, each on at most `draws` hybrids for a row.
    """
    players = X.shape[1]
    regression = None if subsets >= 2**players else shapley.KernelRegression(players, subsets // 2, rng)
    kept = regression.subsets if regression else shapley.all_subsets(players)
    # Shapley values are linear in the subsets' worth.
    credit = regression.credit if regression else shapley.exact_credit(players)
    of_background = finite_predictions(engine, background.X, scale)
    donors, baseline = Donors(background, of_background), background.mean(of_background)
    worth = np.where(kept.all(axis=1), finite_predictions(engine, X, scale)[:, None], baseline)
    drawn = np.flatnonzero(kept.any(axis=1) & ~kept.all(axis=1))
    starts, cluster_of = rng.uniform(0.01, 0.99, len(kept)), rng.permutation(len(donors.X)) % _CLUSTERS
    variances, step = np.zeros(X.shape), max(1, _CHUNK_CELLS // donors.X.size)
    for rows in (slice(start, start + step) for start in range(0, len(X), step)):
        near, count = donors.near(X[rows]), len(X[rows])
        influence = np.zeros((count * _CLUSTERS, players))
        together = max(1, min(_BATCH_ROWS, _CHUNK_CELLS // players) // (count * draws))
        for batch in (drawn[start : start + together] for start in range(0, len(drawn), together)):
            made = [donors.draws(X[rows], near, kept[each], draws, starts[each]) for each in batch]
            predicted = finite_predictions(engine, np.concatenate([each.hybrids for each in made]), scale)
            ends = np.cumsum([len(each.row) for each in made])
            for subset, each, own in zip(batch, made, np.split(predicted, ends[:-1]), strict=True):
                worth[rows, subset] = mean = np.bincount(each.row, each.share * own)
                residuals = each.share * (own - mean[each.row]) * ~each.is_complete[each.row]
                cells = each.row * _CLUSTERS + cluster_of[each.donor]
                influence += np.outer(np.bincount(cells, residuals, len(influence)), credit[subset])
        variances[rows] = (influence**2).reshape(count, _CLUSTERS, players).sum(axis=1)
    if regression:
        estimate = regression.estimate(worth)
        return shapley.ShapleyValues(estimate.values, estimate.variances + variances), baseline
    return shapley.ShapleyValues(shapley.exact_values(worth), variances), baseline
