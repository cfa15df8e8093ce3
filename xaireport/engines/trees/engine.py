"""The engine for tree ensembles: exact answers from the trees' structure."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from xaireport import budgets
from xaireport.arrays import BoolArray, FloatArray, IntArray, Scale
from xaireport.compiled import chunks, on_threads
from xaireport.data.family import IDENTITY
from xaireport.data.features import Schema
from xaireport.data.sample import Sample
from xaireport.engines.base import Columns, Engine, Task
from xaireport.engines.trees.background_shap import background_shap
from xaireport.engines.trees.bins import BinCodes, Binner, distinct
from xaireport.engines.trees.layout import FEATURE, TreeLayout, lay_out
from xaireport.engines.trees.masks import Masks, masks_cost, shuffled_masks_cost
from xaireport.engines.trees.path_shap import path_shap
from xaireport.engines.trees.walks import Walks, shuffled_walks_cost, walks_cost
from xaireport.models.outputs import UNREADABLE
from xaireport.models.trees.structure import TreeModel

_PART_ROWS = 4096
_PART_CELLS = 65_536
_BATCH_CELLS = 8_000_000
_MOST_CHANGES = 256
_ROUND_SIZES = [step * 10**power for power in range(1, 7) for step in (1, 2, 5)]


def tree_engine(model: TreeModel, schema: Schema, name: str = "model") -> Engine | None:
    """The engine for a model whose trees can be read and whose inputs are all features; otherwise None."""
    if not {each.name for each in model.inputs} <= set(schema.names):
        return None
    try:
        ensemble = model.ensemble()
    except UNREADABLE:
        return None
    if ensemble is None:
        return None
    layout = lay_out(ensemble, [schema.index(each.name) for each in model.inputs], schema.source_columns)
    return TreeEngine(model, schema, name, layout, by_masks=masks_cost(layout) < walks_cost(layout))


def _shuffled_bins(
    bins: BinCodes, shuffles: Iterable[tuple[Columns, IntArray]]
) -> Iterator[list[tuple[Columns, BinCodes]]]:
    """Each shuffle's columns with the bins that the rows get in them, in batches of bounded memory."""
    batch, cells = [], 0
    for columns, order in shuffles:
        batch.append((columns, bins[:, list(columns)].take(order, axis=0)))
        cells += len(bins) * max(1, len(columns))
        if cells >= _BATCH_CELLS or len(batch) == _MOST_CHANGES:
            yield batch
            batch, cells = [], 0
    if batch:
        yield batch


