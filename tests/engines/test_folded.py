"""Pipelines, calibrators, CatBoost and boosting machines on the fast engines, against their own predictions."""

import pickle
from itertools import product
from math import factorial

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from glum import GeneralizedLinearRegressor
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from optbinning import BinningProcess
from scipy.special import logit
from sklearn import preprocessing as pre
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline, make_union

from tests.samples import FEATURES, portfolio, sample_of, true_log_rate
from xaireport import InputError, load_model
from xaireport.analysis.attribution.shap import budget
from xaireport.analysis.attribution.shap_interactions import interaction_values
from xaireport.api.keywords import request_from
from xaireport.engines.base import Engine
from xaireport.engines.choice import engine_for
from xaireport.engines.combinations import TableEngine
from xaireport.engines.sourced import by_factor
from xaireport.models.base import ModelContext
from xaireport.models.loading import adopt
from xaireport.pipeline.prepare import prepare
from xaireport.pipeline.steps.cases import shap_summary
from xaireport.spec.models import ModelSpec

pytestmark = pytest.mark.filterwarnings(
    "ignore:Missing values detected", "ignore:Setting an item of incompatible dtype:Warning"
)

NUMBERS, LEVELS = FEATURES[:3], FEATURES[3:]
FRAME = portfolio(600)
FRAME["y"] = np.exp(true_log_rate(FRAME) + np.random.default_rng(0).normal(0, 0.2, len(FRAME)))
FRAME["event"] = (FRAME["y"] > FRAME["y"].median()).astype(int)
FRAME["density"] = FRAME["density"].mask(FRAME.index % 9 == 0)
TABLE, SAMPLE = FRAME[FEATURES], sample_of(FRAME, FEATURES, "y", "exposure")


def columns(numbers, levels=None, **options):
    return make_column_transformer((numbers, NUMBERS), (levels or one_hot(), LEVELS), **options)


def one_hot(**options):
    return pre.OneHotEncoder(handle_unknown="ignore", **options)


def filled(*steps):
    return make_pipeline(SimpleImputer(add_indicator=True), *steps)


def function(work):
    return pre.FunctionTransformer(work)


def boosted(kind=lightgbm.LGBMRegressor, **options):
    return kind(n_estimators=12, num_leaves=8, min_child_samples=5, verbose=-1, n_jobs=1, **options)


def xgboosted(kind=xgboost.XGBRegressor, **options):
    return kind(n_estimators=10, max_depth=4, n_jobs=1, **options)


def catboosted(kind=catboost.CatBoostRegressor, **options):
    return kind(20, 0.3, 4, thread_count=1, verbose=0, allow_writing_files=False, **options)


def combining(**options):
    model = catboosted(cat_features=LEVELS, max_ctr_complexity=4, one_hot_max_size=1, **options)
    return model.fit(TABLE, FRAME["y"] + 3 * ((TABLE["region"] < "d") == (TABLE["fuel"] == "diesel")))


def machine(kind=ExplainableBoostingRegressor, **options):
    rounds = {"max_rounds": 20, "smoothing_rounds": 0, "interaction_smoothing_rounds": 0}
    return kind(interactions=[(1, 3), (0, 2)], outer_bags=1, n_jobs=1, **rounds, **options)


def calibrated(model, method="sigmoid", ensemble=False):
    return CalibratedClassifierCV(model, method=method, cv=2, ensemble=ensemble)


def tidied(rows):
    rows = rows.assign(log_age=np.log(rows["age"]), young=lambda each: np.where(each.age < 25, 1, 0))
    rows["density"] = rows["density"].fillna(0).clip(-1, 1)
    return rows.drop(columns="age")


class Capped(TransformerMixin, BaseEstimator):
    def fit(self, rows, y=None):
        self.caps_ = rows.quantile(0.9).to_dict()
        return self

    def transform(self, rows):
        rows = rows.copy()
        for name, cap in self.caps_.items():
            rows[name] = np.minimum(rows[name], cap)
        return rows


class RowScaler(pre.StandardScaler):
    def transform(self, rows):
        return super().transform(rows) * np.where(np.asarray(rows)[:, :1] == 1000, 2, 1)


class CappedTrees(lightgbm.LGBMRegressor):
    def predict(self, rows):
        return np.minimum(super().predict(rows), 1000)


def guarded_rule(rows):
    try:
        return rows.assign(power=rows["power"].where(rows["age"].to_numpy() != 1000, 0))
    except Exception:
        return rows


