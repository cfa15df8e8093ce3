"""What a fitted model records is used, and what it cannot record is asked for."""

import json

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from glum import GeneralizedLinearRegressor, GeneralizedLinearRegressorCV
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.samples import portfolio
from tests.studies import study_of
from xaireport import Explainer, InputError, load_model
from xaireport.models.trees.xgboost_document import parse

BOOK = portfolio(500)
BOOK["cost"] = np.exp(6 + 0.3 * BOOK["density"] + np.random.default_rng(0).normal(0, 0.3, 500))
X = BOOK[["age", "density"]]
COUNTS = {"target": "claims", "exposure": "exposure", "family": "poisson"}
COSTS = {"target": "cost", "family": "gamma"}
POISSON = sm.families.Poisson()
LOG_EXPOSURE = np.log(BOOK["exposure"])


def lgb():
    return lightgbm.LGBMRegressor(n_estimators=5, verbose=-1, n_jobs=1, min_data_per_group=5)


def xgb(**keys):
    return xgboost.XGBRegressor(n_estimators=8, max_depth=3, n_jobs=1, **keys)


def cats(**keys):
    return catboost.CatBoostRegressor(
        iterations=5, depth=2, verbose=0, thread_count=1, allow_writing_files=False, **keys
    )


def assert_predicts(model, expected, table=BOOK, **keys):
    assert_allclose(Explainer(model, table, **keys).predict(), expected, rtol=1e-5, atol=1e-6)


def assert_refused(model, message, table=BOOK, **keys):
    with pytest.raises(InputError, match=message):
        Explainer(model, table, **keys)


@pytest.mark.parametrize(
    ("left_side", "back"),
    [
        ("np.log(cost)", np.exp),
        ("np.log(cost + 1)", np.expm1),
        ("np.log10(Q('cost'))", lambda score: 10**score),
        ("I(cost ** 0.5)", np.square),
    ],
)
def test_a_transformed_left_side_is_taken_back_to_the_target(left_side, back):
    formula = f"{left_side} ~ density + fuel"
    for fitted in (
        smf.ols(formula, BOOK).fit(),
        GeneralizedLinearRegressor(formula=formula, drop_first=True).fit(BOOK),
    ):
        assert_predicts(load_model(fitted), back(fitted.predict(BOOK)), **COSTS)
        table = BOOK.assign(scaled=fitted.predict(BOOK) + BOOK["age"] / 100)
        assert_predicts(fitted, fitted.predict(BOOK), table, target="scaled", family="gaussian")


def test_a_left_side_that_cannot_be_undone_is_refused_and_a_rate_is_not():
    assert_refused(smf.ols("I(cost / 1000) ~ age", BOOK).fit(), "cannot be taken back", **COSTS)
    assert_refused(smf.glm("np.log(cost) ~ age", BOOK, family=POISSON).fit(), "cannot be taken back", **COSTS)
    rate = smf.glm("I(claims / exposure) ~ age", BOOK, family=POISSON, var_weights=BOOK["exposure"]).fit()
    assert_predicts(rate, rate.fittedvalues, **COUNTS)


def test_the_severity_of_a_product_is_taken_back_from_its_left_side():
    frequency = smf.glm("claims ~ age", BOOK, family=POISSON, exposure=BOOK["exposure"]).fit()
    severity = smf.ols("np.log(cost) ~ density", BOOK).fit()
    expected = frequency.fittedvalues / BOOK["exposure"] * np.exp(severity.fittedvalues)
    assert_predicts((frequency, severity), expected, target="cost", exposure="exposure", power=1.5)


@pytest.mark.parametrize(
    "make", [lgb, xgb, cats, HistGradientBoostingRegressor, LinearRegression, GeneralizedLinearRegressor]
)
def test_a_fit_to_the_logarithm_is_noticed_and_a_setting_takes_it_back(make):
    fitted = make().fit(X, np.log(BOOK["cost"]))
    for model, keys in ((fitted, {}), (fitted.predict, {"features": list(X)})):
        assert_refused(model, 'transform = "log"', **COSTS, **keys)
        assert_predicts(model, np.exp(fitted.predict(X)), transform="log", **COSTS, **keys)
    assert_predicts(fitted, fitted.predict(X), transform="none", **COSTS)


