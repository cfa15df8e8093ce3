"""The GLM advisor's figures: the diagnoses, the path, and each suggestion before and after."""

from math import ceil
from textwrap import wrap

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from xaireport.evidence.advice import Advice, Contrast, Diagnosis, Suggestion
from xaireport.evidence.effects import Effect
from xaireport.figures import effect_panels
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import label_at, number_ticks, row_labels, say_instead, shorten, text_width
from xaireport.figures.marks import grouped_bars, legend
from xaireport.figures.style import INK, MUTED, colour

_IMPROVED = "improved_glm"
_BARS = 6
_COLUMNS = 3


@drawing
def diagnosis(result: Diagnosis) -> Figure:
    """The largest differences in importance, in main effects and in interactions."""
    figure, (first, second, third) = canvas(2.55, 3, left=0.85, right=0.15, top=0.5, bottom=0.4, across=1.12)
    _paired(first, result, result.importance[:_BARS], 0.75)
    first.set(title="Importance", xlabel="Rise in deviance")
    number_ticks(first.xaxis, percent=True, count=3)
    effects = list(result.effects.items())[:_BARS]
    if effects:
        grouped_bars(second, [(np.array([distance for _, distance in effects]), MUTED)])
        row_labels(second, [name for name, _ in effects], 0.9)
    second.set(title="Main effects", xlabel="Distance, link scale")
    _paired(third, result, result.interactions[:_BARS], 0.97)
    third.set(title="Interactions", xlabel="Strength, link scale")
    for panel, rows in ((first, result.importance), (second, effects), (third, result.interactions)):
        if not rows:
            panel.set(xticks=[], yticks=[], xlabel="")
            say_instead(panel, "None to show")
        elif panel is not first:
            number_ticks(panel.xaxis, count=3)
    legend(figure, [(Patch(color=colour(name)), name) for name in (result.black_box, result.model)], 0.85)
    return figure


def _paired(panel: Axes, result: Diagnosis, contrasts: tuple[Contrast, ...], inches: float) -> None:
    if contrasts:
        box, glm = np.array([(each.black_box, each.glm) for each in contrasts]).T
        grouped_bars(panel, [(box, colour(result.black_box)), (glm, colour(result.model))])
        row_labels(panel, [""] * len(contrasts))
        labels = [" × ".join(shorten(name, inches) for name in each.features) for each in contrasts]
        labels = [label if text_width(label, 7.4) <= inches else label.replace(" × ", "\n× ") for label in labels]
        panel.set_yticklabels(labels, linespacing=0.8, size=7.4)


@drawing
def main_effects(*effects: Effect) -> Figure:
    """A panel per feature, with each model's partial dependence."""
    features = list(dict.fromkeys(effect.feature for effect in effects))
    figure, panels = canvas(1.85, max(3, len(features)), len(features), top=0.48, bottom=0.42, across=0.5)
    for panel, feature in zip(panels, features, strict=True):
        entries = effect_panels.models(panel, [effect for effect in effects if effect.feature == feature])
        panel.set_title(shorten(feature, 1.7, 8.8))
    panels[0].set_ylabel(shorten(effects[0].units.axis_label, 1.3))
    legend(figure, entries)
    return figure


