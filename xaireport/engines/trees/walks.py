"""Predictions and averages by walking the trees, at a cost that follows their depth and not their size."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from xaireport.arrays import BoolArray, FloatArray
from xaireport.compiled import chunks, compiled, on_threads
from xaireport.engines.base import Columns
from xaireport.engines.trees.bins import BinCodes, distinct, pooled
from xaireport.engines.trees.descent import average_by_descent
from xaireport.engines.trees.layout import CHILD, FEATURE, Nodes, TreeLayout, goes_right, tree_groups

_ROWS = 2048


def walks_cost(layout: TreeLayout) -> float:
    """Roughly the nanoseconds that one prediction takes."""
    return 1.5 * layout.steps + 1


class Walks:
    """Sums of leaves, without the intercept."""

    def __init__(self, layout: TreeLayout) -> None:
        self._layout = layout

    def predict(self, rows: BinCodes) -> FloatArray:
        return self.walked(self._layout.roots, rows, [])[:, 0]

    def hybrids(self, rows: BinCodes, changes: Sequence[tuple[Columns, BinCodes]]) -> FloatArray:
        """Rows by changes. A change gives some columns new bins: one line of them for each row, or one for all."""
        sums = self.walked(self._layout.roots, rows, changes)
        return sums[:, :1] + sums[:, 1:]

    def averages(self, rows: BinCodes, subsets: BoolArray, background: BinCodes, share: FloatArray) -> FloatArray:
        """Subsets by rows: the mean over the background when the row keeps the subset's features.

        Only trees that split both inside and outside a subset need both sets of rows. In a wide model most do not.
        """
        layout, roots = self._layout, self._layout.roots

        def predict(trees: BoolArray) -> FloatArray:
            parts = on_threads(lambda part: self.walked(roots[trees], rows[part], []), chunks(len(rows), _ROWS))
            return np.concatenate(parts)[:, 0]

        @cache
        def whole() -> FloatArray:
            return predict(np.ones(len(roots), dtype=bool))

        def mean(trees: Nodes) -> float:
            return np.sum(share * self.walked(trees, background, [])[:, 0])

        @cache
        def means() -> FloatArray:
            return np.array(on_threads(mean, roots[:, None]))

        def descended(trees: BoolArray, subset: BoolArray) -> FloatArray:
            points, point_of = distinct(rows.compress(subset, axis=1))
            others, weight = pooled(background.compress(~subset, axis=1), share)
            average = average_by_descent(layout, subset, points, others, weight)
            return np.sum(on_threads(average, tree_groups(roots[trees])), axis=0)[point_of]

        values = np.zeros((len(subsets), len(rows)))
        for sums, subset in zip(values, subsets, strict=True):
            inside, outside = layout.uses @ subset, layout.uses @ ~subset
            if (inside & outside).any():
                sums += descended(inside & outside, subset)
            if not inside.all():
                sums += means()[~inside].sum() if len(subsets) > 1 else mean(roots[~inside])
            if not outside.all():
                sums += whole() - predict(outside) if 2 * outside.sum() < len(roots) else predict(~outside)
        return values

    def walked(self, roots: Nodes, rows: BinCodes, changes: Sequence[tuple[Columns, BinCodes]]) -> FloatArray:
        """Each row's own sum, and what each change adds to it. The new bins are appended to the rows."""
        layout, features = self._layout, self._layout.features
        changed = np.array([column for columns, _ in changes for column in columns], dtype=np.int64)
        change = np.repeat(np.arange(len(changes)), [len(columns) for columns, _ in changes])
        place = np.tile(np.arange(features, dtype=np.uint32), (len(changes), 1))
        place[change, changed] = features + np.arange(len(changed))
        order = np.argsort(changed, kind="stable")
        starts = np.searchsorted(changed[order], np.arange(features + 1)).astype(np.uint32)
        if changes:
            rows = np.hstack([rows, *(np.broadcast_to(bins, (len(rows), bins.shape[1])) for _, bins in changes)])
        sums = np.zeros((len(rows), 1 + len(changes)))
        by_feature = change[order].astype(np.uint32)
        trees = (layout.splits, layout.sides, layout.value, roots)
        _walk(*trees, np.ascontiguousarray(rows), place, starts, by_feature, sums)
        return sums


@compiled
def _walk(
    splits: Nodes,
    sides: NDArray[np.uint8],
    value: FloatArray,
    roots: Nodes,
    rows: BinCodes,
    place: BinCodes,
    starts: BinCodes,
    by_feature: BinCodes,
    out: FloatArray,
) -> None:
    """All rows take one step at a time, without branches, so that their memory reads overlap.

    A changed row is walked only from the split at which it parts from the row itself. `place` says where each
    change finds each feature, and `by_feature`, cut at `starts`, lists the changes that touch a feature.
    """
    count, changes, first_leaf, one = len(rows), len(place), len(splits), np.uint64(1)
    at, walking = np.empty(count, np.uint32), np.empty(count * (changes + 1), np.uint32)
    fork_at, fork_row = np.empty(count * changes + 1, np.uint32), np.empty(count * changes + 1, np.uint32)
    fork_change, forked_in = np.empty(count * changes + 1, np.uint32), np.empty(count * changes, np.uint32)
    forked_in[:] = first_leaf
    for root in roots:
        for i in range(count):
            at[i], walking[i] = root, i
        active, forks = np.uint64(count), np.uint64(0)
        while active:
            kept = np.uint64(0)
            for i in range(active):
                row = walking[i]
                split = at[row]
                feature = splits[split, FEATURE]
                right = goes_right(splits, sides, split, rows[row, feature])
                if changes:
                    for entry in range(starts[feature], starts[feature + one]):
                        change = by_feature[entry]
                        cell = np.uint64(row * changes + change)
                        other = goes_right(splits, sides, split, rows[row, place[change, feature]])
                        parts = (other != right) & (forked_in[cell] != root)
                        forked_in[cell] = root if parts else forked_in[cell]
                        fork_at[forks] = splits[split, np.uint64(CHILD) + other]
                        fork_row[forks], fork_change[forks] = row, change
                        forks += np.uint64(parts)
                child = splits[split, np.uint64(CHILD) + right]
                at[row], walking[kept] = child, row
                kept += np.uint64(child < first_leaf)
            active = kept
        for i in range(count):
            out[i, 0] += value[at[i]]

        for fork in range(forks):
            walking[active] = fork
            active += np.uint64(fork_at[fork] < first_leaf)
        while active:
            kept = np.uint64(0)
            for i in range(active):
                item = walking[i]
                split = fork_at[item]
                row_bin = rows[fork_row[item], place[fork_change[item], splits[split, FEATURE]]]
                child = splits[split, np.uint64(CHILD) + goes_right(splits, sides, split, row_bin)]
                fork_at[item], walking[kept] = child, item
                kept += np.uint64(child < first_leaf)
            active = kept
        for fork in range(forks):
            row = fork_row[fork]
            out[row, fork_change[fork] + one] += value[fork_at[fork]] - value[at[row]]
