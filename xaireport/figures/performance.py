"""Figures of the models' performance, and of where two of them disagree."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from xaireport.evidence.calibration import Calibration
from xaireport.evidence.estimates import METRICS
from xaireport.evidence.performance import Disagreement, Performance, Ranking
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import label_margin, level_ticks, number_ticks, row_labels, shorten
from xaireport.figures.marks import legend, model_key, model_line, points
from xaireport.figures.style import DASHED, HALF_WIDTH, INK, MUTED, colour, marker

_OBSERVED = Line2D([], [], color=INK, marker="o", linestyle="none"), "Observed, with 95% interval"


@drawing
def metrics(*results: Performance) -> Figure:
    """Skill, level and ranking of each model with their intervals; training scores are hollow."""
    models = list(dict.fromkeys(result.model for result in results))
    has_ratio = any(result.estimate("actual_to_expected").value is not None for result in results)
    last = "auc" if results[0].is_binary else "gini" if has_ratio else "rmse"
    shown = ("pseudo_r2", "actual_to_expected" if has_ratio else "mean_residual", last)
    left = label_margin(models, 1.2)
    figure, panels = canvas(0.8 + 0.27 * len(models), 3, left=left, top=0.48, bottom=0.25, across=0.35)
    paired = any(result.sample == "train" for result in results) and len(results) > len(models)
    for panel, metric in zip(panels, shown, strict=True):
        for result in results:
            estimate, trained = result.estimate(metric), result.sample == "train"
            y, ink = models.index(result.model) + paired * (-0.17 if trained else 0.17), colour(result.model)
            if estimate.lower is not None and estimate.upper is not None:
                panel.plot([estimate.lower, estimate.upper], [y, y], color=ink, linewidth=0.7 if trained else 1.3)
            if estimate.value is not None:
                face = "white" if trained else ink
                panel.plot(estimate.value, y, marker(result.model), color=ink, markerfacecolor=face, markersize=4)
        if metric in ("actual_to_expected", "mean_residual"):
            panel.axvline(metric == "actual_to_expected", color=MUTED, linewidth=0.7, zorder=0)
        number_ticks(panel.xaxis, percent=metric == "pseudo_r2", count=4)
        row_labels(panel, models if panel is panels[0] else [""] * len(models), 1.2)
        panel.set_title(METRICS[metric][0])
        panel.grid(axis="x")
    if paired:
        key = partial(Line2D, [], [], color=INK, marker="o", markersize=4)
        legend(figure, [(key(markerfacecolor="white"), "Train"), (key(), "Test")], left)
    return figure


@drawing
def ranking(*results: Ranking, bands: Calibration | None = None, unit: str = "", weight: str = "weight") -> Figure:
    """Lorenz curves, or for a binary target ROC and precision-recall curves, and beside them one model's lift."""
    along = f"Share of {weight}, lowest predictions first"
    curves = [("Lorenz curve", "weight_share", along, "outcome_share", "Share of outcomes")]
    if results[0].binary:
        curves = [
            ("ROC curve", "false_positive_rate", "False positive rate", "recall", "Recall"),
            ("Precision and recall", "recall", "Recall", "precision", "Precision"),
        ]
    figure, panels = canvas(2.55, len(curves) + bool(bands), top=0.5)
    for panel, (title, x, x_name, y, y_name) in zip(panels, curves, strict=False):
        for index, result in enumerate(results):
            table = result.table.dropna(subset=y)
            model_line(panel, result.model, table[x], table[y], index == 0)
        panel.plot([0, 1], [results[0].observed] * 2 if y == "precision" else [0, 1], **DASHED)
        panel.set(title=title, xlabel=x_name, ylabel=y_name, xlim=(0, 1), ylim=(0, None if y == "precision" else 1))
        number_ticks(panel.xaxis, percent=True, count=4)
        number_ticks(panel.yaxis, percent=True, count=4)
    keys = [model_key(result.model) for result in results]
    if bands:
        _lift_panel(panels[-1], bands.cells, {bands.model: "predicted"}, unit)
        panels[-1].set(title="Lift", xlabel="Band, from the lowest predictions")
        keys.append((_OBSERVED[0], "Observed"))
    legend(figure, keys)
    return figure


@drawing
def lift(bands: Calibration, unit: str = "", height: float = 1.7) -> Figure:
    """Outcomes and predictions by band of the predictions, at half the page's width."""
    figure, [panel] = canvas(height, left=0.5, top=0.2, bottom=0.22, width=HALF_WIDTH)
    _lift_panel(panel, bands.cells, {bands.model: "predicted"}, unit)
    panel.set_xticks([])
    panel.set_xlabel("Test rows, from the lowest predictions to the highest")
    panel.set_ylabel("")
    panel.set_title(shorten(unit or "Mean", HALF_WIDTH - 0.6), size=8, weight=400, color=MUTED)
    keys = [(model_key(bands.model)[0], "Predicted")] * bool(bands.cells.predicted.notna().any()) + [_OBSERVED]
    panel.legend(*zip(*keys, strict=True), loc="upper left", fontsize=7.2, borderpad=0, labelspacing=0.2)
    return figure


def _lift_panel(panel: Axes, cells: pd.DataFrame, lines: dict[str, str], unit: str) -> None:
    for model, column in lines.items():
        panel.plot(np.arange(len(cells)), cells[column], color=colour(model), marker=marker(model), markersize=2.6)
    points(panel, cells.observed, cells.observed_lower, cells.observed_upper, INK)
    level_ticks(panel, list(cells.label))
    panel.set_ylabel(shorten(unit or "Mean", 1.7))
    panel.grid(axis="y")


@drawing
def disagreement(result: Disagreement, unit: str = "") -> Figure:
    """Double lift, and the weight by how far the challenger would move its prediction."""
    figure, (double, moves) = canvas(2.75, 2, top=0.5, bottom=0.78)
    distance = f"{shorten(result.challenger, 0.8)} against {shorten(result.model, 0.8)}"
    distance += "" if result.relative else ", in standard deviations"
    _lift_panel(double, result.double_lift, {result.model: "predicted", result.challenger: "challenger"}, unit)
    double.set(title="Double lift", xlabel=distance)
    moves.bar(range(len(result.dislocation)), result.dislocation.weight_share, color=colour(result.challenger))
    level_ticks(moves, list(result.dislocation.label), 0.8)
    number_ticks(moves.yaxis, percent=True)
    moves.set(title="Dislocation", xlabel=distance, ylabel="Share of the weight")
    moves.grid(axis="y")
    legend(figure, [model_key(result.model), model_key(result.challenger), _OBSERVED])
    return figure
