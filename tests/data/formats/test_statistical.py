"""Files of SAS, Stata and SPSS give the table that was saved, with labels, dates and missing values."""

import sys
import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from tests.commands import xaireport
from tests.monitoring.conftest import OTHER_STEPS
from xaireport import InputError, audit, monitor
from xaireport.data.layout import Layout
from xaireport.data.preparation import check_rows, outcome_of
from xaireport.data.reading import open_source
from xaireport.evidence.inputs import Outcome
from xaireport.spec.data import DataSpec, FileSpec

LAYOUT = Layout(Outcome(target="y", family="gaussian"), ("x",))
DAYS = pd.Series(pd.to_datetime(["1935-07-01", "2024-01-01", None]).as_unit("us"))
FUELS = {1: "petrol", 2: "diesel", 3: "electric"}
WRITERS = {".dta": pyreadstat.write_dta, ".sav": pyreadstat.write_sav, ".xpt": pyreadstat.write_xport}


def saved(tmp_path, suffix, x, y=0.5, **options):
    WRITERS[suffix](pd.DataFrame({"x": x, "y": y}), path := tmp_path / f"rows{suffix}", **options)
    return path


def read(path, layout=LAYOUT, **spelling):
    return check_rows(open_source(path, FileSpec(**spelling), []), layout)


@pytest.mark.parametrize(
    ("suffix", "display", "origin", "unit"),
    [
        *((".xpt", each, "1960", "D") for each in ("DATE9.", "MONYY7.", "YYMMN6.", "EURDFDD10.", "WORDDATE18.")),
        *((".xpt", each, "1960", "s") for each in ("DATETIME20.", "DTDATE9.", "E8601DZ25.")),
        *((".sav", each, "1582-10-14", "s") for each in ("EDATE10", "MOYR8", "QYR6", "DATETIME20")),
        (".dta", "%tdDD/NN/CCYY", "1960", "D"),
    ],
)
def test_a_number_with_a_dates_format_is_a_date(tmp_path, suffix, display, origin, unit):
    numbers = (DAYS - pd.Timestamp(origin).as_unit("us")) / pd.Timedelta(1, unit).as_unit("us")
    path = saved(tmp_path, suffix, numbers, variable_format={"x": display})
    assert read(path).frame["x"].tolist() == DAYS.tolist()


@pytest.mark.parametrize("kind", ["tc", "td", "tw", "tm", "tq", "th"])
def test_statas_dates_are_those_that_pandas_reads(tmp_path, kind):
    pd.DataFrame({"x": DAYS, "y": 0.5}).to_stata(tmp_path / "t.dta", convert_dates={"x": kind})
    assert read(tmp_path / "t.dta").frame["x"].tolist() == pd.read_stata(tmp_path / "t.dta")["x"].tolist()


def test_other_formats_stay_numbers_and_times_are_durations(tmp_path):
    for display, expected in (("YEARGRP4.", 129_600), ("DOLLAR10.2", 129_600), ("TIME8.", 1.5)):
        path = saved(tmp_path, ".xpt", [129_600.0], variable_format={"x": display})
        assert read(path).frame["x"].tolist() == [expected]
    with pytest.raises(InputError, match="numbers that are no dates"):
        read(saved(tmp_path, ".xpt", [20240131.0], variable_format={"x": "DATE9."}))


def test_declared_missing_values_and_blank_text_are_missing(tmp_path):
    spss = saved(tmp_path, ".sav", [30, 998, 999], missing_ranges={"x": [{"lo": 998, "hi": 999}]})
    stata = saved(tmp_path, ".dta", [30, "a", "b"], missing_user_values={"x": ["a", "b"]})
    for path in (spss, stata):
        np.testing.assert_array_equal(read(path).frame["x"], [30, np.nan, np.nan])
    assert read(saved(tmp_path, ".xpt", ["NA", "", "01"])).frame["x"].fillna("gap").tolist() == ["NA", "gap", "01"]


