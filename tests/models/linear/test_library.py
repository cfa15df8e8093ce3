import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor
from statsmodels.formula import options

from tests.samples import FEATURES, portfolio, sample_of
from xaireport import Explainer, InputError, load_model
from xaireport.engines.choice import engine_for

FRAME = portfolio(1200).assign(claimed=lambda rows: 1 * (rows["claims"] > 0))
FRAME["road km"] = FRAME["density"] ** 2
NUMBERS = FRAME[["age", "power", "density"]]
TABLE = FRAME[FEATURES].astype({"region": "category", "fuel": "category"})


def through_the_term_engine(fitted, rows=FRAME, **keys):
    model = load_model(fitted, **keys)
    sample = sample_of(rows, sorted(model.features, reverse=True))
    engine = engine_for(model, sample)
    assert engine.method == "terms"
    return engine.predict(sample.X, "response")


@pytest.mark.parametrize("parser", ["patsy", "formulaic"])
def test_a_statsmodels_formula_is_scored_without_its_exposure(parser, monkeypatch):
    monkeypatch.setattr(options, "formula_engine", parser)
    formula = "claims ~ bs(age, df=4) + C(power) + region * density + np.log(Q('road km') + 1)"
    fitted = smf.glm(formula, FRAME, family=sm.families.Poisson(), exposure=FRAME["exposure"]).fit()
    np.testing.assert_allclose(through_the_term_engine(fitted), fitted.fittedvalues / FRAME["exposure"])
    model = load_model(fitted)
    assert set(model.features) == {"age", "power", "region", "density", "road km"}
    assert model.categorical_features() == {"power", "region"}
    assert dict(
        zip(model.labels[1:], np.sqrt(np.diag(model.inference.covariance))[1:], strict=True)
    ) == pytest.approx(fitted.bse.iloc[1:].to_dict())


@pytest.mark.parametrize(
    "make",
    [
        lambda X: sm.OLS(FRAME["claims"], X).fit(),
        lambda X: sm.Logit(FRAME["claimed"], X).fit(disp=0),
        lambda X: sm.NegativeBinomial(FRAME["claims"], X).fit(disp=0),
        lambda X: sm.GLM(FRAME["claimed"], X, sm.families.Binomial(sm.families.links.CLogLog())).fit(),
        lambda X: sm.GLM(FRAME["claims"], X, sm.families.Poisson()).fit_regularized(alpha=0.01),
    ],
)
@pytest.mark.parametrize(
    "X", [sm.add_constant(NUMBERS), sm.add_constant(NUMBERS.to_numpy(), prepend=False), NUMBERS]
)
# statsmodels says so of the penalised fit. Whatever coefficients it ends with must be read as they are.
@pytest.mark.filterwarnings("ignore:Regularized fitting did not converge")
def test_statsmodels_on_columns(make, X):
    fitted = make(X)
    np.testing.assert_allclose(through_the_term_engine(fitted, features=list(NUMBERS)), fitted.predict(X))


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_statsmodels_predicts_the_first_class_of_a_text_target_and_is_turned_to_the_event(positive):
    frame = FRAME.assign(y=np.where(FRAME["claimed"], "bad", "good"))
    fitted = smf.glm("y ~ age + fuel", frame, family=sm.families.Binomial()).fit()
    explainer = Explainer(fitted, frame, target="y", positive=positive)
    assert explainer.engine.method == "terms"
    assert explainer.predict().mean() == pytest.approx((frame["y"] == positive).mean())


