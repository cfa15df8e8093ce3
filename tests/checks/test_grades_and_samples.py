"""The checks of grades and of further samples find what is planted, and cost other audits none of their budget."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from tests.ratings import GRADES, PDS, graded, rated
from tests.studies import render_sections
from xaireport.checks.grades import _any_as_extreme
from xaireport.checks.register import checks_of, significance
from xaireport.data.vintages import vintages
from xaireport.evidence.findings import Findings
from xaireport.pipeline.steps.regulatory import ITEMS

BOOK = rated(24_000, seed=1)
SPLIT = {"column": "sample", "further": "oot"}
STEPS = ("grades", "metrics", "calibration", "samples", "checks")
LATE = BOOK["sample"] == "oot"


def audited(frame, grades=None):
    analysis = {"vintage": "year", "segments": ["size"]}
    return graded(frame, grades, {"m": {"predictions": "pd"}}, STEPS, split=SPLIT, analysis=analysis)


def raised(evidence):
    findings = evidence.find(Findings)
    return {each.key for each in findings.attention if findings.rule(each.code).tested}


def with_rates(rates):
    """The book with these default rates by grade in the further sample."""
    drawn = np.random.default_rng(2).random(len(BOOK)) < np.asarray(rates)[BOOK.grade.map(GRADES.index)]
    return BOOK.assign(default=BOOK.default.mask(LATE, 1 * drawn))


@pytest.fixture(scope="module")
def sound():
    return audited(BOOK, {"previous": "before", "amount": "ead"})


def test_true_pds_raise_nothing_and_the_sections_render(sound):
    assert raised(sound) == set()
    html = render_sections(sound, "grades", "samples")
    assert all(
        words in html for words in ("Jeffreys", "Migration", "normal test", "stability index", "on the sample oot")
    )
    assert "undefined" not in html


def test_the_budget_adds_up_with_grades_and_is_equal_without(sound):
    for kind in ("audit", "monitoring"):
        codes = [check.code for check in checks_of(kind, sound) if check.rule.tested]
        assert sum(significance(code, sound) for code in codes) == pytest.approx(0.05)
    usual = [check.code for check in checks_of("audit") if check.rule.tested]
    assert significance("global-bias") == pytest.approx(0.05 / len(usual))


@pytest.mark.parametrize(
    ("rates", "keys"),
    [
        (PDS * [1, 1, 1, 2, 1, 1, 1], {"grade-pd:oot"}),
        (PDS * 0.6, {"sample-bias:oot"}),
        (PDS[[0, 1, 2, 3, 5, 4, 6]], {"grade-order:oot", "sample-calibration:oot"}),
        ([0.05] * 7, {"grade-ranking:oot", "sample-skill:oot"}),
    ],
)
def test_a_fault_of_the_further_sample_is_found_there_alone(rates, keys):
    found = raised(audited(with_rates(rates)))
    assert keys <= found
    assert all(key.endswith(":oot") for key in found)


def test_a_shift_of_the_scores_is_measured_and_found():
    frame = BOOK[~(LATE & (BOOK.pd < 0.01))]
    evidence = audited(frame)
    bands, pairs = (evidence.tables()[name] for name in ("score_bands", "score_stability"))
    shares = bands.groupby("sample").share.apply(np.array)
    edges = frame.pd[frame["sample"] == "train"].quantile(np.arange(1, 10) / 10)
    own = np.bincount(np.searchsorted(edges, frame.pd[frame["sample"] == "test"]))
    assert shares["test"] == pytest.approx(own / own.sum(), abs=0.002)
    expected = stats.entropy(shares["test"], shares["train"]) + stats.entropy(shares["train"], shares["test"])
    assert pairs.psi[0] == pytest.approx(expected)
    assert raised(evidence) == {"score-shift:oot"} | (raised(evidence) & {"grade-ranking:oot"})


def test_the_gini_of_each_vintage_is_scikit_learns_with_weights():
    frame = BOOK.assign(w=np.random.default_rng(0).uniform(1, 4, len(BOOK)))
    evidence = graded(frame, steps=["gini_by_segment"], weight="w", split=SPLIT, analysis={"vintage": "year"})
    cells = evidence.tables()["gini_by_segment"].set_index(["sample", "label"])
    for (sample, year), own in frame.groupby(["sample", "year"]):
        area = roc_auc_score(own.default, own.grade.map(GRADES.index), sample_weight=own.w)
        assert cells.gini[sample, str(year)] == pytest.approx(2 * area - 1)


def test_only_later_vintages_make_a_further_sample_out_of_time(sound):
    later = graded(
        BOOK.assign(year=BOOK.year + 5 * LATE), steps=["gini_by_segment"], split=SPLIT, analysis={"vintage": "year"}
    )
    assert [ITEMS["out_of_time"].held(each) for each in (sound, later)] == [False, True]


def test_repeated_obligors_do_not_count_as_more_evidence():
    once = rated(3000, factor=np.array([1, 1, 1, 1, 1.3, 1, 1])).assign(obligor=range(3000))
    frame = pd.concat([once] * 12)
    assert "grade-pd" in raised(graded(frame))
    assert raised(graded(frame, split={"holdout": "all", "group": "obligor"})) == set()


def test_the_bound_on_any_false_alarm_is_the_sum_of_exact_chances():
    cells = pd.DataFrame({"n": [50.0, 900, 40_000], "d": 0.0, "pd": [0.001, 0.02, 0.05]})
    chances = []
    for n, pd_ in cells[["n", "pd"]].to_numpy():
        tails = stats.binom.sf(np.arange(n + 1) - 1, n, pd_)
        chances.append(tails[(tails <= 0.004) & (np.arange(n + 1) >= 1.25 * n * pd_)].max())
    assert _any_as_extreme(cells, 0.25, None)(np.array([0.004])) == pytest.approx(sum(chances))


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (pd.date_range("2019-06-30", periods=9, freq="6ME"), ["2019", "2020", "2021", "2022", "2023"]),
        (pd.date_range("2023-01-31", periods=12, freq="ME"), ["2023Q1", "2023Q2", "2023Q3", "2023Q4"]),
        ([20231231, 20221231], ["2022", "2023"]),
        (["2023H2", None, "2023H1"], ["2023H1", "2023H2"]),
    ],
)
def test_vintages_are_periods_in_order(values, labels):
    assert vintages(pd.Series(values))[1][:-1] == labels


def test_a_reversed_pair_is_named_though_another_has_a_smaller_p_value():
    counts = {"A": (900, 1), "B": (100, 0), "C": (1000, 50), "D": (1000, 51)}
    rows = [(grade, int(at < bad)) for grade, (size, bad) in counts.items() for at in range(size)]
    frame = rated(3000).assign(**pd.DataFrame(rows, columns=["grade", "default"]))
    findings = graded(frame).find(Findings).table.set_index("code")
    assert findings.message["grade-order"].startswith("Grade A defaults more than the worse grade B")
