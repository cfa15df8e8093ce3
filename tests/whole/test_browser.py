"""The demo's HTML, as a reviewer uses it."""

import csv
import io
import math
import re
from base64 import b64decode

import pandas as pd
import pytest

from tests.browser import as_printed, chromium, opened, tables

_NUMBERS = """() => [...document.querySelectorAll(".numbers table")].map(table => ({
    link: table.parentElement.previousElementSibling.querySelector("a").href,
    rows: [...table.rows].map(row => [...row.cells].map(cell => cell.textContent)),
}))"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def desk(browser, demo_version):
    return opened(browser, demo_version / "report.html")


@pytest.fixture
def phone(desk):
    """The same page made narrow, since loading it takes longer than any test."""
    size = desk.viewport_size
    desk.set_viewport_size({"width": 390, "height": 800})
    yield desk
    desk.evaluate("document.querySelectorAll('details').forEach(each => each.open = false)")
    desk.emulate_media(media="screen")
    desk.set_viewport_size(size)


def count(page, selector):
    """The browser's own search, which is far quicker than Playwright's on so large a page."""
    return page.evaluate("selector => document.querySelectorAll(selector).length", selector)


def saved(page, link):
    with page.expect_download() as download:
        link.click()
    return download.value.path().read_bytes()


def as_number(text):
    plain = text.replace(",", "").translate(str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789"))
    return float(plain.replace(" × 10", "e").replace("∞", "inf"))


def test_the_page_loads_nothing_and_runs_nothing(browser, demo_version):
    address, requests, complaints = (demo_version / "report.html").as_uri(), [], []
    page = browser.new_context(offline=True).new_page()
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(address)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.scripts.length") == 0
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert not complaints


def test_every_link_has_a_target(desk):
    addresses = desk.evaluate("[...document.links].map(link => link.getAttribute('href'))")
    ids = desk.evaluate("[...document.querySelectorAll('[id]')].map(each => '#' + each.id)")
    assert len(addresses) > 50
    assert not {each for each in addresses if not each.startswith(("data:", "https:"))} - set(ids)


def test_every_chart_has_numbers_that_equal_its_csv(desk):
    assert count(desk, "figure:not(.own)") == count(desk, "figure:has(.numbers table)") > 15
    for each in desk.evaluate(_NUMBERS):
        stored = list(csv.reader(io.StringIO(b64decode(each["link"].partition(",")[2]).decode())))
        assert len(each["rows"]) == min(len(stored), 501)
        for shown_row, stored_row in zip(each["rows"], stored, strict=False):
            for shown, cell in zip(shown_row, stored_row, strict=True):
                assert shown == cell.removeprefix("'") or math.isclose(
                    as_number(shown), float(cell), rel_tol=5.1e-6
                )


def test_a_charts_csv_holds_rows_of_the_sealed_table(desk, demo_version):
    figure = desk.locator("xpath=//figure[.//a[contains(@download, '-lorenz.csv')]]").last
    assert not figure.locator("table").first.is_visible()
    figure.locator("summary").click()
    downloaded = pd.read_csv(io.BytesIO(saved(desk, figure.locator("a[download$='-lorenz.csv']"))))
    sealed = pd.read_csv(demo_version / "tables/lorenz.csv")
    pd.testing.assert_frame_equal(downloaded, sealed[downloaded.columns], check_exact=True)


def test_each_table_file_that_the_text_names_is_in_the_page(desk, demo_version):
    sealed = {path.name for path in (demo_version / "tables").iterdir()}
    named = sealed & set(re.findall(r"\w+\.csv", desk.inner_text("main")))
    assert named
    for name in named:
        assert saved(desk, desk.locator(f"a[download='{name}']")) == (demo_version / "tables" / name).read_bytes()


def test_tables_have_captions_and_row_headers(desk):
    assert count(desk, ".table") == count(desk, ".table:has(table > caption)") > 15
    assert not count(desk, ".table tbody tr:not(:has(> th[scope=row]))")


def test_on_a_phone_a_table_that_hides_a_column_says_so(phone):
    phone.evaluate(
        "document.querySelectorAll('.front details, #performance details').forEach(each => each.open = true)"
    )
    measured = tables(phone)
    assert {each["hides"] for each in measured} == {True, False}
    assert not [each for each in measured if each["hides"] and not each["cued"]]
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390


def test_on_a_phone_charts_enlarge_and_the_contents_are_one_tap_away(phone):
    image = phone.locator("#performance figure img").first
    assert image.bounding_box()["width"] < 390
    image.click()
    assert image.bounding_box()["width"] > 800
    phone.mouse.click(340, 30)
    assert image.bounding_box()["width"] < 390
    phone.click(".to-contents")
    assert abs(phone.locator("#contents").bounding_box()["y"]) < 50
    phone.click('nav a[href="#findings"]')
    assert abs(phone.locator("#findings").bounding_box()["y"]) < 50


def test_in_print_no_column_is_lost_and_fail_is_the_strongest_status(phone):
    page = as_printed(phone)
    assert not [each for each in tables(page) if each["hides"] or each["size"] < 8]
    looks = page.evaluate("""() => ["pass", "warn", "fail"].map(name => {
        const mark = document.querySelector(".status"); mark.className = "status " + name;
        const look = getComputedStyle(mark);
        const lightness = look.color.match(/\\d+/g).reduce((sum, each) => sum + Number(each), 0) / 765;
        return [parseFloat(look.borderTopWidth), Number(look.fontWeight), lightness];
    })""")
    assert [look[:2] for look in looks] == sorted(look[:2] for look in looks)
    assert looks[2][0] > looks[1][0]
    assert max(look[2] for look in looks) < 0.5
