"""What the left side of a formula says that a GLM predicts."""

import re

from xaireport.data.family import IDENTITY, LOG, Link
from xaireport.errors import InputError
from xaireport.models.base import ModelContext
from xaireport.models.outputs import transformed_link
from xaireport.spec.models import ModelSpec

_TARGET = "§"
"""Takes the place of the target's name in a left side, which is then looked up in `_TRANSFORMS`."""
_TRANSFORMS = {
    "§": "none",
    "C(§)": "none",
    "log(§)": "log",
    "log10(§)": "log10",
    "sqrt(§)": "sqrt",
    "§**0.5": "sqrt",
    **dict.fromkeys(("log1p(§)", "log(§+1)", "log(1+§)"), "log1p"),
}


def transform_in(left_side: str, context: ModelContext) -> str | None:
    """The function of the target that the left side is: a value of `transform`, or "unknown" for any other.

    None if it does not mention the target. A factor of a product has no target; there the first column that the
    left side mentions stands in for it.
    """
    if context.target:
        text = re.sub(_mention(context.target), _TARGET, left_side, flags=re.IGNORECASE)
    elif context.family and context.family.link is LOG:
        text = re.sub(_mention(None), _TARGET, left_side, count=1)
    else:
        return None
    if _TARGET not in text:
        return None
    if context.exposure:
        text = re.sub(rf"§\s*/\s*(?:{_mention(context.exposure)})", _TARGET, text, flags=re.IGNORECASE)
    text = re.sub(r"\s|\b(np|numpy)\.", "", text)
    return _TRANSFORMS.get(re.sub(r"^I\((.*)\)$", r"\1", text), "unknown" if context.target else None)


def _mention(name: str | None) -> str:
    """A pattern for a column's name in a formula, bare or quoted; for any column's if `name` is None."""
    quoted, bare = (re.escape(name),) * 2 if name else (".+?", r"[^\W\d]\w*")
    return rf"""Q\(["']{quoted}["']\)|`{quoted}`|(?<![\w."']){bare}(?![\w("']|(?<=np)\.|(?<=numpy)\.)"""


def columns_in(formula: str, context: ModelContext) -> tuple[str, ...] | None:
    """The table's columns that a formula mentions on its right side; None without a table."""
    right_side = formula.split("~", 1)[-1]
    return tuple(name for name in context.columns if re.search(_mention(name), right_side)) or None


def response_link(left_side: str | None, own: Link, spec: ModelSpec, context: ModelContext) -> Link:
    """The link from the target to the linear predictor: the model's own, or the function on its left side."""
    recorded = transform_in(left_side, context) if left_side else None
    if recorded == "unknown" or (recorded not in (None, "none") and own is not IDENTITY):
        if spec.transform is None and not context.monitoring:
            raise InputError(
                f'The GLM predicts "{left_side}", which cannot be taken back to the target. Pass a function that '
                'returns predictions on the scale of the target, or set transform = "none" if they are on it.'
            )
        recorded = None
    if recorded not in (None, "none") and spec.transform not in (None, recorded):
        raise InputError(f'The GLM predicts "{left_side}", but "transform" is "{spec.transform}". Remove that key.')
    return transformed_link(own, spec.transform or recorded)
