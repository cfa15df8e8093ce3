"""The shift in SHAP importance, measured against one frozen background."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from xaireport import budgets
from xaireport.analysis.attribution.population import population_of
from xaireport.analysis.attribution.shap import budget, shap_values
from xaireport.analysis.uncertainty.buckets import TAIL, mean_by_group
from xaireport.arrays import FloatArray
from xaireport.data.columns import narrowed
from xaireport.data.derivation import differ
from xaireport.data.features import Schema
from xaireport.data.originals import Original
from xaireport.data.sample import Sample
from xaireport.data.sources import tied
from xaireport.engines.base import Engine
from xaireport.engines.sourced import by_factor
from xaireport.errors import NotRun
from xaireport.evidence.baseline import Baseline, MeanShap, ShapBaseline
from xaireport.evidence.monitoring import ImportanceShift
from xaireport.randomness import generator

_MARKERS: dict[Literal["None", "NA"], object] = {"None": None, "NA": pd.NA}


def freeze_importance(engine: Engine, sample: Sample, seed: int) -> ShapBaseline:
    """The background, the model's predictions for it and, if they exist, the sample's mean |SHAP| against it."""
    rng, size = generator(seed, "baseline"), budget(engine, sample)
    count = min(size.background_rows, budgets.MONITORING_BACKGROUND_ROWS)
    rows = min(size.rows, budgets.MONITORING_SHAP_ROWS)
    drawn = sample.at_most(10 * budgets.MONITORING_SHAP_ROWS, rng)
    X = np.column_stack([rng.permutation(each.evenly(count)) for each in population_of(drawn)])
    drawn.schema.follow(X)
    try:
        importance = mean_shap(engine, drawn.at_most(rows, rng), X, size.samples, seed)
    except NotRun:
        importance = None
    return ShapBaseline(
        model=engine.name,
        background=tuple(tuple(None if np.isnan(value) else value for value in column) for column in X.T),
        predicted=tuple(engine.predict(X, "response").tolist()),
        rows=rows,
        samples=size.samples,
        importance=importance,
        gap_markers={
            name: key
            for name, original in engine.schema.originals.items()
            for key, marker in _MARKERS.items()
            if original.gap is marker
        },
    )


def mean_shap(engine: Engine, sample: Sample, background: FloatArray, samples: int, seed: int) -> MeanShap:
    count = len(background)
    rows = replace(sample.take(np.zeros(count, dtype=np.int64)), X=background, weight=np.ones(count))
    rows, own = (narrowed(each, sample.schema.factors) for each in (rows, sample))
    values = shap_values(
        by_factor(engine), own.X, rows, generator(seed, "baseline", "shap"), samples=samples
    ).values
    means = [mean_by_group(sample, np.abs(column)) for column in values.T]
    if means[0].std_error is None:
        raise NotRun("The rows are too few to measure importance on.")
    return MeanShap(
        rows=len(sample),
        values=tuple(each.value for each in means),
        std_errors=tuple(each.std_error for each in means),
    )


def background_in(schema: Schema, baseline: Baseline, frozen: ShapBaseline) -> tuple[Schema, FloatArray]:
    """The period's schema with the background's levels added, and the background in its codes."""
    features, columns = [], []
    for feature, column, stored in zip(schema, baseline.features, frozen.background, strict=True):
        encoded = np.array(stored, dtype=np.float64)
        if feature.categorical:
            levels = pd.Series(
                [None if code is None else column.levels[int(code)] for code in stored], dtype=object
            )
            feature = feature.including(levels)
            encoded = feature.encode(levels)
        features.append(feature)
        columns.append(encoded)
    return Schema(tuple(features)), np.column_stack(columns)


def with_originals(schema: Schema, X: FloatArray, columns: pd.DataFrame, frozen: ShapBaseline) -> Schema:
    """The schema that turns `X` back into `columns` as they came, for a model that runs its own code.

    Where these rows have no missing value to learn from, it is written as it was in the audit: None or NA.
    """
    originals = {}
    for name, column in columns.items():
        original = Original.of(column, X[:, schema.index(name)], schema[name].kind)
        unmarked = name in frozen.gap_markers and column.notna().all()
        originals[name] = original.with_gap(_MARKERS[frozen.gap_markers[name]]) if unmarked else original
    return schema.with_originals(originals)


def with_bands(schema: Schema, X: FloatArray, background: FloatArray, sources: Mapping[str, str]) -> Schema:
    """The schema in which bands follow their sources, as they do in the period's rows and the frozen ones alike."""
    both = np.concatenate([background, X])
    schema = tied(schema, both, sources)
    for column in np.flatnonzero(differ(schema.follow(both.copy()), both).any(axis=0)):
        name = schema.names[column]
        raise NotRun(f'"{name}" no longer follows from "{sources[name]}" as it did in the audit.')
    return schema


def importance_shift(
    engine: Engine, sample: Sample, background: FloatArray, frozen: ShapBaseline, seed: int
) -> ImportanceShift:
    """Each feature's mean |SHAP| now and in the audit, against the same background.

    A change is beyond noise if its interval, widened for the number of features, excludes 0.
    """
    if (before := frozen.importance) is None:
        raise NotRun("The audit could not compute SHAP values for this model.")
    after = mean_shap(engine, sample, background, frozen.samples, seed)
    errors = np.hypot(before.std_errors, after.std_errors)
    change = np.abs(np.subtract(after.values, before.values))
    beyond_noise = change > -ndtri(TAIL / len(errors)) * errors + 1e-9 * max(before.values)
    columns = {"before": before.values, "after": after.values, "std_error": errors, "beyond_noise": beyond_noise}
    table = pd.DataFrame({"feature": sample.schema.factors, **columns})
    table = table.iloc[np.argsort(-np.maximum(before.values, after.values), kind="stable")]
    return ImportanceShift(model=frozen.model, rows_before=before.rows, rows_after=after.rows, table=table)
