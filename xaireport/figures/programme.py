"""Figures of monitoring over time: the level since the audit, a correction, protected groups and the challenger."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from xaireport.evidence.accumulation import Accumulated
from xaireport.evidence.monitoring import Trend
from xaireport.evidence.outlook import CorrectionEffect
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import level_ticks, number_ticks, shorten
from xaireport.figures.marks import legend, points
from xaireport.figures.style import FILL, INK, MUTED, UP, colour

_RATIOS = {
    "calibration": ("Actual / expected", "o-"),
    "selection": ("Share on a side of the cut-off", "^-"),
    "prediction": ("Mean prediction", "s--"),
}
_MOST_ATTRIBUTES = 3


@drawing
def level(result: Accumulated, height: float = 2.3) -> Figure:
    """Each period's level, and that of all periods up to it with the interval that holds at every look."""
    path, ink, target = result.path, colour(result.model), float(result.relative)
    figure, (panel,) = canvas(height, top=0.32, bottom=0.5)
    x = np.arange(len(path))
    panel.bar(x, path.upper - path.lower, 1.0, path.lower, color=FILL)
    panel.axhline(target, color=INK, linewidth=0.7)
    (single,) = panel.plot(x, path.level, "o", color=MUTED, markerfacecolor="white")
    (together,) = panel.plot(x, path.since_audit, "o-", color=ink, markersize=2.5)
    keys = [(single, "Each period"), (together, "All periods so far"), (Patch(color=FILL), "Their 95% range")]
    if result.level and result.level.likely and result.level.since in (periods := list(path.period)):
        start = panel.axvline(periods.index(result.level.since) - 0.5, color=UP, linewidth=0.9, linestyle="--")
        keys.append((start, "Likeliest start of the change"))
    shown = np.array([target, *path.level, path.lower.iloc[-1], path.upper.iloc[-1]])
    low, high = shown[np.isfinite(shown)].min(), shown[np.isfinite(shown)].max()
    margin = 0.15 * (high - low) or 0.1
    panel.set(
        ylim=(low - margin, high + margin), ylabel="Actual / expected" if result.relative else "Mean residual"
    )
    level_ticks(panel, list(path.period), 0.45)
    legend(figure, keys)
    return figure


@drawing
def correction(result: CorrectionEffect, unit: str = "") -> Figure:
    """The outcomes by band of the prediction, with the predictions as they are and as they would be."""
    bands, ink = result.bands, colour(result.model)
    figure, (panel,) = canvas(2.3, top=0.32)
    value, lower, upper = bands[["observed", "observed_lower", "observed_upper"]].to_numpy().T
    points(panel, value, lower, upper, INK)
    (now,) = panel.plot(bands.predicted.to_numpy(), "--", color=MUTED)
    (corrected,) = panel.plot(bands.corrected.to_numpy(), color=ink, linewidth=1.6)
    level_ticks(panel, list(bands.label), 0.3)
    panel.set(xlabel="Band of the prediction, from the lowest", ylabel=shorten(unit, 1.7))
    observed = Line2D([], [], color=INK, marker="o", linestyle="none")
    legend(
        figure, [(observed, "Observed, with 95% interval"), (now, "Predicted"), (corrected, "After the correction")]
    )
    return figure


@drawing
def groups(result: Trend) -> Figure:
    """For each protected attribute, the lowest group over the highest by period."""
    table, periods = result.group_ratios, [point.period for point in result.points]
    attributes = list(table.attribute.unique()[:_MOST_ATTRIBUTES])
    figure, panels = canvas(2.3, len(attributes), top=0.52, bottom=0.6, across=0.5, count=len(attributes))
    keys = {}
    for panel, attribute in zip(panels, attributes, strict=True):
        own = table[table.attribute == attribute].set_index("period").reindex(periods)
        for (name, (label, style)), ink in zip(_RATIOS.items(), (colour(result.model), UP, MUTED), strict=True):
            if own[name].notna().any():
                (keys[label],) = panel.plot(own[name].to_numpy(), style, color=ink, clip_on=False)
        panel.set(title=shorten(attribute, 1.8), ylim=(0, 1.04))
        level_ticks(panel, periods, 0.55)
    legend(figure, [(line, label) for label, line in keys.items()])
    return figure


@drawing
def challenger(result: Trend) -> Figure:
    """The challenger's gain in pseudo R² in each period with outcomes."""
    shown = [point for point in result.points if point.challenger.value is not None]
    value, lower, upper = np.array(
        [(x.challenger.value, x.challenger.lower, x.challenger.upper) for x in shown], float
    ).T
    figure, (panel,) = canvas(2.0, top=0.12, bottom=0.5)
    panel.axhline(0, color=INK, linewidth=0.7)
    points(panel, value, lower, upper, colour(result.model))
    number_ticks(panel.yaxis, percent=True)
    panel.set_ylabel("Gain in pseudo R²")
    level_ticks(panel, [point.judged or point.period for point in shown], 0.45)
    return figure
