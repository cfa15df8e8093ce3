import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xaireport.data.features import Feature

BANDS = [
    ["<=35", "36-45", "46-75", "76+"],
    ["0", "1", "2", "3-6", "7-10", "11+", "unknown"],
    ["under 5", "from 5 to 10", "from 10 to 100", "more than 100"],
    ["(-inf, -5]", "(-5, 0]", "(0, 20]", "(20,100]", "(100,1e+03]", "(1e+03, inf)"],
    ["-20 to -10", "-10 to -5", "-5 - 0", "0 - 5", "5 - 100"],
    ["€0-999", "€1,000-4,999", "€5,000-19,999", "€20,000+"],
    ["0-499", "500-999", "1.000-1.999", "2.000 or more"],
    ["0,5-1,25", "1,25-2", "2-10", "10-20"],
    ["<500", "500-2k", "2-50k", "50-100k", "100-900k", "1m+"],
    ["<6 months", "6-12 months", "1-2 years", "2-10 years", "10+ years"],
    ["age_18_25", "age_26_99", "age_100_plus"],
    ["<5", "5", ">5"],
    ["low", "Medium", "HIGH"],
    ["Jan", "Feb", "Apr", "Dec"],
]


def feature_of(levels, dtype=None):
    return Feature.of("x", pd.Series(np.random.default_rng(0).permutation(levels), dtype=dtype))


@pytest.mark.parametrize("dtype", [None, "category"])
@pytest.mark.parametrize("bands", BANDS, ids=lambda bands: bands[1])
def test_bands_stand_in_the_order_that_they_spell(bands, dtype):
    feature = feature_of(bands, dtype)
    assert list(feature.levels) == bands and feature.ordinal


@pytest.mark.parametrize("levels", [["B1", "B2", "B10", "C1"], ["2 doors", "estate", "saloon", "van"], ["a", "b"]])
def test_codes_and_words_are_sorted_but_are_no_scale(levels):
    feature = feature_of(levels)
    assert list(feature.levels) == levels and not feature.ordinal


def test_a_category_or_a_declaration_overrules_the_spelling():
    own = ["3-6", "11+", "0"]
    assert list(feature_of(own, pd.CategoricalDtype(own, ordered=True)).levels) == own
    assert list(feature_of(own, pd.CategoricalDtype(own)).levels) == own
    assert list(feature_of(own).in_order([*own, "absent"]).levels) == own


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(-(10**6), 10**6), min_size=3, max_size=12, unique=True))
def test_the_labels_of_any_cut_return_to_its_order(edges):
    labels = list(pd.cut([], sorted(edges)).categories.astype(str))
    assert list(feature_of(labels).levels) == labels


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.text("0123456789.,-+<e (k'", max_size=7), min_size=1, max_size=5, unique=True))
def test_any_text_keeps_its_levels(levels):
    assert sorted(feature_of(levels).levels) == sorted(levels)
