from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.samples import FEATURES, portfolio, sample_of, true_log_rate
from xaireport.engines.choice import engine_for
from xaireport.errors import InputError
from xaireport.models.loading import load_model
from xaireport.models.trees import boosting
from xaireport.models.trees.bagging import fit_forest
from xaireport.models.trees.boosting import fit_lightgbm


def small_forest(sample, params, seed):
    return fit_forest(sample, {"n_estimators": 15, **params}, seed)


both = pytest.mark.parametrize("fit", [fit_lightgbm, small_forest])


def simulated(family, rows=3000):
    frame, rng = portfolio(rows), np.random.default_rng(1)
    mean = np.exp(2 * true_log_rate(frame) + 3)
    frame["y"] = {
        "gaussian": rng.normal(mean, 0.5),
        "poisson": rng.poisson(mean * frame["exposure"]) / frame["exposure"],
        "gamma": rng.gamma(3, mean / 3),
        "tweedie": rng.poisson(mean) * rng.gamma(3, 300, rows),
        "binomial": rng.random(rows) < mean**2 / (1 + mean**2),
    }[family]
    sample = sample_of(frame, FEATURES, "y", "exposure", family, "customer")
    return (sample.take((frame["split"] == part).to_numpy()) for part in ("train", "test"))


@both
@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma", "tweedie", "binomial"])
def test_every_family_beats_the_constant_and_keeps_the_mean(fit, family):
    train, test = simulated(family)
    model = fit(train, {}, 0)
    assert test.deviance(model.predict(test.frame())) < 0.95 * test.deviance(
        np.full(len(test), train.mean(train.y))
    )
    assert train.mean(model.predict(train.frame())) == pytest.approx(train.mean(train.y), rel=0.03)
    assert engine_for(model, test).method == "tree"


@both
def test_weights_count_but_their_unit_does_not(fit):
    frame = pd.DataFrame({"x": np.arange(2000) % 2, "y": np.arange(2000) // 2 % 2 * 1.0})
    sample = sample_of(frame.assign(w=1 + 8 * frame["y"]), ["x"], "y", "w")
    predicted = fit(sample, {}, 0).predict(frame)
    assert_allclose(predicted, 0.9, atol=0.01)
    assert_allclose(fit(replace(sample, weight=sample.weight * 1024), {}, 0).predict(frame), predicted)


@both
def test_an_awkward_table_is_fitted_stored_and_reopened(fit, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            'a "b", [c]: {d}': rng.normal(size=600),
            "größe\n=": pd.Series(rng.choice(["NA", "Zürich", "1", 'x"\ny', None], 600)),
            "start": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 600), unit="D"),
            "flag": rng.random(600) < 0.5,
            "code": rng.integers(0, 300, 600).astype(str),
            "constant": 1.0,
            "blank": np.nan,
            "gaps": np.where(rng.random(600) < 0.3, np.nan, rng.normal(size=600)),
        }
    )
    y = (
        frame.iloc[:, 0]
        + 2 * (frame.iloc[:, 1] == "Zürich")
        + 2 * (frame["start"].dt.year > 2020)
        + 2 * frame["gaps"].isna()
    )
    sample = sample_of(frame.assign(y=y), list(frame), "y")
    model = fit(sample, {}, 0)
    (tmp_path / "stored.txt").write_bytes(model.stored().content)
    reopened = load_model(tmp_path / "stored.txt")
    assert_array_equal(reopened.predict(frame), model.predict(frame))
    assert (reopened.description, reopened.parameters()) == (model.description, model.parameters())
    assert reopened.training_levels() == model.training_levels()
    assert sample.deviance(model.predict(frame)) < 0.4 * y.var()
    assert engine_for(reopened, sample).method == "tree"
    name = frame.columns[1]
    assert_array_equal(model.predict(frame.assign(**{name: "new"})), model.predict(frame.assign(**{name: None})))


@both
def test_the_seed_alone_decides_the_bytes(fit):
    train, _ = simulated("poisson", 1000)
    assert fit(train, {}, 1).stored() == fit(train, {}, 1).stored() != fit(train, {}, 2).stored()


