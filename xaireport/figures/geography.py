"""Figures of groups of levels, and maps that are drawn from the rows' own coordinates."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from xaireport.arrays import FloatArray, IntArray
from xaireport.evidence import wording
from xaireport.evidence.geography import AreaMap, EffectMap, LevelGroups, effect_label
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.effect_panels import weight_entry
from xaireport.figures.feature_axis import fit_heights
from xaireport.figures.labels import level_ticks, shorten
from xaireport.figures.marks import legend, model_key, points
from xaireport.figures.style import DOWN, FILL, INK, UP, WIDTH, colour, marker

Extent = tuple[float, float, float, float]

_SHADES = LinearSegmentedColormap.from_list("sides", ["#12456f", DOWN, "#f1efe9", UP, "#7a2a0a"])
_STEPS = 7
_PIXELS = 420
_HEIGHT = 3.3


@drawing
def groups(result: LevelGroups, weight: str = "weight") -> Figure:
    """Observed and predicted means of each group of levels, over bars of their weight."""
    cells, x = result.cells, np.arange(len(result.cells))
    figure, [panel] = canvas(2.4, top=0.35, bottom=0.55)
    heights = 0.22 * cells.weight / cells.weight.max()
    panel.bar(x, heights, color=FILL, transform=panel.get_xaxis_transform(), zorder=0)
    points(panel, cells.observed, cells.observed_lower, cells.observed_upper, INK)
    style: dict[str, Any] = {
        "color": colour(result.model),
        "marker": marker(result.model),
        "linestyle": "" if result.by else "-",
    }
    panel.plot(x + 0.12 * bool(result.by), cells.predicted, **style)
    reach = 2 * np.nan_to_num((cells.observed_upper - cells.observed).median())
    ends = (
        np.clip(cells[end], cells.observed - reach, cells.observed + reach)
        for end in ("observed_lower", "observed_upper")
    )
    fit_heights(panel, [cells.observed.to_numpy(), cells.predicted.to_numpy(), *ends])
    level_ticks(panel, list(cells.label))
    panel.set(ylabel="Mean outcome", xlabel=shorten(result.by or f"Groups of {result.feature}", 5))
    observed = Line2D([], [], color=INK, marker="o", linestyle=""), "Observed"
    legend(figure, [observed, (model_key(result.model)[0], "Predicted"), weight_entry(weight)])
    return figure


def _land(squares: pd.DataFrame, side: float) -> tuple[Figure, Axes, IntArray, Extent]:
    """A map's panel, and for each of its pixels the nearest square, or -1 where none is near."""
    from scipy.spatial import KDTree

    squeeze = max(np.cos(np.radians(squares.latitude.median())), 0.05)
    places = np.column_stack([squares.longitude * squeeze, squares.latitude])
    tree = KDTree(places)
    reach = max(side, 1.3 * np.quantile(tree.query(places, 2)[0][:, 1], 0.9))
    (west, south), (east, north) = places.min(axis=0) - reach, places.max(axis=0) + reach
    step = max(east - west, north - south) / _PIXELS
    pixels = np.stack(np.meshgrid(np.arange(west, east, step), np.arange(south, north, step)), axis=-1) + step / 2
    nearest = tree.query(pixels, distance_upper_bound=reach)[1]

    height = min(_HEIGHT - 0.4, (WIDTH - 2.4) * (north - south) / (east - west))
    width = max(height * (east - west) / (north - south), 0.5)
    left = (WIDTH - width - 1.1) / 2
    figure, [panel] = canvas(max(height, 1.4) + 0.4, left=left, right=WIDTH - left - width, top=0.1, bottom=0.3)
    panel.set_aspect(1 / squeeze)
    panel.xaxis.set_major_formatter(FuncFormatter(lambda x, _: _degrees((x + 180) % 360 - 180, "EW")))
    panel.yaxis.set_major_formatter(FuncFormatter(lambda y, _: _degrees(y, "NS")))
    extent = (west / squeeze, east / squeeze, south, north)
    return figure, panel, np.where(nearest < len(places), nearest, -1), extent


def _degrees(value: float, sides: str) -> str:
    return f"{wording.number_label(round(abs(value), 6), 7)}°{sides[bool(value < 0)] * bool(value)}"


def _shade(
    panel: Axes,
    pixels: FloatArray,
    extent: Extent,
    limit: float,
    write: Callable[[float], str],
    title: str,
) -> None:
    """Colours the pixels in steps on both sides of 0, and names the steps beside the panel."""
    edges = np.linspace(-limit, limit, _STEPS + 1)[1:-1] if limit > 0 else np.arange(_STEPS - 1) - 2.5
    shades = _SHADES(np.linspace(0.06, 0.94, _STEPS))
    image = np.where(np.isnan(pixels)[..., None], 1.0, shades[np.searchsorted(edges, np.nan_to_num(pixels))])
    panel.imshow(image, origin="lower", extent=extent, aspect=panel.get_aspect(), interpolation="nearest")
    ends = list(map(write, edges))
    names = [
        f"below {ends[0]}",
        *(f"{a} to {b}" for a, b in pairwise(ends)),
        f"above {ends[-1]}",
    ]
    handles = [Patch(color=shade, label=name) for shade, name in zip(shades, names, strict=True)]
    panel.legend(
        handles=handles[::-1], title=title, loc="center left", bbox_to_anchor=(1.03, 0.5), alignment="left"
    )


@drawing
def effect_map(result: EffectMap) -> Figure:
    """The model's effect of the place, against the mean of all places."""
    figure, panel, nearest, extent = _land(result.table, result.side)
    effect = result.table.effect.to_numpy()
    limit = 1.15 * float(np.quantile(np.abs(np.nan_to_num(effect)), 0.98))
    title = "Odds against the mean" if result.link == "logit" else "Against the mean"
    _shade(panel, np.append(effect, np.nan)[nearest], extent, limit, lambda x: effect_label(x, result.link), title)
    return figure


@drawing
def area_map(result: AreaMap) -> Figure:
    """Each area's outcomes against its predictions. A ring marks an area whose interval excludes the prediction."""
    figure, panel, nearest, extent = _land(result.squares, result.side)
    table = result.table
    gaps = table.actual_to_expected - 1 if result.relative else table.observed - table.predicted
    area = np.append(result.squares.area, -1)[nearest]
    # Chance alone should not reach the darkest shades.
    noise = (
        (table.observed_upper - table.observed_lower) / 4 / (table.predicted if result.relative else 1)
    ).median()
    limit = float(np.nanmax([gaps[table.longitude.notna()].abs().quantile(0.95), 4 * noise]))
    values = np.append(gaps, np.nan)[area]
    if result.relative:
        _shade(panel, values, extent, min(limit, 1.2), lambda x: wording.fixed(1 + x, 2), "Actual / expected")
    else:
        _shade(panel, values, extent, limit, lambda x: wording.number(x, 2, sign=True), "Observed less predicted")
    borders = (area != np.roll(area, 1, axis=0)) | (area != np.roll(area, 1, axis=1))
    lines = borders[..., None] * np.array([0.36, 0.41, 0.45, 1.0])
    panel.imshow(lines, origin="lower", extent=extent, aspect=panel.get_aspect(), interpolation="nearest")
    for row in table.dropna(subset="longitude").itertuples():
        ring = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "edgecolor": INK, "linewidth": 0.7}
        name = str(row.label).partition(",")[0].replace(" small cells", "×")
        panel.text(
            row.longitude,
            row.latitude,
            name,
            size=6,
            ha="center",
            va="center",
            bbox=ring if row.p_value < 0.05 else None,
        )
    return figure
