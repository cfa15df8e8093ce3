"""The sentences on importance, effects, interactions, the surrogate and SHAP, from known numbers."""

import math

import pandas as pd
import pytest

from xaireport.evidence.cases import Case
from xaireport.evidence.effects import Effect, Grid, Profile, Units
from xaireport.evidence.importance import Importance
from xaireport.evidence.inputs import Associations
from xaireport.evidence.interactions import Interactions, Strength
from xaireport.evidence.shap import ShapBasis, ShapSummary
from xaireport.evidence.surrogate import Node, Surrogate
from xaireport.sentences import effects, importance, interactions, shap, surrogate

LOG = Units(scale="link", link="log")
BASIS = ShapBasis(means="subsets", scale="link", link="log", baseline=-2.0)


def ranked(*values, method="permutation", error=0.01):
    features = ("age", "power", "region")
    return Importance(
        model="m", method=method, features=features, values=values, std_errors=[error] * 3, baseline=2
    )


def test_importance_names_the_leader_and_only_followers_that_matter():
    assert importance.conclusion(ranked(0.1, 0.4, -0.1), []) == (
        "power matters most: with its values shuffled, the error on the test rows (their deviance) rises by 20%. "
        "Next comes age (5.0%)."
    )
    assert importance.leaders([ranked(0.1, 0.4, 0), ranked(3, 2, 1)]) == "The most important is power in m."
    assert importance.conclusion(ranked(3, 1, 2, method="gain"), []) == (
        "age ranks first by the measure “Split gain”, ahead of region and power."
    )


def test_importance_claims_no_more_than_the_noise_allows():
    assert "though its lead is within the noise" in importance.conclusion(ranked(0.40, 0.38, 0.1), [])
    assert importance.conclusion(ranked(0.015, 0, 0), []).startswith("No feature clearly matters")


@pytest.mark.parametrize(
    ("others", "words"),
    [
        ([(3, 2, 1)], "The other method agrees on the first place."),
        ([(3, 2, 1), (3, 1, 2), (0, 0, 0)], "All 2 other methods agree on the first place."),
        ([(3, 2, 1), (1, 2, 3)], "Of 2 other methods, 1 puts it first too."),
        ([(1, 2, 3)], "Of 1 other method, none puts it first too."),
    ],
)
def test_importance_counts_the_methods_that_agree(others, words):
    lead = ranked(3, 2, 1)
    assert importance.conclusion(lead, [lead, *(ranked(*each, method="shap") for each in others)]).endswith(words)


def test_importance_warns_of_the_features_that_are_tied():
    table = pd.DataFrame({"feature_1": [*"abcd"], "feature_2": [*"wxyz"], "value": [0.9, 0.5, 0.49, math.nan]})
    text = importance.reading(None, Associations(table=table, features=(), rows=9))
    assert text.endswith("as a and w do here (0.90 on a scale from 0 to 1; 1 further pair above 0.5).")


def along(result, feature, **fields):
    grid = Grid(feature=feature, kind="numeric", points=(1, 2), labels=("18", "60"))
    return result(model="m", sample="test", units=LOG, grid=grid, **fields)


def dependence(feature, *values):
    return along(Effect, feature, kind="pd", values=[values], weights=[(1, 1)], rows=9)


def test_effects_give_the_range_of_the_leading_features_that_move():
    curves = [
        dependence("flat", 1, 1),
        dependence("minor", 1, 2),
        dependence("age", 0.3, 0.1),
        dependence("b", 1, 2),
    ]
    assert effects.conclusion(curves, [], ["flat", "age", "b"]) == (
        "Over the usual values, and with all else unchanged, the mean prediction runs from 0.100 where age is 60 "
        "to 0.300 where it is 18. It runs from 1.00 where b is 18 to 2.00 where it is 60."
    )


@pytest.mark.parametrize(
    ("kind", "values", "weights", "expected"),
    [
        ("numeric", (0, 2, 3, 9), (1, 49, 49, 1), ("b", "c", 1)),
        ("numeric", (4, 3, 3.1, 1), (25, 25, 25, 25), ("d", "a", -1)),
        ("numeric", (3, 1, 2, 4), (25, 25, 25, 25), ("b", "d", 0)),
        ("numeric", (1, 1, 1, 5), (97, 1, 1, 1), ("a", "d", 1)),
        ("categorical", (1, 2, 9, 3), (3, 60, 1, 36), ("a", "d", 0)),
    ],
)
def test_the_range_of_an_effect_leaves_out_thin_tails_and_rare_levels(kind, values, weights, expected):
    grid = Grid(feature="x", kind=kind, points=(0, 1, 2, 3), labels=[*"abcd"])
    line = {"kind": "pd", "values": [values], "weights": [weights], "rows": 9}
    ends = Effect(model="m", sample="test", units=LOG, grid=grid, **line).extremes
    assert (ends["low_at"], ends["high_at"], ends["trend"]) == expected


