"""How a library's linear predictor becomes the audit's prediction, also where its terms cannot be read."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.family import IDENTITY, LINKS, LOG, LOGIT, Link
from xaireport.errors import InputError
from xaireport.models.base import ModelContext
from xaireport.models.classes import classes_needed, event_position, other_label
from xaireport.models.external import CalledModel
from xaireport.models.inputs import column_names
from xaireport.models.outputs import has_offset, settings_for, transformed_link
from xaireport.spec.models import ModelSpec

_TARGET = "§"
"""Takes the place of the target's name in a left side, which is then looked up in `_TRANSFORMS`."""
_TRANSFORMS = {
    "§": "none",
    "C(§)": "none",
    "log(§)": "log",
    "log10(§)": "log10",
    "sqrt(§)": "sqrt",
    "§**0.5": "sqrt",
    **dict.fromkeys(("log1p(§)", "log(§+1)", "log(1+§)"), "log1p"),
}


@dataclass(frozen=True)
class Output:
    """The link-scale prediction is `sign` times the sum of the linear predictor and `shift`."""

    link: Link
    settings_used: frozenset[str]
    sign: int = 1
    shift: float = 0.0


def link_named(name: str, forward: Callable[..., Any], inverse: Callable[..., Any]) -> Link:
    """Our own link of that name, or else one made of the library's functions, which take flat arrays."""

    def any_shape(function: Callable[..., Any]) -> Callable[[FloatArray], FloatArray]:
        return lambda values: np.reshape(function(np.ravel(values).astype(np.float64)), np.shape(values))

    return LINKS.get(name) or Link(name, any_shape(forward), any_shape(inverse))


def quantity_output(own: Link, left_side: str | None, spec: ModelSpec, context: ModelContext) -> Output:
    """The output of a GLM of counts or amounts."""
    link = _checked(_response_link(left_side, own, spec, context), spec, context)
    return Output(link, (settings_for(own, spec) - {"classes"}) | {"codes", "offset"})


def event_output(
    link: Link, left_side: str | None, classes: Sequence[Any], modelled: int, spec: ModelSpec, context: ModelContext
) -> Output:
    """The output of a binomial GLM that predicts `classes[modelled]`, turned round if that is not the event."""
    computed = context.target and left_side and _transform_in(left_side, context) not in (None, "none")
    if computed and not (spec.classes or context.monitoring):
        raise classes_needed(f'The GLM was fitted to "{left_side}".', context.positive or "1", other_label(context))
    sign = 1 if event_position(classes, spec, context) == modelled else -1
    if sign < 0 and link is not LOGIT and link.name not in ("probit", "cauchy"):
        raise InputError(f'The GLM predicts the class "{classes[modelled]}". Set "positive" to that class.')
    return Output(_checked(link, spec, context), frozenset({"codes", "offset", "classes"}), sign)


def _checked(link: Link, spec: ModelSpec, context: ModelContext) -> Link:
    if spec.link not in (None, link.name):
        raise InputError(
            f'The GLM has the {link.name} link, not {spec.link}. Remove "link". For a fit to the logarithm of the '
            'target, set transform = "log".'
        )
    has_offset(link, spec, context, must_be_stated=False)
    return link


class CalledGlm(CalledModel):
    """A GLM whose library keeps its terms in a way that is unknown here, so that it can only be called."""

    style = "glm"

    def __init__(
        self,
        description: str,
        linear_predictor: Callable[[pd.DataFrame], Any],
        reads: Sequence[str] | None,
        output: Output,
        spec: ModelSpec,
        context: ModelContext,
    ) -> None:
        super().__init__(reads, output.link, spec, context)
        self.description, self.settings_used, self.returns_link_scale = description, output.settings_used, True
        self._linear_predictor, self._output = linear_predictor, output

    def call(self, rows: pd.DataFrame) -> Any:
        return self._output.sign * (self._linear_predictor(rows) + self._output.shift)


def _transform_in(left_side: str, context: ModelContext) -> str | None:
    """The function of the target that the left side is: a value of `transform`, or "unknown" for any other.

    None if it does not mention the target. A factor of a product has no target; there the first column that the
    left side mentions stands in for it.
    """
    if context.target:
        text = re.sub(_mention(context.target), _TARGET, left_side, flags=re.IGNORECASE)
    elif context.family and context.family.link is LOG:
        text = re.sub(_mention(None), _TARGET, left_side, count=1)
    else:
        return None
    if _TARGET not in text:
        return None
    if context.exposure:
        text = re.sub(rf"§\s*/\s*(?:{_mention(context.exposure)})", _TARGET, text, flags=re.IGNORECASE)
    text = re.sub(r"\s|\b(np|numpy)\.", "", text)
    return _TRANSFORMS.get(re.sub(r"^I\((.*)\)$", r"\1", text), "unknown" if context.target else None)


def _mention(name: str | None) -> str:
    """A pattern for a column's name in a formula, bare or quoted; for any column's if `name` is None."""
    quoted, bare = (re.escape(name),) * 2 if name else (".+?", r"[^\W\d]\w*")
    return rf"""Q\(["']{quoted}["']\)|`{quoted}`|(?<![\w."']){bare}(?![\w("']|(?<=np)\.|(?<=numpy)\.)"""


def columns_read(formula: object, width: int, spec: ModelSpec, context: ModelContext) -> tuple[str, ...] | None:
    """The columns that a formula mentions on its right side, if known. Without a formula, `width` unnamed ones."""
    if formula is None:
        return column_names(None, width, spec, context)
    right_side = str(formula).split("~", 1)[-1]
    return spec.features or tuple(name for name in context.columns if re.search(_mention(name), right_side)) or None


def _response_link(left_side: str | None, own: Link, spec: ModelSpec, context: ModelContext) -> Link:
    """The link from the target to the linear predictor: the model's own, or the function on its left side."""
    recorded = _transform_in(left_side, context) if left_side else None
    if recorded == "unknown" or (recorded not in (None, "none") and own is not IDENTITY):
        if spec.transform is None and not context.monitoring:
            raise InputError(
                f'The GLM predicts "{left_side}", which cannot be taken back to the target. Pass a function that '
                'returns predictions on the scale of the target, or set transform = "none" if they are on it.'
            )
        recorded = None
    if recorded not in (None, "none") and spec.transform not in (None, recorded):
        raise InputError(f'The GLM predicts "{left_side}", but "transform" is "{spec.transform}". Remove that key.')
    return transformed_link(own, spec.transform or recorded)
