"""A change in how two features go together, apart from any change in either alone."""

from collections.abc import Mapping, Sequence
from itertools import combinations, combinations_with_replacement, product

import numpy as np
from scipy.special import fdtrc

from xaireport import budgets
from xaireport.analysis.samples import stability
from xaireport.analysis.uncertainty.buckets import BUCKETS, sum_by
from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.checks.verdicts import ERROR_BUDGET
from xaireport.data.conditions import ValueRange
from xaireport.data.evening import evened_shares
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.baseline import Baseline, Column, Joint
from xaireport.evidence.document import Skipped
from xaireport.evidence.outlook import JointDrift, PairShift
from xaireport.evidence.stability import Shares
from xaireport.evidence.wording import MISSING, date_label, number_label

CELLS = 6
"""A feature is cut into five ranges and its missing values, or into its five heaviest levels and the rest."""

_LEAST_SHARE = 0.02
_TOGETHER = 3
_RAKING_STEPS = 60
_PAIRS_KEPT = 20


def freeze_joint(
    columns: Sequence[Column], codes: Mapping[str, IntArray], weight: FloatArray, even: bool = False
) -> Joint:
    """The shares of the weight in each pair's table, for the features that move the predictions most."""
    least = max(_LEAST_SHARE, 2 * MIN_CELL_ROWS / len(weight))
    cells = {each.name: _coarse(each, least) for each in columns if each.is_feature}
    varying = [each for each in columns if len(set(cells.get(each.name, ()))) > 1]
    chosen = {each.name for each in sorted(varying, key=_influence, reverse=True)[: budgets.JOINT_DRIFT_FEATURES]}
    blank = Joint(cell_of={name: each for name, each in cells.items() if name in chosen}, shares=())
    tables = pair_sums(blank, codes, weight).reshape(-1, CELLS**2) / weight.sum()
    if even:
        rows = pair_sums(blank, codes, np.ones(len(weight))).reshape(tables.shape)
        tables = np.array(list(map(evened_shares, tables, rows))).reshape(tables.shape)
    return blank.model_copy(update={"shares": tuple(map(tuple, tables.round(6).tolist()))})


def _coarse(column: Column, least: float) -> tuple[int, ...]:
    """Each bin's cell. One with less than the share `least` joins another, so that none tells of a few rows."""
    shares = column.shares.array
    if column.bins.kind == "categorical":
        cells = np.minimum(np.argsort(np.argsort(-shares, kind="stable")), CELLS - 1)
    else:
        middle = (np.cumsum(shares[:-1]) - shares[:-1] / 2) / max(shares[:-1].sum(), 1e-300)
        cells = np.append(np.minimum(middle * (CELLS - 1), CELLS - 2).astype(np.int64), CELLS - 1)
    held = sum_by(cells, shares, CELLS)
    into = np.where(held >= least, np.arange(CELLS), np.argmax(held))
    if column.bins.kind != "categorical" and len(ranges := np.flatnonzero(held[:-1] >= least)):
        into[:-1] = ranges[np.argmin(np.abs(ranges - np.arange(CELLS - 1)[:, None]), axis=1)]
    return tuple(into[cells].tolist())


def _influence(column: Column) -> float:
    means = np.array(column.predicted, dtype=float)
    known = ~np.isnan(means)
    return float(np.cov(means[known], aweights=column.shares.array[known], ddof=0)) if known.any() else 0.0


def pair_sums(joint: Joint, codes: Mapping[str, IntArray], weight: FloatArray, side: int = CELLS) -> FloatArray:
    """The weight by pair and by the `side` cells of its two features, given each row's bin of each feature.

    Three features share one code, so that one pass over the rows fills the tables of nine pairs.
    """
    cells = [np.array(cell_of, dtype=np.int32)[codes[name]] for name, cell_of in joint.cell_of.items()]
    blocks = [range(start, min(start + _TOGETHER, len(cells))) for start in range(0, len(cells), _TOGETHER)]
    packed = [sum(cells[each] * side ** (block[-1] - each) for each in block) for block in blocks]
    tables = {}
    for one, other in combinations_with_replacement(range(len(blocks)), 2):
        members = [*blocks[one], *blocks[other]] if one < other else list(blocks[one])
        places = packed[one] * side ** len(blocks[other]) + packed[other] if one < other else packed[one]
        sums = sum_by(np.asarray(places), weight, side ** len(members)).reshape([side] * len(members))
        for pair in product(blocks[one], blocks[other]) if one < other else combinations(members, 2):
            tables[pair] = sums.sum(tuple(axis for axis, each in enumerate(members) if each not in pair))
    return np.array([tables[pair] for pair in sorted(tables)]).reshape(-1, side, side)


def _strays(column: Column, cell_of: Sequence[int]) -> BoolArray:
    """The missing values and levels that the audit held too little of to know what they go with."""
    shares, cells = column.shares.array, np.array(cell_of)
    if column.bins.kind == "categorical":
        return (shares == 0) | ((cells == 0) & (np.arange(len(cells)) != np.argmax(shares)))
    return (np.arange(len(cells)) == len(cells) - 1) & (cells != CELLS - 1)


def period_pair_sums(
    baseline: Baseline, joint: Joint, codes: Mapping[str, IntArray], weight: FloatArray
) -> FloatArray:
    """The `pair_sums` of a period, with each feature's strays in a further cell."""
    columns = {each.name: each for each in baseline.columns}
    apart = {name: np.where(_strays(columns[name], x), CELLS, x) for name, x in joint.cell_of.items()}
    return pair_sums(joint.model_copy(update={"cell_of": apart}), codes, weight, CELLS + 1)


