"""The training rows as the search sees them, and fits of any set of terms on them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xaireport.advisor.likelihood import DesignColumn, Likelihood, moments, newton, predictor
from xaireport.advisor.terms import CandidateTerm
from xaireport.arrays import BoolArray, FloatArray
from xaireport.compiled import on_threads
from xaireport.data.distinct import distinct_rows
from xaireport.data.features import Schema
from xaireport.models.linear import base

INTERCEPT = CandidateTerm()
_PRIOR_SD = 5.0
"""Keeps a level without events finite: per step of an indicator, or per two standard deviations."""


@dataclass(frozen=True, eq=False)
class StartingTerm:
    """A term of the starting GLM. `estimated` marks its columns that are not aliased."""

    term: base.Term
    schema: Schema
    estimated: BoolArray

    @property
    def features(self) -> tuple[int, ...]:
        return self.term.columns(self.schema)


ModelPart = CandidateTerm | StartingTerm
PartCoefficients = Mapping[ModelPart, FloatArray]
"""A model: its parts in order, the intercept first, each with the coefficients of its standardised columns."""


def width(parts: Iterable[ModelPart]) -> int:
    """The number of coefficients."""
    return sum(int(part.estimated.sum()) if isinstance(part, StartingTerm) else 1 for part in parts)


def values_of(part: ModelPart, X: FloatArray) -> FloatArray:
    """Columns by rows."""
    if isinstance(part, CandidateTerm):
        return part.at(X)[None]
    rows, row_of = distinct_rows(X, part.features)
    return part.term.design(part.schema, rows).T[part.estimated].take(row_of, axis=1)


def flat(coefficients: PartCoefficients) -> FloatArray:
    return np.concatenate(list(coefficients.values()))


def by_part(parts: Sequence[ModelPart], values: FloatArray) -> dict[ModelPart, FloatArray]:
    ends = np.cumsum([width([part]) for part in parts])
    return dict(zip(parts, np.split(values, ends[:-1]), strict=True))


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The deviance of any subset of some parts, to second order around one fit.

    On the fitting rows it is a constant less 2 b'x - x'Ax, where `fitting` is (b, A); `validation` is alike.
    """

    places: Mapping[ModelPart, range]
    fitting: tuple[FloatArray, FloatArray]
    validation: tuple[FloatArray, FloatArray]

    def information(self, parts: Sequence[ModelPart], pooled: bool = True) -> FloatArray:
        return self._system(parts, pooled)[1]

    def solve(self, parts: Sequence[ModelPart], pooled: bool = True) -> dict[ModelPart, FloatArray]:
        """The coefficients on the fitting rows, or on these `pooled` with the validation rows."""
        target, matrix = self._system(parts, pooled)
        return by_part(parts, np.linalg.solve(matrix, target).astype(np.float64))

    def explained(self, parts: Sequence[ModelPart]) -> float:
        """The fall in pooled deviance, from a common origin."""
        target, matrix = self._system(parts, True)
        return float(target @ np.linalg.solve(matrix, target))

    def losses(self, parts: Sequence[ModelPart]) -> tuple[float, dict[ModelPart, float]]:
        """`explained`, and how much of it goes if one part of a single column is taken out."""
        target, matrix = self._system(parts, True)
        inverse = np.linalg.inv(matrix)
        values = np.linalg.solve(matrix, target)
        lost, sizes = values**2 / np.diag(inverse), [len(self.places[part]) for part in parts]
        return float(target @ values), dict(zip(parts, lost[np.cumsum(sizes) - 1].tolist(), strict=True))

    def validated(self, parts: Sequence[ModelPart]) -> float:
        """The fall in validation deviance, from a common origin, with coefficients from the fitting rows."""
        values, index = flat(self.solve(parts, pooled=False)), self._index(parts)
        target, matrix = self.validation
        return float(2 * target[index] @ values - values @ matrix[np.ix_(index, index)] @ values)

    def _index(self, parts: Sequence[ModelPart]) -> list[int]:
        return [position for part in parts for position in self.places[part]]

    def _system(self, parts: Sequence[ModelPart], pooled: bool) -> tuple[FloatArray, FloatArray]:
        index = np.array(self._index(parts))
        sides = (self.fitting, self.validation) if pooled else (self.fitting,)
        target = np.sum([target[index] for target, _ in sides], axis=0)
        return target, np.sum([matrix.take(index, 0).take(index, 1) for _, matrix in sides], axis=0)


