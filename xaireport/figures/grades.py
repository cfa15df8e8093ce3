"""Figures of rating grades and of pools."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from xaireport.evidence.grades import GradeTable, Migration
from xaireport.evidence.wording import fixed, number_label, sample_title
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import level_ticks, shorten
from xaireport.figures.marks import legend
from xaireport.figures.style import INK, SERIES, UP

PERCENT = FuncFormatter(lambda value, _: f"{number_label(100 * value)}%")
_LIGHTS = {"green": (SERIES[0], "o"), "amber": (SERIES[1], "D"), "red": (UP, "^")}
_NUMBERED_GRADES = 25


@drawing
def default_rates(result: GradeTable) -> Figure:
    """Each tested grade's default rate with its interval against its PD, on a logarithmic axis."""
    figure, (panel,) = canvas(2.7, top=0.32, bottom=0.6)
    cells = result.cells if result.judged else result.grades[:-1]
    lowest = np.nanmin([*cells.pd, *cells.default_rate[cells.default_rate > 0], cells.upper.max()])
    x, floor = np.arange(len(cells)), lowest / 2.5
    panel.hlines(cells.pd, x - 0.38, x + 0.38, color=INK, linewidth=1.1)
    entries = [(Line2D([], [], color=INK, linewidth=1.1), "PD of the scale")] * result.has_pds
    for light, (ink, marker) in (_LIGHTS if result.has_pds else {"": _LIGHTS["green"]}).items():
        if (own := (cells.light == light).to_numpy()).any():
            panel.vlines(x[own], np.maximum(cells.lower[own], floor), cells.upper[own], color=ink, linewidth=0.9)
            panel.plot(x[own], cells.default_rate[own].where(cells.default_rate > 0), marker, color=ink, zorder=3)
            name = f"Default rate, {light}" if light else "Default rate"
            entries.append((Line2D([], [], color=ink, marker=marker, linewidth=0.9), name))
    panel.set(yscale="log", ylabel="Default rate (logarithmic)", xlabel="Grade")
    panel.set_ylim(floor, min(1.0, 1.4 * np.nanmax([*cells.pd, *cells.upper])))
    wide = np.divide(*panel.get_ylim()) < 1 / 300
    panel.yaxis.set(major_locator=LogLocator(subs=(1,) if wide else (1, 2, 5)), minor_locator=NullLocator())
    panel.yaxis.set_major_formatter(PERCENT)
    panel.grid(axis="y")
    level_ticks(panel, list(cells.grade), 0.45)
    legend(figure, entries)
    return figure


@drawing
def distribution(*results: GradeTable) -> Figure:
    """Each sample's share in each grade."""
    shares = {each.sample: each.grades.share[:-1] for each in results}
    return sample_bars(shares, list(results[0].grades.grade[:-1]), "Grade")


def sample_bars(shares: Mapping[str, Sequence[float]], labels: Sequence[str], axis: str) -> Figure:
    """For each label, one bar for each sample's share."""
    figure, (panel,) = canvas(2.2, top=0.32, bottom=0.7)
    width, entries = 0.8 / len(shares), []
    for place, (sample, heights) in enumerate(shares.items()):
        ink = SERIES[place % len(SERIES)]
        panel.bar(np.arange(len(labels)) - 0.4 + width * (place + 0.5), heights, width, color=ink)
        entries.append((Patch(color=ink), sample_title(sample)))
    panel.set(ylabel="Share of the sample", xlabel=axis)
    panel.yaxis.set_major_formatter(PERCENT)
    level_ticks(panel, labels, 0.6)
    legend(figure, entries)
    return figure


@drawing
def migration(result: Migration) -> Figure:
    """The matrix of shares, with a frame round each cell that holds more than its inner neighbour beyond noise."""
    count = len(result.grades)
    figure, (panel,) = canvas(min(3.5, 1.0 + 0.2 * count), left=0.8, top=0.1, bottom=0.6)
    shares, p_values = (result.moves[name].to_numpy().reshape(count, count) for name in ("share", "p_value"))
    shades = LinearSegmentedColormap.from_list("shares", ["white", SERIES[0]])
    panel.imshow(shares, cmap=shades, norm=PowerNorm(0.6, 0, 1), aspect="auto", interpolation="nearest")
    size = min(8.0, 130 / count)
    for row, column in np.argwhere(shares > 0) if count <= _NUMBERED_GRADES else ():
        text = "<1" if shares[row, column] < 0.005 else fixed(100 * shares[row, column])
        ink = "white" if shares[row, column] > 0.5 else INK
        panel.text(column, row, text, ha="center", va="center", size=size, color=ink)
    for row, column in np.argwhere(p_values < result.lights.amber):
        panel.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, edgecolor=UP, linewidth=1.1))
    level_ticks(panel, result.grades, 0.45)
    step = -(-count // _NUMBERED_GRADES)
    panel.set_yticks(range(0, count, step), [shorten(each, 0.5) for each in result.grades[::step]], size=size)
    panel.set(xlim=(-0.5, count - 0.5), xlabel="Present grade", ylabel="Previous grade")
    return figure
