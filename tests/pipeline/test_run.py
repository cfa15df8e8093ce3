import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import d2_log_loss_score

from tests.samples import FEATURES, portfolio, true_log_rate
from tests.studies import PORTFOLIO, render_sections, steps_named, study_of
from xaireport.evidence.findings import Findings
from xaireport.evidence.performance import Performance
from xaireport.pipeline.run import run_steps

BOOK = portfolio(1200)
SECTIONS = ("importance", "effects", "interactions", "shap")


def truth(rows):
    return np.exp(true_log_rate(rows))


def test_a_challenger_that_fails_on_mixed_rows_costs_no_other_model_anything():
    real = set(zip(BOOK.age, BOOK.density, strict=True))

    def brittle(rows):
        if not real.issuperset(zip(rows.age, rows.density, strict=True)):
            raise KeyError("no such customer")
        return truth(rows)

    def evidence_of(models):
        sizes = {"shap_rows": 20, "background_rows": 10, "interaction_rows": 40, "effect_rows": 100, "repeats": 2}
        steps = ("permutation", "h_statistics", "dependence", "shap_values", "checks")
        return run_steps(study_of(BOOK, models, **PORTFOLIO, analysis=sizes), steps_named(*steps)).evidence

    found, alone = evidence_of({"m": truth, "brittle": brittle, "last": truth}), evidence_of({"m": truth})
    assert {each.model for each in found.skipped} == {"brittle"}
    assert {each.step for each in found.skipped} == {"permutation", "h_statistics", "dependence", "shap_values"}
    for name in ("importance", "effects", "h_statistics"):
        table = found.tables()[name]
        pd.testing.assert_frame_equal(table.query("model == 'm'").reset_index(drop=True), alone.tables()[name])
        assert "last" in set(table.model)
    assert not any(each.broke for each in found.find(Findings).findings)
    assert "Permutation importance of brittle" in render_sections(found, *SECTIONS)


@pytest.mark.parametrize("model", [{"model": truth, "per": "unit"}, {"predictions": "total", "per": "row"}])
def test_scored_answers_for_the_rows_that_it_is_given(model):
    book = BOOK.assign(total=truth(BOOK) * BOOK.exposure)
    keywords = {"target": "claims", "exposure": "exposure", "features": FEATURES, "split": PORTFOLIO["split"]}
    study = study_of(book, {"m": model}, **keywords)
    for rows in (study.test.column("age") > 50, np.arange(len(study.test))[::-1], np.arange(len(study.test))):
        part = study.test.take(rows)
        np.testing.assert_allclose(study.scored("m", part).predicted, truth(part.frame()))
        np.testing.assert_allclose(study.scored("m", study.test).predicted, truth(study.test.frame()))


@pytest.mark.parametrize("train_rate", [0.02, 0.1, 0.4])
def test_a_training_mean_that_is_off_lends_noise_no_skill(train_rate):
    rng = np.random.default_rng(3)
    book = pd.DataFrame({"x": rng.normal(size=8000), "split": np.tile(["train", "test"], 4000)})
    book["bad"] = rng.binomial(1, np.where(book.split == "train", train_rate, 0.1))
    book["score"] = 0.1 * rng.lognormal(0, 0.05, len(book))
    study = study_of(book, {"m": {"predictions": "score"}}, target="bad", features=["x"], split={"column": "split"})
    found = run_steps(study, steps_named("metrics")).evidence.find(Performance, sample="test")
    train, test = (book[book.split == name] for name in ("train", "test"))
    if train_rate == 0.1:
        assert found.constant == pytest.approx(train.bad.mean())
    else:
        assert found.estimate("pseudo_r2").value == pytest.approx(d2_log_loss_score(test.bad, test.score))
    assert found.estimate("pseudo_r2").side_of(0) <= 0