def rare_rule(rows):
    """Mixes two columns only for values that no row has, so that no trial on rows could show it."""
    return rows.assign(power=np.where(rows["age"] == 1000, 0, rows["power"]))


def hidden_rule(rows):
    rows = rows.copy()
    rows.loc[rows["age"] == 1000, "power"] = 0
    return rows


TREES = {
    "one-hot": lambda: make_pipeline(columns("passthrough"), boosted(objective="poisson")),
    "strict one-hot": lambda: make_pipeline(columns("passthrough", pre.OneHotEncoder(drop="first")), boosted()),
    "sparse into XGBoost": lambda: make_pipeline(columns(filled(), sparse_threshold=1), xgboosted()),
    "XGBoost classifier": lambda: make_pipeline(columns("passthrough"), xgboosted(xgboost.XGBClassifier)),
    "splines": lambda: make_pipeline(columns(filled(pre.SplineTransformer())), boosted()),
    "target encoder": lambda: make_pipeline(
        columns(filled(pre.QuantileTransformer(n_quantiles=50)), pre.TargetEncoder()),
        GradientBoostingRegressor(n_estimators=8),
    ),
    "codes as categories": lambda: make_pipeline(
        columns(pre.PowerTransformer(), pre.OrdinalEncoder()),
        HistGradientBoostingRegressor(max_iter=8, categorical_features=[3, 4]),
    ),
    "pandas categories": lambda: make_pipeline(
        columns(pre.StandardScaler(), function(lambda rows: rows.astype(KINDS))).set_output(transform="pandas"),
        boosted(min_data_per_group=5),
    ),
    "selection": lambda: make_pipeline(
        columns(filled()), pre.MinMaxScaler(), SelectKBest(f_regression, k=6), boosted()
    ),
    "own function": lambda: make_pipeline(
        function(tidied), make_column_transformer((one_hot(), LEVELS), remainder="passthrough"), boosted()
    ),
    "picked from an array": lambda: make_pipeline(
        columns(filled(function(lambda X: np.column_stack([X[:, [1, 0]][:, 0], X[:, 2]])))), boosted()
    ),
    "own class": lambda: make_pipeline(columns(Capped()), boosted()),
    "search": lambda: GridSearchCV(make_pipeline(columns(filled()), Ridge()), {"ridge": [boosted()]}, cv=2),
    "log target": lambda: TransformedTargetRegressor(
        make_pipeline(columns("passthrough"), boosted()), func=np.log, inverse_func=np.exp
    ),
    "calibrated forest": lambda: calibrated(
        make_pipeline(columns(filled()), RandomForestClassifier(4, max_depth=5))
    ),
    "calibrated last step": lambda: make_pipeline(columns(filled()), calibrated(boosted(lightgbm.LGBMClassifier))),
    "CatBoost": lambda: catboosted(cat_features=LEVELS, loss_function="Poisson", nan_mode="Max"),
    "CatBoost classifier": lambda: catboosted(catboost.CatBoostClassifier, cat_features=LEVELS, one_hot_max_size=9),
    "CatBoost by depth": lambda: make_pipeline(columns("passthrough"), catboosted(grow_policy="Depthwise")),
}
KINDS = {name: pd.CategoricalDtype(sorted(set(TABLE[name]))) for name in LEVELS}
TERMS = {
    "splines and GLM": lambda: make_pipeline(
        columns(filled(pre.SplineTransformer())), PoissonRegressor(alpha=0.01)
    ),
    "sparse bins": lambda: make_pipeline(
        columns(make_pipeline(SimpleImputer(), pre.KBinsDiscretizer(4, strategy="uniform")), sparse_threshold=1),
        LogisticRegression(),
    ),
    "weights of evidence": lambda: make_pipeline(BinningProcess(FEATURES), LogisticRegression()),
    "union": lambda: make_pipeline(
        columns(filled(make_union(pre.StandardScaler(), pre.Binarizer(threshold=7)), function(np.tanh))), Ridge()
    ),
    "powers of one column": lambda: make_pipeline(
        make_column_transformer((pre.PolynomialFeatures(2), ["power"]), (one_hot(), LEVELS)), Ridge()
    ),
    "glum": lambda: make_pipeline(columns(filled()), GeneralizedLinearRegressor(family="gamma", alpha=0.01)),
    "glum on categories": lambda: make_pipeline(
        columns(filled(), function(lambda rows: rows.astype(KINDS))).set_output(transform="pandas"),
        GeneralizedLinearRegressor(alpha=0.01),
    ),
    "temperature": lambda: calibrated(
        make_pipeline(columns(filled()), LogisticRegression(max_iter=900)), "temperature"
    ),
    "boosting machine": lambda: machine(objective="rmse_log"),
    "boosting machine for events": lambda: machine(ExplainableBoostingClassifier),
}
PLAIN = {
    "PCA is not known": lambda: make_pipeline(columns(filled(PCA(2))), boosted()),
    "Normalizer is not known": lambda: make_pipeline(columns(filled(pre.Normalizer())), Ridge()),
    "KNNImputer is not known": lambda: make_pipeline(columns(KNNImputer()), Ridge()),
    "RowScaler is not known": lambda: make_pipeline(columns(RowScaler()), boosted()),
    "PolynomialFeatures combines": lambda: make_pipeline(columns(filled(pre.PolynomialFeatures())), boosted()),
    "a function combines": lambda: make_pipeline(columns(function(rare_rule)), boosted()),
    "FunctionTransformer is not known": lambda: make_pipeline(columns(function(hidden_rule)), boosted()),
    "KNeighborsRegressor, is no tree": lambda: make_pipeline(columns(filled()), KNeighborsRegressor()),
    "FunctionTransformer is not": lambda: make_pipeline(columns(function(guarded_rule)), boosted()),
    "CappedTrees, is no tree": lambda: make_pipeline(columns(filled()), boosted(CappedTrees)),
    "Isotonic": lambda: make_pipeline(columns(filled()), calibrated(boosted(lightgbm.LGBMClassifier), "isotonic")),
    "of 2 models": lambda: make_pipeline(
        columns(filled()), calibrated(LogisticRegression(max_iter=900), ensemble=True)
    ),
}


