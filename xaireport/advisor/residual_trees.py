"""The black box that is fitted for the search: shallow boosted trees on top of the starting GLM.

Boosting starts from the GLM's predictions, so every split points at something that the GLM misses.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from xaireport.advisor.grid import CutPoints
from xaireport.advisor.likelihood import Likelihood
from xaireport.advisor.terms import CandidateTerm, InLevels, Range, TermFactor
from xaireport.arrays import FloatArray
from xaireport.models.trees.boosting import rows_per_event

_MOST_ROUNDS = 60
_PATIENCE = 6
_STOPPING_FOLDS = 6
_MOST_SEGMENTS = 24


@dataclass(frozen=True)
class Turn:
    """One side of a split: at or below a threshold, or within a set of level codes, if `left`."""

    feature: int
    rule: float | tuple[int, ...]
    left: bool


@dataclass(frozen=True)
class ResidualTrees:
    """`nodes` holds, for each split, the turns that lead to it, its own left turn, and its gain."""

    booster: Any
    features: tuple[int, ...]
    trees: int
    unit: float
    nodes: tuple[tuple[tuple[Turn, ...], Turn, float], ...]

    def correction(self, X: FloatArray) -> FloatArray:
        """What the trees add to the GLM, on the link scale."""
        if not self.trees:
            return np.zeros(len(X))
        return self.unit * self.booster.predict(X[:, self.features], num_iteration=self.trees, raw_score=True)

    def ranked_features(self) -> list[int]:
        """The features that it may use, by their total gain."""
        gains = dict.fromkeys(self.features, 0.0)
        for _, turn, gain in self.nodes:
            gains[turn.feature] += gain
        return sorted(gains, key=lambda feature: -gains[feature])

    def splits(self, feature: int) -> list[float]:
        """A numeric feature's thresholds, by their total gain."""
        gains: dict[float, float] = defaultdict(float)
        for _, turn, gain in self.nodes:
            if turn.feature == feature and isinstance(turn.rule, float):
                gains[turn.rule] += gain
        return sorted(gains, key=lambda threshold: -gains[threshold])


def fit_residual_trees(likelihood: Likelihood, features: Sequence[int], seed: int) -> ResidualTrees:
    """Trees on top of the likelihood's offset, which is the GLM, stopped early on some of the same rows' groups."""
    import lightgbm

    rows = likelihood.rows
    held = rows.folds(_STOPPING_FOLDS, seed, "advisor", "stopping") == 0
    growing, stopping = likelihood.take(~held), likelihood.take(held)
    score, information = likelihood.derivatives(np.zeros(len(rows)))
    # Measured in this unit, one set of LightGBM's absolute limits suits every scale of outcome and weight.
    unit = float(np.sqrt(np.sum(score**2 / rows.weight) / np.sum(information**2 / rows.weight)))
    unit = unit if likelihood.link.adds and unit > 0 else 1.0
    typical = information.mean()

    def objective(raw: FloatArray, _: object) -> tuple[FloatArray, FloatArray]:
        slope, curvature = growing.derivatives(unit * raw)
        return slope * (-1 / (unit * typical)), curvature / typical

    # A group's rows tend to share their luck, so sizes follow the number of independent events.
    sparsity = rows_per_event(rows) * len(rows) / rows.group_count
    leaf = int(max(10, min(len(rows) / 20, 8 * sparsity)))
    categorical = [position for position, j in enumerate(features) if rows.schema[j].categorical]
    grown = lightgbm.Dataset(growing.rows.X[:, features], growing.rows.y, categorical_feature=categorical)
    settings = {
        "objective": objective,
        "learning_rate": 0.25 if len(rows) / sparsity > 5000 else 0.12,
        "num_leaves": int(np.clip(np.sqrt(len(rows) / sparsity) / 8, 4, 16)),
        "max_depth": 5,
        "min_data_in_leaf": leaf,
        "min_data_per_group": leaf,
        "lambda_l2": leaf,
        "max_delta_step": 3,
        "bin_construct_sample_cnt": 50_000,
        "metric": "none",
        "seed": 0,
        "deterministic": True,
        "force_col_wise": True,
        "feature_pre_filter": False,
        "num_threads": 1 if growing.rows.X.size < 200_000 else 0,
        "verbosity": -1,
    }

    def deviance(raw: FloatArray, _: object) -> tuple[str, float, bool]:
        return "deviance", stopping.deviance(unit * raw), False

    booster = lightgbm.train(
        settings,
        grown,
        _MOST_ROUNDS,
        valid_sets=[grown.create_valid(stopping.rows.X[:, features], stopping.rows.y)],
        feval=deviance,
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
    )
    trees = booster.dump_model()["tree_info"]
    nodes = tuple(node for tree in trees for node in _nodes(tree["tree_structure"], (), features))
    return ResidualTrees(booster, tuple(features), len(trees) if nodes else 0, unit, nodes)


def _nodes(
    node: dict[str, Any], path: tuple[Turn, ...], features: Sequence[int]
) -> Iterator[tuple[tuple[Turn, ...], Turn, float]]:
    if "split_feature" in node:
        feature, threshold = features[node["split_feature"]], node["threshold"]
        by_levels = node["decision_type"] == "=="
        rule = tuple(sorted(map(int, str(threshold).split("||")))) if by_levels else float(threshold)
        yield path, Turn(feature, rule, True), node["split_gain"]
        yield from _nodes(node["left_child"], (*path, Turn(feature, rule, True)), features)
        yield from _nodes(node["right_child"], (*path, Turn(feature, rule, False)), features)


def busiest_segments(
    residual_trees: ResidualTrees, grids: Mapping[int, CutPoints], max_factors: int
) -> list[CandidateTerm]:
    """Paths from the trees' roots and their single conditions, by the gain of the splits that follow them."""

    @cache
    def factor_of(turn: Turn) -> TermFactor | None:
        grid = grids.get(turn.feature)
        if grid is None:
            return None
        if isinstance(turn.rule, float):
            cut = grid.nearest_cut(turn.rule)
            options: list[TermFactor] = [Range(turn.feature, high=cut) if turn.left else Range(turn.feature, cut)]
        else:
            named = {each.codes[0] for each in grid.crossed.factors if isinstance(each, InLevels)}
            others = tuple(sorted(named - set(turn.rule)))
            options = [InLevels(turn.feature, turn.rule, not turn.left), InLevels(turn.feature, others, turn.left)]
        return next((each for each in options if each in grid.crossable), None)

    gains: dict[CandidateTerm, float] = defaultdict(float)
    for path, _, gain in residual_trees.nodes:
        segment = CandidateTerm()
        for factor in filter(None, map(factor_of, path)):
            gains[CandidateTerm((factor,))] += gain / len(path)
            before = segment.on(factor.feature)
            if isinstance(factor, Range) and isinstance(before, Range):
                factor = Range(factor.feature, max(factor.low, before.low), min(factor.high, before.high))
            if factor in grids[factor.feature].crossable:
                segment = segment.times(factor)
        gains[segment] += gain
    usable = [segment for segment in gains if 0 < len(segment.factors) <= max_factors]
    return sorted(usable, key=lambda segment: -gains[segment])[:_MOST_SEGMENTS]
