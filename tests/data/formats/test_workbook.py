"""Formulas, far-off cells and the types of a workbook's cells."""

import struct
import zipfile
from datetime import date, time, timedelta

import openpyxl
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from xaireport import InputError, limits, load_model
from xaireport.data.formats.mending import mended_workbook
from xaireport.data.reading import open_source, read_cells
from xaireport.spec.data import FileSpec

ROWS = [["a", "b"], [1, 2], [2, 4], [3, 6]]


def workbook(tmp_path, rows=ROWS, merged=None, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    if merged:
        book.active.merge_cells(merged)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in content for content in members.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(old, new))
    return path


def load(path, names=("a", "b")):
    return open_source(path, FileSpec(), names).load(names)


def spanned_cells(path):
    """What calamine sets memory aside for."""
    (content := mended_workbook(path)[0]).seek(0)
    sheet = CalamineWorkbook.from_filelike(content).get_sheet_by_index(0, load_merged_cells=False)
    return sheet.height * sheet.width


@pytest.mark.parametrize("stored", [b"<v></v>", b"<v/>", b"", b"<v>0</v>"])
def test_a_formula_without_a_result_is_refused_where_it_is_used(tmp_path, stored):
    path = rewritten(workbook(tmp_path, B3="=A3*2"), b"<v></v>", stored)
    assert load(path, ["a"])["a"].tolist() == [1, 2, 3]
    with pytest.raises(InputError, match=r'"b" has a formula without a stored result in 1 row \(row 3\)'):
        load(path)
    with pytest.raises(InputError, match="without a stored result"):
        read_cells(path)


def test_stored_results_are_read_though_they_are_zero_or_empty(tmp_path):
    path = workbook(tmp_path, B2="=A2*2", B3="=A3*0", B4='=""')
    rewritten(path, b"A2*2</f><v></v>", b"A2*2</f><v>2</v>")
    rewritten(path, b"A3*0</f><v></v>", b"A3*0</f><v>0</v>")
    rewritten(path, b'r="B4"', b'r="B4" t="str"')
    assert load(path)["b"].fillna(-1).tolist() == [2, 0, -1]


@pytest.mark.parametrize("value", [" ", "a remark"])
@pytest.mark.parametrize("place", ["Z1048576", "XFD1048576", "XFD900"])
def test_a_far_off_cell_costs_nothing(tmp_path, place, value):
    path = workbook(tmp_path, [["Title"], [], *([None, *row] for row in ROWS)], merged="C4:C5", **{place: value})
    assert spanned_cells(path) <= 24
    expected = pd.DataFrame({"a": [1.0, 2, 3], "b": [2.0, 2, 6]}, index=[4, 5, 6])
    pd.testing.assert_frame_equal(load(path), expected)


def test_a_far_off_cell_below_the_table_keeps_its_row_number(tmp_path):
    assert load(workbook(tmp_path, B1000000=7, Z1000000="x")).index.tolist() == [2, 3, 4, 1_000_000]


def test_cells_scattered_past_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EMPTY_CELLS", 10)
    with pytest.raises(InputError, match="empty cells, and the limit is 10"):
        load(workbook(tmp_path, X100000=1, Y200000=1, Z300000=1))


def test_an_open_document_with_a_far_off_cell_and_a_formula(tmp_path):
    def row(*cells, repeats=1):
        return f'<table:table-row table:number-rows-repeated="{repeats}">{"".join(cells)}</table:table-row>'

    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    gap, formula = (
        '<table:table-cell table:number-columns-repeated="25"/>',
        '<table:table-cell table:formula="of:=1"/>',
    )
    rows = (
        row(text("a"), text("b")) + row(text("x"), formula) + row(gap, repeats=1_000_000) + row(gap, text("note"))
    )
    with zipfile.ZipFile(path := tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<document><table:table table:name="S">{rows}</table:table></document>')
    assert spanned_cells(path) < 200
    assert load(path, ["a"])["a"].tolist() == ["x"]
    with pytest.raises(InputError, match="without a stored result"):
        load(path)


def test_a_binary_workbook_with_a_far_off_cell(tmp_path):
    def record(kind, data=b""):
        return (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])) + bytes([len(data)]) + data

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def cell(column, value):
        kind, data = (6, text(value)) if isinstance(value, str) else (5, struct.pack("<d", value))
        return record(kind, struct.pack("<II", column, 0) + data)

    rows = {2: {1: "a", 3: "b"}, 3: {1: 1.0, 3: 2.0}, 5: {1: 3.0, 3: 6.0}, 1_048_575: {16_383: "a remark"}}
    cells = (
        record(0, struct.pack("<I13x", row)) + b"".join(map(cell, at, at.values())) for row, at in rows.items()
    )
    dimension = record(148, struct.pack("<4I", 2, 1_048_575, 1, 16_383))
    sheets = record(143) + record(156, bytes(8) + text("rId1") + text("Data")) + record(144)
    with zipfile.ZipFile(path := tmp_path / "book.xlsb", "w") as archive:
        archive.writestr("xl/workbook.bin", record(131) + sheets + record(157, bytes(26)) + record(132))
        relation = '<Relationship Id="rId1" Target="worksheets/sheet1.bin"/>'
        archive.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{relation}</Relationships>")
        content = record(129) + dimension + record(145) + b"".join(cells) + record(146) + record(130)
        archive.writestr("xl/worksheets/sheet1.bin", content)
    assert mended_workbook(path)[1]["Data"].columns == [1, 3, 16_383]
    assert spanned_cells(path) == 12
    pd.testing.assert_frame_equal(load(path), pd.DataFrame({"a": [1.0, 3], "b": [2.0, 6]}, index=[4, 6]))


def test_times_and_durations_are_durations(tmp_path):
    path = workbook(tmp_path, [["a"], [time(6, 30)], [timedelta(hours=36)]])
    assert load(path, ["a"])["a"].tolist() == [pd.Timedelta(hours=6.5), pd.Timedelta(hours=36)]


def test_dates_that_the_spreadsheet_half_swapped_are_refused(tmp_path):
    path = workbook(tmp_path, [["a"], [date(2024, 5, 3)], [date(2024, 11, 3)], ["25/03/2024"]])
    with pytest.raises(InputError, match="swapped days and months"):
        load(path, ["a"])


def test_a_rating_table_is_found_on_any_sheet_but_never_taken_from_one_of_two(tmp_path):
    table = pd.DataFrame({"factor": ["base", "fuel"], "level": ["", "diesel"], "relativity": [0.1, 1.5]})
    with pd.ExcelWriter(path := tmp_path / "tariff.xlsx") as book:
        pd.DataFrame({"Notes": ["for the committee"]}).to_excel(book, sheet_name="Cover")
        table.to_excel(book, sheet_name="Fuel", index=False)
    assert load_model(path).predict(pd.DataFrame({"fuel": ["diesel"]})) == pytest.approx([0.15])
    with pd.ExcelWriter(path, "openpyxl", mode="a") as book:
        table.replace("fuel", "use").to_excel(book, sheet_name="Use", index=False)
    with pytest.raises(InputError, match='on the sheets "Fuel", "Use"'):
        load_model(path)