def fitted(make):
    model = make()
    return model.fit(TABLE, FRAME["event" if hasattr(model, "predict_proba") else "y"])


def own_scores(model, link, rows):
    if hasattr(model, "predict_proba"):
        shares = model.predict_proba(rows)[:, 1].astype(float)
        return logit(shares) if link.name == "logit" else shares
    return link.forward(model.predict(rows).astype(float))


def shapley_by_definition(score, rows, background, weight):
    """Every hybrid of the user's own table is scored, and every subset weighed."""
    count = rows.shape[1]
    subsets = np.array(list(product([False, True], repeat=count)))
    own, subset, other = np.indices((len(rows), len(subsets), len(background))).reshape(3, -1)
    both = pd.concat([rows, background])
    hybrids = {
        name: both[name].array[np.where(subsets[subset, j], own, len(rows) + other)] for j, name in enumerate(rows)
    }
    worth = np.average(score(pd.DataFrame(hybrids)).reshape(len(rows), len(subsets), -1), axis=2, weights=weight)
    share = np.array([factorial(size) * factorial(count - size - 1) / factorial(count) for size in range(count)])
    values = np.zeros(rows.shape)
    for j in range(count):
        without = np.flatnonzero(~subsets[:, j])
        values[:, j] = (worth[:, without + 2 ** (count - 1 - j)] - worth[:, without]) @ share[
            subsets[without].sum(1)
        ]
    return values


@pytest.mark.parametrize("name", [*TREES, *TERMS])
def test_a_folded_model_has_its_own_predictions_and_shapley_values(name):
    model = fitted((TREES | TERMS)[name])
    engine = engine_for(load_model(model), SAMPLE)
    assert (engine.method, engine.note) == ("tree" if name in TREES else "terms", None)

    def score(rows):
        return own_scores(model, engine.model.link, rows)

    np.testing.assert_allclose(engine.predict(SAMPLE.X), score(TABLE), atol=1e-5)
    background = SAMPLE.take(np.arange(5, 20))
    expected = shapley_by_definition(score, TABLE[:5], TABLE[5:20], background.weight)
    np.testing.assert_allclose(engine.shap_interventional(SAMPLE.X[:5], background)[0], expected, atol=1e-5)
    np.testing.assert_allclose(engine.shap_interactions(SAMPLE.X[:5], background)[0].sum(2), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["splines", "sparse into XGBoost", "CatBoost", "union", "boosting machine"])