@pytest.mark.parametrize("given", [{"exposure": BOOK["exposure"]}, {"offset": LOG_EXPOSURE}])
def test_a_recorded_exposure_is_left_out_only_where_the_audit_puts_it_back(given):
    on_columns = sm.GLM(BOOK["claims"], sm.add_constant(X), POISSON, **given)
    for model in (smf.glm("claims ~ age", BOOK, family=POISSON, **given), on_columns):
        fitted = model.fit()
        rate = fitted.fittedvalues / BOOK["exposure"]
        assert_predicts(fitted, rate, **COUNTS)
        assert_predicts(fitted, rate, target="frequency", weight="exposure", family="poisson")
        assert_refused(fitted, 'as "exposure"', target="claims", family="poisson")
        assert_refused(fitted, 'as "exposure"', target="claims", weight="exposure", family="poisson")
        assert_refused(fitted, '"offset" is false', offset=False, **COUNTS)


def test_an_offset_that_is_more_than_the_exposure_is_refused():
    offset = LOG_EXPOSURE + np.log(np.where(BOOK["fuel"] == "diesel", 2, 1))
    on_formula = smf.glm("claims ~ age", BOOK, family=POISSON, offset=offset).fit()
    assert_refused(on_formula, "alone", offset=True, **COUNTS)
    assert_refused(on_formula, "records an offset")
    assert_refused(sm.Poisson(BOOK["claims"], X, offset=offset).fit(disp=0), "records an offset", **COUNTS)
    in_days = smf.glm("claims ~ age", BOOK, family=POISSON, exposure=365 * BOOK["exposure"]).fit()
    assert_refused(in_days, "alone", **COUNTS)
    ignores_it = smf.glm("claims ~ age", BOOK, family=POISSON).fit()
    assert_refused(ignores_it, "without an offset", **COUNTS)
    assert_refused(ignores_it, '"offset" is true', offset=True, **COUNTS)


def test_a_fit_to_whole_rows_outcomes_is_not_taken_for_a_rate():
    for fitted in (
        lgb().fit(X, BOOK["claims"]),
        GeneralizedLinearRegressor(family="poisson").fit(X, BOOK["claims"]),
    ):
        assert_refused(fitted, 'per = "unit"', **COUNTS)
        assert_predicts(fitted, fitted.predict(X), per="unit", **COUNTS)


def test_a_constant_offset_joins_the_intercept():
    table = BOOK.assign(y=1 * (BOOK["claims"] > 0))
    fitted = smf.glm("y ~ age", table, family=sm.families.Binomial(), offset=np.full(500, 1.5)).fit()
    assert_predicts(fitted, fitted.fittedvalues, table, target="y")
    assert_predicts(fitted, 1 - fitted.fittedvalues, table, target="y", positive=0)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: make_pipeline(StandardScaler(with_mean=False, with_std=False), inner),
        lambda inner: make_pipeline(
            "passthrough", make_pipeline(StandardScaler(with_mean=False, with_std=False), FrozenEstimator(inner))
        ),
        make_pipeline,
        FrozenEstimator,
    ],
)
def test_an_offset_reaches_xgboost_inside_a_wrapper(wrap):
    inner = xgb(objective="count:poisson").fit(X.to_numpy(), BOOK["claims"], base_margin=LOG_EXPOSURE)
    wrapper, keys = wrap(inner), {**COUNTS, "features": list(X)}
    if len(getattr(wrapper, "steps", ())) > 1:
        # "passthrough" hands the table on with its column names.
        scaler, rows = (wrapper[-1][0], X) if wrapper[0] == "passthrough" else (wrapper[0], X.to_numpy())
        scaler.fit(rows)
    expected = inner.predict(X.to_numpy(), base_margin=LOG_EXPOSURE) / BOOK["exposure"]
    assert_refused(load_model(wrapper, features=list(X)), "offset = true", **keys)
    assert_predicts(load_model(wrapper, features=list(X)), expected, offset=True, **keys)


