"""A call for action stands until it is answered or cleared, or the model is replaced."""

import json
from datetime import datetime
from functools import partial

import pytest

from tests.archives import command, evidence_of, published
from xaireport.archive import inventory
from xaireport.archive.programme import programme
from xaireport.evidence.governance import Response
from xaireport.evidence.inputs import ModelFacts
from xaireport.evidence.standing import Answer
from xaireport.monitoring.standing import Call, standing

ANSWER = Answer(text="A new tariff in July.")


@pytest.mark.parametrize(
    ("verdicts", "answered", "expected"),
    [
        ("keep not_enough_data await_labels", "1", None),
        ("keep recalibrate await_labels not_enough_data", "", ("recalibrate", "open", "2", "2")),
        ("recalibrate not_enough_data keep await_labels", "", ("recalibrate", "cleared", "1", "1")),
        ("recalibrate recalibrate recalibrate", "2", ("recalibrate", "answered", "1", "3")),
        ("recalibrate refit recalibrate", "13", ("refit", "open", "2", "2")),
        ("recalibrate keep recalibrate", "12", ("recalibrate", "open", "3", "3")),
    ],
)
def test_only_keep_clears_a_call_and_an_answer_covers_only_its_repeats(verdicts, answered, expected):
    calls = [Call(str(number), verdict, "") for number, verdict in enumerate(verdicts.split(), 1)]
    found = standing(calls, dict.fromkeys(answered, ANSWER))
    assert (found and (found.verdict, found.state, found.since, found.latest)) == expected


def test_list_shows_a_call_until_it_is_answered_and_the_model_is_replaced(tmp_path, monkeypatch):
    home = tmp_path / "motor"
    published(home, evidence_of())
    for period, verdict in [("2025-Q2", "await_labels"), ("2025-Q1", "recalibrate")]:
        published(home / "monitoring" / period, evidence_of(period=period, verdict=verdict))
    assert "RECALIBRATE open since 2025-Q1; 2025-Q2: await_labels" in command("list", tmp_path)[1]

    answers = {"2025-Q1": {"text": "Agreed.", "due": "2025-09-30"}}
    published(home, evidence_of(settings={"monitoring": {"answers": answers}}))
    for day, words in [
        ("2025-09-30", "recalibrate since 2025-Q1, answered, due 2025-09-30"),
        ("2025-10-01", "RECALIBRATE since 2025-Q1, answered, OVERDUE since 2025-09-30"),
    ]:
        monkeypatch.setattr(inventory, "now", partial(datetime.fromisoformat, day))
        assert words in command("list", tmp_path)[1]
    assert programme(home).status == "recalibrate"

    other = ModelFacts(model="m", origin="given", description="a new table", digest="b" * 64)
    published(home, evidence_of().model_copy(update={"results": (other,)}))
    found = programme(home)
    assert (found.standing.state, found.status, len(found.replaced)) == ("replaced", None, 2)


def test_a_damaged_period_is_named_and_hides_no_other_periods_call(tmp_path):
    home = tmp_path / "motor"
    published(home, evidence_of())
    for period, verdict in [("1", "refit"), ("2", "keep")]:
        version = published(home / "monitoring" / period, evidence_of(period=period, verdict=verdict))
    assert programme(home).standing.cleared_by == "2"
    (version / "results.json").write_text("{}")
    assert programme(home).damaged == ("2",)
    assert "DAMAGED: run xaireport verify; REFIT open since 1" in command("list", tmp_path)[1]


@pytest.fixture
def home(tmp_path):
    """A model with an open call to refit, whose period has two versions."""
    published(tmp_path / "motor", evidence_of())
    for verdict in ("await_labels", "refit"):
        published(tmp_path / "motor/monitoring/1", evidence_of(period="1", verdict=verdict))
    return tmp_path / "motor"


@pytest.mark.parametrize("victim", ["monitoring/1/v0001/manifest.json", "v0001/results.json"])
def test_damage_to_another_version_hides_no_call(home, victim):
    (home / victim).write_text("{")
    assert "REFIT open since 1" in command("list", home)[1]


@pytest.mark.parametrize("answers", [{"1": {"text": "Agreed."}}, {"1": 3}, []])
def test_an_edited_manifest_answers_no_call_and_stops_nothing(home, answers):
    path = home / "monitoring/1/v0002/manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"settings": {"monitoring": {"answers": answers}}}))
    assert programme(home).standing.state == "open"


def test_a_model_under_a_new_name_keeps_its_call(home):
    facts = evidence_of().find(ModelFacts).model_copy(update={"model": "champion"})
    published(home, evidence_of().model_copy(update={"models": ("champion",), "results": (facts,)}))
    assert programme(home).standing.state == "open"


def test_a_response_from_the_time_of_a_replaced_model_answers_no_call(home):
    response = Response(key="cumulative-level", text="We will fit a new model.")
    first = evidence_of(response, period="2", verdict="recalibrate")
    published(home / "monitoring/2", first)
    facts = first.find(ModelFacts).model_copy(update={"digest": "b" * 64})
    published(home, evidence_of().model_copy(update={"results": (facts,)}))
    published(home / "monitoring/3", first.model_copy(update={"period": "3", "results": (facts, response)}))
    assert (programme(home).standing.since, programme(home).standing.state) == ("3", "open")
