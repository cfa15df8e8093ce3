"""From a formula and training rows to terms."""

import ast
import math
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, compress, count, product

import numpy as np
from pydantic import Field, ValidationError

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import distinct_values, heaviest, weighted_quantiles
from xaireport.data.features import Schema, level_label
from xaireport.data.sample import Sample
from xaireport.errors import InputError, suggestion
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.limits import require_within
from xaireport.models.linear.base import MAX_COEFFICIENTS, Term
from xaireport.models.linear.expressions import Expression, called
from xaireport.models.linear.factors import (
    Bands,
    Classes,
    Factor,
    Groups,
    Levels,
    Number,
    Spline,
    Zones,
    defined_values,
)
from xaireport.models.linear.syntax import literal, quoted, refusing_depth, syntax_tree
from xaireport.spec.base import Settings

MAX_TERMS = 2_000
_MAX_STEPS = 200_000
_MAX_LABEL_CHARACTERS = 50_000_000
_TRANSFORMS = {"C": "C", "factor": "C", "bands": "bands", "bs": "bs", "cr": "cr", "ns": "cr", "s": "cr"}
_TRANSFORMS |= {"groups": "groups", "zones": "zones"}
_ARGUMENTS = {
    "C": ("levels",),
    "bands": ("edges",),
    "groups": ("groups",),
    "zones": ("x_edges", "y_edges", "cells"),
    "cr": ("df", "knots", "lower_bound", "upper_bound"),
    "bs": ("df", "knots", "degree", "lower_bound", "upper_bound"),
}


class Pooling(Settings):
    """Levels beyond the `max_levels` heaviest, or with under `min_level_rows` rows, share one coefficient.

    A flag, a band, a cell or such a pool that still has fewer rows gets no coefficient.
    """

    max_levels: int = Field(100, ge=1)
    min_level_rows: int = Field(MIN_CELL_ROWS, ge=1)


class _Options(Settings):
    levels: tuple[str | bool | int | float, ...] | None = None
    edges: tuple[float, ...] = ()
    groups: tuple[tuple[str | bool | int | float, ...], ...] = ()
    x_edges: tuple[float, ...] = ()
    y_edges: tuple[float, ...] = ()
    cells: tuple[str, ...] = ()
    df: int = Field(4, ge=1, le=50)
    knots: tuple[float, ...] | None = None
    degree: int = Field(3, ge=1, le=5)
    lower_bound: float | None = None
    upper_bound: float | None = None


class FormulaTerm(Term):
    """The products of its factors' columns. `source` is the term as a formula spells it."""

    def __init__(self, source: str, factors: Sequence[Factor]) -> None:
        self.source, self.factors = source, tuple(factors)
        self.name = ":".join(factor.name for factor in factors)
        self.features = tuple(dict.fromkeys(name for each in factors for name in each.expression.features))
        columns = math.prod(len(factor.labels) for factor in factors)
        require_within(columns, MAX_COEFFICIENTS, f'The term "{self.name:.100}"', "coefficients", "Simplify it.")
        self.labels = tuple(map(":".join, product(*(factor.labels for factor in factors))))
        joint = [factor for factor in factors if len(factor.expression.features) > 1]
        numbers = [factor for factor in joint if isinstance(factor, Number) and factor.expression.separable]
        # A product that is filled in where it is missing stays a product only if the filling is 0.
        self.separable = len(numbers) == len(joint) and not any(each.filled and each.fill for each in numbers)
        self.needs_complete_rows = any(each.fill for each in numbers)

    def design(self, schema: Schema, X: FloatArray) -> FloatArray:
        designs = (factor.design(schema, X) for factor in self.factors)
        return reduce(
            lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(X), a.shape[1] * b.shape[1]), designs
        )

    def values(self, schema: Schema, X: FloatArray, coefficients: FloatArray) -> FloatArray:
        match self.factors:
            case [Number() as factor]:
                return factor.numbers(schema, X) * coefficients[0]
            case [Spline(degree=None) as factor]:
                return factor.curve(schema, X, coefficients)
        return super().values(schema, X, coefficients)

    def codes(self, schema: Schema, X: FloatArray) -> IntArray | None:
        classes = [factor for factor in self.factors if isinstance(factor, Classes)]
        if len(classes) < len(self.factors):
            return None
        codes = classes[0].codes(schema, X)
        for factor in classes[1:]:
            further = factor.codes(schema, X)
            codes = np.where((codes < 0) | (further < 0), -1, codes * len(factor.labels) + further)
        return codes

    def for_glum(self, left_out: Container[str]) -> list[str]:
        """Terms that give glum exactly the estimated columns."""
        whole = [factor.for_glum() for factor in self.factors]
        # Within a product, glum chooses for itself which levels get a column.
        coded = len(whole) > 1 and any(isinstance(factor, Classes) for factor in self.factors)
        if not all(estimated := [label not in left_out for label in self.labels]):
            columns = product(*(factor.columns_for_glum() for factor in self.factors))
            return list(map(":".join, compress(columns, estimated)))
        parts = [
            factor.columns_for_glum() if text is None or (coded and isinstance(factor, Classes)) else [text]
            for factor, text in zip(self.factors, whole, strict=True)
        ]
        return list(map(":".join, product(*parts)))


