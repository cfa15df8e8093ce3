"""A credit model's variables in their bins: weight of evidence, information value, reversals and collinearity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from xaireport.analysis.privacy.ledger import Ledger, pooled_labels
from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.analysis.uncertainty.cells import CellSummer, quotient
from xaireport.analysis.uncertainty.rates import Rates
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import bin_codes, bin_feature
from xaireport.data.sample import Sample
from xaireport.evidence.bins import Bins
from xaireport.models.linear.characteristic import Characteristic

REVERSAL_COLUMNS = ["sample", "feature", "safer", "riskier", "safer_rate", "riskier_rate", "p_value", "foreseen"]


@dataclass(frozen=True)
class Variable:
    """A feature with the cells in which it is shown. Bin i of `bins` lies in cell `cell_of[i]`.

    A scorecard's cells are the rows of its table, so several bins can share one. They have `points`.
    """

    bins: Bins
    cell_of: IntArray
    labels: tuple[str, ...]
    points: FloatArray | None = None

    @classmethod
    def of_term(cls, term: Characteristic, sample: Sample) -> "Variable":
        bins, rows = term.binning(sample.schema[term.name])
        cell_of, used = pd.factorize(rows)
        labels = tuple(term.attributes[row].label if row >= 0 else "(no bin)" for row in used)
        return cls(bins, cell_of, labels, np.append(term.points, 0.0)[used])

    @classmethod
    def of_feature(cls, name: str, sample: Sample) -> "Variable":
        bins = bin_feature(sample, name)[0]
        return cls(bins, np.arange(len(bins)), bins.labels)

    @property
    def name(self) -> str:
        return self.bins.feature

    def codes(self, sample: Sample) -> IntArray:
        return self.cell_of[bin_codes(sample, self.bins)]


def weights_of_evidence(weight: FloatArray, bad: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each bin's ln(share of goods / share of bads), and that times the difference of the shares.

    A bin without goods or without bads has no weight of evidence, and 0 as its part of the information value.
    """
    good = np.where(weight - bad > 1e-12 * weight, weight - bad, 0)
    goods, bads = (each / (each.sum() or 1) for each in (good, bad))
    woe = np.log(quotient(np.where(goods > 0, goods, np.nan), bads))
    return woe, np.nan_to_num((goods - bads) * woe)


@dataclass(frozen=True)
class Binned:
    """One variable in one sample. `shares` are those of its own cells, and `table` has the cells that may be shown.

    Each row lies in the shown cell `codes`, whose mean `points` and `predicted` rate are given. In `shares` and
    `points`, the rows of a pooled cell have its mean weight.
    """

    sample: Sample
    shares: FloatArray
    table: pd.DataFrame
    codes: IntArray
    points: FloatArray
    predicted: FloatArray

    @classmethod
    def of(cls, variable: Variable, sample: Sample, summer: CellSummer, ledger: Ledger) -> "Binned":
        codes, ordered = variable.codes(sample), variable.bins.kind != "categorical"
        own = summer(codes, len(variable.labels))
        into = ledger.pool(own, ordered)
        shown = own.merged(into)
        weight, bad, expected = shown.totals
        woe, iv = weights_of_evidence(weight, bad)
        table = pd.DataFrame(
            {
                "sample": sample.name,
                "feature": variable.name,
                "bin": pooled_labels(variable.labels, own.rows, into, ordered),
            }
        )
        table = table.assign(rows=shown.rows, events=shown.by_cell[1].astype(np.int64), weight=weight)
        table = table.assign(share=weight / weight.sum(), observed=bad / weight, woe=woe, iv=iv)
        points = np.nan if variable.points is None else variable.points
        evened = own.evened_weights(into)
        means = (sum_by(into, evened * points, len(weight)) / weight).round(10)
        return cls(sample, evened / weight.sum(), table, into[codes], means, expected / weight)

    def neighbours(self, safer: int) -> list[tuple[int, int]]:
        """Each pair of cells that follow each other in points, the safer one first. Equal points claim no order."""
        safety = safer * self.points
        steps = [np.flatnonzero(safety == each).tolist() for each in np.unique(safety)[::-1]]
        return [(first, second) for above, below in pairwise(steps) for first in above for second in below]

    def reversals(self, safer: int) -> Iterator[tuple[object, ...]]:
        """A row of `REVERSAL_COLUMNS` for each pair of `neighbours` whose event rates are the other way round."""
        rate, label = self.table.observed.to_numpy(), self.table.bin.tolist()
        if not (pairs := [pair for pair in self.neighbours(safer) if rate[pair[0]] > rate[pair[1]] * (1 + 1e-9)]):
            return
        rates = Rates.of(self.sample, self.sample.y, self.codes, len(rate))
        for first, second in pairs:
            foreseen = bool(self.predicted[first] >= self.predicted[second])
            figures = (rate[first], rate[second], rates.p_above(first, second), foreseen)
            yield self.sample.name, self.table.feature[0], label[first], label[second], *figures

    def agreement(self, safer: int) -> float:
        """The weighted correlation of the points' safety with the weight of evidence, if both vary."""
        known = self.table.woe.notna().to_numpy()
        pair = np.array([safer * self.points, self.table.woe])[:, known]
        if known.sum() < 2 or not np.ptp(pair, axis=1).all():
            return np.nan
        covariance = np.cov(pair, aweights=self.table.weight[known], bias=True)
        return float(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]))


def variance_inflation(columns: Sequence[FloatArray], weight: FloatArray) -> FloatArray:
    """For each column, 1 / (1 - R²) of its weighted regression on the others.

    It is undefined for a constant column, and about 10⁹ for one that the others fix exactly.
    """
    factors, varying = np.full(len(columns), np.nan), np.array([np.ptp(each) > 0 for each in columns])
    if varying.any():
        covariance = np.atleast_2d(np.cov(np.array(columns)[varying], aweights=weight, bias=True))
        spread = np.sqrt(np.diag(covariance))
        correlation = covariance / np.outer(spread, spread)
        factors[varying] = np.diag(np.linalg.inv(correlation + 1e-9 * np.eye(len(spread))))
    return factors
