"""The sentences on performance and calibration, from known numbers."""

import numpy as np
import pandas as pd
import pytest

from tests.archives import evidence_of
from xaireport.evidence.calibration import Calibration, Reliability
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.performance import Comparison, Performance
from xaireport.evidence.segments import Segments
from xaireport.evidence.wording import against_prediction
from xaireport.sentences import calibration, performance


def around(value, margin):
    return Estimate(value=value, lower=value - margin, upper=value + margin)


def scores(impossible_rows=0, **metrics):
    metrics = {"deviance": Estimate()} | metrics
    return (
        evidence_of().find(Performance).model_copy(update={"metrics": metrics, "impossible_rows": impossible_rows})
    )


def duel(advantage):
    gains = dict.fromkeys(["deviance", "relative_deviance", "pseudo_r2", "gini"], advantage)
    return Comparison(model="m", challenger="glm", sample="test", p_value=0.0002, **gains)


def cells(observed, p_value=0.5, feature=None):
    """Two cells that are predicted 1, with intervals of ±0.2."""
    table = pd.DataFrame({"label": ["low", "high"], "observed": observed, "p_value": [0.9, p_value]})
    table = table.assign(predicted=1.0, weight=1.0, std_error=0.1, actual_to_expected=observed)
    table = table.assign(observed_lower=table.observed - 0.2, observed_upper=table.observed + 0.2)
    return Calibration(model="m", sample="test", by="feature", feature=feature, relative=True, cells=table)


@pytest.mark.parametrize(
    ("own", "words"),
    [
        (
            scores(pseudo_r2=around(0.08, 0.01)),
            "removes 8.0% of the deviance of a constant prediction (95% interval 7.0% to 9.0%).",
        ),
        (scores(pseudo_r2=Estimate(value=-0.02)), "does worse than a constant prediction: its pseudo R² is −2.0%."),
        (scores(), "The skill of m is undefined"),
        (scores(impossible_rows=3), "undefined: in 3 rows its prediction rules out what was observed"),
        (
            scores(actual_to_expected=around(1.05, 0.1)),
            "5.0% above the prediction, which is within noise (actual / expected 1.050, 95% interval 0.950 to",
        ),
        (scores(actual_to_expected=around(0.75, 0.1)), "25% below the prediction (actual / expected 0.750"),
        (scores(mean_residual=Estimate(value=-2.5)), "ran 2.50 below the prediction (mean residual −2.50)."),
    ],
)
def test_the_conclusion_gives_skill_and_level(own, words):
    assert words in performance.conclusion(evidence_of(), own)


def challenge(compared):
    own = scores(pseudo_r2=Estimate(value=0.3)).model_copy(update={"model": "m"})
    rival = scores(deviance=Estimate(value=1.0)).model_copy(update={"model": "glm"})
    return performance.challenge(evidence_of().model_copy(update={"results": (own, rival, compared)}), own)


@pytest.mark.parametrize(
    ("gain", "words", "verdict"),
    [
        (0.02, "is slightly more accurate.", "Better"),
        (0.04, "is more accurate.", "Better"),
        (-0.02, "is slightly less accurate.", "Worse"),
        (0.005, "is not shown to be more or less accurate.", "Not distinguishable"),
    ],
)
def test_a_challenger_differs_only_if_its_interval_excludes_zero(gain, words, verdict):
    compared = duel(around(gain, 0.01))
    assert challenge(compared) == f"The best challenger, glm, {words}"
    assert [row[-1] for row in performance.advantages(compared)] == [verdict, verdict]


def test_a_gain_in_gini_has_its_own_verdict_and_not_the_p_value_of_the_deviance():
    compared = duel(around(0.02, 0.03)).model_copy(update={"gini": around(0.02, 0.01)})
    assert performance.advantages(compared) == [
        ["Accuracy: pseudo R², points", "+2.00", "−1.00 to +5.00", "< 0.001", "Not distinguishable"],
        ["Ranking: Gini", "+0.020", "+0.010 to +0.030", "", "Better"],
    ]
    assert challenge(compared).endswith("more or less accurate, though it ranks the rows better.")


def test_a_challengers_advantage_may_be_undefined():
    [(_, gain, interval, _, verdict)] = performance.advantages(duel(Estimate()))
    assert (gain, interval, verdict, challenge(duel(Estimate()))) == ("undefined", "", "Undefined", "")


@pytest.mark.parametrize(
    ("ratio", "residual", "words"),
    [
        (1.49, 5, "49% above"),
        (0.953, -5, "4.7% below"),
        (0.004, -5, "99.6% below"),
        (3.24, 5, "at 3.2 times"),
        (1.0001, 5, "level with"),
        (np.nan, -0.25, "0.250 below"),
    ],
)
def test_outcomes_are_placed_against_the_prediction(ratio, residual, words):
    assert against_prediction(ratio, residual) == f"{words} the prediction"


def test_ranking_compares_the_outer_bands():
    assert performance.ranking(scores(gini=Estimate(value=0.3)), cells([0.5, 2.0])) == (
        "The Gini of m is 0.300. The observed mean of its highest band is 4.0 times that of its lowest."
    )


@pytest.mark.parametrize(
    ("slope", "words"), [(1.3, "too flat."), (0.7, "too spread."), (1.05, "compatible with 1.")]
)
def test_the_slope_is_read_in_the_right_direction(slope, words):
    parts = {"miscalibration": 0, "discrimination": 0, "uncertainty": 0, "curve": pd.DataFrame()}
    said = calibration.by_band(
        cells([1.0, 1.5]), Reliability(model="m", sample="test", slope=around(slope, 0.1), **parts)
    )
    assert said.startswith("In 1 of 2 bands of its predictions, m lies outside")
    assert said.endswith(words)


def test_a_feature_is_blamed_only_if_its_p_value_allows_for_all_bins():
    def said(p_value):
        features = [cells([1.0, 1.1], feature="zone"), cells([1.0, 1.5], p_value, "age")]
        return calibration.by_feature(features, None, "claims")

    assert said(0.02).startswith("Over all features, the 95% interval misses the prediction in 1 of 4 bins;")
    assert said(0.01) == (
        f"The errors of m follow age most. Where age is high, claims ran 50% above the prediction. {said(0.02)}"
    )


@pytest.mark.parametrize(
    ("p_value", "observed", "found", "words"),
    [
        (0.01, 0.05, "bin", "most surely wrong where age < 25: it predicts 0.100 there, and 0.0500 is observed."),
        (0.01, 0.05, "other half", "where age < 25: in the half of the test rows that had no part in finding it,"),
        (0.01, np.nan, "bin", "it predicts 0.100 there, and less is observed."),
        (0.06, 0.05, "bin", "None of 40 segments strays"),
    ],
)
def test_the_weakest_segment_is_named_with_its_rows_and_no_withheld_figure(p_value, observed, found, words):
    row = {"about": "age", "segment": "age < 25", "predicted": 0.1, "deviation": -0.5}
    table = pd.DataFrame([row]).assign(p_value=p_value, observed=observed, found=found)
    search = {"features": 1, "searched_features": 1, "searched_rows": 100}
    assert words in calibration.segments(
        Segments(model="m", table=table, relative=True, tests=40, reach=None, **search)
    )
