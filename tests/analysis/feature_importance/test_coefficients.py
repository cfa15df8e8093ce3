import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor
from scipy import stats

from tests.samples import FEATURES, portfolio, sample_of
from xaireport import budgets, load_model
from xaireport.analysis.feature_importance import coefficients as analysis
from xaireport.models.linear.glm import fit_glm

FRAME = portfolio(3000)
SAMPLE = sample_of(FRAME, FEATURES, "frequency", "exposure", "poisson")


def oracle(features=FEATURES):
    formula = "frequency ~ " + " + ".join(features)
    model = smf.glm(formula, FRAME, family=sm.families.Poisson(), var_weights=FRAME["exposure"])
    return model.fit(scale="X2", use_t=True, tol=1e-12)


def glum(**options):
    model = GeneralizedLinearRegressor(
        family="poisson", formula=" + ".join(FEATURES), gradient_tol=1e-10, **options
    )
    return load_model(model.fit(FRAME, FRAME["frequency"], sample_weight=FRAME["exposure"]))


@pytest.mark.parametrize(
    "make", [lambda: fit_glm(SAMPLE), lambda: glum(drop_first=True), lambda: load_model(oracle())]
)
def test_the_table_equals_statsmodels(make):
    table, expected = analysis.coefficients(make(), SAMPLE, "glm").table.set_index("term"), oracle()
    numbers = ["age", "power", "density"]
    for column, values in (
        ("estimate", expected.params),
        ("std_error", expected.bse),
        ("p_value", expected.pvalues),
    ):
        np.testing.assert_allclose(table.loc[numbers, column], values[numbers], rtol=1e-4)


def test_a_penalised_glm_has_no_standard_errors():
    result = analysis.coefficients(glum(alpha=0.1), SAMPLE, "glm")
    assert result.table[["std_error", "p_value"]].isna().all(axis=None)
    assert "penalised" in result.errors


def test_a_standardised_coefficient_is_the_slope_times_the_spread():
    model = fit_glm(SAMPLE, "age + fuel")
    sizes = dict(zip(FEATURES, analysis.standardised_coefficients(model, SAMPLE, "glm").values, strict=True))
    spread = np.sqrt(np.cov(FRAME["age"], aweights=FRAME["exposure"], ddof=0))
    assert (sizes["age"], sizes["power"]) == (pytest.approx(abs(model.estimates[1]) * spread), 0)


def test_drop_one_is_the_rise_in_scaled_deviance_on_small_data():
    result, full = analysis.drop_one(fit_glm(SAMPLE), SAMPLE, "glm"), oracle()
    for feature, value, p_value in zip(result.features, result.values, result.p_values, strict=True):
        smaller = oracle([name for name in FEATURES if name != feature])
        rise, df = (smaller.deviance - full.deviance) / full.scale, smaller.df_resid - full.df_resid
        assert (value, p_value) == pytest.approx((rise, stats.f.sf(rise / df, df, full.df_resid)), rel=1e-4)


def test_drop_one_is_wald_s_test_on_large_data(monkeypatch):
    monkeypatch.setattr(budgets, "DROP_ONE_CELLS", 0)
    result = analysis.drop_one(fit_glm(SAMPLE), SAMPLE, "glm", fitted_on_it=True)
    expected = oracle().wald_test_terms(scalar=True).table.loc[list(result.features)]
    np.testing.assert_allclose(result.p_values, expected["pvalue"].astype(float), rtol=1e-4)
    assert "Wald" in result.note


def test_dropping_a_feature_that_has_a_twin_costs_nothing():
    sample = sample_of(FRAME.assign(twin=FRAME["age"]), ["age", "twin", "fuel"], "frequency", "exposure", "poisson")
    result = analysis.drop_one(fit_glm(sample), sample, "glm")
    assert result.values[:2] == (0, 0)
    assert np.isnan(result.p_values).tolist() == [True, True, False]
