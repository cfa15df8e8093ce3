"""One variable of a scorecard: its bins, and which of them a value falls in."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.conditions import ValueRange
from xaireport.data.features import Feature, Schema, level_among, level_label
from xaireport.data.parsing import folded
from xaireport.errors import InputError
from xaireport.evidence.bins import Bins
from xaireport.evidence.wording import MISSING, OTHER, number_label
from xaireport.models.linear.base import Term, indicators


@dataclass(frozen=True)
class Attribute:
    """One row of a points table: what it holds, and its points.

    `values` are single numbers, which go before any range, as special codes do. `aliases` are levels that the label
    may stand for, if no row lists them among its `levels`. `rest` marks the row for everything else, and `special`
    one for codes. `reason` is the lender's wording for an adverse action. `was_empty` marks a row that got
    the codes of all variables, although the table says that it held nobody.
    """

    label: str
    points: float = 0.0
    ranges: tuple[ValueRange, ...] = ()
    values: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    missing: bool = False
    rest: bool = False
    special: bool = False
    reason: str = ""
    was_empty: bool = False

    @property
    def holds_values(self) -> bool:
        return bool(self.ranges or self.values or self.levels or self.aliases or self.rest)


class Characteristic(Term):
    """A scorecard's variable. A level without a row gets that for the rest, else that for missing, else none."""

    separable = True

    def __init__(self, feature: str, attributes: Sequence[Attribute]) -> None:
        self.name, self.features, self.attributes = feature, (feature,), tuple(attributes)
        self.labels = tuple(f"{feature}[{each.label}]" for each in attributes)
        self.points = np.array([each.points for each in attributes])
        self.is_categorical = not any(each.ranges for each in attributes)
        self.missing_row = next((row for row, each in enumerate(attributes) if each.missing), -1)
        self.rest_row = next((row for row, each in enumerate(attributes) if each.rest), -1)
        self._last: tuple[Feature, tuple[Bins, IntArray]] | None = None

    def codes(self, schema: Schema, X: FloatArray) -> IntArray:
        """Each row's position in `attributes`; -1 for a level that none serves. Such a number is refused."""
        feature, column = schema[self.name], X[:, schema.index(self.name)]
        bins, row_of = self.binning(feature)
        rows = row_of[bins.assign(column, feature.levels)]
        if (rows < 0).any():
            if np.isnan(unserved := column[rows < 0]).any():
                raise InputError(f'The points table has no bin for a missing "{self.name}". Add the bin "Missing".')
            if not feature.categorical:
                raise InputError(
                    f'The bins of "{self.name}" leave a gap: none holds {number_label(unserved[0], 12)}. Add one, '
                    'or leave the outer bins open, as in "(-inf, 25)" and "[65, inf)".'
                )
        return rows

    def design(self, schema: Schema, X: FloatArray) -> FloatArray:
        return indicators(self.codes(schema, X), len(self.labels))

    def binning(self, feature: Feature) -> tuple[Bins, IntArray]:
        """The rows as bins of this column, and each bin's row or -1. Missing values always have a bin apart."""
        if (last := self._last) is None or last[0] is not feature:
            last = self._last = feature, self._binning(feature)
        return last[1]

    def points_by_bin(self, feature: Feature) -> FloatArray:
        """The points of each bin of `binning`."""
        return np.append(self.points, 0.0)[self.binning(feature)[1]]

    def _binning(self, feature: Feature) -> tuple[Bins, IntArray]:
        if feature.kind == "date":
            raise InputError(f'"{self.name}" holds dates, and the points table has no bins of dates. Give numbers.')
        listed = {level: self._row_of_level(level) for level in (*self.levels, *feature.levels)}
        levels = {level: row for level, row in listed.items() if row >= 0} if feature.categorical else {}
        edges, pieces = ((), list(levels.values())) if feature.categorical else self._pieces
        rows = sorted(set(pieces) - {-1}) if feature.categorical else self._in_order(pieces)
        has_other = feature.categorical or -1 in pieces
        other = self.missing_row if feature.categorical and self.rest_row < 0 else self.rest_row
        bins = Bins(
            feature=self.name,
            kind=feature.kind,
            labels=(*(self.attributes[row].label for row in rows), *[OTHER] * has_other, MISSING),
            edges=edges,
            levels=tuple(levels),
            bin_of=tuple(rows.index(row) if row >= 0 else len(rows) for row in pieces),
        )
        blank = self.missing_row if self.missing_row >= 0 else self.rest_row
        return bins, np.array([*rows, *[other] * has_other, blank])

    def _in_order(self, pieces: Sequence[int]) -> list[int]:
        """The rows that hold numbers in ascending order, and those for special codes after them."""
        return sorted(
            dict.fromkeys(row for row in pieces if row >= 0), key=lambda row: self.attributes[row].special
        )

    @cached_property
    def levels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(level for each in self.attributes for level in each.levels))

    @cached_property
    def _spellings(self) -> list[dict[str, list[int]]]:
        """The rows by level: as listed, then whatever the letter case, then by alias."""
        found: list[dict[str, list[int]]] = [{}, {}, {}]
        for row, each in enumerate(self.attributes):
            spellings = (each.levels, map(folded, each.levels), map(folded, each.aliases))
            for rows, levels in zip(found, spellings, strict=True):
                for level in set(levels):
                    rows.setdefault(level, []).append(row)
        return found

    def _row_of_level(self, level: str) -> int:
        exact, caseless, aliased = self._spellings
        rows = exact.get(level_among(level, exact)) or caseless.get(folded(level)) or aliased.get(folded(level))
        if rows and len(rows) > 1:
            raise InputError(self._overlap(rows[0], rows[1], f'"{level}"', "Keep it in one."))
        if rows:
            return rows[0]
        try:
            return self._row_of_number(float(level))
        except ValueError:
            return -1

    def _row_of_number(self, value: float) -> int:
        edges, rows = self._pieces
        return -1 if math.isnan(value) else rows[int(np.searchsorted(edges, value))]

    @cached_property
    def _spans(self) -> list[tuple[float, float, int]]:
        """The first and last float of each range in ascending order, with its row.

        Single numbers between ranges count too. "18-25" before "26-30" counts completed years, so it holds 25.5.
        """
        spans = [(*_ends(band), row) for row, each in enumerate(self.attributes) for band in each.ranges]
        low, high = min((each[0] for each in spans), default=0), max((each[1] for each in spans), default=0)
        spans += [
            (value, value, row)
            for value, row in self._singles
            if low < value < high and not any(first <= value <= last for first, last, _ in spans)
        ]
        spans.sort()
        starts = [*(first for first, _, _ in spans[1:]), math.inf]
        return [
            (first, _before(start) if _is_one_step(last, start) else last, row)
            for (first, last, row), start in zip(spans, starts, strict=False)
        ]

    @cached_property
    def _singles(self) -> list[tuple[float, int]]:
        return sorted({(value, row) for row, each in enumerate(self.attributes) for value in each.values})

    @cached_property
    def _pieces(self) -> tuple[tuple[float, ...], list[int]]:
        """The edges that cut the numbers into pieces, each up to and including its edge, and each piece's row."""
        spans = [*self._spans, *((value, value, row) for value, row in self._singles)]
        edges = np.unique([end for first, last, _ in spans for end in (_before(first), last)])
        edges = edges[np.isfinite(edges)]
        rows = np.full(len(edges) + 1, -1)
        for first, last, row in spans:
            rows[np.searchsorted(edges, first) : np.searchsorted(edges, last) + 1] = row
        return tuple(edges.tolist()), rows.tolist()

    def problems(self) -> Iterator[str]:
        """A message for each pair of bins that overlap or leave a gap."""
        for what, rows in (
            ("missing values", [row for row, each in enumerate(self.attributes) if each.missing]),
            ("all other values", [row for row, each in enumerate(self.attributes) if each.rest]),
            *((f'"{level}"', rows) for level, rows in self._spellings[0].items()),
        ):
            if len(rows) > 1:
                yield self._overlap(rows[0], rows[1], what, "Keep it in one.")
        for (_, last, row), (first, end, following) in pairwise(self._spans):
            if first <= last:
                shared = (_written(first), _written(min(last, end)))
                what = shared[0] if shared[0] == shared[1] else "the values from {} to {}".format(*shared)
                yield self._overlap(row, following, what, 'Say which end a bin includes, as in "[18, 25)".')
            elif _before(first) > last and self.rest_row < 0:
                ends = (_written(last), _written(first))
                what = ends[0] if ends[0] == ends[1] else "the values between {} and {}".format(*ends)
                yield (
                    f'The bins "{self.attributes[row].label}" and "{self.attributes[following].label}" of '
                    f'"{self.name}" leave a gap: none holds {what}. Add a bin, or widen one.'
                )

    def _overlap(self, first: int, second: int, what: str, remedy: str) -> str:
        labels = (self.attributes[first].label, self.attributes[second].label)
        return 'The bins "{}" and "{}"'.format(*labels) + f' of "{self.name}" overlap: both hold {what}. {remedy}'


def of_codes(label: str, codes: Sequence[object], **fields: object) -> Attribute:
    """The row that holds exactly these levels or numbers."""
    numbers = tuple(float(code) for code in codes if isinstance(code, int | float | np.number))
    levels = tuple(dict.fromkeys(map(level_label, codes)))
    return Attribute(label, values=numbers, levels=levels, **fields)  # type: ignore[arg-type]


def _before(value: float) -> float:
    return math.nextafter(value, -math.inf)


def _ends(band: ValueRange) -> tuple[float, float]:
    first = band.low if band.includes_low or math.isinf(band.low) else math.nextafter(band.low, math.inf)
    return first, band.high if band.includes_high or math.isinf(band.high) else _before(band.high)


def _is_one_step(last: float, following: float) -> bool:
    """Whether two included ends are neighbours at the precision in which they are written, as 9.99 and 10 are."""
    written = math.isfinite(following - last) and all(round(end, 6) == end for end in (last, following))
    decimals = next(
        (each for each in range(7) if round(last, each) == last and round(following, each) == following), 0
    )
    return written and math.isclose(following - last, 10.0**-decimals, rel_tol=1e-4)


def _written(end: float) -> str:
    return number_label(round(end, 12), 12)
