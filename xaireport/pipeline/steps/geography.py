"""The steps on factors with many levels, and on maps."""

from collections.abc import Container, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from xaireport.analysis.feature_effects import maps
from xaireport.analysis.feature_effects.many_levels import cells_of_levels, centred_effect, unexplained
from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.arrays import FloatArray, as_floats
from xaireport.data.binning import bin_codes, make_bins
from xaireport.data.columns import with_columns
from xaireport.data.features import level_codes
from xaireport.data.level_groups import MANY_LEVELS, LevelGrouping, grouped, has_many_levels
from xaireport.data.sample import Scored
from xaireport.evidence.base import MIN_CELL_ROWS, Result
from xaireport.evidence.geography import LevelGroups
from xaireport.evidence.importance import by_importance
from xaireport.pipeline.factor_view import factor_view
from xaireport.pipeline.study import Study

_FEATURES = 8


def many_levelled(study: Study) -> list[str]:
    return [each.name for each in study.test.schema if has_many_levels(each)]


def groupings(study: Study) -> list[LevelGrouping]:
    """The groups of each feature with many levels: from the training rows, or else without any outcomes."""
    if not (names := many_levelled(study)):
        return []
    scored = study.scored(study.subject, study.background)
    return [LevelGrouping.of(name, scored, by_outcomes=study.data.train is not None) for name in names]


def groupings_of_effects(view: Study) -> list[LevelGrouping]:
    """As `groupings`, by factor. One that the subject reads only through a coarser column goes by that column."""
    model, found = view.entries[view.subject].model, []
    read = (model.features if model else None) or ()
    for each in groupings(view):
        bands = [x for x in view.data.bands if x.name in read and view.spec.data.sources[x.name] == each.name]
        found.append(each.by_column(bands[0]) if len(bands) == 1 and each.name not in read else each)
    return found


def tested_by_groups(study: Study, but: Container[str] = ()) -> Scored:
    """The subject's predictions for the test rows, whose features with many levels are replaced by their groups."""
    return replace(study.tested(), sample=grouped(study.test, [g for g in groupings(study) if g.name not in but]))


def level_groups(study: Study) -> Iterator[Result]:
    found = {each.name: each for each in groupings(study)}
    engine, book, test = study.entries[study.subject].engine, study.book, study.tested()
    for name in by_importance(study.evidence, list(found))[:_FEATURES]:
        grouping, feature, column = found[name], book.schema[name], book.column(name)
        weight, effect = feature.totals(column, book.weight), _effect_by_level(study, name)
        common = {"model": study.subject, "feature": name, "levels": len(weight), "unit": study.outcome.unit}
        common["link"] = engine.model.link.name if engine and np.isfinite(effect).all() else None
        # The group of a level with a few rows would tell whether they had a claim.
        listed = feature.totals(study.background.column(name)) >= MIN_CELL_ROWS
        cells, relative = cells_of_levels(
            test,
            name,
            grouping.group_of,
            grouping.feature.levels,
            weight,
            effect,
            listed,
            study.ledger,
            ordered=False,
        )
        members = {"level": feature.levels, "group": grouping.group_of + 1, "weight": weight}
        members |= {"credibility": grouping.found.credibility, "effect": effect}
        yield LevelGroups(
            **common,
            relative=relative,
            cells=cells,
            basis=grouping.basis,
            credibility=float(grouping.found.credibility @ weight / weight.sum()),
            members=pd.DataFrame(members)[listed].round(6),
            unexplained=unexplained(test, grouping, study.seed),
        )
        for coarser in (each for each, source in study.spec.data.sources.items() if source == name):
            [rows] = with_columns([book], [coarser], study.spec.data)
            if rows.schema[0].categorical or len(pd.unique(rows.X[:, 0])) <= MANY_LEVELS:
                bins = make_bins(rows.schema[0], rows.X[:, 0], rows.weight, MANY_LEVELS)
                cell_of = np.zeros(len(weight) + 1, np.int64)
                cell_of[level_codes(column)] = bin_codes(rows, bins)
                cells, _ = cells_of_levels(
                    test, name, cell_of[:-1], bins.labels[:-1], weight, effect, listed, study.ledger, False
                )
                yield LevelGroups(**common, by=coarser, relative=relative, cells=cells)


def _effect_by_level(study: Study, name: str) -> FloatArray:
    """The effect of the feature's factor, as a mean over each level's rows; NaN if the subject ignores it."""
    view, book, feature = factor_view(study), study.book, study.book.schema[name]
    engine, source = view.entries[study.subject].engine, book.schema.source_of(name)
    if engine is None or source not in engine.reads:
        return np.full(len(feature.levels), np.nan)
    point_of, points = pd.factorize(book.column(source), use_na_sentinel=False)
    columns, weight = (view.test.schema.index(source),), sum_by(point_of, book.weight, 0)
    effect = centred_effect(engine, view.background, columns, points[:, None], weight, study.rng("levels", name))
    return feature.totals(book.column(name), book.weight * effect[point_of]) / feature.totals(
        book.column(name), book.weight
    )


def draw_maps(study: Study) -> Iterator[Result]:
    place, book, engine = study.spec.data.coordinates, study.book, study.entries[study.subject].engine
    assert place is not None
    longitude, latitude = (as_floats(book.extra[name]) for name in (place.longitude, place.latitude))
    squares = maps.Squares.of(longitude, latitude, book.weight)
    found = maps.geographic_features(book, squares.of_row >= 0, longitude, latitude)
    factors = {study.spec.data.sources.get(name, name) for name in (place.longitude, place.latitude, *found)}
    local = [name for name in book.schema.names if book.schema.source_of(name) in factors]
    if engine and (read := [name for name in local if name in engine.reads]):
        yield maps.effect_map(engine, book, squares, read, study.rng("map"))
    finest = max((book.schema[name] for name in local), key=lambda each: len(each.values), default=None)
    named_by = finest.name if finest and finest.categorical else None
    yield maps.area_map(
        study.tested(), study.data.membership == 1, squares, named_by, book.total_weight, study.ledger
    )
