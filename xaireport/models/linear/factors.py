"""The building blocks of a formula's terms, with what they learnt from the training rows."""

from functools import cached_property, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from xaireport.arrays import FloatArray, IntArray
from xaireport.compiled import compiled
from xaireport.data.conditions import ValueRange
from xaireport.data.features import Schema, level_among, level_codes, level_label
from xaireport.errors import InputError
from xaireport.evidence.base import Record
from xaireport.evidence.wording import MISSING, OTHER, number_label
from xaireport.models.linear.base import indicators
from xaireport.models.linear.expressions import Expression, expression
from xaireport.models.linear.syntax import quoted

if TYPE_CHECKING:
    from scipy.interpolate import BSpline, CubicSpline


class _Factor(Record):
    """One factor of a term. `of` is the text of the expression that it reads.

    Each kind has `labels` and a `design` with one column for each. `for_glum` spells the whole factor in glum's
    formula language, or is None if that cannot be done, and `columns_for_glum` spells each column by itself.
    """

    of: str

    @property
    def expression(self) -> Expression:
        return expression(self.of)

    @property
    def subject(self) -> str:
        """The expression for a reader: a column goes by its own name."""
        return self.expression.column or self.of

    @property
    def name(self) -> str:
        return self.subject


def defined_values(of: Expression, schema: Schema, X: FloatArray) -> FloatArray:
    """The expression's values, which are NaN only where a feature is missing."""
    values = np.ascontiguousarray(of.values(schema, X))
    if len(odd := np.flatnonzero(~np.isfinite(values))):
        inputs = X[odd][:, [schema.index(name) for name in of.features]]
        if len(undefined := inputs[np.isinf(values[odd]) | ~np.isnan(inputs).any(axis=1)]):
            pairs = zip(of.features, undefined[0], strict=True)
            where = " and ".join(f"{name} is {schema[name].label(value)}" for name, value in pairs)
            raise InputError(
                f'The GLM\'s term "{of.text}" has no finite value where {where}. Correct those rows, or bound '
                "the term, as in log(maximum(x, 1))."
            )
    return values


class _Filled(_Factor):
    """A factor of numbers. A missing value is replaced by `fill`; `filled` says that the training rows had any."""

    fill: float
    filled: bool

    def numbers(self, schema: Schema, X: FloatArray) -> FloatArray:
        values = defined_values(self.expression, schema, X)
        return np.where(np.isnan(values), self.fill, values)

    @property
    def _explicit(self) -> str:
        text = self.expression.for_glum
        return f"np.nan_to_num({text}, nan={self.fill!r})" if self.filled else text


class Number(_Filled):
    kind: Literal["number"] = "number"

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.subject,)

    def design(self, schema: Schema, X: FloatArray) -> FloatArray:
        return self.numbers(schema, X)[:, None]

    def for_glum(self) -> str | None:
        bare = self.expression.column and not self.filled
        return self.of if bare else f"I({self._explicit})"

    def columns_for_glum(self) -> list[str]:
        return [str(self.for_glum())]


class Spline(_Filled):
    """A spline through `knots`, which include both ends. It is 0 at the first knot.

    Without `degree` it is natural cubic: straight beyond the ends, and each coefficient is its height at a knot.
    With `degree` it is a B-spline, flat beyond the ends.
    """

    kind: Literal["spline"] = "spline"
    knots: tuple[float, ...] = Field(min_length=2)
    degree: int | None = Field(None, ge=1, le=5)

    @property
    def name(self) -> str:
        return f"{'bs' if self.degree else 'cr'}({self.subject})"

    @property
    def labels(self) -> tuple[str, ...]:
        if self.degree:
            return tuple(f"{self.name}[{i}]" for i in range(1, len(self.knots) + self.degree - 1))
        return tuple(f"{self.name}[{number_label(knot, 12)}]" for knot in self.knots[1:])

    @cached_property
    def basis(self) -> "CubicSpline | BSpline":
        from scipy.interpolate import BSpline, CubicSpline

        if not self.degree:
            return CubicSpline(self.knots, np.eye(len(self.knots))[:, 1:], bc_type="natural")
        padded = np.pad(self.knots, self.degree, mode="edge")
        return BSpline(padded, np.eye(len(self.labels) + 1)[:, 1:], self.degree)

    def design(self, schema: Schema, X: FloatArray) -> FloatArray:
        values = self.numbers(schema, X)
        inside = np.clip(values, self.knots[0], self.knots[-1])
        design = self.basis(inside)
        if not self.degree and len(beyond := np.flatnonzero(values != inside)):
            design[beyond] += (values - inside)[beyond, None] * self.basis(inside[beyond], 1)
        return design

    def curve(self, schema: Schema, X: FloatArray, coefficients: FloatArray) -> FloatArray:
        """A natural spline's design times the coefficients, without the design."""
        pieces = np.einsum("pik,k->ip", self.basis.c, coefficients, order="C")
        return _natural_spline(self.numbers(schema, X), np.array(self.knots), pieces)

    def for_glum(self) -> str | None:
        first, *inner, last = self.knots
        shared = f"{self._explicit}, knots={inner}, lower_bound={first!r}, upper_bound={last!r}"
        if self.degree:
            return f"bs({shared}, degree={self.degree}, extrapolation='clip')"
        return f"cr({shared}, constraints=[{[1] + [0] * len(self.labels)}])"

    def columns_for_glum(self) -> list[str]:
        return [f"I({self.for_glum()}[{i}])" for i in range(1, len(self.labels) + 1)]


