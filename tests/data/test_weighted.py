"""The helpers for weighted columns that many analyses share, against NumPy, pandas and plain loops."""

import numpy as np
import pandas as pd
import pytest

from xaireport.analysis.attribution.population import Marginal
from xaireport.data.binning import extent_of, heaviest, quantile_positions
from xaireport.data.family import Family
from xaireport.data.features import Feature, Schema, level_codes
from xaireport.data.sample import Sample, Scored


def sample_of(x, weight):
    schema, groups = Schema((Feature("x", "numeric"),)), np.arange(len(x), dtype=np.uint64)
    return Sample("test", schema, Family.named("gaussian"), x[:, None], x, weight, groups)


@pytest.mark.parametrize("unit", [1, 0.1, 1 / 3, 1 / 365, 1e9])
def test_quantiles_are_those_of_repeated_rows_in_any_unit_of_weight(unit):
    repeats = np.random.default_rng(0).multinomial(128, np.full(20, 0.05))
    shares = np.arange(1, 129) / 128
    expected = np.quantile(np.repeat(np.arange(20), repeats), shares, method="inverted_cdf")
    np.testing.assert_array_equal(quantile_positions(repeats * unit, shares), expected)


def test_even_quantiles_count_missing_as_the_highest_value():
    marginal = Marginal(np.array([3, np.nan, 1, 2]), np.array([0.1, 0.2, 0.1, 0.1]))
    np.testing.assert_array_equal(marginal.evenly(5), [1, 2, 3, np.nan, np.nan])


@pytest.mark.parametrize("count", [0, 3, 12, 100, None])
def test_the_heaviest_are_those_of_a_plain_sort(count):
    rng = np.random.default_rng(1)
    weights, eligible = rng.integers(1, 6, 30).astype(float), rng.random(30) < 0.7
    ranked = sorted(range(30), key=lambda i: (-weights[i], i))
    assert heaviest(weights, count).tolist() == sorted(ranked[:count])
    assert heaviest(weights, count, eligible).tolist() == sorted([i for i in ranked if eligible[i]][:count])


def test_an_extent_ignores_missing_values():
    assert extent_of(np.array([np.nan, 4, -2])) == (-2, 4)
    assert extent_of(np.array([np.nan])) is None


def test_totals_by_level_are_those_of_pandas():
    rng = np.random.default_rng(2)
    codes, weight = rng.choice([0, 2, np.nan], 50), rng.random(50)
    feature = Feature("zone", "categorical", values=tuple("abcd"))
    groups = pd.Series(weight).groupby(codes)
    np.testing.assert_allclose(feature.totals(codes, weight), groups.sum().reindex(range(4), fill_value=0))
    np.testing.assert_array_equal(feature.totals(codes), groups.size().reindex(range(4), fill_value=0))


def test_a_missing_level_has_the_code_that_pandas_gives_it():
    assert level_codes(np.array([1, np.nan, 0])).tolist() == pd.Categorical(["b", None, "a"]).codes.tolist()


@pytest.mark.parametrize(
    ("name", "y", "events"),
    [
        ("poisson", [0, 0, 3, 1], 2),
        ("gaussian", [0, 0, -3, 1], 4),
        ("binomial", [0, 0, 0, 1], 1),
        ("binomial", [1, 1, 1, 0], 1),
        ("binomial", [0, 0.5, 0.5, 1], 3),
    ],
)
def test_events_are_the_outcomes_that_inform_a_fit(name, y, events):
    assert Family.named(name).event_count(np.array(y, dtype=float)) == events


def test_the_spread_is_that_of_repeated_rows_wherever_they_are_centred():
    rng = np.random.default_rng(4)
    x, repeats = rng.normal(size=40), rng.integers(1, 5, 40)
    sample = sample_of(x, repeats / 7)
    assert sample.spread(x) == pytest.approx(np.repeat(x, repeats).std())
    assert sample.spread(x + 1e6) == pytest.approx(sample.spread(x))


def test_levels_are_found_in_a_models_own_spelling():
    feature = Feature("flag", "categorical", values=(False, True, "unknown"))
    assert feature.among(["1", "unknown"]).tolist() == [False, True, True]


def test_predictions_are_drawn_with_the_rows_that_the_sample_draws():
    x = np.arange(40.0)
    sample = sample_of(x, np.ones(40))
    scored = Scored("model", sample, 2 * x)
    drawn = scored.at_most(15, np.random.default_rng(3))
    assert len(set(drawn.predicted)) == 15
    np.testing.assert_array_equal(drawn.predicted, 2 * sample.at_most(15, np.random.default_rng(3)).y)
    assert scored.at_most(40, np.random.default_rng(3)) is scored
