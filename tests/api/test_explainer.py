import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_poisson_deviance

from tests.samples import FEATURES, portfolio, true_log_rate
from xaireport import Explainer, InputError, NotRun
from xaireport.figures.canvas import to_png

FRAME = portfolio(1200)
ROLES = {"features": FEATURES, "target": "frequency", "weight": "exposure", "family": "poisson"}
EFFECT_COLUMNS = ["model", "sample", "kind", "scale", "feature", "x", "by_feature", "by_value", "value", "weight"]


def rate(rows):
    return np.exp(true_log_rate(rows))


@pytest.fixture(scope="module")
def ex():
    return Explainer(rate, FRAME, **ROLES)


@pytest.fixture(scope="module")
def boosted():
    """A tree model on a table with levels and gaps, through its fast engine and as a bare function."""
    frame = FRAME.astype({"region": "category", "fuel": "category"})
    frame = frame.assign(
        density=frame["density"].mask(frame["age"] > 72), region=frame["region"].mask(frame["power"] == 4)
    )
    model = LGBMRegressor(objective="poisson", n_estimators=15, num_leaves=6, verbose=-1)
    model.fit(frame[FEATURES], frame["frequency"], sample_weight=frame["exposure"])
    return Explainer(model, frame, name="trees", **ROLES), Explainer(model.predict, frame, name="function", **ROLES)


