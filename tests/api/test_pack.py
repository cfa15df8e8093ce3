"""The committee's pack."""

import base64
import re
import shutil
import subprocess
from datetime import date
from urllib.parse import unquote

import pandas as pd
import pytest

from tests.archive.make_fixture import FIXTURES
from tests.archives import command, contents, evidence_of, published
from tests.pages import assert_reads_well, visible_text
from xaireport import InputError, pack
from xaireport.archive import portfolio
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.governance import ModelCard, Response, WrittenFinding
from xaireport.evidence.monitoring import Controlled, Decision, Point
from xaireport.evidence.pack import ModelState, Period, Stored, last_day
from xaireport.render.sparkline import sparkline
from xaireport.sentences.pack import trend

DAY = "2030-06-30"
LATE = WrittenFinding(key="V-1", title="=1+1 <b>late</b>", severity="low", owner="IT", due=date(2030, 6, 29))


def audited(reports, name, *results, statuses=None, **card):
    evidence = evidence_of(*results, id=name, title=f"Model {name}", statuses=statuses)
    kept = [each for each in evidence.results if not isinstance(each, ModelCard)]
    return published(reports / name, evidence.model_copy(update={"results": (*kept, ModelCard(**card))}))


def point(name, verdict, level):
    return Point(
        **dict.fromkeys(("prediction_psi", "largest_psi", "predicted"), 0.1),
        **dict.fromkeys(("deviance", "pseudo_r2"), Estimate()),
        **dict.fromkeys(("ranking", "observed")),
        period=name,
        verdict=verdict,
        rows=500,
        relative=True,
        level=level and Controlled(value=level, expected=1, lower=0.9, upper=1.1),
    )


def monitored(reports, model, name, verdict, level, *results):
    decision = Decision(verdict=verdict, reason="Seen.", significance=0.01, point=point(name, verdict, level))
    evidence = evidence_of(decision, *results, id=model, kind="monitoring", period=name, verdict=verdict)
    return published(reports / model / "monitoring" / name, evidence)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("committee") / "all reports"
    audited(folder, "quiet", next_review="2031-01-01", risk_tier="2")
    audited(folder, "quiet-first", next_review="Once a year", risk_tier="Tier 1")
    audited(folder, "soon", next_review="August 2030")
    audited(folder, "late", LATE, next_review="May 2030")
    audited(folder, "accepted", Response(key="a", text="Known.", state="accepted"), statuses={"a": "fail"})
    audited(folder, "failing", statuses={"a": "fail", "b": "warn", "c": "warn"})
    audited(folder, "drifting")
    monitored(folder, "drifting", "2030-Q1", "recalibrate", 1.25)
    monitored(folder, "drifting", "2030-Q2", "await_labels", None)
    (audited(folder, "broken", owner="Forged") / "tables/model_card.csv").write_text("edited")
    return folder


def tables_of(reports, tmp_path, day=DAY):
    return pack(reports, tmp_path / "pack", as_of=day, formats=["html"]).tables


def test_the_worst_comes_first_in_every_file(reports, tmp_path):
    before, to = contents(reports), reports.parent / "pack"
    status, printed = command("pack", reports, "--to", to, "--as-of", DAY)
    assert (status, contents(reports)) == (0, before)
    assert "Of 8 models, 1 has a damaged report, 3 need action and 4 are to be watched." in printed
    order = ["broken", "drifting", "failing", "late", "accepted", "soon", "quiet-first", "quiet"]
    sheets = pd.read_excel(to / "pack.xlsx", sheet_name=None, engine="openpyxl")
    assert sheets["models"]["model"].tolist() == order
    assert sheets["findings"].query("overdue")["title"].tolist() == [LATE.title]
    assert sheets["periods"]["level"].tolist()[0] == 1.25
    page = (to / "pack.html").read_text(encoding="utf-8")
    assert_reads_well(page)
    printout = subprocess.run(["pdftotext", "-raw", to / "pack.pdf", "-"], capture_output=True, text=True).stdout
    for text in (visible_text(page), " ".join(printout.split())):
        assert list(dict.fromkeys(re.findall(r"([a-z-]+), v0001", text))) == order
        for words in (
            "The call to recalibrate, on outcomes of 2030-Q1, has no answer.",
            "2030-Q1: outcomes 25% above predictions. 1 later period has no outcomes yet.",
            "1 review is overdue, and 1 is due within 90 days.",
            "tables/model_card.csv has changed.",
            LATE.title,
        ):
            assert words in text.replace("\u200b", "")
        assert "Forged" not in text
    links = re.findall(r'href="(\.\.[^"]+)"', page)
    assert len(set(links)) == 9
    assert all((to / unquote(link)).is_file() for link in links)
    assert "../all%20reports/late/v0001/report.html" in subprocess.check_output(
        ["pdfinfo", "-url", to / "pack.pdf"], text=True
    )


