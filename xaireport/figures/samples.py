"""Figures that set the samples side by side."""

from math import ceil

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from xaireport.evidence.calibration import Calibration
from xaireport.evidence.samples import ScoreStability, Slices
from xaireport.evidence.wording import sample_title
from xaireport.figures.calibration import axis_name, cell_panel
from xaireport.figures.canvas import canvas, drawing, tidy_columns
from xaireport.figures.grades import sample_bars
from xaireport.figures.labels import level_ticks, shorten
from xaireport.figures.marks import legend
from xaireport.figures.style import MARKERS, SERIES


@drawing
def calibration(*results: Calibration) -> Figure:
    """One panel for each sample's bands of the prediction, all on one scale."""
    columns = min(len(results), tidy_columns(len(results)))
    height = 1.75 * ceil(len(results) / columns) + 0.3
    figure, panels = canvas(height, columns, len(results), top=0.25, bottom=0.45, across=0.42)
    for panel, result in zip(panels, results, strict=True):
        cell_panel(panel, result)
        panel.set(title=shorten(sample_title(result.sample), 5.4 / columns, 8.8), xlabel="Band of the prediction")
    limits = np.array([panel.get_ylim() for panel in panels])
    for panel in panels:
        panel.set_ylim(limits.min(), limits.max())
    panels[0].set_ylabel(axis_name(results[0]))
    return figure


@drawing
def stability(result: ScoreStability) -> Figure:
    """Each sample's share in each band of the prediction."""
    shares = {str(name): part.share for name, part in result.shares.groupby("sample", sort=False)}
    bands = list(result.shares.band[: len(result.shares) // len(shares)])
    return sample_bars(shares, bands, result.scale)


@drawing
def gini(result: Slices) -> Figure:
    """The Gini with its interval in each vintage or segment, with one colour for each sample."""
    figure, (panel,) = canvas(2.3, top=0.32, bottom=0.7)
    cells, entries = result.cells.dropna(subset="gini"), []
    labels = list(dict.fromkeys(cells.sort_values("place", kind="stable").label))
    beside = cells.groupby("label")
    x = cells.label.map(labels.index) + 0.14 * (beside.cumcount() - (beside.label.transform("size") - 1) / 2)
    for place, name in enumerate(result.cells["sample"].unique()):
        own, ink, marker = cells["sample"] == name, SERIES[place % len(SERIES)], MARKERS[place % len(MARKERS)]
        panel.vlines(x[own], cells.lower[own], cells.upper[own], color=ink, linewidth=0.9)
        panel.plot(x[own], cells.gini[own], marker, color=ink, zorder=3)
        entries.append((Line2D([], [], color=ink, marker=marker, linewidth=0.9), sample_title(name)))
    panel.set(ylabel="Gini", xlabel=shorten(result.feature, 5))
    panel.grid(axis="y")
    level_ticks(panel, labels, 0.55)
    legend(figure, entries)
    return figure
