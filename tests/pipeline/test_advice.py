import re

import numpy as np
import pytest

from benchmarks.planted import keywords, simulated, true_mean
from tests.studies import render_sections, steps_named, study_of
from xaireport.analysis.accuracy.comparison import compare
from xaireport.evidence.advice import Advice, Diagnosis, Relativities
from xaireport.evidence.document import Evidence
from xaireport.evidence.inputs import ModelFacts
from xaireport.pipeline.run import run_steps

GLM = {"fit": "glm"}


def audited(frame, models, *steps, **extra):
    return run_steps(study_of(frame, models, **keywords("poisson"), **extra), steps_named("glm", *steps))


@pytest.fixture(scope="module")
def frame():
    return simulated("poisson", 12_000, seed=0).replace({"region": {"d": "<i>d"}})


@pytest.fixture(scope="module")
def study(frame):
    def truth(rows):
        return true_mean(rows.replace({"region": {"<i>d": "d"}}), "poisson")

    sizes = {"interaction_rows": 100, "effect_rows": 200}
    return audited(frame, {"truth": truth, "glm": GLM}, "permutation", "h_statistics", "dependence", analysis=sizes)


def test_the_result_joins_the_audit_as_a_model(study):
    assert study.evidence.find(ModelFacts, model="improved_glm").origin == "advised"
    null = study.test.deviance(np.full(len(study.test), study.train.mean(study.train.y)))
    scored = 1 - study.test.deviance(study.scored("improved_glm", study.test).predicted) / null
    table = study.evidence.tables()["glm_suggestions"]
    assert table.test_pseudo_r2.iloc[-1] == pytest.approx(scored)
    assert table.n_coefficients.iloc[-1] == len(study.engine("improved_glm").model.labels)
    assert table.step.tolist() == list(range(1, len(table) + 1))


def test_the_diagnoses_point_at_what_was_planted(study):
    diagnosis = study.evidence.find(Diagnosis)
    assert diagnosis.gap.side_of(0) == 1
    assert set(list(diagnosis.effects)[:2]) == {"age", "mileage"}
    assert [set(each.features) for each in diagnosis.interactions] == [{"score", "region"}]
    assert diagnosis.importance[0].excess > 0
    assert diagnosis.importance[-1].features[0] in ("noise", "fuel")


def test_the_relativities_multiply_up_to_the_prediction(study, frame):
    table = study.evidence.find(Relativities).table
    mains = {
        name: rows.set_index("level").relativity for name, rows in table.query("kind == 'main'").groupby("factor")
    }
    (interaction,) = table.query("kind == 'interaction'").itertuples()
    assert interaction.level == "score is 0.5 or more and region is b"
    for place in (0, -1):
        levels = {name: rows.index[place] for name, rows in mains.items()} | {"region": "b"}
        values = {
            name: text if name in ("region", "fuel") else float(text.replace("−", "-"))
            for name, text in levels.items()
        }
        rated = table.relativity[0] * np.prod([mains[name][level] for name, level in levels.items()])
        rated *= interaction.relativity if values["score"] >= 0.5 else 1
        assert study.engine("improved_glm").model.predict(frame.head(1).assign(**values))[0] == pytest.approx(rated)


def test_each_picture_shows_the_step_mending_its_rows(study):
    for each in study.evidence.find(Advice).suggestions[:3]:
        before, after = (
            np.average(np.subtract(p.observed, p.predicted) ** 2, weights=p.weights)
            for p in (each.before, each.after)
        )
        assert after < before


def test_the_path_figure_plots_the_table(study):
    advice = study.evidence.find(Advice)
    counts, scores = advice.plot().axes[0].lines[0].get_data()
    assert list(counts[1:]) == advice.table.n_coefficients.tolist()
    assert list(scores[1:]) == advice.table.validation_pseudo_r2.tolist()


def test_the_section_is_rendered_from_stored_evidence(study):
    stored = Evidence.from_json(study.evidence.to_json())
    assert stored.to_json() == study.evidence.to_json()
    html = render_sections(stored, "glm")
    for text in (
        "of the gap to truth",
        "Flag where mileage is 0",
        "after selection",
        "&lt;i&gt;d",
        "Interactions.",
    ):
        assert text in html.replace("the whole gap", "of the gap")
    assert "<i>" not in html
    assert not re.search(r"\b(nan|None)\b", html)


def test_a_glm_that_is_good_enough_gets_no_suggestion():
    study = audited(simulated("poisson", 3000, seed=0, planted=False), {"glm": GLM})
    assert list(study.entries) == ["glm"]
    table = study.evidence.tables()["glm_suggestions"]
    assert table.empty
    assert {"step", "kind", "term", "n_coefficients", "validation_pseudo_r2", "test_pseudo_r2"} <= set(table)
    assert "No change to the terms of glm is suggested" in render_sections(study.evidence, "glm")


def test_too_few_rows_are_a_reason_not_a_fault():
    study = audited(simulated("poisson", 60, seed=0), {"glm": GLM})
    assert ("advisor", False) in [(each.step, each.broke) for each in study.evidence.skipped]
    assert "independent training rows" in render_sections(study.evidence, "glm", "methods")


def test_the_advisor_starts_from_the_named_model_and_prefers_a_glm_to_a_gam(frame):
    models = {"gam": {"fit": "gam"}, "plain": GLM, "small": GLM | {"formula": "age"}}
    for settings, expected in (({}, "plain"), ({"glm": "small"}, "small")):
        assert audited(frame.head(1500), models, advisor=settings).evidence.find(Advice).model == expected


def test_the_gap_to_the_black_box_has_the_interval_of_the_table_of_challengers(study):
    gap = study.evidence.find(Diagnosis).gap
    table = compare(study.tested(), study.tested("glm"), study.null_prediction).pseudo_r2
    assert (gap.value, gap.lower, gap.upper) == (-table.value, -table.upper, -table.lower)
