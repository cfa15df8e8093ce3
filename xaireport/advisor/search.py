"""The search from end to end. It is given training rows only, so test outcomes cannot reach it."""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite

import numpy as np

from xaireport.advisor.adjustments import adjust
from xaireport.advisor.grid import CutPoints, grid_of
from xaireport.advisor.grouping import MOST_CLASSES, Cells, Grouper, has_many_levels, level_cells
from xaireport.advisor.likelihood import Likelihood
from xaireport.advisor.moves import Move
from xaireport.advisor.path import Path, path_of
from xaireport.advisor.prices import Prices, Tier
from xaireport.advisor.rejections import Rejections
from xaireport.advisor.resampling import LEAST_RETURNED
from xaireport.advisor.respelling import band_edges
from xaireport.advisor.scope import Scope, leading_features, rows_to_search
from xaireport.advisor.scrutiny import keep_returning, lacks_bends, shrink_thin_terms
from xaireport.advisor.search_rows import GroupedTerm, HeldTerm, ModelPart, SearchRows, StartingTerm, width
from xaireport.advisor.selection import MIN_EVENTS, MIN_GROUPS, TermSearch
from xaireport.advisor.shapes import Shapes
from xaireport.advisor.simplification import is_straight_line, may_go, simplify
from xaireport.advisor.tails import cap_long_tails
from xaireport.advisor.terms import Range, TermFactor, complexity
from xaireport.advisor.zones import map_cells
from xaireport.arrays import FloatArray
from xaireport.data.features import Schema
from xaireport.data.sample import Sample
from xaireport.errors import NotRun
from xaireport.models.linear.glm import NOT_ESTIMATED, Glm
from xaireport.models.trees.boosting import origin_of
from xaireport.spec.advisor import AdvisorSpec

_MAX_REFITTED = 100
_MAX_REFITTED_OTHERS = 20
_FACTOR_PRICE = 8.0
"""The chi-square by which zones or groups must beat what they replace, on rows that did not form them."""


@dataclass(frozen=True, eq=False)
class SearchResult:
    """What the search found. `lacking` says whether the GLM was shown to miss something.

    `returned` holds the share of resamples in which a suggested part returned, and `credibility` that of the parts
    that are shrunk. `fixed` lists the starting terms that were not refitted.
    """

    path: Path
    lacking: bool
    searched: tuple[int, ...]
    fixed: tuple[StartingTerm, ...]
    returned: Mapping[ModelPart, float]
    credibility: Mapping[ModelPart, float]


