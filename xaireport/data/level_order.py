"""The order of a column's levels. Labels can spell one: bands such as "36-45", numbered codes, words of a scale."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd

_MOST_LABELS = 500
"""No scale has more steps, and reading thousands of codes takes time."""

_MONTHS = "january,february,march,april,may,june,july,august,september,october,november,december"
_DAYS = "monday,tuesday,wednesday,thursday,friday,saturday,sunday"
_SCALES = (
    ["very low", "low", "mid", "medium", "high", "very high"],
    ["very small", "small", "medium", "large", "very large"],
    *([word[:letters] for word in words.split(",")] for words in (_MONTHS, _DAYS) for letters in (None, 3)),
)
_UNITS = {"k": 1e3, "m": 1e6, "bn": 1e9, "day": 1, "week": 7, "month": 30.4, "year": 365, "yr": 365}

_BELOW = re.compile(r"[<≤]|\b(?:under|below|less|fewer|up to|most|max|lt|le)(?![a-z])")
_ABOVE = re.compile(r"[>≥]|(?<!e)\+|(?<![a-z])(?:over|above|more|plus|least|min|gt|ge)(?![a-z])")
_FILLERS = re.compile(r"\b(?:than|from|between|at|least|most)\b")
_STEM = re.compile(r"[^\W\d_]+(?:[ _]+[^\W\d_]+)*")
_INTERVAL = re.compile(r"[\[(\]]\s*(\S+?)\s*[,;]\s*(\S+?)\s*[\])\[]")
# A dash is a minus unless it follows a number, a word or a bracket that closes.
_NUMBER = r"((?<![\w%)\]])(?<![\dkm%] )-)?(\d+(?:[{thousands} ']\d{{3}}(?!\d))*(?:[{decimal}]\d+)?(?:e[+-]?\d+)?)"
_NOTATIONS = [
    (
        re.compile(_NUMBER.format(thousands=thousands, decimal=decimal) + rf"\+?\s*(?:({'|'.join(_UNITS)})s?\b)?"),
        decimal,
    )
    for thousands, decimal in (",.", ".,")
]


class _Band(NamedTuple):
    """`stem` is the word that a code such as "B12" starts with; a band of values has none."""

    stem: str
    low: float
    high: float


class Spelling(NamedTuple):
    """`places` holds each label's sort key. With `ordinal`, the labels are steps of one scale, and not codes."""

    places: list[tuple[bool, _Band]]
    ordinal: bool


def levels_in_order(column: pd.Series) -> list[Any]:
    """The column's levels: in a category's order if someone chose it, else in the one they spell, else sorted."""
    present = column.dropna().drop_duplicates()
    values = sorted(present.tolist(), key=lambda value: (isinstance(value, str), _sort_key(value)))
    if isinstance(column.dtype, pd.CategoricalDtype):
        # Left to themselves, libraries sort a category's levels or keep them as they first appear.
        own = present.sort_values().tolist()
        if column.dtype.ordered or own not in (values, present.tolist()):
            return own
        values = own
    if all(isinstance(value, str) for value in values) and (found := spelled_order(values)):
        return [value for _, value in sorted(zip(found.places, values, strict=True))]
    return values


def _sort_key(value: object) -> tuple[float, str]:
    return (float(value), "") if isinstance(value, int | float) else (0.0, str(value))


def spelled_order(labels: Sequence[str]) -> Spelling | None:
    """The order of the labels, if two or more, and half of all, spell one. Others, like "unknown", go last."""
    if len(labels) > _MOST_LABELS:
        return None
    texts = [label.casefold().replace("−", "-").strip() for label in labels]
    scales = ([_step(text, scale) for text in texts] for scale in _SCALES)
    readings = [*([_band(text, *notation) for text in texts] for notation in _NOTATIONS), *scales]
    # "1.000" is a thousand if the bands would otherwise overlap.
    bands = max(readings, key=lambda each: (len(found := sorted(filter(None, each))), -_overlaps(found)))
    found = list(filter(None, bands))
    if len(found) < max(2, len(labels) / 2):
        return None
    places = [(band is None, band or _Band(text, 0, 0)) for band, text in zip(bands, texts, strict=True)]
    is_range = any(band.low < band.high for band in found)
    return Spelling(places, is_range or bands not in readings[: len(_NOTATIONS)])


def _step(text: str, scale: list[str]) -> _Band | None:
    word = text.replace("_", " ")
    return _Band("", scale.index(word), scale.index(word)) if word in scale else None


def _band(text: str, number: re.Pattern[str], decimal: str) -> _Band | None:
    if interval := _INTERVAL.fullmatch(text):
        with suppress(ValueError):
            return _Band("", *map(float, interval.groups()))
    if not (found := list(number.finditer(text))[:2]):
        return None
    first, last = found[0], found[-1]
    low, high = _digits(first, decimal), _digits(last, decimal)
    # In "10-20k" the unit serves both numbers, and in "500-2k" it does not.
    low *= _UNITS.get(first[3] or (last[3] if low <= high else ""), 1)
    high *= _UNITS.get(last[3], 1)
    if len(found) == 1 and _BELOW.search(text):
        low = -math.inf
    elif len(found) == 1 and _ABOVE.search(text):
        high = math.inf
    stem = _STEM.search(_FILLERS.sub("", _ABOVE.sub("", _BELOW.sub("", text[: first.start()]))))
    return _Band(stem[0] if stem else "", low, high)


def _digits(number: re.Match[str], decimal: str) -> float:
    return float((number[1] or "") + re.sub(rf"[^\d{decimal}e+-]", "", number[2]).replace(decimal, "."))


def _overlaps(bands: list[_Band]) -> int:
    pairs = pairwise(bands)
    return sum(a.stem == b.stem and b.low < a.high for a, b in pairs) + sum(band.high < band.low for band in bands)
