from pathlib import Path

import pytest

from tests.archives import evidence_of
from tests.samples import portfolio
from tests.studies import PORTFOLIO, render_sections, steps_named, study_of
from xaireport.errors import InputError
from xaireport.evidence.document import Evidence
from xaireport.evidence.governance import ModelCard, Response
from xaireport.evidence.inputs import ModelFacts, UnseenLevel
from xaireport.pipeline.run import run_steps
from xaireport.pipeline.steps.regulatory import ITEMS, index_of, read_framework
from xaireport.render.environment import TEMPLATES
from xaireport.spec.frameworks import FrameworkSpec

FRAMEWORKS = sorted(path.stem for path in (TEMPLATES / "frameworks").glob("*.toml"))
POLICY = """
title = "Pricing policy"
scope = "All tariffs."
[[clauses]]
reference = 4.2
topic = "Accountability"
evidence = ["owner", "{}"]
elsewhere = "minutes of the committee"
"""


def recorded(**keywords):
    frame = portfolio(300).assign(tariff=0.2)
    study = study_of(frame, {"tariff": {"predictions": "tariff"}}, **{**PORTFOLIO, **keywords})
    return run_steps(study, steps_named("card", "regulatory")).evidence


def held(evidence):
    return {key for key, item in ITEMS.items() if item.held(evidence)}


def test_the_card_shows_markdown_gaps_and_hostile_text_as_text():
    card = {
        "purpose": "**Pricing** <script>x</script> {{ 7 * 7 }} ![a](b.png)",
        "owner": "  ",
        "risk_tier": 2,
        "feature_reasons": {"age": "Experience"},
    }
    evidence = recorded(card=card, commentary={"card": "- *thin*"}, responses={"overfit": {"text": "Refit."}})
    stored = evidence.find(ModelCard)
    assert (stored.risk_tier, "owner" in stored.gaps, len(stored.gaps)) == ("2", True, 10)
    assert stored.unexplained_features == ["power", "density", "region", "fuel"]
    assert evidence.find(Response, key="overfit").text == "Refit."
    html = render_sections(evidence, "card")
    assert "<strong>Pricing</strong> &lt;script&gt;x&lt;/script&gt; {{ 7 * 7 }}" in html
    assert "<img" not in html
    assert "<li><em>thin</em></li>" in html
    assert "fills 2 of its 12 fields" in html
    assert html.count("Not documented") == 11


def test_the_card_names_parameters_engine_notes_and_unseen_levels():
    facts = ModelFacts(
        model="rival",
        origin="built-in",
        description="boosted trees",
        parameters={"num_leaves": "31"},
        engine_note="The plain engine was used.",
        unseen=[UnseenLevel(feature="region", level="isles", rows=1204, weight_share=0.1)],
        unseen_policy="as missing",
    )
    html = render_sections(evidence_of(facts), "card")
    for text in ("Boosted trees", "num_leaves", "plain engine", "as missing", "region = isles (1,204 test rows)"):
        assert text in html


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"commentary": {"perfomance": "x"}}, 'Did you mean "performance"'),
        ({"frameworks": ["eiopa"]}, 'Did you mean "eiopa-ai"'),
        ({"frameworks": ["absent.toml"]}, "cannot be read"),
        ({"card": {"feature_reasons": {"agee": "x"}}}, 'Did you mean "age"'),
        ({"card": {"feature_reasons": {"exposure": "x"}}, "features": None}, '"exposure" is not a feature'),
        ({"responses": {"overfit": {"text": " "}}}, "response is empty"),
    ],
)
def test_unknown_names_are_refused_before_the_analyses(keywords, cause):
    frame = portfolio(300).drop(columns="claims").assign(tariff=0.2)
    with pytest.raises(InputError, match=cause):
        study_of(frame, {"tariff": {"predictions": "tariff"}}, **{**PORTFOLIO, **keywords})


def test_a_users_framework_points_at_what_is_there_and_names_what_is_not(tmp_path):
    (tmp_path / "policy.toml").write_text(POLICY.format("approver"))
    evidence = recorded(frameworks=[str(tmp_path / "policy.toml")], card={"owner": "Motor line"})
    assert evidence.tables()["regulatory_index"].to_numpy().tolist() == [
        ["policy", "4.2", "Accountability", "partial", "owner", "approver; minutes of the committee"]
    ]
    assert '<a class="page" href="#card">Owner</a>' in render_sections(evidence, "regulatory")
    (tmp_path / "policy.toml").write_text(POLICY.format("aprover"))
    with pytest.raises(InputError, match='Did you mean "approver"'):
        read_framework("policy.toml", tmp_path)


def test_without_results_only_the_standing_sections_are_indexed():
    assert held(Evidence(id="a", title="A", models=("m",))) == {"changes", "methods", "settings"}


def test_a_check_counts_only_if_it_reached_an_answer_and_a_result_only_if_it_is_the_subjects():
    evidence = evidence_of(statuses={"overfit": "fail", "proxy": "not_run", "robustness": "not_enough_data"})
    assert held(evidence) & {"overfitting", "proxies", "robustness", "responses"} == {"overfitting"}
    assert "performance" in held(evidence)
    assert "performance" not in held(evidence.model_copy(update={"models": ("other", "m")}))
    assert "responses" in held(evidence_of(Response(key="overfit", text="Refit."), statuses={"overfit": "fail"}))


def test_a_gap_says_when_the_data_was_too_little():
    evidence = evidence_of(statuses={"proxy": "not_enough_data", "robustness": "not_run"})
    framework = FrameworkSpec(title="", scope="", clauses=[{"topic": "", "evidence": ["proxies", "robustness"]}])
    assert index_of("", framework, evidence).clauses[0].gaps == (
        "proxy check (too little data to tell)",
        "robustness",
    )


def test_coverage_is_whole_partial_or_none():
    clauses = [{"topic": "", "evidence": keys} for keys in (["owner"], ["owner", "lift"], ["lift"], [])]
    index = index_of("own", FrameworkSpec(title="", scope="", clauses=clauses), evidence_of())
    assert [clause.coverage for clause in index.clauses] == ["indexed", "partial", "gap", "gap"]


def test_all_frameworks_render_with_their_scope_and_claim_no_compliance():
    indexes = [index_of(key, read_framework(key, Path()), evidence_of()) for key in FRAMEWORKS]
    html = render_sections(evidence_of(*indexes), "regulatory")
    assert html.count("<b>Scope.</b>") == len(FRAMEWORKS)
    assert "complian" not in html.lower()


def test_the_manual_lists_every_kind_of_evidence():
    manual = (Path(__file__).parents[2] / "docs/templates.md").read_text(encoding="utf-8")
    assert [key for key in (*ITEMS, *FRAMEWORKS) if f"`{key}`" not in manual] == []
