"""Hashes of groups and rows. They depend on values alone, never on row order or on how a column is stored."""

import hashlib
from collections.abc import Iterable
from functools import reduce

import numpy as np
import pandas as pd
from pandas.api import types

from xaireport.arrays import FloatArray, HashArray
from xaireport.data.features import Schema, level_codes, level_label

_FAR_FROM_ZERO = 1e5


def combine(parts: Iterable[HashArray]) -> HashArray:
    """One hash per row from several."""
    return reduce(lambda so_far, part: pd.util.hash_array(so_far * np.uint64(0x9E3779B97F4A7C15) + part), parts)


def _label_hashes(labels: Iterable[str]) -> HashArray:
    """Each label's hash, and last the one for missing."""
    return pd.util.hash_array(np.array([*labels, "\0"], dtype=object), categorize=False)


def key_hashes(column: pd.Series) -> HashArray:
    """An id's or a group's hash: 7 and 7.0 are one key."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return np.append(key_hashes(column.cat.categories.to_series()), np.uint64(0))[column.cat.codes]
    if types.is_integer_dtype(column):
        return pd.util.hash_array(column.fillna(0).to_numpy().astype(np.int64))
    if types.is_float_dtype(column):
        values = column.to_numpy(np.float64, na_value=0)
        whole = (values == np.rint(values)) & (np.abs(values) < 2**63)
        bits = np.where(whole, np.where(whole, values, 0).astype(np.int64), values.view(np.int64))
        return pd.util.hash_array(bits)
    codes, distinct = pd.factorize(column)
    return _label_hashes(map(level_label, distinct.tolist()))[codes]


def feature_hashes(schema: Schema, X: FloatArray) -> list[HashArray]:
    """Each feature's hash per row. Numbers are rounded, to digits which a trip through text keeps."""
    return [
        _label_hashes(feature.levels)[level_codes(values)] if feature.categorical else _number_hashes(values)
        for feature, values in zip(schema, X.T, strict=True)
    ]


def _number_hashes(values: FloatArray) -> HashArray:
    """A hash of each number in single precision.

    Far from zero that would merge time stamps or long codes, so there about 13 digits are kept.
    """
    with np.errstate(over="ignore"):
        single = np.where(np.isnan(values), np.inf, values + 0.0).astype(np.float32)
    bits = single.view(np.uint32).astype(np.uint64)
    if len(far := np.flatnonzero((np.abs(values) >= _FAR_FROM_ZERO) & (single != values))):
        both = np.array([values[far], single[far]], np.float64)
        precise, coarse = (both.view(np.uint64) + np.uint64(2**7)) >> np.uint64(8)
        bits[far] = np.where(precise == coarse, bits[far], precise)
    return pd.util.hash_array(bits)


def made_distinct(hashes: HashArray, *tie_breakers: FloatArray) -> HashArray:
    """Distinct hashes: equal ones are numbered in the order of the tie breakers."""
    repeated = np.flatnonzero(pd.Series(hashes).duplicated(keep=False))
    keys: list[np.ndarray] = [each[repeated].astype(np.float32) for each in tie_breakers]
    order = repeated[np.lexsort([*keys, hashes[repeated]])]
    ordered = hashes[order]
    occurrence = np.zeros(len(hashes), np.uint64)
    occurrence[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return combine([hashes, occurrence])


def frame_digest(frame: pd.DataFrame) -> str:
    """The SHA-256 of a table that has no file: of its column names and its cells' hashes, in order."""
    digest = hashlib.sha256()
    for name, column in frame.items():
        digest.update(f"{name}\0".encode())
        digest.update(pd.util.hash_pandas_object(column, index=False).to_numpy().astype("<u8").tobytes())
    return digest.hexdigest()
