"""A user's statsmodels GLM, least-squares, logit, probit or count model, fitted with a formula or on columns."""

import ast
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.genmod.families import links

from xaireport.arrays import as_floats
from xaireport.data.family import IDENTITY, LOG, LOGIT, Link
from xaireport.errors import InputError
from xaireport.models.base import Model, ModelContext
from xaireport.models.linear.base import Inference
from xaireport.models.linear.library import DesignBlock, LibraryGlm, column_behind, formulaic_columns, plain_column
from xaireport.models.linear.offsets import RecordedOffset
from xaireport.models.linear.output import (
    CalledGlm,
    Output,
    columns_read,
    event_output,
    link_named,
    quantity_output,
)
from xaireport.models.outputs import UNREADABLE, several_outputs, unless_unreadable
from xaireport.spec.models import ModelSpec

_LEAST_SQUARES = ("OLS", "WLS", "GLS", "RLM", "QuantReg")
_LINKS = {
    **dict.fromkeys(_LEAST_SQUARES, IDENTITY),
    **dict.fromkeys(("Poisson", "NegativeBinomial", "NegativeBinomialP", "GeneralizedPoisson"), LOG),
    "Logit": LOGIT,
}


def from_results(results: Any, spec: ModelSpec, context: ModelContext) -> Model:
    """The adapter that reads the terms; if they cannot be read, one that only calls the model."""
    if not hasattr(results, "model"):
        raise InputError("The statsmodels model has not been fitted. Pass the result of its fit().")
    kind = type(results.model).__name__
    if np.ndim(results.params) > 1:
        raise several_outputs(np.shape(results.params)[1] + (kind == "MNLogit"))
    output = _output(results.model, spec, context)
    with unless_unreadable():
        return StatsmodelsModel(results, output, spec, context)
    width = len(results.params) - getattr(results.model, "k_extra", 0)
    reads = columns_read(getattr(results.model, "formula", None), width, spec, context)
    return CalledGlm(f"statsmodels {kind}", partial(_linear_predictor, results), reads, output, spec, context)


class StatsmodelsModel(LibraryGlm):
    def __init__(self, results: Any, output: Output, spec: ModelSpec, context: ModelContext) -> None:
        self._results, model = results, results.model
        self.description = f"statsmodels {type(model).__name__}"
        self._formula = None
        if getattr(model, "formula", None) is not None:
            self._formula = getattr(model.data, "model_spec", None) or model.data.design_info
        coefficients = np.array(results.params, dtype=np.float64)
        # Count models list their dispersion among the coefficients.
        self._width = len(coefficients) - getattr(model, "k_extra", 0)
        named = self._formula is not None or _has_names(model, spec, context)
        columns, levels = self._columns(model, named)
        super().__init__(columns, named, coefficients, levels, output, spec, context)
        self.has_standard_errors = hasattr(results, "cov_params") and "L1" not in type(results).__name__
        # The covariance may have gone with the data, and is then computed on the training rows.
        with suppress(*UNREADABLE):
            if self.has_standard_errors:
                # With clustered errors, the tests have a degree of freedom for each cluster but one.
                degrees = float(getattr(results, "df_resid_inference", results.df_resid)) if results.use_t else None
                self._keep_inference(Inference(np.asarray(results.cov_params()), float(results.scale), degrees))
        shown = {"formula": getattr(model, "formula", None), "family": _family(model)}
        self.settings = {key: value for key, value in shown.items() if isinstance(value, str)}

    def _columns(self, model: Any, named: bool) -> tuple[list[DesignBlock], dict[str, Any]]:
        if hasattr(self._formula, "factor_infos"):
            return _patsy_columns(self._formula, getattr(model.data, "frame", None))
        if self._formula is not None:
            return formulaic_columns(self._formula, list(model.exog_names), na_action="raise")
        labels = list(map(str, model.exog_names)) if named else [f"x{i + 1}" for i in range(self._width)]
        constant = model.data.const_idx if model.exog is None else _column_of_ones(model.exog)
        columns = [
            DesignBlock(name, (), [i], (), np.asarray) if i == constant else plain_column(name, i)
            for i, name in enumerate(labels[: self._width])
        ]
        return columns, {}

    def _as_levels(self, name: str, levels: pd.Categorical) -> Any:
        return np.asarray(levels) if pd.api.types.is_numeric_dtype(levels.categories) else levels

    def _linear_predictor(self, table: pd.DataFrame) -> Any:
        given: Any = table
        if self._formula is None:
            given = np.ones((len(table), self._width))
            given[:, self._order] = as_floats(table)
        return _linear_predictor(self._results, given)


