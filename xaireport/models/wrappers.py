"""What is inside scikit-learn's Pipelines, searches, calibrators and ensembles."""

from typing import Any

import numpy as np

_WRAPPED = ("best_estimator_", "calibrated_classifiers_", "regressor_", "estimators_", "estimator_", "estimator")
"""Where searches, calibrators, ensembles and other wrappers keep the fitted estimator that reads the table."""


def libraries_of(fitted: object) -> set[str]:
    """The packages that define the object's class and its base classes."""
    return {each.__module__.partition(".")[0] for each in type(fitted).__mro__}


def unwrapped(fitted: Any) -> Any:
    """The estimator inside wrappers that only pass rows on: a search, a frozen estimator, a one-step Pipeline."""
    if not type(fitted).__module__.startswith("sklearn."):
        return fitted
    kind = type(fitted).__name__
    if kind == "FrozenEstimator":
        return unwrapped(fitted.estimator)
    if kind == "Pipeline" and len(fitted) == 1:
        return unwrapped(fitted[0])
    return unwrapped(fitted.best_estimator_) if hasattr(fitted, "best_estimator_") else fitted


def last_step(estimator: Any) -> Any:
    """The estimator whose predictions a Pipeline or a search returns as they are."""
    estimator = unwrapped(estimator)
    if hasattr(estimator, "steps") and "sklearn" in libraries_of(estimator):
        return last_step(estimator[-1])
    return last_step(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else estimator


def wrapped_in(estimator: Any) -> list[Any] | None:
    """The fitted estimators one level inside a wrapper; None for anything else, as for a booster's own trees."""
    inner = next((each for name in _WRAPPED if (each := getattr(estimator, name, None)) is not None), None)
    if inner is None or isinstance(inner, np.ndarray):
        return None
    return inner if isinstance(inner, list) else [inner]


def predictors_in(estimator: Any) -> list[Any]:
    """The innermost estimators whose predictions go into the wrapper's."""
    inner = wrapped_in(last := last_step(estimator))
    return [last] if inner is None else [predictor for each in inner for predictor in predictors_in(each)]


def predict_at_unit_exposure(estimator: Any, table: Any) -> Any:
    """The predictions of a wrapper that ends in XGBoost, with an offset of 0 in the place of its base score."""
    estimator = unwrapped(estimator)
    if estimator is last_step(estimator):
        return estimator.predict(table, base_margin=np.zeros(table.shape[0]))
    if hasattr(estimator, "best_estimator_"):
        return predict_at_unit_exposure(estimator.best_estimator_, table)
    return predict_at_unit_exposure(estimator[-1], estimator[:-1].transform(table))