def test_what_is_overdue_follows_the_day(reports, tmp_path):
    late = tables_of(reports, tmp_path, "2030-05-31")["models"].set_index("model").loc["late"]
    assert (late["status"], late["overdue_findings"], late["review"]) == ("watch", 0, "due")


@pytest.mark.parametrize(
    ("victim", "status"),
    [
        ("v0002/manifest.json", "damaged"),
        ("v0002/results.json", "damaged"),
        ("monitoring/May/v0001/results.json", "damaged"),
        ("monitoring/May/v0001/report.html", "damaged"),
        ("v0001/manifest.json", "watch"),
        ("v0001", "watch"),
    ],
)
def test_damage_anywhere_is_shown_and_stops_nothing(tmp_path, victim, status):
    for _ in range(2):
        audited(tmp_path, "a")
    for name in ("May", "June"):
        monitored(tmp_path, "a", name, "keep", 1.0)
    path = tmp_path / "a" / victim
    shutil.rmtree(path) if path.is_dir() else path.write_text("{")
    tables = tables_of(tmp_path, tmp_path)
    assert tables["models"]["status"].tolist() == [status]
    assert set(tables["damage"]["folder"]) == {"a/" + re.match(r".*v\d+", victim)[0]}
    assert str(tmp_path) not in (tmp_path / "pack/pack.html").read_text(encoding="utf-8")


def test_of_a_persons_finding_the_later_report_speaks(tmp_path, monkeypatch):
    def states(second):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(second))
        return tables_of(tmp_path, tmp_path)["findings"]["state"].tolist()

    monkeypatch.setenv("SOURCE_DATE_EPOCH", "100")
    audited(tmp_path, "a", LATE)
    assert states(200) == ["open"]
    monitored(tmp_path, "a", "May", "keep", 1.0, LATE.model_copy(update={"state": "closed"}))
    assert states(300) == ["closed"]
    audited(tmp_path, "a", LATE.model_copy(update={"state": "accepted"}))
    assert states(400) == ["accepted"]


def test_signed_versions_of_the_first_release(tmp_path):
    (row,) = tables_of(FIXTURES / "format-1", tmp_path)["models"].to_dict("records")
    assert (row["latest_period"], row["status"] != "damaged") == ("2030-Q1", True)
    assert "approved" in row["sign_off"]


def test_a_trend_draws_each_level_in_its_period():
    levels = {"a": 0.8, "b": None, "c": 1.0, "d": 1.1}
    stored = Stored(label="", folder="")
    periods = [Period(name=k, verdict="keep", version=stored, point=point(k, "keep", v)) for k, v in levels.items()]
    svg = base64.b64decode(sparkline(periods).partition(",")[2]).decode()
    line = re.search(r'd="M([^"]+)" fill="none"', svg)[1]
    (x0, y0), (x1, y1), (x2, y2) = (map(float, each.split()) for each in line.split("L"))
    assert (x1 - x0, y0 - y1) == pytest.approx((2 * (x2 - x1), 2 * (y1 - y2)), abs=0.25)
    assert y0 > y1 == 17
    assert sparkline(periods[1:2]) is None


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("2032-02", "2032-02-29"),
        ("2030-Q2", DAY),
        ("30 June 2030", DAY),
        ("2030", "2030-12-31"),
        ("Yearly", "None"),
    ],
)
def test_a_review_is_due_at_the_end_of_what_the_card_names(text, day):
    assert str(last_day(text)) == day


