"""The terms that the advisor may suggest: products of a few conditions and at most one curve.

A factor is a function of one encoded feature. Every factor but `Missing` is 0 where the feature is missing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import combinations
from math import inf, isfinite, nextafter
from typing import ClassVar, Literal

import numpy as np

from xaireport.arrays import BoolArray, FloatArray


@dataclass(frozen=True)
class Range:
    """1 from `low` up to but not including `high`."""

    feature: int
    low: float = -inf
    high: float = inf

    def at(self, x: FloatArray) -> BoolArray:
        if self.low == -inf:
            return x < self.high
        return x >= self.low if self.high == inf else (x >= self.low) & (x < self.high)


@dataclass(frozen=True)
class Equals:
    """1 at a single value. If `negated`, it is 1 at every other value.

    A "spike" is zero or far more common than its neighbours, and "few" is one of a feature's few values.
    """

    feature: int
    value: float
    standing: Literal["spike", "few"] = "spike"
    negated: bool = False

    def at(self, x: FloatArray) -> BoolArray:
        return (x != self.value) & ~np.isnan(x) if self.negated else x == self.value


@dataclass(frozen=True)
class Missing:
    feature: int

    def at(self, x: FloatArray) -> BoolArray:
        return np.isnan(x)


@dataclass(frozen=True)
class InLevels:
    """1 for the levels with these codes; if `negated`, for every other level."""

    feature: int
    codes: tuple[int, ...]
    negated: bool = False

    def at(self, x: FloatArray) -> BoolArray:
        named = reduce(np.logical_or, (x == code for code in self.codes))
        return ~(named | np.isnan(x)) if self.negated else named


@dataclass(frozen=True)
class Ramp:
    """The distance above `low`, which stops growing at `high`. Without a `low`, the distance below `high`."""

    feature: int
    low: float = -inf
    high: float = inf

    def at(self, x: FloatArray) -> FloatArray:
        if isfinite(self.low):
            return np.fmax(np.minimum(x, self.high) - self.low, 0)
        return np.fmax(self.high - x, 0)

    @property
    def support(self) -> Range:
        """Where it is not 0."""
        return _above(self.feature, self.low) if isfinite(self.low) else Range(self.feature, high=self.high)


@dataclass(frozen=True)
class SplineCurve:
    """The curved part of a natural cubic spline: 0 below the first knot, and straight beyond the last.

    A `central` one spans most of the rows, and others bend in one part of the range.
    """

    feature: int
    knots: tuple[float, float, float]
    central: bool = field(default=True, compare=False)

    def at(self, x: FloatArray) -> FloatArray:
        first, middle, last = self.knots
        a, b, c = (np.fmax(x - knot, 0) / (last - first) for knot in self.knots)
        return a * a * a - ((last - first) * b * b * b - (middle - first) * c * c * c) / (last - middle)

    @property
    def support(self) -> Range:
        return _above(self.feature, self.knots[0])


@dataclass(frozen=True)
class Log:
    """The logarithm of the feature over `floor`, and 0 below it."""

    feature: int
    floor: float

    def at(self, x: FloatArray) -> FloatArray:
        return np.log(np.fmax(x, self.floor) / self.floor)

    @property
    def support(self) -> Range:
        return _above(self.feature, self.floor)


def _above(feature: int, value: float) -> Range:
    return Range(feature, nextafter(value, inf))


Condition = Range | Equals | Missing | InLevels
Curve = Ramp | SplineCurve | Log
TermFactor = Condition | Curve


def complexity(factor: TermFactor) -> float:
    """How many choices a reader must accept: one per threshold, and a half for each further level.

    One value that differs from both its neighbours is the hardest to believe.
    """
    if isinstance(factor, Range):
        return float(isfinite(factor.low) + isfinite(factor.high))
    if isinstance(factor, Ramp):
        return 1.5 if isfinite(factor.low) and isfinite(factor.high) else 1
    if isinstance(factor, Equals):
        return {"spike": 0.5, "few": 4}[factor.standing]
    return (1 + len(factor.codes)) / 2 if isinstance(factor, InLevels) else 1


def values_at(factors: Sequence[TermFactor], x: FloatArray) -> FloatArray:
    """Each factor's `at`, as factors by values. Those with a lower end are many, and are computed together."""
    found, ends = np.empty((len(factors), len(x))), list[tuple[int, float, float, bool]]()
    for i, each in enumerate(factors):
        if isinstance(each, (Range, Ramp)) and isfinite(each.low):
            ends.append((i, each.low, each.high, isinstance(each, Ramp)))
        else:
            found[i] = each.at(x)
    place, low, high, slopes = np.reshape(ends, (-1, 4)).T[:, :, None]
    found[place[:, 0].astype(int)] = np.where(
        slopes, np.fmax(np.minimum(x, high) - low, 0), (x >= low) & (x < high)
    )
    return found


@dataclass(frozen=True)
class CandidateTerm:
    """One column of the design: the product of its factors, which belong to different features, in order."""

    factors: tuple[TermFactor, ...] = ()
    width: ClassVar[int] = 1

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self.factors)

    @cached_property
    def features(self) -> tuple[int, ...]:
        return tuple(factor.feature for factor in self.factors)

    @cached_property
    def complexity(self) -> float:
        return sum(map(complexity, self.factors))

    @cached_property
    def curve(self) -> Curve | None:
        return next((factor for factor in self.factors if isinstance(factor, Curve)), None)

    @property
    def is_main_curve(self) -> bool:
        return len(self.factors) == 1 and self.curve is not None

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(factor for factor in self.factors if isinstance(factor, Condition))

    def on(self, feature: int) -> TermFactor | None:
        return next((factor for factor in self.factors if factor.feature == feature), None)

    def without(self, feature: int) -> "CandidateTerm":
        return CandidateTerm(tuple(factor for factor in self.factors if factor.feature != feature))

    def times(self, factor: TermFactor) -> "CandidateTerm":
        """This term with the factor in the place of whatever it held on that feature."""
        factors = (*self.without(factor.feature).factors, factor)
        return CandidateTerm(tuple(sorted(factors, key=lambda each: each.feature)))

    def simpler(self) -> Iterator["CandidateTerm"]:
        """The term with one condition, one end of a band or one named level less."""
        for condition in self.conditions:
            if len(self.factors) > 1:
                yield self.without(condition.feature)
            match condition:
                case Range(feature, low, high) if isfinite(low) and isfinite(high):
                    yield from (self.times(Range(feature, low)), self.times(Range(feature, high=high)))
                case InLevels(feature, codes, negated) if len(codes) > 1:
                    fewer = combinations(codes, len(codes) - 1)
                    yield from (self.times(InLevels(feature, each, negated)) for each in fewer)

    def at(self, X: FloatArray) -> FloatArray:
        """Each row's value. It is quickest on a matrix that is stored column by column."""
        if self.curve is None:
            return self.holds(X).astype(np.float64)
        values = self.curve.at(X[:, self.curve.feature])
        return np.multiply(values, self.holds(X), out=values) if self.conditions else values

    def holds(self, X: FloatArray) -> BoolArray:
        """Where all of its conditions hold."""
        marks = (condition.at(X[:, condition.feature]) for condition in self.conditions)
        return reduce(np.logical_and, marks) if self.conditions else np.ones(len(X), dtype=bool)

    def acts(self, X: FloatArray) -> BoolArray:
        """Where it is not 0."""
        if self.curve is None:
            return self.holds(X)
        return self.curve.support.at(X[:, self.curve.feature]) & self.holds(X)