def _linear_predictor(results: Any, given: Any) -> Any:
    if type(results.model).__name__ in _LEAST_SQUARES:
        return results.predict(given)
    return results.predict(given, which="linear")


def _family(model: Any) -> str | None:
    return type(model.family).__name__ if hasattr(model, "family") else None


def _has_names(model: Any, spec: ModelSpec, context: ModelContext) -> bool:
    """Whether the columns have the user's names. An array's are x1, x2, ..., and `remove_data` drops them."""
    given = getattr(model.data, "orig_exog", None)
    if isinstance(given, pd.DataFrame):
        return True
    names = [str(name) for name in _remembered(model, "exog_names") if name not in ("const", "alpha")]
    if not all(re.fullmatch(r"x\d+", name) for name in names):
        return True
    return bool(names) and not isinstance(given, np.ndarray) and set(names) <= set(context.offered_columns(spec))


def _remembered(model: Any, attribute: str) -> list[Any]:
    """The names of the model's inputs or responses; none if they went with its data."""
    names = getattr(model, attribute, None) or []
    return names if isinstance(names, list) else [names]


def _output(model: Any, spec: ModelSpec, context: ModelContext) -> Output:
    """What the linear predictor means, from the link, the left side of the formula and the recorded offset."""
    link, responses = _link(model), list(map(str, _remembered(model, "endog_names")))
    has_formula = getattr(model, "formula", None) is not None
    left_side = responses[0] if has_formula and responses else None
    if _family(model) == "Binomial" or type(model).__name__ in ("Logit", "Probit"):
        # Given a column of classes, statsmodels predicts the first of them.
        found = [match for name in responses if (match := re.fullmatch(r"(.*)\[(.*)\]", name))]
        if len(found) > 1:
            output = event_output(link, found[0][1], [each[2] for each in found], 0, spec, context)
        else:
            output = event_output(link, left_side if len(responses) == 1 else None, [0, 1], 1, spec, context)
    else:
        output = quantity_output(link, left_side, spec, context)
    offset, exposure = (
        None if (part := getattr(model, name, None)) is None else np.atleast_1d(np.asarray(part, dtype=np.float64))
        for name in ("offset", "exposure")
    )
    weights = (getattr(model, name, None) for name in ("var_weights", "freq_weights"))
    unweighted = type(model).__name__ != "WLS" and all(each is None or np.all(each == 1) for each in weights)
    fitted_to_target = responses == [context.target] and (has_formula or unweighted)
    recorded = RecordedOffset(offset, exposure, getattr(model.data, "frame", None), fitted_to_target)
    return replace(output, shift=recorded.constant_part(link, spec, context))


def _column_of_ones(matrix: Any) -> int | None:
    return next(iter(np.flatnonzero((np.asarray(matrix) == 1).all(axis=0)).tolist()), None)


def _link(model: Any) -> Link:
    kind = type(model).__name__
    if kind in _LINKS:
        return _LINKS[kind]
    if kind not in ("GLM", "GEE", "Probit"):
        raise InputError(
            f"A statsmodels {kind} is not read as a GLM. Pass a function that returns its predictions."
        )
    link = links.Probit() if kind == "Probit" else model.family.link
    return link_named(type(link).__name__.lower(), link, link.inverse)


def _patsy_columns(design: Any, frame: pd.DataFrame | None) -> tuple[list[DesignBlock], dict[str, Any]]:
    from patsy import build_design_matrices

    def reads(factor: Any) -> tuple[str, ...]:
        scope = design.factor_infos[factor].state["eval_env"].namespace
        names = dict.fromkeys(_names_in(factor.code))
        return tuple(name for name in names if (name not in scope if frame is None else name in frame))

    def columns(term: Any, span: slice) -> DesignBlock:
        part = design.subset([term])
        return DesignBlock(
            term.name(),
            tuple(map(reads, term.factors)),
            range(span.start, span.stop),
            tuple(design.column_names[span]),
            lambda rows: build_design_matrices([part], rows, NA_action="raise")[0],
        )

    known = ((column_behind(factor.code), info.categories) for factor, info in design.factor_infos.items())
    levels = {name: categories for name, categories in known if name and categories}
    return [columns(term, span) for term, span in design.term_slices.items()], levels


def _names_in(code: str) -> list[str]:
    """The names that a patsy factor's code mentions, other than functions that it calls."""
    tree = ast.parse(code.strip(), mode="eval")
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    quoted = [ast.literal_eval(call.args[0]) for call in calls if getattr(call.func, "id", None) == "Q"]
    functions = {call.func for call in calls}
    return [*quoted, *(n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and n not in functions)]
