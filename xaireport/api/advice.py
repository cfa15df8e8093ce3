"""The GLM advisor by itself, without the rest of an audit."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from xaireport.api.keywords import request_from
from xaireport.errors import InputError, NotRun
from xaireport.evidence.advice import Advice
from xaireport.models.linear.base import LinearModel
from xaireport.pipeline.prepare import prepare
from xaireport.pipeline.run import steady_arithmetic
from xaireport.pipeline.steps.advice import improved, starting_glm

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class ImprovedGlm:
    """The advisor's answer. Where nothing is suggested, `model` is the starting GLM and `table` has no rows."""

    advice: Advice
    model: LinearModel
    relativities: pd.DataFrame | None

    @property
    def table(self) -> pd.DataFrame:
        """The suggestions, with the columns of glm_suggestions.csv."""
        return self.advice.table

    @property
    def formula(self) -> str | None:
        return self.advice.formula or self.model.formula

    @property
    def snippet(self) -> str | None:
        """Code that fits the model in glum from a DataFrame `train`, and defines `predict(rows)`."""
        return self.advice.snippet

    def plot(self) -> "Figure":
        """Pseudo R² against the number of coefficients."""
        return self.advice.plot()

    def plot_steps(self) -> "Figure":
        """Each suggestion's rows, before and after it."""
        from xaireport.figures.advice import steps

        return steps(self.advice)

    def __repr__(self) -> str:
        lines = [f"{step}. {each.description}" for step, each in enumerate(self.advice.suggestions, 1)]
        return "\n".join([f"ImprovedGlm({self.advice.verdict.replace('_', ' ')})", *lines])


def improve_glm(data: object, glm: object = None, *, formula: str | None = None, **keywords: Any) -> ImprovedGlm:
    """Suggests terms for a GLM. `data` and the keywords are those of `audit`, with settings under `advisor`.

    The start is the fitted `glm` (glum, statsmodels, or the path of a rating table), or else the built-in GLM of
    `formula`, by default every feature's main effect.
    """
    if glm is not None and formula is not None:
        raise InputError("improve_glm() starts from a fitted glm or from a formula, never both. Remove one.")
    models = {"glm": {"fit": "glm", "formula": formula} if glm is None else glm}
    request = request_from(None, data, models, {**keywords, "analysis": {"add_challengers": False}})
    study = prepare(request.spec, request.folder, request.frame, request.objects)
    try:
        with steady_arithmetic():
            result = improved(study)
    except NotRun as reason:
        raise InputError(f"The GLM cannot be improved. {reason}") from reason
    rating = result.relativities.table if result.relativities else None
    return ImprovedGlm(result.advice, result.model or starting_glm(study)[1], rating)