@dataclass(frozen=True)
class _Written:
    """A factor as the formula gives it."""

    transform: str | None
    of: Expression
    options: _Options

    @property
    def source(self) -> str:
        if self.transform is None:
            return self.of.text if self.of.column or called(self.of.node) else f"I({self.of.text})"
        given = self.options.model_dump(mode="json", exclude_unset=True)
        read = map(quoted, self.of.features) if self.transform == "zones" else [self.of.text]
        return f"{self.transform}({', '.join([*read, *(f'{k}={v!r}' for k, v in given.items())])})"


_Product = dict[str, _Written]
"""A term's factors, by their source."""


@refusing_depth()
def terms_of(formula: str | Iterable[str], sample: Sample, pooling: Pooling | None = None) -> list[FormulaTerm]:
    """The formula's terms, with knots, levels and fill values learnt from the sample.

    A numeric feature with missing values gets a term that flags them.
    """
    parts = [formula] if isinstance(formula, str) else formula
    parts = [re.sub(r"^\s*+(`[^`]*`|[\w.]*)\s*+~", "", part) for part in parts]
    steps = count()
    products = _unique((each for part in parts for each in _expanded(syntax_tree(part), steps)), steps)
    written = {source: factor for each in products for source, factor in each.items()}
    learnt = {source: _learnt(factor, sample, pooling or Pooling()) for source, factor in written.items()}
    _require_short_labels([[learnt[source] for source in each] for each in products])
    present = {frozenset(), *map(frozenset, products)}
    terms, flagged = [], set(map(":".join, products))
    for each in products:
        # A factor's base class is covered by the term without that factor; if there is none, it needs a column.
        factors = [
            learnt[source].model_validate(learnt[source].model_dump() | {"base": None})
            if isinstance(learnt[source], Classes) and frozenset(each) - {source} not in present
            else learnt[source]
            for source in each
        ]
        terms.append(FormulaTerm(":".join(each), factors))
        for name in (name for f in factors if getattr(f, "filled", False) for name in f.expression.features):
            flag = f"{quoted(name)}.isna()"
            if f"I({flag})" not in flagged and np.isnan(sample.column(name)).any():
                flagged.add(f"I({flag})")
                terms.append(FormulaTerm(f"I({flag})", [Number(of=flag, fill=0, filled=False)]))
    return terms


def _require_short_labels(terms: list[list[Factor]]) -> None:
    """Refuses a formula whose labels would fill the memory: each repeats the names of all its term's factors."""
    size = 0
    for factors in terms:
        columns = min(math.prod(len(each.labels) for each in factors), MAX_COEFFICIENTS)
        size += columns * sum(len(each.name) for each in factors)
    require_within(size, _MAX_LABEL_CHARACTERS, "The formula", "characters once multiplied out", "Shorten it.")


