"""The engine of two models multiplied. On the log scale every answer is the sum of the factors' answers."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from operator import add

from xaireport.arrays import BoolArray, FloatArray, IntArray, Scale
from xaireport.data.sample import Sample
from xaireport.engines.base import Columns, Engine, Task
from xaireport.models.base import Model


class ProductEngine(Engine):
    """`parts` are the engines of the two factors, frequency first, both on the log scale."""

    def __init__(self, model: Model, parts: Sequence[Engine], name: str = "model") -> None:
        first, second = self.parts = tuple(parts)
        super().__init__(model, first.schema, name, " ".join(part.note for part in parts if part.note) or None)
        self.reads = first.reads | second.reads
        methods = dict.fromkeys((first.method, second.method))
        self.method = "plain" if "plain" in methods else " and ".join(methods)

    def affordable_rows(self, task: Task) -> int:
        return min(part.affordable_rows(task) for part in self.parts)

    def predict(self, X: FloatArray, scale: Scale = "link") -> FloatArray:
        first, second = (part.predict(X, scale) for part in self.parts)
        return first + second if scale == "link" else first * second

    def permuted(self, X: FloatArray, shuffles: Iterable[tuple[Columns, IntArray]]) -> Iterator[FloatArray]:
        first, second = (part.permuted(X, own) for part, own in zip(self.parts, tee(shuffles), strict=True))
        return (a + b for a, b in zip(first, second, strict=True))

    def ice(self, X: FloatArray, columns: Columns, points: FloatArray) -> FloatArray:
        return add(*(part.ice(X, columns, points) for part in self.parts))

    def partial_dependence(
        self, background: Sample, columns: Columns, points: FloatArray, scale: Scale = "link"
    ) -> FloatArray:
        if scale == "response":
            return super().partial_dependence(background, columns, points, scale)
        return add(*(part.partial_dependence(background, columns, points) for part in self.parts))

    def dependence_at_rows(self, sample: Sample, subsets: Sequence[Columns]) -> FloatArray:
        return add(*(part.dependence_at_rows(sample, subsets) for part in self.parts))

    def coalition_values(self, X: FloatArray, coalitions: BoolArray, background: Sample) -> FloatArray:
        return add(*(part.coalition_values(X, coalitions, background) for part in self.parts))

    def shap_tree_path(self, X: FloatArray) -> tuple[FloatArray, float]:
        return _added(*(part.shap_tree_path(X) for part in self.parts))

    def shap_interventional(self, X: FloatArray, background: Sample) -> tuple[FloatArray, float]:
        return _added(*(part.shap_interventional(X, background) for part in self.parts))

    def shap_interactions(self, X: FloatArray, background: Sample | None = None) -> tuple[FloatArray, float]:
        return _added(*(part.shap_interactions(X, background) for part in self.parts))


def _added(first: tuple[FloatArray, float], second: tuple[FloatArray, float]) -> tuple[FloatArray, float]:
    return first[0] + second[0], first[1] + second[1]
