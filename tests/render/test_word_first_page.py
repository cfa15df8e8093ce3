"""Page one of the Word file gives way to the firm's page."""

import docx
import pytest
from docx.shared import Inches

from tests.render.test_word import opened, png, saved
from xaireport.render.look import data_uri


def front(lines, margin=1.0):
    house = docx.Document()
    house.sections[0].top_margin = house.sections[0].bottom_margin = Inches(margin)
    chart = f'<figure><img src="{data_uri("image/png", png())}" alt="Chart"></figure>'
    rows = "<tr><td>A finding</td></tr>" * lines
    return opened(f'<section class="front">{chart}<table>{rows}</table></section><p>Later</p>', saved(house))


def size(document):
    return document.tables[0].cell(0, 0).paragraphs[0].runs[0].font.size


def test_a_page_that_is_too_long_shrinks_until_its_rows_fit_and_later_pages_do_not():
    roomy, tight = front(40, margin=0.5), front(40, margin=1.5)
    assert size(roomy) is None and 7 <= size(tight).pt < 9
    chart = tight.inline_shapes[0]
    assert chart.height < roomy.inline_shapes[0].height and chart.width == pytest.approx(2 * chart.height)
    spacing = tight.tables[0].cell(0, 0).paragraphs[0].paragraph_format
    row = 1.2 * size(tight).pt + spacing.space_before.pt + spacing.space_after.pt
    assert 40 * row + chart.height.pt < 8 * 72
    assert tight.paragraphs[-1].runs[0].font.size is None


def test_what_cannot_fit_in_readable_type_is_left_alone():
    assert size(front(120)) is None