class TreeEngine(Engine):
    """`by_masks` chooses between two ways to the same numbers: bit masks of leaves, or walking the trees."""

    method = "tree"

    def __init__(self, model: TreeModel, schema: Schema, name: str, layout: TreeLayout, by_masks: bool) -> None:
        super().__init__(model, schema, name)
        self.layout, self._bins = layout, Binner(model, schema, layout.cuts)
        self._trees = Masks(layout) if by_masks else Walks(layout)
        walking_pays = by_masks and shuffled_walks_cost(layout) < shuffled_masks_cost(layout)
        self._shuffling = Walks(layout) if walking_pays else self._trees
        self._cost = masks_cost(layout) if by_masks else walks_cost(layout)

    def affordable_rows(self, task: Task) -> int:
        """The largest round number of rows whose estimated work fits one budget, within the task's limits.

        The work is estimated in nanoseconds from the size of the trees, and never from the clock.
        """
        on_path = self.layout.most[len(self.layout.splits) :].astype(float)
        to_hold_pairs = budgets.TREE_NANOSECONDS * self.layout.features**2 / budgets.TREE_INTERACTION_VALUES
        per_row = {
            "permutation": 4 * self._cost * min(len(self.layout.cuts), 12),
            "effects": 200 * self._cost,
            "interactions": 300 * self._cost,
            "shap": on_path.sum(),
            "shap_background": 10 * on_path.sum(),
            "shap_interactions": max((on_path**2).sum(), to_hold_pairs),
        }[task]
        fitting = [size for size in _ROUND_SIZES if size * per_row <= budgets.TREE_NANOSECONDS]
        return int(np.clip(max(fitting, default=0), *budgets.TREE_ROWS[task]))

    def predict(self, X: FloatArray, scale: Scale = "link") -> FloatArray:
        parts = on_threads(lambda part: self._trees.predict(self._bins(X[part])), chunks(len(X), _PART_ROWS))
        return self.on_scale(np.concatenate([np.empty(0), *parts]) + self.layout.intercept, scale)

    def permuted(self, X: FloatArray, shuffles: Iterable[tuple[Columns, IntArray]]) -> Iterator[FloatArray]:
        bins = self.binned(X)
        for changes in _shuffled_bins(bins, shuffles):
            yield from self._hybrids(bins, changes, per_row=True)

    def ice(self, X: FloatArray, columns: Columns, points: FloatArray) -> FloatArray:
        bins = self.binned(X)
        bins[:, list(columns)] = 0
        (rows, row_of), (settings, setting_of) = distinct(bins), distinct(self._bins(points, columns))
        curves = np.empty((len(settings), len(rows)))
        for part in chunks(len(settings), _MOST_CHANGES):
            curves[part] = self._hybrids(rows, [(columns, each[None]) for each in settings[part]], per_row=False)
        return curves[setting_of].T[row_of]

    def partial_dependence(
        self, background: Sample, columns: Columns, points: FloatArray, scale: Scale = "link"
    ) -> FloatArray:
        if scale == "response" and self.model.link is not IDENTITY:
            return super().partial_dependence(background, columns, points, scale)
        rows = np.zeros((len(points), len(self.schema)), dtype=np.uint32)
        rows[:, list(columns)] = self._bins(points, columns)
        return self._averages(rows, self._flags([columns]), background)[0]

    def dependence_at_rows(self, sample: Sample, subsets: Sequence[Columns]) -> FloatArray:
        return self._averages(self.binned(sample.X), self._flags(subsets), sample)

    def coalition_values(self, X: FloatArray, coalitions: BoolArray, background: Sample) -> FloatArray:
        return self._averages(self.binned(X), coalitions, background).T

    def shap_tree_path(self, X: FloatArray) -> tuple[FloatArray, float]:
        return path_shap(self.layout, self.binned(X), 1)

    def shap_interventional(self, X: FloatArray, background: Sample) -> tuple[FloatArray, float]:
        return self._against(background, X, 1)

    def shap_interactions(self, X: FloatArray, background: Sample | None = None) -> tuple[FloatArray, float]:
        return path_shap(self.layout, self.binned(X), 2) if background is None else self._against(background, X, 2)

    def split_statistics(self) -> tuple[FloatArray, IntArray]:
        feature, count = self.layout.splits[:, FEATURE], len(self.schema)
        gain = np.bincount(feature, self.layout.gain, count).astype(np.float64)
        return gain, np.bincount(feature, minlength=count)

    def binned(self, X: FloatArray) -> BinCodes:
        parts = chunks(len(X), 4 * _PART_ROWS) or [slice(0)]
        return np.concatenate(on_threads(lambda part: self._bins(X[part]), parts))

    def _hybrids(self, rows: BinCodes, changes: Sequence[tuple[Columns, BinCodes]], per_row: bool) -> FloatArray:
        """Changes by rows: the predictions when some columns get new bins, one set `per_row` or one for all."""
        values, trees = np.empty((len(changes), len(rows))), self._shuffling if per_row else self._trees

        def fill(part: slice) -> None:
            own = [(columns, bins[part]) for columns, bins in changes] if per_row else changes
            values[:, part] = trees.hybrids(rows[part], own).T + self.layout.intercept

        # A part's new bins are copied several times, and a one-hot encoded feature has many columns.
        fitting = _BATCH_CELLS // 8 // max(1, sum(len(columns) for columns, _ in changes)) + 1
        size = min(_PART_ROWS, _PART_CELLS // len(changes), fitting, max(128, len(rows) // 4 + 1))
        on_threads(fill, chunks(len(rows), size))
        return values

    def _averages(self, rows: BinCodes, subsets: BoolArray, background: Sample) -> FloatArray:
        if len(rows) == 0:
            return np.empty((len(subsets), 0))
        return (
            self._trees.averages(rows, subsets, self.binned(background.X), background.shares)
            + self.layout.intercept
        )

    def _against(self, background: Sample, X: FloatArray, order: int) -> tuple[FloatArray, float]:
        """Interventional SHAP values (order 1) or interaction values (order 2), and their baseline."""
        values = background_shap(self.layout, self.binned(X), self.binned(background.X), background.shares, order)
        return values, background.mean(self.predict(background.X))


class OutOfBagEngine(Engine):
    """A bagged forest in which each row is scored by the trees that were not fitted on it.

    It is tied to one set of rows: `left_out(tree)` flags those that the tree was not fitted on. Only `predict` and
    `permuted` apply, and only to those rows. A row that is in every bag gets NaN.
    """

    def __init__(self, forest: TreeEngine, left_out: Callable[[int], BoolArray]) -> None:
        super().__init__(forest.model, forest.schema, forest.name)
        self._forest, self._left_out = forest, left_out

    def predict(self, X: FloatArray, scale: Scale = "link") -> FloatArray:
        return self._left_out_means(self._forest.binned(X), [])[0]

    def permuted(self, X: FloatArray, shuffles: Iterable[tuple[Columns, IntArray]]) -> Iterator[FloatArray]:
        bins = self._forest.binned(X)
        for changes in _shuffled_bins(bins, shuffles):
            yield from self._left_out_means(bins, changes)[1:]

    def _left_out_means(self, bins: BinCodes, changes: Sequence[tuple[Columns, BinCodes]]) -> FloatArray:
        """The rows' own predictions, and then those under each change."""
        layout = self._forest.layout
        walks, trees = Walks(layout), len(layout.constants)
        sums, counts = np.zeros((len(bins), 1 + len(changes))), np.zeros(len(bins))
        roots = iter(layout.roots[:, None])
        for tree, constant in enumerate(layout.constants):
            rows = np.flatnonzero(self._left_out(tree))
            counts[rows] += 1
            if np.isnan(constant):
                sums[rows] += walks.walked(next(roots), bins[rows], [(each, new[rows]) for each, new in changes])
            else:
                sums[rows, 0] += constant
        sums[:, 1:] += sums[:, :1]
        # Each leaf's value is already divided by the number of all trees.
        return sums.T * trees / np.where(counts > 0, counts, np.nan)
