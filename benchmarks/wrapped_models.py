"""Whole audits of wrapped models against the bare one's, on 100,000 French motor policies.

python benchmarks/wrapped_models.py [pipeline catboost others]

Times are those of `audit`, without the document, and the best of two. It needs XAIREPORT_REFERENCE_DATA.
"""

import sys
import time

import lightgbm
import pandas as pd
from measure import print_table, reference_folder
from sklearn.compose import make_column_transformer
from sklearn.linear_model import PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

from xaireport import audit
from xaireport.evidence.inputs import ModelFacts
from xaireport.evidence.shap import ShapSummary

NUMBERS, LEVELS = ["VehAge", "DrivAge", "logDensity", "VehPower", "BonusMalus"], ["Region", "VehBrand", "VehGas"]
POLICIES = pd.read_parquet(reference_folder() / "french_motor.parquet").sample(100_000, random_state=0)
POLICIES = POLICIES.astype(dict.fromkeys(LEVELS, "category"))
TRAIN = POLICIES[POLICIES["split"] == "train"]


def fitted(last, numbers=None):
    """The model by itself, or behind a one-hot encoder and this transformer of the numbers."""
    model, weight = last, "sample_weight"
    if numbers:
        encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), LEVELS), (numbers, NUMBERS))
        model, weight = make_pipeline(encoder, last), f"{type(last).__name__.lower()}__sample_weight"
    return model.fit(TRAIN[NUMBERS + LEVELS], TRAIN["Freq"], **{weight: TRAIN["Exposure"]})


def boosted():
    return lightgbm.LGBMRegressor(objective="poisson", n_estimators=200, learning_rate=0.05, verbose=-1)


def pipeline():
    yield "The same behind a one-hot encoder", fitted(boosted(), "passthrough")


def catboost():
    from catboost import CatBoostRegressor

    options = {"loss_function": "Poisson", "cat_features": LEVELS, "verbose": 0, "allow_writing_files": False}
    yield "CatBoost, 300 trees with combined statistics", fitted(CatBoostRegressor(300, 0.08, **options))


def others():
    from interpret.glassbox import ExplainableBoostingRegressor

    yield (
        "Poisson GLM behind splines",
        fitted(PoissonRegressor(alpha=1e-4, solver="newton-cholesky"), SplineTransformer()),
    )
    quick = {
        "outer_bags": 1,
        "max_rounds": 100,
        "smoothing_rounds": 20,
        "interaction_smoothing_rounds": 10,
        "n_jobs": 1,
    }
    machine = ExplainableBoostingRegressor(objective="poisson_deviance", interactions=10, **quick)
    yield "Explainable boosting machine, 10 pairs", fitted(machine)


def audited(model):
    """The wall and CPU seconds, and the evidence."""
    start, cpu = time.perf_counter(), time.process_time()
    report = audit(
        data=POLICIES,
        models={"subject": model},
        target="Freq",
        weight="Exposure",
        family="poisson",
        features=NUMBERS + LEVELS,
        split={"column": "split", "group": "group_id"},
    )
    return time.perf_counter() - start, time.process_time() - cpu, report.evidence


def sample_sizes(evidence):
    """The most rows behind each kind of result on the model."""
    sizes = {}
    for each in evidence.results:
        if getattr(each, "model", None) == "subject" and isinstance(rows := getattr(each, "rows", None), int):
            name = " ".join(filter(None, [each.stored_as, getattr(each, "kind", None)]))
            sizes[name] = max(rows, sizes.get(name, 0))
    return sizes


def lines(models):
    bare = None
    for title, model in models:
        runs = [audited(model) for _ in range(2)]
        seconds, cpu, evidence = min(each[0] for each in runs), min(each[1] for each in runs), runs[0][2]
        shap = evidence.find(ShapSummary, model="subject")
        sizes = sample_sizes(evidence)
        bare = bare or (seconds, cpu, sizes)
        smaller = [f"{name} {rows:,}" for name, rows in sizes.items() if rows < bare[2].get(name, 0)]
        yield (
            title,
            evidence.find(ModelFacts, model="subject").engine,
            f"{seconds:.1f}",
            f"{seconds / bare[0]:.2f}",
            f"{cpu / bare[1]:.2f}",
            f"{shap.rows:,} on {shap.basis.background_rows:,}",
            ", ".join(smaller) or "None",
        )


PARTS = {"pipeline": pipeline, "catboost": catboost, "others": others}

if __name__ == "__main__":
    chosen = [each for part in sys.argv[1:] or PARTS for each in PARTS[part]()]
    headings = ["Model", "Engine", "Seconds", "Ratio", "CPU ratio", "SHAP rows", "Smaller samples"]
    print_table(headings, lines([("LightGBM, 200 trees", fitted(boosted())), *chosen]))
