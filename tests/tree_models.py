"""Random tree models of every adapter, each with its library's own predictions for any rows."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree

from tests.samples import sample_of
from xaireport.engines.trees.engine import TreeEngine, tree_engine
from xaireport.models.base import ModelContext
from xaireport.models.trees import adapt
from xaireport.spec.models import ModelSpec

NUMBERS = ["smooth", "whole", "sparse"]
COLUMNS = ["smooth", "kind", "whole", "sparse", "many"]
TREES_TAKE_LEVELS = "categorical_features" in inspect.signature(tree.DecisionTreeRegressor).parameters


@dataclass
class Case:
    """`native` gives response-scale predictions straight from the library."""

    fitted: object
    rows: pd.DataFrame
    native: Callable
    tolerance: float = 1e-11
    takes_infinity: bool = False


def table(seed, rows=300):
    """Features with ties, zeros and blanks, levels out of alphabetical order, and a score that depends on all."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "smooth": rng.normal(size=rows),
            "kind": pd.Categorical(rng.choice(list("cadb"), rows), categories=list("cadb")),
            "whole": rng.integers(-3, 4, rows).astype(float),
            "sparse": rng.normal(size=rows) * (rng.random(rows) < 0.5),
            "many": pd.Categorical(rng.choice(np.arange(40) * 3 + 1, rows)),
        }
    )
    by_level = rng.normal(size=4)[frame["kind"].cat.codes], rng.normal(size=40)[frame["many"].cat.codes]
    score = frame["smooth"] * by_level[0] + np.abs(frame["whole"]) / 2 + (frame["sparse"] == 0) + by_level[1]
    for name in rng.choice(COLUMNS, rng.integers(4), replace=False):
        frame.loc[rng.random(rows) < 0.15, name] = np.nan
    return frame, (score - score.mean()).to_numpy() / 2 + rng.normal(size=rows) / 4


def outcome(score, objective):
    if any(word in objective for word in ("binary", "entropy", "logistic", "Classifier")):
        return (score > 0).astype(int)
    return np.exp(score) if any(word in objective for word in ("poisson", "gamma", "tweedie")) else score


def adapted(fitted, context=None, **keys):
    return adapt.from_object(fitted, ModelSpec(**keys), context or ModelContext())


def opened(path, context=None, **keys):
    return adapt.from_content(path.read_bytes(), path.name, ModelSpec(**keys), context or ModelContext())


def engines(model, schema):
    """The tree engine by masks and by walking, whichever it would choose itself."""
    layout = tree_engine(model, schema).layout
    return [TreeEngine(model, schema, "model", layout, by_masks) for by_masks in {False, len(layout.roots) > 0}]


def weighted_sample(rows, seed=0):
    weight = np.random.default_rng(seed).uniform(0.1, 2, len(rows))
    return sample_of(rows.assign(weight=weight), list(rows), weight="weight")


def lightgbm_case(seed, **params):
    rows, score = table(seed)
    leaves = int(np.random.default_rng(seed).choice([3, 12, 70]))
    small = {"min_data_in_leaf": 2, "min_data_per_group": 2, "cat_smooth": 1, "min_data_in_bin": 1}
    params = {"objective": "regression", "num_leaves": leaves, "verbosity": -1, "num_threads": 1, **small, **params}
    booster = lightgbm.train(params, lightgbm.Dataset(rows, outcome(score, params["objective"])), 6)
    return Case(booster, rows, booster.predict, takes_infinity=True)


def xgboost_case(seed, objective="reg:squarederror", **params):
    xgboost = pytest.importorskip("xgboost")
    rows, score = table(seed)
    depth = int(np.random.default_rng(seed).choice([1, 4, 9]))
    classifier = objective == "binary:logistic"
    fitted = (xgboost.XGBClassifier if classifier else xgboost.XGBRegressor)(
        objective=objective, n_estimators=5, max_depth=depth, enable_categorical=True, n_jobs=1, **params
    ).fit(rows, outcome(score, objective))

    def native(frame):
        known = frame.assign(
            **{name: frame[name].cat.set_categories(rows[name].cat.categories) for name in ("kind", "many")}
        )
        if objective == "binary:logitraw":
            return 1 / (1 + np.exp(-fitted.predict(known)))
        return fitted.predict_proba(known)[:, 1] if classifier else fitted.predict(known)

    return Case(fitted, rows, native, tolerance=1e-5)


