import numpy as np
import pandas as pd
import pytest

from tests.samples import FEATURES, engine_of, portfolio, sample_of, true_log_rate
from tests.shapley_oracle import by_all_orderings, interventional_game, network, pair_by_formula, wide_table
from xaireport.analysis.attribution import subset_game
from xaireport.analysis.attribution.shap import budget, shap_values
from xaireport.analysis.attribution.shap_interactions import interaction_strengths, interaction_values
from xaireport.analysis.attribution.subset_game import NotFinite
from xaireport.data.family import LOG
from xaireport.errors import InputError, NotRun


def rng():
    return np.random.default_rng(0)


def tangled(rows):
    density = rows["density"].fillna(2.0)
    return true_log_rate(rows.assign(density=density)) + 0.01 * rows["age"] * density * (rows["fuel"] == "diesel")


@pytest.fixture(scope="module")
def frame():
    frame = portfolio(30)
    frame.loc[[0, 7], "density"] = np.nan
    return frame.assign(repeats=np.arange(30) % 3 + 1)


@pytest.fixture(scope="module")
def sample(frame):
    return sample_of(frame, FEATURES, weight="exposure")


@pytest.mark.parametrize("method", ["interventional", "kernel"])
@pytest.mark.parametrize("scale", ["link", "response"])
def test_few_features_give_shapleys_formula_with_weights_levels_and_missing_values(frame, sample, method, scale):
    result = shap_values(engine_of(tangled, sample, LOG), sample.X[:2], sample, rng(), method, scale)
    function = tangled if scale == "link" else lambda rows: np.exp(tangled(rows))
    for position in range(2):
        game = interventional_game(function, frame.iloc[position], frame, frame.exposure)
        assert result.values[position] == pytest.approx(by_all_orderings(game, FEATURES), abs=1e-12)
    assert result.basis.baseline == pytest.approx(game(frozenset()))
    assert result.basis.exact and not result.std_errors.any()


@pytest.mark.parametrize("method", ["interventional", "permutation"])
def test_integer_weights_equal_repeated_rows(frame, method):
    weighted = sample_of(frame, FEATURES, weight="repeats")
    repeated = sample_of(frame.loc[frame.index.repeat(frame.repeats)], FEATURES, schema=weighted.schema)
    engine = engine_of(tangled, weighted)
    first, second = (
        shap_values(engine, weighted.X[:3], each, rng(), method, samples=80) for each in (weighted, repeated)
    )
    assert first.values == pytest.approx(second.values)


@pytest.fixture(scope="module")
def wide():
    table = wide_table(26, 12).assign(weight=np.linspace(0.2, 2, 26))
    sample = sample_of(table, list(table.columns[:-1]), weight="weight")
    engine, X, background = engine_of(network(12), sample), sample.X[:6], sample.take(np.arange(6, 26))
    return engine, X, background, shap_values(engine, X, background, rng(), samples=4096)


def test_all_subsets_agree_with_the_shap_package():
    import shap

    table, function = wide_table(23, 6), network(6)
    sample = sample_of(table, list(table))
    ours = shap_values(engine_of(function, sample), sample.X[:3], sample.take(np.arange(3, 23)), rng(), "kernel")
    theirs = shap.KernelExplainer(lambda X: function(pd.DataFrame(X)), sample.X[3:])
    assert ours.values == pytest.approx(theirs.shap_values(sample.X[:3], l1_reg=0, silent=True), abs=1e-9)
    assert ours.basis.baseline == pytest.approx(theirs.expected_value)


@pytest.mark.parametrize(("method", "samples"), [("kernel", 48), ("kernel", 512), ("permutation", 512)])
def test_sampled_values_lie_within_their_stated_errors(wide, method, samples):
    engine, X, background, exact = wide
    results = [
        shap_values(engine, X, background, np.random.default_rng(seed), method, samples=samples)
        for seed in range(4)
    ]
    scores = np.array([(each.values - exact.values) / each.std_errors for each in results])
    assert exact.basis.exact and not results[0].basis.exact
    assert np.mean(np.abs(scores) < 2) > 0.9
    assert 0.5 < np.sqrt(np.mean(scores**2)) < 1.25


