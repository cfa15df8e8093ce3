"""The randomised search for a built-in model's settings, on grouped folds of the training rows."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid

from xaireport.analysis.accuracy.cross_validation import cross_validation
from xaireport.data.sample import Sample
from xaireport.errors import InputError
from xaireport.evidence.refitting import ParameterSearch
from xaireport.models.builtin import fitter
from xaireport.randomness import generator
from xaireport.spec.models import ModelSpec

SPACES: Mapping[str, Mapping[str, Sequence[float]]] = {
    "lightgbm": {
        "learning_rate": (0.03, 0.05, 0.1),
        "num_leaves": (4, 7, 15, 31, 63),
        "min_data_in_leaf": (10, 20, 50, 100, 300),
        "lambda_l2": (0, 1, 5, 25),
        "feature_fraction": (0.6, 0.8, 1.0),
    },
    "forest": {"min_samples_leaf": (10, 20, 50, 100, 300), "max_features": (0.2, 0.33, 0.5, 0.75, 1.0)},
    "gam": {"df": (2, 3, 4, 5, 7, 10)},
}


def tuned(spec: ModelSpec, train: Sample, seed: int, folds: int, name: str) -> tuple[ModelSpec, ParameterSearch]:
    """The settings with the lowest held-out deviance among the defaults and `spec.search` random ones.

    What the user has set under `params` stays fixed. The test rows play no part.
    """
    fixed = _main_names(spec)
    space = {key: values for key, values in SPACES.get(str(spec.fit), {}).items() if key not in fixed}
    if not space or spec.formula:
        raise InputError('there is no setting left to search. Remove "search".')
    grid = ParameterGrid(space)
    drawn = generator(seed, "search", name).choice(len(grid), min(spec.search, len(grid)), replace=False)
    candidates = [{}, *(dict(sorted(grid[index].items())) for index in drawn)]
    specs = [spec.model_copy(update={"params": spec.params | each, "search": 0}) for each in candidates]
    runs = [cross_validation(fitter(each, seed), train, folds, seed, name) for each in specs]
    table = pd.DataFrame(
        {
            "model": name,
            "candidate": range(len(runs)),
            "params": [", ".join(f"{k} = {v}" for k, v in each.items()) or "the defaults" for each in candidates],
            "deviance": [run.deviance if np.isfinite(run.deviance) else np.nan for run in runs],
            "pseudo_r2": [run.pseudo_r2 for run in runs],
            "spread": [run.spread for run in runs],
        }
    ).sort_values("deviance", kind="stable")
    return specs[table.index[0]], ParameterSearch(model=name, folds=len(runs[0].scores), table=table)


def _main_names(spec: ModelSpec) -> set[str]:
    if spec.fit != "lightgbm":
        return set(spec.params)
    from xaireport.models.trees.boosting import MAIN_NAME

    return {MAIN_NAME.get(key, key) for key in spec.params}
