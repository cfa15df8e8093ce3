"""Figures of outcomes against predictions."""

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from xaireport.evidence.calibration import Calibration, Reliability
from xaireport.figures.canvas import canvas, drawing, tidy_columns
from xaireport.figures.labels import level_ticks, panel_width, shorten
from xaireport.figures.marks import legend, model_key, model_line, points
from xaireport.figures.style import DASHED, FILL, MUTED, colour

_LARGEST_RATIO = 4.0


def cell_panel(panel: Axes, result: Calibration) -> None:
    """Actual over expected, or else the mean residual, by cell, over bars of the cells' weight."""
    cells = result.cells
    if result.relative:
        value, lower, upper, reference = cells.actual_to_expected, cells.lower, cells.upper, 1
    else:
        bounds = (cells.observed, cells.observed_lower, cells.observed_upper)
        (value, lower, upper), reference = (each - cells.predicted for each in bounds), 0
    heights = 0.22 * cells.weight / cells.weight.max()
    thickness, from_foot = min(14, 56 * panel_width(panel) / len(cells)), panel.get_xaxis_transform()
    panel.vlines(range(len(cells)), 0, heights, color=FILL, linewidth=thickness, transform=from_foot, zorder=0)
    panel.axhline(reference, color=MUTED, linewidth=0.7)
    points(panel, value, lower, upper, colour(result.model))
    shown = np.concatenate([[reference], value, lower, upper])
    shown = shown[np.isfinite(shown)]
    # The interval of a thin cell may run off the top, rather than flatten all others.
    high = min(shown.max(), max(_LARGEST_RATIO, 1.1 * value.max())) if result.relative else shown.max()
    margin = 0.08 * (high - shown.min()) or 0.1
    panel.set_ylim(shown.min() - margin, high + margin)
    level_ticks(panel, result.ticks or list(cells.label), 0.55)


def axis_name(result: Calibration) -> str:
    return "Actual / expected" if result.relative else "Mean residual"


@drawing
def cells(*results: Calibration) -> Figure:
    """One panel for each table of cells."""
    columns = 2 if len(results) == 4 else min(len(results), tidy_columns(len(results)))
    rows = ceil(len(results) / columns)
    height = 1.8 * rows + (0.35 if rows == 1 else 0)
    figure, panels = canvas(height, columns, len(results), top=0.25, bottom=0.64, across=0.42, down=0.87)
    for index, (panel, result) in enumerate(zip(panels, results, strict=True)):
        cell_panel(panel, result)
        panel.set_title(shorten(result.feature or f"Prediction bands of {result.model}", 5.4 / columns, 8.8))
        if index % columns == 0:
            panel.set_ylabel(axis_name(result))
    return figure


@drawing
def reliability(*results: Reliability, bands: Calibration | None = None, unit: str = "") -> Figure:
    """Each model's reliability curve and, beside it, one model's bands."""
    figure, panels = canvas(2.55, 2 if bands else 1, top=0.5)
    for index, result in enumerate(results):
        model_line(panels[0], result.model, result.curve.predicted, result.curve.recalibrated, index == 0)
    start = float(results[0].curve.predicted.iloc[0])
    panels[0].axline((start, start), slope=1, **DASHED)
    panels[0].set(title="Reliability curve", xlabel=shorten(f"Predicted {unit}", 2.7))
    panels[0].set_ylabel("Observed, by isotonic regression")
    if bands:
        cell_panel(panels[1], bands)
        panels[1].set(title=shorten(f"Bands of {bands.model}", 2.6, 8.8), ylabel=axis_name(bands))
        panels[1].set_xlabel("Band, from the lowest predictions")
    legend(figure, [model_key(result.model) for result in results])
    return figure
