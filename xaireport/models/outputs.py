"""What a model's output means: its link, the scale of its target, and its offset."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np

from xaireport.arrays import FloatArray
from xaireport.data.family import IDENTITY, LINKS, LOG, Link
from xaireport.errors import InputError
from xaireport.models.base import ModelContext
from xaireport.spec.models import ModelSpec

UNREADABLE = (AttributeError, LookupError, TypeError, ValueError)
"""What reading a fitted object's insides raises once its library has moved them."""


@contextmanager
def unless_unreadable() -> Iterator[None]:
    """Leaves the block quietly if a fitted object's insides cannot be read. A refusal is still raised."""
    try:
        yield
    except InputError:
        raise
    except UNREADABLE:
        pass


def _signed_root(mean: FloatArray) -> FloatArray:
    return np.sign(mean) * np.sqrt(np.abs(mean))


def _signed_square(score: FloatArray) -> FloatArray:
    return score * np.abs(score)


TRANSFORMS = {
    "log": LOG,
    "log1p": Link("log1p", np.log1p, np.expm1),
    "log10": Link("log10", np.log10, partial(np.power, 10.0)),
    "sqrt": Link("square root", _signed_root, _signed_square),
}
"""The functions of the target that a model may have been fitted to."""


def transformed_link(own: Link, transform: str | None) -> Link:
    """The link of a model that was fitted to a function of the target."""
    if transform not in TRANSFORMS:
        return own
    if own is not IDENTITY:
        raise InputError(f'A model with the {own.name} link predicts the target itself. Remove "transform".')
    return TRANSFORMS[transform]


def settings_for(link: Link, spec: ModelSpec) -> frozenset[str]:
    """Which of the settings `transform` and `classes` can have an effect on a model with this link."""
    if link is IDENTITY or spec.transform in TRANSFORMS:
        return frozenset({"transform"})
    return frozenset({"classes"} if link.name == "logit" else ())


def chosen_link(own: Link | None, objective: str, spec: ModelSpec) -> Link:
    """The model's link: `own`, which its objective implies, or else the setting `link`. A conflict is refused."""
    if spec.transform in TRANSFORMS:
        own = transformed_link(own or IDENTITY, spec.transform)
    if spec.link is None:
        if own is None:
            raise InputError(
                f'The model\'s objective "{objective}" does not say how its score becomes a prediction. '
                'Set link = "identity", "log" or "logit".'
            )
        return own
    if own is not None and own.name != spec.link:
        raise InputError(
            f'The model\'s objective "{objective}" has the {own.name} link, not {spec.link}. Remove "link".'
        )
    return LINKS[spec.link]


def has_offset(link: Link, spec: ModelSpec, context: ModelContext, must_be_stated: bool) -> bool:
    """Whether the settings say that the model was fitted with log(exposure) as its offset.

    Boosters do not record that. With `must_be_stated`, an audit with an exposure is refused until the user says.
    """
    if spec.offset is None and must_be_stated and context.exposure is not None and not context.monitoring:
        raise InputError(
            f'The model does not record how it was fitted to the exposure "{context.exposure}". Set offset = true '
            "if log(exposure) was its offset, or offset = false if its target was per unit of exposure."
        )
    if spec.offset and link is not LOG:
        raise InputError(
            f"An offset of log(exposure) needs the log link, but the model has the {link.name} link. "
            "Set offset = false if it was fitted to the target per unit of exposure."
        )
    return bool(spec.offset)


def exposure_settings(
    names: Sequence[str], link: Link, spec: ModelSpec, context: ModelContext, must_be_stated: bool
) -> dict[str, str]:
    """The model card's line on the offset, if any. Refuses trees that may predict a whole row's outcome."""
    if spec.per == "row" or (context.exposure in names and spec.per is None and not spec.offset):
        raise InputError(
            'A tree model is scored per unit of exposure. Set per = "unit" if that is what it predicts. If it '
            'predicts the outcome of a whole row, pass it as a function of the rows, with per = "row".'
        )
    return {"offset": "log(exposure)"} if has_offset(link, spec, context, must_be_stated) else {}


@contextmanager
def damaged(name: str, library: str, *own_errors: type[Exception]) -> Iterator[None]:
    """Turns whatever a malformed file raises while it is read into a refusal."""
    malformed: tuple[type[Exception], ...] = (*UNREADABLE, OverflowError, RecursionError, *own_errors)
    try:
        yield
    except InputError:
        raise
    except malformed as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).split("\n")[0][:200]
        raise InputError(
            f"{name} is a damaged {library} model: {cause.rstrip('.')}. Save it again with save_model."
        ) from error


def several_outputs(count: int) -> InputError:
    """The refusal of a model with more than two classes, or more than one output."""
    return InputError(
        f"The model has {count} classes or outputs, and an audit covers one. "
        "Fit a binary model of the class of interest, or one model for each output."
    )


def not_fitted(what: str) -> InputError:
    return InputError(f"The {what} has not been fitted. Fit it first.")
