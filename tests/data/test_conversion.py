"""Every column gets its meaning, or a refusal that names the setting which decides it."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xaireport import InputError
from xaireport.data.features import Feature, Schema
from xaireport.data.hashing import feature_hashes
from xaireport.data.layout import Layout
from xaireport.data.parsing import parse_dates
from xaireport.data.preparation import check_rows, outcome_of
from xaireport.data.reading import open_source
from xaireport.data.source import frame_source
from xaireport.evidence.inputs import Outcome
from xaireport.spec.data import DataSpec, FileSpec

OUTCOME = Outcome(target="y", family="gaussian")
BORN = pd.Series(pd.date_range("1931-03-16", "2004-12-31", periods=60).normalize().as_unit("us"))


def table(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(y=np.arange(len(frame)) % 7 - 3.5)


def checked(tmp_path, frame, layout=None, encoding_written="utf-8", **spelling):
    """The frame after a trip through a CSV file."""
    frame.to_csv(tmp_path / "rows.csv", index=False, encoding=encoding_written)
    layout = layout or Layout(OUTCOME, tuple(frame.columns.drop("y")))
    return check_rows(open_source(tmp_path / "rows.csv", FileSpec(**spelling), ["y"]), layout)


@pytest.mark.parametrize(
    "form", ["%d%b%y", "%d/%m/%y", "%d-%b-%y", "%b %d, %y", "%d%b%y:00:00:00", "%m/%d/%y 0:00"]
)
def test_two_digit_years_need_a_setting_where_conventions_differ(tmp_path, form):
    rows = table(born=BORN.dt.strftime(form).str.upper())
    with pytest.raises(InputError, match=r"can be 1931 or 2031. Set data\.latest_year"):
        checked(tmp_path, rows)
    assert checked(tmp_path, rows, latest_year=2010).frame["born"].tolist() == BORN.tolist()
    young = checked(tmp_path, rows[BORN >= "1969"])
    assert young.frame["born"].tolist() == BORN[BORN >= "1969"].tolist()
    assert "two-digit years are read as 1969 to 2029" in young.notes[0]


def test_each_column_can_have_its_own_latest_year(tmp_path):
    rows = table(born=["16/03/45", "17/03/55"], matures=["16/03/45", "17/03/55"])
    frame = checked(tmp_path, rows, latest_year={"born": 2010, "Matures": 2070}).frame
    assert frame["born"].dt.year.tolist() == [1945, 1955]
    assert frame["matures"].dt.year.tolist() == [2045, 2055]


@given(st.lists(st.dates(date(1951, 1, 1), date(2050, 12, 31)), min_size=1), st.sampled_from(["dmy", "mdy", "ymd"]))
def test_every_date_of_a_century_survives_two_digits(dates, order):
    texts = pd.Series([each.strftime("-".join(f"%{part}" for part in order)) for each in dates])
    assert parse_dates(texts, order, 2050).dt.date.tolist() == dates


def test_a_year_that_may_stand_first_is_not_taken_for_a_day(tmp_path):
    days = pd.date_range("2024-03-01", periods=28)
    with pytest.raises(InputError, match="the year can stand first or last"):
        checked(tmp_path, table(start=days.strftime("%y-%m-%d")))
    assert checked(tmp_path, table(x=["March 2024", "May 2025"])).frame["x"].dt.year.tolist() == [2024, 2025]


def test_numbers_such_as_20240331_are_dates_unless_a_model_reads_numbers(tmp_path):
    rows = table(x=BORN.dt.strftime("%Y%m%d").mask(BORN.index == 3), amount=20_240_301 + np.arange(60))
    frame = checked(tmp_path, rows).frame.reset_index(drop=True)
    assert frame["x"].equals(BORN.mask(BORN.index == 3))
    assert frame["amount"].equals(rows["amount"])
    assert checked(tmp_path, rows, Layout(OUTCOME, ("x",), numeric=frozenset("x"))).frame["x"].iloc[0] == 19310316
    with pytest.raises(InputError, match=r'cannot be read as a date: "0" \(row 5\)'):
        checked(tmp_path, table(start_date=rows["x"].fillna("0")))


def test_durations_are_days_from_every_source(tmp_path):
    hours = np.array([-30, 0, 6, 36, 2400, np.nan])
    rows = table(x=pd.to_timedelta(hours, unit="h"))
    objects = rows.assign(
        x=pd.Series([None if pd.isna(x) else x.to_pytimedelta() for x in rows["x"]], dtype=object)
    )
    for frame in (rows, objects, rows.astype({"x": "duration[ms][pyarrow]"})):
        np.testing.assert_array_equal(
            check_rows(frame_source(frame), Layout(OUTCOME, ("x",))).frame["x"], hours / 24
        )
    np.testing.assert_array_equal(checked(tmp_path, rows).frame["x"], hours / 24)
    assert checked(tmp_path, table(x=["36:00:00", "06:00:00"])).frame["x"].tolist() == [1.5, 0.25]
    waiting = ["30 days", "60 days", "never"]
    assert checked(tmp_path, table(x=waiting)).frame["x"].tolist() == waiting


def test_a_duration_is_no_exposure_until_it_has_a_unit():
    rows = table(x=[1, 2], time=pd.to_timedelta([100, 200], unit="D"))
    with pytest.raises(InputError, match=r'"time" holds durations.*365\.25 days'):
        check_rows(frame_source(rows), Layout(OUTCOME.model_copy(update={"weight": "time"}), ("x",)))


def test_a_period_is_its_first_day_unless_it_is_a_level():
    source = frame_source(rows := table(x=pd.period_range("2024Q1", periods=2, freq="Q")))
    assert check_rows(source, Layout(OUTCOME, ("x",))).frame["x"].dt.month.tolist() == [1, 4]
    assert (
        check_rows(source, Layout(OUTCOME, ("x",), categorical=frozenset("x"))).frame["x"].dtype == rows["x"].dtype
    )


IDS = [1_234_567_890_123_456_000 + each // 2 for each in range(12)]


@pytest.mark.parametrize("kind", [int, Decimal])
def test_long_ids_stay_distinct_beside_a_gap(tmp_path, kind):
    rows = table(x=range(13), key=pd.Series([*map(kind, IDS), None], dtype=object))
    layout = Layout(OUTCOME, ("x",), id="key")
    assert check_rows(frame_source(rows), layout).frame["key"].nunique() == 6
    assert checked(tmp_path, rows, layout).frame["key"].nunique() == 6
    assert checked(tmp_path, rows).frame["key"].dropna().tolist() == IDS


def test_ids_that_were_rounded_on_the_way_are_refused(tmp_path):
    layout = Layout(OUTCOME, ("x",), group=("key",))
    for keys in (np.array(IDS, np.float64), np.arange(2**25, 2**25 + 12).astype(np.float32)):
        with pytest.raises(InputError, match="lost their last digits"):
            check_rows(frame_source(table(x=range(12), key=keys)), layout)
    with pytest.raises(InputError, match="lost their last digits"):
        checked(tmp_path, table(x=range(12), key="1.23457E+18"), layout)


@pytest.mark.parametrize(
    ("no", "yes", "keys"), [(-1, 1, {}), (-1, 1, {"family": "binomial"}), (1, 2, {"positive": 2})]
)
def test_two_numbers_are_labels(no, yes, keys):
    source = frame_source(pd.DataFrame({"x": range(4), "y": [no, yes, no, no]}))
    outcome, _ = outcome_of(source, DataSpec(target="y", **keys))
    assert outcome.family == "binomial"
    assert check_rows(source, Layout(outcome, ("x",))).frame["y"].tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("keys", [{}, {"family": "binomial"}])
def test_of_1_and_2_neither_is_taken_for_the_event(keys):
    with pytest.raises(InputError, match=r"event as data\.positive"):
        outcome_of(frame_source(pd.DataFrame({"y": [1, 2, 1, 1]})), DataSpec(target="y", **keys))


def test_an_assumed_code_page_is_shown_by_frequent_levels_of_features_only(tmp_path):
    rows = table(town=["Plzeň"] * 12 + ["Dvořák"], name="Kovář")
    layout = Layout(OUTCOME, ("town",), id="name")
    (note,) = checked(tmp_path, rows, layout, "cp1250").notes
    assert '"Plzeò".' in note and "data.encoding" in note and "Dvo" not in note and "Kov" not in note
    assert not checked(tmp_path, rows, layout, "cp1250", encoding="cp1250").notes
    assert not checked(tmp_path, rows, layout).notes


def test_spellings_stay_apart_for_a_model_that_lists_no_levels(tmp_path):
    fuels = ["Diesel", "DIESEL", " Diesel"]
    layout = Layout(OUTCOME, ("x",), verbatim=frozenset("x"))
    assert checked(tmp_path, table(x=fuels), layout).frame["x"].tolist() == fuels


def test_a_number_that_means_missing_is_missing_in_a_workbook_too(tmp_path):
    table(x=[1.5, -999]).to_excel(tmp_path / "book.xlsx", index=False)
    source = open_source(tmp_path / "book.xlsx", FileSpec(missing=["-999", "unknown"]), ["x"])
    np.testing.assert_array_equal(check_rows(source, Layout(OUTCOME, ("x",))).frame["x"], [1.5, np.nan])


@pytest.mark.parametrize(("offset", "step"), [(2e7, 1), (1.7e9, 0.01), (1.7e12, 1), (1e50, 1e40)])
def test_numbers_far_from_zero_are_not_taken_for_equal(offset, step):
    values, schema = offset + step * np.arange(1000.0)[:, None], Schema((Feature("x"),))
    (hashes,) = feature_hashes(schema, values)
    assert len(set(hashes)) == 1000
    assert (hashes == feature_hashes(schema, np.nextafter(values, np.inf))[0]).mean() > 0.98


def test_a_programs_largest_number_is_refused():
    with pytest.raises(InputError, match=r"too large to compute with.*\(row 2\)"):
        check_rows(frame_source(table(x=[1.5, 1.797e308])), Layout(OUTCOME, ("x",)))


def test_amounts_and_ids_as_a_ledger_prints_them(tmp_path):
    rows = table(x=["1,250.50-", "EUR 12.00", "0.53-"], grade=["1", "1-", "2-"], key=["8,654", "912", "8,654"])
    frame = checked(tmp_path, rows, Layout(OUTCOME, ("x", "grade"), group=("key",))).frame
    assert frame[["x", "grade", "key"]].to_numpy().tolist() == [
        [-1250.5, "1", 8654],
        [12, "1-", 912],
        [-0.53, "2-", 8654],
    ]


@pytest.mark.parametrize("spelled", [BORN.dt.strftime("%Y%m%d").astype(int), BORN.dt.strftime("%d/%m/%Y")])
def test_a_column_that_the_audit_had_as_dates_is_read_so_from_a_dataframe(spelled):
    layout = Layout(OUTCOME, ("x",), dates=frozenset("x"))
    assert check_rows(frame_source(table(x=spelled)), layout).frame["x"].tolist() == BORN.tolist()
