"""The engine of GLMs and GAMs: the model is a sum of terms, so it is averaged term by term."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from math import comb
from weakref import WeakKeyDictionary

import numpy as np

from xaireport import budgets
from xaireport.arrays import BoolArray, FloatArray, IntArray, Scale
from xaireport.data.distinct import distinct_rows
from xaireport.data.features import Schema
from xaireport.data.sample import Sample
from xaireport.engines.base import BATCH_CELLS, Columns, Engine, Task
from xaireport.errors import NotRun
from xaireport.models.linear.base import LinearModel, Term
from xaireport.models.linear.scorecard import Scorecard

MOST_FEATURES_IN_A_TERM = 8
"""Exact SHAP values visit every subset of a term's features."""


_overall: "WeakKeyDictionary[Sample, WeakKeyDictionary[_Part, float]]" = WeakKeyDictionary()
"""Terms' means by background. They are kept outside the engine, which must stay fit to pickle."""


class _Part:
    """One term with its coefficients, on encoded rows. Of each row it reads only `columns`."""

    def __init__(self, term: Term, coefficients: FloatArray, schema: Schema) -> None:
        self.term, self.coefficients, self.schema = term, coefficients, schema
        self.columns = term.columns(schema)

    def within(self, columns: Columns) -> Columns:
        return tuple(j for j in self.columns if j in columns)

    def without(self, columns: Columns) -> Columns:
        return tuple(j for j in self.columns if j not in columns)

    def values(self, X: FloatArray) -> FloatArray:
        return self.term.values(self.schema, X, self.coefficients)

    def overall(self, background: Sample) -> float:
        """The term's mean, kept because each feature's dependence asks for it again."""
        known = _overall.setdefault(background, WeakKeyDictionary())
        if self not in known:
            known[self] = background.mean(self.values(background.X))
        return known[self]

    def table(self, rows: FloatArray, inside: Columns, points: FloatArray) -> Iterator[FloatArray]:
        """Points by rows, in batches of points: the term when the rows take `inside` from the points."""
        step = max(1, BATCH_CELLS // max(1, rows.size))
        for start in range(0, len(points), step):
            batch = points[start : start + step]
            hybrid = np.tile(rows, (len(batch), 1))
            hybrid[:, inside] = np.repeat(batch[:, inside], len(rows), axis=0)
            yield self.values(hybrid).reshape(len(batch), len(rows))

    def mean(self, X: FloatArray, inside: Columns, background: Sample) -> FloatArray:
        """For each row of X, the term's mean when the features but those `inside` come from the background."""
        if inside == self.columns or not len(X):
            return self.values(X)
        points, point_of = distinct_rows(X, inside)
        rows, row_of = distinct_rows(background.X, self.without(inside))
        share = np.bincount(row_of, background.weight) / background.total_weight
        means = None
        if self.term.separable and len(points) * len(rows) > 4 * len(self.coefficients) * (len(points) + len(rows)):
            means = self._factored_mean(points, inside, rows, share, background.X)
        if means is None:
            means = np.concatenate([np.einsum("ij,j->i", each, share) for each in self.table(rows, inside, points)])
        return means[point_of]

    def _factored_mean(
        self, points: FloatArray, inside: Columns, rows: FloatArray, share: FloatArray, real: FloatArray
    ) -> FloatArray | None:
        """The mean in linear time; None if a column is 0 on every real row, or missing values forbid it.

        A column c(u, v) = f(u) g(v) equals c(u, b) c(a, v) / c(a, b) for any anchor (a, b) where it is not 0.
        """
        if self.term.needs_complete_rows and any(np.isnan(each[:, self.columns]).any() for each in (points, real)):
            return None
        batches = [np.abs(design) for design in self.term.batches(self.schema, real)]
        sizes = np.array([design.max(axis=0) for design in batches])
        used = self.coefficients != 0
        if not sizes.max(axis=0)[used].all():
            return None
        best = np.array([design.argmax(axis=0) + i * len(batches[0]) for i, design in enumerate(batches)])
        anchors = best[sizes.argmax(axis=0), np.arange(len(used))]
        means = np.zeros(len(points))
        for index in np.unique(anchors[used]):
            anchor, served = real[index : index + 1], used & (anchors == index)
            over_rows, over_points = rows.copy(), np.repeat(anchor, len(points), axis=0)
            over_rows[:, inside], over_points[:, inside] = anchor[:, inside], points[:, inside]
            designs = np.concatenate([each[:, served] for each in self.term.batches(self.schema, over_rows)])
            scaled = np.zeros(len(used))
            scaled[served] = np.einsum("i,ij->j", share, designs) / self.term.design(self.schema, anchor)[0, served]
            means += self.term.values(self.schema, over_points, scaled * self.coefficients)
        return means

    def dividends(self, both: FloatArray, background: Sample) -> dict[Columns, FloatArray]:
        """The Harsanyi dividends: what each subset of the term's features adds beyond its own subsets.

        They sum to the term, and a feature's SHAP value is its equal share of each dividend that it is part of.
        `both` holds the background's rows and then those to explain, so that they share one call of the term.
        The empty subset has a single entry, the term's mean.
        """
        X, values = both[len(background) :], self.values(both)
        subsets = [each for size in range(len(self.columns) + 1) for each in combinations(self.columns, size)]
        worth = {subset: self.mean(X, subset, background) for subset in subsets[1:-1]}
        worth[self.columns] = values[len(background) :]
        worth[()] = np.array([background.mean(values[: len(background)])])
        for column in self.columns:
            for subset in (subset for subset in subsets if column in subset):
                worth[subset] = worth[subset] - worth[tuple(j for j in subset if j != column)]
        return worth


class TermEngine(Engine):
    """Averages a `LinearModel` term by term, which is exact."""

    method = "terms"
    model: LinearModel

    @cached_property
    def _parts(self) -> list[_Part]:
        terms = zip(self.model.terms, self.model.coefficients, strict=True)
        return [_Part(term, coefficients, self.schema) for term, coefficients in terms if coefficients.any()]

    def affordable_rows(self, task: Task) -> int:
        # Averaging a term such as log(a + b) of two numbers takes every pair of their values.
        tangled = (part for part in self._parts if not part.term.separable)
        quadratic = any(sum(not self.schema[j].categorical for j in each.columns) > 1 for each in tangled)
        if quadratic and task != "permutation":
            return min(budgets.TERM_ROWS[task], budgets.TERM_ROWS_IF_QUADRATIC)
        width = len(self.schema) * {"shap_interactions": len(self.schema), "effects": 20}.get(task, 1)
        return max(super().affordable_rows(task), min(budgets.TERM_ROWS[task], BATCH_CELLS // width))

    def predict(self, X: FloatArray, scale: Scale = "link") -> FloatArray:
        if isinstance(self.model, Scorecard):
            return self.on_scale(self.model.sum_of_terms(self.schema, X), scale)
        return self.on_scale(_sum(self._parts, X) + self.model.intercept, scale)

    def permuted(self, X: FloatArray, shuffles: Iterable[tuple[Columns, IntArray]]) -> Iterator[FloatArray]:
        whole, current = self.predict(X), None
        for columns, order in shuffles:
            if columns != current:
                inner, straddling, _ = self._divided(current := columns)
                moving = _sum(inner, X)
                staying = whole - moving - _sum(straddling, X)
            predicted = staying + moving[order]
            if straddling:
                hybrid = X.copy()
                hybrid[:, columns] = X[:, columns][order]
                predicted += _sum(straddling, hybrid)
            yield predicted

    def ice(self, X: FloatArray, columns: Columns, points: FloatArray) -> FloatArray:
        if not len(X) or not len(points):
            return np.empty((len(X), len(points)))
        inner, straddling, outer = self._divided(columns)
        grid = _as_rows(X, columns, points)
        curves = (self.model.intercept + _sum(outer, X))[:, None] + _sum(inner, grid)
        for part in straddling:
            rows, row_of = distinct_rows(X, part.without(columns))
            curves += np.concatenate(list(part.table(rows, part.within(columns), grid))).T[row_of]
        return curves

    def partial_dependence(
        self, background: Sample, columns: Columns, points: FloatArray, scale: Scale = "link"
    ) -> FloatArray:
        grid = _as_rows(background.X, columns, points)
        if scale == "link" or self.model.link.adds:
            return self._means(grid, self._flags([columns]), background)[0]
        inner, straddling, outer = self._divided(columns)
        if not self.model.link.multiplies or straddling:
            return super().partial_dependence(background, columns, points, scale)
        # With a feature such as a calendar year, either part alone is too large for an exponent.
        others = _sum(outer, background.X)
        level = background.mean(np.exp(others - others.max()))
        return level * np.exp(self.model.intercept + others.max() + _sum(inner, grid))

    def coalition_values(self, X: FloatArray, coalitions: BoolArray, background: Sample) -> FloatArray:
        return self._means(X, coalitions, background).T

    def shap_interventional(self, X: FloatArray, background: Sample) -> tuple[FloatArray, float]:
        values = np.zeros(X.shape)

        def add(subset: Columns, dividend: FloatArray) -> None:
            values[:, subset] += dividend[:, None] / len(subset)

        return values, self._share_out(X, background, add)

    def shap_interactions(self, X: FloatArray, background: Sample | None = None) -> tuple[FloatArray, float]:
        if background is None:
            raise NotRun("Tree-path SHAP needs a tree model whose structure can be read.")
        values = np.zeros((*X.shape, X.shape[1]))

        def add(subset: Columns, dividend: FloatArray) -> None:
            # A pair's index is the dividend over (size - 1), and the diagonal holds the rest of the SHAP value.
            size = len(subset)
            for j in subset:
                values[:, j, j] += dividend * (1 / size - (size > 1) / 2)
            for j, k in combinations(subset, 2):
                values[:, j, k] += dividend * size / (4 * comb(size, 2))
                values[:, k, j] = values[:, j, k]

        return values, self._share_out(X, background, add)

    def _share_out(self, X: FloatArray, background: Sample, add: Callable[[Columns, FloatArray], None]) -> float:
        """Hands `add` each dividend with the factors that share it, and returns the baseline.

        A band's part goes to its source.
        """
        both, baseline = np.concatenate([background.X, X]), self.model.intercept
        for part in self._parts:
            dividends = part.dividends(both, background)
            baseline += dividends.pop(())[0]
            for subset, dividend in dividends.items():
                add(tuple(np.unique(self.schema.source_columns[list(subset)]).tolist()), dividend)
        return float(baseline)

    def _means(self, X: FloatArray, kept: BoolArray, background: Sample) -> FloatArray:
        """Subsets by rows: the mean over the background when a row keeps the subset's features."""
        values, level = np.zeros((len(kept), len(X))), self.model.intercept
        for part in self._parts if len(X) else ():
            level += (overall := part.overall(background))
            pattern = kept[:, part.columns] @ (1 << np.arange(len(part.columns)))
            for each in np.unique(pattern[pattern > 0]):
                inside = tuple(j for bit, j in enumerate(part.columns) if each >> bit & 1)
                change = part.mean(X, inside, background) - overall
                for index in np.flatnonzero(pattern == each):
                    values[index] += change
        return values + level

    def _divided(self, columns: Columns) -> tuple[list[_Part], list[_Part], list[_Part]]:
        """The terms that read only these columns, those that read others too, and those that read none of them."""
        touched = [part for part in self._parts if part.within(columns)]
        return (
            [part for part in touched if not part.without(columns)],
            [part for part in touched if part.without(columns)],
            [part for part in self._parts if not part.within(columns)],
        )


def _sum(parts: Sequence[_Part], X: FloatArray) -> FloatArray:
    return sum((part.values(X) for part in parts), np.zeros(len(X)))


def _as_rows(X: FloatArray, columns: Columns, points: FloatArray) -> FloatArray:
    """The points as whole rows, with the other features of a real one."""
    rows = np.repeat(X[:1], len(points), axis=0)
    rows[:, columns] = points
    return rows
