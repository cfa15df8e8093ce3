"""From a file, a fitted object or a function to a `Model`. A library is imported once its model is at hand."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal
from weakref import WeakKeyDictionary

import pandas as pd
from pydantic import ValidationError

from xaireport import limits
from xaireport.data.family import Family
from xaireport.data.features import level_label
from xaireport.data.tables import as_pandas, is_table
from xaireport.errors import InputError
from xaireport.models import code
from xaireport.models.base import Model, ModelContext
from xaireport.models.classes import aimed_at_event
from xaireport.models.external import FunctionModel, blaming
from xaireport.models.linear.glm import Glm
from xaireport.models.linear.scorecard import Scorecard
from xaireport.models.product import ProductModel
from xaireport.models.questions import require_effect
from xaireport.models.scores import PriorCorrected, require_binary
from xaireport.models.trees import adapt
from xaireport.models.wrappers import libraries_of, unwrapped
from xaireport.spec.models import READING_KEYS, ModelSpec
from xaireport.text import read_bytes

_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_PICKLES = (".pkl", ".pickle", ".joblib", ".sav")


_origins: WeakKeyDictionary[Model, tuple[object, ModelSpec, bool]] = WeakKeyDictionary()
"""The source, settings and trust that `load_model` was given, so that an audit can load the model again.

