"""The search's arithmetic, each piece against a slow and plain way of doing it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.planted import FEATURES, simulated
from tests.samples import sample_of
from xaireport.advisor.grid import MIN_BAND_SHARE, grid_of
from xaireport.advisor.likelihood import Likelihood
from xaireport.advisor.phrasing import Phrases
from xaireport.advisor.rounding import roundest
from xaireport.advisor.screening import Screen
from xaireport.advisor.search_rows import INTERCEPT, SearchRows, flat
from xaireport.advisor.terms import CandidateTerm, Condition, InLevels, Ramp, Range
from xaireport.models.linear.formula import terms_of

AGE, MILEAGE, SCORE, REGION = range(4)
ORACLES = {
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
    "binomial": sm.families.Binomial(),
    "gaussian": sm.families.Gaussian(),
}


def rows(family="poisson", count=3000):
    return sample_of(simulated(family, count, 0), FEATURES, "y", "w", family)


def grids_of(sample):
    return {
        j: grid_of(sample, j, (sample.y - sample.y.mean(), sample.weight), 0.01) for j in range(len(sample.schema))
    }


@pytest.mark.parametrize(
    ("low", "high", "near", "expected"),
    [
        (24, 25, 25, 25),
        (0.27, 0.33, 0.31, 0.3),
        (-0.2, 0.1, 0.05, 0),
        (1234, 1789, 1300, 1500),
        (-7.7, -7.2, -7.3, -7.5),
    ],
)
def test_thresholds_are_round(low, high, near, expected):
    assert roundest(low, high, near) == expected


def test_dates_are_cut_at_the_start_of_a_period():
    def days(text):
        return float((pd.Timestamp(text) - pd.Timestamp(0)).days)

    assert roundest(days("2020-11-20"), days("2021-02-10"), days("2020-12-01"), True) == days("2021-01-01")
    assert roundest(days("2021-01-20"), days("2021-02-10"), days("2021-01-25"), True) == days("2021-02-01")


@given(st.floats(-1e9, 1e9), st.floats(1e-5, 1e6), st.floats(0, 1))
def test_a_round_threshold_lies_in_its_interval(low, length, position):
    assert low < roundest(low, low + length, low + position * length) <= low + length


def test_bands_are_wide_and_conditions_constant_within_bins():
    sample = rows()
    for j, grid in grids_of(sample).items():
        for factor, by_bin in zip(grid.alone.factors, grid.alone.values, strict=True):
            if isinstance(factor, Condition):
                np.testing.assert_array_equal(by_bin[grid.bins], factor.at(sample.X[:, j]))
            if isinstance(factor, Range) and np.isfinite(factor.high - factor.low):
                assert sample.mean(factor.at(sample.X[:, j])) >= MIN_BAND_SHARE


def test_every_factor_means_the_same_in_a_formula():
    sample = rows(count=600)
    X = np.where(np.random.default_rng(0).random(sample.X.shape) < 0.1, np.nan, sample.X)
    sample, kinds = replace(sample, X=X), {}
    for grid in grids_of(sample).values():
        for factor in (*grid.alone.factors[::-1], *grid.crossed.factors):
            ends = [np.isfinite(getattr(factor, end, 0)) for end in ("low", "high")]
            kinds[factor.feature, type(factor), getattr(factor, "negated", None), *ends] = factor
    assert len({key[1] for key in kinds}) == 7
    for factor in kinds.values():
        for term in (
            CandidateTerm((factor,)),
            CandidateTerm((InLevels(REGION, (0, 2), negated=True),)).times(factor),
        ):
            (written,) = terms_of(Phrases(sample).formula(term), sample)
            np.testing.assert_allclose(written.design(sample.schema, X)[:, 0], term.at(X), atol=1e-9)


@pytest.mark.filterwarnings("ignore:score test has not been verified")
@pytest.mark.parametrize("family", ORACLES)
def test_fits_and_score_tests_agree_with_statsmodels(family):
    sample = rows(family)
    space = SearchRows(Likelihood(sample, sample.family.link, np.zeros(len(sample))), dispersion=1e-9)
    parts = [INTERCEPT, CandidateTerm((Ramp(AGE, high=30),)), CandidateTerm((Range(SCORE, 0),))]
    start = {INTERCEPT: np.array([sample.family.link.forward(sample.y.mean())])}
    near = space.expand(start, space.likelihood.derivatives(np.full(len(sample), start[INTERCEPT][0])), parts)
    design = space.design(parts)
    model = space.fit(design, near.solve(parts), near)
    columns = np.column_stack([part.at(sample.X) for part in parts])
    oracle = sm.GLM(sample.y, columns, ORACLES[family], var_weights=sample.weight).fit()
    np.testing.assert_allclose(flat(model) @ design, columns @ oracle.params, atol=2e-4)

    derivatives = space.derivatives(design, model)
    assert space.dispersion == pytest.approx(oracle.pearson_chi2 / len(sample), rel=0.2)
    grids = {j: grid for j, grid in grids_of(sample).items() if j in (MILEAGE, REGION)}
    screen = Screen(sample.X, sample.weight, grids, 0.01)
    ranked = screen.ranked([CandidateTerm(), parts[2]], design, derivatives, lambda complexity, _: 0 * complexity)
    flags = [(gain, term) for gain, term in ranked if not term.curve][:4]
    near = space.expand(model, derivatives, [term for _, term in flags])
    for screened, term in flags:
        expected = oracle.score_test(exog_extra=term.at(sample.X)[:, None], observed=False)[0] * oracle.scale
        assert near.explained([*parts, term]) - near.explained(parts) == pytest.approx(expected, rel=2e-3)
        assert 0.89 * expected <= screened <= 1.001 * expected
