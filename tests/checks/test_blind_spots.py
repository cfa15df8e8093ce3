"""Defects that lie where a check might not look."""

import numpy as np
import pandas as pd
import pytest
from audits import steps_under

from tests.studies import render_sections, steps_named, study_of
from xaireport.evidence.findings import Findings
from xaireport.pipeline.run import run_steps

ROWS = 20_000
ALL = {"holdout": "all"}


def judged(code, table, model, **keywords):
    study = study_of(table, {"m": model}, **{"target": "y", "family": "poisson", "split": ALL, **keywords})
    evidence = run_steps(study, steps_named("checks", *steps_under([code]))).evidence
    return evidence, {each.about: each for each in evidence.find(Findings).of(code)}


def book(effect=lambda table: 1):
    rng = np.random.default_rng(5)
    table = pd.DataFrame({"x": rng.normal(size=ROWS), "code": rng.integers(1, 13, ROWS)})
    table["split"] = np.tile(["train", "test"], ROWS // 2)
    table["score"] = 0.5 * np.exp(0.3 * table.x)
    return table.assign(y=rng.poisson(table.score * effect(table)))


def model_of_x(rows):
    return 0.5 * np.exp(0.3 * rows.x)


def test_a_feature_that_the_model_leaves_out_is_searched_for_segments():
    table = book(lambda table: np.where(table.code > 8, 1.25, 0.9))
    _, found = judged("segment-bias", table, {"model": model_of_x, "features": ["x"]}, features=["x", "code"])
    assert found["code"].status == "warn"


@pytest.mark.parametrize(("stride", "keywords"), [(1, {}), (4, {"categorical": ["code"]})])
def test_each_protected_number_code_is_a_group(stride, keywords):
    table = book(lambda table: np.where(table.code == 5, 0.6, 1))
    # Rare codes make the numbers too many to be taken for codes unless they are declared.
    table["code"] *= 100
    table.loc[:59, "code"] += np.arange(60) % stride
    _, found = judged("fairness-gap", table, {"predictions": "score"}, features=["x"], protected="code", **keywords)
    assert found["code"].status == "warn" and "Where code is 500, y ran 4" in found["code"].message


@pytest.mark.parametrize("features", [["x"], ["x", "code"]])
def test_a_direction_on_a_column_that_the_model_ignores_does_not_pass(features):
    columns = {name: {"monotone": "increasing"} for name in ("x", "code")}
    evidence, found = judged("monotonicity", book(), model_of_x, features=features, columns=columns)
    assert {name: each.status for name, each in found.items()} == {"x": "pass", "code": "not_run"}
    page = render_sections(evidence, "fairness")
    assert "Not tested" in page and "directions hold" not in page


def test_noise_that_applied_to_no_feature_is_not_said_to_move_little():
    table = book().assign(x=lambda table: table.x.gt(0).map({True: "up", False: "down"}))
    model = {"model": lambda rows: np.where(rows.x == "up", 0.52, 0.48), "features": ["x"]}
    evidence, found = judged("robustness", table, model, features=["x"])
    assert found[""].message == "The predictions move little with an unforeseen missing value."
    assert "light noise" not in render_sections(evidence, "fairness")


@pytest.mark.parametrize(("factor", "status"), [(1, "pass"), (0.7, "warn"), (3, "fail")])
def test_a_gap_in_the_mean_outcome_is_a_shift(factor, status):
    table = book(lambda table: np.where(table.split == "train", factor, 1))
    _, found = judged("sample-shift", table, {"predictions": "score"}, features=["x"], split={"column": "split"})
    [finding] = found.values()
    assert finding.status == status
    if factor != 1:
        low, high = sorted(table.groupby("split").y.mean())
        assert finding.value == pytest.approx(1 - low / high)
