import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from audits import steps_under

from tests.checks.audited import FRAME, evidence_of, findings_of, importance, judged, raised, steps_for, truth
from tests.samples import FEATURES, portfolio, true_log_rate
from tests.studies import PORTFOLIO, render_sections, steps_named, study_of
from xaireport import Finding, InputError, audit
from xaireport.checks import register
from xaireport.checks.register import checks_of, judge
from xaireport.errors import NotRun
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Findings
from xaireport.evidence.surrogate import Surrogate
from xaireport.pipeline import plan
from xaireport.pipeline.run import run_steps
from xaireport.spec.thresholds import Threshold

CHECKS = [check.code for check in checks_of("audit")]


@pytest.fixture(scope="module")
def full():
    """Every check has something to judge, and users' text is hostile."""
    frame = FRAME.assign(
        live=truth(FRAME).round(5), **{"<b>sex</b>": np.where(FRAME["age"] > 40, "{{ 1 }}", "<i>")}
    )
    study = study_of(
        frame,
        {"m": {"model": truth, "production": "live"}, "rival": lambda rows: np.exp(true_log_rate(rows) * 0.9)},
        **PORTFOLIO,
        protected="<b>sex</b>",
        columns={"age": {"monotone": "increasing"}},
        controls={"rows": 8000, "outcome": 1.1 * FRAME["claims"].sum()},
        thresholds={"overfit": 0.5},
        responses={"monotonicity:age": {"owner": "Pricing team", "text": "Refit <soon>", "due": "2030-01-31"}},
    )
    return run_steps(study, [*steps_named("shap_values"), *steps_for(*CHECKS)]).evidence


def test_every_check_rests_on_steps_that_run_before_it():
    keys = [step.key for step in plan.STEPS]
    assert steps_under(CHECKS) <= {"challengers", *keys[: keys.index("checks")]}


def test_every_check_runs_and_keys_are_unique(full):
    findings = full.find(Findings)
    assert not findings.not_run
    assert list(findings.table.code.unique()) == list(CHECKS)
    assert findings.table.key.is_unique
    assert set(findings.table.model) == {"m"}
    assert all(bool(each.recommendation) == each.needs_attention for each in findings.findings)


def test_stored_evidence_gives_the_same_findings(full):
    stored = Evidence.from_json(full.to_json())
    thresholds = {"overfit": Threshold(warn=0.5)}
    assert judge(stored, thresholds) == stored.find(Findings) == full.find(Findings)


