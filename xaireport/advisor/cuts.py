"""The thresholds at which a number may be cut."""

import numpy as np

from xaireport.advisor.rounding import is_round, roundest
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import quantile_positions

FEW_VALUES = 24

_MAX_CUTS = 28
_JUMPS = 6
_TAILS = (0.01, 0.025, 0.975, 0.99)


def cuts_of(
    values: FloatArray, shares: FloatArray, sums: tuple[FloatArray, FloatArray], min_share: float, is_date: bool
) -> list[float]:
    """Round thresholds: the coarsest ones, then those where the residuals jump, then some evenly spread.

    The distinct `values` come with their `shares` of the weight, and the `sums` of their scores and information.
    """
    below = np.cumsum(shares)[:-1]
    room = np.minimum(below, shares.sum() - below)
    gaps = np.flatnonzero(room >= min_share)
    if not len(gaps):
        return []
    if len(values) <= FEW_VALUES:
        return [
            float(above) if is_round(above) else roundest(before, above, above, is_date)
            for before, above in zip(values[gaps], values[gaps + 1], strict=True)
        ]

    def at_shares(count: int) -> IntArray:
        return quantile_positions(shares, np.arange(1, count) / count)

    wanted = [
        *((gap, 0.06) for gap in at_shares(8)),
        *((gap, 0.008) for gap in _jumps(*sums, room >= min_share)),
        *((gap, 0.008) for gap in quantile_positions(shares, _TAILS)),
        *((gap, 0.02) for gap in at_shares(24)),
    ]
    cuts: dict[float, float] = {}
    for gap, slack in wanted:
        gap = min(max(gap, gaps[0]), gaps[-1])
        slack = min(slack, room[gap] / 4)
        first = max(gaps[0], np.searchsorted(below, below[gap] - slack))
        last = min(gaps[-1], np.searchsorted(below, below[gap] + slack, side="right") - 1)
        cut = roundest(values[first], values[last + 1], values[gap + 1], is_date)
        share = below[np.searchsorted(values, cut) - 1]
        if len(cuts) < _MAX_CUTS and all(abs(share - other) > min(slack, 0.008) for other in cuts.values()):
            cuts[cut] = share
    return sorted(cuts)


def _jumps(score: FloatArray, information: FloatArray, allowed: np.ndarray) -> list[int]:
    """The gaps between values at which a small regression tree would split the residuals, the best first."""
    total, size = (np.append(0, np.cumsum(each)) for each in (score, information))
    gains, ends, found = np.zeros(len(allowed)), [0, len(score)], list[int]()
    pieces = [(0, len(score))]
    for _ in range(_JUMPS):
        for low, high in pieces:
            left, left_size = total[low + 1 : high] - total[low], size[low + 1 : high] - size[low]
            whole, whole_size = total[high] - total[low], max(size[high] - size[low], 1e-300)
            variance = np.maximum(left_size * (1 - left_size / whole_size), 1e-6 * whole_size)
            gains[low : high - 1] = (left - whole * left_size / whole_size) ** 2 / variance
        found.append(gap := int(np.argmax(gains * allowed)))
        gains[gap] = 0
        place = int(np.searchsorted(ends, gap + 1))
        pieces = [(ends[place - 1], gap + 1), (gap + 1, ends[place])]
        ends.insert(place, gap + 1)
    return found
