"""The engine of a model whose log odds are another's plus a constant, as after a correction for down-sampling."""

from collections.abc import Iterable, Iterator, Sequence

from xaireport.arrays import BoolArray, FloatArray, IntArray, Scale
from xaireport.data.sample import Sample
from xaireport.engines.base import Columns, Engine, Task
from xaireport.models.base import Model


class ShiftedEngine(Engine):
    """Adds `shift` to the link-scale answers of `inner`. Of SHAP values, only the baseline moves."""

    def __init__(self, model: Model, inner: Engine, shift: float) -> None:
        super().__init__(model, inner.schema, inner.name, inner.note)
        self._inner, self._shift, self.reads = inner, shift, inner.reads
        self.method, self.shap_by_library = inner.method, inner.shap_by_library

    def affordable_rows(self, task: Task) -> int:
        return self._inner.affordable_rows(task)

    def predict(self, X: FloatArray, scale: Scale = "link") -> FloatArray:
        return self.on_scale(self._inner.predict(X) + self._shift, scale)

    def permuted(self, X: FloatArray, shuffles: Iterable[tuple[Columns, IntArray]]) -> Iterator[FloatArray]:
        return (each + self._shift for each in self._inner.permuted(X, shuffles))

    def ice(self, X: FloatArray, columns: Columns, points: FloatArray) -> FloatArray:
        return self._inner.ice(X, columns, points) + self._shift

    def partial_dependence(
        self, background: Sample, columns: Columns, points: FloatArray, scale: Scale = "link"
    ) -> FloatArray:
        if scale == "response":
            return super().partial_dependence(background, columns, points, scale)
        return self._inner.partial_dependence(background, columns, points) + self._shift

    def dependence_at_rows(self, sample: Sample, subsets: Sequence[Columns]) -> FloatArray:
        return self._inner.dependence_at_rows(sample, subsets) + self._shift

    def coalition_values(self, X: FloatArray, coalitions: BoolArray, background: Sample) -> FloatArray:
        return self._inner.coalition_values(X, coalitions, background) + self._shift

    def shap_tree_path(self, X: FloatArray) -> tuple[FloatArray, float]:
        return self._moved(*self._inner.shap_tree_path(X))

    def shap_interventional(self, X: FloatArray, background: Sample) -> tuple[FloatArray, float]:
        return self._moved(*self._inner.shap_interventional(X, background))

    def shap_interactions(self, X: FloatArray, background: Sample | None = None) -> tuple[FloatArray, float]:
        return self._moved(*self._inner.shap_interactions(X, background))

    def split_statistics(self) -> tuple[FloatArray, IntArray]:
        return self._inner.split_statistics()

    def _moved(self, values: FloatArray, baseline: float) -> tuple[FloatArray, float]:
        return values, baseline + self._shift
