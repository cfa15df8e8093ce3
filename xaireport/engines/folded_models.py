"""A folded model's trees or terms as the models that the fast engines read. Their features are derived columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.family import Link
from xaireport.data.features import Schema
from xaireport.models.folding.structure import Terms
from xaireport.models.inputs import Input
from xaireport.models.linear.base import LinearModel, Term
from xaireport.models.trees.structure import LEAF, Ensemble, Tree, TreeModel


@dataclass(frozen=True)
class DerivedSchema(Schema):
    """`players` gives the column that SHAP credits for each column."""

    players: tuple[int, ...] = field(default=())

    @cached_property
    def source_columns(self) -> IntArray:
        return np.array(self.players, dtype=np.int64)


class DerivedTrees(TreeModel):
    def __init__(self, ensemble: Ensemble, schema: Schema, link: Link) -> None:
        super().__init__("Folded trees", tuple(map(Input, schema.names)), link, {})
        self._ensemble = ensemble

    def predict_matrix(self, matrix: FloatArray) -> FloatArray:
        raise NotImplementedError("Only the tree engine evaluates folded trees.")

    def ensemble(self) -> Ensemble:
        return self._ensemble


def on_places(tree: Tree, place: IntArray, merged: Mapping[int, FloatArray]) -> Tree:
    """The tree with each derived column at its `place`.

    The columns in `merged` share their place with the others of their feature, which holds its level's class.
    Each comes with its value for every class. A split on one of them becomes a split by sets of classes.
    """
    splits = tree.left != LEAF
    tree = replace(tree, feature=np.where(splits, tree.feature, 0))
    left, right, by_set = tree.left.copy(), tree.right.copy(), tree.by_set.copy()
    rewritten = splits & np.isin(tree.feature, list(merged))
    pairs = [tree.left_codes[~rewritten[tree.left_codes[:, 0]]]]
    for column in np.unique(tree.feature[rewritten]).tolist():
        nodes = np.flatnonzero(splits & (tree.feature == column))
        goes_left = tree.goes_left(nodes, merged[column])
        # The side with fewer levels is listed, which for a one-hot column is a single level.
        mirrored = goes_left.mean(axis=1) > 0.5
        goes_left ^= mirrored[:, None]
        left[nodes[mirrored]], right[nodes[mirrored]] = tree.right[nodes[mirrored]], tree.left[nodes[mirrored]]
        by_set[nodes] = True
        line, code = np.nonzero(goes_left)
        pairs.append(np.column_stack([nodes[line], code]))
    changed: dict[str, Any] = {"left": left, "right": right, "by_set": by_set}
    return replace(tree, feature=place[tree.feature], left_codes=np.concatenate(pairs), **changed)


class _Derived(Term):
    """One derived column as it is or, with a `table`, the cell that some columns point to."""

    def __init__(self, schema: Schema, places: IntArray, table: FloatArray | None = None) -> None:
        self._places, self._table = places, table
        self.features = tuple(schema.names[place] for place in places)
        self.name = ":".join(self.features)
        self.labels = (self.name,)

    def design(self, schema: Schema, X: FloatArray) -> FloatArray:
        columns = X[:, self._places]
        return columns if self._table is None else self._table[tuple(columns.astype(np.int64).T)][:, None]

    def values(self, schema: Schema, X: FloatArray, coefficients: FloatArray) -> FloatArray:
        return self.design(schema, X)[:, 0] * coefficients[0]


class DerivedTerms(LinearModel):
    description = "Folded terms"

    def __init__(self, parts: Terms, place: IntArray, schema: Schema, link: Link) -> None:
        self.features, self.link, self.intercept = schema.names, link, parts.intercept
        self.terms = (
            *(_Derived(schema, place[[column]]) for column, _ in parts.slopes),
            *(_Derived(schema, place[list(columns)], table) for columns, table in parts.tables),
        )
        self.coefficients = (*(np.array([slope]) for _, slope in parts.slopes), *np.ones((len(parts.tables), 1)))
