import contextlib
import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.samples import portfolio
from tests.tree_models import NUMBERS, adapted, engines, opened, table, weighted_sample, xgboost_case
from xaireport.errors import InputError
from xaireport.models.base import ModelContext
from xaireport.models.trees.xgboost_document import parse

xgboost = pytest.importorskip("xgboost")


def assert_scores(model, rows, expected):
    sample = weighted_sample(rows)
    assert_allclose(model.predict(rows), expected, rtol=1e-5, atol=1e-6)
    for engine in engines(model, sample.schema):
        assert_allclose(engine.predict(sample.X, "response"), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_files_are_scored_up_to_their_best_iteration(tmp_path, suffix):
    rows, y = table(0)
    fitted = xgboost.XGBRegressor(learning_rate=0.9, early_stopping_rounds=3, enable_categorical=True, n_jobs=1)
    fitted.fit(rows[:200], y[:200], eval_set=[(rows[200:], y[200:])], verbose=False)
    fitted.save_model(tmp_path / f"model.{suffix}")
    model = opened(tmp_path / f"model.{suffix}")
    assert_scores(model, rows, fitted.predict(rows))
    assert f"first {fitted.best_iteration + 1} of" in model.parameters()["rounds"]
    assert model.training_levels()["kind"] == tuple("cadb")


def test_an_offset_replaces_the_base_score():
    frame, audit = portfolio(), ModelContext(exposure="exposure")
    rows = frame[["age", "power"]]
    counts = xgboost.DMatrix(rows, frame["claims"], base_margin=np.log(frame["exposure"]))
    booster = xgboost.train({"objective": "count:poisson", "nthread": 1}, counts, 5)
    with pytest.raises(InputError, match="offset = true"):
        adapted(booster, audit)
    assert_scores(adapted(booster, audit, offset=True), rows, booster.predict(counts) / frame["exposure"])
    assert_scores(adapted(booster, audit, offset=False), rows, booster.predict(xgboost.DMatrix(rows)))


def test_dart_weights_are_found_in_each_layout():
    document = json.loads(xgboost_case(0).fitted.get_booster().save_raw("json"))
    plain, weights = document["learner"]["gradient_booster"], [0.5, 0.25]
    unweighted = parse(json.dumps(document).encode()).trees
    for layout in (
        {"name": "dart", "gbtree": plain, "weight_drop": weights},
        plain | {"weight_drop": weights},
        plain | {"model": plain["model"] | {"weight_drop": weights}},
    ):
        document["learner"]["gradient_booster"] = layout
        trees = parse(json.dumps(document).encode()).trees
        for tree, own, weight in zip(trees, unweighted, [*weights, 1, 1, 1], strict=True):
            assert_allclose(tree.value, weight * own.value)


def test_levels_with_accents_are_read_or_asked_for():
    levels = ["Genève", "Zürich", "Zug"]
    rows = pd.DataFrame({"town": pd.Categorical(levels * 20, categories=levels)})
    fitted = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True).fit(rows, [1, 2, 4] * 20)
    expected = fitted.get_booster().inplace_predict(np.array([[0.0], [1], [2]] * 20), validate_features=False)
    try:
        model = adapted(fitted)
    except InputError as error:
        assert "cut short the levels" in str(error)
        model = adapted(fitted, codes={"town": {"Genève": 0, "Zürich": 1, "Zug": 2}})
    assert_scores(model, rows, expected)
    assert len(set(expected)) == 3


def test_a_file_from_before_levels_were_saved_needs_codes(tmp_path):
    case = xgboost_case(1)
    document = json.loads(case.fitted.get_booster().save_raw("json")) | {"version": [3, 0, 0]}
    document["learner"]["gradient_booster"]["model"].pop("cats", None)
    (tmp_path / "old.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="did not save the levels"):
        opened(tmp_path / "old.json")
    codes = {
        name: {str(level): code for code, level in enumerate(case.rows[name].cat.categories)}
        for name in ("kind", "many")
    }
    assert_scores(opened(tmp_path / "old.json", codes=codes), case.rows, case.native(case.rows))


def test_a_damaged_file_is_refused_or_scores_but_never_crashes(tmp_path):
    rows, y = table(1)
    fitted = xgboost.XGBRegressor(n_estimators=2, max_depth=2, enable_categorical=True, n_jobs=1).fit(rows, y)
    text, binary = (bytes(fitted.get_booster().save_raw(form)) for form in ("json", "ubj"))
    path, rng = tmp_path / "model", np.random.default_rng(0)
    for content in (text, binary):
        for cut in rng.integers(30, len(content), 15):
            path.write_bytes(content[:cut])
            with pytest.raises(InputError, match="damaged XGBoost model"):
                opened(path)
    wrong = [b"-7", b"0", b"1", b"99999", b"2.5", b"null"]
    variants = [
        text[: n.start()] + rng.choice(wrong) + text[n.end() :] for n in re.finditer(rb"-?\d[\d.E-]*", text)
    ]
    variants += [
        binary[:i] + bytes([rng.integers(256)]) + binary[i + 1 :] for i in rng.integers(20, len(binary), 200)
    ]
    for content in variants:
        path.write_bytes(content)
        with contextlib.suppress(InputError):
            assert opened(path).predict(rows[:20]).shape == (20,)


def test_multiclass_is_refused_and_a_linear_booster_has_no_trees():
    rows, y = table(2)
    rows = rows[NUMBERS]
    with pytest.raises(InputError, match="3 classes"):
        adapted(
            xgboost.train(
                {"objective": "multi:softprob", "num_class": 3}, xgboost.DMatrix(rows, np.arange(300) % 3), 1
            )
        )
    with pytest.raises(InputError, match="2 classes or outputs"):
        adapted(xgboost.XGBRegressor(n_estimators=1).fit(rows, np.c_[y, y]))
    linear = xgboost.XGBRegressor(booster="gblinear", n_estimators=3).fit(rows, y)
    assert adapted(linear).ensemble() is None
    assert_allclose(adapted(linear).predict(rows), linear.predict(rows), atol=1e-6)
