"""Figures of a tariff: relativities with their intervals over bars of the weight, and observed beside fitted."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from xaireport.arrays import FloatArray
from xaireport.evidence.effects import Grid
from xaireport.evidence.tariff import Tariff, TariffFactor
from xaireport.evidence.wording import MISSING
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.feature_axis import FeatureAxis, fit_heights
from xaireport.figures.labels import level_ticks, shorten, text_width
from xaireport.figures.marks import legend
from xaireport.figures.style import FILL, INK, MARKERS, MUTED, SERIES, colour

_BAR_HEIGHT, _MOST_PANELS, _MOST_LEVELS, _FEW_POINTS = 0.24, 12, 30, 12
_LABEL_INCHES, _SUCH_AS = 0.9, ", such as "
_OLD: dict[str, Any] = {"marker": "s", "markerfacecolor": "white", "markersize": 3.4, "linewidth": 0.9}
_FITTED: dict[str, Any] = {"marker": "_", "markersize": 9, "markeredgewidth": 1.5, "linewidth": 1.1}
_OBSERVED: dict[str, Any] = {"color": INK, "marker": "o", "markersize": 2.8, "linestyle": "none"}


def weight_bars(panel: Axes, weights: Any) -> None:
    """Bars along the foot of a panel, at the places 0, 1, ..."""
    heights = _BAR_HEIGHT * np.asarray(weights) / (np.max(weights, initial=0) or 1)
    shapes = [[(at - 0.4, 0), (at - 0.4, h), (at + 0.4, h), (at + 0.4, 0)] for at, h in enumerate(heights)]
    bars = PolyCollection(shapes, facecolors=FILL, linewidths=0, zorder=0, transform=panel.get_xaxis_transform())
    panel.add_collection(bars, autolim=False)


def name_levels(panel: Axes, labels: Sequence[str]) -> None:
    """Names the places 0, 1, ... Groups of levels go by their sizes."""
    level_ticks(panel, [label.partition(_SUCH_AS)[0] for label in labels], _LABEL_INCHES)
    if any(_SUCH_AS in label for label in labels):
        panel.set_xlabel("groups, from low to high")


def room_for_levels(labels: Sequence[str], width: float) -> float:
    """The inches that `name_levels` needs below a panel of this width."""
    longest = text_width(max((label.partition(_SUCH_AS)[0] for label in labels), key=len)[:40])
    ticks = 0.24 if longest <= width / len(labels) - 0.08 else 0.22 + 0.72 * min(longest, _LABEL_INCHES)
    return ticks + 0.16 * any(_SUCH_AS in label for label in labels)


def _room_below(factors: Sequence[TariffFactor], width: float) -> float:
    tables = (each.rows for each in factors)
    return max(room_for_levels(rows["level"].unique(), width) + 0.16 * rows["across"].any() for rows in tables)


def _by_class(panel: Axes, factor: TariffFactor) -> list[tuple[str, FloatArray, pd.DataFrame]]:
    """Lays the rows out from left to right, and returns each line's name, places and rows."""
    rows = factor.rows
    is_joint = bool(rows["across"].any())
    places, labels = pd.factorize(rows["level"]) if is_joint else (np.arange(len(rows)), rows["level"])
    name_levels(panel, list(labels))
    if is_joint:
        panel.set_xlabel(shorten(factor.features[0]))
    weight_bars(panel, np.bincount(places, rows["weight"]))
    names = list(dict.fromkeys(rows["across"]))
    nudge = 0.1 * (np.arange(len(names)) - (len(names) - 1) / 2)
    chosen = ((rows["across"] == name).to_numpy() for name in names)
    return [(name, places[own] + by, rows[own]) for name, own, by in zip(names, chosen, nudge, strict=True)]


def _joins(factor: TariffFactor, rows: pd.DataFrame, x: FloatArray) -> FloatArray:
    """The places that a line joins: none between levels, and not that of missing."""
    return np.where((factor.kind != "levels") & (rows["level"] != MISSING), x, np.nan)


