"""Outcomes against predictions in any partition of the rows, with errors that allow for groups and dispersion."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import gammainc, gammaincc, gammaincinv, ndtri, stdtr, stdtrit

from xaireport.analysis.buckets import BUCKETS, TAIL, buckets_of, sum_by
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.family import Family
from xaireport.data.sample import Scored

# The pooled dispersion counts for this many events in each cell's own estimate, which is erratic below that.
_POOLED_EVENTS = 10
# With fewer events in all, counts are taken to vary as their family says, and amounts get no error.
_FEWEST_EVENTS = 5
# Ratios to a total are reported while negative outcomes cancel less than this share of it.
_NEGATIVE_SHARE = 0.05


@dataclass(frozen=True)
class CellSums:
    """Sums that merge with `+`. `by_bucket` is (weight, actual, expected) by cell by bucket.

    `by_cell` is, by cell: rows, rows with an outcome other than 0, the variance of the actual total at
    dispersion 1, and the total of the negative outcomes. Absent outcomes count as 0.
    """

    family: Family
    by_bucket: FloatArray
    by_cell: FloatArray

    def __add__(self, other: "CellSums") -> "CellSums":
        return replace(self, by_bucket=self.by_bucket + other.by_bucket, by_cell=self.by_cell + other.by_cell)

    def __len__(self) -> int:
        return self.by_cell.shape[1]

    def merged(self, into: IntArray, count: int | None = None) -> "CellSums":
        """The sums when cell i becomes part of cell `into[i]`."""
        count = count or int(into.max()) + 1
        by_bucket, by_cell = np.zeros((3, count, BUCKETS)), np.zeros((len(self.by_cell), count))
        for cell, target in enumerate(into.tolist()):
            by_bucket[:, target] += self.by_bucket[:, cell]
            by_cell[:, target] += self.by_cell[:, cell]
        return replace(self, by_bucket=by_bucket, by_cell=by_cell)

    def whole(self) -> "CellSums":
        return self.merged(np.zeros(len(self), dtype=np.int64))

    @cached_property
    def totals(self) -> FloatArray:
        """Weight, actual and expected, by cell."""
        return self.by_bucket.sum(axis=2)

    @property
    def rows(self) -> IntArray:
        return self.by_cell[0].astype(np.int64)

    @property
    def events(self) -> IntArray:
        """The rows that inform on the level: those with an outcome, or a binary target's rarer class."""
        rows, nonzero = self.rows, self.by_cell[1].astype(np.int64)
        if self.family.name == "gaussian":
            return rows
        if self.family.name != "binomial":
            return nonzero
        weight, actual, _ = self.totals
        return np.minimum(nonzero, np.rint(rows * np.nan_to_num(quotient(weight - actual, weight)))).astype(
            np.int64
        )

    @property
    def relative(self) -> bool:
        """Whether ratios to the outcomes' total mean anything, which outcomes of both signs can prevent."""
        return bool(-self.by_cell[3].sum() <= _NEGATIVE_SHARE * self.totals[1].sum())


class CellSummer:
    """Sums one scored sample over any number of partitions, with the work per row done once."""

    def __init__(self, scored: Scored) -> None:
        sample = scored.sample
        self._family, self._buckets = sample.family, buckets_of(sample)
        y = sample.y if sample.has_outcomes else np.zeros(len(sample))
        mean = np.clip(scored.predicted, 0, 1 if self._family.name == "binomial" else None)
        self._by_bucket = (sample.weight, sample.weight * y, sample.weight * scored.predicted)
        self._variance = sample.weight * self._family.variance(mean)
        self._nonzero, self._negative = np.flatnonzero(y != 0), np.flatnonzero(y < 0)

    def __call__(self, codes: IntArray, count: int) -> CellSums:
        """The sums of `count` cells, given each row's cell."""
        slots = codes * BUCKETS + self._buckets
        by_bucket = [sum_by(slots, each, count * BUCKETS).reshape(count, BUCKETS) for each in self._by_bucket]
        by_cell = [
            sum_by(codes, None, count),
            sum_by(codes[self._nonzero], None, count),
            sum_by(codes, self._variance, count),
            sum_by(codes[self._negative], self._by_bucket[1][self._negative], count),
        ]
        return CellSums(self._family, np.array(by_bucket), np.array(by_cell))

    def whole(self) -> CellSums:
        return self(np.zeros(len(self._buckets), dtype=np.int64), 1)