def test_every_question_gets_the_plain_engines_answer_also_at_values_that_no_row_has(name):
    engine = pickle.loads(pickle.dumps(engine_for(load_model(fitted((TREES | TERMS)[name])), SAMPLE)))
    plain, few = Engine(engine.model, engine.schema), SAMPLE.take(np.arange(30))
    points = np.array([[2, 17.5], [0, 44.25], [np.nan, 140]])[: 2 if name == "CatBoost" else 3]
    for ask in (
        lambda each: each.ice(few.X, (3, 0), points),
        lambda each: each.partial_dependence(few, (0,), points[:, 1:], "response"),
        lambda each: each.dependence_at_rows(few, [(1,), (1, 3), (0, 2)]),
        lambda each: list(each.permuted(few.X, [((0, 3), np.arange(30)[::-1])])),
    ):
        np.testing.assert_allclose(ask(engine), ask(plain), atol=1e-5)


@pytest.mark.parametrize("reason", PLAIN)
def test_what_mixes_columns_or_bends_the_scale_stays_on_the_plain_engine_with_its_reason(reason):
    engine = engine_for(load_model(fitted(PLAIN[reason])), SAMPLE)
    assert engine.method == "plain"
    assert reason in engine.note


def test_the_first_class_can_be_the_event():
    forest = make_pipeline(columns(filled()), RandomForestClassifier(3, max_depth=4))
    for model in (fitted(lambda: forest), fitted(TERMS["sparse bins"]), fitted(TREES["CatBoost classifier"])):
        engine = engine_for(load_model(model, classes=[0, 1]), SAMPLE)
        turned = engine_for(adopt(model, ModelSpec(classes=(1, 0)), ModelContext(positive="1")), SAMPLE)
        assert turned.method == engine.method != "plain"
        np.testing.assert_allclose(turned.predict(SAMPLE.X, "response"), model.predict_proba(TABLE)[:, 0])


@pytest.mark.parametrize("last", [boosted, Ridge])
def test_a_model_of_whole_rows_is_folded_at_an_exposure_of_one(last):
    table = FRAME[[*FEATURES, "exposure"]]
    steps = make_column_transformer((one_hot(), LEVELS), remainder=SimpleImputer())
    model = make_pipeline(steps, last()).fit(table, FRAME["y"] * FRAME["exposure"])
    engine = engine_for(adopt(model, ModelSpec(per="row"), ModelContext(exposure="exposure")), SAMPLE)
    assert engine.method != "plain"
    np.testing.assert_allclose(engine.predict(SAMPLE.X), model.predict(table.assign(exposure=1.0)))


def test_an_offset_of_xgboost_is_left_out():
    model = make_pipeline(columns("passthrough"), xgboosted(objective="count:poisson"))
    model.fit(TABLE, FRAME["claims"], xgbregressor__base_margin=np.log(FRAME["exposure"]))
    engine = engine_for(load_model(model, offset=True), SAMPLE)
    assert engine.method == "tree"
    own = model[-1].predict(model[0].transform(TABLE), base_margin=np.zeros(len(TABLE)))
    np.testing.assert_allclose(engine.predict(SAMPLE.X, "response"), own, rtol=1e-5)


def test_a_gap_that_the_encoder_refuses_is_refused_by_the_fast_engine_too():
    engine = engine_for(load_model(fitted(TREES["strict one-hot"])), SAMPLE)
    with pytest.raises(InputError, match="unknown categories"):
        engine.ice(SAMPLE.X[:3], (3,), np.array([[np.nan]]))


@pytest.mark.parametrize(("loss", "gaps"), [("Poisson", "Min"), ("RMSE", "Max")])
def test_catboost_is_exact_where_its_statistics_combine_features(loss, gaps):
    model = combining(loss_function=loss, nan_mode=gaps)
    engine = pickle.loads(pickle.dumps(engine_for(load_model(model), SAMPLE)))
    assert isinstance(engine, TableEngine)

    def score(rows):
        return model.predict(rows, prediction_type="RawFormulaVal")

    np.testing.assert_allclose(engine.predict(SAMPLE.X), score(TABLE), atol=1e-9)
    plain, X, background = Engine(engine.model, engine.schema), SAMPLE.X[:9], SAMPLE.take(np.arange(9, 30))
    expected = shapley_by_definition(score, TABLE[:9], TABLE[9:30], background.weight)
    np.testing.assert_allclose(engine.shap_interventional(X, background)[0], expected, atol=1e-9)
    for ask in (
        lambda each: interaction_values(each, X, background, list).values,
        lambda each: each.dependence_at_rows(background, [(1,), (1, 3), (0, 2)]),
        lambda each: each.partial_dependence(background, (3, 0), np.array([[2, 17.5], [np.nan, 44.25]])),
    ):
        np.testing.assert_allclose(ask(engine), ask(plain), atol=1e-9)


