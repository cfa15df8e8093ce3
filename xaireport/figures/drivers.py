"""The chart on page one of what moves the predictions."""

from matplotlib.figure import Figure

from xaireport.evidence.effects import Effect
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import label_at, label_margin, panel_width, row_labels, shorten, text_width
from xaireport.figures.style import HALF_WIDTH, MUTED, colour

_NAME, _VALUE, _VALUE_SIZE = 1.05, 0.55, 7.2


@drawing
def ranges(*effects: Effect, unit: str = "", height: float = 1.7) -> Figure:
    """A bar for each feature, from its lowest to its highest mean prediction, with its value at either end."""
    moving = [(each.feature, ends) for each in effects if (ends := each.extremes)]
    names = [name for name, _ in moving]
    left = label_margin(names, _NAME)
    figure, [panel] = canvas(height, left=left, top=0.04, bottom=0.38, right=0.06, width=HALF_WIDTH)
    low, high = ([float(ends[end]) for _, ends in moving] for end in ("low", "high"))
    panel.hlines(range(len(moving)), low, high, color=colour(effects[0].model), linewidth=7)
    margins = []
    for end, places, side, align in (("low_at", low, -3, "right"), ("high_at", high, 3, "left")):
        texts = [shorten(ends[end], _VALUE, _VALUE_SIZE) for _, ends in moving]
        for row, (text, x) in enumerate(zip(texts, places, strict=True)):
            label_at(
                panel, text, (x, row), (side, 0), ha=align, va="center_baseline", size=_VALUE_SIZE, color=MUTED
            )
        margins.append(0.09 + max(text_width(text, _VALUE_SIZE) for text in texts))
    per_inch = (max(high) - min(low)) / (panel_width(panel) - sum(margins))
    panel.set_xlim(min(low) - margins[0] * per_inch, max(high) + margins[1] * per_inch)
    if min(low) >= 0:
        panel.set_xticks([tick for tick in panel.get_xticks() if max(0, panel.get_xlim()[0]) <= tick <= max(high)])
    row_labels(panel, names, _NAME)
    panel.set_xlabel(shorten(unit or "Mean prediction", panel_width(panel)))
    panel.grid(axis="x")
    return figure
