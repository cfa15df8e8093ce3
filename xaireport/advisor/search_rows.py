"""The training rows as the search sees them, and fits of any set of terms on them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise

import numpy as np

from xaireport.advisor.likelihood import DesignColumn, Likelihood, moments, newton, predictor
from xaireport.advisor.terms import CandidateTerm
from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.compiled import on_threads
from xaireport.data.distinct import distinct_rows
from xaireport.data.features import Schema
from xaireport.models.linear import base

INTERCEPT = CandidateTerm()
_FIRST_ROWS = 256
_PRIOR_SD = 5.0
"""Keeps a level without events finite: per step of an indicator, or per two standard deviations."""


@dataclass(frozen=True, eq=False)
class StartingTerm:
    """A term of the starting GLM. `estimated` marks its columns that are not aliased."""

    term: base.Term
    schema: Schema
    estimated: BoolArray

    @cached_property
    def features(self) -> tuple[int, ...]:
        return self.term.columns(self.schema)

    @cached_property
    def width(self) -> int:
        return int(self.estimated.sum())


@dataclass(frozen=True, eq=False)
class GroupedTerm(StartingTerm):
    """Zones or groups of levels, which the search then treats like a term of the starting GLM.

    `shrinkage` is each column's ridge penalty, which gives the classes their `credibility`. `optimism` is how much
    lower the deviance is on the rows that formed the classes than on others, and `returned` the
    share of resamples in which the factor gains.
    """

    shrinkage: FloatArray
    credibility: float
    optimism: float
    returned: float


@dataclass(frozen=True, eq=False)
class HeldTerm:
    """A starting term that keeps its coefficients during the search. `centre` is its mean effect."""

    part: StartingTerm
    coefficients: FloatArray
    centre: float

    def at(self, X: FloatArray) -> FloatArray:
        return self.part.term.values(self.part.schema, X, self.coefficients) - self.centre


ModelPart = CandidateTerm | StartingTerm
PartCoefficients = Mapping[ModelPart, FloatArray]
"""A model: its parts in order, the intercept first, each with the coefficients of its standardised columns."""


def width(parts: Iterable[ModelPart]) -> int:
    """The number of coefficients."""
    return sum(part.width for part in parts)


def values_of(part: ModelPart, X: FloatArray) -> FloatArray:
    """Columns by rows."""
    if isinstance(part, CandidateTerm):
        return part.at(X)[None]
    rows, row_of = distinct_rows(X, part.features)
    return part.term.design(part.schema, rows).T[part.estimated].take(row_of, axis=1)


def effect_of(part: ModelPart, X: FloatArray, coefficients: FloatArray) -> FloatArray:
    """The sum of the part's columns times these coefficients, without forming the columns."""
    if isinstance(part, CandidateTerm):
        return (part.at(X) if part.curve else part.holds(X)) * coefficients[0]
    every = np.zeros(len(part.estimated))
    every[part.estimated] = coefficients
    return part.term.values(part.schema, X, every)


def _is_binary(values: FloatArray) -> bool:
    return bool(np.all((values == 0) | (values == 1)))


def flat(coefficients: PartCoefficients) -> FloatArray:
    return np.concatenate(list(coefficients.values()))


