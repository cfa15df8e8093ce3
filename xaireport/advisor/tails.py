"""Caps on slopes that would run on through a long tail, where a few rows rule the fit and others get wild rates."""

from dataclasses import replace
from math import inf, isfinite

import numpy as np

from xaireport import budgets
from xaireport.advisor.moves import Move
from xaireport.advisor.rounding import roundest
from xaireport.advisor.search_rows import ModelPart
from xaireport.advisor.selection import TermSearch
from xaireport.advisor.simplification import is_missing_flag
from xaireport.advisor.terms import CandidateTerm, Log, Ramp
from xaireport.data.binning import weighted_quantiles

_LEAST_GAIN = 2.0
"""As a chi-square."""
_SHARES = (0.05, 0.95, 0.992, 0.995, 0.997)


def cap_long_tails(search: TermSearch) -> list[Move]:
    """Caps all slopes of a feature where that fits better. It returns the caps of straight lines."""
    options = [swaps for j in search.grids if (swaps := _swaps(search, j))]
    if not options:
        return []
    near = search.expand([new for swaps in options for new in swaps.values()])
    parts, made = list(search.model), dict[ModelPart, CandidateTerm]()
    for swaps in options:
        after = Move(tuple(swaps), tuple(swaps.values())).applied_to(parts)
        if len(set(after)) != len(parts) or len(after) != len(parts) or search.shapes.broken(near.solve(after)):
            continue
        if near.explained(after) - near.explained(parts) > max(
            _LEAST_GAIN * search.prices.dispersion, search.prices.least
        ):
            parts, made = after, made | swaps
    for old, new in made.items():
        search.agreed[new] = search.price(old) if isinstance(old, CandidateTerm) else search.prices.line
    if made:
        search.added += made.values()
        search.settle(parts, near)
    return [Move((old,), (new,)) for old, new in made.items() if old in search.lines]


def _swaps(search: TermSearch, j: int) -> dict[ModelPart, CandidateTerm]:
    """Each part that slopes through the feature's long upper tail, with its capped form, if all have one."""
    sloping = [part for part in search.model if j in part.features and _runs_on(part, j)]
    if not sloping or not search.grids[j].crossable or (cap := _cap(search, j)) is None:
        return {}
    swaps = {}
    for part in sloping:
        if part in search.lines:
            swaps[part] = CandidateTerm((Ramp(j, high=cap),))
        elif isinstance(part, CandidateTerm) and isinstance(ramp := part.on(j), Ramp) and ramp.low < cap:
            swaps[part] = part.times(replace(ramp, high=cap))
    return swaps if len(swaps) == len(sloping) and not any(map(search.rejections.bars, swaps.values())) else {}


def _runs_on(part: ModelPart, j: int) -> bool:
    if not isinstance(part, CandidateTerm):
        return not is_missing_flag(part)
    factor = part.on(j)
    return factor == part.curve and not isinstance(factor, Log) and not isfinite(getattr(factor, "high", inf))


def _cap(search: TermSearch, j: int) -> float | None:
    """A round value with about 0.5% of the weight above it, if the top 5% span more than the middle 90%."""
    rows = search.search_rows.rows
    if rows.schema[j].kind != "numeric":
        return None
    x, weight = (each[: budgets.ADVISOR_MISFIT_ROWS] for each in (rows.X[:, j], rows.weight))
    low, high, least, middle, most = weighted_quantiles(x, weight, _SHARES).tolist()
    top = np.fmax.reduce(rows.X[:, j])
    if not (top - high > high - low > 0 and most < top):
        return None
    return roundest(np.nextafter(least, -inf), most, middle)
