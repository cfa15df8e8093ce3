"""The figure of a result that has no chart of its own."""

import pandas as pd
from matplotlib.figure import Figure

from xaireport.evidence import wording
from xaireport.evidence.base import Result
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import shorten
from xaireport.figures.style import RULE, WIDTH

_ROWS = 30


@drawing
def as_table(*results: Result) -> Figure:
    """The first rows of the results' tables."""
    table = pd.concat([result.table for result in results]).head(_ROWS)
    room = WIDTH / table.shape[1] - 0.15
    cells = [
        [shorten(wording.number(value, 4) if isinstance(value, float) else value, room) for value in row]
        for row in [table.columns, *table.itertuples(index=False)]
    ]
    figure, (panel,) = canvas(0.1 + 0.22 * len(cells), left=0.05, right=0.05, top=0.05, bottom=0.05)
    panel.set_axis_off()
    drawn = panel.table(cells, bbox=panel.dataLim.unit(), edges="B")
    drawn.auto_set_font_size(False)
    for cell in drawn.get_celld().values():
        cell.set_edgecolor(RULE)
    return figure
