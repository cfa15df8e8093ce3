"""Small effects by credibility, caps on long tails, and what the sentences say of terms that overlap."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

from tests.advisor.test_factors_and_evidence import ROLES, ages, assert_reproduced, book, error
from xaireport import improve_glm
from xaireport.advisor.terms import Equals, Log, Ramp, Range, values_at

NAMES = list("abcdef")


def normal(rng, rows):
    return rng.normal(size=rows).round(2)


@cache
def diffuse():
    """Fifteen interactions, of which none stands out."""

    def log_rate(rows):
        total = rows[NAMES].sum(axis=1)
        return 0.15 * total + 0.018 * (total**2 - (rows[NAMES] ** 2).sum(axis=1))

    frame = book(log_rate, rows=3000, **dict.fromkeys(NAMES, normal))
    return frame, improve_glm(frame, **ROLES, features=NAMES)


def test_many_small_interactions_are_shrunk_and_bring_the_model_nearer_to_the_truth():
    frame, result = diffuse()
    alone = improve_glm(frame, **ROLES, features=NAMES, advisor={"max_conditions": 1})
    assert "interaction" not in alone.table.kind.tolist()
    assert error(result.model.predict(frame), frame) < 0.9 * error(alone.model.predict(frame), frame)
    pairs = result.table.query("kind == 'interaction'")
    assert len(pairs) > 2
    assert pairs.credibility.median() < 0.7
    assert_reproduced(result, frame)


def test_a_struck_adjustment_and_the_limit_on_size_hold():
    frame, result = diffuse()
    struck = result.advice.suggestions[result.table.credibility.idxmin()]
    after = improve_glm(frame, **ROLES, features=NAMES, advisor={"reject": [struck.term], "max_added": 3})
    assert struck.features not in [each.features for each in after.advice.suggestions]
    assert after.advice.final.n_coefficients == after.advice.start.n_coefficients + 3


def test_bends_that_a_factor_holds_already_are_not_added():
    frame = book(
        lambda rows: 0.2 * np.sin(rows.grade) + 0.8 * (rows.kind == 1) * (rows.grade > 4),
        rows=3000,
        grade=lambda rng, n: rng.integers(1, 10, n),
        kind=lambda rng, n: rng.integers(0, 2, n),
    )
    result = improve_glm(frame, formula="C(grade) + kind", **ROLES, features=["grade", "kind"])
    assert set(result.table.query("cost > 0").kind) == {"interaction"}


def test_a_slope_does_not_run_on_through_a_long_tail():
    rng = np.random.default_rng(0)
    size = np.where(np.arange(2000) % 401, rng.uniform(50, 150, 2000), 300).round()
    frame = pd.DataFrame({"size": size, "age": rng.integers(18, 80, 2000)})
    truth = 0.004 * np.minimum(size, 150) + 0.1 * np.maximum(30 - frame.age, 0)
    frame["y"] = rng.gamma(10, np.exp(truth) / 10)
    result = improve_glm(frame, target="y", family="gamma")
    np.testing.assert_allclose(result.model.predict(frame), np.exp(truth), rtol=0.08)


def test_in_all_is_the_partial_dependence_and_is_told_once():
    def log_rate(rows):
        return 3 + 1.5 * np.log(rows.x) - 0.35 * rows.x + 0.02 * rows.x**2 - 0.1 * rows.x * rows.kind

    frame = book(
        log_rate, rows=3000, x=lambda rng, n: rng.uniform(0.5, 12, n), kind=lambda rng, n: rng.integers(0, 2, n)
    )
    result, train = improve_glm(frame, **ROLES, features=["x", "kind"]), frame[frame.split == "train"]
    said = result.table.description
    assert "interaction" in result.table.kind.tolist()
    told = said.str.extract("(in all, .*)")[0].dropna()
    assert told.is_unique
    (step,) = set(said.str.extract(r"part of that given in step (\d+)")[0].dropna())
    for sentence in {*told, said[int(step) - 1]}:
        factor, at, against = map(
            float, re.search(r"×([\d.]+) \(.*?\) at ([\d.]+).* against ([\d.]+)\.", sentence).groups()
        )
        ratios = result.model.predict(train.assign(x=at)) / result.model.predict(train.assign(x=against))
        assert factor == pytest.approx(np.exp(np.average(np.log(ratios), weights=train.years)), abs=0.006)


def test_a_step_splits_one_of_the_formulas_bands():
    frame = book(lambda rows: -0.5 + 0.7 * (rows.age >= 50), rows=4000, age=ages)
    result = improve_glm(frame, formula="bands(age, [30, 45, 60, 70])", **ROLES, features=["age"])
    assert result.table.term.tolist() == ["I((age >= 50) & (age < 60))"]
    assert result.table.description[0].startswith("Split a band of age, for the rows where age is 50 to 59:")


def test_no_flag_stands_in_for_a_level_that_is_too_rare_for_a_coefficient():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"zone": rng.choice(list("abc"), 2000, p=[0.6, 0.2, 0.2]), "x": rng.normal(size=2000)})
    frame.loc[:3, "zone"] = "rare"
    frame["y"] = rng.normal(frame.x + (frame.zone == "b") - (frame.zone == "c") + 6 * (frame.zone == "rare"))
    both = pd.concat([frame.assign(split="train"), frame.tail(200).assign(split="test")])
    assert improve_glm(both, target="y", family="gaussian", split={"column": "split"}).table.empty


def test_factors_have_the_same_values_together_as_alone():
    factors = [
        Range(0, 1, 3),
        Range(0, high=2),
        Ramp(0, 1),
        Ramp(0, 1, 3),
        Ramp(0, high=2),
        Equals(0, 1),
        Log(0, 1),
    ]
    x = np.array([0, 1, 2, 3, 4, np.nan])
    np.testing.assert_array_equal(values_at(factors, x), [each.at(x) for each in factors])
    for curve in factors[2:5] + factors[6:]:
        np.testing.assert_array_equal(curve.support.at(x), curve.at(x) != 0)
