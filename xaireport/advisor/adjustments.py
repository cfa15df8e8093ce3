"""Small bends and interactions that no test can show one by one, estimated together by credibility.

Each kind is a family of plain terms that are chosen without a look at the residuals. Their effects are taken as
draws from one distribution, whose variance is the most likely one. That variance gives each term its credibility.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, compress, product
from math import inf, isfinite, prod

import numpy as np
from scipy.special import chdtri

from xaireport import budgets
from xaireport.advisor.grid import CutPoints
from xaireport.advisor.resampling import Resampling
from xaireport.advisor.screening import LEAST_NEW_VARIANCE
from xaireport.advisor.scrutiny import FURTHER_LEVEL
from xaireport.advisor.search_rows import ModelPart, Quadratic
from xaireport.advisor.selection import TermSearch
from xaireport.advisor.simplification import is_missing_flag
from xaireport.advisor.terms import CandidateTerm, InLevels, Ramp, Range, TermFactor
from xaireport.arrays import FloatArray

FIRST_LEVEL = 0.005
"""Of the test that a family has any variance, for a GLM in which nothing was found."""
MOST_ADJUSTMENTS = 8

_FEATURES = 10
_LEAST_CHI_SQUARE = 2.0
_LEAST_EXPECTED_GAIN = 0.25
"""As a chi-square, on new rows."""
_PIECES = ((0, 0.1), (0, 0.3), (0.1, 0.5), (0.3, 0.7), (0.5, 0.9), (0.7, 0.99), (0.9, 0.99))
_WHOLE, _HALVES = (0.02, 0.98), ((0, 0.5), (0.5, 0.98))
"""The shares of the weight between which a bend slopes, and a slope in an interaction."""
_HEREDITY = 0.25
"""A term's expected size grows with this power of the spread of each of its features' main effects."""
_LEAST_CORRELATION = 0.6
_VARIANCES = np.geomspace(0.02, 300, 50)
"""In units of the variance of a typical term's estimate."""

Family = dict[CandidateTerm, float]
"""Terms, each with the expected size of its coefficient, up to one factor."""


@dataclass(frozen=True)
class _Prior:
    """A term's ridge `penalty` on its standardised column, and the `dispersion` of its family's scores."""

    penalty: float
    dispersion: float


def adjust(search: TermSearch, resampling: Resampling, pairs: bool, room: int) -> dict[ModelPart, float]:
    """Adds up to `room` shrunk terms to the model, and returns their credibilities."""
    effects = _main_effects(search)
    families = [_bends(search, effects), _pairs(search, effects) if pairs else {}]
    if room < 1 or not any(families):
        return {}
    near, priors = search.expand([term for family in families for term in family]), dict[CandidateTerm, _Prior]()
    level = FURTHER_LEVEL if search.added or search.prices.bent else FIRST_LEVEL
    for family in filter(None, (_unexplained(each, near, list(search.model)) for each in families)):
        priors |= _priors(family, search, near, resampling, level)
    near = near.penalised({term: prior.penalty for term, prior in priors.items()})
    parts, chosen = list(search.model), list[CandidateTerm]()
    while len(chosen) < min(room, MOST_ADJUSTMENTS) and (term := _best(search, near, parts, priors)):
        parts.append(term)
        chosen.append(term)
    credibilities: dict[ModelPart, float] = {}
    variances = np.diag(np.linalg.inv(near.information(parts)))[len(near.index(search.model)) :]
    for term, variance in zip(chosen, variances, strict=True):
        credibilities[term] = credibility = float(1 - priors[term].penalty * variance)
        search.search_rows.shrinkage[term] = priors[term].penalty * search.search_rows.scale(term) ** 2
        search.agreed[term] = _LEAST_CHI_SQUARE * priors[term].dispersion * credibility
    if chosen:
        search.added += chosen
        search.settle(parts, near)
        search.mend()
    return credibilities


