"""The models that engines.py times, each with its library's own link-scale prediction."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from measure import motor_reference, reference_folder

from xaireport import load_model
from xaireport.data.preparation import sample_from
from xaireport.data.sample import Sample
from xaireport.engines.base import Engine
from xaireport.engines.choice import engine_for

EXPLAINERS = ("shap", "Woodelf")


@dataclass(frozen=True)
class Sizes:
    """Rows for each piece of work. Slow peers set them: the whole run has a few minutes."""

    permutation: int = 5000
    dependence: int = 200
    pairs: int = 100
    path: tuple[int, ...] = (200,)
    interventional: tuple[int, int] = (200, 100)
    interactions: int = 20


@dataclass(frozen=True)
class Subject:
    """`numbers` are the test rows as the library takes them, which is the peers' quickest input."""

    library: str
    fitted: Any
    engine: Engine
    test: Sample
    numbers: np.ndarray
    predict: Callable[[np.ndarray], np.ndarray]
    contributions: Callable[[np.ndarray], np.ndarray] | None = None
    interactions: Callable[[np.ndarray], np.ndarray] | None = None
    explainers: tuple[str, ...] = EXPLAINERS
    sizes: Sizes = field(default_factory=Sizes)


def simulated(features: int, rows: int, levels: int = 0, blanks: float = 0.0) -> tuple[pd.DataFrame, np.ndarray]:
    """Bends, steps and interactions of falling strength; the first `levels` columns are codes of 12 levels."""
    rng = np.random.default_rng(features)
    # Steps of 1/128 are exact in single precision, so peers that round thresholds still agree.
    X = np.round(rng.normal(size=(rows, features)) * 128) / 128
    X[:, :levels] = rng.integers(12, size=(rows, levels))
    effect = np.sin(2 * X) + 0.5 * (np.roll(X, 1, axis=1) > 0.5) * np.tanh(X)
    y = effect @ rng.permutation(1 / np.sqrt(1 + np.arange(features))) + rng.normal(size=rows)
    X[rng.random(X.shape) < blanks] = np.nan
    return pd.DataFrame(X).add_prefix("x"), y


def _subject(
    library: str, fitted: Any, rows: pd.DataFrame, y: np.ndarray, predict: Callable, **more: Any
) -> Subject:
    test, *_ = sample_from(rows.assign(y=y), list(rows), target="y", family="gaussian")
    engine = engine_for(load_model(fitted, features=list(rows)), test)
    return Subject(library, fitted, engine, test, test.X, predict, **more)


def _lightgbm_calls(booster: Any) -> dict[str, Callable]:
    return {
        "predict": lambda X: booster.predict(X, raw_score=True),
        "contributions": lambda X: booster.predict(X, pred_contrib=True)[:, :-1],
    }


def motor() -> Subject:
    import lightgbm

    reference, path = motor_reference(), reference_folder() / "french_motor_lgb.txt"
    rows = pd.read_parquet(reference_folder() / "french_motor.parquet").query("split == 'test'")
    rows, features = rows.sample(frac=1, random_state=0), reference["features"]
    test, *_ = sample_from(rows, features, target="Freq", weight="Exposure", family="poisson")
    coded = rows[features].assign(**{name: rows[name].map(codes) for name, codes in reference["codes"].items()})
    booster, engine = (
        lightgbm.Booster(model_file=path),
        engine_for(load_model(path, codes=reference["codes"]), test),
    )
    sizes = Sizes(len(test), 1000, 500, (2000, 20_000), (2000, 1000), 2000)
    numbers = np.ascontiguousarray(coded.to_numpy(float))
    return Subject("LightGBM", booster, engine, test, numbers, sizes=sizes, **_lightgbm_calls(booster))


def xgboost_depth_8() -> Subject:
    import xgboost

    rows, y = simulated(50, 40_000, levels=10, blanks=0.05)
    kinds = {"feature_types": ["c"] * 10 + ["q"] * 40, "enable_categorical": True}
    training = xgboost.DMatrix(rows[:20_000].to_numpy(), y[:20_000], **kinds)
    booster = xgboost.train({"max_depth": 8, "eta": 0.1}, training, 100)
    return _subject(
        "XGBoost",
        booster,
        rows[20_000:],
        y[20_000:],
        booster.inplace_predict,
        # Woodelf refuses categorical splits.
        explainers=("shap",),
        contributions=lambda X: booster.predict(xgboost.DMatrix(X, **kinds), pred_contribs=True)[:, :-1],
        interactions=lambda X: booster.predict(xgboost.DMatrix(X, **kinds), pred_interactions=True)[:, :-1, :-1],
    )


def lightgbm_255_leaves() -> Subject:
    import lightgbm

    rows, y = simulated(20, 50_000)
    params = {"num_leaves": 255, "verbosity": -1, "deterministic": True, "force_col_wise": True}
    booster = lightgbm.train(params, lightgbm.Dataset(rows[:30_000], y[:30_000]), 100)
    return _subject("LightGBM", booster, rows[30_000:], y[30_000:], **_lightgbm_calls(booster))


def unpruned_forest() -> Subject:
    from sklearn.ensemble import RandomForestRegressor

    rows, y = simulated(12, 28_000)
    forest = RandomForestRegressor(40, max_features=4, n_jobs=-1, random_state=0).fit(
        rows[:8000].to_numpy(), y[:8000]
    )
    sizes = Sizes(path=(100,), interventional=(100, 100), interactions=5)
    return _subject("scikit-learn", forest, rows[8000:], y[8000:], forest.predict, sizes=sizes)


def spline_glm() -> Subject:
    from glum import GeneralizedLinearRegressor

    rows, y = simulated(8, 110_000)
    splines = " + ".join(f"bs({name}, df=6, lower_bound=-6, upper_bound=6)" for name in rows)
    glm = GeneralizedLinearRegressor(formula=f"{splines} + x0:x1 + x2:x3").fit(rows[:10_000], y[:10_000])

    def predict(X: np.ndarray) -> np.ndarray:
        return glm.predict(pd.DataFrame(X, columns=rows.columns))

    subject = _subject("glum", glm, rows[10_000:], y[10_000:], predict, explainers=())
    return replace(subject, sizes=Sizes(20_000, 1000, 100, (), (20, 50), 0))


def neural_network() -> Subject:
    from sklearn.neural_network import MLPRegressor

    rows, y = simulated(8, 105_000)
    with warnings.catch_warnings(action="ignore"):
        network = MLPRegressor(hidden_layer_sizes=(64, 32), max_iter=20, random_state=0).fit(
            rows[:5000].to_numpy(), y[:5000]
        )
    subject = _subject("scikit-learn", network, rows[5000:], y[5000:], network.predict, explainers=())
    return replace(subject, sizes=Sizes(20_000, 1000, 200, (), (50, 50), 0))


SUBJECTS = {
    "motor": ("French motor LightGBM", motor),
    "xgboost": ("XGBoost, depth 8, 50 features", xgboost_depth_8),
    "lightgbm": ("LightGBM, 255 leaves, 20 features", lightgbm_255_leaves),
    "forest": ("Unpruned forest, 12 features", unpruned_forest),
    "glm": ("Spline GLM, 8 features", spline_glm),
    "network": ("Neural network, 8 features", neural_network),
}
