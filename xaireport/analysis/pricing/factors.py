"""Any GLM, rating table or product of them as a sum of factors, each a function of one or a few features.

The terms are only ever evaluated, never taken apart, so those of every library are read alike.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from xaireport.analysis.pricing.book import Book
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.features import Feature, Schema, level_among, level_label
from xaireport.data.parsing import folded
from xaireport.errors import InputError
from xaireport.models.base import Model
from xaireport.models.linear.base import LinearModel, Term
from xaireport.models.linear.formula import FormulaTerm
from xaireport.models.linear.rating import RatingTerm
from xaireport.models.product import ProductModel

_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d*)?(?:e[-+]?\d+)?")
_MOST_FAILURES, _MOST_LABELS = 24, 200


def linear_parts(model: Model | None) -> tuple[LinearModel, ...]:
    """The GLMs whose terms add up to the model on its link scale; none if it is not made of GLMs."""
    if isinstance(model, ProductModel):
        parts = [linear_parts(each) for each in model.factors]
        return tuple(part for each in parts for part in each) if all(parts) else ()
    return (model,) if isinstance(model, LinearModel) else ()


def is_black_box(model: Model | None) -> bool:
    """Whether there is a model, and it is neither a GLM nor a product of GLMs."""
    return model is not None and model.style == "black_box" and not linear_parts(model)


@dataclass(frozen=True, eq=False)
class Piece:
    """One term of the GLM at `part`, whose coefficients start at `offset` among those of all parts.

    It counts `sign` times, with the features in `held` at those values.
    """

    term: Term
    coefficients: FloatArray
    schema: Schema
    part: int
    offset: int
    sign: int = 1
    held: Mapping[str, float] = field(default_factory=dict)

    def matrix(self, columns: Mapping[str, FloatArray], count: int) -> FloatArray:
        given: dict[str, FloatArray | float] = {**columns, **self.held}
        return np.column_stack([np.broadcast_to(given[name], count) for name in self.schema.names])

    def values(self, X: FloatArray) -> FloatArray:
        """The term on the link scale, and NaN for a row that the model would refuse."""
        if isinstance(self.term, RatingTerm):
            cells = self.term.cells(self.schema, X)
            return np.where(
                self.term.refuses(self.schema, X, cells), np.nan, np.append(self.coefficients, 0)[cells]
            )
        values, gaps = np.full(len(X), np.nan), np.isnan(X) @ (2.0 ** np.arange(X.shape[1]))
        # A library refuses all rows for one, so those with gaps are tried apart, and the others in halves.
        pending, failures = [np.flatnonzero(gaps == each) for each in np.unique(gaps)], 0
        while pending:
            rows = pending.pop(0)
            try:
                values[rows] = self.term.values(self.schema, X[rows], self.coefficients)
            except InputError:
                failures += 1
                if len(rows) > 1 and not gaps[rows[0]] and failures < _MOST_FAILURES:
                    pending += np.array_split(rows, 2)
        return values

    def classes(self, X: FloatArray) -> FloatArray:
        """Equal for rows that the term treats alike. Two bands of one relativity stay apart."""
        if isinstance(self.term, RatingTerm):
            return self.term.cells(self.schema, X).astype(np.float64)
        with suppress(InputError):
            if (codes := self.term.codes(self.schema, X)) is not None:
                return codes.astype(np.float64)
        return self.values(X)

    def design(self, X: FloatArray) -> sparse.coo_array:
        if (codes := self.term.codes(self.schema, X)) is None:
            return sparse.vstack([sparse.coo_array(each) for each in self.term.batches(self.schema, X)]).tocoo()
        rows = np.flatnonzero(codes >= 0)
        return sparse.coo_array((np.ones(len(rows)), (rows, codes[rows])), (len(X), len(self.coefficients)))


@dataclass(frozen=True, eq=False)
class RatingFactor:
    """The sum of some terms, as a function of `features`. `points` have a column of encoded values for each."""

    features: tuple[str, ...]
    pieces: tuple[Piece, ...]

    @property
    def name(self) -> str:
        return ":".join(self.features)

    def _matrices(self, points: FloatArray) -> Iterator[tuple[Piece, FloatArray]]:
        columns = dict(zip(self.features, points.T, strict=True))
        return ((piece, piece.matrix(columns, len(points))) for piece in self.pieces)

    def effect(self, points: FloatArray) -> FloatArray:
        """The factor on the link scale; NaN where the model gives no prediction."""
        return sum((piece.sign * piece.values(X) for piece, X in self._matrices(points)), np.zeros(len(points)))

    def classes(self, points: FloatArray) -> FloatArray:
        """Points by pieces. Two points have equal rows if every term treats them alike."""
        columns = [piece.classes(X) for piece, X in self._matrices(points)]
        return np.nan_to_num(np.column_stack([np.zeros(len(points)), *columns]), nan=np.inf, posinf=np.inf)

    def design(self, points: FloatArray, width: int) -> sparse.csr_array:
        """Points by all coefficients of the model: the effect is this matrix times the coefficients."""
        total = sparse.csr_array((len(points), width))
        for piece, X in self._matrices(points):
            own = piece.design(X)
            total += sparse.csr_array((piece.sign * own.data, (own.row, own.col + piece.offset)), total.shape)
        total.eliminate_zeros()
        return total

    def of_part(self, part: int) -> "RatingFactor":
        return replace(self, pieces=tuple(piece for piece in self.pieces if piece.part == part))

    def held_at(self, values: Mapping[str, float], sign: int = 1) -> tuple[Piece, ...]:
        """The pieces with some features held at these values."""
        return tuple(replace(each, sign=sign * each.sign, held={**values, **each.held}) for each in self.pieces)

    def marks(self, name: str) -> FloatArray:
        """The numbers in the terms' own text, at which a band may end or a special value may stand."""
        marks = [0.0]
        for term in (piece.term for piece in self.pieces if name not in piece.held):
            if isinstance(term, RatingTerm):
                bands = (band for each in term.dimensions if each.feature == name for band in each.bands.values())
                marks += [end for band in bands for end in (band.low, band.high)]
            else:
                numbers = list(map(float, _NUMBER.findall(_text_of(term))))
                marks += [*numbers, *(-each for each in numbers)]
        return np.unique([each for each in marks if np.isfinite(each)])


