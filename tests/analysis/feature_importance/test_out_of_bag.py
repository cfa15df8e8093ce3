import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from tests.samples import FEATURES, portfolio, sample_of
from tests.tree_models import NUMBERS, adapted, table
from xaireport.analysis.feature_importance.out_of_bag import out_of_bag_importance, out_of_bag_scored
from xaireport.engines.choice import engine_for
from xaireport.errors import NotRun
from xaireport.models.trees.bagging import fit_forest
from xaireport.models.trees.boosting import fit_lightgbm
from xaireport.randomness import generator


@pytest.mark.parametrize("weighted", [False, True])
def test_scores_are_scikit_learns_own(weighted):
    rows, y = table(0)
    weight = 1.0 + weighted * (np.arange(300) % 3)
    train = sample_of(rows.assign(y=y, w=weight), NUMBERS, "y", "w")
    forest = RandomForestRegressor(40, oob_score=True, random_state=0).fit(
        rows[NUMBERS], y, weight if weighted else None
    )
    assert_allclose(out_of_bag_scored(engine_for(adapted(forest), train), train).predicted, forest.oob_prediction_)

    train = sample_of(rows.assign(y=y > 0), NUMBERS, "y", family="binomial")
    forest = RandomForestClassifier(40, oob_score=True, random_state=0).fit(rows[NUMBERS], y > 0)
    scored = out_of_bag_scored(engine_for(adapted(forest), train), train)
    assert_allclose(scored.predicted, forest.oob_decision_function_[:, 1])


def test_bags_are_unknown_for_other_rows_another_order_or_boosting():
    rows, y = table(1)
    train = sample_of(rows.assign(y=y), NUMBERS, "y")
    engine = engine_for(adapted(RandomForestRegressor(5, random_state=0).fit(rows[NUMBERS], y)), train)
    assert 200 < len(out_of_bag_scored(engine, train).sample) < 300
    assert out_of_bag_scored(engine, train.take(np.arange(299))) is None
    assert out_of_bag_scored(engine, train.take(np.arange(300)[::-1])) is None
    with pytest.raises(NotRun, match="bagged forest"):
        out_of_bag_importance(engine_for(fit_lightgbm(train, {}, 0), train), train, 0)


def test_bagging_whole_groups_keeps_copies_of_noise_from_scoring():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(150), "y": rng.normal(size=150), "group": range(150)}).loc[
        np.arange(150).repeat(15)
    ]

    def r2(group):
        train = sample_of(frame, ["x"], "y", group=group)
        scored = out_of_bag_scored(engine_for(fit_forest(train, {"n_estimators": 30}, 0), train), train)
        return 1 - scored.sample.deviance(scored.predicted) / frame["y"].var()

    assert r2("group") < 0 and r2(None) > 0.5


def test_importance_equals_a_loop_over_the_trees():
    rows, y = table(2)
    rows = rows[NUMBERS]
    train = sample_of(rows.assign(y=y), NUMBERS, "y")
    forest = RandomForestRegressor(30, random_state=0).fit(rows, y)
    result = out_of_bag_importance(engine_for(adapted(forest), train), train, seed=0, repeats=2)

    order = generator(0, "out of bag").permutation(300)
    out = np.array([~np.isin(order, bag) for bag in forest.estimators_samples_])

    def loss(X):
        predicted = np.average([tree.predict(X) for tree in forest.estimators_], axis=0, weights=out)
        return np.mean((y[order] - predicted) ** 2)

    X, shuffles = train.X[order], [generator(0, "permutation", str(repeat)).permutation(300) for repeat in range(2)]
    expected = [
        np.mean([loss(np.where(np.arange(3) == j, X[each], X)) for each in shuffles]) - loss(X) for j in range(3)
    ]
    assert_allclose(result.values, expected)
    assert result.method == "oob_permutation"


def test_trees_of_one_leaf_count_in_the_mean():
    train = sample_of(portfolio(40), FEATURES, "density")
    model = fit_forest(train, {"n_estimators": 30, "min_samples_leaf": 12}, 0)
    assert {len(tree.left) > 1 for tree in model.text.trees} == {False, True}
    matrix = np.column_stack([each.read(train.frame()[each.name]) for each in model.inputs])
    by_tree = [model.booster.predict(matrix, start_iteration=i, num_iteration=1, raw_score=True) for i in range(30)]
    out = [model.out_of_bag(train)(tree) for tree in range(30)]
    assert_allclose(out_of_bag_scored(engine_for(model, train), train).predicted, np.average(by_tree, 0, out))
