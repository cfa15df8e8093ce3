"""The life of a finding: its severity, state and date, the gate, and its record from version to version."""

from datetime import UTC, date, datetime

import pandas as pd
import pytest

from tests.archives import evidence_of, published
from xaireport.archive.stored import open_version
from xaireport.errors import InputError
from xaireport.evidence.governance import Response, WrittenFinding
from xaireport.evidence.register import register_of
from xaireport.evidence.version_info import VersionInfo
from xaireport.render.composition import Composer
from xaireport.render.pictures import Pictures
from xaireport.spec.audit import parse_settings
from xaireport.spec.card import FindingSpec

JUNE = date(2030, 6, 30)


def written(key="V-1", severity="high", **fields):
    return WrittenFinding(key=key, title="No fallback", severity=severity, **fields)


def on(day):
    return VersionInfo(created=datetime(day.year, day.month, day.day, 23, tzinfo=UTC), evidence_digest="")


def test_people_and_checks_stand_in_one_order_of_urgency():
    evidence = evidence_of(
        written("low", "low"),
        written("done", state="closed"),
        written("later", "medium", due=date(2031, 1, 1)),
        Response(key="b", text="Refit.", due=date(2030, 1, 1)),
        statuses={"a": "fail", "b": "warn", "c": "pass", "d": "not_run"},
    )
    register = register_of(evidence, on(JUNE))
    assert [each.key for each in register.entries] == ["a", "b", "later", "low", "done"]
    assert [each.key for each in register.overdue] == ["b"]


@pytest.mark.parametrize(
    ("state", "day", "overdue"),
    [("open", JUNE, False), ("open", date(2030, 7, 1), True), ("accepted", date(2031, 1, 1), False)],
)
def test_only_an_open_finding_is_overdue_and_only_after_its_day(state, day, overdue):
    assert register_of(evidence_of(written(due=JUNE, state=state)), on(day)).entry("V-1").overdue is overdue


def test_a_response_adds_a_view_and_leaves_the_checks_answer():
    evidence = evidence_of(
        Response(key="a", text="Immaterial.", state="accepted", severity="low", owner="Pricing", due=JUNE),
        Response(key="b", text="Done.", state="closed"),
        Response(key="c", text="Done."),
        written(owner="IT"),
        statuses={"a": "fail", "b": "warn", "c": "pass", "d": "pass"},
    )
    table = evidence.tables()["findings"].set_index("key").astype(object).fillna("")
    assert table[["status", "severity", "first_severity", "state", "owner", "due"]].T.to_dict("list") == {
        "a": ["fail", "low", "high", "accepted", "Pricing", "2030-06-30"],
        "b": ["warn", "medium", "medium", "closed", "", ""],
        "c": ["pass", "", "", "closed", "", ""],
        "d": ["pass", "", "", "", "", ""],
        "V-1": ["", "high", "high", "open", "IT", ""],
    }
    assert [each.key for each in register_of(evidence).open] == ["V-1", "b"]


@pytest.mark.parametrize(
    ("given", "levels"),
    [
        (written(), ["warn", "fail"]),
        (written(severity="medium"), ["warn"]),
        (written(severity="low"), []),
        (written(state="accepted"), []),
        (Response(key="a", text="Likely real.", severity="high"), ["warn", "fail"]),
    ],
)
def test_an_open_finding_trips_the_gate_by_its_severity(given, levels):
    register = register_of(evidence_of(given, statuses={"a": "not_enough_data"}))
    assert [level for level in ("warn", "fail") if register.trips(level)] == levels


@pytest.mark.parametrize(
    "due", ["2030-06-30", " 30 June 2030", "30.06.2030", "June 30, 2030", pd.Timestamp("2030-06-30 12:00"), JUNE]
)
def test_a_due_date_is_read_as_people_write_it(due):
    finding = parse_settings(FindingSpec, {"title": "T", "severity": "High", "due": due}, "file")
    assert (finding.due, finding.severity) == (JUNE, "high")


@pytest.mark.parametrize("due", ["01/02/2030", "soon", 2030, 0])
def test_a_due_date_that_could_be_misread_is_refused(due):
    with pytest.raises(InputError, match="Write it as 2027-06-30"):
        parse_settings(FindingSpec, {"title": "T", "severity": "low", "due": due}, "file")


def test_a_finding_that_leaves_the_settings_stays_open_until_it_is_closed(tmp_path):
    def next_entry(*results):
        version = open_version(published(tmp_path, evidence_of(*results)))
        return register_of(version.evidence, version.info).entry("V-1")

    assert next_entry() is None
    next_entry(written(due=JUNE, owner="IT"))
    moved = next_entry(written(due=date(2031, 1, 1), owner="IT"))
    assert (moved.followed.since, moved.followed.first_due, moved.has_plan) == (2, JUNE, True)
    for _ in range(2):
        gone = next_entry()
        assert (gone.is_open, gone.followed.missing_since, gone.owner, gone.has_plan) == (True, 4, "IT", False)
    assert not next_entry(written(state="closed")).is_open
    assert next_entry() is None


def test_a_finding_that_leaves_the_settings_stays_in_the_tables_and_is_explained_on_page_one(tmp_path):
    published(tmp_path, evidence_of(written(owner="IT")))
    path = published(tmp_path, evidence_of(), formats=("xlsx",))
    sheet = pd.read_excel(path / "tables.xlsx", "findings", engine="openpyxl")
    for table in (pd.read_csv(path / "tables/findings.csv"), sheet):
        row = table.set_index("key").loc["V-1"]
        assert list(row[["state", "severity", "owner", "source"]]) == ["open", "high", "IT", "person"]
    version = open_version(path)
    [front, *_] = Composer(Pictures()).sections(version.evidence, version.info, ["decision"])
    assert row["message"] == "It was taken out of the settings without being closed."
    assert row["message"] in front.body
