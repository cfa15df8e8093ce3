"""What the browser's page gains, on pages and results that are made by hand."""

import io
import re
import zipfile
from base64 import b64decode

import pandas as pd

from tests.archives import evidence_of
from tests.browser import as_printed, chromium, opened, tables
from tests.studies import render_sections
from xaireport.evidence.effects import Curves, Effect, Grid, Units
from xaireport.evidence.shap import ShapBasis, ShapPoints, ShapSummary
from xaireport.render.chart_numbers import chart_numbers
from xaireport.render.csv_files import named_files
from xaireport.render.environment import environment
from xaireport.render.pictures import Order, Pictures
from xaireport.render.screen import for_screen
from xaireport.sentences.tables import extremes


def along(result_type, feature, labels=("=1+1", "<b>{0}"), **fields):
    grid = Grid(feature=feature, kind="categorical", points=(0, 1), labels=labels)
    return result_type(model="m", sample="train", units=Units(scale="response", link="log"), grid=grid, **fields)


def effect(feature):
    return along(Effect, feature, kind="pd", values=((0.5, 2 / 3),), weights=((1, 2),), rows=30)


def ordered(*arguments, **options):
    pictures = Pictures()
    pictures.order("any.figure", arguments, options, ())
    return pictures.orders


def test_a_chart_lists_the_chosen_rows_of_its_results_and_no_single_rows_curve():
    curves = along(Curves, "age", lines=pd.DataFrame({"0": [7.0], "1": [8.0]}), weights=(0.37,), row_of=(0,))
    (order,) = ordered([effect("age"), curves], more={"key": effect("zone")}, features=["age"]).values()
    (table,) = chart_numbers(order).values()
    assert table[["feature", "value"]].to_numpy().tolist() == [["age", 0.5], ["age", 2 / 3]]


def test_a_dependence_plots_dots_are_summed_up_by_value():
    points = ShapPoints(feature="zone", kind="categorical", levels=("a", "b"), x=(0, 0, 1), shap=(0.1, 0.3, -1))
    basis = ShapBasis(means="structure", scale="link", link="log", baseline=0)
    summary = ShapSummary(model="m", basis=basis, rows=3, table=pd.DataFrame(), points=(points,))
    (table,) = chart_numbers(Order("shap.dependence", (summary,), {}, ())).values()
    rows = table[["value", "dots", "mean_shap", "highest"]].to_numpy().tolist()
    assert rows == [["a", 2, 0.2, 0.3], ["b", 1, -1, -1]]


def test_rows_can_take_the_place_of_the_results_and_do_not_reach_the_figure():
    (order,) = ordered(effect("age"), numbers=[{"a": 1}], numbered=False).values()
    assert chart_numbers(order)["numbers"].to_dict("records") == [{"a": 1}]
    assert not order.options


def test_users_text_stays_text_under_a_chart_and_in_its_csv():
    orders = ordered(effect("age"))
    page = for_screen(f'<figure><img src="picture:{next(iter(orders))}"></figure>', "", {}, orders)
    assert "&lt;b&gt;{0}" in page
    assert "<b>" not in page
    assert b"'=1+1,0.5" in b64decode(re.search(r"text/csv;base64,([^\"]+)", page)[1])


def test_only_a_remark_names_a_stored_table_and_a_large_one_is_zipped():
    source = "<table><tr><td>findings.csv</td></tr></table>"
    page = source + '<p class="note">See performance.csv, or tables/performance.csv; not other.csv.</p>'
    assert list(named_files(page, evidence_of())) == ["performance.csv"]
    large = b"1,2\r\n" * 200_000
    usable = for_screen(page, "", {"performance.csv": large}, {})
    (packed,) = re.findall(r"base64,([^\"]+)", usable)
    assert zipfile.ZipFile(io.BytesIO(b64decode(packed))).read("performance.csv") == large
    assert source in usable
    assert 'href="#file-performance.csv"' in usable


def test_a_users_wide_table_scrolls_with_a_cue_and_prints_whole(tmp_path):
    sheets = {
        name: environment().get_template(f"style/{name}.css").render(accent="#17476b")
        for name in ("common", "screen", "controls")
    }
    headings, cells = '<th class="n">Exposure</th>' * 12, '<td class="n">−1,234,567.89</td>' * 12
    table = f"<table><thead><tr><th>Zone</th>{headings}</tr></thead><tr><td>Coast</td>{cells}</tr></table>"
    frame = f"<!DOCTYPE html><meta charset=utf-8><style>{sheets['common']}{sheets['screen']}</style></head>"
    page = for_screen(f"{frame}<main>{table}</main>", sheets["controls"], {}, {})
    (tmp_path / "page.html").write_text(page, encoding="utf-8")
    with chromium() as browser:
        phone = opened(browser, tmp_path / "page.html", 390)
        assert [(each["hides"], each["cued"]) for each in tables(phone)] == [(True, True)]
        assert [each["hides"] for each in tables(as_printed(phone))] == [False]


def test_a_chart_is_described_by_its_extremes():
    rows = [{"zone": "a", "share": 0.7}, {"zone": "b", "share": None}, {"zone": "c", "share": 0.3}]
    assert extremes(rows, "share", "zone", as_percent=True) == "From 30.0% (c) to 70.0% (a)."


def test_page_ones_findings_reflow_on_a_phone_however_short_they_are():
    page = for_screen(render_sections(evidence_of(statuses={"overfit": "warn"}), "decision"), "", {}, {})
    assert re.search(r'<table class="attention[^>]* data-prose', page)
    assert 'data-label="Owner"' in page
