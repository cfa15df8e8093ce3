"""Signs that XGBoost was fitted with a number standing for missing, which its files do not record.

The number is either `missing=`, such as -999, or 0 where the training matrix was sparse: XGBoost reads an absent
entry as missing.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xaireport.arrays import BoolArray, FloatArray
from xaireport.models.trees.structure import LEAF, Tree


@dataclass(frozen=True)
class _Column:
    """One feature: the table's distinct numbers in order, whether it has gaps, and the model's splits on it."""

    position: int
    values: FloatArray
    has_gaps: bool
    thresholds: FloatArray
    missing_left: BoolArray

    def tells_from_missing(self, number: float) -> bool:
        """Whether the table holds the number, and some split sends it another way than a missing value."""
        return number in self.values and bool(((number <= self.thresholds) != self.missing_left).any())


def likely_marker(
    trees: Sequence[Tree], table: Mapping[int, FloatArray], only_zero: bool
) -> tuple[int, float] | None:
    """An input and a number in it that may stand for missing, where that changes predictions.

    `table` holds the values of the numeric inputs, by position.
    """
    columns = list(_columns(trees, table))
    for column in () if only_zero else columns:
        for number in _sentinels(column.values):
            if column.tells_from_missing(number):
                return column.position, number
    if any(map(_zero_was_a_number, columns)):
        return None
    # Without missing values in training, every split has the same default side.
    sides_differ = len({side for column in columns for side in np.unique(column.missing_left)}) > 1
    for column in columns:
        learnt_a_side = sides_differ and column.missing_left.any()
        splits_off_gaps = len(column.values) == 2 and (
            np.isin(np.searchsorted(column.values, column.thresholds, side="right"), (0, 2)).all()
        )
        if not column.has_gaps and (learnt_a_side or splits_off_gaps) and column.tells_from_missing(0.0):
            return column.position, 0.0
    return None


def _columns(trees: Sequence[Tree], table: Mapping[int, FloatArray]) -> Iterator[_Column]:
    numeric = np.concatenate([(tree.left != LEAF) & ~tree.by_set for tree in trees])
    feature, threshold, missing_left = (
        np.concatenate([getattr(tree, name) for tree in trees])[numeric]
        for name in ("feature", "threshold", "missing_left")
    )
    for position, values in table.items():
        own, gaps = feature == position, np.isnan(values)
        if own.any():
            yield _Column(position, np.unique(values[~gaps]), bool(gaps.any()), threshold[own], missing_left[own])


def _sentinels(values: FloatArray) -> Iterator[float]:
    """The lowest and the highest value, if they look like a code: -1 below zero, a far outlier, or all nines."""
    if len(values) < 3:
        return
    low, high = float(values[0]), float(values[-1])
    far_below = values[1] - low > 2 * (high - values[1])
    if low < 0 and low.is_integer() and (values[1] >= 0 or far_below or _all_nines(-low)):
        yield low
    if _all_nines(high) and high > 1.1 * values[-2]:
        yield high


def _all_nines(number: float) -> bool:
    return re.fullmatch(r"9{2,}\.0", str(number)) is not None


def _zero_was_a_number(column: _Column) -> bool:
    """Whether a split of counts has zero alone on one side, with the missing values on the other."""
    counts = len(column.values) > 1 and column.values[0] == 0 and not (column.values % 1).any()
    return bool(counts and ((column.thresholds > 0) & (column.thresholds < 1) & ~column.missing_left).any())
