"""How a score becomes a probability of default."""

import math
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from xaireport.arrays import FloatArray
from xaireport.evidence.base import Record, Result
from xaireport.evidence.document import Evidence


class Scaling(Record):
    """The log odds of the event are `intercept` plus `slope` times the points, or times a probability's log odds.

    For grades without PDs, a grade's position in the scale takes the place of the points.

    A scaling is `assumed` if the model came without one. It was then fitted in the audit so that the methods can
    run, and the model itself claims only the order of its scores.
    """

    intercept: float
    slope: float
    of: Literal["points", "probability", "grades"] = "points"
    assumed: bool = False

    def probability(self, scores: FloatArray) -> FloatArray:
        return expit(self.intercept + self.slope * (logit(scores) if self.of == "probability" else scores))

    def points(self, probability: FloatArray) -> FloatArray:
        """The points that stand for these probabilities."""
        return (logit(np.asarray(probability)) - self.intercept) / self.slope

    @property
    def is_direction_only(self) -> bool:
        """Whether it is assumed and not yet fitted, so that it says only which way the points run."""
        return self.assumed and not self.intercept and abs(self.slope) == 1

    @property
    def safer(self) -> int:
        """1 if more points are safer, and -1 if they are riskier."""
        return 1 if self.slope < 0 else -1

    @property
    def points_to_double(self) -> float:
        return math.log(2) / abs(self.slope)


class ScoreScale(Result):
    """How the probabilities of one model follow from its points, or from its uncorrected probabilities."""

    stored_as = "score_scale"

    model: str
    scaling: Scaling


def ranks_only(evidence: Evidence, model: str | None = None) -> bool:
    """Whether a model, by default the subject, states no probabilities, so that only its ranking can be judged."""
    found = evidence.find(ScoreScale, model=model or evidence.subject)
    return bool(found and found.scaling.assumed)
