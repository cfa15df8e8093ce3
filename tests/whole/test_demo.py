"""The demo's document, as a reader meets it."""

import re
import subprocess

from PIL import Image

from tests.pages import assert_reads_well


def test_the_html_reads_well(demo_version):
    assert_reads_well((demo_version / "report.html").read_text(encoding="utf-8"))


def test_page_one_holds_the_decision_and_no_page_is_nearly_empty(demo_version):
    text = subprocess.check_output(["pdftotext", "-layout", demo_version / "report.pdf", "-"], encoding="utf-8")
    pages = text.split("\f")[:-1]
    assert all(words in pages[0] for words in ("v0001", "Amber", "What drives it", "The data is more", "Approver"))
    assert "Contents" in pages[1]
    assert all(f"Page {number} of {len(pages)}" in page for number, page in enumerate(pages, 1))
    assert min(len(re.findall(r"\w+", page)) for page in pages[:-1]) > 30


def test_no_page_is_left_half_empty(demo_version, tmp_path):
    subprocess.run(["pdftoppm", "-r", "15", "-gray", demo_version / "report.pdf", tmp_path / "page"], check=True)
    for path in sorted(tmp_path.iterdir())[2:-1]:
        with Image.open(path) as page:
            lower_half = page.crop((0, round(0.55 * page.height), page.width, round(0.93 * page.height)))
            assert lower_half.getextrema()[0] < 250, path.name
