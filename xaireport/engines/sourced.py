"""The engine in which bands and groups are no features of their own, but follow their source."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from xaireport.arrays import BoolArray, FloatArray, IntArray, Scale
from xaireport.data.features import Schema
from xaireport.data.sample import Sample
from xaireport.engines.base import Columns, Engine, Task
from xaireport.engines.product import ProductEngine
from xaireport.models.base import Model


def by_factor(engine: Engine) -> Engine:
    """An engine over `schema.factors` for the same model; the same object if no feature has a source."""
    if not engine.schema.sources:
        return engine
    if isinstance(engine, ProductEngine):
        return ProductEngine(engine.model, [by_factor(part) for part in engine.parts], engine.name)
    return SourcedEngine(engine)


class WidenedEngine(Engine):
    """Leaves the work to an engine over further columns, each of which moves together with one feature.

    `own` gives the inner column that SHAP credits for each feature, and `factor_of` each inner column's feature.
    """

    def __init__(self, model: Model, schema: Schema, inner: Engine, own: list[int], factor_of: IntArray) -> None:
        super().__init__(model, schema, inner.name, inner.note)
        self._inner, self.method, self.shap_by_library = inner, inner.method, inner.shap_by_library
        self._own, self._factor_of = own, factor_of

    def affordable_rows(self, task: Task) -> int:
        return self._inner.affordable_rows(task)

    def predict(self, X: FloatArray, scale: Scale = "link") -> FloatArray:
        return self._inner.predict(self._rows(X), scale)

    def permuted(self, X: FloatArray, shuffles: Iterable[tuple[Columns, IntArray]]) -> Iterator[FloatArray]:
        return self._inner.permuted(self._rows(X), ((self._columns(each), order) for each, order in shuffles))

    def ice(self, X: FloatArray, columns: Columns, points: FloatArray) -> FloatArray:
        return self._inner.ice(self._rows(X), self._columns(columns), self._points(columns, points))

    def partial_dependence(
        self, background: Sample, columns: Columns, points: FloatArray, scale: Scale = "link"
    ) -> FloatArray:
        grid = self._points(columns, points)
        return self._inner.partial_dependence(self._sample(background), self._columns(columns), grid, scale)

    def dependence_at_rows(self, sample: Sample, subsets: Sequence[Columns]) -> FloatArray:
        return self._inner.dependence_at_rows(self._sample(sample), list(map(self._columns, subsets)))

    def coalition_values(self, X: FloatArray, coalitions: BoolArray, background: Sample) -> FloatArray:
        joined = coalitions.take(self._factor_of, axis=1)
        return self._inner.coalition_values(self._rows(X), joined, self._sample(background))

    # Engines that read SHAP values from a model's structure play the game of the factors, and credit the source.

    def shap_tree_path(self, X: FloatArray) -> tuple[FloatArray, float]:
        values, baseline = self._inner.shap_tree_path(self._rows(X))
        return values[:, self._own], baseline

    def shap_interventional(self, X: FloatArray, background: Sample) -> tuple[FloatArray, float]:
        values, baseline = self._inner.shap_interventional(self._rows(X), self._sample(background))
        return values[:, self._own], baseline

    def shap_interactions(self, X: FloatArray, background: Sample | None = None) -> tuple[FloatArray, float]:
        against = None if background is None else self._sample(background)
        values, baseline = self._inner.shap_interactions(self._rows(X), against)
        return values[:, self._own][:, :, self._own], baseline

    def split_statistics(self) -> tuple[FloatArray, IntArray]:
        gains, counts = (np.bincount(self._factor_of, each) for each in self._inner.split_statistics())
        return gains.astype(np.float64), counts.astype(np.int64)

    def _sample(self, sample: Sample) -> Sample:
        return replace(sample, schema=self._inner.schema, X=self._rows(sample.X))

    def _columns(self, columns: Columns) -> Columns:
        return tuple(np.flatnonzero(np.isin(self._factor_of, columns)).tolist())

    @abstractmethod
    def _rows(self, X: FloatArray) -> FloatArray:
        """Whole rows as the inner engine reads them."""

    @abstractmethod
    def _points(self, columns: Columns, points: FloatArray) -> FloatArray:
        """Values of some features as those of their inner columns."""


class SourcedEngine(WidenedEngine):
    """Adds the bands to each row, moves them with their source, and leaves the work to the model's own engine.

    No hybrid can thus hold one row's source and another's band, and a fast engine stays as fast.
    """

    def __init__(self, inner: Engine) -> None:
        wide = inner.schema
        schema = Schema(tuple(wide[name] for name in wide.factors))
        factor_of = np.array([wide.factors.index(wide.source_of(name)) for name in wide.names])
        super().__init__(inner.model, schema, inner, [wide.index(name) for name in wide.factors], factor_of)

    @cached_property
    def reads(self) -> frozenset[str]:
        return frozenset(map(self._inner.schema.source_of, self._inner.reads))

    def _rows(self, X: FloatArray) -> FloatArray:
        return self._inner.schema.follow(X.take(self._factor_of, axis=1))

    def _points(self, columns: Columns, points: FloatArray) -> FloatArray:
        rows = np.full((len(points), len(self.schema)), np.nan)
        rows[:, list(columns)] = points
        return self._rows(rows)[:, list(self._columns(columns))]
