"""From points to probabilities: the stated scaling, the correction for down-sampling, and the lack of either."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from xaireport.arrays import FloatArray
from xaireport.data.family import LOGIT
from xaireport.data.sample import Sample
from xaireport.errors import InputError
from xaireport.evidence.scaling import Scaling
from xaireport.evidence.wording import number_label, percent
from xaireport.models.base import Model, ModelContext
from xaireport.models.external import Rescaled
from xaireport.models.questions import is_clearly_inverted
from xaireport.spec.credit import PriorSpec
from xaireport.spec.models import ModelSpec

_NEWTON_STEPS = 50


def require_binary(context: ModelContext, subject: str) -> None:
    if context.family and not context.family.is_binary:
        raise InputError(
            f"{subject} is for a target of defaults and non-defaults, but the family is {context.family.name}. "
            'Name that column as the target, with family = "binomial".'
        )


def scaling_of_points(spec: ModelSpec) -> Scaling:
    """The scaling that the settings state. Without one, an assumed one that holds only the direction."""
    points, sign = spec.points, 1 if spec.points and spec.points.higher == "riskier" else -1
    if points is None or points.base is None or not points.odds or not points.double:
        if spec.prior:
            raise InputError(
                '"prior" corrects probabilities, and points without a scaling give none. Add points = '
                '{ base = ..., odds = ..., double = ... }, or remove "prior".'
            )
        return Scaling(intercept=0, slope=sign, assumed=True)
    slope = sign * math.log(2) / points.double
    return Scaling(intercept=prior_shift(spec) - math.log(points.odds) - slope * points.base, slope=slope)


def prior_shift(spec: ModelSpec) -> float:
    return spec.prior.shift if spec.prior else 0.0


def are_points(scores: FloatArray) -> bool:
    """Whether most of a binary model's scores lie outside 0 to 1. A few that do are faulty probabilities.

    Two values alone are class labels.
    """
    outside = np.count_nonzero((scores < 0) | (scores > 1))
    return bool(2 * outside > scores.size) and len(pd.unique(scores.ravel())) > 2


def holds_points(column: str, context: ModelContext) -> bool:
    if not (context.family and context.family.is_binary):
        return False
    return are_points(context.read([column]).select_dtypes("number").to_numpy(np.float64, na_value=np.nan))


def scaling_of_column(spec: ModelSpec, context: ModelContext) -> Scaling | None:
    """How a column of scores becomes predictions; None if it holds them as they are."""
    if spec.points or spec.prior:
        require_binary(context, '"points"' if spec.points else '"prior"')
    if spec.points or holds_points(str(spec.predictions), context):
        return scaling_of_points(spec)
    return Scaling(intercept=spec.prior.shift, slope=1, of="probability") if spec.prior else None


def fit_scaling(points: FloatArray, sample: Sample, direction: Scaling) -> Scaling:
    """The weighted logistic regression of the outcomes on the points, for a model that states no scaling.

    Its slope keeps the sign of `direction`, so that the probabilities rank exactly as the points do. A faint ridge
    keeps it finite where the points separate the outcomes.
    """
    centre, spread = sample.mean(points), sample.spread(points) or 1.0
    design = np.column_stack([np.ones(len(points)), (points - centre) / spread * -direction.safer])
    level = float(logit(np.clip(sample.mean(sample.y), 1e-9, 1 - 1e-9)))
    start, ridge = np.array([level, 0.0]), 0.01 / len(points)
    estimates = start.copy()
    for _ in range(_NEWTON_STEPS):
        mean = expit(design @ estimates)
        information = design.T @ (design * (sample.shares * mean * (1 - mean))[:, None]) + ridge * np.eye(2)
        gradient = design.T @ (sample.shares * (sample.y - mean)) - ridge * (estimates - start)
        step = np.linalg.solve(information, gradient)
        estimates += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    # Steeper than this, the outermost probabilities would round to 0 or 1, and tie.
    steepest = 25 / max(1.0, np.abs(design[:, 1]).max())
    slope = float(np.clip(estimates[1], min(0.01, steepest), steepest)) / spread * -direction.safer
    return Scaling(intercept=float(estimates[0]) - slope * centre, slope=slope, assumed=True)


def require_right_way(points: FloatArray, sample: Sample, scaling: Scaling, spec: ModelSpec) -> None:
    """Refuses points that clearly run against their scaling, and odds that are stated the other way up."""
    if is_clearly_inverted(-scaling.safer * points, sample):
        taken, other, found = ("safer", "riskier", "more") if scaling.safer > 0 else ("riskier", "safer", "fewer")
        unscaled = " If the column holds percentages or log odds, give predictions on the scale of the target."
        raise InputError(
            f"The scaling runs the wrong way: higher points are taken to be {taken}, but such rows have {found} "
            f'events. If higher is {other}, say so under points, as in points = {{ higher = "{other}" }}. Else '
            f"check "
            f'that "positive" names the default.{unscaled * bool(spec.predictions and not spec.points)}'
        )
    if spec.points and (odds := spec.points.odds) and odds < 1 and 0 < (observed := sample.mean(sample.y)) < 1:
        log_odds = scaling.intercept + scaling.slope * points
        stated, turned = (sample.mean(expit(log_odds + each)) for each in (0, 2 * math.log(odds)))
        if abs(logit(stated) - logit(observed)) > 1.5 + abs(logit(turned) - logit(observed)):
            raise InputError(
                f"The odds seem to run the wrong way: the scaling gives a mean probability of {percent(stated)}, "
                f'and {percent(observed)} of the rows have the event. "odds" counts the goods to one bad: set it '
                f"to {number_label(1 / odds, 6)}."
            )


def prior_words(prior: PriorSpec) -> str:
    return f"from an event rate of {percent(prior.fitted, 2)} to one of {percent(prior.population, 2)}"


class PriorCorrected(Rescaled):
    """A model that was fitted on down-sampled rows, with its odds brought to those of the population."""

    def __init__(self, model: Model, prior: PriorSpec) -> None:
        super().__init__(model, LOGIT)
        self._prior, self.gives_probabilities = prior, model.gives_probabilities
        self.uncorrected, self.shift = model, prior.shift
        self.fitted_elsewhere, self.settings_stated = model.fitted_elsewhere, model.settings_stated

    def _from_model(self, predicted: FloatArray) -> FloatArray:
        return expit(logit(predicted) + self.shift)

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        if self._model.link is LOGIT:
            return self._model.predict_link(rows) + self.shift
        return super().predict_link(rows)

    def parameters(self) -> Mapping[str, str]:
        return {**super().parameters(), "corrected for down-sampling": prior_words(self._prior)}
