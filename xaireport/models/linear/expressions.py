"""The expressions inside a formula. They are parsed into a tree and walked here; Python never runs them."""

import ast
import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from typing import Any

import numpy as np

from xaireport.arrays import BoolArray, FloatArray
from xaireport.data.features import Feature, Schema, level_codes, level_label
from xaireport.errors import InputError, suggestion
from xaireport.models.linear.syntax import TOO_DEEP, literal, quoted, refusing_depth, syntax_tree

_FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    "log": (np.log, 1),
    "log10": (np.log10, 1),
    "log1p": (np.log1p, 1),
    "exp": (np.exp, 1),
    "sqrt": (np.sqrt, 1),
    "abs": (np.abs, 1),
    "floor": (np.floor, 1),
    "minimum": (np.minimum, 2),
    "maximum": (np.maximum, 2),
    "clip": (np.clip, 3),
    "where": (np.where, 3),
    "nan_to_num": (lambda values, nan=0.0: np.where(np.isnan(values), nan, values), 1),
}
_SYNONYMS = {"pmin": "minimum", "pmax": "maximum", "min": "minimum", "max": "maximum", "ifelse": "where"}
_METHODS = {"isin": 1, "isna": 0, "notna": 0}
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
}
_LOGIC: dict[type, Callable[..., Any]] = {ast.BitAnd: np.logical_and, ast.BitOr: np.logical_or}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_DEEPEST = 60
_MAX_PARTS = 1_000


def called(node: ast.expr) -> str | None:
    """The name of the function that the node calls, with or without "np." before it."""
    match node:
        case ast.Call(func=ast.Attribute(attr=name), args=arguments) if len(arguments) == _METHODS.get(name):
            # The method of a column, which may itself be called np.
            return None
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(value=ast.Name(id="np"), attr=name)):
            return name
    return None


@dataclass(frozen=True, eq=False)
class Expression:
    """A number or a condition per row. A comparison with a missing value is false, except for "!="."""

    node: ast.expr

    @classmethod
    @refusing_depth()
    def of(cls, node: ast.expr) -> "Expression":
        return cls(_checked(node, 0, count(1)))

    @cached_property
    def text(self) -> str:
        node = copy.deepcopy(self.node)
        for name in _names(node):
            name.id = quoted(name.id)
        return ast.unparse(node)

    @cached_property
    def for_glum(self) -> str:
        """The text for glum, whose columns lack pandas' methods, and which takes a condition for levels."""
        text = Expression(_WithoutMethods().visit(copy.deepcopy(self.node))).text
        match self.node:
            case ast.Compare() | ast.BinOp(op=ast.BitAnd() | ast.BitOr()) | ast.UnaryOp(op=ast.Invert()):
                return f"1.0 * ({text})"
            case ast.Call() if not called(self.node):
                return f"1.0 * ({text})"
        return text

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name.id for name in _names(self.node)))

    @property
    def column(self) -> str | None:
        """The column's name, if the expression is nothing else."""
        return self.node.id if isinstance(self.node, ast.Name) else None

    @property
    def marks_missing(self) -> bool:
        """Whether the expression is `column.isna()` and nothing else."""
        match self.node:
            case ast.Call(func=ast.Attribute(value=ast.Name(), attr="isna")):
                return True
        return False

    @property
    def separable(self) -> bool:
        """Whether it reads one feature, or is a product of parts that do, where "and" is a product too."""
        match self.node:
            case ast.BinOp(left=left, op=ast.BitAnd() | ast.Mult(), right=right):
                return Expression(left).separable and Expression(right).separable
        return len(self.features) <= 1

    def require_known_levels(self, schema: Schema) -> None:
        """A misspelt level would otherwise be a condition that is never true."""
        for node in ast.walk(self.node):
            match node:
                case ast.Compare(left=ast.Name(id=name), comparators=[ast.Constant(value=str(level))]):
                    schema[name].encode([level])
                case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="isin"), args=[levels]):
                    schema[name].encode(literal(levels))

    def values(self, schema: Schema, X: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):
            return np.broadcast_to(_Walk(schema, X).number(self.node), len(X))


@lru_cache(maxsize=4096)
def expression(text: str) -> Expression:
    return Expression.of(syntax_tree(text))


