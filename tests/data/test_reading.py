"""A file as people save it gives the clean file's rows, or a message that names the cause."""

import csv
import io
import unicodedata
import zipfile
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xaireport import InputError, limits
from xaireport.data.layout import Layout
from xaireport.data.parsing import parse_dates, parse_numbers
from xaireport.data.preparation import check_rows
from xaireport.data.reading import open_source, read_cells
from xaireport.data.source import frame_source
from xaireport.evidence.inputs import Outcome
from xaireport.spec.columns import ColumnSpec
from xaireport.spec.data import FileSpec

ROWS = 24
CLEAN = pd.DataFrame(
    {
        "claims": np.arange(ROWS) % 3,
        "years": (np.arange(ROWS) + 1) / 8,
        "value": 1250.5 * (np.arange(ROWS) + 1),
        "region": ["Zürich", "NA", "Genève, Ville"] * 8,
        "postcode": ["01234", "80331", "00501", "10115"] * 6,
        "start": pd.date_range("2024-01-05", periods=ROWS, freq="9D").as_unit("us"),
    }
)
LAYOUT = Layout(
    Outcome(target="claims", weight="years", is_exposure=True, family="poisson"),
    ("value", "region", "postcode", "start"),
)


def read(path, layout=LAYOUT, **spelling):
    return check_rows(open_source(path, FileSpec(**spelling), layout.columns), layout).frame


def assert_clean(frame):
    frame = frame.reset_index(drop=True)
    pd.testing.assert_frame_equal(frame.assign(start=frame["start"].dt.as_unit("us")), CLEAN)