A function's link, or a classifier's event, is settled only once the audit's target is known.
"""


def load_model(
    source: object,
    *,
    codes: Mapping[str, Mapping[Any, float]] | None = None,
    offset: bool | None = None,
    link: Literal["identity", "log", "logit"] | None = None,
    features: Sequence[str] | None = None,
    per: Literal["unit", "row"] | None = None,
    classes: Sequence[Any] | None = None,
    missing: float | str | None = None,
    transform: Literal["none", "log", "log1p", "log10", "sqrt"] | None = None,
    points: Mapping[str, float | str] | None = None,
    special: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
    prior: Mapping[str, float] | None = None,
    trust_code: bool = False,
) -> Model:
    """Opens a model file, or wraps a fitted object, for `Explainer` and `audit`.

    The keywords are the keys of [models.NAME] in audit.toml. They are needed only where the model itself leaves
    the matter open, and a refusal then asks for them.

    Parameters
    ----------
    source : path or object
        A model file, a fitted object, a function of a DataFrame, or a pair of these to multiply: first the
        frequency, then the severity.
    codes : dict, optional
        For each feature, the number that the model reads for each level.
    offset : bool, optional
        Whether the model was fitted with log(exposure) as its offset.
    link : {"identity", "log", "logit"}, optional
        How a score becomes a prediction.
    features : list of str, optional
        The columns that the model reads, in the order of fitting.
    per : {"unit", "row"}, optional
        Whether the model gives a rate per unit of exposure, or the row's expected outcome.
    classes : pair, optional
        The target's label for each of the model's classes, in ascending order of the classes.
    missing : float or str, optional
        For XGBoost, the number that was read as missing, or "none". For CatBoost, the text of a missing level.
    transform : {"none", "log", "log1p", "log10", "sqrt"}, optional
        The function of the target that the model was fitted to.
    points : dict, optional
        A scorecard's scaling: `base` points mean `odds` goods to one bad, and `double` more double that.
    special : list or dict, optional
        The codes that a points table's bins "Special" are for: for all variables, or by variable or bin.
    prior : dict, optional
        The event rates of a down-sampled fit and of the real book, as `fitted` and `population`.
    trust_code : bool, default False
        Whether to load a pickle, which can run any code.

    Returns
    -------
    Model
        Its `predict(rows)` gives predictions per unit of exposure.

    Raises
    ------
    InputError
        If the source is no model that can be read, or a keyword does not suit it.

    Examples
    --------
    >>> import pandas as pd
    >>> from xaireport import load_model
    >>> def frequency(rows):
    ...     return 2 / rows["age"]
    >>> model = load_model(frequency, features=["age"], link="log")
    >>> model.predict(pd.DataFrame({"age": [20, 40]})).round(2).tolist()
    [0.1, 0.05]
    """
    labelled = {str(name): {level_label(k): v for k, v in each.items()} for name, each in (codes or {}).items()}
    listed = features if features is None or isinstance(features, str) else list(map(str, features))
    given: dict[str, Any] = {"codes": labelled, "offset": offset, "link": link, "features": listed, "per": per}
    given |= {"classes": classes, "missing": missing, "transform": transform}
    given |= {"points": points, "special": special, "prior": prior}
    try:
        spec = ModelSpec.model_validate(given)
    except ValidationError as error:
        raise InputError(
            *(f"{each['loc'][0]} is {each['input']!r}. {each['msg']}." for each in error.errors())
        ) from error
    model = adopt(source, spec, ModelContext(trust_code=trust_code))
    if model is not source:
        absolute = Path(source).absolute() if isinstance(source, str | os.PathLike) else source
        _origins[model] = (absolute, spec, trust_code)
    return model


def adopt(source: object | None, spec: ModelSpec, context: ModelContext) -> Model:
    """The `Model` for a file, a fitted object or a function; without a `source`, for the one that `spec` names."""
    if isinstance(source, Model):
        return _reloaded(source, spec, context)
    model = _opened(source, spec, context)
    if not (isinstance(model, ProductModel) or model.settings_stated):
        model = aimed_at_event(model, spec, context)
        model.settings_stated = frozenset(spec.model_dump(exclude_defaults=True))
        if not context.monitoring:
            require_effect(model, spec)
        if spec.prior and not isinstance(model, Scorecard):
            require_binary(context, '"prior"')
            model = PriorCorrected(model, spec.prior)
    return model


def _opened(source: object | None, spec: ModelSpec, context: ModelContext) -> Model:
    if isinstance(source, str | os.PathLike):
        return _from_file(context.folder / source, spec.model_copy(update={"path": str(source)}), context)
    if isinstance(source, tuple | list):
        return _product([(part, spec) for part in source], context)
    if source is not None:
        return _from_object(source, spec, context)
    if spec.path:
        return _from_file(context.folder / spec.path, spec, context)
    if spec.python:
        return adopt(code.imported(spec.python, context), spec, context)
    if spec.product:
        return _product([(None, part) for part in spec.product], context)
    raise InputError('No fitted model is named. Give one of "path", "fit", "predictions", "python" or "product".')


def _reloaded(model: Model, spec: ModelSpec, context: ModelContext) -> Model:
    """A model from `load_model`, loaded again if the audit's target, columns or settings change what it means."""
    if model not in _origins:
        if not context.monitoring:
            require_effect(model, spec)
        return model
    source, given, trust_code = _origins[model]
    keys, reads = spec.model_dump(include=set(READING_KEYS), exclude_defaults=True), set(model.features or ())
    respelled = not reads <= set(context.features or context.columns or reads)
    if not (model.depends_on_audit or context.positive or keys or respelled or context.exposure in reads):
        return model
    spec = given.model_copy(update=keys)
    if spec.offset is None and not (model.depends_on_audit or context.exposure in reads):
        # An offset would change nothing in such a model's predictions, so nobody is asked about it.
        context = replace(context, exposure=None)
    return adopt(source, spec, replace(context, trust_code=trust_code))


def _product(parts: Sequence[tuple[object, ModelSpec]], context: ModelContext) -> Model:
    if len(parts) != 2 or any(spec.fit or spec.predictions for _, spec in parts):
        raise InputError(
            "A product takes two fitted models: first the frequency, then the severity. To fit both here, set "
            'fit = "glm" with "formula", "severity" and "claims".'
        )
    if not context.monitoring and any(spec.production for source, spec in parts if source is None):
        raise InputError('"production" holds the scores of the whole product. Move it out of "product".')
    # Only the frequency grows with exposure, and both factors are positive whatever the audit's family.
    frequency = replace(context, family=Family.named("poisson"), positive=None, target=None)
    severity = replace(frequency, family=Family.named("gamma"), exposure=None, weight=None)
    (first, first_spec), (second, second_spec) = parts
    if second_spec is first_spec:
        second_spec = second_spec.model_copy(update={"offset": None, "per": None})
    return ProductModel(adopt(first, first_spec, frequency), adopt(second, second_spec, severity))


