import pytest

from tests.archives import command, evidence_of, published
from xaireport.archive.changes import changes_between
from xaireport.archive.reproduction import compare
from xaireport.archive.versions import draft_version_info
from xaireport.evidence.governance import Response, WrittenFinding
from xaireport.evidence.inputs import ModelFacts
from xaireport.evidence.version_info import Change
from xaireport.sentences.changes import other_rows


def changes(old, new):
    return changes_between(old, draft_version_info(old), new, draft_version_info(new))


def test_equal_evidence_has_no_changes():
    found = changes(evidence_of(), evidence_of())
    assert found.identical
    assert not (found.inputs or found.figures or found.findings or found.tables)


@pytest.mark.parametrize(
    ("old", "new", "moves"),
    [
        ({"a": "pass"}, {"a": "warn"}, {"a": "opened"}),
        ({"a": "warn"}, {"a": "fail"}, {"a": "worsened"}),
        ({"a": "fail"}, {"a": "warn"}, {"a": "eased"}),
        ({"a": "fail"}, {"a": "pass"}, {"a": "closed"}),
        ({"a": "fail"}, {"a": "not_run"}, {"a": "not confirmed"}),
        ({"a": "pass"}, {"a": "not_run"}, {"a": "changed"}),
        ({"a": "fail"}, {"b": "pass"}, {"a": "not confirmed"}),
        ({"a:x": "warn"}, {"a": "pass"}, {"a:x": "closed"}),
        ({"a:x": "warn"}, {"a": "not_enough_data"}, {"a:x": "not confirmed"}),
        ({"a:x": "warn"}, {"a:y": "warn"}, {"a:x": "closed", "a:y": "opened"}),
    ],
)
def test_a_finding_closes_only_when_its_check_answers(old, new, moves):
    found = changes(evidence_of(statuses=old), evidence_of(statuses=new))
    assert {each.key: each.movement for each in found.findings} == moves


def test_diff_and_the_document_name_data_settings_models_figures_and_findings(tmp_path):
    rival = {"model": "rival", "origin": "built-in", "description": "a GLM"}
    old = evidence_of(ModelFacts(**rival, parameters={"alpha": "0"}), settings={"report": {"seed": 1}})
    new = evidence_of(
        ModelFacts(**rival, parameters={"alpha": "1"}),
        Response(key="proxy", text="Dropped <b>it</b>."),
        settings={"report": {"seed": 2}},
        rows=1200,
        deviance=0.25,
        statuses={"overfit": "warn"},
    )
    versions = published(tmp_path, old), published(tmp_path, new)
    status, printed = command("diff", *versions)
    assert status == 0
    for line in (
        "Rows read: 1,000 -> 1,200",
        "rival: alpha: 0 -> 1",
        "report.seed: 1 -> 2",
        "m, test, deviance: 0.5000000 -> 0.2500000 (−0.25)",
        "overfit opened: pass -> warn",
        "tables/responses.csv",
    ):
        assert line in printed
    assert "gini" not in printed
    html = (versions[1] / "report.html").read_text()
    assert "the data, models and settings changed, and performance figures moved. Findings: 1 opened." in html
    assert all(text in html for text in ("1,200", "report.seed", "0.25000", "Opened", "Dropped &lt;b&gt;it"))


def test_a_change_late_in_a_long_text_is_the_part_shown():
    old, new = Change(what="", old="word " * 99 + "before", new="word " * 99 + "after").excerpts(40)
    assert (old, new) == ("…word word before", "…word word after")


def test_reproduction_forgives_only_what_is_within_the_tolerance():
    stored = evidence_of(deviance=0.5)
    assert compare(stored, evidence_of(), 0).identical
    close = compare(stored, evidence_of(deviance=0.5 + 1e-11), 1e-9)
    assert (close.identical, close.differences) == (False, ())
    (difference,) = compare(stored, evidence_of(deviance=0.5 + 1e-8), 1e-9).differences
    assert difference.place == "performance m test.metrics.deviance.value"
    assert len(compare(stored, evidence_of(deviance=None), 1e-9).differences) == 1


def test_a_missing_result_is_one_difference_and_prose_is_none():
    stored = evidence_of()
    lacking = stored.model_copy(update={"results": stored.results[1:]})
    assert [each.place for each in compare(stored, lacking, 1e-9).differences] == ["data_summary"]
    reworded = compare(stored, evidence_of(developer="Another team"), 1e-9)
    assert (reworded.differences, [each.place for each in reworded.remarks]) == ((), ["card.developer"])


@pytest.mark.parametrize(
    ("path", "edit", "words"),
    [
        ({"path": "a.csv"}, {"features": ("age", "zone")}, ""),
        ({"path": "a.csv"}, {"source": "b.csv"}, ""),
        ({}, {"features": ("age", "zone"), "digest": "f" * 64}, ""),
        ({}, {"digest": "f" * 64}, "The data's fingerprint changed, though"),
        (
            {},
            {"features": ("age", "zone"), "total_outcome": 99.0},
            "The data or its split changed too (total outcome)",
        ),
    ],
)
def test_the_data_is_said_to_have_changed_only_if_it_did(path, edit, words):
    old = evidence_of(settings={"data": path})
    new = old.model_copy(update={"results": (old.results[0].model_copy(update=edit), *old.results[1:])})
    found = changes(old, new)
    assert other_rows(found).startswith(words)
    assert bool(other_rows(found)) == ("the data" in found.summary) == bool(words)


@pytest.mark.parametrize(
    ("old", "new", "movement"),
    [
        (None, {}, "opened"),
        ({}, {"state": "closed"}, "closed"),
        ({}, {"state": "accepted"}, "accepted"),
        ({"state": "closed"}, {}, "reopened"),
        ({}, {"severity": "low"}, "ranked anew"),
        ({}, {"due": "2031-01-01"}, "changed"),
        ({}, None, "removed while open"),
        ({"state": "closed"}, None, "removed"),
    ],
)
def test_a_persons_finding_is_followed(old, new, movement):
    usual = {"key": "V-1", "title": "No fallback", "severity": "high"}
    sides = (evidence_of() if each is None else evidence_of(WrittenFinding(**usual | each)) for each in (old, new))
    assert [each.movement for each in changes(*sides).entries] == [movement]
