"""Figures of what changes when one model takes the place of another."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from xaireport.evidence.impact import Impact
from xaireport.evidence.wording import percent
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.feature_axis import fit_heights
from xaireport.figures.labels import number_ticks, shorten
from xaireport.figures.marks import legend
from xaireport.figures.style import DASHED, DOWN, FILL, MUTED, UP
from xaireport.figures.tariff import name_levels, room_for_levels, weight_bars


@drawing
def distribution(impact: Impact, rebalanced: bool = False) -> Figure:
    """The share of the weight in each band of change, from the largest falls to the largest rises."""
    table = impact.distribution
    shares = table["rebalanced_share" if rebalanced else "weight_share"].to_numpy()
    figure, (panel,) = canvas(1.95, top=0.16, bottom=0.42)
    x, middle = np.arange(len(table)), len(table) // 2
    bars = panel.bar(x, shares, 0.82, color=[DOWN] * middle + [MUTED] + [UP] * middle)
    labels = [
        "" if not each else percent(each, 0 if each >= 0.01 else 1) if each >= 0.0005 else "<0.1%"
        for each in shares
    ]
    panel.bar_label(bars, labels, padding=2)
    panel.set_xticks(x, [band.replace(" ", "\n", 1).replace(" to ", "–") for band in table["band"]], size=7.4)
    panel.set(xlim=(-0.6, len(x) - 0.4), ylim=(0, 1.14 * shares.max()), ylabel=f"Share of the {impact.weight_word}")
    number_ticks(panel.yaxis, percent=True, count=4)
    return figure


@drawing
def by_level(impact: Impact, features: Sequence[str]) -> Figure:
    """The change in each level's total, against that of the whole book, over bars of the weight."""
    columns = min(len(features), 2 if len(features) in (2, 4) else 3)
    tables = [impact.shown[impact.shown["feature"] == name] for name in features]
    below = max(room_for_levels(list(rows["level"]), 6.7 / columns - 0.45) for rows in tables)
    height = 0.21 + ceil(len(features) / columns) * (1.2 + below)
    figure, panels = canvas(
        height, columns, len(features), left=0.5, top=0.46, bottom=below, across=0.45, down=below + 0.25
    )
    for panel, name, rows in zip(panels, features, tables, strict=True):
        x, change = np.arange(len(rows)), rows["change"].to_numpy()
        inks = [UP if each > 0 else DOWN for each in change]
        weight_bars(panel, rows["weight"].to_numpy())
        panel.vlines(x, 0, change, colors=inks, linewidth=1.1)
        panel.scatter(x, change, 11, inks, zorder=3)
        panel.axhline(0, color=MUTED, linewidth=0.6)
        panel.axhline(impact.change, **DASHED)
        number_ticks(panel.yaxis, percent=True, count=4)
        fit_heights(panel, [change, np.array([0, impact.change, 0.01, -0.01])])
        name_levels(panel, list(rows["level"]))
        panel.set_title(shorten(name, 5.6 / columns, 8.8))
    keys = [
        (Line2D([], [], **DASHED), f"whole book: {percent(impact.change, sign=True)}"),
        (Patch(color=FILL), impact.weight_word),
    ]
    legend(figure, keys, 0.5)
    return figure
