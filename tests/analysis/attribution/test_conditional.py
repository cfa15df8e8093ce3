"""Conditional SHAP against the Gaussian closed form and against enumeration."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.shapley_oracle import by_all_orderings
from tests.studies import render_sections, steps_named, study_of
from xaireport import Explainer
from xaireport.analysis.attribution import shapley
from xaireport.evidence.conditional import ConditionalShap
from xaireport.pipeline.run import run_steps

COVARIANCE = np.array([[1, 0.8, 0.3, 0], [0.8, 1, 0.5, 0], [0.3, 0.5, 1, -0.4], [0, 0, -0.4, 1]])
SLOPES = np.array([2.0, 0.0, -1.0, 0.5])


def gaussian_closed_form(row):
    def worth(subset):
        kept = sorted(subset)
        return SLOPES @ COVARIANCE[:, kept] @ np.linalg.solve(COVARIANCE[np.ix_(kept, kept)], row[kept])

    return by_all_orderings(worth, range(len(row)))


@pytest.mark.parametrize("weighted", [False, True])
def test_a_linear_model_on_gaussian_features_has_the_closed_form(weighted):
    rng = np.random.default_rng(0)
    X = rng.multivariate_normal(np.zeros(4), COVARIANCE, 20_000)
    weight = np.ones(len(X))
    if weighted:
        # Rows of another law, with next to no weight, must not count.
        X, weight = np.vstack([X, rng.normal(size=(8_000, 4))]), np.append(weight, np.full(8_000, 1e-6))
    table = pd.DataFrame(X, columns=list("abcd")).assign(weight=weight)
    ex = Explainer(lambda rows: rows.to_numpy() @ SLOPES, table, list("abcd"), weight="weight")
    result = ex.shap(table.head(30), method="conditional", background=None)
    expected = np.array([gaussian_closed_form(row) for row in X[:30]])
    errors = result.values.to_numpy() - expected
    assert np.sqrt(np.mean(errors**2)) < 0.04
    assert np.abs(errors).max() < 0.15
    assert np.mean(np.abs(errors) < 2 * result.std_errors.to_numpy()) > 0.9
    # The interventional values are far from these, so the bounds tell the two apart.
    assert np.abs(X[:30] * SLOPES - expected).mean() > 0.25


@pytest.mark.parametrize("follower", ["region", "density"])
def test_a_postcode_of_few_rows_shares_the_credit_of_what_it_decides(follower):
    rng = np.random.default_rng(0)
    zone, effects = rng.integers(500, size=2_000), rng.normal(size=500)
    effects = np.sign(effects) if follower == "region" else effects
    table = pd.DataFrame({"postcode": zone.astype(str), follower: effects[zone], "age": rng.normal(size=2_000)})
    table = table.astype({"region": str}) if follower == "region" else table
    ex = Explainer(lambda rows: rows[follower].astype(float) + rows["age"], table, list(table))
    # Either of the two gives the whole effect, so each earns half of it.
    half = (effects[zone] - effects[zone].mean()) / 2
    expected = np.column_stack([half, half, table.age - table.age.mean()])[:40]
    errors = ex.shap(table.head(40), method="conditional").values.to_numpy() - expected
    assert np.sqrt(np.mean(errors**2)) < 0.08


def premium(rows):
    return np.exp(0.5 * (rows["zone"] == "city") * rows["claims"].fillna(3) + 0.2 * rows["claims"].fillna(0))


def discrete_table(seed, rows=900):
    rng = np.random.default_rng(seed)
    zone = rng.integers(3, size=rows)
    claims = np.where(rng.random(rows) < 0.25, np.nan, rng.binomial(1, 0.3 + 0.2 * zone))
    garage = np.where(rng.random(rows) < 0.35 + 0.3 * (zone == 0), "yes", "no")
    columns = {"zone": np.array(["city", "town", "farm"])[zone], "claims": claims, "garage": garage}
    return pd.DataFrame(columns).assign(weight=rng.gamma(1, size=rows) * (1 + zone))


@given(st.integers(0, 1000), st.sampled_from(["link", "response"]))
@settings(max_examples=4, deadline=None, derandomize=True)
def test_a_discrete_table_with_weights_and_gaps_is_enumerated_exactly(seed, scale):
    table, names = discrete_table(seed), ["zone", "claims", "garage"]
    ex = Explainer(premium, table, names, weight="weight", family="gamma")
    predicted = np.log(premium(table)) if scale == "link" else premium(table)
    cells, rows = table[names].fillna(-1), table.drop_duplicates(names)
    result = ex.shap(rows, method="conditional", scale=scale)
    for label in rows.index:

        def worth(subset, label=label):
            alike = (cells[list(subset)] == cells.loc[label, list(subset)]).all(axis=1)
            return np.average(predicted[alike], weights=table.weight[alike])

        np.testing.assert_allclose(result.values.loc[label], by_all_orderings(worth, names), atol=1e-12)
    assert not result.std_errors.to_numpy().any()


def test_wide_mixed_rows_add_up_and_the_model_meets_only_values_that_occur():
    rng = np.random.default_rng(1)
    table = discrete_table(1).assign(constant=1.0, **{f"x{j}": rng.integers(40, size=900) for j in range(9)})
    table["debt"] = np.where(table.x0 < 15, 0, table.x0 * rng.integers(50, 99, size=900))
    met = set()

    def model(rows):
        met.update(rows["debt"])
        return premium(rows) + np.sqrt(rows["debt"]) * rows["x1"] / 1000

    ex = Explainer(model, table, list(table.columns.drop("weight")), weight="weight")
    rows = table.head(6).assign(zone=["moon", "city", None, "town", "farm", "city"])
    result = ex.shap(rows, method="conditional", samples=100)
    np.testing.assert_allclose(result.baseline + result.values.sum(axis=1), model(rows))
    assert result.baseline == pytest.approx(np.average(model(table), weights=table.weight))
    assert met <= set(table.debt)
    alone = ex.shap(rows.tail(1), method="conditional", samples=100)
    np.testing.assert_allclose(alone.values, result.values.tail(1), atol=1e-9)


def test_the_credit_of_each_subset_gives_the_shapley_values():
    rng = np.random.default_rng(0)
    worth = rng.normal(size=(2, 32))
    np.testing.assert_allclose(worth @ shapley.exact_credit(5), shapley.exact_values(worth))
    regression = shapley.KernelRegression(9, 20, rng)
    worth = rng.normal(size=(2, len(regression.subsets)))
    np.testing.assert_allclose(worth @ regression.credit, regression.estimate(worth).values)


def audited(correlation, model, **analysis):
    rng = np.random.default_rng(2)
    age, other, power = rng.normal(size=(3, 2_000))
    table = pd.DataFrame({"age": age, "licence": correlation * age + (1 - correlation**2) ** 0.5 * other})
    table = table.assign(power=power, band=np.where(age > 0, "old", "young"))
    table["cost"] = age + 0.5 * power + 0.3 * (age > 0) + rng.normal(size=2_000)
    keywords = {"target": "cost", "family": "gaussian", "columns": {"band": {"from": "age"}}, "analysis": analysis}
    study = study_of(table, {"m": model}, split={"holdout": "all"} if callable(model) else {}, **keywords)
    evidence = run_steps(study, steps_named("associations", "shap_values", "conditional_shap")).evidence
    return evidence.find(ConditionalShap), " ".join(render_sections(evidence, "shap").split())


GLM = {"fit": "glm", "formula": "age + band + power"}


def test_the_document_names_the_feature_that_stands_in_for_another():
    result, page = audited(0.95, GLM)
    assert set(result.table.feature) == {"age", "licence", "power"}
    assert result.shifts.feature.tolist() == ["licence", "age"]
    assert "a different story. The mean absolute SHAP value rises for licence (from 0" in page


def test_the_noise_of_many_unused_features_is_no_different_story():
    rng = np.random.default_rng(3)
    table = pd.DataFrame(rng.normal(size=(2_000, 15))).add_prefix("x")
    table = table.assign(
        twin=table.x14 + rng.normal(0, 0.1, 2_000), cost=table.x0 * 2 + table.x1 + rng.normal(size=2_000)
    )
    study = study_of(table, {"m": {"fit": "glm"}}, target="cost", family="gaussian")
    evidence = run_steps(study, steps_named("associations", "shap_values", "conditional_shap")).evidence
    assert evidence.find(ConditionalShap).shifts.empty


def test_independent_features_tell_the_same_story():
    result, page = audited(0.0, GLM, conditional_shap=True)
    assert result.shifts.empty
    assert "much the same story" in page


@pytest.mark.parametrize(
    ("correlation", "model", "words"),
    [
        (0.0, GLM, "no two features depend strongly"),
        (0.95, lambda rows: rows["age"], "conditional_shap = true adds"),
    ],
)
def test_the_document_says_when_they_were_not_computed(correlation, model, words):
    result, page = audited(correlation, model)
    assert result is None
    assert words in page
