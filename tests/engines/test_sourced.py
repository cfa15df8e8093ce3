"""A model that reads a column and its bands answers as the same model does when it makes the bands itself."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.samples import Formula, portfolio, sample_of
from tests.shapley_oracle import by_all_orderings, interventional_game, pair_by_formula
from xaireport.analysis.attribution.shap import shap_values
from xaireport.data.columns import narrowed
from xaireport.data.family import LOG
from xaireport.data.sources import tied
from xaireport.engines.base import Engine
from xaireport.engines.choice import engine_for
from xaireport.engines.sourced import by_factor
from xaireport.engines.trees import background_shap
from xaireport.models.linear.glm import fit_glm
from xaireport.models.product import ProductModel
from xaireport.models.trees.boosting import fit_lightgbm

FACTORS = ["age", "power", "region"]


def banded(rows):
    band = pd.cut(rows["age"], [0, 24.5, 39.5, 59.5, 200], labels=["b", "d", "a", "c"]).astype(str)
    return rows.assign(band=band, urban=np.where(rows["region"].isin(["city", "coast"]), 1.0, 0.0))


@pytest.fixture(scope="module")
def wide():
    frame = banded(portfolio(1500))
    frame["frequency"] *= np.where(frame["band"].isin(["b", "a"]), 3, 1) * (1 + frame["urban"])
    sample = sample_of(frame, ["band", "age", "power", "urban", "region"], "frequency", "exposure", "poisson")
    return replace(sample, schema=tied(sample.schema, sample.X, {"band": "age", "urban": "region"}))


@pytest.fixture(scope="module", params=["terms", "tree", "plain", "terms and tree"])
def engines(request, wide):
    """The engine by factor, and the plain engine of the model with the banding written into it."""
    glm = fit_glm(wide, "band + log(age) + band:power + age:urban + band:I(age > 30) + region")
    trees = fit_lightgbm(wide, {"num_iterations": 12, "num_leaves": 12, "min_data_in_leaf": 10}, 0)
    own_code = Formula(trees.predict_link, LOG)
    model = {"terms": glm, "tree": trees, "plain": own_code, "terms and tree": ProductModel(glm, trees)}
    engine = by_factor(engine_for(model[request.param], wide))
    assert engine.method == request.param
    return engine, Engine(Formula(lambda rows: engine.model.predict_link(banded(rows)), LOG), engine.schema)


def test_every_hybrid_keeps_the_bands_with_their_source(engines, wide):
    rows = narrowed(wide, FACTORS).take(np.arange(40))
    points = np.array([[1.0, 24.2], [2.0, 24.7], [0.0, 95.0]])
    questions = [
        lambda engine: list(engine.permuted(rows.X, [((0,), np.arange(40)[::-1]), ((1, 2), np.arange(40) // 2)])),
        lambda engine: engine.ice(rows.X, (2, 0), points),
        lambda engine: engine.partial_dependence(rows, (0,), points[:, 1:], "response"),
        lambda engine: engine.dependence_at_rows(rows, [(0,), (1, 2)]),
        lambda engine: engine.coalition_values(rows.X[:3], np.eye(3, dtype=bool), rows),
    ]
    for ask in questions:
        assert_allclose(*map(ask, engines), atol=1e-9)


@pytest.mark.parametrize("table_features", [0, 12])
def test_shap_values_are_those_of_the_game_of_factors(engines, wide, table_features, monkeypatch):
    monkeypatch.setattr(background_shap, "_MOST_POOLED_FEATURES", table_features)
    (engine, oracle), rows = engines, narrowed(wide, FACTORS)
    background, row = rows.take(np.arange(30)), rows.take(np.array([50]))
    worth = interventional_game(
        oracle.model.predict_link, row.frame().iloc[0], background.frame(), background.weight
    )
    found = shap_values(engine, row.X, background, np.random.default_rng(0))
    assert_allclose(found.values[0], by_all_orderings(worth, FACTORS), atol=1e-9)
    if engine.method != "plain":
        assert found.basis.means == "structure"
        pairs = engine.shap_interactions(row.X, background)[0][0]
        assert pairs[0, 2] == pytest.approx(pair_by_formula(worth, FACTORS, "age", "region"), abs=1e-9)
        assert_allclose(pairs.sum(axis=1), found.values[0], atol=1e-9)


def test_tree_path_values_are_those_of_the_game_of_factors(wide):
    model = fit_lightgbm(wide, {"num_iterations": 5, "num_leaves": 16, "min_data_in_leaf": 10}, 0)
    inner = engine_for(model, wide)
    assert inner.split_statistics()[1][:2].all()
    row, factor = model.input_matrix(wide.frame().head(1))[0], [wide.schema.source_of(n) for n in model.features]

    def expected(tree, node, kept):
        left, right, column = tree.left[node], tree.right[node], tree.feature[node]
        if left < 0:
            return tree.value[node]
        if factor[column] not in kept:
            return np.average([expected(tree, n, kept) for n in (left, right)], weights=tree.cover[[left, right]])
        in_set = [node, row[column]] in tree.left_codes.tolist()
        return expected(
            tree, left if (in_set if tree.by_set[node] else row[column] <= tree.threshold[node]) else right, kept
        )

    exact = by_all_orderings(lambda kept: sum(expected(tree, 0, kept) for tree in model.ensemble().trees), FACTORS)
    assert_allclose(by_factor(inner).shap_tree_path(narrowed(wide, FACTORS).X[:1])[0][0], exact, atol=1e-9)