def test_an_offset_is_noticed_in_an_audit_of_rates():
    keys = {"target": "frequency", "weight": "exposure", "family": "poisson"}
    fitted = xgb(objective="count:poisson", learning_rate=1).fit(X, BOOK["claims"], base_margin=LOG_EXPOSURE)
    assert_refused(fitted, "offset = true", **keys)
    assert_predicts(fitted, fitted.predict(X, base_margin=np.zeros(500)), offset=True, **keys)
    weighted = xgb(objective="count:poisson").fit(X, BOOK["frequency"], sample_weight=BOOK["exposure"])
    assert_predicts(weighted, weighted.predict(X), **keys)


def test_a_search_is_read_as_its_best_estimator():
    search = GridSearchCV(xgb(objective="count:poisson"), {"max_depth": [2]}, cv=2)
    search.fit(X, BOOK["claims"], base_margin=LOG_EXPOSURE)
    explainer = Explainer(search, BOOK, offset=True, **COUNTS)
    assert explainer.engine.method == "tree"
    assert_allclose(explainer.predict(), search.best_estimator_.predict(X, base_margin=np.zeros(500)), rtol=1e-5)


def test_a_custom_objective_needs_its_link():
    def poisson(y, score):
        return np.exp(score) - y, np.exp(score)

    fitted, keys = xgb(objective=poisson).fit(X, BOOK["claims"]), {"target": "claims", "family": "poisson"}
    wrapped = make_pipeline(StandardScaler(), lgb().set_params(objective=poisson)).fit(X, BOOK["claims"])
    for model, own in ((fitted, fitted), (fitted.get_booster(), fitted), (wrapped, wrapped)):
        assert_refused(model, "Set link", **keys)
        assert_predicts(model, np.exp(own.predict(X)), link="log", **keys)


@pytest.mark.parametrize("marker", [-999, -1, 9999])
def test_a_missing_marker_that_a_booster_forgot_is_asked_for(marker):
    table = X.assign(age=X["age"].mask(BOOK["density"] > 0.5, marker), density=X["density"].round())
    table["age"] = table["age"].mask((BOOK.index % 9 == 0), marker)
    y = BOOK["age"].mask(table["age"] == marker, 50)
    fitted = xgb(missing=marker).fit(table, y)
    assert_predicts(fitted, fitted.predict(table), table)
    assert_refused(fitted.get_booster(), f"missing = {marker} ", table)
    assert_predicts(fitted.get_booster(), fitted.predict(table), table, missing=marker)
    plain = xgb().fit(table, y)
    assert_predicts(plain, plain.predict(table), table)
    assert_predicts(plain.get_booster(), plain.predict(table), table, missing=np.nan)


@pytest.mark.parametrize("method", ["hist", "approx", "exact"])
@pytest.mark.parametrize("seed", range(4))
def test_a_sparse_fit_is_asked_about_and_a_dense_one_is_not(seed, method):
    rng = np.random.default_rng(seed)
    columns = {
        "flag": rng.integers(0, 2, 400),
        "count": rng.poisson(1, 400),
        "amount": rng.normal(size=400).round(1),
    }
    table = pd.DataFrame(columns, dtype=float)[[list(columns), ["flag"], ["count"], ["amount"]][seed]]
    y = (table == 0).sum(axis=1) + table.sum(axis=1) / 2 + rng.normal(size=400) / 4
    keys, matrix = {"table": table, "features": list(table)}, sparse.csr_matrix(table.to_numpy())
    dense, fitted = xgb(tree_method=method).fit(table.to_numpy(), y), xgb(tree_method=method).fit(matrix, y)
    assert_predicts(dense.get_booster(), dense.predict(table.to_numpy()), **keys)
    assert_predicts(fitted, fitted.predict(matrix), missing=0, **keys)
    if not np.allclose(fitted.predict(matrix), fitted.predict(table.to_numpy())):
        assert_refused(fitted, "missing = 0", **keys)


