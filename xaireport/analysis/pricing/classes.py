"""A feature's classes as a tariff lists them: its levels, the model's own bands, or points of a curve."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from xaireport.analysis.feature_effects.grids import grid_at
from xaireport.analysis.pricing.axes import Course, band_of, ranges_of
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import quantile_positions
from xaireport.data.conditions import ValueRange
from xaireport.data.credibility import groups_by_value
from xaireport.evidence.wording import MISSING, in_words
from xaireport.models.linear.rating import RatingTerm

_CURVE_VALUES, _CURVE_BINS = 120, 50
_JOINT_VALUES, _JOINT_BINS = 6, 5

Kind = Literal["levels", "bands", "curve"]


@dataclass(frozen=True, eq=False)
class Classes:
    """`points` holds an encoded value in each class, at which the model is read; NaN is missing.

    A band or a stretch of a curve reaches from `low` to `high`. `of_value` is the class of each of the book's
    distinct values.
    """

    kind: Kind
    labels: tuple[str, ...]
    points: FloatArray
    low: FloatArray
    high: FloatArray
    of_value: IntArray

    def __len__(self) -> int:
        return len(self.points)


def classes_along(course: Course, joint: bool) -> Classes:
    """In a `joint` factor, levels that it treats alike are one class, and a curve is read at fewer points."""
    column = course.rated.book[course.name]
    if course.rated.schema[course.name].categorical:
        found = _joined(_levels(course), course) if joint else _levels(course)
    elif course.steps is not None:
        found = _bands(course, course.steps)
    else:
        found = _curve(course, *((_JOINT_VALUES, _JOINT_BINS) if joint else (_CURVE_VALUES, _CURVE_BINS)))
    if not column.has_missing:
        return found
    points, low, high = (np.append(each, np.nan) for each in (found.points, found.low, found.high))
    return Classes(found.kind, (*found.labels, MISSING), points, low, high, np.append(found.of_value, len(found)))


def _levels(course: Course) -> Classes:
    rated, name = course.rated, course.name
    count, codes = rated.listed[name], rated.encoded(name)[: len(rated.book[name].known)]
    points, none = np.arange(count, dtype=np.float64), np.full(count, np.nan)
    return Classes("levels", rated.schema[name].levels[:count], points, none, none, codes.astype(np.int64))


def _joined(levels: Classes, course: Course) -> Classes:
    members: dict[bytes, list[int]] = {}
    for code, treatment in enumerate(course.classes(levels.points) if len(levels) else ()):
        members.setdefault(treatment.tobytes(), []).append(code)
    into = np.zeros(len(levels), dtype=np.int64)
    for number, codes in enumerate(members.values()):
        into[codes] = number
    labels = tuple(in_words([levels.labels[code] for code in codes], 2) for codes in members.values())
    first = [codes[0] for codes in members.values()]
    return Classes(
        "levels", labels, levels.points[first], levels.low[first], levels.high[first], into[levels.of_value]
    )


def _bands(course: Course, starts: FloatArray) -> Classes:
    column, ranges = course.rated.book[course.name], ranges_of(starts)
    of_value = band_of(starts, column.known)
    # A band is read at a value of the book where it has one, as a library may fail at the very edge.
    points = starts.copy()
    points[of_value] = column.known
    labels = _own_labels(course, points) or _in_words(course, ranges)
    low, high = (np.array([getattr(each, end) for each in ranges]) for end in ("low", "high"))
    return Classes("bands", labels, points, low, high, of_value)


def _in_words(course: Course, ranges: list[ValueRange]) -> tuple[str, ...]:
    if len(ranges) == 1:
        return ("any value",)
    is_date, whole = course.rated.schema[course.name].kind == "date", course.rated.book[course.name].whole
    # Among whole numbers a band goes by its first and last value, if it holds any.
    holds = (each.high - each.low + each.includes_low + each.includes_high > 1 for each in ranges)
    return tuple(each.words(is_date, whole and some) for each, some in zip(ranges, holds, strict=True))


def _own_labels(course: Course, points: FloatArray) -> tuple[str, ...] | None:
    """The bands as a rating table writes them, if one table holds the whole factor."""
    pieces = [piece for piece in course.factor.pieces if course.name not in piece.held]
    if len(pieces) != 1 or not isinstance(term := pieces[0].term, RatingTerm) or len(term.dimensions) > 1:
        return None
    levels = (*term.dimensions[0].levels, "")
    labels = tuple(levels[at] for at in term.dimensions[0].positions(pieces[0].schema, points[:, None], False))
    named = list(filter(None, labels))
    return labels if len(set(named)) == len(named) else None


def _curve(course: Course, most_values: int, bins: int) -> Classes:
    """Each value if they are few, and otherwise stretches of equal weight, each read near its median."""
    column, feature = course.rated.book[course.name], course.rated.schema[course.name]
    values, weights = column.known, column.weights[: len(column.known)]
    of_value = np.arange(len(values)) if len(values) <= most_values else groups_by_value(values, weights, bins)
    cuts = np.flatnonzero(np.diff(of_value)) + 1
    stretches = list(zip(np.split(values, cuts), np.split(weights, cuts), strict=True))
    points = np.array([_round_middle(own, weight) for own, weight in stretches])
    low, high = (np.array([own[end] for own, _ in stretches]) for end in (0, -1))
    return Classes("curve", grid_at(feature, points).labels, points, low, high, of_value)


def _round_middle(values: FloatArray, weights: FloatArray) -> float:
    """The median with as few digits as keep it within the middle half of the weight."""
    if len(values) == 1:
        return float(values[0])
    low, median, high = values[quantile_positions(weights, [0.25, 0.5, 0.75])].tolist()
    return next(each for digits in range(1, 18) if low <= (each := float(f"{median:.{digits}g}")) <= high)
