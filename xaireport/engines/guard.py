"""The guard: what is audited must predict as the user's model does on the user's untouched rows.

One side has gone through our typing, encoding and adapters. The other is the model's own call on rows that went
through none of them, so the two cannot share a mistake.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from xaireport.arrays import BoolArray, FloatArray
from xaireport.data.features import Schema, level_codes
from xaireport.data.originals import differing
from xaireport.data.probes import Probes
from xaireport.data.sample import Sample
from xaireport.engines.base import Engine
from xaireport.engines.choice import engine_for, require_features
from xaireport.engines.readings import ColumnNames, agree, require_known_units, untouched_columns, with_fitted_gaps
from xaireport.errors import InputError, raise_if_fatal
from xaireport.evidence.wording import counted
from xaireport.models.base import Model
from xaireport.models.product import ProductModel

_BLAME_ROWS = 20

Call = Callable[[pd.DataFrame], FloatArray]


def guarded_engine(model: Model, sample: Sample, probes: Probes, name: str = "model") -> Engine:
    """The model's engine, whose schema restores each column as the model takes it.

    Raises InputError, naming the column, if its predictions are not the model's own.
    """
    require_features(model, sample)
    parts = _parts(model)
    untouched: ColumnNames = frozenset()
    for part in parts:
        if part.takes_original_types:
            untouched |= untouched_columns(part, probes)
            probes = with_fitted_gaps(part, probes, untouched)
            require_known_units(part, probes, untouched)
    schema = sample.schema.with_originals({each: probes.originals[each] for each in untouched})
    engine = engine_for(model, replace(sample, schema=schema), name, probes.X)
    for part in parts if len(probes.X) else ():
        _require_own_predictions(Engine(part, schema), probes, untouched)
    return engine


def guard_rows(engine: Engine, table: pd.DataFrame, X: FloatArray) -> None:
    """The guard for further rows, encoded as `X`: refuses those whose encoding would change their prediction.

    Only columns in the audited table's dtype are compared. Any other is converted to that dtype.
    """
    lost, own = np.zeros(len(X), np.bool_), {}
    for feature, encoded in zip(engine.schema, X.T, strict=True):
        original = feature.original
        if original and original.may_lose_cells and (column := table[feature.name]).dtype == original.dtype:
            lost |= differing(column, feature.restore(encoded))
            own[feature.name] = column
    if lost.any():
        restored = engine.schema.restore(X[lost]).set_axis(table.index[lost])
        probes = Probes(X[lost], restored, restored.assign(**{name: own[name][lost] for name in own}), {})
        for part in _parts(engine.model):
            _require_own_predictions(Engine(part, engine.schema), probes, frozenset(own))


def _parts(model: Model) -> tuple[Model, ...]:
    return model.factors if isinstance(model, ProductModel) else (model,)


def _require_own_predictions(plain: Engine, probes: Probes, untouched: ColumnNames) -> None:
    ours = plain.predict(probes.X, "response")
    for call, table, rows in _own_calls(plain, probes, untouched):
        try:
            own = call(table[rows])
        except Exception as error:
            raise_if_fatal(error)
            # A library may take no such table, as LightGBM takes no text. Then it has no answer of its own.
            continue
        if not (same := agree(ours[rows], own)).all():
            raise _refusal(plain, call, probes.X[rows], table[rows], own, same)


def _own_calls(
    plain: Engine, probes: Probes, untouched: ColumnNames
) -> Iterator[tuple[Call, pd.DataFrame, BoolArray]]:
    """Each way to call the model, with its table and the rows for which its answer counts."""
    model = plain.model
    table = probes.mixed(untouched if model.takes_original_types else frozenset())
    yield model.predict, table, np.ones(len(table), np.bool_)

    def by_library(rows: pd.DataFrame) -> FloatArray:
        if (own := model.own_call(rows)) is None:
            raise NotImplementedError
        return model.link.inverse(np.asarray(own, dtype=np.float64))

    if not model.takes_original_types:
        table = probes.mixed(frozenset(probes.typed) - probes.from_text)
    # Libraries fail on a level that they have not seen, or score it as its neighbour; we state a policy instead.
    yield by_library, table, _with_seen_levels(model, plain.schema, probes.X)


def _with_seen_levels(model: Model, schema: Schema, X: FloatArray) -> BoolArray:
    """The rows that hold only levels that the model was fitted on, or missing values."""
    seen = np.ones(len(X), np.bool_)
    for name, levels in model.training_levels().items():
        if name in schema.names and schema[name].categorical:
            fitted = np.append(schema[name].among(levels), True)
            # If no level is known, the list may well be spelled in another way.
            seen &= ~fitted[:-1].any() | fitted[level_codes(X[:, schema.index(name)])]
    return seen


def _refusal(
    plain: Engine, call: Call, X: FloatArray, table: pd.DataFrame, own: FloatArray, same: BoolArray
) -> InputError:
    name, row = _column_at_fault(plain, call, X, table, same), int(np.argmin(same))
    column, ours = table[name], plain.predict(X[[row]], "response")[0]
    return InputError(
        f'"{name}" does not reach the model as the table has it. In {(~same).sum():,} of '
        f"{counted(len(same), 'check row')} the prediction differs from the model's own: row {table.index[row]} "
        f"would get {ours:.6g}, not {own[row]:.6g}. {_remedy(plain, name, column, X[:, plain.schema.index(name)])}"
    )


def _remedy(plain: Engine, name: str, column: pd.Series, encoded: FloatArray) -> str:
    feature = plain.schema[name]
    if feature.original is None or not (lost := differing(column, feature.restore(encoded))).any():
        return (
            f"Store the column, which is {column.dtype}, in the type that it had at fitting, or pass a function "
            "that calls the model."
        )
    pair = (column[lost].tolist()[0], pd.Series(feature.restore(encoded))[lost].tolist()[0])
    cure = "Write them in one way" if feature.categorical or pd.isna(pair[0]) else "List the column as categorical"
    return f"The model tells {pair[0]!r} from {pair[1]!r}, which are one value here. {cure}."


def _column_at_fault(plain: Engine, call: Call, X: FloatArray, table: pd.DataFrame, same: BoolArray) -> str:
    """The column that most often closes the gap, or else changes it most, when it is taken from another row."""
    rows = np.resize(np.flatnonzero(~same), _BLAME_ROWS)
    donors = np.resize(np.flatnonzero(same) if same.any() else np.arange(len(X))[::-1], _BLAME_ROWS)
    gap = plain.predict(X[rows], "response") - call(table.take(rows))
    scores = {}
    for name in plain.model.features or plain.schema.names:
        hybrid, position = X[rows], plain.schema.index(name)
        hybrid[:, position] = X[donors, position]
        swapped = table.take(rows).reset_index(drop=True)
        swapped[name] = table[name].take(donors).reset_index(drop=True)
        ours, own = plain.predict(hybrid, "response"), call(swapped)
        scores[name] = (agree(ours, own).sum(), np.nansum(np.abs(ours - own - gap)))
    return max(scores, key=scores.__getitem__)
