"""The strength of interactions, by feature and by pair."""

import numpy as np
from matplotlib.figure import Figure

from xaireport.evidence.interactions import Interactions
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import label_margin, number_ticks, row_labels, say_instead, shorten
from xaireport.figures.marks import grouped_bars, model_legend
from xaireport.figures.style import colour


@drawing
def strengths(*results: Interactions, count: int = 8) -> Figure:
    """Overall H² of the first model's leading features, beside the absolute H of its strongest pairs.

    Absolute H has the unit of the link scale, so a model on another scale than the first gets no bars for it.
    """
    first = results[0]
    features = [each.features for each in first.overall[:count]]
    pairs = [each.features for each in first.pairs[:count]]
    labels = [[name for (name,) in features], [f"{shorten(a, 0.85)} × {shorten(b, 0.85)}" for a, b in pairs]]
    rows, left = max(len(features), len(pairs), 2), label_margin(labels[0], 1.2)
    top = 0.28 + 0.22 * (len(results) > 1)
    height = top + 0.45 + (0.11 + 0.06 * len(results)) * rows
    figure, panels = canvas(height, 2, left=left, right=0.2, top=top, across=label_margin(labels[1], 1.9) + 0.25)
    for panel, keys, names, source, measure in zip(
        panels, (features, pairs), labels, ("overall", "pairs"), ("h2", "h_abs"), strict=True
    ):
        series = []
        for result in results:
            sizes = {frozenset(each.features): getattr(each, measure) for each in getattr(result, source)}
            if measure == "h_abs" and result.units.scale_words != first.units.scale_words:
                sizes = {}
            series.append((np.array([sizes.get(frozenset(key), np.nan) for key in keys]), colour(result.model)))
        grouped_bars(panel, series)
        row_labels(panel, [*names, *[""] * (rows - len(names))], 1.2 if source == "overall" else 1.9)
        if not any(np.any(values > 0) for values, _ in series):
            panel.set_xlim(0, 1)
            say_instead(panel, "No interaction")
    panels[0].set(title="Each feature with all others", xlabel="Overall H²")
    panels[1].set(title="Pairs", xlabel=f"Absolute H, {first.units.scale_words}")
    number_ticks(panels[0].xaxis, percent=True, count=4)
    number_ticks(panels[1].xaxis, count=4)
    model_legend(figure, [result.model for result in results], left)
    return figure
