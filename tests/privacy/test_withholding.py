import re

import numpy as np
import pandas as pd
import pytest

from tests.pages import assert_reads_well
from tests.samples import FEATURES, portfolio, sample_of, true_log_rate
from tests.studies import PORTFOLIO, render_sections, steps_named, study_of
from xaireport import InputError, audit, monitor
from xaireport.evidence.cases import Case, Lime
from xaireport.evidence.effects import CeterisParibus, Curves
from xaireport.evidence.findings import Findings
from xaireport.evidence.segments import Fairness, Segments
from xaireport.evidence.shap import ShapSummary
from xaireport.models.trees.bagging import fit_forest
from xaireport.pipeline.run import run_steps

FRAME = portfolio(600).assign(
    policy=[f"P-{number:05d}" for number in range(600)],
    number=np.arange(600) * 7 + 1000,
    reference=lambda frame: "UK/" + frame.policy,
)
SCORED = {"target": "y", "features": ["x", "zone"], "split": {"holdout": "all"}}
SCORES = {"m": {"predictions": "score"}}


def rate(rows):
    return np.exp(true_log_rate(rows) + 0.02 * rows["age"] * (rows["fuel"] == "diesel"))


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"id": "policy", "features": [*FEATURES, "policy"]}, "is data.id"),
        ({"id": "number", "features": [*FEATURES, "number"]}, "is data.id"),
        ({"id": "policy", "analysis": {"segments": ["policy"]}}, "Remove it from analysis.segments"),
        ({"id": "policy", "protected": ["policy"]}, "Remove it from data.protected"),
        ({"id": "policy", "features": [*FEATURES, "reference"]}, 'repeats the id "policy"'),
        ({"features": [*FEATURES, "customer"]}, "is the id of the groups"),
        ({"analysis": {"segments": ["customer"]}}, "is the id of the groups"),
        ({"features": [*FEATURES, "policy"]}, "looks like an identifier"),
    ],
)
def test_an_id_cannot_be_a_column_whose_values_are_shown(settings, reason):
    with pytest.raises(InputError, match=reason):
        study_of(FRAME, {"glm": {"fit": "glm"}}, **PORTFOLIO | settings)


def test_a_coarse_group_may_be_a_feature():
    frame = FRAME.assign(split=np.where(FRAME.power > 10, "test", "train"))
    study = study_of(frame, {"m": rate}, **PORTFOLIO | {"split": {"column": "split", "group": "power"}})
    assert "power" in study.test.schema.names


def explained(frame, *steps):
    cases = [{"id": "P-00007", "values": {"fuel": frame.fuel[7]}}, {"values": FRAME.loc[0, FEATURES].to_dict()}]
    study = study_of(frame, {"m": rate}, id="policy", protected=["fuel"], analysis={"cases": cases}, **PORTFOLIO)
    return run_steps(study, steps_named(*steps)).evidence


def test_cases_are_the_same_whatever_the_protected_values_of_their_rows():
    frame = FRAME.assign(split=FRAME.split.mask(FRAME.index == 7, "test"), customer=FRAME.index)
    flipped = frame.fuel.mask(frame.split == "test", frame.fuel.map({"diesel": "petrol", "petrol": "diesel"}))
    first, second = (
        explained(each, "cases", "lime", "ceteris_paribus") for each in (frame, frame.assign(fuel=flipped))
    )
    for kind in (Case, Lime, CeterisParibus):
        own, other = ([each.model_dump_json() for each in found.find_all(kind)] for found in (first, second))
        assert own == other != []
    assert first.settings == second.settings
    fuel = first.tables()["cases"].query("feature == 'fuel'").value
    assert fuel.tolist() == ["(withheld)"] * 4 + [FRAME.fuel[0]]
    page = render_sections(first, "shap")
    assert "given the typical fuel" in page
    assert_reads_well(page)


