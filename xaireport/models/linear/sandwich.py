"""Cluster-robust covariances: groups of rows are independent, whatever happens within each."""

from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import tabmat
from scipy import sparse

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.compiled import chunks, on_threads

# With few groups the sandwich is too small, so they are left out in turn unless there are very many coefficients.
_FEW_GROUPS, _MOST_JACKKNIFED = 40, 300
_FEWEST_GROUPS = 2.5
_GROUPS_AT_ONCE = 30_000


@dataclass(frozen=True, eq=False)
class GroupedRows:
    """A fit's rows. Row i is in group `group[i]`, and has row `row_of[i]` of the design `matrix`.

    `score` and `curvature` are each row's first and, negated, second derivative of the log-likelihood by its
    link-scale prediction, and `information` is the curvature's expected value. `prior` is the precision of each
    column's prior, and `kept` marks the estimated columns.
    """

    matrix: tabmat.SplitMatrix
    row_of: IntArray
    group: IntArray
    score: FloatArray
    curvature: FloatArray
    information: FloatArray
    prior: FloatArray
    kept: BoolArray

    @property
    def count(self) -> int:
        return int(self.group.max()) + 1

    @property
    def jackknifed(self) -> bool:
        return self.count <= _FEW_GROUPS and int(self.kept.sum()) <= _MOST_JACKKNIFED

    def covariance(self) -> FloatArray:
        """Of the kept columns: the usual sandwich with its small-sample factor (CR1), or the jackknife (CR3)."""
        kept, groups, rows = np.ix_(self.kept, self.kept), self.count, len(self.group)
        curvatures = self._by_group(self.curvature)
        hessian = (self.matrix.sandwich(curvatures.sum(axis=0)) + np.diag(self.prior))[kept]
        size = np.sqrt(np.abs(np.diag(hessian)))
        balance, scores = np.outer(size, size), self._by_group(self.score)
        if self.jackknifed:
            steps = np.array(
                [
                    np.linalg.pinv((hessian - self.matrix.sandwich(curvature.toarray())[kept]) / balance, 1e-10)
                    @ (self.matrix.transpose_matvec(score.toarray())[self.kept] / size)
                    for curvature, score in zip(curvatures, scores, strict=True)
                ]
            )
            return steps.T @ steps / balance * (groups - 1) / groups
        meat = reduce(
            np.add,
            on_threads(partial(_meat, scores, self._blocks()), chunks(groups, max(_GROUPS_AT_ONCE, groups // 16))),
        )
        bread = np.linalg.inv(hessian / balance + 1e-14 * np.eye(len(size))) / balance
        return bread @ meat[kept] @ bread * groups / max(1, groups - 1) * (rows - 1) / (rows - len(size))

    def degrees_of_freedom(self) -> FloatArray:
        """For each column, one less than the effective number of groups that it rests on; NaN below three or so.

        A level that a few groups hold is known only as well as those few tell, however many others there are.
        """
        information, effective = self._by_group(self.information), np.zeros(len(self.kept))
        for places, block in self._blocks():
            if sparse.issparse(block):
                parts = information @ block.power(2)
                effective[places] = parts.sum(axis=0) ** 2 / parts.power(2).sum(axis=0)
            else:
                for place, column in zip(places, block.T, strict=True):
                    parts = information @ column**2
                    effective[place] = parts.sum() ** 2 / (parts @ parts)
        return np.where(effective >= _FEWEST_GROUPS, effective - 1, np.nan)

    def _by_group(self, values: FloatArray) -> sparse.csr_array:
        """Groups by rows of the design."""
        return sparse.csr_array((values, (self.group, self.row_of)), shape=(self.count, self.matrix.shape[0]))

    def _blocks(self) -> list[tuple[IntArray, Any]]:
        """The design's columns in dense and sparse blocks, each with its places."""
        return [
            (places, block.toarray() if isinstance(block, tabmat.DenseMatrix) else sparse.csr_array(block.tocsr()))
            for places, block in zip(self.matrix.indices, self.matrix.matrices, strict=True)
        ]


def _meat(scores: sparse.csr_array, blocks: list[tuple[IntArray, Any]], groups: slice) -> FloatArray:
    """The products of these groups' scores, for each pair of columns."""
    own, width = scores[groups], sum(len(places) for places, _ in blocks)
    # Column by column, as SciPy would first copy all of a dense block into rows.
    sums = [
        (places, own @ block if sparse.issparse(block) else np.array([own @ column for column in block.T]).T)
        for places, block in blocks
    ]
    meat = np.zeros((width, width))
    for places, left in sums:
        for others, right in sums:
            product = left.T @ right
            meat[np.ix_(places, others)] = product.toarray() if sparse.issparse(product) else product
    return meat
