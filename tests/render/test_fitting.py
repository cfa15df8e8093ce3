"""Nothing passes the margin, and no number is broken, as poppler reads the PDF."""

import io
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.archives import evidence_of
from xaireport.archive.versions import draft_version_info
from xaireport.evidence.wording import fixed, number
from xaireport.figures.canvas import canvas, drawing, to_png
from xaireport.figures.labels import row_labels
from xaireport.render.composition import Composer, Section
from xaireport.render.documents import documents
from xaireport.render.pictures import Pictures

MARGIN = 595.3 - 18 / 25.4 * 72


class OneSection(Composer):
    def __init__(self, body):
        super().__init__(Pictures())
        self.body = body

    def sections(self, evidence, version_info, only=None):
        return [Section("decision", "Summary", "", body=self._environment.filters["safe"](self.body))]


def tables(numbers, name):
    cells = "".join(f'<td class="n">{each} to {each}</td>' for each in numbers[:3])
    loose = "".join(f'<td class="name">{each}</td>' for each in numbers)
    return (
        f'<table><tr><th>{name}</th>{cells}</tr></table><table class="fixed"><tr>{loose}</tr></table>'
        f'<table class="fixed"><tr><td><span>formula&nbsp;=</span>&nbsp;{name}</td>{cells}</tr></table>'
        f"<p>{' and '.join(numbers)}, <b>in</b>{name}</p>"
    )


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_at_any_magnitude_and_length_of_name(tmp_path):
    rng, body, written = np.random.default_rng(0), "", []
    for exponent, length in [(-300, 5), (-12, 24), (-7, 60), (3, 400), (10, 20), (14, 130), (200, 25)]:
        numbers = [number(-each * 10.0**exponent, 4) for each in rng.uniform(1, 9, 8)]
        body += tables(numbers, "W" * length)
        written += [(each, 2 + 4 * (position < 3)) for position, each in enumerate(numbers)]
    evidence = evidence_of(title="W" * 300)
    (tmp_path / "a.pdf").write_bytes(
        documents(evidence, draft_version_info(evidence), ["pdf"], OneSection(body))["report.pdf"]
    )

    def poppler(option):
        return subprocess.check_output(["pdftotext", option, tmp_path / "a.pdf", "-"], encoding="utf-8")

    assert max(map(float, re.findall(r'xMax="([\d.]+)"', poppler("-bbox")))) < MARGIN + 2
    lines = poppler("-raw").replace(" ", "")
    assert [lines.count(each.replace(" ", "")) for each, _ in written] == [times for _, times in written]


def test_fixed_decimals_give_way_to_a_power_of_ten():
    assert (fixed(-1.5e300, 2), fixed(999_999_999_999_999)) == ("−1.50 × 10³⁰⁰", "999,999,999,999,999")


def test_a_plot_outside_a_document_reports_missing_glyphs_in_one_line(caplog, recwarn):
    @drawing
    def labelled():
        figure, [panel] = canvas(1.5)
        row_labels(panel, ["\U0010fffa" * 40, "a \U0010fffb"])
        return figure

    labelled().savefig(io.BytesIO())
    assert [record.args for record in caplog.records] == [('"U+10FFFA", "U+10FFFB"',)]
    assert not recwarn.list


def test_a_figure_grows_rather_than_cut_a_label():
    widths = []
    for label in ("1", "1" * 40):
        figure, [panel] = canvas(1.5)
        panel.set_yticks([0.5], [label])
        pixels = np.asarray(Image.open(io.BytesIO(to_png(figure))).convert("L"))
        assert pixels[:, 0].min() == 255
        widths.append(pixels.shape[1])
    assert widths[0] == round(6.85 * 220) < widths[1]
