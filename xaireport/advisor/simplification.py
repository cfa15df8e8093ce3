"""What the starting GLM can do without: levels that do not differ, and terms that add nothing."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from math import isfinite

import numpy as np

from xaireport.advisor.grouping import MANY_LEVELS
from xaireport.advisor.moves import Move
from xaireport.advisor.search_rows import ModelPart, Quadratic, StartingTerm
from xaireport.advisor.selection import TermSearch
from xaireport.advisor.terms import CandidateTerm, InLevels, Missing, Ramp
from xaireport.data.features import level_label
from xaireport.models.linear import factors
from xaireport.models.linear.formula import FormulaTerm


def simplify(search: TermSearch, loose: Sequence[StartingTerm]) -> list[Move]:
    """Drops and merges what is not significant of the `loose` terms, one at a time. It returns its merges."""
    open_terms = [part for part in loose if part in search.model]
    if not open_terms:
        return []
    near = search.expand()
    dispersions: dict[ModelPart, float] = {part: search.dispersion_of(part) for part in open_terms}
    proposals = [Move((part,)) for part in open_terms]
    mergeable = (part for part in open_terms if not search.rejections.names(part.features))
    proposals += [move for part in mergeable if (move := _merge(part, search, near, dispersions[part]))]
    proposals += [move for part in open_terms for move in _caps(part, search)]
    near = search.expand([part for move in proposals for part in move.joining])
    parts, merges = list(search.model), []

    def share_of_limit(move: Move) -> float:
        after = move.applied_to(parts)
        if len(set(after)) < len(after) or _orphans(after, move) or search.shapes.broken(near.solve(after)):
            return np.inf
        lost = near.explained(parts) - near.explained(after)
        return float(lost / dispersions[move.leaving[0]] / _limit(max(1, -move.cost)))

    while shares := {move: share_of_limit(move) for move in proposals if set(move.leaving) <= set(parts)}:
        if not (harmless := [move for move in shares if shares[move] < 1]):
            break
        move = min(harmless, key=lambda each: (each.cost, shares[each]))
        parts = move.applied_to(parts)
        if len(move.leaving) > 1:
            search.added += [part for part in move.joining if isinstance(part, CandidateTerm)]
        elif move.joining:
            merges.append(move)
    if parts != list(search.model):
        search.settle(parts, near)
    return merges


def _limit(coefficients: int) -> float:
    """The chi-square below which coefficients go: no more than chance alone would give them on average.

    A test at 5%, or the AIC, takes out small effects that are real, and the model then predicts worse.
    """
    return float(coefficients)


def _orphans(parts: list[ModelPart], move: Move) -> bool:
    """Whether the move leaves a feature that is in an interaction without any main effect."""
    held = {part.features for part in parts if not is_missing_flag(part)}
    return any((j,) not in held and any(j in features for features in held) for j in move.features)


def is_straight_line(part: ModelPart) -> bool:
    """Whether the part is a numeric column as it stands."""
    factor = _only_factor(part)
    return isinstance(factor, factors.Number) and factor.expression.column is not None


def is_missing_flag(part: ModelPart) -> bool:
    factor = _only_factor(part)
    return isinstance(factor, factors.Number) and factor.expression.marks_missing


def _only_factor(part: ModelPart) -> factors.Factor | None:
    if isinstance(part, StartingTerm) and isinstance(part.term, FormulaTerm) and len(part.term.factors) == 1:
        return part.term.factors[0]
    return None


def may_go(part: StartingTerm, starting: list[StartingTerm], open_features: Collection[int]) -> bool:
    """A term stays if an interaction builds on it, or if it marks the rows whose missing values were filled."""
    features = set(part.features)
    return (
        features <= set(open_features)
        and not any(features < set(other.features) for other in starting)
        and not is_missing_flag(part)
    )


def _caps(part: StartingTerm, search: TermSearch) -> Iterator[Move]:
    """A straight line and a hinge that cancels it on one side are one hinge that opens to the other."""
    for term in search.added if is_straight_line(part) else ():
        match term.factors:
            case (Ramp(feature, low, high),) if (feature,) == part.features and isfinite(low) != isfinite(high):
                mirror = Ramp(feature, high=low) if isfinite(low) else Ramp(feature, high)
                if not search.rejections.bars(capped := CandidateTerm((mirror,))):
                    yield Move((part, term), (capped,))


def _merge(part: StartingTerm, search: TermSearch, near: Quadratic, dispersion: float) -> Move | None:
    """Joins the two closest groups of a factor's levels for as long as they do not differ significantly."""
    factor, (feature, *_) = _only_factor(part), part.features
    if not isinstance(factor, factors.Levels) or factor.base is None or not part.schema[feature].categorical:
        return None
    if not 2 < len(factor.levels) <= MANY_LEVELS or factor.base >= len(factor.levels) or not part.estimated.all():
        return None
    parts, place = list(search.model), list(near.places[part])
    effects = np.insert(near.solve(parts)[part], factor.base, 0)
    covariance = np.linalg.inv(near.information(parts))[np.ix_(place, place)] * dispersion
    covariance = np.insert(np.insert(covariance, factor.base, 0, axis=0), factor.base, 0, axis=1)
    groups = {level: [level] for level in range(len(factor.levels))}

    def chi_square(pair: tuple[int, int]) -> float:
        a, b = pair
        return float((effects[a] - effects[b]) ** 2 / (covariance[a, a] + covariance[b, b] - 2 * covariance[a, b]))

    while len(groups) > 2:
        a, b = pair = min(combinations(groups, 2), key=chi_square)
        if chi_square(pair) > _limit(1):
            break
        pull = covariance[a] - covariance[b]
        effects -= pull * (effects[a] - effects[b]) / (pull[a] - pull[b])
        covariance -= np.outer(pull, pull) / (pull[a] - pull[b])
        groups[a] += groups.pop(b)
    if len(groups) == len(factor.levels):
        return None
    codes = [part.schema[feature].levels.index(level_label(level)) for level in factor.levels]
    sets = [tuple(sorted(codes[i] for i in group)) for group in groups.values() if factor.base not in group]
    terms = [CandidateTerm((InLevels(feature, each),)) for each in sets]
    terms += [CandidateTerm((InLevels(feature, tuple(sorted(codes)), negated=True),))] * factor.pooled
    terms += [CandidateTerm((Missing(feature),))] * factor.missing
    return Move((part,), tuple(terms))
