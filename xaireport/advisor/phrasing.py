"""A term as a formula spells it, and as a reader would say it."""

from functools import cache
from math import isfinite

import numpy as np
import pandas as pd

from xaireport.advisor.terms import (
    CandidateTerm,
    Condition,
    Curve,
    Equals,
    InLevels,
    Log,
    Missing,
    Ramp,
    Range,
    SplineCurve,
)
from xaireport.data.features import level_label
from xaireport.data.sample import Sample
from xaireport.evidence.wording import counted, date_label, number_label
from xaireport.models.linear.expressions import quoted


def _literal(value: float) -> str:
    return str(int(value)) if float(value).is_integer() and abs(value) < 1e15 else repr(float(value))


def _less(name: str, value: float) -> str:
    return name if value == 0 else f"{name} {'-' if value > 0 else '+'} {_literal(abs(value))}"


def _either(words: list[str], joint: str = "or") -> str:
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if len(words) > 1 else words[0]


class Phrases:
    """Writes terms for the training rows, which say whether a feature is whole-numbered and ever missing."""

    def __init__(self, train: Sample) -> None:
        self.train = train
        self._values = cache(lambda j: pd.unique(train.X[:, j]))
        self._share = cache(lambda term: float(train.weight[term.acts(train.X)].sum() / train.total_weight))

    def share(self, term: CandidateTerm) -> float:
        """The share of the training weight on which the term acts."""
        return self._share(term)

    def _has_missing(self, feature: int) -> bool:
        return bool(np.isnan(self._values(feature)).any())

    def formula(self, term: CandidateTerm) -> str:
        """One column, in the formula language and for glum alike."""
        marks = [mark for condition in term.conditions for mark in self._marks(condition)]
        flag = " & ".join(f"({mark})" if len(marks) > 1 and mark[-1] != ")" else mark for mark in marks)
        if term.curve is None:
            return f"I({flag})"
        curve = self._expression(term.curve)
        return f"I({curve} * ({flag}))" if flag else f"I({curve})"

    def _marks(self, condition: Condition) -> list[str]:
        feature = self.train.schema[condition.feature]
        name = quoted(feature.name)
        match condition:
            case Range(_, low, high):
                return [f"{name} {sign} {_literal(x)}" for sign, x in ((">=", low), ("<", high)) if isfinite(x)]
            case Equals(_, value, _, negated):
                mark = f"{name} {'!=' if negated else '=='} {_literal(value)}"
            case InLevels(_, codes, negated):
                values = [feature.values[code] for code in codes]
                values = [each if isinstance(each, str | int | float) else level_label(each) for each in values]
                if len(values) == 1:
                    mark = f"{name} {'!=' if negated else '=='} {values[0]!r}"
                else:
                    mark = f"{'~' * negated}{name}.isin({values!r})"
            case Missing():
                return [f"{name}.isna()"]
        return [mark, *[f"{name}.notna()"] * (negated and self._has_missing(condition.feature))]

    def _expression(self, curve: Curve) -> str:
        name = quoted(self.train.schema[curve.feature].name)
        match curve:
            case Log(_, floor):
                text = f"np.maximum({name}, {_literal(floor)})"
                text = f"np.log({text})" if floor == 1 else f"np.log({text} / {_literal(floor)})"
            case SplineCurve(_, (first, middle, last)):
                a, b, c = (f"np.maximum({_less(name, knot)}, 0) ** 3" for knot in curve.knots)
                whole, left, right = (
                    _literal(float(f"{span:.14g}")) for span in (last - first, middle - first, last - middle)
                )
                text = f"({a} - {whole} / {right} * {b} + {left} / {right} * {c}) / {whole} ** 3"
            case Ramp(_, low, high) if not isfinite(low):
                text = f"np.maximum({_literal(high)} - {name}, 0)"
            case Ramp(_, low, high) if isfinite(high):
                text = f"np.clip({_less(name, low)}, 0, {_literal(float(f'{high - low:.14g}'))})"
            case Ramp(_, low):
                text = f"np.maximum({_less(name, low)}, 0)"
        return f"np.nan_to_num({text})" if self._has_missing(curve.feature) else text

    def name(self, feature: int) -> str:
        return self.train.schema[feature].name

    def value(self, feature: int, value: float) -> str:
        return date_label(value) if self._is_date(feature) else number_label(value, 15)

    def _is_date(self, feature: int) -> bool:
        return self.train.schema[feature].kind == "date"

    def _is_whole(self, feature: int) -> bool:
        column = self._values(feature)
        return not np.any(np.abs(column - np.rint(column)) > 0)

    def segment(self, term: CandidateTerm) -> str:
        """The rows in which the term's conditions hold, as in "age is under 25 and fuel is diesel"."""
        clauses = [f"{self.name(each.feature)} is {self._state(each)}" for each in term.conditions]
        return _either(clauses, "and") if clauses else ""

    def _state(self, condition: Condition) -> str:
        j = condition.feature
        match condition:
            case Missing():
                return "missing"
            case Equals(_, value, _, negated):
                return "not " * negated + self.value(j, value)
            case InLevels(_, codes, negated):
                return "not " * negated + _either([self.train.schema[j].levels[code] for code in codes])
            case Range(_, low, high):
                return self._between(j, low, high)

    def _between(self, j: int, low: float, high: float) -> str:
        column = self._values(j)
        inside = column[(column >= low) & (column < high)]
        if len(inside) == 1 and np.sum(~np.isnan(column)) == 2:
            return self.value(j, inside[0])
        if not isfinite(high):
            return f"{self.value(j, low)} or {'later' if self._is_date(j) else 'more'}"
        if not isfinite(low):
            if self._is_whole(j) and len(inside) and inside.min() == high - 1 == 0:
                return "0"
            return f"{'before' if self._is_date(j) else 'under'} {self.value(j, high)}"
        if self._is_whole(j) and float(high).is_integer():
            return f"{self.value(j, low)} to {self.value(j, high - 1)}"
        return f"{self.value(j, low)} to under {self.value(j, high)}"

    def curve(self, curve: Curve) -> str:
        """The curve as a noun, as in "a slope for age below 30"."""
        j, name = curve.feature, self.name(curve.feature)
        below, above = ("before", "after") if self._is_date(j) else ("below", "above")
        match curve:
            case Log():
                return f"the logarithm of {name}"
            case SplineCurve(_, knots):
                return f"a smooth bend in {name}, with knots at {_either([self.value(j, k) for k in knots], 'and')}"
            case Ramp(_, low, high) if not isfinite(low):
                return f"a slope for {name} {below} {self.value(j, high)}"
            case Ramp(_, low, high) if isfinite(high):
                return f"a slope for {name} between {self.value(j, low)} and {self.value(j, high)}"
            case Ramp(_, low):
                return f"a slope for {name} {above} {self.value(j, low)}"

    def label(self, term: CandidateTerm) -> str:
        """The term as a line of a rating table."""
        segment = self.segment(term)
        if term.curve is None:
            return segment
        curve = self.curve(term.curve).split(" ", 1)[1]
        return curve[0].upper() + curve[1:] + (f", where {segment}" if segment else "")

    def unit(self, curve: Curve, count: int = 1) -> str:
        """What a step of `count` in the curve's column is."""
        is_date = self._is_date(curve.feature)
        step = counted(count, "day" if is_date else "unit").removeprefix("1 ")
        match curve:
            case Log():
                return "per unit of the logarithm"
            case SplineCurve():
                return "per unit of the spline"
            case Ramp(_, low):
                return f"per {step}" if isfinite(low) else f"per {step} {'earlier' if is_date else 'lower'}"
