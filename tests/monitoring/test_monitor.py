import json
import re

import lightgbm
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.monitoring.conftest import OTHER_STEPS, period_rows
from tests.samples import FEATURES, true_log_rate
from tests.studies import PORTFOLIO
from xaireport import InputError, audit, monitor, monitor_periods
from xaireport.cli.main import app
from xaireport.evidence.baseline import Baseline
from xaireport.evidence.document import Evidence
from xaireport.evidence.monitoring import Trend
from xaireport.monitoring import partitions


def statuses(report):
    return dict(zip(report.findings["key"], report.findings["status"], strict=True))


def readable(report):
    """The document's text, which must hold no leftover of the code."""
    text = re.sub(r"<style>.*?</style>|<[^>]+>", " ", report.to_html(), flags=re.S)
    assert not re.search(r"\b(nan|None|inf)\b|[a-z0-9]\.[A-Z][a-z]", text)
    assert Evidence.from_json(report.evidence.to_json()).to_json() == report.evidence.to_json()
    return " ".join(text.split())


def assert_same_tables(found, expected, but=()):
    assert found.keys() == expected.keys()
    for name in expected.keys() - set(but):
        pd.testing.assert_frame_equal(found[name], expected[name], rtol=1e-7, atol=1e-12, obj=name)


def test_figures_agree_with_plain_formulas(spec):
    rows = period_rows()
    rows["age"] = np.minimum(rows["age"] + 8, 79)
    report = monitor(spec, rows, "2025-Q1")
    booster = lightgbm.Booster(model_file=spec.parent / "model.txt")
    expected = booster.predict(rows[FEATURES].astype({"region": "category", "fuel": "category"})) * rows["exposure"]
    found = report.tables["performance"].query("sample == 'current'").set_index("metric")["value"]
    assert found["actual_to_expected"] == pytest.approx(rows["claims"].sum() / expected.sum())
    units = rows["claims"] * np.log(rows["claims"].clip(lower=1) / expected) - rows["claims"] + expected
    assert found["deviance"] == pytest.approx(2 * units.sum() / rows["exposure"].sum())

    stored = Evidence.from_json((spec.parent / "reports/motor/v0001/results.json").read_bytes())
    edges = [-np.inf, *stored.find(Baseline).columns[0].bins.edges, np.inf]
    before, after = (
        (each.groupby(pd.cut(each["age"], edges), observed=False)["exposure"].sum() / each["exposure"].sum()).clip(
            1e-4
        )
        for each in (pd.read_parquet(spec.parent / "audited.parquet"), rows)
    )
    first = report.tables["drift"].iloc[0]
    assert (first.feature, first.status) == ("age", "fail")
    assert first.psi == pytest.approx(((after - before) * np.log(after / before)).sum())
    assert set(report.tables["drift"].status[1:]) == {"pass"}
    assert "channel" in set(report.tables["calibration"].feature)
    assert report.tables["importance_shift"].set_index("feature").beyond_noise["age"]


def test_a_period_awaits_its_outcomes_and_then_gets_its_next_version(spec):
    rows, runner = period_rows(), CliRunner()
    rows["claims"] += np.random.default_rng(0).poisson(0.3 * rows["exposure"] * np.exp(true_log_rate(rows)))
    rows.drop(columns=["claims", "split"]).to_csv(spec.with_name("early.csv"), index=False)
    rows.to_parquet(spec.with_name("late.parquet"))
    folders = []
    for name, formats, status in (("early.csv", "html", 0), ("late.parquet", "html,pdf", 1)):
        options = ["--period", "2025-Q1", "--format", formats, "--fail-on", "warn"]
        ended = runner.invoke(
            app, ["monitor", str(spec), str(spec.with_name(name)), *options], catch_exceptions=False
        )
        assert ended.exit_code == status
        folders.append(ended.stdout.splitlines()[-1])
    period = spec.parent / "reports/motor/monitoring/2025-Q1"
    assert folders == [str(period / "v0001"), str(period / "v0002")]
    verdicts = [json.loads((period / each / "results.json").read_text())["verdict"] for each in ("v0001", "v0002")]
    assert verdicts == ["await_labels", "recalibrate"]
    assert pd.read_csv(period / "v0002/tables/verdict.csv").factor[0] == pytest.approx(1.3, abs=0.07)
    drifts = [pd.read_csv(period / each / "tables/drift.csv") for each in ("v0001", "v0002")]
    pd.testing.assert_frame_equal(*drifts)
    assert runner.invoke(app, ["verify", folders[1]]).exit_code == 0


