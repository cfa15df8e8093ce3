"""The search from end to end. It is given training rows only, so test outcomes cannot reach it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from xaireport import budgets
from xaireport.advisor.directions import Directions
from xaireport.advisor.grid import grid_of
from xaireport.advisor.likelihood import Likelihood, aggregated
from xaireport.advisor.path import Checkpoint, checkpoints
from xaireport.advisor.residual_trees import busiest_segments, fit_residual_trees
from xaireport.advisor.search_rows import SearchRows, StartingTerm, width
from xaireport.advisor.selection import MIN_EVENTS, MIN_GROUPS, TermSearch
from xaireport.advisor.simplification import SIGNIFICANCE, simplify
from xaireport.advisor.terms import CandidateTerm
from xaireport.analysis.uncertainty.buckets import mean_by_group
from xaireport.arrays import FloatArray
from xaireport.data.sample import Sample
from xaireport.errors import NotRun, TooLittleData
from xaireport.evidence.estimates import Estimate
from xaireport.models.linear.base import LinearModel
from xaireport.models.linear.glm import NOT_ESTIMATED, Glm, fit_terms
from xaireport.models.trees.boosting import origin_of
from xaireport.randomness import lottery
from xaireport.spec.advisor import AdvisorSpec

_MAX_REFITTED = 100
_LEAST_GROUPS = 100
_LEAST_EVENTS = 30


@dataclass(frozen=True, eq=False)
class SearchResult:
    """What the search found. `validation` holds the held-back rows, with a group's identical rows merged.

    `gap` is the black box's mean gain in deviance over the GLM there, and `null_deviance` the mean deviance of the
    constant. `null_total` and `start_total` are total deviances from the same origin as the checkpoints'.
    `searched` is empty if the gap is within noise, and `fixed` lists the terms that were not refitted.
    """

    fitting_rows: int
    validation_rows: int
    validation: Sample
    null_deviance: float
    null_total: float
    start_total: float
    gap: Estimate
    trees: int
    open_features: int
    searched: tuple[int, ...] = ()
    fixed: tuple[StartingTerm, ...] = ()
    checkpoints: Sequence[Checkpoint] = ()
    search_rows: SearchRows | None = None

    def pseudo_r2(self, total: float) -> float:
        return (self.null_total - total) / (self.null_deviance * self.validation.total_weight)


def search_terms(
    train: Sample,
    start: Glm,
    closed: Collection[str],
    monotone: Mapping[str, str],
    settings: AdvisorSpec,
    seed: int,
) -> SearchResult:
    """Searches for terms that improve the GLM `start`, and orders them into steps.

    Some groups are held back for validation. Boosted trees on top of the GLM show whether anything is to be gained,
    and where. Terms are then added, and the GLM's own are simplified.

    No suggestion touches the `closed` features. `monotone` holds "increasing" or "decreasing" by feature.
    """
    fitting, validation = _divided(train, settings.validation, seed)
    features = _open_features(fitting, closed, monotone)
    parts = aggregated(fitting), aggregated(validation)
    rows, boundary = _joined(*parts), len(parts[0])
    # Fitted again, so that neither the GLM nor the trees on top of it have seen the validation rows.
    glm = fit_terms(parts[0], start.terms, start.link)
    pooled = Likelihood(rows, start.link, glm.sum_of_terms(rows.schema, rows.X))
    own, held = pooled.take(slice(boundary)), pooled.take(slice(boundary, None))
    residual_trees = fit_residual_trees(own, features, seed)
    before = held.deviances(np.zeros(len(held.rows)))
    after = held.deviances(residual_trees.correction(parts[1].X))
    gap = mean_by_group(held.rows, (before - after) / held.rows.weight)
    constant = fitting.mean(fitting.y)
    found = SearchResult(
        fitting_rows=len(fitting),
        validation_rows=len(validation),
        validation=parts[1],
        null_deviance=validation.constant_deviance(constant),
        null_total=parts[1].constant_deviance(constant) * validation.total_weight,
        start_total=float(before.sum()),
        gap=gap,
        trees=residual_trees.trees,
        open_features=len(features),
    )
    if not found.null_deviance > 0 or not np.isfinite(found.start_total):
        raise NotRun("The GLM's deviance on the held-back training rows is undefined, so no term can be judged.")
    if not gap.value or not gap.std_error or gap.value <= stdtrit(gap.dof, 1 - SIGNIFICANCE) * gap.std_error:
        return found

    searched = _leading(residual_trees.ranked_features(), glm, own.rows)
    signs = {train.schema.index(name): 1 if way == "increasing" else -1 for name, way in monotone.items()}
    directions = {j: sign for j, sign in signs.items() if j in features}
    free, fixed = _free_and_fixed(glm, rows, [*directions, *searched])
    score, information = pooled.derivatives(np.zeros(len(rows)))
    # The search computes in single precision, which a large intercept would use up.
    origin = origin_of(rows) if start.link.adds else 0.0
    offset = origin + sum_of(glm, fixed, rows)
    search_rows = SearchRows(replace(pooled, offset=offset), boundary, pooled.dispersion(score, information))
    model = search_rows.standardised(glm.intercept - origin, free)
    events = max(1, rows.family.event_count(rows.y))
    min_share = max(settings.min_share, MIN_GROUPS / rows.group_count, MIN_EVENTS / events)
    missed = score[:boundary] / own.rows.weight
    grids = {j: grid_of(own.rows, j, residual_trees.splits(j), missed, min_share) for j in sorted(searched)}
    search = TermSearch(
        search_rows,
        model,
        grids,
        busiest_segments(residual_trees, grids, settings.max_conditions - 1),
        Directions(search_rows, directions, grids),
        gap=gap.value * rows.total_weight,
        open_features=len(features),
        min_share=min_share,
    )
    # Main effects come first, or one interaction would stand in for two of them. It may still replace them later.
    limit = width(model) + settings.max_added
    search.grow(4, 1, limit - settings.max_added // 3)
    coarse = [CandidateTerm((factor,)) for j in searched for factor in grids[j].coarse]
    search.grow(2 + settings.max_added // 4, settings.max_conditions, limit)
    search.grow(3, settings.max_conditions, limit, coarse)
    found = replace(found, searched=tuple(searched), fixed=tuple(fixed), search_rows=search_rows)
    if not search.added:
        return found
    # Among features of which only some were searched, it would be arbitrary to tidy those that gained no term.
    tidied = searched if len(searched) == len(features) else {j for term in search.added for j in term.features}
    size, merges = width(search.model), simplify(search, tidied)
    if width(search.model) < size:
        search.grow(1 + settings.max_added // 10, settings.max_conditions, limit)
    search.mend()
    if not search.added:
        return found
    path = checkpoints(search, list(model), merges, sum_of(start, fixed, rows), settings.stop_after)
    return replace(found, checkpoints=path)


def sum_of(model: LinearModel, parts: Sequence[StartingTerm], rows: Sample) -> FloatArray:
    """Some of the model's terms on the link scale."""
    total = np.zeros(len(rows))
    for part in parts:
        total += part.term.values(rows.schema, rows.X, model.coefficients[model.terms.index(part.term)])
    return total


