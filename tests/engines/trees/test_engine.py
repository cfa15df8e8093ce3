import tracemalloc
from itertools import combinations

import lightgbm
import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesRegressor

from tests.samples import sample_of
from tests.tree_models import CASES, adapted, engines, lightgbm_case, opened, probes, weighted_sample
from xaireport.engines.base import Engine
from xaireport.engines.choice import engine_for
from xaireport.engines.trees import engine as engine_module
from xaireport.engines.trees.engine import tree_engine

# scikit-learn looks for infinities by summing its input, and the probes hold single precision's extremes.
pytestmark = pytest.mark.filterwarnings("ignore:(overflow|invalid value) encountered in reduce:RuntimeWarning")


@pytest.mark.parametrize("kind", CASES)
@settings(max_examples=4)
@given(seed=st.integers(0, 10_000))
def test_engines_predict_what_the_library_does(kind, seed):
    case = CASES[kind](seed)
    model = adapted(case.fitted)
    rows = probes(case, model, seed)
    sample, expected = weighted_sample(rows[rows.columns[::-1]]), case.native(rows)
    for engine in (Engine(model, sample.schema), *engines(model, sample.schema)):
        assert_allclose(engine.predict(sample.X, "response"), expected, rtol=case.tolerance, atol=case.tolerance)


@pytest.mark.parametrize("kind", CASES)
def test_hybrids_and_averages_equal_the_plain_engines(kind):
    seed = list(CASES).index(kind)
    case, rng = CASES[kind](seed), np.random.default_rng(seed)
    model = adapted(case.fitted)
    sample = weighted_sample(probes(case, model, seed, rows=25).assign(unused=np.arange(25)))
    X, every = sample.X, tuple(range(len(sample.schema)))
    shuffles = [(columns, rng.permutation(25)) for columns in [(0,), (0,), (1,), (2, 0), every[-1:], every]]
    subsets = [(), (1,), (0, 2), (0, 1, 2), every[1:], every]
    coalitions = rng.random((5, len(every))) < 0.5

    def answers(engine):
        yield list(engine.permuted(X, iter(shuffles)))
        yield engine.ice(X, (1, 0), X[:7, [1, 0]])
        yield engine.partial_dependence(sample, (1,), X[:9, [1]])
        yield engine.partial_dependence(sample, (2, 1), X[:9, [2, 1]], "response")
        yield engine.dependence_at_rows(sample, subsets)
        yield engine.coalition_values(X[:6], coalitions, sample)

    expected = list(answers(Engine(model, sample.schema)))
    for engine in engines(model, sample.schema):
        for answer, plain in zip(answers(engine), expected, strict=True):
            assert_allclose(answer, plain, rtol=case.tolerance, atol=case.tolerance)


def test_many_rows_and_many_leaves_agree_between_masks_and_walks():
    case = lightgbm_case(1, num_leaves=100, num_iterations=80)
    model = adapted(case.fitted)
    sample = weighted_sample(probes(case, model, 1, rows=5000))
    shuffles = [((j,), np.random.default_rng(j).permutation(5000)) for j in range(5)]
    walks, masks = engines(model, sample.schema)
    assert_allclose(masks.predict(sample.X), model.predict(sample.frame()), atol=1e-12)
    assert_allclose(list(masks.permuted(sample.X, shuffles)), list(walks.permuted(sample.X, shuffles)), atol=1e-12)
    subsets = [(0,), (0, 3), (0, 1, 3, 4)]
    assert_allclose(
        masks.dependence_at_rows(sample, subsets), walks.dependence_at_rows(sample, subsets), atol=1e-11
    )


@pytest.mark.parametrize("count", [1, 63, 64, 65, 129, 300])
def test_sets_of_many_levels_agree_with_the_library_on_any_number_of_rows(count):
    rng = np.random.default_rng(count)
    codes, x = rng.integers(150, size=3000), rng.normal(size=(2, 3000))
    rows = pd.DataFrame({"zone": pd.Categorical(codes), "a": x[0], "b": x[1]})
    y = rng.normal(size=150)[codes] * (1 + x[0]) + x[1]
    params = {"min_data_per_group": 5, "cat_smooth": 1, "verbosity": -1}
    model = adapted(lightgbm.train(params, lightgbm.Dataset(rows, y), 5))
    sample = weighted_sample(rows[:count])
    subsets, shuffles = [(0,), (1,), (0, 2)], [((2, 0), rng.permutation(count)), ((1,), rng.permutation(count))]
    plain = Engine(model, sample.schema)
    averages, shuffled = plain.dependence_at_rows(sample, subsets), list(plain.permuted(sample.X, shuffles))
    for engine in engines(model, sample.schema):
        assert_allclose(engine.dependence_at_rows(sample, subsets), averages, atol=1e-12)
        assert_allclose(list(engine.permuted(sample.X, shuffles)), shuffled, atol=1e-12)