def _from_object(fitted: object, spec: ModelSpec, context: ModelContext) -> Model:
    if isinstance(fitted, type):
        raise InputError(f"{fitted.__name__} is a class, not a fitted model. Fit it, and pass the result.")
    # Only an estimator that is called as a whole can be handed the exposure, or be explained on any scale.
    fitted = fitted if spec.per == "row" or spec.link else unwrapped(fitted)
    if model := adapt.from_object(fitted, spec, context):
        return model
    libraries = libraries_of(fitted)
    if "catboost" in libraries:
        from xaireport.models.catboost_model import CatBoostModel

        return CatBoostModel(fitted, spec, context)
    if isinstance(fitted, dict) and fitted and all(map(is_table, fitted.values())):
        return _from_object(pd.concat(map(as_pandas, fitted.values())), spec, context)
    if is_table(fitted):
        from xaireport.models.linear.scorecard_file import from_frame

        return from_frame(as_pandas(fitted), spec, context)
    if "optbinning" in libraries:
        from xaireport.models.linear.optbinning_model import OptbinningScorecard, is_logistic_scorecard

        if is_logistic_scorecard(fitted):
            return OptbinningScorecard(fitted, spec, context)
    if "glum" in libraries:
        from xaireport.models.linear import glum_model

        return glum_model.from_estimator(fitted, spec, context)
    if "statsmodels" in libraries:
        from xaireport.models.linear import statsmodels_model

        return statsmodels_model.from_results(fitted, spec, context)
    if libraries & {"lightgbm", "xgboost"} and "sklearn" not in libraries and hasattr(fitted, "predict"):
        from xaireport.models.trees.called_booster import CalledBooster

        return CalledBooster(fitted, spec, context)
    if hasattr(fitted, "predict") or hasattr(fitted, "predict_proba"):
        from xaireport.models.estimators import EstimatorModel

        return EstimatorModel(fitted, spec, context)
    if callable(fitted):
        return FunctionModel(fitted, spec, context)
    raise InputError(
        f"A {type(fitted).__name__} is not a model. Pass a fitted model, a model file's path, or a function "
        "from a DataFrame to predictions."
    )


def _from_file(path: Path, spec: ModelSpec, context: ModelContext) -> Model:
    if path.is_file():
        limits.require_within(path.stat().st_size, limits.MODEL_BYTES, path.name, "bytes", "Audit a smaller model.")
    content, suffix = read_bytes(path), path.suffix.lower()
    if suffix == ".skops":
        with _needing("skops"):
            return _from_object(code.from_skops(path, context), spec, context)
    if suffix in _PICKLES or content.startswith(b"\x80"):
        return adopt(code.unpickled(path, context), spec, context)
    if content.startswith(b"CBM1"):
        with _needing("catboost"):
            from xaireport.models import catboost_model
        return catboost_model.from_file(path, spec, context)
    if suffix == ".onnx":
        with _needing("onnx"):
            from xaireport.models.foreign.onnx_model import OnnxModel
        return OnnxModel(content, path.name, spec, context)
    if suffix in (".pmml", ".xml"):
        with _needing("pmml"):
            from xaireport.models.foreign import pmml_file
        return pmml_file.from_content(content, path.name, spec, context)
    if b'"xaireport_glm"' in content[:40]:
        with blaming(f"{path.name} is a damaged GLM", "Take it from the audit's folder again."):
            return Glm.from_json(content.removeprefix(b"\xef\xbb\xbf"))
    if b'"xaireport_product"' in content[:40]:
        with blaming(f"{path.name} is a damaged product of GLMs", "Take it from the audit's folder again."):
            return ProductModel.from_json(content.removeprefix(b"\xef\xbb\xbf"))
    with _needing("xgboost"):
        if suffix not in _TABLES and (model := adapt.from_content(content, path.name, spec, context)):
            return model
    if suffix in _TABLES or (suffix == ".txt" and re.search(b"(?i)relativit|points", content[:10_000])):
        from xaireport.models.linear.rating_file import read_rating_table
        from xaireport.models.linear.scorecard_file import read_points_table

        return read_points_table(path, spec, context) or read_rating_table(path, spec, context)
    raise InputError(
        f"{path.name} is damaged, or is no model file that can be read. Give a LightGBM text file, XGBoost JSON "
        "or UBJ, CatBoost .cbm, .skops, .onnx, .pmml, a rating or points table as CSV or Excel, or a pickle."
    )


@contextmanager
def _needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(f'This model needs {extra}. Install it with: pip install "xaireport[{extra}]"') from error
