"""What a term must gain to join the model. Smooth shapes are cheap, and cliffs, thin terms and zigzags dear."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtri

from xaireport.advisor.terms import Equals, InLevels, Log, Missing, Ramp, SplineCurve, TermFactor, complexity
from xaireport.arrays import FloatArray

STRICT_LEVEL = 0.001
"""Shared among the features, each of which offers about ten independent main effects."""
SMOOTH_LEVEL, LENIENT_LEVEL = 0.02, 0.6
LEAST_SHARE_OF_GAIN = 0.002
PRICE_PER_CONDITION = 0.7

_MOST_LENIENT = 0.2
_SMOOTH_DISCOUNT = 4.5
"""How far below the BIC's price that of a smooth term may lie, as a chi-square."""
_HINGE = 5.0
"""What it costs to choose the place of a kink, as a chi-square."""
_LEAST_FLAG = 3.84
"""A flag must at least pass a test at 5%."""
_LEAST_STRICT = 10.0
_CLIFF = 2.5
_FIRST_TURN, _FURTHER_TURN = 0.05, 3.0
_LONG, _SHORT, _BROAD, _THIN = 0.4, 0.15, 0.05, 0.01
_FEW_STEPS = 6


class Tier(IntEnum):
    SMOOTH = 0
    SPECIAL = 1
    HINGE = 2
    WIDE_HINGE = 3
    ORDINARY = 4
    CLIFF = 5


def tier_of(factor: TermFactor, held: float, sloping: float, values: int) -> Tier:
    """The tier of a main effect that acts on the share `held` of the weight, whose feature has `values` bins.

    A ramp is `sloping` over some of that share. One that is flat on both sides of a short slope is a cliff.
    """
    if isinstance(factor, SplineCurve) and not factor.central:
        return Tier.WIDE_HINGE
    if isinstance(factor, SplineCurve | Log):
        return Tier.SMOOTH
    if held < _THIN:
        return Tier.CLIFF
    if isinstance(factor, Ramp) and complexity(factor) > 1:
        return Tier.HINGE if sloping >= _LONG else Tier.ORDINARY if sloping >= _SHORT else Tier.CLIFF
    if isinstance(factor, Ramp):
        # Beside a straight line a hinge says the same as its mirror image, and the narrower is easier to read.
        return Tier.WIDE_HINGE if held > 0.5 else Tier.HINGE if held >= _BROAD else Tier.ORDINARY
    special = isinstance(factor, Missing) or (isinstance(factor, Equals) and factor.standing == "spike")
    if special or values <= _FEW_STEPS:
        return Tier.SPECIAL
    return Tier.ORDINARY if isinstance(factor, InLevels) else Tier.CLIFF


@dataclass(frozen=True)
class Prices:
    """Falls in deviance. As in the rule of Benjamini and Hochberg, each find lowers the next one's price.

    Every term `found` does so for smooth terms, and only `interactions` for the others. Smooth terms are cheaper
    than others once any term is found, and cheapest if the model is `bent` in many features. `features` counts
    those that may be used, and `events` the independent events. `gained` is the fall in deviance so far.
    """

    features: int
    events: float
    dispersion: float
    bent: bool = False
    found: int = 0
    interactions: int = 0
    gained: float = 0.0

    @cached_property
    def strict(self) -> float:
        return self._at(STRICT_LEVEL * (1 + self.interactions), max(_LEAST_STRICT, np.log(self.events)))

    @property
    def least(self) -> float:
        """No term is worth a step for less."""
        return LEAST_SHARE_OF_GAIN * self.gained

    @property
    def line(self) -> float:
        """What a straight line of the starting GLM must be worth, to stay beside a curve of the same feature."""
        return self.dispersion

    def of(self, complexity: Any, tier: Any) -> Any:
        """The price of terms; each argument may be an array."""
        return self._by_tier[tier] * (1 + PRICE_PER_CONDITION * (complexity - 1))

    @cached_property
    def _by_tier(self) -> FloatArray:
        strict = self.strict
        level = LENIENT_LEVEL if self.bent else SMOOTH_LEVEL
        smooth = (
            self._at(level * (1 + self.found), np.log(self.events) - _SMOOTH_DISCOUNT)
            if self.bent or self.found
            else strict
        )
        hinge = min(strict, smooth + _HINGE * self.dispersion)
        return np.array(
            [smooth, max(smooth, _LEAST_FLAG * self.dispersion), hinge, 1.03 * hinge, strict, _CLIFF * strict]
        )

    def of_turns(self, turns: int) -> float:
        """The price of a main effect that changes direction so often."""
        return self.strict * (_FIRST_TURN * (turns > 0) + _FURTHER_TURN * max(0, turns - 1))

    @property
    def most_for_turns(self) -> float:
        """What an interaction pays at most for turns, as it makes them in some of the rows only.

        It is less in a model that has many.
        """
        return _FURTHER_TURN * self.strict / (1.5 + (self.interactions / 3) ** 2)

    def _at(self, level: float, least: float) -> float:
        chi_square = max(float(chdtri(1, min(_MOST_LENIENT, level / self.features))), least)
        return max(chi_square * self.dispersion, self.least)
