"""Late outcomes, the call that stands, and what is followed over time, through the whole of monitoring."""

import shutil
import subprocess
from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.archive.make_fixture import FIXTURES, policies
from tests.monitoring.conftest import OTHER_STEPS, saved_briefly
from tests.monitoring.test_monitor import assert_same_tables, readable
from xaireport import InputError, audit, monitor, monitor_periods
from xaireport.evidence.accumulation import Accumulated, Backtest
from xaireport.evidence.monitoring import Trend
from xaireport.monitoring import partitions
from xaireport.monitoring.maturity import Maturity
from xaireport.monitoring_run import past
from xaireport.spec.monitoring import MonitoringSpec

KEPT = ("protected_groups", "comparison", "checks")


def loans(quarters, factor=1.0, rows=3000, seed=0):
    """Quarters from 2024 on. The rival knows an effect that the model lacks."""
    rng, count = np.random.default_rng(seed), rows * quarters
    frame = pd.DataFrame(
        {"x": rng.normal(size=count), "z": rng.normal(size=count), "w": rng.uniform(0.5, 1.5, count)}
    )
    frame["day"] = np.repeat(pd.date_range("2024-01-01", periods=quarters, freq="QS"), rows) + pd.Timedelta(days=40)
    frame["sex"], frame["rival"] = (
        rng.choice(["f", "m"], count),
        0.08 * np.exp(0.4 * frame.x + 0.5 * frame.z - 0.125),
    )
    frame["score"] = 0.08 * np.exp(0.4 * frame.x)
    return frame.assign(y=rng.poisson(factor * frame.w * frame.rival))


def audit_of(rows):
    keys = {"target": "y", "exposure": "w", "family": "poisson", "features": ["x"], "protected": ["sex"]}
    return audit(
        data=rows,
        models={name: {"predictions": name, "per": "unit"} for name in ("score", "rival")},
        split={"holdout": "all"},
        analysis={"skip": [key for key in OTHER_STEPS if key not in KEPT]},
        monitoring={"date": "day"},
        **keys,
    )


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return saved_briefly(audit_of(loans(8, seed=9)), tmp_path_factory.mktemp("late"))


@pytest.fixture
def version(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "audit/v0001")


def extract(book, as_of):
    """What has not matured stands as 0."""
    return book.assign(y=book.y.where(book.day + pd.DateOffset(months=12) <= as_of, 0))


def level_of(report):
    return report.tables["performance"].query("sample == 'current' and metric == 'actual_to_expected'").value.item()


def test_each_extract_adds_the_matured_cohort_and_a_report_that_joins_it(version):
    book, written = loans(7, factor=1.5), []
    for as_of in ("2025-03-31", "2025-06-30", "2025-06-30"):
        reports = monitor_periods(version, extract(book, as_of), as_of=as_of, horizon_months=12)
        written.append([saved_briefly(each).parent.name for each in reports])
    assert written[1:] == [["2024-Q2", "2025-Q2"], ["2025-Q2"]] and len(written[0]) == 5
    newest, matured = reports[-1], book[book.day.dt.to_period("Q") == "2024Q2"]
    assert level_of(newest) == pytest.approx(matured.y.sum() / (matured.w @ matured.score))
    assert (newest.verdict, newest.standing.since, newest.decision.point.rows) == ("recalibrate", "2024-Q1", 3000)
    both = book[book.day < "2024-07"]
    assert newest.evidence.find(Accumulated).events == (both.y > 0).sum()
    assert newest.decision.factor == pytest.approx(both.y.sum() / (both.w @ both.score))
    bands = newest.tables["correction"]
    np.testing.assert_allclose(bands.corrected, bands.predicted * newest.decision.factor)
    assert "expected" in set(newest.tables["performance"]["sample"])
    assert "cumulative-challenger:rival" in set(newest.findings.query("status == 'warn'").key)
    text = readable(newest)
    assert "The outcomes are those of 2024-Q2" in text and "own mature on 2026-05-11" in text


def test_a_named_period_counts_the_cohorts_that_no_other_has(version):
    book = loans(7)
    for name, as_of, judged in (
        ("spring", "2025-06-30", "2024-Q1 to 2024-Q2"),
        ("summer", "2025-09-30", "2024-Q3"),
    ):
        saved_briefly(report := monitor(version, extract(book, as_of), name, as_of=as_of, horizon_months=12))
        assert report.evidence.find(Backtest).period == judged
    assert report.evidence.find(Accumulated).events == (book[book.day < "2024-10"].y > 0).sum()


