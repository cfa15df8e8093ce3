"""Ties the columns that have a `from` to their sources, and refuses those that do not follow from them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.derivation import Derivation, differ
from xaireport.data.features import Feature, Schema
from xaireport.data.layout import Layout
from xaireport.data.sample import Sample
from xaireport.errors import refuse_if_any
from xaireport.evidence.wording import counted, in_words
from xaireport.spec.data import DataSpec
from xaireport.spec.models import ModelSpec


def features_with_sources(
    data: DataSpec, features: tuple[str, ...], notes: list[str]
) -> tuple[tuple[str, ...], list[str]]:
    """The features and the notes on them, joined by the sources of those that are bands or groups."""
    sources = data.sources
    added = list(dict.fromkeys(sources[name] for name in features if sources.get(name, name) not in features))
    features = (*features, *added)
    unused = [
        f'data.columns.{name}.from: neither "{name}" nor "{source}" is a feature. List one of them in '
        'data.features, or remove "from".'
        for name, source in sources.items()
        if source not in features
    ]
    refuse_if_any(unused + taken_labels(data, features))
    note = f"The features also take in {in_words(added)}, from which others are made."
    return features, [*notes, *[note] * bool(added)]


def taken_labels(data: DataSpec, features: tuple[str, ...]) -> list[str]:
    """A problem for each label under which a document would show two features."""
    return [
        f'data.columns.{name}.label: "{label}" is the name of another feature. Choose another label.'
        for name, label in data.labels.items()
        if label in features and label not in data.labels
    ]


def with_sources(sample: Sample, frame: pd.DataFrame, layout: Layout, data: DataSpec) -> Sample:
    """The sample, whose schema knows how each feature with a `from` follows its source. `frame` holds its rows."""
    if not data.sources:
        return sample

    def encoded(name: str) -> tuple[Feature, FloatArray]:
        if name in sample.schema.names:
            return sample.schema[name], sample.column(name)
        feature = Feature.of(name, frame[name], name in layout.categorical)
        return feature, feature.encode(frame[name])

    refuse_if_any(
        f"data.columns.{name}.from: {problem}"
        for name, rule in data.columns.items()
        if rule.source
        for problem in why_no_function(*encoded(name), *encoded(rule.source), frame.index)
    )
    return replace(sample, schema=tied(sample.schema, sample.X, data.sources))


def tied(schema: Schema, X: FloatArray, sources: Mapping[str, str]) -> Schema:
    """The schema in which the features among `sources` follow their source as they do in the rows `X`."""

    def following(feature: Feature, column: FloatArray) -> Feature:
        if (source := sources.get(feature.name)) is None:
            return feature
        return replace(feature, derivation=Derivation.learnt(source, X[:, schema.index(source)], column))

    return Schema(tuple(map(following, schema, X.T)))


def own_features(model: ModelSpec, schema: Schema, data: DataSpec) -> tuple[str, ...]:
    """What a built-in model reads if it says nothing: each source once, and not its bands as well.

    A GLM keeps the bands where data.features lists only those. Trees also read the columns that are made from
    levels, such as a postcode's province and coordinates, as these let them treat thin levels alike.
    """
    listed = data.features or schema.names
    replaced = {source for source in schema.sources.values() if source not in listed and model.fit == "glm"}

    def is_read(name: str) -> bool:
        if (source := schema.sources.get(name)) is None:
            return name not in replaced
        return source in replaced or (model.fit not in ("glm", "gam") and schema[source].categorical)

    return tuple(filter(is_read, schema.names))


def why_no_function(
    feature: Feature, column: FloatArray, source: Feature, origin: FloatArray, rows: pd.Index
) -> Iterator[str]:
    """A message if the column is not bands or groups of the source. `rows` are the numbers that the user sees."""
    rule = Derivation.learnt(source.name, origin, column)
    start = f'"{feature.name}" is not bands or groups of "{source.name}".'
    if len(wrong := np.flatnonzero(differ(rule(origin), column))):
        later = wrong[0]
        first = np.argmin(differ(origin, origin[[later]]))
        yield (
            f"{start} Where {source.name} is {source.label(origin[later])}, it is {feature.label(column[first])} "
            f"in row {rows[first]} and {feature.label(column[later])} in row {rows[later]}. It is ambiguous for "
            f'{counted(len(pd.unique(origin[wrong])), "value")} of "{source.name}". Correct the rows, name the '
            'column that it was made from, or remove "from".'
        )
    elif not source.categorical and len(pd.unique(origin)) > len(origin) / 2 and not is_banding(rule, feature):
        # Where the source hardly repeats, any column at all is a function of it.
        yield (
            f"{start} Along {source.name} it changes {len(rule.cuts):,} times, back and forth. Name the column "
            'that it was made from, or remove "from".'
        )


def is_banding(rule: Derivation, feature: Feature) -> bool:
    """Whether the values keep to ranges of the source: levels to about one each, and numbers to one direction."""
    kinds = len(pd.unique(rule.values))
    if feature.categorical or kinds <= 50:
        return len(rule.values) <= 2 * kinds
    steps = np.diff(rule.values[~np.isnan(rule.values)])
    return bool((steps >= 0).all() or (steps <= 0).all())
