"""Relativities and their intervals against statsmodels and glum, and the tariff against the model's predictions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor

from tests.samples import FEATURES, portfolio, sample_of
from xaireport import Explainer, NotRun, load_model
from xaireport.analysis.pricing.book import Book
from xaireport.analysis.pricing.factors import RatedModel
from xaireport.analysis.pricing.relativities import listing
from xaireport.models.linear.glm import fit_glm

ENDS = ["relativity", "lower", "upper"]


@pytest.fixture(scope="module")
def frame():
    return portfolio(3000)


def table_of(model, frame):
    explainer = Explainer(model, frame, FEATURES, "frequency", "exposure", "poisson")
    return explainer.relativities().table.set_index(["model", "factor", "level"]).sort_index().loc


def poisson(formula, frame, **options):
    return smf.glm(f"claims ~ {formula}", frame, family=sm.families.Poisson(), exposure=frame.exposure).fit(
        **options
    )


def contrast(fitted, weights):
    test = fitted.t_test(pd.Series(weights).reindex(fitted.params.index, fill_value=0).to_numpy(float))
    return np.exp([test.effect[0], *test.conf_int()[0]])


def test_levels_bands_and_slopes_equal_those_of_statsmodels(frame):
    fitted = poisson("C(region, Treatment('hills')) + I(power > 8) + age", frame)
    found = table_of(fitted, frame)["model"]
    for level in ("city", "coast", "plain"):
        expected = contrast(fitted, {f"C(region, Treatment('hills'))[T.{level}]": 1})
        np.testing.assert_allclose(found.loc[("region", level), ENDS].astype(float), expected, rtol=1e-10)
    assert found.loc[("region", "hills"), ENDS].tolist() == [1, 1, 1]
    high = found.loc[("power", "over 8")]
    np.testing.assert_allclose(high[ENDS].astype(float), contrast(fitted, {"I(power > 8)[T.True]": 1}), rtol=1e-10)
    assert high["from"] == 8 and high.weight == pytest.approx(frame.exposure[frame.power > 8].sum())
    median = int(found.loc["age"].query("relativity == 1").index[0])
    assert (
        frame.exposure[frame.age < median].sum()
        < frame.exposure.sum() / 2
        <= frame.exposure[frame.age <= median].sum()
    )
    np.testing.assert_allclose(
        found.loc[("age", "20"), ENDS].astype(float), contrast(fitted, {"age": 20 - median}), rtol=1e-10
    )


def test_an_interaction_with_a_slope_is_read_at_the_base_of_the_other_feature(frame):
    fitted = poisson("age * fuel", frame)
    found = table_of(fitted, frame)["model"]
    median = int(found.loc["age"].query("relativity == 1").index[0])
    expected = contrast(fitted, {"fuel[T.petrol]": 1, "age:fuel[T.petrol]": median})
    np.testing.assert_allclose(found.loc[("fuel", "petrol"), ENDS].astype(float), expected, rtol=1e-9)
    for level, row in found.loc["age:fuel"].iterrows():
        age, fuel = level.split(" × ")
        slope = (float(age) - median) * (fuel == "petrol")
        expected = contrast(fitted, {"age:fuel[T.petrol]": slope}) if slope else 1
        np.testing.assert_allclose(row[ENDS].astype(float), expected, rtol=1e-9)


def test_they_equal_those_of_glum(frame):
    fitted = GeneralizedLinearRegressor(family="poisson", alpha=0, formula="region + fuel", drop_first=True)
    fitted.fit(frame, frame.frequency, sample_weight=frame.exposure, store_covariance_matrix=True)
    own, found = fitted.coef_table(), table_of(fitted, frame)["model"]
    for label, row in own.drop("intercept").iterrows():
        expected = np.exp(row[["coef", "ci_lower", "ci_upper"]].to_numpy(float))
        np.testing.assert_allclose(found.loc[tuple(label[:-1].split("[")), ENDS].astype(float), expected, rtol=1e-9)
    assert found.loc[("base", ""), "relativity"] == pytest.approx(np.exp(fitted.intercept_))


def test_the_built_in_glm_has_the_intervals_of_a_quasi_poisson_fit(frame):
    model = fit_glm(sample_of(frame, FEATURES, "frequency", "exposure", "poisson"), "region + bands(age, [30])")
    base = model.base_levels()["region"]
    fitted = poisson(f"C(region, Treatment('{base}')) + I(age < 30)", frame, scale="X2", use_t=True)
    found = table_of(model, frame)["model"]
    np.testing.assert_allclose(
        found.loc[("age", "under 30"), ENDS].astype(float), contrast(fitted, {"I(age < 30)[T.True]": 1}), rtol=1e-5
    )


def test_a_product_multiplies_its_parts_and_adds_their_variances(frame):
    counts, paid = poisson("region + fuel", frame), frame[frame.claims > 0]
    paid = paid.assign(cost=np.random.default_rng(0).gamma(2, 500 + 200 * (paid.fuel == "petrol")))
    costs = smf.glm(
        "cost ~ fuel", paid, family=sm.families.Gamma(sm.families.links.Log()), var_weights=paid.claims
    ).fit()
    found = table_of((load_model(counts), costs), frame)
    logs = np.log([contrast(each, {"fuel[T.petrol]": 1}) for each in (counts, costs)])
    margin = np.hypot(*(logs[:, 2] - logs[:, 0]))
    expected = np.exp(logs[:, 0].sum() + np.array([0, -margin, margin]))
    np.testing.assert_allclose(found[("model", "fuel", "petrol"), ENDS].astype(float), expected, rtol=1e-9)
    np.testing.assert_allclose(
        found[("model (severity)", "fuel", "petrol"), ENDS].astype(float), np.exp(logs[1]), rtol=1e-9
    )
    assert "region" not in found["model (severity)"].index.get_level_values("factor")


@pytest.mark.parametrize("centred", [True, False])
@pytest.mark.parametrize(
    "formula", ["cr(age, df=3) * fuel + region:bands(power, [8])", "density:region + age:power:fuel + C(power)"]
)
def test_the_base_and_the_factors_add_up_to_every_prediction(frame, formula, centred):
    rows = sample_of(
        frame.assign(age=frame.age.mask(frame.index % 50 == 0)), FEATURES, "frequency", "exposure", "poisson"
    )
    model = fit_glm(rows, formula)
    rated = RatedModel(model, Book(rows))
    found, total = listing(rated, centred), 0
    for each in found.factors:
        points, of_row = rated.occurring(each.factor)
        total += each.factor.effect(points)[of_row]
        assert each.weights.sum() == pytest.approx(rows.total_weight)
        assert each.base is None or each.effects[each.base] == pytest.approx(0, abs=1e-12)
    np.testing.assert_allclose(sum(found.bases) + total, model.predict_link(rows.frame()), atol=1e-10)


def test_a_rating_table_is_listed_as_it_is_written(frame, tmp_path):
    lines = ["factor,level,relativity", "base,,0.2", "age,18-25,1.5", "age,26-59,1.1", "age,60-99,1.1"]
    (tmp_path / "t.csv").write_text("\n".join([*lines, "fuel,diesel,1.2", "fuel,petrol,1", "fuel,gas,0.7"]))
    found = table_of(tmp_path / "t.csv", frame)["model"]
    assert found.relativity.droplevel(0).to_dict() == pytest.approx(
        {"": 0.2, "18-25": 1.5, "26-59": 1.1, "60-99": 1.1, "diesel": 1.2, "petrol": 1, "gas": 0.7}
    )
    assert found.lower.isna().all() and found.loc[("fuel", "gas"), "weight"] == 0


def test_a_black_box_has_none(frame):
    with pytest.raises(NotRun, match="from a GLM"):
        table_of(lambda rows: rows.age / 100, frame)
