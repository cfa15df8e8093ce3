"""The models that the audit fits itself."""

from functools import partial
from typing import TYPE_CHECKING, cast

from xaireport.data.columns import narrowed
from xaireport.data.sample import Sample
from xaireport.errors import InputError
from xaireport.models.base import Fit, Model
from xaireport.spec.models import ModelSpec

if TYPE_CHECKING:
    from xaireport.models.trees.lightgbm_model import LightGBMModel


def fitter(spec: ModelSpec, seed: int) -> Fit:
    """The function that fits this built-in model on any sample, on the model's own features if it lists some."""
    fit = _on_all_features(spec, seed)
    if (features := spec.features) is None:
        return fit
    return lambda sample: fit(narrowed(sample, features))


def refitter(spec: ModelSpec, seed: int, sample: Sample, fitted: Model | None = None) -> Fit:
    """As `fitter`, for fitting many times on parts of the sample: boosting keeps the rounds that suit all of it.

    `fitted` is the model on the whole sample, if it is at hand.
    """
    if spec.fit != "lightgbm":
        return fitter(spec, seed)
    from xaireport.models.trees.boosting import MAIN_NAME

    rounds = len(cast("LightGBMModel", fitted or fitter(spec, seed)(sample)).text.trees)
    stopping = ("num_iterations", "early_stopping_round")
    params = {key: value for key, value in spec.params.items() if MAIN_NAME.get(key) not in stopping}
    return fitter(spec.model_copy(update={"params": params | {"num_iterations": max(1, rounds)}}), seed)


def _on_all_features(spec: ModelSpec, seed: int) -> Fit:
    if spec.severity:
        from xaireport.models.linear.premium import fit_premium

        return partial(fit_premium, spec=spec)
    if spec.fit in ("glm", "gam"):
        from xaireport.models.linear.glm import fit_gam, fit_glm

        return partial(fit_glm if spec.fit == "glm" else fit_gam, formula=spec.formula, params=spec.params)
    if spec.fit == "lightgbm":
        from xaireport.models.trees.boosting import fit_lightgbm

        return lambda sample: fit_lightgbm(sample, spec.params, seed)
    if spec.fit == "forest":
        from xaireport.models.trees.bagging import fit_forest

        return lambda sample: fit_forest(sample, spec.params, seed)
    raise InputError('Only a built-in model can be fitted here. Set fit = "glm", "gam", "lightgbm" or "forest".')
