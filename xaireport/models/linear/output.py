"""How a library's linear predictor becomes the audit's prediction, also where its terms cannot be read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.family import LINKS, LOGIT, Link
from xaireport.errors import InputError
from xaireport.models.base import ModelContext
from xaireport.models.classes import classes_needed, event_position, other_label
from xaireport.models.external import CalledModel
from xaireport.models.linear.left_side import response_link, transform_in
from xaireport.models.outputs import has_offset, settings_for
from xaireport.spec.models import ModelSpec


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
    link = _checked(response_link(left_side, own, spec, context), spec, context)
    return Output(link, (settings_for(own, spec) - {"classes"}) | {"codes", "offset"})


def event_output(
    link: Link, left_side: str | None, classes: Sequence[Any], modelled: int, spec: ModelSpec, context: ModelContext
) -> Output:
    """The output of a binomial GLM that predicts `classes[modelled]`, turned round if that is not the event."""
    computed = context.target and left_side and transform_in(left_side, context) not in (None, "none")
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
