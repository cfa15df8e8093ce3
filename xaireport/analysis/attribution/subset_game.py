"""The game whose Shapley values are interventional SHAP values."""

from collections.abc import Iterator

import numpy as np

from xaireport.arrays import BoolArray, FloatArray, IntArray, Scale
from xaireport.data.sample import Sample
from xaireport.engines.base import Engine
from xaireport.errors import NotRun

_CHUNK_CELLS = 4_000_000
_STACKED_PAIRS = 4_000


class NotFinite(NotRun):
    """The link scale cannot hold some of the model's predictions."""


class SubsetGame:
    """A subset is worth the mean prediction when a row keeps those features and takes the rest from the background.

    The players are `columns`: the features that the model reads and that vary at all.
    """

    def __init__(self, engine: Engine, X: FloatArray, background: Sample, scale: Scale) -> None:
        self._engine = engine if adds_up_on(engine, scale) else _OnResponseScale(engine)
        self.X, self.background = X, background
        first = background.X[0]
        same = [((rows == first) | (np.isnan(rows) & np.isnan(first))).all(axis=0) for rows in (X, background.X)]
        read = read_columns(engine)
        varying = read[~(same[0] & same[1])[read]]
        self.columns = varying if len(varying) else read[:1]
        self.baseline = background.mean(finite_predictions(engine, background.X, scale))

    def chunks(self, subsets: int) -> Iterator[slice]:
        """Runs of rows whose hybrids with one background row fit in memory."""
        step = max(1, _CHUNK_CELLS // (subsets * self.X.shape[1]))
        if self._engine.method == "plain":
            # On so few rows, the engine can stack all subsets and predict each distinct hybrid once.
            step = min(step, max(1, _STACKED_PAIRS // len(self.background)))
        return (slice(start, start + step) for start in range(0, len(self.X), step))

    def values(self, rows: slice, subsets: BoolArray) -> FloatArray:
        """Rows by subsets, against the whole background."""
        coalitions = np.zeros((len(subsets), self.X.shape[1]), dtype=bool)
        coalitions[:, self.columns] = subsets
        return _finite(self._engine.coalition_values(self.X[rows], coalitions, self.background), self._engine)

    def hybrid_values(self, rows: slice, part: slice, kept: BoolArray) -> FloatArray:
        """Rows by background rows by subsets, where `kept` (players by those two) gives each its own subsets."""
        own, other = self.X[rows].T, self.background.X[part].T
        keep = np.zeros((len(own), *kept.shape[1:]), dtype=bool)
        keep[self.columns] = kept
        # Built feature by feature, as models are handed their input column by column.
        hybrids = np.empty((*own.shape, *kept.shape[1:]))
        hybrids[...] = other[:, None, :, None]
        np.copyto(hybrids, own[:, :, None, None], where=keep[:, None])
        predicted = self._engine.predict(hybrids.reshape(len(own), -1).T)
        return _finite(predicted, self._engine).reshape(hybrids.shape[1:])


class _OnResponseScale(Engine):
    """An engine whose every answer is on the response scale, where the model's structure is of no help."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine.model, engine.schema, engine.name)
        self._engine, self.reads = engine, engine.reads

    def predict(self, X: FloatArray, scale: Scale = "link") -> FloatArray:
        return self._engine.predict(X, "response")


def adds_up_on(engine: Engine, scale: Scale) -> bool:
    """Whether the model's parts add up on this scale, so that its structure gives the SHAP values."""
    return scale == "link" or engine.model.link.adds


def read_columns(engine: Engine) -> IntArray:
    return np.flatnonzero([name in engine.reads for name in engine.schema.names])


def finite_predictions(engine: Engine, X: FloatArray, scale: Scale) -> FloatArray:
    return _finite(engine.predict(X, scale), engine)


def _finite(predictions: FloatArray, engine: Engine) -> FloatArray:
    if not np.isfinite(predictions).all():
        raise NotFinite(
            f"Some predictions are infinite on the {engine.model.link.name} scale, as those at the very edge of "
            'its range are; scale="response" shares out the predictions themselves.'
        )
    return predictions
