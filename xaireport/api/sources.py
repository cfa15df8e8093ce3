"""The Explainer's features that are bands or groups of others."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.derivation import differ
from xaireport.data.features import Schema
from xaireport.data.sample import Sample
from xaireport.data.sources import tied, why_no_function
from xaireport.errors import InputError, refuse_if_any
from xaireport.spec.columns import ColumnSpec, first_sources


def checked_sources(sources: Mapping[str, str] | None, features: tuple[str, ...]) -> dict[str, str]:
    """For each feature that is made from another column, the column at the start of its chain."""
    try:
        rules = {
            str(name): ColumnSpec.model_validate({"from": str(each)}) for name, each in dict(sources or {}).items()
        }
        first = first_sources(rules)
    except (TypeError, ValueError) as error:
        raise InputError('sources must lead from each band to its source, as {"age_band": "age"} does.') from error
    links = {rule.source for rule in rules.values()}
    refuse_if_any(
        f'sources: "{name}" is not a feature. Remove it, or list it in features=.'
        for name in first
        if name not in features and name not in links
    )
    return {name: source for name, source in first.items() if name in features}


def following(sample: Sample, sources: Mapping[str, str]) -> Sample:
    """The sample, whose schema knows how each band follows its source."""
    schema, rows = sample.schema, pd.RangeIndex(len(sample))
    refuse_if_any(
        f"sources: {problem}"
        for name, source in sources.items()
        for problem in why_no_function(
            schema[name], sample.column(name), schema[source], sample.column(source), rows
        )
    )
    return replace(sample, schema=tied(schema, sample.X, sources)) if sources else sample


def with_bands(own: Schema, schema: Schema, table: pd.DataFrame, X: FloatArray) -> tuple[pd.DataFrame, FloatArray]:
    """Further rows, encoded as `X` by the factors in `schema`, as a table and a matrix with the bands of `own`."""
    if not own.sources:
        return table, X
    wide = own.follow(X.take([schema.index(own.source_of(name)) for name in own.names], axis=1))
    bands = {}
    for name, source in own.sources.items():
        band, codes = own[name], wide[:, own.index(name)]
        if own[source].categorical and (X[:, schema.index(source)] >= len(own[source].levels)).any():
            raise InputError(
                f'The rows hold a level of "{source}" whose "{name}" is not known. Make the Explainer on a table '
                "that has that level."
            )
        if name in table and len(
            wrong := np.flatnonzero(differ(band.including(table[name]).encode(table[name]), codes))
        ):
            raise InputError(
                f'In row {table.index[wrong[0]]}, "{name}" is not {band.label(codes[wrong[0]])}, which the '
                f'Explainer\'s table gives to that "{source}". Correct it, or drop "{name}" to have it follow.'
            )
        bands[name] = pd.Series(band.restore(codes)).set_axis(table.index)
    return table.assign(**bands), wide
