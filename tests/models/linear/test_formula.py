import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor

from tests.samples import FEATURES, portfolio, sample_of
from xaireport import InputError
from xaireport.models.linear.expressions import quoted
from xaireport.models.linear.glm import fit_glm

FRAME = portfolio(3000)
IN_PATSY = {
    "frequency ~ age + log(power) + I(density^2)": "age + np.log(power) + I(density**2)",
    "region * density + fuel:age": "region * density + fuel:age",
    "region:fuel": "region:fuel",
    "(age + power + fuel)^2 - age:fuel": "age + power + fuel + age:power + power:fuel",
    "C(power) + pmax(30 - age, 0) + min(density, 1)": "C(power) + np.maximum(30 - age, 0) + np.minimum(density, 1)",
    "I(25 <= age < 40 and not fuel == 'diesel')": "I((age >= 25) & (age < 40) & (fuel != 'diesel'))",
    "region.isin(['city', 'coast']):age": "I(age * region.isin(['city', 'coast']))",
    "I(region.isin(['city']) & (age < 30) | (power > 9) & (log(age) > 4))": (
        "I((region == 'city') & (age < 30) | (power > 9) & (np.log(age) > 4))"
    ),
    "I((age < 30) * power - log(age) * density)": "I((age < 30) * power - np.log(age) * density)",
    "bands(age, [25, 40]) * fuel": "C(np.digitize(age, [25, 40])) * fuel",
    "cr(age, knots=[25, 50])": "0 + cr(age, knots=[25, 50])",
    "bs(density, knots=[0], degree=2) + fuel": "bs(density, knots=[0], degree=2) + fuel",
    "age + cr(age, knots=[25, 50])": "0 + cr(age, knots=[25, 50])",
    "cr(age, knots=[30]) * fuel": "0 + cr(age, knots=[30]):fuel",
}


def fitted(formula, frame=FRAME, features=FEATURES):
    return fit_glm(sample_of(frame, features, "frequency", "exposure", "poisson"), formula)


def assert_glum_refits(model, frame):
    peer = GeneralizedLinearRegressor(
        family="poisson", formula=model.glum_formula(), drop_first=True, alpha=0, gradient_tol=1e-9
    ).fit(frame, frame["frequency"], sample_weight=frame["exposure"])
    np.testing.assert_allclose(peer.predict(frame), model.predict(frame), rtol=1e-5)
    assert 1 + len(peer.coef_) == len(model.labels) - len(model.remarks)


@pytest.mark.filterwarnings("ignore:Matrices do not all have the same dtype:UserWarning:tabmat")
@pytest.mark.parametrize("formula", IN_PATSY)
def test_a_formula_means_what_it_does_elsewhere_and_refits_in_glum(formula):
    model = fitted(formula)
    oracle = smf.glm(
        f"frequency ~ {IN_PATSY[formula]}", FRAME, family=sm.families.Poisson(), var_weights=FRAME["exposure"]
    )
    np.testing.assert_allclose(model.predict(FRAME), oracle.fit().fittedvalues, rtol=1e-5)
    np.testing.assert_array_equal(fitted(model.formula).estimates, model.estimates)
    assert_glum_refits(model, FRAME)


def test_the_formula_for_glum_spells_out_missing_values_and_pooled_levels():
    frame = FRAME.assign(region=FRAME["region"].mask(FRAME.index < 40, "r" + FRAME["customer"].astype(str)))
    frame.loc[::7, "density"], frame.loc[::11, "fuel"] = np.nan, None
    assert_glum_refits(fitted("cr(density, df=3) + region + fuel + density:age", frame), frame)


def test_a_wide_interaction_equals_statsmodels():
    frame = FRAME.assign(zone="z" + (FRAME["customer"] % 45).astype(str))
    formula = "frequency ~ zone * density"
    oracle = smf.glm(formula, frame, family=sm.families.Poisson(), var_weights=frame["exposure"]).fit()
    np.testing.assert_allclose(
        fitted(formula, frame, ["zone", "density"]).predict(frame), oracle.fittedvalues, 1e-5
    )


def test_a_natural_spline_s_coefficients_are_its_heights_and_it_runs_straight_beyond_them():
    model = fitted("cr(age, knots=[30, 50])")
    link = model.predict_link(FRAME.head(6).assign(age=[18, 30, 50, 79, 89, 99]))
    np.testing.assert_allclose(link[1:4] - link[0], model.coefficients[0])
    assert link[5] - link[4] == pytest.approx(link[4] - link[3])


@pytest.mark.parametrize(
    "name", ["driver age", "âge+1:(x)", "ﬁrst", "class", "log", "np", "a`b", 'it"s', "x~y", "1"]
)
def test_any_column_name_works(name):
    frame = FRAME.rename(columns={"age": name})
    model = fitted(f"{quoted(name)} + I({quoted(name)} < 25):fuel", frame, [name, "fuel"])
    np.testing.assert_array_equal(model.estimates, fitted("age + I(age < 25):fuel").estimates)
    assert fitted(None, frame, [name]).labels[1] == name


def test_levels_stay_text():
    levels = {"city": "') | (age > 0) | ('", "coast": "a:b^`c`", "hills": "1/0", "plain": "\\"}
    frame = FRAME.assign(region=FRAME["region"].map(levels))
    for level, odd in levels.items():
        np.testing.assert_array_equal(
            fitted(f"I(region == {odd!r})", frame).estimates, fitted(f"I(region == {level!r})").estimates
        )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("I(print(age))", 'cannot use "print"'),
        ("np.save('x', age)", 'cannot use "save"'),
        ("age.__class__", "cannot hold"),
        ("I([x for x in age])", "cannot hold"),
        ("cr(age, df=len('abc'))", "needs plain values"),
        ("I(age * 9 ** 9 ** 9)", "no finite value"),
        ("agee", 'Did you mean "age"'),
        ("driver age", "between backticks"),
        ("log(density)", "no finite value where density is"),
        ("log(region)", "holds levels"),
        ("I(age < 25 & power > 8)", "Put each comparison in brackets"),
        ("I(region == 'town')", 'no level "town"'),
        ("age - 1", "always has an intercept"),
        ("age^2", "inside I"),
        ("age + offset(log(power))", "data.exposure"),
        ("cr(age, dof=3)", 'Did you mean "df"'),
        ("bands(age)", "need their edges"),
        ("C(density, levels=5)", 'wrong "levels"'),
    ],
)
def test_anything_else_is_refused_with_its_cause(formula, message):
    with pytest.raises(InputError, match=message):
        fitted(formula)