@compiled
def _natural_spline(values: FloatArray, knots: FloatArray, pieces: FloatArray) -> FloatArray:
    """`pieces` holds each interval's cubic, highest power first. Beyond the ends the curve is straight."""
    heights = np.empty(len(values))
    for row in range(len(values)):
        inside, piece = min(max(values[row], knots[0]), knots[-1]), 0
        for knot in range(1, len(knots) - 1):
            piece += inside >= knots[knot]
        x, a, b, c = inside - knots[piece], pieces[piece, 0], pieces[piece, 1], pieces[piece, 2]
        slope = (3 * a * x + 2 * b) * x + c
        heights[row] = ((a * x + b) * x + c) * x + pieces[piece, 3] + (values[row] - inside) * slope
    return heights


class Classes(_Factor):
    """One column per class, but for the class at `base`. Without a base, every class has a column."""

    base: int | None = Field(ge=0)
    missing: bool

    def classes(self) -> list[tuple[str, str]]:
        """Each class's label, and the condition that marks it."""
        raise NotImplementedError

    def class_of(self, schema: Schema, X: FloatArray) -> IntArray:
        """Each row's class; -1 where it has none, which is scored like the base."""
        raise NotImplementedError

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(f"{self.name}[{label}]" for i, (label, _) in enumerate(self.classes()) if i != self.base)

    def codes(self, schema: Schema, X: FloatArray) -> IntArray:
        column_of = np.arange(len(self.labels))
        column_of = column_of if self.base is None else np.insert(column_of, self.base, -1)
        return np.append(column_of, -1)[self.class_of(schema, X)]

    def design(self, schema: Schema, X: FloatArray) -> FloatArray:
        return indicators(self.codes(schema, X), len(self.labels))

    def for_glum(self) -> str | None:
        return None

    def columns_for_glum(self) -> list[str]:
        conditions = (condition for i, (_, condition) in enumerate(self.classes()) if i != self.base)
        return [f"I({expression(condition).for_glum})" for condition in conditions]


class Levels(Classes):
    """A class for each of `levels`; then, if `pooled`, one for all other levels; then one for missing."""

    kind: Literal["levels"] = "levels"
    levels: tuple[str | bool | int | float, ...]
    pooled: bool

    def classes(self) -> list[tuple[str, str]]:
        classes = [(level_label(level), f"{self.of} == {level!r}") for level in self.levels]
        other = (OTHER, f"{self.of}.notna() & ~{self.of}.isin({list(self.levels)})")
        return classes + [other] * self.pooled + [(MISSING, f"{self.of}.isna()")] * self.missing

    def class_of(self, schema: Schema, X: FloatArray) -> IntArray:
        feature = schema[self.subject]
        column = X[:, schema.index(self.subject)]
        if feature.categorical:
            codes, labels = level_codes(column), feature.levels
        else:
            codes, distinct = pd.factorize(column)
            labels = tuple(map(level_label, distinct))
        other = len(self.levels) if self.pooled else -1
        missing = len(self.levels) + self.pooled if self.missing else -1
        classes = (self._positions.get(level_among(label, self._positions), other) for label in labels)
        return np.array([*classes, missing])[codes]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level_label(level): position for position, level in enumerate(self.levels)}

    def for_glum(self) -> str | None:
        if self.pooled or self.missing or self.base is None or not all(isinstance(x, str) for x in self.levels):
            return None
        order = [self.levels[self.base], *self.levels[: self.base], *self.levels[self.base + 1 :]]
        return f"C({self.of}, levels={order})"


