"""Workbooks are read back with two other libraries."""

import io
from datetime import UTC, date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from xaireport.render import workbook as writing
from xaireport.render.workbook import Sheet, workbook

CREATED = datetime(2030, 1, 2, tzinfo=UTC)


def cells(*sheets, facts=None):
    book = CalamineWorkbook.from_filelike(io.BytesIO(workbook(sheets, "Title", CREATED, facts)))
    return {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names}


def test_text_stays_text_and_numbers_stay_numbers():
    texts = ["01", "=1+1", "{=A1}", "+1", "1e5", "2030-01-02", "https://example.org", "<r><t>a</t></r>", " a "]
    table = pd.DataFrame({"=text": texts, "number": np.arange(9) / 7})
    page = openpyxl.load_workbook(io.BytesIO(workbook([Sheet("t", table)], "Title", CREATED)))["t"]
    assert [(cell.value, cell.data_type) for cell in page["A"]] == [(text, "s") for text in ["=text", *texts]]
    assert [cell.value for cell in page["B"][1:]] == pytest.approx(np.arange(9) / 7, rel=1e-15)
    assert not any(cell.hyperlink for cell in page["A"])


def test_values_that_excel_cannot_hold_as_numbers_become_text():
    values = [
        np.inf,
        None,
        np.nan,
        pd.NA,
        pd.NaT,
        np.True_,
        2**60 + 1,
        date(2030, 6, 30),
        date(1800, 1, 1),
        np.int8(3),
    ]
    read = cells(Sheet("t", pd.DataFrame({"v": pd.Series(values, dtype=object)})))["t"]
    assert [row[0] for row in read[1:]] == [
        "inf",
        *[""] * 4,
        True,
        str(2**60 + 1),
        date(2030, 6, 30),
        "1800-01-01",
        3,
    ]


@given(st.lists(st.text(max_size=40) | st.sampled_from(["History", "contents", "a" * 40, "A" * 40]), max_size=5))
def test_any_names_give_a_sheet_each_and_the_contents_list_them(names):
    read = cells(*(Sheet(name, pd.DataFrame({"n": [place]})) for place, name in enumerate(names)), facts={})
    listed = [row[0] for row in read.pop("Contents")[3:]]
    assert len(listed) == len({name.lower() for name in read} - {"history"}) == len(names)
    assert [rows[1][0] for rows in read.values()] == list(range(len(names)))


def test_a_table_too_large_for_a_sheet_continues(monkeypatch):
    monkeypatch.setattr(writing, "_MAX_ROWS", 4)
    read = cells(Sheet("t", pd.DataFrame({"n": range(9)}), "Nine."), facts={"Version": "v0001"})
    assert [row[0] for name in ("t", "t (2)", "t (3)") for row in read[name][1:]] == list(range(9))
    assert read["Contents"][-1] == ["t (3)", 1, "t, from row 9. Nine."]


def test_a_text_too_long_for_a_cell_is_kept_whole():
    text = "😀ab" * 9000
    read = cells(Sheet("t", pd.DataFrame({"text": [text]})))
    assert read["t"][1][0].endswith('(whole as text 1 on the sheet "Long texts")')
    assert "".join(row[2] for row in read["Long texts"][1:]) == text
