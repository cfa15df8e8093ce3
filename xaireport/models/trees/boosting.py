"""The built-in LightGBM: defaults that follow the data's size, and rounds chosen on grouped folds."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.sample import Sample
from xaireport.errors import InputError, raise_if_fatal, suggestion
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.models.base import Model
from xaireport.models.inputs import training_inputs
from xaireport.models.trees.lightgbm_text import parse
from xaireport.randomness import generator

# Only these reach the library: others would let a settings file read or write files, or open sockets.
_ALLOWED = {
    "num_iterations": ("n_estimators", "num_boost_round", "num_rounds", "num_trees", "nrounds"),
    "early_stopping_round": ("early_stopping_rounds",),
    "learning_rate": ("eta",),
    "num_leaves": ("max_leaves",),
    "max_depth": (),
    "min_data_in_leaf": ("min_child_samples",),
    "min_sum_hessian_in_leaf": ("min_child_weight",),
    "min_gain_to_split": ("min_split_gain",),
    "lambda_l1": ("reg_alpha",),
    "lambda_l2": ("reg_lambda",),
    "feature_fraction": ("colsample_bytree",),
    "feature_fraction_bynode": ("colsample_bynode",),
    "bagging_fraction": ("subsample",),
    "bagging_freq": ("subsample_freq",),
    "max_bin": (),
    "min_data_in_bin": (),
    "max_delta_step": (),
    "poisson_max_delta_step": (),
    "path_smooth": (),
    "extra_trees": (),
    "cat_l2": (),
    "cat_smooth": (),
    "max_cat_threshold": (),
    "max_cat_to_onehot": (),
    "min_data_per_group": (),
    "monotone_constraints": (),
    "interaction_constraints": (),
}
MAIN_NAME = {alias: name for name, aliases in _ALLOWED.items() for alias in (name, *aliases)}
_FAR_FROM_ZERO = 100
"""In standard deviations. LightGBM holds outcomes in single precision, which has seven digits."""
_MOST_ROUNDS = 2000
_SLACK_ROWS = 6
_MANY_LEVELS = 32
_ROUNDS_WITHOUT_FOLDS = 50
_ONE_FOLD_FROM_ROWS = 100_000


def fit_lightgbm(sample: Sample, params: Mapping[str, Any], seed: int) -> Model:
    """Boosted trees for the sample's family and weights; the same bytes on any number of cores.

    Unless `num_iterations` alone is given, boosting stops when the deviance on held-out groups stops falling.
    Below 100,000 rows the rounds are chosen on folds and the model is refitted on every row. From there on
    one group in eight is held out, and the model fitted on the others is kept.
    """
    import lightgbm

    from xaireport.models.trees.lightgbm_model import LightGBMModel

    require_varied_outcomes(sample)
    given = _checked(params, sample)
    # A tree that drew only features that it may not use would be lost.
    shown = _defaults(sample) | ({"feature_fraction": 1.0} if "interaction_constraints" in given else {}) | given
    if "bagging_fraction" in shown:
        shown.setdefault("bagging_freq", 1)
    inputs, matrix = training_inputs(sample)
    origin = origin_of(sample)
    settings = shown | _objective(sample) | _fixed(sample, seed)
    try:
        rows = lightgbm.Dataset(
            matrix,
            sample.y - origin,
            weight=sample.weight / sample.weight.mean(),
            feature_name=[f"{re.sub(r'[^0-9A-Za-z]+', '_', each.name)}_{j}" for j, each in enumerate(inputs)],
            categorical_feature=[j for j, each in enumerate(inputs) if each.by_sets],
        )
        booster, stopping = _boosted(rows, settings, _folds(sample, seed), sample)
    except (lightgbm.basic.LightGBMError, ValueError) as error:
        raise_if_fatal(error)
        cause = str(error).split(" at /")[0].strip()
        raise InputError(f'LightGBM cannot be fitted: {cause}. Check the model\'s "params".') from error
    if not sample.family.is_canonical(sample.family.link):
        # The gamma and tweedie objectives fall short of the training mean when stopped early.
        _add_to_score(booster, np.log(sample.mean(sample.y) / sample.mean(booster.predict(matrix))))
    elif origin:
        _add_to_score(booster, origin)
    text = parse(booster.model_to_string())
    card = {"objective": settings["objective"], "trees": len(text.trees), "rounds": stopping, **shown}
    return LightGBMModel(text, inputs, sample.family.link, {key: str(value) for key, value in card.items()})


def origin_of(sample: Sample) -> float:
    """What to take off a gaussian target that lies so far from zero that rounding would hide its spread; else 0."""
    mean = sample.mean(sample.y)
    return mean if sample.family.is_signed and abs(mean) > _FAR_FROM_ZERO * sample.y.std() else 0.0


def _add_to_score(booster: Any, shift: float) -> None:
    for leaf in range(booster.dump_model(num_iteration=1)["tree_info"][0]["num_leaves"]):
        booster.set_leaf_output(0, leaf, booster.get_leaf_output(0, leaf) + shift)


def require_varied_outcomes(sample: Sample) -> None:
    if not sample.has_outcomes:
        raise InputError("A built-in model needs outcomes to be fitted on. Give a target.")
    if not _has_finite_mean(sample, sample.y):
        raise InputError(
            f"Every training outcome is {sample.y[0]:g}, so no {sample.family.name} model can be fitted. "
            "Use more rows, or another split."
        )


def _has_finite_mean(sample: Sample, y: Any) -> bool:
    with np.errstate(divide="ignore"):
        return len(y) > 0 and bool(np.isfinite(sample.family.link.forward(y.mean())))


def rows_per_event(sample: Sample) -> float:
    """How many rows it takes to see the rarer kind of outcome once; 1 where every outcome informs."""
    share = max(1, sample.family.event_count(sample.y)) / len(sample)
    return 1 / share


def _defaults(sample: Sample) -> dict[str, Any]:
    """Small trees on some of the features each, whose leaves are held back by a prior worth a few events.

    A group's rows tend to share their luck, so sizes follow the number of independent events.
    """
    rows, family = len(sample), sample.family
    events = sample.group_count / rows_per_event(sample)
    leaves = int(np.clip(min(np.sqrt(events) / 10, 4 + np.sqrt(events) / 24), 4, 63))
    leaf = int(max(MIN_CELL_ROWS, min(rows / 20, 0.6 * np.sqrt(rows))))
    # LightGBM doubles the curvature of the Poisson deviance, which halves its steps.
    damping = 2 if family.power == 1 else 1
    curvature = damping * family.newton_weights(family.link, np.array([sample.mean(sample.y)]), 1.0)[1][0]
    prior_events = min(25, np.sqrt(events) / 2)
    # A split that sorts hundreds of levels by their outcomes finds much that is luck.
    thin_levels = {"cat_smooth": int(max(10, min(10 * rows / events, rows / 200))), "max_cat_threshold": 16}
    return {
        "learning_rate": 0.14 * damping if rows < 1_000_000 else 0.28,
        "num_leaves": leaves,
        "min_data_in_leaf": leaf,
        "min_data_per_group": min(100, leaf),
        "lambda_l2": float(f"{prior_events * curvature * rows / events:.2g}"),
        # Larger trees look for interactions, and need more of the features at once.
        "feature_fraction": round(min(1.0, max(0.5, leaves / 14, 3 / len(sample.schema))), 2),
        "max_bin": 127,
    } | (thin_levels if any(len(feature.levels) > _MANY_LEVELS for feature in sample.schema) else {})


def _objective(sample: Sample) -> dict[str, Any]:
    family = sample.family
    if family.is_bounded:
        return {"objective": "binary" if np.isin(sample.y, (0, 1)).all() else "cross_entropy"}
    if family.name == "tweedie":
        return {"objective": "tweedie", "tweedie_variance_power": family.power}
    return {"objective": "regression" if family.is_signed else family.name}


def _fixed(sample: Sample, seed: int) -> dict[str, Any]:
    return {
        "seed": int(generator(seed, "lightgbm").integers(2**31)),
        # Column-wise histograms are summed in one order however many threads there are.
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1 if sample.X.size < 200_000 else 0,
        "feature_pre_filter": False,
        "verbosity": -1,
    }


def _checked(params: Mapping[str, Any], sample: Sample) -> dict[str, Any]:
    """The user's settings under their main names. No text gets through, as it could hold further settings."""
    checked: dict[str, Any] = {}
    for key, value in params.items():
        if key not in MAIN_NAME:
            raise InputError(f'"{key}" is not a setting of the built-in LightGBM. {suggestion(key, MAIN_NAME)}')
        name = MAIN_NAME[key]
        if name == "monotone_constraints":
            checked[name] = _directions(value, sample)
        elif name == "interaction_constraints":
            if not isinstance(value, list | tuple) or not all(isinstance(group, list | tuple) for group in value):
                raise InputError(f'"{key}" takes lists of features that may interact, as in [["a", "b"], ["c"]].')
            checked[name] = [[sample.schema.index(str(feature)) for feature in group] for group in value]
        elif isinstance(value, int | float | np.number) and np.isfinite(value):
            checked[name] = value.item() if isinstance(value, np.number) else value
        else:
            raise InputError(f'The LightGBM setting "{key}" takes a number, not {value!r}. Correct it.')
    return checked


