"""A factor's rows in as many groups as a page has room for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from xaireport.analysis.pricing.classes import Classes
from xaireport.analysis.pricing.factors import RatedModel
from xaireport.analysis.pricing.relativities import Listed
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import range_labels
from xaireport.data.credibility import groups_by_value
from xaireport.evidence.wording import MISSING, counted, in_words

MOST_ROWS = 30
_CURVE_ROWS, _GROUPS, _MOST_LINES = 12, 10, 6


@dataclass(frozen=True, eq=False)
class Grouping:
    """`of_cell` is each row's group, and `means` turns values by row into their weighted means by group.

    `table` has each group's level, across, at, levels and weight. A chart runs along the feature at `along`.
    """

    kind: Literal["levels", "bands", "curve", "groups"]
    of_cell: IntArray
    means: sparse.csr_array
    table: pd.DataFrame
    along: int = 0


def grouping(rows: Listed, values: FloatArray, rated: RatedModel) -> Grouping:
    """Each row by itself if they are few. Else a number's neighbours are joined, and levels of similar `values`."""
    filled, axis = np.flatnonzero(rows.weights), rows.axes[0]
    if len(rows.axes) > 1:
        found = _crossed(rows) if len(filled) <= MOST_ROWS else None
    elif len(filled) <= (_CURVE_ROWS if axis.kind == "curve" else MOST_ROWS):
        labels = _runs(rows, filled[:, None].tolist(), rated)
        found = _groups(axis.kind, rows, np.arange(len(filled)), labels)
    elif axis.kind != "levels":
        known = filled[~np.isnan(rows.points[filled, 0])]
        group = _stretches(rows.weights[known], values[known])
        labels = _runs(rows, [known[group == each].tolist() for each in range(group.max() + 1)], rated)
        gaps = len(filled) - len(known)
        found = _groups(axis.kind, rows, np.append(group, [len(labels)] * gaps), labels + [MISSING] * gaps)
    else:
        found = None
    if found:
        return found
    distinct, group = np.unique(values[filled], return_inverse=True)
    group = (
        group if len(distinct) <= _CURVE_ROWS else groups_by_value(values[filled], rows.weights[filled], _GROUPS)
    )
    members = [filled[group == each] for each in range(group.max() + 1)]
    noun = "level" if len(rows.axes) == 1 else "cell"
    labels = [some_levels([rows.labels[at] for at in each], rows.weights[each], noun) for each in members]
    return _groups("groups", rows, group, labels)


def _stretches(weights: FloatArray, values: FloatArray) -> IntArray:
    """Runs of neighbours, cut half by weight and half by change, so that a thin and steep end is not lost."""
    change = np.abs(np.gradient(values))
    ruler = weights / weights.sum() + change / (change.sum() or 1)
    return groups_by_value(np.arange(len(weights), dtype=np.float64), ruler, _CURVE_ROWS)


def _runs(rows: Listed, runs: list[list[int]], rated: RatedModel) -> list[str]:
    """The name of each run of neighbouring rows."""
    axis, feature = rows.axes[0], rated.schema[rows.factor.features[0]]
    first, last = (rows.cells[[run[end] for run in runs], 0] for end in (0, -1))
    if axis.kind != "curve":
        return [
            " … ".join(dict.fromkeys((axis.labels[a], axis.labels[b]))) for a, b in zip(first, last, strict=True)
        ]
    known = ~np.isnan(axis.points[first])
    return range_labels(feature, axis.low[first[known]], axis.high[last[known]])[0] + [MISSING] * int(
        (~known).sum()
    )


def some_levels(labels: Sequence[str], weights: FloatArray, noun: str = "level") -> str:
    """The name of a group: its one or two members, or their number and the heaviest."""
    if len(labels) <= 2:
        return in_words(labels)
    return f"{counted(len(labels), noun)}, such as {labels[int(weights.argmax())]}"


def _class(axis: Classes, at: int) -> str:
    """A stretch of a curve goes by the point at which it is read."""
    return "about " * bool(axis.kind == "curve" and axis.low[at] < axis.high[at]) + axis.labels[at]


def _crossed(rows: Listed) -> Grouping | None:
    """An interaction as lines along its feature of most classes; None if the lines would be too many."""
    along = max(
        range(len(rows.axes)), key=lambda at: (len(np.unique(rows.cells[:, at])), rows.axes[at].kind != "levels")
    )
    others = [at for at in range(len(rows.axes)) if at != along]
    across = [" × ".join(_class(rows.axes[at], cell[at]) for at in others) for cell in rows.cells]
    if len(set(across)) > _MOST_LINES:
        return None
    order = np.argsort(rows.cells[:, along], kind="stable")
    labels = [_class(rows.axes[along], each) for each in rows.cells[order, along]]
    found = _groups("levels", rows, np.argsort(order), labels)
    table = found.table.assign(across=[across[each] for each in order])
    return Grouping(
        "levels" if rows.axes[along].kind == "levels" else "bands", found.of_cell, found.means, table, along
    )


def _groups(
    kind: Literal["levels", "bands", "curve", "groups"], rows: Listed, group: IntArray, labels: list[str]
) -> Grouping:
    """`group` is that of each row that has any weight."""
    filled, group = np.flatnonzero(rows.weights), group.astype(np.int64)
    weights, of_cell = np.bincount(group, rows.weights[filled]), np.zeros(len(rows.weights), dtype=np.int64)
    of_cell[filled] = group
    means = sparse.csr_array((rows.weights[filled] / weights[group], (group, filled)), (len(weights), len(of_cell)))
    at = means @ rows.points[:, 0] if kind == "curve" else np.nan
    table = pd.DataFrame({"level": labels, "across": "", "at": at, "levels": np.bincount(group), "weight": weights})
    return Grouping(kind, of_cell, means, table)
