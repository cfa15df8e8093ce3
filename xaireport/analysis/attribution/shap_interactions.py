"""SHAP interaction values: from the model's structure, or over all subsets of the leading features."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.analysis.attribution import shapley
from xaireport.analysis.attribution.shap import require_additive
from xaireport.analysis.attribution.subset_game import SubsetGame, adds_up_on, finite_predictions
from xaireport.arrays import FloatArray, Scale
from xaireport.data.sample import Sample
from xaireport.engines.base import Engine
from xaireport.errors import NotRun
from xaireport.evidence.shap import Means, ShapBasis, ShapInteractions
from xaireport.evidence.wording import OTHER

_STORED_ROWS = 300
_CHUNK_CELLS = 8_000_000


@dataclass(frozen=True, eq=False)
class InteractionValues:
    """Rows by features by features. If `pooled` features were treated as one, the last of `features` is theirs."""

    basis: ShapBasis
    features: tuple[str, ...]
    values: FloatArray
    pooled: int = 0


def interaction_values(
    engine: Engine,
    X: FloatArray,
    background: Sample | None,
    ranking: Callable[[], Sequence[str]],
    scale: Scale = "link",
    players: int = 10,
) -> InteractionValues:
    """Interventional against `background`, or tree-path without one.

    A model without structure is evaluated on all subsets of at most `players` players: if it has more features,
    the leading ones of `ranking()`, and all others as one.
    """
    predicted = finite_predictions(engine, X, scale)
    features, pooled = engine.schema.names, 0
    means: Means = "tree_path" if background is None else "structure"
    try:
        if not adds_up_on(engine, scale):
            raise NotRun("Tree-path SHAP exists on the link scale only.")
        values, baseline = engine.shap_interactions(X, background)
    except NotRun:
        if background is None:
            raise
        game = SubsetGame(engine, X, background, scale)
        means, baseline = "subsets", game.baseline
        if len(game.columns) <= players:
            values = np.zeros((len(X), len(features), len(features)))
            values[:, game.columns[:, None], game.columns] = _over_subsets(game, range(len(game.columns)))
        else:
            names = [features[column] for column in game.columns]
            leading = [name for name in ranking() if name in names][: players - 1]
            features, pooled = (*leading, OTHER), len(names) - len(leading)
            player_of = [leading.index(name) if name in leading else len(leading) for name in names]
            values = _over_subsets(game, player_of)
    require_additive(baseline, values.sum(axis=(1, 2)), predicted)
    link, rows = engine.model.link.name, 0 if background is None else len(background)
    basis = ShapBasis(means=means, scale=scale, link=link, baseline=baseline, background_rows=rows)
    return InteractionValues(basis, features, values, pooled)


def _over_subsets(game: SubsetGame, player_of: Sequence[int]) -> FloatArray:
    subsets = shapley.all_subsets(max(player_of) + 1)[:, player_of]
    worths = (game.values(rows, subsets) for rows in game.chunks(len(subsets)))
    return np.concatenate([shapley.exact_interactions(worth) for worth in worths])


def interaction_strengths(
    engine: Engine,
    sample: Sample,
    background: Sample | None,
    ranking: Callable[[], Sequence[str]],
    scale: Scale,
    players: int,
) -> ShapInteractions:
    """The largest mean absolute interaction values over a sample, computed in chunks of rows to bound memory."""
    step = max(200, _CHUNK_CELLS // len(sample.schema) ** 2)
    chunks = [slice(start, start + step) for start in range(0, len(sample), step)]
    values = (interaction_values(engine, sample.X[rows], background, ranking, scale, players) for rows in chunks)
    strengths = strengths_of(engine.name, zip(values, (sample.weight[rows] for rows in chunks), strict=True))
    return strengths.model_copy(update={"table": strengths.table.head(_STORED_ROWS)})


def strengths_of(model: str, parts: Iterable[tuple[InteractionValues, FloatArray]]) -> ShapInteractions:
    """The weighted mean absolute values over parts of the rows, each with its weights."""
    sums: pd.DataFrame | None = None
    total, rows = 0.0, 0
    for part, weight in parts:
        own = pd.DataFrame(np.einsum("i,ijk->jk", weight, np.abs(part.values)), part.features, part.features)
        sums = own if sums is None else sums.add(own, fill_value=0).fillna(0)
        total, rows = total + weight.sum(), rows + len(weight)
    assert sums is not None
    j, k = np.triu_indices(len(sums))
    mean_abs = sums.to_numpy()[j, k] * np.where(j == k, 1, 2) / total
    columns = {"model": model, "feature_1": sums.index[j], "feature_2": sums.index[k], "mean_abs": mean_abs}
    table = pd.DataFrame(columns).sort_values("mean_abs", ascending=False, kind="stable")
    return ShapInteractions(model=model, basis=part.basis, rows=rows, pooled=part.pooled, table=table)
