"""What the adapters of glum and statsmodels share: a GLM whose design is built by its own library."""

import math
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray, as_floats
from xaireport.data.features import Schema, level_codes
from xaireport.errors import InputError
from xaireport.models.base import ModelContext
from xaireport.models.external import blaming, named_columns, one_per_row
from xaireport.models.inputs import as_known_levels, by_label, coded_inputs, column_names, has_training_types
from xaireport.models.linear.base import Inference, LinearModel, Term
from xaireport.models.linear.output import Output
from xaireport.spec.models import ModelSpec

_MOST_REMEMBERED = 100_000
_REMEDY = "Give it the columns as they were at fitting, with no missing values unless its formula fills them."


@dataclass(frozen=True)
class DesignBlock:
    """The design columns of one of the library's terms. `build` computes them from a table.

    `positions` are their places among the coefficients. `factors` holds, for each factor of the term, the library's
    names of the table's columns that it reads. A block that reads none is the intercept. `from_numbers`, if
    given, is a quicker `build` for plain arrays of numbers, by the same names.
    """

    name: str
    factors: tuple[tuple[str, ...], ...]
    positions: Sequence[int]
    labels: tuple[str, ...]
    build: Callable[[pd.DataFrame], Any]
    from_numbers: Callable[[Mapping[str, Any]], FloatArray] | None = None

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for factor in self.factors for name in factor))


def plain_column(name: Any, position: int) -> DesignBlock:
    """A column of numbers that enters the design as it is."""
    return DesignBlock(str(name), ((name,),), [position], (str(name),), as_floats, _as_column)


def _as_column(numbers: Mapping[str, Any]) -> FloatArray:
    return np.column_stack(list(numbers.values()))


def formulaic_columns(spec: Any, labels: Sequence[str], **options: Any) -> tuple[list[DesignBlock], dict[str, Any]]:
    """Each term of a formulaic model specification, and the training levels of each column read as a category.

    A term without factors that read data is the intercept.
    """
    read = spec.variables_by_source.get("data", ())

    def columns(term: Any, positions: list[int]) -> DesignBlock:
        # glum works out again which levels get a column, so it must see the term's margins too.
        margins = [each for each in spec.terms if all(f in term.factors or f == "1" for f in each.factors)]
        part = spec.subset(margins)
        own = part.term_indices[term]
        factors = (sorted({str(v.root) for v in spec.factor_variables[f] if v in read}) for f in term.factors)
        return DesignBlock(
            str(term),
            tuple(map(tuple, factors)),
            positions,
            tuple(labels[i] for i in positions),
            lambda rows: _dense(part.get_model_matrix(rows, **options))[:, own],
            partial(_product, spec, term) if _is_arithmetic(spec, term, len(positions)) else None,
        )

    states = ((column_behind(code), state) for code, (_, state) in spec.encoder_state.items())
    levels = {name: state["categories"] for name, state in states if name and "categories" in state}
    return [columns(term, positions) for term, positions in spec.term_indices.items() if positions], levels


def _is_arithmetic(spec: Any, term: Any, width: int) -> bool:
    """Whether the term multiplies numeric factors, of which at most one has several columns and none is dropped."""
    scoped = next(each.scoped_terms for each in spec.structure if each.term == term)
    if len(scoped) != 1 or scoped[0].scale != 1 or any(each.reduced for each in scoped[0].factors):
        return False
    looked_up = [each for each in term.factors if each.eval_method.value == "lookup"]
    return (width == 1 or len(looked_up) >= len(term.factors) - 1) and all(
        each.expr in spec.encoder_state
        and spec.encoder_state[each.expr][0].value == "numerical"
        and (each in looked_up or _is_on_arrays(each.expr))
        for each in term.factors
    )


def _is_on_arrays(code: str) -> bool:
    """Whether an expression means the same on arrays as on a table: it has sums, products and known functions."""
    return not re.search(r"[\[<>!&|~%`]|==|//|\b(?:Q|lag)\(|(?<!\bnp)\.\s*[A-Za-z_]", code)


