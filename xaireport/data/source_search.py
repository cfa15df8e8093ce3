"""Finds the columns that are plainly bands or groups of another, for `init` to propose."""

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.derivation import Derivation, differ
from xaireport.data.features import Feature
from xaireport.data.sample import Sample
from xaireport.evidence.base import MIN_CELL_ROWS

_SCREENED_CELLS = 40_000_000
_MOST_BANDS = 50
_BY_CHANCE = 50
"""A column follows its source only if this many rows would break the rule, were the two unrelated."""


def plain_sources(sample: Sample) -> dict[str, str]:
    """For each such feature its source: the finest one, which is itself made from no other."""
    schema, columns = sample.schema, np.ascontiguousarray(sample.X.T)
    kinds = np.array([len(pd.unique(each)) for each in columns])
    few = sample.X[:: len(sample) // int(np.clip(_SCREENED_CELLS // len(schema) ** 2, 200, 5_000)) + 1]
    found: dict[str, str] = {}
    for j in sorted(range(len(schema)), key=lambda j: (-kinds[j], not schema[j].categorical)):
        if schema.names[j] in found:
            continue
        rows = few[np.argsort(few[:, j], kind="stable")]
        changes = differ(rows[1:], rows[:-1])
        possible = ~changes[~changes[:, j]].any(axis=0) & (kinds <= kinds[j]) & (kinds > 1)
        possible &= schema[j].categorical | (changes.sum(axis=0) <= _MOST_BANDS)
        for k in np.flatnonzero(possible).tolist():
            is_open = k != j and schema.names[k] not in (*found, *found.values())
            if is_open and _follows(columns[k], kinds[k], schema[j], columns[j], kinds[j]):
                found[schema.names[k]] = schema.names[j]
    return found


def _follows(column: FloatArray, kinds: int, source: Feature, origin: FloatArray, source_kinds: int) -> bool:
    rule = Derivation.learnt(source.name, origin, column)
    if differ(rule(origin), column).any():
        return False
    counts = np.bincount(pd.factorize(column, use_na_sentinel=False)[0])
    if source.categorical:
        return (len(column) - source_kinds) * (1 - float(np.sum((counts / len(column)) ** 2))) >= _BY_CHANCE
    # Bands of a number: fewer than its values, each one range of it, and not just an outlier set apart.
    return (
        len(rule.values) <= kinds < source_kinds and kinds <= _MOST_BANDS and np.sort(counts)[-2] >= MIN_CELL_ROWS
    )