def sklearn_case(seed, name, levels=False, **params):
    rows, score = table(seed)
    if levels and "Hist" not in name:
        if not TREES_TAKE_LEVELS:
            pytest.skip("this scikit-learn's trees take no levels")
        params["categorical_features"] = "from_dtype"
    rows = rows if levels else rows[NUMBERS]
    rows = rows.fillna(0.5) if name.startswith("Gradient") else rows
    estimator = getattr(ensemble, name, None) or getattr(tree, name)
    size = {"max_iter": 5, "min_samples_leaf": 3} if "Hist" in name else {"n_estimators": 4}
    fitted = estimator(random_state=seed, **(size if hasattr(ensemble, name) else {}), **params)
    fitted.fit(rows, outcome(score, name + params.get("loss", "")))
    native = (lambda frame: fitted.predict_proba(frame)[:, 1]) if "Classifier" in name else fitted.predict
    return Case(fitted, rows, native, takes_infinity="Hist" in name)


def _with(make, *names, **params):
    return lambda seed: make(seed, *names, **params)


CASES = {
    **{
        f"lightgbm {objective}": _with(lightgbm_case, objective=objective)
        for objective in ("regression", "poisson", "cross_entropy_lambda")
    },
    "lightgbm sigmoid": _with(lightgbm_case, objective="binary", sigmoid=0.7),
    "lightgbm sqrt": _with(lightgbm_case, reg_sqrt=True),
    "lightgbm zero as missing": _with(lightgbm_case, zero_as_missing=True),
    "lightgbm no missing": _with(lightgbm_case, use_missing=False),
    "lightgbm dart": _with(lightgbm_case, objective="tweedie", boosting="dart", drop_rate=0.5, skip_drop=0),
    "lightgbm forest": _with(lightgbm_case, objective="gamma", boosting="rf", bagging_freq=1, bagging_fraction=0.6),
    **{
        f"xgboost {objective}": _with(xgboost_case, objective)
        for objective in ("reg:squarederror", "count:poisson", "reg:gamma", "binary:logistic", "binary:logitraw")
    },
    "xgboost dart": _with(xgboost_case, booster="dart", rate_drop=0.5, one_drop=1),
    "xgboost forest": _with(xgboost_case, "reg:tweedie", num_parallel_tree=2, subsample=0.6),
    "xgboost zero as missing": _with(xgboost_case, missing=0.0),
    "xgboost pruned": _with(xgboost_case, updater="grow_quantile_histmaker,prune", gamma=1.0),
    **{
        f"{name}{kind}": _with(sklearn_case, name + kind)
        for name in ("DecisionTree", "RandomForest", "ExtraTrees", "GradientBoosting", "HistGradientBoosting")
        for kind in ("Regressor", "Classifier")
    },
    "GradientBoosting exponential": _with(sklearn_case, "GradientBoostingClassifier", loss="exponential"),
    "GradientBoosting from zero": _with(sklearn_case, "GradientBoostingRegressor", init="zero"),
    "HistGradientBoosting levels": _with(sklearn_case, "HistGradientBoostingRegressor", True, loss="poisson"),
    "RandomForest levels": _with(sklearn_case, "RandomForestClassifier", True),
    "ExtraTrees levels": _with(sklearn_case, "ExtraTreesRegressor", True),
}


def probes(case, model, seed, rows=400):
    """Rows of thresholds and their neighbours in both precisions, zeros, blanks, extremes and unseen levels."""
    rng, columns = np.random.default_rng(seed), {}
    blank = [np.nan] * 3 * model.takes_missing
    for position, name in enumerate(case.rows):
        if name not in NUMBERS:
            levels = case.rows[name].cat.categories.tolist()
            values = pd.Series([*levels, "bb" if name == "kind" else 5, *blank], dtype=object)
            columns[name] = pd.Categorical(values.take(rng.integers(len(values), size=rows)).tolist())
            continue
        cuts = np.concatenate([each.threshold[each.feature == position] for each in model.ensemble().trees])
        cuts = np.append(cuts[np.abs(cuts) < 1e30], 0)
        near = [
            np.nextafter(cuts.astype(precision), precision(direction)).astype(float)
            for precision in (np.float32, np.float64)
            for direction in (-np.inf, np.inf)
        ]
        far = np.inf if case.takes_infinity else 3e38
        special = [0.0, -0.0, 1e-36, -1e-36, float(np.float32(-1e-35)), far, -far, *blank]
        ordinary = rng.choice(np.concatenate([cuts, cuts.astype(np.float32), *near]), rows)
        columns[name] = np.where(rng.random(rows) < 0.3, rng.choice(special, rows), ordinary)
    return pd.DataFrame(columns)
