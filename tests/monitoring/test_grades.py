"""Monitoring gives grades and pools the audit's own tests, however the rows are cut up."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.ratings import GRADES, PDS, graded, keywords, rated
from xaireport import audit, monitor, monitor_periods
from xaireport.errors import InputError

COLUMNS = {"previous": "before", "amount": "ead"}
QUICK = {"add_challengers": False, "skip": ["surrogate", "effects", "importance", "data", "design"]}
LATER = rated(9000, seed=5, factor=np.array([1, 1, 1, 2.2, 0.8, 0.9, 0.9])).assign(
    w=lambda rows: 3 - 2 * rows.default
)


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    report = audit(data=rated(5000).assign(w=1.0), **keywords(COLUMNS, weight="w", analysis=QUICK))
    return report.save(tmp_path_factory.mktemp("grades"), ["html"])


def test_a_period_in_several_files_has_the_tables_of_an_audit_of_its_rows(audited, tmp_path):
    for number in range(3):
        LATER[number * 3000 : (number + 1) * 3000].to_parquet(tmp_path / f"{number}.parquet")
    found, expected = monitor(audited, tmp_path, "late").tables, graded(LATER, COLUMNS, weight="w").tables()
    for name in ("grades", "migration"):
        pd.testing.assert_frame_equal(found[name].drop(columns="sample"), expected[name].drop(columns="sample"))
    tests = found["grade_tests"].set_index("test").value
    initial = pd.read_csv(audited / "tables/grade_tests.csv").set_index("test").value["auc"]
    assert tests["auc_change"] == pytest.approx(tests["auc"] - initial)


def test_a_grade_whose_pd_is_too_low_is_found_and_the_model_is_not_kept(audited):
    report = monitor(audited, LATER.assign(w=1.0), "late")
    assert "grade B" in report.tables["findings"].set_index("key").message["grade-pd"]
    assert report.verdict in ("recalibrate", "refit")


def test_the_normal_test_draws_on_the_earlier_periods(audited):
    frame = rated(9000, seed=6).assign(w=1.0)
    *_, last = monitor_periods(audited, frame, by="year")
    errors = (frame.default - PDS[frame.grade.map(GRADES.index)]).groupby(frame.year).mean()
    found = last.tables["grade_tests"].query("test == 'normal'").p_value.item()
    assert found == pytest.approx(stats.norm.sf(stats.ttest_1samp(errors, 0).statistic))


def test_without_outcomes_or_a_column_the_rest_is_shown(audited, tmp_path):
    report = monitor(audited, LATER.drop(columns=["default", "ead"]), "open")
    assert report.tables["grades"].defaults.isna().all()
    assert set(report.tables["grade_tests"].test) == {"herfindahl", "mwb_upper", "mwb_lower"}
    html = (report.save(tmp_path, ["html"]) / "report.html").read_text(encoding="utf-8")
    assert all(words in html for words in ("Obligors by grade", "The data lacks ead", "kept their previous grade"))


def test_a_grade_outside_the_scale_is_refused(audited):
    with pytest.raises(InputError, match=r'not a grade of grades\.scale: "Z"'):
        monitor(audited, LATER.replace({"grade": {"E": "Z"}}), "late")


def test_the_pools_of_a_fraction_are_those_of_the_audit(tmp_path):
    frame = rated(1500).assign(lgd=lambda rows: np.random.default_rng(0).beta(1, 1 / rows.pd**0.5 - 1))
    frame = frame.assign(estimate=frame.pd**0.5)
    settings = keywords(target="lgd", family="fraction", analysis=QUICK) | {
        "grades": {"column": "grade", "amount": "ead"}
    }
    report = audit(data=frame, models={"m": {"predictions": "estimate"}}, **settings)
    period = monitor(report.save(tmp_path, ["html"]), frame, "again")
    pd.testing.assert_frame_equal(*(each.tables["pools"].drop(columns="sample") for each in (period, report)))
