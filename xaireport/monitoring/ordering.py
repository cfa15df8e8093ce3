"""The days and the order of periods, from their labels."""

import re
from calendar import monthrange
from collections.abc import Sequence
from datetime import date
from itertools import pairwise

Days = tuple[date, date]

_YEAR = r"(?P<year>(?:19|20|21)\d\d)"
SPELLED_SPANS = {
    f"{_YEAR}[ -]?[Mm]?(?P<part>0[1-9]|1[0-2])": 1,
    f"(?P<part>0?[1-9]|1[0-2])[ ./-]{_YEAR}": 1,
    f"{_YEAR}[ /-]?[Qq](?P<part>[1-4])": 3,
    f"[Qq](?P<part>[1-4])[ /-]?{_YEAR}": 3,
    f"{_YEAR}(?P<part>)": 12,
}
"""How months, quarters and years are written, with their lengths in months."""

_MONTHS = "january february march april may june july august september october november december"
_MONTH_OF = {name[:letters]: month for month, name in enumerate(_MONTHS.split(), 1) for letters in (3, 4, None)}
_MONTH = f"(?P<part>{'|'.join(_MONTH_OF)})"
_NAMED_SPANS = SPELLED_SPANS | {
    f"{_YEAR}[ /-]?h(?P<part>[12])": 6,
    f"h(?P<part>[12])[ /-]?{_YEAR}": 6,
    f"{_YEAR}[ _-]?{_MONTH}": 1,
    f"{_MONTH}[ _-]?{_YEAR}": 1,
}


def days_named(label: str) -> Days | None:
    """The first and the last day of a period such as 2025, 2025-H1, 2025-Q1, 2025-03 or March 2025."""
    for pattern, months in _NAMED_SPANS.items():
        if found := re.fullmatch(pattern, label.casefold()):
            year, last = int(found["year"]), months * (_MONTH_OF.get(found["part"]) or int(found["part"] or 1))
            return date(year, last - months + 1, 1), date(year, last, monthrange(year, last)[1])
    return None


def share_a_day(one: Days | None, other: Days | None) -> bool:
    """False if either is not known."""
    return bool(one and other and one[0] <= other[1] and other[0] <= one[1])


def in_order(periods: Sequence[str]) -> list[str]:
    """Labels that name days by their last one, so a year follows its months. Others by their numbers, year first.

    Labels that cannot be compared, since their words differ, keep their places in the order given.
    """
    days = {each: found for each in periods if (found := days_named(each))}
    words = {each: re.sub(r"[\d\W_]+", "", each).casefold() for each in periods}
    undated = {words[each] for each in periods if each not in days}
    kinds = [words[each] if words[each] in undated else None for each in periods]
    alike: dict[str | None, list[str]] = {}
    for period, kind in zip(periods, kinds, strict=True):
        alike.setdefault(kind, []).append(period)
    dated = sorted(alike.pop(None, []), key=lambda each: (days[each][1], days[each][1] - days[each][0]))
    queues = {kind: iter(_by_numbers(labels)) for kind, labels in alike.items()} | {None: iter(dated)}
    return [next(queues[kind]) for kind in kinds]


def _by_numbers(labels: list[str]) -> list[str]:
    numbers = {each: re.findall(r"\d+", each) for each in labels}
    month_first = any(len(each) == 3 and int(each[1]) > 12 for each in numbers.values())

    def place(label: str) -> list[int]:
        found = numbers[label]
        if found[1:] and len(found[0]) != 4 and (len(found[-1]) == 4 or re.match(r"[QqHh]\d\D", label)):
            found = [found[-1], *found[:-1]] if month_first else found[::-1]
        return [int(each) for each in found]

    return sorted(labels, key=place)


def as_they_passed(labels: Sequence[str]) -> list[str]:
    """The order of one file's periods, given as they first appear in it.

    Bare names of months go by the calendar, unless they already run through it, as November, December, January do.
    """
    months = [_MONTH_OF.get(each.casefold(), 0) for each in labels]
    if all(months) and any(later != month % 12 + 1 for month, later in pairwise(months)):
        return sorted(labels, key=lambda each: _MONTH_OF[each.casefold()])
    return in_order(labels)
