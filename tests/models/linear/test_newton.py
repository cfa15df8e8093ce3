"""The quick ascent finds what glum finds, and leaves glum only the hard cases."""

import numpy as np
import pandas as pd
import pytest

from tests.samples import sample_of
from xaireport.models.linear import newton
from xaireport.models.linear.estimation import Design
from xaireport.models.linear.glm import SEPARATED, fit_gam


def book(family, rows=5_000):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(
        {"x": rng.gamma(2, 1, rows), "zone": rng.choice(list("abcd"), rows, p=[0.5, 0.3, 0.19, 0.01])}
    )
    mean = np.exp(np.sin(frame["x"]) - 2 + 0.4 * (frame["zone"] == "b"))
    y = {
        "gaussian": 1e6 * rng.normal(mean),
        "gamma": 1e6 * rng.gamma(2, mean),
        "poisson": rng.poisson(mean) * (frame["zone"] != "d"),
        "binomial": (rng.random(rows) < mean) | (frame["zone"] == "d"),
    }[family]
    return sample_of(frame.assign(y=1.0 * y, w=rng.uniform(0.1, 2, rows)), ["x", "zone"], "y", "w", family)


@pytest.mark.parametrize("family", ["gaussian", "gamma", "poisson", "binomial"])
def test_estimates_errors_and_separated_levels_are_those_that_glum_leads_to(family, monkeypatch):
    sample = book(family)
    with monkeypatch.context() as patch:
        patch.delattr(Design, "_maximum")
        quick = fit_gam(sample)
    monkeypatch.setattr(Design, "_climbed", lambda *_: None)
    monkeypatch.setattr(Design, "_separating", lambda design: np.zeros_like(design.estimated))
    slow = fit_gam(sample)
    assert quick.remarks == slow.remarks == ({"zone[d]": SEPARATED} if family in ("poisson", "binomial") else {})
    np.testing.assert_allclose(quick.estimates, slow.estimates, rtol=1e-5)
    np.testing.assert_allclose(quick.inference.covariance, slow.inference.covariance, rtol=1e-4)


def test_a_natural_spline_is_its_design_times_its_coefficients_also_beyond_the_ends():
    sample = book("poisson", 1_000)
    model, X = fit_gam(sample, "cr(x, df=5)"), np.zeros((201, 2))
    X[:, 0] = np.append(np.linspace(-5, 30, 200), np.nan)
    (term,), (own,) = model.terms, model.coefficients
    np.testing.assert_allclose(term.values(sample.schema, X, own), term.design(sample.schema, X) @ own, atol=1e-12)


def test_weighted_products_are_the_same_bytes_on_any_number_of_threads(monkeypatch):
    rng = np.random.default_rng(0)
    columns, weight = np.asfortranarray(rng.normal(size=(20_000, 5))), rng.random(20_000)
    threaded = newton.DenseBlock(columns).sandwich(weight)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 1)
    assert (newton.DenseBlock(columns).sandwich(weight) == threaded).all()
    np.testing.assert_allclose(threaded, columns.T * weight @ columns)