class RatedModel:
    """A model that is made of GLMs, read on a book. On the link scale it is `intercept` plus its `factors`.

    The `schema` is the book's, with the further levels that the model knows and with numbers that it reads as
    levels made into levels. `listed` counts each feature's levels; any after them are made up, to learn how the
    model treats a level that it has not seen.
    """

    def __init__(self, model: Model, book: Book) -> None:
        self.model, self.book, self.link, self.parts = model, book, model.link, linear_parts(model)
        self.intercept = sum(part.intercept for part in self.parts)
        self.width = sum(len(part.labels) for part in self.parts)
        read = dict.fromkeys(name for part in self.parts for term in part.terms for name in term.features)
        features = [self._with_known_levels(book.schema[name]) for name in read]
        self.listed = {each.name: len(each.values) for each in features}
        self.schema = Schema(tuple(map(_with_unseen_levels, features)))

    @cached_property
    def factors(self) -> tuple[RatingFactor, ...]:
        """One for each set of features that some term reads: single features first, in the model's order."""
        found: dict[frozenset[str], list[Piece]] = {}
        offset, by_name = 0, {each.name: each for each in self.schema}
        for number, part in enumerate(self.parts):
            offset += 1
            for term, values in zip(part.terms, part.coefficients, strict=True):
                own = Schema(tuple(by_name[name] for name in term.features))
                if len(values):
                    found.setdefault(frozenset(term.features), []).append(Piece(term, values, own, number, offset))
                offset += len(values)
        factors = (RatingFactor(pieces[0].term.features, tuple(pieces)) for pieces in found.values())
        return tuple(sorted(factors, key=lambda each: len(each.features) > 1))

    def encoded(self, name: str) -> FloatArray:
        """The book's distinct values of a feature, as `schema` encodes them."""
        values = self.book[name].values
        if self.schema[name].kind == self.book.schema[name].kind:
            return values
        return np.where(np.isnan(values), np.nan, np.arange(len(values)))

    def occurring(self, factor: RatingFactor) -> tuple[FloatArray, IntArray]:
        """The points of a factor that occur in the book, and each row's point."""
        positions, of_row = self.book.combinations(factor.features)
        columns = [self.encoded(name)[each] for name, each in zip(factor.features, positions.T, strict=True)]
        return np.column_stack(columns), of_row

    def _with_known_levels(self, feature: Feature) -> Feature:
        name, known = feature.name, list[str]()
        for part in self.parts:
            tables = [term for term in part.terms if isinstance(term, RatingTerm)]
            dimensions = [each for term in tables for each in term.dimensions if each.feature == name]
            if feature.categorical:
                known += [label for each in dimensions for label in each.labels.values()]
            if len(tables) < len(part.terms):
                known += part.training_levels().get(name, ())
        if feature.kind == "numeric" and known:
            feature = Feature(name, "categorical", tuple(self.book[name].known.tolist()))
        if not feature.categorical:
            return feature
        present = {*feature.levels, *map(folded, feature.levels)}
        new = [each for each in dict.fromkeys(known) if not {level_among(each, present), folded(each)} & present]
        return replace(feature, values=(*feature.values, *(_like(feature, label) for label in new)))


def _text_of(term: Term) -> str:
    return term.source if isinstance(term, FormulaTerm) else " ".join((term.name, *term.labels[:_MOST_LABELS]))


def _holds_numbers(feature: Feature) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in feature.values)


def _like(feature: Feature, label: str) -> object:
    """The level as a number, if it is one and so are the feature's others."""
    for kind in (int, float) if feature.values and _holds_numbers(feature) else ():
        with suppress(ValueError):
            if level_label(value := kind(label)) == label:
                return value
    return label


def _with_unseen_levels(feature: Feature) -> Feature:
    if feature.categorical and all(isinstance(value, str) for value in feature.values):
        stem = "?" * (max(map(len, feature.levels), default=0) + 1)
        return replace(feature, values=(*feature.values, f"{stem}a", f"{stem}b"))
    if feature.categorical and _holds_numbers(feature) and (top := max(feature.values)) < 2**50:
        return replace(feature, values=(*feature.values, top + 1009, top + 2003))
    return feature
