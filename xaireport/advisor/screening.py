"""Score tests of thousands of candidate terms at once, from histograms.

A candidate is a segment times one factor. Its score is a sum over the factor's bins, and exact for a condition.
The share of its variance that the current terms leave unexplained comes from a sketch of the rows, so the
statistics are approximate: they only decide which candidates get an exact test.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from scipy.linalg import solve_triangular

from xaireport import budgets
from xaireport.advisor.grid import Choices, CutPoints
from xaireport.advisor.likelihood import DesignColumn, moments
from xaireport.advisor.terms import CandidateTerm, TermFactor
from xaireport.arrays import FloatArray
from xaireport.compiled import compiled, on_threads

LEAST_NEW_VARIANCE = 0.002
_HOPEFUL = 0.25


@compiled
def _histogram(bins: np.ndarray, rows: np.ndarray, scale: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """By bin, over `rows`: the sums of values[:, 0], of scale² values[:, 1], and of scale times the others."""
    for i in range(len(rows)):
        row, s = rows[i], scale[i]
        plain, squared, linear = values[row, 0], s * s * values[row, 1], s * values[row, 2]
        for j in range(bins.shape[1]):
            b = bins[row, j]
            sums[b, 0] += plain
            sums[b, 1] += squared
            sums[b, 2] += linear
            for k in range(3, values.shape[1]):
                # An unsigned index spares the test for a negative one, so the loop is vectorised.
                sums[b, np.uint32(k)] += s * values[row, np.uint32(k)]


class Screen:
    """Ranks candidates on one set of rows. `X` is stored by column."""

    def __init__(self, X: FloatArray, weight: FloatArray, grids: Mapping[int, CutPoints], min_share: float) -> None:
        self._X, self._share, self._grids, self._min_share = X, weight / weight.sum(), grids, min_share
        starts = np.cumsum([0, *(grid.size for grid in grids.values())])
        self._places = {j: slice(a, b) for j, a, b in zip(grids, starts, starts[1:], strict=False)}
        self._size = int(starts[-1])
        self._bins = np.empty((len(X), len(grids)), dtype=np.uint16)
        for position, grid in enumerate(grids.values()):
            self._bins[:, position] = grid.bins + starts[position]
        self._members: dict[CandidateTerm, tuple[np.ndarray, np.ndarray]] = {}
        self._derivatives: tuple[FloatArray, FloatArray] | None = None
        self._sums: dict[CandidateTerm, tuple[FloatArray, FloatArray]] = {}

    def ranked(
        self,
        segments: Sequence[CandidateTerm],
        design: DesignColumn,
        derivatives: tuple[FloatArray, FloatArray],
        price: Callable[..., FloatArray],
    ) -> Iterator[tuple[float, CandidateTerm]]:
        """The best few candidates per segment and feature, by their gain in deviance less their price."""
        if derivatives is not self._derivatives:
            # After a round without a move the model is the same, and so are these.
            self._derivatives, self._sums = derivatives, {}
            self._values = np.column_stack([self._share, derivatives[1], derivatives[0]])
            self._sketched = self._sketch(design, derivatives[1])
        sketch_X, sketch_bins, sketch_values = self._sketched
        self._members = {each: self._members.get(each) or _members(each, self._X) for each in segments}

        exact = np.zeros((len(segments), self._size, 3))
        rough = np.zeros((len(segments), self._size, sketch_values.shape[1]))

        def sum_up(i: int) -> None:
            if segments[i] in self._sums:
                exact[i], rough[i] = self._sums[segments[i]]
                return
            members = self._members[segments[i]]
            _histogram(self._bins, *members, self._values, exact[i])
            members = members if sketch_X is self._X else _members(segments[i], sketch_X)
            _histogram(sketch_bins, *members, sketch_values, rough[i])

        on_threads(sum_up, range(len(segments)))
        self._sums = dict(zip(segments, zip(exact, rough, strict=True), strict=True))
        found: list[tuple[float, CandidateTerm, TermFactor]] = []
        for j, grid in self._grids.items():
            for choices, crossed in ((grid.alone, False), (grid.crossed, True)):
                at = [
                    i for i, each in enumerate(segments) if bool(each.factors) == crossed and j not in each.features
                ]
                if at and choices.factors:
                    sums = exact[at, self._places[j]], rough[at, self._places[j]]
                    found += self._best([segments[i] for i in at], choices, *sums, price)
        return (
            (worth, segment.times(factor)) for worth, segment, factor in sorted(found, key=lambda each: -each[0])
        )

    def _sketch(self, design: DesignColumn, information: FloatArray) -> tuple[FloatArray, np.ndarray, FloatArray]:
        """The rows, bins and values of a systematic draw by information, with the design made orthonormal on it."""
        draws = np.minimum(1, budgets.ADVISOR_SKETCH_ROWS * information / information.sum())
        draws = np.ones(len(draws)) if len(draws) <= 2 * budgets.ADVISOR_SKETCH_ROWS else draws
        rows = np.flatnonzero(np.diff(np.floor(np.cumsum(draws) + 0.5), prepend=0))
        is_whole = len(rows) == len(draws)
        weights, columns = information[rows] / draws[rows], design if is_whole else design.take(rows, axis=1)
        _, matrix = moments(columns, weights, weights)
        matrix[np.diag_indices(len(matrix))] *= 1 + 1e-5
        whitened = solve_triangular(np.linalg.cholesky(matrix), columns * weights, lower=True, check_finite=False)
        values = np.ascontiguousarray(np.vstack([weights, weights, whitened]).T)
        return self._X if is_whole else self._X.T.take(rows, axis=1).T, self._bins.take(rows, axis=0), values

    def _best(
        self,
        segments: Sequence[CandidateTerm],
        choices: Choices,
        exact: FloatArray,
        rough: FloatArray,
        price: Callable[..., FloatArray],
    ) -> Iterator[tuple[float, CandidateTerm, TermFactor]]:
        """Each segment's best factors of each shape. The sums are by segment, bin and kind."""
        share = exact[:, :, 0] @ choices.support.T
        held = choices.values @ rough[:, :, 2:]
        with np.errstate(divide="ignore", invalid="ignore"):
            new = 1 - np.einsum("sck,sck->sc", held, held) / (rough[:, :, 1] @ choices.squares.T)
            gain = (exact[:, :, 2] @ choices.values.T) ** 2 / (exact[:, :, 1] @ choices.squares.T * new)
        usable = (share >= self._min_share) & (new > np.where(choices.shapes, 0.25, 1) * LEAST_NEW_VARIANCE)
        usable &= ~np.outer([bool(each.curve) for each in segments], choices.shapes > 0)
        # Of two terms that say much the same, the narrower is the easier to read.
        gain *= 1 - 0.1 * share / np.maximum(exact[:, :, 0].sum(axis=1, keepdims=True), 1e-300)
        prices = price(np.add.outer([each.complexity for each in segments], choices.complexity), choices.tiers)
        # A candidate that is not worth a coefficient of its own may still be worth a swap.
        worth = np.where(usable & (gain > _HOPEFUL * prices), gain - prices, -np.inf)
        for places in choices.by_shape:
            kind = worth[:, places]
            for _ in range(1 if segments[0].factors else 3):
                best = np.arange(len(kind)), kind.argmax(axis=1)
                for segment, value, place in zip(segments, kind[best].tolist(), places[best[1]], strict=True):
                    if value > -np.inf:
                        yield value, segment, choices.factors[place]
                kind[best] = -np.inf


def _members(segment: CandidateTerm, X: FloatArray) -> tuple[np.ndarray, np.ndarray]:
    """The rows at which a term is not 0, and its values there."""
    rows = np.flatnonzero(segment.acts(X))
    if not segment.curve:
        return rows.astype(np.uint32), np.ones(len(rows), dtype=np.float32)
    return rows.astype(np.uint32), segment.curve.at(X[:, segment.curve.feature][rows]).astype(np.float32)
