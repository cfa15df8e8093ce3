from itertools import combinations, product
from math import factorial

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import ExtraTreesRegressor

from tests.samples import sample_of
from tests.tree_models import CASES, adapted, lightgbm_case, opened, probes, weighted_sample, xgboost_case
from xaireport.engines.base import Engine
from xaireport.engines.trees import background_shap
from xaireport.engines.trees.engine import tree_engine

# scikit-learn looks for infinities by summing its input, and the probes hold single precision's extremes.
pytestmark = pytest.mark.filterwarnings("ignore:(overflow|invalid value) encountered in reduce:RuntimeWarning")


def by_formula(worth, features):
    """Shapley values and halved interaction indices from every coalition's worth, rows by coalitions."""
    game = worth.reshape(len(worth), *[2] * features)

    def index(players):
        change = game
        for player in players:
            change = np.diff(change, axis=player + 1)
        rest = features - len(players)
        sizes = [sum(each) for each in product((0, 1), repeat=rest)]
        weights = [factorial(size) * factorial(rest - size) / factorial(rest + 1) for size in sizes]
        return change.reshape(len(worth), -1) @ weights

    values = np.column_stack([index([i]) for i in range(features)])
    cells = np.zeros((len(worth), features, features))
    for i, j in combinations(range(features), 2):
        cells[:, i, j] = cells[:, j, i] = index([i, j]) / 2
    cells[:, range(features), range(features)] = values - cells.sum(axis=2)
    return values, cells


@pytest.mark.parametrize("kind", CASES)
def test_interventional_values_follow_shapleys_formula(kind, monkeypatch):
    seed = list(CASES).index(kind)
    case = CASES[kind](seed)
    model = adapted(case.fitted)
    background = weighted_sample(probes(case, model, seed, rows=20))
    X, features = background.X[[0, 1, 2, 3, 4, 4]], len(background.schema)
    coalitions = np.array(list(product((False, True), repeat=features)))
    worth = Engine(model, background.schema).coalition_values(X, coalitions, background)
    expected, engine = by_formula(worth, features), tree_engine(model, background.schema)
    # Patterns pooled at no leaf, at some, and at all.
    for limit in (0, 2, 12):
        monkeypatch.setattr(background_shap, "_MOST_POOLED_FEATURES", limit)
        answers = engine.shap_interventional(X, background), engine.shap_interactions(X, background)
        for (values, baseline), formula in zip(answers, expected, strict=True):
            assert_allclose(values, formula, atol=case.tolerance)
            assert baseline == pytest.approx(worth[0, 0], abs=case.tolerance)


@pytest.mark.parametrize("seed", range(4))
def test_tree_path_values_are_lightgbms(seed):
    case = lightgbm_case(seed, objective="poisson")
    model = adapted(case.fitted)
    rows = probes(case, model, seed)
    sample = weighted_sample(rows)
    values, baseline = tree_engine(model, sample.schema).shap_tree_path(sample.X)
    assert_allclose(
        np.insert(values, 5, baseline, axis=1), case.fitted.predict(rows, pred_contrib=True), atol=1e-12
    )


@pytest.mark.parametrize("seed", range(4))
def test_tree_path_values_and_interactions_are_xgboosts(seed):
    xgboost = pytest.importorskip("xgboost")
    case = xgboost_case(seed, "count:poisson")
    rows, sample = xgboost.DMatrix(case.rows, enable_categorical=True), weighted_sample(case.rows)
    engine, booster = tree_engine(adapted(case.fitted), sample.schema), case.fitted.get_booster()
    values, baseline = engine.shap_tree_path(sample.X)
    assert_allclose(np.insert(values, 5, baseline, axis=1), booster.predict(rows, pred_contribs=True), atol=1e-5)
    assert_allclose(
        engine.shap_interactions(sample.X)[0], booster.predict(rows, pred_interactions=True)[:, :5, :5], atol=1e-5
    )


def test_a_forests_values_are_the_shap_packages():
    shap = pytest.importorskip("shap")
    case = CASES["RandomForestRegressor"](0)
    rows = case.rows.dropna()[:30]
    sample, explainer = weighted_sample(rows), shap.TreeExplainer(case.fitted)
    engine = tree_engine(adapted(case.fitted), sample.schema)
    assert_allclose(engine.shap_tree_path(sample.X)[0], explainer.shap_values(rows), atol=1e-10)
    assert_allclose(engine.shap_interactions(sample.X)[0], explainer.shap_interaction_values(rows), atol=1e-10)


