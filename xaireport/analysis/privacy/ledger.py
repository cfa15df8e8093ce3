"""Pools each table of outcomes until it meets the privacy rule against all tables stored before it.

`disclosure` states the rule, and what a "figure" is: the total outcome of a set of rows.
"""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import compress

import numpy as np
import pandas as pd

from xaireport.analysis.privacy.disclosure import DisclosureRule
from xaireport.analysis.privacy.row_sets import EVENTS, NON_EVENTS, ROWS, Index, RowSets
from xaireport.analysis.uncertainty.cells import CellSums, cell_statistics, quotient
from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.errors import TooLittleData
from xaireport.evidence.base import MIN_DIFFERENCE, Record, Result

_NAMED_CELLS = 3


class Ledger:
    """The figures of one version so far. Earlier tables keep their cells, and later ones are pooled to fit.

    The totals of `samples` are shown whatever they hold; without any, those of the first table are.
    """

    def __init__(self, *samples: CellSums) -> None:
        self._book: tuple[DisclosureRule, Index] | None = None
        self._pooled: dict[bytes, IntArray] = {}
        self._means: list[FloatArray] = [np.zeros(0)]
        if samples:
            self._open(samples)

    def pool(self, sums: CellSums, ordered: bool = True) -> IntArray:
        """Enters a table, and returns the shown cell that each of its cells becomes part of.

        `ordered` cells join their neighbours, and others are pooled among themselves first. A table that was
        entered before is pooled as it was then. Raises TooLittleData if not even its total can be shown.
        """
        key = sha256(sums.counts.tobytes() + sums.totals[1].tobytes() + bytes([ordered])).digest()
        if key not in self._pooled:
            order = np.flatnonzero(sums.rows) if ordered else self._thin_last(sums)
            running = RowSets.up_to_each_cut(sums, order)
            if (cuts := self._cuts(sums, running)) is None:
                raise TooLittleData("Its total would give away the outcomes of one or two rows.")
            self._enter(sums, running[cuts])
            self._pooled[key] = _numbered(sums.rows, order, cuts)
        return self._pooled[key].copy()

    def shown_cells(self, sums: CellSums, labels: Sequence[str], ordered: bool = True) -> pd.DataFrame:
        """`cell_statistics` with labels, pooled so that they may be stored and shown."""
        into = self.pool(sums, ordered)
        table = cell_statistics(sums.merged(into))
        table.insert(0, "label", pd.array(pooled_labels(labels, sums.rows, into, ordered), dtype="str"))
        return table

    def admits(self, sums: CellSums) -> bool:
        """Enters a table if it can be shown without any pooling, and says whether it can."""
        running = RowSets.up_to_each_cut(sums, np.flatnonzero(sums.rows))
        cuts = self._cuts(sums, running)
        if fits := cuts is not None and len(cuts) == len(running):
            self._enter(sums, running)
        return fits

    def require(self, *results: Result) -> None:
        """Raises RuntimeError if a result holds an "observed" mean that was never entered."""
        for result in results:
            if not all(map(self._has_entered, _observed_in(result))):
                raise RuntimeError(f'"{result.stored_as}" holds outcomes of cells that did not pass the ledger.')

    def _has_entered(self, means: FloatArray) -> bool:
        self._means = [known := np.sort(np.concatenate(self._means), kind="stable")]
        means, noise = means[np.isfinite(means)], 1e-9 * np.abs(known).max(initial=0)
        return bool(np.all(np.searchsorted(known, means - noise) < np.searchsorted(known, means + noise, "right")))

    def _open(self, samples: Sequence[CellSums]) -> tuple[DisclosureRule, Index]:
        """The rule and the index, which the first samples or the first table decide."""
        if self._book is None:
            wholes = [each.whole() for each in samples]
            book = sum(wholes[1:], wholes[0])
            rule = DisclosureRule(book)
            only_counted = np.array_equal(book.by_bucket[1], book.counts[EVENTS]) and rule.common != EVENTS
            kinds = [ROWS] + [EVENTS] * (not only_counted) + [NON_EVENTS] * (rule.common is not None)
            self._book = rule, Index(kinds, MIN_DIFFERENCE)
            for whole in (*wholes, book):
                running = RowSets.up_to_each_cut(whole, np.arange(1))
                self._book[1].add(running)
                self._means.append(quotient(whole.totals[1], whole.totals[0]))
        return self._book

    def _enter(self, sums: CellSums, running: RowSets) -> None:
        cells = running[1:] - running[:-1]
        figures = RowSets.joined(cells, running[2:])
        self._open([sums])[1].add(figures[~self._compare(sums, figures)[0]])
        self._means.append(cells.totals[:, EVENTS] / cells.totals[:, ROWS])

    def _thin_last(self, sums: CellSums) -> IntArray:
        """The cells that are not empty. Those that cannot stand alone come last, after the smallest that can."""
        filled = np.flatnonzero(sums.rows)
        running = RowSets.up_to_each_cut(sums, filled)
        cells = running[1:] - running[:-1]
        place = np.where(self._open([sums])[0].allows(cells.sizes, cells.totals), 0, 2)
        if place.any() and not place.all():
            place[np.argmin(np.where(place == 0, sums.rows[filled], np.inf))] = 1
        return filled[np.argsort(place, kind="stable")]

    def _cuts(self, sums: CellSums, running: RowSets) -> IntArray | None:
        """The positions in `running` between which cells can be shown, or None if the total cannot be."""
        rule, whole = self._open([sums])[0], running[-1:]
        sizes, totals = running.sizes, running.totals
        known, clashing = self._compare(sums, whole)
        if clashing[0] or not (known[0] or rule.allows(sizes[-1:], totals[-1:])[0]):
            return None
        usable = rule.allows(sizes[-1] - sizes, totals[-1] - totals) & ~self._clashes(sums, running, whole)
        while True:
            cuts = _first_fit(rule, sizes, totals, usable)
            clashing = self._clashes(sums, running[cuts[1:]] - running[cuts[:-1]], whole)
            if len(cuts) == 2 or not clashing.any():
                return cuts
            usable[cuts[np.minimum(np.flatnonzero(clashing) + 1, len(cuts) - 2)]] = False

    def _clashes(self, sums: CellSums, sets: RowSets, whole: RowSets) -> BoolArray:
        """Whether each set, or what it leaves of the whole, is too close to an earlier figure."""
        clashing = self._compare(sums, RowSets.joined(sets, whole - sets))[1]
        return clashing[: len(sets)] | clashing[len(sets) :]

    def _compare(self, sums: CellSums, sets: RowSets) -> tuple[BoolArray, BoolArray]:
        """Whether each set is an earlier figure, and whether it is a new one that is too close to one."""
        rule, index = self._open([sums])
        own, other = index.neighbours(sets)
        sizes, totals = sets.sizes[own] - index.sizes[other], sets.totals[own] - index.sets.totals[other]
        # The sizes alone clear most pairs.
        close = rule.broken_by(np.abs(sizes), sizes, totals) | (np.abs(totals) <= rule.noise).all(axis=1)
        own, other, sizes, totals = own[close], other[close], sizes[close], totals[close]
        apart = np.abs(sets.counts[own] - index.sets.counts[other]).sum(axis=2)
        known, clashing = np.zeros((2, len(sets)), dtype=bool)
        known[own[~apart.any(axis=1) & (np.abs(totals) <= rule.noise).all(axis=1)]] = True
        clashing[own[rule.broken_by(apart, sizes, totals)]] = True
        return known, clashing & ~known