def _product(spec: Any, term: Any, numbers: Mapping[str, Any]) -> FloatArray:
    """An arithmetic term's columns by formulaic's own functions, without the milliseconds that a matrix takes."""
    from formulaic.transforms import TRANSFORMS
    from formulaic.utils.stateful_transforms import stateful_eval

    product, known = np.ones((1, 1)), {**TRANSFORMS, **numbers}
    for factor in term.factors:
        if factor.eval_method.value == "lookup":
            value = numbers[factor.expr]
        else:
            value = stateful_eval(factor.expr, known, {factor.expr: factor.metadata}, spec.transform_state, spec)
        columns = np.array(list(value.values())).T if isinstance(value, dict) else np.asarray(value)
        product = product * columns.reshape(len(columns), -1)
    return product


def _dense(matrix: Any) -> FloatArray:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, dtype=np.float64)


def column_behind(code: str) -> str | None:
    """The column whose own values are a categorical factor's levels: x for "x" and "C(x)", none for "x > 1"."""
    if not (call := re.fullmatch(r"""(?:C\(\s*)?(?:`([^`]*)`|Q\((["'])(.*?)\2\)|(\w+))\s*(?:,.*\)|\))?""", code)):
        return None if re.search(r"[()\[\]<>=]", code) else code
    return call[1] or call[3] or call[4]


class _LibraryTerm(Term):
    def __init__(self, columns: DesignBlock, model: "LibraryGlm") -> None:
        self._columns, self._model = columns, model
        self.features = tuple(model.table_names[name] for name in columns.reads)
        plain = columns.labels == tuple(map(str, columns.reads))
        self.name, self.labels = (self.features[0], self.features) if plain else (columns.name, columns.labels)
        self.separable = all(len(factor) <= 1 for factor in columns.factors)
        self._by_levels: tuple[Schema, FloatArray, FloatArray] | None = None

    def design(self, schema: Schema, X: FloatArray) -> FloatArray:
        block, given = (
            self._columns,
            {name: schema[name].restore(X[:, schema.index(name)]) for name in self.features},
        )
        are_numbers = all(schema[name].kind == "numeric" and given[name].dtype.kind in "iuf" for name in given)
        with blaming(f'The GLM cannot compute its term "{self.name}"', _REMEDY):
            if block.from_numbers and len(X) and are_numbers and not self._model.recoded.intersection(given):
                numbers = dict(zip(block.reads, map(np.asarray, given.values()), strict=True))
                with np.errstate(all="ignore"):
                    design = _dense(block.from_numbers(numbers))
            else:
                design = _dense(block.build(self._model.prepared(pd.DataFrame(given), block.reads)))
        if design.shape != (len(X), len(self.labels)) or not np.isfinite(design).all():
            raise InputError(f'The GLM\'s term "{self.name}" has no finite value for some rows. {_REMEDY}')
        return design

    def values(self, schema: Schema, X: FloatArray, coefficients: FloatArray) -> FloatArray:
        """A term on levels alone remembers its value for each mix of them, as the library is slow to call."""
        columns = self.columns(schema)
        sizes = [len(schema[j].levels) + 1 for j in columns]
        if min(sizes) == 1 or math.prod(sizes) > _MOST_REMEMBERED:
            return super().values(schema, X, coefficients)
        known = self._by_levels
        if known is None or known[0] is not schema or not np.array_equal(known[1], coefficients):
            known = self._by_levels = (schema, coefficients.copy(), np.full(sizes, np.nan))
        cells = tuple(level_codes(X[:, j]) for j in columns)
        if (new := np.isnan(values := known[2][cells])).any():
            values[new] = super().values(schema, X if new.all() else X[new], coefficients)
            known[2][cells] = values
        return values


