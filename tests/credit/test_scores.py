"""Models that come as points or from a down-sampled fit, through the audit's steps."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score

from tests.credit.books import CARD, KEYS, SCALING, card_file, loan_book
from tests.studies import render_sections, steps_named, study_of
from xaireport import InputError
from xaireport.evidence.baseline import Baseline
from xaireport.evidence.findings import Findings
from xaireport.evidence.reconciliation import ProductionScores
from xaireport.pipeline.run import run_steps

BOOK = loan_book()
TEST, DEV = BOOK[BOOK["sample"] == "test"], BOOK[BOOK["sample"] == "dev"]


def test_a_table_and_its_column_of_points_give_the_same_probabilities(tmp_path):
    table = {"path": card_file(tmp_path), "points": SCALING, "production": "score"}
    study = study_of(BOOK, {"card": table, "column": {"predictions": "score", "points": SCALING}}, **KEYS)
    assert study.engine().method == "terms"
    for name in study.entries:
        assert study.tested(name).predicted == pytest.approx(TEST.pd.to_numpy())
    run_steps(study, steps_named("production_scores", "feature_calibration", "baseline"))
    assert study.evidence.find(ProductionScores).differing_rows == 0
    cells = study.evidence.tables()["calibration"].query("feature == 'income'")
    assert cells.label.tolist() == [*CARD.bin[1:4], "(missing)"]
    frozen = study.evidence.find(Baseline).columns[2]
    assert frozen.bins.labels[:2] == ("own, mortgage", "rent") and frozen.points[:2] == (12, -12)


@pytest.mark.parametrize("source", ["table", "column"])
def test_without_a_scaling_only_the_ranking_is_judged(tmp_path, source):
    model = {"path": card_file(tmp_path)} if source == "table" else {"predictions": "score"}
    study = study_of(BOOK, {"card": model, "true": {"predictions": "pd"}}, weight="weight", **KEYS)
    fit = sm.GLM(DEV.bad, sm.add_constant(DEV.score), sm.families.Binomial(), var_weights=DEV.weight).fit()
    assert study.entries["card"].scaling.slope == pytest.approx(fit.params.score, rel=1e-3)
    evidence = run_steps(study, steps_named("performance", "checks")).evidence
    own = evidence.tables()["performance"].query("model == 'card' and sample == 'test'").set_index("metric").value
    assert set(own.index) == {"auc", "gini", "ks", "average_precision"}
    assert own.auc == pytest.approx(roc_auc_score(TEST.bad, -TEST.score, sample_weight=TEST.weight))
    assert evidence.tables()["calibration"].query("model == 'card'").actual_to_expected.isna().all()
    statuses = {
        each: evidence.find(Findings).status_of(each) for each in ("global-bias", "miscalibration", "no-skill")
    }
    assert statuses == {"global-bias": "not_run", "miscalibration": "not_run", "no-skill": "pass"}
    page = render_sections(evidence, "performance")
    assert "its level is not" in page and "Murphy" not in page


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"predictions": "risk"}, "runs the wrong way: higher points are taken to be safer"),
        ({"predictions": "score", "points": {**SCALING, "higher": "riskier"}}, "runs the wrong way"),
        ({"predictions": "score", "points": {**SCALING, "double": -20}}, "runs the wrong way"),
        ({"predictions": "score", "points": {**SCALING, "odds": 0.02}}, "set it to 50"),
        ({"predictions": "score", "points": {"base": 600}}, "needs all of"),
        ({"predictions": "score", "prior": {"fitted": 0.5, "population": 0.1}}, "without a scaling give none"),
        ({"predictions": "stray"}, "outside 0 to 1"),
    ],
)
def test_an_unsound_scaling_is_refused(model, message):
    rows = BOOK.assign(risk=1000 - BOOK.score, stray=BOOK.pd.mask(BOOK.index == 3, 1.2))
    with pytest.raises(InputError, match=message):
        study_of(rows, {"card": model}, **KEYS)


def test_riskier_points_can_be_declared():
    model = {"predictions": "risk", "points": {**SCALING, "base": 400, "higher": "riskier"}}
    study = study_of(BOOK.assign(risk=1000 - BOOK.score), {"card": model}, **KEYS)
    assert study.tested().predicted == pytest.approx(TEST.pd.to_numpy())


@pytest.mark.parametrize(
    ("change", "message"),
    [({"home": "boat"}, 'leave a gap: none holds "boat"'), ({"income": -999}, "special = \\[-999\\]")],
)
def test_values_that_the_table_does_not_cover_are_refused(tmp_path, change, message):
    table, rows = CARD.copy(), BOOK.copy()
    table.loc[len(table)] = ("income", "Special", 3)
    rows.loc[:30, list(change)] = list(change.values())
    with pytest.raises(InputError, match=message):
        study_of(rows, {"card": {"path": card_file(tmp_path, table), "points": SCALING}}, **KEYS)


def test_codes_for_all_variables_must_not_fill_a_special_bin_that_was_empty(tmp_path):
    table = CARD.assign(count=50)
    table.loc[len(table)] = ("arrears", "Special", 3, 0)
    with pytest.raises(InputError, match="Give the codes by variable"):
        study_of(BOOK, {"card": {"path": card_file(tmp_path, table), "special": [2]}}, **KEYS)


def test_the_prior_undoes_down_sampling_in_the_model_and_in_the_training_rows_alone():
    rows = BOOK[(BOOK["sample"] != "dev") | (BOOK.bad == 1) | (BOOK.index % 4 == 0)]
    rows = rows.assign(raw=4 * rows.pd / (1 + 3 * rows.pd))
    fitted = rows.bad[rows["sample"] == "dev"].mean()
    prior = {"fitted": fitted, "population": fitted / (4 - 3 * fitted)}
    study = study_of(rows, {"card": {"predictions": "raw", "prior": prior}}, **KEYS)
    assert study.tested().predicted == pytest.approx(TEST.pd.to_numpy())
    assert study.train.mean(study.train.y) == pytest.approx(prior["population"])
    swapped = dict(zip(prior, reversed(prior.values()), strict=True))
    with pytest.raises(InputError, match="looks swapped"):
        study_of(rows, {"card": {"predictions": "raw", "prior": swapped}}, **KEYS)
    assert np.all(study.test.weight == 1) and "counts 4.00 times" in study.data.summary.inferred[-1]
