import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.fields import enumerate_sig_fields

from tests.archives import evidence_of, published
from xaireport.errors import InputError
from xaireport.evidence.document import Look
from xaireport.evidence.governance import ROLES
from xaireport.render.look import data_uri
from xaireport.render.pdf import to_pdf


def page(body):
    return f"<html><head></head><body>{body}</body></html>"


def palette_png():
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (31, 57, 3), dtype=np.uint8)).quantize(200)
    picture.save(stream := io.BytesIO(), "PNG", bits=8)
    return stream.getvalue()


@pytest.fixture(scope="module")
def version(tmp_path_factory):
    return published(tmp_path_factory.mktemp("pdf"), evidence_of(look=Look(paper="Letter")), ["pdf"])


@pytest.fixture(scope="module")
def reader(version):
    return PdfFileReader(io.BytesIO((version / "report.pdf").read_bytes()))


def test_it_declares_pdf_a_3u_and_attaches_the_evidence_alone(version, reader):
    assert b'part="3"' in reader.root["/Metadata"].data
    assert b'conformance="U"' in reader.root["/Metadata"].data
    _, attached = reader.root["/Names"]["/EmbeddedFiles"]["/Names"]
    assert attached.get_object()["/EF"]["/F"].data == (version / "results.json").read_bytes()


def test_each_role_has_an_empty_visible_field_on_page_one_of_the_chosen_paper(reader):
    first = reader.root["/Pages"]["/Kids"][0].get_object()
    assert [float(each) for each in first["/MediaBox"]] == [0, 0, 612, 792]
    fields = {name: field.get_object() for name, _, field in enumerate_sig_fields(reader, filled_status=False)}
    assert tuple(fields) == ROLES
    for field in fields.values():
        left, bottom, right, top = map(float, field["/Rect"])
        assert field["/P"] is first
        assert 0 < left < right - 100 < 512
        assert 0 < bottom < top - 40 < 752


@pytest.mark.skipif(not shutil.which("pdfimages"), reason="needs poppler")
def test_a_palette_figure_keeps_every_pixel_and_is_not_smoothed(tmp_path):
    (tmp_path / "a.pdf").write_bytes(to_pdf(page(f'<img src="{data_uri("image/png", palette_png())}">')))
    assert b"/Interpolate false" in (tmp_path / "a.pdf").read_bytes()
    subprocess.run(["pdfimages", "-png", tmp_path / "a.pdf", tmp_path / "out"], check=True)
    found, given = Image.open(tmp_path / "out-000.png"), Image.open(io.BytesIO(palette_png()))
    np.testing.assert_array_equal(found.convert("RGB"), given.convert("RGB"))


def test_a_figure_that_cannot_be_shown_is_an_error():
    for address in (data_uri("image/png", b"not a picture"), "logo.png"):
        with pytest.raises(InputError, match="would be incomplete"):
            to_pdf(page(f'<img src="{address}">'))


def test_a_file_is_not_fetched(tmp_path):
    (tmp_path / "a.png").write_bytes(palette_png())
    with pytest.raises(InputError, match="Error fetching"):
        to_pdf(page(f'<img src="{(tmp_path / "a.png").as_uri()}">'))


def test_a_dead_link_is_only_a_warning(caplog):
    style = "<style>a::after { content: target-counter(attr(href), page) }</style>"
    assert to_pdf(page(f'{style}<a href="#nowhere">see</a>')).startswith(b"%PDF")
    assert "leads nowhere" in caplog.text


def test_a_fixed_date_gives_the_same_bytes_in_another_process(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    here = published(tmp_path / "here", formats=["html", "pdf"])
    program = (
        "import sys, pathlib, tests.archives as a; a.published(pathlib.Path(sys.argv[1]), None, ['html', 'pdf'])"
    )
    elsewhere = {**os.environ, "PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"}
    subprocess.run(
        [sys.executable, "-c", program, tmp_path], cwd=Path(__file__).parents[2], env=elsewhere, check=True
    )
    assert (here / "manifest.json").read_text() == (tmp_path / "v0001/manifest.json").read_text()
