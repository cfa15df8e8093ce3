"""From a table's stored columns to a validated sample. All rows come in through here, in audits and monitoring."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api import types

from xaireport import limits
from xaireport.arrays import as_floats
from xaireport.data import validation
from xaireport.data.capping import LOSS, as_losses, capped
from xaireport.data.conversion import convert
from xaireport.data.features import Schema
from xaireport.data.hashing import combine, feature_hashes, key_hashes, made_distinct
from xaireport.data.layout import Layout
from xaireport.data.outcomes import events, settle_outcome
from xaireport.data.probes import Probes, probes_of
from xaireport.data.sample import Sample
from xaireport.data.source import Source, first_rows, frame_source
from xaireport.data.value_labels import labelled, labelled_for
from xaireport.errors import InputError, refuse_if_any
from xaireport.evidence.inputs import Exclusion, Outcome
from xaireport.evidence.wording import counted
from xaireport.spec.audit import parse_spec
from xaireport.spec.data import DataSpec


@dataclass(frozen=True)
class Checked:
    """The typed rows that are used, indexed by their row numbers, and what was done to get them.

    `loaded` holds features as the source has them, in all of its rows; of a text file, only the verbatim ones.
    Verbatim columns with value labels are there as their codes. `filtered` holds the rows that the source's filter
    left out, typed and not validated.
    """

    frame: pd.DataFrame
    loaded: pd.DataFrame
    rows_read: int
    exclusions: tuple[Exclusion, ...]
    rules: tuple[validation.ColumnRule, ...]
    notes: tuple[str, ...]
    filtered: pd.DataFrame


def outcome_of(source: Source, data: DataSpec) -> tuple[Outcome, list[str]]:
    """What is predicted, and a sentence for what was inferred. It reads the target only if something is open."""
    if data.family not in (None, "binomial"):
        return settle_outcome(data, pd.DataFrame())
    loaded = source.load([*filter(None, (data.target, data.exposure, data.weight)), *source.filter_columns])
    converted = convert(labelled(loaded, source, data), source)
    refuse_if_any(converted.problems)
    frame = converted.frame[source.filter.holds(converted.frame)] if source.filter else converted.frame
    if source.filter and not len(frame):
        raise InputError(f"data.filter leaves none of the rows of {source.name}. Check the condition.")
    return settle_outcome(data, frame)


def check_rows(source: Source, layout: Layout) -> Checked:
    """Loads, types and validates the layout's columns, and reports all problems at once.

    Rows that fail the filter, and those of weight zero, are left out before the rules apply, and counted.
    """
    limits.require_within(len(layout.features), limits.FEATURES, "The audit", "features", "List fewer.")
    stored = source.load([*layout.columns, *source.filter_columns])
    loaded = labelled_for(stored, source, layout)
    converted = convert(loaded, source, layout)
    loaded = loaded[[name for name in layout.features if name in layout.verbatim or not source.needs_parsing]]
    loaded = loaded.assign(**{name: stored[name] for name in source.labels_of(loaded) if name in layout.verbatim})
    frame, problems = converted.frame, converted.problems
    rows_read, target, weight = len(frame), layout.target, layout.outcome.weight
    if source.needs_parsing:
        problems += validation.total_row(frame, layout, source.name)
    exclusions, filtered = [], frame.iloc[:0]
    if source.filter:
        # A column that could not be read is not in the frame.
        refuse_if_any(problems)
        kept = source.filter.holds(frame)
        frame, filtered = frame[kept], frame[~kept]
        exclusions.append(source.filter.exclusion(len(filtered)))
    if target in frame and layout.outcome.is_binary:
        try:
            frame = frame.assign(**{str(target): events(frame[target], layout.outcome)})
        except InputError as error:
            frame, problems = frame.drop(columns=target), [*problems, *error.problems]
    for name in (target, weight, layout.premium, *layout.scores):
        if name in frame and not types.is_numeric_dtype(frame[name]):
            problems.append(
                f'{source.name}: column "{name}" holds dates, where numbers are needed. Check its role.'
            )
            frame = frame.drop(columns=name)
    if weight in frame and (weightless := (frame[weight] == 0).fillna(False)).any():
        has_totals = layout.outcome.is_exposure and target in frame
        if has_totals and len(rows := frame.index[weightless & (frame[target].fillna(0) != 0)]):
            problems.append(
                f'{source.name}: column "{weight}" is zero in {counted(len(rows), "row")} where "{target}" is not '
                f"({first_rows(rows)}), so no rate exists. Give those rows their exposure, or remove them."
            )
        exclusions.append(Exclusion(reason=f'"{weight}" is zero', rows=int(weightless.sum())))
        frame = frame[~weightless]
    rules = validation.rules_for(frame, layout)
    refuse_if_any(problems + validation.breaches(frame, rules, source.name))
    return Checked(frame, loaded, rows_read, tuple(exclusions), tuple(rules), tuple(converted.notes), filtered)


def encode(frame: pd.DataFrame, layout: Layout, name: str, schema: Schema | None = None) -> Sample:
    """Checked rows as a sample, with the target capped and per unit of exposure. A given schema gains levels."""
    schema = schema.including(frame) if schema else _schema(frame, layout)
    remedy = "Group its levels, or leave it out of the features."
    for feature in schema:
        limits.require_within(len(feature.values), limits.LEVELS, f'The feature "{feature.name}"', "levels", remedy)
    X, outcome = schema.encode(frame), layout.outcome
    weight = frame[outcome.weight].to_numpy(np.float64) if outcome.weight else np.ones(len(frame))
    target = as_floats(frame[layout.target]) if layout.target else np.full(len(X), np.nan)
    y = target / weight if outcome.is_exposure else target
    if layout.group:
        group = combine(key_hashes(frame[each]) for each in layout.group)
    else:
        group = made_distinct(combine(feature_hashes(schema, X)), y, weight)
    extra = frame[list(layout.carried)].reset_index(drop=True) if layout.carried else pd.DataFrame()
    if outcome.cap is not None:
        extra[LOSS] = losses = as_losses(target, weight, outcome, layout.family)
        y = np.where(losses > outcome.cap, capped(losses, weight, outcome.cap, outcome, layout.family), y)
    return Sample(name, schema, layout.family, X, y, weight, group, extra)


def _schema(frame: pd.DataFrame, layout: Layout) -> Schema:
    """The features, with their levels in the order that a rule lists them in."""
    listed = {name: rule.levels for name, rule in layout.rules.items() if rule.levels}
    found = Schema.of(frame, layout.features, layout.categorical)
    if grading := layout.grading:
        listed = dict.fromkeys(grading.settings.grade_columns, grading.scale.grades) | listed
    return Schema(tuple(each.in_order(listed[each.name]) if each.name in listed else each for each in found))


def outcome_from(frame: pd.DataFrame, target: str | None, **keys: object) -> Outcome:
    """What is predicted, from the keys of [data]. Without a target the default family is gaussian."""
    settings = {"report": {"id": "rows"}, "data": {"target": target or "Prediction", **keys}}
    data = parse_spec(settings, "The arguments").data
    if target:
        return outcome_of(frame_source(frame), data)[0]
    plain = data.model_copy(update={"family": data.family or "gaussian"})
    return settle_outcome(plain, pd.DataFrame({plain.target: [0.0]}))[0]


def sample_from(
    frame: pd.DataFrame,
    features: Sequence[str],
    *,
    target: str | None = None,
    group: str | Sequence[str] | None = None,
    categorical: Collection[str] = (),
    name: str = "test",
    with_originals: bool = False,
    **keys: object,
) -> tuple[Sample, Outcome, Probes]:
    """A DataFrame as a validated sample, with what it predicts and its check rows for the guard.

    `keys` are those of [data] that describe the outcome: weight, exposure, family, power and positive. Without a
    target, outcomes are NaN and the default family is gaussian.
    """
    source = frame_source(frame)
    outcome = outcome_from(frame, target, **keys)
    layout = Layout(outcome, tuple(map(str, features)), "required" if target else "absent", frozenset(categorical))
    layout = replace(layout, group=(group,) if isinstance(group, str) else tuple(group or ()))
    checked = check_rows(source, layout)
    if not len(checked.frame):
        raise InputError(f'Every row has a "{outcome.weight}" of zero. Check that column.')
    sample = encode(checked.frame, layout, name)
    return sample, outcome, probes_of(sample, checked.frame, checked.loaded, source, layout, with_originals)