@pytest.mark.parametrize("suffix", [".dta", ".sav"])
def test_codes_stand_for_their_labels_unless_a_model_reads_the_codes(tmp_path, suffix):
    path = saved(tmp_path, suffix, [2, 1, 3, 1], variable_value_labels={"x": FUELS})
    assert read(path).frame["x"].tolist() == ["diesel", "petrol", "electric", "petrol"]
    as_levels = replace(LAYOUT, categorical=frozenset("x"), levels={"x": ("1", "2")})
    for layout in (replace(LAYOUT, numeric=frozenset("x")), as_levels):
        assert read(path, layout).frame["x"].tolist() == [2, 1, 3, 1]
    path = saved(tmp_path, suffix, [2, 7], variable_value_labels={"x": FUELS})
    assert read(path, replace(as_levels, levels={"x": ("diesel",)})).frame["x"].tolist() == ["diesel", "7"]


def test_a_few_labels_among_numbers_are_pointed_out(tmp_path):
    path = saved(tmp_path, ".sav", [30, 45, 999], variable_value_labels={"x": {999: "unknown"}})
    assert '"999 = unknown"' in read(path).notes[0]
    np.testing.assert_array_equal(read(path, missing=["unknown"]).frame["x"], [30, 45, np.nan])


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        ({0: "good", 1: "bad"}, None),
        ({2: "no", 1: "yes"}, None),
        ({1: "good", 2: "bad"}, "bad"),
        ({1: "a", 2: "b"}, 2),
    ],
)
def test_the_event_of_a_labelled_target(tmp_path, labels, positive):
    other, event = labels
    path = saved(tmp_path, ".sav", [1, 2, 3], [other, event, other], variable_value_labels={"y": labels})
    outcome, _ = outcome_of(open_source(path, FileSpec(), []), DataSpec(target="y", positive=positive))
    assert read(path, Layout(outcome, ("x",))).frame["y"].tolist() == [0, 1, 0]


def test_init_audit_and_monitor_give_what_they_give_for_the_same_rows_in_pandas(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"fuel": rng.integers(1, 4, 600), "age": rng.integers(18, 80, 600), "part": [1, 1, 2] * 200}
    )
    rows["claims"] = rng.poisson(0.4 * rows["fuel"])
    pyreadstat.write_sav(rows, "book.sav", variable_value_labels={"fuel": FUELS, "part": {1: "train", 2: "test"}})
    assert xaireport("init", "book.sav", "--target", "claims").status == 0
    assert tomllib.loads((tmp_path / "audit.toml").read_text())["split"] == {"column": "part"}
    keys = {"models": {"glm": {"fit": "glm"}}, "analysis": {"skip": OTHER_STEPS, "add_challengers": False}}
    report, named = audit("audit.toml", **keys), pd.read_spss("book.sav")
    pd.testing.assert_frame_equal(
        report.tables["performance"], audit("audit.toml", data=named, **keys).tables["performance"]
    )
    folder = report.save(formats=["html"])
    drift = [monitor(folder, data, "now").tables["drift"] for data in ("book.sav", named)]
    pd.testing.assert_frame_equal(*drift)


@pytest.mark.parametrize("diesel", [2, "diesel"])
def test_a_function_gets_codes_or_labels_as_it_was_written(tmp_path, diesel):
    fuel, y = np.arange(300) % 3 + 1, np.arange(300) % 4
    path = saved(tmp_path, ".sav", fuel, y, variable_value_labels={"x": FUELS})

    def model(rows):
        return np.where(rows["x"] == diesel, 2.0, 1.0)

    analysis = {"skip": OTHER_STEPS, "add_challengers": False}
    report = audit(data=path, target="y", models={"m": model}, split={"holdout": "all"}, analysis=analysis)
    period = monitor(report.save(tmp_path, ["html"]), path, "now", model=model)
    for each in (report, period):
        found = each.tables["performance"].query("metric == 'actual_to_expected'")["value"]
        np.testing.assert_allclose(found, y.sum() / 400)


def test_a_damaged_file_and_a_missing_library_are_named(tmp_path, monkeypatch):
    (path := tmp_path / "rows.sas7bdat").write_text("not what its name says")
    with pytest.raises(InputError, match="cannot be read as a file of SAS"):
        read(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match='extra "readstat"'):
        read(path)