def test_partly_missing_outcomes_are_awaited_unless_tolerated(spec):
    rows = period_rows()
    rows["claims"] = rows["claims"].mask(rows.index < 50)
    assert monitor(spec, rows, "p").verdict == "await_labels"
    assert monitor(spec, period_rows(), "p", immature=True).verdict == "await_labels"
    spec.write_text(spec.read_text() + "[monitoring]\nmissing_outcomes = 0.01\n")
    tolerated, rest = monitor(spec, rows, "p"), monitor(spec, rows[50:], "p")
    pd.testing.assert_frame_equal(tolerated.tables["performance"], rest.tables["performance"])


def test_a_date_column_cuts_periods_and_the_trend_grows(spec):
    rows = period_rows(9000)
    rows["start"] = (pd.Timestamp("2024-10-01") + pd.to_timedelta(rows.index % 270, "D")).strftime("%Y-%m-%d")
    spec.write_text(spec.read_text() + '[monitoring]\ndate = "start"\nmature_until = 2025-03-31\n')
    reports = monitor_periods(spec, rows)
    assert [each.evidence.period for each in reports] == ["2024-Q4", "2025-Q1", "2025-Q2"]
    assert [each.verdict == "await_labels" for each in reports] == [False, False, True]
    alone = monitor(spec, rows[rows["start"].between("2025-01-01", "2025-03-31")], "2025-Q1")
    assert "cumulative" in reports[1].tables and "cumulative" not in alone.tables
    own = {name: reports[1].tables[name] for name in alone.tables}
    assert_same_tables(own, alone.tables, but=["trend", "importance_shift", "findings", "verdict"])
    reports[2].save(formats="html")
    trend = monitor(spec, rows, "2025-Q3").evidence.find(Trend)
    assert [point.period for point in trend.points] == ["2025-Q2", "2025-Q3"]
    assert len(monitor_periods(spec, rows, "start", "year")) == 2
    with pytest.raises(InputError, match="more than 120 periods"):
        monitor_periods(spec, rows.assign(start=pd.date_range("2000", periods=len(rows))), every="month")


def test_a_folder_streams_to_the_tables_of_one_frame(spec, monkeypatch):
    rows, folder = period_rows().drop(columns="customer").sort_values("region"), spec.with_name("new")
    folder.mkdir()
    for index, (start, end) in enumerate([(0, 5), (5, 5), (5, 9000), (9000, 12_000)]):
        rows[start:end].to_parquet(folder / f"part-{index}.parquet", row_group_size=7000)
    monkeypatch.setattr(partitions, "BATCH_ROWS", 2500)
    streamed = monitor(spec, folder, "p")
    assert_same_tables(streamed.tables, monitor(spec, rows, "p").tables)
    assert "The data lacks customer" in readable(streamed)
    rows[:10].assign(exposure=-1.0).to_parquet(folder / "part-4.parquet")
    with pytest.raises(InputError, match="rows 12001, 12002"):
        monitor(spec, folder, "p")


