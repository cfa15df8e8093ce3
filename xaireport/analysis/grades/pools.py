"""Back-tests a fraction by pool, from sums that merge: the t-test, the generalised AUC and the loss shortfall."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr

from xaireport import limits
from xaireport.analysis.grades.back_test import lit_tests, merged
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.analysis.uncertainty.cells import CellSummer, CellSums, cell_statistics, quotient
from xaireport.arrays import FloatArray, IntArray, as_floats
from xaireport.data.features import level_label
from xaireport.data.grading import grade_key
from xaireport.data.sample import Scored
from xaireport.errors import NotRun
from xaireport.evidence.grades import ALL, Lights
from xaireport.evidence.pools import Pools, PoolTable
from xaireport.evidence.wording import OTHER, is_defined, number_label
from xaireport.spec.grades import GradesSpec

CLASS_EDGES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
"""Where the twelve classes of a fraction start, after the first."""
_MOST_ESTIMATES = 20
"""A model with at most so many different estimates has a pool for each."""


def pools_of(book: Scored, settings: GradesSpec) -> Pools:
    common = {"amount": settings.amount, "lights": Lights(amber=settings.amber, red=settings.red)}
    if column := settings.column:
        codes, found = pd.factorize(book.sample.extra[column], sort=True)
        if len(found) > limits.GRADES:
            raise NotRun(f'"{column}" holds {len(found):,} pools, and the limit is {limits.GRADES}.')
        weight = book.sample.weight
        means = sum_by(codes + 1, weight * book.predicted, 0)[1:] / sum_by(codes + 1, weight, 0)[1:]
        ordered = [level_label(found[at]) for at in np.argsort(means, kind="stable")]
        labels = {grade_key(label): label for label in ordered}.values()
        return Pools(labels=tuple(labels), column=column, **common)
    if len(values := pd.unique(book.predicted.round(9))) <= _MOST_ESTIMATES:
        values = np.sort(values)
        return Pools(labels=tuple(map(_percent, values)), edges=tuple((values[1:] + values[:-1]) / 2), **common)
    ends = list(map(_percent, CLASS_EDGES))
    between = (f"{low[:-1]} to {high}" for low, high in pairwise(ends))
    return Pools(labels=(f"below {ends[0]}", *between, f"from {ends[-1]}"), edges=CLASS_EDGES, **common)


def _percent(value: float) -> str:
    return f"{number_label(100 * value)}%"


@dataclass(frozen=True)
class PoolSums:
    """Sums by pool, with a last pool for rows of no known one. Those of two batches of rows merge with `+`.

    `totals` has the squared weight times 1, the error and its square, and then the exposure times the estimate and
    times the outcome. `classes` is (weight, squared weight) by pool by class of the outcome.
    """

    cells: CellSums
    totals: FloatArray
    classes: FloatArray

    def __add__(self, other: "PoolSums") -> "PoolSums":
        return PoolSums(self.cells + other.cells, self.totals + other.totals, self.classes + other.classes)


def pool_sums(scored: Scored, pools: Pools) -> PoolSums:
    """The sums of some rows. Absent outcomes count as 0."""
    sample, count, classes = scored.sample, len(pools.labels) + 1, len(CLASS_EDGES) + 1
    y, weight, codes = np.nan_to_num(sample.y), sample.weight, _codes(scored, pools)
    error, square = y - scored.predicted, weight**2
    exposure = weight * as_floats(sample.extra[pools.amount]) if pools.amount else weight
    parts = square, square * error, square * error**2, exposure * scored.predicted, exposure * y
    places = codes * classes + np.searchsorted(CLASS_EDGES, y, side="right")
    return PoolSums(
        CellSummer(replace(scored, sample=replace(sample, y=y)))(codes, count),
        np.array([sum_by(codes, each, count) for each in parts]),
        np.array([sum_by(places, each, count * classes).reshape(count, classes) for each in (weight, square)]),
    )


def _codes(scored: Scored, pools: Pools) -> IntArray:
    if not pools.column:
        return np.searchsorted(pools.edges, scored.predicted, side="right")
    known, other = {grade_key(label): at for at, label in enumerate(pools.labels)}, len(pools.labels)
    codes, found = pd.factorize(scored.sample.extra[pools.column])
    return np.array([*(known.get(grade_key(label), other) for label in found), other])[codes]


def pool_table(
    model: str, sample: str, sums: PoolSums, pools: Pools, ledger: Ledger, initial: float | None = None
) -> PoolTable:
    """One sample's back-tests. `initial` is the generalised AUC to compare with."""
    shown, into = ledger.shown_cells(sums.cells, (*pools.labels, OTHER)), ledger.pool(sums.cells)
    cells = pd.concat([shown, cell_statistics(sums.cells.whole()).assign(label=ALL)], ignore_index=True)
    square, errors, squares, estimated, realised = np.column_stack(
        [merged(sums.totals, into), sums.totals.sum(axis=1)]
    )
    weight, excess = cells.weight.to_numpy(), (cells.observed - cells.predicted).to_numpy()
    spread = np.maximum(squares - 2 * excess * errors + excess**2 * square, 0)
    # Errors that are all the same leave only rounding, which is no spread.
    spread[spread <= 1e-12 * squares] = 0
    t = quotient(excess, np.sqrt(quotient(spread, weight**2 - square)))
    p_values = stdtr(weight**2 / square - 1, -t)
    names = {"label": "pool", "predicted": "estimated", "observed_lower": "lower", "observed_upper": "upper"}
    table = cells[["label", "rows", "weight", "predicted", "observed", "observed_lower", "observed_upper"]]
    table = table.rename(columns=names).assign(
        t=t,
        t_test_p=p_values,
        light=pd.array([pools.lights.of(each) for each in p_values], dtype="str"),
        loss_shortfall=1 - quotient(estimated, realised),
        p_value=cells.p_value,
    )
    area, error = generalised_auc(*sums.classes[:, :-1])
    tests = [("t_test", excess[-1], t[-1], p_values[-1]), ("gauc", area, np.nan, np.nan)]
    if initial is not None:
        statistic = (initial - area) / error if error > 0 else np.nan
        tests.append(("gauc_change", area - initial, statistic, ndtr(-statistic)))
    tests.append(("loss_shortfall", table.loss_shortfall.iloc[-1], np.nan, np.nan))
    gauc = area if is_defined(area) else None
    return PoolTable(model=model, sample=sample, pools=table, tests=lit_tests(tests, pools.lights), gauc=gauc)


def generalised_auc(weight: FloatArray, square: FloatArray) -> tuple[float, float]:
    """(Somers' D + 1) / 2 over the pairs that differ in their estimated class, and its standard error.

    Both tables are by estimated and by realised class. NaN if all rows are of one estimated class.
    """
    if np.count_nonzero(weight.any(axis=1)) < 2:
        return np.nan, np.nan
    by_estimate, by_outcome = (np.sign(np.subtract.outer(*[np.arange(count)] * 2)) for count in weight.shape)
    agreement = by_estimate @ weight @ by_outcome.T
    others = weight.sum() - weight.sum(axis=1, keepdims=True)
    pairs, surplus = np.sum(weight * others), np.sum(weight * agreement)
    error = np.sqrt(np.sum(square * (pairs * agreement - surplus * others) ** 2)) / pairs**2
    return float((surplus / pairs + 1) / 2), float(error)