def cells(scored: Scored, codes: IntArray, count: int) -> pd.DataFrame:
    """`cell_statistics` of the rows, given each row's cell. Row i is cell i, however small or empty."""
    return cell_statistics(CellSummer(scored)(codes, count))


def cell_statistics(sums: CellSums) -> pd.DataFrame:
    """Each cell's rows, events, weight, means, actual to expected, intervals and test; NaN where undefined.

    The columns are those of `evidence.calibration.Calibration.cells`, without the label. Intervals and tests take
    the predictions as given. Outcomes that cannot be negative are treated as a count of equal events with the same
    variance, whose Jeffreys interval stays right when events are few or none.
    """
    weight, actual, expected = sums.totals
    with np.errstate(all="ignore"):
        own, pooled, dof = cell_variances(sums)
        t = stdtrit(dof, 1 - TAIL)
        # A cell that happens to hold no large outcome looks both low and certain, so tests never use less than
        # the pooled variance.
        tested = np.maximum(own, pooled)
        if sums.family.name == "gaussian":
            variance = own
            lower, upper = actual - t * np.sqrt(own), actual + t * np.sqrt(own)
            p_value = 2 * stdtr(dof, -np.abs(actual - expected) / np.sqrt(tested))
        else:
            variance = own * np.where(actual > 0, actual, expected)
            size = own * (t / ndtri(1 - TAIL)) ** 2
            lower, upper = (size * gammaincinv(actual / size + 0.5, tail) for tail in (TAIL, 1 - TAIL))
            lower = np.minimum(lower, actual)
            upper = np.minimum(upper, weight) if sums.family.name == "binomial" else upper
            shape, mean = actual / tested + 0.5, expected / tested
            normal_score = ndtri(np.minimum(gammainc(shape, mean), gammaincc(shape, mean)))
            p_value = 2 * stdtr(dof, normal_score)
    denominator = expected if sums.relative else np.zeros(len(sums))
    return pd.DataFrame(
        {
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
    )


def cell_variances(sums: CellSums) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The variance of each cell's actual total: from its own buckets, and from the dispersion of all cells.

    Except for the gaussian family they are per unit of that total. The degrees of freedom come third.
    """
    weight, actual, expected = sums.by_bucket
    _, total_actual, total_expected = sums.totals
    gaussian = sums.family.name == "gaussian"
    base = weight if gaussian else np.where(total_expected[:, None] > 0, expected, weight)
    residual = actual - expected if gaussian else actual
    occupied = np.count_nonzero(weight, axis=1)
    with np.errstate(all="ignore"):
        share = base / base.sum(axis=1, keepdims=True)
        left_out = (residual - share * residual.sum(axis=1, keepdims=True)) / (1 - share)
        spread = np.sum(left_out**2, axis=1) * (occupied - 1) / occupied
        scale = np.ones(len(sums)) if gaussian else total_actual
        nominal = sums.by_cell[2] if gaussian else sums.by_cell[2] / total_expected
        known = np.isfinite(spread) & (occupied > 1) & (scale > 0)
        usable = known & (nominal > 0)
        dispersion = spread[usable].sum() / np.sum((nominal * scale)[usable])
        if sums.events.sum() < _FEWEST_EVENTS:
            dispersion = 1.0 if sums.family.name in ("poisson", "binomial") else np.nan
        pooled = dispersion * nominal
        # Predictions that are certain carry no variance, so such a cell has only its own.
        pooled = np.where(pooled > 0, pooled, np.where(known & (spread > 0) & ~usable, spread / scale, np.nan))
        trust = np.where(known, np.minimum(sums.events, occupied - 1), 0)
        own = (trust * np.where(known, spread / scale, 0) + _POOLED_EVENTS * pooled) / (trust + _POOLED_EVENTS)
    dof = np.minimum(np.count_nonzero(weight.sum(axis=0)) - 1, occupied - 1 + _POOLED_EVENTS)
    return own, pooled, np.where(dof > 0, dof, np.nan)


def quotient(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    """The ratio, undefined unless the denominator is positive."""
    return np.divide(numerator, denominator, out=np.full(np.shape(numerator), np.nan), where=denominator > 0)