def _best(
    search: TermSearch, near: Quadratic, parts: list[ModelPart], priors: Mapping[CandidateTerm, _Prior]
) -> CandidateTerm | None:
    """The sound term from which most is to be expected on new rows, if that is worth a coefficient."""
    terms = [term for term in priors if term not in parts]
    score, matrix, _ = near.beside(parts, terms)
    penalised = np.diag(matrix)
    information = np.maximum(penalised - [priors[term].penalty for term in terms], 1e-300)
    expected = (score / penalised) ** 2 * information
    for i in np.argsort(-expected, kind="stable"):
        term, dispersion = terms[i], priors[terms[i]].dispersion
        if expected[i] < max(_LEAST_EXPECTED_GAIN * dispersion, search.prices.least):
            continue
        if score[i] ** 2 >= _LEAST_CHI_SQUARE * dispersion * information[i] and search.admits(term, near, parts):
            return term
    return None


def _unexplained(family: Family, near: Quadratic, parts: list[ModelPart]) -> Family:
    """The terms that the parts do not hold already. The others' scores would be rounding errors."""
    new = np.diag(near.beside(parts, list(family))[1]) / np.diag(near.information(list(family)))
    return dict(compress(family.items(), new > LEAST_NEW_VARIANCE))


def _priors(
    family: Family, search: TermSearch, near: Quadratic, resampling: Resampling, level: float
) -> dict[CandidateTerm, _Prior]:
    """Each term's prior at the family's most likely variance; none unless a test at `level` shows any."""
    terms, search_rows = list(family), search.search_rows
    sizes = np.array([size * search_rows.scale(term)[0] for term, size in family.items()])
    score, matrix, overlap = near.beside(list(search.model), terms)
    own, new = (
        resampling.scores(each, search.derivatives[0]) for each in (search.design, search_rows.design(terms))
    )
    by_block = (new - overlap.T @ own) * sizes[:, None]
    score, matrix = score * sizes, matrix * np.outer(sizes, sizes)
    dispersion = by_block.var(axis=1, ddof=1).sum() * by_block.shape[1] / np.trace(matrix)
    if not dispersion > 0:
        return {}
    information, axes = np.linalg.eigh(matrix)
    variances = _VARIANCES[:, None] / np.diag(matrix).mean()
    spread = 1 + variances * np.maximum(information, 0)
    ratios = np.sum(variances * (score @ axes) ** 2 / dispersion / spread - np.log(spread), axis=1)
    # The variance cannot be negative, so by chance the ratio is 0 half of the time.
    if ratios.max() < chdtri(1, 2 * level):
        return {}
    penalties = 1 / (variances[ratios.argmax()] * sizes**2)
    return {term: _Prior(float(each), float(dispersion)) for term, each in zip(terms, penalties, strict=True)}


def _main_effects(search: TermSearch) -> dict[int, FloatArray]:
    """The main effect in each bin, centred, of the searched features whose effects spread most, in order."""
    some, totals = slice(budgets.ADVISOR_RANKING_ROWS), dict[int, FloatArray]()
    for part, values in search.model.items():
        if len(part.features) == 1 and (j := part.features[0]) in search.grids and not is_missing_flag(part):
            totals[j] = totals.get(j, 0) + values @ search.search_rows.columns(part)[:, some]
    effects = {}
    for j, total in totals.items():
        bins, size = search.grids[j].bins[some], search.grids[j].size
        effects[j] = np.bincount(bins, total - total.mean(), size) / np.maximum(np.bincount(bins, None, size), 1)
    spreads = {j: _spread(search.grids[j], effect) for j, effect in effects.items()}
    # So many features give up to twice their square in terms.
    count = int(np.clip(np.sqrt(budgets.ADVISOR_CELLS / len(search.search_rows.rows) / 2) - 1, 3, _FEATURES))
    return {j: effects[j] for j in sorted(filter(spreads.get, effects), key=lambda j: -spreads[j])[:count]}


