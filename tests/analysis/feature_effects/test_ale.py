from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor

from tests.samples import FEATURES, engine_of, portfolio, sample_of, true_log_rate
from xaireport.analysis.feature_effects.ale import ale
from xaireport.analysis.feature_effects.effects import partial_dependence, units_of
from xaireport.analysis.feature_effects.grids import default_grid
from xaireport.data.family import IDENTITY, LOG


def ale_of(function, frame, name, features=None, weight=None, link=IDENTITY, size=2, **options):
    sample = sample_of(frame, features or list(frame), weight=weight)
    engine = engine_of(function, sample, link)
    return ale(engine, sample, default_grid(sample, name, size), units_of(engine, "response"), **options)


def test_equals_a_loop_and_is_centred():
    frame = portfolio(500)
    result = ale_of(true_log_rate, frame, "age", FEATURES, "exposure", LOG, bins=8)
    edges, steps = result.grid.points, [0.0]
    for low, high in pairwise(edges):
        rows = frame[frame["age"].between(low, high, "both" if low == edges[0] else "right")]
        change = np.exp(true_log_rate(rows.assign(age=high))) - np.exp(true_log_rate(rows.assign(age=low)))
        steps.append(np.average(change, weights=rows["exposure"]))
    curve = np.cumsum(steps)
    curve -= np.average(np.interp(frame["age"], edges, curve), weights=frame["exposure"])
    np.testing.assert_allclose(result.values[0], curve, atol=1e-12)
    assert result.level == pytest.approx(np.average(np.exp(true_log_rate(frame)), weights=frame["exposure"]))


def test_recovers_the_effect_under_strong_correlation_where_dependence_does_not():
    rng = np.random.default_rng(0)
    common = rng.uniform(0, 1, 4000)
    frame = pd.DataFrame({name: common + rng.normal(0, 0.05, len(common)) for name in "ab"})
    forest = ExtraTreesRegressor(30, random_state=0).fit(frame, frame["a"] + frame["b"] ** 2)
    sample = sample_of(frame, ["a", "b"])
    engine = engine_of(forest.predict, sample)
    units = units_of(engine, "response")
    accumulated = ale(engine, sample, default_grid(sample, "b", 2), units, bins=40)
    dependence = partial_dependence(engine, sample.take(np.arange(500)), accumulated.grid, units)

    def error(effect):
        gap, weights = np.array(effect.values[0]) - effect.grid.array**2, accumulated.weights[0]
        return np.sqrt(np.cov(gap, aweights=weights))

    assert frame.corr().iloc[0, 1] > 0.95
    assert error(accumulated) < 0.02
    assert error(dependence) > 2 * error(accumulated)


def test_a_heavily_repeated_value_has_its_own_bin():
    x = np.r_[np.linspace(0, 10, 400), np.full(600, 5.001)]
    table = ale_of(lambda rows: rows["x"] == 5.001, pd.DataFrame({"x": x}), "x").table.set_index("x")["value"]
    assert table[5.001] - table[0] == pytest.approx(1)
    assert table[10] == pytest.approx(table[0])


def test_levels_and_missing_get_their_own_additive_effects():
    frame = portfolio(600).assign(density=lambda rows: rows["density"].mask(rows["age"] > 70))
    frame["region"] = frame["region"].mask(frame["power"] == 4)
    sizes = {"city": 1.0, "coast": -2.0, "hills": 0.5, "plain": 0.0, "(missing)": 3.0}

    def model(rows):
        return rows["region"].fillna("(missing)").map(sizes) + rows["density"].fillna(7) + rows["age"]

    levels = ale_of(model, frame, "region", FEATURES, "exposure", size=9).table
    assert len(levels) == 5 and np.ptp(levels["value"] - levels["x"].map(sizes)) < 1e-12
    numbers = ale_of(model, frame, "density", FEATURES, "exposure").table
    assert np.ptp(numbers["value"] - numbers["x"].fillna(7)) < 1e-12
    for table in (levels, numbers):
        assert np.average(table["value"], weights=table["weight"]) == pytest.approx(0, abs=1e-12)


def test_levels_are_chained_by_likeness_so_that_no_row_is_moved_far():
    place = {"a": 0, "b": 3, "c": 1, "d": 4, "e": 2}
    frame = pd.DataFrame({"level": list(place) * 200})
    frame["x"] = frame["level"].map(place) + np.random.default_rng(0).uniform(-0.9, 0.9, len(frame))

    def wild_far_from_the_data(rows):
        home = rows["level"].map(place)
        return home + 100 * (abs(home - rows["x"]) > 2) * home

    table = ale_of(wild_far_from_the_data, frame, "level", size=9).table
    np.testing.assert_allclose(table["value"], table["x"].map(place) - 2, atol=1e-12)


@pytest.mark.parametrize("values", [[2.0] * 4, [np.nan] * 4, ["a"] * 4])
def test_a_feature_with_one_value_has_no_effect(values):
    frame = pd.DataFrame({"x": values, "z": range(4)})
    assert ale_of(lambda rows: rows["z"], frame, "x").values == ((0.0,),)
