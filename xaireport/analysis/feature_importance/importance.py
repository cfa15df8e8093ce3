"""Importance by shuffling features, and from the splits of trees."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xaireport.arrays import FloatArray
from xaireport.data.features import Schema
from xaireport.data.sample import Sample
from xaireport.engines.base import Columns, Engine
from xaireport.errors import InputError, NotRun
from xaireport.evidence.importance import Importance
from xaireport.randomness import generator

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Loss:
    """`measure` takes a sample and its response-scale predictions; lower is better."""

    name: str
    measure: Callable[[Sample, FloatArray], float]

    @classmethod
    def of(cls, function: Callable[..., float]) -> "Loss":
        """A user's `function(y, predicted, weight)`, or a metric that takes the weights as `sample_weight`."""
        signature = inspect.signature(function)
        by_keyword = "sample_weight" in signature.parameters
        try:
            signature.bind(0, 0, sample_weight=0) if by_keyword else signature.bind(0, 0, 0)
        except TypeError as error:
            raise InputError(
                "The loss must take the weights too. Write it as loss(y, predicted, weight)."
            ) from error

        def measure(sample: Sample, predicted: FloatArray) -> float:
            y, weight = sample.y.copy(), sample.weight.copy()
            loss = function(y, predicted, sample_weight=weight) if by_keyword else function(y, predicted, weight)
            if np.ndim(loss):
                raise InputError("The loss returned an array. Return one number, such as the weighted mean.")
            return float(loss)

        name = getattr(function, "__name__", "")
        return cls(name if name.isidentifier() else "loss", measure)


DEVIANCE = Loss("deviance", Sample.deviance)
LOSSES = {
    "deviance": DEVIANCE,
    "rmse": Loss("rmse", lambda sample, predicted: math.sqrt(sample.mean((sample.y - predicted) ** 2))),
    "mae": Loss("mae", lambda sample, predicted: sample.mean(np.abs(sample.y - predicted))),
}


def permutation_importance(
    engine: Engine,
    sample: Sample,
    seed: int,
    repeats: int = 4,
    losses: Sequence[Loss] = (DEVIANCE,),
    groups: Mapping[str, Sequence[str]] | None = None,
) -> list[Importance]:
    """For each loss, its mean rise when a feature is shuffled among the rows, with the standard error of that mean.

    `groups` names the sets of features to shuffle together; by default each feature is its own. Outcomes and
    weights stay put. All features and all models get the same shuffles, so that their differences are less noisy
    than their values. A value is NaN where the loss is infinite before or after shuffling.
    """
    if not sample.has_outcomes:
        raise NotRun("Permutation importance needs outcomes, and no target was given.")
    groups = groups or {name: (name,) for name in sample.schema.names}
    column_sets = [_columns(sample.schema, name, members) for name, members in groups.items()]

    def measured(link_values: FloatArray) -> list[float]:
        predicted = engine.on_scale(link_values, "response")
        return [loss.measure(sample, predicted) for loss in losses]

    orders = [generator(seed, "permutation", str(repeat)).permutation(len(sample)) for repeat in range(repeats)]
    shuffles = ((columns, order) for columns in column_sets for order in orders)
    before = np.array(measured(engine.predict(sample.X)))
    after = np.array([measured(each) for each in engine.permuted(sample.X, shuffles)])
    with np.errstate(invalid="ignore"):
        rises = (after - before).reshape(len(groups), repeats, len(losses)).swapaxes(0, 1)
    rises[~np.isfinite(rises)] = np.nan
    rises[np.abs(rises) <= _ROUNDING * np.abs(before)] = 0
    errors = rises.std(axis=0, ddof=1) / math.sqrt(repeats) if repeats > 1 else np.full(rises.shape[1:], np.nan)
    return [
        Importance(
            model=engine.name,
            method="permutation",
            features=tuple(groups),
            values=rises[:, :, index].mean(axis=0).tolist(),
            std_errors=errors[:, index].tolist(),
            sample=sample.name,
            rows=len(sample),
            repeats=repeats,
            loss=loss.name,
            baseline=before[index] if np.isfinite(before[index]) else None,
            members={name: tuple(members) for name, members in groups.items() if tuple(members) != (name,)},
        )
        for index, loss in enumerate(losses)
    ]


def with_ungrouped(groups: Mapping[str, Sequence[str]], schema: Schema) -> dict[str, Sequence[str]]:
    """The groups, and then each feature that is in none of them, on its own."""
    grouped = {schema.names[j] for name, members in groups.items() for j in _columns(schema, name, members)}
    alone = [name for name in schema.names if name not in grouped]
    if clash := next((name for name in alone if name in groups), None):
        raise InputError(f'The group "{clash}" has the name of a feature that is not in it. Rename the group.')
    return {**groups, **{name: (name,) for name in alone}}


def _columns(schema: Schema, name: str, members: Sequence[str]) -> Columns:
    if not members:
        raise InputError(f'The group "{name}" has no features. List some, or remove the group.')
    return tuple(sorted({schema.index(member) for member in members}))


def split_importance(engine: Engine) -> tuple[Importance, Importance]:
    """Each feature's share of the trees' split gain, and its number of splits.

    Both describe the fit to the training rows, and favour features with many distinct values.
    """
    gains, counts = engine.split_statistics()
    shares = gains / gains.sum() if gains.sum() > 0 else np.full(len(gains), np.nan)
    model, features = engine.name, engine.schema.names
    return (
        Importance(model=model, method="gain", features=features, values=shares.tolist()),
        Importance(model=model, method="split_count", features=features, values=counts.tolist()),
    )
