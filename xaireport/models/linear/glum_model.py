"""A user's glum GLM, fitted with a formula, on a table or on an array."""

import re
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from xaireport.models.base import Model, ModelContext
from xaireport.models.linear.base import Inference, indicators
from xaireport.models.linear.library import DesignBlock, LibraryGlm, formulaic_columns, plain_column
from xaireport.models.linear.output import (
    CalledGlm,
    Output,
    columns_read,
    event_output,
    link_named,
    quantity_output,
)
from xaireport.models.outputs import not_fitted, unless_unreadable
from xaireport.spec.models import ModelSpec


def from_estimator(fitted: Any, spec: ModelSpec, context: ModelContext) -> Model:
    """The adapter that reads the terms; if they cannot be read, one that only calls the model."""
    if not hasattr(fitted, "coef_"):
        raise not_fitted("glum model")
    own = fitted.link_instance
    link = link_named(type(own).__name__.removesuffix("Link").lower(), own.link, own.inverse)
    left_side = _left_side(fitted)
    if type(fitted.family_instance).__name__ == "BinomialDistribution":
        output = event_output(link, left_side, [0, 1], 1, spec, context)
    else:
        output = quantity_output(link, left_side, spec, context)
    with unless_unreadable():
        return GlumModel(fitted, output, spec, context)
    reads = columns_read(fitted.formula, getattr(fitted, "n_features_in_", 0), spec, context)
    return CalledGlm(GlumModel.description, fitted.linear_predictor, reads, output, spec, context)


def _left_side(fitted: Any) -> str | None:
    if isinstance(fitted.formula, str):
        left_side, tilde, _ = fitted.formula.partition("~")
        return re.sub(r"^\{(.*)\}$", r"\1", left_side.strip()) if tilde else None
    return str(fitted.formula.lhs) if hasattr(fitted.formula, "lhs") else None


class GlumModel(LibraryGlm):
    description = "glum GLM"

    def __init__(self, fitted: Any, output: Output, spec: ModelSpec, context: ModelContext) -> None:
        self._fitted = fitted
        self._takes_array = all(name == f"_col_{i}" for i, name in enumerate(fitted.feature_names_))
        if fitted.formula is not None:
            formula = fitted.X_model_spec_
            columns, levels = formulaic_columns(formula, fitted.feature_names_)
            # glum has turned these levels into text, and would do so again to a column that is also a number.
            self._computed_with = {n for each in columns for n in each.reads if _is_number(n, formula, levels)}
            missing = fitted.cat_missing_name
            levels = {name: [each for each in known if each != missing] for name, known in levels.items()}
        else:
            levels, self._computed_with = dict(getattr(fitted, "categorical_levels_", {})), set()
            columns = _table_columns(fitted, levels)
        intercept = [DesignBlock("1", (), [len(fitted.coef_)], (), np.asarray)] * fitted.fit_intercept
        coefficients = np.append(fitted.coef_, fitted.intercept_)
        super().__init__([*intercept, *columns], not self._takes_array, coefficients, levels, output, spec, context)
        alpha = fitted.alpha_ if hasattr(fitted, "alpha_") else fitted.alpha
        self.has_standard_errors = not (np.any(alpha) or getattr(fitted, "alpha_search", False))
        if (covariance := getattr(fitted, "covariance_matrix_", None)) is not None:
            # glum has the intercept first, and it is last among the coefficients here.
            moved = np.roll(covariance, -int(fitted.fit_intercept), axis=(0, 1))
            self._keep_inference(Inference(moved, np.nan, None))
        self.settings = {
            **({"formula": fitted.formula} if isinstance(fitted.formula, str) else {}),
            "family": type(fitted.family_instance).__name__.removesuffix("Distribution"),
            **({"penalty": f"alpha {np.ravel(alpha)[-1]:.4g}"} if np.any(alpha) else {}),
        }

    def _as_levels(self, name: str, levels: pd.Categorical) -> Any:
        return pd.to_numeric(np.asarray(levels)) if name in self._computed_with else levels

    def _linear_predictor(self, table: pd.DataFrame) -> Any:
        return self._fitted.linear_predictor(table.to_numpy(np.float64) if self._takes_array else table)


def _is_number(name: str, formula: Any, levels: dict[str, Any]) -> bool:
    """Whether some numeric factor computes with the column."""
    states = formula.encoder_state
    factors = (factor for factor, read in formula.factor_variables.items() if name in read)
    return any("categories" not in states.get(factor.expr, (None, {}))[1] for factor in factors) and all(
        str(level).replace(".", "").lstrip("-").isdigit() for level in levels.get(name, ())
    )


def _table_columns(fitted: Any, levels: dict[str, Any]) -> list[DesignBlock]:
    """The design of a model that was fitted without a formula: a block for each column of the table."""
    columns = []
    for name, run in groupby(range(len(fitted.coef_)), key=fitted.term_names_.__getitem__):
        positions = list(run)
        if name not in levels:
            columns.append(plain_column(name, positions[0]))
            continue
        labels = tuple(fitted.feature_names_[i] for i in positions)
        missing = len(levels[name]) if fitted.has_missing_category_.get(name) else -1

        def build(rows: pd.DataFrame, missing: int = missing, count: int = len(labels)) -> Any:
            codes = rows.iloc[:, 0].cat.codes.to_numpy(np.int64)
            if (codes < 0).any() and missing < 0 and fitted.cat_missing_method != "zero":
                raise ValueError("a level is missing")
            return indicators(np.where(codes < 0, missing, codes) - fitted.drop_first, count)

        columns.append(DesignBlock(str(name), ((name,),), positions, labels, build))
    # A feature with one level has no column left, yet glum asks for it.
    absent = [name for name in levels if name not in fitted.term_names_]
    columns += [DesignBlock(name, ((name,),), [], (), lambda rows: np.empty((len(rows), 0))) for name in absent]
    order = list(getattr(fitted, "_feature_dtypes_", ()))
    return sorted(columns, key=lambda each: order.index(each.name)) if absent and order else columns
