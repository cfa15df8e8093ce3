"""A factor's curves as exact SQL, from the terms of our own formula language."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from math import factorial

import numpy as np

from xaireport.analysis.pricing import sql_text as sql
from xaireport.analysis.pricing.factors import Piece, RatedModel, RatingFactor
from xaireport.arrays import FloatArray
from xaireport.data.features import Schema, level_label
from xaireport.errors import InputError
from xaireport.evidence.export import Level
from xaireport.models.linear.expressions import called, expression
from xaireport.models.linear.factors import Classes, Factor, Spline
from xaireport.models.linear.formula import FormulaTerm, terms_of
from xaireport.models.linear.syntax import literal

_LONGEST, _RESPELLING_ROWS = 1_000_000, 2_000
_OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.BitAnd: "AND",
    ast.BitOr: "OR",
}
_COMPARISONS: dict[type, str] = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "=",
    ast.NotEq: "<>",
}
_FUNCTIONS = {
    "log": "LN({0})",
    "log10": "LOG10({0})",
    "log1p": "LN(1e0 + {0})",
    "exp": "EXP({0})",
    "sqrt": "SQRT({0})",
    "abs": "ABS({0})",
    "floor": "FLOOR({0})",
    # LEAST and GREATEST are not in every database, and some let them ignore a NULL.
    "minimum": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
    "maximum": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
    "clip": "CASE WHEN {0} > {2} OR ({1} > {2} AND {0} <= {2}) THEN {2} WHEN {0} < {1} THEN {1} ELSE {0} END",
    "where": "CASE WHEN {0} = 0 THEN {2} ELSE {1} END",
}


class _Inexpressible(Exception):
    """The factor is then written as its table."""


def exact_sql(rated: RatedModel, factor: RatingFactor, shift: float) -> str | None:
    """The factor less `shift` on the link scale; None if a term is another library's own, or reads a date."""
    try:
        if any(rated.schema[name].kind == "date" for name in factor.features):
            raise _Inexpressible
        constant, terms = -shift, list[str]()
        for piece in factor.pieces:
            piece, rest = (piece, 0.0) if isinstance(piece.term, FormulaTerm) else _respelled(piece, rated)
            constant += rest
            terms += _summands(piece)
        return _checked(" + ".join([sql.number(constant), *terms]))
    except (_Inexpressible, InputError):
        return None


def _respelled(piece: Piece, rated: RatedModel) -> tuple[Piece, float]:
    """A library's term whose name means the same in our language, such as "np.log(x)", and a constant to add."""
    rows = rated.book.sample.at_most(_RESPELLING_ROWS, np.random.default_rng(0))
    term, *further = terms_of(piece.term.name, rows)
    if further or set(term.features) != set(piece.schema.names) or any(isinstance(f, Spline) for f in term.factors):
        raise _Inexpressible
    points = rated.occurring(RatingFactor(piece.schema.names, (piece,)))[0]
    design, values = (
        np.column_stack([np.ones(len(points)), term.design(piece.schema, points)]),
        piece.values(points),
    )
    if np.isnan(points).any() or np.isnan(values).any():
        raise _Inexpressible
    scale = np.abs(design).max(axis=0)
    fitted = np.linalg.lstsq(design / (scale + (scale == 0)), values)[0] / (scale + (scale == 0))
    if np.abs(design @ fitted - values).max() > 1e-11:
        raise _Inexpressible
    # The library gives no prediction for a missing number, and so neither does the query.
    factors = [each.model_copy(update={"fill": np.nan}) if hasattr(each, "fill") else each for each in term.factors]
    return replace(piece, term=FormulaTerm(term.source, factors), coefficients=fitted[1:]), float(fitted[0])


def _summands(piece: Piece) -> Iterable[str]:
    """One product for each combination of the other factors' columns, with the widest factor summed up within."""
    assert isinstance(piece.term, FormulaTerm)
    writer, factors = _Writer(piece.schema), list(piece.term.factors)
    coefficients = piece.coefficients.reshape([len(each.labels) for each in factors])
    inner = max(range(len(factors)), key=lambda at: (isinstance(factors[at], Spline), len(factors[at].labels)))
    coefficients, last = np.moveaxis(coefficients, inner, -1), factors.pop(inner)
    columns = [[writer.combined(each, unit) for unit in np.eye(len(each.labels))] for each in factors]
    for texts, weights in zip(product(*columns), coefficients.reshape(-1, len(last.labels)), strict=True):
        if weights.any():
            yield _checked(" * ".join([*texts, writer.combined(last, weights)]))


def _checked(text: str) -> str:
    if len(text) > _LONGEST:
        raise _Inexpressible
    return text


