"""Single panels of effects, from which the figures are put together. Each returns its legend's entries."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from xaireport.arrays import FloatArray
from xaireport.evidence import wording
from xaireport.evidence.effects import EFFECT_NAMES, Curves, Effect, Grid, Profile
from xaireport.figures.feature_axis import FeatureAxis, fit_heights
from xaireport.figures.labels import level_ticks, row_labels
from xaireport.figures.link_axis import response
from xaireport.figures.style import FILL, INK, MARKERS, MUTED, SERIES, colour, marker

Entries = list[tuple[Any, str]]

_CURVES = 100
_FAINT = "#c6d2dd"
_RAMP = LinearSegmentedColormap.from_list("ramp", ["#f0b429", "#c8501e", "#7a3b7e", "#12325a"])
_HEAT = LinearSegmentedColormap.from_list("heat", ["#f7f9fb", "#9cc3e0", "#0b5d9e", "#12263f"])
_STYLES: dict[str, dict[str, Any]] = {
    "pd": {"color": "#7a3b7e", "linestyle": (0, (4, 1.5)), "linewidth": 1.1, "marker": "_"},
    "ale": {"color": "#c8501e", "linestyle": (0, (1, 1.1)), "linewidth": 1.3, "marker": "x"},
}
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.1)), (0, (5, 1.2, 1, 1.2)))


def weight_entry(word: str) -> tuple[Any, str]:
    return Patch(color=FILL), word.capitalize()


def line(axis: FeatureAxis, grid: Grid, values: Any, shift: float = 0.0, **style: Any) -> Line2D:
    """A curve for numbers; markers for levels, moved sideways by `shift`. Returns a handle that shows both."""
    x, y = axis.segments(grid, np.array([values], dtype=float))[0].T
    style.setdefault("marker", "o")
    if axis.categorical:
        axis.panel.plot(x + shift, y, **{**style, "linestyle": ""}, markersize=4, markeredgewidth=1.1)
    else:
        axis.panel.plot(x, y, **{**style, "marker": "o" if len(grid) == 1 else ""})
    return Line2D([], [], **style, markersize=3.6)


def _shifts(count: int) -> FloatArray:
    """Sideways offsets that keep the markers of `count` series at one level from covering each other."""
    return (np.arange(count) - (count - 1) / 2) * min(0.17, 0.7 / count)


def _shades(by: Grid) -> list[str]:
    """Distinct colours for levels, and a ramp for values that have an order."""
    if by.kind == "categorical":
        return [SERIES[index % len(SERIES)] for index in range(len(by))]
    ramp = _RAMP(np.linspace(0, 1, max(2, np.sum(~np.isnan(by.array)))))
    ranks = np.argsort(np.argsort(by.array))
    return [MUTED if np.isnan(point) else to_hex(ramp[rank]) for point, rank in zip(by.points, ranks, strict=True)]


def _intervals(panel: Axes, x: FloatArray, middle: Any, lower: Any, upper: Any, **style: Any) -> Line2D:
    panel.vlines(x, lower, upper, color=style["color"], linewidth=0.7, alpha=0.7)
    return panel.plot(x, middle, **{"marker": "o", "linestyle": "", "markersize": 2.6, "zorder": 3, **style})[0]


def _within_reach(values: FloatArray) -> FloatArray:
    """Rows of means, lower and upper ends, with the ends cut so that one wide interval does not set the scale."""
    reach = np.abs(values - values[0])
    reach = reach[np.isfinite(reach)]
    limit = 2 * np.median(reach) if len(reach) else 0
    return np.clip(values, values[0] - limit, values[0] + limit)


def overview(panel: Axes, profiles: Sequence[Profile], effects: Sequence[Effect], weight_word: str) -> Entries:
    """The first profile's observed means, every profile's predicted means, and effects, over the weight."""
    axis = FeatureAxis(panel, [each.grid for each in (*profiles, *(each for each in effects if each.kind == "pd"))])
    entries: Entries = []
    heights, shifts = [], iter(_shifts(bool(profiles) + len(profiles) + len(effects)))
    if profiles:
        first = profiles[0]
        x = axis.place(first.grid) + next(shifts) * axis.categorical
        values = np.array([first.observed, first.lower, first.upper])
        entries.append((_intervals(panel, x, *values, color=INK), "Observed"))
        heights.append(_within_reach(values))
    for profile in profiles:
        style = {"color": colour(profile.model), "marker": marker(profile.model)}
        handle = line(axis, profile.grid, profile.predicted, next(shifts), **style)
        entries.append((handle, "Predicted" if len(profiles) == 1 else profile.model))
        heights.append(np.array(profile.predicted))
    for effect in effects:
        values = np.array(effect.values[0]) + effect.level
        handle = line(axis, effect.grid, values, next(shifts), **_STYLES[effect.kind])
        entries.append((handle, EFFECT_NAMES[effect.kind]))
        heights.append(values[~np.isnan(axis.place(effect.grid))])
    under = profiles[0] if profiles else effects[0]
    axis.bars(under.grid, np.ravel(under.weights))
    fit_heights(panel, heights)
    return [*entries, weight_entry(weight_word)]


def all_else_equal(panel: Axes, effects: Sequence[Effect], rows: Curves | None) -> Entries:
    """Partial dependence and ALE, over the faint curves of single `rows`, whose middle half sets the scale."""
    grids = [each.grid for each in effects if each.kind == "pd"] + ([rows.grid] if rows else [])
    axis = FeatureAxis(panel, grids or [effects[0].grid])
    entries: Entries = []
    heights = []
    for effect, shift in zip(effects, _shifts(len(effects)) if effects else (), strict=True):
        values = np.array(effect.values[0]) + effect.level
        style = _STYLES[effect.kind] | (
            {"linestyle": "-", "linewidth": 1.6, "marker": "D"} if effect.kind == "pd" else {}
        )
        entries.append((line(axis, effect.grid, values, shift, zorder=3, **style), EFFECT_NAMES[effect.kind]))
        heights.append(values[~np.isnan(axis.place(effect.grid))])
    if rows:
        every = rows.lines.to_numpy()[:_CURVES]
        faint = LineCollection(list(axis.segments(rows.grid, every)), colors=_FAINT, linewidths=0.45, zorder=1)
        panel.add_collection(faint, autolim=False)
        entries.append((Line2D([], [], color=_FAINT, linewidth=0.8), "Single rows (ICE)"))
        heights.append(np.quantile(every, [0.25, 0.75], axis=0, method="nearest"))
    fit_heights(panel, heights, over_bars=False)
    return entries


def models(panel: Axes, effects: Sequence[Effect]) -> Entries:
    """One feature's effect in several models."""
    axis = FeatureAxis(panel, [effect.grid for effect in effects])
    entries: Entries = []
    for index, (effect, shift) in enumerate(zip(effects, _shifts(len(effects)), strict=True)):
        style = {"color": colour(effect.model), "marker": marker(effect.model), "linestyle": _DASHES[index % 4]}
        handle = line(axis, effect.grid, effect.values[0], shift, zorder=3 + (index == 0), **style)
        entries.append((handle, effect.model))
    axis.bars(effects[0].grid, np.array(effects[0].weights[0]))
    fit_heights(panel, [np.array(effect.values) for effect in effects])
    return entries


