"""How large the losses are, and how far A/E, Gini and the ranking of models rest on the largest.

The ledger knows outcomes as they are audited, which is after any cap. So the thresholds are first chosen by counts
of rows, such that no two totals before the cap differ by one or two losses, and are then pooled by the ledger.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from xaireport.analysis.accuracy.ranking import gini
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.analysis.uncertainty.cells import CellSummer, cell_statistics
from xaireport.arrays import BoolArray, FloatArray
from xaireport.data.capping import capped, caps_averages, losses_of
from xaireport.data.conditions import ValueRange
from xaireport.data.sample import Sample, Scored
from xaireport.errors import TooLittleData
from xaireport.evidence.base import MIN_CELL_ROWS, MIN_DIFFERENCE
from xaireport.evidence.inputs import Outcome
from xaireport.evidence.losses import ClaimSizes, LargeLosses, amount_label

_LARGEST_COUNT = 50
"""A Poisson target whose median above 0 is greater holds amounts."""
_HEAVY_SHARE = 0.1
"""Of the total, in the largest hundredth of the losses. Exponential losses have 5.6% there."""
_FEWEST_LOSSES = 100
_BANDS = 11
_ROUND = np.array([float(f"{digit}e{power}") for power in range(-6, 16) for digit in (1, 2, 5)])


def _totals(sample: Sample) -> FloatArray:
    return sample.y * sample.weight


def holds_amounts(sample: Sample) -> bool:
    """Whether the outcomes are amounts that cannot be negative, as opposed to events, counts or shares."""
    if sample.family.is_binary or sample.family.is_fraction or sample.y.min() < 0:
        return False
    return not sample.family.counts_events or float(np.median(_totals(sample)[sample.y > 0])) > _LARGEST_COUNT


def is_heavy_tailed(sample: Sample, outcome: Outcome) -> bool:
    """Whether the outcomes are amounts of which the largest hundredth hold a tenth of the total."""
    if not holds_amounts(sample) or (count := np.count_nonzero(sample.y)) < _FEWEST_LOSSES:
        return False
    totals = _totals(sample)
    largest = np.argpartition(-losses_of(sample, outcome), count // 100)[: count // 100]
    return totals[largest].sum() >= _HEAVY_SHARE * totals.sum()


@dataclass(frozen=True, eq=False)
class _Losses:
    """A sample's `sizes` in the unit of the cap, and how many such losses each row holds."""

    sample: Sample
    sizes: FloatArray
    counts: FloatArray

    @classmethod
    def of(cls, sample: Sample, outcome: Outcome, before_cap: bool) -> "_Losses":
        counts = sample.weight if caps_averages(outcome, sample.family) else np.ones(len(sample))
        return cls(
            sample, np.minimum(losses_of(sample, outcome), np.inf if before_cap else outcome.cap or np.inf), counts
        )

    def total(self, cap: float = np.inf) -> float:
        return float(np.minimum(self.sizes, cap) @ self.counts)

    def pooled(self, thresholds: Sequence[float], ledger: Ledger) -> list[float]:
        """Those of the ascending thresholds at which the ledger lets the rows be cut."""
        sums = CellSummer(Scored.constant(self.sample))(
            np.searchsorted(thresholds, self.sizes), len(thresholds) + 1
        )
        return [each for each, step in zip(thresholds, np.diff(ledger.pool(sums)), strict=True) if step]


def _counts(rows: BoolArray, is_test: BoolArray) -> np.ndarray:
    """How many of the rows there are: in all, among the test rows, and among the others."""
    every, tested = np.count_nonzero(rows), np.count_nonzero(rows & is_test)
    return np.array([every, tested, every - tested])


def _apart(counts: np.ndarray) -> bool:
    return bool(np.all((counts == 0) | (np.abs(counts) >= MIN_DIFFERENCE)))


def claim_sizes(book: Sample, is_test: BoolArray, outcome: Outcome, ledger: Ledger) -> ClaimSizes:
    """The losses of all rows in bands between round amounts, and the share of the largest."""
    over = _counts(losses_of(book, outcome) > (outcome.cap or np.inf), is_test)
    losses = _Losses.of(book, outcome, before_cap=_apart(over[:1]))
    sizes, totals = losses.sizes, losses.sizes * losses.counts
    largest = _largest(losses, is_test, over, ledger)
    fixed = [over, _counts(largest, is_test)]

    lowest = np.quantile(sizes[sizes > 0], 0.05)
    thresholds: list[float] = []
    above = np.zeros(3, np.int64)
    for threshold in np.union1d(_ROUND, [outcome.cap or 1])[::-1].tolist():
        if not lowest <= threshold < sizes.max() or len(thresholds) == _BANDS:
            continue
        counts = _counts(sizes > threshold, is_test)
        rows, _, others = counts - above
        # The test rows are cut at some of the same amounts, and the difference is the other rows' total.
        enough = rows >= MIN_CELL_ROWS and (others >= MIN_DIFFERENCE or is_test.all())
        if enough and all(_apart(counts - each) for each in fixed):
            thresholds, above = [threshold, *thresholds], counts
    edges = np.array([0.0, *(each for each in losses.pooled([0.0, *thresholds], ledger) if each), np.inf])

    band = np.searchsorted(edges[:-1], sizes)
    rows, weight, total = (np.bincount(band, each, len(edges))[1:] for each in (None, book.weight, totals))
    labels = [
        ValueRange(low or -np.inf, high).words(write=amount_label).replace("not missing", "any size")
        for low, high in pairwise(edges)
    ]
    columns = {"label": labels, "lower": edges[:-1], "upper": edges[1:], "rows": rows, "weight": weight}
    shares = {"total": total, "row_share": rows / rows.sum(), "total_share": total / total.sum()}
    return ClaimSizes(
        table=pd.DataFrame(columns | shares),
        averages=caps_averages(outcome, book.family),
        largest_rows=int(largest.sum()),
        largest_weight=float(book.weight[largest].sum()),
        largest_share=float(totals[largest].sum() / totals.sum()) if largest.any() else None,
        cap=outcome.cap,
        rows_capped=int(over[0]),
        excess=losses.total() - losses.total(outcome.cap) if outcome.cap and _apart(over[:1]) else None,
    )


