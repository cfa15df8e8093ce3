"""The results of `Explainer.shap` and `shap_interactions`. They hold the user's rows, and are never stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from xaireport.analysis.attribution.cases import case_of
from xaireport.analysis.attribution.population import Population
from xaireport.analysis.attribution.shap import Contributions
from xaireport.analysis.attribution.shap_summary import mean_absolute, summarise
from xaireport.api.arguments import one_of, whole_number
from xaireport.arrays import FloatArray, Scale
from xaireport.data.sample import Sample
from xaireport.engines.base import Engine
from xaireport.errors import InputError
from xaireport.evidence.cases import Case
from xaireport.evidence.importance import Importance
from xaireport.evidence.shap import ShapBasis, ShapInteractions, ShapSummary
from xaireport.randomness import generator

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CASE_FIGURES = {"waterfall": "waterfall", "force": "force", "box": "boxes", "parts": "parts"}
_KINDS = ("beeswarm", "importance", "dependence", *_CASE_FIGURES)


@dataclass(frozen=True, eq=False, repr=False)
class _ShapResult:
    """What both results share: the baseline, the scale, and the display in a notebook."""

    basis: ShapBasis

    @property
    def table(self) -> pd.DataFrame:
        """The values as one long table, which is also what a notebook displays."""
        raise NotImplementedError

    @property
    def baseline(self) -> float:
        """The background's mean prediction on `scale`. Under "tree_path", the trees' own mean."""
        return self.basis.baseline

    @property
    def scale(self) -> Scale:
        """The scale of the values: "link" or "response"."""
        return self.basis.scale

    def __repr__(self) -> str:
        return f"{type(self).__name__}: {self.basis.description}\n{self.table}"

    def _repr_html_(self) -> str | None:
        return self.table._repr_html_()


@dataclass(frozen=True, eq=False, repr=False)
class ShapValues(_ShapResult):
    """The result of `Explainer.shap`. `baseline` plus a row of `values` is that row's prediction on `scale`.

    Attributes
    ----------
    basis : ShapBasis
        How the values were computed: the method, the scale and the background.
    """

    _engine: Engine
    _rows: Sample
    _index: pd.Index
    _contributions: Contributions
    _population: Callable[[], Population]

    @property
    def values(self) -> pd.DataFrame:
        """The SHAP values, with the index of the explained rows and a column for each feature."""
        return self._frame(self._contributions.values)

    @property
    def std_errors(self) -> pd.DataFrame:
        """The errors of `values` from sampling subsets, orderings or conditional draws; 0 where exact."""
        return self._frame(self._contributions.std_errors)

    @property
    def factors(self) -> pd.DataFrame:
        """exp(values): factors on the prediction under a log link, and on the odds under a logit link."""
        if not self.basis.multiplies:
            scale = self.basis.scale_words
            raise InputError(f"Contributions on the {scale} add up and are no factors. Use .values.")
        return self._frame(np.exp(self._contributions.values))

    @property
    def parts(self) -> dict[str, pd.DataFrame]:
        """For a product model, each factor's own values, which add up to `values`. Empty for other models."""
        return {name: self._frame(part.values) for name, part in self._contributions.parts.items()}

    @property
    def table(self) -> pd.DataFrame:
        """A line per row and feature: model, row, feature, feature_value, shap, std_error and perhaps factor."""
        names, shap = self._rows.schema.names, self._contributions.values.ravel()
        table = pd.DataFrame(
            {
                "model": self._engine.name,
                "row": self._index.to_flat_index().repeat(len(names)),
                "feature": np.tile(np.array(names, dtype=object), len(self._rows)),
                "feature_value": self._rows.frame().to_numpy(dtype=object).ravel(),
                "shap": shap,
                "std_error": self._contributions.std_errors.ravel(),
            }
        )
        return table.assign(factor=np.exp(shap)) if self.basis.multiplies else table

    def importance(self) -> Importance:
        """Ranks the features by the size of their SHAP values.

        Returns
        -------
        Importance
            Each feature's weighted mean absolute SHAP value, with its standard error by group.
        """
        return mean_absolute(self._engine.name, self._rows, self._contributions)

    def case(self, row: int = 0) -> Case:
        """One row's contributions, with the typical values of the Explainer's table beside its own.

        Parameters
        ----------
        row : int, default 0
            The row's position among those explained.

        Returns
        -------
        Case
            `table` has a row for each feature, the largest contribution first.
        """
        if whole_number("row", row, 0) >= len(self._rows):
            raise InputError(f"row={row} is past the last of the rows. Give a position below {len(self._rows):,}.")
        label = f"Row {self._index[row]}"
        return case_of(self._engine, self._rows.X, self._contributions, row, self._population(), label)

    def reasons(self, row: int = 0, direction: Literal["up", "down"] = "up", count: int = 4) -> list[str]:
        """The main reasons, in words, why one row's prediction differs from the baseline.

        A contribution within two standard errors of zero, or under 1% of the largest, is not given.

        Parameters
        ----------
        row : int, default 0
            The row's position among those explained.
        direction : {"up", "down"}, default "up"
            Whether to name the features that raise the prediction, or those that lower it.
        count : int, default 4
            The most reasons to give.

        Returns
        -------
        list of str
            A sentence for each reason, the largest first.
        """
        return self.case(row).reasons(direction, whole_number("count", count))

    def plot(
        self, *others: "ShapValues | str", kind: str | None = None, row: int = 0, feature: str | Sequence[str] = ()
    ) -> "Figure":
        """Draws the SHAP values.

        Parameters
        ----------
        *others : ShapValues or str
            Other models' values, to draw beside these. A text among them is taken as `kind`.
        kind : str, optional
            "beeswarm", "importance", "dependence", or for one row "waterfall", "force", "box" or "parts". By
            default "dependence" if `feature` is given, "waterfall" if there is one row or `row` is above 0, and
            else "beeswarm".
        row : int, default 0
            The row's position among those explained.
        feature : str or list of str, optional
            The features of a dependence plot.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure.
        """
        from xaireport.figures.canvas import drawing_named

        results = [self, *(each for each in others if not isinstance(each, str))]
        named = kind or next((each for each in others if isinstance(each, str)), None)
        usual = "dependence" if feature else "waterfall" if row or len(self._rows) == 1 else "beeswarm"
        kind = one_of("kind", named or usual, _KINDS)
        if kind in _CASE_FIGURES:
            return drawing_named(f"cases.{_CASE_FIGURES[kind]}")(*(each.case(row) for each in results))
        if kind == "importance":
            return self.importance().plot(*(each.importance() for each in results[1:]))
        features = [feature] if isinstance(feature, str) else list(feature)
        summaries = [each._summarised(features or self._summary.features) for each in results]
        if kind == "beeswarm":
            return drawing_named("shap.beeswarm")(*summaries)
        return drawing_named("shap.dependence")(*summaries, features=features)

    @cached_property
    def _summary(self) -> ShapSummary:
        return summarise(self._engine.name, self._rows, self._contributions, generator(0, "points"), min_rows=1)

    def _summarised(self, features: Sequence[str]) -> ShapSummary:
        if {self._rows.schema[name].name for name in features} <= set(self._summary.features):
            return self._summary
        return summarise(self._engine.name, self._rows, self._contributions, generator(0, "points"), features, 1)

    def _frame(self, values: FloatArray) -> pd.DataFrame:
        return pd.DataFrame(values, self._index, list(self._rows.schema.names))


@dataclass(frozen=True, eq=False, repr=False)
class ShapInteractionValues(_ShapResult):
    """The result of `Explainer.shap_interactions`. `baseline` plus all of a row's cells is its prediction.

    Attributes
    ----------
    basis : ShapBasis
        How the values were computed: the method, the scale and the background.
    features : tuple of str
        The names along the last two axes of `values`.
    values : numpy.ndarray
        Rows by features by features, on `scale`. A pair's effect is halved between its two cells.
    """

    features: tuple[str, ...]
    values: FloatArray
    _strengths: ShapInteractions

    @property
    def table(self) -> pd.DataFrame:
        """The weighted mean absolute effect of each pair, and of each feature alone, largest first."""
        return self._strengths.table

    def plot(self, *others: "ShapInteractionValues") -> "Figure":
        """Draws the strengths in `table`.

        Parameters
        ----------
        *others : ShapInteractionValues
            Other models' values, to draw beside these.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure.
        """
        return self._strengths.plot(*(each._strengths for each in others))
