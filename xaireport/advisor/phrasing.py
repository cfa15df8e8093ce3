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
from xaireport.data.conditions import ValueRange, any_of, are_whole, exact_label
from xaireport.data.features import level_label
from xaireport.data.sample import Sample
from xaireport.evidence.wording import in_words
from xaireport.models.linear.expressions import quoted


def _literal(value: float) -> str:
    return str(int(value)) if float(value).is_integer() and abs(value) < 1e15 else repr(float(value))


def _less(name: str, value: float) -> str:
    return name if value == 0 else f"{name} {'-' if value > 0 else '+'} {_literal(abs(value))}"


class Phrases:
    """Writes terms for the training rows, which say whether a feature is whole-numbered and ever missing."""

    def __init__(self, train: Sample) -> None:
        self.train = train
        self._values = cache(lambda j: pd.unique(train.X[:, j]))
        # The share of the training weight on which a term acts.
        self.share = cache(lambda term: float(train.weight[term.acts(train.X)].sum() / train.total_weight))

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
        return exact_label(value, self._is_date(feature))

    def _is_date(self, feature: int) -> bool:
        return self.train.schema[feature].kind == "date"

    def segment(self, term: CandidateTerm) -> str:
        """The rows in which the term's conditions hold, as in "age is under 25 and fuel is diesel"."""
        return in_words(f"{self.name(each.feature)} is {self._state(each)}" for each in term.conditions)

    def _state(self, condition: Condition) -> str:
        j = condition.feature
        match condition:
            case Missing():
                return "missing"
            case Equals(_, value, _, negated):
                return any_of([self.value(j, value)], negated)
            case InLevels(_, codes, negated):
                return any_of([self.train.schema[j].levels[code] for code in codes], negated)
            case Range(_, low, high):
                return self._between(j, low, high)

    def _between(self, j: int, low: float, high: float) -> str:
        column = self._values(j)
        inside = column[(column >= low) & (column < high)]
        if len(inside) == 1 and np.sum(~np.isnan(column)) == 2:
            return self.value(j, inside[0])
        whole = are_whole(column)
        if whole and not isfinite(low) and high == 1 and inside.tolist() == [0]:
            return self.value(j, 0)
        return ValueRange(low, high, includes_low=True, includes_high=False).words(self._is_date(j), whole)

    def curve(self, curve: Curve) -> str:
        """The curve as a noun, as in "a slope for age below 30"."""
        return f"{'the' if isinstance(curve, Log) else 'a'} {self._bare_curve(curve)}"

    def _bare_curve(self, curve: Curve) -> str:
        j, name = curve.feature, self.name(curve.feature)
        below, above = ("before", "after") if self._is_date(j) else ("below", "above")
        match curve:
            case Log(_, floor):
                return f"logarithm of {name}" + f" above {self.value(j, floor)}" * bool(
                    np.any(self._values(j) < floor)
                )
            case SplineCurve(_, knots):
                return f"smooth bend in {name}, with knots at {in_words(self.value(j, knot) for knot in knots)}"
            case Ramp(_, low, high) if not isfinite(low):
                return f"slope for {name} {below} {self.value(j, high)}"
            case Ramp(_, low, high) if isfinite(high):
                return f"slope for {name} between {self.value(j, low)} and {self.value(j, high)}"
            case Ramp(_, low):
                return f"slope for {name} {above} {self.value(j, low)}"

    def label(self, term: CandidateTerm) -> str:
        """The term as a line of a rating table."""
        segment = self.segment(term)
        if term.curve is None:
            return segment
        curve = self._bare_curve(term.curve)
        return curve[0].upper() + curve[1:] + (f", where {segment}" if segment else "")

    def unit(self, curve: Curve) -> str:
        """What a step of 1 in the curve's column is."""
        is_date = self._is_date(curve.feature)
        step = "day" if is_date else "unit"
        match curve:
            case Log():
                return "per unit of the logarithm"
            case SplineCurve():
                return "per unit of the spline"
            case Ramp(_, low):
                return f"per {step}" if isfinite(low) else f"per {step} {'earlier' if is_date else 'lower'}"
