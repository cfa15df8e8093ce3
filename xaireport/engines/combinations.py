"""The engines of CatBoost models whose target statistics combine features, so that a split reads several."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from xaireport import budgets
from xaireport.arrays import BoolArray, FloatArray, IntArray, Scale
from xaireport.compiled import chunks, on_threads
from xaireport.data.sample import Sample
from xaireport.engines.base import Columns, Engine, Task
from xaireport.engines.derived import Deriver
from xaireport.engines.split_tables import Coder, Table, leaf_tables
from xaireport.engines.table_kernels import add_leaves, add_shares, worths
from xaireport.models.folding.structure import OwnShap, SymmetricTrees

_PART_ROWS = 8192
_TREE_GROUPS = 8


def combination_engine(parts: OwnShap, owners: Sequence[str | None], plain: Engine, deriver: Deriver) -> Engine:
    """The exact engine where each tree can be written out as a table, and else the library's own SHAP values."""
    schema, trees = plain.schema, parts.symmetric
    columns = [schema.index(str(owner)) for owner in owners]
    if trees and all(
        schema[j].categorical or (schema[j].kind == "numeric" and each in trees.borders)
        for each, j in enumerate(columns)
    ):
        coder = Coder(trees, columns, schema)
        if tables := leaf_tables(trees, columns, coder, deriver):
            exact = TableEngine(parts, plain, deriver, coder, tables, trees)
            if exact.work(budgets.COMBINATION_ROWS) <= budgets.COMBINATION_STEPS:
                return exact
    engine = OwnShapEngine(parts, plain, deriver)
    engine.note = (
        f"{parts.reason}, so the model itself is called. By default, SHAP values over many rows are CatBoost's "
        "own. They follow the trees' paths, and share the credit for a combination equally among its features."
    )
    return engine


class OwnShapEngine(Engine):
    """The plain engine, with tree-path SHAP values from the library."""

    shap_by_library = True

    def __init__(self, parts: OwnShap, plain: Engine, deriver: Deriver) -> None:
        super().__init__(plain.model, plain.schema, plain.name)
        self._parts, self._deriver = parts, deriver

    def shap_tree_path(self, X: FloatArray) -> tuple[FloatArray, float]:
        inputs = sum(map(len, self._deriver.owned.values()))
        own = self._parts.slope * self._deriver.of_rows(X, list(range(inputs + 1)))
        values = np.zeros(X.shape)
        for j, columns in self._deriver.owned.items():
            values[:, self.schema.source_columns[j]] += own[:, columns].sum(axis=1)
        return values, float(own[0, -1]) + self._parts.intercept


class _Tree:
    """`offsets` holds, from `starts` on for each of the `columns`, how far each code moves a cell's position."""

    def __init__(self, table: Table, values: FloatArray, players: IntArray) -> None:
        self.columns, self.leaves, self.values = (
            np.array(list(table.classes), np.int64),
            table.cells.ravel(),
            values,
        )
        steps = np.array(table.cells.strides, np.int64) // table.cells.itemsize
        offsets = [each * step for each, step in zip(table.classes.values(), steps, strict=True)]
        self.offsets = np.concatenate([np.empty(0, np.int64), *offsets]).astype(np.uint32)
        self.starts = np.cumsum([0, *map(len, offsets)])
        self.players, self._player_of = np.unique(players[self.columns], return_inverse=True)

    @property
    def arrays(self) -> tuple[Any, ...]:
        return self.columns, self.starts, self.offsets, self.leaves, self.values

    def of_players(self) -> IntArray:
        """For every subset of the tree's players, as bits, the subset of its axes."""
        subsets = np.arange(2 ** len(self.players))[:, None]
        return (subsets >> self._player_of & 1) @ (1 << np.arange(len(self.columns)))


