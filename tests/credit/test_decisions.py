"""Cut-offs, swap sets, approval ratios and reasons against direct counts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

from tests.credit.books import CARD, KEYS, SCALING, card_file, loan_book, points_by_variable
from tests.studies import render_sections, steps_named, study_of
from xaireport import InputError, load_model
from xaireport.analysis.uncertainty.rates import Rates
from xaireport.evidence.findings import Findings
from xaireport.pipeline.run import run_steps

BOOK = loan_book()
TEST = BOOK[BOOK["sample"] == "test"]
WORDS = {"income": "Income too low", "arrears": "Past arrears"}
CUTOFF = 518
"""A score that rows have, so that the tie at the cut-off is tested."""


def audited(models, rows=BOOK, **keys):
    study = study_of(rows, models, **KEYS, **keys)
    return run_steps(study, steps_named("decisions", "protected_groups", "checks")).evidence


def mean(values, rows=TEST):
    return np.average(values, weights=rows.weight)


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    models = {
        "card": {"path": card_file(tmp_path_factory.mktemp("card")), "points": SCALING},
        "old": {"predictions": "old"},
    }
    decisions = {"cutoff_score": CUTOFF, "reasons": WORDS, "reference": {"sex": "m"}, "most_reasons": 2}
    return audited(models, weight="weight", incumbent="old", protected=["sex", "age"], decisions=decisions)


def test_each_cutoff_approves_the_scores_at_or_above_it(evidence):
    table = evidence.tables()["cutoffs"]
    assert table.score[table.chosen].tolist() == [CUTOFF] * 2 and (TEST.score == CUTOFF).any() and len(table) > 10
    for row in table.itertuples():
        rows = BOOK[BOOK["sample"] == row.sample]
        taken, refused = rows[rows.score >= row.score], rows[rows.score < row.score]
        assert (row.rows, row.approved) == (len(taken), pytest.approx(mean(rows.score >= row.score, rows)))
        assert (row.bad_rate_approved, row.bad_rate_declined) == pytest.approx(
            (mean(taken.bad, taken), mean(refused.bad, refused))
        )
        assert row.bads_declined == pytest.approx(refused.bad @ refused.weight / (rows.bad @ rows.weight))
        assert row.cutoff == pytest.approx(1 / (1 + 50 * 2 ** ((row.score - 600) / 20)))


def test_a_probability_at_the_cutoff_is_declined():
    rows = BOOK.assign(pd=BOOK.pd.round(2).clip(0.01))
    table = audited({"model": {"predictions": "pd"}}, rows, analysis={"cutoff": 0.1}).tables()["cutoffs"]
    for row in table.query("sample == 'test'").itertuples():
        assert row.approved == pytest.approx((rows.pd[TEST.index] < row.cutoff).mean())


def test_swap_sets_compare_at_the_same_approval_rate(evidence):
    new = TEST.score >= CUTOFF
    old = min((TEST.old >= each for each in TEST.old.unique()), key=lambda each: abs(mean(each) - mean(new)))
    table = evidence.tables()["swap_sets"].set_index("set")
    for name, chosen in {"both": new & old, "swap_in": new & ~old, "swap_out": ~new & old}.items():
        assert table.rows[name] == chosen.sum()
        assert table.observed[name] == pytest.approx(mean(TEST.bad[chosen], TEST[chosen]))
    assert "which is lower beyond noise" in render_sections(evidence, "decisions")


def test_approval_ratios_run_the_favourable_way_and_age_is_split_at_62(evidence):
    groups = evidence.tables()["fairness"].set_index(["attribute", "label"])
    rate = {old: mean(rows.score >= CUTOFF, rows) for old, rows in TEST.groupby(TEST.age >= 62)}
    assert groups.approval_ratio["age", "62 or more"] == pytest.approx(rate[True] / rate[False])
    assert groups.approval_ratio["sex", "m"] == 1 != groups.approval_ratio["sex", "f"]
    assert set(evidence.tables()["fairness_gaps"].measure) == {"calibration", "approved"}
    assert "a score of 518 or better" in render_sections(evidence, "fairness")


@pytest.mark.parametrize(("score", "status"), [(490, "pass"), (545, "warn")])
def test_a_gap_is_judged_by_those_approved_and_not_by_the_few_declined(score, status):
    declined = (TEST.score < score).groupby(TEST.age >= 62).mean()
    assert declined[False] / declined[True] < 0.8
    found = audited({"card": {"predictions": "score"}}, protected="age", decisions={"cutoff_score": score})
    assert found.find(Findings).status_of("fairness-gap") == status
    assert found.tables()["fairness"].actual_to_expected.isna().all()


def test_the_interval_of_a_ratio_is_katzs_and_allows_for_groups():
    sample = study_of(BOOK, {"model": {"predictions": "pd"}}, **KEYS).test
    codes = (TEST.sex == "m").to_numpy(np.int64)
    counts = TEST.bad.groupby(codes).agg(["sum", "size"]).to_numpy().ravel()
    rates = Rates.of(replace(sample, weight=7 * sample.weight), sample.y, codes, 2)
    assert rates.ratio(0, 1)[1:] == pytest.approx(confint_proportions_2indep(*counts, "log", "ratio"))
    copies = np.tile(np.arange(len(sample)), 4)
    copied = Rates.of(sample.take(copies), sample.y[copies], codes[copies], 2)
    assert copied.effective_rows == pytest.approx(rates.effective_rows, rel=0.25)


def test_reasons_are_the_largest_shortfalls_in_the_lenders_words(evidence, tmp_path):
    rows = TEST[TEST.score < CUTOFF]
    lost = (pd.Series({"income": 20, "arrears": 15, "home": 12}) - points_by_variable(rows)).rename(columns=WORDS)
    table = evidence.tables()["adverse_action_reasons"].set_index("reason")
    for reason in lost:
        assert table.first_share.get(reason, 0) == pytest.approx(mean(lost.idxmax(axis=1) == reason, rows))
        listed = (lost.rank(axis=1, ascending=False, method="first")[reason] <= 2) & (lost[reason] > 0)
        assert table.listed_share[reason] == pytest.approx(mean(listed, rows))
    model = load_model(card_file(tmp_path, CARD.assign(reason=CARD.variable.map(WORDS))))
    assert model.reasons(rows).reason_1.tolist() == lost.idxmax(axis=1).tolist()


def test_a_model_without_points_gives_reasons_against_the_average(tmp_path):
    card = {"path": card_file(tmp_path), "points": SCALING}
    function = {"model": load_model(card["path"], points=SCALING).predict, "features": KEYS["features"]}
    keys = {"analysis": {"cutoff": 0.25}, "decisions": {"reasons": WORDS, "reasons_against": "average"}}
    exact, by_shap = (audited({"m": each}, **keys).tables()["adverse_action_reasons"] for each in (card, function))
    lost = points_by_variable(BOOK[BOOK["sample"] == "dev"]).mean() - points_by_variable(TEST[TEST.pd >= 0.25])
    expected = lost.rename(columns=WORDS).idxmax(axis=1).value_counts(normalize=True).to_dict()
    assert dict(zip(exact.reason, exact.first_share, strict=True)) == pytest.approx(expected)
    assert dict(zip(by_shap.reason, by_shap.first_share, strict=True)) == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize(
    ("model", "keys", "message"),
    [
        ("pd", {"decisions": {"cutoff_score": 500}}, "gives no points"),
        ("score", {"decisions": {"cutoff_score": 5}}, "decides every test row alike"),
        ("score", {"analysis": {"cutoff": 0.1}}, "Give the cut-off in points"),
        ("score", {"decisions": {"reasons": WORDS}}, "does not tell the reasons"),
        ("score", {"decisions": {"cutoff_score": 520, "reference": {"sex": "x"}}}, 'no group "x"'),
        ("score", {"decisions": {"age": "income"}}, "not among data.protected"),
    ],
)
def test_decisions_that_cannot_apply_are_refused(model, keys, message):
    with pytest.raises(InputError, match=message):
        study_of(BOOK, {"card": {"predictions": model}}, protected="sex", **KEYS, **keys)


def test_the_weight_of_a_thin_swap_set_does_not_tell_its_bads():
    new, old = TEST.index[TEST.score > CUTOFF + 20][:4], TEST.index[TEST.score < CUTOFF - 20][:4]
    tables = []
    for bads in ([1, 0, 0, 0], [0, 1, 0, 0]):
        rows = BOOK.assign(old=BOOK.pd)
        rows.loc[[new[0], old[0]], "old"] = 0.99, 0.001
        rows.loc[new, "bad"] = bads
        rows["weight"] = 10 - 9 * rows.bad
        models = {"new": {"predictions": "pd"}, "old": {"predictions": "old"}}
        evidence = audited(models, rows, weight="weight", incumbent="old", analysis={"cutoff": 0.25})
        tables.append(evidence.tables()["swap_sets"])
    assert tables[0].rows[1] == 1 and tables[0].observed.isna().all()
    pd.testing.assert_frame_equal(*tables)
