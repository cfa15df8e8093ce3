"""`init` tells a count, a total, an average and a rate apart, and offers none of them as a feature."""

import numpy as np
import pandas as pd
import pytest

from xaireport.data.proposal import propose_roles
from xaireport.data.source import frame_source
from xaireport.spec.data import DataSpec

FEATURES = ("age", "prior_claims", "seats")


def simulated(rows=12_000):
    """The policies, and their claims."""
    rng = np.random.default_rng(0)
    policies = pd.DataFrame(
        {
            "policy_id": np.arange(rows),
            "exposure": rng.uniform(0.1, 1, rows).round(2),
            "age": rng.integers(18, 80, rows),
            "prior_claims": rng.poisson(0.3, rows),
            "seats": rng.integers(1, 4, rows),
        }
    )
    policies["n_claims"] = rng.poisson(0.5 * policies["exposure"])
    claims = policies.loc[policies.index.repeat(policies["n_claims"])]
    claims = claims.assign(paid=rng.lognormal(6.5, 1.1, len(claims)).round(2))
    total = claims["paid"].groupby(level=0).sum().reindex(policies.index, fill_value=0)
    derived = {"average": total / policies["n_claims"], "burn": total / policies["exposure"]}
    return policies.assign(paid=total, frequency=policies["n_claims"] / policies["exposure"], **derived).round(
        2
    ), claims


POLICIES, CLAIMS = simulated()
CLAIMANTS = POLICIES[POLICIES["n_claims"] > 0]
PLAIN = ["policy_id", "exposure", *FEATURES]


def only(table, column, *others):
    """The column under a name that says nothing, with no other form of the outcome to go by."""
    return table[[*PLAIN, *others]].assign(y=table[column])


@pytest.mark.parametrize(
    ("table", "target", "expected"),
    [
        (CLAIMANTS, "average", ("gamma", "n_claims", None)),
        (CLAIMANTS, "paid", ("gamma", None, "n_claims")),
        (CLAIMANTS.rename(columns={"n_claims": "k", "average": "y"}), "y", ("gamma", "k", None)),
        (only(CLAIMANTS, "average", "n_claims"), "y", ("gamma", "n_claims", None)),
        (only(CLAIMANTS, "paid", "n_claims"), "y", ("gamma", None, "n_claims")),
        (POLICIES, "average", ("gamma", "n_claims", None)),
        (POLICIES.fillna(0), "average", ("gamma", "n_claims", None)),
        (CLAIMS, "paid", ("gamma", None, None)),
        (CLAIMS.drop(columns="n_claims"), "paid", ("gamma", None, None)),
        (POLICIES, "paid", ("tweedie", None, "exposure")),
        (POLICIES, "burn", ("tweedie", "exposure", None)),
        (only(POLICIES, "paid"), "y", ("tweedie", None, "exposure")),
        (only(POLICIES, "burn"), "y", ("tweedie", "exposure", None)),
        (POLICIES, "n_claims", ("poisson", None, "exposure")),
        (POLICIES, "frequency", ("poisson", "exposure", None)),
    ],
)
def test_each_form_of_the_outcome_gets_its_weight(table, target, expected):
    data = propose_roles(frame_source(table), DataSpec(target=target), None).data
    assert (data.family, data.weight, data.exposure) == expected
    assert data.features == FEATURES


def test_an_earned_premium_has_an_exposure_and_an_annual_one_a_weight():
    annual = np.random.default_rng(1).lognormal(6, 0.5, len(POLICIES))
    for premium, expected in ((annual, ("exposure", None)), (annual * POLICIES["exposure"], (None, "exposure"))):
        data = propose_roles(frame_source(POLICIES[PLAIN].assign(y=premium)), DataSpec(target="y"), None).data
        assert (data.weight, data.exposure) == expected


@pytest.mark.parametrize(("labels", "positive"), [((-1, 1), None), ((1, 2), "2")])
def test_two_numbers_are_proposed_as_labels(labels, positive):
    table = POLICIES[list(FEATURES)].assign(y=np.where(POLICIES["paid"] > 0, labels[1], labels[0]))
    data = propose_roles(frame_source(table), DataSpec(target="y"), None).data
    assert (data.family, data.positive, data.features) == ("binomial", positive, FEATURES)


def test_a_given_weight_still_keeps_the_other_forms_of_the_outcome_out():
    data = propose_roles(frame_source(CLAIMANTS), DataSpec(target="average", weight="n_claims"), None).data
    assert (data.family, data.features) == ("gamma", FEATURES)


def test_a_loss_given_default_is_no_severity():
    table = POLICIES[PLAIN].assign(loss=np.random.default_rng(2).beta(3, 3, len(POLICIES)))
    data = propose_roles(frame_source(table), DataSpec(target="loss"), None).data
    assert (data.family, data.weight) == ("gaussian", "exposure")


@pytest.mark.parametrize("is_earned", [True, False])
def test_only_an_earned_premium_is_proposed_for_loss_ratios(is_earned):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"exposure": rng.uniform(0.1, 1, 2000), "age": rng.integers(18, 80, 2000)})
    frame["cost"] = rng.poisson(0.3 * frame.exposure) * rng.gamma(2, 500, 2000)
    frame["premium"] = (600 - 3.1 * frame.age) * (frame.exposure if is_earned else 1)
    data = propose_roles(frame_source(frame), DataSpec(target="cost"), None).data
    assert (data.premium == "premium", "premium" not in data.features) == (is_earned, is_earned)
