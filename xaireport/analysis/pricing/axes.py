"""Where a factor changes along one of its features: at each level, at the edges of bands, or as a curve."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from xaireport.analysis.pricing.factors import RatedModel, RatingFactor
from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.conditions import ValueRange

_GRID, _FEW_VALUES, _MOST_CONTEXTS = 128, 8, 2_000
_MOST_STEPS = 5_000
_CUTS_PER_GAP = 32


def grid_of(columns: list[FloatArray]) -> FloatArray:
    """Every combination of the columns' values, with the last column changing fastest."""
    return np.column_stack([each.ravel() for each in np.meshgrid(*columns, indexing="ij")])


def around(marks: FloatArray) -> FloatArray:
    """Each number, with the floats just below and just above it."""
    return np.concatenate([np.nextafter(marks, -np.inf), marks, np.nextafter(marks, np.inf)])


def band_of(starts: FloatArray, values: FloatArray) -> IntArray:
    """Each value's band. The first band is open below, and a missing value comes after the last."""
    return np.where(np.isnan(values), len(starts), np.searchsorted(starts[1:], values, side="right"))


def ranges_of(starts: FloatArray) -> list[ValueRange]:
    """The bands from each start to the next, with open outer ends. The float after 25 starts "over 25"."""
    edges, inside = [-np.inf], [False]
    for start, before in zip(starts[1:].tolist(), np.nextafter(starts[1:], -np.inf).tolist(), strict=True):
        inside.append(len(repr(start)) <= len(repr(before)))
        edges.append(start if inside[-1] else before)
    ends = zip(edges, [*edges[1:], np.inf], inside, [*inside[1:], True], strict=True)
    return [ValueRange(low + 0.0, high + 0.0, first, not following) for low, high, first, following in ends]


@dataclass(frozen=True, eq=False)
class Course:
    """A factor along one feature, with its other features at values that bring out every change."""

    rated: RatedModel
    factor: RatingFactor
    name: str

    def _probes(self, name: str) -> FloatArray:
        """Values of another feature: all levels, or a few numbers and those on both sides of each mark."""
        feature, column = self.rated.schema[name], self.rated.book[name]
        if feature.categorical:
            values = np.arange(len(feature.values), dtype=np.float64)
        else:
            values = np.union1d(column.spread(_FEW_VALUES), self._within_range(name))
        return np.append(values, [np.nan] * column.has_missing)

    def _within_range(self, name: str) -> FloatArray:
        marks, known = around(self.factor.marks(name)), self.rated.book[name].known
        return marks[(marks >= known.min(initial=np.inf)) & (marks <= known.max(initial=-np.inf))]

    @cached_property
    def grid(self) -> FloatArray:
        """Values of the feature, within the book's range."""
        if self.rated.schema[self.name].categorical:
            return self._probes(self.name)
        return np.union1d(self.rated.book[self.name].spread(_GRID), self._within_range(self.name))

    @cached_property
    def _contexts(self) -> FloatArray:
        """Points of the factor, one for each different course that it takes along the feature."""
        columns = [np.zeros(1) if name == self.name else self._probes(name) for name in self.factor.features]
        if len(columns) == 1 or not len(self.grid):
            return np.zeros((1, len(columns)))
        if prod(map(len, columns)) <= _MOST_CONTEXTS:
            contexts = grid_of(columns)
        else:
            rng = np.random.default_rng(0)
            contexts = np.column_stack([rng.choice(each, _MOST_CONTEXTS) for each in columns])
        trial = self.grid[:: -(-len(self.grid) * len(contexts) // (_GRID * _MOST_CONTEXTS))]
        courses = self._at(self.factor.classes, trial, contexts).reshape(len(trial), len(contexts), -1)
        first = {course.tobytes(): place for place, course in enumerate(courses.swapaxes(0, 1))}
        return contexts[list(first.values())]

    def _at(self, what: Callable[[FloatArray], FloatArray], x: FloatArray, contexts: FloatArray) -> FloatArray:
        points = np.tile(contexts, (len(x), 1))
        points[:, self.factor.features.index(self.name)] = np.repeat(x, len(contexts))
        return what(points).reshape(len(x), -1)

    def effects(self, x: FloatArray) -> FloatArray:
        """Values by contexts."""
        return self._at(self.factor.effect, x, self._contexts)

    def classes(self, x: FloatArray) -> FloatArray:
        """A row for each value, equal for values that the model treats alike whatever its other features."""
        return self._at(self.factor.classes, x, self._contexts)

    @cached_property
    def steps(self) -> FloatArray | None:
        """The lowest value of each band of a number, and None if the factor is a curve along it.

        The first is some value within the lowest band.
        """
        grid = self.grid
        if len(grid) > 1:
            # A curve differs between two points very close together, at a place where no one would put an edge.
            near, nearby = (self.classes(grid[:-1] + np.diff(grid) * each) for each in (0.381966011, 0.381967011))
            if (near != nearby).any():
                return None
        grid = np.union1d(grid, around(self.factor.marks(self.name)))
        if self.rated.schema[self.name].kind == "date":
            grid = grid[np.abs(grid) < 100_000]
        if len(self.factor.features) == 1:
            # A special value inside a band need not stand in the term's text.
            known = self.rated.book[self.name].known
            if len(known) > _GRID:
                grid = np.union1d(grid, known[np.convolve(_changes(self.classes(known)), [1, 1]) > 0])
        classes = self.classes(grid)
        while True:
            changes = _changes(classes)
            if changes.sum() > _MOST_STEPS + len(self.factor.marks(self.name)):
                return None
            low, high = grid[:-1][changes], grid[1:][changes]
            wide = np.nextafter(low, np.inf) < high
            if not wide.any():
                return np.append(grid[0], high)
            inner = np.setdiff1d(_between(low[wide], high[wide]), grid)
            order = np.argsort(grid := np.append(grid, inner))
            grid, classes = grid[order], np.concatenate([classes, self.classes(inner)])[order]
            needed = np.convolve(_changes(classes), [1, 1]) > 0
            needed[0] = True
            grid, classes = grid[needed], classes[needed]


def _changes(classes: FloatArray) -> BoolArray:
    return np.asarray((classes[1:] != classes[:-1]).any(axis=1))


def _between(low: FloatArray, high: FloatArray) -> FloatArray:
    """Floats at even steps of their order between two of one sign, so that an edge is found in a few rounds."""
    sign = np.where(low < 0, -1.0, 1.0)[:, None]
    first, last = (np.abs(each).view(np.int64)[:, None] for each in (low, high))
    whole, rest = np.divmod(last - first, _CUTS_PER_GAP)
    count = np.arange(1, _CUTS_PER_GAP)
    return (sign * (first + whole * count + rest * count // _CUTS_PER_GAP).view(np.float64)).ravel()
