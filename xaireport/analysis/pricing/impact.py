"""Two models' predictions on one book: how far they differ, where, and what that adds up to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from xaireport.analysis.pricing.axes import Course, band_of
from xaireport.analysis.pricing.book import Book
from xaireport.analysis.pricing.factors import RatedModel
from xaireport.analysis.pricing.grouping import MOST_ROWS, some_levels
from xaireport.analysis.surrogates.rules import Coding
from xaireport.analysis.surrogates.surrogate import Tree
from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.analysis.uncertainty.cells import quotient
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import pool_small, quantile_positions, range_labels
from xaireport.data.columns import narrowed
from xaireport.data.credibility import groups_by_value
from xaireport.data.sample import Sample, Scored
from xaireport.errors import NotRun
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.impact import LARGE_CHANGE, Impact, Moves
from xaireport.evidence.inputs import Outcome
from xaireport.evidence.wording import MISSING, OTHER, percent
from xaireport.randomness import generator, some_rows

_UNCHANGED = 1e-9
"""Smaller changes are rounding, also beside an edge: a rise of exactly 10% is not one of more than 10%."""
_EDGES = (0.0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
_SHARES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_SEARCHED_CELLS, _SEARCHED_ROWS, _DEPTH, _SMALLEST_SEGMENT = 1_000_000, 50_000, 3, 0.02
_LEVEL_GROUPS = 10
_NEGATIVE_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class _Totals:
    """Rows, weight and the two models' weighted totals, of single rows or of cells."""

    rows: FloatArray
    weight: FloatArray
    old: FloatArray
    new: FloatArray
    rebalancing: float
    sample: Sample

    def by(self, cells: IntArray) -> "_Totals":
        rows, weight, old, new = (sum_by(cells, each, 0) for each in (self.rows, self.weight, self.old, self.new))
        return _Totals(rows, weight, old, new, self.rebalancing, self.sample)

    def table(self, **labels: object) -> pd.DataFrame:
        """The cells that have any row."""
        ratio, shown = quotient(self.new, self.old), self.sample.shown_weights(self.weight, self.rows)
        figures = {
            "rows": self.rows.astype(np.int64),
            "weight": shown,
            "incumbent": quotient(self.old, self.weight),
            "subject": quotient(self.new, self.weight),
            "change": ratio - 1,
            "rebalanced": ratio * self.rebalancing - 1,
            "amount": (self.new - self.old) * quotient(shown, self.weight),
        }
        return pd.DataFrame(labels | figures)[self.rows > 0]


