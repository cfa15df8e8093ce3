"""Conditions on a feature, in words that are exactly true at the boundary. Each completes "age is ..."."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import ceil, floor, inf, isfinite

import numpy as np

from xaireport.arrays import FloatArray
from xaireport.evidence.wording import date_label, number_label


@dataclass(frozen=True)
class ValueRange:
    """The values from `low` to `high`. By default it includes `high` and not `low`, as a bin does."""

    low: float = -inf
    high: float = inf
    includes_low: bool = False
    includes_high: bool = True

    def words(self, is_date: bool = False, whole: bool = False, write: Callable[[float], str] | None = None) -> str:
        """Such as "under 25", "25 or less", "over 25", "25 or more", "18 to under 25" or "over 18 up to 25".

        If the feature holds only `whole` numbers or days, a range with two ends names its first and last value:
        "19 to 25". So does one whose only end lies between two values: "66 or more". The ends are written in full,
        unless `write` is given to round them.
        """
        low, high, includes_low, includes_high = self.low, self.high, self.includes_low, self.includes_high
        closed = isfinite(low) and isfinite(high)
        if whole and isfinite(low) and (closed or low % 1):
            low, includes_low = ceil(low) if includes_low else floor(low) + 1, True
        if whole and isfinite(high) and (closed or high % 1):
            high, includes_high = floor(high) if includes_high else ceil(high) - 1, True
        # Where dates have times, "2020-12-31 or earlier" would claim the whole of that day.
        timed = not whole and (includes_high or not includes_low)
        first, last = (
            "" if not isfinite(end) else write(end) if write else exact_label(end, is_date, timed)
            for end in (low, high)
        )
        under, over, less, more = _DATE_WORDS if is_date else _NUMBER_WORDS
        start = first if includes_low else f"{over} {first}"
        if not first:
            return "not missing" if not last else f"{last} or {less}" if includes_high else f"{under} {last}"
        if not last:
            return f"{first} or {more}" if includes_low else start
        if not includes_high:
            return f"{start} {'to' if includes_low else 'and'} {under} {last}"
        return first if low == high else f"{start} {'to' if includes_low else 'up to'} {last}"


_NUMBER_WORDS, _DATE_WORDS = ("under", "over", "less", "more"), ("before", "after", "earlier", "later")


def bin_words(values: FloatArray, low: float, high: float, is_date: bool) -> str:
    """The plainest words that pick the same of the sorted, distinct `values` as "over `low` up to `high`" does.

    The ends lose the digits that they do not need, and a bin of one value goes by that value.
    """
    start, stop = places = values.searchsorted((low, high), side="right")
    if stop - start == 1:
        return _label_among(values[start], values[max(0, start - 1) : stop + 1], is_date)
    if start < stop:
        ends, inner = np.array([-inf, inf]), (places > 0) & (places < len(values))
        ends[inner] = shortest_between(values[places[inner] - 1], values[places[inner]])
        low, high = ends.tolist()
    return ValueRange(low, high).words(is_date, are_whole(values))


def any_of(labels: Sequence[str], negated: bool = False) -> str:
    """ "a", "a, b or c", or if `negated` "not a, b or c"."""
    return "not " * negated + " or ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))


def are_whole(values: FloatArray) -> bool:
    """Whether all values that are not missing are whole numbers."""
    return not np.any(values > np.floor(values))


def exact_label(value: float, is_date: bool = False, timed: bool = False) -> str:
    """A number with all the digits that it has, or a date with its time if it has one or is `timed`."""
    if not is_date:
        return number_label(value, next(digits for digits in range(1, 18) if float(f"{value:.{digits}g}") == value))
    if not (timed or value % 1):
        return date_label(value)
    return str(datetime(1970, 1, 1) + timedelta(milliseconds=round(value * 86_400_000)))


def shortest_between(low: FloatArray, high: FloatArray) -> FloatArray:
    """Numbers with few decimals, at least `low` and below `high`, so that a printed threshold is exact."""
    cuts, found = low.copy(), np.zeros(len(low), dtype=bool)
    for decimals in range(13):
        nearest = np.round(low, decimals)
        rounded = np.where(nearest >= low, nearest, np.round(nearest + 10.0**-decimals, decimals))
        fits = (low <= rounded) & (rounded < high) & ~found
        cuts[fits], found = rounded[fits], found | fits
        if found.all():
            break
    return cuts


def _label_among(value: float, neighbours: FloatArray, is_date: bool) -> str:
    """The value with four digits, or as many more as tell it from its `neighbours`, among which it stands."""
    if is_date:
        return exact_label(value, is_date)
    enough = (digits for digits in range(4, 18) if len({f"{x:.{digits}g}" for x in neighbours}) == len(neighbours))
    return number_label(value, next(enough))