class Bands(Classes):
    """A class below the first edge, one from each edge on, and then one for missing."""

    kind: Literal["bands"] = "bands"
    edges: tuple[float, ...] = Field(min_length=1)

    def classes(self) -> list[tuple[str, str]]:
        value = f"({self.of})"
        classes: list[tuple[str, str]] = []
        for low, high in pairwise((-np.inf, *self.edges)):
            band = ValueRange(low, high, includes_low=True, includes_high=False)
            mark = f"({value} >= {low!r}) & ({value} < {high!r})" if classes else f"{value} < {high!r}"
            classes.append((band.words(write=partial(number_label, digits=12)), mark))
        # Labels name the coefficients in stored models, so the last cannot become "or more".
        classes.append((f"{number_label(self.edges[-1], 12)} and over", f"{value} >= {self.edges[-1]!r}"))
        return classes + [(MISSING, f"{value} != {value}")] * self.missing

    def class_of(self, schema: Schema, X: FloatArray) -> IntArray:
        values = self.expression.values(schema, X)
        missing = len(self.edges) + 1 if self.missing else -1
        return np.where(np.isnan(values), missing, np.searchsorted(self.edges, values, side="right"))


class Groups(Classes):
    """A class for each list of levels, and then one for missing. The empty list stands for all other levels."""

    kind: Literal["groups"] = "groups"
    groups: tuple[tuple[str | bool | int | float, ...], ...]

    @property
    def name(self) -> str:
        return f"groups({self.subject})"

    @cached_property
    def _levels(self) -> Levels:
        named = tuple(level for group in self.groups for level in group)
        return Levels(of=self.of, levels=named, pooled=True, missing=self.missing, base=None)

    def classes(self) -> list[tuple[str, str]]:
        rest = self._levels.classes()[len(self._levels.levels) :]
        marks = (f"{self.of}.isin({list(group)})" if group else rest[0][1] for group in self.groups)
        return [(f"group {number}", mark) for number, mark in enumerate(marks, 1)] + rest[1:]

    def class_of(self, schema: Schema, X: FloatArray) -> IntArray:
        named = [position for position, group in enumerate(self.groups) for _ in group]
        by_level = [*named, self.groups.index(()), *[len(self.groups)] * self.missing, -1]
        return np.array(by_level)[self._levels.class_of(schema, X)]


class Zones(Classes):
    """A map of two coordinates, which `of` adds up: a grid whose cells each belong to a zone, and then missing.

    `cells` has a digit for each cell, in rows from north to south. A cell holds its western and southern edges.
    """

    kind: Literal["zones"] = "zones"
    x_edges: tuple[float, ...]
    y_edges: tuple[float, ...]
    cells: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"zones({', '.join(self.expression.features)})"

    @cached_property
    def _digits(self) -> tuple[list[str], IntArray]:
        """The zones' digits, and each cell's position among them, row by row from the south."""
        digits, positions = np.unique(list("".join(reversed(self.cells))), return_inverse=True)
        return digits.tolist(), positions

    @property
    def digit_for_glum(self) -> str:
        """Each row's digit in NumPy's words, as those of a formula would take a rectangle for each cell."""
        x, y = map(quoted, self.expression.features)
        row, column = f"np.digitize({y}, {list(self.y_edges)})", f"np.digitize({x}, {list(self.x_edges)})"
        cell = f"{row} * {len(self.cells[0])} + {column}"
        return f"np.take(list({''.join(reversed(self.cells))!r}), {cell})"

    def classes(self) -> list[tuple[str, str]]:
        (x, y), digit = map(quoted, self.expression.features), self.digit_for_glum
        known = f" & ({x} == {x}) & ({y} == {y})" * self.missing
        classes = [(f"zone {each}", f"({digit} == {each!r}){known}") for each in self._digits[0]]
        return classes + [(MISSING, f"({x} != {x}) | ({y} != {y})")] * self.missing

    def class_of(self, schema: Schema, X: FloatArray) -> IntArray:
        x, y = (X[:, schema.index(name)] for name in self.expression.features)
        digits, positions = self._digits
        zones = positions[np.digitize(y, self.y_edges) * len(self.cells[0]) + np.digitize(x, self.x_edges)]
        return np.where(np.isnan(x) | np.isnan(y), len(digits) if self.missing else -1, zones)

    def columns_for_glum(self) -> list[str]:
        return [f"I(1.0 * ({mark}))" for i, (_, mark) in enumerate(self.classes()) if i != self.base]


Factor = Annotated[Number | Spline | Levels | Bands | Groups | Zones, Field(discriminator="kind")]
