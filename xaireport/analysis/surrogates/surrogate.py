"""A regression tree on a model's predictions, which splits levels into sets and gives missing a side.

scikit-learn's trees would need the levels as dummies, and then spend a depth of four on one feature's levels.
"""

import math
from dataclasses import dataclass

import numpy as np

from xaireport.analysis.surrogates.rules import Coding, SplitCondition, rule_text
from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.sample import Scored
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.surrogate import Node, Surrogate

_ROUNDING = 1e-12


@dataclass(frozen=True)
class _Split:
    """`left` holds the codes of `column` that go left."""

    column: int
    left: BoolArray
    gain: float


class Tree:
    """Grows by the largest fall in weighted squared error, into leaves of at least `min_rows` rows."""

    def __init__(self, scored: Scored, codings: list[Coding], depth: int, min_rows: int = MIN_CELL_ROWS) -> None:
        sample, self.min_rows = scored.sample, min_rows
        self.codings, self.depth, self.total_weight = codings, depth, sample.total_weight
        self.codes = [coding.codes(sample.X[:, j]) for j, coding in enumerate(codings)]
        self.weight, self.mean = sample.weight, sample.mean(scored.predicted)
        self.weighted = sample.weight * (scored.predicted - self.mean)
        spread = _spread(scored)
        self.least_gain = _ROUNDING * spread * sample.total_weight if spread else math.inf
        self.nodes: list[Node] = []
        self.splits: dict[int, _Split] = {}
        self._grow(np.arange(len(sample)), ())

    def _grow(self, rows: IntArray, path: tuple[SplitCondition, ...]) -> int:
        weight, weighted = self.weight[rows], self.weighted[rows]
        position = len(self.nodes)
        node = Node(
            feature=path[-1].coding.feature.name if path else "",
            condition=path[-1].branch_text(path[:-1]) if path else "",
            rule=rule_text(path),
            short_rule=rule_text(path, short=True),
            depth=len(path),
            prediction=self.mean + weighted.sum() / weight.sum(),
            weight_share=weight.sum() / self.total_weight,
        )
        self.nodes.append(node)
        if len(path) == self.depth:
            return position
        splits = (self._best_split(j, codes[rows], weight, weighted) for j, codes in enumerate(self.codes))
        split = max(filter(None, splits), key=lambda each: each.gain, default=None)
        if split and split.gain > self.least_gain:
            self.splits[position] = split
            coding, goes_left = self.codings[split.column], split.left[self.codes[split.column][rows]]
            children = (
                self._grow(rows[goes_left], (*path, SplitCondition(coding, split.left))),
                self._grow(rows[~goes_left], (*path, SplitCondition(coding, ~split.left))),
            )
            self.nodes[position] = node.model_copy(update={"children": children})
        return position

    def _best_split(self, column: int, codes: IntArray, weight: FloatArray, weighted: FloatArray) -> _Split | None:
        coding, codes = self.codings[column], codes.astype(np.intp)
        sums = np.array([np.bincount(codes, values, coding.size) for values in (None, weight, weighted)])
        present = np.flatnonzero(sums[0])
        if coding.feature.categorical:
            # For squared error, the best set of levels is a run of them in the order of their means.
            orders = [present[np.argsort(sums[2, present] / sums[1, present], kind="stable")]]
        else:
            orders = [present, np.roll(present, 1)] if sums[0, -1] else [present]
        best = None
        for order in orders if len(present) > 1 else ():
            left = np.cumsum(sums[:, order], axis=1)[:, :-1]
            right = np.cumsum(sums[:, order[::-1]], axis=1)[:, -2::-1]
            gains = (left[2] / left[1] - right[2] / right[1]) ** 2 * left[1] * right[1] / (left[1] + right[1])
            gains[np.minimum(left[0], right[0]) < self.min_rows] = 0
            cut = int(gains.argmax())
            if best is None or gains[cut] > best.gain:
                side = coding.side(order[: cut + 1], present, heavier=left[1, cut] >= right[1, cut])
                best = _Split(column, side, float(gains[cut]))
        return best

    def predict(self, X: FloatArray) -> FloatArray:
        return np.array([node.prediction for node in self.nodes])[self.leaves(X)]

    def leaves(self, X: FloatArray) -> IntArray:
        """Each row's place among the nodes."""
        used = {split.column for split in self.splits.values()}
        codes = {column: self.codings[column].codes(X[:, column]) for column in used}
        leaves, members = np.empty(len(X), np.int64), {0: np.arange(len(X))}
        for position, node in enumerate(self.nodes):
            rows = members.pop(position)
            if split := self.splits.get(position):
                goes_left = split.left[codes[split.column][rows]]
                members.update(zip(node.children, (rows[goes_left], rows[~goes_left]), strict=True))
            else:
                leaves[rows] = position
        return leaves

    def r2(self, scored: Scored) -> float:
        spread = _spread(scored)
        error = scored.sample.mean((scored.predicted - self.predict(scored.sample.X)) ** 2)
        return 1 - error / spread if spread else math.nan


def _spread(scored: Scored) -> float:
    """The weighted variance of the predictions; 0 if it is only rounding noise."""
    mean = scored.sample.mean(scored.predicted)
    variance = scored.sample.mean((scored.predicted - mean) ** 2)
    return variance if variance > (_ROUNDING * mean) ** 2 else 0.0


def surrogate(
    fitted_on: Scored, held_out: Scored | None = None, depth: int = 4, unit: str = "Prediction"
) -> Surrogate:
    """The tree of this depth that imitates the response-scale predictions. It needs no model and no outcomes.

    Each R² is against that sample's own mean prediction. The search is greedy, so a better tree may exist.
    """
    scored = [fitted_on, held_out] if held_out else [fitted_on]
    schema = scored[-1].sample.schema
    X, weight = fitted_on.sample.X, fitted_on.sample.weight
    has_missing = np.any([np.isnan(each.sample.X).any(axis=0) for each in scored], axis=0).tolist()
    codings = [Coding(feature, X[:, j], weight, has_missing[j]) for j, feature in enumerate(schema)]
    tree = Tree(fitted_on, codings, depth)
    gains = dict.fromkeys(schema.names, 0.0)
    for split in tree.splits.values():
        gains[schema.names[split.column]] += split.gain
    return Surrogate(
        model=fitted_on.model,
        depth=depth,
        rows=len(fitted_on.sample),
        unit=unit,
        nodes=tuple(tree.nodes),
        r2={each.sample.name: tree.r2(each) for each in scored},
        gains=gains,
    )
