"""Draws the absent features of a row given those that it keeps, from the background rows that are most like it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr, ndtri

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.distinct import distinct_rows
from xaireport.data.sample import Sample

_ENOUGH_MATCHES = 10
"""From this many background rows that equal the row in all kept features, no others are asked."""
_MASS_POINT = 0.05
"""A number that holds this share of the weight is a state of its own, such as "no claims", and is never shifted."""
_APART = 4.0
"""The squared distance between two levels, or between a gap and a value: that of two standard deviations."""
_LEAST_RELEVANCE = 0.002
_DECISIVE = 0.2
"""A level that tells this much about a feature, beyond chance, takes that feature from rows of its own."""
_GOLDEN = (5**0.5 - 1) / 2
_BINS, _REGRESSED_LEVELS, _RIDGE = 8, 8, 1e-4


class Draws(NamedTuple):
    """Hybrid rows, each with its explained row, its donor, and its share of that row's draws.

    `is_complete` marks the explained rows whose draws are all their exact matches, so that nothing is estimated.
    """

    hybrids: FloatArray
    row: IntArray
    donor: IntArray
    share: FloatArray
    is_complete: BoolArray


class _Margin:
    """One feature's weighted distribution. A number's score is the normal quantile of its mid-rank."""

    def __init__(self, column: FloatArray, weight: FloatArray, categorical: bool) -> None:
        known = ~np.isnan(column)
        self.values, position = np.unique(column[known], return_inverse=True)
        self.is_number = not categorical and len(self.values) > 1
        shares = np.bincount(position, weight[known]) / (weight[known].sum() or 1)
        self._upper = np.cumsum(shares)
        middle = np.clip(self._upper - shares / 2, 1e-9, 1 - 1e-9)
        self._scores = ndtri(middle)
        self._flagged = self.values[np.argsort(-shares, kind="stable")[:_REGRESSED_LEVELS]]
        self._has_gaps = not known.all()
        self.classes, self.movable = np.zeros(len(column), np.int64), np.zeros(len(column), np.bool_)
        by_quantile = self.is_number and len(self.values) > _BINS
        self.classes[known] = 1 + ((middle * _BINS).astype(np.int64)[position] if by_quantile else position)
        self.movable[known] = self.is_number & (shares < _MASS_POINT)[position]

    def scores(self, column: FloatArray) -> FloatArray:
        return np.where(np.isnan(column), 0.0, np.interp(column, self.values, self._scores))

    def regressors(self, column: FloatArray) -> FloatArray:
        own = self.scores(column)[:, None] if self.is_number else column[:, None] == self._flagged
        return np.column_stack([own, np.isnan(column)] if self._has_gaps else [own]).astype(np.float64)

    def value_at(self, scores: FloatArray) -> FloatArray:
        """Always a value that the background holds, so whole numbers stay whole."""
        return self.values[np.searchsorted(self._upper[:-1], ndtr(scores))]

    def distances(self, own: FloatArray, others: FloatArray) -> FloatArray:
        gaps, other_gaps = np.isnan(own)[:, None], np.isnan(others)
        if not self.is_number:
            return _APART * ((own[:, None] != others) & ~(gaps & other_gaps))
        return (self.scores(own)[:, None] - self.scores(others)) ** 2 + _APART * (gaps != other_gaps)


class _Mates:
    """The rows of each level of one feature."""

    def __init__(self, margin: _Margin, weight: FloatArray) -> None:
        self._levels, self._order = pd.Index([np.nan, *margin.values]), np.argsort(margin.classes, kind="stable")
        self._running = np.cumsum(weight[self._order])
        self._totals = np.append(np.bincount(margin.classes, weight, len(self._levels)), 0)
        self._starts = np.cumsum(self._totals) - self._totals

    def drawn(self, levels: FloatArray, uniform: FloatArray) -> IntArray:
        """For each of the levels one of its rows, by weight; -1 if it has none."""
        own = self._levels.get_indexer(pd.Index(levels))
        at = np.searchsorted(self._running[:-1], self._starts[own] + uniform * self._totals[own])
        return np.where(self._totals[own] > 0, self._order[at], -1)


class Donors:
    """The background as a source of conditional draws.

    A row's donors are its exact matches in the kept features, or else its nearest rows, in a distance that counts
    each kept feature by how much it tells about the absent ones. What distance remains is taken out of the donors'
    numbers by a regression of normal scores, which is the conditional law of a Gaussian copula. The nearest rows
    of a rare level are mostly of other levels, so what that level decides is taken from its own rows. `predicted`
    orders the donors, so that a draw from many of them is stratified.
    """

    def __init__(self, background: Sample, predicted: FloatArray) -> None:
        rows, row_of = distinct_rows(background.X, tuple(range(background.X.shape[1])))
        count = np.bincount(row_of)
        order = np.argsort(np.bincount(row_of, predicted) / count, kind="stable")
        self.X, self._count = rows[order], count[order].astype(np.float32)
        self._weight = np.bincount(row_of, background.shares)[order].astype(np.float64)
        self._enough = min(_ENOUGH_MATCHES, np.sqrt(len(background)))
        self._nearest = round(len(rows) ** (2 / 3))
        self._margins = [
            _Margin(column, self._weight, feature.categorical)
            for column, feature in zip(self.X.T, background.schema, strict=True)
        ]
        self._tells = _dependence([each.classes for each in self._margins], self._weight, background.shares)
        # Chance alone explains a share that grows with the number of levels, and only the rest can be told.
        sizes = np.array([len(np.unique(each.classes)) for each in self._margins])
        self._decides = self._tells / np.maximum(1 - (sizes - 1) * np.sum(background.shares**2), 0.1)[:, None]
        levelled = (j for j, feature in enumerate(background.schema) if feature.categorical)
        self._mates = {j: _Mates(self._margins[j], self._weight) for j in levelled}
        blocks = self._regressors(self.X)
        self._feature_of = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        self._design = np.hstack(blocks)
        centred = self._design - self._weight @ self._design
        self._covariance = (centred.T * self._weight) @ centred
        self._movable = np.array([each.movable.any() for each in self._margins])

    def near(self, X: FloatArray) -> tuple[np.ndarray, FloatArray]:
        """For `draws`: the distances (features by rows by donors), and the rows' regressors."""
        distances = np.empty((X.shape[1], len(X), len(self.X)), np.float32)
        for j, margin in enumerate(self._margins):
            distances[j] = margin.distances(X[:, j], self.X[:, j])
        return distances, np.hstack(self._regressors(X))

    def draws(
        self, X: FloatArray, near: tuple[FloatArray, FloatArray], kept: BoolArray, most: int, start: float
    ) -> Draws:
        """At most `most` hybrids for each row. `start`, from 0 to 1, places a systematic draw by weight."""
        relevance = kept * (self._tells[:, ~kept].sum(axis=1) + _LEAST_RELEVANCE)
        distance = np.zeros(near[0].shape[1:], np.float32)
        for j in np.flatnonzero(kept):
            distance += np.float32(relevance[j]) * near[0][j]
        radius = np.partition(distance, self._nearest - 1, axis=1)[:, self._nearest - 1]
        is_matched = (distance == 0) @ self._count >= self._enough
        radius[is_matched] = 0
        row, donor = np.divmod(np.flatnonzero(distance <= radius[:, None]), len(self.X))
        share = self._weight[donor] / np.bincount(row, self._weight[donor])[row]
        is_whole = np.bincount(row) <= most
        # Each row's shares sum to 1, so one running sum serves all rows.
        picks = np.diff(np.floor(np.cumsum(share) * most + start), prepend=0)
        share = np.where(is_whole[row], share, picks / most)
        row, donor, share = row[share > 0], donor[share > 0], share[share > 0]
        hybrids = np.where(kept, X[row], self.X[donor])
        self._shift(hybrids, near[1], row, donor, kept)
        self._follow_levels(hybrids, donor, kept)
        return Draws(hybrids, row, donor, share, is_whole & is_matched)

    def _shift(self, hybrids: FloatArray, own: FloatArray, row: IntArray, donor: IntArray, kept: BoolArray) -> None:
        """Moves the donors' numbers to where they would be if the donors had the row's kept features."""
        given, moved = np.flatnonzero(kept[self._feature_of]), np.flatnonzero(self._movable & ~kept)
        if not (len(given) and len(moved)):
            return
        score_of = np.searchsorted(self._feature_of, moved)
        gram = self._covariance[np.ix_(given, given)] + _RIDGE * np.eye(len(given))
        slopes = np.linalg.solve(gram, self._covariance[np.ix_(given, score_of)])
        shifts = (own[:, given] @ slopes)[row] - (self._design[:, given] @ slopes)[donor]
        for j, score, shift in zip(moved, score_of, shifts.T, strict=True):
            free = np.flatnonzero(self._margins[j].movable[donor])
            hybrids[free, j] = self._margins[j].value_at(self._design[donor[free], score] + shift[free])

    def _follow_levels(self, hybrids: FloatArray, donor: IntArray, kept: BoolArray) -> None:
        """Where a donor has another postcode, say, the region and the density come from a row of the right one."""
        decides = self._decides * kept[:, None]
        leader, is_led = decides.argmax(axis=0), ~kept & (decides.max(axis=0) >= _DECISIVE)
        for j in self._mates.keys() & set(leader[is_led].tolist()):
            mates = self._mates[j].drawn(hybrids[:, j], (donor + 1).astype(np.float64) * _GOLDEN % 1)
            classes = self._margins[j].classes
            strangers = np.flatnonzero((mates >= 0) & (classes[mates] != classes[donor]))
            led = np.flatnonzero(is_led & (leader == j))
            hybrids[np.ix_(strangers, led)] = self.X[np.ix_(mates[strangers], led)]

    def _regressors(self, X: FloatArray) -> list[FloatArray]:
        return [margin.regressors(column) for margin, column in zip(self._margins, X.T, strict=True)]


def _dependence(classes: list[IntArray], weight: FloatArray, row_shares: FloatArray) -> FloatArray:
    """How much each feature tells about each other one: the mean square contingency beyond chance, up to 1."""
    codes = [np.unique(each, return_inverse=True)[1] for each in classes]
    sizes = np.array([each.max() + 1 for each in codes])
    columns = (np.column_stack(codes) + np.cumsum(sizes) - sizes).ravel()
    rows = np.repeat(np.arange(len(weight)), len(codes))
    roots = np.sqrt(weight[rows] / np.bincount(columns, weight[rows])[columns])
    indicators = sparse.csr_array((roots, (rows, columns)))
    cells = (indicators.T @ indicators).tocoo()
    feature_of, contingency = np.repeat(np.arange(len(codes)), sizes), np.full((len(codes), len(codes)), -1.0)
    np.add.at(contingency, (feature_of[cells.row], feature_of[cells.col]), cells.data**2)
    by_chance = np.outer(sizes - 1, sizes - 1) * np.sum(row_shares**2)
    return np.maximum(contingency - by_chance, 0) / np.maximum(sizes - 1, 1)
