"""The conditions of a surrogate tree: a feature's values as a few codes, and sets of codes in the user's words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.binning import distinct_values, heaviest, quantile_positions
from xaireport.data.conditions import ValueRange, any_of, are_whole, shortest_between
from xaireport.data.features import Feature
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.wording import MISSING

_MOST_CUTS, _MOST_LEVELS = 2_000, 250
_BRANCH_CHARACTERS, _TABLE_CHARACTERS = 16, 70


class Coding:
    """The last code is for missing, which a rule mentions only if the feature `has_missing`.

    For numbers, code i ends at `cuts[i]`, `whole` says that all are whole, and `span` closes the outer ranges. For
    levels, each of `named` has a code, and the last code but one pools the rare ones, which a rule never names.
    """

    def __init__(self, feature: Feature, column: FloatArray, weight: FloatArray, has_missing: bool) -> None:
        """Every gap between two values is a possible cut; past `_MOST_CUTS`, those at weighted quantiles."""
        values, weights, rows = distinct_values(column, weight)
        self.feature, self.has_missing, self.whole = feature, has_missing, are_whole(values)
        self.span = (-math.inf, math.inf)
        self.cuts, self.named = np.empty(0), np.empty(0, np.int64)
        if feature.categorical:
            self.named = values[heaviest(weights, _MOST_LEVELS, rows >= MIN_CELL_ROWS)].astype(np.int64)
        else:
            gaps = np.arange(len(values) - 1)
            if len(gaps) > _MOST_CUTS:
                ends = quantile_positions(weights, np.linspace(0, 1, _MOST_CUTS + 2)[1:-1])
                gaps = np.intersect1d(gaps, np.append(ends, ends - 1))
            self.cuts = shortest_between(values[gaps], values[gaps + 1])
        self.size = len(self.cuts) + len(self.named) + 2

    def codes(self, column: FloatArray) -> IntArray:
        positions, values = pd.factorize(column)
        if self.feature.categorical:
            by_level = np.full(len(self.feature.levels), len(self.named))
            by_level[self.named] = np.arange(len(self.named))
            codes = by_level[values.astype(np.intp)]
        else:
            codes = np.searchsorted(self.cuts, values)
        return np.append(codes, self.size - 1).astype(np.int16)[positions]

    def side(self, chosen: IntArray, present: IntArray, heavier: bool) -> BoolArray:
        """Which of all codes go with those `chosen` from the ones `present` in a node.

        Numbers go by the threshold. Levels, and missing, that the node lacks go to the heavier side.
        """
        side = np.full(self.size, heavier)
        if not self.feature.categorical:
            known = chosen[chosen < self.size - 1]
            takes_all = len(known) == np.sum(present < self.size - 1)
            side[:-1] = takes_all or np.arange(self.size - 1) <= known.max(initial=-1)
        side[present] = False
        side[chosen] = True
        return side


@dataclass(frozen=True, eq=False)
class SplitCondition:
    coding: Coding
    allowed: BoolArray

    def options(self, earlier: Sequence["SplitCondition"], room: float) -> tuple[list[str], bool]:
        """The alternatives that this and the `earlier` conditions leave, and whether they are negated.

        A list of levels is cut to about `room` characters.
        """
        if self.coding.feature.categorical:
            return _level_options(self.coding, self._left_by(earlier), room)
        return _range_options(self.coding, self._left_by(earlier)), False

    def branch_text(self, earlier: Sequence["SplitCondition"]) -> str:
        """The shortest text for a drawn tree, where the earlier thresholds stand on the branches before."""
        left = self._left_by(earlier)
        if self.coding.feature.categorical or not left[:-1].any():
            return f"is {any_of(*self.options(earlier, _BRANCH_CHARACTERS))}"
        return any_of(_range_options(self.coding, np.append(self.allowed[:-1], left[-1])))

    def _left_by(self, earlier: Sequence["SplitCondition"]) -> BoolArray:
        return np.logical_and.reduce([each.allowed for each in (*earlier, self) if each.coding is self.coding])


def rule_text(path: Sequence[SplitCondition], short: bool = False) -> str:
    """A path's conditions, one for each feature, in the order in which the features first appear."""
    last = {each.coding.feature.name: each for each in path}
    room, parts = _TABLE_CHARACTERS if short else math.inf, []
    for name, each in last.items():
        options, negated = each.options(path, room)
        text = f"{name} is {any_of(options, negated)}"
        parts.append(f"({text})" if len(options) > 1 and len(last) > 1 else text)
    return " and ".join(parts) or "All rows"


def _range_options(coding: Coding, allowed: BoolArray) -> list[str]:
    codes, edges = np.flatnonzero(allowed[:-1]), (-math.inf, *coding.cuts, math.inf)
    if not len(codes):
        return ["missing"]
    low, high = edges[codes[0]], edges[codes[-1] + 1]
    if math.isfinite(low) or math.isfinite(high):
        low, high = max(low, coding.span[0]), min(high, coding.span[1])
    words = ValueRange(low, high).words(coding.feature.kind == "date", coding.whole)
    return [words, "missing"] if coding.has_missing and allowed[-1] else [words]


def _level_options(coding: Coding, allowed: BoolArray, room: float) -> tuple[list[str], bool]:
    labels = np.array([*(coding.feature.levels[code] for code in coding.named), "", MISSING], dtype=object)
    nameable = np.append(np.ones(len(coding.named), bool), [False, coding.has_missing])
    inside, outside = labels[allowed & nameable].tolist(), labels[~allowed & nameable].tolist()
    has_rare = len(coding.named) < len(coding.feature.levels)
    negated = allowed[-2] if has_rare else len(outside) + 1 < len(inside)
    listed = outside if negated else inside
    lengths = np.cumsum([len(label) + 2 for label in listed]) - 2 + 4 * negated
    if len(listed) > 1 and lengths[-1] > room:
        named = int(np.sum(lengths <= room - len(" or 9 more")))
        if not named:
            return [f"{'none' if negated else 'one'} of {len(listed):,} levels"], False
        listed = [*listed[:named], f"{len(listed) - named:,} more"]
    return listed, bool(negated)
