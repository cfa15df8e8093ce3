"""Figures of a monitoring report."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from xaireport.evidence import wording
from xaireport.evidence.monitoring import Controlled, Drift, ImportanceShift, Shift, Trend
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import (
    label_margin,
    level_ticks,
    number_ticks,
    row_labels,
    shorten,
    text_width,
)
from xaireport.figures.marks import legend, points
from xaireport.figures.style import FILL, INK, MUTED, UP, colour

_BEFORE = "#aeb7bf"
_COLUMNS = 4


def _fields(records: Sequence[object], *names: str) -> np.ndarray:
    """A row for each named field, with NaN where a record or its field is None."""
    return np.array([[getattr(each, name, None) for each in records] for name in names], dtype=float)


def _control_chart(panel: Axes, figures: Sequence[Controlled | None], ink: str, two_sided: bool) -> None:
    """Each period's value over a stable period's range. Marks values below it and, if `two_sided`, above it."""
    value, expected, lower, upper = _fields(figures, "value", "expected", "lower", "upper")
    x, limited = np.arange(len(figures)), np.isfinite(lower)
    panel.bar(x[limited], (upper - lower)[limited], 0.9, lower[limited], color=FILL)
    panel.hlines(expected, x - 0.45, x + 0.45, color=MUTED, linewidth=0.7)
    panel.plot(x, value, "o-", color=ink)
    outside = (value < lower) | (two_sided & (value > upper))
    panel.plot(x[outside], value[outside], "D", color=UP, markersize=4.5)
    panel.use_sticky_edges = False
    panel.margins(y=0.12)


@drawing
def trend(result: Trend, most: int = 24) -> Figure:
    """The last periods' level and ranking in their control bands, skill, means and stability."""
    shown, ink = result.points[-most:], colour(result.model)
    labelled, relative = any(point.observed is not None for point in shown), shown[-1].relative
    height, count = (3.75, 6) if labelled else (2.1, 3)
    figure, panels = canvas(height, 3, count, top=0.5, bottom=0.6, across=0.5, down=0.85)
    keys: list[tuple[Artist, str]] = []
    if labelled:
        level, ranking, skill = panels[:3]
        _control_chart(level, [point.level for point in shown], ink, two_sided=True)
        level.set_title("Actual / expected" if relative else "Mean residual")
        _control_chart(ranking, [point.ranking for point in shown], ink, two_sided=False)
        if foreseen := relative and any(point.expected_gini is not None for point in shown):
            ranking.plot(*_fields(shown, "expected_gini"), "o", color=MUTED, markerfacecolor="white")
        ranking.set_title("Gini" if relative else "Ranking")
        value, lower, upper = _fields([point.pseudo_r2 for point in shown], "value", "lower", "upper")
        points(skill, value, lower, upper, ink)
        skill.plot(value, color=ink)
        number_ticks(skill.yaxis, percent=True)
        skill.set_title("Pseudo R², with 95% interval")
        outside = Line2D([], [], color=UP, marker="D", linestyle="none", markersize=4.5)
        keys = [(Patch(color=FILL), "Range of a stable period"), (outside, "Outside it")]
        if foreseen:
            keys.append((ranking.lines[-1], "Expected"))
    means, overall, largest = panels[-3:]
    (predicted,) = means.plot([point.predicted for point in shown], "s--", color=INK, linewidth=0.9)
    means.plot(*_fields(shown, "observed"), "o-", color=ink)
    if relative:
        means.set_ylim(0, 1.1 * means.get_ylim()[1])
    means.set_title("Mean outcome and prediction" if labelled else "Mean prediction")
    for panel, name, title in (
        (overall, "prediction_psi", "PSI of the predictions"),
        (largest, "largest_psi", "Largest PSI of a feature"),
    ):
        values = [getattr(point, name) for point in shown]
        limits = [limit for limit in result.psi_limits if limit is not None]
        panel.hlines(limits, -1, len(shown), color=MUTED, linewidth=0.7, linestyle=":")
        panel.plot(values, "o-", color=ink, clip_on=False)
        panel.set(title=title, ylim=(0, 1.12 * max(*values, *limits, 0.01)))
    threshold = Line2D([], [], color=MUTED, linewidth=0.7, linestyle=":")
    for panel in panels:
        level_ticks(panel, [point.period for point in shown], 0.55)
    legend(figure, [*keys, (predicted, "Mean prediction"), (threshold, "PSI thresholds")])
    return figure


def _histogram(panel: Axes, shift: Shift, ink: str) -> None:
    used = [i for i, shares in enumerate(zip(shift.before, shift.after, strict=True)) if any(shares)]
    x = np.arange(len(used))
    for offset, shares, fill in ((-0.4, shift.before, _BEFORE), (0.0, shift.after, ink)):
        # One outline for all bars costs a fraction of one patch each.
        heights = np.column_stack([np.take(shares, used), np.zeros(len(used))]).ravel()[:-1]
        edges = np.column_stack([x + offset, x + offset + 0.4]).ravel()
        panel.stairs(heights, edges, fill=True, color=fill, linewidth=0)
    number_ticks(panel.yaxis, percent=True, count=3)
    level_ticks(panel, [(shift.ticks or shift.labels)[i] for i in used], 0.55)
    index = f"PSI {wording.fixed(shift.psi, 2)}"
    raised = shift.status in ("warn", "fail")
    panel.set_title(shorten(shift.name, 1.2 - text_width(index), 8.8))
    panel.set_title(index, loc="right", size=7.6, weight=600 if raised else 400, color=UP if raised else MUTED)


@drawing
def drift(result: Drift, names: Sequence[str] = (), model: str = "") -> Figure:
    """Paired histograms of the predictions' bands and of the named features; by default the first eleven."""
    features = [each for each in result.features if each.name in names] if names else result.features[:11]
    shifts = [result.prediction, *features]
    columns = min(_COLUMNS, len(shifts))
    rows = ceil(len(shifts) / columns)
    figure, panels = canvas(
        0.25 + 1.5 * rows, columns, len(shifts), left=0.55, top=0.5, bottom=0.62, across=0.45, down=0.85
    )
    for panel, shift in zip(panels, shifts, strict=True):
        _histogram(panel, shift, colour(model))
    legend(figure, [(Patch(color=_BEFORE), "Audit"), (Patch(color=colour(model)), "This period")])
    return figure


@drawing
def importance(result: ImportanceShift, most: int = 12) -> Figure:
    """Mean |SHAP| of the most important features, in the audit and now."""
    table = result.table.head(most)
    left, y = label_margin(list(table.feature)), np.arange(len(table))
    figure, (panel,) = canvas(0.75 + 0.19 * len(table), left=left, top=0.28, bottom=0.42)
    panel.barh(y - 0.19, table.before, 0.38, color=_BEFORE)
    panel.barh(y + 0.19, table.after, 0.38, color=colour(result.model))
    row_labels(panel, list(table.feature))
    panel.set_xlabel("Mean |SHAP| on the link scale")
    panel.grid(axis="x")
    legend(figure, [(Patch(color=_BEFORE), "Audit"), (Patch(color=colour(result.model)), "This period")], left)
    return figure
