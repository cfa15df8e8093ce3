"""Every library's trees in one form, and what the tree adapters share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.family import Link
from xaireport.data.sample import Sample
from xaireport.errors import InputError, suggestion
from xaireport.models.base import Model
from xaireport.models.inputs import Input, has_training_types

LEAF = -1


@dataclass(frozen=True, eq=False)
class Tree:
    """One entry per node, with the root first; `left` is `LEAF` at a leaf.

    A missing value goes left where `missing_left` says so. Otherwise a node sends left the values up to and
    including its `threshold` or, if it splits `by_set`, the codes paired with it in `left_codes`, whose rows are
    (node, code). `value` is a leaf's whole contribution to the link-scale prediction. `cover` is what the
    library's own SHAP weighs a node by.
    """

    left: IntArray
    right: IntArray
    feature: IntArray
    threshold: FloatArray
    missing_left: BoolArray
    value: FloatArray
    cover: FloatArray
    gain: FloatArray
    by_set: BoolArray
    left_codes: IntArray

    def goes_left(self, nodes: IntArray, values: FloatArray) -> BoolArray:
        """Splits by values: whether the split sends the value left."""
        left = values <= self.threshold[nodes, None]
        for line in np.flatnonzero(self.by_set[nodes]):
            left[line] = np.isin(values, self.left_codes[self.left_codes[:, 0] == nodes[line], 1])
        return np.where(np.isnan(values), self.missing_left[nodes, None], left)

    def require_sound(self, features: int) -> None:
        """Raises ValueError unless every walk from the root ends at a leaf, reading features that exist."""
        columns = [column for name, column in vars(self).items() if name != "left_codes"]
        size, splits = len(self.left), self.left != LEAF
        if size == 0 or any(column.shape != (size,) for column in columns):
            raise ValueError("a tree's lists differ in length")
        children = np.concatenate([self.left[splits], self.right[splits]])
        # With one parent at most for each node and none for the root, no walk from the root can circle.
        if ((children < 1) | (children >= size)).any() or np.bincount(children, minlength=1).max() > 1:
            raise ValueError("a tree's nodes do not form a tree")
        if ((self.feature[splits] < 0) | (self.feature[splits] >= features)).any():
            raise ValueError("a tree splits on a feature that the model does not have")
        if np.isnan(self.threshold[splits & ~self.by_set]).any() or not np.isfinite(self.value[~splits]).all():
            raise ValueError("a tree holds a value that is not a number")
        nodes = self.left_codes[:, 0]
        if ((nodes < 0) | (nodes >= size)).any() or not self.by_set[nodes].all():
            raise ValueError("a set of levels belongs to no split")


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The link-scale prediction is the intercept plus one leaf of each tree."""

    trees: tuple[Tree, ...]
    intercept: float = 0.0