class _WithoutMethods(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node.func:
            case ast.Attribute(value=column, attr="isin"):
                return ast.Call(ast.Attribute(ast.Name("np"), "isin"), [column, *node.args], [])
            case ast.Attribute(value=column, attr="isna" | "notna" as method):
                return ast.Compare(column, [ast.NotEq() if method == "isna" else ast.Eq()], [copy.copy(column)])
        return self.generic_visit(node)


def _names(node: ast.AST) -> list[ast.Name]:
    if isinstance(node, ast.Name):
        return [node]
    children = node.args if isinstance(node, ast.Call) and called(node) else ast.iter_child_nodes(node)
    return [name for child in children for name in _names(child)]


def _checked(node: ast.expr, depth: int, parts: Iterator[int]) -> ast.expr:
    """The node in its one spelling, if it is on the list of what a formula may hold. `parts` counts the nodes."""
    if depth > _DEEPEST:
        raise InputError(TOO_DEEP)
    if next(parts) > _MAX_PARTS:
        raise InputError(
            f"An expression in the formula has more than {_MAX_PARTS:,} parts. Split it into several terms."
        )

    def inner(child: ast.expr) -> ast.expr:
        return _checked(child, depth + 1, parts)

    match node:
        case ast.Name() | ast.Constant(value=str() | int() | float()):
            return node
        case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(name))], keywords=[]):
            return ast.Name(name)
        case ast.Call(func=ast.Name(id="I"), args=[argument], keywords=[]):
            return inner(argument)
        case ast.UnaryOp(op=op, operand=operand):
            return ast.UnaryOp(ast.Invert() if isinstance(op, ast.Not) else op, inner(operand))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC or type(op) in _LOGIC:
            return ast.BinOp(inner(left), op, inner(right))
        case ast.BoolOp(op=op, values=[first, *rest]):
            others = rest[0] if len(rest) == 1 else ast.BoolOp(op, rest)
            return ast.BinOp(inner(first), ast.BitAnd() if isinstance(op, ast.And) else ast.BitOr(), inner(others))
        case ast.Compare(left=left, ops=[op, *ops], comparators=[right, *rest]) if type(op) in _COMPARISONS:
            if ops and any(isinstance(each, ast.Compare) and each.ops[1:] for each in ast.walk(right)):
                # "a < b < c" is written out with b twice, so each such nesting would double the work.
                raise InputError("A formula cannot hold a < b < c inside another such chain. Join them with &.")
            pair = ast.Compare(inner(left), [op], [inner(right)])
            return ast.BinOp(pair, ast.BitAnd(), inner(ast.Compare(right, ops, rest))) if ops else pair
        case ast.Call(args=arguments, keywords=options) if written := called(node):
            name = _SYNONYMS.get(written, written)
            if name not in _FUNCTIONS:
                known = (*_FUNCTIONS, "I", "C", "cr", "bs", "bands", "groups", "zones")
                raise InputError(f'A formula cannot use "{written}" here. {suggestion(written, known)}')
            filling = [(name, each.arg, type(literal(each.value)) in (int, float)) for each in options]
            if len(arguments) != _FUNCTIONS[name][1] or filling not in ([], [("nan_to_num", "nan", True)]):
                raise InputError(f'In a formula, "{written}" takes {_FUNCTIONS[name][1]} unnamed argument(s).')
            return ast.Call(ast.Attribute(ast.Name("np"), name), list(map(inner, arguments)), options)
        case ast.Call(func=ast.Attribute(value=owner, attr=name), args=arguments, keywords=[]):
            lists = all(isinstance(literal(each), list | tuple) for each in arguments)
            if len(arguments) == _METHODS.get(name) and lists and isinstance(column := inner(owner), ast.Name):
                return ast.Call(ast.Attribute(column, name), arguments, [])
    raise InputError(
        f'A formula cannot hold "{ast.unparse(node)[:100]}". It takes columns, numbers, arithmetic, comparisons, '
        f".isin([...]), .isna() and the functions {', '.join(_FUNCTIONS)}."
    )


@dataclass(frozen=True)
class _Walk:
    """Evaluates checked nodes on encoded rows."""

    schema: Schema
    X: FloatArray

    def number(self, node: ast.expr) -> FloatArray:
        return np.asarray(self._value(node), dtype=np.float64)

    def _condition(self, node: ast.expr) -> BoolArray:
        if isinstance(node, ast.Name) and set(self.schema[node.id].levels) & {"True", "False"}:
            return self._among(node.id, [True])
        if (value := np.asarray(self._value(node))).dtype != np.bool_:
            raise InputError(
                f'The formula uses "{Expression(node).text}" as a condition. Put each comparison in brackets, '
                "as in (age < 25) & (power > 8)."
            )
        return value

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() as value):
                return float(value)
            case ast.Name(id=name):
                return _numbers(self.schema[name], self.X[:, self.schema.index(name)])
            case ast.UnaryOp(op=ast.Invert(), operand=operand):
                return ~self._condition(operand)
            case ast.UnaryOp(op=op, operand=operand):
                return self.number(operand) * (-1 if isinstance(op, ast.USub) else 1)
            case ast.BinOp(left=left, op=op, right=right):
                if type(op) in _LOGIC:
                    return _LOGIC[type(op)](self._condition(left), self._condition(right))
                return _ARITHMETIC[type(op)](self.number(left), self.number(right))
            case ast.Compare(left=ast.Name(id=name), ops=[ast.Eq() | ast.NotEq() as op], comparators=[level]) if (
                self.schema[name].categorical and isinstance(level, ast.Constant)
            ):
                return self._among(name, [level.value]) ^ isinstance(op, ast.NotEq)
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                return _COMPARISONS[type(op)](self.number(left), self.number(right))
            case ast.Call(args=arguments, keywords=options) if function := called(node):
                filling = {str(each.arg): literal(each.value) for each in options}
                return _FUNCTIONS[function][0](*map(self.number, arguments), **filling)
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="isin"), args=[levels]):
                return self._among(name, literal(levels))
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr=method)):
                return np.isnan(self.X[:, self.schema.index(name)]) ^ (method == "notna")
        raise InputError(f"The formula has the text {ast.unparse(node)} where it needs a number.")

    def _among(self, name: str, values: list[Any]) -> BoolArray:
        feature, column = self.schema[name], self.X[:, self.schema.index(name)]
        if not feature.categorical:
            return np.isin(column, feature.encode(values))
        wanted = set(map(level_label, values))
        return np.isin(column, [code for code, level in enumerate(feature.levels) if level in wanted])


def _numbers(feature: Feature, column: FloatArray) -> FloatArray:
    if not feature.categorical:
        return column
    if not all(isinstance(value, int | float) for value in feature.values):
        raise InputError(
            f'The formula computes with "{feature.name}", which holds levels. Compare it with a level, as in '
            f"I({quoted(feature.name)} == {feature.levels[0]!r})."
        )
    return np.array([*feature.values, np.nan], dtype=np.float64)[level_codes(column)]
