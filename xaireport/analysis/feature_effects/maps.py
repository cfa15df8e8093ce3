"""Maps from the rows' own coordinates: squares for the model's effect, and larger areas for outcomes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.analysis.feature_effects.many_levels import centred_effect
from xaireport.analysis.privacy.ledger import Ledger, pooled_labels
from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.analysis.uncertainty.cells import CellSummer, cell_statistics
from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.derivation import Derivation, differ
from xaireport.data.distinct import distinct_rows
from xaireport.data.features import level_codes
from xaireport.data.sample import Sample, Scored
from xaireport.engines.base import Engine
from xaireport.errors import TooLittleData
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.geography import AreaMap, EffectMap

_SQUARES_ACROSS = (64, 44, 30, 20, 14, 10, 7, 5)
_DRAWN_SHARE = 0.95
_EXACT_POINTS = 5_000
_ROWS_PER_SQUARE = 5
_EVENTS_PER_AREA = 120
_AREAS = (4, 40)
_LOCAL_SHARE = 0.8
_SCREENING_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Squares:
    """The squares of a map that hold enough rows to hide any one address. `of_row` is -1 for a row off the map."""

    of_row: IntArray
    longitude: FloatArray
    latitude: FloatArray
    weight: FloatArray
    side: float

    @classmethod
    def of(cls, longitude: FloatArray, latitude: FloatArray, weight: FloatArray) -> "Squares":
        """The finest grid that draws nearly all of the weight. Places far from all others are left off."""
        known = np.isfinite(longitude + latitude)
        if known.sum() < 2 * MIN_CELL_ROWS:
            raise TooLittleData("Too few rows have coordinates for a map.")
        if np.ptp(longitude[known] % 360) < np.ptp(longitude[known]) - 1:
            longitude = longitude % 360
        rows = np.flatnonzero(known & _central(longitude, known) & _central(latitude, known))
        x, y, w = longitude[rows] * np.cos(np.radians(np.median(latitude[rows]))), latitude[rows], weight[rows]
        span = max(np.ptp(x), np.ptp(y)) * (1 + 1e-9) or 1.0
        for across in _SQUARES_ACROSS:
            side = span / across
            square = ((x - x.min()) / side).astype(np.int64) * across + ((y - y.min()) / side).astype(np.int64)
            filled = np.bincount(square) >= MIN_CELL_ROWS
            if w @ filled[square] >= _DRAWN_SHARE * w.sum():
                break
        if filled.sum() < _AREAS[0]:
            raise TooLittleData("The rows lie in too few places for a map.")
        of_row = np.full(len(weight), -1)
        of_row[rows] = np.where(filled, np.cumsum(filled) - 1, -1)[square]
        total, east, north = (sum_by(square, each, 0)[filled] for each in (w, w * longitude[rows], w * y))
        # Rounded, as the mean of rows at one address is that address.
        digits = int(np.ceil(-np.log10(side / 5)))
        return cls(of_row, (east / total).round(digits), (north / total).round(digits), total, float(side))


def _central(values: FloatArray, known: BoolArray) -> BoolArray:
    low, high = np.quantile(values[known], [0.02, 0.98])
    return (values >= 2 * low - high) & (values <= 2 * high - low)


def geographic_features(book: Sample, on_map: BoolArray, longitude: FloatArray, latitude: FloatArray) -> list[str]:
    """The features that say where a row is: those that one place has one value of, and levels that lie together."""
    where = np.column_stack([longitude, latitude])[on_map]
    place = distinct_rows(where, (0, 1))[1]
    # The few rows at one address are one policyholder's, and alike in much more than the place.
    shared = np.flatnonzero(np.bincount(place)[place] >= MIN_CELL_ROWS)
    is_drawn = place[shared] % (len(shared) // _SCREENING_ROWS + 1) == 0
    shared = shared[is_drawn & (2 * len(shared) > len(place))]
    some, origin = slice(None, None, len(place) // _SCREENING_ROWS + 1), place[shared].astype(np.float64)
    found = []
    for feature, column in zip(book.schema, book.X[on_map].T, strict=True):
        own = column[shared]
        exceptions = differ(Derivation.learnt("", origin, own)(origin), own).sum()
        by_chance = differ(own, np.roll(own, len(own) // 2)).sum()
        is_local = by_chance >= 50 and exceptions <= 0.05 * by_chance
        if is_local or (feature.categorical and _lie_together(level_codes(column[some]) + 1, where[some])):
            found.append(feature.name)
    return found


def _lie_together(codes: IntArray, where: FloatArray) -> bool:
    rows = np.bincount(codes)
    means = np.column_stack([np.bincount(codes, each) / np.maximum(rows, 1) for each in where.T])
    spare = len(codes) - int(np.count_nonzero(rows))
    within = np.sum((where - means[codes]) ** 2) / max(spare, 1)
    return bool(spare >= 50 and within <= (1 - _LOCAL_SHARE) * where.var(axis=0).sum())


def effect_map(
    engine: Engine, book: Sample, squares: Squares, names: list[str], rng: np.random.Generator
) -> EffectMap:
    """Each square's mean, over its rows, of the partial dependence of these features together."""
    columns = tuple(sorted(map(book.schema.index, names)))
    rows = np.flatnonzero(squares.of_row >= 0)
    points, point_of = distinct_rows(book.X[rows], columns)
    if len(points) > _EXACT_POINTS:
        rows = rng.permutation(rows)
        rows = rows[pd.Series(rows).groupby(squares.of_row[rows]).cumcount().to_numpy() < _ROWS_PER_SQUARE]
        points, point_of = distinct_rows(book.X[rows], columns)
    square, weight = squares.of_row[rows], book.weight[rows]
    share = weight / sum_by(square, weight, 0)[square]
    at_points = sum_by(point_of, share * squares.weight[square], 0)
    effect = np.bincount(
        square, share * centred_effect(engine, book, columns, points[:, columns], at_points, rng)[point_of]
    )
    table = {
        "longitude": squares.longitude,
        "latitude": squares.latitude,
        "weight": squares.weight,
        "effect": effect,
    }
    link = engine.model.link.name
    return EffectMap(model=engine.name, features=names, link=link, side=squares.side, table=pd.DataFrame(table))


