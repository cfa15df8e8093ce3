"""The last steps that can be folded: tree models, linear models and explainable boosting machines."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from xaireport.arrays import FloatArray, as_floats
from xaireport.data.family import Link
from xaireport.models.base import ModelContext
from xaireport.models.folding.structure import Core, NotFoldable, Terms
from xaireport.models.folding.tracing import Origin
from xaireport.models.trees import adapt
from xaireport.models.trees.structure import TreeModel
from xaireport.models.wrappers import libraries_of
from xaireport.spec.models import ModelSpec

_LINEAR = ("sklearn.linear_model.", "sklearn.svm._classes.Linear", "sklearn.discriminant_analysis.Linear", "glum.")


def is_core(last: Any) -> bool:
    """Whether `core_of` reads the step. A user's subclass may predict in its own way, and so is never read."""
    is_booster = type(last).__module__.partition(".")[0] in ("lightgbm", "xgboost", "catboost")
    return is_booster or adapt.is_sklearn(last) or _is_linear(last) or _is_boosting_machine(last)


def _is_linear(last: Any) -> bool:
    return f"{type(last).__module__}.{type(last).__name__}".startswith(_LINEAR) and hasattr(last, "coef_")


def _is_boosting_machine(last: Any) -> bool:
    return type(last).__module__.startswith("interpret.") and hasattr(last, "term_scores_")


def core_of(last: Any, table: Any, origins: Sequence[Origin], link: Link, spec: ModelSpec) -> Core:
    """`table` holds some rows as the step is handed them, and `link` is the one that its settings suggest."""
    if "catboost" in libraries_of(last):
        from xaireport.models.folding.catboost_trees import CatBoostCore

        return CatBoostCore(last, link)
    if _is_boosting_machine(last):
        return BoostingMachine(last, link)
    if _is_linear(last):
        if getattr(last, "formula", None) is not None:
            raise NotFoldable(f"The last step, {type(last).__name__}, has a formula of its own")
        if "glum" in libraries_of(last) and isinstance(table, pd.DataFrame):
            return GlumOnTable(last, table, origins, link)
        if np.size(last.coef_) != len(origins):
            raise NotFoldable(f"The last step, {type(last).__name__}, has not one coefficient for each column")
        return Linear(last, origins, link)
    names = tuple(f"transformed column {position + 1}" for position in range(len(origins)))
    context = ModelContext(table=partial(_named_columns, table, names), columns=names, monitoring=True)
    model = adapt.from_object(last, spec.model_copy(update={"features": names}), context)
    if isinstance(model, TreeModel):
        return Trees(model, absent=np.nan if "xgboost" in libraries_of(last) else 0.0)
    raise NotFoldable(f"The trees of {type(last).__name__} cannot be read")


def columns_of(table: Any, positions: Sequence[int], absent: float = 0.0) -> list[pd.Series]:
    """Some columns of a table, an array or a sparse matrix, whose `absent` entries take that value."""
    if isinstance(table, pd.DataFrame):
        return [table.iloc[:, position] for position in positions]
    if not sparse.issparse(table):
        return [pd.Series(column) for column in np.asarray(table)[:, list(positions)].T]
    entries = table.tocsc()[:, list(positions)].tocoo()
    dense = np.full(entries.shape[::-1], absent)
    dense[entries.col, entries.row] = entries.data
    return list(map(pd.Series, dense))


def _named_columns(table: Any, names: Sequence[str], wanted: list[str]) -> pd.DataFrame:
    return pd.DataFrame(dict(zip(wanted, columns_of(table, list(map(names.index, wanted))), strict=True)))


class Trees(Core):
    """The derived columns are the inputs, as the library compares them with its thresholds."""

    has_gains = True

    def __init__(self, model: TreeModel, absent: float) -> None:
        if (ensemble := model.ensemble()) is None:
            raise NotFoldable(f"The model ({model.description}) has leaves or splits that cannot be read")
        self.parts, self.link, self.inputs = ensemble, model.link, range(len(model.inputs))
        self._model, self._absent = model, absent

    def columns(self, table: Any, wanted: Sequence[int]) -> FloatArray:
        model, given = self._model, zip(wanted, columns_of(table, wanted, self._absent), strict=True)
        matrix = np.column_stack([model.as_compared(j, model.inputs[j].read(column)) for j, column in given])
        if not model.takes_missing and np.isnan(matrix).any():
            raise ValueError(f"a {model.description} takes no missing values")
        return matrix


