"""Outcomes against predictions in any partition of the rows, with errors that allow for groups and dispersion."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from xaireport.analysis.uncertainty.buckets import BUCKETS, buckets_of, sum_by
from xaireport.analysis.uncertainty.tails import Tail, slot_sums, tail_of_amounts, tail_of_either_sign
from xaireport.analysis.uncertainty.totals import ABOVE, BELOW, cell_variances, interval_end
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.family import Family
from xaireport.data.sample import Scored

# Ratios to a total are reported while negative outcomes cancel less than this share of it.
_NEGATIVE_SHARE = 0.05


@dataclass(frozen=True)
class CellSums:
    """The sums over each cell of a partition of the rows. Those of two batches of rows merge with `+`.

    `by_bucket` is (weight, actual, expected) by cell by bucket.
    `by_cell` is, by cell: rows, rows with an outcome other than 0, the variance of the actual total at
    dispersion 1, and the total of the negative outcomes. Absent outcomes count as 0. `counts` is (rows,
    rows with an outcome other than 0, rows with one below 1 if the target is binary or else all) by cell by bucket.
    `by_slot` is (weight, actual, expected) of all cells together by slot, for the tail of the amounts.
    """

    family: Family
    by_bucket: FloatArray
    by_cell: FloatArray
    counts: FloatArray
    by_slot: FloatArray = field(repr=False)

    def __add__(self, other: "CellSums") -> "CellSums":
        return CellSums(
            self.family,
            self.by_bucket + other.by_bucket,
            self.by_cell + other.by_cell,
            self.counts + other.counts,
            self.by_slot + other.by_slot,
        )

    def __len__(self) -> int:
        return self.by_cell.shape[1]

    def merged(self, into: IntArray) -> "CellSums":
        """The sums when cell i becomes part of cell `into[i]`."""
        count = int(into.max()) + 1
        by_bucket, by_cell = np.zeros((3, count, BUCKETS)), np.zeros((len(self.by_cell), count))
        counts = np.zeros_like(by_bucket)
        for cell, target in enumerate(into.tolist()):
            counts[:, target] += self.counts[:, cell]
            by_bucket[:, target] += self.by_bucket[:, cell]
            by_cell[:, target] += self.by_cell[:, cell]
        return replace(self, by_bucket=by_bucket, by_cell=by_cell, counts=counts)

    def evened_weights(self, into: IntArray) -> FloatArray:
        """Each cell's weight, where the rows of the cells that are pooled `into` one share their mean weight.

        Where the weights depend on the outcome, a pooled cell's own weight would tell its outcomes.
        """
        rows, weight = self.by_cell[0], self.totals[0]
        pool_rows, pool_weight = (sum_by(into, each, 0)[into] for each in (rows, weight))
        return np.where(rows < pool_rows, rows * quotient(pool_weight, pool_rows), weight)

    def whole(self) -> "CellSums":
        return self.merged(np.zeros(len(self), dtype=np.int64))

    @cached_property
    def totals(self) -> FloatArray:
        """Weight, actual and expected, by cell."""
        return self.by_bucket.sum(axis=2)

    @cached_property
    def variances(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """See `cell_variances`."""
        return cell_variances(self)

    def tail(self, side: int) -> Tail:
        """The tail of the amounts on the side `ABOVE` or `BELOW`."""
        if side == BELOW and not self.family.is_signed:
            return Tail()
        return _tail_of(self.by_slot.tobytes(), side, self.family.is_signed)

    @property
    def unseen_share(self) -> float:
        """What large amounts that the sample lacks may add, as a share of the predicted total.

        It is 0 where outcomes of both signs leave such a share without meaning.
        """
        expected = self.totals[2].sum()
        return self.tail(ABOVE).allowance / float(expected) if self.relative and expected > 0 else 0.0

    @property
    def rows(self) -> IntArray:
        return self.by_cell[0].astype(np.int64)

    @property
    def events(self) -> IntArray:
        """The rows that inform on the level: those with an outcome, or a binary target's rarer class."""
        rows, nonzero = self.rows, self.by_cell[1].astype(np.int64)
        if self.family.is_signed:
            return rows
        if not self.family.is_binary:
            return nonzero
        weight, actual, _ = self.totals
        without_event = np.rint(rows * np.nan_to_num(quotient(weight - actual, weight)))
        return np.minimum(nonzero, without_event).astype(np.int64)

    @property
    def relative(self) -> bool:
        """Whether ratios to the outcomes' total mean anything, which outcomes of both signs can prevent."""
        return bool(-self.by_cell[3].sum() <= _NEGATIVE_SHARE * self.totals[1].sum())