def test_paths_of_more_than_64_features_stay_exact():
    """Each row has one feature of its own, so a tree is a chain; there, classic path weights lose their sign."""
    rows = pd.DataFrame(np.eye(101)[:, :100]).add_prefix("x")
    y = np.random.default_rng(0).normal(size=101)
    forest = ExtraTreesRegressor(2, random_state=0).fit(rows, y)
    sample = weighted_sample(rows)
    engine = tree_engine(adapted(forest), sample.schema)
    assert engine.layout.most.max() > 64
    for values, baseline in (engine.shap_tree_path(sample.X), engine.shap_interventional(sample.X, sample)):
        assert_allclose(values.sum(axis=1) + baseline, y, atol=1e-11)
    assert_allclose(engine.shap_interactions(sample.X[:3])[0].sum(axis=2), engine.shap_tree_path(sample.X[:3])[0])

    # Against one other row only two features differ, and their values follow from the four hybrids.
    corners = np.zeros((4, 100))
    corners[:, [7, 90]] = [[0, 1], [0, 0], [1, 1], [1, 0]]
    neither, second, first, both = engine.predict(corners)
    values, _ = engine.shap_interventional(sample.X[7:8], sample.take(np.array([90])))
    assert values[0, 7] == pytest.approx((first - neither + both - second) / 2)
    assert np.count_nonzero(np.abs(values) > 1e-12) <= 2
    pairs, _ = engine.shap_interactions(sample.X[7:8], sample.take(np.array([90])))
    assert pairs[0, 7, 90] == pytest.approx((both - first - second + neither) / 2)
    assert np.count_nonzero(np.abs(pairs) > 1e-12) <= 4


@pytest.mark.parametrize("count", [3, 300])
def test_deep_trees_follow_shapleys_formula_on_backgrounds_of_several_words(count):
    rng = np.random.default_rng(count)
    rows = pd.DataFrame(rng.normal(size=(400, 10))).add_prefix("x")
    forest = ExtraTreesRegressor(2, random_state=0).fit(rows, rng.normal(size=400))
    sample = weighted_sample(rows)
    engine, background = tree_engine(adapted(forest), sample.schema), sample.take(np.arange(330, 400))
    assert engine.layout.most.max() > 8
    coalitions = np.array(list(product((False, True), repeat=10)))
    worth = Engine(engine.model, sample.schema).coalition_values(sample.X[:2], coalitions, background)
    X = sample.X[:count]
    answers = engine.shap_interventional(X, background), engine.shap_interactions(X, background)
    for (values, _), formula in zip(answers, by_formula(worth, 10), strict=True):
        assert_allclose(values[:2], formula, atol=1e-11)


def test_a_wide_model_agrees_with_lightgbm_and_the_plain_engine():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1000, 300))).add_prefix("x")
    y = rows.iloc[:, ::10].sum(axis=1) + 3 * rows["x0"] * rows["x299"]
    params = {"num_leaves": 40, "min_data_in_leaf": 3, "max_bin": 15, "verbosity": -1, "num_threads": 1}
    booster = lightgbm.train(params, lightgbm.Dataset(rows, y), 12)
    sample, model = weighted_sample(rows[:20]), adapted(booster)
    engine = tree_engine(model, sample.schema)
    assert_allclose(
        engine.shap_tree_path(sample.X)[0], booster.predict(rows[:20], pred_contrib=True)[:, :-1], atol=1e-12
    )
    cells, baseline = engine.shap_interactions(sample.X, sample)
    assert_allclose(cells.sum(axis=(1, 2)) + baseline, booster.predict(rows[:20]), atol=1e-11)
    used = engine.split_statistics()[1]
    rare = int(np.flatnonzero(used == 1)[0])
    subsets = [
        (rare,),
        (0, 299),
        *(tuple(j for j in range(300) if j != left) for left in (rare, int(used.argmax()))),
    ]
    expected = Engine(model, sample.schema).dependence_at_rows(sample, subsets)
    assert_allclose(engine.dependence_at_rows(sample, subsets), expected, atol=1e-12)


def test_nodes_without_cover_give_finite_values_that_add_up():
    case = lightgbm_case(1, num_leaves=12)
    model, sample = adapted(case.fitted), weighted_sample(case.rows)
    for tree in model.text.trees:
        tree.cover[3:] = 0
    values, baseline = tree_engine(model, sample.schema).shap_tree_path(sample.X)
    assert_allclose(values.sum(axis=1) + baseline, case.native(case.rows), atol=1e-12)


def test_french_motors_first_row_has_the_published_values(reference_data, motor, motor_reference):
    model = opened(reference_data / "french_motor_lgb.txt", codes=motor_reference["codes"])
    sample = sample_of(motor[motor["split"] == "train"][:1], motor_reference["features"])
    published = motor_reference["published"]["lgb_tree_path_shap_first_train_row"]
    values, baseline = tree_engine(model, sample.schema).shap_tree_path(sample.X)
    assert dict(zip(sample.schema.names, values[0], strict=True)) == pytest.approx(published["values"], abs=5e-8)
    assert baseline == pytest.approx(published["baseline"], abs=5e-7)
