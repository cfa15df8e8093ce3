"""Takes a scikit-learn estimator apart: the steps that transform its rows, its last step, and what comes after."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor

from xaireport.data.family import IDENTITY, LOG, LOGIT, Link
from xaireport.models.folding.assembly import Handing, assembled, origins_of
from xaireport.models.folding.cores import core_of, is_core
from xaireport.models.folding.lineage import is_pipeline, through_steps, transformers_of
from xaireport.models.folding.structure import Core, Folded, NotFoldable, OwnShap, Parts, rescaled
from xaireport.models.wrappers import own_link, unwrapped
from xaireport.spec.models import ModelSpec


@dataclass
class Peeled:
    """`after` is the calibrator or the transformer of the target that the last step's answer passes through."""

    last: Any
    steps: list[Any] = field(default_factory=list)
    after: Any = None

    def transform(self, table: Any) -> Any:
        for step in self.steps:
            table = step.transform(table)
        return table


def is_worth_peeling(estimator: Any) -> bool:
    """Whether this is a wrapper, or a bare model with a structure. Of any other, nobody expects a fast engine."""
    inner = unwrapped(estimator)
    return (
        is_pipeline(inner) or type(inner) in (TransformedTargetRegressor, CalibratedClassifierCV) or is_core(inner)
    )


def peeled(estimator: Any) -> Peeled:
    found = Peeled(unwrapped(estimator))
    while True:
        outer = found.last
        if is_pipeline(outer):
            found.steps += transformers_of(outer.steps[:-1])
            inner = outer.steps[-1][1]
        elif type(outer) is TransformedTargetRegressor and found.after is None:
            if outer.inverse_func is not np.exp:
                raise NotFoldable("The target's transform is not undone by np.exp")
            found.after, inner = outer, outer.regressor_
        elif type(outer) is CalibratedClassifierCV and found.after is None:
            if (count := len(outer.calibrated_classifiers_)) > 1:
                raise NotFoldable(f"The calibrator averages the probabilities of {count} models")
            if outer.method == "isotonic":
                raise NotFoldable("Isotonic calibration bends the scale on which the model's parts add up")
            found.after, inner = outer, outer.calibrated_classifiers_[0].estimator
        else:
            return found
        found.last = unwrapped(inner)


def folded(
    estimator: Any,
    rows: pd.DataFrame,
    hand: Handing,
    inputs: Sequence[str | None],
    link: Link,
    first_class: bool,
    spec: ModelSpec,
) -> Folded:
    """The estimator's structure on the scale of `link`, for the probability of its `first_class` if that is set.

    `inputs` names the feature in each column of its fit, and `spec` is for a booster at its end.
    """
    inside = peeled(estimator)
    if not is_core(inside.last):
        raise NotFoldable(
            f"The last step, {type(inside.last).__name__}, is no tree or linear model that can be read"
        )
    table = hand(rows, inside.transform)
    names = list(getattr(estimator, "feature_names_in_", ()))
    origins = through_steps(inside.steps, origins_of(inputs), table.shape[1], names)
    if len(origins) != table.shape[1]:
        raise NotFoldable("The steps return other columns than they were fitted to")
    core = core_of(inside.last, table, origins, own_link(inside.last), spec)
    if not sparse.issparse(table):
        core.width = max(core.width, table.shape[1])
    parts, scale = _after(core, inside)
    if scale is not link:
        raise NotFoldable(f"The model's parts add up on the {scale.name} scale, and not on the {link.name} scale")
    if isinstance(parts, OwnShap) and inside.steps:
        # Its borders are those of the transformed columns.
        parts = replace(parts, symmetric=None)
    if first_class:
        parts = rescaled(parts, -1, float(link is IDENTITY))
    return assembled(core, parts, origins, partial(_transformed, hand, inside), rows)


def _transformed(hand: Handing, inside: Peeled, rows: pd.DataFrame, use: Callable[[Any], Any]) -> Any:
    return hand(rows, lambda table: use(inside.transform(table)))


def _after(core: Core, inside: Peeled) -> tuple[Parts, Link]:
    """The parts of the whole estimator's answer, and the scale on which they add up."""
    if inside.after is None:
        return core.parts, core.link
    if isinstance(inside.after, TransformedTargetRegressor):
        if core.link is not IDENTITY:
            raise NotFoldable(f"The model has the {core.link.name} link on top of a transformed target")
        return core.parts, LOG
    # A calibrator reads the decision function where there is one, and else the probability.
    calibrator = inside.after.calibrated_classifiers_[0].calibrators[0]
    scored = hasattr(inside.last, "decision_function")
    if inside.after.method == "sigmoid" and (scored or core.link is IDENTITY):
        return rescaled(core.parts, -float(calibrator.a_), -float(calibrator.b_)), LOGIT
    if inside.after.method == "temperature" and (scored or core.link is LOGIT):
        # It takes a score s for the two logits -s and s.
        return rescaled(core.parts, float(calibrator.beta_) * (2 if scored else 1), 0), LOGIT
    raise NotFoldable("The calibrator reads the model on another scale than that on which its parts add up")