def area_map(
    test: Scored, is_test: BoolArray, squares: Squares, named_by: str | None, total: float, ledger: Ledger
) -> AreaMap:
    """The areas follow from the places and the predictions alone. `total` is the weight of all rows."""
    sample, square, summer = test.sample, squares.of_row[is_test], CellSummer(test)
    mass = sample.weight * (1 if sample.family.is_signed else np.maximum(test.predicted, 0))
    mass = sum_by(square + 1, mass, len(squares.weight) + 1)[1:]
    count = int(np.clip(summer.whole().events[0] // _EVENTS_PER_AREA, *_AREAS))
    where = np.column_stack([squares.longitude * np.cos(np.radians(squares.latitude.mean())), squares.latitude])
    parts = _divided(np.arange(len(mass)), where, mass + 1e-9 * (mass.sum() or 1), count)
    # Numbered as a page is read: from the north-west.
    height = np.ptp(squares.latitude) / np.sqrt(len(parts)) or 1
    parts.sort(key=lambda each: ((where[:, 1].max() - where[each, 1].mean()) // height, where[each, 0].mean()))
    area_of = np.full(len(mass) + 1, len(parts))
    for area, members in enumerate(parts):
        area_of[members] = area

    sums = summer(area_of[square], len(parts) + 1)
    into = ledger.pool(sums, ordered=False)
    labels = pooled_labels([*(str(each + 1) for each in range(len(parts))), "off the map"], sums.rows, into, False)
    cells = cell_statistics(sums.merged(into))
    shown = np.where(sums.rows > 0, into, -1)[area_of[:-1]]
    centres = [_centre(squares, np.flatnonzero(shown == cell), where) for cell in range(len(cells))]
    table = pd.DataFrame(centres, columns=["longitude", "latitude"]).assign(near="", **cells)
    table.insert(0, "label", labels)
    if named_by:
        feature, column, cell = sample.schema[named_by], sample.column(named_by), into[area_of[square]]
        weights = (feature.totals(column[cell == each], sample.weight[cell == each]) for each in range(len(cells)))
        table["near"] = [feature.levels[each.argmax()] if each.any() else "" for each in weights]
    return AreaMap(
        model=test.model,
        feature=named_by,
        relative=sums.relative,
        side=squares.side,
        off_map=max(0.0, round(1 - squares.weight.sum() / total, 9)),
        table=table,
        squares=pd.DataFrame({"longitude": squares.longitude, "latitude": squares.latitude, "area": shown}),
    )


def _divided(members: IntArray, where: FloatArray, mass: FloatArray, count: int) -> list[IntArray]:
    """Up to `count` compact parts of about equal mass, by cutting across the longer side again and again."""
    if count < 2 or len(members) < 2:
        return [members]
    members = members[np.argsort(where[members, np.ptp(where[members], axis=0).argmax()], kind="stable")]
    reached, first = np.cumsum(mass[members]) / mass[members].sum(), count // 2
    cut = int(np.abs(reached[:-1] - first / count).argmin()) + 1
    first = int(np.clip(round(reached[cut - 1] * count), 1, count - 1))
    return _divided(members[:cut], where, mass, first) + _divided(members[cut:], where, mass, count - first)


def _centre(squares: Squares, members: IntArray, where: FloatArray) -> tuple[float, float]:
    """The member nearest to the middle of them all."""
    if not len(members):
        return np.nan, np.nan
    nearest = members[np.linalg.norm(where[members] - where[members].mean(axis=0), axis=1).argmin()]
    return squares.longitude[nearest], squares.latitude[nearest]