def test_shuffling_an_unused_feature_changes_no_bit():
    case = lightgbm_case(2)
    sample = weighted_sample(case.rows.assign(unused=np.arange(300.0)))
    for engine in engines(adapted(case.fitted), sample.schema):
        (shuffled,) = engine.permuted(sample.X, [((5,), np.arange(300)[::-1])])
        assert_array_equal(shuffled, engine.predict(sample.X))


def test_a_model_without_splits_is_its_constant():
    case = lightgbm_case(3, min_data_in_leaf=1000)
    sample = weighted_sample(case.rows)
    engine, constant = tree_engine(adapted(case.fitted), sample.schema), case.native(case.rows)[0]
    assert_allclose(engine.predict(sample.X), constant)
    assert_allclose(engine.dependence_at_rows(sample, [(0,), (1, 2)]), constant)
    for values, baseline in (engine.shap_tree_path(sample.X), engine.shap_interactions(sample.X, sample)):
        assert not values.any()
        assert baseline == pytest.approx(constant)
    assert not np.any(engine.split_statistics())


def test_no_rows_give_empty_answers():
    case = lightgbm_case(4)
    sample = weighted_sample(case.rows)
    none = sample.X[:0]
    for engine in engines(adapted(case.fitted), sample.schema):
        assert engine.predict(none).shape == (0,)
        assert engine.ice(none, (0,), sample.X[:3, :1]).shape == (0, 3)
        assert engine.partial_dependence(sample, (0,), none[:, :1]).shape == (0,)
        assert engine.shap_interventional(none, sample)[0].shape == (0, 5)


def test_split_statistics_are_the_librarys():
    case = lightgbm_case(5, num_leaves=12)
    gain, count = tree_engine(adapted(case.fitted), weighted_sample(case.rows).schema).split_statistics()
    assert_allclose(gain, case.fitted.feature_importance("gain"), rtol=1e-5)
    assert_array_equal(count, case.fitted.feature_importance("split"))

    case = CASES["GradientBoostingRegressor"](5)
    gain, _ = tree_engine(adapted(case.fitted), weighted_sample(case.rows).schema).split_statistics()
    assert_allclose(gain / gain.sum(), case.fitted.feature_importances_)


def test_linear_trees_go_to_the_plain_engine():
    case = lightgbm_case(6, linear_tree=True)
    sample = weighted_sample(case.rows)
    engine = engine_for(adapted(case.fitted), sample)
    assert engine.method == "plain"
    assert_allclose(engine.predict(sample.X), case.native(case.rows))


def test_french_motor_matches_the_reference(reference_data, motor, motor_reference):
    model = opened(reference_data / "french_motor_lgb.txt", codes=motor_reference["codes"])
    features, train = motor_reference["features"], motor[motor["split"] == "train"]
    sample = sample_of(train.iloc[::1000][:500], features, weight="Exposure")
    engine = engine_for(model, sample)
    assert min(engine.affordable_rows("interactions"), engine.affordable_rows("shap")) >= 10_000
    assert engine.affordable_rows("permutation") >= 135_843

    pairs = list(combinations(range(7), 2))
    effects = engine.dependence_at_rows(sample, [(j,) for j in range(7)] + pairs)
    effects -= np.average(effects, axis=1, weights=sample.weight)[:, None]
    for (j, k), joint in zip(pairs, effects[7:], strict=True):
        h2 = sample.mean((joint - effects[j] - effects[k]) ** 2) / sample.mean(joint**2)
        assert h2 == pytest.approx(
            motor_reference["hstats_1_2_2"]["h2_pairwise"][f"{features[j]}:{features[k]}"], abs=1e-8
        )


def test_moving_many_columns_together_takes_bounded_memory(monkeypatch):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(400, 104))).add_prefix("x")
    model = adapted(ExtraTreesRegressor(2, max_features=3, random_state=0).fit(rows, rng.normal(size=400)))
    sample, columns = weighted_sample(rows), tuple(range(100))
    X, order = sample.X, rng.permutation(400)
    shuffled = model.predict(rows.assign(**{name: rows[name].to_numpy()[order] for name in rows.columns[:100]}))
    monkeypatch.setattr(engine_module, "_BATCH_CELLS", 400_000)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    for engine in engines(model, sample.schema):
        list(engine.permuted(X[:2], [(columns, order[:2] % 2)]))
        tracemalloc.start()
        curves, hybrids = engine.ice(X, columns, X[:200, :100]), list(engine.permuted(X, [(columns, order)] * 100))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 10 * 2**20
        assert_allclose(curves.diagonal(), model.predict(rows[:200]), atol=1e-12)
        assert_allclose(hybrids, [shuffled] * 100, atol=1e-12)
