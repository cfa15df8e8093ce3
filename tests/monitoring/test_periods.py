"""However a date is stored, its row lands in the period that holds it."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.monitoring.conftest import period_rows
from xaireport import InputError, monitor_periods
from xaireport.data.source import frame_source
from xaireport.monitoring.periods import Dating
from xaireport.spec.monitoring import MonitoringSpec

WHEN = pd.Series(pd.date_range("2023-11-01", "2024-06-30 23:00", periods=200).floor("min"))
QUARTERS = [f"{day.year}-Q{(day.month + 2) // 3}" for day in WHEN]
DAYS = {
    "dates": WHEN,
    "zoned": WHEN.dt.tz_localize("Asia/Tokyo"),
    "objects": WHEN.dt.date,
    "day first": WHEN.dt.strftime("%d/%m/%Y %H:%M"),
    "month first": WHEN.dt.strftime("%m/%d/%y"),
    "SAS": WHEN.dt.strftime("%d%b%Y").astype("category"),
    "compact text": WHEN.dt.strftime("%Y%m%d"),
    "compact numbers": WHEN.dt.strftime("%Y%m%d").astype(float),
}
MONTHS = {
    "periods": WHEN.dt.to_period("M"),
    "numbers": WHEN.dt.strftime("%Y%m").astype(int),
    "month first": WHEN.dt.strftime("%m/%Y"),
}


def dating(column):
    return Dating(frame_source(pd.DataFrame({"when": column})), "when")


@pytest.mark.parametrize("column", [*DAYS.values(), *MONTHS.values()], ids=[*DAYS, *MONTHS])
def test_each_row_lands_in_its_own_month_and_quarter(column):
    found = dating(column)
    assert found.labels(MonitoringSpec(every="month")).tolist() == [f"{day.year}-{day.month:02}" for day in WHEN]
    assert found.labels(MonitoringSpec(every="quarter")).tolist() == QUARTERS
    assert found.after(date(2024, 3, 31)).tolist() == (WHEN >= "2024-04-01").tolist()


@pytest.mark.parametrize("column", [WHEN.dt.to_period("Q"), pd.Series(QUARTERS).str.replace("-", "")])
def test_a_span_is_never_cut_and_is_mature_once_it_is_over(column):
    found = dating(column)
    for settings in (MonitoringSpec(), MonitoringSpec(every="month")):
        assert found.labels(settings).tolist() == [each.replace("-", "") for each in QUARTERS]
    assert found.labels(MonitoringSpec(every="year")).tolist() == [str(day.year) for day in WHEN]
    assert found.after(date(2024, 3, 30)).tolist() == (WHEN >= "2024").tolist()


def test_other_values_are_their_own_periods_and_a_stray_one_among_dates_is_refused():
    assert dating(["north", "south"]).labels(MonitoringSpec(every="year")).tolist() == ["north", "south"]
    assert dating([202401, 202402]).labels(MonitoringSpec()).tolist() == ["202401", "202402"]
    with pytest.raises(InputError, match=r'but also "0" \(row 3\)'):
        dating([20240105, 20240106, 0])


def test_a_report_says_how_its_file_was_read(spec):
    rows = period_rows(2_000).assign(when=np.resize([20240131, 20240201], 2_000))
    rows.assign(fuel=rows["fuel"].mask(rows.index < 20, "élec")).to_csv(spec.parent / "new.csv", encoding="cp1252")
    reports = monitor_periods(spec, spec.parent / "new.csv", "when", "month")
    assert [report.evidence.period for report in reports] == ["2024-01", "2024-02"]
    page = reports[1].to_html()
    assert "YYYYMMDD" in page and "data.encoding" in page
