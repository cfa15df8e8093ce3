"""How a model reads the user's table: which column is each input, and which number is each level."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from xaireport.arrays import FloatArray
from xaireport.data.binning import extent_of
from xaireport.data.features import Feature, level_among, level_label
from xaireport.data.sample import Sample
from xaireport.errors import InputError, listing, suggestion
from xaireport.models.base import ModelContext
from xaireport.spec.models import ModelSpec

_PLACEHOLDER = re.compile(r"(Column_|_col_|f|x|)(\d+)")


@dataclass(frozen=True)
class Input:
    """One column as the model reads it.

    `codes` gives the number for each level's label; any other level is read as missing. `by_sets` says that the
    trees split it by sets of codes, not by thresholds. `span` is the training range, and `dated` marks dates,
    which are read as days since 1970. `missing_code` is set where the model took missing for a level.
    """

    name: str
    codes: Mapping[str, float] | None = None
    by_sets: bool = False
    span: tuple[float, float] | None = None
    dated: bool = False
    missing_code: float | None = None

    @property
    def categorical(self) -> bool:
        return self.by_sets or self.codes is not None

    def read(self, column: pd.Series) -> FloatArray:
        """The column as the numbers that the model takes."""
        if self.codes is not None:
            missing = np.nan if self.missing_code is None else self.missing_code
            return level_codes(column, self.codes, np.nan, missing)
        if self.dated:
            return Feature(self.name, "date").encode(column)
        if types.is_datetime64_any_dtype(column):
            raise InputError(
                f'"{self.name}" holds dates, but the model reads it as numbers. Convert it as was done for fitting.'
            )
        try:
            return Feature(self.name).encode(column)
        except InputError as error:
            raise InputError(
                f'"{self.name}" holds text, but the model reads it as numbers and lists no levels for it. '
                f'Give each level\'s number, as in codes = {{ "{self.name}" = {{ A = 0, B = 1 }} }}.'
            ) from error


def codes_of(levels: Iterable[Any]) -> dict[str, float]:
    """Each level's position in a training list, by its label."""
    return {level_label(level): float(code) for code, level in enumerate(levels) if not pd.isna(level)}


def by_label(levels: Iterable[Any]) -> dict[str, Any]:
    """The levels of a training list, by their labels."""
    return {level_label(level): level for level in levels if not pd.isna(level)}


def level_codes(column: pd.Series, codes: Mapping[str, float], unseen: float, missing: float) -> np.ndarray:
    """Each row's number, looked up by its level's label; `unseen` for any other level, and `missing` for a gap."""
    positions, present = pd.factorize(column)
    found = (codes.get(level_among(level_label(value), codes), unseen) for value in present)
    return np.array([*found, missing])[positions]


def as_known_levels(column: pd.Series, known: Mapping[str, Any], unseen: int) -> pd.Categorical:
    """The column as a category of the `known` levels. Any other gets the code `unseen`, where -1 is missing."""
    codes = level_codes(column, {label: code for code, label in enumerate(known)}, unseen, -1)
    return pd.Categorical.from_codes(codes, list(known.values()))


def holds_only(column: pd.Series | pd.Index, levels: Iterable[Any]) -> bool:
    """Whether each value is one of the levels, in the same type: a library may tell 1, 1.0, "1" and True apart."""
    return set(map(_exactly, column.dropna().unique())) <= set(map(_exactly, levels))


def has_training_types(column: pd.Series, levels: Sequence[Any]) -> bool:
    """Whether the column holds the known levels in their training types, so that the library finds them itself."""
    known = codes_of(levels)
    matched = [value for value in column.dropna().unique() if level_among(level_label(value), known) in known]
    return holds_only(pd.Index(matched, dtype=object), levels)


def _exactly(level: Any) -> tuple[str, bool, bool]:
    return level_label(level), isinstance(level, str), isinstance(level, float | np.floating)


def are_placeholders(own: Sequence[str]) -> bool:
    """Whether the names are those that libraries make up: 0, 1, ..., bare or after f, x or Column_."""
    first = _PLACEHOLDER.fullmatch(own[0]) if own else None
    return first is not None and list(own) == [f"{first[1]}{position}" for position in range(len(own))]


