"""The printed snippet runs, and gives the model's predictions, whatever the names and levels."""

import string

import numpy as np
import pandas as pd
import pytest

from tests.samples import sample_of
from xaireport.advisor.export import glum_snippet
from xaireport.evidence.inputs import Outcome
from xaireport.models.linear.expressions import quoted
from xaireport.models.linear.glm import SEPARATED, fit_glm

ROWS = 240
SIGNS = [*string.punctuation, " + ", "\n", "\t", "é", "北", "²", "Q('", "\\'", "level_1"]


def assert_agrees(number, factor, levels, target="y", gaps=False, family="gaussian"):
    rng = np.random.default_rng(0)
    position = np.arange(ROWS) % len(levels)
    frame = pd.DataFrame({number: rng.normal(size=ROWS), factor: pd.Series(levels).take(position).array})
    frame[target] = frame[number] * position + position + rng.normal(size=ROWS)
    if gaps:
        frame.loc[:19, factor], frame.loc[20:39, number] = None, np.nan
    sample = sample_of(frame, [number, factor], target)
    x, c, level = quoted(number), quoted(factor), sample.schema[factor].levels[1]
    model = fit_glm(sample, f"cr({x}, df=3) + {c} + {x}:{c} + I(({x} > 0) & {c}.isin([{level!r}]))")
    namespace = {"train": frame}
    exec(glum_snippet(model, sample, Outcome(target=target, family=family)), namespace)
    np.testing.assert_allclose(namespace["predict"](frame), model.predict(frame), atol=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_random_signs_in_names_and_levels(seed):
    rng = np.random.default_rng(seed)
    number, factor, target, *levels = (f"{''.join(rng.choice(SIGNS, 5))}{i}" for i in range(7))
    assert_agrees(number, factor, levels, target, gaps=seed % 2)


@pytest.mark.parametrize(
    ("number", "factor", "target"),
    [("C", "I", "y"), ("cr", "np", "y"), ("class", "1", "y"), ("a b", "a-b", "a_b"), ("knots", "levels", "nan")],
)
def test_names_that_the_formula_or_python_needs(number, factor, target):
    assert_agrees(number, factor, ["C", "level_1", "(a"], target, gaps=True)


@pytest.mark.parametrize(
    "levels",
    [
        ["(0, 5]", "(5, 10]", "[10, Inf)"],
        pd.cut([1, 7, 15], [0, 5, 10, 20]),
        ["__import__('os').abort()", "{0/0}", "`"],
    ],
    ids=["text", "intervals", "code"],
)
def test_levels_as_cut_writes_them_and_levels_that_look_like_code(levels):
    assert_agrees("x", "band", levels)


def test_a_fraction_is_fitted_by_least_squares():
    assert_agrees("ltv", "kind", ["car", "home"], family="fraction")


@pytest.mark.parametrize("weight", [None, "w"])
def test_down_sampled_goods_are_weighted_up_as_in_the_audit(weight):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=ROWS), "y": rng.integers(0, 2, ROWS), "w": rng.uniform(1, 2, ROWS)})
    restored = frame.assign(w=np.where(frame.y, 1, 2.5) * (frame.w if weight else 1))
    sample = sample_of(restored, ["x"], "y", "w", "binomial")
    model, namespace = fit_glm(sample), {"train": frame}
    exec(glum_snippet(model, sample, Outcome(target="y", family="binomial", weight=weight), 2.5), namespace)
    np.testing.assert_allclose(namespace["predict"](frame), model.predict(frame), atol=1e-5)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("formula", ["x + kind", "x + I(kind == 'c')", "x + fuel + kind:fuel", "x + kind * fuel"])
def test_a_class_without_events_is_held_by_the_same_prior(formula, family):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=ROWS), "y": rng.integers(0, 2, ROWS)})
    frame["kind"], frame["fuel"] = rng.choice(list("aabbc"), ROWS), rng.choice(["diesel", "petrol"], ROWS)
    frame.loc[frame.kind == "c", "y"] = 0
    sample = sample_of(frame, ["x", "kind", "fuel"], "y", None, family)
    model, namespace = fit_glm(sample, formula), {"train": frame}
    assert SEPARATED in model.remarks.values()
    exec(glum_snippet(model, sample, Outcome(target="y", family=family)), namespace)
    np.testing.assert_allclose(namespace["predict"](frame), model.predict(frame), atol=1e-5)
