"""One column's distribution over frozen bins."""

from typing import Any

import numpy as np
from pydantic import SerializerFunctionWrapHandler, model_serializer

from xaireport.arrays import FloatArray
from xaireport.evidence.base import Record


class MassPoint(Record):
    """A number that fills most of its bin, with the shares of all weight below and above it in that bin."""

    value: float
    below: float
    above: float


class Leeway(Record):
    """A share under `below` may have been evened. The true one lies between `low` and `high` times it."""

    below: float
    low: float
    high: float


class Shares(Record):
    """Each bin's share of the weight.

    `effective_rows` is the number of independent rows of equal weight that would pin the shares down as well.
    `leeway` is stored only where thin cells were evened.
    """

    shares: tuple[float, ...]
    effective_rows: float
    leeway: Leeway | None = None

    @model_serializer(mode="wrap")
    def _stored(self, fields: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in fields(self).items() if value is not None}

    @property
    def array(self) -> FloatArray:
        return np.array(self.shares)

    def nearest(self, stored: FloatArray, current: FloatArray) -> FloatArray:
        """Of all that `stored` shares of these rows may truly have been, those nearest to the `current` ones."""
        if self.leeway is None:
            return stored
        possible = np.clip(current, stored * self.leeway.low, stored * self.leeway.high)
        return np.where(stored < self.leeway.below, possible, stored)

    def towards(self, current: "Shares") -> "Shares":
        """These shares for a test against `current`, in which evening cannot pass for a shift."""
        if self.leeway is None:
            return self
        nearest = self.nearest(self.array, current.array)
        return Shares(shares=tuple((nearest / nearest.sum()).tolist()), effective_rows=self.effective_rows)
