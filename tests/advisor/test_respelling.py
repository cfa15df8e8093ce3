"""Starting from the user's own GLM."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor

from benchmarks.planted import keywords, simulated, true_mean
from xaireport import improve_glm
from xaireport.models.linear.glm import Glm

FRAME = simulated("poisson", 12_000, seed=1)
TRAIN = FRAME[FRAME.split == "train"]


def statsmodels_glm(formula, family=None):
    return smf.glm(f"y ~ {formula}", TRAIN, family=family or sm.families.Poisson(), var_weights=TRAIN.w).fit()


def assert_builds_on(start, coefficients, test_predictions):
    """The search starts from the same model, finds the interaction, and can be stored and exported."""
    result = improve_glm(FRAME, start, **keywords("poisson"))
    test, family = FRAME[FRAME.split == "test"], sm.families.Poisson()
    null = family.deviance(test.y, np.average(TRAIN.y, weights=TRAIN.w), test.w)
    expected = 1 - family.deviance(test.y, np.asarray(test_predictions(test)), test.w) / null
    assert result.advice.start.n_coefficients == coefficients
    assert result.advice.start.test_pseudo_r2 == pytest.approx(expected, abs=1e-5)
    assert ("score", "region") in [each.features for each in result.advice.suggestions]
    namespace = {"train": TRAIN}
    exec(result.snippet, namespace)
    stored = Glm.from_json(result.model.stored().content)
    np.testing.assert_allclose(namespace["predict"](FRAME), stored.predict(FRAME), rtol=1e-5)
    return result


def test_a_statsmodels_formula_keeps_the_terms_that_it_has():
    fitted = statsmodels_glm("age + np.maximum(30 - age, 0) + I(mileage == 0) + mileage + score * fuel + C(region)")
    result = assert_builds_on(fitted, len(fitted.params), fitted.predict)
    assert result.table.query("cost > 0").kind.tolist() == ["interaction"]


def test_glum_on_a_table():
    def table(rows):
        return rows[["age", "mileage", "score", "region"]].astype({"region": "category"})

    fitted = GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True, gradient_tol=1e-9)
    fitted.fit(table(TRAIN), TRAIN.y, sample_weight=TRAIN.w)
    assert_builds_on(fitted, 7, lambda rows: fitted.predict(table(rows)))


def test_glum_with_a_formula():
    formula = "age + I(age ** 2) + np.log1p(mileage) + score + C(region) + fuel:age"
    fitted = GeneralizedLinearRegressor(
        family="poisson", alpha=0, drop_first=True, formula=formula, gradient_tol=1e-9
    )
    fitted.fit(TRAIN.astype({"age": float}), TRAIN.y, sample_weight=TRAIN.w)
    assert_builds_on(fitted, 1 + len(fitted.coef_), lambda rows: fitted.predict(rows.astype({"age": float})))


def test_a_rating_table_is_estimated_afresh_on_its_own_bands(tmp_path):
    lines = ["factor,level,relativity", "base,,0.3", "age,<25,1.5", "age,25-49,1", "age,50+,1"]
    lines += [f"region,{level},1" for level in "abcd"] + ['score,"[-9, 0)",1', 'score,"[0, 9)",1.1']
    (tmp_path / "tariff.csv").write_text("\n".join(lines))
    same = statsmodels_glm("I(age < 25) + I(age >= 50) + region + I(score >= 0)")
    result = assert_builds_on(tmp_path / "tariff.csv", 7, same.predict)
    assert result.advice.refitting_matters


def test_a_term_that_only_its_library_knows_is_kept_and_named():
    fitted = statsmodels_glm("np.sin(mileage / 8) + age + score + region")
    result = improve_glm(FRAME, fitted, **keywords("poisson"), advisor={"exclude": ["mileage"]})
    assert result.advice.foreign == ("np.sin(mileage / 8)",)
    assert result.snippet is None
    assert result.advice.test_gain.value > 0


def test_the_link_of_the_start_is_kept():
    frame = FRAME.assign(y=np.random.default_rng(0).normal(true_mean(FRAME, "gamma"), 300))
    train = frame[frame.split == "train"]
    family = sm.families.Gaussian(sm.families.links.Log())
    fitted = smf.glm("y ~ age + mileage + score + region", train, family=family, var_weights=train.w).fit()
    result = improve_glm(frame, fitted, **keywords("gaussian"))
    assert result.model.link.name == "log"
    assert not result.advice.refitting_matters
    assert result.advice.test_gain.value > 0


def test_a_product_of_glms_lends_the_terms_of_both():
    rng = np.random.default_rng(0)
    claims = (FRAME.y * FRAME.w).round()
    frame = FRAME.assign(claims=claims, amount=rng.gamma(5 * claims, 200))
    formulas = {
        "formula": "bands(age, [30, 50]) + mileage + score",
        "severity": "bands(age, [40]) + score + region",
    }
    roles = keywords("tweedie") | {"target": "amount", "weight": None, "exposure": "w"}
    result = improve_glm(frame, {"fit": "glm", "claims": "claims", **formulas}, **roles)
    assert result.formula.startswith("bands(age, edges=[30.0, 40.0, 50.0]) + ")
    assert result.advice.start.n_coefficients == 9
    assert result.advice.test_gain.side_of(0) == 1
    assert result.model.stored()


def test_a_scorecard_is_estimated_afresh_on_its_own_bins(tmp_path):
    frame = simulated("binomial", 12_000, seed=1)
    lines = ["variable,bin,points", 'age,"[-inf, 30)",180', 'age,"[30, inf)",200', 'score,"[-inf, 0)",210']
    lines += ['score,"[0, inf)",200', "region,a,150", "region,b,140", "region,c,155", "region,d,140"]
    (tmp_path / "points.csv").write_text("\n".join(lines))
    card = {"path": str(tmp_path / "points.csv"), "points": {"base": 600, "odds": 50, "double": 20}}
    result = improve_glm(frame, card, **keywords("binomial"))
    assert result.advice.start.n_coefficients == 6
    assert "bands(score, edges=[0.0])" in result.formula
    assert "I(mileage == 0)" in result.table.term.tolist()
    assert result.model.stored()
