"""Builds an audit's dataset from its settings: gives every column its role, validates, and splits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from xaireport.arrays import IntArray
from xaireport.data import splitting
from xaireport.data.columns import narrowed
from xaireport.data.features import Feature, Schema
from xaireport.data.grading import Grading
from xaireport.data.hashing import frame_digest
from xaireport.data.layout import Layout
from xaireport.data.left_out import LeftOut, left_out
from xaireport.data.parsing import folded
from xaireport.data.preparation import Checked, check_rows, encode
from xaireport.data.probes import Probes, probes_of
from xaireport.data.sample import Sample
from xaireport.data.screening import giveaways, looks_like_id
from xaireport.data.source import Source
from xaireport.data.sources import features_with_sources, with_sources
from xaireport.errors import InputError, listing, refuse_if_any
from xaireport.evidence.inputs import DataSummary, Outcome, SplitSummary
from xaireport.evidence.wording import in_words
from xaireport.spec.audit import Spec

MIN_ROWS = 20


@dataclass(frozen=True)
class Needs:
    """What the fitted models ask of the table.

    `features` are the columns that they read, and `complete` says that every model names its own. `categorical`,
    `numeric`, `levels` and `gapped` are as in `Layout`. `any_model` says that some model arrives fitted, and
    `original_types` that one runs its own code. `verbatim` tells whether such code reads a column for which it
    lists no levels.
    `grading` is the master scale that the columns of grades must fit.
    `points` are the columns of scores that hold points.
    """

    features: tuple[str, ...] = ()
    complete: bool = False
    categorical: frozenset[str] = frozenset()
    numeric: frozenset[str] = frozenset()
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    gapped: frozenset[str] = frozenset()
    any_model: bool = False
    original_types: bool = False
    grading: Grading | None = None
    verbatim: Callable[[str], bool] = lambda name: False
    points: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Dataset:
    """`train` is None when every row is held out. `further` are held out too, but no model is chosen on them.

    `whole` holds the rows of all samples in the table's order, and `membership` gives each one's sample: 0 for
    train, 1 for test, and so on through `further`. `probes` are some rows as they came, if a model arrives fitted.
    """

    whole: Sample
    train: Sample | None
    test: Sample
    summary: DataSummary
    split: SplitSummary
    probes: Probes | None
    further: tuple[Sample, ...]
    membership: IntArray
    left_out: LeftOut
    bands: tuple[Feature, ...] = ()

    @property
    def samples(self) -> list[Sample]:
        """Train, if there is one, test and the further samples."""
        return [sample for sample in (self.train, self.test, *self.further) if sample is not None]

    def with_schema(self, schema: Schema) -> "Dataset":
        """The same rows under a schema of the same codes."""
        return self._each(partial(replace, schema=schema))

    def with_weights_judged(self) -> "Dataset":
        """The same rows, with `weights_tell` set on each sample. The whole's tell if any sample's do."""
        throughout = self.whole.class_weights.tell
        judged = self._each(lambda each: replace(each, weights_tell=throughout or each.class_weights.tell))
        anywhere = any(each.weights_tell for each in judged.samples)
        return replace(judged, whole=replace(judged.whole, weights_tell=anywhere))

    @cached_property
    def of_factors(self) -> "Dataset":
        """The same rows without the features that are bands or groups of others, which `bands` then holds."""
        schema = self.whole.schema
        bands = tuple(schema[name] for name in schema.sources)
        return replace(self._each(partial(narrowed, features=schema.factors)), bands=bands)

    def _each(self, change: Callable[[Sample], Sample]) -> "Dataset":
        train, further = self.train and change(self.train), tuple(map(change, self.further))
        return replace(self, whole=change(self.whole), test=change(self.test), train=train, further=further)


def score_columns(spec: Spec) -> tuple[str, ...]:
    """The columns that hold a model's predictions, its production scores or its claim counts."""
    named = (
        column for model in spec.models.values() for column in (model.predictions, model.production, model.claims)
    )
    return tuple(dict.fromkeys(filter(None, named)))