def _leading(ranked: list[int], glm: Glm, rows: Sample) -> list[int]:
    """By turns, the features that the trees use most and the GLM's strongest, as these often interact."""
    spreads, X = dict.fromkeys(ranked, 0.0), rows.X[:: -(-len(rows) // budgets.ADVISOR_RANKING_ROWS)]
    for term, coefficients in zip(glm.terms, glm.coefficients, strict=True):
        for j in spreads.keys() & term.columns(rows.schema):
            spreads[j] += float(np.var(term.values(rows.schema, X, coefficients)))
    pairs = zip(ranked, sorted(ranked, key=lambda j: -spreads[j]), strict=True)
    return list(dict.fromkeys(j for pair in pairs for j in pair))[: budgets.ADVISOR_FEATURES]


def _open_features(train: Sample, closed: Collection[str], monotone: Collection[str]) -> list[int]:
    """The features that vary and may be used. Levels with a declared direction stay as they are."""
    features = [
        j
        for j, feature in enumerate(train.schema)
        if feature.name not in closed
        and not (feature.categorical and feature.name in monotone)
        and not np.array_equal(train.X[1:, j], train.X[:-1, j], equal_nan=True)
    ]
    if not features:
        raise NotRun("Every feature is protected, excluded or constant, so there is nothing to suggest.")
    return features


def _divided(train: Sample, share: float, seed: int) -> tuple[Sample, Sample]:
    """Fitting and validation rows, by whole groups. Of a very large sample only some groups take part."""
    used = min(1.0, min(budgets.ADVISOR_ROWS, budgets.ADVISOR_CELLS / len(train.schema)) / len(train))
    draw = lottery(train.group, seed, "advisor", "validation") / used
    fitting = train.take((draw >= share) & (draw < 1), "fitting")
    validation = train.take(draw < share, "validation")
    if not (_suffices(fitting, 1 - share) and _suffices(validation, share)):
        raise TooLittleData(
            f"Confirming terms on held-back rows needs about {_LEAST_GROUPS} independent training rows or groups, "
            f"and {_LEAST_EVENTS} events."
        )
    return fitting, validation


def _suffices(part: Sample, share: float) -> bool:
    if part.group_count < _LEAST_GROUPS * share or not np.ptp(part.y):
        return False
    return part.family.event_count(part.y) >= _LEAST_EVENTS * share


def _joined(first: Sample, second: Sample) -> Sample:
    """Both samples' rows, stored by column, as terms read few features at a time."""
    X = np.empty((len(first) + len(second), len(first.schema)), order="F")
    X[: len(first)], X[len(first) :] = first.X, second.X
    y, weight = np.append(first.y, second.y), np.append(first.weight, second.weight)
    return replace(first, X=X, y=y, weight=weight, group=np.append(first.group, second.group))


def _free_and_fixed(
    glm: Glm, rows: Sample, first: Sequence[int]
) -> tuple[dict[StartingTerm, FloatArray], list[StartingTerm]]:
    """The terms that the search refits, with their coefficients, and the rest. `first` features go first."""
    rank = {j: position for position, j in enumerate(dict.fromkeys(first))}
    coefficients = {}
    for term, values in zip(glm.terms, glm.coefficients, strict=True):
        estimated = np.array([glm.remarks.get(label) not in NOT_ESTIMATED for label in term.labels], dtype=bool)
        coefficients[StartingTerm(term, rows.schema, estimated)] = values[estimated]
    free: list[StartingTerm] = []
    for part in sorted(coefficients, key=lambda part: min(rank.get(j, len(rank)) for j in part.features)):
        if width([part]) and width([*free, part]) <= _MAX_REFITTED:
            free.append(part)
    fixed = [part for part in coefficients if part not in free]
    return {part: values for part, values in coefficients.items() if part in free}, fixed
