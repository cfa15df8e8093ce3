import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor

from tests.conditions import values_meeting
from tests.samples import FEATURES, portfolio, sample_of, true_log_rate
from xaireport.analysis.surrogates.surrogate import surrogate
from xaireport.data.sample import Scored


def scored(frame, predicted, features=None, **options):
    return Scored("model", sample_of(frame, features or list(frame), **options), np.asarray(predicted, dtype=float))


def rows_meeting(frame, rule):
    """Reads a rule as a person would."""
    met = pd.Series(True, frame.index)
    for part in [] if rule == "All rows" else rule.split(" and "):
        name, text = (part[1:-1] if part.startswith("(") else part).split(" ", 1)
        column = frame[name]
        if text in ("is missing", "is not missing"):
            met &= column.isna() == (text == "is missing")
        elif column.dtype.kind in "iufM" and re.search(
            r"over|less|after|earlier| to |^is [\d−]+$|not missing", text
        ):
            inside = values_meeting(column, text.removeprefix("is ").removesuffix(" or missing"))
            met &= inside | (column.isna() & text.endswith("or missing"))
        else:
            levels = re.split(", | or ", text.removeprefix("is ").removeprefix("not "))
            met &= column.fillna("(missing)").isin(levels) != text.startswith("is not ")
    return met


def test_equals_scikit_learn_on_numbers():
    frame, names = portfolio(3000), ["age", "power", "density"]
    frame["p"] = np.exp(true_log_rate(frame))
    train, test = frame[:2000], frame[2000:]
    ours = surrogate(
        scored(train, train["p"], names, weight="exposure", name="train"),
        scored(test, test["p"], names, weight="exposure"),
    )
    theirs = DecisionTreeRegressor(max_depth=4, min_samples_leaf=10).fit(
        train[names], train["p"], train["exposure"]
    )
    assert ours.r2["train"] == pytest.approx(theirs.score(train[names], train["p"], train["exposure"]), abs=1e-12)
    assert ours.fidelity == pytest.approx(theirs.score(test[names], test["p"], test["exposure"]), abs=0.005)
    np.testing.assert_allclose(ours.importance.values, theirs.feature_importances_, atol=1e-9)


@given(st.integers(0, 1000))
def test_the_printed_rules_give_the_stated_predictions_and_fit(seed):
    rng = np.random.default_rng(seed)
    frame = portfolio(500, seed)
    frame["start"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 500), unit="D")
    frame["region"] = frame["region"].mask(rng.random(500) < 0.05 * (seed % 2), "z" + frame["customer"].astype(str))
    for name in ("density", "region", "start"):
        frame[name] = frame[name].mask(rng.random(500) < 0.15)
    frame.loc[450:, "power"] = np.nan
    parts = [
        frame["region"].isin(["city", "hills"]),
        frame["region"].isna(),
        frame["density"].fillna(1),
        frame["start"].isna(),
        frame["start"] > "2021",
        frame["power"] > 7,
        frame["region"] == "coast",
    ]
    frame["p"] = np.column_stack(parts).astype(float) @ rng.normal(size=len(parts))
    whole = scored(frame, frame["p"], [*FEATURES, "start"], weight="exposure")
    train = np.arange(500) < 400
    result = surrogate(
        Scored("model", whole.sample.take(train, "train"), whole.predicted[train]), whole.take(~train)
    )
    fitted, times = np.zeros(500), np.zeros(500)
    for leaf in result.table.itertuples():
        met = rows_meeting(frame, leaf.rule).to_numpy()
        own = frame[met & train]
        assert len(own) >= 10 and not re.search(r"z\d", leaf.rule)
        assert leaf.prediction == pytest.approx(np.average(own["p"], weights=own["exposure"]))
        assert leaf.weight_share == pytest.approx(own["exposure"].sum() / frame["exposure"][train].sum())
        fitted, times = fitted + met * leaf.prediction, times + met
    assert (times == 1).all()
    for rows, r2 in zip((train, ~train), result.r2.values(), strict=True):
        assert r2 == pytest.approx(r2_score(frame["p"][rows], fitted[rows], sample_weight=frame["exposure"][rows]))


def test_one_split_finds_any_set_of_levels():
    frame = pd.DataFrame({"x": list("abcdef") * 20})
    result = surrogate(scored(frame, frame["x"].isin(["b", "e"])), depth=3)
    assert result.table["rule"].tolist() == ["x is not b or e", "x is b or e"] and result.fidelity == pytest.approx(
        1
    )


def test_integer_weights_equal_repeated_rows():
    frame = portfolio(3000).assign(times=lambda rows: rows["customer"] % 3 + 1)
    repeated = frame.loc[frame.index.repeat(frame["times"])]
    first = surrogate(scored(frame, true_log_rate(frame), FEATURES, weight="times"), depth=2)
    pd.testing.assert_frame_equal(
        first.table, surrogate(scored(repeated, true_log_rate(repeated), FEATURES), depth=2).table
    )


def test_constant_predictions_give_one_leaf_and_an_undefined_fit():
    frame = portfolio(100)
    result = surrogate(scored(frame, np.full(100, 0.1), FEATURES, weight="exposure"))
    assert result.table["rule"].tolist() == ["All rows"] and np.isnan(result.fidelity)