@pytest.mark.parametrize("library", ["glum", "statsmodels"])
def test_each_kind_of_term_has_the_librarys_values(library, monkeypatch):
    """Some of these terms are computed on plain arrays, some remembered by level, and some left to the library."""
    monkeypatch.setattr(options, "formula_engine", "formulaic")
    right = (
        "bs(age, df=4) + poly(density, 2) + np.log(power) + I(power ** 2 / 7) + center(age):power + power"
        " + bs(power, df=3):density + region * fuel + region:exposure + I(age > 50) + I(age // 10)"
    )
    frame = FRAME.astype({"region": "category", "fuel": "category"})
    if library == "glum":
        fitted = GeneralizedLinearRegressor(alpha=0.1, formula=right).fit(frame, frame["claims"])
    else:
        fitted = smf.ols(f"claims ~ {right}", frame).fit()
    model = load_model(fitted)
    sample = sample_of(frame, model.features)
    engine = engine_for(model, sample)
    assert engine.method == "terms"
    for rows in (slice(1), slice(5, 40), slice(None)):
        np.testing.assert_allclose(
            engine.predict(sample.X[rows]), np.asarray(fitted.predict(frame))[rows], atol=1e-8
        )


@pytest.mark.parametrize("drop_first", [True, False])
@pytest.mark.parametrize("missing", ["convert", "zero"])
@pytest.mark.parametrize("formula", [None, "age + C(power) + power:density + region + fuel"])
def test_glum_with_an_offset_and_missing_levels(formula, missing, drop_first):
    table = TABLE.assign(region=TABLE["region"].mask(TABLE.index % 7 == 0))
    fitted = GeneralizedLinearRegressor(
        family="poisson", alpha=0.01, formula=formula, drop_first=drop_first, cat_missing_method=missing
    ).fit(table, FRAME["claims"], offset=np.log(FRAME["exposure"]))
    rows = table.astype({"region": "str", "fuel": "str"})
    np.testing.assert_allclose(through_the_term_engine(fitted, rows), fitted.predict(table))


def test_glum_on_an_array_of_codes():
    X = NUMBERS.assign(fuel=1 + (FRAME["fuel"] == "petrol")).to_numpy()
    fitted = GeneralizedLinearRegressor(family="poisson").fit(X, FRAME["claims"], store_covariance_matrix=True)
    keys = {"features": [*NUMBERS, "fuel"], "codes": {"fuel": {"diesel": 1, "petrol": 2}}}
    np.testing.assert_allclose(through_the_term_engine(fitted, **keys), fitted.predict(X))
    np.testing.assert_allclose(load_model(fitted, **keys).inference.covariance, fitted.covariance_matrix_)


def test_pickled_formulas_with_methods_and_a_chosen_base_are_read(tmp_path):
    formula = "claims ~ C(region, Treatment('hills')) + density.clip(-1, 1) + I(age > 40)"
    fitted = smf.poisson(formula, FRAME).fit(disp=0)
    fitted.save(path := tmp_path / "glm.pickle")
    np.testing.assert_allclose(through_the_term_engine(path, trust_code=True), fitted.predict(FRAME))


def both_libraries():
    glum = GeneralizedLinearRegressor(family="poisson", drop_first=True).fit(TABLE, FRAME["claims"])
    return glum, smf.poisson("claims ~ density + region", FRAME).fit(disp=0)


def test_an_unseen_level_is_scored_as_the_first_one_and_a_missing_value_is_refused():
    for model in map(load_model, both_libraries()):
        assert model.training_levels()["region"] == ("city", "coast", "hills", "plain")
        np.testing.assert_array_equal(*(model.predict(FRAME.assign(region=each)) for each in ("moon", "city")))
        for name in ("density", "region"):
            with pytest.raises(InputError, match="missing"):
                model.predict(FRAME.assign(**{name: FRAME[name].mask(FRAME.index == 3)}))


def test_a_multinomial_or_unfitted_model_is_refused():
    with pytest.raises(InputError, match="4 classes"):
        load_model(sm.MNLogit(FRAME["region"], NUMBERS).fit(disp=0))
    for unfitted in (sm.OLS(FRAME["claims"], NUMBERS), GeneralizedLinearRegressor()):
        with pytest.raises(InputError, match="not been fitted"):
            load_model(unfitted)