def test_a_charts_alternative_text_gives_its_result():
    profile = along(Profile, "age", observed=(1, 1), lower=(0, 0), upper=(2, 2), predicted=(1, 3), weights=(1, 1))
    assert effects.ranges([dependence("age", 0.3, 0.1), dependence("b", 1, 2)], [profile], ["age"]) == (
        "Along age, m runs from 0.100 at 60 to 0.300 at 18. Bands whose observed mean is off the prediction: "
        "1 of 2 for age."
    )


def test_effects_set_the_missed_bands_against_chance():
    profile = along(Profile, "age", observed=(1, 1), lower=(0, 0), upper=(2, 2), predicted=(1, 3), weights=(1, 1))
    assert effects.conclusion([dependence("age", 1, 1)], [profile] * 3, ["age"]) == (
        "None of these features moves the mean prediction. On the test rows, the prediction lies outside the 95% "
        "interval of the observed mean in 3 of 6 bands; chance alone would give about 0.3."
    )
    assert effects.conclusion([], [], ["age"]).startswith("The test rows are too few")


def measured(residual, joint, pairs=None, model="m", paired=3):
    strengths = [Strength(features=[*name], residual_variance=size, joint_variance=1) for name, size in pairs or []]
    total = Strength(residual_variance=residual, joint_variance=joint)
    sizes = {"sample": "test", "rows": 9, "feature_count": 3, "paired": paired}
    lists = {"overall": (), "pairs": strengths, "triples": (), "dependence": ()}
    return Interactions(model=model, units=LOG, total=total, **sizes, **lists)


def test_interactions_give_their_share_and_the_strongest_pairs():
    assert interactions.conclusion(measured(1, 4, [("ab", 0.04), ("ac", 0.01)], paired=2)) == (
        "Interactions account for 25% of the variation in the predictions of m, on the log scale. The strongest "
        "measured is between a and b, with an absolute H of 0.200; next is a with c, at 0.100."
    )


def test_interactions_tell_apart_none_found_none_at_all_and_a_constant_model():
    assert interactions.conclusion(measured(1, 4, [("ab", 0)])).endswith("pairs that were measured interacts.")
    assert interactions.conclusion(measured(0, 4)).endswith("the same whatever the other features are.")
    assert interactions.conclusion(measured(0, 0)).startswith("The predictions of m do not vary")


def test_interactions_of_other_models_leave_out_the_subject_and_constant_ones():
    every = [measured(1, 2), measured(0, 1, model="glm"), measured(0, 0, model="flat"), measured(1, 5, model="gbm")]
    assert interactions.other_models(every, "m").endswith("other models: none in glm, 20% in gbm.")
    assert interactions.other_models(every[:1], "m") == ""


@pytest.mark.parametrize(
    ("r2", "words"),
    [
        ({"train": 0.9, "test": 0.8}, "80% of the variation in the predictions of m on the test rows"),
        ({"train": 0.9, "test": -0.2}, "reproduces 0% of"),
        ({"test": math.nan}, "an undefined share of the variation in the predictions of m on the rows that it was"),
    ],
)
def test_surrogate_gives_its_fidelity_and_its_highest_rule(r2, words):
    leaves = [
        Node(rule=rule, short_rule=rule, depth=1, prediction=prediction, weight_share=share)
        for rule, prediction, share in [("age > 25", 0.1, 0.88), ("age ≤ 25", 0.3, 0.12)]
    ]
    text = surrogate.conclusion(Surrogate(model="m", depth=1, rows=9, nodes=leaves, r2=r2, gains={}), "exposure")
    assert words in text
    assert text.endswith("Its highest prediction is 0.300, for the 12% of the exposure where age ≤ 25.")


@pytest.mark.parametrize(
    ("sizes", "words"),
    [
        ((0.5, 0.1), "age moves single predictions most. In nine cases out of ten, age multiplies the prediction"),
        ((0.5, 0.49), "age and power move single predictions most, and about equally."),
        ((1e-15, 0), "No feature moves the predictions."),
    ],
)
def test_shap_names_the_leaders(sizes, words):
    table = pd.DataFrame({"feature": ["age", "power"], "mean_abs": sizes, "std_error": 0.01, "low": -1, "high": 1})
    summary = ShapSummary(model="m", basis=BASIS, rows=9, table=table, points=())
    assert shap.conclusion(summary, None).startswith(words)


@pytest.mark.parametrize(
    ("contribution", "words"),
    [
        (
            math.log(2),
            "against a baseline of 0.100: age is 19 (typically 45), which raises the prediction by 100%.",
        ),
        (0.0, "A high prediction is 0.200, against a baseline of 0.100."),
    ],
)
def test_shap_gives_a_reason_only_if_there_is_one(contribution, words):
    table = pd.DataFrame([{"feature": "age", "value": "19", "typical": "45", "shap": contribution, "std_error": 0}])
    case = Case(model="m", case="High", basis=BASIS, prediction=0.2, baseline_prediction=0.1, contributions=table)
    assert shap.conclusion(None, case).endswith(words)


def test_shap_places_numbers_levels_and_withheld_values():
    places = [
        shap.place(*each)
        for each in [("7", 0.01, 0.934), ("a", 0.25, None), ("b", 0.025, math.nan), ("(withheld)", 0.6, None)]
    ]
    assert places == ["percentile 93", "shared by 25%", "shared by 2.5%", "taken as typical"]
