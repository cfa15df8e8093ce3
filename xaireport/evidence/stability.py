"""One column's distribution over frozen bins."""

import numpy as np

from xaireport.arrays import FloatArray
from xaireport.evidence.base import Record


class MassPoint(Record):
    """A number that fills most of its bin, with the shares of all weight below and above it in that bin."""

    value: float
    below: float
    above: float


class Shares(Record):
    """Each bin's share of the weight.

    `effective_rows` is the number of independent rows of equal weight that would pin the shares down as well.
    """

    shares: tuple[float, ...]
    effective_rows: float

    @property
    def array(self) -> FloatArray:
        return np.array(self.shares)
