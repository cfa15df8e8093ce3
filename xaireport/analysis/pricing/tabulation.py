"""A GLM as tables: exact where it has levels and bands, and with its curves cut into narrow bands."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np
import pandas as pd

from xaireport.analysis.pricing.axes import Course, band_of, grid_of
from xaireport.analysis.pricing.factors import RatedModel, RatingFactor
from xaireport.analysis.pricing.formula_sql import exact_sql
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.conditions import shortest_between
from xaireport.data.family import LINKS
from xaireport.data.features import Feature, level_among, level_codes, level_label
from xaireport.data.sample import Sample
from xaireport.errors import NotRun
from xaireport.evidence.export import FactorTable, Heading, Level, RatingForm
from xaireport.evidence.wording import percent
from xaireport.models.linear.rating_file import MOST_DIMENSIONS

MOST_ERROR = 0.005
"""The share by which a tabulated prediction may differ from the model's."""
MOST_CELLS = 500_000

_LISTED_WHOLE = 400
_WIDTH, _STEPS_PER_BAND, _FIRST_GRID = 1.35, 8, 257
_ROUNDING, _ATTEMPTS = 1e-11, 3


class _Refusal(Exception):
    """Says why a factor has no table, in words that follow the term's name."""


@dataclass(frozen=True, eq=False)
class _Side:
    """A heading with the `points` at which its cells are read. `ends` are each band's lowest and highest value."""

    heading: Heading
    points: FloatArray
    ends: tuple[FloatArray, ...] = ()

    def cells(self, values: FloatArray) -> IntArray:
        if self.heading.kind == "categorical":
            return level_codes(values)
        return band_of(np.array(self.heading.starts), values)


def rating_form(rated: RatedModel, name: str, smallest: float) -> RatingForm:
    """`smallest` is the size of the prediction nearest to 0, which sets the tolerance where the terms add up."""
    courses = [[Course(rated, factor, feature) for feature in factor.features] for factor in rated.factors]
    # A table of two curves grows with the square of its precision, so it gets more of the tolerance.
    shares = [sum(map(_is_rounded, each)) ** 3 for each in courses]
    sensitivity = 1 / max(smallest, 1e-300) if rated.link.adds else 1.0
    tolerance, room = (
        0.98 * MOST_ERROR / sensitivity / (sum(shares) or 1),
        MOST_CELLS // (sum(map(bool, shares)) or 1),
    )
    parts, intercept = [], rated.intercept
    for factor, own, share in zip(rated.factors, courses, shares, strict=True):
        is_curve, shift = any(map(_is_curve, own)), 0.0
        if is_curve and len(own) == 1:
            # A slope along calendar years would otherwise have relativities of 10¹⁷.
            shift = float(factor.effect(np.array([[rated.book[own[0].name].median]]))[0])
        term = " + ".join(dict.fromkeys(piece.term.name for piece in factor.pieces))
        sql = exact_sql(rated, factor, shift) if is_curve else None
        try:
            sides, values, error = _table(own, share * tolerance, room if share else MOST_CELLS)
            headings = tuple(side.heading for side in sides)
            parts.append(
                FactorTable(
                    term=term,
                    headings=headings,
                    values=(values - shift).ravel().tolist(),
                    error=error,
                    is_curve=is_curve,
                    sql=sql,
                )
            )
        except _Refusal as reason:
            sql = sql if is_curve else exact_sql(rated, factor, shift)
            parts.append(FactorTable(term=term, refusal=str(reason), is_curve=is_curve, sql=sql))
        intercept += shift
    return RatingForm(
        model=name, link=rated.link.name, intercept=intercept, sensitivity=sensitivity, parts=tuple(parts)
    )


