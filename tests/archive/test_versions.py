import csv
import hashlib
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.archives import contents, evidence_of, published
from xaireport.archive.stored import latest_version, open_version
from xaireport.archive.verification import verify
from xaireport.errors import InputError
from xaireport.render.csv_files import to_csv


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_the_manifest_holds_the_digest_of_every_file_input_and_of_the_previous_manifest(master):
    version = master / "v0003"
    manifest = json.loads((version / "manifest.json").read_text())
    assert manifest["files"] == {
        name: sha256(version / name) for name in contents(version) if name != "manifest.json"
    }
    assert manifest["edition"]["previous"]["digest"] == sha256(master / "v0002/manifest.json")
    assert manifest["edition"]["evidence_digest"] == sha256(version / "results.json")
    assert manifest["data"] == evidence_of().results[0].digest
    assert manifest["models"] == {"m": "a" * 64}
    assert manifest["edition"]["libraries"]["pandas"] == pd.__version__


def test_evidence_and_tables_do_not_depend_on_the_version_or_the_date(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000000000")
    first = contents(published(tmp_path))
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    second = contents(published(tmp_path))
    assert {name for name in first if first[name] != second[name]} == {"manifest.json", "report.html"}
    assert b"2001-09-09" in first["manifest.json"]
    assert b"2023-11-14" in second["report.html"]


def test_an_unreadable_fixed_date_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "yesterday")
    with pytest.raises(InputError, match="SOURCE_DATE_EPOCH"):
        published(tmp_path)


def test_a_stored_model_stays_inside_the_version_and_is_checked_when_opened(archive):
    version = open_version(archive / "v0001")
    file = version.model_file("../my glm")
    assert file.parent == archive / "v0001/models"
    assert version.model_file("m") is None
    file.write_text("{}")
    with pytest.raises(InputError, match="changed since it was sealed"):
        version.model_file("../my glm")


def test_numbers_count_on_from_the_highest_past_four_digits(archive):
    (archive / "v9999").mkdir()
    (archive / "v0004 copy").mkdir()
    assert published(archive).name == "v10000"
    assert latest_version(archive).name == "v10000"


def test_a_damaged_predecessor_stops_no_run_and_is_not_compared_with(archive):
    (archive / "v0003/results.json").write_text("{}")
    version = published(archive)
    assert "could not be compared with v0003" in (version / "report.html").read_text()
    assert verify(version).problems == []


def test_template_overrides_change_the_digest_of_the_templates(master, tmp_path):
    plain = open_version(published(tmp_path)).info.templates_digest
    assert plain != open_version(master / "v0001").info.templates_digest


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_tables_keep_every_bit(values):
    table = pd.DataFrame({"number": values, "mixed": pd.Series(values, dtype=object)})
    rows = list(csv.reader(io.StringIO(to_csv(table).decode())))[1:]
    assert [[float(cell) for cell in row] for row in rows] == [[value, value] for value in values]


def test_text_cannot_run_as_a_formula_or_start_a_row():
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"]
    harmless = ["-1.5", "é漢", "a\r=1", 'say "a,b"']
    table = pd.DataFrame({"=name": [*formulas, *harmless], "value": np.nan})
    rows = list(csv.reader(io.StringIO(to_csv(table).decode(), newline="")))
    assert [row[0] for row in rows] == ["'=name", *("'" + text for text in formulas), *harmless]
    assert {row[1] for row in rows[1:]} == {""}