def test_a_named_period_keeps_its_cohorts_when_it_is_monitored_again(version):
    book, options = loans(7, rows=300), {"horizon_months": 12, "challenger": False}
    for name, as_of in (("spring", "2025-06-30"), ("summer", "2025-09-30")):
        saved_briefly(monitor(version, book, name, as_of=as_of, **options))
    backtest = monitor(version, book, "spring", as_of=as_of, **options).evidence.find(Backtest)
    assert (backtest.period, backtest.counted_elsewhere) == ("2024-Q1 to 2024-Q2", False)


def test_a_later_extract_rewrites_only_what_it_has_news_of(version):
    book, options = loans(5, rows=300), {"as_of": "2024-12-31", "horizon_months": 3, "challenger": False}

    def written(audited, rows, **more):
        return [each.evidence.period for each in monitor_periods(audited, rows, **options | more)]

    for report in monitor_periods(version, book, **options):
        saved_briefly(report)
    assert written(version, book.drop(columns="y")) == ["2024-Q4"]
    corrected = book.assign(y=book.y + (book.day.dt.quarter == 2) * (book.x > 1))
    assert written(version, corrected) == ["2024-Q2", "2024-Q3", "2024-Q4"]

    anew = saved_briefly(audit_of(loans(2, seed=5)), version.parents[1])
    assert written(anew, book, as_of="2025-03-31") == ["2024-Q4", "2025-Q1"]
    named = monitor(anew, book, "spring", **options | {"as_of": "2025-03-31"})
    assert named.evidence.find(Backtest).period == "2024-Q4"


def test_an_answer_under_a_period_that_only_repeats_the_call_is_refused(version):
    options = {"as_of": "2024-06-30", "horizon_months": 3, "answers": {"2024-Q2": {"text": "In July."}}}
    with pytest.raises(InputError, match='File the answer under "2024-Q1"'):
        monitor_periods(version, loans(2, factor=1.5), **options)


@pytest.mark.parametrize(
    ("given", "expected"),
    [("Nov Dec Jan", "Nov Dec Jan"), ("April February March", "February March April"), ("old new", "old new")],
)
def test_the_periods_of_one_file_do_not_go_by_the_alphabet(version, given, expected):
    book = loans(len(given.split()), rows=30).assign(day=np.repeat(given.split(), 30))
    assert [each.evidence.period for each in monitor_periods(version, book, immature=True)] == expected.split()


def test_a_call_stands_through_a_period_without_outcomes_until_it_is_answered(version):
    book = loans(2, factor=1.5)
    saved_briefly(monitor(version, book[:3000], "2024-Q1"))
    waiting = monitor(version, book[3000:], "2024-Q2", immature=True)
    assert (waiting.verdict, waiting.standing.state, waiting.trips("warn")) == ("await_labels", "open", True)
    assert not waiting.findings.code.str.startswith("grade").any()
    assert "has stood since 2024-Q1, and nobody has answered it" in readable(waiting)
    for words in (
        {"answers": {"2024-Q1": {"text": "In July."}}},
        {"responses": {"global-bias": {"text": "In July."}}},
    ):
        assert monitor(version, book[3000:], "2024-Q2", immature=True, **words).standing.answer.text == "In July."
    with pytest.raises(InputError, match='no period "2024Q1"'):
        monitor(version, book[3000:], "2024-Q2", answers={"2024Q1": {"text": "In July."}})
    assert monitor(version, loans(2, rows=40_000, seed=3)[40_000:], "2024-Q2").standing.state == "cleared"


@pytest.mark.parametrize(("sign", "verdict"), [(1, "recalibrate"), (-1, "refit")])
def test_an_answer_gives_the_findings_behind_its_call_an_owner_and_a_date(version, sign, verdict):
    book = loans(2, factor=1.5).eval(f"score = 0.08 * exp({0.4 * sign} * x)")
    answer = {"text": "In July.", "owner": "Pricing", "due": date(2025, 7, 1)}
    own = {"global-bias": {"text": "Seen.", "owner": "Validation"}}
    last = monitor_periods(version, book, answers={"2024-Q1": answer}, responses=own)[-1]
    findings = last.findings.set_index("key")
    assert list(findings.loc["cumulative-level", ["owner", "due", "response"]]) == [
        "Pricing",
        "2025-07-01",
        "In July.",
    ]
    assert findings.owner["global-bias"] == "Validation" and last.verdict == verdict
    assert not findings[findings.owner.notna()].code.str.contains("drift|challenger").any()


