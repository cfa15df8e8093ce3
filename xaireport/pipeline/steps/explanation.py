"""The steps that explain the model as a whole."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from xaireport import budgets
from xaireport.analysis.attribution.cases import with_shuffled
from xaireport.analysis.feature_effects import ale, effects, grids
from xaireport.analysis.feature_effects.interactions import interactions
from xaireport.analysis.feature_effects.many_levels import dependence_by_group, ice_by_group
from xaireport.analysis.feature_effects.observed import outcome_bands, profiles
from xaireport.analysis.feature_importance import importance
from xaireport.analysis.feature_importance.out_of_bag import out_of_bag_importance
from xaireport.analysis.surrogates.surrogate import surrogate
from xaireport.arrays import FloatArray
from xaireport.data.level_groups import LevelGrouping, grouped, has_many_levels
from xaireport.data.sample import Sample
from xaireport.engines.base import Engine, Task
from xaireport.errors import NotRun, refuse_if_any, suggestion
from xaireport.evidence.base import MIN_CELL_ROWS, Result
from xaireport.evidence.effects import EffectsPlan, Grid
from xaireport.evidence.importance import Importance, by_importance
from xaireport.evidence.interactions import Interactions
from xaireport.pipeline.steps.geography import groupings_of_effects
from xaireport.pipeline.study import PerModel, Study
from xaireport.spec.analysis import AnalysisSpec, Rows

_FURTHER_FEATURES = 40
_LEVELS = 10
_PAIRS = 4
_HEAT_MAP_POINTS = 12


def require_features(analysis: AnalysisSpec, sample: Sample) -> None:
    """Refuses groups and pairs that name anything but the audit's features."""
    names = sample.schema.names
    named = {"feature_groups": analysis.feature_groups.values(), "pairs": analysis.pairs}
    problems = [
        f'analysis.{key}: "{name}" is not a feature. {suggestion(name, names)}'
        for key, sets in named.items()
        for members in sets
        for name in members
        if name not in names
    ]
    problems += [
        f'analysis.pairs: "{a}" is paired with itself, or with its own bands. Name two features.'
        for a, b in analysis.pairs
        if sample.schema.source_of(a) == sample.schema.source_of(b)
    ]
    refuse_if_any(problems)
    importance.with_ungrouped(analysis.feature_groups, sample.schema)


def _rows(study: Study, sample: Sample, setting: Rows, engine: Engine, task: Task) -> Sample:
    return study.draw(sample, setting, engine.affordable_rows(task), task)


def permutation(study: Study, name: str) -> Iterator[Result]:
    settings, engine = study.spec.analysis, study.engine(name)
    losses = [importance.LOSSES[loss] for loss in dict.fromkeys(("deviance", *settings.losses))]
    test = _rows(study, study.test, settings.permutation_rows, engine, "permutation")
    measure = partial(importance.permutation_importance, engine, seed=study.seed, repeats=settings.repeats)
    main, *others = measure(test, losses=losses)
    if not main.defined and not others:
        # Predictions of 0 make the deviance infinite, and the features still need a ranking.
        others = measure(test, losses=[importance.LOSSES["rmse"]])
    yield main
    yield from (_as_variant(each, each.loss) for each in others)
    if settings.feature_groups:
        groups = importance.with_ungrouped(settings.feature_groups, test.schema)
        (grouped,) = measure(test, groups=groups)
        yield _as_variant(grouped, "groups")
    if settings.importance_on_train:
        train = _rows(study, study.train, settings.permutation_rows, engine, "permutation")
        (on_train,) = measure(train)
        yield _as_variant(on_train, "train")


def _as_variant(result: Importance, variant: str) -> Importance:
    return result.model_copy(update={"variant": variant})


def split_gain(study: Study, name: str) -> Iterator[Result]:
    # A model without trees has no split gain, which is not worth a "not run" in its report.
    with suppress(NotRun):
        yield from importance.split_importance(study.engine(name))


def out_of_bag(study: Study, name: str) -> Iterator[Result]:
    # It needs a bagged forest and its training rows. Other reports leave it out without a "not run".
    with suppress(NotRun):
        yield out_of_bag_importance(study.engine(name), study.train, study.seed, study.spec.analysis.repeats)


