"""The tariff and the export of scikit-learn's linear models, against the estimators' own predictions."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline

from xaireport import Explainer, NotRun, audit, export_glm, load_model

_rng = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "age": _rng.integers(18, 80, 900),
        "power": np.where(_rng.random(900) < 0.1, np.nan, _rng.uniform(30, 200, 900)),
        "value": _rng.permutation(900) * 1.0,
        "doors": _rng.choice([2, 3, 5], 900),
        "region": _rng.choice(
            ["city", "O'Neil, côte", "rural", "isle", "alps"], 900, p=[0.5, 0.3, 0.18, 0.01, 0.01]
        ),
    }
)
FEATURES = list(ROWS)
ROWS["claims"] = _rng.poisson(np.exp(1 - ROWS.age / 50 + (ROWS.region == "city") / 2 + (ROWS.value > 300) / 2))
SKIP = ["glm", "design", "importance", "interactions", "surrogate", "effects", "shap", "fairness", "data"]


def pipeline(last, age, power):
    levels = pre.OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=30, drop="first")
    steps = make_column_transformer(
        (age, ["age"]),
        (make_pipeline(SimpleImputer(add_indicator=True), power), ["power"]),
        (pre.KBinsDiscretizer(3, strategy="uniform"), ["value"]),
        (levels, ["region", "doors"]),
    )
    return make_pipeline(steps, last)


def frequency():
    last = PoissonRegressor(alpha=0.001, solver="newton-cholesky")
    return pipeline(last, pre.SplineTransformer(), pre.StandardScaler()).fit(ROWS[FEATURES], ROWS.claims)


def saved(model, folder, rows=ROWS, **outcome):
    analysis = {"add_challengers": False, "skip": SKIP}
    report = audit(data=rows, models={"m": model}, split={"holdout": "all"}, analysis=analysis, **outcome)
    return report, report.save(folder, ["xlsx"])


@pytest.mark.filterwarnings("ignore:Found unknown categories")
def test_a_pipeline_is_exported_and_read_back(tmp_path):
    fitted = frequency()
    report, version = saved(fitted, tmp_path, target="claims", family="poisson")
    assert set(report.tables["relativities"].factor) >= set(FEATURES)
    rows = pd.concat([ROWS, ROWS[:2].assign(region="moon", doors=[2, 4])], ignore_index=True)[FEATURES]
    own, error = fitted.predict(rows), export_glm(version, tmp_path / "m.csv", model="m").error
    assert 0 < error <= 0.005
    np.testing.assert_allclose(load_model(tmp_path / "m.csv").predict(rows), own, rtol=error)
    export_glm(version, tmp_path / "m.sql", model="m")
    rows.to_sql("policies", database := sqlite3.connect(":memory:"))
    found = pd.read_sql((tmp_path / "m.sql").read_text(encoding="utf-8"), database).prediction
    database.close()
    np.testing.assert_allclose(found, own, rtol=error)


def test_a_banded_classifier_is_exported_exactly_for_its_event(tmp_path):
    rows = ROWS.assign(status=np.where(ROWS.claims > 1, "bad", "good"))
    bins = pre.KBinsDiscretizer(4, strategy="uniform")
    fitted = pipeline(LogisticRegression(), bins, bins).fit(rows[FEATURES], rows.status)
    _, version = saved(fitted, tmp_path, rows, target="status", positive="bad")
    assert export_glm(version, tmp_path / "m.csv", model="m").error == 0
    expected = fitted.predict_proba(rows[FEATURES])[:, 0]
    np.testing.assert_allclose(load_model(tmp_path / "m.csv").predict(rows), expected, rtol=1e-9)


def test_relativities_are_ratios_of_the_estimators_predictions():
    fitted = frequency()
    table = Explainer(fitted, ROWS, FEATURES).relativities().table
    regions = table[table.factor == "region"]
    own = fitted.predict(ROWS.loc[[0] * 6, FEATURES].assign(region=[*regions.level, "O'Neil, côte"]))
    np.testing.assert_allclose(regions.relativity, own[:-1] / own[-1], rtol=1e-9)
    edges = fitted[0].named_transformers_["kbinsdiscretizer"].bin_edges_[0]
    np.testing.assert_allclose(table[table.factor == "value"]["from"][1:], edges[1:-1])
    assert table.lower.isna().all()


def test_a_special_value_in_a_users_function_has_its_own_row():
    flag = make_column_transformer((pre.FunctionTransformer(lambda x: 1.0 * (x == 451)), ["value"]))
    fitted = make_pipeline(flag, PoissonRegressor(alpha=1e-4)).fit(ROWS[["value"]], 1 + 4 * (ROWS.value == 451))
    table = Explainer(fitted, ROWS, ["value"]).relativities().table
    np.testing.assert_allclose(table[table.factor == "value"].relativity, [1, np.exp(fitted[-1].coef_[0]), 1])


def test_products_of_columns_have_no_tariff():
    fitted = make_pipeline(pre.PolynomialFeatures(), pre.StandardScaler(), PoissonRegressor())
    with pytest.raises(NotRun, match="read from a GLM"):
        Explainer(fitted.fit(ROWS[["age", "doors"]], ROWS.claims), ROWS).relativities()
