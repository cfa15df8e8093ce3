"""The sentences of a monitoring report, from known numbers. Only what they read is filled in."""

import re

import pandas as pd

from xaireport.evidence.estimates import Estimate
from xaireport.evidence.monitoring import Drift, ImportanceShift, MixSplit, Point, Shift, Trend
from xaireport.sentences import monitoring

MEANS = {"predicted_before": 0.2, "predicted": 0.22, "observed_before": 0.2}


def drift(*statuses, relative=True):
    features = [
        Shift.model_construct(name=name, status=status, effect=effect)
        for name, effect, status in zip(["age", "power", "region"], [0.08, -0.05, 0.01], statuses, strict=False)
    ]
    prediction = Shift.model_construct(psi=0.12, effect=0.1)
    return Drift.model_construct(relative=relative, features=features, prediction=prediction)


def test_drift_names_the_largest_effect_among_the_features_that_drifted():
    assert monitoring.drift_conclusion(drift("pass", "fail", "warn")) == (
        "2 of 3 features have drifted materially and beyond noise. Of these, power moves the mean prediction most, "
        "by −5.0%. The stability index of the predictions is 0.120."
    )
    single = monitoring.drift_conclusion(drift("warn", "pass", relative=False))
    assert (
        "has drifted materially and beyond noise. It is age, which moves the mean prediction by +0.080." in single
    )
    assert monitoring.drift_conclusion(drift("not_enough_data")).startswith("No feature has drifted")


def test_page_one_gives_the_change_as_a_share_only_where_that_has_a_meaning():
    mix = MixSplit(**MEANS)
    assert "0.220, against 0.200 in the audit (+10.0%). age has" in monitoring.portfolio_change(drift("warn"), mix)
    assert "in the audit. No feature is shown" in monitoring.portfolio_change(drift(relative=False), mix)


def test_real_change_is_told_from_the_mix_only_with_outcomes():
    mix = MixSplit(**MEANS, observed=0.25, real=Estimate(value=0.03, lower=-0.01, upper=0.07))
    assert monitoring.mix_and_real_change(drift(), mix) == (
        "The mean outcome went from 0.200 to 0.250. The mix moved the mean prediction by +0.020 (+10.0%). The "
        "rest, +0.030, is real change or noise; its 95% interval runs from −0.010 to +0.070."
    )
    assert monitoring.mix_and_real_change(drift(relative=False), MixSplit(**MEANS)).startswith(
        "The mix has moved the mean prediction by +0.020, from 0.200 to 0.220. Whether"
    )


def test_one_move_of_the_mix_is_one_percentage_wherever_the_audits_level_lay():
    mix = MixSplit(**MEANS | {"observed_before": 0.15}, observed=0.25, real=Estimate(value=0.08))
    text = monitoring.portfolio_change(drift(), mix) + monitoring.mix_and_real_change(drift(), mix)
    assert re.findall(r"[+−][\d.]+%", text) == ["+10.0%", "+10.0%"]


def test_the_trend_counts_the_periods_that_called_for_action():
    def conclusion(*verdicts):
        points = [Point.model_construct(period=f"Q{n}", verdict=each) for n, each in enumerate(verdicts, 1)]
        return monitoring.trend_conclusion(Trend.model_construct(points=points))

    assert conclusion("refit").startswith("This is the first period")
    assert conclusion("keep", "keep") == "Of 2 periods so far, none called for recalibration or a refit."
    assert "none called" not in conclusion("await_labels", "await_labels").lower()
    assert conclusion("not_enough_data", "await_labels") == (
        "Of 2 periods so far, 1 had mature outcomes. Of those, none called for recalibration or a refit, though 1 "
        "had too little data to rule that out."
    )
    assert conclusion("refit", "keep", "recalibrate") == "Of 3 periods so far, 2 called for action: Q1 and Q3."


def test_only_importance_beyond_noise_has_changed():
    def words(*beyond_noise):
        table = pd.DataFrame({"feature": ["age", "power"], "beyond_noise": beyond_noise})
        return monitoring.importance_shift(ImportanceShift(model="m", rows_before=9, rows_after=9, table=table))

    assert words(False, True).startswith("age matters most to the predictions. The importance of power has changed")
    assert "No feature's importance has changed" in words(False, False)
