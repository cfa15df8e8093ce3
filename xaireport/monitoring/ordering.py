"""The order of periods, from their labels."""

import re
from collections.abc import Sequence


def in_order(periods: Sequence[str]) -> list[str]:
    """Labels such as 2025-Q1, Q1 2025, 03-2025 or year 10 by their numbers, the year first.

    Labels that differ in their words, as the names of months do, stay in the order given.
    """
    if len({re.sub(r"[\d\W_]+", "", period).casefold() for period in periods}) > 1:
        return list(periods)

    def numbers(period: str) -> list[int]:
        found = re.findall(r"\d+", period)
        year_last = len(found) > 1 and len(found[-1]) == 4 and len(found[0]) != 4
        return [int(each) for each in (found[::-1] if year_last else found)]

    return sorted(periods, key=numbers)
