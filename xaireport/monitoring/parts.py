"""Subdivisions of a baseline's bins, which show drift that stays within one bin, such as a new level."""

from collections.abc import Sequence

import numpy as np

from xaireport.analysis.samples.drift_bins import Parts
from xaireport.arrays import IntArray
from xaireport.data.features import level_label
from xaireport.evidence.baseline import Column, Predictions
from xaireport.evidence.bins import Bins


def band_bins(fine: Bins, band_of: Sequence[int] | IntArray) -> Bins:
    """The bands of the prediction as bins, numbered from the lowest. Predictions are never missing."""
    edges = [fine.edges[index] for index in np.flatnonzero(np.diff(band_of))]
    labels = tuple(str(band + 1) for band in range(len(edges) + 1))
    return Bins(feature="Prediction", kind="numeric", labels=labels, edges=tuple(edges))


def prediction_parts(predictions: Predictions) -> Parts:
    bands = band_bins(predictions.bins, predictions.band_of)
    return Parts.of_numbers(bands, predictions.extent, predictions.mass_points)


def column_parts(column: Column) -> Parts:
    """The parts of a column's bins.

    Older baselines lack each level's share. A pooled level then held at most the share of the lightest bin.
    """
    if column.bins.kind != "categorical":
        return Parts.of_numbers(column.bins, column.extent, column.mass_points)
    levels = list(map(level_label, column.levels))
    if column.level_shares:
        return Parts.of_levels(column.bins, dict(zip(levels, column.level_shares, strict=True)))
    return Parts.of_levels(column.bins, dict.fromkeys(levels, min(column.shares.shares[:-1])), at_most=True)
