from contextlib import nullcontext

import lightgbm
import numpy as np
import pandas as pd
import pytest

from tests.samples import FEATURES, portfolio, true_log_rate
from tests.shapley_oracle import by_all_orderings, interventional_game, network, wide_table
from xaireport import Explainer, InputError, NotRun, load_model
from xaireport.figures.canvas import to_png

ROLES = {"features": FEATURES, "target": "frequency", "weight": "exposure", "family": "poisson"}


def rate(rows):
    return np.exp(true_log_rate(rows))


@pytest.fixture(scope="module")
def frame():
    frame = portfolio(1500).astype({"region": "category", "fuel": "category"})
    return frame.set_index(pd.Index(np.arange(1500) // 2 + 100))


@pytest.fixture(scope="module")
def booster(frame):
    rows = lightgbm.Dataset(frame[FEATURES], frame.frequency, weight=frame.exposure)
    return lightgbm.train({"objective": "poisson", "num_leaves": 8, "verbose": -1, "num_threads": 1}, rows, 15)


@pytest.fixture(scope="module")
def trees(booster, frame):
    return Explainer(booster, frame, name="lgb", **ROLES)


@pytest.fixture(scope="module")
def function(frame):
    return Explainer(rate, frame, name="truth", **ROLES)


@pytest.mark.parametrize("method", ["interventional", "kernel"])
def test_trees_give_shapleys_formula_against_a_weighted_background(trees, booster, frame, method):
    background = frame[10:40]

    def link(rows):
        return booster.predict(rows[FEATURES].astype(frame[FEATURES].dtypes), raw_score=True)

    result = trees.shap(frame[:3], method, background)
    game = interventional_game(link, frame.iloc[2], background, background.exposure)
    assert result.values.iloc[2].tolist() == pytest.approx(by_all_orderings(game, FEATURES))
    assert result.values.index.tolist() == [100, 100, 101] and list(result.values) == FEATURES
    assert (result.scale, result.baseline) == ("link", pytest.approx(game(frozenset())))
    assert result.basis.means == {"interventional": "structure", "kernel": "subsets"}[method]


def test_tree_path_equals_the_librarys_own_contributions(trees, booster, frame):
    result, own = (
        trees.shap(frame[:50], method="tree_path"),
        booster.predict(frame[:50][FEATURES], pred_contrib=True),
    )
    assert result.values.to_numpy() == pytest.approx(own[:, :-1])
    assert result.baseline == pytest.approx(own[0, -1])


def test_the_published_shap_values_of_the_first_french_motor_row(reference_data, motor, motor_reference):
    model = load_model(reference_data / "french_motor_lgb.txt", codes=motor_reference["codes"])
    train, published = (
        motor[motor.split == "train"],
        motor_reference["published"]["lgb_tree_path_shap_first_train_row"],
    )
    result = Explainer(model, train[::500], motor_reference["features"]).shap(train[:1], method="tree_path")
    assert result.values.iloc[0].to_dict() == pytest.approx(published["values"], abs=5e-8)
    assert result.baseline == pytest.approx(published["baseline"], abs=5e-7)


@pytest.mark.parametrize("scale", ["link", "response"])
@pytest.mark.parametrize("method", ["interventional", "permutation"])
def test_values_lead_from_the_baseline_to_the_prediction(trees, function, frame, method, scale):
    rows = frame[:4].astype({"region": str}).assign(region=["city", "moon", None, "coast"])
    for explainer in (trees, function):
        with pytest.warns(UserWarning, match='not fitted on "moon"') if explainer is trees else nullcontext():
            result, predicted = explainer.shap(rows, method, 20, scale, samples=80), explainer.predict(rows, scale)
        assert (result.baseline + result.values.sum(axis=1)).tolist() == pytest.approx(predicted)


def test_sampled_kernel_shap_of_a_wide_tree_model_agrees_with_its_exact_values():
    table = wide_table(600, 13)
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(table, network(13)(table)), 10)
    explainer = Explainer(booster, table)
    exact, sampled = (explainer.shap(table[:4], method, table[-20:]) for method in ("interventional", "kernel"))
    assert sampled.basis.means == "kernel"
    assert ((sampled.values - exact.values).abs() <= 4 * sampled.std_errors + 1e-12).all(axis=None)
    assert sampled.std_errors.max(axis=None) < 0.02 * exact.values.abs().max(axis=None)


def test_interventional_values_of_trees_agree_with_the_shap_package():
    import shap

    table = wide_table(300, 6)
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(table, network(6)(table)), 10)
    ours, theirs = (
        Explainer(booster, table).shap(table[:20], background=table[-50:]),
        shap.TreeExplainer(booster, table[-50:]),
    )
    assert ours.values.to_numpy() == pytest.approx(theirs.shap_values(table[:20]), abs=1e-6)
    assert ours.baseline == pytest.approx(theirs.expected_value)


def test_without_rows_it_explains_its_own_and_says_which(function, frame):
    result = function.shap(max_rows=25)
    totals = result.baseline + result.values.sum(axis=1)
    assert totals.tolist() == pytest.approx(true_log_rate(frame.iloc[result.values.index]).tolist())
    assert len(totals) == 25 and function.shap(frame[:1], background=None).basis.background_rows == 1500


