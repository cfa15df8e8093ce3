import re

import numpy as np
import pytest

from tests.samples import FEATURES, portfolio, true_log_rate
from tests.studies import PORTFOLIO, render_sections, steps_named, study_of
from xaireport.evidence.baseline import Baseline
from xaireport.evidence.document import Evidence
from xaireport.evidence.performance import Performance
from xaireport.pipeline.run import run_steps

SCORES = {"true": {"predictions": "true"}, "flat": {"predictions": "flat"}}


def measured(frame, models=SCORES, **keywords):
    study = study_of(frame, models, **{**PORTFOLIO, **keywords})
    evidence = run_steps(
        study, steps_named("metrics", "confusion", "calibration", "feature_calibration", "comparison", "baseline")
    ).evidence
    assert Evidence.from_json(evidence.to_json()).to_json() == evidence.to_json()
    return evidence


def text_of(evidence):
    text = " ".join(re.sub(r"<[^>]+>", " ", render_sections(evidence, "performance")).split())
    assert not re.search(r"\b(nan|None|inf)\b|[a-z0-9]\.[A-Z][a-z]", text)
    return text


def scored_portfolio(rows=4000, seed=0):
    frame = portfolio(rows, seed)
    return frame.assign(true=np.exp(true_log_rate(frame)), flat=0.28)


def test_pseudo_r2_is_against_the_training_mean_and_the_section_concludes_from_it():
    frame = scored_portfolio(20_000, seed=1)
    train = frame[frame["split"] == "train"]
    evidence = measured(frame.assign(flat=train["claims"].sum() / train["exposure"].sum()))
    table = evidence.tables()["performance"].set_index(["model", "sample", "metric"])["value"]
    assert table["flat", "test", "pseudo_r2"] == pytest.approx(0, abs=1e-12)
    text = text_of(evidence)
    assert f"true removes {table['true', 'test', 'pseudo_r2']:.1%} of the deviance" in text
    assert "The best challenger, flat, is less accurate" in text
    assert evidence.tables()["calibration"]["rows"].min() >= 10


def test_a_count_with_exposure_and_a_rate_with_weight_agree():
    rate = measured(scored_portfolio()).tables()
    models = {name: {**keys, "per": "unit"} for name, keys in SCORES.items()}
    count = measured(scored_portfolio(), models, target="claims", weight=None, exposure="exposure").tables()
    for name in ("performance", "calibration", "comparisons", "decomposition"):
        np.testing.assert_allclose(count[name].select_dtypes("number"), rate[name].select_dtypes("number"))


def test_seen_and_new_groups_are_reported_apart_out_of_time():
    frame = scored_portfolio().assign(year=lambda rows: rows.index % 2)
    evidence = measured(frame, split={"time": "year", "test_from": 1, "group": "customer"})
    test = frame[frame["year"] == 1]
    new = test[~test["customer"].isin(frame.loc[frame["year"] == 0, "customer"])]
    found = evidence.find(Performance, model="true", sample="test_new_groups")
    assert (found.rows, found.observed) == (len(new), pytest.approx(new["claims"].sum() / new["exposure"].sum()))
    assert evidence.find(Performance, model="true", sample="test_seen_groups").rows == len(test) - len(new)


def test_a_forest_reports_its_out_of_bag_score():
    study = study_of(portfolio(1500), {"forest": {"fit": "forest"}}, **PORTFOLIO)
    found = run_steps(study, steps_named("metrics")).evidence.find(Performance, sample="train")
    assert found.out_of_bag
    assert found.estimate("deviance").value > study.train.deviance(study.scored("forest", study.train).predicted)


def test_a_binary_target_gets_its_own_tables():
    frame = scored_portfolio().assign(
        bad=lambda rows: rows["claims"] > 0, true=lambda rows: 1 - np.exp(-rows["true"] / 2)
    )
    text = text_of(measured(frame, target="bad", weight=None, family="binomial", analysis={"cutoff": 0.2}))
    assert all(word in text for word in ("Jeffreys p-value", "AUC", "0.2 or more", "Specificity is"))


def test_a_prediction_of_zero_is_named_with_its_count():
    frame = scored_portfolio(600)
    frame.loc[frame.index[(frame["split"] == "test") & (frame["claims"] > 0)][:2], "true"] = 0
    assert "The test deviance of true is undefined: in 2 rows" in text_of(measured(frame))


def test_sixty_rows_without_a_test_event_and_with_empty_columns():
    frame = scored_portfolio(60).assign(power=5, density=np.nan)
    frame.loc[frame["split"] == "test", "frequency"] = 0
    evidence = measured(frame)
    assert "(actual / expected 0.000" in text_of(evidence)
    assert [column.name for column in evidence.find(Baseline).columns] == FEATURES


def test_outcomes_of_both_signs_are_judged_by_residuals():
    frame = scored_portfolio(600).assign(true=lambda rows: rows["density"], flat=0.0)
    frame["change"] = frame["true"] + np.random.default_rng(0).normal(size=600)
    text = text_of(measured(frame, target="change", family="gaussian", split={"holdout": "all"}))
    assert "the prediction" in text and "(mean residual" in text and "Gini is" not in text