def _directions(given: Any, sample: Sample) -> list[int]:
    if isinstance(given, list | tuple) and len(given) == len(sample.schema):
        given = dict(zip(sample.schema.names, given, strict=True))
    if not isinstance(given, Mapping) or any(direction not in (-1, 0, 1) for direction in given.values()):
        raise InputError('"monotone_constraints" takes 1 or -1 for each feature, as in { age = -1 }. Correct it.')
    for name, direction in given.items():
        if sample.schema[str(name)].categorical and direction:
            raise InputError(f'"{name}" has levels, so it has no direction. Remove it from "monotone_constraints".')
    return [int(given.get(name, 0)) for name in sample.schema.names]


def _folds(sample: Sample, seed: int) -> list[tuple[IntArray, IntArray]]:
    """The rows to fit and to score on, for each fold in use; the more rows, the fewer folds are needed."""
    count, used = (8, 1) if len(sample) >= _ONE_FOLD_FROM_ROWS else (5, 3 if len(sample) >= 20_000 else 5)
    fold = sample.folds(count, seed, "early stopping")
    pairs = ((np.flatnonzero(fold != index), np.flatnonzero(fold == index)) for index in range(count))
    usable = ((fit, held) for fit, held in pairs if len(held) and _has_finite_mean(sample, sample.y[fit]))
    return list(islice(usable, used))


