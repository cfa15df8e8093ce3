"""Joins a last step to the origins of its inputs, and refuses where one of them mixes features."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.errors import listing
from xaireport.models.folding.structure import Core, Folded, NotFoldable, OwnShap, Parts, Terms, split_counts
from xaireport.models.folding.tracing import Origin
from xaireport.models.trees.structure import LEAF, Ensemble, Tree

Handing = Callable[[pd.DataFrame, Callable[[Any], Any]], Any]
"""Prepares rows as some step of the model takes them, and returns what the given function makes of that table."""


def origins_of(inputs: Sequence[str | None]) -> list[Origin]:
    """The origins of a model's own columns. None stands for one that is no feature, such as an exposure of 1."""
    return [Origin(frozenset(() if name is None else (name,))) for name in inputs]


def assembled(core: Core, parts: Parts, origins: Sequence[Origin], hand: Handing, rows: pd.DataFrame) -> Folded:
    """`parts` are the core's, on the model's scale. `hand` gives the core's inputs, and `rows` are any it takes."""
    used: Sequence[int] = range(len(core.inputs))
    if isinstance(parts, Ensemble):
        used = np.flatnonzero(split_counts(parts)).tolist()
    owners: list[str | None] = [None] * len(core.inputs)
    for column in used:
        origin = origins[core.inputs[column]]
        if len(origin.columns) > 1:
            raise NotFoldable(
                f"One transformed column may depend on {listing(sorted(origin.columns))}, as {origin.cause}"
            )
        owners[column] = min(origin.columns, default=None)
    derive = partial(_derived, hand, core)
    if constant := [column for column in used if owners[column] is None]:
        parts = _with_constants(parts, dict(zip(constant, derive(rows, constant)[0], strict=True)))
    return Folded(parts, tuple(owners), derive, core.width, core.has_gains)


def _derived(hand: Handing, core: Core, rows: pd.DataFrame, wanted: Sequence[int]) -> FloatArray:
    return hand(rows, partial(core.columns, wanted=wanted))


def _with_constants(parts: Parts, constants: Mapping[int, float]) -> Parts:
    """The same parts, which no longer read these columns."""
    if isinstance(parts, OwnShap):
        raise NotFoldable(parts.reason)
    if isinstance(parts, Ensemble):
        return Ensemble(tuple(_pruned(tree, constants) for tree in parts.trees), parts.intercept)
    intercept = parts.intercept + sum(slope * constants.get(column, 0) for column, slope in parts.slopes)
    tables = []
    for columns, table in parts.tables:
        rest = table[tuple(int(constants[each]) if each in constants else slice(None) for each in columns)]
        if rest.ndim:
            tables.append((tuple(each for each in columns if each not in constants), rest))
        else:
            intercept += float(rest)
    return Terms(intercept, tuple(each for each in parts.slopes if each[0] not in constants), tuple(tables))


def _pruned(tree: Tree, constants: Mapping[int, float]) -> Tree:
    """The tree without its splits on constant columns. Covers stay those of the branches that are replaced."""
    onward = np.arange(len(tree.left))
    for column, value in constants.items():
        nodes = np.flatnonzero((tree.left != LEAF) & (tree.feature == column))
        onward[nodes] = np.where(
            tree.goes_left(nodes, np.array([value]))[:, 0], tree.left[nodes], tree.right[nodes]
        )
    while (onward[onward] != onward).any():
        onward = onward[onward]
    kept, left, right = [0], [], []
    for node in kept:
        is_split = tree.left[own := onward[node]] != LEAF
        left.append(len(kept) if is_split else LEAF)
        right.append(len(kept) + 1 if is_split else LEAF)
        kept += [tree.left[own], tree.right[own]] if is_split else []
    number = np.full(len(onward), -1)
    number[onward[kept]] = np.arange(len(kept))
    pairs = np.column_stack([number[tree.left_codes[:, 0]], tree.left_codes[:, 1]])
    taken = {
        each.name: getattr(tree, each.name)[onward[kept]] for each in fields(Tree) if each.name != "left_codes"
    }
    taken |= {"left": np.array(left), "right": np.array(right), "cover": tree.cover[kept]}
    return Tree(**taken, left_codes=pairs[pairs[:, 0] >= 0])
