"""Factors with many levels, and maps."""

import math
from typing import Literal

import pandas as pd

from xaireport.evidence.base import Frame, Record, Result
from xaireport.evidence.wording import is_defined, number, percent


class Unexplained(Record):
    """What a model leaves of the differences between a factor's levels, on the test rows.

    `spread` is the standard deviation of the levels' true gaps to the prediction, on the scale of `link`, and
    `p_value` tests that there are none. `trend_p_value` tests whether the gaps change along the groups of levels,
    and `rises` says in which direction.
    """

    link: str
    spread: float
    p_value: float | None
    rises: bool
    trend_p_value: float | None


class LevelGroups(Result):
    """A factor with many levels on the test rows: by groups of its levels, or `by` a coarser column.

    `cells` has label, levels (their number), examples (the heaviest), the columns of `Calibration.cells`, and
    effect: the model's partial dependence on the scale of its `link`, less its mean. `basis` says what the groups
    were made from, and `credibility` is the weighted mean of the levels'. `members` lists the group of each level
    with ten rows or more.
    """

    stored_as = "level_groups"
    figure = "geography.groups"

    model: str
    feature: str
    by: str | None = None
    levels: int
    relative: bool
    link: str | None
    unit: str
    cells: Frame
    basis: Literal["outcomes", "predictions"] | None = None
    credibility: float | None = None
    members: Frame | None = None
    unexplained: Unexplained | None = None

    @property
    def table(self) -> pd.DataFrame:
        return self._labelled(self.cells, "model", "feature", "by").assign(by=self.by or "")

    def tables(self) -> dict[str, pd.DataFrame]:
        members = {} if self.members is None else {"level_members": self._labelled(self.members, "feature")}
        return {"level_groups": self.table, **members}


class EffectMap(Result):
    """What the place alone does to the prediction: the joint partial dependence of `features`, less its mean.

    `table` has longitude, latitude, weight and effect (on the scale of `link`) for each square of the map that
    holds ten rows or more. A square is `side` degrees of latitude high, and stands at the centre of its weight.
    """

    stored_as = "effect_map"
    csv = "map_effects"
    figure = "geography.effect_map"

    model: str
    features: tuple[str, ...]
    link: str
    side: float
    table: Frame


class AreaMap(Result):
    """Outcomes against predictions on the test rows, in areas of about equal expected outcome.

    `table` has label, longitude, latitude, near (the area's heaviest level of the geographic `feature`) and the
    columns of `Calibration.cells`. `squares` has longitude, latitude and area, a row of the table. `off_map` is the
    share of the weight that lacks coordinates, lies far out, or lies in squares with too few rows to draw.
    """

    stored_as = "area_map"
    csv = "map_areas"
    figure = "geography.area_map"

    model: str
    feature: str | None
    relative: bool
    side: float
    off_map: float
    table: Frame
    squares: Frame


def effect_label(effect: float | None, link: str | None) -> str:
    """An effect on the link scale for a reader: a percentage of the mean or of the odds, or else a difference."""
    if not is_defined(effect):
        return ""
    if link in ("log", "logit"):
        return percent(change := math.expm1(min(effect, 700)), 0 if abs(change) >= 0.1 else 1, sign=True)
    return number(effect, 2, sign=True)