def test_the_table_factors_and_importance_restate_the_values(function, frame):
    result = function.shap(frame[:6])
    line = result.table.iloc[len(FEATURES) + 3]
    assert (line.row, line.feature, line.feature_value) == (100, "region", frame.region.iloc[1])
    assert (line.shap, line.factor) == (result.values.region.iloc[1], result.factors.region.iloc[1])
    assert (np.exp(result.baseline) * result.factors.prod(axis=1)).tolist() == pytest.approx(
        rate(frame[:6]).tolist()
    )
    assert result.importance().values == pytest.approx(np.average(result.values.abs(), 0, frame.exposure[:6]))


def test_frequency_and_severity_add_up_to_the_pure_premium(booster, trees, frame):
    def severity(rows):
        return 1000 * np.exp(0.1 * rows.power)

    product = Explainer((booster, severity), frame, FEATURES, weight="exposure")
    result, background = product.shap(frame[:3], background=frame[:40]), frame[:40]
    power = 0.1 * (frame.power[:3] - np.average(background.power, weights=background.exposure))
    assert result.parts["severity"].power.tolist() == pytest.approx(power.tolist())
    pd.testing.assert_frame_equal(result.parts["frequency"], trees.shap(frame[:3], background=background).values)
    premium = booster.predict(frame[:3][FEATURES]) * severity(frame[:3])
    assert np.exp(result.baseline + result.values.sum(axis=1)).tolist() == pytest.approx(premium.tolist())
    table = result.case(1).table
    assert (table.shap_frequency + table.shap_severity).tolist() == pytest.approx(table.shap.tolist())
    assert to_png(result.plot("parts"), 30)


def test_interaction_values_from_structure_equal_those_over_all_subsets(trees, booster, frame):
    black_box = Explainer(lambda rows: booster.predict(rows), frame, **ROLES)
    fast, plain = (each.shap_interactions(frame[:4], background=frame[:30]) for each in (trees, black_box))
    assert (fast.basis.means, plain.basis.means) == ("structure", "subsets")
    assert fast.values == pytest.approx(plain.values, abs=1e-10)
    assert fast.values.sum(axis=2) == pytest.approx(trees.shap(frame[:4], background=frame[:30]).values.to_numpy())
    assert to_png(fast.plot(plain), 30)


def test_a_wide_functions_interaction_values_keep_its_leading_features():
    table = wide_table(20, 14)
    result = Explainer(lambda rows: 5 * rows.x12 * rows.x13 + 0.1 * rows.sum(axis=1), table).shap_interactions(
        table[:3]
    )
    assert result.features[-1] == "(other)" and result.values.shape == (3, 10, 10)
    pairs = result.table.query("feature_1 != feature_2")
    assert {pairs.feature_1.iloc[0], pairs.feature_2.iloc[0]} == {"x12", "x13"}


def test_lime_is_on_the_response_scale_and_repeats_itself(function, frame):
    first, second = function.lime(frame.iloc[0]), function.lime(frame.iloc[0][FEATURES].to_dict())
    assert first.prediction == pytest.approx(rate(frame).iloc[0])
    assert function.lime(frame[:1], "link").prediction == pytest.approx(true_log_rate(frame).iloc[0])
    pd.testing.assert_frame_equal(first.terms, second.terms)


def test_refitting_credits_the_features_that_carry_the_signal():
    table = wide_table(800, 4).assign(y=lambda t: 2 * t.x0 + t.x1 + t.x3)
    explainer = Explainer(lambda rows: rows.x0, table, ["x0", "x1", "x2"], "y", family="gaussian")
    assert explainer.shapley_by_refitting().shares == pytest.approx([4 / 6, 1 / 6, 0], abs=0.08)
    assert explainer.shapley_by_refitting({"x0": 1, "x1": -1, "x2": 1}).shares == pytest.approx(
        [2, -1, 0], abs=0.25
    )


@pytest.mark.parametrize("kind", ["beeswarm", "importance", "dependence", "waterfall", "force", "box"])
def test_every_plot_takes_models_side_by_side(trees, function, frame, kind):
    first, second = (each.shap(frame[:12], "permutation", 5, samples=1) for each in (trees, function))
    figure = first.plot(second, kind=kind, feature="power")
    texts = " ".join(text.get_text() for text in figure.findobj(lambda each: hasattr(each, "get_text")))
    assert "lgb" in texts and "truth" in texts and to_png(figure, 30)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ex, rows: ex.shap(rows, method="kernal"), 'Did you mean "kernel"'),
        (lambda ex, rows: ex.shap(rows.drop(columns="age")), 'no column "age"'),
        (lambda ex, rows: ex.shap(rows[:0]), "empty"),
        (lambda ex, rows: ex.shap(rows, background=rows.assign(exposure=-1)), "negative"),
        (lambda ex, rows: ex.shap(rows, background=0), "at least 1"),
        (lambda ex, rows: ex.shap(rows, "tree_path", rows), "no background"),
        (lambda ex, rows: ex.shap(rows, "tree_path", scale="response"), "link scale only"),
        (lambda ex, rows: ex.shap(rows, scale="response", background=5).factors, "no factors"),
        (lambda ex, rows: ex.shap(rows).plot("box"), "permutation"),
        (lambda ex, rows: ex.shap(rows).plot(feature="aeg"), 'Did you mean "age"'),
        (lambda ex, rows: ex.shap(rows).case(2), "below 2"),
        (lambda ex, rows: ex.lime(rows), "One row"),
    ],
)
def test_bad_arguments_are_refused(trees, frame, call, message):
    with pytest.raises(InputError, match=message):
        call(trees, frame[:2])


def test_tree_path_of_a_function_is_declined(function, frame):
    with pytest.raises(NotRun, match="tree model"):
        function.shap(frame[:1], method="tree_path")