def tabulated(form: RatingForm, sample: Sample) -> FloatArray:
    """The tables' prediction for each row; NaN where they have none."""
    if form.link not in LINKS:
        raise NotRun(f"A table under the {form.link} link cannot be read back.")
    total = np.full(len(sample), form.intercept)
    for part in form.parts:
        cells = tuple(_cells_in(each, sample.schema[each.name], sample.column(each.name)) for each in part.headings)
        total += np.reshape(part.values, [len(each) for each in part.headings])[cells]
    return LINKS[form.link].inverse(total)


def beyond_reach(form: RatingForm, sample: Sample) -> list[str]:
    """The features in which some row lies outside a tabulated curve. The table is flat there."""
    reaches = {each.name: each.reach for part in form.parts for each in part.headings if each.reach}
    return [
        name
        for name, (low, high) in reaches.items()
        if ((sample.column(name) < low) | (sample.column(name) > high)).any()
    ]


def _cells_in(heading: Heading, feature: Feature, values: FloatArray) -> IntArray:
    if heading.kind != "categorical":
        if feature.kind != heading.kind:
            raise NotRun(f'"{feature.name}" now holds another kind of values.')
        return band_of(np.array(heading.starts), values)
    codes, distinct = pd.factorize(values)
    place = {level_label(level): at for at, level in enumerate(heading.levels)}
    labels = map(feature.label if feature.categorical else level_label, distinct)
    return np.array([*(place.get(level_among(each, place), len(place)) for each in labels), -1])[codes]


def _is_curve(course: Course) -> bool:
    return not course.rated.schema[course.name].categorical and course.steps is None


def _is_rounded(course: Course) -> bool:
    """Whether it is a curve along more values than can each have a band."""
    column = course.rated.book[course.name]
    return _is_curve(course) and not (column.whole and np.ptp(column.known) <= _LISTED_WHOLE)


def _table(courses: Sequence[Course], tolerance: float, room: int) -> tuple[list[_Side], FloatArray, float]:
    """A factor's sides, its values, and its largest error at the ends of the bands and on the book's rows."""
    rated, factor = courses[0].rated, courses[0].factor
    if len(courses) > MOST_DIMENSIONS:
        raise _Refusal(f"it reads {len(courses)} features, and a table takes {MOST_DIMENSIONS}")
    occurring, each_way = rated.occurring(factor)[0], tolerance / (sum(map(_is_rounded, courses)) or 1)
    exact = factor.effect(occurring)
    for attempt in range(_ATTEMPTS if tolerance else 1):
        sides = [_side(course, each_way / 2**attempt, room) for course in courses]
        _require_room(prod(len(side.points) for side in sides), room)
        values = _values(factor, sides, rated)
        tabulated = values[tuple(side.cells(column) for side, column in zip(sides, occurring.T, strict=True))]
        if (np.isnan(tabulated) > np.isnan(exact)).any():
            break
        errors = [np.abs(tabulated - exact)]
        for ends in product(*(side.ends or (side.points,) for side in sides)) if tolerance else ():
            errors.append(np.abs(factor.effect(grid_of(list(ends))) - values.ravel()))
        error = max(float(np.fmax.reduce(each, initial=0)) for each in errors)
        if error <= tolerance + _ROUNDING:
            return sides, values, error * (error > _ROUNDING)
    raise _Refusal("it does not follow bands of its features closely enough")


def _require_room(cells: float, room: int) -> None:
    if not cells <= room:
        raise _Refusal(f"a table within {percent(MOST_ERROR)} would have more than {room:,} rows")


def _values(factor: RatingFactor, sides: Sequence[_Side], rated: RatedModel) -> FloatArray:
    columns = [side.points for side in sides]
    values = factor.effect(grid_of(columns)).reshape([len(each) for each in columns])
    for axis, side in enumerate(sides):
        if side.heading.kind == "categorical":
            # The rest has a value only if two levels that the model has not seen get the same.
            rest, listed = np.moveaxis(values, axis, 0)[-2:-1], len(side.heading.levels)
            agree = np.zeros(rest.shape, dtype=bool)
            if len(rated.schema[side.heading.name].values) > listed:
                further = factor.effect(grid_of([*columns[:axis], np.array([listed + 1.0]), *columns[axis + 1 :]]))
                agree = rest == further.reshape(rest.shape)
            rest[~agree] = np.nan
    return values