def by_part(parts: Sequence[ModelPart], values: FloatArray) -> dict[ModelPart, FloatArray]:
    spans = pairwise(accumulate([part.width for part in parts], initial=0))
    return {part: values[start:end] for part, (start, end) in zip(parts, spans, strict=True)}


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The deviance of any subset of some parts, to second order around one fit.

    It is a constant less 2 b'x - x'Ax, where b is `target` and A is `matrix`.
    """

    places: Mapping[ModelPart, range]
    target: FloatArray
    matrix: FloatArray

    def index(self, parts: Iterable[ModelPart]) -> IntArray:
        return np.fromiter(chain.from_iterable(map(self.places.__getitem__, parts)), np.int64)

    def information(self, parts: Sequence[ModelPart]) -> FloatArray:
        index = self.index(parts)
        return self.matrix.take(index, 0).take(index, 1)

    def solve(self, parts: Sequence[ModelPart]) -> dict[ModelPart, FloatArray]:
        return by_part(parts, self._solved(self.index(parts)))

    def explained(self, parts: Sequence[ModelPart]) -> float:
        """The fall in deviance, from a common origin."""
        index = self.index(parts)
        return float(self.target[index] @ self._solved(index))

    def _solved(self, index: IntArray) -> FloatArray:
        return np.asarray(
            np.linalg.solve(self.matrix.take(index, 0).take(index, 1), self.target[index]), np.float64
        )

    def beside(
        self, parts: Sequence[ModelPart], others: Sequence[ModelPart]
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The score and information of what the others add to the parts, and the others' regression on those."""
        own, new = self.index(parts), self.index(others)
        across = self.matrix.take(own, 0).take(new, 1)
        overlap = np.asarray(np.linalg.solve(self.information(parts), across), np.float64)
        return self.target[new] - self.target[own] @ overlap, self.information(others) - across.T @ overlap, overlap

    def penalised(self, penalties: Mapping[CandidateTerm, float]) -> "Quadratic":
        """With further ridge penalties on these terms' standardised columns."""
        matrix, index = self.matrix.copy(), self.index(penalties)
        matrix[index, index] += list(penalties.values())
        return Quadratic(self.places, self.target, matrix)

    def exchanges(
        self, parts: Sequence[ModelPart], leaving: Sequence[ModelPart], joining: Sequence[ModelPart]
    ) -> FloatArray:
        """The fall in deviance if one of `leaving` makes way for one of `joining`, which have a column each.

        A further row is for nothing leaving, and a further column for nothing joining.
        """
        own, new = self.index(parts), self.index(joining)
        inverse, across = np.linalg.inv(self.information(parts)), self.matrix.take(own, 0).take(new, 1)
        values, overlap = inverse @ self.target[own], inverse @ across
        variance = self.matrix[new, new] - np.einsum("ij,ij->j", across, overlap)
        score = np.append(self.target[new] - values @ across, 0)
        variance = np.append(np.maximum(variance, 1e-7 * self.matrix[new, new]), 1)
        old = (own == self.index(leaving)[:, None]).argmax(axis=1)
        overlap = np.column_stack([overlap[old], np.zeros(len(old))])
        moved = values[old, None] - overlap * score / variance
        lost = moved**2 / (inverse[old, old][:, None] + overlap**2 / variance)
        return score**2 / variance - np.vstack([lost, np.zeros(len(score))])