def test_box_plot_figures_bracket_the_value_and_collapse_for_a_feature_that_does_not_interact(sample):
    result = shap_values(engine_of(tangled, sample), sample.X[1:2], sample, rng(), "permutation", samples=200)
    lowest, highest = result.spreads[0, :, 0], result.spreads[0, :, -1]
    assert np.all((lowest <= result.values[0] + 1e-12) & (result.values[0] <= highest + 1e-12))
    assert (highest - lowest)[FEATURES.index("age")] > 0.01
    additive = shap_values(
        engine_of(lambda rows: rows.age + rows.power, sample), sample.X[:1], sample, rng(), "permutation"
    )
    assert np.ptp(additive.spreads, axis=2) == pytest.approx(0, abs=1e-10)


def test_a_rows_sampled_values_do_not_depend_on_the_chunk_it_falls_in(wide, monkeypatch):
    engine, X, background, _ = wide
    whole = shap_values(engine, X, background, rng(), samples=64)
    monkeypatch.setattr(subset_game, "_CHUNK_CELLS", 2000)
    assert shap_values(engine, X, background, rng(), samples=64).values == pytest.approx(whole.values)


def test_constant_columns_and_features_that_the_model_does_not_read_get_exactly_nothing():
    table = wide_table(12, 16).assign(x14=1.0, x15=np.nan)
    sample, function = sample_of(table, list(table)), network(12)
    engine = engine_of(lambda rows: function(rows.iloc[:, :12]), sample)
    engine.model.features = (*table.columns[:12], "x14", "x15")
    result = shap_values(engine, sample.X[:2], sample, rng(), samples=64)
    assert result.basis.means == "kernel"
    assert result.values[:, :12].all() and not result.values[:, 12:].any()


def test_a_wide_function_costs_no_more_predictions_than_a_narrow_one():
    def predictions(features):
        sample = sample_of(table := wide_table(3, features), list(table))
        size = budget(engine_of(network(features), sample), sample)
        assert size.rows >= 30 and size.background_rows >= 10
        return size.rows * size.background_rows * max(size.samples, 4 * features)

    assert predictions(300) <= predictions(30) <= 1_500_000


def test_a_model_that_answers_differently_on_each_call_is_refused(sample):
    noise = rng()
    with pytest.raises(InputError, match="misses a prediction"):
        shap_values(engine_of(lambda rows: noise.normal(size=len(rows)), sample), sample.X[:2], sample, rng())


def test_a_prediction_of_zero_has_no_log_but_can_be_explained_on_the_response_scale(sample):
    engine = engine_of(lambda rows: np.where(rows.age > 50, -np.inf, 0.0), sample, LOG)
    with pytest.raises(NotFinite, match='scale="response"'):
        shap_values(engine, sample.X, sample, rng())
    result = shap_values(engine, sample.X, sample, rng(), scale="response")
    young = 1.0 * (sample.column("age") <= 50)
    assert result.values[:, 0] == pytest.approx(young - sample.mean(young))


def test_tree_path_needs_trees(sample):
    with pytest.raises(NotRun, match="tree model"):
        shap_values(engine_of(tangled, sample), sample.X, sample, rng(), "tree_path")


def test_interaction_values_of_a_function_follow_the_formula(frame, sample):
    engine = engine_of(tangled, sample)
    values = interaction_values(engine, sample.X[:1], sample, lambda: FEATURES).values[0]
    game = interventional_game(tangled, frame.iloc[0], frame, frame.exposure)
    assert values[0, 2] == pytest.approx(pair_by_formula(game, FEATURES, "age", "density"))
    assert values[0, 1] == pytest.approx(0, abs=1e-12)
    assert values.sum(axis=1) == pytest.approx(by_all_orderings(game, FEATURES))


def test_a_wide_functions_lesser_features_are_pooled_and_its_pair_is_found():
    table = wide_table(40, 30).assign(weight=np.linspace(0.1, 3, 40))
    sample = sample_of(table, list(table.columns[:-1]), weight="weight")
    engine = engine_of(lambda rows: rows.x3 * rows.x7 + rows.sum(axis=1), sample)
    result = interaction_strengths(engine, sample, sample, lambda: ["x3", "x7", "x0", "x1"], "link", 4)
    a, b, mean = table.x3.to_numpy(), table.x7.to_numpy(), sample.mean
    expected = mean(np.abs(a * b - a * mean(b) - b * mean(a) + mean(a * b)))
    assert result.pooled == 27
    assert result.pairs[["feature_1", "feature_2"]].to_numpy().tolist() == [["x3", "x7"]]
    assert result.pairs.mean_abs.iloc[0] == pytest.approx(expected)
