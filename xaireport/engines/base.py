"""The engine interface, with the answers that hold for any model."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from xaireport import budgets
from xaireport.arrays import BoolArray, FloatArray, IntArray, Scale
from xaireport.data.distinct import distinct_hybrids, distinct_rows
from xaireport.data.features import Schema
from xaireport.data.sample import Sample
from xaireport.errors import NotRun
from xaireport.models.base import Model

Columns = tuple[int, ...]
Task = Literal["permutation", "effects", "interactions", "shap", "shap_background", "shap_interactions"]

BATCH_CELLS = 4_000_000
_CALL_ROWS = 50_000
_WORTH_A_CALL = 5_000
"""From this many hybrid rows on, finding the duplicates costs less than predicting them."""


class Engine:
    """Evaluates one model on encoded rows and their hybrids. This class works for any model.

    A hybrid is a row that takes some features from one place and the rest from another. Faster engines override
    what they can answer from the model's structure, and must give the same numbers. Values are on the link scale
    unless a `scale` is passed. `name` is the model's name in the audit, and `note` says why a faster engine was not
    used, if one was tried. SHAP values from a model's structure take a source and its bands as one player, whose
    value stands in the source's column. `shap_by_library` says that `shap_tree_path` asks the model's library.
    """

    method = "plain"
    shap_by_library = False

    def __init__(self, model: Model, schema: Schema, name: str = "model", note: str | None = None) -> None:
        self.model, self.schema, self.name, self.note = model, schema, name, note

    @cached_property
    def reads(self) -> frozenset[str]:
        """The features of the schema that can move a prediction."""
        return frozenset(self.model.features or self.schema.names)

    def affordable_rows(self, task: Task) -> int:
        """The default number of rows for a task. It depends on the model and the features, never on the clock."""
        narrow = min(1.0, budgets.PLAIN_FEATURES / len(self.schema))
        share = {"permutation": narrow, "effects": narrow**0.5, "interactions": narrow**0.5}.get(task, 1.0)
        return int(budgets.PLAIN_ROWS[task] * share)

    def on_scale(self, link_values: FloatArray, scale: Scale) -> FloatArray:
        return link_values if scale == "link" else self.model.link.inverse(link_values)

    def predict(self, X: FloatArray, scale: Scale = "link") -> FloatArray:
        step = max(1, BATCH_CELLS // X.shape[1])
        predict = self.model.predict_link if scale == "link" else self.model.predict
        predicted = np.empty(len(X))
        for start in range(0, len(X), step):
            for rows, table in self.tables(X[start : start + step]):
                predicted[start : start + step][rows] = predict(table)
        return predicted

    def permuted(self, X: FloatArray, shuffles: Iterable[tuple[Columns, IntArray]]) -> Iterator[FloatArray]:
        """For each (columns, order): the predictions when row i takes those columns from row order[i]."""
        unshuffled, waiting = self.predict(X), iter(shuffles)
        # On few rows a call costs more than its rows do, so several shuffles share one.
        while batch := list(islice(waiting, max(1, min(_CALL_ROWS, BATCH_CELLS // X.shape[1]) // max(1, len(X))))):
            hybrids, count = np.empty((len(batch) * len(X), X.shape[1])), 0
            changed = np.empty((len(batch), len(X)), dtype=bool)
            for moved, (columns, order) in zip(changed, batch, strict=True):
                own = X[:, columns]
                rows = np.flatnonzero(np.any((taken := own[order]) != own, axis=1, out=moved))
                hybrid = X.take(rows, axis=0, out=hybrids[count : count + len(rows)], mode="clip")
                hybrid[:, columns], count = taken[rows], count + len(rows)
            predicted = np.tile(unshuffled, (len(batch), 1))
            predicted[changed] = self.predict(hybrids[:count])
            yield from predicted

    def ice(self, X: FloatArray, columns: Columns, points: FloatArray) -> FloatArray:
        """Rows by points: each row's prediction with `columns` set to each row of `points`."""
        rows, row_of = distinct_rows(X, self._others(columns))
        curves = np.empty((len(rows), len(points)))
        step = max(1, BATCH_CELLS // max(1, rows.size))
        for start in range(0, len(points), step):
            batch = points[start : start + step]
            # Column by column, as that is how a table is read.
            hybrid = np.tile(rows.T, len(batch)).T
            hybrid[:, columns] = np.repeat(batch, len(rows), axis=0)
            curves[:, start : start + step] = self.predict(hybrid).reshape(len(batch), len(rows)).T
        return curves[row_of]

    def partial_dependence(
        self, background: Sample, columns: Columns, points: FloatArray, scale: Scale = "link"
    ) -> FloatArray:
        """The weighted mean of `ice` over the background, taken on `scale`, at each row of `points`."""
        rows, row_of = distinct_rows(background.X, self._others(columns))
        share = np.bincount(row_of, background.weight) / background.total_weight
        step = max(1, BATCH_CELLS // len(rows))
        curves = (self.ice(rows, columns, points[i : i + step]) for i in range(0, len(points), step))
        return np.concatenate([np.einsum("i,ij->j", share, self.on_scale(each, scale)) for each in curves])

    def dependence_at_rows(self, sample: Sample, subsets: Sequence[Columns]) -> FloatArray:
        """Subsets by rows: each subset's partial dependence, uncentred, at the rows that are its background."""
        return self._means(sample.X, self._flags(subsets), sample)

    def coalition_values(self, X: FloatArray, coalitions: BoolArray, background: Sample) -> FloatArray:
        """Rows by coalitions: the mean over the background when the row keeps the coalition's features."""
        if (pairs := len(X) * len(background)) >= _WORTH_A_CALL:
            return np.ascontiguousarray(self._means(X, coalitions, background).T)
        values, step = np.empty((len(X), len(coalitions))), BATCH_CELLS // max(1, pairs * X.shape[1]) + 1
        for start in range(0, len(coalitions), step):
            hybrids, position = distinct_hybrids(X, coalitions[start : start + step], background.X)
            predicted = self.predict(hybrids)[position]
            values[:, start : start + step] = np.einsum("ijk,k->ij", predicted, background.shares)
        return values

    def shap_tree_path(self, X: FloatArray) -> tuple[FloatArray, float]:
        """SHAP values (rows by features) and their baseline, under the library's own node covers."""
        raise NotRun("Tree-path SHAP needs a tree model whose structure can be read.")

    def shap_interventional(self, X: FloatArray, background: Sample) -> tuple[FloatArray, float]:
        """Exact SHAP values and their baseline against a weighted background, from the model's structure."""
        raise NotRun("This model has no structure from which to read exact SHAP values.")

    def shap_interactions(self, X: FloatArray, background: Sample | None = None) -> tuple[FloatArray, float]:
        """SHAP interaction values (rows by features by features) and their baseline.

        Each pair's effect is halved between its two cells, so a row's cells sum to its prediction less the
        baseline. They are interventional against `background`, or tree-path without one.
        """
        raise NotRun("This model has no structure from which to read SHAP interaction values.")

    def split_statistics(self) -> tuple[FloatArray, IntArray]:
        """Each feature's total split gain and its number of splits."""
        raise NotRun("Split gains need a tree model whose structure can be read.")

    def _means(self, X: FloatArray, kept: BoolArray, background: Sample) -> FloatArray:
        """Subsets by rows: the mean over the background when the row keeps the features that the subset flags."""
        values = np.empty((len(kept), len(X)))
        for index, flags in enumerate(kept):
            columns = tuple(np.flatnonzero(flags).tolist())
            points, point_of = distinct_rows(X, columns)
            values[index] = self.partial_dependence(background, columns, points[:, columns])[point_of]
        return values

    def tables(self, X: FloatArray) -> Iterable[tuple[IntArray | slice, pd.DataFrame]]:
        """The rows as tables that the model takes, each with its rows' positions."""
        if self._all_floats:
            view = X.view()
            view.flags.writeable = False
            return [(slice(None), pd.DataFrame(view, columns=self._names, copy=False))]
        if self.model.takes_original_types:
            return self.schema.restored_parts(X)
        return [(slice(None), self.schema.decode(X))]

    def _flags(self, subsets: Sequence[Columns]) -> BoolArray:
        """Subsets by features: whether the subset holds the feature."""
        flags = np.zeros((len(subsets), len(self.schema)), dtype=bool)
        for line, columns in zip(flags, subsets, strict=True):
            line[list(columns)] = True
        return flags

    @cached_property
    def _all_floats(self) -> bool:
        return all(
            feature.kind == "numeric"
            and not types.is_integer_dtype(feature.dtype)
            and (feature.original is None or feature.original.dtype == np.dtype(np.float64))
            for feature in self.schema
        )

    @cached_property
    def _names(self) -> pd.Index:
        return pd.Index(self.schema.names)

    def _others(self, columns: Columns) -> Columns:
        """The features that the model reads, but for `columns`."""
        read = self.reads.difference(self.schema.names[j] for j in columns)
        return tuple(j for j, name in enumerate(self.schema.names) if name in read)