def test_plot_points_and_curves_do_not_carry_their_rows_protected_values():
    """Diesel goes with old age here, so a real row's point or curve would show it."""
    evidence = explained(
        FRAME.assign(fuel=np.where(FRAME.age > 48, "diesel", "petrol")), "shap_values", "dependence"
    )
    points = evidence.find(ShapSummary).points_of("age")
    assert points.partner == "fuel"
    assert abs(np.corrcoef(np.array(points.x) > 48, points.marked)[0, 1]) < 0.2
    along_density = evidence.find(Curves, feature="density").lines.iloc[:, 0].to_numpy()
    grid = evidence.find(Curves, feature="density").grid.points[0]
    real = rate(FRAME.assign(fuel=np.where(FRAME.age > 48, "diesel", "petrol"), density=grid)).to_numpy()
    assert np.isclose(along_density[:, None], real).any(axis=1).mean() < 0.9


def claims(seed=0, rows=3000):
    """The zone "isle" has a tenth of the rows, and a single claim where ninety are expected."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "zone": np.where(np.arange(rows) % 10, "main", "isle")})
    amounts = (rng.random(rows) < 0.3) * rng.gamma(4, 250, rows) * (frame.zone == "main")
    return frame.assign(score=300 + frame.x, y=amounts.mask(frame.index == 0, 1234.56))


def test_checks_still_see_a_cell_whose_outcomes_are_withheld():
    study = study_of(claims(), SCORES, family="tweedie", power=1.5, protected=["zone"], **SCORED)
    evidence = run_steps(study, steps_named("protected_groups", "metrics", "segments", "checks")).evidence
    segment = evidence.find(Segments).table.set_index("segment").loc["zone is isle"]
    assert np.isnan(segment.observed) and segment.deviation == -0.5
    assert evidence.find(Fairness).groups.label.tolist() == ["isle, main"]
    findings = evidence.find(Findings)
    assert [findings.status_of(code) for code in ("segment-bias", "fairness-gap")] == ["fail", "warn"]
    assert "zone is isle (10.0% of the rows), y ran at least 50% below" in findings.of("segment-bias")[0].message
    assert "at most 0.25" in findings.of("fairness-gap")[0].message
    assert_reads_well(render_sections(evidence, "performance", "fairness"))


def test_error_rates_are_withheld_for_a_group_with_one_selected_row_and_for_another():
    rng, number = np.random.default_rng(0), np.arange(900)
    frame = pd.DataFrame({"x": 0.0, "zone": np.array(list("abc"))[number % 3], "y": rng.integers(2, size=900)})
    frame["score"] = np.where(
        (frame.zone != "a") & (number < 450 + 90 * (frame.zone == "c")) | (number == 0), 0.7, 0.3
    )
    study = study_of(frame, SCORES, family="binomial", protected=["zone"], analysis={"cutoff": 0.5}, **SCORED)
    groups = run_steps(study, steps_named("protected_groups")).evidence.find(Fairness).groups
    assert groups.false_positive.isna().tolist() == groups.false_negative.isna().tolist() == [True, True, False]
    assert groups.selected.tolist() == pytest.approx([1 / 300, 0.5, 0.6])


def test_totals_that_alone_would_give_a_row_away_are_not_shown(tmp_path):
    keywords = {"models": SCORES, "family": "tweedie", "power": 1.5, **SCORED}
    lone = claims().query("zone == 'isle'")
    with pytest.raises(InputError, match="Only 1 test row with an amount"):
        audit(data=lone, **keywords)
    version = audit(data=claims(1), analysis={"skip": ["effects", "data"]}, **keywords).save(tmp_path, ["html"])
    period = monitor(version, lone, "2030").evidence
    assert period.verdict == "not_enough_data"
    assert b"1234.5" not in period.to_json() and b"4.115" not in period.to_json()

    assert monitor(version, claims(1), "2031").evidence.holds("calibration")
    assert not monitor(version, claims(1).iloc[1:], "2031").evidence.holds("calibration")
    assert monitor(version, claims(2).iloc[1:], "2031").evidence.holds("calibration")


def test_no_leaf_of_a_stored_forest_gives_a_claim_exactly():
    frame = claims(rows=600)
    forest = fit_forest(sample_of(frame, ["x"], "y", family="tweedie"), {"n_estimators": 5}, 0)
    text = forest.stored().content.decode()
    means = np.array(" ".join(re.findall("leaf_value=(.*)", text)).split(), dtype=float)
    # A leaf of one claim holds it divided by a whole number of rows.
    rows = frame.y[frame.y > 0].to_numpy()[:, None] / means
    assert not np.any(np.abs(rows - rows.round()) < 1e-10)
