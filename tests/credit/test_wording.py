"""What page one and the sections' conclusions say of a lender's model."""

import numpy as np

from tests.credit.books import KEYS, SCALING, card_file, loan_book
from tests.ratings import graded, rated
from tests.studies import render_sections, steps_named, study_of
from xaireport.evidence.findings import Findings
from xaireport.evidence.grades import GradeTable
from xaireport.pipeline.run import run_steps
from xaireport.sentences import brief, grades, phrases

BOOK = loan_book()


def test_a_gap_to_production_is_given_in_points(tmp_path):
    book = BOOK.assign(score=BOOK.score + 9 * (BOOK.home == "rent"))
    study = study_of(
        book, {"card": {"path": card_file(tmp_path), "points": SCALING, "production": "score"}}, **KEYS
    )
    [found] = (
        run_steps(study, steps_named("production_scores", "checks")).evidence.find(Findings).of("score-mismatch")
    )
    assert "by up to 9 points" in found.message


def test_a_conclusion_calls_a_column_by_its_label():
    book = BOOK.assign(score=BOOK.score - 40 * (BOOK.sex == "f"))
    settings = {"protected": ["sex"], "columns": {"sex": {"label": "Gender"}}, "decisions": {"cutoff_score": 520}}
    study = study_of(book, {"card": {"predictions": "score"}}, **settings, **KEYS)
    evidence = run_steps(study, steps_named("fairness", "checks")).evidence
    assert "beyond noise, by Gender (" in render_sections(evidence, "fairness")
    assert evidence.find(Findings).of("fairness-gap")[0].key == "fairness-gap:sex"


def test_page_one_names_a_red_portfolio_and_the_tests_of_the_scale():
    evidence = graded(rated(4000, factor=np.full(7, 1.5)), steps=("grades",))
    said = grades.on_page_one(evidence.find_all(GradeTable))
    assert "the portfolio as a whole is red" in said and "Hosmer-Lemeshow is red" in said


def test_the_data_section_says_that_down_sampled_goods_are_weighted_up(tmp_path):
    book = BOOK[(BOOK["sample"] != "dev") | (BOOK.bad == 1) | (BOOK.index % 4 == 0)]
    prior = {"fitted": book.bad[book["sample"] == "dev"].mean(), "population": BOOK.bad.mean()}
    study = study_of(book, {"card": {"predictions": "pd", "prior": prior}}, **KEYS)
    assert study.data.summary.goods_weight == study.data.train.weight.max() > 3
    assert "to undo the down-sampling" in render_sections(study.evidence, "data")
    assert phrases.training_weight_word(study.evidence) == "weight"


def test_a_gap_in_the_mean_outcome_is_not_called_a_stability_index():
    book = BOOK[(BOOK["sample"] != "dev") | (BOOK.bad == 1) | (BOOK.index % 4 == 0)]
    study = study_of(book, {"card": {"predictions": "score"}}, **KEYS)
    evidence = run_steps(study, steps_named("design", "metrics", "checks")).evidence
    assert "relative gap of the mean outcomes: " in render_sections(evidence, "findings")
    assert brief.task(evidence).startswith("It ranks the rows by")