def search_terms(train: Sample, start: Glm, scope: Scope, settings: AdvisorSpec, seed: int) -> SearchResult:
    """Searches for terms that improve the GLM `start`, and orders them into steps.

    Zones and groups of levels come first. Terms are then added, and the GLM's own are simplified.
    """
    rejections = Rejections(settings.reject, start.terms, train)
    eta = start.sum_of_terms(train.schema, train.X)
    under_start, resampling = rows_to_search(train, start, eta, settings.folds, seed)
    rows, nothing = under_start.rows, np.zeros(len(under_start.rows))
    if not np.isfinite(under_start.deviance(nothing)):
        raise NotRun("The GLM's deviance on the training rows is undefined, so no term can be judged.")
    dispersion = under_start.dispersion(*under_start.derivatives(nothing))
    events = max(1, rows.family.event_count(rows.y))
    min_share = max(settings.min_share, MIN_GROUPS / rows.group_count, MIN_EVENTS / events)
    own = _starting_terms(start, rows)
    grouper = Grouper(train, resampling, dispersion, min_share)
    regrouped, under_factors = _regrouped(under_start, own, grouper, scope, rejections, settings.max_added)
    factors = [part for move in regrouped for part in move.joining if isinstance(part, GroupedTerm)]
    replaced = [part for move in regrouped for part in move.leaving]

    derivatives = under_factors.derivatives(nothing)
    searched, unbiased = leading_features(scope.features, start, rows, derivatives)
    staying = [part for part in own if part not in replaced]
    free = _refitted(staying, [*scope.signs, *searched, *scope.coordinates, *scope.banded])
    held = {part: _held(part, own[part], rows) for part in own if part not in free}
    fixed = [part for part in staying if part in held]
    # The search computes in single precision, which a large intercept would use up.
    origin = origin_of(rows) if start.link.adds else 0.0
    offset = sum((held[part].at(rows.X) for part in fixed), nothing + origin)
    search_rows = SearchRows(replace(under_start, offset=offset), dispersion)
    search_rows.shrinkage |= {part: part.shrinkage for part in factors}
    intercept = start.intercept - origin + sum(each.centre for each in held.values())
    first = search_rows.standardised(intercept, {part: own[part][part.estimated] for part in free})
    settled = {j for move in regrouped for j in move.features} | set(scope.banded)
    grids = {
        j: _allowed(grid_of(rows, j, derivatives, min_share), j, scope, settled, start, rows.schema)
        for j in sorted(searched)
    }
    tidied = set(searched) - settled - set(scope.banded.values())
    loose = [part for part in free if may_go(part, staying, tidied) and part.term not in rejections.kept]
    search = TermSearch(
        search_rows,
        first | {part: np.zeros(part.width) for part in factors},
        grids,
        Shapes(search_rows, scope.signs, grids),
        rejections,
        Prices(max(1, len(scope.features)), max(3, events * rows.group_count / len(rows)), dispersion),
        min_share,
        lines=[part for part in loose if is_straight_line(part)],
    )
    limit = width(first) + width(replaced) + settings.max_added
    _grow(search, unbiased, limit, settings)
    lacking = search.prices.bent or bool(search.added) or len(search.model) < len(first)
    merges = _tidied(search, loose, len(searched) == len(scope.features), limit, settings)
    merges += cap_long_tails(search) if search.added else []
    returned = keep_returning(search, resampling) | {part: part.returned for part in factors}
    if not search.added and any(part not in search.model for part in first):
        # The GLM is simplified only beside a gain.
        search.settle([*first, *factors], search.expand(list(first)))
        merges = []
    credibility = shrink_thin_terms(search) if search.added else {}
    credibility |= adjust(search, resampling, settings.max_conditions > 1, limit - width(search.model))
    returned |= keep_returning(search, resampling, firm=returned)
    path = path_of(search, first, regrouped, merges, held, origin, resampling, settings.stop_after)
    return SearchResult(path, lacking, tuple(searched), tuple(fixed), returned, credibility)


