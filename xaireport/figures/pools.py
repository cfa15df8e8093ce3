"""The figure of a fraction's pools."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from xaireport.evidence.pools import PoolTable
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.grades import PERCENT
from xaireport.figures.labels import level_ticks
from xaireport.figures.marks import legend, points
from xaireport.figures.style import INK, colour


@drawing
def realised(result: PoolTable) -> Figure:
    """Each pool's realised mean with its interval, against its mean estimate."""
    figure, (panel,) = canvas(2.5, top=0.32, bottom=0.7)
    pools, ink = result.pools[:-1], colour(result.model)
    x = np.arange(len(pools))
    panel.hlines(pools.estimated, x - 0.38, x + 0.38, color=INK, linewidth=1.1)
    points(panel, pools.observed, pools.lower, pools.upper, ink)
    panel.set(xlabel="Pool", ylabel="Mean")
    panel.yaxis.set_major_formatter(PERCENT)
    panel.grid(axis="y")
    level_ticks(panel, list(pools.pool), 0.6)
    keys = Line2D([], [], color=INK, linewidth=1.1), Line2D([], [], color=ink, marker="o", linewidth=0.9)
    legend(figure, list(zip(keys, ("Estimated", "Realised"), strict=True)))
    return figure
