"""Effects of features: the figures behind `.plot()`, and those of the document."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from xaireport.errors import InputError
from xaireport.evidence.effects import EFFECT_NAMES, CeterisParibus, Curves, Effect, Profile
from xaireport.evidence.shap import ShapSummary
from xaireport.figures import effect_panels as draw
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.feature_axis import FeatureAxis, fit_heights
from xaireport.figures.labels import number_ticks, shorten
from xaireport.figures.link_axis import TRANSLATED, response_ticks
from xaireport.figures.marks import legend
from xaireport.figures.shap import dependence_panel
from xaireport.figures.style import INK, MUTED, colour, marker

_LINES = 8


def _small_panels(names: Sequence[str], unit: str, most: int = 2) -> tuple[Figure, list[Axes]]:
    """A titled panel per feature, up to `most` in a row, under room for a legend. Many panels get narrower."""
    rows = ceil(len(names) / max(most, min(4, ceil(len(names) / 2))))
    columns = max(2, ceil(len(names) / rows))
    figure, panels = canvas(
        0.3 + 1.72 * rows, columns, len(names), top=0.48, bottom=0.46, across=0.54, down=0.66, left=0.68
    )
    for panel, name in zip(panels, names, strict=True):
        panel.set_title(shorten(name, 5 / columns, 9))
        number_ticks(panel.yaxis, count=4)
    figure.text(0.004, 0.5, shorten(unit, 1.72 * rows), rotation=90, va="center", ha="left", color=MUTED)
    return figure, panels


def _same_feature(results: Sequence[Effect | Curves | Profile]) -> None:
    if len({(type(each), each.feature, each.by_feature) for each in results}) > 1:
        raise InputError("Results are drawn together only if they are of one method and the same features.")
    if len({each.scale for each in results}) > 1:
        raise InputError("The results are on different scales. Compute them with the same scale=.")


def _name_axes(panel: Axes, feature: str, unit: str | None) -> None:
    """Keeps in brackets the remark that `FeatureAxis` may have left as the x label."""
    note = panel.get_xlabel()
    panel.set_xlabel(shorten(feature) + (f" ({note})" if note else ""))
    panel.set_ylabel(shorten(unit, 2.0) if unit else "")


def _side_key(panel: Axes, title: str, entries: draw.Entries) -> None:
    """A legend to the right of the panel, thinned to at most ten entries."""
    entries = entries[:: ceil(len(entries) / 10)]
    key = panel.legend(
        [handle for handle, _ in entries],
        [shorten(label, 0.6, 7.4) for _, label in entries],
        title=shorten(title, 0.85),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        alignment="left",
        fontsize=7.4,
        handlelength=1.5,
        handletextpad=0.4,
        borderaxespad=0.1,
        labelspacing=0.3,
    )
    key.get_title().set_color(MUTED)


def _keyed_panels(count: int) -> tuple[Figure, list[Axes]]:
    """Two panels in a row, each with room for a key on its right."""
    columns, rows = min(count, 2), ceil(count / 2)
    height = 2.35 * rows + 0.6 * (count == 1)
    return canvas(height, columns, count, left=0.8, right=0.95, across=1.72, down=0.92, bottom=0.62)


@drawing
def effect(*results: Effect) -> Figure:
    """Partial dependence or ALE: the models as lines in one panel, or with a second feature, a panel each."""
    _same_feature(results)
    first = results[0]
    if first.by:
        return pairs(*results, by_model=True)
    figure, (panel,) = canvas(3.0, top=0.5, bottom=0.7, left=0.75)
    legend(figure, [*draw.models(panel, results), draw.weight_entry("weight")], 0.75)
    panel.set_title(EFFECT_NAMES[first.kind] + (", centred" if first.kind == "ale" else ""))
    _name_axes(panel, first.feature, first.units.axis_label)
    return figure


@drawing
def pairs(*results: Effect, by_model: bool = False) -> Figure:
    """Dependence on pairs of features: as lines if the second has few values, else as a heat map."""
    figure, panels = _keyed_panels(len(results))
    every = np.concatenate([np.ravel(result.values) for result in results])
    every = every[np.isfinite(every)] if np.isfinite(every).any() else np.zeros(1)
    for panel, result in zip(panels, results, strict=True):
        if not (by := result.by):
            continue
        units = result.units
        # ALE is centred, so its values are no predictions.
        link = (
            units.link if units.scale == "link" and units.link in TRANSLATED and result.kind == "pd" else "identity"
        )
        if result.stratified or len(by) <= _LINES:
            _side_key(panel, by.feature, draw.lines_by(panel, result, by))
            _name_axes(panel, result.feature, units.axis_label if link == "identity" else units.response)
            if by_model:
                fit_heights(panel, [every])
            response_ticks(panel.yaxis, link)
        else:
            limits = (every.min(), every.max()) if by_model else None
            key = "Prediction" if link != "identity" else units.scale_words.capitalize()
            _side_key(panel, key, draw.heat_map(panel, result, by, limits, link))
            _name_axes(panel, result.feature, by.feature)
        joint = " by " if result.stratified else " and "
        names = joint.join(shorten(name, 1.1, 9) for name in (result.feature, by.feature))
        panel.set_title(shorten(result.model, 2, 9) if by_model else names)
    return figure


@drawing
def ice(*results: Curves) -> Figure:
    """ICE curves, a panel per model."""
    _same_feature(results)
    figure, panels = _keyed_panels(len(results))
    for panel, result in zip(panels, results, strict=True):
        _side_key(panel, result.by_feature or "", draw.curves(panel, result))
        centred = "" if result.centred_at is None else f", centred at {shorten(result.centred_at, 0.7)}"
        panel.set_title(f"{shorten(result.model, 1.1, 9)}: ICE{centred}")
        _name_axes(panel, result.feature, result.units.axis_label)
    return figure


@drawing
def profile(*results: Profile) -> Figure:
    """Observed and predicted means, beside the residuals."""
    _same_feature(results)
    first = results[0]
    figure, (means, residuals) = canvas(3.0, 2, top=0.5, bottom=0.7, left=0.75)
    legend(figure, draw.overview(means, results, (), "weight"), 0.75)
    draw.residuals(residuals, results)
    means.set_title("Means, with 95% intervals")
    residuals.set_title("Observed less predicted")
    _name_axes(means, first.feature, first.units.axis_label)
    _name_axes(residuals, first.feature, None)
    return figure


@drawing
def ceteris_paribus(*results: CeterisParibus) -> Figure:
    """A panel per feature, on one scale, with the case's own position marked."""
    names = [curve.grid.feature for curve in results[0].curves]
    figure, panels = _small_panels(names, results[0].units.axis_label, 3)
    heights = [np.array(curve.values) for result in results for curve in result.curves]
    entries: dict[str, Any] = {}
    for panel, name in zip(panels, names, strict=True):
        shown = [(result, curve) for result in results for curve in result.curves if curve.grid.feature == name]
        axis = FeatureAxis(panel, [curve.grid for _, curve in shown])
        for result, curve in shown:
            style: dict[str, Any] = {"color": colour(result.model), "marker": marker(result.model)}
            entries[result.model] = draw.line(axis, curve.grid, curve.values, **style)
            own = (axis.place(curve.grid)[curve.own], curve.values[curve.own])
            (ring,) = panel.plot(*own, "o", markersize=7, markerfacecolor="none", color=INK, zorder=4)
        fit_heights(panel, heights, over_bars=False)
    legend(figure, [*((handle, model) for model, handle in entries.items()), (ring, "The case's own value")], 0.68)
    return figure


