"""Symmetric trees whose splits combine features, each written out as a table of its leaves.

An axis of a table is one feature, with one entry for each class of values that the tree does not tell apart.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.features import Schema, level_codes
from xaireport.engines.derived import Deriver
from xaireport.models.folding.structure import SymmetricTrees
from xaireport.models.trees.structure import single_precision

_MOST_ASKED_ROWS = 1_000_000
_MOST_CELLS = 100_000_000
_MOST_FEATURES = 12


@dataclass(frozen=True, eq=False)
class Table:
    """`classes` gives, for the schema's column on each axis, the position along it of each of its codes."""

    cells: Any
    classes: dict[int, IntArray]


class Coder:
    """Numbers a feature's values: a level by its code, with a gap last, and a number by the borders below it."""

    def __init__(self, trees: SymmetricTrees, columns: Sequence[int], schema: Schema) -> None:
        self.schema = schema
        numbers = [
            (columns[each], own) for each, own in trees.borders.items() if not schema[columns[each]].categorical
        ]
        self.borders = dict(numbers)
        self._gaps = {columns[each]: np.inf if each in trees.gaps_above else -np.inf for each in trees.borders}

    def __call__(self, X: FloatArray) -> Any:
        """Features by rows."""
        codes = np.zeros(X.shape[::-1], dtype=np.uint32)
        for j, feature in enumerate(self.schema):
            if feature.categorical:
                codes[j] = level_codes(X[:, j]) % (len(feature.levels) + 1)
            elif j in self.borders:
                values = np.where(np.isnan(X[:, j]), self._gaps[j], single_precision(X[:, j]))
                codes[j] = np.searchsorted(self.borders[j], values)
        return codes

    def axis(self, column: int, borders: tuple[float, ...]) -> tuple[FloatArray, IntArray]:
        """A value for each class of a split that reads these borders or any level, and each code's class."""
        if self.schema[column].categorical:
            count = len(self.schema[column].levels)
            return np.append(np.arange(count), np.nan), np.arange(count + 1)
        return np.append(borders, np.inf), np.searchsorted(borders, np.append(self.borders[column], np.inf))


def leaf_tables(
    trees: SymmetricTrees, columns: Sequence[int], coder: Coder, deriver: Deriver
) -> list[Table] | None:
    """For each tree, the number of the leaf in each cell. None if the features have too many levels for that.

    `columns` gives the schema's column for each of the model's inputs.
    """
    groups: dict[Any, list[int]] = {}
    for number, members in enumerate(trees.splits):
        groups.setdefault(members, []).append(number)
    axes = {members: {columns[each]: coder.axis(columns[each], own) for each, own in members} for members in groups}
    if sum(math.prod(len(values) for values, _ in each.values()) for each in axes.values()) > _MOST_ASKED_ROWS:
        return None
    sides: dict[int, Table] = {}
    for members, numbers in groups.items():
        own = dict(sorted(axes[members].items()))
        grid = np.meshgrid(*(values for values, _ in own.values()), indexing="ij")
        if len(own) == 1 and own.keys() <= coder.borders.keys():
            answers = np.repeat([[0], [1]], len(numbers), axis=1)
        else:
            rows = np.tile(deriver.anchor, (grid[0].size, 1))
            rows[:, list(own)] = np.column_stack([each.ravel() for each in grid])
            answers = deriver.of_rows(rows, [trees.first_side + number for number in numbers])
        classes = {column: each for column, (_, each) in own.items()}
        for number, answer in zip(numbers, answers.T, strict=True):
            sides[number] = _compact(answer.astype(np.uint16).reshape(grid[0].shape), classes)
    tables, cells = [], 0
    for tree in trees.trees:
        table = _joined([sides[number] for number in tree], _MOST_CELLS - cells)
        if table is None:
            return None
        tables.append(table)
        cells += table.cells.size
    return tables


def _compact(cells: Any, classes: dict[int, IntArray]) -> Table:
    """The table with equal slices merged, and without the axes that then have one entry."""
    kept = {}
    for axis, (column, class_of) in enumerate(classes.items()):
        first, merged = _distinct([each.tobytes() for each in np.moveaxis(cells, axis, 0)])
        cells = cells.take(first, axis=axis)
        if len(first) > 1:
            kept[column] = merged[class_of]
    return Table(cells.squeeze(), kept)


def _distinct(keys: Any) -> tuple[IntArray, IntArray]:
    _, first, position = np.unique(keys, return_index=True, return_inverse=True)
    return first, position


def _joined(sides: Sequence[Table], most_cells: int) -> Table | None:
    """Split d gives bit d of the leaf's number."""
    classes, firsts = {}, {}
    for column in sorted({column for side in sides for column in side.classes}):
        own = [side.classes[column] for side in sides if column in side.classes]
        key = own[0]
        for further in own[1:]:
            key = _distinct(key * len(further) + further)[1]
        firsts[column], classes[column] = _distinct(key)
    shape = [len(each) for each in firsts.values()]
    if len(shape) > _MOST_FEATURES or math.prod(shape) > most_cells:
        return None
    leaves, mesh = np.zeros(shape, dtype=np.uint16), dict(zip(firsts, np.ix_(*firsts.values()), strict=True))
    for depth, side in enumerate(sides):
        leaves |= side.cells[tuple(each[mesh[column]] for column, each in side.classes.items())] << depth
    return Table(leaves, classes)
