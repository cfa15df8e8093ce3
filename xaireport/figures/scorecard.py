"""A scorecard's variables: their information values, their weights of evidence, and their shifts."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from xaireport.evidence.scorecard import CharacteristicAnalysis, InformationValues
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import label_margin, number_ticks, panel_width, row_labels, shorten
from xaireport.figures.marks import grouped_bars, legend
from xaireport.figures.style import MARKERS, MUTED, SERIES

_MOST_BARS, _MOST_SAMPLES = 14, 4


def sample_ink(position: int) -> str:
    """The colour of the sample at this position among train, test and the further ones."""
    return SERIES[position % len(SERIES)]


def _short(label: str) -> str:
    """A range without the decimals that say nothing: "[45000, inf)" for "[45000.00, inf)"."""
    return re.sub(r"\.0+(?=[,)\]])", "", label) if label.startswith(("[", "(")) else label


def _bars(features: Sequence[str], by_sample: dict[str, np.ndarray], first: int, unit: str) -> Figure:
    left = label_margin(features)
    figure, [panel] = canvas(0.85 + (0.1 + 0.03 * len(by_sample)) * len(features), left=left)
    inks = [sample_ink(first + place) for place in range(len(by_sample))]
    grouped_bars(panel, list(zip(by_sample.values(), inks, strict=True)))
    row_labels(panel, features)
    panel.set_xlabel(unit)
    legend(figure, [(Patch(color=ink), name) for name, ink in zip(by_sample, inks, strict=True)], left)
    return figure


@drawing
def information(result: InformationValues) -> Figure:
    """The information value of the strongest variables, in each sample."""
    totals = result.totals.iloc[:_MOST_BARS, :_MOST_SAMPLES]
    by_sample = {str(name): column.to_numpy() for name, column in totals.items()}
    return _bars(list(totals.index), by_sample, int("train" not in by_sample), "Information value")


@drawing
def moves(result: CharacteristicAnalysis) -> Figure:
    """The points by which each variable's change of mix moved the mean score, the largest first."""
    moved = result.table.pivot(index="feature", columns="sample", values="points_moved")
    moved = moved[result.table["sample"].unique()[:_MOST_SAMPLES]]
    moved = moved.loc[moved.abs().max(axis=1).nlargest(_MOST_BARS).index]
    by_sample = {str(name): column.to_numpy() for name, column in moved.items()}
    return _bars(list(moved.index), by_sample, 1 + (result.reference == "test"), "Change in the mean score, points")


@drawing
def weights_of_evidence(result: InformationValues, features: Sequence[str]) -> Figure:
    """A panel for each of three features: its bins from top to bottom, with their weight of evidence by sample."""
    samples = result.samples[:_MOST_SAMPLES]
    tables = [
        result.table[(result.table.feature == name) & result.table["sample"].isin(samples)] for name in features
    ]
    labels = [table.bin.unique().tolist()[:20] for table in tables]
    room = min(1.05, max(label_margin(list(map(_short, each)), 1.05) for each in labels) - 0.16)
    height = min(3.4, 1.0 + 0.17 * max(4, *map(len, labels)))
    figure, panels = canvas(height, 3, len(features), left=room + 0.16, across=room + 0.25, top=0.5)
    styles: list[dict[str, Any]] = [
        {
            "color": sample_ink(place + ("train" not in samples)),
            "marker": MARKERS[place],
            "markersize": 3,
            "linestyle": "",
        }
        for place in range(len(samples))
    ]
    offsets = 0.2 * (np.arange(len(samples)) - (len(samples) - 1) / 2)
    for panel, name, table, bins in zip(panels, features, tables, labels, strict=True):
        for sample, style, offset in zip(samples, styles, offsets, strict=True):
            own = table[(table["sample"] == sample) & table.bin.isin(bins)]
            rows = np.array([bins.index(label) for label in own.bin], dtype=np.int64)
            panel.plot(own.woe, rows + offset, **style)
        panel.axvline(0, color=MUTED, linewidth=0.6, zorder=0)
        row_labels(panel, list(map(_short, bins)), room)
        number_ticks(panel.xaxis, count=3)
        panel.set(title=shorten(name, panel_width(panel) + 0.3), xlabel="Weight of evidence")
    legend(figure, [(Line2D([], [], **style), name) for name, style in zip(samples, styles, strict=True)])
    return figure