def test_bad_arguments_are_refused(reports, tmp_path):
    for arguments, cause in [
        ({"reports": tmp_path}, "There are no reports"),
        ({"to": reports / "late/v0001/pack"}, "sealed version"),
        ({"as_of": "soon"}, "not a date"),
        ({"formats": ["docx"]}, "no format"),
    ]:
        with pytest.raises(InputError, match=cause):
            pack(**{"reports": reports, "to": tmp_path / "pack"} | arguments)


def test_helper_processes_change_nothing(reports, tmp_path, monkeypatch):
    alone = tables_of(reports, tmp_path)
    monkeypatch.setattr(portfolio, "_MODELS_PER_PROCESS", 4)
    monkeypatch.setattr(portfolio, "cpu_count", lambda: 2)
    assert all(table.equals(alone[name]) for name, table in tables_of(reports, tmp_path).items())


@pytest.mark.parametrize("edit", [lambda pdf: pdf + b"% more", lambda pdf: pdf[:-900] + b"x" + pdf[-899:]])
def test_an_edited_signed_copy_is_damage(tmp_path, edit):
    signed = shutil.copytree(FIXTURES / "format-1/motor", tmp_path / "motor") / "v0001/report.signed.pdf"
    signed.write_bytes(edit(signed.read_bytes()))
    assert tables_of(tmp_path, tmp_path)["models"]["status"].tolist() == ["damaged"]


def state_of(latest):
    period = Period(name=latest.period, verdict=latest.verdict, version=Stored(label="", folder=""), point=latest)
    return ModelState(id="a", title="A", today=DAY, periods=[period], monitoring=latest.verdict)


def test_late_outcomes_are_named_by_the_rows_that_they_belong_to():
    late = point("2031-Q1", "keep", 0.9).model_copy(update={"judged": "2030-Q1"})
    assert trend(state_of(late)).startswith("2030-Q1: outcomes 10% below predictions")


@pytest.mark.parametrize(
    ("verdict", "level", "words"),
    [
        ("keep", 0.93, "7% below predictions, within the noise of one period."),
        ("keep", 0.87, "13% below predictions, beyond the noise of one period but not enough for a call."),
        ("keep", 1.001, "outcomes as predicted."),
        ("recalibrate", 0.93, "7% below predictions."),
        ("not_enough_data", None, "1 period has too few outcomes to show."),
    ],
)
def test_a_trend_says_why_a_level_that_is_off_calls_for_nothing(verdict, level, words):
    assert trend(state_of(point("2031-Q1", verdict, level))).endswith(words)


def test_the_trend_of_a_model_that_only_ranks_gives_its_gini():
    ranking = Controlled(value=0.52, expected=0.55, lower=0.5, upper=0.6)
    ranked = point("May", "keep", None).model_copy(update={"ranking": ranking})
    assert (
        trend(state_of(ranked)) == "May: a Gini of 0.52, where 0.55 was expected, within the noise of one period."
    )


def test_a_period_that_shows_anothers_outcomes_has_no_verdict_of_its_own(tmp_path):
    audited(tmp_path, "a")
    monitored(tmp_path, "a", "2030-Q1", "refit", 1.0)
    decision = Decision(verdict="refit", reason="", significance=0.01, point=point("2031-Q1", "await_labels", None))
    published(tmp_path / "a/monitoring/2031-Q1", evidence_of(decision, id="a", period="2031-Q1", verdict="refit"))
    assert tables_of(tmp_path, tmp_path)["periods"]["verdict"].tolist() == ["refit", "await_labels"]