def _overview(
    panel: Axes, name: str, profiles: Sequence[Profile], effects: Sequence[Effect], weight_word: str
) -> dict[str, Any]:
    """Draws one feature's overview, and returns the legend's handles by label."""
    means = [each for each in profiles if each.feature == name]
    curves = [each for each in effects if each.feature == name]
    return {label: handle for handle, label in draw.overview(panel, means, curves, weight_word)}


@drawing
def feature_rows(
    features: Sequence[str],
    profiles: Sequence[Profile],
    effects: Sequence[Effect],
    curves: Sequence[Curves],
    shap: ShapSummary | None,
    weight_word: str,
) -> Figure:
    """For each feature of one model a row: does it fit the outcomes, and what does the feature do by itself?

    With `shap`, the row ends in the feature's SHAP values.
    """
    columns = 2 + (shap is not None)
    height, count = 0.36 + 1.76 * len(features), columns * len(features)
    figure, panels = canvas(height, columns, count, top=0.48, bottom=0.42, across=0.5, down=0.63)
    entries: dict[str, Any] = {}
    for row, name in enumerate(features):
        fit, alone, *third = panels[row * columns : (row + 1) * columns]
        means = [each for each in profiles if each.feature == name]
        own = [each for each in effects if each.feature == name]
        lines = next((each for each in curves if each.feature == name), None)
        title = shorten(name, 3.2 / columns, 9)
        if means:
            entries |= _overview(fit, name, means, (), weight_word)
            fit.set_title(f"{title}: observed and predicted" if columns == 2 else title)
        if own or lines:
            entries |= {label: handle for handle, label in draw.all_else_equal(alone, own, lines)}
            alone.set_title(f"{title}: all else unchanged" if columns == 2 or not means else "All else unchanged")
        (fit if means else alone).set_ylabel(shorten((profiles or effects)[0].units.axis_label, 1.6))
        if shap and name in shap.features:
            dependence_panel(third[0], shap, name)
            third[0].set_title("SHAP values")
        for panel, is_used in zip(
            (fit, alone, *third), (means, own or lines, shap and name in shap.features), strict=False
        ):
            if not is_used:
                panel.remove()
    legend(figure, [(handle, label) for label, handle in entries.items()], 0.62)
    return figure


@drawing
def overviews(
    features: Sequence[str], profiles: Sequence[Profile], effects: Sequence[Effect], weight_word: str
) -> Figure:
    """The overview alone, small, for each feature of one model."""
    figure, panels = _small_panels(features, (profiles or effects)[0].units.axis_label)
    entries: dict[str, Any] = {}
    for panel, name in zip(panels, features, strict=True):
        entries |= _overview(panel, name, profiles, effects, weight_word)
    legend(figure, [(handle, label) for label, handle in entries.items()], 0.68)
    return figure


@drawing
def residuals(features: Sequence[str], profiles: Sequence[Profile]) -> Figure:
    """Observed less predicted on each sample, a small panel per feature."""
    figure, panels = _small_panels(features, "Observed less predicted", 3)
    for panel, name in zip(panels, features, strict=True):
        entries = draw.residuals(panel, [each for each in reversed(profiles) if each.feature == name])
    legend(figure, entries, 0.68)
    return figure


@drawing
def across_models(features: Sequence[str], effects: Sequence[Effect], weight_word: str) -> Figure:
    """The models' partial dependence, a small panel per feature."""
    figure, panels = _small_panels(features, effects[0].units.axis_label)
    for panel, name in zip(panels, features, strict=True):
        entries = draw.models(panel, [each for each in effects if each.feature == name])
    legend(figure, [*entries, draw.weight_entry(weight_word)], 0.68)
    return figure