@both
def test_tiny_and_degenerate_samples(fit):
    sample = sample_of(portfolio(60), FEATURES, "frequency", "exposure", "poisson", "customer")
    one_event = replace(sample, y=np.eye(60)[0])
    one_group = replace(sample, group=np.zeros(60, dtype=np.uint64))
    for each in (sample, one_event, one_group, replace(sample, X=np.zeros_like(sample.X))):
        assert np.isfinite(each.deviance(fit(each, {}, 0).predict(each.frame())))
    with pytest.raises(InputError, match="Every training outcome is 0"):
        fit(replace(sample, y=np.zeros(60)), {}, 0)


def test_boosting_stops_on_groups_and_so_does_not_learn_copies_of_noise():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(300), "y": rng.normal(size=300), "group": range(300)}).loc[
        np.arange(300).repeat(6)
    ]
    grouped, ungrouped = (
        fit_lightgbm(sample_of(frame, ["x"], "y", group=group), {}, 0) for group in ("group", None)
    )
    assert int(grouped.parameters()["trees"]) < 30 < 300 < int(ungrouped.parameters()["trees"])


def test_a_large_sample_keeps_the_model_of_its_one_fold(monkeypatch):
    monkeypatch.setattr(boosting, "_ONE_FOLD_FROM_ROWS", 1000)
    train, test = simulated("gamma")
    model = fit_lightgbm(train, {}, 0)
    rounds = int(model.parameters()["trees"])
    fitted_on = train.take(train.folds(8, 0, "early stopping") > 0)
    assert model.text.trees[0].cover[0] == len(fitted_on)
    assert 10 < rounds < 500
    assert test.deviance(model.predict(test.frame())) < 0.8 * test.deviance(np.full(len(test), train.mean(train.y)))


@pytest.mark.parametrize(
    "params",
    [
        {"output_model": "written.txt"},
        {"forcedsplits_filename": "splits.json"},
        {"num_machines": 2},
        {"tree_learner": "data"},
        {"objective": "mape"},
        {"num_leaves": "8 output_model=written.txt"},
        {"interaction_constraints": "[0] output_model=written.txt"},
        {"monotone_constraints": {"region": 1}},
        {"num_leaves": 1},
        {"num_iterations": 0},
    ],
)
def test_boosting_takes_only_numbers_for_listed_settings(params):
    with pytest.raises(InputError):
        fit_lightgbm(next(simulated("poisson", 300)), params, 0)


def test_boosting_follows_the_users_settings():
    train, _ = simulated("poisson")
    params = {
        "n_estimators": 17,
        "monotone_constraints": {"age": 1},
        "interaction_constraints": [["age"], ["power", "region"]],
    }
    model = fit_lightgbm(train, params, 0)
    assert model.parameters()["trees"] == "17"
    assert (np.diff(engine_for(model, train).ice(train.X[:50], (0,), np.arange(18.0, 80)[:, None])) >= -1e-12).all()
    assert not engine_for(model, train).split_statistics()[1][[2, 4]].any()


@pytest.mark.parametrize("params", [{"trees": 3}, {"n_estimators": 0}, {"max_features": "all"}, {"max_samples": 2}])
def test_the_forest_refuses_wrong_settings(params):
    with pytest.raises(InputError):
        fit_forest(next(simulated("poisson", 300)), params, 0)


def test_a_forests_leaf_is_the_weighted_mean_of_its_bag():
    train, _ = simulated("poisson")
    train.X[::7, 0] = train.X[::5, 3] = np.nan
    model = fit_forest(train, {"n_estimators": 1}, 0)
    weight = train.weight * model.bags.copies(train.group, 0)
    values, leaf = np.unique(model.predict(train.frame()), return_inverse=True)
    assert len(values) > 20
    assert_allclose(values, np.bincount(leaf, weight * train.y) / np.bincount(leaf, weight))


def test_boosting_keeps_most_of_its_training_skill_where_groups_share_their_luck():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(4000, 8))).add_prefix("x").assign(person=range(4000))
    people["rate"] = np.exp(0.4 * people.x0 + 0.3 * np.abs(people.x1)) * rng.gamma(1.5, 1, 4000)
    frame = people.loc[people.index.repeat(4)].assign(y=lambda rows: rng.poisson(rows.rate))
    sample = sample_of(frame, [f"x{j}" for j in range(8)], "y", family="poisson", group="person")
    train, test = (sample.take((frame.person % 2 == side).to_numpy()) for side in (0, 1))
    model = fit_lightgbm(train, {}, 0)
    on_train, on_test = (
        1 - each.deviance(model.predict(each.frame())) / each.constant_deviance(each.mean(each.y))
        for each in (train, test)
    )
    assert on_test > 0.65 * on_train > 0