class TreeModel(Model):
    """A model made of trees. `Tree.feature` is a position in `inputs`."""

    takes_missing = True
    settings_used = frozenset({"codes", "offset"})

    def __init__(
        self, description: str, inputs: tuple[Input, ...], link: Link, settings: Mapping[str, str]
    ) -> None:
        self.description, self.inputs, self.link, self.settings = description, inputs, link, settings
        self.features = tuple(each.name for each in inputs)

    @abstractmethod
    def predict_matrix(self, matrix: FloatArray) -> FloatArray:
        """The library's link-scale predictions for rows of numbers, with one column per input."""

    @abstractmethod
    def ensemble(self) -> Ensemble | None:
        """The trees, or None if their leaves or splits are of a kind that `Tree` cannot hold."""

    def as_compared(self, position: int | IntArray, values: FloatArray) -> FloatArray:
        """One input's values after the rounding that the library applies before it compares them.

        Where the trees split by sets, these are whole numbers or NaN. A column of positions takes one line of
        values for each.
        """
        return values

    @cached_property
    def by_sets(self) -> BoolArray:
        """For each input, whether the trees split it by sets."""
        return np.array([each.by_sets for each in self.inputs], dtype=bool)

    def out_of_bag(self, train: Sample) -> Callable[[int], BoolArray] | None:
        """For a bagged forest known to be fitted on these rows: from a tree's number to the rows not in its bag."""
        return None

    def missing_refused(self, name: str) -> InputError:
        return InputError(
            f'"{name}" has missing values or levels without a code, which a {self.description} cannot score. '
            "Fill them in as was done for fitting."
        )

    def input_matrix(self, rows: pd.DataFrame) -> FloatArray:
        """The rows as the numbers that the library takes, with one column per input."""
        matrix = np.empty((len(rows), len(self.inputs)))
        for position, each in enumerate(self.inputs):
            if each.name not in rows.columns:
                nearest = suggestion(each.name, map(str, rows.columns))
                raise InputError(
                    f'The model reads "{each.name}", but the rows have no such column. {nearest} '
                    'If the names differ, list the columns in the model\'s order under its "features".'
                )
            column = rows[each.name]
            if isinstance(column, pd.DataFrame):
                raise InputError(f'The rows have more than one column "{each.name}". Keep one.')
            matrix[:, position] = each.read(column)
        return matrix

    def own_table(self, rows: pd.DataFrame, learnt: Mapping[int, Any]) -> pd.DataFrame | None:
        """The model's columns as they are, for `Model.own_call`. `learnt` holds the library's levels by input.

        None if the library could not read them itself: with the user's `codes`, dates, or levels in another type.
        """
        table = rows[[each.name for each in self.inputs]]
        if sum(each.codes is not None for each in self.inputs) != len(learnt) or any(
            each.dated for each in self.inputs
        ):
            return None
        return table if all(has_training_types(table.iloc[:, j], levels) for j, levels in learnt.items()) else None

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        matrix = self.input_matrix(rows)
        if not self.takes_missing and np.isnan(matrix).any():
            raise self.missing_refused(self.inputs[np.isnan(matrix).any(axis=0).argmax()].name)
        return np.asarray(self.predict_matrix(matrix), dtype=np.float64) if len(rows) else np.empty(0)

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        return {each.name: tuple(each.codes) for each in self.inputs if each.codes is not None}

    def training_ranges(self) -> Mapping[str, tuple[float, float]]:
        return {each.name: each.span for each in self.inputs if each.span and not each.categorical}

    def categorical_features(self) -> frozenset[str]:
        return frozenset(each.name for each in self.inputs if each.categorical)

    def unseen_policy(self) -> str:
        if not self.takes_missing:
            return "not at all: such rows are refused"
        if any(each.codes is not None and not each.by_sets for each in self.inputs):
            return "as a missing value, which at each split follows some of the known levels"
        return "as a missing value"

    def parameters(self) -> Mapping[str, str]:
        return self.settings


def with_categories(table: pd.DataFrame, learnt: Mapping[int, Any]) -> pd.DataFrame:
    """The table with the listed columns as categories, if they are not: a booster takes levels in no other form."""
    return table.astype({table.columns[j]: "category" for j in learnt})


def scaled(trees: Sequence[Tree], factor: float) -> tuple[Tree, ...]:
    return tuple(replace(tree, value=factor * tree.value) for tree in trees)


def single_precision(values: FloatArray) -> FloatArray:
    """The values rounded to 32 bits. Larger ones become the largest that fits, as libraries refuse infinity."""
    largest = float(np.finfo(np.float32).max)
    return np.clip(values, -largest, largest).astype(np.float32).astype(np.float64)


def set_bits(words: IntArray) -> BoolArray:
    """The bits of sets held as 32-bit words along the last axis, from the low end of the first word."""
    return np.unpackbits(words.astype("<u4").view(np.uint8), axis=-1, bitorder="little").astype(bool)


def code_pairs(sets: Iterable[tuple[int, IntArray]]) -> IntArray:
    """`Tree.left_codes` from each node's codes."""
    pairs = [np.column_stack([np.full(len(codes), node), codes]) for node, codes in sets]
    return np.concatenate([np.empty((0, 2), dtype=np.int64), *pairs])