def _series(panel: Axes, joined: FloatArray, x: FloatArray, y: Any, **style: Any) -> None:
    if not np.isnan(joined).all():
        panel.plot(joined, y, **style)[0].set_marker("none")
    panel.plot(x, y, **style)[0].set_linestyle("none")


def _interval_columns(column: str) -> list[str]:
    return ["lower", "upper"] if column == "relativity" else [f"{column}_lower", f"{column}_upper"]


def _limits(panel: Axes, values: list[Any], intervals: list[Any]) -> None:
    """The interval of a thin level may run off the panel, rather than flatten all others."""
    central = np.concatenate([np.ravel(each).astype(float) for each in values])
    central = central[np.isfinite(central)] if np.isfinite(central).any() else np.zeros(1)
    room = 0.6 * (np.ptp(central) or 0.2 * np.abs(central).max())
    ends = [np.clip(np.asarray(each, float), central.min() - room, central.max() + room) for each in intervals]
    fit_heights(panel, [central, *ends])


def _relativity_panel(
    panel: Axes, factor: TariffFactor, neutral: float, incumbent: str | None = None, column: str = "relativity"
) -> None:
    ends, ink = _interval_columns(column), colour(factor.model)
    panel.axhline(neutral, color=MUTED, linewidth=0.6)
    if column == "relativity" and factor.curve is not None and len(factor.curve) > _FEW_POINTS:
        rows = factor.curve
        _curve(panel, factor, rows, incumbent)
    else:
        rows, lines = factor.rows, _by_class(panel, factor)
        for place, (_, x, own) in enumerate(lines):
            style = _line_style(place) if len(lines) > 1 else {"color": ink, "marker": "o"}
            panel.vlines(x, *(own[end] for end in ends), color=style["color"], linewidth=0.9)
            _series(panel, _joins(factor, own, x), x, own[column], zorder=3, linewidth=1.1, **style)
            if incumbent and len(lines) == 1:
                _series(panel, _joins(factor, own, x), x + 0.08, own["incumbent"], color=colour(incumbent), **_OLD)
    _limits(panel, [[neutral], rows[column], rows["incumbent"] if incumbent else []], [rows[ends]])


def _curve(panel: Axes, factor: TariffFactor, points: pd.DataFrame, incumbent: str | None) -> None:
    grid = Grid(
        feature=factor.name, kind="date" if factor.is_date else "numeric", points=points["at"].tolist(), labels=()
    )
    axis, ink = FeatureAxis(panel, [grid]), colour(factor.model)
    axis.bars(grid, points["weight"].to_numpy())
    columns = ["relativity", "lower", "upper", *["incumbent"] * bool(incumbent)]
    own, lower, upper, *old = axis.segments(grid, points[columns].to_numpy(np.float64).T)
    panel.fill_between(own[:, 0], lower[:, 1], upper[:, 1], color=ink, alpha=0.2, linewidth=0)
    panel.plot(*own.T, color=ink, zorder=3)
    for line in old:
        panel.plot(*line.T, color=colour(str(incumbent)), **_OLD, markevery=0.12)


def _line_style(place: int) -> dict[str, Any]:
    """The first two colours are left to the subject and the incumbent."""
    return {"color": SERIES[place + 2], "marker": MARKERS[place]}


def _line_keys(factor: TariffFactor) -> list[tuple[Any, str]]:
    """The entries of a legend for an interaction's lines; none for any other factor."""
    names = filter(None, dict.fromkeys(factor.rows["across"]))
    return [(Line2D([], [], **_line_style(place)), factor.line(name)) for place, name in enumerate(names)]


def _experience_panel(panel: Axes, factor: TariffFactor, suffix: str = "") -> None:
    observed, fitted, lines = f"observed{suffix}", f"fitted{suffix}", _by_class(panel, factor)
    ends = [] if suffix else ["observed_lower", "observed_upper"]
    for place, (_, x, own) in enumerate(lines):
        marks: dict[str, Any] = _OBSERVED | (_line_style(place) if len(lines) > 1 else {})
        ink = marks["color"] if len(lines) > 1 else colour(factor.model)
        if ends:
            panel.vlines(x, *(own[end] for end in ends), color=marks["color"], linewidth=0.6)
        _series(panel, _joins(factor, own, x), x, own[fitted], color=ink, **_FITTED)
        panel.plot(x, own[observed], zorder=3, **marks)
    _limits(panel, [factor.rows[[observed, fitted]]], [factor.rows[ends]])


