"""The features' distributions, and their dependence."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from xaireport.evidence import wording
from xaireport.evidence.inputs import Associations, DataProfile, Distribution
from xaireport.figures.canvas import canvas, drawing, tidy_columns
from xaireport.figures.labels import (
    date_ticks,
    label_margin,
    level_ticks,
    number_ticks,
    row_labels,
    shorten,
    text_width,
)
from xaireport.figures.style import INK, SERIES, WIDTH

_PANELS = 12
_MATRIX_FEATURES = 14
_BAR, _SPECIAL_BAR = "#7f9db8", "#c3cad1"


@drawing
def distributions(profile: DataProfile, features: Sequence[str] | None = None, weight: str = "weight") -> Figure:
    """Each bin's share of the weight, for the named features or the first twelve."""
    by_name = {each.feature: each for each in profile.distributions}
    shown = [by_name[name] for name in features or by_name][:_PANELS]
    columns = tidy_columns(len(shown))
    rows = ceil(len(shown) / columns)
    figure, panels = canvas(
        1.3 * rows, columns, len(shown), left=0.55, top=0.22, bottom=0.45, across=0.45, down=0.67
    )
    for position, (panel, distribution) in enumerate(zip(panels, shown, strict=True)):
        _bars(panel, distribution)
        number_ticks(panel.yaxis, percent=True, count=3)
        panel.set_title(shorten(distribution.feature, WIDTH / columns - 0.5, 8.8))
        if position % columns == 0:
            panel.set_ylabel(f"Share of {weight}")
    return figure


def _bars(panel: Axes, distribution: Distribution) -> None:
    shares, labels = distribution.weight_shares, distribution.labels
    if labels:
        colours = [_SPECIAL_BAR if label in (wording.MISSING, wording.OTHER) else _BAR for label in labels]
        panel.bar(range(len(shares)), shares, 0.82, color=colours)
        level_ticks(panel, labels, 0.55)
        return
    panel.stairs(shares, distribution.edges, fill=True, color=_BAR)
    if distribution.is_date:
        date_ticks(panel.xaxis)
    else:
        number_ticks(panel.xaxis, count=4)


@drawing
def associations(result: Associations) -> Figure:
    """The lower triangle of the matrix, for the features of the strongest pairs."""
    table = result.table
    strongest = list(dict.fromkeys(table[["feature_1", "feature_2"]].to_numpy().ravel()))[:_MATRIX_FEATURES]
    names = [name for name in result.features if name in strongest]
    matrix = np.full((len(names), len(names)), np.nan)
    for first, second, value in table[["feature_1", "feature_2", "value"]].itertuples(index=False):
        if first in names and second in names:
            matrix[names.index(second), names.index(first)] = value
    matrix, size = matrix[1:, :-1], len(names) - 1
    left = label_margin(names[1:])
    width = min(WIDTH, left + 0.8 * size + 0.15)
    slanted = max(map(text_width, names[:-1])) > 0.92 * (width - left - 0.15) / size
    bottom = 0.7 if slanted else 0.25
    figure, (panel,) = canvas(
        0.05 + bottom + 0.21 * size, left=left, right=0.15, top=0.05, bottom=bottom, width=width
    )
    shades = LinearSegmentedColormap.from_list("dependence", ["#f2f5f8", SERIES[0]])
    edges = np.arange(size + 1) - 0.5
    panel.pcolormesh(edges, edges, matrix, cmap=shades, vmin=0, vmax=1, edgecolors="white", linewidth=0.8)
    for row, column in zip(*np.nonzero(~np.isnan(matrix)), strict=True):
        value = matrix[row, column]
        ink = "white" if value > 0.6 else INK
        panel.text(column, row, wording.fixed(value, 2), ha="center", va="center", color=ink, size=7.6)
    row_labels(panel, names[1:])
    level_ticks(panel, names[:-1], 0.85)
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    return figure