def own_names(names: Sequence[object], spec: ModelSpec, context: ModelContext) -> list[str] | None:
    """The column names that a model holds, or None if its library made them up, as it does for an array.

    Names such as f0 or x1 count as real only if the table has them too. The names 0, 1, ... could then be either
    names or positions, so they are refused unless both readings pick the same columns.
    """
    own, offered = list(map(str, names)), context.offered_columns(spec)
    if not are_placeholders(own):
        return own or None
    if not offered:
        return None if own[0].startswith(("Column_", "_col_", "0")) else own
    if not set(own) <= set(offered) or (spec.features and len(spec.features) == len(own)):
        return None
    if own[0] == "0" and [name for name in offered if name.isdigit()] != own and not context.monitoring:
        raise InputError(
            f"The model calls its columns {listing(own)}, which may be their names or their positions. List the "
            'columns in the order of fitting under the model\'s own "features" (in Python, of load_model).'
        )
    return own


def column_names(own: Sequence[str] | None, count: int, spec: ModelSpec, context: ModelContext) -> tuple[str, ...]:
    """The table's name for each of the model's inputs; `own` is None for a model fitted without names.

    Names match even where the library has turned spaces into underscores. Listed `features` that are not the
    model's own names are taken in the model's order.
    """
    if own is not None:
        offered = context.offered_columns(spec)
        spaced = {name.replace(" ", "_").casefold(): name for name in offered if " " in name}
        matched = tuple(name if name in offered else spaced.get(name.casefold(), name) for name in own)
        if spec.features is None or set(matched) <= set(spec.features):
            return matched
        pairs = zip(spec.features, matched, strict=False)
        if moved := [new for new, old in pairs if new != old and new in matched]:
            raise InputError(
                f'The model\'s "features" put {listing(moved)} in the place of another of its inputs. '
                f"List them in the model's order: {listing(own, 30)}."
            )
    names = spec.features or context.features
    if names is None or len(set(names)) != count or len(names) != count:
        raise InputError(
            f"The model reads {count} columns{'' if own else ' and does not name them'}. "
            f'List exactly those, in the order of fitting, under its "features".'
        )
    return tuple(names)


def require_one_spelling(own: Sequence[str], spec: ModelSpec, context: ModelContext) -> None:
    """For a library that turns spaces into underscores: refuses a name that two of the table's columns become."""
    offered = () if context.monitoring else context.offered_columns(spec)
    for name in (name for name in own if "_" in name):
        if len(alike := [each for each in offered if each.replace(" ", "_") == name]) > 1:
            raise InputError(
                f'The model\'s "{name}" could be any of the columns {listing(alike)}. List its columns under its '
                '"features".'
            )


def with_given_codes(inputs: Sequence[Input], spec: ModelSpec) -> tuple[Input, ...]:
    """The inputs with the user's `codes`, which must not contradict a list that the model holds."""
    by_name = {each.name: each for each in inputs}
    for name, codes in spec.codes.items():
        if name not in by_name:
            raise InputError(f'"codes" names "{name}", which the model does not read. {suggestion(name, by_name)}')
        if own := by_name[name].codes:
            if not own.keys() & codes.keys():
                # The model's levels are themselves the user's numbers.
                codes = {label: own.get(level_label(code), np.nan) for label, code in codes.items()}
            known = set(own.values())
            wrong = [label for label, code in codes.items() if code not in known or own.get(label, code) != code]
            if wrong:
                raise InputError(
                    f'"codes" gives {listing(wrong)} of "{name}" other numbers than the model\'s own list. '
                    f'Remove "{name}" from "codes".'
                )
        by_name[name] = replace(by_name[name], codes={**(own or {}), **codes})
    return tuple(by_name.values())


def coded_inputs(names: Iterable[str], spec: ModelSpec) -> dict[str, Input]:
    """Those of the named inputs for which the settings give `codes`."""
    return {each.name: each for each in with_given_codes(list(map(Input, names)), spec) if each.codes}


def training_inputs(sample: Sample) -> tuple[tuple[Input, ...], FloatArray]:
    """The inputs and the matrix for fitting a tree model. Only the levels that occur in the sample get a code."""
    inputs, matrix = [], sample.X.copy()
    for feature, column in zip(sample.schema, matrix.T, strict=True):
        if feature.categorical:
            occurs = feature.totals(column) > 0
            known = ~np.isnan(column)
            column[known] = (np.cumsum(occurs) - 1)[column[known].astype(np.int64)]
            inputs.append(Input(feature.name, codes_of(feature.levels[i] for i in np.flatnonzero(occurs)), True))
        else:
            inputs.append(Input(feature.name, span=extent_of(column), dated=feature.kind == "date"))
    return tuple(inputs), matrix