class SearchRows:
    """The search's rows, with each part's standardised columns computed once.

    `pooled` holds the fitting rows, and from `boundary` on the validation rows. Its `X` is stored by column.
    `dispersion` turns a difference in deviance into a chi-square, and follows the latest expansion.
    """

    def __init__(self, pooled: Likelihood, boundary: int, dispersion: float) -> None:
        self.pooled, self.dispersion = pooled, dispersion
        self.sides = slice(0, boundary), slice(boundary, None)
        self.fitting, self.validation = map(pooled.take, self.sides)
        self._precision = 0.0 if pooled.link.adds else dispersion / _PRIOR_SD**2
        self._columns: dict[ModelPart, DesignColumn] = {}
        self._units: dict[ModelPart, tuple[FloatArray, FloatArray]] = {}

    def columns(self, part: ModelPart) -> DesignColumn:
        if part not in self._columns and isinstance(part, CandidateTerm) and not part.curve:
            holds = part.holds(self.pooled.rows.X)
            share = np.float32(np.count_nonzero(holds) / len(holds) * (part != INTERCEPT))
            self._units[part] = np.full((1, 1), float(share)), np.ones((1, 1))
            self._columns[part] = np.subtract(holds, share, dtype=np.float32)[None]
        elif part not in self._columns:
            values = values_of(part, self.pooled.rows.X)
            centre = values.mean(axis=1, keepdims=True)
            marks = ((values == 0) | (values == 1)).all(axis=1, keepdims=True)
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

    def design(self, parts: Iterable[ModelPart]) -> DesignColumn:
        return np.concatenate([self.columns(part) for part in parts])

    def fit(
        self, design: DesignColumn, parts: Sequence[ModelPart], near: Quadratic, on: Likelihood
    ) -> dict[ModelPart, FloatArray]:
        """The parts' coefficients on the fitting rows or on all, starting from the approximation `near`."""
        pooled = on is not self.fitting
        start, information = flat(near.solve(parts, pooled)), near.information(parts, pooled)
        prior, tolerance = self._prior(len(design)), 0.2 * self.dispersion
        values = newton(on, design[:, : len(on.rows)], start, information, prior, tolerance)
        return by_part(parts, values)

    def derivatives(self, design: DesignColumn, model: PartCoefficients) -> tuple[FloatArray, FloatArray]:
        """Each pooled row's score and information under the model."""
        derivatives = self.pooled.derivatives(predictor(design, flat(model)))
        self.dispersion = self.pooled.dispersion(*derivatives)
        return derivatives

    def expand(
        self, model: PartCoefficients, derivatives: tuple[FloatArray, FloatArray], others: Iterable[ModelPart] = ()
    ) -> Quadratic:
        """The approximation around a model, for its parts and the others."""
        parts = list(dict.fromkeys([*model, *others]))
        columns = [column for block in on_threads(self.columns, parts) for column in block]
        ends = np.cumsum([width([part]) for part in parts]).tolist()
        centre = np.pad(flat(model), (0, len(columns) - width(model)))

        def on(side: slice) -> tuple[FloatArray, FloatArray]:
            score, matrix = moments([column[side] for column in columns], *(each[side] for each in derivatives))
            return score + matrix @ centre, matrix

        (target, matrix), validation = on_threads(on, self.sides)
        places = dict(zip(parts, map(range, [0, *ends], ends), strict=False))
        return Quadratic(places, (target, matrix + np.diag(self._prior(len(columns)))), validation)

    def _prior(self, count: int) -> FloatArray:
        return np.append(0, np.full(count - 1, self._precision))