def test_new_levels_missing_values_and_broken_rules_are_findings(spec):
    rows = period_rows(3000).assign(density=None, power=7)
    rows.loc[:299, "region"] = "<b>isles</b>"
    rows.loc[300, "region"] = "one of a kind"
    rows.loc[:2, "age"] = 3
    rows.loc[5:9, ["exposure", "claims"]] = 0
    report = monitor(spec, rows, "p")
    raised = {key for key, status in statuses(report).items() if status in ("warn", "fail")}
    assert {"new-level:region", "feed-quality:density", "feed-quality:age", "feature-drift:power"} <= raised
    assert np.isfinite(report.tables["drift"][["psi", "p_value"]]).all(axis=None)
    text = readable(report)
    assert "&lt;b&gt;isles" in text and "breaks its rule (at least 18) in 3 rows" in text
    assert "of which 5 are left out" in text
    assert b"one of a kind" not in report.evidence.to_json()


@pytest.mark.parametrize("count", [1, 9, 40])
def test_a_tiny_period_decides_nothing(spec, count):
    report = monitor(spec, period_rows()[:count].assign(claims=0), "p")
    assert (report.verdict, report.decision.factor) == ("not_enough_data", None)
    assert ("current" in set(report.tables["performance"]["sample"])) == (count >= 10)
    if count != 9:
        readable(report)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.drop(columns="power"), 'no column "power"'),
        (lambda rows: rows.assign(age="old"), "cannot be read as a number"),
        (lambda rows: rows.assign(age=pd.Timestamp("2020-01-01")), "holds dates, where the audit had numbers"),
        (lambda rows: rows.assign(exposure=0.0, claims=0), "of zero"),
        (lambda rows: rows[:0], "no rows"),
    ],
)
def test_unusable_data_is_refused(spec, change, message):
    with pytest.raises(InputError, match=message):
        monitor(spec, change(period_rows(100)), "p")


def test_another_model_or_no_audit_is_refused(spec):
    rows, model = period_rows(100), spec.with_name("model.txt")
    with pytest.raises(InputError, match="cannot name a folder"):
        monitor(spec, rows, "../p")
    with pytest.raises(InputError, match="--period"):
        monitor_periods(spec, rows)
    with pytest.raises(InputError, match="no audit"):
        monitor(spec, rows, "p", out=spec.with_name("elsewhere"))
    lightgbm.Booster(model_file=model).save_model(model, num_iteration=10)
    with pytest.raises(InputError, match="its digest is"):
        monitor(spec, rows, "p")
    spec.write_text(spec.read_text().replace("offset = false", "offset = true"))
    with pytest.raises(InputError, match='"offset" differs'):
        monitor(spec, rows, "p")


def true_rate(rows):
    return np.exp(true_log_rate(rows))


@pytest.mark.parametrize(
    "model", [{"fit": "glm"}, {"fit": "lightgbm"}, {"fit": "forest"}, {"predictions": "score"}, true_rate]
)
def test_every_kind_of_model_is_monitored_as_it_was_audited(tmp_path, model):
    rows = period_rows(2000).assign(score=true_rate)
    analysis = {"add_challengers": False, "skip": OTHER_STEPS}
    version = audit(data=rows, models={"m": model}, analysis=analysis, **PORTFOLIO).save(tmp_path, ["html"])
    given = {"model": model} if callable(model) else {}
    report = monitor(version, rows[rows["split"] == "test"], "p", **given)
    table = report.tables["performance"].set_index(["sample", "metric"])
    pd.testing.assert_frame_equal(table.loc["current"].drop("gini"), table.loc["test"].drop("gini"))
    assert report.tables["prediction_drift"].psi[0] == pytest.approx(0, abs=1e-12)
    if "importance_shift" in report.tables:
        assert not report.tables["importance_shift"].beyond_noise.any()
    if given:
        with pytest.raises(InputError, match="scores the same inputs differently"):
            monitor(version, rows, "p", model=lambda rows: 1.01 * true_rate(rows))
        with pytest.raises(InputError, match="Python object"):
            monitor(version, rows, "p")
