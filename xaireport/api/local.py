"""The Explainer's methods that explain single predictions."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, TypeAlias, cast, get_args

import numpy as np
import pandas as pd

from xaireport.analysis.attribution import lime, refit_shapley
from xaireport.analysis.attribution.population import Population, population_of
from xaireport.analysis.attribution.shap import budget, shap_values
from xaireport.analysis.attribution.shap_interactions import interaction_values, strengths_of
from xaireport.api.base import (
    ExplainerBase,
    MaxRows,
    RowsLike,
    as_frame,
    checked_scale,
    one_of,
    row_limit,
    whole_number,
)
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
        """The SHAP values of `rows`; without them, of at most `max_rows` of the Explainer's own.

        "interventional" is exact for trees and GLMs, and for any model of up to 11 features; else it is "kernel".
        "permutation" samples orderings, and "tree_path" equals the tree library's own contributions. Sampled
        methods evaluate about `samples` subsets per background row. A table given as `rows` or `background`
        is weighted by the Explainer's weight column if it has that column.
        """
        method, scale = one_of("method", method, get_args(ShapMethod)), checked_scale(scale)
        size = budget(self.engine, self.sample, method, scale)
        engine, explained, index, against = self._with_background(
            rows, max_rows, size.rows, background, method, scale
        )
        samples = None if samples is None else whole_number("samples", samples)
        contributions = shap_values(
            engine, explained.X, against, self._rng("shap", "subsets"), method, scale, samples
        )
        return ShapValues(engine, explained, index, contributions, lambda: self._population)

    def shap_interactions(
        self,
        rows: RowsLike | None = None,
        method: Literal["interventional", "tree_path"] = "interventional",
        background: Background = "auto",
        scale: Scale = "link",
        *,
        max_rows: MaxRows = "auto",
    ) -> ShapInteractionValues:
        """Exact SHAP interaction values, with the arguments of `shap`.

        For a model without structure and with over ten features, all but the leading nine are treated as one.
        """
        method, scale = one_of("method", method, ("interventional", "tree_path")), checked_scale(scale)
        affordable = self.engine.affordable_rows("shap_interactions")
        engine, explained, _, against = self._with_background(rows, max_rows, affordable, background, method, scale)
        rng = self._rng("shap", "subsets")

        def ranking() -> list[str]:
            sizes = np.abs(shap_values(engine, explained.X, against, rng, scale=scale, samples=1).values)
            return [self.features[j] for j in np.argsort(-explained.weight @ sizes, kind="stable")]

        values = interaction_values(engine, explained.X, None if method == "tree_path" else against, ranking, scale)
        return ShapInteractionValues(values, strengths_of(self.name, [(values, explained.weight)]))

    def lime(self, row: RowsLike, scale: Scale = "response", *, samples: int = lime.SAMPLES) -> Lime:
        """A weighted linear model of the predictions around one row, with its local fit and its stability."""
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
        """Shares out the test pseudo R², or one row's prediction, over built-in models on all feature subsets.

        It explains the table's information, and does not use the Explainer's model. A quarter of the groups is
        held out as test rows.
        """
        from xaireport.models.builtin import fitter

        spec = ModelSpec(fit=one_of("fit", fit, ("glm", "gam", "lightgbm", "forest")), params=dict(params or {}))
        sample = self._drawn(self.sample, max_rows, refit_shapley.ROWS, "max_rows")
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

    def _with_background(
        self,
        rows: RowsLike | None,
        max_rows: MaxRows,
        affordable: int,
        background: Background,
        method: ShapMethod,
        scale: Scale,
    ) -> tuple[Engine, Sample, pd.Index, Sample]:
        """An engine that knows the levels of both tables, the rows to explain, their index, and the background."""
        tables = {"rows": None if rows is None else as_frame(rows)}
        tables["background"] = as_pandas(background) if is_table(background) else None
        if method == "tree_path" and tables["background"] is not None:
            raise InputError('Tree-path SHAP takes no background. Remove it, or use method="interventional".')
        engine, given = self._samples_of({name: table for name, table in tables.items() if table is not None})
        if tables["background"] is None:
            size = budget(self.engine, self.sample, method, scale).background_rows
            given["background"] = replace(
                self._drawn(self.sample, cast(MaxRows, background), size, "background"), schema=engine.schema
            )
        against = given["background"].take(given["background"].weight > 0)
        if tables["rows"] is not None:
            return engine, given["rows"], tables["rows"].index, against
        numbered = replace(
            self.sample, schema=engine.schema, extra=pd.DataFrame({"position": np.arange(len(self.sample))})
        )
        explained = self._drawn(numbered, max_rows, affordable, "max_rows")
        return engine, explained, pd.Index(explained.extra["position"].to_numpy()), against


def _label(row: RowsLike) -> str:
    return f"Row {as_frame(row).index[0]}"
