"""What a credit model brings beyond its file: its scaling, its sampling, and the decisions that rest on it."""

import math
from typing import Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from xaireport.spec.base import Level, Settings


class PointsSpec(Settings):
    """`base` points mean `odds` goods to one bad, and `double` points towards the safe side double those odds.

    Without the three, the points only rank.
    """

    base: FiniteFloat | None = None
    odds: FiniteFloat | None = Field(None, gt=0)
    double: FiniteFloat | None = None
    higher: Literal["safer", "riskier"] = "safer"

    @model_validator(mode="after")
    def _whole_scaling(self) -> Self:
        if 0 < [self.base, self.odds, self.double].count(None) < 3:
            raise ValueError('a scaling needs all of "base", "odds" and "double". Give the three, or none.')
        if self.double is not None and self.double <= 0:
            raise ValueError(
                f'the scaling runs the wrong way, or nowhere: "double" is {self.double:g}. Give the positive '
                f"number "
                'of points that doubles the odds, and add higher = "riskier" if more points mean more risk.'
            )
        return self


class PriorSpec(Settings):
    """The event rates of the down-sampled rows that a model was `fitted` on, and of the real `population`."""

    fitted: float = Field(gt=0, lt=1)
    population: float = Field(gt=0, lt=1)

    @property
    def shift(self) -> float:
        """What the correction adds to the log odds."""
        return math.log(self.population / (1 - self.population) * (1 - self.fitted) / self.fitted)


class DecisionsSpec(Settings):
    """[decisions]: a lender approves those whose risk is below a cut-off.

    `cutoff_score` is that cut-off in points: the worst score that is still approved. `reference` names, by
    protected attribute, the group that others are compared with. `reasons` holds the lender's wording, by variable.
    """

    cutoff_score: FiniteFloat | None = None
    reference: dict[str, Level] = {}
    age: str | None = None
    age_from: FiniteFloat = 62
    reasons: dict[str, str] = {}
    reasons_against: Literal["best", "average"] = "best"
    most_reasons: int = Field(4, ge=1, le=10)
