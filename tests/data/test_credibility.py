"""Credibility against the textbook formula and a known truth, and groups of levels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.samples import sample_of
from xaireport.data.credibility import credibility, groups_by_value
from xaireport.data.sample import Scored


def credibility_of(frame, family, **roles):
    sample = sample_of(frame, ["level"], "y", "w", family, **roles)
    return credibility(
        Scored.constant(sample, sample.mean(sample.y)), frame.level.to_numpy(), frame.level.max() + 1
    )


def test_it_is_that_of_buhlmann_and_straub():
    rng = np.random.default_rng(0)
    level = np.repeat(np.arange(12), rng.integers(2, 30, 12))
    frame = pd.DataFrame({"level": level, "w": 2.5, "y": rng.normal(size=12)[level] + rng.normal(0, 2, len(level))})
    by = frame.groupby("level")
    weight, mean = by.w.sum(), by.y.mean()
    within = (frame.w * (frame.y - by.y.transform("mean")) ** 2).sum() / (len(frame) - 12)
    between = ((weight * (mean - frame.y.mean()) ** 2).sum() - 11 * within) / (
        weight.sum() - (weight**2).sum() / weight.sum()
    )
    z = weight / (weight + within / between)
    found = credibility_of(frame, "gaussian")
    assert_allclose(found.credibility, z)
    assert_allclose(found.effect, z * (mean - np.average(mean, weights=z)))


@pytest.mark.parametrize("family", ["poisson", "tweedie", "binomial"])
def test_it_finds_the_spread_of_the_levels_and_beats_their_own_means(family):
    rng = np.random.default_rng(1)
    truth, level, w = rng.normal(0, 0.3, 600), rng.integers(0, 600, 60_000), rng.uniform(0.05, 1, 60_000)
    counts = rng.poisson(0.3 * w * np.exp(truth[level]))
    y = {
        "poisson": counts / w,
        "tweedie": rng.gamma(2 * counts, 500) / w,
        "binomial": 1.0 * (rng.random(len(w)) < 1 / (1 + np.exp(1.5 - truth[level]))),
    }[family]
    frame = pd.DataFrame({"level": level, "w": 1.0 if family == "binomial" else w, "y": y})
    found = credibility_of(frame, family)
    assert found.between**0.5 == pytest.approx(0.3, rel=0.15)
    assert np.polyfit(found.effect, truth, 1)[0] == pytest.approx(1, abs=0.15)


def test_neither_the_unit_of_weight_nor_splitting_a_policy_changes_it():
    rng = np.random.default_rng(2)
    level = rng.integers(0, 20, 2000)
    frame = pd.DataFrame({"level": level, "w": rng.uniform(0.2, 1, 2000), "policy": np.arange(2000)})
    frame["y"] = rng.poisson(frame.w * (0.2 + level / 20)) / frame.w
    halves = pd.concat([frame.assign(w=6 * frame.w)] * 2)
    assert_allclose(*(credibility_of(each, "poisson", group="policy").effect for each in (frame, halves)))


@given(
    st.lists(st.tuples(st.integers(0, 30), st.sampled_from([0.0, 0.5, 1.0, 40.0])), min_size=1), st.integers(1, 12)
)
def test_groups_keep_the_order_and_each_has_weight(levels, count):
    values, weight = np.array(levels).T
    groups = groups_by_value(values, weight, count)
    assert groups.max() < count
    assert not ((values[:, None] <= values) & (groups[:, None] > groups)).any()
    assert np.bincount(groups, weight).all() or not weight.any()
