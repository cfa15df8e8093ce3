"""Chooses the periods whose outcomes add up, so that no row counts twice."""

import math
from collections.abc import Sequence

from xaireport.evidence.accumulation import Backtest
from xaireport.monitoring.ordering import share_a_day


def counted_once(backtests: Sequence[Backtest]) -> tuple[list[Backtest], list[Backtest]]:
    """The back-tests that count, in the order of their dates if all have any, and those that are left out.

    Of two that overlap, the later in `backtests` counts.
    """
    kept: list[Backtest] = []
    left_out: list[Backtest] = []
    for each in reversed(backtests):
        (left_out if any(overlap(each, other) for other in kept) else kept).insert(0, each)
    if all(each.last_day for each in kept):
        kept.sort(key=lambda each: str(each.last_day))
    return kept, left_out


def overlap(one: Backtest, other: Backtest) -> bool:
    """Whether two back-tests may share rows: they have one name, their dates meet, or their totals are the same."""
    if one.period == other.period or share_a_day(one.days, other.days):
        return True
    figures = ((each.weight, each.observed, each.predicted, each.deviance or 0.0) for each in (one, other))
    return one.rows == other.rows and all(map(math.isclose, *figures))
