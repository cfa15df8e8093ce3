"""A wrapped model as trees or terms on derived columns, each of which is a function of one feature."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.family import Link
from xaireport.models.trees.structure import LEAF, Ensemble, scaled


class NotFoldable(Exception):
    """Says why a model's structure cannot be used, as the start of a sentence for the document."""


@dataclass(frozen=True, eq=False)
class Terms:
    """The intercept, plus a slope times each column in `slopes`, plus one cell of each table.

    A table comes with the columns that hold the cell's position along each of its axes.
    """

    intercept: float
    slopes: tuple[tuple[int, float], ...] = ()
    tables: tuple[tuple[tuple[int, ...], FloatArray], ...] = ()


Members = tuple[tuple[int, tuple[float, ...]], ...]
"""The inputs that a split reads, each with the borders at which it does so if the input is a number."""


@dataclass(frozen=True, eq=False)
class SymmetricTrees:
    """Each of the `trees` lists its splits, of which the d-th gives bit d of the position among its `leaves`.

    Derived column `first_side` + n is 1 where a row passes split n. `borders` holds all of each input that is a
    number, and `gaps_above` lists the inputs in which a gap lies above them all, and not below.
    """

    trees: Sequence[Sequence[int]]
    leaves: Sequence[FloatArray]
    splits: Sequence[Members]
    first_side: int
    borders: dict[int, FloatArray]
    gaps_above: frozenset[int]
    bias: float


@dataclass(frozen=True)
class OwnShap:
    """Trees that `Tree` cannot hold, for the given reason. The prediction is a line in the library's score.

    The derived columns are the library's SHAP values of that score, for each input, and then their baseline.
    """

    reason: str
    symmetric: SymmetricTrees | None = None
    slope: float = 1.0
    intercept: float = 0.0


Parts = Ensemble | Terms | OwnShap


class Core(ABC):
    """The last step of a model. Its `parts` add up on the scale of `link`, and read derived columns.

    `inputs` gives, for each derived column, the position of the step's input that it is made from. On the
    way, a row takes up to `width` further numbers.
    """

    parts: Parts
    link: Link
    inputs: Sequence[int]
    has_gains = False
    width = 0

    @abstractmethod
    def columns(self, table: Any, wanted: Sequence[int]) -> FloatArray:
        """Some of the derived columns, from a table, array or sparse matrix such as the step is handed."""


@dataclass(frozen=True, eq=False)
class Folded:
    """A whole model: `parts` give its link-scale prediction from derived columns.

    `owners` names the feature behind each derived column, or is None for one that the parts do not read.
    `derive` takes rows such as the model is handed to the wanted columns, by way of up to `width` numbers a row.
    """

    parts: Parts
    owners: tuple[str | None, ...]
    derive: Callable[[pd.DataFrame, Sequence[int]], FloatArray]
    width: int
    has_gains: bool


def split_counts(ensemble: Ensemble) -> IntArray:
    """The number of splits on each derived column, up to the last that has any."""
    return np.bincount(np.concatenate([tree.feature[tree.left != LEAF] for tree in ensemble.trees]))


def rescaled(parts: Parts, slope: float, shift: float) -> Parts:
    """The parts of `slope` times the prediction, plus `shift`."""
    intercept = slope * parts.intercept + shift
    if isinstance(parts, Ensemble):
        return Ensemble(scaled(parts.trees, slope), intercept)
    if isinstance(parts, OwnShap):
        return replace(parts, slope=slope * parts.slope, intercept=intercept)
    slopes = tuple((column, slope * each) for column, each in parts.slopes)
    return Terms(intercept, slopes, tuple((columns, slope * table) for columns, table in parts.tables))
