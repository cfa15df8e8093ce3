"""The advisor's peers on the public tables: the GAM, a tuned LightGBM and interpret's explainable boosting machine.

Their test predictions are kept in the temporary folder, so each is fitted once. Run this file to fit them all.
"""

import tempfile
import time
import warnings
from itertools import product
from pathlib import Path

import lightgbm
import numpy as np
from public_tables import HALVES, Table

from xaireport.api.keywords import request_from
from xaireport.data.sample import Sample
from xaireport.models.linear.glm import fit_gam
from xaireport.pipeline.prepare import prepare
from xaireport.pipeline.study import Study

CACHE = Path(tempfile.gettempdir()) / "xaireport-advisor-peers"
_LARGE = 100_000


def study_of(table: Table, split: int, **more: object) -> Study:
    frame, settings = table.split(split)
    settings |= {"analysis": {"add_challengers": False}, **more}
    settings = {key: value for key, value in settings.items() if value is not None}
    return prepare(request_from(None, frame, {"glm": {"fit": "glm"}}, settings))


def gam(train: Sample, test: Sample) -> np.ndarray:
    return fit_gam(train).predict(test.frame())


def tuned_lightgbm(train: Sample, test: Sample) -> np.ndarray:
    """The best of six settings on four grouped folds, or from 100,000 rows on one of them, refitted on all rows."""
    objective = {"binomial": "binary", "gaussian": "regression"}.get(train.family.name, train.family.name)
    large = len(train) >= _LARGE
    shared = {"objective": objective, "learning_rate": 0.1 if large else 0.04, "num_threads": 1, "verbosity": -1}
    shared |= {"feature_pre_filter": False, "seed": 0}
    levels = [j for j, feature in enumerate(train.schema) if feature.categorical]
    rows = lightgbm.Dataset(train.X, train.y, weight=train.weight / train.weight.mean(), categorical_feature=levels)
    fold = train.folds(4, 0, "tuning")
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(1 if large else 4)]
    loose = {"min_data_in_leaf": 20, "lambda_l2": 1, "feature_fraction": 0.9}
    firm = {"min_data_in_leaf": int(np.sqrt(len(train))), "lambda_l2": 10, "feature_fraction": 0.5}
    firm |= {"bagging_fraction": 0.8, "bagging_freq": 1}
    trials = []
    for leaves, restraint in product((4, 10, 31), (loose, firm)):
        settings = shared | restraint | {"num_leaves": leaves}
        scores = lightgbm.cv(settings, rows, 1500, folds, callbacks=[lightgbm.early_stopping(30, verbose=False)])
        losses = next(values for key, values in scores.items() if key.endswith("-mean"))
        trials.append((min(losses), int(np.argmin(losses)) + 1, settings))
    _, rounds, settings = min(trials, key=lambda trial: trial[0])
    return lightgbm.train(settings, rows, rounds).predict(test.X)


def ebm(train: Sample, test: Sample) -> np.ndarray:
    """Ten pairs, and fewer bags and larger steps than its defaults, which take hours on these tables."""
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    bags = 4 if len(train) < 10_000 else 2 if len(train) < _LARGE else 1
    held = np.array([train.folds(6, bag, "bags") == 0 for bag in range(bags)]).T
    kinds = ["nominal" if feature.categorical else "continuous" for feature in train.schema]
    settings = {"feature_types": kinds, "outer_bags": bags, "interactions": 10, "n_jobs": 1, "max_bins": 256}
    settings |= {"learning_rate": 0.1 if len(train) >= _LARGE else 0.04, "early_stopping_rounds": 50}
    settings |= {"smoothing_rounds": 100, "interaction_smoothing_rounds": 50, "max_rounds": 2000}
    loss = {"gaussian": "rmse"}.get(train.family.name, f"{train.family.name}_deviance")
    binary = train.family.is_binary
    model = (
        ExplainableBoostingClassifier(**settings)
        if binary
        else ExplainableBoostingRegressor(**settings, objective=loss)
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit(train.X, train.y, train.weight, bags=np.where(held, -1, 1))
    return model.predict_proba(test.X)[:, 1] if binary else model.predict(test.X)


def peers(table: Table, split: int) -> dict[str, np.ndarray]:
    """Each peer's predictions for the split's test rows."""
    path = CACHE / f"{table.name} {split}.npz"
    if not path.exists():
        study, found = study_of(table, split, coordinates=None), {}
        for fit in (gam, tuned_lightgbm, ebm):
            start = time.process_time()
            found[fit.__name__] = fit(study.train, study.test)
            print(
                f"{table.name}, split {split}: {fit.__name__} took {time.process_time() - start:.1f} s", flush=True
            )
        CACHE.mkdir(exist_ok=True)
        np.savez(path, **found)
    return dict(np.load(path))


if __name__ == "__main__":
    for half in HALVES.values():
        for number in range(3):
            for each in reversed(half):
                if number < each.splits:
                    peers(each, number)