@drawing
def path(advice: Advice) -> Figure:
    """Pseudo R² against the number of coefficients, step by step."""
    figure, (panel,) = canvas(2.15, top=0.3, bottom=0.42)
    counts = [score.n_coefficients for score in advice.scores]
    validation = [score.validation_pseudo_r2 for score in advice.scores]
    test = np.array([score.test_pseudo_r2 for score in advice.scores], dtype=float)
    name = "Training rows, cross-validated" if advice.folds else "Validation rows"
    entries = [(panel.plot(counts, validation, color=colour(_IMPROVED), marker="o")[0], name)]
    if np.isfinite(test).any():
        (line,) = panel.plot(counts, test, "s:", color=INK, markersize=2.2, linewidth=0.8)
        entries.append((line, "Test rows"))
    if advice.trees:
        ceiling = panel.axhline(advice.black_box_pseudo_r2, color=MUTED, linewidth=0.9, linestyle=(0, (4, 2)))
        entries.append((ceiling, "The search's black box, validation rows"))
    seen = set()
    for step, (count, value) in enumerate(zip(counts, validation, strict=True)):
        # A step that simplifies returns to an earlier count, and its label would cover the one there.
        if count not in seen and (len(counts) <= 30 or step % 5 == 0):
            label_at(panel, str(step or "start"), (count, value), (0, -9), ha="center", size=7)
        seen.add(count)
    number_ticks(panel.xaxis, whole=True, count=10)
    number_ticks(panel.yaxis, percent=True)
    panel.set(xlabel="Number of coefficients", ylabel="Pseudo R²")
    panel.margins(0.04, 0.14)
    panel.grid(axis="y")
    legend(figure, entries)
    return figure


@drawing
def zones(advice: Advice) -> Figure:
    """The map of the suggested zones."""
    area = next(each.map for each in advice.suggestions if each.map)
    cells = np.array([[np.nan if digit == "." else int(digit) for digit in row] for row in area.cells[::-1]])
    count = int(np.nanmax(cells))
    figure, (panel,) = canvas(3.2, top=0.35, bottom=0.42)
    shades = ListedColormap(colormaps["RdYlBu_r"](np.linspace(0.08, 0.92, count)))
    panel.pcolormesh(area.x_edges, area.y_edges, cells, cmap=shades, vmin=0.5, vmax=count + 0.5)
    latitude = np.mean(area.y_edges)
    panel.set_aspect(1 / np.cos(np.radians(latitude)) if abs(latitude) < 80 else 1, adjustable="datalim")
    panel.set(xlabel=shorten(area.features[0]), ylabel=shorten(area.features[1]))
    for axis in (panel.xaxis, panel.yaxis):
        number_ticks(axis)
    legend(figure, [(Patch(color=shades(zone)), f"Zone {zone + 1}") for zone in range(count)])
    return figure


@drawing
def steps(advice: Advice, first: int = 1, last: int | None = None, weight_word: str = "weight") -> Figure:
    """For the steps from `first` to `last`: some training rows' outcomes, and predictions before and after."""
    chosen = list(enumerate(advice.suggestions, 1))[first - 1 : last]
    rows = max(1, ceil(len(chosen) / _COLUMNS))
    figure, panels = canvas(
        0.3 + 1.6 * rows, _COLUMNS, len(chosen), left=0.45, top=0.68, bottom=0.38, across=0.45, down=0.76
    )
    entries: effect_panels.Entries = []
    for panel, (step, suggestion) in zip(panels, chosen, strict=True):
        entries = _step(panel, step, suggestion, advice.model, weight_word) or entries
    if entries:
        names = ("Observed", "Before the step", "After the step", weight_word.capitalize())
        legend(figure, [(handle, name) for (handle, _), name in zip(entries, names, strict=True)], 0.45)
    return figure


def _step(panel: Axes, step: int, each: Suggestion, start: str, weight_word: str) -> effect_panels.Entries:
    feature = each.after.feature if each.after else each.features[0]
    panel.set_title(f"{step}  {shorten(feature, 1.5, 8.8)}", pad=19)
    words = each.within.replace(" is ", " ").replace(" and ", ", ") or "All rows"
    first, *rest = wrap(words, 38)
    within = "\n".join(shorten(line, 1.75, 6.5) for line in (first, " ".join(rest)))
    label_at(panel, within, (0, 1), (0, 16.5), xycoords="axes fraction", color=MUTED, size=6.5, va="top")
    if each.before is None or each.after is None:
        panel.set(xticks=[], yticks=[])
        say_instead(panel, "Too few rows to show")
        return []
    number_ticks(panel.yaxis, count=3)
    profiles = [each.before.model_copy(update={"model": start}), each.after.model_copy(update={"model": _IMPROVED})]
    return effect_panels.overview(panel, profiles, [], weight_word)
