"""Which sections a document has, and that what does not apply leaves no trace."""

import pytest

from tests.archives import evidence_of
from tests.pages import assert_reads_well, visible_text
from tests.samples import portfolio
from tests.studies import PORTFOLIO, study_of
from xaireport.archive.versions import draft_version_info
from xaireport.checks import definition, register
from xaireport.evidence.document import Skipped
from xaireport.evidence.governance import Commentary
from xaireport.evidence.tariff import Tariff
from xaireport.pipeline.run import run_steps
from xaireport.pipeline.study import Step
from xaireport.render.composition import Composer
from xaireport.render.outlines import arranged, outline
from xaireport.render.pictures import Pictures


def composed(evidence):
    """The sections by key, and the page."""
    composer, info = Composer(Pictures()), draft_version_info(evidence)
    sections = composer.sections(evidence, info)
    page = composer.render("page.html", evidence, info, sections=sections, medium="html", font=str)
    return {section.key: section for section in sections}, page


def skipped(section, **fields):
    return (Skipped(step="some", title="Some step", section=section, reason="It lacks a tree.", **fields),)


def test_an_empty_section_vanishes_and_the_reason_moves_to_the_methods():
    sections, page = composed(evidence_of(skipped=skipped("surrogate")))
    assert not {"surrogate", "shap", "regulatory", "further"} & set(sections)
    numbers = [each.number for each in sections.values()]
    assert numbers == ["", *map(str, range(1, len(numbers) - 2)), "A", "B"]
    assert "Some step. It lacks a tree." in visible_text(sections["methods"].body)
    assert_reads_well(page)


def test_a_fault_or_a_commentary_keeps_an_empty_section():
    evidence = evidence_of(Commentary(section="shap", text="Seen."), skipped=skipped("surrogate", broke=True))
    sections, _ = composed(evidence)
    assert "It lacks a tree." in sections["surrogate"].body
    assert "Seen." in sections["shap"].body


def test_a_step_that_does_not_apply_is_neither_run_nor_recorded():
    study = study_of(portfolio(300), {"glm": {"fit": "glm"}}, **PORTFOLIO, analysis={"skip": ["card"]})
    before, told = study.evidence, []
    steps = [Step(key, key, key, lambda study: [1 / 0], applies=lambda study: False) for key in ("card", "other")]
    assert (run_steps(study, steps, told.append).evidence, told) == (before, [])


def test_a_check_takes_a_share_of_the_budget_only_where_it_applies(monkeypatch):
    before = register.significance("global-bias")
    made = definition.check(
        "extra",
        "Extra",
        definition.Tested("size"),
        audit=definition.Basis(("some",), "card"),
        applies=lambda evidence: evidence.holds("commentary"),
    )
    monkeypatch.setitem(register.CHECKS, "extra", made(lambda context: []))
    assert register.significance("global-bias", evidence_of()) == before
    assert "extra" not in [check.code for check in register.checks_of("audit", evidence_of())]
    for evidence in (evidence_of(Commentary(section="card", text="Seen.")), evidence_of(skipped=skipped("card"))):
        tested = [check.code for check in register.checks_of("audit", evidence) if check.rule.tested]
        assert "extra" in tested
        assert sum(register.significance(code, evidence) for code in tested) == pytest.approx(0.05)


@pytest.mark.parametrize(("model", "is_appendix"), [(None, False), ("challenger", True)])
def test_only_the_subjects_own_tariff_stands_in_the_body(model, is_appendix):
    evidence = evidence_of()
    tariff = Tariff.model_construct(model=model or evidence.subject, role="full")
    sections = arranged(outline("audit"), evidence.model_copy(update={"results": (tariff,)}), {})
    keys = [each.key for each in sections]
    assert sections[keys.index("tariff")].is_appendix == is_appendix
    assert (keys.index("tariff") > keys.index("performance")) == is_appendix
