"""The levels that an estimator inside a Pipeline or another wrapper was fitted on, and columns cast to them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from xaireport.data.features import level_among, level_label
from xaireport.errors import InputError
from xaireport.models.base import ModelContext
from xaireport.models.inputs import as_known_levels, by_label, holds_only
from xaireport.models.outputs import UNREADABLE
from xaireport.models.wrappers import libraries_of, predictors_in, wrapped_in
from xaireport.spec.models import ModelSpec

LearntLevels = dict[str, Any]
"""A column's training levels, by their labels."""


def first_steps(estimator: Any) -> Iterator[Any]:
    """The innermost estimators and transformers that are handed the table itself."""
    if (inner := wrapped_in(estimator)) is not None:
        for each in inner:
            yield from first_steps(each)
    elif isinstance(estimator, Pipeline):
        # An imputer changes no level, so an encoder behind it still sees the table's own.
        steps = (step for _, step in estimator.steps if not isinstance(step, SimpleImputer | str | None))
        yield from first_steps(next(steps, None))
    else:
        yield estimator


def branches(step: ColumnTransformer, names: Sequence[str]) -> Iterator[tuple[Any, list[str]]]:
    """Each transformer of a fitted ColumnTransformer, with the names of the columns that it reads."""
    for _, transformer, columns in step.transformers_:
        chosen = pd.Series(list(names), index=list(names))
        ends = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns).tolist()
        by_name = any(isinstance(each, str) for each in ends)
        key = columns if isinstance(columns, slice) else ends
        yield transformer, (chosen.loc[key] if by_name else chosen.iloc[key]).tolist()


def encoded_levels(estimator: Any, names: Sequence[str]) -> dict[str, LearntLevels]:
    """The levels that the estimator's encoders learnt, by column. Those of fits on several folds are merged."""
    found: dict[str, LearntLevels] = {}
    for step in first_steps(estimator):
        if isinstance(step, ColumnTransformer) and len(own := getattr(step, "feature_names_in_", ())):
            parts = [encoded_levels(transformer, columns) for transformer, columns in branches(step, list(own))]
        elif len(categories := getattr(step, "categories_", ())) == len(names):
            parts = [dict(zip(names, map(by_label, categories), strict=True))]
        else:
            parts = []
        for name, levels in (item for part in parts for item in part.items()):
            found[name] = found.get(name, {}) | levels
    return found


def direct_categories(estimator: Any, names: Sequence[str], context: ModelContext) -> dict[str, LearntLevels]:
    """The levels of the columns that a wrapped booster takes straight from the table, as pandas categories."""
    boosters = filter(_takes_categories, first_steps(estimator))
    return {name: each for booster in boosters for name, each in _category_levels(booster, names, context).items()}


def later_categories(estimator: Any, context: ModelContext) -> dict[str, LearntLevels] | None:
    """The levels of boosters that stand behind transformers, by column. None if none of those takes categories."""
    first = set(map(id, first_steps(estimator)))
    boosters = [each for each in predictors_in(estimator) if id(each) not in first and _takes_categories(each)]
    found: dict[str, LearntLevels] = {}
    for booster in boosters:
        names = [str(name).rpartition("__")[2] for name in getattr(booster, "feature_names_in_", ())]
        found |= _category_levels(booster, names, context)
    return found if boosters else None


def _takes_categories(step: Any) -> bool:
    if "xgboost" in libraries_of(step):
        return "c" in (step.get_booster().feature_types or ())
    return "lightgbm" in libraries_of(step) and bool(step.booster_.pandas_categorical)


def _category_levels(booster: Any, names: Sequence[str], context: ModelContext) -> dict[str, LearntLevels]:
    """The levels of each category among a booster's inputs, which are called `names`; none if that is unclear."""
    with suppress(InputError, *UNREADABLE):
        if "lightgbm" in libraries_of(booster):
            from xaireport.models.trees import lightgbm_model, lightgbm_text

            text = lightgbm_text.parse(booster.booster_.model_to_string())
            inputs, _ = lightgbm_model.inputs_of(text, names, ModelSpec(), context)
            listed = [each.name for each in inputs if each.codes is not None]
            return dict(zip(listed, map(by_label, booster.booster_.pandas_categorical), strict=True))
        from xaireport.models.trees import xgboost_document, xgboost_model

        document = xgboost_document.parse(bytes(booster.get_booster().save_raw("ubj")))
        lists = {names[j]: xgboost_model.levels_of(each, names[j], context) for j, each in document.levels.items()}
        return {name: by_label(levels) for name, levels in lists.items() if levels}
    return {}


def as_fitted(column: pd.Series, known: Mapping[str, Any]) -> pd.Series:
    """The levels in the type that the encoder learnt. To it 1 and "1" differ, which a text file cannot tell."""
    positions, present = pd.factorize(column)
    own = [known.get(level_among(level_label(value), known), value) for value in present]
    if known and all(isinstance(value, str) for value in known.values()):
        own = list(map(level_label, own))
    if own == list(present):
        return column
    cells = pd.Series([*own, np.nan], dtype=object).to_numpy()[positions]
    if column.dtype == object and (gaps := positions < 0).any():
        cells[gaps] = column.to_numpy()[gaps]
        return pd.Series(cells, column.index, object)
    return pd.Series(cells, column.index).infer_objects()


def as_category(column: pd.Series, known: Mapping[str, Any]) -> pd.Series:
    """The column as a category of the learnt levels. Any other level is missing, as it is to a bare booster."""
    own = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else None
    if own is not None and list(by_label(own)) == list(known) and holds_only(own, known.values()):
        return column
    return pd.Series(as_known_levels(column, known, unseen=-1), column.index)


def tables_to_try(rows: pd.DataFrame, later: Mapping[str, LearntLevels]) -> Iterator[pd.DataFrame]:
    """The rows in two forms, for a booster behind transformers, which may either pass categories on or make them.

    In the first, numbered levels are categories, as XGBoost would silently take them for codes. In the second, text
    columns are categories too.
    """

    def cast(names: Iterable[str]) -> pd.DataFrame:
        levels = {name: later.get(name, {}) for name in names}
        # Levels that the booster lacks stay, as the steps before it may know them.
        wider = {name: known | by_label(rows[name].unique()) | known for name, known in levels.items()}
        return rows.assign(**{name: as_category(rows[name], known) for name, known in wider.items()})

    numbers = [name for name in later if name in rows and rows[name].dtype.kind in "iufb"]
    yield cast(numbers)
    yield cast([*numbers, *(name for name, column in rows.items() if pd.api.types.is_string_dtype(column.dtype))])