@lru_cache(8)
def _tail_of(by_slot: bytes, side: int, is_signed: bool) -> Tail:
    """Kept, since every partition of the same rows has the same slots."""
    weight, actual, expected = np.frombuffer(by_slot).reshape(3, -1)
    if is_signed:
        return tail_of_either_sign(weight, side * actual, side * expected)
    return tail_of_amounts(actual, expected)


class CellSummer:
    """Sums one scored sample over any number of partitions, with the work per row done once."""

    def __init__(self, scored: Scored) -> None:
        sample = scored.sample
        self._family, self._buckets = sample.family, buckets_of(sample)
        y = sample.y if sample.has_outcomes else np.zeros(len(sample))
        mean = self._family.clipped(scored.predicted)
        self._by_bucket = (sample.weight, sample.weight * y, sample.weight * scored.predicted)
        self._variance = sample.weight * self._family.variance(mean)
        self._nonzero, self._negative = np.flatnonzero(y != 0), np.flatnonzero(y < 0)
        self._certain = self._nonzero[(y[self._nonzero] >= 1) & self._family.is_binary]
        self._by_slot = slot_sums(sample, *self._by_bucket)

    def __call__(self, codes: IntArray, count: int) -> CellSums:
        """The sums of `count` cells, given each row's cell."""
        places = codes * BUCKETS + self._buckets
        by_bucket = [sum_by(places, each, count * BUCKETS).reshape(count, BUCKETS) for each in self._by_bucket]
        rows, nonzero, certain = (
            sum_by(each, None, count * BUCKETS).reshape(count, BUCKETS)
            for each in (places, places[self._nonzero], places[self._certain])
        )
        by_cell = [
            rows.sum(axis=1),
            nonzero.sum(axis=1),
            sum_by(codes, self._variance, count),
            sum_by(codes[self._negative], self._by_bucket[1][self._negative], count),
        ]
        counts = np.array([rows, nonzero, rows - certain])
        return CellSums(self._family, np.array(by_bucket), np.array(by_cell), counts, self._by_slot)

    def whole(self) -> CellSums:
        return self(np.zeros(len(self._buckets), dtype=np.int64), 1)


def cell_statistics(sums: CellSums) -> pd.DataFrame:
    """Each cell's rows, events, weight, means, actual to expected, intervals and test; NaN where undefined.

    The columns are those of `evidence.calibration.Calibration.cells`, without the label. Intervals and tests take
    the predictions as given. They can be far from symmetric, so neither follows from the standard error.
    """
    return pd.DataFrame(cell_columns(sums))


def cell_columns(sums: CellSums) -> dict[str, Any]:
    """The columns of `cell_statistics` as arrays, which costs half as much."""
    weight, actual, expected = sums.totals
    (lower, p_below), (upper, p_above) = interval_end(sums, BELOW), interval_end(sums, ABOVE)
    upper = np.minimum(upper, weight if sums.family.is_bounded else np.inf)
    p_value = np.minimum(1, 2 * np.where(expected < actual, p_below, p_above))
    variance = sums.variances[0] * (1 if sums.family.is_signed else np.where(actual > 0, actual, expected))
    denominator = expected if sums.relative else np.zeros(len(sums))
    return {
        "rows": sums.rows,
        "events": sums.events,
        "weight": weight,
        "observed": quotient(actual, weight),
        "observed_lower": quotient(lower, weight),
        "observed_upper": quotient(upper, weight),
        "predicted": quotient(expected, weight),
        "std_error": quotient(np.sqrt(np.abs(variance)), weight),
        "actual_to_expected": quotient(actual, denominator),
        "lower": quotient(lower, denominator),
        "upper": quotient(upper, denominator),
        "p_value": np.where(weight > 0, p_value, np.nan),
    }


def quotient(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    """The ratio, undefined unless the denominator is positive."""
    return np.divide(numerator, denominator, out=np.full(np.shape(numerator), np.nan), where=denominator > 0)