def columns_with_a_role(spec: Spec) -> list[str]:
    """The columns that the settings use for something, so that they are not taken for features."""
    data, split = spec.data, spec.split
    named = (data.target, data.weight, data.exposure, data.id, *split.group, split.column, spec.vintage, split.time)
    return [*filter(None, (*named, data.premium)), *score_columns(spec), *data.protected, *spec.grades.columns]


def layout_of(spec: Spec, source: Source, outcome: Outcome, needs: Needs) -> tuple[Layout, list[str]]:
    """The columns' roles, and a sentence if the features were inferred."""
    data, split = spec.data, spec.split
    features, inferred = features_with_sources(data, *_features(spec, source, needs))
    forbidden = {folded(name) for name in filter(None, (data.target, split.column))}
    if misused := [name for name in features if folded(name) in forbidden]:
        raise InputError(f"{listing(misused)} cannot be a feature as well as the target or the split. Remove it.")
    if outcome.weight and folded(outcome.weight) == folded(data.target):
        raise InputError(f'"{data.target}" cannot be both the target and its weight. Name another column.')
    extra = (*data.protected, *spec.analysis.segments, *filter(None, (split.column, split.time, spec.vintage)))
    extra += tuple(name for name in data.sources if name not in features)
    with_listed_levels = {name for name, rule in data.columns.items() if rule.levels}
    layout = Layout(
        outcome=outcome,
        features=features,
        categorical=frozenset(data.categorical) | needs.categorical,
        numeric=needs.numeric,
        levels=needs.levels,
        gapped=needs.gapped,
        verbatim=frozenset(filter(needs.verbatim, features)) - with_listed_levels,
        group=split.group,
        id=data.id,
        extra=extra,
        scores=score_columns(spec),
        premium=data.premium,
        coordinates=(data.coordinates.longitude, data.coordinates.latitude) if data.coordinates else (),
        points=needs.points,
        rules=data.columns,
    ).with_grades(spec.grades, needs.grading)
    _require_one_spelling(source.positions([*layout.columns, *data.categorical]))
    return layout, inferred


def _require_one_spelling(positions: Mapping[str, int]) -> None:
    """Refuses settings that call one column by two names: a rule or a protection would then miss the feature."""
    first: dict[int, str] = {}
    refuse_if_any(
        f'One column is called both "{first[position]}" and "{name}". Spell it "{first[position]}" throughout.'
        for name, position in positions.items()
        if first.setdefault(position, name) != name
    )


def _features(spec: Spec, source: Source, needs: Needs) -> tuple[tuple[str, ...], list[str]]:
    if (listed := spec.data.features) is not None:
        known = {*listed, *(spec.data.sources.get(name) for name in listed)}
        if absent := [name for name in needs.features if name not in known]:
            raise InputError(f"A model reads {listing(absent)}, which data.features does not list. Add them.")
        return tuple(dict.fromkeys(listed)), []
    if needs.complete:
        note = f"The features are those that the fitted models read: {in_words(needs.features, 12)}."
        return needs.features, [note]
    taken = set(map(folded, (*columns_with_a_role(spec), *needs.features)))
    # A column that the settings mention keeps their spelling, whatever this export has made of it.
    mentioned = source.positions([*spec.data.categorical, *spec.data.columns, *spec.analysis.segments])
    spelled = {position: name for name, position in mentioned.items()}
    others = (spelled.get(position, name) for position, name in enumerate(source.header))
    features = (*needs.features, *dict.fromkeys(name for name in others if name and folded(name) not in taken))
    if not features and spec.grades.column:
        return (spec.grades.column,), [f'The only feature is "{spec.grades.column}", as no other column is left.']
    if not features:
        raise InputError(f"{source.name} has no column left to be a feature. Add the model's inputs to it.")
    return features, [f"The features are all columns without another role: {in_words(features, 12)}."]


