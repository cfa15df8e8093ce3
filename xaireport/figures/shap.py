"""SHAP values over many rows: beeswarm, dependence, interaction values and shares by refitting."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from xaireport.arrays import FloatArray
from xaireport.errors import InputError, suggestion
from xaireport.evidence import wording
from xaireport.evidence.effects import Grid
from xaireport.evidence.shap import RefitShapley, ShapInteractions, ShapPoints, ShapSummary, scale_words
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.feature_axis import FeatureAxis
from xaireport.figures.labels import (
    label_at,
    label_margin,
    level_ticks,
    number_ticks,
    row_labels,
    say_instead,
    shorten,
    text_width,
)
from xaireport.figures.link_axis import factor_ticks
from xaireport.figures.marks import grouped_bars, legend, model_legend
from xaireport.figures.style import DOWN, INK, MUTED, UP, colour

_RANKS = LinearSegmentedColormap.from_list("ranks", [DOWN, "#b9a9b4", UP])
_LEVEL, _MISSING = "#6f8f84", INK
_ROWS = 12


def _evenly(count: int) -> FloatArray:
    """Offsets from -0.5 to 0.5 that look random, and are the same every time."""
    return (np.arange(count) * 0.6180339887 + 0.5) % 1 - 0.5


@drawing
def beeswarm(*summaries: ShapSummary) -> Figure:
    """A dot per row and feature at its SHAP value, coloured by the feature's value; a panel per model."""
    names = summaries[0].features[:_ROWS]
    left = label_margin(names)
    figure, panels = canvas(
        0.95 + min(0.34 * len(names), 2.9), len(summaries), left=left, right=0.75, top=0.5, across=0.85
    )
    for panel, summary in zip(panels, summaries, strict=True):
        swarms = {row: points for row, name in enumerate(names) if (points := summary.points_of(name))}
        _swarm(panel, swarms)
        row_labels(panel, names if panel is panels[0] else [""] * len(names))
        factor_ticks(panel.xaxis, summary.basis.transform, 7)
        panel.set_xlabel(_axis_name(summary))
        panel.set_title(shorten(summary.model) if len(summaries) > 1 else "")
        sizes = dict(zip(summary.table.feature, summary.table.mean_abs, strict=True))
        beside = {"xycoords": panel.get_yaxis_transform(), "ha": "right", "va": "center", "annotation_clip": False}
        label_at(panel, "Mean |SHAP|", (1, -0.75), (48, 0), color=MUTED, **beside)
        for row in swarms:
            label_at(panel, wording.number(sizes[names[row]]), (1, row), (48, 0), color=INK, **beside)
    shown = [points for summary in summaries for points in summary.points if points.feature in names]
    entries = [(DOWN, "Low value"), (UP, "High value")] if any(not each.levels for each in shown) else []
    entries += [(_LEVEL, "Level, named for the outermost dots")] if any(each.levels for each in shown) else []
    entries += [(_MISSING, "Missing")] if any(None in each.x for each in shown) else []
    dots = [(Line2D([], [], marker="o", linestyle="", color=shade, markersize=4), text) for shade, text in entries]
    legend(figure, dots, left)
    return figure


def _axis_name(summary: ShapSummary) -> str:
    basis = summary.basis
    return f"SHAP factor on the {basis.multiplies}" if basis.multiplies else f"SHAP value, {basis.scale_words}"


def _swarm(panel: Axes, swarms: dict[int, ShapPoints]) -> None:
    every = np.concatenate([points.shap for points in swarms.values()] or [(0.0,)])
    low, span = min(every.min(), 0), max(every.max(), 0) - min(every.min(), 0) or 1.0
    for row, points in swarms.items():
        shap = np.array(points.shap)
        slot = ((shap - low) / span * 110).astype(int)
        crowd = np.bincount(slot)
        # Drawn in a mixed order, or the high values would cover the low ones.
        order = np.argsort(_evenly(len(shap))[::-1] * 7 % 1, kind="stable")
        heights = row + 0.72 * _evenly(len(shap)) * np.sqrt(crowd[slot] / crowd.max())
        shades = _RANKS.with_extremes(bad=_LEVEL if points.levels else _MISSING)(points.ranks)
        panel.scatter(shap[order], heights[order], s=3.5 if len(shap) > 200 else 9, c=shades[order], linewidths=0)
        if len(points.levels) > 1 and np.ptp(shap) > 0:
            for outermost, gap, align in ((shap.argmin(), -4, "right"), (shap.argmax(), 4, "left")):
                text = shorten(points.levels[int(points.x[outermost] or 0)], 0.55, 7)
                label_at(panel, text, (shap[outermost], row), (gap, 0), size=7, color=MUTED, ha=align, va="center")
    panel.set_xlim(low - 0.13 * span, low + 1.13 * span)
    panel.axvline(0, color=MUTED, linewidth=0.6, zorder=0)


def dependence_panel(panel: Axes, result: ShapSummary, feature: str) -> None:
    """One feature's SHAP values against its own, in two colours by the feature that interacts with it most."""
    points = result.points_of(feature)
    if points is None:
        raise InputError(f'"{feature}" has no SHAP plot points. {suggestion(feature, result.features)}')
    x, shap = np.array(points.x, dtype=float), np.array(points.shap)
    if points.levels:
        x += 0.6 * _evenly(len(x))
        level_ticks(panel, points.levels, 0.5)
    else:
        x = _number_axis(panel, points, x)
    marked = np.array(points.marked or np.zeros(len(x)), dtype=bool)
    # The smaller side goes on top.
    for side in sorted((True, False), key=lambda side: -np.sum(marked == side)):
        shade = UP if side else DOWN if points.partner else MUTED
        size = 3.5 if len(x) > 200 else 8
        panel.scatter(x[marked == side], shap[marked == side], s=size, color=shade, alpha=0.75, linewidths=0)
    panel.axhline(0, color=MUTED, linewidth=0.5, zorder=0)
    low, high = min(shap.min(), 0), max(shap.max(), 0)
    span = high - low or 1.0
    panel.set_ylim(low - 0.05 * span, high + (0.22 if points.partner else 0.05) * span)
    factor_ticks(panel.yaxis, result.basis.transform, 4)
    if points.partner:
        _key(panel, [(f"{shorten(points.partner, 0.62, 7)}:", MUTED), *zip(points.sides, (UP, DOWN), strict=True)])


