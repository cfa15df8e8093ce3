import numpy as np
import pandas as pd
import pytest

from tests.samples import FEATURES, engine_of, portfolio, sample_of, true_log_rate
from xaireport.analysis.attribution.lime import lime
from xaireport.analysis.attribution.population import population_of


def explain(frame, function, case, features=FEATURES, seed=0, **roles):
    sample = sample_of(frame, features, **roles)
    row = sample.schema.encode(pd.DataFrame([case]))[0]
    return lime(engine_of(function, sample), row, population_of(sample), np.random.default_rng(seed), "case")


FRAME = portfolio(2000)
CASE = {"age": 20, "power": 11, "density": 0.1, "region": "city", "fuel": "diesel"}


def test_a_model_made_of_the_cases_conditions_is_recovered_exactly():
    quartile = np.quantile(FRAME.age, 0.25, method="inverted_cdf")
    result = explain(FRAME, lambda rows: 1 + 3 * (rows.age <= quartile) - 2 * (rows.region == "city"), CASE)
    terms = result.terms.set_index("feature")
    assert terms.weight.tolist() == pytest.approx([3, -2, 0, 0, 0], abs=1e-9)
    assert terms.condition[["age", "region"]].tolist() == [f"{quartile} or less", "city"]
    assert terms.contribution["region"] == pytest.approx(-2 * (FRAME.region != "city").mean())
    assert (result.intercept, result.local_prediction, result.prediction) == pytest.approx((1, 2, 2))
    assert (result.r2, result.stability) == pytest.approx((1, 1))


def test_the_fit_is_weighted_least_squares_under_gower_similarity():
    import statsmodels.api as sm

    seen = []
    result = explain(FRAME, lambda rows: seen.append(rows) or true_log_rate(rows), CASE)
    drawn = seen[-1].iloc[1:]
    met, distance = {}, 0
    for name, value in CASE.items():
        if isinstance(value, str):
            met[name], distance = drawn[name] == value, distance + (drawn[name] != value)
        else:
            edges = np.quantile(FRAME[name], [0.25, 0.5, 0.75], method="inverted_cdf")
            met[name] = np.searchsorted(edges, drawn[name]) == np.searchsorted(edges, value)
            distance = distance + (drawn[name] - value).abs() / np.ptp(FRAME[name])
    design = sm.add_constant(pd.DataFrame(met).astype(float))
    oracle = sm.WLS(true_log_rate(drawn), design, 1 - distance / 5).fit(cov_type="HC0")
    terms = result.terms.set_index("feature").loc[FEATURES]
    assert len(drawn) == 5000
    assert terms.weight.tolist() == pytest.approx(oracle.params[FEATURES].tolist())
    assert terms.std_error.tolist() == pytest.approx(oracle.bse[FEATURES].tolist())
    assert (result.intercept, result.r2) == pytest.approx((oracle.params["const"], oracle.rsquared))


def test_the_standard_errors_are_the_spread_over_seeds():
    terms = pd.concat(explain(FRAME, true_log_rate, CASE, seed=seed).terms for seed in range(40)).groupby("feature")
    assert (terms.weight.std() / terms.std_error.mean()).tolist() == pytest.approx([1] * 5, abs=0.35)


def test_a_model_that_the_conditions_cannot_describe_shows_a_poor_and_unstable_fit():
    result = explain(FRAME, lambda rows: np.sin(1e4 * rows.density * rows.age), CASE)
    assert result.r2 < 0.01 and result.stability < 0.8


def test_integer_weights_equal_repeated_rows():
    frame = FRAME.assign(repeats=np.arange(2000) % 3 + 1)
    weighted = explain(frame, true_log_rate, CASE, weight="repeats")
    pd.testing.assert_frame_equal(
        weighted.terms, explain(frame.loc[frame.index.repeat(frame.repeats)], true_log_rate, CASE).terms
    )


def test_missing_rare_and_constant_values():
    frame = pd.DataFrame({"x": np.arange(5000.0), "job": "clerk", "same": 1.0, "empty": np.nan})
    frame.loc[:999, "x"], frame.loc[0, "job"] = np.nan, "astronaut"
    case = {"x": np.nan, "job": "astronaut", "same": 1.0, "empty": np.nan}
    result = explain(frame, lambda rows: 2 * rows.x.isna() + 5 * (rows.job == "astronaut"), case, list(frame))
    assert result.terms.feature.tolist() == ["job", "x", "same", "empty"]
    assert result.terms.weight.tolist() == pytest.approx([5, 2, np.nan, np.nan], nan_ok=True)
    assert result.terms.contribution[1] == pytest.approx(2 * 0.8)


def test_a_value_that_fills_the_upper_quartiles_is_told_from_those_below():
    frame = pd.DataFrame({"score": np.minimum(np.arange(100), 10)})
    result = explain(frame, lambda rows: 1.0 * (rows.score == 10), {"score": 10}, ["score"])
    assert (result.terms.condition[0], result.terms.weight[0]) == ("10", pytest.approx(1))


def test_a_constant_model_has_no_local_fit():
    result = explain(FRAME, lambda rows: np.full(len(rows), 0.1), CASE)
    assert result.r2 is None and result.stability is None
    assert result.local_prediction == pytest.approx(0.1)