def plain_levels(feature: Feature) -> tuple[Level, ...]:
    """The levels as JSON can hold them."""
    return tuple(each if isinstance(each, Level) else level_label(each) for each in feature.values)


def _side(course: Course, tolerance: float, room: int) -> _Side:
    feature, column = course.rated.schema[course.name], course.rated.book[course.name]
    if feature.categorical:
        count = course.rated.listed[course.name]
        heading = Heading(name=feature.name, kind=feature.kind, levels=plain_levels(feature)[:count])
        return _Side(heading, np.array([*range(count), min(count, len(feature.values) - 1), np.nan]))
    ends: tuple[FloatArray, ...] = ()
    if course.steps is not None:
        starts, points = course.steps, course.steps.copy()
        points[band_of(starts, column.known)] = column.known
    elif _is_rounded(course):
        starts, points = _narrow_bands(course, tolerance, room)
        last = starts[1:] - 1 if column.whole else np.nextafter(starts[1:], -np.inf)
        ends = (np.append(starts, np.nan), np.append(last, [column.known[-1], np.nan]))
    else:
        numbers = np.arange(column.known[0], column.known[-1] + 1)
        effects = np.nan_to_num(course.effects(numbers), nan=np.inf, posinf=np.inf)
        starts = points = numbers[np.append(True, (effects[1:] != effects[:-1]).any(axis=1))]
    reach = (float(column.known[0]), float(column.known[-1])) if _is_curve(course) else None
    heading = Heading(name=feature.name, kind=feature.kind, starts=starts.tolist(), reach=reach)
    return _Side(heading, np.append(points, np.nan), ends)


def _narrow_bands(course: Course, tolerance: float, room: int) -> tuple[FloatArray, FloatArray]:
    """The starts of bands within which a curve moves by little more than the tolerance, and their middles."""
    column, width = course.rated.book[course.name], _WIDTH * tolerance
    snapped = np.round if column.whole else np.asarray
    grid = np.union1d(snapped(course.grid), snapped(np.linspace(column.known[0], column.known[-1], _FIRST_GRID)))
    while True:
        moves = np.fmax.reduce(np.abs(np.diff(course.effects(grid), axis=0)), axis=1, initial=0) / width
        divisible = (np.diff(grid) > 1) if column.whole else (np.nextafter(grid[:-1], np.inf) < grid[1:])
        _require_room(np.where(divisible, moves, np.minimum(moves, 1)).sum(), room)
        if not len(coarse := np.flatnonzero(divisible & (moves > 1 / _STEPS_PER_BAND))):
            break
        parts = np.minimum(np.ceil(1.2 * moves[coarse] * _STEPS_PER_BAND), 16).astype(np.int64)
        gap = np.repeat(coarse, parts)
        share = (np.arange(len(gap)) - np.repeat(np.cumsum(parts) - parts, parts)) / np.repeat(parts, parts)
        grid = np.union1d(grid, snapped(grid[gap] + share * (grid[gap + 1] - grid[gap])))
    # What is left of larger moves is a jump, or a step between whole numbers.
    travelled = np.append(0, np.cumsum(np.minimum(moves, 1.001)))
    first = np.flatnonzero(np.diff(np.floor(travelled), prepend=-1))
    last = np.append(first[1:], len(grid)) - 1
    middle = np.clip(np.searchsorted(travelled, (travelled[first] + travelled[last]) / 2), first, last)
    before = np.where(middle > first, middle - 1, middle)
    nearer = 2 * np.abs(travelled[[before, middle]] - (travelled[first] + travelled[last]) / 2)
    starts = grid[first]
    starts[1:] = -shortest_between(-starts[1:], -grid[first[1:] - 1])
    return starts, grid[np.where(nearer[0] < nearer[1], before, middle)]
