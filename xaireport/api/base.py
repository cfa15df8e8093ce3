"""The Explainer's state, and how it draws from its own rows and encodes further ones."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from xaireport.analysis.feature_effects.effects import units_of
from xaireport.api.arguments import MaxRows, RowsLike, as_frame, checked_scale, row_limit
from xaireport.api.sources import with_bands
from xaireport.arrays import FloatArray, as_floats
from xaireport.data.conversion import convert
from xaireport.data.features import Schema, require_columns
from xaireport.data.sample import Sample, Scored
from xaireport.data.source import frame_source
from xaireport.engines.base import Engine, Task
from xaireport.engines.choice import engine_for
from xaireport.engines.guard import guard_rows
from xaireport.engines.sourced import by_factor
from xaireport.errors import InputError, refuse_if_any
from xaireport.evidence.effects import Units
from xaireport.evidence.inputs import Outcome
from xaireport.evidence.wording import counted
from xaireport.models.base import Model
from xaireport.pipeline.model_facts import unseen_levels
from xaireport.randomness import generator


class ExplainerBase:
    """The model's engine and the encoded table, which every group of the Explainer's methods works on.

    Both are over the factors. Their `_banded` twins also have the features that are bands or groups of those.
    """

    engine: Engine
    sample: Sample
    _banded_engine: Engine
    _banded: Sample
    outcome: Outcome
    seed: int

    @property
    def name(self) -> str:
        """The model's label in tables and figures."""
        return self.engine.name

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the features, in order."""
        return self.sample.schema.names

    def _rng(self, *names: str) -> np.random.Generator:
        return generator(self.seed, *names)

    def _units(self, scale: str) -> Units:
        return units_of(self.engine, checked_scale(scale), self.outcome)

    @cached_property
    def _scored(self) -> Scored:
        return self._score(self.engine, self.sample)

    def _score(self, engine: Engine, sample: Sample) -> Scored:
        predicted = engine.predict(sample.X, "response")
        if count := int((~np.isfinite(predicted)).sum()):
            raise InputError(
                f"The model gives no finite prediction for {count:,} of {len(sample):,} rows. Check those rows for "
                "missing values or levels that it cannot take."
            )
        return Scored(self.name, sample, predicted)

    def _subsample(self, max_rows: MaxRows, task: Task, affordable: int | None = None) -> Sample:
        """The table's rows, or a draw of them that depends on the seed and the task alone."""
        limit = row_limit(max_rows, affordable or self.engine.affordable_rows(task))
        return self.sample.at_most(limit, self._rng(task))

    def _encode_all(self, tables: Sequence[pd.DataFrame]) -> tuple[Engine, list[FloatArray]]:
        """Each table as a matrix, with an engine that knows all their levels.

        New levels get codes after the known ones, so that engine can also score the Explainer's own rows.
        """
        schema, tables = self.sample.schema, [table.rename(columns=str) for table in tables]
        matrices = []
        for table in tables:
            typed = _typed(table, schema)
            schema = schema.including(typed)
            matrices.append(schema.encode(typed))
            schema = schema.with_cells_of(table, matrices[-1])
        engine, banded, own = self.engine, self._banded_engine, self._banded.schema
        whole = [with_bands(own, schema, table, X) for table, X in zip(tables, matrices, strict=True)]
        if schema is not self.sample.schema:
            wider = Schema(tuple(each if each.name in own.sources else schema[each.name] for each in own))
            rows = self._unlabelled(np.concatenate([X for _, X in whole]), wider)
            engine = by_factor(banded := engine_for(engine.model, rows, self.name))
            warn_of_unseen_levels(engine.model, rows)
        for table, X in whole:
            guard_rows(banded, table, X)
        return engine, matrices

    def _samples_of(self, tables: Mapping[str, pd.DataFrame]) -> tuple[Engine, dict[str, Sample]]:
        """The tables as samples, under their arguments' names. They take the weight column if they have it."""
        engine, matrices = self._encode_all(list(tables.values()))
        return engine, {
            name: replace(self._unlabelled(X, engine.schema), weight=self._weights(name, table))
            for (name, table), X in zip(tables.items(), matrices, strict=True)
        }

    def _weights(self, argument: str, table: pd.DataFrame) -> FloatArray:
        if not len(table):
            raise InputError(f"{argument} is an empty table. Give at least one row.")
        column = self.outcome.weight
        if column not in table:
            return np.ones(len(table))
        weight = as_floats(pd.to_numeric(table[column], errors="coerce"))
        if not (np.isfinite(weight).all() and (weight >= 0).all() and weight.any()):
            raise InputError(
                f'In {argument}, "{column}" has missing or negative weights, or only zeros. Correct them, or drop '
                "the column for equal weights."
            )
        return weight

    def _encode_one(self, row: RowsLike) -> tuple[Engine, FloatArray]:
        """As `_encode_all`, for exactly one row."""
        engine, (X,) = self._encode_all([as_frame(row)])
        if len(X) != 1:
            raise InputError(f"One row is explained at a time, and {len(X):,} were given. Pass rows.iloc[0].")
        return engine, X

    def _unlabelled(self, X: FloatArray, schema: Schema) -> Sample:
        """Encoded rows as a sample of equal weights and no outcomes."""
        rows = len(X)
        groups = np.arange(rows, dtype=np.uint64)
        return Sample("rows", schema, self.sample.family, X, np.full(rows, np.nan), np.ones(rows), groups)


def _typed(table: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """The features, typed as those of the Explainer's own table were."""
    require_columns(table, schema.names)
    dtypes = table.dtypes[list(schema.names)]
    if all(each in ("str", "category") or (isinstance(each, np.dtype) and each.kind in "biufM") for each in dtypes):
        return table
    levels = [feature.name for feature in schema if feature.categorical]
    converted = convert(table[list(schema.names)].reset_index(drop=True), frame_source(table), categorical=levels)
    refuse_if_any(converted.problems)
    return converted.frame


def warn_of_unseen_levels(model: Model, sample: Sample) -> None:
    """Warns of levels that the model was not fitted on. An audit reports them as a finding instead."""
    if unseen := unseen_levels(model.training_levels(), sample):
        found = "; ".join(f'"{each.level}" of "{each.feature}" ({counted(each.rows, "row")})' for each in unseen)
        message = f"The model was not fitted on {found}. They are scored {model.unseen_policy()}."
        warnings.warn(message, stacklevel=3)
