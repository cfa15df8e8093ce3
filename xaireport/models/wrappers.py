"""What is inside scikit-learn's Pipelines, searches, calibrators and ensembles."""

from typing import Any

import numpy as np

from xaireport.data.family import IDENTITY, LINKS, LOG, LOGIT, Link

_LOG_LOSSES = ("poisson", "gamma", "tweedie")
_LOGISTIC = ("Logistic", "Boost", "LGBM", "XGB", "MLP", "Discriminant", "SGD", "NB", "GAM", "Scorecard")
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


def own_link(last: Any) -> Link:
    """The scale on which the estimator's parts add up; the identity where it averages, or nothing is known."""
    name = type(last).__name__
    if any(each.__name__ == "TransformedTargetRegressor" for each in type(last).__mro__):
        return LOG if last.inverse_func is np.exp else IDENTITY
    if name == "CalibratedClassifierCV":
        return LOGIT if len(last.calibrated_classifiers_) == 1 and last.method != "isotonic" else IDENTITY
    if "interpret" in libraries_of(last) and hasattr(last, "link_"):
        return LINKS.get(last.link_, IDENTITY)
    # CatBoost's regressors have an empty list of classes.
    if np.size(getattr(last, "classes_", ())) > 1 or hasattr(last, "predict_proba"):
        return LOGIT if any(word in name for word in _LOGISTIC) else IDENTITY
    if name == "TweedieRegressor":
        return LOG if last.link == "log" or (last.link == "auto" and last.power > 0) else IDENTITY
    if hasattr(last, "link_instance"):
        return LINKS.get(type(last.link_instance).__name__.removesuffix("Link").lower(), IDENTITY)
    settings = last.get_params(deep=False) if hasattr(last, "get_params") else {}
    words = " ".join([name, *(str(settings.get(key)) for key in ("loss", "objective", "loss_function"))]).lower()
    return LOG if any(loss in words for loss in _LOG_LOSSES) else IDENTITY


def predict_at_unit_exposure(estimator: Any, table: Any) -> Any:
    """The predictions of a wrapper that ends in XGBoost, with an offset of 0 in the place of its base score."""
    estimator = unwrapped(estimator)
    if estimator is last_step(estimator):
        return estimator.predict(table, base_margin=np.zeros(table.shape[0]))
    if hasattr(estimator, "best_estimator_"):
        return predict_at_unit_exposure(estimator.best_estimator_, table)
    return predict_at_unit_exposure(estimator[-1], estimator[:-1].transform(table))
