"""The likelihood's maximum by quasi-Newton steps, each of which costs far less than a new curvature."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import tabmat

from xaireport.arrays import BoolArray, FloatArray
from xaireport.compiled import chunks, on_threads

_STEPS_PER_CURVATURE, _MOST_CURVATURES = 12, 8
_TOLERANCE = 1e-10
_LONGEST_STEP = 5
_RUNAWAY = 30
"""Both are on the link scale, where it is a logarithm."""
_ROWS_PER_PRODUCT, _PARTS = 2048, 4


class DenseBlock(tabmat.DenseMatrix):
    """Dense columns whose weighted products use all cores, and add up in one order however many there are."""

    def sandwich(self, d: FloatArray, rows: Any = None, cols: Any = None) -> FloatArray:
        columns = self.toarray()
        is_whole = all(
            each is None or len(each) == size for each, size in zip((rows, cols), self.shape, strict=True)
        )
        if not is_whole or not (d >= 0).all():
            return super().sandwich(d, rows, cols)
        roots, pieces = np.sqrt(d), chunks(len(d), _ROWS_PER_PRODUCT)

        def product(part: slice) -> Any:
            weighted = (columns[piece] * roots[piece, None] for piece in pieces[part])
            return sum(each.T @ each for each in weighted)

        return reduce(np.add, on_threads(product, chunks(len(pieces), max(2, -(-len(pieces) // _PARTS)))))


@dataclass(frozen=True, eq=False)
class Ascent:
    """A log likelihood in the `kept` columns of `matrix`, less half of `prior` times each squared coefficient.

    `scores` gives each row's derivative by its link-scale prediction, and `inverse_at` the inverse of the curvature
    at some coefficients. `unit` is the spread of the outcomes if the link is the identity, and None otherwise.
    """

    matrix: tabmat.SplitMatrix
    kept: BoolArray
    prior: FloatArray
    scores: Callable[[FloatArray], FloatArray]
    inverse_at: Callable[[FloatArray], FloatArray]
    unit: float | None

    def summit(self, values: FloatArray, inverse: FloatArray) -> FloatArray | None:
        """The maximum, from these coefficients and a guess of the inverse. None if it is not found soon."""
        start = predicted = self.matrix.matvec(values)
        gradient = self._gradient(values, self.scores(predicted))
        for count in range(1, _STEPS_PER_CURVATURE * _MOST_CURVATURES):
            step = np.zeros(len(values))
            step[self.kept] = inverse @ gradient
            if np.abs(step).max() <= _TOLERANCE * (self.unit or 1):
                return values + step
            change = self.matrix.matvec(step)
            share, scores = self._share(values, step, predicted, change, float(gradient @ step[self.kept]))
            values, predicted = values + share * step, predicted + share * change
            if not (share > 0 and (self.unit or np.abs(predicted - start).max() < _RUNAWAY)):
                return None
            earlier, gradient = gradient, self._gradient(values, scores)
            if count % _STEPS_PER_CURVATURE:
                inverse = _updated(inverse, share * step[self.kept], earlier - gradient)
            else:
                inverse = self.inverse_at(values)
        return None

    def _gradient(self, values: FloatArray, scores: FloatArray) -> FloatArray:
        return (self.matrix.transpose_matvec(scores) - self.prior * values)[self.kept]

    def _share(
        self, values: FloatArray, step: FloatArray, predicted: FloatArray, change: FloatArray, slope: float
    ) -> tuple[float, FloatArray]:
        """How much of the step to take so as not to pass the top by far, or else 0; and the scores there."""
        share = 1.0 if self.unit else min(1.0, _LONGEST_STEP / np.abs(change).max())
        for _ in range(10):
            scores = self.scores(predicted + share * change)
            left = float(change @ scores - (self.prior * step) @ (values + share * step))
            if left >= -0.5 * slope:
                return share, scores
            share *= max(0.1, slope / (slope - left))
        return 0.0, scores


def _updated(inverse: FloatArray, step: FloatArray, fall: FloatArray) -> FloatArray:
    """The BFGS update of the inverse curvature, after a step over which the gradient fell by `fall`."""
    if not (bend := step @ fall) > 0:
        return inverse
    moved = inverse @ fall / bend
    other = (1 + fall @ moved) / (2 * bend) * step - moved
    return inverse + np.column_stack([step, other]) @ np.vstack([other, step])
