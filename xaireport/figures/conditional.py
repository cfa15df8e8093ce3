"""Conditional SHAP values beside the interventional ones."""

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from xaireport.evidence.conditional import ConditionalShap
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import label_margin, number_ticks, row_labels
from xaireport.figures.marks import grouped_bars
from xaireport.figures.style import MUTED, colour


@drawing
def sizes(result: ConditionalShap, count: int = 10) -> Figure:
    """Both methods' mean absolute values, for the features that lead under either."""
    columns = ["interventional", "conditional"]
    table = result.table.loc[result.table[columns].max(axis=1).nlargest(count).index.sort_values()]
    names, left = table.feature.tolist(), label_margin(table.feature.tolist(), 1.3)
    figure, (panel,) = canvas(0.75 + 0.22 * max(len(names), 2), left=left, right=0.2, top=0.3, bottom=0.42)
    colours = {"Interventional": MUTED, "Conditional": colour(result.model)}
    grouped_bars(
        panel, [(table[name].to_numpy(), own) for name, own in zip(columns, colours.values(), strict=True)]
    )
    row_labels(panel, names, 1.3)
    number_ticks(panel.xaxis, False, 5)
    panel.set_xlabel(f"Mean absolute SHAP value, {result.basis.scale_words}")
    handles = [Patch(color=own, label=label) for label, own in colours.items()]
    panel.legend(handles=handles, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0.2)
    return figure
