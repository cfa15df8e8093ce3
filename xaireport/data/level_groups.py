"""A factor with too many levels to show, as a few groups from the lowest risk to the highest.

The groups never rest on the outcomes of held-out rows, so those rows can test them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.credibility import Credibility, credibility, groups_by_value
from xaireport.data.features import Feature, Schema, level_codes
from xaireport.data.sample import Sample, Scored
from xaireport.evidence.base import MIN_CELL_ROWS

MANY_LEVELS = 30
GROUPS = 10


def has_many_levels(feature: Feature) -> bool:
    """Whether the levels are too many to show one by one, and have no order of their own."""
    return len(feature.values) > MANY_LEVELS and not feature.ordinal


@dataclass(frozen=True, eq=False)
class LevelGrouping:
    """`group_of` gives each level's group. `basis` says what ordered them, and `found` how far it was trusted.

    Groups are numbered, unless they have `names`.
    """

    name: str
    basis: Literal["outcomes", "predictions"]
    found: Credibility
    group_of: IntArray
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, scored: Scored, by_outcomes: bool) -> "LevelGrouping":
        """By the credibility-weighted mean outcome of each level, if `by_outcomes` and those differ beyond chance.

        Otherwise by the mean prediction, which is shrunk in the same way where the rows allow it.
        """
        sample = scored.sample
        codes, levels = level_codes(sample.column(name)), len(sample.schema[name].levels)
        if by_outcomes and (found := credibility(_constant(sample), codes, levels)).between:
            return cls(name, "outcomes", found, found.groups(GROUPS))
        found = credibility(_constant(replace(sample, y=scored.predicted)), codes, levels)
        if found.between:
            return cls(name, "predictions", found, found.groups(GROUPS))
        totals = sample.schema[name].totals(sample.column(name), sample.weight * scored.predicted)
        means = np.divide(
            totals, found.weight, out=np.full(levels, sample.mean(scored.predicted)), where=found.weight > 0
        )
        return cls(name, "predictions", found, groups_by_value(means.astype(np.float32), found.weight, GROUPS))

    def by_column(self, coarser: Feature) -> "LevelGrouping":
        """The levels of a column that is made from this feature as the groups, if they are few and all occur."""
        if not (coarser.derivation and 1 < len(coarser.levels) <= MANY_LEVELS):
            return self
        codes = level_codes(coarser.derivation(np.arange(len(self.group_of), dtype=np.float64)))
        if codes.min() < 0 or not np.bincount(codes, self.found.weight, len(coarser.levels)).all():
            return self
        return replace(self, group_of=codes, names=coarser.levels)

    def without_thin_levels(self, sample: Sample) -> "LevelGrouping":
        """With the levels that have few of these rows apart, if their group would tell those rows' outcomes."""
        rows = sample.schema[self.name].totals(sample.column(self.name), np.ones(len(sample)))
        if self.names or self.basis != "outcomes" or rows.min() >= MIN_CELL_ROWS:
            return self
        names = (*self.feature.levels, "(small)")
        return replace(self, group_of=np.where(rows < MIN_CELL_ROWS, len(names) - 1, self.group_of), names=names)

    @property
    def feature(self) -> Feature:
        """The feature whose levels are the groups."""
        numbered = (f"group {each + 1}" for each in range(self.group_of.max() + 1))
        return Feature(self.name, "categorical", self.names or tuple(numbered))

    def encoded(self, column: FloatArray) -> FloatArray:
        """A column of levels as one of groups."""
        return np.append(self.group_of, np.nan)[level_codes(column)]


def _constant(sample: Sample) -> Scored:
    return Scored.constant(sample, sample.mean(sample.y))


def grouped(sample: Sample, groupings: Sequence[LevelGrouping]) -> Sample:
    """The sample with groups in the place of these features' levels. No model can score it."""
    if not groupings:
        return sample
    X, features = sample.X.copy(), {each.name: each for each in sample.schema}
    for each in groupings:
        X[:, sample.schema.index(each.name)] = each.encoded(sample.column(each.name))
        features[each.name] = each.feature
    return replace(sample, schema=Schema(tuple(features.values())), X=X)