class LibraryGlm(LinearModel):
    """A GLM that another library fitted.

    `table_names` maps the library's name for each of its columns to the table's, in the library's order. `settings`
    go on the model card. The features in `recoded` reach the library as codes or levels.
    """

    takes_original_types = True
    settings: Mapping[str, str]

    def __init__(
        self,
        blocks: Sequence[DesignBlock],
        named: bool,
        coefficients: FloatArray,
        levels: Mapping[str, Sequence[Any]],
        output: Output,
        spec: ModelSpec,
        context: ModelContext,
    ) -> None:
        """Unless the library's columns are `named` as the user's are, they are matched by position."""
        own = list(dict.fromkeys(name for each in blocks for name in each.reads))
        self.features = column_names(list(map(str, own)) if named else None, len(own), spec, context)
        self.table_names = dict(zip(own, self.features, strict=True))
        self._output, self.link, self.settings_used = output, output.link, output.settings_used
        if context.exposure in self.features:
            raise InputError(
                f'The GLM reads the exposure "{context.exposure}" as a feature. Fit it with the exposure as an '
                'offset, or pass a function with per = "row".'
            )
        if blank := [name for name, known in levels.items() if any(map(pd.isna, known))]:
            raise InputError(
                f'The GLM took a missing value of "{blank[0]}" for a level. Fill those in, and fit it again.'
            )
        self._levels = {name: by_label(known) for name, known in levels.items() if name in self.table_names}
        self._codes = coded_inputs(self.features, spec)
        self.recoded = frozenset(self._codes).union(self.table_names[name] for name in self._levels)
        terms = [each for each in blocks if each.reads]
        self._constant = [position for each in blocks if not each.reads for position in each.positions]
        self._order = [position for each in terms for position in each.positions]
        self.intercept = output.sign * (float(coefficients[self._constant].sum()) + output.shift)
        self.terms = tuple(_LibraryTerm(each, self) for each in terms)
        self.coefficients = tuple(output.sign * coefficients[list(each.positions)] for each in terms)

    def _keep_inference(self, inference: Inference) -> None:
        """Keeps the library's own covariance, in the order of our labels."""
        order = [self._constant[0] if self._constant else -1, *self._order]
        padded = np.pad(inference.covariance, (0, 1), constant_values=np.nan)
        self.inference = replace(inference, covariance=padded[np.ix_(order, order)])

    def prepared(self, rows: pd.DataFrame, own_names: Iterable[str]) -> pd.DataFrame:
        """The columns under the library's names, with levels as it has them. An unseen level becomes the first."""
        own = list(own_names)
        table = named_columns(rows, [self.table_names[name] for name in own]).set_axis(own, axis="columns")
        for name in own:
            if coded := self._codes.get(self.table_names[name]):
                numbers = coded.read(table[name])
                first = next(iter((coded.codes or {}).values()))
                table[name] = np.where(np.isnan(numbers) & table[name].notna(), first, numbers)
            if known := self._levels.get(name):
                table[name] = self._as_levels(name, as_known_levels(table[name], known, unseen=0))
        return table

    def _as_levels(self, name: str, levels: pd.Categorical) -> Any:
        """A column of levels in the type that the library takes."""
        return levels

    @abstractmethod
    def _linear_predictor(self, table: pd.DataFrame) -> Any:
        """The library's own answer, without an offset."""

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        return self._scores(self.prepared(rows, self.table_names))

    def own_call(self, rows: pd.DataFrame) -> FloatArray | None:
        table = rows[list(self.features)].set_axis(list(self.table_names), axis="columns").reset_index(drop=True)
        # Numbers may have been a category at fitting, and the library would now take them for numbers.
        as_fitted = all(
            table[name].dtype.kind not in "iuf" and has_training_types(table[name], list(known.values()))
            for name, known in self._levels.items()
        )
        return self._scores(table) if as_fitted and not self._codes else None

    def _scores(self, table: pd.DataFrame) -> FloatArray:
        with blaming("The GLM failed on the rows", _REMEDY):
            returned = self._linear_predictor(table)
        return self._output.sign * (one_per_row(returned, table) + self._output.shift)

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        own = {self.table_names[name]: tuple(known) for name, known in self._levels.items()}
        return own | {name: tuple(coded.codes or ()) for name, coded in self._codes.items()}

    def unseen_policy(self) -> str:
        return "as the first level of the model's training list"

    def parameters(self) -> Mapping[str, str]:
        return {**self.settings, "coefficients": f"{len(self._constant) + len(self._order):,}"}