def _grow(search: TermSearch, unbiased: Sequence[int], limit: int, settings: AdvisorSpec) -> None:
    """Adds terms up to `limit` coefficients. The `unbiased` features are tested for many small bends."""
    # Main effects come first, or one interaction would stand in for two of them. It may still replace them later.
    search.grow(6, 1, limit - settings.max_added // 4 * (settings.max_conditions > 1))
    search.grow(4 + settings.max_added // 3, settings.max_conditions, limit)
    # This comes last, as a missing interaction also looks like a bend.
    if lacks_bends(search, unbiased):
        search.prices = replace(search.prices, bent=True)
        search.grow(4, 1, limit)


def _tidied(
    search: TermSearch, loose: Sequence[StartingTerm], all_searched: bool, limit: int, settings: AdvisorSpec
) -> list[Move]:
    """Simplifies the `loose` starting terms, fills the room that this makes, and returns the merges."""
    merges: list[Move] = []
    if search.added:
        # Among features of which only some were searched, it would be arbitrary to tidy those that gained no term.
        gained = {j for term in search.added for j in term.features}
        full = width(search.model) >= limit
        merges = simplify(search, [part for part in loose if all_searched or gained.issuperset(part.features)])
        if full and width(search.model) < limit:
            search.grow(3, settings.max_conditions, limit)
    search.mend()
    return merges


def _regrouped(
    likelihood: Likelihood,
    own: Mapping[StartingTerm, FloatArray],
    grouper: Grouper,
    scope: Scope,
    rejections: Rejections,
    room: int,
) -> tuple[list[Move], Likelihood]:
    """The moves that put zones and groups in the place of main effects, and the model after them."""
    rows, moves, price = likelihood.rows, list[Move](), _FACTOR_PRICE * grouper.dispersion
    for features, cells in _cells(rows, scope, rejections, grouper.dispersion):
        mains = [part for part in own if set(part.features) <= set(features)]
        if any(part.term in rejections.kept for part in mains):
            continue
        built_on = any({*features} & {*part.features} for part in own if part not in mains)
        options: list[tuple[float, Move, Likelihood]] = []
        # Zones may also refine a trend across the map, and must where an interaction builds on that.
        for leaving in [mains] * (not built_on) + [[]] * bool(mains and len(features) == 2):
            effect = sum((part.term.values(rows.schema, rows.X, own[part]) for part in leaving), 0 * rows.y)
            without = replace(likelihood, offset=likelihood.offset - effect + rows.mean(effect))
            # As in the AIC, each coefficient that goes has flattered the model by twice the dispersion.
            rival = likelihood.deviances(0 * rows.y) + 2 * grouper.dispersion * width(leaving) / len(rows)
            found = grouper.grouping(without, rival, cells, min(MOST_CLASSES, room + width(leaving)))
            move = Move(tuple(leaving), (found.part,) if found.part else ())
            if move.features and grouper.returned(found.gains) >= LEAST_RETURNED:
                worth = found.gains.sum() - price * (1 + 2 * len(options))
                options.append((worth, move, replace(without, offset=without.offset + found.effects)))
        worth, move, after = max(options, key=lambda each: each[0], default=(0, Move(), likelihood))
        if worth > 0:
            moves, likelihood, room = [*moves, move], after, room - move.cost
    return moves, likelihood


def _cells(
    rows: Sample, scope: Scope, rejections: Rejections, dispersion: float
) -> Iterator[tuple[tuple[int, ...], Cells]]:
    for j in has_many_levels(rows, [j for j in scope.features if j not in scope.banded]):
        if not rejections.names([j]):
            yield (j,), level_cells(rows, j)
    if scope.coordinates and not rejections.names(scope.coordinates):
        yield scope.coordinates, map_cells(rows, scope.coordinates, dispersion)


def _allowed(grid: CutPoints, j: int, scope: Scope, settled: set[int], start: Glm, schema: Schema) -> CutPoints:
    """The grid without main effects for a `settled` feature. A step in a number that has bands splits one of them.

    The source of a column of bands can do nothing else.
    """
    made = [schema[band].derivation for band, source in scope.banded.items() if source == j]
    if made:
        splits = _splits(grid, {float(cut) for each in made if each for cut in each.cuts})
        return replace(grid, tiers=splits, crossable={}, banded=True)
    if j in settled:
        return replace(grid, tiers={})
    if not (edges := band_edges(start, schema[j].name)):
        return grid
    others = {each: tier for each, tier in grid.tiers.items() if not isinstance(each, Range)}
    return replace(grid, tiers=others | _splits(grid, edges), banded=True)


def _splits(grid: CutPoints, inner_edges: set[float]) -> dict[TermFactor, Tier]:
    """Each of the grid's steps as a part of the band in which it lies."""
    edges, splits = [-inf, *sorted(inner_edges), inf], dict[TermFactor, Tier]()
    for step in (each for each in grid.tiers if isinstance(each, Range) and complexity(each) == 1):
        cut = step.low if isfinite(step.low) else step.high
        above = bisect(edges, cut)
        low, high = edges[above - 1 : above + 1]
        splits[Range(step.feature, high=cut) if low == -inf else Range(step.feature, cut, high)] = Tier.ORDINARY
    return splits


def _starting_terms(glm: Glm, rows: Sample) -> dict[StartingTerm, FloatArray]:
    """The GLM's terms that have an estimate, each with all its coefficients."""
    parts = {}
    for term, values in zip(glm.terms, glm.coefficients, strict=True):
        estimated = np.array([glm.remarks.get(label) not in NOT_ESTIMATED for label in term.labels], dtype=bool)
        if estimated.any():
            parts[StartingTerm(term, rows.schema, estimated)] = values
    return parts


def _held(part: StartingTerm, coefficients: FloatArray, rows: Sample) -> HeldTerm:
    return HeldTerm(part, coefficients, rows.mean(part.term.values(rows.schema, rows.X, coefficients)))


def _refitted(parts: Sequence[StartingTerm], first: Sequence[int]) -> list[StartingTerm]:
    """The terms that the search refits: those of the `first` features, and a few others."""
    rank = {j: position for position, j in enumerate(dict.fromkeys(first))}
    ranks = {part: min(rank.get(j, len(rank)) for j in part.features) for part in parts}
    free, room, others = set(), _MAX_REFITTED, _MAX_REFITTED_OTHERS
    for part in sorted(parts, key=ranks.__getitem__):
        size, other = part.width, ranks[part] == len(rank)
        if size <= (min(room, others) if other else room):
            free.add(part)
            room, others = room - size, others - size * other
    return [part for part in parts if part in free]
