"""A folded model's derived columns. The model's own steps compute them, once for each value of a feature."""

from collections.abc import Mapping
from threading import Lock

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.engines.base import BATCH_CELLS, Engine
from xaireport.models.folding.structure import Folded

_MOST_CELLS = 32_000_000
"""Of values and derived columns that are remembered, over all features."""
_lock = Lock()


class Deriver:
    """`owned` lists the derived columns of each feature. `anchor` is any row that the model takes."""

    def __init__(self, folded: Folded, plain: Engine, anchor: FloatArray) -> None:
        self.folded, self._plain, self.anchor = folded, plain, anchor
        self.owned: dict[int, list[int]] = {}
        for column, owner in enumerate(folded.owners):
            if owner is not None:
                self.owned.setdefault(plain.schema.index(owner), []).append(column)
        self._known = {j: (pd.Index([], np.float64), np.empty((0, len(own)))) for j, own in self.owned.items()}

    def __call__(self, values: Mapping[int, FloatArray]) -> dict[int, FloatArray]:
        """For some of the schema's columns: from their values to rows by derived columns."""
        with _lock:
            found = {j: self._known[j][0].get_indexer(pd.Index(each)) for j, each in values.items()}
            new = {j: pd.factorize(values[j][at < 0], use_na_sentinel=False) for j, at in found.items()}
            computed = self._computed({j: distinct for j, (_, distinct) in new.items() if len(distinct)})
            derived = {}
            for j, positions in found.items():
                keys, table = self._known[j]
                if j in computed:
                    positions[positions < 0] = len(keys) + new[j][0]
                    table = np.concatenate([table, computed[j]])
                    if table.size + len(table) <= _MOST_CELLS // len(self.owned):
                        self._known[j] = keys.append(pd.Index(new[j][1])), table
                derived[j] = table.take(positions, axis=0)
            return derived

    def of_rows(self, X: FloatArray, wanted: list[int]) -> FloatArray:
        """The wanted derived columns of whole rows."""
        derived = np.empty((len(X), len(wanted)))
        step = max(1, BATCH_CELLS // max(self.folded.width, len(wanted), X.shape[1]))
        for start in range(0, len(X), step):
            for rows, table in self._plain.tables(X[start : start + step]):
                derived[start : start + step][rows] = self.folded.derive(table, wanted)
        return derived

    def _computed(self, values: Mapping[int, FloatArray]) -> dict[int, FloatArray]:
        """No derived column reads two features, so one table serves all, each with its own values."""
        if not values:
            return {}
        rows = np.tile(self.anchor, (max(map(len, values.values())), 1))
        for j, each in values.items():
            rows[: len(each), j] = each
        derived = self.of_rows(rows, [column for j in values for column in self.owned[j]])
        parts = np.split(derived, np.cumsum([len(self.owned[j]) for j in values])[:-1], axis=1)
        return {j: part[: len(each)] for (j, each), part in zip(values.items(), parts, strict=True)}
