"""Gives each row its grade: from a column of labels, or by cutting its PD at the scale's upper ends."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.features import level_label
from xaireport.data.parsing import folded
from xaireport.data.sample import Scored
from xaireport.evidence.grades import GradeScale, Lights
from xaireport.evidence.scaling import Scaling
from xaireport.spec.grades import GradesSpec

UNRATED, DEFAULTED, UNKNOWN = -1, -2, -3
"""What stands in place of a grade's position: for no grade, for one with a PD of 1, and for any other label."""

_NO_GRADE = ("", "-", "nr", "new", "unrated", "notrated", "na", "n/a", "none")
_SPELLINGS = str.maketrans({"−": "-", "–": "-", ",": ".", " ": None})


def grade_key(label: object) -> str:
    """The form in which two spellings of a grade are equal, such as "bbb−" and "BBB-", or "07" and 7.0."""
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", folded(level_label(label)).translate(_SPELLINGS))


@dataclass(frozen=True)
class Grading:
    """A master scale, and the columns that hold its grades."""

    scale: GradeScale
    settings: GradesSpec

    @property
    def lights(self) -> Lights:
        return Lights(amber=self.settings.amber, red=self.settings.red)

    def positions(self, labels: pd.Series) -> IntArray:
        """Each label's position in the scale, or else `UNRATED`, `DEFAULTED` or `UNKNOWN`."""
        known = dict.fromkeys(_NO_GRADE, UNRATED) | dict.fromkeys(map(grade_key, self.scale.defaulted), DEFAULTED)
        known |= {grade_key(grade): position for position, grade in enumerate(self.scale.grades)}
        codes, distinct = pd.factorize(labels)
        return np.array([*(known.get(grade_key(label), UNKNOWN) for label in distinct), UNRATED])[codes]

    def marking(self, position: int) -> Callable[[pd.Series], pd.Series]:
        """The function that marks the labels with this position."""
        return lambda labels: pd.Series(self.positions(labels) == position, labels.index)

    @property
    def pds(self) -> FloatArray:
        """Each grade's PD; NaN if the scale has none."""
        return self.scale.table.pd.to_numpy()

    def predicted(self, labels: pd.Series, scaling: Scaling | None) -> FloatArray:
        """The PD of each row's grade, or else what the assumed `scaling` gives. All labels must be in the scale."""
        positions = self.positions(labels)
        return scaling.probability(positions.astype(np.float64)) if scaling else self.pds[positions]

    def cut(self, predicted: FloatArray) -> IntArray:
        """The position of the best grade whose upper end is at least the PD. The worst takes all others."""
        return np.searchsorted(self.scale.uppers[:-1], predicted)

    def final(self, scored: Scored) -> IntArray:
        """The position of each row's final grade."""
        column = self.settings.column
        return self.positions(scored.sample.extra[column]) if column else self.cut(scored.predicted)
