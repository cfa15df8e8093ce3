from importlib import resources

import numpy as np
import pandas as pd

from tests.samples import FEATURES, portfolio
from tests.studies import PORTFOLIO, render_sections, steps_named, study_of
from xaireport import budgets
from xaireport.evidence.document import Evidence
from xaireport.evidence.refitting import CrossValidation, LeakageExperiment
from xaireport.pipeline.run import run_steps

STEPS = steps_named("coefficients", "glm_importance", "cross_validation", "leakage_experiment")


def test_on_the_demo_data_a_random_split_is_optimistic():
    frame = pd.read_parquet(resources.files("xaireport.demo") / "visits.parquet")
    keys = {"target": "visits", "exposure": "exposure", "family": "poisson", "split": {"group": "person"}}
    features = ["age", "coinsurance", "income", "education", "diseases", "health_index"]
    study = study_of(frame, {"boost": {"fit": "lightgbm"}}, features=features, **keys)
    evidence = run_steps(study, steps_named("leakage_experiment")).evidence
    assert evidence.find(LeakageExperiment).optimism.lower > 0.02
    assert "A random split would flatter boost" in render_sections(evidence, "design")


def test_the_document_shows_folds_search_and_coefficients_from_stored_evidence(monkeypatch):
    monkeypatch.setattr(budgets, "FEWEST_REFIT_ROWS", 1000)
    monkeypatch.setattr(budgets, "REFIT_CELLS", 0)
    frame = portfolio(2500).assign(flat=1.0)
    frame["region"] = frame["region"].replace("plain", "<b>")
    models = {"glm": {"fit": "glm"}, "gam": {"fit": "gam", "search": 1}}
    keys = PORTFOLIO | {"features": [*FEATURES, "flat"], "analysis": {"leakage_experiment": True, "folds": 3}}
    evidence = Evidence.from_json(run_steps(study_of(frame, models, **keys), STEPS).evidence.to_json())
    folds, leakage = evidence.find(CrossValidation), evidence.find(LeakageExperiment)
    assert folds.rows < 1010 < leakage.rows == leakage.available
    html, tables = render_sections(evidence, "design", "further"), evidence.tables()
    for text in ("drawn in whole groups", "Parameter search for gam", "Coefficients of gam", "not estimated"):
        assert text in html
    assert "&lt;b&gt;" in html
    assert set(tables["importance"]["method"]) == {"coefficient", "drop_one"}
    assert tables["glm_coefficients"].query("term == 'flat'")["estimate"].isna().all()


def test_without_a_built_in_model_nothing_is_refitted():
    study = study_of(portfolio(500), {"f": lambda rows: np.full(len(rows), 0.3)}, **PORTFOLIO)
    skipped = run_steps(study, STEPS).evidence.skipped
    assert [(each.step, each.broke) for each in skipped] == [
        ("cross_validation", False),
        ("leakage_experiment", False),
    ]