def impact(
    book: Book,
    subject: Scored,
    incumbent: Scored,
    outcome: Outcome,
    seed: int = 0,
    starts: Mapping[str, FloatArray] | None = None,
    premium: FloatArray | None = None,
) -> Impact:
    """The predictions are for the rows of `book`. Numbers are cut at their `starts`, where the models have bands.

    `premium` is what each row was charged.
    """
    weight, old, new = book.sample.weight, incumbent.predicted, subject.predicted
    old_total, new_total = float(weight @ old), float(weight @ new)
    if not all(-_NEGATIVE_SHARE * (weight @ each) < weight @ np.minimum(each, 0) for each in (old, new)):
        raise NotRun("It gives changes in percent, which mean nothing where many predictions are negative.")
    totals = _Totals(np.ones(len(weight)), weight, weight * old, weight * new, old_total / new_total, book.sample)
    changes = [_change(old, new * factor) for factor in (1, totals.rebalancing)]
    tables = [_by_level(book, name, totals, (starts or {}).get(name)) for name in book.schema.names]
    shown = sorted(
        (each for _, each in tables), key=lambda each: -np.nansum(each["weight"] * each["rebalanced"] ** 2)
    )
    searched = some_rows(
        len(weight), min(len(weight), _SEARCHED_ROWS, _SEARCHED_CELLS // len(tables)), generator(seed, "impact")
    )
    charged = None
    if premium is not None and np.isfinite(changes[0]).all():
        charged = (float(premium.sum()), float(premium @ (1 + changes[0])))
    return Impact(
        model=subject.model,
        incumbent=incumbent.model,
        column=outcome.target,
        weight_word=outcome.weight_word,
        rows=len(weight),
        weight=book.sample.total_weight,
        incumbent_total=old_total,
        subject_total=new_total,
        premium=charged,
        moves=_moves(changes[0], book.sample),
        rebalanced=_moves(changes[1], book.sample),
        distribution=_distribution(changes, book.sample),
        segments=_segments(book, totals, searched),
        shown=pd.concat(shown),
        levels=pd.concat([each for each, _ in tables]),
        searched_rows=len(searched),
    )


def band_starts(models: Sequence[RatedModel]) -> dict[str, FloatArray]:
    """For each number that the models read in bands alone, the starts of the bands of all of them together."""
    found: dict[str, list[FloatArray | None]] = {}
    for rated in models:
        for factor in rated.factors:
            for name in (name for name in factor.features if not rated.schema[name].categorical):
                found.setdefault(name, []).append(Course(rated, factor, name).steps)
    return {
        name: np.unique(np.concatenate([[-np.inf], *(each[1:] for each in steps if each is not None)]))
        for name, steps in found.items()
        if all(each is not None for each in steps)
    }


def _change(old: FloatArray, new: FloatArray) -> FloatArray:
    """The change as a share of the old prediction's size; infinite from 0 to anything else."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(new == old, 0.0, (new - old) / np.abs(old))


def _moves(change: FloatArray, sample: Sample) -> Moves:
    order = np.argsort(change)
    low, median, high = change[order[quantile_positions(sample.weight[order], [0.01, 0.5, 0.99])]]
    beyond = (change > LARGE_CHANGE + _UNCHANGED, change < -LARGE_CHANGE - _UNCHANGED, np.abs(change) > _UNCHANGED)
    up, down, moved = map(sample.shown_share, beyond)
    return Moves(up=up, down=down, moved=moved, low=low, median=median, high=high)


def _distribution(changes: Sequence[FloatArray], sample: Sample) -> pd.DataFrame:
    """A band includes its end that is further from 0. The middle one is within 2% either way."""
    sizes = [f"{100 * low:g} to {percent(high, 0)}" for low, high in pairwise(_EDGES[1:])]
    sizes.append(f"over {percent(_EDGES[-1], 0)}")
    bands = [
        *(f"down {each}" for each in sizes[::-1]),
        f"within {percent(_EDGES[1], 0)}",
        *(f"up {each}" for each in sizes),
    ]
    table = pd.DataFrame({"band": bands})
    for change, names in zip(
        changes, (("weight_share", "rows"), ("rebalanced_share", "rebalanced_rows")), strict=True
    ):
        band = len(sizes) + np.sign(change).astype(np.int64) * np.searchsorted(
            np.add(_EDGES[1:], _UNCHANGED), np.abs(change)
        )
        table[names[0]] = sample.shown_shares(band, len(bands))
        table[names[1]] = np.bincount(band, minlength=len(bands))
    return table


def _by_level(
    book: Book, name: str, totals: _Totals, starts: FloatArray | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A feature's table in full, and as the document shows it. Levels of too few rows for a cell are pooled."""
    column, feature = book[name], book.schema[name]
    by_value, known = totals.by(column.position), len(column.known)
    if feature.categorical or not known:
        rare = by_value.rows[:known] < MIN_CELL_ROWS
        cell = np.where(rare, known - rare.sum(), np.cumsum(~rare) - 1)
        labels = [*map(feature.label, column.known[~rare]), OTHER]
        low = high = np.full(len(labels), np.nan)
    else:
        ends = pool_small(
            _ends(column.known, column.weights[:known], starts), np.cumsum(column.rows[:known]), MIN_CELL_ROWS
        )
        cell = np.searchsorted(ends, np.arange(known))
        low, high = column.known[np.append(0, ends[:-1] + 1)], column.known[ends]
        labels = range_labels(feature, low, high)[0]
        low, high = (each if feature.kind == "numeric" else each * np.nan for each in (low, high))
    cells = by_value.by(np.append(cell, [len(labels)] * column.has_missing).astype(np.int64))
    count = len(cells.rows)
    names = np.array([*labels, MISSING], dtype=object)[:count]
    full = cells.table(
        feature=name, level=names, **{"from": np.append(low, np.nan)[:count], "to": np.append(high, np.nan)[:count]}
    )
    if len(full) <= MOST_ROWS:
        return full, full.drop(columns=["from", "to"])
    group = groups_by_value(np.nan_to_num(quotient(cells.new, cells.old)), cells.weight, _LEVEL_GROUPS)
    members = (np.flatnonzero((group == each) & (cells.rows > 0)) for each in range(group.max() + 1))
    return full, cells.by(group).table(
        feature=name, level=[some_levels(names[each].tolist(), cells.weight[each]) for each in members]
    )


def _ends(values: FloatArray, weights: FloatArray, starts: FloatArray | None) -> IntArray:
    """The position of each cell's last value: by the models' bands, by single values, or by weight."""
    ends = np.arange(len(values))
    if starts is not None:
        ends = np.append(np.flatnonzero(np.diff(band_of(starts, values))), ends[-1])
    return ends if len(ends) < MOST_ROWS else np.union1d(quantile_positions(weights, _SHARES), ends[-1])


def _segments(book: Book, totals: _Totals, searched: IntArray) -> pd.DataFrame:
    """The leaves of a small tree of the change, in which each row counts by its old total.

    It cuts a number and never its bands, so that no rule has two conditions on one thing.
    """
    searched = searched[totals.old[searched] > 0]
    schema = book.schema
    names = [x for x in schema.names if x not in schema.sources or schema[schema.source_of(x)].categorical]
    whole = narrowed(book.sample, names)
    rows = replace(whole.take(searched), weight=totals.old[searched])
    codings = [
        Coding(each, rows.column(each.name), rows.weight, book[each.name].has_missing) for each in rows.schema
    ]
    for coding in codings:
        column = book[coding.feature.name]
        coding.whole = column.whole
        if column.whole and len(column.known) and column.rows[[0, len(column.known) - 1]].min() >= MIN_CELL_ROWS:
            coding.span = (column.known[0] - 1, column.known[-1])
    ratio = totals.new[searched] / totals.old[searched]
    # Rounding would otherwise be a reason to split, where all rows change alike.
    scored = Scored("", rows, ratio.round(9))
    tree = Tree(scored, codings, _DEPTH, max(MIN_CELL_ROWS, round(_SMALLEST_SEGMENT * len(rows))))
    leaves = totals.by(tree.leaves(whole.X))
    table = leaves.table(rule=[node.short_rule for node in tree.nodes[: len(leaves.rows)]])
    return table.sort_values("change", ascending=False, kind="stable")