def _number_axis(panel: Axes, points: ShapPoints, x: FloatArray) -> FloatArray:
    """The positions of the values, on the same kind of axis as the effect plots have."""

    def grid(values: FloatArray) -> Grid:
        return Grid(feature=points.feature, kind=points.kind, points=tuple(values), labels=("",) * len(values))

    distinct = np.unique(x[np.isfinite(x)])
    knots = distinct[np.unique(np.linspace(0, len(distinct) - 1, min(len(distinct), 30)).round().astype(int))]
    axis = FeatureAxis(panel, [grid(np.append(knots, x[np.isnan(x)][:1]))])
    return axis.place(grid(x)) + np.isnan(x) * 0.08 * axis.span * _evenly(len(x))


def _key(panel: Axes, words: Sequence[tuple[str, str]]) -> None:
    """A line of (word, colour) in the panel's top left corner; the first is the heading."""
    offset, corner = 4.0, {"xycoords": "axes fraction", "va": "top"}
    for place, (word, shade) in enumerate(words):
        text = word if place == 0 else "• " + shorten(word, 0.6, 7)
        label_at(panel, text, (0, 1), (offset, 0), size=7, color=shade, weight=600 if place else None, **corner)
        offset += 72 * text_width(text, 7) + 5


@drawing
def dependence(*summaries: ShapSummary, features: Sequence[str] = ()) -> Figure:
    """Dependence plots of the features, by default the leading six; with several models, a row per feature."""
    pairs = [(summary, name) for name in features or summaries[0].features[:6] for summary in summaries]
    columns = len(summaries) if len(summaries) > 1 else 2 if len(pairs) == 4 else min(3, len(pairs))
    rows = ceil(len(pairs) / columns)
    figure, panels = canvas(0.5 + 1.6 * rows, columns, len(pairs), bottom=0.5, across=0.55, down=0.7)
    for place, (panel, (summary, name)) in enumerate(zip(panels, pairs, strict=True)):
        dependence_panel(panel, summary, name)
        panel.set_title(shorten(name if len(summaries) == 1 else f"{name}, {summary.model}"))
        panel.set_ylabel("" if place % columns else _axis_name(summary))
    return figure


@drawing
def interactions(*results: ShapInteractions, count: int = 7) -> Figure:
    """The largest main effects beside the strongest pairs, on one scale."""
    table = results[0].table
    groups = [table[table.feature_1 == table.feature_2].head(count), results[0].pairs.head(count)]
    keys = [list(zip(group.feature_1, group.feature_2, strict=True)) for group in groups]
    labels = [[a if a == b else f"{shorten(a, 0.8)} × {shorten(b, 0.8)}" for a, b in each] for each in keys]
    left, rows = label_margin(labels[0], 1.2), max(map(len, keys))
    top = 0.3 + 0.22 * (len(results) > 1)
    figure, panels = canvas(top + 0.5 + 0.19 * rows, 2, left=left, top=top, across=label_margin(labels[1]) + 0.2)
    sizes = [
        {frozenset((row.feature_1, row.feature_2)): row.mean_abs for row in result.table.itertuples()}
        for result in results
    ]
    for panel, title, pairs, names in zip(panels, ("Main effects", "Pairs"), keys, labels, strict=True):
        bars = [[size.get(frozenset(pair), np.nan) for pair in pairs] for size in sizes]
        grouped_bars(panel, [(values, colour(result.model)) for values, result in zip(bars, results, strict=True)])
        row_labels(panel, [*names, *[""] * (rows - len(names))], 1.2 if panel is panels[0] else 1.8)
        panel.set_xlim(0, 1.05 * max(result.table.mean_abs.max() for result in results) or 1)
        panel.set(title=title, xlabel=f"Mean absolute value, {results[0].basis.scale_words}")
    if not keys[1]:
        say_instead(panels[1], "No pair interacts")
    model_legend(figure, [result.model for result in results], left)
    return figure


@drawing
def refitting(*results: RefitShapley) -> Figure:
    """Shapley values by refitting: a panel for the test score and for each case, a bar per feature and model."""
    names = results[0].table.feature.tolist()
    cases, models = (list(dict.fromkeys(each)) for each in zip(*((r.case, r.model) for r in results), strict=True))
    top = 0.3 + 0.22 * (len(models) > 1)
    figure, panels = canvas(top + 0.5 + 0.2 * len(names), len(cases), left=label_margin(names), top=top, across=0.3)
    for panel, case in zip(panels, cases, strict=True):
        own = [result for result in results if result.case == case]
        shares = [each.table.set_index("feature").value.reindex(names).to_numpy() for each in own]
        grouped_bars(panel, [(values, colour(each.model)) for values, each in zip(shares, own, strict=True)])
        row_labels(panel, names if panel is panels[0] else [""] * len(names))
        number_ticks(panel.xaxis, percent=case is None, count=3)
        panel.set_title("Test pseudo R²" if case is None else shorten(case, 5 / len(cases), 9))
        panel.set_xlabel("Part due to the feature" if case is None else scale_words(own[0].link).capitalize())
    model_legend(figure, models, label_margin(names))
    return figure
