"""Moving the target or a feature far from zero changes nothing but that offset."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.samples import portfolio, sample_of, true_log_rate
from tests.studies import steps_named, study_of
from xaireport.analysis.feature_importance.coefficients import drop_one, standardised_coefficients
from xaireport.engines.base import Engine
from xaireport.engines.choice import engine_for
from xaireport.evidence.advice import Advice
from xaireport.models.builtin import fitter
from xaireport.models.linear.glm import fit_glm
from xaireport.pipeline.run import run_steps
from xaireport.spec.models import ModelSpec

BOOK = portfolio(800)
BOOK["size"] = 5 * true_log_rate(BOOK) + np.random.default_rng(0).normal(size=800)
FEATURES = ["age", "power", "region"]
MODELS = [
    ModelSpec(fit="glm", formula="age + power * region + I(age ** 2)"),
    ModelSpec(fit="gam"),
    ModelSpec(fit="lightgbm", params={"num_iterations": 10}),
    ModelSpec(fit="forest", params={"n_estimators": 5}),
]


def engine_on(sample, spec):
    return engine_for(fitter(spec, 0)(sample), sample)


@pytest.mark.parametrize("spec", MODELS, ids=lambda spec: spec.fit)
def test_a_large_offset_in_the_target(spec):
    near = sample_of(BOOK, FEATURES, "size")
    far = replace(near, y=near.y + 1e9)
    first, second = engine_on(near, spec), engine_on(far, spec)
    # Rounding may break a tie between two splits in another way, which moves a few rows.
    assert np.median(np.abs(second.predict(far.X) - 1e9 - first.predict(near.X))) < 1e-3
    values, baseline = second.shap_interventional(far.X[:20], far)
    assert_allclose(values.sum(axis=1), second.predict(far.X[:20]) - baseline, atol=1e-3)


@pytest.mark.parametrize("spec", MODELS, ids=lambda spec: spec.fit)
def test_calendar_years_and_timestamps_as_features(spec):
    shift = np.array([2000, 1.7e9, 0])
    near = sample_of(BOOK.assign(power=BOOK["power"] * 86_400), FEATURES, "frequency", "exposure", "poisson")
    far = replace(near, X=near.X + shift)
    first, second = engine_on(near, spec), engine_on(far, spec)
    assert_allclose(second.predict(far.X, "response"), first.predict(near.X, "response"), rtol=1e-5)
    points = far.X[:4, :1]
    by_calls = Engine(second.model, far.schema).partial_dependence(far, (0,), points, "response")
    assert_allclose(second.partial_dependence(far, (0,), points, "response"), by_calls, rtol=1e-6)


@pytest.mark.parametrize(
    ("formula", "shift"),
    [
        ("power * region + age", 202_300),
        ("age * power", 20_230_100),
        ("power + I(power ** 2) + I(power ** 3)", 2000),
    ],
)
def test_products_and_powers_of_such_numbers_are_estimated_and_tested(formula, shift):
    near = sample_of(BOOK, FEATURES, "frequency", "exposure", "poisson")
    far = replace(near, X=near.X + np.array([0, shift, 0]))
    first, second = fit_glm(near, formula), fit_glm(far, formula)
    assert not second.remarks
    assert_allclose(second.sum_of_terms(far.schema, far.X), first.sum_of_terms(near.schema, near.X), atol=1e-5)
    # The highest term means the same from any origin.
    assert second.inference.covariance[-1, -1] == pytest.approx(first.inference.covariance[-1, -1], rel=1e-4)
    for importance in (drop_one, standardised_coefficients):
        assert_allclose(importance(second, far, "m").values, importance(first, near, "m").values, rtol=1e-4)


def test_the_advisor_finds_the_same_terms_under_a_large_offset():
    found = []
    for shift in (0, 1e9):
        keys = {"target": "size", "family": "gaussian", "features": FEATURES, "split": {"group": "customer"}}
        study = study_of(BOOK.assign(size=BOOK["size"] + shift), {"glm": {"fit": "glm"}}, **keys)
        found.append(run_steps(study, steps_named("advisor")).evidence.find(Advice).formula)
    assert found[0] is not None
    assert found[0] == found[1]
