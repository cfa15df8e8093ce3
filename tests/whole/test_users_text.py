"""One audit of a table whose every name is hostile, and whose every secret can be searched for."""

import csv
import getpass
import re
import socket
import subprocess

import numpy as np
import pytest

from tests.pages import assert_reads_well, visible_text
from tests.samples import portfolio
from xaireport import audit

NAMES = {
    "age": "<script>alert(1)</script>",
    "power": "{{ 7*191 }} + a:b",
    "density": "=SUM(A1) $x^2$",
    "region": "Région `地区`",
    "fuel": "../καύσιμο",
}
LEVELS = {"city": "=cmd|' /C calc'!A0", "coast": "$10k-$20k", "hills": "Москва", "plain": "北京 <b>"}
IMAGE = '<img src="logo.png"> ![x](logo.png) [y](javascript:alert(1)) {% raw %}'


@pytest.fixture(scope="module")
def version(tmp_path_factory):
    folder, book = tmp_path_factory.mktemp("private-folder"), portfolio(3000)
    book = book.assign(
        region=book["region"].map(LEVELS),
        policy=[f"SECRET-ID-{i}" for i in book.index],
        customer="SECRET-CUSTOMER-" + book["customer"].astype(str),
        secret_unused="SECRET-UNUSED",
        religion=np.where(book.index < 3, "SECRET-RARE", np.where(book.index % 2, "a", "b")),
    )
    book.rename(columns=NAMES).to_csv(folder / "book.csv", index=False)
    report = audit(
        data=folder / "book.csv",
        target="claims",
        exposure="exposure",
        features=list(NAMES.values()),
        id="policy",
        protected=["religion"],
        split={"group": "customer"},
        models={"../<i>m</i>": {"fit": "lightgbm"}, "=glm": {"fit": "glm"}},
        title="</title><script>x</script> {{ 7*191 }}",
        card={"purpose": IMAGE, "owner": "</td><script>y</script>", "limitations": IMAGE},
    )
    assert not [each for each in report.evidence.skipped if each.broke]
    return report.save(folder / "reports")


def pdf_text(version):
    return subprocess.check_output(["pdftotext", version / "report.pdf", "-"], encoding="utf-8")


def test_text_stays_text_in_the_html(version):
    page = (version / "report.html").read_text(encoding="utf-8")
    assert_reads_well(page)
    assert not re.search(r'<script|<i>m|src="(?!data:)|href="(?!#|data:)', page)
    assert all(name in visible_text(page) for name in NAMES.values())


def test_text_stays_text_in_the_pdf(version):
    text = " ".join(pdf_text(version).split())
    assert all(word in text for word in ("{{ 7*191 }}", "$x^2$", "καύσιμο", "Москва", "地区", "<script>"))


def test_no_cell_of_a_table_is_a_formula_and_no_file_strays(version):
    for path in (version / "tables").iterdir():
        with path.open(encoding="utf-8-sig", newline="") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "@"))], path.name
    assert {path.name for path in version.parents[2].iterdir()} == {"book.csv", "reports"}
    assert {path.parent.name for path in version.rglob("*") if path.is_file()} == {"v0001", "tables", "models"}


def test_no_output_holds_an_id_an_unused_column_a_rare_group_or_the_machine(version):
    texts = {
        path.name: path.read_text("utf-8")
        for path in version.rglob("*")
        if path.is_file() and path.suffix != ".pdf"
    }
    texts["report.html"] = re.sub(r"base64,[\w+/=]+", "", texts["report.html"])
    private = ["SECRET", "secret_unused", "private-folder", f"/{getpass.getuser()}", f'"{socket.gethostname()}"']
    for name, text in {**texts, "report.pdf": pdf_text(version)}.items():
        assert not [word for word in private if word in text], name


def test_the_pdf_carries_the_evidence_and_no_model(version):
    listed = subprocess.check_output(["pdfdetach", "-list", version / "report.pdf"], text=True)
    names = {line.partition(": ")[2] for line in listed.splitlines()[1:]}
    assert names - {path.name for path in (version / "tables").iterdir()} == {"results.json"}
