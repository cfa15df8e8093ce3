"""What GLMs that were fitted by another library have in common."""

import ast
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.features import Schema, level_among, level_label
from xaireport.errors import InputError
from xaireport.models.base import ModelContext
from xaireport.models.external import blaming, named_columns, one_per_row
from xaireport.models.inputs import Input, as_learnt, with_given_codes
from xaireport.models.linear.base import Inference, LinearModel, Term
from xaireport.models.linear.output import Output
from xaireport.spec.models import ModelSpec

_REMEDY = "Give it the columns as they were at fitting, with no missing values unless its formula fills them."


@dataclass(frozen=True)
class DesignBlock:
    """Some of the library's design: where it stands among the coefficients, and how a table becomes it.

    `factors` holds, for each factor of the product, the library's names of the columns that it reads.
    """

    name: str
    factors: tuple[tuple[str, ...], ...]
    positions: Sequence[int]
    labels: tuple[str, ...]
    build: Callable[[pd.DataFrame], Any]

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for factor in self.factors for name in factor))


def plain_column(name: Any, position: int) -> DesignBlock:
    return DesignBlock(
        str(name), ((name,),), [position], (str(name),), lambda rows: rows.to_numpy(np.float64, na_value=np.nan)
    )


def formulaic_columns(spec: Any, labels: Sequence[str], **options: Any) -> list[DesignBlock]:
    """Each term of a formulaic model specification. A term without factors that read data is the intercept."""
    read = spec.variables_by_source.get("data", ())

    def columns(term: Any, positions: list[int]) -> DesignBlock:
        # glum works out again which levels get a column, so it must see the term's margins too.
        part = spec.subset(
            [each for each in spec.terms if all(f in term.factors or f == "1" for f in each.factors)]
        )
        own = part.term_indices[term]
        factors = (sorted({str(v.root) for v in spec.factor_variables[f] if v in read}) for f in term.factors)
        return DesignBlock(
            str(term),
            tuple(map(tuple, factors)),
            positions,
            tuple(labels[i] for i in positions),
            lambda rows: _dense(part.get_model_matrix(rows, **options))[:, own],
        )

    return [columns(term, positions) for term, positions in spec.term_indices.items() if positions]


def _dense(matrix: Any) -> FloatArray:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, dtype=np.float64)


def formulaic_levels(spec: Any) -> dict[str, Sequence[Any]]:
    states = ((column_behind(code), state) for code, (_, state) in spec.encoder_state.items())
    return {name: state["categories"] for name, state in states if name and "categories" in state}


def column_behind(code: str) -> str | None:
    """The column whose own values are a categorical factor's levels: x for "x" and "C(x)", none for "x > 1"."""
    if not (call := re.fullmatch(r"""(?:C\(\s*)?(?:`([^`]*)`|Q\((["'])(.*?)\2\)|(\w+))\s*(?:,.*\)|\))?""", code)):
        return None if re.search(r"[()\[\]<>=]", code) else code
    return call[1] or call[3] or call[4]


def names_in(code: str) -> list[str]:
    """The names that a patsy factor's code mentions, other than functions that it calls."""
    tree = ast.parse(code.strip(), mode="eval")
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    quoted = [ast.literal_eval(call.args[0]) for call in calls if getattr(call.func, "id", None) == "Q"]
    functions = {call.func for call in calls}
    return [*quoted, *(n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and n not in functions)]


class _LibraryTerm(Term):
    def __init__(self, columns: DesignBlock, model: "LibraryGlm") -> None:
        self._columns, self._model = columns, model
        self.features = tuple(model.table_names[name] for name in columns.reads)
        plain = columns.labels == tuple(map(str, columns.reads))
        self.name, self.labels = (self.features[0], self.features) if plain else (columns.name, columns.labels)
        self.separable = all(len(factor) <= 1 for factor in columns.factors)

    def design(self, schema: Schema, X: FloatArray) -> FloatArray:
        rows = pd.DataFrame({name: schema[name].restore(X[:, schema.index(name)]) for name in self.features})
        with blaming(f'The GLM cannot compute its term "{self.name}"', _REMEDY):
            design = _dense(self._columns.build(self._model.prepared(rows, self._columns.reads)))
        if design.shape != (len(X), len(self.labels)) or not np.isfinite(design).all():
            raise InputError(f'The GLM\'s term "{self.name}" has no finite value for some rows. {_REMEDY}')
        return design


class LibraryGlm(LinearModel):
    """`table_names` gives the table's name for each of the library's columns, in the library's order."""

    takes_original_types = True
    table_names: Mapping[str, str]
    settings: Mapping[str, str]

    def _read(
        self,
        columns: Sequence[DesignBlock],
        coefficients: FloatArray,
        levels: Mapping[str, Sequence[Any]],
        output: Output,
        spec: ModelSpec,
        context: ModelContext,
    ) -> None:
        """Sets the terms. Columns that read nothing are the intercept."""
        self.features = tuple(self.table_names.values())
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
        self._levels = {
            name: {level_label(each): each for each in known}
            for name, known in levels.items()
            if name in self.table_names
        }
        self._codes = {
            each.name: each for each in with_given_codes(list(map(Input, self.features)), spec) if each.codes
        }
        self._constant = [position for each in columns if not each.reads for position in each.positions]
        self._order = [position for each in columns if each.reads for position in each.positions]
        self.intercept = output.sign * (float(coefficients[self._constant].sum()) + output.shift)
        self.terms = tuple(_LibraryTerm(each, self) for each in columns if each.reads)
        self.coefficients = tuple(
            output.sign * coefficients[list(each.positions)] for each in columns if each.reads
        )

    def _carry(self, inference: Inference) -> None:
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
                codes, present = pd.factorize(table[name])
                labels = [level_among(level_label(value), known) for value in present]
                found = pd.Index(list(known)).get_indexer(pd.Index(labels, dtype=object))
                codes = np.append(np.maximum(found, 0), -1)[codes]
                table[name] = self._as_levels(name, pd.Categorical.from_codes(codes, list(known.values())))
        return table

    def _as_levels(self, name: str, levels: pd.Categorical) -> Any:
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
            table[name].dtype.kind not in "iuf" and as_learnt(table[name], list(known.values()))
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