def surrogate_tree(study: Study) -> Iterator[Result]:
    fitted_on, *held_out = (study.scored(study.subject, sample) for sample in study.samples)
    fitted_on = fitted_on.at_most(budgets.SURROGATE_CELLS // len(study.test.schema), study.rng("surrogate"))
    depth = study.spec.analysis.surrogate_depth
    tree = surrogate(fitted_on, held_out[0] if held_out else None, depth, study.outcome.unit)
    yield from (tree, tree.importance)


def h_statistics(study: Study) -> Iterator[PerModel]:
    if len(study.test.schema) < 2:
        raise NotRun("It needs two features, and the model has one.")
    yield PerModel(study.explained, _h_statistics_of)


def _h_statistics_of(study: Study, name: str) -> Iterator[Result]:
    engine = study.engine(name)
    rows = _rows(study, study.background, study.spec.analysis.interaction_rows, engine, "interactions")
    result = interactions(engine, rows, effects.units_of(engine, "link", study.outcome), study.rng("screen"))
    yield from (result, result.pd_importance)


def pair_effects(study: Study) -> Iterator[Result]:
    found = study.evidence.find(Interactions, model=study.subject)
    strongest = [(pair.features[0], pair.features[1]) for pair in found.interacting[:_PAIRS]] if found else []
    named = study.spec.analysis.pairs
    pairs = [*dict.fromkeys(named), *(pair for pair in strongest if pair not in named and pair[::-1] not in named)]
    if not pairs:
        return
    engine = study.engine()
    rows = _rows(study, study.background, study.spec.analysis.effect_rows, engine, "effects")
    units = effects.units_of(engine, "link", study.outcome)
    for pair in pairs:
        # The richer feature goes along the axis, and the other makes the lines.
        both = [_grid(rows, name) for name in pair]
        by, along = sorted(both, key=lambda each: (each.kind != "categorical", len(each)))
        if not len(along):
            continue
        if by.kind == "categorical" or len(by) < _HEAT_MAP_POINTS:
            yield effects.stratified_dependence(engine, rows, along, units, by.feature, MIN_CELL_ROWS)
        else:
            first, second = (grids.default_grid(rows, each.feature, _HEAT_MAP_POINTS) for each in (along, by))
            yield effects.partial_dependence(engine, rows, first, units, second)


def _grid(sample: Sample, name: str) -> Grid:
    if sample.schema[name].categorical:
        return grids.default_grid(sample, name, _LEVELS, MIN_CELL_ROWS)
    return grids.default_grid(sample, name)


def _plan(study: Study) -> EffectsPlan:
    names, X = study.test.schema.names, study.data.whole.X
    varying = {name for name, column in zip(names, X.T, strict=True) if _varies(column)} or set(names)
    ordered = [name for name in by_importance(study.evidence, names) if name in varying]
    count = study.spec.analysis.top_features
    top, further = ordered[:count], ordered[count : count + _FURTHER_FEATURES]
    return EffectsPlan(top=top, further=further, undrawn=len(names) - len(top) - len(further))


def _varies(column: FloatArray) -> bool:
    return not (np.isnan(column).all() if np.isnan(column[0]) else (column == column[0]).all())


def observed(study: Study) -> Iterator[Result | PerModel]:
    yield _plan(study)
    test = grouped(study.test, groupings_of_effects(study))
    binned = [outcome_bands(test, name) for name in test.schema.names]
    yield PerModel(
        list(study.entries),
        lambda _, name: profiles(
            replace(study.tested(name), sample=test), binned, study.outcome.unit, study.ledger
        ),
    )
    if train := study.data.train:
        # Groups of levels are made on the training rows, which therefore cannot test them.
        binned = [each for each in binned if not has_many_levels(train.schema[each[0].feature])]
        if study.data.split.method == "time":
            # Whatever grows with time would put all training rows into the first of the test rows' bins.
            binned = [
                each if each[0].kind == "categorical" else outcome_bands(train, each[0].feature) for each in binned
            ]
        yield from profiles(study.scored(study.subject, train), binned, study.outcome.unit, study.ledger)


def dependence(study: Study) -> Iterator[PerModel]:
    plan = _plan(study)
    groups = {each.name: each for each in groupings_of_effects(study)}
    rows = grouped(study.background, list(groups.values()))
    shown = [grid for name in (*plan.top, *plan.further) if len(grid := _grid(rows, name))]
    top = [grid for grid in shown if grid.feature in plan.top]
    yield PerModel(study.explained, partial(_effects, shown, top, groups))


def _effects(
    shown: list[Grid], top: list[Grid], groups: dict[str, LevelGrouping], study: Study, name: str
) -> Iterator[Result]:
    """Partial dependence of the top features; for the subject, of all that are shown, and ALE and ICE too.

    A feature with many levels goes by its `groups`, and has no ALE.
    """
    engine, setting = study.engine(name), study.spec.analysis.effect_rows
    rows = _rows(study, study.background, setting, engine, "effects")
    units = effects.units_of(engine, "response", study.outcome)
    for grid in shown if name == study.subject else top:
        if grid.feature in groups:
            yield dependence_by_group(engine, rows, groups[grid.feature], units, study.rng("effects", "groups"))
        else:
            yield effects.partial_dependence(engine, rows, grid, units)
    if name == study.subject:
        rows = study.draw(study.background, setting, ale.affordable_rows(engine), "effects")
        for grid in top:
            typical = _typical_rows(study, rows, grid.feature)
            if grid.feature in groups:
                yield ice_by_group(engine, typical, groups[grid.feature], units)
            else:
                yield from (ale.ale(engine, rows, grid, units), effects.ice(engine, typical, grid, units))


def _typical_rows(study: Study, sample: Sample, name: str) -> Sample:
    """The rows for one feature's ICE curves: a few, drawn by weight and then weighted alike.

    For privacy, each feature has its own draw, so that curves cannot be joined into a row. Protected values are
    swapped for those of other rows, since a curve's height could reveal them.
    """
    count, rng = min(budgets.ICE_CURVES, len(sample)), study.rng("ice", name)
    drawn = rng.choice(len(sample), count, replace=False, p=sample.weight / sample.total_weight)
    return with_shuffled(replace(sample.take(drawn), weight=np.ones(count)), study.protected_features, sample, rng)
