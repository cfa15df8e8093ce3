"""Users' overrides start as copies of released templates, and are sealed into versions, so those must keep working.

If a test here fails, put back the property, filter, macro or figure option that went. Leave the archive alone.
"""

import zipfile
from fnmatch import fnmatch

import pytest

from tests.archive.make_fixture import FIXTURES, policies
from tests.archives import BriefComposer, command
from tests.pages import assert_reads_well, visible_text
from xaireport import audit, monitor
from xaireport.archive.stored import open_version
from xaireport.archive.versions import publish
from xaireport.evidence.findings import Findings
from xaireport.render.composition import Composer
from xaireport.render.pictures import Pictures

RELEASED_WORDS = "The developer cannot"
"""Only the released section on changes has them."""


def released(folder, patterns=("*",)):
    with zipfile.ZipFile(FIXTURES / "templates-format-1.zip") as archive:
        archive.extractall(folder, [name for name in archive.namelist() if any(fnmatch(name, p) for p in patterns)])
    return folder


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """The fresh audit is of a binary target, since the stored one is of counts."""

    def saved(report):
        models = {name: model.stored() for name, model in report.models.items()}
        folder = tmp_path_factory.mktemp("fresh")
        return publish(folder, report.evidence, formats=["html"], composer=BriefComposer(Pictures()), models=models)

    report = audit(
        data=policies(0).eval("claimed = claims > 0"),
        target="claimed",
        family="binomial",
        features=["age", "region", "sex"],
        protected=["sex"],
        split={"column": "split", "group": "customer"},
        models={"boosted": {"fit": "lightgbm"}, "glm": {"fit": "glm"}},
        analysis={"folds": 2, "cutoff": 0.2},
    )
    later = policies(5).eval("claimed = claims > 0")
    later.loc[:999, "region"] = "new"
    fresh, stored = saved(report), FIXTURES / "format-1/motor"
    return {
        "stored audit": stored / "v0001",
        "stored period": stored / "monitoring/2030-Q1/v0001",
        "fresh audit": fresh,
        "fresh period": saved(monitor(fresh, later, "2030-Q1")),
    }


@pytest.fixture(params=["stored audit", "stored period", "fresh audit", "fresh period"])
def version(versions, request):
    return versions[request.param]


def test_the_released_templates_render_with_their_figures(version, tmp_path):
    templates = released(tmp_path / "house")
    status, printed = command("render", version, "--to", tmp_path, "--templates", templates, "--format", "html")
    assert status == 0, printed
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert RELEASED_WORDS in page
    assert 'src="data:image/png' in page
    assert_reads_well(page)


@pytest.mark.parametrize(
    "patterns", [["sections/*", "monitoring/*"], ["parts/*", "macros.html", "section.html", "page.html"]], ids=str
)
def test_released_and_present_templates_can_be_mixed(version, patterns, tmp_path):
    opened, composer = open_version(version), Composer(Pictures(), released(tmp_path, patterns))
    sections = composer.sections(opened.evidence, opened.info)
    page = composer.render("page.html", opened.evidence, opened.info, sections=sections, medium="html", font=str)
    assert (RELEASED_WORDS in page) == ("sections/*" in patterns)
    assert_reads_well(page)


def test_released_templates_show_the_findings_of_checks_whose_code_has_changed(versions, tmp_path):
    opened = open_version(versions["fresh period"])
    sections = Composer(Pictures(), released(tmp_path)).sections(opened.evidence, opened.info)
    text = visible_text("".join(each.body for each in sections if each.key in ("performance", "quality")))
    assert "The data of region needs attention." in text
    for code in ("calibration-loss", "segment-change"):
        assert opened.evidence.find(Findings).of(code)[0].message in text
