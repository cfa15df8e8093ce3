"""Opens a report in Chromium, offline, and measures what a reviewer meets there."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

PAPER = {"width": 703, "height": 1000}
"""A4 within a browser's usual margins."""

_TABLES = """() => [...document.querySelectorAll("table")].filter(table => table.checkVisibility()).map(table => {
    const box = table.closest(".scroll"), cue = box && getComputedStyle(box, "::before");
    const right = Math.max(...[...table.rows].flatMap(row => [...row.cells]).map(cell =>
        cell.getBoundingClientRect().left + cell.scrollWidth));
    const edge = Math.min(innerWidth, box ? box.getBoundingClientRect().right : Infinity);
    return {
        caption: (table.caption || table).textContent.slice(0, 60),
        hides: right > edge + 1.5,
        cued: Boolean(box) && cue.display == "block" && cue.content.includes("Scroll"),
        size: parseFloat(getComputedStyle(table).fontSize),
    };
})"""


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def opened(browser, path, width=1400):
    page = browser.new_context(viewport={"width": width, "height": 800}, offline=True).new_page()
    page.goto(path.as_uri())
    return page


def tables(page):
    """For each visible table: whether it hides a column, whether it says so, and its size of type."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate(_TABLES)


def as_printed(page):
    page.set_viewport_size(PAPER)
    page.emulate_media(media="print")
    return page