def test_page_one_holds_its_signature_fields_beside_an_answered_call(version):
    book, answers = loans(8, factor=1.5), {"2024-Q1": {"text": "The factor goes in. " * 9, "owner": "Pricing"}}
    last = monitor_periods(version, book, as_of="2025-12-31", horizon_months=12, answers=answers)[-1]
    command = ["pdftotext", "-l", "1", last.save(formats=["pdf"]) / "report.pdf", "-"]
    assert "An empty field is not an approval" in subprocess.run(command, capture_output=True, text=True).stdout


def test_a_gap_between_protected_groups_adds_up(version):
    book = loans(4)
    book["y"] = np.random.default_rng(1).poisson(book.w * book.rival * np.where(book.sex == "f", 1.2, 0.8))
    last = monitor_periods(version, book, challenger=False)[-1]
    since = pd.Period(last.evidence.find(Accumulated).groups["sex"].since.replace("-", "")).start_time
    book = book[book.day >= since]
    sums = book.assign(expected=book.w * book.score).groupby("sex")[["y", "expected"]].sum()
    finding = last.findings.set_index("key").loc["cumulative-fairness:sex"]
    assert finding.status == "warn" and "comparisons" not in last.tables
    assert finding.value == pytest.approx((sums.y.m / sums.expected.m) / (sums.y.f / sums.expected.f), abs=0.01)


def test_development_takes_each_cohort_to_its_ultimate_on_files_cut_any_way(version, tmp_path, monkeypatch):
    book = loans(3, rows=700).assign(
        day=lambda rows: rows.day + pd.offsets.QuarterEnd(0), x=lambda rows: rows.x.round()
    )
    options = {"as_of": "2024-09-30", "development": {3: 2.0, 9: 1.0}}
    monkeypatch.setattr(partitions, "BATCH_ROWS", 500)
    reports = monitor_periods(version, book, **options)
    plain = [rows.y.sum() / (rows.w @ rows.score) for _, rows in book.groupby("day")]
    assert list(map(level_of, reports)) == pytest.approx([plain[0] / 0.75, plain[1] * 2, plain[1] * 2])
    book.to_parquet(tmp_path / "cut.parquet", row_group_size=330)
    assert_same_tables(monitor_periods(version, tmp_path / "cut.parquet", **options)[-1].tables, reports[-1].tables)


@pytest.mark.parametrize(
    ("as_of", "months", "last"),
    [("2025-02-28", 12, "2024-02-29"), ("2025-06-30", 3, "2025-03-31"), ("2025-03-30", 1, "2025-02-28")],
)
def test_the_horizon_is_in_calendar_months(as_of, months, last):
    assert str(Maturity(MonitoringSpec(horizon_months=months), date.fromisoformat(as_of)).last_mature) == last


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon_months": 12}, "Give it with --as-of"),
        ({"as_of": "2025-01-01"}, "Set horizon_months or development"),
        ({"horizon_months": 12, "as_of": "01/02/2025"}, "Write it as 2025-06-30"),
        ({"horizon_months": 12, "as_of": "2020-01-01"}, "Every row is dated after"),
        ({"challenger": "rivals"}, "no challenger"),
    ],
)
def test_what_would_leave_the_outcomes_in_doubt_is_refused(version, options, message):
    with pytest.raises(InputError, match=message):
        monitor(version, loans(1, rows=50), "p", **options)


def test_a_report_holds_only_the_latest_periods(version, monkeypatch):
    monkeypatch.setattr(past, "SHOWN_PERIODS", 3)
    last = monitor_periods(version, loans(6, rows=200), challenger=False)[-1].evidence
    assert (len(last.find(Trend).points), last.find(Trend).count, last.find(Accumulated).periods) == (3, 6, 6)


def test_a_period_of_format_1_adds_its_level_and_its_baseline_says_what_it_lacks(tmp_path):
    home = shutil.copytree(FIXTURES / "format-1/motor", tmp_path / "motor")
    report = monitor(home / "v0001", policies(7), "2030-Q2")
    history = report.evidence.find(Accumulated)
    assert (history.periods, history.level_only, history.ranking) == (2, 1, None)
    assert "earlier release" in report.findings.set_index("key").message["joint-drift"]
    foreseen = monitor(home / "v0001", policies(7), "2030-Q2", immature=True).tables["performance"]
    assert set(foreseen.query("sample == 'expected'").metric) == {"actual_to_expected", "mean_residual", "gini"}