def test_the_document_shows_responses_and_overrides_and_each_link_has_its_place(full):
    sections = ("card", "data", "design", "performance", "importance", "surrogate", "shap", "fairness", "findings")
    html = render_sections(full, *sections)
    assert re.search(r"Response.*Refit &lt;soon&gt;", html)
    assert "Pricing team" in html and "2030-01-31" in html
    assert "overfit</small></td><td>Warn from 50.0%, fail from 75.0%</td><td>Warn from 35.0%" in html
    assert "<b>sex" not in html
    ids = re.findall(r' id="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert {each.anchor for each in full.find(Findings).findings} | {f"check-{code}" for code in CHECKS} <= set(ids)


def test_the_manual_has_an_entry_for_each_code():
    manual = (Path(__file__).parents[2] / "docs" / "checks.md").read_text(encoding="utf-8")
    in_audits = [code for code, check in register.CHECKS.items() if "audit" in check.bases]
    assert [check.code for check in checks_of("monitoring") if f"`{check.code}`" not in manual] == []
    assert sorted(re.findall(r"^### `(.+)`", manual, re.MULTILINE)) == sorted(in_audits)


def test_without_evidence_nothing_passes():
    findings = judge(Evidence(id="a", title="A", models=("m",)), {})
    assert findings.codes_with("not_run") == list(CHECKS)
    assert (findings.status, findings.trips("warn")) == ("not_run", False)


@pytest.mark.parametrize("events", [True, False])
def test_sixty_rows_pass_no_test_of_the_model(events):
    frame = portfolio(60)
    frame.loc[(frame["split"] == "test") & (not events), "frequency"] = 0
    evidence = evidence_of(set(CHECKS) - {"explanation-quality"}, frame, protected="fuel")
    findings = evidence.find(Findings)
    for code in (
        "no-skill",
        "overfit",
        "global-bias",
        "miscalibration",
        "segment-bias",
        "exposure-bias",
        "fairness-gap",
    ):
        assert findings.status_of(code) == "not_enough_data"
    assert not re.search(r"\bnan\b|None", render_sections(evidence, "design", "fairness", "findings"))


def test_a_column_of_scores_on_held_out_rows_says_what_it_cannot_check():
    findings = findings_of(
        *CHECKS, frame=FRAME.assign(s=truth(FRAME)), model={"predictions": "s"}, split={"holdout": "all"}
    )
    assert {"overfit", "group-leakage", "unseen-level", "extrapolation", "robustness"} <= set(
        findings.codes_with("not_run")
    )
    assert findings.status_of("segment-bias") == "pass"
    assert not findings.trips("fail")


def test_a_fault_in_an_analysis_trips_the_gate_even_after_partial_results(monkeypatch):
    monkeypatch.delenv("XAIREPORT_DEBUG", raising=False)
    metrics, checks = steps_for("global-bias")

    def breaking(study):
        yield from metrics.run(study)
        raise KeyError("/secret/path")

    study = run_steps(study_of(FRAME, {"m": truth}, **PORTFOLIO), [replace(metrics, run=breaking), checks])
    findings = study.evidence.find(Findings)
    assert (findings.status_of("global-bias"), findings.trips("fail")) == ("not_run", True)
    assert "A fault stopped" in findings.conclusion
    assert b"secret" not in study.evidence.to_json()


def test_a_warning_trips_only_the_lower_gate_and_an_override_moves_it():
    def warned(**keywords):
        findings = findings_of("reconciliation", controls={"rows": 8100}, **keywords)
        return findings.trips("warn"), findings.trips("fail")

    assert warned() == (True, False)
    assert warned(thresholds={"reconciliation": {"fail": 0.01}}) == (True, True)
    assert warned(thresholds={"reconciliation": 0.02}) == (False, False)


@pytest.mark.parametrize(
    ("factor", "words"),
    [(0.55, "forgotten offset"), (1 / 0.55, "forgotten offset"), (12, "months"), (100, "percent")],
)
def test_a_level_that_fits_a_slip_names_it_and_gathers_its_consequences(factor, words):
    findings = findings_of("global-bias", "no-skill", model=lambda rows: truth(rows) * factor)
    [concern] = findings.concerns
    assert (concern.first.code, concern.status) == ("global-bias", "fail")
    assert words in concern.first.message
    assert [each.code for each in concern.others] == [
        each.code for each in findings.attention if each is not concern.first
    ]


def test_a_swapped_class_is_one_concern():
    frame = FRAME.assign(event=FRAME["claims"].clip(upper=1))
    binary = {"target": "event", "family": "binomial", "weight": None}
    codes = ("global-bias", "no-skill", "miscalibration", "segment-bias")
    [concern] = findings_of(*codes, frame=frame, model=lambda rows: np.exp(-0.55 * truth(rows)), **binary).concerns
    assert "the other class" in concern.first.message
    assert {each.code for each in concern.others} == set(codes[1:])


def test_outcomes_of_both_signs_are_judged_in_standard_deviations():
    frame = FRAME.assign(y=FRAME["density"] + np.random.default_rng(0).normal(size=len(FRAME)))
    keywords = {"frame": frame, "target": "y", "family": "gaussian", "weight": None}
    [bias] = findings_of("global-bias", model=lambda rows: rows["density"] + 0.5, **keywords).of("global-bias")
    assert (bias.status, bias.value) == ("fail", pytest.approx(0.5 / np.sqrt(2), abs=0.04))


def test_a_constant_has_no_skill():
    assert findings_of("no-skill", model=lambda rows: np.full(len(rows), 0.28)).status_of("no-skill") == "fail"


def test_faults_of_the_table_are_named_by_kind():
    frame = FRAME.assign(
        key=np.arange(8000).clip(3), flat=1, gappy=FRAME["age"].mask(FRAME.index < 2000), twin=FRAME["age"] * 2
    )
    frame.loc[:4, "twin"] = 999_999
    features = [*FEATURES, "flat", "gappy", "twin"]
    findings = findings_of("data-quality", "correlated-features", frame=frame, features=features, id="key")
    faults = raised(findings, "data-quality")
    assert set(faults) == {"missing values", "constant columns", "implausible values", "repeated ids"}
    assert faults["missing values"].value == pytest.approx(0.25, abs=0.01)
    assert "age × twin" in raised(findings, "correlated-features")


def test_a_split_by_time_may_share_groups():
    split = {"time": "year", "test_from": 3, "group": "customer"}
    findings = findings_of(
        "group-leakage", "duplicate-leakage", frame=FRAME.assign(year=FRAME.index % 4), split=split
    )
    assert (findings.status_of("group-leakage"), findings.status_of("duplicate-leakage")) == ("pass", "not_run")


def test_segments_take_other_columns_only_on_request():
    frame = FRAME.assign(broker=np.where(FRAME["customer"] % 5 == 0, "a", "b"))
    frame["frequency"] *= np.where(frame["broker"] == "a", 2.5, 1)
    assert not raised(findings_of("segment-bias", frame=frame), "segment-bias")
    assert "broker" in raised(
        findings_of("segment-bias", frame=frame, analysis={"segments": "broker"}), "segment-bias"
    )


@pytest.mark.parametrize("per_row", [True, False])
def test_production_scores_may_be_rates_or_counts(per_row):
    frame = FRAME.assign(live=truth(FRAME) * (FRAME["exposure"] if per_row else 1))
    model = (
        {"model": truth, "production": "live", "per": "unit"}
        if not per_row
        else {"fit": "glm", "production": "live"}
    )
    keywords = {"target": "claims", "exposure": "exposure", "weight": None}
    if per_row:
        fitted = study_of(frame, {"m": model}, **PORTFOLIO | keywords).engine().model
        frame["live"] = fitted.predict(frame) * frame["exposure"]
    assert findings_of("score-mismatch", frame=frame, model=model, **keywords).status_of("score-mismatch") == "pass"


def test_a_jumpy_effect_and_a_silent_fill_are_not_robust():
    def jumpy(rows):
        return np.exp(np.sin(60 * rows["density"]) - 0.03 * rows["age"].fillna(0))

    assert set(raised(findings_of("robustness", model=jumpy), "robustness")) == {"density", "missing values"}
    guarded = findings_of("robustness", model=jumpy, columns={"age": {"nullable": False}})
    assert set(raised(guarded, "robustness")) == {"density"}


def test_a_feature_is_unused_if_ignored_or_if_enough_rows_show_no_gain():
    assert set(raised(judged(importance((0.1, 0.0, -1e-5), 100_000)), "unused-feature")) == {"x1", "x2"}
    assert set(raised(judged(importance((0.1, 0.0, -1e-5), 500)), "unused-feature")) == {"x1"}
    assert judged(importance((0.1, -1e-5), 500)).status_of("unused-feature") == "not_enough_data"


def test_hundreds_of_findings_of_one_check_are_cut_to_eleven():
    findings = judged(importance((0.1, *[0.0] * 300), 100_000)).of("unused-feature")
    assert len(findings) == 11
    assert "and 270 more" in findings[-1].message


def test_a_poor_surrogate_is_raised(full):
    poor = full.find(Surrogate).model_copy(update={"r2": {"train": 0.4, "test": 0.3}})
    assert raised(judged(poor), "explanation-quality")["surrogate"].value == 0.3


def test_users_checks_join_the_register_and_a_broken_one_trips_the_gate(monkeypatch):
    monkeypatch.delenv("XAIREPORT_DEBUG", raising=False)

    def price_cap(study):
        highest = study.scored(study.subject, study.test).predicted.max()
        return Finding(code="price-cap", status="warn", value=highest, threshold=1, message="Too high.")

    def needs_quotes(study):
        raise NotRun("There are no quotes.")

    def overfit(study):
        return Finding(code="overfit", status="pass", message="Trust me.")

    findings = findings_of(checks=(price_cap, needs_quotes))
    assert [(each.title, each.first.model) for each in findings.concerns] == [("Price cap", "m")]
    assert findings.of("needs-quotes")[0].message == "There are no quotes."
    assert not findings.trips("fail")
    for broken in (overfit, lambda study: pd.DataFrame({"a": [1]}), lambda study: None):
        findings = findings_of(checks=(broken,))
        assert findings.trips("fail")
        assert findings.table.key.is_unique


def test_a_misspelt_gate_is_refused_and_not_taken_for_the_higher_one():
    others = [step.key for step in plan.STEPS]
    report = audit(
        data=FRAME, models={"m": truth}, **PORTFOLIO, analysis={"skip": others, "add_challengers": False}
    )
    with pytest.raises(InputError, match='no level "Warn"'):
        report.trips("Warn")