def _unique(products: Iterable[_Product], steps: Iterator[int]) -> list[_Product]:
    """Each product once. `steps` counts the products formed for the whole formula, to refuse endless expansions."""
    unique: dict[frozenset[str], _Product] = {}
    for each in products:
        if next(steps) > _MAX_STEPS:
            raise InputError(
                f"Multiplying the formula out takes more than {_MAX_STEPS:,} steps. Use fewer interactions."
            )
        unique.setdefault(frozenset(each), each)
        if len(unique) > MAX_TERMS:
            raise InputError(f"The formula has more than {MAX_TERMS:,} terms. Use fewer interactions.")
    return [each for each in unique.values() if each]


def _expanded(node: ast.expr, steps: Iterator[int]) -> list[_Product]:
    """A part of the formula multiplied out into products of factors: a * b is a, b and a:b."""
    summands = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        summands.append(node.right)
        node = node.left
    if summands:
        return _unique((each for part in [node, *reversed(summands)] for each in _expanded(part, steps)), steps)
    match node:
        case ast.Constant(value=1):
            return []
        case ast.Constant(value=0) | ast.UnaryOp(operand=ast.Constant()) | ast.BinOp(_, ast.Sub(), ast.Constant()):
            raise InputError('A built-in GLM always has an intercept. Remove the "0" or "- 1" from the formula.')
        case ast.BinOp(left=left, op=ast.Sub(), right=right):
            removed = set(map(frozenset, _expanded(right, steps)))
            return [each for each in _expanded(left, steps) if frozenset(each) not in removed]
        case ast.BinOp(left=left, op=ast.Pow(), right=ast.Constant(value=int(order))):
            inner = _expanded(left, steps)
            if len(inner) < 2:
                raise InputError("In a formula a power stands inside I(), as in I(age ** 2).")
            chosen = (each for size in range(1, min(order, len(inner)) + 1) for each in combinations(inner, size))
            return _unique((reduce(dict.__or__, each) for each in chosen), steps)
        case ast.BinOp(left=left, op=ast.Pow() | ast.Mult() as op, right=right):
            first, second = _expanded(left, steps), _expanded(right, steps)
            crossed = _unique((a | b for a, b in product(first, second)), steps)
            return _unique([*first, *second, *crossed], steps) if isinstance(op, ast.Mult) else crossed
        case ast.BinOp(op=ast.Div()):
            raise InputError("In a formula a ratio stands inside I(), as in I(loan / income).")
    factor = _written(node)
    return [{factor.source: factor}]


def _written(node: ast.expr) -> _Written:
    name = called(node)
    if name == "offset":
        raise InputError('A formula takes no "offset". Name the exposure column in data.exposure instead.')
    if not isinstance(node, ast.Call) or name not in _TRANSFORMS or not node.args:
        return _Written(None, Expression.of(node), _Options())
    transform = _TRANSFORMS[name]
    known = _ARGUMENTS[transform]
    of, *further = node.args
    if transform == "zones" and further:
        of = ast.BinOp(of, ast.Add(), further.pop(0))
    given = dict(zip(known, map(literal, further), strict=False))
    given |= {str(each.arg): literal(each.value) for each in node.keywords}
    if unknown := [key for key in given if key not in known]:
        raise InputError(f'In a formula, "{name}" has no option "{unknown[0]}". {suggestion(unknown[0], known)}')
    try:
        return _Written(transform, Expression.of(of), _Options(**given))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f'The formula\'s "{name}" has a wrong "{first["loc"][0]}". {first["msg"]}.') from error