def _enough_rounds(losses: FloatArray, sample: Sample, held_rows: int) -> int:
    """The first round whose held-out loss is as good as the least, as later ones mostly learn the training rows.

    It may give up 1% of the gain, and no more than the deviance of a few rows.
    """
    gain = losses[0] - losses.min()
    # LightGBM's loss is the squared error, or else half the deviance plus a constant.
    null = sample.constant_deviance(sample.mean(sample.y)) / (1 if sample.family.is_signed else 2)
    slack = min(0.01 * gain, _SLACK_ROWS * max(0, null - gain) / held_rows)
    return int(np.argmax(losses <= losses.min() + slack)) + 1


def _boosted(
    rows: Any, settings: dict[str, Any], folds: list[tuple[IntArray, IntArray]], sample: Sample
) -> tuple[Any, str]:
    """The booster, and how its number of rounds was chosen."""
    import lightgbm

    rounds, patience = settings.pop("num_iterations", None), settings.pop("early_stopping_round", None)
    if (rounds is not None and not patience) or not folds:
        how = "as set" if rounds else "fixed, as there are too few groups for folds"
        return lightgbm.train(settings, rows, _ROUNDS_WITHOUT_FOLDS if rounds is None else int(rounds)), how
    stop = lightgbm.early_stopping(int(patience or 20), verbose=False)
    scores: dict[str, Any] = lightgbm.cv(
        settings, rows, int(rounds or _MOST_ROUNDS), folds=folds, callbacks=[stop], return_cvbooster=True
    )
    boosters = scores.pop("cvbooster")
    losses = np.array(next(values for key, values in scores.items() if key.endswith("-mean")))
    if rows.num_data() >= _ONE_FOLD_FROM_ROWS:
        boosters.boosters[0].best_iteration = _enough_rounds(losses, sample, len(folds[0][1]))
        return boosters.boosters[0], "stopped early on one training group in eight, which it was not fitted on"
    best = int(np.argmin(losses)) + 1
    return lightgbm.train(settings, rows, best), f"stopped early on {len(folds)} grouped folds of the training rows"