def _largest(losses: _Losses, is_test: BoolArray, over: np.ndarray, ledger: Ledger) -> BoolArray:
    """The ten largest losses, or more if their total is too close to another; none if even fifty are."""
    some = np.flatnonzero(losses.sizes > 0)
    order, summer = some[np.argsort(-losses.sizes[some], kind="stable")], CellSummer(Scored.constant(losses.sample))
    for count in (each for each in (10, 20, 50) if 3 * each <= len(order)):
        rows = np.isin(np.arange(len(is_test)), order[:count])
        counts = _counts(rows, is_test)
        if _apart(counts[2:]) and _apart((counts - over)[:1]) and ledger.admits(summer(rows.astype(np.int64), 2)):
            return rows
    return np.zeros(len(is_test), bool)


def by_cap(
    models: Sequence[Scored], book: Sample, is_test: BoolArray, sizes: ClaimSizes, outcome: Outcome, ledger: Ledger
) -> LargeLosses:
    """The models on the test rows, the subject first, under caps from the median loss up."""
    test, cap = models[0].sample, outcome.cap or np.inf
    before_cap = _apart(_counts(losses_of(book, outcome) > cap, is_test))
    losses, everything = _Losses.of(test, outcome, before_cap), _Losses.of(book, outcome, True)
    median, above = np.median(everything.sizes[everything.sizes > 0]), 0
    thresholds: list[float] = []
    for threshold in sizes.table.lower[:0:-1]:
        if threshold >= median and (count := int(np.sum(losses.sizes > threshold))) - above >= MIN_CELL_ROWS:
            thresholds, above = [threshold, *thresholds], count
    thresholds = sorted({*losses.pooled(thresholds, ledger), cap, np.inf if before_cap else cap})
    if len(thresholds) < 2:
        raise TooLittleData("The test rows hold too few large losses to show them under a cap.")

    own, table, ranking = losses_of(test, outcome), [], []
    ranks = [np.unique(each.predicted, return_inverse=True)[1] for each in models]
    for threshold in thresholds:
        rows = replace(test, y=capped(losses.sizes, test.weight, threshold, outcome, test.family))
        level = cell_statistics(CellSummer(replace(models[0], sample=rows)).whole()).iloc[0]
        table.append(
            {
                "threshold": threshold,
                "rows_above": np.count_nonzero(own > threshold),
                "weight_above": test.weight[own > threshold].sum(),
                "excess_share": 1 - losses.total(threshold) / losses.total() if before_cap else np.nan,
                **level[["actual_to_expected", "lower", "upper"]],
                "loaded": level.actual_to_expected * everything.total(cap) / everything.total(threshold),
            }
        )
        ranking += [
            (threshold, each.model, *_skill(each, rows, rank)) for each, rank in zip(models, ranks, strict=True)
        ]
    scores = pd.DataFrame(ranking, columns=["threshold", "model", "gini", "pseudo_r2"])
    order = scores.groupby("threshold").pseudo_r2.rank(ascending=False, method="min", na_option="bottom")
    return LargeLosses(
        model=models[0].model,
        cap=outcome.cap,
        table=pd.DataFrame(table),
        ranking=scores.assign(rank=order.astype(int)),
    )


def _skill(model: Scored, rows: Sample, rank: np.ndarray) -> tuple[float, float]:
    """The Gini, and the pseudo R² of the predictions once they are scaled to the rows' total."""
    mean, weight, actual = rows.mean(rows.y), *(sum_by(rank, x, 0) for x in (rows.weight, rows.weight * rows.y))
    with np.errstate(all="ignore"):
        scaled = model.predicted * mean / np.float64(rows.mean(model.predicted))
        explained = 1 - rows.deviance(scaled) / np.float64(rows.constant_deviance(mean))
    return gini(weight, actual, binary=False).value, explained if np.isfinite(explained) else np.nan