def _experience_keys(model: str) -> list[tuple[Any, str]]:
    return [(Line2D([], [], **_OBSERVED), "observed"), (Line2D([], [], color=colour(model)), "fitted")]


@drawing
def factor(
    shown: TariffFactor, neutral: float, incumbent: str | None, scale: str, unit: str, weight_word: str
) -> Figure:
    """A factor's relativities, with the incumbent's, and beside them its observed and fitted means."""
    below = _room_below([shown], 2.85)
    figure, (left, right) = canvas(1.9 + below, 2, top=0.46, bottom=below, left=0.5, across=0.55)
    _relativity_panel(left, shown, neutral, incumbent)
    _experience_panel(right, shown)
    left.set_title(scale)
    right.set_title(shorten(unit, 2.9, 8.8))
    if not (keys := _line_keys(shown)):
        keys = [(Line2D([], [], color=colour(shown.model), marker="o"), shown.model)]
        keys += [(Line2D([], [], color=colour(incumbent), **_OLD), incumbent)] if incumbent else []
        keys += _experience_keys(shown.model)
    legend(figure, [*keys, (Patch(color=FILL), weight_word)], 0.5)
    return figure


def _panels(factors: Sequence[TariffFactor], has_legend: bool = False) -> tuple[Figure, list[Axes]]:
    columns = 4 if len(factors) in (7, 8) else 2 if len(factors) in (1, 2, 4) else 3
    top = 0.25 + 0.22 * has_legend
    below, rows = _room_below(factors, 6.7 / columns - 0.42), ceil(len(factors) / columns)
    height = top - 0.25 + rows * (1.2 + below)
    figure, panels = canvas(
        height, columns, len(factors), left=0.45, top=top, bottom=below, across=0.42, down=below + 0.25
    )
    for panel, each in zip(panels, factors, strict=True):
        panel.set_title(shorten(each.name, 5.6 / columns, 8.8))
        if keys := _line_keys(each):
            labels = [shorten(label, 4.5 / columns, 6) for _, label in keys]
            panel.legend([handle for handle, _ in keys], labels, fontsize=6, labelspacing=0.1, handlelength=1)
    return figure, panels


@drawing
def overview(factors: Sequence[TariffFactor], neutral: float, column: str = "relativity") -> Figure:
    """A small panel of relativities for each factor. `column` can be a product's "frequency" or "severity"."""
    figure, panels = _panels(factors)
    for panel, each in zip(panels, factors, strict=True):
        _relativity_panel(panel, each, neutral, column=column)
    return figure


@drawing
def part_experience(factors: Sequence[TariffFactor], part: str) -> Figure:
    """Observed beside fitted frequencies, or average claims, in a small panel for each factor."""
    figure, panels = _panels(factors, has_legend=True)
    for panel, each in zip(panels, factors, strict=True):
        _experience_panel(panel, each, f"_{part}")
    legend(figure, _experience_keys(factors[0].model), 0.45)
    return figure


@drawing
def relativities(tariff: Tariff) -> Figure:
    """The first dozen factors of a tariff, each with its heaviest levels."""
    factors = []
    for name, levels in list(tariff.levels.groupby("factor", sort=False))[:_MOST_PANELS]:
        rows = levels.nlargest(_MOST_LEVELS * (4 if levels["from"].notna().any() else 1), "weight").sort_index()
        kind = "bands" if rows["from"].notna().any() else "levels"
        factors.append(
            TariffFactor(model=tariff.model, features=(name,), kind=kind, spread=0, rows=rows.assign(across=""))
        )
    return overview(factors, tariff.neutral)