class SearchRows:
    """The search's rows, with each part's standardised columns computed once.

    The `X` of `likelihood` is stored by column. `dispersion` turns a difference in deviance into a chi-square, and
    follows the latest expansion. `shrinkage` holds the ridge penalties of some parts, in the terms' own units.
    """

    def __init__(self, likelihood: Likelihood, dispersion: float) -> None:
        self.likelihood, self.rows, self.dispersion = likelihood, likelihood.rows, dispersion
        self.shrinkage: dict[ModelPart, FloatArray] = {}
        self._precision = 0.0 if likelihood.link.adds else dispersion / _PRIOR_SD**2
        self._columns: dict[ModelPart, DesignColumn] = {}
        self._units: dict[ModelPart, tuple[FloatArray, FloatArray]] = {}

    def columns(self, part: ModelPart) -> DesignColumn:
        if part not in self._columns and isinstance(part, CandidateTerm) and not part.curve:
            holds = part.holds(self.rows.X)
            share = np.float32(np.count_nonzero(holds) / len(holds) * (part != INTERCEPT))
            self._units[part] = np.full((1, 1), float(share)), np.ones((1, 1))
            self._columns[part] = np.subtract(holds, share, dtype=np.float32)[None]
        elif part not in self._columns:
            values = values_of(part, self.rows.X)
            centre = values.mean(axis=1, keepdims=True)
            marks = np.array([[_is_binary(each[:_FIRST_ROWS]) and _is_binary(each)] for each in values])
            values -= centre
            spread = 2 * np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1])[:, None]
            scale = np.where(marks | (spread == 0), 1, spread)
            self._units[part] = centre, scale
            self._columns[part] = np.multiply(values, 1 / scale, out=np.empty(values.shape, np.float32))
        return self._columns[part]

    def at(self, part: ModelPart, X: FloatArray) -> FloatArray:
        """A part's standardised columns on other rows."""
        centre, scale = self._units[part]
        return (values_of(part, X) - centre) / scale

    def predictor(self, model: PartCoefficients, X: FloatArray) -> FloatArray:
        """The sum of the model's parts on other rows."""
        total = np.zeros(len(X))
        for part, values in model.items():
            centre, scale = self._units[part]
            total += effect_of(part, X, values / scale[:, 0]) - values @ (centre / scale)
        return total

    def scale(self, part: ModelPart) -> FloatArray:
        """How many of the part's own units make one of each standardised column."""
        return self._units[part][1][:, 0]

    def standardised(
        self, intercept: float, coefficients: Mapping[StartingTerm, FloatArray]
    ) -> dict[ModelPart, FloatArray]:
        """The model that has these coefficients in the terms' own units."""
        model: dict[ModelPart, FloatArray] = {INTERCEPT: np.array([intercept])}
        for part, values in coefficients.items():
            self.columns(part)
            centre, scale = self._units[part]
            model[INTERCEPT] += values @ centre
            model[part] = values * scale[:, 0]
        return model

    def forget_all_but(self, parts: Iterable[ModelPart]) -> None:
        self._columns = {part: self._columns[part] for part in parts if part in self._columns}

    def design(self, parts: Iterable[ModelPart], out: DesignColumn | None = None) -> DesignColumn:
        return np.concatenate([self.columns(part) for part in parts], out=out)

    def fit(
        self, design: DesignColumn, start: PartCoefficients, near: Quadratic, on: Likelihood | None = None
    ) -> dict[ModelPart, FloatArray]:
        """The coefficients of the parts in `start`. `on` is the same rows under another offset."""
        parts, tolerance = list(start), 0.2 * self.dispersion
        values = newton(
            on or self.likelihood, design, flat(start), near.information(parts), self._prior(parts), tolerance
        )
        return by_part(parts, values)

    def derivatives(self, design: DesignColumn, model: PartCoefficients) -> tuple[FloatArray, FloatArray]:
        """Each row's score and information under the model."""
        derivatives = self.likelihood.derivatives(predictor(design, flat(model)))
        self.dispersion = self.likelihood.dispersion(*derivatives)
        return derivatives

    def expand(
        self, model: PartCoefficients, derivatives: tuple[FloatArray, FloatArray], others: Iterable[ModelPart] = ()
    ) -> Quadratic:
        """The approximation around a model, for its parts and the others."""
        parts = list(dict.fromkeys([*model, *others]))
        columns = [column for block in on_threads(self.columns, parts) for column in block]
        ends = list(accumulate(part.width for part in parts))
        centre = np.pad(flat(model), (0, len(columns) - width(model)))
        score, matrix = moments(columns, *derivatives)
        places = dict(zip(parts, map(range, [0, *ends], ends), strict=False))
        return Quadratic(places, score + matrix @ centre, matrix + np.diag(self._prior(parts)))

    def _prior(self, parts: Sequence[ModelPart]) -> FloatArray:
        prior = np.append(0, np.full(width(parts[1:]), self._precision))
        for part, each in by_part(parts, prior).items():
            if part in self.shrinkage:
                each += self.shrinkage[part] / self.scale(part) ** 2
        return prior
