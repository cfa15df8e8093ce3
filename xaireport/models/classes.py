"""Which of a binary model's two classes is the audit's event."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.features import level_label
from xaireport.data.parsing import ANSWERS, folded
from xaireport.data.sample import Sample
from xaireport.errors import InputError, listing
from xaireport.models.base import Model, ModelContext
from xaireport.models.external import FunctionModel, on_link_scale
from xaireport.models.outputs import several_outputs
from xaireport.spec.models import ModelSpec

_ZERO_AND_ONE = {0.0, 1.0}


def event_position(own: Sequence[Any] | None, spec: ModelSpec, context: ModelContext) -> int:
    """The event's place among the model's classes. `own` is None for a model that predicts an unnamed class 1.

    Raises InputError, asking for `classes`, where the model's classes and the target's labels could be paired in
    either way. Without a target, the event is the last class in ascending order.
    """
    classes = [0, 1] if own is None else list(own)
    if len(classes) > 2:
        raise several_outputs(len(classes))
    if len(classes) < 2:
        raise InputError(
            f"The classifier has seen only the class {listing(classes)}. Fit it on rows of both classes."
        )
    last, event = classes.index(max(classes)), context.positive or "1"
    names = [level_label(each) for each in sorted(classes)]
    labels = list(map(level_label, spec.classes)) if spec.classes else names
    meanings = list(map(_meaning, labels))
    if spec.classes:
        if _meaning(event) not in meanings and (context.positive or context.target):
            raise InputError(
                f'The event is "{event}", which is not among the "classes" {listing(labels)}. Name it.'
            )
    elif context.family and not context.family.is_binary:
        if set(meanings) != _ZERO_AND_ONE and not context.monitoring:
            raise InputError(
                f"The model tells the classes {listing(names)} apart, but the family is {context.family.name}. "
                'Name the event as "positive". For a factor of a product, set classes = [0, 1] or [1, 0] instead.'
            )
    else:
        _require_one_pairing(names, own is None, event, context)
    unnamed = own is None and not spec.classes
    untold = not (context.positive or context.target or spec.classes) and set(meanings) != _ZERO_AND_ONE
    if unnamed or untold or _meaning(event) not in meanings:
        return last
    return last if meanings[1] == _meaning(event) else 1 - last


class Complement(Model):
    """The probability of the other class, from a model that predicts one class's share as a regressor does."""

    def __init__(self, model: Model) -> None:
        self._model, self.description = model, f"One minus {model.description}"
        self.features, self.link, self.style = model.features, model.link, model.style
        self.takes_original_types, self.settings_used = model.takes_original_types, model.settings_used

    def predict(self, rows: pd.DataFrame) -> FloatArray:
        return 1 - self._model.predict(rows)

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        return on_link_scale(self.predict(rows), self.link)

    def own_call(self, rows: pd.DataFrame) -> FloatArray | None:
        own = self._model.own_call(rows)
        return None if own is None else on_link_scale(1 - self.link.inverse(own), self.link)

    def require_settings(self, sample: Sample) -> None:
        self._model.require_settings(sample)

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        return self._model.training_levels()

    def training_ranges(self) -> Mapping[str, tuple[float, float]]:
        return self._model.training_ranges()

    def categorical_features(self) -> frozenset[str]:
        return self._model.categorical_features()

    def unseen_policy(self) -> str:
        return self._model.unseen_policy()

    def parameters(self) -> Mapping[str, str]:
        return self._model.parameters()


def aimed_at_event(model: Model, spec: ModelSpec, context: ModelContext) -> Model:
    """For a binary target, a model that is no classifier as one of the event.

    A fitted regressor predicts an unnamed class 1. A function or a rating table is written for the audit, and
    predicts its event unless `classes` says otherwise.
    """
    is_binary = context.family.is_binary if context.family else bool(spec.classes)
    written = isinstance(model, FunctionModel) or not model.fitted_elsewhere
    if "classes" in model.settings_used or not is_binary or (written and not spec.classes):
        return model
    model.settings_used |= {"classes"}
    return model if event_position(None, spec, context) else Complement(model)


def classes_needed(cause: str, event: str, other: str) -> InputError:
    return InputError(
        f"{cause} Give the target's label for each of the model's classes, in ascending order: classes = "
        f'["{other}", "{event}"] if its class 1, or its last class, is "{event}", and else ["{event}", "{other}"].'
    )


def other_label(context: ModelContext) -> str:
    """The target's label that is not the event, for a message."""
    event = _meaning(context.positive or "1")
    return next((label for label in _target_labels(context) if _meaning(label) != event), "0")


def _meaning(label: str) -> float | str:
    """1 for true and yes, 0 for false and no, and otherwise the label without its letter case."""
    return ANSWERS.get(folded(label), folded(label))


def _target_labels(context: ModelContext) -> list[str]:
    """The binary target's labels in the order in which a library numbers them; none where they are unknown."""
    if context.positive is None:
        return ["0", "1"] if context.target and not context.monitoring else []
    held = context.read(filter(None, [context.target]))
    return [level_label(label) for name in held for label in sorted(held[name].dropna().unique())]


def _require_one_pairing(names: list[str], unnamed: bool, event: str, context: ModelContext) -> None:
    held, known = _target_labels(context), set(map(_meaning, names))
    if not held:
        if context.positive and _meaning(event) not in known and known != _ZERO_AND_ONE:
            raise InputError(
                f'The event is "{event}", but the classifier\'s classes are {listing(names)}. '
                'Set "positive" to one of them.'
            )
        return
    meanings = list(map(_meaning, held))
    if len(set(meanings)) > 2:
        return  # The target itself is refused when it is read.
    # Whether the fit numbered the labels in their order or marked the event as 1, it came to the same.
    event_comes_last = _meaning(event) == _meaning(names[1]) == 1 and 1 not in meanings[: -meanings.count(1) or 0]
    numbered_otherwise = names == ["0", "1"] and meanings[0] == 1 and meanings[-1] == 0
    if event_comes_last or (not unnamed and known >= set(meanings) and not numbered_otherwise):
        return
    records = "does not record its classes" if unnamed else f"has the classes {listing(names)}"
    cause = f'The model {records}, and the target holds {listing(held)} with the event "{event}".'
    raise classes_needed(cause, event, other_label(context))
