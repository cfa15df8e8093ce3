"""What a bagged forest's training rows can say about it without a test set."""

from collections.abc import Callable
from functools import cache

import numpy as np

from xaireport import budgets
from xaireport.analysis.feature_importance.importance import DEVIANCE, LOSSES, permutation_importance
from xaireport.arrays import BoolArray
from xaireport.data.sample import Sample, Scored
from xaireport.engines.base import Engine
from xaireport.errors import NotRun
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.importance import Importance
from xaireport.models.trees.structure import TreeModel
from xaireport.randomness import generator


def out_of_bag_scored(engine: Engine, train: Sample) -> Scored | None:
    """The training rows, each scored by the trees that were not fitted on it; rows in every bag are left out.

    None unless the model is a bagged forest whose bags are known. A forest that bagged single rows has seen the
    other rows of each group, so its score is still optimistic where groups repeat.
    """
    if (left_out := _left_out(engine, train)) is None:
        return None
    predicted = _restricted(engine, left_out).predict(train.X)
    scored = Scored(engine.name, train, predicted).take(~np.isnan(predicted))
    return scored if len(scored.sample) >= MIN_CELL_ROWS else None


def out_of_bag_importance(
    engine: Engine, train: Sample, seed: int, repeats: int = 4, max_rows: int | None = budgets.OUT_OF_BAG_ROWS
) -> Importance:
    """The rise in the forest's out-of-bag deviance when a feature is shuffled; in RMSE if the deviance is infinite.

    It is measured on the forest's mean prediction, not tree by tree, so it compares with permutation importance.
    """
    if (left_out := _left_out(engine, train)) is None:
        raise NotRun("It needs a bagged forest, and the rows that the forest was fitted on.")
    drawn = generator(seed, "out of bag").permutation(len(train))[:max_rows]
    flags = cache(lambda tree: left_out(tree)[drawn])
    scorable = ~np.isnan(_restricted(engine, flags).predict(train.X[drawn]))
    if scorable.sum() < MIN_CELL_ROWS:
        raise NotRun("Too few rows were left out of the forest's bags.")
    forest, sample = _restricted(engine, lambda tree: flags(tree)[scorable]), train.take(drawn[scorable])
    schema = sample.schema
    factors = {each: [name for name in schema.names if schema.source_of(name) == each] for each in schema.factors}
    deviance, rmse = permutation_importance(forest, sample, seed, repeats, (DEVIANCE, LOSSES["rmse"]), factors)
    note = "each row scored by the trees that were not fitted on it"
    return (deviance if deviance.defined else rmse).model_copy(update={"method": "oob_permutation", "note": note})


def _left_out(engine: Engine, train: Sample) -> Callable[[int], BoolArray] | None:
    known = engine.method == "tree" and train.has_outcomes
    return engine.model.out_of_bag(train) if known and isinstance(engine.model, TreeModel) else None


def _restricted(engine: Engine, left_out: Callable[[int], BoolArray]) -> Engine:
    # Imported here, as only audits of tree models should pay for loading the compiler.
    from xaireport.engines.trees.engine import OutOfBagEngine, TreeEngine

    assert isinstance(engine, TreeEngine)
    return OutOfBagEngine(engine, left_out)
