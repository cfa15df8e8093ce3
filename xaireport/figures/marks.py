"""The points, lines, bars and legends that figures of several subjects share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from xaireport.arrays import FloatArray
from xaireport.figures.labels import shorten, text_width
from xaireport.figures.style import INK, MUTED, colour, marker


def points(panel: Axes, value: FloatArray, lower: FloatArray, upper: FloatArray, ink: str) -> None:
    """Values with their intervals at the positions 0, 1, ..."""
    x = np.arange(len(value))
    panel.vlines(x, lower, upper, color=ink, linewidth=0.9)
    panel.plot(x, value, "o", color=ink, zorder=3)


def model_line(panel: Axes, model: str, x: Sequence[float], y: Sequence[float], first: bool) -> None:
    """One model's curve, with a few markers to tell it apart in grey. The first model's lies on top."""
    style: dict[str, Any] = {"linewidth": 1.6, "zorder": 3} if first else {"linewidth": 0.9}
    panel.plot(x, y, color=colour(model), marker=marker(model), markevery=0.2, markersize=2.6, **style)


def grouped_bars(
    panel: Axes, series: Sequence[tuple[Sequence[float] | FloatArray, str]], errors: Sequence[FloatArray] = ()
) -> None:
    """Horizontal bars in the rows 0, 1, ..., one a row for each (values, colour). `errors` reach each way."""
    height = 0.72 / len(series)
    for place, (values, shade) in enumerate(series):
        rows = np.arange(len(values)) - 0.36 + height * (place + 0.5)
        panel.barh(rows, values, height, color=shade)
        if errors:
            panel.hlines(rows, values - errors[place], values + errors[place], color=INK, linewidth=0.9)
    panel.axvline(0, color=MUTED, linewidth=0.6)
    panel.grid(axis="x")


def legend(figure: Figure, entries: Sequence[tuple[Any, str]], left: float = 0.55) -> None:
    """One row of (handle, label) along the top edge. It needs 0.25 inches of the `top` margin."""
    room = (figure.get_figwidth() - left) / max(1, len(entries)) - 0.4
    total = sum(text_width(label) + 0.42 for _, label in entries)
    fits = total <= figure.get_figwidth() - left
    figure.legend(
        [handle for handle, _ in entries],
        [shorten(label, np.inf if fits else max(room, 0.3)) for _, label in entries],
        loc="upper left",
        bbox_to_anchor=(left / figure.get_figwidth(), 1),
        ncols=max(1, len(entries)),
        borderaxespad=0,
        handlelength=1.7,
        handletextpad=0.5,
        columnspacing=1.4,
    )


def model_key(model: str) -> tuple[Line2D, str]:
    """The entry of a legend for a `model_line`."""
    return Line2D([], [], color=colour(model), marker=marker(model)), model


def model_legend(figure: Figure, models: Sequence[str], left: float) -> None:
    """Names the models' colours, unless there is only one model."""
    if len(models) > 1:
        legend(figure, [(Patch(color=colour(model)), model) for model in models], left)
