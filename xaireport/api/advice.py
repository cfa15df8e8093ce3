"""The GLM advisor by itself, without the rest of an audit."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from xaireport.api.keywords import request_from
from xaireport.errors import InputError, NotRun
from xaireport.evidence.advice import Advice
from xaireport.models.base import Model
from xaireport.pipeline.prepare import prepare
from xaireport.pipeline.run import steady_arithmetic
from xaireport.pipeline.steps.advice import improved, starting_glm

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class ImprovedGlm:
    """The result of `improve_glm`. Print it to read the suggestions.

    Attributes
    ----------
    advice : Advice
        The whole search, as an audit stores it.
    model : Model
        The improved GLM, or the starting one if nothing is suggested.
    relativities : DataFrame or None
        The improved GLM as a rating table, as in glm_relativities.csv.
    table : DataFrame
        One row for each suggestion, as in glm_suggestions.csv.
    formula : str or None
        The formula of `model`, if it has one.
    snippet : str or None
        Code that fits the model in glum from a DataFrame `train`, and defines `predict(rows)`.
    """

    advice: Advice
    model: Model
    relativities: pd.DataFrame | None
    table: pd.DataFrame
    formula: str | None
    snippet: str | None

    def plot(self) -> "Figure":
        """Draws pseudo R² against the number of coefficients.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure.
        """
        return self.advice.plot()

    def plot_steps(self) -> "Figure":
        """Draws the fit in each suggestion's rows, before and after it.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure.
        """
        from xaireport.figures.advice import steps

        return steps(self.advice)

    def __repr__(self) -> str:
        lines = [f"{step}. {each.description}" for step, each in enumerate(self.advice.suggestions, 1)]
        return "\n".join([f"ImprovedGlm({self.advice.verdict.replace('_', ' ')})", *lines])


def improve_glm(data: object, glm: object = None, *, formula: str | None = None, **keywords: Any) -> ImprovedGlm:
    """Searches for terms that a GLM lacks, such as kinks, special values and interactions.

    Parameters
    ----------
    data : DataFrame or path
        The table, as in `audit`.
    glm : object, optional
        The fitted GLM to start from: one of glum or statsmodels, or the path of a rating table or scorecard. Name
        its training rows with `split`.
    formula : str, optional
        In place of `glm`, the terms of a built-in GLM to start from. By default every feature's main effect.
    **keywords
        The settings, as in `audit`. Those of the search go under `advisor`.

    Returns
    -------
    ImprovedGlm
        The suggestions, and the GLM that includes them.

    Raises
    ------
    InputError
        If the input is refused, or the GLM cannot be improved.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from xaireport import improve_glm
    >>> rng = np.random.default_rng(0)
    >>> age = rng.integers(18, 80, 2000)
    >>> book = pd.DataFrame({"age": age, "cost": 100 + 5 * np.maximum(30 - age, 0) + rng.normal(0, 5, 2000)})
    >>> result = improve_glm(book, formula="age", target="cost", family="gaussian")
    >>> print(result)  # doctest: +ELLIPSIS
    ImprovedGlm(improved)
    1. Add a slope for age below 30: ...
    """
    if glm is not None and formula is not None:
        raise InputError("improve_glm() starts from a fitted glm or from a formula, never both. Remove one.")
    models = {"glm": {"fit": "glm", "formula": formula} if glm is None else glm}
    request = request_from(None, data, models, {**keywords, "analysis": {"add_challengers": False}})
    study = prepare(request)
    try:
        with steady_arithmetic():
            result = improved(study)
    except NotRun as reason:
        raise InputError(f"The GLM cannot be improved. {reason}") from reason
    rating = result.relativities.table if result.relativities else None
    advice, model = result.advice, result.model or starting_glm(study)[1]
    written = advice.formula or getattr(model, "formula", None)
    return ImprovedGlm(advice, model, rating, advice.table, written, advice.snippet)