@dataclass(frozen=True)
class _Writer:
    """A missing value is NULL. As in a formula, a comparison with it is false, except for "!="."""

    schema: Schema

    def combined(self, factor: Factor, weights: FloatArray) -> str:
        """The factor's columns times their weights."""
        if isinstance(factor, Classes):
            conditions = [text for at, (_, text) in enumerate(factor.classes()) if at != factor.base]
            pairs = (
                (self.condition(expression(text).node), w) for text, w in zip(conditions, weights, strict=True) if w
            )
            return f"CASE {' '.join(f'WHEN {holds} THEN {sql.number(w)}' for holds, w in pairs)} ELSE 0e0 END"
        x = self.number(factor.expression.node)
        x = x if np.isnan(factor.fill) else f"COALESCE({x}, {sql.number(factor.fill)})"
        if isinstance(factor, Spline):
            return _pieces(factor, weights, x)
        return x if weights[0] == 1 else f"{sql.number(weights[0])} * {x}"

    def number(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value=int() | float() as value) if np.isfinite(value):
                return sql.number(value)
            case ast.Name(id=name):
                return f"CAST({sql.column(name)} AS DOUBLE PRECISION)"
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op, operand=operand):
                return f"({'-' * isinstance(op, ast.USub)}{self.number(operand)})"
            case ast.BinOp(left=left, op=ast.Pow(), right=right):
                return f"POWER({self.number(left)}, {self.number(right)})"
            case ast.BinOp(left=left, op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as op, right=right):
                return f"({self.number(left)} {_OPERATORS[type(op)]} {self.number(right)})"
            case ast.Call(args=arguments, keywords=options) if function := called(node):
                if function == "nan_to_num":
                    fill = literal(options[0].value) if options else 0
                    return f"COALESCE({self.number(arguments[0])}, {sql.number(fill)})"
                return _checked(_FUNCTIONS[function].format(*map(self.number, arguments)))
        return f"CASE WHEN {self.condition(node)} THEN 1e0 ELSE 0e0 END"

    def condition(self, node: ast.expr) -> str:
        """It is true or false, and never NULL."""
        match node:
            case ast.Name(id=name):
                return self._among(name, [True])
            case ast.UnaryOp(op=ast.Invert(), operand=operand):
                return f"(NOT {self.condition(operand)})"
            case ast.BinOp(left=left, op=ast.BitAnd() | ast.BitOr() as op, right=right):
                return f"({self.condition(left)} {_OPERATORS[type(op)]} {self.condition(right)})"
            case ast.Compare(left=ast.Name(id=name), ops=[ast.Eq() | ast.NotEq() as op], comparators=[level]) if (
                self.schema[name].categorical and isinstance(level, ast.Constant)
            ):
                return f"({'NOT ' * isinstance(op, ast.NotEq)}{self._among(name, [level.value])})"
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                holds = f"{self.number(left)} {_COMPARISONS[type(op)]} {self.number(right)}"
                return f"COALESCE({holds}, {sql.level(isinstance(op, ast.NotEq))})"
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="isin"), args=[levels]):
                return self._among(name, literal(levels))
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="isna" | "notna" as method)):
                return f"({sql.column(name)} IS {'NOT ' * (method == 'notna')}NULL)"
        raise _Inexpressible

    def _among(self, name: str, values: list[object]) -> str:
        feature = self.schema[name]
        if feature.categorical:
            wanted = set(map(level_label, values))
            values = [value for value, label in zip(feature.values, feature.levels, strict=True) if label in wanted]
        listed = ", ".join(sql.level(each if isinstance(each, Level) else level_label(each)) for each in values)
        return f"COALESCE({sql.column(name)} IN ({listed}), FALSE)" if listed else "FALSE"


def _pieces(spline: Spline, weights: FloatArray, x: str) -> str:
    """A polynomial from each knot to the next. Beyond the ends a spline is straight, or a B-spline flat."""
    knots, degree = spline.knots, spline.degree or 3
    starts = [
        (knots[0], not spline.degree),
        *((knot, degree) for knot in knots[:-1]),
        (knots[-1], not spline.degree),
    ]
    polynomials = []
    for start, order in starts:
        *lower, text = (sql.number(spline.basis(start, n) @ weights / factorial(n)) for n in range(order + 1))
        for coefficient in reversed(lower):
            text = f"({coefficient} + ({x} - {sql.number(start)}) * {text})"
        polynomials.append(text)
    branches = (f"WHEN {x} < {sql.number(end)} THEN {text}" for end, text in zip(knots, polynomials, strict=False))
    return f"CASE {' '.join(branches)} ELSE {polynomials[-1]} END"
