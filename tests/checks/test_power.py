"""A check passes only if it looked at the thing, and would have seen a grave defect there."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson

from tests.checks.audited import FRAME, evidence_of, findings_of, importance, judged, raised, truth
from tests.samples import FEATURES, portfolio
from tests.studies import render_sections
from xaireport.checks.register import judge
from xaireport.evidence.calibration import Calibration
from xaireport.evidence.document import Skipped
from xaireport.evidence.findings import Findings
from xaireport.evidence.inputs import Associations, ModelFacts
from xaireport.evidence.segments import Fairness

COUNTS = {"target": "y", "family": "poisson", "weight": None, "split": {"holdout": "all"}}


def flat(rows):
    return np.full(len(rows), 0.1)


def statuses(findings, code):
    return {each.about: each.status for each in findings.of(code)}


def changed(evidence, old, **update):
    """The findings after one result was altered."""
    return judged(*(each.model_copy(update=update) if each is old else each for each in evidence.results))


def test_a_grave_level_whose_interval_excludes_one_is_on_page_one():
    # 125 events where 100 are expected: beyond noise alone, but not among eleven tests.
    assert 0.05 / 11 < 2 * poisson.sf(124, 100) < 0.05
    frame = pd.DataFrame({"x": np.arange(1000.0), "y": np.arange(1000) % 8 == 0}).astype(float)
    evidence = evidence_of(["global-bias"], frame, flat, features=["x"], **COUNTS)
    findings = evidence.find(Findings)
    [level] = findings.of("global-bias")
    assert (level.status, level.suspect, level.threshold) == ("not_enough_data", True, 0.1)
    assert "likely, though not proven, under global-bias" in findings.conclusion
    assert not findings.trips("warn")
    page = render_sections(evidence, "decision")
    assert "actual to expected is 1.250" in page and "likely, not proven" in page


def test_a_level_that_is_merely_unknown_is_not_suspect():
    frame = pd.DataFrame({"x": np.arange(100.0), "y": np.arange(100) % 8 == 0}).astype(float)
    [level] = findings_of("global-bias", frame=frame, model=flat, features=["x"], **COUNTS).of("global-bias")
    assert (level.status, level.suspect, level.value) == ("not_enough_data", False, pytest.approx(0.3))


def test_a_few_events_do_not_hide_a_model_far_worse_than_a_constant():
    frame = pd.DataFrame({"x": np.arange(600.0), "y": np.arange(600) % 40 == 0}).astype(float)
    findings = findings_of(
        "no-skill", frame=frame, model=lambda rows: 1 + rows["x"] / 600, features=["x"], **COUNTS
    )
    assert [(each.status, each.suspect) for each in findings.of("no-skill")] == [("not_enough_data", True)]


def test_a_band_without_an_interval_keeps_calibration_from_passing():
    evidence = evidence_of(["miscalibration"], portfolio(60_000))
    bands = evidence.find(Calibration, by="prediction")
    assert evidence.find(Findings).status_of("miscalibration") == "pass"
    cells = bands.cells.assign(observed_upper=bands.cells.observed_upper.mask(bands.cells.index == 9))
    assert changed(evidence, bands, cells=cells).status_of("miscalibration") == "not_enough_data"


def test_a_group_that_could_not_be_compared_keeps_fairness_from_passing():
    evidence = evidence_of(["fairness-gap"], portfolio(60_000), protected="region")
    groups = evidence.find(Fairness)
    assert evidence.find(Findings).status_of("fairness-gap") == "pass"
    assert changed(evidence, groups, gaps=groups.gaps[1:]).status_of("fairness-gap") == "not_enough_data"


def test_checks_with_nothing_to_look_at_do_not_pass():
    levels = findings_of(
        "extrapolation",
        "robustness",
        "correlated-features",
        features=["fuel"],
        model=lambda rows: np.where(rows["fuel"] == "diesel", 0.3, 0.2),
        columns={"fuel": {"nullable": False}},
    )
    assert {"extrapolation", "robustness", "correlated-features"} <= set(levels.codes_with("not_run"))
    numbers = findings_of("unseen-level", "overfit", features=["age"], model=lambda rows: rows["age"] / 10)
    assert {"unseen-level", "overfit"} <= set(numbers.codes_with("not_run"))


def test_a_report_whose_performance_was_not_tested_is_no_pass():
    findings = findings_of("reconciliation", controls={"rows": len(FRAME)})
    assert (findings.status_of("reconciliation"), findings.status) == ("pass", "not_run")


def test_a_direction_is_not_confirmed_on_a_handful_of_rows():
    def status(rows):
        columns = {"power": {"monotone": "increasing"}}
        keywords = {"frame": FRAME[:rows], "split": {"holdout": "all"}, "columns": columns}
        return findings_of("monotonicity", model=lambda rows: rows["power"] / 20, **keywords).status_of(
            "monotonicity"
        )

    assert (status(30), status(100)) == ("not_enough_data", "pass")


def test_few_training_groups_do_not_excuse_a_grave_extrapolation():
    frame = FRAME[:400].assign(split=np.repeat(["train", "test"], [20, 380]), age=np.arange(400) % 25 + 20)
    findings = findings_of("extrapolation", frame=frame, features=["age"], model=flat, split={"column": "split"})
    assert findings.status_of("extrapolation") == "not_enough_data"


def test_a_jumpy_effect_of_the_least_important_of_many_features_is_found():
    extra = pd.DataFrame(np.random.default_rng(0).normal(size=(len(FRAME), 20))).add_prefix("z")
    keywords = {"frame": FRAME.join(extra), "features": [*FEATURES, *extra]}
    evidence = evidence_of(
        ["robustness"], model=lambda rows: truth(rows) * np.exp(np.sin(60 * rows["z19"])), **keywords
    )
    assert "z19" in raised(evidence.find(Findings), "robustness")
    page = render_sections(evidence, "fairness")
    assert '"name">z19<' in page and '"name">z18<' not in page


def test_copies_under_new_group_ids_are_found_though_split_at_random():
    rng, frame = np.random.default_rng(0), FRAME.assign(density=np.random.default_rng(1).normal(size=len(FRAME)))
    frame = pd.concat([frame, frame[:3000].assign(customer=-1 - np.arange(3000))], ignore_index=True)
    frame["split"] = rng.choice(["train", "test"], 20_000)[frame["customer"]]
    assert findings_of("duplicate-leakage", frame=frame).status_of("duplicate-leakage") == "fail"


@pytest.mark.parametrize("features", [["fuel"], ["fuel", "region"]])
@pytest.mark.parametrize("split", [{"column": "split"}, {"column": "split", "group": "customer"}])
def test_features_too_coarse_to_show_a_copy_do_not_pass(features, split):
    findings = findings_of("duplicate-leakage", features=features, model=flat, split=split)
    assert findings.status_of("duplicate-leakage") == "not_run"


def test_a_postcode_and_a_small_group_do_not_hide_a_proxy():
    rng = np.random.default_rng(0)
    postcode = rng.integers(0, 400, len(FRAME))
    frame = FRAME.assign(postcode=postcode.astype(str), sex=rng.choice(["f", "m"], 400)[postcode])
    frame["origin"] = np.where(frame["age"] == 30, "rare", rng.choice(list("abcdef"), len(frame)))
    keywords = {"frame": frame, "features": [*FEATURES, "postcode"], "protected": ["sex", "origin"]}
    assert statuses(findings_of("proxy", **keywords), "proxy") == {"sex": "warn", "origin": "warn"}


def test_a_feature_must_be_shown_to_help_to_pass():
    assert judged(importance((0.1, 0.002), 500)).status_of("unused-feature") == "not_enough_data"
    assert judged(importance((0.1, 0.002), 100_000)).status_of("unused-feature") == "pass"
    one_repeat = importance((0.1, 0.05), 100_000).model_copy(update={"std_errors": (np.nan, np.nan)})
    assert judged(one_repeat).status_of("unused-feature") == "pass"


def test_pairs_that_were_not_kept_pass_only_below_the_threshold():
    facts = evidence_of([]).find(ModelFacts).model_copy(update={"features": ("c", "d")})

    def status(weakest):
        table = pd.DataFrame(
            {"feature_1": ["a"], "feature_2": "b", "measure": "rank correlation", "value": weakest}
        )
        pairs = Associations(table=table, features=tuple("abcd"), rows=1000)
        return judged(facts, pairs).status_of("correlated-features")

    assert (status(0.5), status(0.9)) == ("pass", "not_run")


def test_a_challenger_that_was_not_compared_is_named_and_trips_no_gate():
    evidence = evidence_of(["challenger-better"], portfolio(20_000), rivals={"weak": flat, "lost": flat})
    results = tuple(each for each in evidence.results if getattr(each, "challenger", "") != "lost")
    fault = Skipped(step="comparison", title="Comparison", section="", reason="No.", broke=True, model="lost")
    findings = judge(evidence.model_copy(update={"results": results, "skipped": (fault,)}), {})
    assert statuses(findings, "challenger-better") == {"lost": "not_run", "": "pass"}
    assert not findings.trips("fail")


def test_a_giant_claim_in_training_gives_noise_no_skill():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=4000), "split": np.repeat(["train", "test"], 2000)})
    frame["y"] = (1 + rng.pareto(1.5, 4000)) * np.where(frame.index == 0, 2000, 1)
    level = frame["y"][2000:].mean()
    keywords = {"target": "y", "family": "gamma", "weight": None, "features": ["x"], "split": {"column": "split"}}
    [skill] = findings_of(
        "no-skill", frame=frame, model=lambda rows: level * np.exp(0.02 * rows["x"]), **keywords
    ).of("no-skill")
    assert skill.status != "pass" and abs(skill.value) < 0.01
