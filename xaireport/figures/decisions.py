"""The risk that a lender takes on at each rate of approval."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from xaireport.evidence.decisions import Cutoffs
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import number_ticks
from xaireport.figures.marks import legend
from xaireport.figures.scorecard import sample_ink
from xaireport.figures.style import INK, MARKERS


@drawing
def strategy(result: Cutoffs) -> Figure:
    """The event rate of the approved against their share, by sample. The lender's cut-off is ringed."""
    figure, [panel] = canvas(2.3)
    keys = []
    ring: dict[str, Any] = {
        "marker": "o",
        "markersize": 9,
        "markerfacecolor": "none",
        "color": INK,
        "linestyle": "",
    }
    for place, (sample, table) in enumerate(list(result.table.groupby("sample", sort=False))[:4], 1):
        style: dict[str, Any] = {"color": sample_ink(place), "marker": MARKERS[place], "markersize": 3}
        keys.append((panel.plot(table.approved, table.bad_rate_approved, **style)[0], str(sample)))
    if len(chosen := result.table[result.table.chosen]):
        panel.plot(chosen.approved, chosen.bad_rate_approved, **ring)
        keys.append((Line2D([], [], **ring), "The cut-off"))
    panel.set(xlabel="Share approved", ylabel="Bad rate of the approved", xlim=(0, 1), ylim=(0, None))
    number_ticks(panel.xaxis, percent=True)
    number_ticks(panel.yaxis, percent=True)
    legend(figure, keys)
    return figure
