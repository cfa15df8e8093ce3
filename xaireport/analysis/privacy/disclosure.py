"""The rule that keeps a version from giving away one row's outcome. `Ledger` holds every table to it.

A figure is the total outcome of a set of rows: a sample, a cell, the cells up to a cut, or a table's other cells.
A cell needs ten rows. Beyond that, the rows in which any two figures differ (the empty set is a figure too) must

- be at least three;
- hold at least three events, unless their total only counts them, as when each is one default or one claim;
- for a binary target, meet the same for the rows without an event, and not all be of the rarer class.

Cells are pooled until this holds, so every figure stays exact and every table adds up.
"""

import numpy as np

from xaireport.analysis.privacy.row_sets import EVENTS, NON_EVENTS, ROWS
from xaireport.analysis.uncertainty.cells import CellSums
from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.family import Family
from xaireport.evidence.base import MIN_CELL_ROWS, MIN_DIFFERENCE

_LADDER = np.array([float(f"{digit}e{power}") for power in range(-9, 3) for digit in (1, 2, 5)])


class DisclosureRule:
    """The rule for one data set. `common` is a binary target's commoner class (EVENTS or NON_EVENTS), or None.

    Totals that differ by less than `noise`, by kind of row, count as equal. If all rows of a class weigh the
    same, that is its entry in `units`, and their total only counts them.
    """

    def __init__(self, book: CellSums) -> None:
        _, events, non_events = book.counts.sum(axis=(1, 2))
        common = EVENTS if events > non_events else NON_EVENTS
        weight, actual, _ = np.abs(book.by_bucket).sum(axis=(1, 2))
        self.noise = 1e-11 * np.array([weight, actual, weight + actual])
        self.common = common if book.family.is_binary else None
        self.units = np.ones(3)
        if book.family.is_binary:
            weights, actuals, _ = book.by_bucket
            for kind, totals in ((EVENTS, actuals), (NON_EVENTS, weights - actuals)):
                unit = totals.sum() / max(1, book.counts[kind].sum())
                if np.allclose(totals, unit * book.counts[kind], rtol=0, atol=self.noise[kind]):
                    self.units[kind] = unit

    def broken_by(self, apart: IntArray, sizes: IntArray, totals: FloatArray) -> BoolArray:
        """Whether differences of two figures tell too much.

        By pair and kind: `apart` rows lie in only one of the two, and `sizes` and `totals` are the differences.
        """
        few = apart < MIN_DIFFERENCE
        amounts = few & (np.abs(totals - sizes * self.units) > self.noise) & (np.abs(totals) > self.noise)
        broken = few[:, ROWS] | amounts[:, EVENTS]
        if self.common is not None:
            broken |= amounts[:, NON_EVENTS] | (apart[:, self.common] == 0)
        return broken & (np.abs(totals) > self.noise).any(axis=1)

    def allows(self, sizes: IntArray, totals: FloatArray) -> BoolArray:
        """Whether each set could be a cell, if nothing else were shown."""
        return (sizes[:, ROWS] >= MIN_CELL_ROWS) & ~self.broken_by(sizes, sizes, totals)


def roughly(values: FloatArray, up: bool = False) -> FloatArray:
    """Rounds to 1, 2 or 5 times a power of ten, towards 0 or `up`: the precision allowed for a withheld cell."""
    size = np.clip(np.abs(values), _LADDER[0], _LADDER[-1])
    step = np.searchsorted(_LADDER, size) if up else np.searchsorted(_LADDER, size, "right") - 1
    return np.where(np.isnan(values), np.nan, np.copysign(_LADDER[np.minimum(step, len(_LADDER) - 1)], values))


def shows_an_amount(family: Family, events: int) -> bool:
    """Whether even a sample's total would give an amount away. That of counts or of a binary target is shown."""
    return not family.counts_events and 0 < events < MIN_DIFFERENCE
