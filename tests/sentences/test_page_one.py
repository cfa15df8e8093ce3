"""Page one: the people's judgement first, the checks never hidden by it, and all on one sheet."""

import subprocess
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.archives import evidence_of
from tests.figures.plotted import BOOK, explainer, means, texts
from tests.pages import visible_text
from tests.studies import render_sections
from xaireport.archive.versions import draft_version_info
from xaireport.evidence.document import Look
from xaireport.evidence.effects import Effect, Grid, Units
from xaireport.evidence.governance import ModelCard, Response, WrittenFinding
from xaireport.evidence.importance import Importance
from xaireport.evidence.inputs import DataProfile, Distribution
from xaireport.figures import drivers, performance
from xaireport.render.composition import Composer
from xaireport.render.documents import documents
from xaireport.render.pictures import Pictures
from xaireport.sentences import attention, brief, data


def report(*more, card=None, **fields):
    evidence = evidence_of(*more, **fields)
    results = tuple(card if card and isinstance(each, ModelCard) else each for each in evidence.results)
    return evidence.model_copy(update={"results": results})


def page(*more, **fields):
    return visible_text(render_sections(report(*more, **fields), "decision"))


def effect(feature, *values, kind="numeric"):
    grid = Grid(feature=feature, kind=kind, points=(0, 1, 2), labels=("a", "b", "c"))
    line = {"kind": "pd", "values": [values], "weights": [(1, 1, 1)], "rows": 9}
    return Effect(model="m", sample="test", units=Units(scale="response", link="log"), grid=grid, **line)


EFFECTS = (effect("zone", 1, 4, 2, kind="categorical"), effect("age", 3, 2, 1), effect("power", 1, 2, 1))


def test_the_rating_comes_first_and_the_software_gives_none():
    text = page(card=ModelCard(rating="Amber", recommendation="Approve **with** limits.", purpose="Pricing"))
    assert text.index("Amber") < text.index("Approve with limits.") < text.index("Pricing")
    assert "recorded no rating or recommendation" in page()


def test_a_green_rating_and_an_acceptance_do_not_hide_a_failed_check():
    accepted = Response(key="overfit", text="Known.", state="accepted")
    text = page(accepted, card=ModelCard(rating="Green"), statuses={"overfit": "fail"})
    assert "Failed: overfit." in text and "Accepted, with a reason: overfit (the check fails)" in text


def test_findings_stand_by_urgency_with_both_views_their_owner_and_their_date():
    late = WrittenFinding(key="V1", title="No fallback", severity="medium", owner="Pricing", due=date(2020, 1, 1))
    lowered = Response(key="a", text="Minor.", severity="low")
    text = page(late, lowered, statuses={"a": "fail", "b:x": "warn", "b:y": "warn"})
    assert "Medium V1: No fallback . Pricing 2020-01-01 Overdue Medium b: x . Seen. With it: b: y." in text
    assert text.index("b: x") < text.index("Low was high a .")


@pytest.mark.parametrize("lines", [0, 3, 40])
def test_every_open_finding_has_a_line_or_is_named_or_counted(lines):
    evidence = report(statuses={f"check{number}": "warn" for number in range(20)})
    found = attention.findings(evidence, draft_version_info(evidence))
    named, rest = attention.beyond(found, lines)
    assert len(found.lines[:lines]) + len(named) + int(rest.split()[1] if rest else 0) == 20


def test_a_text_is_cut_after_a_sentence_if_it_can_be():
    assert attention.opening("It is 1.5 too high. So it fails.", 25) == "It is 1.5 too high. …"
    assert attention.opening("It is far too high to pass.", 15) == "It is far too …"


def test_the_drivers_follow_importance_and_each_goes_its_own_way():
    ranking = Importance(model="m", method="shap", features=("zone", "age", "power", "flat"), values=(1, 3, 2, 9))
    assert brief.what_drives(report(ranking, effect("flat", 1, 1, 1), *EFFECTS)) == (
        "Mostly age, power and zone. Over their usual values, the prediction falls with age; it both rises "
        "and falls with power; it is highest where zone is b."
    )


def test_the_chart_of_drivers_spans_each_range_and_names_its_ends():
    [panel] = drivers.ranges(*EFFECTS).axes
    assert_allclose(np.array(panel.collections[0].get_segments())[:, :, 0], [[1, 4], [1, 3], [1, 2]])
    assert texts(panel.texts) == ["a", "c", "a", "b", "a", "b"]
    assert texts(panel.get_yticklabels()) == ["zone", "age", "power"]


def test_the_chart_of_bands_shows_predictions_and_outcomes():
    predicted, observed = performance.lift(explainer().calibration()).axes[0].lines
    assert_allclose([predicted.get_ydata(), observed.get_ydata()], [means(BOOK.tariff), means(BOOK.poisson)])


class PageOne(Composer):
    def sections(self, evidence, version_info, only=None):
        return super().sections(evidence, version_info, ["decision"])[:1]


@pytest.mark.parametrize(("paper", "findings", "words"), [("A4", 0, 5), ("A4", 5, 60), ("Letter", 30, 140)])
def test_the_signature_fields_stay_on_the_first_sheet(tmp_path, paper, findings, words):
    text = "The premium of young drivers is too low. " * (words // 8) + "Approve."
    written = [
        WrittenFinding(
            key=f"V{n}", title=f"No fallback for zone {n}", severity="low", text=text, owner="Motor pricing"
        )
        for n in range(findings)
    ]
    card = ModelCard(rating="Needs improvement", recommendation=text, purpose=text)
    evidence = report(
        *written, *EFFECTS, card=card, look=Look(paper=paper), title="Motor tariff " * (1 + words // 30)
    )
    version = draft_version_info(evidence).model_copy(update={"version": 1, "created": datetime.now(UTC)})
    (tmp_path / "a.pdf").write_bytes(documents(evidence, version, ["pdf"], PageOne(Pictures()))["report.pdf"])
    first = subprocess.check_output(["pdftotext", "-l", "1", tmp_path / "a.pdf", "-"], encoding="utf-8")
    assert "An empty field is not an approval" in first and " ".join(text.split()) in " ".join(first.split())


def test_the_chart_of_distributions_is_described_by_what_it_shows():
    table = pd.DataFrame(
        {"feature": ["zone", "age"], "median": ["", "41"], "minimum": ["", "18"], "maximum": ["", "90"]}
    )
    shares = (
        Distribution(feature="zone", labels=("a", "b"), weight_shares=(0.3, 0.7)),
        Distribution(feature="age", edges=(18, 90), weight_shares=(1,)),
    )
    said = data.where_most_lies(DataProfile(table=table, distributions=shares), "exposure")
    assert said == "zone is b for 70% of the exposure; age has a median of 41 (18 to 90)."
