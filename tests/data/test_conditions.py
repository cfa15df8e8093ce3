from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from tests.conditions import values_meeting
from xaireport.data.conditions import ValueRange, any_of, bin_words


def column_of(values, is_date):
    return pd.Series(pd.to_datetime(values, unit="D") if is_date else values)


@pytest.mark.parametrize(("is_date", "whole"), list(product([False, True], repeat=2)))
def test_the_words_of_a_range_hold_at_its_ends_and_beside_them(is_date, whole):
    values = np.arange(-4, 12, 1 if whole else 0.25)
    for (low, high), with_low, with_high in product(
        combinations([-np.inf, -2, 1.5, 4, 6, np.inf], 2), [False, True], [False, True]
    ):
        words = ValueRange(low, high, with_low, with_high).words(is_date, whole)
        inside = ((values > low) | with_low & (values == low)) & ((values < high) | with_high & (values == high))
        assert values_meeting(column_of(values, is_date), words).tolist() == inside.tolist(), words


@pytest.mark.parametrize("unit", [1e-4, 1, 1e6])
def test_the_shortened_words_of_a_bin_pick_the_same_values(unit):
    values = np.sort(np.random.default_rng(0).normal(size=2000)) * unit
    for low, high in combinations([-np.inf, *values[100::300], np.inf], 2):
        words = bin_words(values, low, high, is_date=False)
        assert (values_meeting(pd.Series(values), words) == ((values > low) & (values <= high))).all(), words
        assert len(words) < 40


def test_the_wording():
    ages, rates = np.arange(18.0, 80), np.array([0, 1 / 12, 0.083334, 0.5, 0.7])
    bins = [(-np.inf, 25), (25, 30), (30, 31), (31, 99)]
    assert [bin_words(ages, *ends, False) for ends in bins] == ["25 or less", "26 to 30", "31", "over 31"]
    assert [bin_words(rates, *ends, False) for ends in [(0, 1 / 12), (0, 0.5)]] == ["0.083333", "over 0 up to 0.5"]
    assert [each.words(whole=True) for each in (ValueRange(high=65.5), ValueRange(65.5))] == [
        "65 or less",
        "66 or more",
    ]
    assert ValueRange(high=1).words(is_date=True) == "1970-01-02 00:00:00 or earlier"
    assert (any_of(["a"]), any_of(["a", "b", "c"], negated=True)) == ("a", "not a, b or c")
