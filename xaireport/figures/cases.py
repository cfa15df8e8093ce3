"""Single predictions: waterfall, force plot, box plots over orderings, and LIME beside SHAP."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from xaireport.errors import InputError
from xaireport.evidence import wording
from xaireport.evidence.cases import Case, Lime, WaterfallStep
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import label_at, label_margin, number_ticks, row_labels, shorten, text_width
from xaireport.figures.link_axis import TRANSLATED, factor_ticks, response_ticks
from xaireport.figures.marks import grouped_bars, legend, model_legend
from xaireport.figures.style import DOWN, INK, MUTED, SERIES, UP, WIDTH, colour

_LABEL = 1.9
_STEPS = 9
_SHAP, _LIME = "#55626e", "#e0b040"


def _labels(steps: Sequence[WaterfallStep]) -> list[str]:
    return [
        step.feature if step.value is None else f"{shorten(step.feature, 1.15)} = {shorten(step.value, 0.62)}"
        for step in steps
    ]


def _title(case: Case, others: Sequence[Case], inches: float = 2.4) -> str:
    name = case.case if len({other.model for other in others}) == 1 else f"{case.case}, {case.model}"
    return f"{shorten(name, inches, 9)}: {wording.number(case.prediction)}"


def _sum_axis(panel: Axes, case: Case) -> None:
    """The axis along which contributions lead from the baseline to the prediction, in the prediction's units."""
    link = case.basis.transform
    response_ticks(panel.xaxis, link)
    is_in_units = link in ("identity", *TRANSLATED)
    panel.set_xlabel("Prediction" if is_in_units else f"Baseline plus contributions, {case.basis.scale_words}")


def _waterfall(panel: Axes, case: Case, steps: Sequence[WaterfallStep]) -> None:
    rows = np.arange(len(steps))
    sizes, ends = np.array([step.shap for step in steps]), np.array([step.end for step in steps])
    errors = np.array([2 * step.std_error for step in steps])
    panel.barh(rows, sizes, 0.66, ends - sizes, color=np.where(sizes > 0, UP, DOWN))
    panel.vlines(ends[:-1], rows[:-1] - 0.33, rows[1:] + 0.33, color=MUTED, linewidth=0.5)
    panel.axvline(case.basis.baseline, color=MUTED, linewidth=0.6, linestyle=(0, (3, 2)), zorder=0)
    panel.plot([case.total], [len(steps) - 0.5], marker="v", color=INK, markersize=4, clip_on=False)
    if not case.basis.exact:
        panel.hlines(rows, ends - errors, ends + errors, color=INK, linewidth=0.9)
    low, high = min(case.basis.baseline, (ends - errors).min()), max(case.basis.baseline, (ends + errors).max())
    span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0
    panel.set_xlim(low - 0.05 * span, high + 0.22 * span)
    for row, step in enumerate(steps):
        edge = max(step.end + errors[row], step.end - step.shap)
        label_at(panel, case.effect_text(step.shap), (edge, row), (3, 0), va="center", size=7.2)
    row_labels(panel, _labels(steps), _LABEL)
    _sum_axis(panel, case)


@drawing
def waterfall(*cases: Case, limes: Sequence[Lime] = ()) -> Figure:
    """From the baseline to each case's prediction, the largest step first; to its right, LIME where it is given."""
    steps = [case.steps(_STEPS) for case in cases]
    left = label_margin([label for each in steps for label in _labels(each)], _LABEL)
    columns, top = (2, 0.48) if limes else (1, 0.3)
    height = top - 0.25 + len(cases) * (0.7 + 0.175 * max(*map(len, steps), 3))
    count, widths = columns * len(cases), (1.55, 1)[:columns]
    figure, panels = canvas(height, columns, count, left=left, top=top, across=0.3, down=0.7, widths=widths)
    for place, (case, own) in enumerate(zip(cases, steps, strict=True)):
        _waterfall(panels[place * columns], case, own)
        panels[place * columns].set_title(_title(case, cases))
        if found := next((each for each in limes if (each.model, each.case) == (case.model, case.case)), None):
            _lime_bars(panels[place * columns + 1], case, own, found)
        elif limes:
            panels[place * columns + 1].set_visible(False)
    if limes:
        entries = [(UP, "Raises the prediction"), (DOWN, "Lowers it"), (_SHAP, "SHAP"), (_LIME, "LIME")]
        legend(figure, [(Patch(color=shade), text) for shade, text in entries], left)
    return figure


