"""Trees from a file's nodes, put on the model's link scale."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from xaireport.arrays import FloatArray
from xaireport.models.folding.structure import NotFoldable
from xaireport.models.trees.structure import LEAF, Ensemble, Tree, code_pairs, scaled


@dataclass
class Node:
    """A leaf with a `value`, or a split that sends left the `codes`, or else the values up to its `threshold`."""

    value: float = 0.0
    feature: int = 0
    threshold: float = np.nan
    codes: Sequence[int] | None = None
    missing_left: bool = False
    children: list["Node"] = field(default_factory=list)


def tree_of(root: Node) -> Tree:
    """Files record neither gains nor, as a rule, covers."""
    nodes, left = [root], []
    for node in nodes:
        left.append(len(nodes) if node.children else LEAF)
        nodes += node.children
    lefts = np.array(left)
    sets = [(place, np.array(node.codes, np.int64)) for place, node in enumerate(nodes) if node.codes is not None]
    return Tree(
        left=lefts,
        right=np.where(lefts == LEAF, LEAF, lefts + 1),
        feature=np.array([node.feature for node in nodes]),
        threshold=np.array([node.threshold for node in nodes]),
        missing_left=np.array([node.missing_left for node in nodes]),
        value=np.array([node.value for node in nodes]),
        cover=np.full(len(nodes), np.nan),
        gain=np.zeros(len(nodes)),
        by_set=np.array([node.codes is not None for node in nodes]),
        left_codes=code_pairs(sets),
    )


def on_scale_of(predicted: FloatArray, trees: Sequence[Tree], columns: FloatArray) -> Ensemble:
    """The trees with the factor and the constant that lead from their sum to the link-scale predictions.

    Exporters spread those two over many elements, so they are measured. The guard checks the result on other rows.
    """
    total = sum((_leaf_values(tree, columns) for tree in trees), np.zeros(len(columns)))
    if not (np.isfinite(predicted).all() and np.ptp(total) > 0):
        raise NotFoldable("The file's trees could not be set against its predictions")
    slope, intercept = np.polyfit(total, predicted, 1)
    return Ensemble(scaled(trees, slope), intercept)


def _leaf_values(tree: Tree, columns: FloatArray) -> FloatArray:
    at, width = np.zeros(len(columns), np.int64), tree.left_codes[:, 1].max(initial=0) + 2
    pairs = tree.left_codes @ [width, 1]
    while len(rows := np.flatnonzero(tree.left[at] != LEAF)):
        nodes = at[rows]
        values = columns[rows, tree.feature[nodes]]
        listed = np.isin(nodes * width + np.minimum(values, width - 1), pairs)
        left = np.where(tree.by_set[nodes], listed, values <= tree.threshold[nodes])
        at[rows] = np.where(
            np.where(np.isnan(values), tree.missing_left[nodes], left), tree.left[nodes], tree.right[nodes]
        )
    return tree.value[at]


def below(threshold: float) -> float:
    """The threshold that turns "less than" into "up to"."""
    return float(np.nextafter(threshold, -np.inf))
