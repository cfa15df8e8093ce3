from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import confusion_matrix
from statsmodels.stats.rates import test_poisson_2indep as compare_rates

from tests.samples import sample_of
from xaireport.analysis.behaviour.fairness import fairness
from xaireport.analysis.behaviour.proxies import proxy
from xaireport.data.sample import Scored

ROWS = 8000


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"sex": rng.choice(["f", "m"], ROWS), "w": rng.integers(1, 4, ROWS)})
    frame["x"], frame["idle"] = rng.normal(size=ROWS) + (frame["sex"] == "f"), rng.normal(size=ROWS)
    frame["p"] = expit(frame["x"] - 1)
    return frame.assign(y=1.0 * (rng.random(ROWS) < frame["p"]), row=np.arange(ROWS))


def scored(frame, family="binomial", weight=None):
    sample = sample_of(frame, ["x", "idle"], "y", weight, family, "row")
    return Scored("m", replace(sample, extra=frame[["sex"]].reset_index(drop=True)), frame["p"].to_numpy())


def test_rates_at_a_cut_off_are_scikit_learns(frame):
    groups = fairness(scored(frame, weight="w"), "sex", 0.4).groups.set_index("label")
    for sex, rows in frame.groupby("sex"):
        (tn, fp), (fn, tp) = confusion_matrix(rows["y"], rows["p"] >= 0.4, sample_weight=rows["w"])
        expected = [(fp + tp) / rows["w"].sum(), fp / (fp + tn), fn / (fn + tp)]
        assert groups.loc[sex, ["selected", "false_positive", "false_negative"]].tolist() == pytest.approx(expected)


def test_integer_weights_give_the_ratios_of_repeated_rows(frame):
    weighted = fairness(scored(frame, weight="w"), "sex", 0.4).gaps
    repeated = fairness(scored(frame.loc[frame.index.repeat(frame["w"])]), "sex", 0.4).gaps
    assert weighted.ratio.tolist() == pytest.approx(repeated.ratio.tolist())


def test_the_gap_in_calibration_is_tested_like_two_poisson_rates(frame):
    counts = frame.assign(y=np.random.default_rng(1).poisson(frame["p"] * np.where(frame["sex"] == "f", 0.85, 1)))
    gap = fairness(scored(counts, "poisson"), "sex", None).gaps.iloc[0]
    (low, low_expected), (high, high_expected) = counts.groupby("sex")[["y", "p"]].sum().to_numpy()
    theirs = compare_rates(low, low_expected, high, high_expected, method="sqrt")
    assert (gap.measure, gap.lower, gap.ratio) == ("calibration", "f", pytest.approx(theirs.ratio))
    assert norm.ppf(gap.p_value / 2) == pytest.approx(theirs.statistic, rel=0.15)


def test_more_events_are_no_larger_error_but_more_noise_is(frame):
    assert fairness(scored(frame), "sex", None).gaps.set_index("measure").ratio["error"] > 0.95
    noise = np.random.default_rng(2).normal(size=ROWS) * np.where(frame["sex"] == "f", 2, 1)
    gaps = fairness(scored(frame.assign(y=frame["p"] + noise), "gaussian"), "sex", None).gaps.set_index("measure")
    assert gaps.ratio["error"] == pytest.approx(0.5, abs=0.02)


def test_no_group_is_small_enough_to_reveal_a_row(frame):
    groups = fairness(scored(frame.assign(sex=frame["sex"].mask(frame.index < 3, "secret"))), "sex", None).groups
    assert groups.rows.min() >= 10
    assert groups.rows.sum() == ROWS
    assert "secret" not in " ".join(groups.label)


def test_the_auc_of_a_normal_shift_is_the_closed_form(frame):
    found = proxy(scored(frame).sample, "sex", ["x", "idle"], 0)
    assert found.auc.value == pytest.approx(norm.cdf(np.sqrt(0.5)), abs=0.025)
    assert found.leading == pytest.approx({"x": norm.cdf(np.sqrt(0.5)), "idle": 0.5}, abs=0.025)
    assert not found.is_feature
