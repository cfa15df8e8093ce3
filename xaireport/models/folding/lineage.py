"""Which of a Pipeline's inputs each transformed column can depend on.

The answer comes from how the steps are built, and never from trying rows, which would miss a rule for rare cases.
It errs on one side only: a step of which nothing is known is taken to mix all the columns that it is handed.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from copy import copy, deepcopy
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from xaireport.models.folding.structure import NotFoldable
from xaireport.models.folding.tracing import Origin, joined, traced
from xaireport.models.learnt_levels import branches
from xaireport.models.outputs import UNREADABLE
from xaireport.models.wrappers import unwrapped

_NAMED_AFTER_INPUTS = re.compile(
    r"sklearn\.(feature_selection\..*|.*\.((OneHot|Ordinal|Target)Encoder|(Standard|MinMax|MaxAbs|Robust)Scaler"
    r"|(Power|Quantile|Spline)Transformer|SimpleImputer|MissingIndicator|KBinsDiscretizer|Binarizer"
    r"|PolynomialFeatures))"
)
"""Classes whose outputs are named after all the inputs that they read. Normalizer and KNNImputer are not such."""
_PREFIXED_BY_INPUTS = re.compile(
    r"category_encoders\.(?!hashing).*"
    r"|feature_engine\.(encoding|discretisation|outliers|transformation|imputation(?!\.random))\..*"
)
"""Classes that make each output from one input, whose name it keeps or starts with."""
_MARK = re.compile("\x1e(\\d+)\x1f")


def through_steps(
    steps: Sequence[Any], origins: list[Origin], width: int | None, names: Sequence[str] = ()
) -> list[Origin]:
    """The origin of each column that comes out of the steps in turn.

    `width` is the number of those columns, and `names` are those of the columns that go in, as far as known.
    """
    active = [step for step in steps if not isinstance(step, str | None)]
    for position, step in enumerate(active, start=1):
        following = getattr(active[position], "n_features_in_", None) if position < len(active) else width
        own = list(getattr(step, "feature_names_in_", names if position == 1 else ()))
        origins = _through(unwrapped(step), origins, following, own)
    return origins


def _through(step: Any, origins: list[Origin], width: int | None, names: list[str]) -> list[Origin]:
    name = type(step).__name__
    mixed = joined(origins, f"{name} is not known to keep them apart")
    if len(mixed.columns) <= 1 and width is not None:
        return [mixed] * width
    found = None
    with suppress(*UNREADABLE):
        found = _by_kind(step, origins, width, names)
    if found is not None and width in (None, len(found)):
        return found
    if width is None:
        with suppress(*UNREADABLE):
            width = len(step.get_feature_names_out())
    if width is None:
        raise NotFoldable(f"The step {name} does not say which columns it returns")
    return [mixed] * width


def _by_kind(step: Any, origins: list[Origin], width: int | None, names: list[str]) -> list[Origin] | None:
    """Only exact classes count, as a subclass may transform in its own way."""
    kind = type(step)
    path = f"{kind.__module__}.{kind.__name__}"
    if getattr(step, "n_features_in_", len(origins)) != len(origins):
        return None
    if is_pipeline(step):
        return through_steps(transformers_of(step.steps), origins, width, names)
    if kind is ColumnTransformer:
        return _through_branches(step, dict(zip(names or map(str, range(len(origins))), origins, strict=True)))
    if kind is FeatureUnion:
        kept = (each for _, each in step.transformer_list if each != "drop")
        return [origin for each in kept for origin in through_steps([each], origins, None, names)]
    if _NAMED_AFTER_INPUTS.fullmatch(path):
        return _by_output_names(step, origins)
    if _PREFIXED_BY_INPUTS.fullmatch(path):
        return _by_prefixes(step, dict(zip(names, origins, strict=True)))
    if path == "optbinning.binning.binning_process.BinningProcess":
        # It picks a table's columns by name, and an array's by position.
        own = dict(zip(names or step.variable_names, origins, strict=True))
        return [own[name] for name in step.get_support(names=True)]
    if kind is FunctionTransformer:
        return origins if step.func is None else traced(step.func, step.kw_args or {}, origins, names)
    if path.startswith("sklearn."):
        return None
    # On a copy, as a step may keep what it is handed; and without `set_output`, which only relabels the result.
    own_step = deepcopy(step)
    vars(own_step).pop("_sklearn_output_config", None)
    return traced(own_step.transform, {}, origins, names)


def is_pipeline(step: Any) -> bool:
    return type(step) is Pipeline or type(step).__module__ == "imblearn.pipeline"


def transformers_of(steps: Sequence[tuple[str, Any]]) -> list[Any]:
    """A Pipeline's steps that change rows as they are scored; a sampler acts only in fitting."""
    return [step for _, step in steps if not (isinstance(step, str | None) or hasattr(step, "fit_resample"))]


def _through_branches(step: ColumnTransformer, origins: dict[str, Origin]) -> list[Origin]:
    found: list[Origin] = []
    for (name, _, _), (branch, columns) in zip(step.transformers_, branches(step, list(origins)), strict=True):
        place = step.output_indices_[name]
        if place.stop > place.start:
            names = columns if hasattr(step, "feature_names_in_") else ()
            found += through_steps([branch], [origins[each] for each in columns], place.stop - place.start, names)
    return found


def _by_prefixes(step: Any, origins: dict[str, Origin]) -> list[Origin]:
    found, cause = [], f"{type(step).__name__} is not known to keep them apart"
    for output in step.get_feature_names_out():
        read = [output] if output in origins else [name for name in origins if output.startswith(f"{name}_")]
        found.append(joined((origins[name] for name in read or origins), cause))
    return found


def _by_output_names(step: Any, origins: list[Origin]) -> list[Origin]:
    """Has the step name its outputs after marks, and looks which marks each name holds."""
    unnamed = copy(step)
    vars(unnamed).pop("feature_names_in_", None)
    marks = np.array([f"\x1e{position}\x1f" for position in range(len(origins))], dtype=object)
    cause = f"{type(step).__name__} combines them"
    read = ([origins[int(each)] for each in _MARK.findall(name)] for name in unnamed.get_feature_names_out(marks))
    constant = type(step).__name__ == "PolynomialFeatures"
    return [joined(each if each or constant else origins, cause) for each in read]