class Linear(Core):
    """A derived column is the sum of all inputs of one origin, each times its coefficient."""

    def __init__(self, fitted: Any, origins: Sequence[Origin], link: Link) -> None:
        self._coefficients = np.ravel(fitted.coef_).astype(np.float64)
        self._group(np.flatnonzero(self._coefficients).tolist(), origins, np.ravel(fitted.intercept_)[0], link)

    def _group(self, read: Iterable[int], origins: Sequence[Origin], intercept: float, link: Link) -> None:
        groups: dict[frozenset[str], list[int]] = {}
        for position in read:
            groups.setdefault(origins[position].columns, []).append(position)
        self._groups = list(groups.values())
        self.link, self.inputs = link, [group[0] for group in self._groups]
        self.parts = Terms(float(intercept), tuple((j, 1.0) for j in range(len(groups))))

    def columns(self, table: Any, wanted: Sequence[int]) -> FloatArray:
        table = table.tocsc() if sparse.issparse(table) else table
        sums = np.column_stack([self._sum(table, self._groups[each]) for each in wanted])
        if not np.isfinite(sums).all():
            raise ValueError("a linear model takes no missing or infinite values")
        return sums

    def _sum(self, table: Any, group: list[int]) -> FloatArray:
        if sparse.issparse(table):
            return table[:, group] @ self._coefficients[group]
        columns = zip(columns_of(table, group), self._coefficients[group], strict=True)
        return sum((as_floats(column) * each for column, each in columns), np.zeros(len(table)))


class GlumOnTable(Linear):
    """glum expands a table's categories itself, so it is asked how much some columns move one row's prediction."""

    def __init__(self, fitted: Any, table: pd.DataFrame, origins: Sequence[Origin], link: Link) -> None:
        self._fitted, self._row = fitted, table.iloc[:1]
        self._group(range(len(origins)), origins, fitted.linear_predictor(self._row)[0], link)

    def _sum(self, table: Any, group: list[int]) -> FloatArray:
        rows = self._row.iloc[np.zeros(len(table), dtype=np.int64)].set_axis(table.index)
        rows[table.columns[group]] = table.iloc[:, group]
        return self._fitted.linear_predictor(rows) - self.parts.intercept


class BoostingMachine(Core):
    """An explainable boosting machine is a sum of tables. The derived columns are the rows' bins in those.

    The library finds the bins itself: a copy of the model, whose tables hold each cell's number, is asked for its
    terms.
    """

    def __init__(self, fitted: Any, link: Link) -> None:
        self._numbered = copy(fitted)
        self._numbered.term_scores_ = [
            np.arange(1.0 * each.size).reshape(each.shape) for each in fitted.term_scores_
        ]
        found: dict[tuple[int, int], int] = {}
        self._places, tables = [], []
        for term, (features, scores) in enumerate(zip(fitted.term_features_, fitted.term_scores_, strict=True)):
            # A feature can have coarser bins in pairs than by itself.
            keys = [(feature, min(len(features), len(fitted.bins_[feature]))) for feature in features]
            for axis, key in enumerate(keys):
                if key not in found:
                    found[key] = len(found)
                    self._places.append((term, axis))
            tables.append((tuple(found[key] for key in keys), scores))
        self.link, self.inputs = link, [feature for feature, _ in found]
        self.parts = Terms(float(np.ravel(fitted.intercept_)[0]), tables=tuple(tables))

    def columns(self, table: Any, wanted: Sequence[int]) -> FloatArray:
        cells, tables = self._numbered.eval_terms(table).astype(np.int64), self._numbered.term_scores_
        places = (self._places[each] for each in wanted)
        bins = [np.unravel_index(cells[:, term], tables[term].shape)[axis] for term, axis in places]
        return np.column_stack(bins).astype(np.float64)
