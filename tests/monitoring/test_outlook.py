"""The performance to expect and the joint drift, against plain formulas on weighted rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from monitoring_verdicts import standard_of
from populations import draw, mean_of, scored
from sklearn.metrics import roc_auc_score

from xaireport.data.preparation import sample_from
from xaireport.evidence.baseline import Joint
from xaireport.evidence.findings import Findings
from xaireport.evidence.inputs import ModelFacts, unseen_count
from xaireport.evidence.monitoring import Quality
from xaireport.evidence.outlook import Expected, JointDrift
from xaireport.monitoring.assessment import assess
from xaireport.monitoring.joint import CELLS, pair_sums
from xaireport.monitoring.sums import period_sums
from xaireport.pipeline.model_facts import unseen_levels
from xaireport.sentences import card


def without_outcomes(standard, family, frame, effects=(1, 1, 1)):
    rows = scored(family, frame.assign(y=np.nan), effects)
    return {type(each): each for each in assess("p", period_sums(rows, standard.baseline), standard)[1]}


@pytest.mark.parametrize("effects", [(1, 1, 1), (1.6, 1.6, 1.6)])
def test_the_expected_auc_follows_a_narrower_weighted_mix(effects):
    rng = np.random.default_rng(0)
    standard = standard_of(scored("binomial", draw("binomial", 60_000, rng), effects))
    frame = draw("binomial", 10_000, rng, shift=0.3)
    frame["weight"] = np.exp(-(frame["x1"] ** 2))
    found, true = without_outcomes(standard, "binomial", frame, effects)[Expected], mean_of("binomial", frame)
    predicted, both = mean_of("binomial", frame, effects), np.append(frame.weight * true, frame.weight * (1 - true))
    auc = roc_auc_score(np.repeat([1, 0], len(frame)), np.tile(predicted, 2), sample_weight=both)
    assert found.estimate("auc").value == pytest.approx(auc, abs=0.008)
    assert standard.audited.estimate("auc").value > auc + 0.02
    ratio = (frame.weight @ true) / (frame.weight @ predicted)
    assert found.estimate("actual_to_expected").value == pytest.approx(ratio, abs=0.04)


def test_the_expected_deviance_follows_the_exposure():
    rng = np.random.default_rng(1)
    standard, frame = standard_of(scored("poisson", draw("poisson", 60_000, rng))), draw("poisson", 60_000, rng)
    mean, exposure = mean_of("poisson", frame), frame["weight"] / 4
    short = frame.assign(weight=exposure, y=rng.poisson(exposure * mean) / exposure)
    found = without_outcomes(standard, "poisson", short)[Expected].estimate("deviance").value
    assert found == pytest.approx(scored("poisson", short).sample.deviance(mean), rel=0.08)
    assert found > 1.4 * standard.audited.estimate("deviance").value


def test_the_pairs_tables_are_the_weighted_crosstabs():
    rng = np.random.default_rng(2)
    codes, weight = {name: rng.integers(0, CELLS, 2000) for name in "abcdefg"}, rng.random(2000)
    tables = iter(pair_sums(Joint(cell_of=dict.fromkeys(codes, tuple(range(CELLS))), shares=()), codes, weight))
    for index, first in enumerate("abcdefg"):
        for second in "abcdefg"[index + 1 :]:
            np.testing.assert_allclose(
                next(tables), pd.crosstab(codes[first], codes[second], weight, aggfunc="sum")
            )


def test_joint_drift_is_a_change_of_relation_and_not_of_either_feature():
    rng = np.random.default_rng(3)

    def rows(correlation, **change):
        frame = draw("poisson", 10_000, rng, **change)
        return frame.assign(x2=correlation * frame["x1"] + np.sqrt(1 - correlation**2) * frame["x2"])

    def raised(frame):
        results = without_outcomes(standard, "poisson", frame)
        return {each.key for each in results[Findings].attention}, results[JointDrift]

    standard = standard_of(scored("poisson", rows(0.6)))
    keys, joint = raised(rows(0))
    assert keys == {"joint-drift:x1 × x2"} and joint.tested == 10
    same = rows(0.6)
    keys, _ = raised(same.assign(weight=np.exp(0.6 * same["x1"])))
    assert "feature-drift:x1" in keys and not any(key.startswith("joint") for key in keys)
    keys, _ = raised(same.assign(weight=np.where(same["x3"] * same["idle"] > 0, 1.0, 0.3)))
    assert keys == {"joint-drift:x3 × idle"}


def test_values_that_go_missing_or_get_a_new_code_at_random_are_no_joint_drift():
    rng = np.random.default_rng(5)

    def rows(count, share):
        frame = draw("poisson", count, rng)
        region = pd.Series(np.where(frame["x1"] > 0.5, "north", "south")).mask(rng.random(count) < share, "new")
        return frame.assign(x2=(frame["x1"] + frame["x2"] / 2).mask(rng.random(count) < share), region=region)

    def predicted(frame):
        return replace(scored("poisson", frame), predicted=0.1 * np.exp(0.4 * frame["x1"].to_numpy()))

    def status(standard, frame):
        sums = period_sums(predicted(frame), standard.baseline)
        return assess("p", sums, standard)[1][0].status_of("joint-drift")

    for rare in (0, 0.01):
        standard = standard_of(predicted(rows(10_000, rare)))
        assert [status(standard, rows(10_000, share)) for share in (rare, 0.3, 1)] == ["pass"] * 3
    assert status(standard, rows(12, 0)) == "not_enough_data"


def test_the_range_of_the_deviance_goes_by_the_rows_where_each_has_many_events():
    rng = np.random.default_rng(6)
    standard, frame = standard_of(scored("poisson", draw("poisson", 30_000, rng))), draw("poisson", 200, rng)
    found = without_outcomes(standard, "poisson", frame.assign(weight=2000.0))[Expected].estimate("deviance")
    # The deviance of large counts is chi-squared.
    assert found.std_error / found.value == pytest.approx(np.sqrt(2 / 200), rel=0.3)


def test_all_new_levels_are_counted_however_the_rows_are_cut():
    rng = np.random.default_rng(4)
    standard, frame = standard_of(scored("poisson", draw("poisson", 2000, rng))), draw("poisson", 4000, rng)
    frame["region"] = [str(each) for each in np.maximum(np.arange(4000) % 2000, 52)]
    parts = [period_sums(scored("poisson", part), standard.baseline) for part in (frame[:2500], frame[2500:])]
    quality = next(each for each in assess("p", parts[0] + parts[1], standard)[1] if isinstance(each, Quality))
    assert quality.table.set_index("feature").new_levels["region"] == "1,948 levels, most often 52"


def test_an_audit_counts_all_its_unseen_levels():
    rows = pd.DataFrame({"town": [f"t{each}" for each in range(1948)], "y": 1.0})
    sample = sample_from(rows, ["town"], target="y", family="gaussian")[0]
    unseen = unseen_levels({"town": ("known",)}, sample)
    assert unseen_count(unseen) == "1,948 levels"
    facts = ModelFacts(model="m", origin="given", description="", unseen=unseen)
    assert "(other)" not in card.unseen_levels(facts)