def test_a_sparse_fit_inside_a_calibrator_is_asked_about():
    table = pd.get_dummies(BOOK["region"], dtype=float)
    matrix, y = sparse.csr_matrix(table.to_numpy()), (BOOK["region"] == "city") ^ (BOOK.index % 5 == 0)
    fitted = CalibratedClassifierCV(xgboost.XGBClassifier(n_estimators=3, n_jobs=1), cv=2).fit(matrix, y)
    assert_refused(fitted, "missing = 0", table, features=list(table))
    assert_predicts(fitted, fitted.predict_proba(matrix)[:, 1], table, features=list(table), missing=0)


def test_catboost_asks_what_a_missing_level_was_filled_with():
    table = BOOK[["age", "region"]].assign(region=BOOK["region"].mask(BOOK["density"] > 0.5))
    fitted = cats(cat_features=["region"]).fit(table.fillna("Unknown"), BOOK["density"])
    assert_refused(fitted, "missing = ", table)
    assert_predicts(fitted, fitted.predict(table.fillna("Unknown")), table, missing="Unknown")


@pytest.mark.parametrize("seed", range(12))
def test_each_list_of_levels_finds_its_column(seed):
    rng, columns, declared = np.random.default_rng(seed), {}, []
    for name in "abcd":
        codes, kind = rng.integers(0, rng.integers(2, 6), 300), rng.choice(["number", "text", "amounts"])
        levels = list("uvwxyz") if kind == "text" else [0, 250, 500, 1000, 2500, 5000]
        ordered = bool(rng.integers(2))
        columns[name] = codes if kind == "number" else pd.Categorical.from_codes(codes, levels, ordered)
        declared += [] if ordered else [name]
    table = pd.DataFrame(columns)
    y = sum(rng.normal(size=6)[pd.factorize(table[name])[0]] for name in table)
    fitted = lgb().fit(table, y, categorical_feature=declared)
    assert_predicts(fitted, fitted.predict(table), pd.DataFrame(table.to_dict("list")))


def test_a_guess_at_the_lists_is_not_used_on_rows_that_contradict_it():
    table = pd.DataFrame(
        {"kids": BOOK.index % 3, "excess": pd.Categorical(BOOK.index % 2 * 250, [0, 250, 500], True)}
    )
    with pytest.raises(InputError, match='which of "kids", "excess" has levels'):
        load_model(lgb().fit(table, np.arange(500) % 6)).predict(table)


def test_the_levels_of_xgboost_3_5_are_read():
    fitted = xgb(enable_categorical=True).fit(BOOK[["age", "region"]].astype({"region": "category"}), BOOK["cost"])
    document = json.loads(fitted.get_booster().save_raw("json")) | {"version": [3, 5, 0]}
    for each in document["learner"]["gradient_booster"]["model"]["cats"]["enc"]:
        if "values" in each:
            each["utf8_bytes"] = each.pop("values")
    assert parse(json.dumps(document).encode()).levels == {1: ["city", "coast", "hills", "plain"]}


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: lgb().fit(X, y),
        lambda X, y: xgb().fit(X, y),
        lambda X, y: cats().fit(X, y),
        lambda X, y: GeneralizedLinearRegressor().fit(X, y),
        lambda X, y: sm.OLS(y, X).fit(),
        lambda X, y: LinearRegression().fit(X, y),
    ],
)
@pytest.mark.parametrize("names", [[0, 1, 2], ["x0", "x1", "x2"], ["f0", "f1", "f2"], ["a b", "c_d e", "f"]])
def test_names_that_a_library_made_up_are_never_taken_for_the_tables(fit, names):
    table = BOOK[["age", "power", "density"]].set_axis(names, axis="columns")
    for read in (names[:2], names[::-2]):
        for given in (table[read], table[read].to_numpy()):
            fitted = fit(given, BOOK["cost"].to_numpy() + 20 * table[read[0]].to_numpy())
            assert_predicts(load_model(fitted, features=read), fitted.predict(given), table)
            try:
                assert_predicts(fitted, fitted.predict(given), table)
            except InputError as error:
                assert '"features"' in str(error)
                assert isinstance(given, np.ndarray) or names[0] == 0


def test_an_underscore_that_two_columns_could_have_given_is_asked_about():
    table = pd.DataFrame({"a b": BOOK["age"], "a_b": BOOK["power"]})
    fitted = lgb().fit(table[["a b"]], BOOK["cost"])
    assert_refused(fitted, "could be any of", table)
    assert_predicts(fitted, fitted.predict(table[["a b"]]), table, features=["a b"])


