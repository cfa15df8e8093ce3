"""Refuses settings that have no effect, and predictions that suggest that a setting is missing.

Nothing here changes how a model is read, so monitoring loads it from the same settings and skips these checks.
"""

import numpy as np

from xaireport.arrays import FloatArray
from xaireport.data.sample import Sample
from xaireport.errors import InputError, listing
from xaireport.evidence.inputs import Outcome
from xaireport.evidence.wording import number
from xaireport.models.base import Model
from xaireport.models.classes import classes_needed
from xaireport.models.outputs import TRANSFORMS
from xaireport.spec.models import ModelSpec

_OPTIONAL = ("codes", "offset", "classes", "missing", "transform", "points", "special")
_CLEARLY_INVERTED = -5
"""In standard errors of the correlation between predictions and outcomes."""


def require_effect(model: Model | None, spec: ModelSpec) -> None:
    """Refuses a setting that the model would ignore. Without a model, the predictions are a column of scores."""
    stated = spec.model_dump(include=set(_OPTIONAL), exclude_defaults=True)
    idle = {key for key, value in stated.items() if (key, value) not in (("offset", False), ("transform", "none"))}
    if model is None:
        idle |= {key for key in ("link", "features") if getattr(spec, key)}
        idle -= {"points"}
    else:
        idle |= {"per"} if spec.per == "row" else set()
        idle |= {"link"} if spec.link not in (None, model.link.name) else set()
        idle |= {"features"} if spec.features and not set(model.features or ()) <= set(spec.features) else set()
        idle -= model.settings_used
    if idle:
        kind = model.description if model else "a column of scores"
        raise InputError(f"{listing(sorted(idle))} would have no effect on this model ({kind}). Remove it.")


def require_understood(
    model: Model | None, spec: ModelSpec, sample: Sample, predicted: FloatArray, outcome: Outcome
) -> None:
    """Refuses predictions that look like labels, like another scale, or like the chance of the other class."""
    if spec.per == "row" and not outcome.is_exposure:
        raise InputError(
            'per = "row" needs the column that it refers to. Name that as "exposure", or remove "per".'
        )
    if outcome.is_binary and not (model and model.gives_probabilities):
        _require_probabilities(predicted)
    if not (model and sample.has_outcomes and np.isfinite(predicted).all()):
        return
    unstated = model.settings_used - model.settings_stated
    if not outcome.is_binary and "transform" in unstated:
        _require_target_scale(sample, predicted, outcome)
    if outcome.is_exposure and model.settings_used and not model.settings_stated & {"per", "offset"}:
        _require_rates(sample, predicted, outcome)
    if outcome.is_binary and "classes" in unstated:
        _require_event(sample, predicted, outcome)


def _require_probabilities(predicted: FloatArray) -> None:
    low, high = predicted.min(), predicted.max()
    if low % 1 == 0 and high % 1 == 0 and ((predicted == low) | (predicted == high)).all():
        held = " and ".join(dict.fromkeys(f"{each:g}" for each in (low, high)))
        raise InputError(
            f"Every prediction is one of the class labels ({held}), where the probability of the event is needed. "
            "Give probabilities, such as predict_proba(rows)[:, 1]."
        )


def _require_target_scale(sample: Sample, predicted: FloatArray, outcome: Outcome) -> None:
    """Refuses predictions whose mean is far from that of the target, but near that of its log or root."""
    actual, expected = sample.mean(sample.y), sample.mean(predicted)
    if sample.y.min() < 0 or actual / 2 <= expected <= actual * 2:
        return
    for name, link in TRANSFORMS.items():
        if name in ("log", "log10") and not sample.y.all():
            continue
        transformed = link.forward(sample.y)
        centre = sample.mean(transformed)
        spread = sample.spread(transformed)
        fits_transform = abs(expected - centre) < min(abs(actual - centre) / 4, spread / 3)
        if fits_transform and not actual / 2 <= centre <= actual * 2:
            raise InputError(
                f'The predictions average {number(expected)} and "{outcome.target}" averages {number(actual)}, '
                f'but its {name} averages {number(centre)}. Set transform = "{name}" if the model was fitted to '
                'that, or transform = "none" if it predicts the target itself.'
            )


def _require_rates(sample: Sample, predicted: FloatArray, outcome: Outcome) -> None:
    """Refuses predictions whose mean is that of the outcome per row, and not per unit of exposure."""
    per_row, rate, expected = np.mean(sample.y * sample.weight), sample.mean(sample.y), predicted.mean()
    if abs(expected - per_row) < abs(per_row) / 10 and abs(expected - rate) > abs(rate) / 4:
        raise InputError(
            f'The predictions average {number(expected)}, as "{outcome.target}" does per row, but per unit of '
            f'"{outcome.weight}" it averages {number(rate)}. If the model ignores the exposure, audit it without '
            'one. If it does predict a rate, set per = "unit".'
        )


def _require_event(sample: Sample, predicted: FloatArray, outcome: Outcome) -> None:
    """Refuses predictions that clearly fall as the event becomes more frequent."""
    if is_clearly_inverted(predicted, sample):
        event = outcome.positive or "1"
        cause = f'The higher the prediction, the rarer "{event}" is, as if the model predicted the other class.'
        raise classes_needed(cause, event, "0" if event == "1" else "...")


def is_clearly_inverted(risk: FloatArray, sample: Sample) -> bool:
    """Whether the outcomes fall as `risk` rises, far beyond chance."""
    if not (np.ptp(risk) and np.ptp(sample.y)):
        return False
    return bool(np.corrcoef(risk, sample.y)[0, 1] * np.sqrt(len(sample)) < _CLEARLY_INVERTED)
