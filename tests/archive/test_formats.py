"""The Word file and the workbook as parts of a version, and a period's links to the other reports."""

import io
import re
import shutil
from urllib.parse import unquote

import docx
import pandas as pd
import pytest

from tests.archive.make_fixture import FIXTURES
from tests.archives import BriefComposer, command, contents, evidence_of
from tests.pages import visible_text
from xaireport.archive.related import related_reports
from xaireport.archive.stored import open_version
from xaireport.archive.verification import verify
from xaireport.archive.versions import publish
from xaireport.paths import Confines
from xaireport.render.overrides import read_word_template
from xaireport.render.pictures import Pictures

STORED = FIXTURES / "format-1/motor"


def with_template(folder):
    house = docx.Document()
    house.sections[0].header.paragraphs[0].text = "Model risk"
    house.save(folder / "house.docx")
    composer = BriefComposer(Pictures())
    composer.word_template = read_word_template("house.docx", Confines(folder))
    return composer


def test_both_files_are_sealed_and_the_same_bytes_each_time(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1900000000")
    composer = with_template(tmp_path)
    first, second = (publish(tmp_path / name, evidence_of(), ["docx", "xlsx"], composer, {}) for name in "ab")
    assert contents(first) == contents(second)
    for lock in ("~$report.docx", ".~lock.tables.xlsx#"):
        (first / lock).write_bytes(b"open in an office program")
    assert not verify(first).problems
    (first / "~$report.docx").write_bytes((first / "report.docx").read_bytes())
    assert verify(first).problems == ["~$report.docx was added."]
    for name in ("report.docx", "tables.xlsx", "templates/word-template.docx"):
        (first / name).write_bytes((first / name).read_bytes() + b" ")
        assert f"{name} has changed." in verify(first).problems


def test_render_takes_the_word_template_from_the_version(tmp_path):
    version = publish(tmp_path / "motor", evidence_of(), ["xlsx"], with_template(tmp_path), {})
    (tmp_path / "house.docx").unlink()
    status, printed = command("render", version, "--to", tmp_path / "copy", "--format", "docx")
    assert status == 0, printed
    assert docx.Document(tmp_path / "copy/report.docx").sections[0].header.paragraphs[0].text == "Model risk"


def test_check_refuses_a_damaged_template_before_it_reads_the_data(tmp_path):
    (tmp_path / "house.dotx").write_bytes(b"PK\x03\x04")
    (tmp_path / "audit.toml").write_text(
        '[report]\nid = "a"\nword_template = "house.dotx"\n[data]\npath = "absent.csv"\ntarget = "y"\n'
    )
    status, printed = command("check", tmp_path / "audit.toml")
    assert status == 2
    assert 'The Word template "house.dotx" cannot be read' in printed


@pytest.fixture(scope="module")
def period(tmp_path_factory):
    """A period of format 1, rendered beside its reports, among which is another period."""
    project = tmp_path_factory.mktemp("project")
    periods = shutil.copytree(STORED, project / "reports/motor") / "monitoring"
    shutil.copytree(periods / "2030-Q1", periods / "2029 Q4")
    status, printed = command(
        "render", periods / "2030-Q1/v0001", "--to", project / "copy", "--format", "html,docx,xlsx"
    )
    assert status == 0, printed
    return project / "copy"


def test_the_workbook_of_a_stored_version_holds_its_tables(period):
    sheets = pd.read_excel(period / "tables.xlsx", None, engine="openpyxl")
    tables = open_version(STORED / "monitoring/2030-Q1/v0001").evidence.tables()
    assert list(sheets) == ["Contents", *tables]
    for name, table in tables.items():
        numbers = table.select_dtypes("number")
        assert list(sheets[name]) == list(table)
        pd.testing.assert_frame_equal(sheets[name][list(numbers)], numbers, check_dtype=False, rtol=1e-14)


def test_the_word_file_has_every_word_and_picture_of_the_page(period):
    page = (period / "report.html").read_text(encoding="utf-8").partition("<main>")[2]
    shown = visible_text(re.sub(r"(?s)<(nav|details)\b.*?</\1>", "", page))
    document = docx.Document(io.BytesIO((period / "report.docx").read_bytes()))
    letters = iter("".join(document.element.xpath("//w:t/text()")))
    assert all(letter in letters for letter in "".join(shown.replace("tables/", "").split()))
    assert len(document.inline_shapes) == page.count("<img") > 2


def test_a_period_links_to_its_audit_and_the_other_periods(period):
    links = re.findall(r'<a href="(\.\./[^"]+)">([^<]+)', (period / "report.html").read_text(encoding="utf-8"))
    assert [title for _, title in links] == ["The audit, v0001", "Period 2029 Q4, v0001"]
    assert all((period / unquote(address)).is_file() for address, _ in links)


def test_a_copy_far_from_its_reports_does_not_give_away_the_way_there(tmp_path):
    version = open_version(STORED / "monitoring/2030-Q1/v0001")
    assert related_reports(version.evidence, version.path.parent, version.path)
    assert not related_reports(version.evidence, version.path.parent, tmp_path)