def saved(tmp_path, content, name="policies.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def text(frame=CLEAN, **options):
    return frame.to_csv(index=False, **options)


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


SPELLINGS = {
    "clean": text(),
    "semicolons and decimal commas": text(CLEAN.assign(value=CLEAN["value"].map(german)), sep=";", decimal=","),
    "tabs": text(sep="\t"),
    "thousands": text(CLEAN.assign(value=CLEAN["value"].map("{:,.1f}".format))),
    "currency": text(CLEAN.assign(value=CLEAN["value"].map("€ {:,.2f}".format).str.replace(",", "\u00a0"))),
    "percent": text(CLEAN.assign(years=CLEAN["years"].map("{:.1%}".format))),
    "windows": text(lineterminator="\r\n").encode("cp1252"),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text(sep="\t").encode("utf-16"),
    "old mac": text(lineterminator="\r"),
    "split accents": unicodedata.normalize("NFD", text()),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "title rows": "Motor book\nExported 2025-01-01, 09:00\n\n" + text(),
    "declared separator": "sep=;\n" + text(sep=";"),
    "empty rows": text().replace("\n", "\n\n", 3) + ",,,,,\n  \n",
    "trailing separator": text().replace("\n", ",\n"),
    "header case": text(CLEAN.rename(columns=lambda name: f" {name.upper()} ")),
    "level case": text().replace("Zürich", " ZÜRICH ", 2),
    "column order": text(CLEAN.iloc[:, ::-1]),
    "day first": text(date_format="%d/%m/%Y"),
    "month first": text(date_format="%m/%d/%y"),
    "dots": text(date_format="%d.%m.%Y %H:%M"),
    "month names": text(date_format="%d-%b-%Y"),
    "long dates": text(date_format="%B %d, %Y"),
    "serial dates": text(CLEAN.assign(start=45296 + 9 * np.arange(ROWS))),
    "time zone": text(date_format="%Y-%m-%dT00:00:00+01:00"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_text_file_reads_as_the_clean_one(tmp_path, spelling):
    assert_clean(read(saved(tmp_path, SPELLINGS[spelling])))


def test_a_workbook_with_a_cover_sheet_and_title_rows(tmp_path):
    mixed = CLEAN.astype({"years": object})
    mixed.loc[3, "years"] = "0.5"
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Notes": ["for the committee"]}).to_excel(book, sheet_name="Cover")
        mixed.to_excel(book, sheet_name="Data", startrow=3, startcol=1, index=False)
    assert_clean(read(tmp_path / "book.xlsx"))


def test_merged_cells_are_filled_and_error_cells_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", "openpyxl") as book:
        CLEAN.to_excel(book, index=False)
        book.sheets["Sheet1"].merge_cells("D2:D4")
    assert read(tmp_path / "book.xlsx")["region"][:4].tolist() == ["Zürich"] * 4
    CLEAN.astype({"value": object}).replace({2501.0: "#REF!"}).to_excel(
        tmp_path / "book.xlsx", index=False, engine="openpyxl"
    )
    with pytest.raises(InputError, match=r'"#REF!" \(row 3\)'):
        read(tmp_path / "book.xlsx")


def test_two_sheets_with_the_columns_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        CLEAN.head(12).to_excel(book, sheet_name="2023", index=False)
        CLEAN.to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(InputError, match=r'"2023", "2024".*data.sheet'):
        read(tmp_path / "book.xlsx")
    assert_clean(read(tmp_path / "book.xlsx", sheet="2024"))


def test_a_folder_of_parquet_files(tmp_path):
    CLEAN.head(10).to_parquet(tmp_path / "a.parquet")
    CLEAN.tail(14).astype({"claims": "int32"}).to_parquet(tmp_path / "b.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert_clean(read(tmp_path))


def test_decimals_and_dates_from_a_database(tmp_path):
    stored = CLEAN.assign(value=CLEAN["value"].map(lambda x: Decimal(str(x))), start=CLEAN["start"].dt.date)
    stored.to_parquet(tmp_path / "export.parquet")
    assert_clean(read(tmp_path / "export.parquet"))
    assert_clean(check_rows(frame_source(stored), LAYOUT).frame)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text() + "24,37.5,,,,\n", "row 26 looks like a total"),
        (text().replace('"Genève, Ville"', "Genève, Ville", 1), "row 4 has more cells"),
        (text().replace("2501.0", "#DIV/0!"), r'"value" has 1 value that cannot be read as a number.*\(row 3\)'),
        (text().replace("2024-01-14", "2024-02-30"), r'"start" has 1 value that cannot be read as a date'),
        (text(CLEAN.assign(start=["01/02/2024", "03/04/2024"] * 12)), "data.date_order"),
        (text(CLEAN.assign(years=1, value=["1,250", "2,500"] * 12), sep=";"), "data.decimal"),
        (text(CLEAN.assign(region=["a", "A", "b"] * 8)), "one level or several"),
        (text().replace("value", "valeur"), 'no column "value". Did you mean "valeur"'),
        (text().replace("postcode", "value"), '2 columns "value"'),
        (text().splitlines()[0], "no rows"),
        ("", "is empty"),
        (b"PAR1\0\0\0", "is not text"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, content))


def test_a_setting_settles_an_ambiguity(tmp_path):
    frame = CLEAN.assign(years=1, value=["1,250", "-999"] * 12, start="01/02/2024")
    rows = read(saved(tmp_path, text(frame, sep=";")), decimal=",", date_order="mdy", missing=["-999"])
    np.testing.assert_array_equal(rows["value"][:2], [1.25, np.nan])
    assert (rows["start"] == "2024-01-02").all()


def test_listed_levels_decide_the_spelling(tmp_path):
    layout = Layout(LAYOUT.outcome, ("region",), rules={"region": ColumnSpec(levels=("A", "B"))})
    rows = read(saved(tmp_path, text(CLEAN.assign(region=["a", "a", "A", "b"] * 6))), layout)
    assert rows["region"].value_counts().to_dict() == {"A": 18, "B": 6}


def test_a_row_is_empty_only_if_the_unused_columns_are_too(tmp_path):
    content = text(CLEAN.assign(note="x")) + ",,,,,,cancelled\n"
    with pytest.raises(InputError, match=r'"claims" has 1 value that is missing \(row 26\)'):
        read(saved(tmp_path, content))


@pytest.mark.parametrize("name", ["broken.parquet", "broken.xlsx"])
def test_a_damaged_file_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        read(saved(tmp_path, "not what its name says", name))


def test_sizes_past_the_limits_are_refused(tmp_path, monkeypatch):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 100_000)
    CLEAN.to_parquet(tmp_path / "rows.parquet")
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 50_000)
    monkeypatch.setattr(limits, "ROWS", 20)
    with pytest.raises(InputError, match="100,000 bytes unpacked"):
        read(saved(tmp_path, packed.getvalue(), "book.xlsx"))
    with pytest.raises(InputError, match="24 rows, and the limit is 20"):
        read(tmp_path / "rows.parquet")


def test_cells_of_a_small_table(tmp_path):
    path = saved(tmp_path, "factor; level; relativity\r\nfuel;Diesel ;1,1\r\n".encode("cp1252"))
    assert read_cells(path) == [["factor", "level", "relativity"], ["fuel", "Diesel", "1,1"]]


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from(".,"))
def test_every_float_survives_text_exactly(numbers, mark):
    texts = pd.Series([repr(number).replace(".", mark) for number in numbers])
    assert parse_numbers(texts, usual=mark).tolist() == numbers


@given(st.lists(st.dates(date(1900, 1, 1), date(2200, 1, 1)), min_size=1), st.sampled_from(["dmy", "mdy"]))
def test_every_date_survives_either_order(dates, order):
    pattern = "%d/%m/%Y" if order == "dmy" else "%m-%d-%Y"
    assert parse_dates(pd.Series([each.strftime(pattern) for each in dates]), order).dt.date.tolist() == dates
