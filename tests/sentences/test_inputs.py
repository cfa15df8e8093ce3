"""The sentences on the card, the data and the validation design, from known numbers."""

import pandas as pd
import pytest

from tests.archives import evidence_of
from xaireport.evidence.design import Duplicates, Extrapolation, MeanGap, NewLevels, SampleShift, SingleFeatures
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.governance import CARD_LABELS, ModelCard
from xaireport.evidence.inputs import DataSummary, Exclusion, ModelFacts, Outcome, SplitSummary, UnseenLevel
from xaireport.evidence.refitting import LeakageExperiment, ParameterSearch
from xaireport.sentences import card, data, design, leakage, refitting

DATA = evidence_of().find(DataSummary)
"""100 claims in 1,000 rows."""


def test_the_card_counts_what_is_filled_in_and_names_what_is_not():
    full = dict.fromkeys(CARD_LABELS, "Written.")
    assert card.conclusion(ModelCard()) == "None of the card's 12 fields is filled in."
    assert card.conclusion(ModelCard(**full, feature_reasons={"age": "Skill."})) == (
        "All 12 fields of the card are filled in. Each feature has a stated reason."
    )
    partial = ModelCard(
        **full | {"owner": None, "risk_tier": None}, feature_reasons={"age": None, "zone": "Roads."}
    )
    assert card.conclusion(partial) == (
        "The card fills 10 of its 12 fields; it lacks risk tier and owner. No reason is given for 1 of 2 features."
    )


def test_the_five_commonest_unseen_levels_are_named():
    levels = [
        UnseenLevel(feature="f", level="word " * 20 if n == 6 else str(n), rows=n, weight_share=0) for n in range(7)
    ]
    said = card.unseen_levels(ModelFacts(model="m", origin="given", description="a GLM", unseen=levels))
    assert said.startswith("f = word word word word word word word... (6 test rows), f = 5 (5 test rows), ")
    assert said.endswith("f = 2 (2 test rows) and others.")


@pytest.mark.parametrize(
    ("roles", "bold", "words"),
    [
        (
            {"weight": "e", "is_exposure": True},
            ["y", "e"],
            "y per unit of e, which is also its weight, and averages 0.1000",
        ),
        ({"weight": "w"}, ["y", "w"], "y, weighted by w, and averages 0.1000"),
        ({"family": "binomial", "positive": "bad"}, ["y"], "y = bad, with equal weights, and averages 10.00%"),
    ],
)
def test_the_target_is_described_with_its_weight(roles, bold, words):
    outcome, exclusions = Outcome(**{"target": "y", "family": "poisson"} | roles), [Exclusion(reason="", rows=2)]
    pieces = data.conclusion(DATA.model_copy(update={"outcome": outcome, "exclusions": exclusions}), None)
    assert "".join(pieces) == f"The target is {words} over 998 rows. 2 further rows had no weight and went unused."
    assert pieces[1::2] == bold


def test_a_few_missing_values_do_not_read_as_none():
    shares = [data.missing_share({"missing_rows": rows, "missing_share": rows / 10_000}) for rows in (0, 1, 250)]
    assert shares == ["none", "< 0.1%", "2.5%"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({}, "Groups overlap: 40 test rows in 3 groups (customer) also have training rows, which flatters"),
        ({"method": "time"}, "As the split is by time, groups recur by design: 16.0% of the test rows belongs"),
        ({"shared_groups": 0}, "No group (customer) lies in both"),
        ({"group": None}, "No groups are named or found"),
    ],
)
def test_the_split_says_whether_groups_overlap(fields, words):
    split = SplitSummary(
        **{"method": "drawn", "group": "customer", "shared_groups": 3} | fields,
        description="",
        declared=False,
        largest_group=20,
        shared_test_rows=40,
        shared_test_weight_share=0.16,
        table=pd.DataFrame({"sample": ["train", "test"], "rows": [750, 250], "weight": [750.0, 250.0]}),
    )
    assert design.conclusion(split, DATA).startswith(
        f"The models are judged on 250 test rows, 25% of the rows. {words}"
    )
    assert design.conclusion(split.model_copy(update={"table": split.table[1:]}), DATA).startswith(
        "The models are judged on 250 test rows. There are no training rows"
    )


def test_duplicates_are_held_against_chance():
    found = Duplicates(method="groups", rows=100, share=0.3, chance=0.02, std_error=0.01, p_value=0)
    assert leakage.duplicates(found, []) == (
        "30.0% of the test rows have the same features as a training row. Chance gives 2.0%, as measured by "
        "dealing whole groups out again at random."
    )


def test_features_that_give_the_target_away_are_named():
    table = pd.DataFrame(
        {"feature": list("abcde"), "value": [0.99, 0.2, 0.1, 0.01, 0], "sign": ["is missing"] + [""] * 4}
    )
    marks = "Where a is missing, 99.0% of the rows are events. "
    assert leakage.single_features(SingleFeatures(table=table, rows=100, target="rare")).startswith(
        marks + "Taken alone, b explains 20.0% of the deviance, c 10.0% and d 1.0%. "
    )
    assert leakage.single_features(SingleFeatures(table=table.loc[[0, 4]], rows=100, target="rare")).startswith(
        marks + "No other feature explains any"
    )


def test_the_test_rows_are_held_against_the_training_rows():
    means = MeanGap(train=0.1, test=0.12, relative=True)
    shift = SampleShift(table=pd.DataFrame({"feature": ["age"], "psi": [0.25]}), rows=100, outcome=means)
    outside = Extrapolation(model="m", table=pd.DataFrame(), chance=0)
    assert leakage.coverage(shift, outside, NewLevels(model="m", levels=())).endswith(
        "is age, with a population stability index (PSI) of 0.250. The mean outcome is 0.100 on the training rows "
        "and 0.120 on the test rows. No test value lies outside its feature's training range. "
        "No test level is new to m."
    )


def test_a_random_split_flatters_only_beyond_noise_and_the_worst_model_comes_first():
    def experiment(model, gain):
        scores = {"grouped": Estimate(value=0.1), "random": Estimate(value=0.1 + gain)}
        optimism = Estimate(value=gain, lower=gain - 0.01, upper=gain + 0.01)
        return LeakageExperiment(model=model, rows=9, available=9, folds=2, optimism=optimism, **scores)

    glm, boosted, forest = experiment("glm", 0.005), experiment("boosted", 0.02), experiment("forest", 0.05)
    assert refitting.random_split([glm]).startswith("A random split does not flatter glm beyond noise.")
    assert refitting.random_split([glm, boosted, forest]) == (
        "A random split would flatter forest: its pseudo R² would read 15.0% instead of 10.0%, which is 5.0 points "
        "more (95% interval 4.0 to 6.0). It would also flatter boosted, by up to 2.0 points."
    )


@pytest.mark.parametrize(
    ("order", "words"),
    [([0, 1, 2], "defaults did best, and were kept."), ([2, 1, 0], "30.0%, against 10.0% for the defaults.")],
)
def test_a_search_is_held_against_the_defaults(order, words):
    table = pd.DataFrame({"candidate": order, "pseudo_r2": [0.3, 0.2, 0.1]})
    said = refitting.search(ParameterSearch(model="m", folds=5, table=table))
    assert said.startswith("The defaults and 2 random candidates were scored on 5 grouped folds")
    assert said.endswith(words)
