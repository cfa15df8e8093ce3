"""The audit's filter and cap hold for every period, and when the audit is reproduced."""

import numpy as np
import pytest

import xaireport
from tests.commands import xaireport as run
from tests.samples import portfolio
from xaireport.errors import InputError
from xaireport.evidence.inputs import DataSummary
from xaireport.monitoring import partitions

SETTINGS = """
report.id = "severity"
split.column = "split"
models.glm.fit = "glm"
analysis.add_challengers = false
analysis.skip = ["glm", "design", "shap", "effects", "interactions", "importance", "surrogate", "tariff"]
[data]
path = "book.csv"
target = "average"
weight = "claims"
family = "gamma"
features = ["age", "region"]
columns.age.label = "Years lived"
"""
OWN = "filter = \"claims > 0 and fuel == 'diesel'\"\nlarge_loss = 4000\n"


def book(seed):
    rows = portfolio(3000, seed)
    average = np.random.default_rng(seed).lognormal(7, 1, len(rows))
    year = np.where(rows.fuel == "petrol", 2029, 2030) + rows.index % 2
    return rows.assign(average=np.where(rows.claims > 0, average, np.nan), year=year)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("severity")
    book(0).to_csv(folder / "book.csv", index=False)
    (folder / "audit.toml").write_text(SETTINGS + OWN)
    xaireport.audit(folder / "audit.toml").save(formats=["html"])
    return folder


def test_each_period_is_filtered_and_capped_as_the_audit_was(folder):
    (folder / "bare.toml").write_text(SETTINGS)
    later = book(1)
    reports = xaireport.monitor_periods(folder / "bare.toml", later, by="year")
    assert [each.evidence.period for each in reports] == ["2030", "2031"]
    for report in reports:
        rows, summary = later[later.year == int(report.evidence.period)], report.evidence.find(DataSummary)
        kept = rows.query("claims > 0 and fuel == 'diesel'")
        assert (summary.rows_read, summary.rows) == (len(rows), len(kept))
        assert summary.total_outcome == pytest.approx(kept.average.clip(upper=4000) @ kept.claims)
    page = reports[0].to_html()
    assert "No row of 2029 passes the filter" in page and "capped at 4,000" in page and "Years lived" in page


def test_a_batch_without_a_row_to_keep_changes_nothing(folder, monkeypatch):
    later = book(1).sort_values("fuel")
    later.to_parquet(folder / "later.parquet", row_group_size=500)
    whole = xaireport.monitor(folder / "audit.toml", later, "2030").evidence.find(DataSummary)
    monkeypatch.setattr(partitions, "batch_rows", lambda columns: 500)
    parts = xaireport.monitor(folder / "audit.toml", folder / "later.parquet", "2030").evidence.find(DataSummary)
    assert (parts.exclusions, parts.total_outcome) == (whole.exclusions, pytest.approx(whole.total_outcome))


def test_another_cap_and_an_empty_period_are_refused(folder):
    (folder / "other.toml").write_text(SETTINGS + "large_loss = 9000\n")
    with pytest.raises(InputError, match="large_loss differs from"):
        xaireport.monitor(folder / "other.toml", book(1), "2030")
    with pytest.raises(InputError, match="filter leaves none of the rows"):
        xaireport.monitor(folder / "audit.toml", book(1).assign(fuel="petrol"), "2030")


def test_the_audit_is_reproduced(folder):
    assert run("reproduce", folder / "reports/severity/v0001", folder / "audit.toml").status == 0
