"""Which cells of outcomes may be stored and shown."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from xaireport.analysis.cells import CellSums, cell_statistics
from xaireport.arrays import IntArray
from xaireport.evidence.base import MIN_CELL_ROWS


def pool_small(rows: IntArray, labels: Sequence[str]) -> tuple[IntArray, list[str]]:
    """Where each cell goes so that none is empty or too small to show, and the labels of what remains.

    Small cells are pooled, and join the smallest other cell if that is not enough: leaving them out would let a
    reader subtract their outcomes from the total.
    """
    into = np.arange(len(rows))
    small, large = np.flatnonzero((rows > 0) & (rows < MIN_CELL_ROWS)), np.flatnonzero(rows >= MIN_CELL_ROWS)
    if len(small):
        enough = rows[small].sum() >= MIN_CELL_ROWS or not len(large)
        into[small] = small[-1] if enough else large[np.argmin(rows[large])]
    kept = np.unique(into[rows > 0])
    members = [np.flatnonzero((into == cell) & (rows > 0)).tolist() for cell in kept]
    pooled = [
        ", ".join(labels[i] for i in each) if len(each) <= 3 else f"{len(each)} small cells" for each in members
    ]
    return np.minimum(np.searchsorted(kept, into), len(kept) - 1), pooled


def shown_cells(sums: CellSums, labels: Sequence[str]) -> pd.DataFrame:
    """`cell_statistics` with labels, pooled so that they may be stored and shown."""
    into, pooled = pool_small(sums.rows, labels)
    table = cell_statistics(sums.merged(into))
    table.insert(0, "label", pd.array(pooled, dtype="str"))
    return table