def _folding(column: Column, cell_of: Sequence[int], now: Shares) -> FloatArray:
    """The matrix that puts the strays into the cell that they joined in the audit, at most at their share then.

    More of them would change what that cell holds, which is a change in the one feature alone.
    """
    strays, matrix = _strays(column, cell_of), np.eye(CELLS, CELLS + 1)
    before, after = column.shares.array * strays, now.array @ strays
    if before.any():
        matrix[cell_of[int(np.argmax(before))], CELLS] = before.sum() / max(before.sum(), after)
    return matrix


def joint_drift(
    baseline: Baseline, joint: Joint, sums: FloatArray, now: Mapping[str, Shares], rows: int
) -> JointDrift:
    """Each pair's table against the audit's, once that is raked to the features' present shares.

    Raking keeps the audit's odds ratios, so what is left is a change in the relation itself. `now` gives each
    feature's effective rows.
    """
    columns, pairs = {each.name: each for each in baseline.columns}, list(combinations(joint.cell_of, 2))
    before = np.array([min(columns[name].shares.effective_rows for name in pair) for pair in pairs])[:, None, None]
    after = np.array([min(now[name].effective_rows for name in pair) for pair in pairs])[:, None, None]
    folds = {name: _folding(columns[name], cell_of, now[name]) for name, cell_of in joint.cell_of.items()}
    tables = np.array([folds[one] @ each @ folds[other].T for (one, other), each in zip(pairs, sums, strict=True)])
    totals = np.maximum(tables.sum(axis=(1, 2), keepdims=True), 1e-300)
    kept = totals / sums.sum(axis=(1, 2), keepdims=True)
    found, after = tables / totals, np.maximum(after * kept, 1)
    earlier = np.reshape(joint.shares, tables.shape) + 0.5 / before
    usual = earlier
    for _ in range(_RAKING_STEPS):
        for axis in (1, 2):
            usual = usual * found.sum(axis, keepdims=True) / np.maximum(usual.sum(axis, keepdims=True), 1e-300)
    # Where the mix has moved to cells that the audit hardly held, its noise is magnified.
    noise = 1 / after + usual / earlier / before
    parts = (2 * (np.sqrt(found) - np.sqrt(usual))) ** 2 / noise
    parts = np.minimum(parts, (found - usual) ** 2 / np.maximum(usual, 1e-300) / noise)
    dof = np.prod([np.count_nonzero(found.sum(axis), axis=1).clip(1) - 1 for axis in (1, 2)], axis=0)
    statistic, fewest = parts.sum(axis=(1, 2)), np.minimum(np.minimum(before, after).ravel(), BUCKETS)
    p_values = np.where(dof > 0, fdtrc(np.maximum(dof, 1), fewest, statistic / np.maximum(dof, 1)), 1.0)
    floored = [np.maximum(each, np.maximum(stability.SMALLEST_SHARE, 0.5 / after)) for each in (usual, found)]
    psi = np.sum((floored[1] - floored[0]) * np.log(floored[1] / floored[0]), axis=(1, 2))

    def shift(index: int) -> PairShift:
        names, scale = pairs[index], float(np.sum(usual[index] * noise[index]))
        is_shown = np.maximum(found[index], usual[index]) * rows * kept[index] >= MIN_CELL_ROWS
        cell = np.unravel_index(np.argmax(parts[index] * is_shown), (CELLS, CELLS))
        words = [
            _in_words(columns[name], joint.cell_of[name], int(each)) for name, each in zip(names, cell, strict=True)
        ]
        # A table that chance has left closer to the audit's than usual rules out no more than any other.
        free = int(dof[index])
        upper = scale * stability.noncentrality_upper(max(psi[index] / scale, free), free) if free else 0.0
        return PairShift(
            feature_1=names[0],
            feature_2=names[1],
            psi=psi[index],
            psi_upper=upper,
            p_value=p_values[index],
            segment=" and ".join(words),
            usual=usual[index][cell],
            found=found[index][cell],
        )

    leading = np.lexsort((-psi, p_values * len(pairs) > ERROR_BUDGET))[:_PAIRS_KEPT]
    left_out = len(baseline.features) - len(joint.cell_of)
    return JointDrift(pairs=tuple(map(shift, leading)), tested=len(pairs), left_out=left_out)


def not_stored(baseline: Baseline) -> tuple[Skipped, ...]:
    """Says so if the baseline is of format 1, which cannot show joint drift."""
    reason = "The audit is of an earlier release, which did not store how the features go together. Audit again."
    lacking = Skipped(step="joint_drift", title="Joint drift", section="drift", reason=reason)
    return (lacking,) if baseline.joint is None and baseline.features[1:] else ()


def _in_words(column: Column, cell_of: Sequence[int], cell: int) -> str:
    bins, held = column.bins, column.shares.array > 0
    members = np.flatnonzero((np.array(cell_of) == cell) & held)
    if bins.kind == "categorical":
        named = [bins.labels[each] for each in members[np.argsort(-column.shares.array[members], kind="stable")]]
        return f"{column.name} is {' or '.join([named[0], 'a rarer level'] if named[2:] else named)}"
    if not len(ranges := members[members < len(bins) - 1]):
        return f"{column.name} is {MISSING}"
    if len(ranges) == 1:
        return f"{column.name} is {bins.labels[ranges[0]]}"
    edges, is_date = (-np.inf, *bins.edges, np.inf), bins.kind == "date"
    span = ValueRange(edges[ranges[0]], edges[ranges[-1] + 1])
    return f"{column.name} is {span.words(is_date, write=date_label if is_date else number_label)}"
