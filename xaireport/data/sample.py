"""Rows with everything that travels with them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from xaireport.arrays import BoolArray, FloatArray, HashArray, IntArray
from xaireport.data.evening import ClassWeights, evened, evened_share, evened_shares
from xaireport.data.family import Family
from xaireport.data.features import Schema
from xaireport.errors import NotRun
from xaireport.randomness import lottery, some_rows


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows with their encoded features, outcomes, weights and groups.

    Attributes
    ----------
    name : str
        The sample's name in tables, such as "train" or "test".
    schema : Schema
        The features' names, kinds and levels.
    family : Family
        The distribution of the outcomes.
    X : numpy.ndarray
        Rows by features, encoded as floats. `frame()` decodes them.
    y : numpy.ndarray
        The outcomes per unit of weight or exposure. NaN throughout if there are none.
    weight : numpy.ndarray
        The weights or exposures, all positive.
    group : numpy.ndarray
        A hash of each row's group, which means the same in every sample. Without groups each row is its own.
    extra : DataFrame
        The columns that have a role but need not be features (id, protected attributes, segments, scores, time), as
        the user's table has them.
    weights_tell : bool
        Whether the weights give a binary outcome away, so that thin cells are stored evened.
    """

    name: str
    schema: Schema
    family: Family
    X: FloatArray
    y: FloatArray
    weight: FloatArray
    group: HashArray
    extra: pd.DataFrame = field(default_factory=pd.DataFrame)
    weights_tell: bool = False

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: IntArray | BoolArray, name: str | None = None) -> "Sample":
        """Selects some of the rows.

        Parameters
        ----------
        rows : numpy.ndarray
            Their positions, or a boolean mask.
        name : str, optional
            The new sample's name. By default this one's.

        Returns
        -------
        Sample
            Those rows, with their outcomes, weights and groups.
        """
        index = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows.astype(np.int64, copy=False)
        return replace(
            self,
            name=name or self.name,
            X=self.X.take(index, axis=0),
            y=self.y[index],
            weight=self.weight[index],
            group=self.group[index],
            extra=self.extra.take(index).reset_index(drop=True) if self.extra.shape[1] else self.extra,
        )

    def at_most(self, max_rows: int | None, rng: np.random.Generator) -> "Sample":
        """A uniform draw without replacement, in which rows keep their weights; None keeps every row."""
        if max_rows is None or max_rows >= len(self):
            return self
        return self.take(some_rows(len(self), max_rows, rng))

    def folds(self, count: int, seed: int, *names: str) -> IntArray:
        """Each row's fold. A group lies in one fold, chosen by the seed and the group's value alone."""
        return (lottery(self.group, seed, "folds", *names) * count).astype(np.int64)

    def column(self, name: str) -> FloatArray:
        return self.X[:, self.schema.index(name)]

    def frame(self) -> pd.DataFrame:
        """The features, decoded.

        Returns
        -------
        DataFrame
            A column for each feature, in the user's own types.
        """
        return self.schema.decode(self.X)

    def mean(self, values: FloatArray) -> float:
        """The weighted mean of one value per row."""
        return float(np.sum(self.weight * values) / self.total_weight)

    def shown_weights(self, weights: FloatArray, rows: FloatArray | IntArray) -> FloatArray:
        """The weights of cells of so many of these rows, as they may be stored."""
        return evened(weights, rows, self.total_weight / len(self)) if self.weights_tell else weights

    def shown_shares(self, cells: IntArray, count: int) -> FloatArray:
        """Each cell's share of the weight, as it may be stored, given each row's cell."""
        shares = np.bincount(cells, self.weight, count) / self.total_weight
        return evened_shares(shares, np.bincount(cells, minlength=count)) if self.weights_tell else shares

    def shown_share(self, rows: BoolArray) -> float:
        """The marked rows' share of the weight, as it may be stored."""
        share = self.mean(rows.astype(np.float64))
        return evened_share(share, int(rows.sum()), len(self)) if self.weights_tell else share

    @property
    def class_weights(self) -> ClassWeights:
        return ClassWeights.of(self.y, self.weight) if self.family.is_binary else ClassWeights()

    def spread(self, values: FloatArray) -> float:
        """The weighted standard deviation of one value per row, with the total weight as the divisor."""
        return float(np.sqrt(self.mean((values - self.mean(values)) ** 2)))

    def deviance(self, predicted: FloatArray) -> float:
        """The weighted mean deviance of response-scale predictions."""
        self.require_outcomes()
        return self.family.deviance(self.y, predicted, self.weight)

    def constant_deviance(self, constant: float) -> float:
        """The weighted mean deviance of predicting `constant` for every row."""
        return self.deviance(np.full(len(self), constant))

    def require_outcomes(self) -> None:
        if not self.has_outcomes:
            raise NotRun("It needs outcomes, and no target was given.")

    @cached_property
    def has_outcomes(self) -> bool:
        return not np.isnan(self.y).all()

    @cached_property
    def total_weight(self) -> float:
        return float(self.weight.sum())

    @property
    def shares(self) -> FloatArray:
        """Each row's part of the total weight."""
        return self.weight / self.total_weight

    @cached_property
    def group_codes(self) -> IntArray:
        """The groups numbered from 0, for `np.bincount`."""
        return pd.factorize(self.group)[0].astype(np.int64, copy=False)

    @property
    def group_count(self) -> int:
        return int(self.group_codes.max(initial=-1)) + 1


@dataclass(frozen=True, eq=False)
class Scored:
    """A sample with one model's predictions.

    Attributes
    ----------
    model : str
        The model's name.
    sample : Sample
        The rows.
    predicted : numpy.ndarray
        One prediction for each row: on the response scale, per unit of exposure.
    """

    model: str
    sample: Sample
    predicted: FloatArray

    @classmethod
    def constant(cls, sample: Sample, value: float = 0.0) -> "Scored":
        """The sample with the same prediction for every row, from no model."""
        return cls("", sample, np.full(len(sample), value))

    def take(self, rows: IntArray | BoolArray, name: str | None = None) -> "Scored":
        return Scored(self.model, self.sample.take(rows, name), self.predicted[rows])

    def at_most(self, max_rows: int, rng: np.random.Generator) -> "Scored":
        """The rows that `Sample.at_most` would draw, with their predictions."""
        return self if max_rows >= len(self.sample) else self.take(some_rows(len(self.sample), max_rows, rng))
