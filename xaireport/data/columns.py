"""Samples whose features are other columns of the table, such as protected attributes or segments."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.features import Feature, Schema
from xaireport.data.sample import Sample
from xaireport.spec.data import DataSpec


def with_columns(samples: Sequence[Sample], names: Sequence[str], data: DataSpec | None = None) -> list[Sample]:
    """The samples with just these columns as their features, taken from the features or from `extra`.

    `data` says which of the extra ones hold levels, and in which order.
    """
    schema = samples[0].schema
    if tuple(names) == schema.names:
        return list(samples)

    def carried(name: str) -> Feature:
        rule = data.columns.get(name) if data else None
        levels = (rule.levels if rule else None) or ()
        categorical = bool(levels or (data and name in data.categorical))
        return Feature.of(name, pd.concat(each.extra[name] for each in samples), categorical).in_order(levels)

    features = Schema(tuple(schema[name] if name in schema.names else carried(name) for name in names))

    def column(sample: Sample, feature: Feature) -> FloatArray:
        name = feature.name
        return sample.column(name) if name in schema.names else feature.encode(sample.extra[name])

    return [replace(s, schema=features, X=np.column_stack([column(s, f) for f in features])) for s in samples]


def narrowed(sample: Sample, features: Sequence[str]) -> Sample:
    """The sample with only these of its features, in this order."""
    schema = Schema(tuple(sample.schema[name] for name in features))
    return replace(sample, schema=schema, X=sample.X.take(list(map(sample.schema.index, features)), axis=1))
