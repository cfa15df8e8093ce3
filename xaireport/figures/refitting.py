"""Scores over folds, the leakage experiment, and a GLM's coefficients."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from xaireport.evidence.coefficients import Coefficients
from xaireport.evidence.refitting import CrossValidation, LeakageExperiment
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import label_margin, number_ticks, row_labels
from xaireport.figures.marks import legend, model_legend
from xaireport.figures.style import INK, MUTED, colour, marker

_Z = 1.96


def _rows_of_models(models: Sequence[str], pitch: float, key: Sequence[tuple[Line2D, str]]) -> tuple[Figure, Axes]:
    left = label_margin(models)
    figure, (panel,) = canvas(0.8 + pitch * len(models), left=left, right=0.25, top=0.32)
    row_labels(panel, models)
    number_ticks(panel.xaxis, percent=True, count=7)
    panel.set_xlabel("Pseudo R² on held-out rows")
    legend(figure, key, left)
    return figure, panel


def _key(shape: str, face: str = INK, size: float = 5) -> Line2D:
    return Line2D([], [], linestyle="", marker=shape, color=INK, markerfacecolor=face, markersize=size)


@drawing
def folds(*results: CrossValidation) -> Figure:
    """A point per fold, and a bar for all folds together."""
    key = [(_key("o"), "One fold"), (_key("|", size=9), "All folds together")]
    figure, panel = _rows_of_models([result.model for result in results], 0.24, key)
    for row, result in enumerate(results):
        scores = result.by_fold
        panel.plot(scores, [row] * len(scores), "o", color=colour(result.model), markersize=5, alpha=0.8)
    panel.plot([result.pseudo_r2 for result in results], range(len(results)), "|", color=INK, markersize=12)
    return figure


@drawing
def leakage(*results: LeakageExperiment) -> Figure:
    """Each model's score under the two splits, with 95% intervals."""
    key = [(_key("o"), "Whole groups held out"), (_key("o", "white"), "Rows held out at random")]
    figure, panel = _rows_of_models([result.model for result in results], 0.3, key)
    for row, result in enumerate(results):
        shade = colour(result.model)
        for score, shift, face in ((result.grouped, -0.17, shade), (result.random, 0.17, "white")):
            value, *interval = np.array([score.value, score.lower, score.upper], dtype=float)
            panel.plot(interval, [row + shift] * 2, color=shade, linewidth=1)
            panel.plot([value], [row + shift], "o", color=shade, markerfacecolor=face, markersize=5)
    return figure


@drawing
def coefficients(*results: Coefficients, count: int = 30) -> Figure:
    """The first `count` coefficients after the intercept, with 95% intervals. Each is in its own feature's unit."""
    tables = [result.table.iloc[1:].drop_duplicates("term").set_index("term") for result in results]
    terms = list(dict.fromkeys(term for table in tables for term in table.index))[:count]
    left, pitch = label_margin(terms, 2.4), 0.1 + 0.06 * len(results)
    figure, (panel,) = canvas(0.8 + pitch * max(2, len(terms)), left=left, right=0.25, top=0.32)
    for place, (result, table) in enumerate(zip(results, tables, strict=True)):
        shown, shade = table.reindex(terms), colour(result.model)
        rows = np.arange(len(terms)) + 0.7 * ((place + 0.5) / len(results) - 0.5)
        reach = _Z * shown["std_error"]
        panel.hlines(rows, shown["estimate"] - reach, shown["estimate"] + reach, color=shade, linewidth=1)
        panel.plot(shown["estimate"], rows, marker(result.model), color=shade, markersize=3.5)
    panel.axvline(0, color=MUTED, linewidth=0.6)
    row_labels(panel, terms, 2.4)
    panel.set_xlabel(f"Coefficient, {results[0].link} scale")
    model_legend(figure, [result.model for result in results], left)
    return figure
