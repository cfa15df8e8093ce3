"""Figures of the sizes of losses, of results under a cap, and of loss ratios."""

from collections.abc import Sequence
from math import ceil, isinf
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from xaireport.evidence.losses import ClaimSizes, LargeLosses, LossRatios, amount_label
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import label_margin, level_ticks, number_ticks, row_labels, shorten
from xaireport.figures.marks import grouped_bars, legend, model_key, points
from xaireport.figures.style import DASHED, INK, MUTED, UP, colour, marker

_GREY = "#aab4bd"


@drawing
def sizes(result: ClaimSizes) -> Figure:
    """Each band of size, with its share of the losses' number and of their total."""
    table, left = result.table, label_margin(list(result.table.label))
    figure, [panel] = canvas(0.85 + 0.19 * len(table), left=left, bottom=0.3)
    grouped_bars(panel, [(table.row_share.to_numpy(), _GREY), (table.total_share.to_numpy(), UP)])
    row_labels(panel, list(table.label))
    number_ticks(panel.xaxis, percent=True)
    legend(
        figure,
        [(Patch(color=_GREY), "Share of the rows with a loss"), (Patch(color=UP), "Share of the total")],
        left,
    )
    return figure


def _cap_axis(panel: Axes, thresholds: Sequence[float]) -> None:
    level_ticks(panel, ["no cap" if isinf(each) else amount_label(each) for each in thresholds])
    panel.set_xlabel("Cap on each loss")
    panel.grid(axis="y")


@drawing
def by_cap(result: LargeLosses) -> Figure:
    """The subject's actual over expected, and each model's Gini, as the cap rises."""
    figure, (level, ranking) = canvas(2.55, 2, top=0.5, bottom=0.62)
    table, entries = result.table, []
    points(level, table.actual_to_expected, table.lower, table.upper, colour(result.model))
    level.axhline(1, **DASHED)
    level.set_title(shorten(f"Actual / expected of {result.model}", 2.6, 8.8))
    for model, rows in result.ranking.groupby("model", sort=False):
        ranking.plot(range(len(rows)), rows.gini, color=colour(str(model)), marker=marker(str(model)))
        entries.append(model_key(str(model)))
    ranking.set_title("Gini")
    for panel in (level, ranking):
        _cap_axis(panel, list(table.threshold))
    legend(figure, entries)
    return figure


@drawing
def ratios(*results: LossRatios) -> Figure:
    """Observed loss ratios with their intervals, and those that the model expects. One panel for each table."""
    columns, lone = min(len(results), 3), results[0].feature is None
    rows = ceil(len(results) / columns)
    figure, panels = canvas(
        2.2 + 1.75 * (rows - 1), columns, len(results), top=0.5, bottom=0.55, across=0.5, down=0.8
    )
    style: dict[str, Any] = {
        "color": colour(results[0].model),
        "marker": "_",
        "markersize": 7,
        "markeredgewidth": 1.6,
    }
    for panel, result in zip(panels, results, strict=True):
        cells = result.cells
        panel.axhline(result.overall, **DASHED)
        points(panel, cells.loss_ratio, cells.lower, cells.upper, INK)
        panel.plot(np.arange(len(cells)), cells.expected, linestyle="", zorder=4, **style)
        # The interval of a thin cell may run off the top, rather than flatten all others.
        highest = max(cells.loss_ratio.max(), cells.expected.max())
        panel.set_ylim(0, 1.05 * np.nanmax([highest, min(cells.upper.max(), 1.6 * highest)]))
        number_ticks(panel.yaxis, percent=True, count=4)
        level_ticks(panel, list(cells.label), 0.5)
        panel.set_title(shorten(result.feature or "Loss ratio", 5.4 / columns, 8.8))
        panel.set_xlabel("Band, from the lowest expected loss ratio" if lone else "", color=MUTED)
    entries = [(Line2D([], [], color=INK, marker="o", linestyle=""), "Observed")]
    entries += [(Line2D([], [], linestyle="", **style), f"Expected by {results[0].model}")]
    legend(figure, [*entries, (Line2D([], [], **DASHED), "Observed overall")])
    return figure