class TableEngine(OwnShapEngine):
    """A tree reads few features, so its table is averaged over the background for each subset of those."""

    method = "tree"

    def __init__(
        self,
        parts: OwnShap,
        plain: Engine,
        deriver: Deriver,
        coder: Coder,
        tables: Sequence[Table],
        trees: SymmetricTrees,
    ) -> None:
        super().__init__(parts, plain, deriver)
        self._intercept = parts.slope * trees.bias + parts.intercept
        self._codes, players = coder, self.schema.source_columns
        self._trees = [
            _Tree(each, parts.slope * own, players) for each, own in zip(tables, trees.leaves, strict=True)
        ]

    def work(self, rows: dict[str, int]) -> int:
        """At most about this many steps give the SHAP values, on samples of these sizes."""
        own, pairs = rows["shap"], rows["shap"] * rows["shap_background"]
        sizes = ((2 ** len(tree.columns), len(tree.leaves)) for tree in self._trees)
        return sum(subsets * (min(cells, pairs) + 4 * min(cells, own)) for subsets, cells in sizes)

    def affordable_rows(self, task: Task) -> int:
        """As many rows as for small trees if the tables are small. A prediction costs what the library's does."""
        most = {each: rows for each, (_, rows) in budgets.TREE_ROWS.items()}
        rows = (most if self.work(most) <= budgets.TREE_NANOSECONDS else budgets.COMBINATION_ROWS).get(task, 0)
        if task in ("permutation", "effects"):
            predictions = 200 if task == "effects" else 4 * min(len(self.schema), 12)
            rows = min(rows, round(budgets.TREE_NANOSECONDS / (predictions * 3 * len(self._trees)) / 1000) * 1000)
        if task == "shap_interactions":
            rows = min(rows, budgets.TREE_INTERACTION_VALUES // len(self.schema) ** 2)
        return max(rows, super().affordable_rows(task))

    def predict(self, X: FloatArray, scale: Scale = "link") -> FloatArray:
        def part(rows: slice) -> FloatArray:
            codes = self._codes(X[rows])
            sums, cells = np.full(codes.shape[1], self._intercept), np.empty(codes.shape[1], np.uint32)
            for tree in self._trees:
                add_leaves(*tree.arrays, codes, cells, sums)
            return sums

        return self.on_scale(np.concatenate([np.empty(0), *on_threads(part, chunks(len(X), _PART_ROWS))]), scale)

    def partial_dependence(
        self, background: Sample, columns: Columns, points: FloatArray, scale: Scale = "link"
    ) -> FloatArray:
        if scale == "response" and not self.model.link.adds:
            return super().partial_dependence(background, columns, points, scale)
        rows = np.zeros((len(points), len(self.schema)))
        rows[:, list(columns)] = points
        return self._means(rows, self._flags([columns]), background)[0]

    def coalition_values(self, X: FloatArray, coalitions: BoolArray, background: Sample) -> FloatArray:
        return self._means(X, coalitions, background).T

    def shap_interventional(self, X: FloatArray, background: Sample) -> tuple[FloatArray, float]:
        return self._shared_out(X, background, 1).T, background.mean(self.predict(background.X))

    def shap_interactions(self, X: FloatArray, background: Sample | None = None) -> tuple[FloatArray, float]:
        if background is None:
            return super().shap_interactions(X)
        values = self._shared_out(X, background, 2).T.reshape(*X.shape, X.shape[1])
        return values, background.mean(self.predict(background.X))

    def _means(self, X: FloatArray, kept: BoolArray, background: Sample) -> FloatArray:
        values = np.full((len(kept), len(X)), background.mean(self.predict(background.X)))
        against = (self._codes(X), self._codes(background.X), background.shares)
        for tree in self._trees:
            patterns = kept[:, tree.columns] @ (1 << np.arange(len(tree.columns)))
            if (touched := np.flatnonzero(patterns)).size:
                subsets, place = np.unique(np.append(patterns[touched], 0), return_inverse=True)
                worth, row_of = worths(*tree.arrays, subsets, *against)
                values[touched] += (worth - worth[0])[place[:-1]].take(row_of, axis=1)
        return values

    def _shared_out(self, X: FloatArray, background: Sample, order: int) -> FloatArray:
        """Features (order 1), or pairs of them (order 2), by rows."""
        against, width = (self._codes(X), self._codes(background.X), background.shares), len(self.schema)

        def part(trees: slice) -> FloatArray:
            values = np.zeros((width**order, len(X)))
            for tree in self._trees[trees]:
                worth, row_of = worths(*tree.arrays, tree.of_players(), *against)
                lines = tree.players if order == 1 else np.add.outer(width * tree.players, tree.players).ravel()
                add_shares(_shares(len(tree.players), order), worth, row_of, lines, values)
            return values

        return sum(on_threads(part, chunks(len(self._trees), -(-len(self._trees) // _TREE_GROUPS))), np.zeros(1))


@cache
def _shares(players: int, order: int) -> FloatArray:
    """Players, or ordered pairs of them, by subsets: what each subset's worth counts for."""
    member = np.arange(2**players) >> np.arange(players)[:, None] & 1
    sign, size = 2.0 * member - 1, member.sum(axis=0)

    def weight(others: IntArray, among: int) -> FloatArray:
        return np.array([1 / ((among + 1) * comb(among, each)) for each in range(among + 1)])[others]

    single = sign * weight(size - member, players - 1)
    if order == 1:
        return single
    pairs = np.zeros((players, players, 2**players))
    for j, k in combinations(range(players), 2):
        pairs[j, k] = pairs[k, j] = sign[j] * sign[k] * weight(size - member[j] - member[k], players - 2) / 2
    pairs[np.diag_indices(players)] = single - pairs.sum(axis=1)
    return pairs.reshape(players**2, 2**players)