def residuals(panel: Axes, profiles: Sequence[Profile]) -> Entries:
    """Observed less predicted, with intervals, for one model's samples."""
    axis = FeatureAxis(panel, [profile.grid for profile in profiles])
    entries: Entries = []
    heights = [np.zeros(1)]
    for profile, shift in zip(profiles, _shifts(len(profiles)), strict=True):
        values = np.array([profile.observed, profile.lower, profile.upper]) - profile.predicted
        x = axis.place(profile.grid) + shift * (1.4 if axis.categorical else 0.09 * axis.span)
        train = profile.sample == "train"
        style = {"color": "#8a96a0", "markerfacecolor": "white"} if train else {"color": colour(profile.model)}
        entries.append((_intervals(panel, x, *values, markeredgewidth=0.7, **style), profile.sample.capitalize()))
        heights.append(_within_reach(values))
    panel.axhline(0, color=INK, linewidth=0.6)
    fit_heights(panel, heights, over_bars=False)
    return entries


def curves(panel: Axes, result: Curves) -> Entries:
    """ICE curves, evenly thinned if there are very many, and their weighted mean unless they are coloured."""
    axis = FeatureAxis(panel, [result.grid])
    every, rows = result.lines.to_numpy(), np.array(result.row_of)
    per_row = len(rows) // (rows.max() + 1)
    shown = rows % ceil((rows.max() + 1) / max(1, _CURVES // per_row)) == 0
    shades = _shades(result.by) if result.by else [colour(result.model)]
    colours = [shades[index] for index in np.array(result.line_by or np.zeros(len(rows), int))[shown]]
    segments = axis.segments(result.grid, every[shown])
    panel.add_collection(LineCollection(list(segments), colors=colours, linewidths=0.55, alpha=0.5), autolim=False)
    fit_heights(panel, [every[shown]], over_bars=False)
    if result.by:
        return [(Line2D([], [], color=shade), label) for shade, label in zip(shades, result.by.labels, strict=True)]
    mean = np.average(every, axis=0, weights=result.weights)
    return [(line(axis, result.grid, mean, color=INK, linewidth=1.1), "Mean")]


def lines_by(panel: Axes, effect: Effect, by: Grid) -> Entries:
    """One line for each stratum, or for each value of a second feature."""
    axis = FeatureAxis(panel, [effect.grid])
    entries: Entries = []
    for index, (values, shade, label) in enumerate(zip(effect.values, _shades(by), by.labels, strict=True)):
        style: dict[str, Any] = {"color": shade, "linestyle": _DASHES[index % 4], "marker": MARKERS[index % 8]}
        if axis.categorical:
            panel.plot(*axis.segments(effect.grid, np.array([values]))[0].T, color=shade, linewidth=0.6, alpha=0.6)
        entries.append((line(axis, effect.grid, values, **style), label))
    axis.bars(effect.grid, np.sum(effect.weights, axis=0))
    fit_heights(panel, [np.array(effect.values)])
    return entries


def heat_map(panel: Axes, effect: Effect, by: Grid, limits: tuple[float, float] | None, link: str) -> Entries:
    """Two-feature dependence, with a cell for each pair of grid points. A dot marks a cell that holds no rows.

    The key translates the values from the scale of `link`.
    """
    values = np.ma.masked_invalid(effect.values)
    low, high = limits or (values.min(), values.max())
    panel.imshow(values, cmap=_HEAT, vmin=low, vmax=high, aspect="auto", interpolation="nearest")
    empty = np.argwhere(np.array(effect.weights) == 0)
    panel.plot(empty[:, 1], empty[:, 0], linestyle="", marker=".", markersize=2.5, color="#c8501e")
    level_ticks(panel, _brief(effect.grid), 0.5)
    step = ceil(len(by) / 14)
    row_labels(panel, [label if index % step == 0 else "" for index, label in enumerate(_brief(by))], 0.56)
    panel.set(xlim=(-0.5, len(effect.grid) - 0.5), ylim=(-0.5, len(by) - 0.5))
    steps = np.linspace(1, 0, 5)
    entries: Entries = [
        (
            Patch(facecolor=_HEAT(step), edgecolor=FILL),
            wording.number(float(response(low + step * (high - low), link))),
        )
        for step in steps
    ]
    dot = Line2D([], [], linestyle="", marker=".", color="#c8501e")
    return entries + [(dot, "No rows")] * bool(len(empty))


def _brief(grid: Grid) -> Sequence[str]:
    """The grid's labels, with numbers cut to two digits if that still tells them apart."""
    if grid.kind != "numeric":
        return grid.labels
    short = ["missing" if np.isnan(point) else wording.number_label(point, 2) for point in grid.points]
    return short if len(set(short)) == len(short) else grid.labels
