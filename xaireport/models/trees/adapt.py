"""Recognises tree models. A library is imported only once one of its models is at hand."""

import re

from xaireport.models.base import Model, ModelContext
from xaireport.models.outputs import unless_unreadable
from xaireport.models.trees.lightgbm_text import looks_like_lightgbm
from xaireport.spec.models import ModelSpec

_SKLEARN = re.compile("(DecisionTree|ExtraTrees?|RandomForest|(Hist)?GradientBoosting)(Regressor|Classifier)")
_XGBOOST = re.compile(rb'(\xef\xbb\xbf)?\s*\{(\s*"|[iUIlL]\0*\x07)learner')


def is_sklearn(fitted: object) -> bool:
    """Whether it is one of scikit-learn's own tree models. A subclass may predict in its own way."""
    return type(fitted).__module__.startswith("sklearn.") and bool(_SKLEARN.fullmatch(type(fitted).__name__))


def from_object(fitted: object, spec: ModelSpec, context: ModelContext) -> Model | None:
    """The adapter for a fitted tree model; None for anything else, and if its insides cannot be read."""
    classes = {(each.__module__.partition(".")[0], each.__name__) for each in type(fitted).__mro__}
    with unless_unreadable():
        if classes & {("lightgbm", "Booster"), ("lightgbm", "LGBMModel")}:
            from xaireport.models.trees import lightgbm_model

            return lightgbm_model.from_object(fitted, spec, context)
        if classes & {("xgboost", "Booster"), ("xgboost", "XGBModel")}:
            from xaireport.models.trees import xgboost_model

            return xgboost_model.from_object(fitted, spec, context)
        if is_sklearn(fitted):
            from xaireport.models.trees import sklearn_model

            return sklearn_model.from_object(fitted, spec, context)
    return None


def from_content(content: bytes, name: str, spec: ModelSpec, context: ModelContext) -> Model | None:
    """The tree model in the content of the file called `name`, or None if that is something else."""
    if looks_like_lightgbm(content):
        from xaireport.models.trees import lightgbm_model

        return lightgbm_model.from_content(content, name, spec, context)
    if _XGBOOST.match(content):
        from xaireport.models.trees import xgboost_model

        return xgboost_model.from_content(content, name, spec, context)
    return None
