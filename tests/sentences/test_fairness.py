"""The sentences on fairness and robustness, from known findings."""

import math

import pandas as pd

from xaireport.evidence.behaviour import Monotonicity
from xaireport.evidence.findings import Finding, Findings
from xaireport.sentences import fairness


def conclusion(*found):
    findings = [
        Finding(code=code, status=status, about=about, value=0.7, message="") for code, status, about in found
    ]
    return fairness.conclusion(Findings(model="m", findings=findings), "exposure")


def test_a_check_is_cleared_only_if_all_its_findings_pass():
    assert conclusion(("proxy", "pass", "sex"), ("robustness", "not_run", "")) == (
        "The features do not reveal a protected attribute."
    )
    assert conclusion(("proxy", "pass", "sex"), ("proxy", "not_enough_data", "age")) == (
        "The data are too few to tell whether the features reveal age."
    )


def test_raised_findings_come_with_their_figures():
    assert conclusion(("monotonicity", "fail", "age"), ("fairness-gap", "warn", "sex")) == (
        "The model treats groups differently, materially and beyond noise, by sex (a ratio of 0.70). "
        "The declared direction is broken for age (for 0.70 of the exposure)."
    )


def test_four_findings_are_named_at_most():
    undecided = [("fairness-gap", "not_enough_data", name) for name in "abcde"]
    assert conclusion(*undecided[:4]).endswith("a grave gap by a, b, c and d.")
    assert conclusion(*undecided).endswith("a grave gap by a, b, c, d and others.")


def test_an_untested_direction_is_not_one_without_a_reversal():
    ends = {"from_prediction": 0.2, "to_prediction": 0.1, "from_value": "18", "to_value": "25"}
    directions = Monotonicity(model="m", rows=9, table=pd.DataFrame({"weight_share": [math.nan, 0, 0.1], **ends}))
    assert [fairness.reversal(directions, row) for row in range(3)] == [
        "Not tested: it moves no prediction",
        "No reversal",
        "0.2000 at 18 to 0.1000 at 25",
    ]
