"""What every GLM has in common: on the link scale it is an intercept plus terms that each read few features."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.distinct import distinct_cells
from xaireport.data.features import Schema
from xaireport.models.base import Model

INTERCEPT = "(intercept)"
MAX_COEFFICIENTS = 3_000
"""The most that are estimated here. Time grows with their cube."""

_BATCH_CELLS = 2_000_000


class Term(ABC):
    """Some columns of a design matrix, named by `labels`.

    `separable` promises that each column is a product of functions of one feature each; with
    `needs_complete_rows`, only where no value is missing.
    """

    name: str
    features: tuple[str, ...]
    labels: tuple[str, ...]
    separable: bool = False
    needs_complete_rows: bool = False

    @abstractmethod
    def design(self, schema: Schema, X: FloatArray) -> FloatArray:
        """Rows by labels."""

    def codes(self, schema: Schema, X: FloatArray) -> IntArray | None:
        """For a term whose columns mark classes: each row's column, and -1 in the base class."""
        return None

    def columns(self, schema: Schema) -> tuple[int, ...]:
        """The positions of the term's features."""
        return tuple(sorted(map(schema.index, self.features)))

    def batches(self, schema: Schema, X: FloatArray) -> Iterator[FloatArray]:
        """The design, in pieces of bounded size."""
        step = max(1, _BATCH_CELLS // max(1, len(self.labels)))
        return (self.design(schema, X[start : start + step]) for start in range(0, len(X), step))

    def values(self, schema: Schema, X: FloatArray, coefficients: FloatArray) -> FloatArray:
        """The term's part of each row's link-scale prediction, computed once per distinct value."""
        if not len(X):
            return np.empty(0)
        if (codes := self.codes(schema, X)) is not None:
            return np.append(coefficients, 0.0)[codes]
        rows, row_of = distinct_cells(X, self.columns(schema))
        parts = [np.einsum("ij,j->i", design, coefficients) for design in self.batches(schema, rows)]
        return np.concatenate(parts)[row_of]


def indicators(codes: IntArray, count: int) -> FloatArray:
    """Rows by classes: 1 in the column that each code names."""
    return (codes[:, None] == np.arange(count)).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Clustering:
    """How a covariance allows for `groups` groups. `independent` is the covariance that takes no notice of them.

    `df` holds each coefficient's degrees of freedom, and NaN for one that rests on too few groups to have an error.
    """

    groups: int
    df: FloatArray
    independent: FloatArray
    jackknifed: bool


@dataclass(frozen=True, eq=False)
class Inference:
    """The covariance of the intercept and all coefficients, in that order, with the dispersion in it.

    `residual_df` is None where the dispersion is known rather than estimated. A coefficient that was not
    estimated has a variance of NaN. `clustering` is given where the covariance is cluster-robust.
    """

    covariance: FloatArray
    dispersion: float
    residual_df: float | None
    clustering: Clustering | None = None


class LinearModel(Model):
    """A GLM. `coefficients` holds one array per term. `formula` is given where it is in our own language.

    `inference` is None if the model does not carry its own. `remarks` explains single coefficients, by label.
    Standard errors mean nothing for a model that was penalised or set by hand.
    """

    style = "glm"
    features: tuple[str, ...]
    intercept: float
    terms: tuple[Term, ...]
    coefficients: tuple[FloatArray, ...]
    formula: str | None = None
    inference: Inference | None = None
    remarks: Mapping[str, str] = {}
    has_standard_errors: bool = True

    @property
    def labels(self) -> tuple[str, ...]:
        return (INTERCEPT, *(label for term in self.terms for label in term.labels))

    @property
    def estimates(self) -> FloatArray:
        """The intercept and all coefficients, in the order of `labels`."""
        return np.concatenate([[self.intercept], *self.coefficients])

    def sum_of_terms(self, schema: Schema, X: FloatArray) -> FloatArray:
        terms = zip(self.terms, self.coefficients, strict=True)
        return sum((term.values(schema, X, own) for term, own in terms), np.full(len(X), self.intercept))

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        schema = Schema.of(rows, self.features, self.categorical_features())
        return self.sum_of_terms(schema, schema.encode(rows))

    def base_levels(self) -> Mapping[str, str]:
        """The level that has no coefficient of its own, for each feature where that is known."""
        return {}