def _lime_bars(panel: Axes, case: Case, steps: Sequence[WaterfallStep], result: Lime) -> None:
    """LIME's contributions beside SHAP's, in the rows of the waterfall."""
    values = result.contributions_to(case)
    pooled = [*values[: len(steps) - 1], values[len(steps) - 1 :].sum()]
    grouped_bars(panel, [([step.shap for step in steps], _SHAP), (pooled, _LIME)])
    row_labels(panel, [""] * len(steps))
    number_ticks(panel.xaxis, count=4)
    panel.set(title=f"LIME, local R² {wording.fixed(result.r2, 2)}", xlabel=f"Contribution, {result.scale_words}")
    if case.basis.multiplies and result.scale_words == case.basis.scale_words:
        factor_ticks(panel.xaxis, case.basis.transform, 3)
        panel.set_xlabel(f"Factor on the {case.basis.multiplies}")


@drawing
def force(*cases: Case) -> Figure:
    """The contributions as arrows that push from both sides and meet at the prediction."""
    figure, panels = canvas(0.05 + 1.4 * len(cases), 1, len(cases), left=0.2, right=0.2, top=0.25, down=0.65)
    for panel, case in zip(panels, cases, strict=True):
        steps = case.steps(_STEPS)
        raising, lowering = (sum(max(side * step.shap, 0) for step in steps) for side in (1, -1))
        span = raising + lowering if raising + lowering > 1e-9 * abs(case.total) else abs(case.total) or 1.0
        panel.set(xlim=(case.total - raising - 0.08 * span, case.total + lowering + 0.08 * span), ylim=(-1.5, 1.5))
        inch, edges, arrows = (WIDTH - 0.4) / (1.16 * span), {1: case.total, -1: case.total}, []
        for step, label in zip(steps, _labels(steps), strict=True):
            side = 1 if step.shap > 0 else -1
            head, tail = edges[side], edges[side] - step.shap
            edges[side] = tail
            tip = side * min(0.06 / inch, abs(step.shap))
            corners = [(tail - tip, 0.5), (head - tip, 0.5), (head, 0), (head - tip, -0.5), (tail - tip, -0.5)]
            arrows.append([*corners, (tail, 0)])
            room, middle = abs(step.shap) * inch, (head + tail - tip) / 2
            if room > text_width(effect := case.effect_text(step.shap), 7.2) + 0.1:
                panel.text(middle, 0, effect, ha="center", va="center", size=7.2, color="white", weight=600)
            if room > 0.5:
                fits = text_width(label, 7.2) < room - 0.05
                text = label if fits else shorten(step.feature, room - 0.05, 7.2)
                panel.text(middle, -0.65, text, ha="center", va="top", size=7.2, color=UP if side > 0 else DOWN)
        shades = [UP if step.shap > 0 else DOWN for step in steps]
        panel.add_collection(PolyCollection(arrows, facecolors=shades, edgecolors="white", linewidths=0.8))
        rise = case.total - case.basis.baseline
        for at, name, value, outwards in (
            (case.total, "prediction", case.prediction, "left" if rise >= 0 else "right"),
            (case.basis.baseline, "baseline", case.baseline_prediction, "right" if rise >= 0 else "left"),
        ):
            panel.plot([at, at], [0.5, 0.8], color=INK, linewidth=0.7)
            align = "center" if abs(rise) * inch > 1.1 else outwards
            panel.text(at, 0.9, f" {name} {wording.number(value)} ", ha=align, size=7.4)
        panel.set_yticks([])
        _sum_axis(panel, case)
        panel.set_title(shorten(f"{case.case}, {case.model}", 5, 9))
        panel.spines["left"].set_visible(False)
    return figure