def _pairs(search: TermSearch, effects: Mapping[int, FloatArray]) -> Family:
    """For each two features, a slope in the stronger where the other is high, or low, or has some levels.

    Two numbers get a slope on each side of the middle. Slopes along both would make a vast rating table.
    """
    flags = {j: _flags(search.grids[j], effect) for j, effect in effects.items()}
    wholes = {j: _slopes(j, search.grids[j], [_WHOLE]) for j in effects}
    halves = {j: _slopes(j, search.grids[j], _HALVES) for j in effects}
    sloping = {term.features: term.curve.feature for term in search.added if term.curve}
    products: list[tuple[TermFactor, ...]] = []
    for first, second in combinations(effects, 2):
        if not wholes[first] or sloping.get((min(first, second), max(first, second))) == second:
            first, second = second, first
        products += product((halves[first] if wholes[second] else wholes[first]) or flags[first], flags[second])
    return _family(products, search, effects)


def _bends(search: TermSearch, effects: Mapping[int, FloatArray]) -> Family:
    pieces = [(piece,) for j in effects for piece in _slopes(j, search.grids[j], _PIECES)]
    return _family(pieces, search, effects)


def _family(
    products: Sequence[tuple[TermFactor, ...]], search: TermSearch, effects: Mapping[int, FloatArray]
) -> Family:
    sizes = {}
    for factor in {factor for each in products for factor in each}:
        grid = search.grids[factor.feature]
        spread = _spread(grid, factor.at(grid.centres))
        sizes[factor] = _spread(grid, effects[factor.feature]) ** _HEREDITY / spread if spread else 0.0
    terms = (CandidateTerm(each[:1]).times(each[-1]) for each in products)
    fresh = (term for term in terms if term not in search.model and not search.rejections.names(term.features))
    return {term: size for term in fresh if (size := prod(map(sizes.__getitem__, term.factors)))}


def _flags(grid: CutPoints, effect: FloatArray) -> Sequence[TermFactor]:
    """A number's upper and lower half, or the levels whose flag is most like the main effect, if one is."""
    flags = {each: each.at(grid.centres) for each in grid.crossable if isinstance(each, InLevels | Range)}
    ranges = [each for each in flags if isinstance(each, Range) and each.high == inf]
    if ranges:
        upper = min(ranges, key=lambda each: abs(grid.shares @ flags[each] - grid.shares[:-1].sum() / 2))
        return [upper, Range(upper.feature, high=upper.low)][: np.count_nonzero(grid.shares) - 1]
    centred = grid.shares * (effect - grid.shares @ effect) / _spread(grid, effect)
    narrow = {each: at for each, at in flags.items() if 0 < grid.shares @ at <= 0.5}
    likeness = {each: abs(centred @ at) / _spread(grid, at) for each, at in narrow.items()}
    best = max(likeness, key=likeness.__getitem__, default=None)
    return [best] if best and likeness[best] >= _LEAST_CORRELATION else []


def _slopes(j: int, grid: CutPoints, spans: Sequence[tuple[float, float]]) -> list[Ramp]:
    """Slopes between the feature's thresholds that lie nearest to these shares of the weight."""
    ramps = (each for each in grid.crossable if isinstance(each, Ramp))
    knots = np.array(sorted({end for each in ramps for end in (each.low, each.high) if isfinite(end)}))
    if len(knots) < 2:
        return []
    below = (grid.centres[:-1] < knots[:, None]) @ grid.shares[:-1] / grid.shares[:-1].sum()

    def nearest() -> Iterator[Ramp]:
        for shares in spans:
            low, high = (float(knots[np.abs(below - share).argmin()]) for share in shares)
            if low < high:
                yield Ramp(j, low if shares[0] else -inf, high)

    return list(dict.fromkeys(nearest()))


def _spread(grid: CutPoints, by_bin: np.ndarray) -> float:
    """The standard deviation, by weight. It is 0 where rounding alone would give one."""
    spread = float(np.sqrt(grid.shares @ (by_bin - grid.shares @ by_bin) ** 2))
    return spread if spread > 1e-9 * np.abs(by_bin).max() else 0.0