def dataset_from(
    spec: Spec, source: Source, outcome: Outcome, needs: Needs, inferred: Sequence[str], declared: bool
) -> Dataset:
    """The audit's rows: validated, encoded, grouped and split.

    `inferred` holds the sentences on what was inferred before. `declared` says that the audited model was fitted
    elsewhere, so that the split is the user's word.
    """
    layout, about_features = layout_of(spec, source, outcome, needs)
    checked = check_rows(source, layout)
    frame, split, notes = checked.frame, spec.split, [*inferred, *about_features, *checked.notes]
    if len(frame) < MIN_ROWS:
        after = " after data.filter" * bool(source.filter)
        raise InputError(
            f"{source.name} has {len(frame)} usable rows{after}, and an audit needs at least {MIN_ROWS}."
        )
    guessed = [name for name in layout.features if spec.data.features is None and name not in needs.features]
    _refuse_guess([name for name in guessed if looks_like_id(name, frame[name])], "looks like an identifier")
    whole = with_sources(encode(frame, layout, "all"), frame, layout, spec.data)
    if not np.ptp(whole.y):
        raise InputError(f'The target "{outcome.target}" is the same in every row, so there is nothing to predict.')
    if guessed:
        _refuse_guess([name for name in giveaways(whole) if name in guessed], "gives the target away")

    group = in_words(split.group) or None
    if not group and (found := splitting.inferred_groups(whole, layout.id, split.method == "drawn")):
        whole, group, notes = replace(whole, group=found[0]), found[1], [*notes, found[2]]
    membership, description = splitting.membership_of(whole, frame, split, spec.report.seed)
    if not group and split.method != "drawn":
        whole = splitting.separately_numbered(whole, membership)
    if split.method == "drawn" and split.test is None:
        notes.append("No split was given, so one was drawn.")
    train, test, further = splitting.samples_of(whole, membership, split, description)
    if train is None and split.time:
        raise InputError(f"{description} That leaves no training rows. Give a later split.test_from.")
    summary = _summary(source, layout, checked, whole, notes)
    split_summary = splitting.summarise(whole, membership, split, description, group, declared)
    probes = None
    if needs.any_model:
        probes = probes_of(whole, frame, checked.loaded, source, layout, needs.original_types)
    taken_off = left_out(checked.filtered, whole, outcome)
    return Dataset(whole, train, test, summary, split_summary, probes, further, membership, taken_off)


def _refuse_guess(names: list[str], reason: str) -> None:
    remedy = "List the features as data.features; xaireport init proposes a list."
    refuse_if_any(f'The column "{name}" would be a feature, but it {reason}. {remedy}' for name in names)


def _summary(source: Source, layout: Layout, checked: Checked, whole: Sample, notes: list[str]) -> DataSummary:
    demands: dict[str, list[str]] = {}
    for rule in checked.rules:
        if rule.demand != "finite" or rule.column not in layout.features:
            demands.setdefault(rule.column, []).append(rule.demand)
    rules = [(name, ", ".join(each), "met") for name, each in demands.items()]
    return DataSummary(
        source=source.name,
        digest=source.file_digest() if source.file_digest else frame_digest(checked.frame),
        read_as=source.read_as,
        outcome=layout.outcome,
        features=layout.features,
        rows_read=checked.rows_read,
        exclusions=checked.exclusions,
        total_weight=whole.total_weight,
        total_outcome=float(np.sum(whole.y * whole.weight)),
        id_column=layout.id,
        repeated_id_rows=int(checked.frame[layout.id].dropna().duplicated().sum()) if layout.id else 0,
        rules=pd.DataFrame(rules, columns=["column", "rule", "result"]),
        inferred=tuple(notes),
        verbatim=tuple(
            name
            for name in layout.features
            if name in layout.verbatim and (source.needs_parsing or source.labels_of([name]))
        ),
    )
