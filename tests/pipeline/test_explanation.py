import re

import numpy as np
import pandas as pd
import pytest

from tests.samples import FEATURES, portfolio, true_log_rate
from tests.studies import PORTFOLIO, render_sections, steps_named, study_of
from xaireport import InputError
from xaireport.evidence.document import Evidence
from xaireport.evidence.effects import Curves
from xaireport.pipeline.run import run_steps

SECTIONS = ("importance", "effects", "interactions", "surrogate", "further")
SMALL = {"interaction_rows": 60, "effect_rows": 200}


def rate(rows):
    return np.exp(true_log_rate(rows))


def explained(frame, models, analysis=(), **keywords):
    study = study_of(frame, models, **(PORTFOLIO | keywords), analysis=SMALL | dict(analysis))
    steps = steps_named("permutation", "split_gain", "out_of_bag", "surrogate", "interactions", "effects")
    return run_steps(study, steps).evidence


def text_of(evidence, *sections):
    text = " ".join(re.sub(r"<[^>]+>", " ", render_sections(evidence, *(sections or SECTIONS))).split())
    assert not re.search(r"\b(nan|None|inf)\b(?! of)", text)
    return text


@pytest.fixture(scope="module")
def evidence():
    analysis = {
        "top_features": 2,
        "feature_groups": {"place": ["region", "density"]},
        "losses": ["mae"],
        "importance_on_train": True,
        "pairs": [["age", "density"]],
    }
    return explained(portfolio(6000), {"truth": rate, "glm": {"fit": "glm"}}, analysis)


def test_the_tables_hold_every_method_once(evidence):
    tables = evidence.tables()
    importance, effects = tables["importance"], tables["effects"]
    assert not evidence.skipped and not importance.duplicated(["model", "method", "feature"]).any()
    variants = {f"permutation{each}" for each in ("", "_mae", "_groups", "_train")}
    assert set(importance["method"]) == {*variants, "pd", "surrogate"}
    assert not effects.duplicated(
        ["model", "sample", "kind", "scale", "feature", "x", "by_feature", "by_value"]
    ).any()
    assert set(effects["kind"]) == {"pd", "ale", "observed", "predicted", "residual"}
    assert set(effects["by_feature"].dropna()) & {"age", "density"} and "region" in set(effects["by_feature"])
    assert set(tables["h_statistics"]["statistic"]) == {"total", "overall", "threeway"}


def test_the_evidence_survives_json(evidence):
    for name, table in Evidence.from_json(evidence.to_json()).tables().items():
        pd.testing.assert_frame_equal(table, evidence.tables()[name])


def test_the_conclusions_follow_the_true_model(evidence):
    text = text_of(evidence)
    assert "age matters most" in text and "is between power and region" in text and "none in glm" in text
    # Ages are uniform from 18 to 79, so the central 90% start at about 21.
    assert re.search(r"where age is \d+ to [\d.]+ where it is 2[0-2]\.", text)
    assert "Effects of further features" in text


def test_stored_curves_carry_no_rows_weight(evidence):
    assert {weight for curves in evidence.find_all(Curves) for weight in curves.weights} == {1}


def test_a_column_of_scores_gets_what_needs_no_model():
    frame = portfolio(1500)
    evidence = explained(frame.assign(score=rate(frame)), {"tariff": {"predictions": "score"}})
    assert set(evidence.tables()["effects"]["kind"]) == {"observed", "predicted", "residual"}
    assert {each.step for each in evidence.skipped} == {"permutation", "h_statistics", "dependence"}
    text = text_of(evidence)
    assert "rules reproduces" in text and "Surrogate tree" in text and "only a column of scores" in text


def test_predictions_of_zero_get_a_ranking_by_rmse():
    evidence = explained(portfolio(1500), {"rule": lambda rows: 0.5 * (rows["age"] < 30)})
    importance = evidence.tables()["importance"].set_index(["method", "feature"])["value"]
    assert importance["permutation"].isna().all() and importance["permutation_rmse"].notna().all()
    assert (
        importance["permutation_rmse"].to_numpy().nonzero()[0].size == 1 and importance["permutation_rmse"]["age"]
    )
    assert "The rise in deviance is undefined" in text_of(evidence, "importance", "interactions")


def test_awkward_columns_and_hostile_names_stay_text():
    frame = portfolio(60).rename(columns={"density": "<b>$a$ {{ x }}"})
    frame = frame.assign(
        same=1.0, void=np.nan, code="c" + frame.index.astype(str), start=pd.date_range("2020", periods=60, freq="W")
    )
    features = ["age", "<b>$a$ {{ x }}", "same", "void", "code", "start"]
    model = {"m": lambda rows: np.exp(rows[features[1]] * (rows["start"].dt.month > 6))}
    evidence = explained(frame, model, features=features, split={"holdout": "all"})
    assert not evidence.skipped and not re.search(rb'"c\d+"', evidence.to_json())
    assert "&lt;b&gt;$a$ {{ x }}" in text_of(evidence)


def test_a_constant_model_claims_nothing():
    evidence = explained(portfolio(400), {"flat": lambda rows: np.full(len(rows), 0.2)}, features=FEATURES[:2])
    text = text_of(evidence)
    assert all(words in text for words in ("No method finds", "None of these", "do not vary", "no split"))


@pytest.mark.parametrize("analysis", [{"feature_groups": {"g": ["aeg"]}}, {"pairs": [["aeg", "power"]]}])
def test_unknown_features_are_refused_before_the_audit(analysis):
    with pytest.raises(InputError, match='Did you mean "age"'):
        study_of(portfolio(200), {"truth": rate}, **PORTFOLIO, analysis=analysis)
