"""Grades that have no PDs are judged on their ranking, order, concentration and migration."""

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.ratings import GRADES, graded, keywords, rated
from tests.studies import render_sections, study_of
from xaireport import InputError, audit, monitor
from xaireport.evidence.findings import Findings

BOOK = rated(4000).assign(w=lambda rows: 3 - 2 * rows.default)
NAMES = {"scale": GRADES, "previous": "before"}


@pytest.mark.parametrize("weight", [None, "w"])
def test_all_that_needs_no_pd_is_as_with_pds(weight):
    steps = ("grades", "metrics", "decisions", "checks")
    evidence = graded(BOOK, NAMES, steps=steps, weight=weight)
    found, full = evidence.tables(), graded(BOOK, {"previous": "before"}, weight=weight).tables()
    pd.testing.assert_frame_equal(found["migration"], full["migration"])
    tests = full["grade_tests"].query("test != 'hosmer_lemeshow'").reset_index(drop=True)
    pd.testing.assert_frame_equal(found["grade_tests"], tests)
    pd.testing.assert_series_equal(found["grades"].default_rate, full["grades"].default_rate)
    assert found["grades"][["pd", "jeffreys_p", "binomial_p"]].isna().all(axis=None) and "cutoffs" not in found
    auc = roc_auc_score(BOOK.default, BOOK.grade.map(GRADES.index), sample_weight=weight and BOOK[weight])
    assert found["performance"].set_index("metric").value["auc"] == pytest.approx(auc)
    checks = evidence.find(Findings)
    assert not checks.of("grade-pd") and checks.status_of("global-bias") == "not_run"
    assert checks.status_of("grade-order") in ("pass", "not_enough_data")


def test_two_grades_in_the_wrong_order_are_found():
    evidence = graded(BOOK, {"scale": ["A+", "A", "A-", "B", "D", "C", "E"]})
    assert evidence.find(Findings).status_of("grade-order") == "warn"
    page = render_sections(evidence, "grades")
    assert "lower than in the better grade before it in C" in page and "Jeffreys" not in page


def test_a_period_is_monitored_without_pds(tmp_path):
    quick = {"skip": ["surrogate", "effects", "importance", "data", "design"]}
    version = audit(data=BOOK, **keywords(NAMES, analysis=quick)).save(tmp_path, ["html"])
    later = rated(3000, seed=1)
    tests = monitor(version, later, "later").tables["grade_tests"].set_index("test").value
    assert tests["auc"] == pytest.approx(roc_auc_score(later.default, later.grade.map(GRADES.index)))
    assert "hosmer_lemeshow" not in tests


@pytest.mark.parametrize(
    ("grades", "others", "message"),
    [
        ({"scale": GRADES[::-1]}, {}, "List the best grade first"),
        ({"scale": [*GRADES, "a"]}, {}, 'lists "a" twice'),
        ({"scale": ["A"]}, {}, "at least two grades"),
        ({"scale": ["A", {"grade": "B", "pd": 0.1}]}, {}, "Give every grade a PD, or none"),
        ({"scale": pd.DataFrame({"grade": GRADES})}, {}, "If the grades have no PDs, list them"),
        ({"scale": GRADES, "correlation": 0.1}, {}, "correlation is for the tests of PDs"),
        ({"scale": GRADES}, {"analysis": {"cutoff": 0.1}}, "A cut-off needs points or PDs"),
    ],
)
def test_what_cannot_work_without_pds_is_refused(grades, others, message):
    with pytest.raises(InputError, match=message):
        study_of(BOOK, **keywords(grades, **others))