def _learnt(written: _Written, sample: Sample, pooling: Pooling) -> Factor:
    """The factor with its levels, knots and fill value taken from the sample."""
    of, options = written.of, written.options
    if not of.features:
        raise InputError(f'The formula\'s term "{of.text}" reads no feature. Put a column name between backticks.')
    of.require_known_levels(sample.schema)
    if written.transform == "C" or (not written.transform and of.column and sample.schema[of.column].categorical):
        return _levels(of, options, sample, pooling)
    if written.transform == "groups":
        return _groups(of, options, sample)
    if written.transform == "zones":
        return _zones(of, options, sample)
    if written.transform == "bands":
        if not options.edges:
            raise InputError(f"Bands need their edges, as in bands({of.text}, [25, 40, 65]).")
        missing = bool(np.isnan(of.values(sample.schema, sample.X)).any())
        edges = tuple(sorted(set(options.edges)))
        return _with_heaviest_base(Bands(of=of.text, edges=edges, missing=missing, base=None), sample)
    values = defined_values(of, sample.schema, sample.X)
    count = 0 if options.knots is not None else options.df - (options.degree if written.transform == "bs" else 1)
    shares = np.linspace(0, 1, max(count, 0) + 2)[1:-1].tolist()
    median, low, high, *inner = np.nan_to_num(weighted_quantiles(values, sample.weight, [0.5, 0, 1, *shares]))
    number = Number(of=of.text, fill=median, filled=bool(np.isnan(values).any()))
    if written.transform is None:
        return number
    low = low if options.lower_bound is None else options.lower_bound
    high = high if options.upper_bound is None else options.upper_bound
    inner = sorted({knot for knot in options.knots or inner if low < knot < high})
    degree = options.degree if written.transform == "bs" else None
    if low >= high or not (inner or degree):
        return number
    return Spline(of=of.text, fill=median, filled=number.filled, knots=(low, *inner, high), degree=degree)


def _levels(of: Expression, options: _Options, sample: Sample, pooling: Pooling) -> Factor:
    if of.column is None:
        raise InputError(f'C() takes a column, not "{of.text}". Use bands() or a condition instead.')
    feature, column = sample.schema[of.column], sample.column(of.column)
    distinct, weights, rows = distinct_values(column, sample.weight)
    values = [feature.values[int(code)] for code in distinct] if feature.categorical else distinct.tolist()
    values = [value if isinstance(value, str | int | float) else level_label(value) for value in values]
    if options.levels is None:
        kept = [values[i] for i in heaviest(weights, pooling.max_levels, rows >= pooling.min_level_rows)]
        # A pool of one level would only lose its name.
        kept = values if len(values) - len(kept) == 1 else kept
    else:
        by_label = {level_label(value): value for value in values}
        kept = [by_label[label] for label in dict.fromkeys(map(level_label, options.levels)) if label in by_label]
    missing = bool(np.isnan(column).any())
    factor = Levels(of=of.text, levels=tuple(kept), pooled=len(kept) < len(values), missing=missing, base=0)
    return factor if options.levels else _with_heaviest_base(factor, sample)


def _groups(of: Expression, options: _Options, sample: Sample) -> Factor:
    named = [level for group in options.groups for level in group]
    once = len(set(map(level_label, named))) == len(named) and options.groups.count(()) < 2
    if of.column is None or not named or not once:
        raise InputError('Groups take a column and lists that name each level once, as in groups(x, [["a", "b"]]).')
    sample.schema[of.column].encode(named)
    groups = options.groups if () in options.groups else (*options.groups, ())
    missing = bool(np.isnan(sample.column(of.column)).any())
    return Groups(of=of.text, groups=groups, missing=missing, base=groups.index(()))


def _zones(of: Expression, options: _Options, sample: Sample) -> Factor:
    x, y, cells = options.x_edges, options.y_edges, options.cells
    numbers = [quoted(name) for name in of.features if not sample.schema[name].categorical]
    is_map = len(cells) == len(y) + 1 and all(re.fullmatch(f"[0-9]{{{len(x) + 1}}}", row) for row in cells)
    rising = all(np.all(np.diff(edges) > 0) for edges in (x, y))
    if len(numbers) != 2 or of.text != " + ".join(numbers) or not is_map or not rising:
        raise InputError(
            "Zones take two numeric columns, the rising edges of each, and a digit for every cell between them, "
            'as in zones(long, lat, [4, 5], [51], ["112", "123"]).'
        )
    missing = bool(np.isnan(of.values(sample.schema, sample.X)).any())
    zones = Zones(of=of.text, x_edges=x, y_edges=y, cells=cells, missing=missing, base=None)
    return _with_heaviest_base(zones, sample)


def _with_heaviest_base(factor: Levels | Bands | Zones, sample: Sample) -> Factor:
    """The factor with its heaviest class as the base."""
    weights = np.bincount(factor.class_of(sample.schema, sample.X), sample.weight)
    return factor.model_validate(factor.model_dump() | {"base": int(weights.argmax())})
