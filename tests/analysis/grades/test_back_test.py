"""Each test of grades against an oracle that works from the rows, with ties, an empty grade and weights."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportions_ztest

from tests.ratings import GRADES, PDS, graded, rated
from tests.studies import render_sections
from xaireport.analysis.grades import formulas
from xaireport.analysis.grades.back_test import effective_rows

BOOK = rated(factor=1.2)
K = len(GRADES)
SETTINGS = {"previous": "before", "amount": "ead", "correlation": 0.1}
SPLIT = {"column": "sample", "further": "oot"}


def weights(frame, kind):
    rng = np.random.default_rng(1)
    by_kind = {
        "none": 1.0,
        "equal": 0.37,
        "by class": 5.0 - 4 * frame.default,
        "any": rng.uniform(1, 3, len(frame)),
    }
    return frame.assign(w=by_kind[kind], at=frame.grade.map(GRADES.index))


@pytest.fixture(scope="module", params=["none", "equal", "by class", "any"])
def case(request):
    frame = weights(BOOK, request.param)
    evidence = graded(frame, SETTINGS | {"show_thin": True}, weight="w", split=SPLIT, analysis={"vintage": "year"})
    tables = {name: each[each["sample"] == "oot"] for name, each in evidence.tables().items() if "sample" in each}
    return frame, frame[frame["sample"] == "oot"], tables, evidence.tables()["grade_tests"]


def counts(rows, sample):
    """The effective obligors and defaults of some rows, and their PD."""
    pd_ = np.average(PDS[rows["at"]], weights=rows.w)

    def mean_weight(part):
        return np.average(part.w, weights=part.w) if len(part) else 0

    bad = max(mean_weight(rows[rows.default == 1]), mean_weight(sample[sample.default == 1]))
    n = rows.w.sum() / ((1 - pd_) * bad + pd_ * mean_weight(rows[rows.default == 0]))
    return n, n * np.average(rows.default, weights=rows.w), pd_


def test_each_grade_and_the_portfolio(case):
    _, rows, tables, _ = case
    found, before, statistic = tables["grades"].set_index("grade"), None, 0
    assert list(found.index) == [*GRADES, "all"]
    assert (found.rows["A-"], found.defaults["A-"], np.isnan(found.jeffreys_p["A-"])) == (0, 0, True)
    for grade, own in [*rows.sort_values("at").groupby("grade", sort=False), ("all", rows)]:
        (n, d, pd_), row = counts(own, rows), found.loc[grade]
        assert (row.rows, row.defaults, row.pd) == (len(own), own.default.sum(), pytest.approx(pd_))
        assert row.jeffreys_p == pytest.approx(stats.beta.cdf(pd_, d + 0.5, n - d + 0.5))
        if rows.w.nunique() == 1:
            assert n == pytest.approx(len(own))
            assert row.binomial_p == pytest.approx(stats.binomtest(round(d), len(own), pd_, "greater").pvalue)
        else:
            assert row.binomial_p == pytest.approx(stats.beta.cdf(pd_, d, n - d + 1) if d else 1)
        if grade != "all":
            if before and d + before[1]:
                _, expected = proportions_ztest([d, before[1]], [n, before[0]], alternative="larger")
                assert row.order_p == pytest.approx(expected)
            before = n, d
            statistic += stats.chisquare([d, n - d], [n * pd_, n * (1 - pd_)]).statistic
    test = tables["grade_tests"].set_index("test").loc["hosmer_lemeshow"]
    assert (test.value, test.p_value) == pytest.approx((statistic, stats.chi2.sf(statistic, K - 1)))


def test_auc_against_the_initial_one(case):
    frame, rows, tables, _ = case
    train = frame[frame["sample"] == "train"]
    initial, area = (roc_auc_score(each.default, each["at"], sample_weight=each.w) for each in (train, rows))
    bad, good = rows[rows.default == 1], rows[rows.default == 0]
    wins = (np.sign(np.subtract.outer(bad["at"].to_numpy(), good["at"].to_numpy())) + 1) / 2
    variance = 0
    for own, placements in ((bad.w, np.average(wins, 1, good.w)), (good.w, np.average(wins, 0, bad.w))):
        n = own.sum() ** 2 / np.sum(own**2)
        variance += np.sum((own / own.sum() * (placements - area)) ** 2) * n / (n - 1)
    test = tables["grade_tests"].set_index("test").loc["auc_change"]
    assert (test.value, test.p_value) == pytest.approx(
        (area - initial, stats.norm.sf((initial - area) / variance**0.5))
    )


def test_concentration(case):
    frame, rows, tables, _ = case
    initial, now = (np.bincount(each["at"], each.w, K) for each in (frame[frame["sample"] == "train"], rows))
    cv, tests = stats.variation(now), tables["grade_tests"].set_index("test")
    for name, totals in (("herfindahl", now), ("herfindahl_amount", np.bincount(rows["at"], rows.w * rows.ead))):
        assert tests.value[name] == pytest.approx(1 + np.log(np.sum((totals / totals.sum()) ** 2)) / np.log(K))
    z = np.sqrt(K - 1) * (cv - stats.variation(initial)) / np.sqrt(cv**2 * (0.5 + cv**2))
    assert tests.p_value["herfindahl"] == pytest.approx(stats.norm.sf(z))


def test_migration(case):
    _, rows, tables, _ = case
    rows = rows.dropna(subset="before")
    rows = rows.assign(start=rows.before.map(GRADES.index))
    tests, moves = tables["grade_tests"].set_index("test"), tables["migration"].set_index(["previous", "grade"])
    for name, moved in (("mwb_upper", rows[rows["at"] > rows.start]), ("mwb_lower", rows[rows["at"] < rows.start])):
        longest = [max(K - i, i - 1) for i in moved.start + 1]
        assert tests.value[name] == pytest.approx(moved.w @ (moved["at"] - moved.start).abs() / (moved.w @ longest))
    for i, own in rows.groupby("start"):
        shares, n = np.bincount(own["at"], own.w, K) / own.w.sum(), own.w.sum() ** 2 / np.sum(own.w**2)
        for j in range(K):
            cell, p, q = moves.loc[GRADES[i], GRADES[j]], shares[j], shares[j + (j < i) - (j > i)]
            assert (cell.rows, cell.share) == ((own["at"] == j).sum(), pytest.approx(p))
            if i != j and p + q > 0 and max(p, q) < 1:
                z = (q - p) / np.sqrt((p * (1 - p) + q * (1 - q) + 2 * p * q) / n)
                assert cell.p_value == pytest.approx(stats.norm.cdf(z))


def test_normal_test(case):
    frame, _, _, tests = case
    errors = [np.average(own.default - PDS[own["at"]], weights=own.w) for _, own in frame.groupby("year")]
    expected = stats.norm.sf(stats.ttest_1samp(errors, 0).statistic)
    assert tests.query("test == 'normal'").p_value.item() == pytest.approx(expected)


@pytest.mark.parametrize(("rows", "defaults", "pd_"), [(1000, 19, 0.01), (40, 1, 0.002), (200_000, 900, 0.003)])
def test_correlated_binomial(rows, defaults, pd_):
    def given(factor):
        rate = stats.norm.cdf((stats.norm.ppf(pd_) + 0.1**0.5 * factor) / 0.9**0.5)
        return stats.binom.sf(defaults - 1, rows, rate) * stats.norm.pdf(factor)

    found = formulas.binomial_p(*np.array([[rows], [defaults], [pd_]]), 0.1)
    assert found == pytest.approx(integrate.quad(given, -8, 8, points=[0, 1])[0], rel=1e-6)


@pytest.mark.parametrize(("pd_", "kept"), [(0.01, 0.05), (0.2, 0.1)])
def test_the_tests_keep_their_level_when_the_goods_are_down_sampled(pd_, kept):
    rng = np.random.default_rng(0)
    defaults = rng.binomial(5000, pd_, 20_000)
    goods = rng.binomial(5000 - defaults, kept)
    classes = np.array([defaults, goods / kept])
    n = effective_rows(classes, classes * [[1], [1 / kept]], np.array(pd_))
    p_values = formulas.jeffreys_p(n, n * defaults / classes.sum(axis=0), np.array(pd_))
    assert np.mean(p_values < 0.05) == pytest.approx(0.05, abs=0.012)


def test_rows_that_hold_shares_of_several_obligors_give_the_obligors_tests():
    units = BOOK.assign(unit=BOOK.index % 12)
    packed = units.groupby(["grade", "unit"]).default.agg(["mean", "size"]).reset_index()
    packed = packed.rename(columns={"mean": "default", "size": "n"}).assign(size=packed.unit)
    found = graded(packed, weight="n", family="binomial").tables()["grades"]
    columns = ["defaults", "jeffreys_p", "binomial_p"]
    pd.testing.assert_frame_equal(found[columns], graded(BOOK).tables()["grades"][columns])


def test_overrides_are_counted_against_the_models_own_grade():
    frame = BOOK.assign(pd=PDS[BOOK.grade.map(GRADES.index)])
    moved = frame.index[frame.grade == "C"][:200]
    frame.loc[moved, "grade"] = "A"
    up, same, down = graded(frame, models={"m": {"predictions": "pd"}}).tables()["overrides"].itertuples()
    assert (up.rows, same.rows, down.rows, up.notches) == (200, len(frame) - 200, 0, 3)
    assert (up.model_pd, up.final_pd, up.default_rate) == pytest.approx((0.06, 0.005, frame.default[moved].mean()))


def test_the_move_of_a_grades_only_obligor_is_not_tested():
    frame = rated(600).assign(before=lambda rows: rows.grade)
    frame.loc[0, ["before", "grade"]] = "A-", "C"
    evidence = graded(frame, {"previous": "before"})
    assert evidence.tables()["migration"].query("previous == 'A-'").p_value.isna().all()
    html = render_sections(evidence, "grades")
    assert "A- to C (1 row)" in html and "More obligors moved" not in html


def test_the_override_rate_is_stated_for_the_rows_and_for_the_weight():
    frame = rated(1000).assign(model=lambda rows: rows.grade, w=1.0)
    frame.loc[frame.index[frame.grade == "C"][:100], ["model", "w"]] = "D", 3.0
    html = render_sections(graded(frame, {"model": "model"}, weight="w"), "grades")
    assert re.search(r"for 10(\.0)?% of the rows .* They hold 25(\.0)?% of the weight", html)
