"""data.filter: a condition in the formula language, on the typed columns of a table."""

import ast
import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import pandas as pd

from xaireport.arrays import BoolArray
from xaireport.data.features import Feature, Schema
from xaireport.data.source import RowFilter
from xaireport.errors import InputError
from xaireport.models.linear.expressions import Expression, expression


def row_filter(text: str | None, known_levels: bool = True) -> RowFilter | None:
    """The filter that the text spells, if any. With `known_levels`, it refuses a level that no row has."""
    if text is None:
        return None
    with _about_the_filter():
        if not (columns := expression(text).features):
            raise InputError('It reads no column. Write a condition such as "nclaims > 0".')
    return RowFilter(" ".join(text.split()), columns, partial(_holds, text, known_levels))


@contextmanager
def _about_the_filter() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(*(f"data.filter: {problem}" for problem in error.problems)) from error


def _holds(text: str, known_levels: bool, frame: pd.DataFrame) -> BoolArray:
    with _about_the_filter():
        condition = Expression(copy.deepcopy(expression(text).node))
        features = {name: Feature.of(name, frame[name]) for name in condition.features}
        for name, constant in _texts_compared(condition.node):
            if features[name].kind == "date":
                constant.value = float(features[name].encode([constant.value])[0])
            else:
                # In a part of the rows, a column of levels may be empty or hold only numbers.
                features[name] = Feature.of(name, frame[name], categorical=True)
        schema = Schema(tuple(features.values()))
        if known_levels:
            condition.require_known_levels(schema)
        # Only a condition can be negated, so this also refuses a number.
        return Expression(ast.UnaryOp(ast.Invert(), condition.node)).values(schema, schema.encode(frame)) == 0


def _texts_compared(tree: ast.expr) -> Iterator[tuple[str, ast.Constant]]:
    """Each column that is compared with a text by an operator, and that text's node."""
    for node in ast.walk(tree):
        match node:
            case (
                ast.Compare(left=ast.Name(id=name), comparators=[ast.Constant(value=str()) as constant])
                | ast.Compare(left=ast.Constant(value=str()) as constant, comparators=[ast.Name(id=name)])
            ):
                yield name, constant
