"""Importance as bars: a panel per method, a bar per model."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.figure import Figure

from xaireport.evidence.importance import Importance
from xaireport.evidence.wording import UNDEFINED
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import label_margin, number_ticks, row_labels, shorten
from xaireport.figures.marks import grouped_bars, model_legend
from xaireport.figures.style import MUTED, colour

_SHARES = ("pd", "gain", "surrogate")


@drawing
def bars(*results: Importance, features: Sequence[str] = (), count: int = 15) -> Figure:
    """The leading features of the first result, or `features`. Whiskers span one standard error each way."""
    names = list(features or results[0].ranking[:count])
    models = list(dict.fromkeys(result.model for result in results))
    # Models share a panel only if their values are in one unit: SHAP's is each model's own link scale.
    by_title: dict[tuple[str, str], list[Importance]] = {}
    for result in results:
        by_title.setdefault((result.title, result.axis_label), []).append(result)
    rows = ceil(len(by_title) / 4)
    columns = ceil(len(by_title) / rows)
    top, left = 0.28 + 0.22 * (len(models) > 1), label_margin(names, 1.3)
    pitch = 0.1 + 0.06 * max(map(len, by_title.values()))
    height = top - 0.25 + rows * (0.68 + pitch * max(len(names), 2))
    figure, panels = canvas(
        height, columns, len(by_title), left=left, right=0.2, top=top, bottom=0.42, across=0.28, down=0.68
    )
    room = (figure.get_figwidth() - left) / columns - 0.12
    for place, (panel, ((title, _), own)) in enumerate(zip(panels, by_title.items(), strict=True)):
        tables = [result.table.set_index("feature").reindex(names) for result in own]
        series = [(table.value.to_numpy(), colour(each.model)) for table, each in zip(tables, own, strict=True)]
        grouped_bars(panel, series, [table.std_error.to_numpy() for table in tables])
        row_labels(panel, [""] * len(names) if place % columns else names, 1.3)
        first = own[0]
        number_ticks(panel.xaxis, first.relative or first.method in _SHARES, 3 if columns > 2 else 5)
        panel.set_title(shorten(title, room, 9))
        panel.set_xlabel(shorten(first.axis_label, room))
        for row, name in enumerate(names if len(own) == 1 else ()):
            if np.isnan(series[0][0][row]):
                text = UNDEFINED if name in first.features else "not computed"
                panel.text(0.04, row, text, transform=panel.get_yaxis_transform(), va="center", color=MUTED, size=7)
    model_legend(figure, models, left)
    return figure