@drawing
def boxes(*cases: Case) -> Figure:
    """Each feature's contribution over the sampled orderings: range, quartiles, and the SHAP value as a diamond."""
    if not all(case.spreads for case in cases):
        raise InputError('Box plots show the spread over sampled orderings. Use method="permutation".')
    steps = [[step for step in case.steps(_STEPS) if step.value is not None] for case in cases]
    left = label_margin([label for each in steps for label in _labels(each)], _LABEL)
    height = 0.05 + len(cases) * (0.7 + 0.175 * max(*map(len, steps), 3))
    figure, panels = canvas(height, 1, len(cases), left=left, down=0.7)
    for panel, case, own in zip(panels, cases, steps, strict=True):
        rows, means = np.arange(len(own)), np.array([step.shap for step in own])
        low, first, median, third, high = np.array([spread.quantiles for spread in case.spreads[: len(own)]]).T
        panel.hlines(rows, low, high, color=MUTED, linewidth=0.8, zorder=1)
        panel.barh(rows, third - first, 0.6, first, color=np.where(means > 0, UP, DOWN), alpha=0.75)
        panel.vlines(median, rows - 0.3, rows + 0.3, color=INK, linewidth=0.8)
        panel.plot(means, rows, "D", color=INK, markeredgecolor="white", markeredgewidth=0.5, markersize=4)
        panel.axvline(0, color=MUTED, linewidth=0.6, zorder=0)
        panel.use_sticky_edges = False
        row_labels(panel, _labels(own), _LABEL)
        panel.set(title=_title(case, cases), xlabel=f"Contribution in an ordering, {case.basis.scale_words}")
    return figure


@drawing
def parts(*cases: Case) -> Figure:
    """What each factor of a product model contributes; the two bars of a feature add up to its SHAP value."""
    if not all(case.parts for case in cases):
        raise InputError("Only the link-scale SHAP values of a product model have parts. Choose another plot.")
    names = list(dict.fromkeys(name for case in cases for name in case.contributions.feature[:_STEPS]))[:12]
    left = label_margin(names)
    figure, panels = canvas(1.0 + 0.24 * len(names), len(cases), left=left, top=0.5, across=0.3)
    for panel, case in zip(panels, cases, strict=True):
        shaded = list(zip(case.parts, SERIES[2:], strict=False))
        grouped_bars(panel, [([part.shap[name] for name in names], shade) for part, shade in shaded])
        row_labels(panel, names if panel is panels[0] else [""] * len(names))
        number_ticks(panel.xaxis, count=4)
        panel.set(title=_title(case, cases, 3.6 / len(cases)), xlabel=f"SHAP value, {case.basis.scale_words}")
    legend(figure, [(Patch(color=shade), part.name) for part, shade in shaded], left)
    return figure


@drawing
def lime(*results: Lime) -> Figure:
    """The weight of each of the case's conditions in the local model, with two standard errors."""
    terms = results[0].terms.dropna().head(12)
    conditions = [
        f"{shorten(feature, 1.2)} is {shorten(condition, 1.7)}"
        for feature, condition in zip(terms.feature, terms.condition, strict=True)
    ]
    left, top = label_margin(conditions, 3.1), 0.3 + 0.22 * (len(results) > 1)
    figure, (panel,) = canvas(top + 0.6 + 0.22 * len(terms), left=left, top=top)
    aligned = [result.terms.set_index("feature").reindex(terms.feature) for result in results]
    series = [(each.weight.to_numpy(), colour(result.model)) for each, result in zip(aligned, results, strict=True)]
    grouped_bars(panel, series, [2 * each.std_error.to_numpy() for each in aligned])
    row_labels(panel, conditions, 3.1)
    fits = ", ".join(wording.fixed(result.r2, 2) for result in results)
    panel.set_title(f"{shorten(results[0].case, 2.4, 9)}: local R² {fits}")
    panel.set_xlabel(f"Effect of meeting the condition, {results[0].scale_words}")
    model_legend(figure, [result.model for result in results], left)
    return figure
