"""Which of a binary model's two classes is the audit's event."""

from collections.abc import Sequence
from typing import Any

from xaireport.data.family import LOGIT, Link
from xaireport.data.features import level_label
from xaireport.data.parsing import label_meaning
from xaireport.errors import InputError, listing
from xaireport.models.base import Model, ModelContext
from xaireport.models.external import FunctionModel, Rescaled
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
    meanings = list(map(label_meaning, labels))
    if spec.classes:
        if label_meaning(event) not in meanings and (context.positive or context.target):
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
    if unnamed or untold or label_meaning(event) not in meanings:
        return last
    return last if meanings[1] == label_meaning(event) else 1 - last


def event_sign(own: Sequence[Any] | None, link: Link, spec: ModelSpec, context: ModelContext) -> int:
    """What a booster's score is multiplied by: -1 for a classifier whose first class is the event, else 1."""
    return -1 if (own or link is LOGIT) and event_position(own, spec, context) == 0 else 1


def aimed_at_event(model: Model, spec: ModelSpec, context: ModelContext) -> Model:
    """For a binary target, the model or one minus it, whichever predicts the event.

    Classifiers have settled this already. A fitted regressor predicts an unnamed class 1. A function or a rating
    table is written for the audit, and predicts its event unless `classes` says otherwise.
    """
    is_binary = context.family.is_binary if context.family else bool(spec.classes)
    written = isinstance(model, FunctionModel) or not model.fitted_elsewhere
    if "classes" in model.settings_used or not is_binary or (written and not spec.classes):
        return model
    model.settings_used |= {"classes"}
    return model if event_position(None, spec, context) else Rescaled(model, model.link, complement=True)


def classes_needed(cause: str, event: str, other: str) -> InputError:
    """The refusal that asks for the setting `classes`, after a sentence on the `cause`."""
    return InputError(
        f"{cause} Give the target's label for each of the model's classes, in ascending order: classes = "
        f'["{other}", "{event}"] if its class 1, or its last class, is "{event}", and else ["{event}", "{other}"].'
    )


def other_label(context: ModelContext) -> str:
    """The target's label that is not the event, for a message."""
    event = label_meaning(context.positive or "1")
    return next((label for label in _target_labels(context) if label_meaning(label) != event), "0")


def _target_labels(context: ModelContext) -> list[str]:
    """The binary target's labels in the order in which a library numbers them; none where they are unknown."""
    if context.positive is None:
        return ["0", "1"] if context.target and not context.monitoring else []
    held = context.read(filter(None, [context.target]))
    return [level_label(label) for name in held for label in sorted(held[name].dropna().unique())]


def _require_one_pairing(names: list[str], unnamed: bool, event: str, context: ModelContext) -> None:
    """Refuses a model whose classes, `names`, could stand for the target's two labels in either order."""
    held, known = _target_labels(context), set(map(label_meaning, names))
    if not held:
        if context.positive and label_meaning(event) not in known and known != _ZERO_AND_ONE:
            raise InputError(
                f'The event is "{event}", but the classifier\'s classes are {listing(names)}. '
                'Set "positive" to one of them.'
            )
        return
    meanings = list(map(label_meaning, held))
    if len(set(meanings)) > 2:
        return  # The target itself is refused when it is read.
    # Whether the fit numbered the labels in their order or marked the event as 1, it came to the same.
    event_comes_last = (
        label_meaning(event) == label_meaning(names[1]) == 1 and 1 not in meanings[: -meanings.count(1) or 0]
    )
    numbered_otherwise = names == ["0", "1"] and meanings[0] == 1 and meanings[-1] == 0
    if event_comes_last or (not unnamed and known >= set(meanings) and not numbered_otherwise):
        return
    records = "does not record its classes" if unnamed else f"has the classes {listing(names)}"
    cause = f'The model {records}, and the target holds {listing(held)} with the event "{event}".'
    raise classes_needed(cause, event, other_label(context))