def _first_fit(rule: DisclosureRule, sizes: IntArray, totals: FloatArray, usable: BoolArray) -> IntArray:
    """Cuts among the `usable` ones, each as early as the rule lets a cell end, from running sizes and totals."""
    last = len(sizes) - 1
    alone = rule.allows(np.diff(sizes, axis=0), np.diff(totals, axis=0))
    cuts = [0]
    while (start := cuts[-1]) < last:
        if alone[start] and usable[start + 1]:
            cuts.append(start + 1)
        else:
            allowed = rule.allows(sizes[start:] - sizes[start], totals[start:] - totals[start])
            ends = np.flatnonzero(usable[start:] & allowed)
            cuts.append(start + int(ends[0]) if len(ends) else last)
    return np.array(cuts)


def _numbered(rows: IntArray, order: IntArray, cuts: IntArray) -> IntArray:
    """Each cell's pool, where pools stand in the order of their largest cells. An empty cell joins a neighbour."""
    leaders = [members[np.argmax(rows[members])] for members in np.split(order, cuts[1:-1])]
    into = np.zeros(len(rows), dtype=np.int64)
    into[order] = np.repeat(np.argsort(np.argsort(leaders)), np.diff(cuts))
    filled = np.sort(order)
    return into[filled[np.minimum(np.searchsorted(filled, np.arange(len(rows))), len(filled) - 1)]]


def pooled_labels(labels: Sequence[str], rows: IntArray, into: IntArray, ordered: bool) -> list[str]:
    """The labels of the shown cells, given the labels and rows of the cells that `Ledger.pool` put `into` them."""
    pooled = []
    for cell in range(into.max() + 1):
        names = list(compress(labels, (into == cell) & (rows > 0)))
        if len(names) > _NAMED_CELLS:
            names = [names[0], "…", names[-1]] if ordered else [f"{len(names)} small cells"]
        pooled.append(", ".join(names))
    return pooled


def _observed_in(value: object) -> Iterator[FloatArray]:
    """The values of every field and column called "observed", at any depth."""
    if isinstance(value, Record | pd.DataFrame):
        for name, part in value if isinstance(value, Record) else value.filter(["observed"]).items():
            yield from [np.array(part, dtype=float).ravel()] if name == "observed" else _observed_in(part)
    elif isinstance(value, dict):
        yield from _observed_in(tuple(value.values()))
    elif isinstance(value, tuple) and value and not isinstance(value[0], float | int | str):
        for part in value:
            yield from _observed_in(part)
