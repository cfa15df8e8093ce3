"""A fitted optbinning `Scorecard`, read into our own with its exact splits and special codes."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.conditions import ValueRange
from xaireport.data.features import Schema, level_label
from xaireport.evidence.scaling import Scaling
from xaireport.evidence.wording import OTHER
from xaireport.models.base import ModelContext
from xaireport.models.external import blaming
from xaireport.models.linear.base import LinearModel
from xaireport.models.linear.characteristic import Attribute, Characteristic, of_codes
from xaireport.models.linear.scorecard import Scorecard
from xaireport.models.linear.scorecard_file import scaling_notes
from xaireport.models.scores import prior_shift, require_binary, scaling_of_points
from xaireport.spec.models import ModelSpec


def is_logistic_scorecard(fitted: Any) -> bool:
    return hasattr(fitted, "binning_process_") and hasattr(getattr(fitted, "estimator_", None), "predict_log_proba")


class OptbinningScorecard(Scorecard):
    """Its points are those of `score`. Its probabilities are those of `predict_proba`, unless `points` is stated.

    With rounded points the two differ a little, and `scaling` is then the line that fits them best.
    """

    description = "Scorecard (optbinning)"
    fitted_elsewhere = True
    settings_used = frozenset({"points"})

    def __init__(self, fitted: Any, spec: ModelSpec, context: ModelContext) -> None:
        require_binary(context, "A scorecard")
        with blaming("The optbinning Scorecard cannot be read", "Export its table() as CSV, and give that file."):
            tables = dict(list(fitted.table("detailed").groupby("Variable", sort=False)))
            terms = [_characteristic(fitted, name, table) for name, table in tables.items()]
            log_odds = [_log_odds(fitted, *each, term) for each, term in zip(tables.items(), terms, strict=True)]
            intercept = float(np.ravel(fitted.estimator_.intercept_)[0]) + prior_shift(spec)
        base, stated = float(fitted.intercept_), bool(spec.points and spec.points.double)
        scaling = scaling_of_points(spec) if stated else _line_through(base, terms, intercept, log_odds)
        super().__init__(base, terms, scaling, scaling_notes(spec))
        self._fitted, self._shift = None if stated else fitted, prior_shift(spec)
        if not stated:
            self.intercept, self.coefficients = intercept, tuple(log_odds)

    def sum_of_terms(self, schema: Schema, X: FloatArray) -> FloatArray:
        return (Scorecard if self._fitted is None else LinearModel).sum_of_terms(self, schema, X)

    def own_call(self, rows: pd.DataFrame) -> FloatArray | None:
        if self._fitted is None:
            return None
        # The library also asks for the variables that it did not select, and then ignores them.
        unused = dict.fromkeys(set(self._fitted.binning_process_.variable_names) - set(rows), 0.0)
        return self.link.forward(self._fitted.predict_proba(rows.assign(**unused))[:, 1]) + self._shift

    def unseen_policy(self) -> str:
        return 'with the points of "Missing", as optbinning does'


def _characteristic(fitted: Any, name: str, table: pd.DataFrame) -> Characteristic:
    """The table's rows are the bins, then the special codes, then missing."""
    binning, labels = fitted.binning_process_.get_binned_variable(name), list(table["Bin"])
    codes = binning.special_codes
    groups = codes.values() if isinstance(codes, dict) else [[] if codes is None else codes]
    specials = [np.atleast_1d(np.array(each, dtype=object)) for each in groups]
    count = len(labels) - len(specials) - 1
    if binning.dtype == "numerical":
        ends = pairwise([-np.inf, *map(float, binning.splits), np.inf])
        rows = [
            Attribute(label, ranges=(ValueRange(*each, True, False),))
            for label, each in zip(labels, ends, strict=False)
        ]
    else:
        rows = [of_codes(", ".join(map(level_label, each)), list(each)) for each in labels[:count]]
    rows += [
        of_codes(str(label), list(each), special=True)
        for label, each in zip(labels[count:], specials, strict=False)
    ]
    rows.append(Attribute("Missing", missing=True))
    rows = [replace(row, points=float(points)) for row, points in zip(rows, table["Points"], strict=True)]
    unseen = [Attribute(OTHER, rows[-1].points, rest=True)] * (binning.dtype != "numerical")
    return Characteristic(str(name), rows + unseen)


def _log_odds(fitted: Any, name: str, table: pd.DataFrame, term: Characteristic) -> FloatArray:
    """Each row's weight of evidence as the estimator gets it, times the coefficient."""
    process = fitted.binning_process_
    own = (process.binning_transform_params or {}).get(name, {})
    special = own.get("metric_special", fitted._metric_special)
    missing = own.get("metric_missing", fitted._metric_missing)
    weights = np.array(table["WoE"], dtype=np.float64)
    if term.is_categorical:
        unseen = np.array([OTHER], dtype=object)
        weights = np.append(weights, process.get_binned_variable(name).transform(unseen, "woe", special, missing))
    for row, each in enumerate(term.attributes):
        stated = special if each.special else missing if each.missing else "empirical"
        weights[row] = weights[row] if stated == "empirical" else stated
    return weights * float(table["Coefficient"].iloc[0])


def _line_through(
    base: float, terms: list[Characteristic], intercept: float, log_odds: list[FloatArray]
) -> Scaling:
    """The scaling from points to log odds, by least squares over the library's own rows within each variable."""
    own = [
        (term.points[: term.missing_row + 1], each[: term.missing_row + 1])
        for term, each in zip(terms, log_odds, strict=True)
    ]
    x, y = (np.concatenate([each - each.mean() for each in side]) for side in zip(*own, strict=True))
    slope = float(x @ y / (x @ x)) if x.any() else -1.0
    centre = sum(each.mean() - slope * points.mean() for points, each in own)
    return Scaling(intercept=intercept + centre - slope * base, slope=slope)
