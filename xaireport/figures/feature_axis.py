"""A feature along an axis: numbers, dates or levels, with a place for missing and the weight as bars."""

from collections.abc import Sequence
from itertools import pairwise, starmap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import FixedLocator

from xaireport.arrays import FloatArray
from xaireport.evidence import wording
from xaireport.evidence.effects import Grid
from xaireport.figures.labels import level_ticks, named_ticks, number_ticks, panel_width, text_width
from xaireport.figures.style import FILL

_BAR_HEIGHT = 0.28


class FeatureAxis:
    """Makes the panel's x axis span the given grids of one feature. Missing stands apart on the right.

    A feature whose values crowd into a sliver of their range is `stretched`: the grid points are spaced evenly.
    """

    def __init__(self, panel: Axes, grids: Sequence[Grid]) -> None:
        self.panel, self.categorical = panel, grids[0].kind == "categorical"
        if self.categorical:
            self._labels = _level_labels(grids)
            level_ticks(panel, list(self._labels.values()), 0.5)
            return
        points = np.concatenate([grid.array for grid in grids])
        self.knots = np.unique(points[~np.isnan(points)])
        self.stretched = _crowded(self.knots)
        self.low, self.high = self._along(self.knots[[0, -1]]) if len(self.knots) else np.zeros(2)
        self.span = self.high - self.low or 1.0
        self.margin = self.span * (0.04 if len(self.knots) > 12 else 0.5 / max(1, len(self.knots) - 1))
        self.missing_at = self.high + 0.22 * self.span + self.margin
        self._label(grids[0].kind == "date", bool(np.isnan(points).any()))

    def _along(self, values: FloatArray) -> FloatArray:
        return np.interp(values, self.knots, np.arange(len(self.knots))) if self.stretched else values

    def place(self, grid: Grid) -> FloatArray:
        """Each point's position; NaN for one that lies off the axis."""
        if self.categorical:
            positions = {key: index for index, key in enumerate(self._labels)}
            return np.array([positions.get(key, np.nan) for key in _level_keys(grid)], dtype=float)
        points = grid.array
        inside = (points >= self.knots.min(initial=np.inf)) & (points <= self.knots.max(initial=-np.inf))
        return np.where(np.isnan(points), self.missing_at, np.where(inside, self._along(points), np.nan))

    def _label(self, is_date: bool, has_missing: bool) -> None:
        """Sets the limits and ticks of an axis of numbers or dates. A stretched one says so, lest it mislead."""
        end = self.missing_at + 0.15 * self.span if has_missing else self.high + self.margin
        self.panel.set(xlim=(self.low - self.margin, end), xlabel="uneven axis" if self.stretched else "")
        width = panel_width(self.panel)
        values, labels = _calendar_ticks(self.knots) if is_date else self._number_ticks(4 if width < 2 else 5)
        ticks = list(zip(self._along(np.array(values)).tolist(), labels, strict=True)) if len(self.knots) else []
        ticks += [(self.missing_at, "missing")] * has_missing
        ticks = _uncrowded(ticks, width / (end - self.low + self.margin))
        named_ticks(self.panel.xaxis, [x for x, _ in ticks], [label for _, label in ticks])

    def _number_ticks(self, count: int) -> tuple[list[float], list[str]]:
        if len(self.knots) <= 3:
            return self.knots.tolist(), [wording.number_label(value) for value in self.knots]
        low, high = self.knots[[0, -1]]
        if self.stretched:
            spaced = self.knots[np.rint(np.linspace(0.03, 0.97, count) * (len(self.knots) - 1)).astype(int)]
            for digits in range(1, 16):
                values = [float(f"{value:.{digits}g}") for value in spaced]
                if len(set(values)) == len(set(spaced)):
                    break
            values = [value for value in values if low <= value <= high]
            return values, [wording.number_label(value, digits) for value in values]
        number_ticks(self.panel.xaxis, count=count, whole=bool(np.all(self.knots == np.rint(self.knots))))
        located = self.panel.xaxis.get_major_locator().tick_values(low, high)
        values = [float(value) for value in located if low - self.margin <= value <= high + self.margin]
        return values, self.panel.xaxis.get_major_formatter().format_ticks(values)

    def segments(self, grid: Grid, lines: FloatArray) -> FloatArray:
        """The lines' vertices from left to right, in the shape (lines, vertices, 2). Missing is a dash apart."""
        x = self.place(grid)
        order = np.array([index for index in np.argsort(x, kind="stable") if not np.isnan(x[index])], dtype=int)
        x, y = x[order], lines[:, order]
        if not self.categorical and np.isnan(grid.array).any():
            dash = 0.04 * self.span
            x = np.concatenate([x[:-1], [np.nan, x[-1] - dash, x[-1] + dash]])
            y = np.column_stack([y[:, :-1], np.full(len(y), np.nan), y[:, -1], y[:, -1]])
        return np.stack([np.broadcast_to(x, y.shape), np.where(np.isfinite(y), y, np.nan)], axis=2)

    def bars(self, grid: Grid, weights: FloatArray) -> None:
        """The weight along the foot of the panel, as a histogram: a bar's area shows its weight."""
        x = self.place(grid)
        left, right = (x - 0.4, x + 0.4) if self.categorical else self._cells(grid, x)
        heights = np.nan_to_num(weights / (right - left))
        heights *= _BAR_HEIGHT / (heights.max(initial=0) or 1)
        shapes = [[(a, 0), (a, h), (b, h), (b, 0)] for a, b, h in zip(left, right, heights, strict=True) if h > 0]
        bars = PolyCollection(shapes, facecolors=FILL, edgecolors="white", linewidths=0.4, zorder=0)
        bars.set_transform(self.panel.get_xaxis_transform())
        self.panel.add_collection(bars, autolim=False)

    def _cells(self, grid: Grid, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The left and right edges of the bars at the positions `x`."""
        missing, low, high = np.isnan(grid.array), self.low - self.margin, self.high + self.margin
        if grid.spans:
            left, right = np.clip(self._along(np.array(grid.spans)), low, high).T
        else:
            known = np.unique(x[~missing & ~np.isnan(x)])
            limits = np.concatenate([[low], (known[1:] + known[:-1]) / 2, [high]])
            cell = np.minimum(np.searchsorted(known, x), len(limits) - 2)
            left, right = limits[cell], limits[cell + 1]
        # A heavily repeated value has no width of its own, and would flatten all other bars.
        half = np.where(missing, 0.08, 0.012) * self.span
        thin = missing | (right - left < 2 * half) | np.isnan(x)
        return np.where(thin, x - half, left), np.where(thin, x + half, right)


def _calendar_ticks(days: FloatArray) -> tuple[list[float], list[str]]:
    """The starts of years, or else of months, or else days: whichever gives two ticks."""
    for unit in "YM" if len(days) > 3 else "":
        first, last = np.floor(days[[0, -1]]).astype(np.int64).astype("datetime64[D]")
        kind = f"datetime64[{unit}]"
        starts = np.arange(first.astype(kind).astype(np.int64), last.astype(kind).astype(np.int64) + 1).astype(kind)
        starts = starts[starts >= first]
        if len(starts) > 1:
            return starts.astype("datetime64[D]").astype(np.int64).astype(float).tolist(), list(map(str, starts))
    return days.tolist(), [wording.date_label(day) for day in days]


def _uncrowded(ticks: list[tuple[float, str]], inches_per_unit: float) -> list[tuple[float, str]]:
    """Every tick, or every second one, and so on, until no labels touch. "missing" always stays."""
    widths = {label: text_width(label) for _, label in ticks}

    def clear(left: tuple[float, str], right: tuple[float, str]) -> bool:
        return (right[0] - left[0]) * inches_per_unit > (widths[left[1]] + widths[right[1]]) / 2 + 0.05

    last = ticks[-1:] if "missing" in widths else []
    others = [tick for tick in ticks[: len(ticks) - len(last)] if not last or clear(tick, last[0])]
    step = next(step for step in range(1, len(others) + 2) if all(starmap(clear, pairwise(others[::step]))))
    return others[::step] + last


def _level_keys(grid: Grid) -> list[float]:
    """Codes that sort pooled levels, and then missing, after the others."""
    return [2e18 if np.isnan(code) else 1e18 if code < 0 else code for code in grid.points]


def _level_labels(grids: Sequence[Grid]) -> dict[float, str]:
    labels = {key: label for grid in grids[::-1] for key, label in zip(_level_keys(grid), grid.labels, strict=True)}
    return dict(sorted(labels.items()))


def _crowded(knots: FloatArray) -> bool:
    """Whether a third of the points lie within a twentieth of the range."""
    run = round(len(knots) / 3)
    return len(knots) >= 8 and bool((knots[run:] - knots[:-run]).min() < 0.05 * np.ptp(knots))


def fit_heights(panel: Axes, values: Sequence[FloatArray], over_bars: bool = True) -> None:
    """Sets the y limits so that the values stay clear of most of the bars."""
    finite = np.concatenate([np.ravel(each) for each in values])
    finite = finite[np.isfinite(finite)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    if high - low <= 1e-9 * abs(high):
        low, high = low - (0.1 * abs(low) or 1), high + (0.1 * abs(high) or 1)
    panel.set_ylim(low - (0.26 if over_bars else 0.06) * (high - low), high + 0.06 * (high - low))
    if low >= 0 > panel.get_ylim()[0]:
        ticks = [tick for tick in panel.get_yticks() if 0 <= tick <= panel.get_ylim()[1]]
        panel.yaxis.set_major_locator(FixedLocator(ticks))
    panel.grid(axis="y")
