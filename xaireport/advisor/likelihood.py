"""A GLM's likelihood on one set of rows: its slope and curvature, and Newton's method on a design."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xaireport.arrays import FloatArray
from xaireport.compiled import chunks, on_threads
from xaireport.data.family import Link
from xaireport.data.sample import Sample

DesignColumn = NDArray[np.float32]
"""Columns are centred and scaled, and single precision halves the search's time. The final fit is in double."""

_CHUNK = 8192
_RIDGE = 1e-6
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A GLM's deviance on `rows`, as a function of the link-scale prediction `eta`, to which `offset` is added."""

    rows: Sample
    link: Link
    offset: FloatArray

    def mean(self, eta: FloatArray) -> FloatArray:
        with np.errstate(over="ignore"):
            mean = self.link.inverse(eta + self.offset)
        # A far outlier can take a probability to exactly 0 or 1, where one row would rule the deviance.
        return np.clip(mean, _TINY, 1 - _TINY) if self.link.name == "logit" else mean

    def deviances(self, eta: FloatArray) -> FloatArray:
        return self.rows.weight * self.rows.family.unit_deviance(self.rows.y, self.mean(eta))

    def deviance(self, eta: FloatArray) -> float:
        return float(self.deviances(eta).sum())

    def derivatives(self, eta: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each row's score and expected information, for a change in its link-scale prediction."""
        mean = self.mean(eta)
        factor, information = self.rows.family.newton_weights(self.link, mean, self.rows.weight)
        return factor * (self.rows.y - mean), information

    def dispersion(self, score: FloatArray, information: FloatArray) -> float:
        """The variance of a score per unit of its information, allowing for groups and for overdispersion."""
        return float(np.sum(np.bincount(self.rows.group_codes, score) ** 2) / information.sum())


def predictor(design: DesignColumn, coefficients: FloatArray) -> FloatArray:
    return (coefficients.astype(np.float32) @ design).astype(np.float64)


def moments(
    columns: Sequence[DesignColumn] | DesignColumn, score: FloatArray, information: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The columns' score vector and information matrix, summed in fixed chunks."""
    unit = information.mean()
    root = np.sqrt(np.maximum(information / unit, _TINY))
    roots, residuals = root.astype(np.float32), (score / unit / root).astype(np.float32)
    size = len(columns)

    def products(chunk: slice) -> FloatArray:
        block = np.empty((size + 1, len(roots[chunk])), dtype=np.float32)
        for row, column in zip(block, columns, strict=False):
            np.multiply(column[chunk], roots[chunk], out=row)
        block[size] = residuals[chunk]
        return (block @ block.T).astype(np.float64)

    total = sum(on_threads(products, chunks(len(score), _CHUNK)), np.zeros((size + 1, size + 1)))
    matrix = total[:size, :size] * unit
    # The ridge damps steps along aliased columns; it does not move the optimum.
    matrix[np.diag_indices(size)] += _RIDGE * np.diag(matrix) + _TINY * unit * len(score)
    return total[size, :size] * unit, matrix


def newton(
    likelihood: Likelihood,
    design: DesignColumn,
    start: FloatArray,
    information: FloatArray,
    prior: FloatArray,
    tolerance: float,
) -> FloatArray:
    """The coefficients that minimise the deviance plus their squares times `prior`, to within `tolerance`.

    `information` is an estimate of the information matrix with the prior in it, renewed when progress is slow.
    """
    coefficients, eta = start, predictor(design, start)
    loss, promised = likelihood.deviance(eta) + prior @ start**2, np.inf
    for _ in range(50):
        score, weights = likelihood.derivatives(eta)
        unit = weights.mean()
        gradient = (design @ (score / unit).astype(np.float32)).astype(np.float64) * unit - prior * coefficients
        step = np.linalg.solve(information, gradient)
        if step @ gradient > max(promised / 8, tolerance):
            information = moments(design, score, weights)[1] + np.diag(prior)
            step = np.linalg.solve(information, gradient)
        if (promised := step @ gradient) <= tolerance:
            return coefficients + step
        change = predictor(design, step)
        for length in 0.5 ** np.arange(12):
            moved = coefficients + length * step
            if (trial := likelihood.deviance(eta + length * change) + prior @ moved**2) < loss:
                coefficients, eta, loss = moved, eta + length * change, trial
                break
        else:
            break
    return coefficients
