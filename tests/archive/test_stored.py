"""Versions that earlier releases wrote. If a test here fails, mend the reader and leave the fixture alone."""

import io
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tests.archive.make_fixture import FIXTURES, policies
from tests.archives import command, evidence_of, published
from xaireport import monitor
from xaireport.archive.stored import open_version
from xaireport.evidence.document import FORMAT_VERSION
from xaireport.evidence.monitoring import Decision
from xaireport.pipeline.steps.regulatory import ITEMS
from xaireport.render.csv_files import table_files

WITHOUT_MODELLING = """
import sys
sys.modules.update(dict.fromkeys(["lightgbm", "glum", "sklearn", "numba"]))
from xaireport.cli.main import main
main()
"""


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request):
    return FIXTURES / f"format-{request.param}/motor/v0001"


def test_it_verifies_with_its_signature(stored):
    status, printed = command(
        "verify", stored, "--trust", stored.parents[1] / "validator.pem", "--require", "validator"
    )
    assert status == 0, printed


@pytest.mark.parametrize("folder", ["v0001", "monitoring/2030-Q1/v0001"])
def test_its_evidence_still_gives_its_tables(stored, folder):
    version = open_version(stored.parent / folder)
    tables = {f"tables/{name}": content for name, content in table_files(version.evidence).items()}
    for name in version.manifest.files:
        if name.startswith("tables/"):
            then, now = (pd.read_csv(io.BytesIO(content)) for content in (version.read(name), tables[name]))
            pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-12, obj=name)


def test_it_renders_where_no_modelling_library_can_be_imported(stored, tmp_path, monkeypatch):
    # The processes that draw the figures are kept from lightgbm too.
    (tmp_path / "lightgbm.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    words = [sys.executable, "-c", WITHOUT_MODELLING, "render", stored, "--to", tmp_path / "again"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    html = (tmp_path / "again/report.html").read_text(encoding="utf-8")
    assert "A <em>stored</em> example." in html
    assert html.count("<figure") >= 10
    evidence = open_version(stored).evidence
    indexed = {item.pointer(evidence).anchor for item in ITEMS.values() if item.held(evidence)}
    assert indexed >= {"calibration", "ranking", "comparison", "importance", "effects", "interactions", "surrogate"}
    assert {*indexed, *re.findall(r'href="#([^"]+)"', html)} <= set(re.findall(r' id="([^"]+)"', html))
    assert (tmp_path / "again/report.pdf").stat().st_size > 100_000


def test_it_can_be_compared_with_a_new_version(stored, tmp_path):
    assert "the same to the byte" in command("diff", stored, stored)[1]
    status, printed = command("diff", stored, published(tmp_path, evidence_of()))
    assert status == 0
    assert "Model under review: boosted -> m" in printed


def test_its_monitoring_report_verifies_renders_and_is_listed(stored, tmp_path):
    period = stored.parent / "monitoring/2030-Q1/v0001"
    assert command("verify", period)[0] == 0
    assert command("render", period, "--to", tmp_path, "--format", "html")[0] == 0
    assert 'id="signature-validator"' in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"2030-Q1: {open_version(period).evidence.verdict}" in command("list", stored.parents[1])[1]


def test_it_serves_as_a_baseline_and_its_period_can_be_compared_with_a_new_one(stored, tmp_path):
    version = shutil.copytree(stored.parent, tmp_path / "motor") / "v0001"
    periods = version.parent / "monitoring/2030-Q1"
    then, again = open_version(periods / "v0001").evidence, monitor(version, policies(5), "2030-Q1")
    before, now = (each.find(Decision).point for each in (then, again.evidence))
    assert (now.level.value, now.ranking.value, now.ranking.expected) == pytest.approx(
        (before.level.value, before.ranking.value, before.ranking.expected)
    )
    assert again.save(formats=["html"]) == periods / "v0002"
    assert command("diff", periods / "v0001", periods / "v0002")[0] == 0
    doubled = monitor(version, policies(6).eval("claims = 2 * claims"), "2030-Q2")
    assert (doubled.verdict, len(doubled.tables["trend"])) == ("recalibrate", 2)
