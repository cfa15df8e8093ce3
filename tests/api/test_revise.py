"""New words on stored numbers."""

import json
import shutil

import pytest

from tests.archive.make_fixture import FIXTURES
from tests.archives import command, published
from tests.pages import assert_reads_well, visible_text
from tests.samples import portfolio
from xaireport import InputError, audit, monitor, revise
from xaireport.archive.stored import open_version
from xaireport.render import pictures
from xaireport.sentences.brief import since_last

SETTINGS = """
[report]
id = "a"
outline = ["decision", "card", "performance", "findings", "changes", "regulatory"]
[data]
path = "first/book.csv"
target = "frequency"
weight = "exposure"
family = "poisson"
features = ["age", "fuel"]
[split]
column = "split"
[models]
glm.fit = "glm"
tariff.predictions = "tariff"
[analysis]
add_challengers = false
skip = ["importance", "effects", "interactions", "surrogate", "shap", "glm", "design"]
"""
WORDS = """
[card]
rating = "Amber"
owner = "Pricing"
[data.columns.age]
description = "In years"
[findings.V-1]
title = "No fallback"
severity = "high"
due = 2001-01-31
[sections.scope]
title = "Scope"
text = "All of it."
"""
REWORDED = (
    SETTINGS.replace('"card",', '"scope", "card",').replace("[data]", 'frameworks = ["asop-56"]\n[data]') + WORDS
)


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audited")
    (folder / "first").mkdir()
    portfolio(600).assign(tariff=0.2).to_csv(folder / "first/book.csv", index=False)
    (folder / "audit.toml").write_text(SETTINGS)
    audit(folder / "audit.toml").save(formats=["html"])
    return folder


@pytest.fixture
def spec(audited, tmp_path):
    """The settings beside their first version, and without their data."""
    shutil.copytree(audited / "reports", tmp_path / "reports")
    (tmp_path / "audit.toml").write_text(REWORDED)
    return tmp_path / "audit.toml"


def text_of(version):
    assert_reads_well(page := (version / "report.html").read_text(encoding="utf-8"))
    return visible_text(page)


def test_a_revision_holds_what_a_run_would_and_draws_nothing(audited, spec, monkeypatch):
    monkeypatch.setattr(pictures, "_draw", None)
    second = revise(spec, formats="html")
    (audited / "again.toml").write_text(REWORDED)
    assert (second / "results.json").read_bytes() == audit(audited / "again.toml").evidence.to_json()
    assert (second / "models/1-glm.json").read_bytes() == (second.parent / "v0001/models/1-glm.json").read_bytes()
    spec.write_text(REWORDED.replace("[findings.V-1]", "[findings.V-2]"))
    status, printed = command("revise", spec, "--format", "html")
    assert (status, "Its numbers are those of v0001" in printed) == (0, True)
    text = text_of(third := second.with_name("v0003"))
    for words in ("those of v0001", "1 opened and 1 removed while open", "2001-01-31 Overdue", "for v0003 without"):
        assert words in text
    assert command("verify", third)[0] == 0
    assert "2 high; 2 OVERDUE" in command("list", spec.parent / "reports")[1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('id = "a"', 'id = "a"\nseed = 1', "report.seed was not set in v0001, and is now 1"),
        ('"age", "fuel"', '"age"', "data.features was"),
        ("[card]", "[thresholds]\noverfit = 0.9\n[card]", "thresholds.overfit.warn"),
        ('description = "In years"', "max = 50", "data.columns.age.max"),
        ('description = "In years"', 'label = "fuel"', "is the name of another feature"),
        ("first/book", "second/book", "data.path leads into another folder"),
        (
            'glm.fit = "glm"\ntariff.predictions = "tariff"',
            'tariff.predictions = "tariff"\nglm.fit = "glm"',
            "order",
        ),
        ('id = "a"', 'id = "b"', "There is no version"),
        ('"scope", ', "", "would not be printed"),
    ],
)
def test_a_setting_that_affects_the_numbers_is_refused(spec, old, new, cause):
    spec.write_text(REWORDED.replace(old, new))
    with pytest.raises(InputError, match=cause):
        revise(spec, formats=["html"])
    assert not (spec.parent / "reports/a/v0002").exists()


def test_edited_numbers_are_not_sealed_anew(spec):
    results = spec.parent / "reports/a/v0001/results.json"
    results.write_bytes(results.read_bytes().replace(b'"rows_read":600', b'"rows_read":601'))
    with pytest.raises(InputError, match="has changed since it was sealed"):
        revise(spec, formats=["html"])


def test_a_period_is_revised_too(spec):
    period = monitor(spec, portfolio(300), "May").save(formats=["xlsx"])
    spec.write_text(REWORDED + '[monitoring]\noutline = ["changes"]\ncommentary.verdict = "A new broker."')
    second = revise(spec, period="May", formats=["html"])
    assert (second.parent, "A new broker." in text_of(second)) == (period.parent, True)
    assert "those of v0001" in text_of(second).partition("Sign-off")[0]
    assert (second / "tables/drift.csv").read_bytes() == (period / "tables/drift.csv").read_bytes()


def test_a_version_of_the_first_release_is_revised_from_keywords(tmp_path):
    first = shutil.copytree(FIXTURES / "format-1/motor", tmp_path / "motor") / "v0001"
    second = revise(
        first, card={"rating": "Green"}, outline=["card"], commentary={"performance": ""}, formats=["html", "xlsx"]
    )
    assert "Green" in text_of(second)
    stored, again = (json.loads((each / "manifest.json").read_bytes())["files"] for each in (first, second))
    assert {name for name in stored if name.startswith("models/") and stored[name] != again[name]} == set()
    assert stored["tables/performance.csv"] == again["tables/performance.csv"]
    assert (open_version(second).info.numbers_from.version, command("verify", second)[0]) == (1, 0)
    with pytest.raises(InputError, match="Only the latest"):
        revise(first, formats=["html"])


def test_page_one_of_a_revision_names_a_new_rating_and_what_the_run_had_changed(tmp_path):
    shutil.copytree(FIXTURES / "format-1/motor", tmp_path / "motor")
    stored = open_version(max((tmp_path / "motor").glob("v*")))
    results = [each for each in stored.evidence.results if getattr(each, "sample", None) != "train"]
    run = published(tmp_path / "motor", stored.evidence.model_copy(update={"results": tuple(results)}))
    amber = revise(run, card={"rating": "Amber"}, outline=["card"], commentary={"performance": ""}, formats="xlsx")
    said = since_last(open_version(revise(amber, card={"rating": "Red"}, formats="xlsx")).info)
    assert "The rating moved from Amber to Red." in said
    assert f"From {stored.info.label} to {run.name}, " in said and said.endswith("performance figures moved.")
