"""Thin cells under weights that depend on a binary outcome, whose own weight would tell their rows' outcomes."""

from dataclasses import dataclass

import numpy as np

from xaireport.arrays import FloatArray, IntArray
from xaireport.evidence.base import MIN_CELL_ROWS


@dataclass(frozen=True)
class ClassWeights:
    """The lightest and the heaviest weight of the outcomes 0, 1 and any other. Two batches' merge with `+`."""

    lightest: tuple[float, ...] = (np.inf,) * 3
    heaviest: tuple[float, ...] = (0.0,) * 3

    @classmethod
    def of(cls, y: FloatArray, weight: FloatArray) -> "ClassWeights":
        classes = [weight[rows] for rows in (y == 0, y == 1, (y > 0) & (y < 1))]
        lightest = tuple(float(each.min(initial=np.inf)) for each in classes)
        return cls(lightest, tuple(float(each.max(initial=0)) for each in classes))

    def __add__(self, other: "ClassWeights") -> "ClassWeights":
        lightest = tuple(map(min, self.lightest, other.lightest))
        return ClassWeights(lightest, tuple(map(max, self.heaviest, other.heaviest)))

    @property
    def tell(self) -> bool:
        """Whether the outcomes are 0 and 1, and the weights of the two do not overlap."""
        *heaviest, of_shares = self.heaviest
        return not of_shares and 0 < min(heaviest) < max(self.lightest[:2])


def evened(weights: FloatArray, rows: FloatArray | IntArray, mean: float) -> FloatArray:
    """The cells' weights, where a thin cell counts as its rows times the `mean` weight."""
    return np.where(rows < MIN_CELL_ROWS, rows * mean, weights)


def evened_shares(weights: FloatArray, rows: FloatArray | IntArray) -> FloatArray:
    """The shares of the evened weights of cells that hold all rows between them."""
    shown = evened(weights, rows, weights.sum() / rows.sum())
    return shown / shown.sum()


def evened_parts(shares: FloatArray, rows: FloatArray | IntArray, of_rows: int) -> FloatArray:
    """The evened shares of some cells, beside the rest of the rows."""
    return evened_shares(np.append(shares, 1 - shares.sum()), np.append(rows, of_rows - rows.sum()))[:-1]


def evened_share(share: float, rows: int, of_rows: int) -> float:
    """`evened_parts` for one cell."""
    return float(evened_parts(np.array([share]), np.array([rows]), of_rows)[0])
