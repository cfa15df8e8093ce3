"""The Explainer's methods that explain single predictions."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, TypeAlias, cast, get_args

import numpy as np
import pandas as pd

from xaireport import budgets
from xaireport.analysis.attribution import lime, refit_shapley
from xaireport.analysis.attribution.population import Population, population_of
from xaireport.analysis.attribution.shap import budget, shap_values
from xaireport.analysis.attribution.shap_interactions import interaction_values, strengths_of
from xaireport.analysis.attribution.shap_summary import mean_absolute
from xaireport.api.arguments import MaxRows, RowsLike, as_frame, checked_scale, one_of, row_limit, whole_number
from xaireport.api.base import ExplainerBase
from xaireport.api.shap_values import ShapInteractionValues, ShapValues
from xaireport.arrays import FloatArray, Scale
from xaireport.data.sample import Sample
from xaireport.data.tables import Table, as_pandas, is_table
from xaireport.engines.base import Engine
from xaireport.errors import InputError
from xaireport.evidence.cases import Lime
from xaireport.evidence.shap import RefitShapley, ShapMethod
from xaireport.spec.models import ModelSpec

Background: TypeAlias = Table | MaxRows
"""A table, which is used whole; or how many of the Explainer's rows to draw, with None for all of them."""


class LocalMethods(ExplainerBase):
    """SHAP values and LIME."""

    def shap(
        self,
        rows: RowsLike | None = None,
        method: ShapMethod = "interventional",
        background: Background = "auto",
        scale: Scale = "link",
        *,
        samples: int | None = None,
        max_rows: MaxRows = "auto",
    ) -> ShapValues:
        """SHAP values: each feature's share of the distance from a baseline to a row's prediction.

        A table given as `rows` or `background` is weighted by the Explainer's weight column if it has that column.

        Parameters
        ----------
        rows : DataFrame, Series or dict, optional
            The rows to explain. By default a draw of the Explainer's own, indexed by position.
        method : {"interventional", "kernel", "permutation", "tree_path", "conditional"}, default "interventional"
            "interventional" is exact for trees and GLMs, and for any model of up to 11 features; else it is
            "kernel", which samples subsets. "permutation" samples orderings. "tree_path" equals the tree library's
            own contributions, and takes no background. "conditional" draws the absent features given those that the
            row keeps, so a feature also gets credit for what it tells about the others.
        background : DataFrame, int, None or "auto", default "auto"
            The rows that stand in for absent features: a table, which is used whole, or how many of the Explainer's
            to draw. None uses all, and "auto" as many as suit the model's speed.
        scale : {"link", "response"}, default "link"
            The link of the predictions, such as the logarithm, or the predictions themselves.
        samples : int, optional
            About how many subsets a sampled method evaluates for each background row.
        max_rows : int, None or "auto", default "auto"
            The size of the draw if `rows` is left out. None uses all, and "auto" as many as suit the model's speed.

        Returns
        -------
        ShapValues
            `baseline` plus a row of `values` is that row's prediction on `scale`.

        Examples
        --------
        Against a background without disease or coinsurance, the factors are the tariff's own.

        >>> base = data.head(1).assign(coinsurance=0, diseases=0)
        >>> result = ex.shap({"age": 40, "coinsurance": 25, "diseases": 10}, background=base)
        >>> result.factors.iloc[0].round(2).to_dict()
        {'age': 1.0, 'coinsurance': 0.88, 'diseases': 1.34}
        """
        method, scale = one_of("method", method, get_args(ShapMethod)), checked_scale(scale)
        affordable = budget(self.engine, self.sample, method, scale).rows
        engine, explained, index, against = self._shap_rows(rows, max_rows, affordable, background, method, scale)
        samples = None if samples is None else whole_number("samples", samples)
        if method == "conditional" and rows is None and samples is None:
            samples = budgets.SHAP_SUMMARY_SUBSETS
        values = shap_values(engine, explained.X, against, self._rng("shap", "subsets"), method, scale, samples)
        return ShapValues(values.basis, engine, explained, index, values, lambda: self._population)

    def shap_interactions(
        self,
        rows: RowsLike | None = None,
        method: Literal["interventional", "tree_path"] = "interventional",
        background: Background = "auto",
        scale: Scale = "link",
        *,
        max_rows: MaxRows = "auto",
    ) -> ShapInteractionValues:
        """Splits each SHAP value, exactly, into the feature's own effect and half of each pair's.

        For a model that is neither trees nor a GLM and has over ten features, all but the leading nine count as
        one.

        Parameters
        ----------
        rows : DataFrame, Series or dict, optional
            The rows to explain. By default a draw of the Explainer's own, indexed by position.
        method : {"interventional", "tree_path"}, default "interventional"
            As in `shap`.
        background : DataFrame, int, None or "auto", default "auto"
            The rows that stand in for absent features: a table, which is used whole, or how many of the Explainer's
            to draw. None uses all, and "auto" as many as suit the model's speed.
        scale : {"link", "response"}, default "link"
            The link of the predictions, such as the logarithm, or the predictions themselves.
        max_rows : int, None or "auto", default "auto"
            The size of the draw if `rows` is left out. None uses all, and "auto" as many as suit the model's speed.

        Returns
        -------
        ShapInteractionValues
            `values` is rows by features by features, and `table` ranks the pairs.
        """
        method, scale = one_of("method", method, ("interventional", "tree_path")), checked_scale(scale)
        affordable = self.engine.affordable_rows("shap_interactions")
        engine, explained, _, against = self._shap_rows(rows, max_rows, affordable, background, method, scale)
        rng = self._rng("shap", "subsets")

        def ranking() -> list[str]:
            contributions = shap_values(engine, explained.X, against, rng, scale=scale, samples=1)
            return mean_absolute(engine.name, explained, contributions).table.feature.tolist()

        values = interaction_values(engine, explained.X, None if method == "tree_path" else against, ranking, scale)
        strengths = strengths_of(self.name, [(values, explained.weight)])
        return ShapInteractionValues(values.basis, values.features, values.values, strengths)

    def lime(self, row: RowsLike, scale: Scale = "response", *, samples: int = budgets.LIME_SAMPLES) -> Lime:
        """Fits a weighted linear model to the predictions around one row.

        It does not add up to the prediction. Where it differs from SHAP, rely on SHAP.

        Parameters
        ----------
        row : Series, dict or DataFrame of one row
            The row to explain.
        scale : {"response", "link"}, default "response"
            The predictions themselves, or their link, such as the logarithm.
        samples : int, default 5000
            The number of perturbed rows.

        Returns
        -------
        Lime
            `table` has each condition's weight, `r2` the local fit, and `stability` how well independent parts of
            the samples agree.
        """
        row = as_frame(row)
        engine, X = self._encode_one(row)
        scale, samples = checked_scale(scale), whole_number("samples", samples)
        return lime.lime(engine, X[0], self._population, self._rng("lime"), _label(row), scale, samples)

    def shapley_by_refitting(
        self,
        row: RowsLike | None = None,
        fit: Literal["glm", "gam", "lightgbm", "forest"] = "glm",
        *,
        params: Mapping[str, Any] | None = None,
        max_rows: MaxRows = "auto",
    ) -> RefitShapley:
        """Shapley values from a built-in model that is fitted on every subset of at most eight features.

        It explains the table's information, and does not use the Explainer's model. A quarter of the groups is
        held out as test rows.

        Parameters
        ----------
        row : Series, dict or DataFrame of one row, optional
            The row whose link-scale prediction is shared out. Without it, the test pseudo R² is.
        fit : {"glm", "gam", "lightgbm", "forest"}, default "glm"
            The built-in model.
        params : dict, optional
            Settings in place of the built-in model's defaults.
        max_rows : int, None or "auto", default "auto"
            The most rows to draw: 50,000 for "auto", and every row for None.

        Returns
        -------
        RefitShapley
            `table` has each feature's share.
        """
        from xaireport.models.builtin import fitter

        spec = ModelSpec(fit=one_of("fit", fit, ("glm", "gam", "lightgbm", "forest")), params=dict(params or {}))
        sample = self._drawn(self.sample, max_rows, budgets.REFIT_SHAPLEY_ROWS, "max_rows")
        held_out = sample.folds(4, self.seed, "shapley_by_refitting") == 0
        if held_out.all() or not held_out.any():
            raise InputError("The table has too few groups to hold some out. Give more rows.")
        cases: dict[str, FloatArray] = {}
        if row is not None:
            engine, X = self._encode_one(row)
            sample, cases = replace(sample, schema=engine.schema), {_label(row): X[0]}
        train, test = sample.take(~held_out, "train"), sample.take(held_out, "test")
        return refit_shapley.shapley_by_refitting(fit, fitter(spec, self.seed), train, test, cases)[-1]

    @cached_property
    def _population(self) -> Population:
        return population_of(self.sample)

    def _drawn(self, sample: Sample, count: MaxRows, affordable: int, argument: str) -> Sample:
        return sample.at_most(row_limit(count, affordable, argument), self._rng("shap", argument))

    def _shap_rows(
        self,
        rows: RowsLike | None,
        max_rows: MaxRows,
        affordable: int,
        background: Background,
        method: ShapMethod,
        scale: Scale,
    ) -> tuple[Engine, Sample, pd.Index, Sample]:
        """An engine that knows the levels of both tables, the rows to explain, their index, and the background."""
        tables = {} if rows is None else {"rows": as_frame(rows)}
        if is_table(background):
            tables["background"] = as_pandas(background)
            if method == "tree_path":
                raise InputError('Tree-path SHAP takes no background. Remove it, or use method="interventional".')
        engine, given = self._samples_of(tables)
        own = replace(self.sample, schema=engine.schema)
        if "background" not in given:
            size = budget(self.engine, self.sample, method, scale).background_rows
            given["background"] = self._drawn(own, cast(MaxRows, background), size, "background")
        against = given["background"].take(given["background"].weight > 0)
        if rows is not None:
            return engine, given["rows"], tables["rows"].index, against
        numbered = replace(own, extra=pd.DataFrame({"position": np.arange(len(own))}))
        explained = self._drawn(numbered, max_rows, affordable, "max_rows")
        return engine, explained, pd.Index(explained.extra["position"].to_numpy()), against


def _label(row: RowsLike) -> str:
    return f"Row {as_frame(row).index[0]}"