def test_combinations_of_too_many_levels_get_catboosts_own_values(monkeypatch):
    monkeypatch.setattr("xaireport.engines.split_tables._MOST_ASKED_ROWS", 10)
    model = combining()
    engine = engine_for(load_model(model), SAMPLE)
    assert (engine.method, budget(engine, SAMPLE, "tree_path").rows) == ("plain", 2000)
    assert "CatBoost's own" in engine.note
    own = model.get_feature_importance(catboost.Pool(TABLE, cat_features=LEVELS), type="ShapValues")
    values, baseline = engine.shap_tree_path(SAMPLE.X)
    np.testing.assert_allclose(np.column_stack([values, np.full(len(own), baseline)]), own, atol=1e-9)


def test_tree_path_values_are_catboosts_own():
    model = fitted(lambda: catboosted(cat_features=LEVELS))
    own = model.get_feature_importance(catboost.Pool(TABLE, cat_features=LEVELS), type="ShapValues")
    values, baseline = engine_for(load_model(model), SAMPLE).shap_tree_path(SAMPLE.X)
    np.testing.assert_allclose(values.sum(1) + baseline, own.sum(1), atol=1e-9)
    assert baseline == pytest.approx(own[0, -1])


def test_a_feature_with_many_levels_stays_one_column_for_the_trees(monkeypatch):
    monkeypatch.setattr("xaireport.engines.folded._MOST_MERGED_CELLS", 0)
    table = TABLE.assign(region=(FRAME["y"].rank() // 6).map("zone {:.0f}".format))
    model = make_pipeline(columns("passthrough"), xgboosted()).fit(table, np.sin(FRAME["y"].rank() // 6))
    sample = sample_of(table, FEATURES)
    engine = engine_for(load_model(model), sample)
    assert len(engine._inner.schema) <= len(FEATURES) + 1
    np.testing.assert_allclose(engine.predict(sample.X), model.predict(table), atol=1e-5)


def summary_of(model, **settings):
    keywords = {"target": "y", "family": "gaussian", "features": FEATURES, "split": {"column": "split"}}
    keywords["analysis"] = {"add_challengers": False, **settings.pop("analysis", {})}
    study = prepare(request_from(None, FRAME, {"m": model}, keywords | settings))
    return next(shap_summary(study, "m"))


def test_an_audit_asks_catboost_only_where_it_must_and_no_method_is_chosen(monkeypatch):
    model = combining()
    assert summary_of(model).basis.means == "structure"
    monkeypatch.setattr("xaireport.engines.split_tables._MOST_ASKED_ROWS", 10)
    assert summary_of(model).basis.means == "library"
    assert summary_of(model, analysis={"shap_method": "interventional", "shap_rows": 30}).basis.means == "subsets"


@pytest.mark.parametrize("last", [boosted(), Ridge(), catboosted(cat_features=["region", "band"])])
def test_a_band_is_credited_to_its_source(last):
    frame = FRAME.assign(band=np.where(FRAME["age"] < 30, "young", "old"))
    names, encoded = (
        ["age", "power", "region", "band"],
        make_column_transformer((one_hot(), [2, 3]), remainder=Capped()),
    )
    model = (last if "CatBoost" in repr(last) else make_pipeline(encoded, last)).fit(frame[names], frame["y"])
    keywords = {"target": "y", "family": "gaussian", "features": names, "split": {"column": "split"}}
    keywords |= {"columns": {"band": {"from": "age"}}, "analysis": {"add_challengers": False}}
    engine = by_factor(prepare(request_from(None, frame, {"m": model}, keywords)).entries["m"].engine)
    assert engine.method != "plain"
    sample = sample_of(frame[:25], names[:3], weight="exposure", schema=engine.schema)

    def score(rows):
        return model.predict(rows.assign(band=np.where(rows["age"] < 30, "young", "old")))

    expected = shapley_by_definition(score, frame[names[:3]][:5], frame[names[:3]][:25], sample.weight)
    np.testing.assert_allclose(engine.shap_interventional(sample.X[:5], sample)[0], expected, atol=1e-9)