CALLS = {
    "permutation": lambda ex: ex.permutation_importance(2, groups={"car": ["power", "fuel"]}, relative=True),
    "pd_importance": lambda ex: ex.pd_importance(60),
    "dependence": lambda ex: ex.partial_dependence("density", max_rows=200),
    "stratified": lambda ex: ex.partial_dependence("region", by="density", scale="link", max_rows=200),
    "two_features": lambda ex: ex.partial_dependence(["age", "density"], 10, max_rows=50),
    "ice": lambda ex: ex.ice("age", centre=True, by="region"),
    "two_feature_ice": lambda ex: ex.ice(["region", "age"], max_rows=5),
    "ale": lambda ex: ex.ale("density", max_rows=None),
    "ale_of_levels": lambda ex: ex.ale("region", scale="link", max_rows=None),
    "ceteris_paribus": lambda ex: ex.ceteris_paribus(FRAME.iloc[3]),
    "interactions": lambda ex: ex.interactions(60, scale="response", features=["age", "density"]),
    "surrogate": lambda ex: ex.surrogate(2, test=FRAME[:200]),
    "observed": lambda ex: ex.observed("density"),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_fast_engine_and_the_plain_one_agree_and_are_drawn_together(boosted, call):
    assert boosted[0].engine.method != boosted[1].engine.method == "plain"
    fast, plain = map(call, boosted)
    pd.testing.assert_frame_equal(fast.table.drop(columns="model"), plain.table.drop(columns="model"), atol=1e-9)
    figure = fast.plot(plain)
    texts = " ".join(text.get_text() for text in figure.findobj(lambda artist: hasattr(artist, "get_text")))
    assert "trees" in texts and "function" in texts
    assert to_png(figure, dpi=40).startswith(b"\x89PNG")


def test_tables_have_the_columns_of_the_csv_files_and_the_default_scales(ex):
    for result in (ex.partial_dependence("age"), ex.ale("age"), ex.ice("age"), ex.ceteris_paribus(FRAME.iloc[0])):
        assert list(result.table)[:10] == EFFECT_COLUMNS and set(result.table["scale"]) == {"response"}
    assert list(ex.permutation_importance().table)[:5] == ["model", "method", "feature", "value", "std_error"]
    assert list(ex.surrogate().table)[:5] == ["model", "rule", "prediction", "weight_share", "r2"]
    pairs = ex.interactions(100).table
    assert list(pairs) == ["model", "feature_1", "feature_2", "h2", "h_abs"]
    assert pairs.loc[pairs["h_abs"] > 0, ["feature_1", "feature_2"]].values.tolist() == [["power", "region"]]


def test_predictions_match_columns_by_name_and_take_new_levels(ex):
    rows = FRAME.iloc[:5, ::-1].assign(region="island")
    np.testing.assert_allclose(ex.predict(rows), rate(rows))
    np.testing.assert_allclose(ex.predict(rows.iloc[0], scale="link"), true_log_rate(rows)[:1])


def test_max_rows_none_is_every_row_and_the_default_is_what_the_engine_affords(ex):
    every = ex.partial_dependence("age", [20], max_rows=None)
    assert every.table["value"].item() == pytest.approx(
        np.average(rate(FRAME.assign(age=20)), weights=FRAME["exposure"])
    )
    assert ex.partial_dependence("age", [20]).rows == ex.engine.affordable_rows("effects") < every.rows


def test_a_count_with_exposure_equals_a_rate_with_weight(ex):
    counts = Explainer(rate, FRAME, FEATURES, "claims", exposure="exposure", family="poisson", per="unit")
    for call in (CALLS["permutation"], CALLS["observed"], Explainer.performance):
        pd.testing.assert_frame_equal(call(counts).table, call(ex).table)


def test_relative_importance_is_a_share_of_the_deviance(ex):
    deviance = mean_poisson_deviance(FRAME["frequency"], rate(FRAME), sample_weight=FRAME["exposure"])
    assert ex.performance().table.set_index("metric").loc["deviance", "value"] == pytest.approx(deviance)
    absolute, relative = (
        ex.permutation_importance(relative=each).table[["value", "std_error"]] for each in (False, True)
    )
    pd.testing.assert_frame_equal(relative, absolute / deviance)


def test_calibration_ranking_and_comparison(ex):
    for by in (None, "region"):
        cells = ex.calibration(by).table
        assert (cells["observed"] * cells["weight"]).sum() == pytest.approx(FRAME["claims"].sum())
    assert ex.lorenz().curve.iloc[-1].tolist() == [1, 1]
    assert ex.reliability().slope.lower < 1 < ex.reliability().slope.upper
    doubled = Explainer(lambda rows: 2 * rate(rows), FRAME, **ROLES)
    assert ex.compare(doubled).deviance.upper < 0 and ex.double_lift(doubled).far_share == 1
    with pytest.raises(InputError, match="different rows"):
        ex.compare(Explainer(rate, FRAME[:100], **ROLES))


def test_without_a_target_it_explains_but_does_not_score():
    ex = Explainer(true_log_rate, FRAME[FEATURES])
    assert ex.features == tuple(FEATURES)
    assert np.diff(ex.partial_dependence("density", [0, 1]).table["value"]) == pytest.approx(0.15)
    for method in (ex.performance, ex.permutation_importance):
        with pytest.raises(NotRun, match="no target"):
            method()


def test_a_forests_own_importances():
    X = FRAME[["age", "power", "density"]]
    forest = RandomForestRegressor(20, min_samples_leaf=5, random_state=0).fit(X, true_log_rate(FRAME))
    ex = Explainer(forest, X.assign(y=true_log_rate(FRAME)), target="y", family="gaussian")
    np.testing.assert_allclose(ex.split_importance().values, forest.feature_importances_, atol=0.005)
    assert sum(ex.split_importance("split_count").values) == sum(tree.get_n_leaves() - 1 for tree in forest)
    assert ex.out_of_bag_importance().baseline > ex.permutation_importance().baseline


def test_columns_may_be_named_by_numbers():
    X = pd.DataFrame(FRAME[["age", "power"]].to_numpy(float))
    ex = Explainer(LinearRegression().fit(X, 2 * X[0] - X[1]), X, features=[0, 1])
    np.testing.assert_allclose(ex.predict(X), 2 * X[0] - X[1], atol=1e-9)
    assert np.diff(ex.partial_dependence(1, [0, 1]).table["value"]) == pytest.approx(-1)


def test_dates_go_in_and_come_out_as_dates():
    frame = pd.DataFrame({"start": pd.date_range("2020-01-01", periods=800), "x": np.arange(800) % 3})
    ex = Explainer(lambda rows: rows["start"].dt.year + 0.0, frame)
    table = ex.partial_dependence("start", ["2020-05-01", "2021-05-01"]).table
    assert table[["x", "value"]].values.tolist() == [["2020-05-01", 2020], ["2021-05-01", 2021]]
    assert ex.surrogate(1).table["rule"][0] == "start is 2020-12-31 or earlier"


def test_the_table_is_not_changed(ex):
    frame = FRAME.copy()
    own = Explainer(rate, frame, **ROLES)
    for call in CALLS.values():
        call(own)
    pd.testing.assert_frame_equal(frame, FRAME)
    np.testing.assert_array_equal(own.sample.X, own.sample.schema.encode(FRAME))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ex: ex.partial_dependence("Age"), 'Did you mean "age"'),
        (lambda ex: ex.partial_dependence("age", scale="log"), "scale='log' is unknown"),
        (lambda ex: ex.partial_dependence("age", "power"), "two features go in one list"),
        (lambda ex: ex.partial_dependence("age", []), "is empty"),
        (lambda ex: ex.partial_dependence("age", ["old"]), "takes numbers"),
        (lambda ex: ex.partial_dependence("region", ["moon"]), 'no level "moon"'),
        (lambda ex: ex.partial_dependence(["age", "power"], [1, 2]), "one grid for each"),
        (lambda ex: ex.partial_dependence("age", by="age"), "given twice"),
        (lambda ex: ex.ice(["age", "power"], by="fuel"), "one feature and by="),
        (lambda ex: ex.ale("age", max_rows=0), "max_rows=0"),
        (lambda ex: ex.permutation_importance(loss="auc"), "loss='auc' is unknown"),
        (lambda ex: ex.ceteris_paribus(FRAME[:2]), "One row"),
        (lambda ex: ex.predict(FRAME.to_numpy()), "no names"),
        (lambda ex: ex.partial_dependence("age").plot(ex.partial_dependence("power")), "same features"),
        (lambda ex: Explainer(rate, FRAME, [*FEATURES, "claims"], "claims"), "also a feature"),
        (lambda ex: Explainer(rate, FRAME, FEATURES, wieght="exposure"), 'Did you mean "weight"'),
    ],
)
def test_bad_arguments_are_refused_with_a_remedy(ex, call, message):
    with pytest.raises(InputError, match=message):
        call(ex)
