"""A column that is bands or groups of another: how its value follows from that of its source."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Derivation:
    """The column's encoded value for each encoded value of the feature `source`, as the table shows it.

    `values[i]` holds for sources up to `cuts[i]`, and the last for all above. A number that the table lacks thus
    goes with the nearest one that it has. `when_missing` holds where the source is missing.
    """

    source: str
    cuts: FloatArray
    values: FloatArray
    when_missing: float

    @classmethod
    def learnt(cls, source: str, origin: FloatArray, column: FloatArray) -> "Derivation":
        """From the two encoded columns, of which `column` must be a function of `origin`."""
        first = np.flatnonzero(~pd.Index(origin).duplicated())
        gaps, first = first[np.isnan(origin[first])], first[~np.isnan(origin[first])]
        first = first[np.argsort(origin[first])]
        points, values = origin[first], column[first]
        ends = np.flatnonzero(differ(values[:-1], values[1:]))
        below, above = points[ends], points[ends + 1]
        # Halfway between two neighbouring floats may round up to the higher one.
        cuts = np.minimum(below / 2 + above / 2, np.nextafter(above, -np.inf))
        runs = np.append(values[ends], values[-1] if len(values) else np.nan)
        return cls(source, cuts, runs, float(column[gaps[0]]) if len(gaps) else np.nan)

    def __call__(self, origin: FloatArray) -> FloatArray:
        return np.where(np.isnan(origin), self.when_missing, self.values[np.searchsorted(self.cuts, origin)])


def differ(first: FloatArray, second: FloatArray) -> np.ndarray:
    """Where two encoded columns differ. Two missing values are alike."""
    return (first != second) & ~(np.isnan(first) & np.isnan(second))