def test_clustered_errors_keep_their_degrees_of_freedom():
    options = {"cov_type": "cluster", "cov_kwds": {"groups": BOOK["age"] // 10}, "use_t": True}
    fitted = smf.ols("cost ~ density + age", BOOK).fit(**options)
    table = Explainer(fitted, BOOK, target="cost", family="gaussian").coefficients().table
    assert_allclose(table["p_value"], fitted.pvalues)


def test_unusual_glms_are_read():
    searched = GeneralizedLinearRegressorCV(family="poisson", l1_ratio=1, n_alphas=3, cv=2).fit(X, BOOK["claims"])
    assert_predicts(searched, searched.predict(X))
    table = BOOK.assign(start=pd.Timestamp("2020-01-01") + pd.to_timedelta(BOOK["age"], unit="D"))
    dated = smf.ols("cost ~ density + start.dt.is_month_start", table).fit()
    assert_predicts(dated, dated.fittedvalues, table)
    emptied = sm.OLS(BOOK["cost"], sm.add_constant(X)).fit()
    expected = emptied.fittedvalues
    emptied.remove_data()
    assert_predicts(emptied, expected, features=list(X))


@pytest.mark.parametrize(
    ("make", "moved"),
    [
        (lambda: HistGradientBoostingRegressor(max_iter=3), "trees.sklearn_model._encoded_levels"),
        (lambda: HistGradientBoostingRegressor(max_iter=3), "trees.sklearn_model._read_predictor"),
        (lgb, "trees.lightgbm_model.parse"),
        (xgb, "trees.xgboost_model.parse"),
        (GeneralizedLinearRegressor, "linear.glum_model._table_columns"),
        (lambda: GeneralizedLinearRegressor(formula="density + age"), "linear.glum_model.formulaic_columns"),
        (None, "linear.statsmodels_model._patsy_columns"),
    ],
)
def test_the_plain_engine_takes_over_when_a_library_moves_its_insides(make, moved, monkeypatch):
    fitted = make().fit(X, BOOK["cost"]) if make else smf.ols("cost ~ np.log(age) + density", BOOK).fit()
    monkeypatch.setattr(f"xaireport.models.{moved}", lambda inner, *_: inner.moved_elsewhere)
    booster = fitted.get_booster() if make is xgb else fitted.booster_ if make is lgb else fitted
    for model in {id(each): each for each in (fitted, booster)}.values():
        explainer = Explainer(model, BOOK, list(X))
        assert explainer.engine.method == "plain"
        assert_allclose(explainer.predict(), fitted.predict(X), rtol=1e-6)


@pytest.mark.parametrize(
    ("make", "keys"),
    [
        (PoissonRegressor, {"offset": True}),
        (PoissonRegressor, {"transform": "log"}),
        (PoissonRegressor, {"missing": -1}),
        (lgb, {"missing": -1}),
        (lgb, {"classes": [0, 1]}),
        (cats, {"missing": "nan"}),
        (GeneralizedLinearRegressor, {"per": "row"}),
        (lambda: VotingRegressor([("x", xgb(objective="count:poisson"))]), {"offset": True, "link": "log"}),
    ],
)
def test_a_setting_that_would_have_no_effect_is_refused(make, keys):
    assert_refused(make().fit(X, BOOK["claims"]), f'"{next(iter(keys))}"', **COUNTS, **keys)


@pytest.mark.parametrize(
    "keys", [{"link": "log"}, {"codes": {"fuel": {"diesel": 1}}}, {"offset": True}, {"per": "row"}]
)
def test_a_column_of_scores_takes_no_setting_that_it_would_ignore(keys):
    with pytest.raises(InputError, match=next(iter(keys))):
        study_of(
            BOOK, {"m": {"predictions": "frequency", **keys}}, features=list(X), split={"holdout": "all"}, **COSTS
        )


def test_an_explainer_takes_no_key_that_names_another_model():
    assert_refused(np.sum, 'no keyword "fit"', fit="glm")
