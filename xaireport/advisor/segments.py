"""The segments in which the black box splits most, as readable terms on the grids."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from xaireport.advisor.grid import CutPoints, nearest_cut
from xaireport.advisor.residual_trees import ResidualTrees, Turn
from xaireport.advisor.terms import CandidateTerm, InLevels, Range, TermFactor

_MOST_SEGMENTS = 24


def busiest_segments(
    residual_trees: ResidualTrees, grids: Mapping[int, CutPoints], max_factors: int
) -> list[CandidateTerm]:
    """Paths from the trees' roots and their single conditions, by the gain of the splits that follow them."""

    @cache
    def factor_of(turn: Turn) -> TermFactor | None:
        grid = grids.get(turn.feature)
        if grid is None:
            return None
        if isinstance(turn.rule, float):
            cut = nearest_cut(grid, turn.rule)
            options: list[TermFactor] = [Range(turn.feature, high=cut) if turn.left else Range(turn.feature, cut)]
        else:
            named = {each.codes[0] for each in grid.crossed.factors if isinstance(each, InLevels)}
            others = tuple(sorted(named - set(turn.rule)))
            options = [InLevels(turn.feature, turn.rule, not turn.left), InLevels(turn.feature, others, turn.left)]
        return next(filter(grid.may_cross, options), None)

    gains: dict[CandidateTerm, float] = defaultdict(float)
    for path, _, gain in residual_trees.nodes:
        segment = CandidateTerm()
        for factor in filter(None, map(factor_of, path)):
            gains[CandidateTerm((factor,))] += gain / len(path)
            before = segment.on(factor.feature)
            if isinstance(factor, Range) and isinstance(before, Range):
                factor = Range(factor.feature, max(factor.low, before.low), min(factor.high, before.high))
            if grids[factor.feature].may_cross(factor):
                segment = segment.times(factor)
        gains[segment] += gain
    usable = [segment for segment in gains if 0 < len(segment.factors) <= max_factors]
    return sorted(usable, key=lambda segment: -gains[segment])[:_MOST_SEGMENTS]
