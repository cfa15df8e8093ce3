"""Observed beside fitted means in the rows of a tariff's factor."""

import numpy as np
import pandas as pd

from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.analysis.uncertainty.cells import CellSummer, cell_statistics, quotient
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.sample import Scored
from xaireport.errors import TooLittleData


class Experience:
    """The outcomes of a scored book. For a premium, `claims` and the fitted `frequency` of each row split them."""

    def __init__(
        self, scored: Scored, ledger: Ledger, claims: FloatArray | None = None, frequency: FloatArray | None = None
    ) -> None:
        self._summer, self._ledger = CellSummer(scored), ledger
        self._parts = None
        if claims is not None and frequency is not None:
            self._parts = (claims, scored.sample.weight * frequency, claims * scored.predicted / frequency)

    def of(self, codes: IntArray, count: int, ordered: bool) -> pd.DataFrame:
        """A row for each of `count` cells. It is empty where the privacy rule lets a cell not stand alone."""
        sums = self._summer(codes, count)
        cells = cell_statistics(sums).rename(columns={"predicted": "fitted"})
        table = cells[["observed", "observed_lower", "observed_upper", "fitted"]]
        if self._parts:
            claims, expected, cost = (sum_by(codes, each, count) for each in self._parts)
            weight, actual, _ = sums.totals
            table = table.assign(
                observed_frequency=quotient(claims, weight),
                fitted_frequency=quotient(expected, weight),
                observed_severity=quotient(actual, claims),
                fitted_severity=quotient(cost, claims),
            )
        try:
            into = self._ledger.pool(sums, ordered)
        except TooLittleData:
            return table.iloc[:0]
        return table[np.bincount(into)[into] == 1]
