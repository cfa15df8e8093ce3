"""The built-in random forest. It bags whole groups, so that out-of-bag rows are as new to a tree as test rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import pdtr
from sklearn.tree import DecisionTreeRegressor

from xaireport import budgets
from xaireport.arrays import BoolArray, FloatArray, HashArray, IntArray
from xaireport.compiled import on_threads
from xaireport.data.family import IDENTITY
from xaireport.data.features import level_codes
from xaireport.data.sample import Sample
from xaireport.errors import InputError, suggestion
from xaireport.evidence.base import MIN_CELL_ROWS, MIN_DIFFERENCE
from xaireport.models.base import Model
from xaireport.models.inputs import Input, training_inputs
from xaireport.models.trees.boosting import origin_of, require_varied_outcomes, rows_per_event
from xaireport.models.trees.lightgbm_model import LightGBMModel
from xaireport.models.trees.lightgbm_text import forest_text, parse
from xaireport.models.trees.sklearn_model import read_tree
from xaireport.models.trees.structure import LEAF, Tree, code_pairs
from xaireport.randomness import generator, lottery

_MOST_CUTS = 255
_MOST_LEVELS = 63
_COUNTS = ("n_estimators", "min_samples_leaf", "max_depth", "max_leaf_nodes")


@dataclass(frozen=True)
class _Bags:
    """Each group enters each bag a Poisson number of times, drawn from the seed and the group's value alone."""

    seed: int
    rate: float

    def copies(self, groups: HashArray, tree: int) -> IntArray:
        return np.searchsorted(pdtr(np.arange(20), self.rate), lottery(groups, self.seed, "bag", str(tree)))


class Forest(LightGBMModel):
    """Grown by scikit-learn, and kept as LightGBM text, which holds sets of levels and loads without code."""

    bags: _Bags

    def out_of_bag(self, train: Sample) -> Callable[[int], BoolArray]:
        return lambda tree: self.bags.copies(train.group, tree) == 0


@dataclass(frozen=True, eq=False)
class _Column:
    """A feature as small whole numbers: bands between `cuts`, or the commonest levels and the rest as one."""

    values: Any
    cuts: FloatArray | None = None
    levels: int = 0


def fit_forest(sample: Sample, params: Mapping[str, Any], seed: int) -> Model:
    """A weighted random forest, whose prediction is the mean of its trees' leaves.

    Poisson, gamma and Tweedie outcomes are split by Poisson deviance, which leaves no leaf at 0; others by squared
    error. Each tree orders a feature's levels by their mean outcome in its own bag, and splits along that order.
    """
    require_varied_outcomes(sample)
    settings = _settings(params, sample)
    bags = _Bags(seed, settings["max_samples"])
    inputs, matrix = training_inputs(sample)
    prepared = [_prepared(each, values) for each, values in zip(inputs, matrix.T, strict=True)]
    columns = [column for _, column in prepared]
    centred = replace(sample, y=sample.y - (origin := origin_of(sample)))
    trees = on_threads(lambda tree: _grown(centred, columns, bags, settings, tree), range(settings["n_estimators"]))
    trees = [replace(tree, value=tree.value + origin) for tree in trees]
    card = {key: f"{value:.3g}" if isinstance(value, float) else str(value) for key, value in settings.items()}
    text = parse(forest_text(trees, len(inputs)))
    forest = Forest(text, tuple(each for each, _ in prepared), IDENTITY, card | {"bagged": "whole groups"})
    forest.description, forest.bags = "Random forest", bags
    return forest


def _settings(params: Mapping[str, Any], sample: Sample) -> dict[str, Any]:
    rows, features = sample.X.shape
    bag = min(rows, budgets.BAG_ROWS)
    settings: dict[str, Any] = {
        "n_estimators": 200 if rows <= 10_000 else 100,
        "min_samples_leaf": int(max(MIN_CELL_ROWS, bag / 1000, min(bag / 20, 5 * rows_per_event(sample)))),
        "max_features": int(np.ceil(min(features / 3, 2 * np.sqrt(features)))),
        "max_samples": bag / rows,
    }
    for key, value in params.items():
        whole = isinstance(value, int | np.integer) and not isinstance(value, bool) and value >= 1
        share = isinstance(value, float) and 0 < value <= 1
        if key in _COUNTS:
            valid, expected = whole and (key, value) != ("max_leaf_nodes", 1), "a positive whole number"
        elif key == "max_features":
            valid, expected = whole or share or value in ("sqrt", "log2"), 'a count, a share, "sqrt" or "log2"'
        elif key == "max_samples":
            valid, expected = share or value == 1, "a share above 0 and up to 1"
        else:
            nearest = suggestion(key, [*settings, *_COUNTS])
            raise InputError(f'"{key}" is not a setting of the built-in forest. {nearest}')
        if not valid:
            raise InputError(f'The forest\'s "{key}" takes {expected}, not {value!r}. Correct it.')
        settings[key] = value
    return settings


def _prepared(reader: Input, values: FloatArray) -> tuple[Input, _Column]:
    known = ~np.isnan(values)
    if reader.codes is None:
        distinct = np.unique(values[known])
        lower = distinct[:-1]
        if len(lower) > _MOST_CUTS:
            shares = np.linspace(0, 1, _MOST_CUTS + 2)[1:-1]
            lower = np.intersect1d(lower, np.quantile(values[known], shares, method="lower"))
        cuts = lower / 2 + distinct[np.searchsorted(distinct, lower) + 1] / 2
        return reader, _Column(np.where(known, np.searchsorted(cuts, values), np.nan).astype(np.float32), cuts)
    # Codes go by frequency, so that the sets stay short. Rare levels go with the missing values.
    counts = np.bincount(values[known].astype(np.intp), minlength=len(reader.codes))
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    common = min(_MOST_LEVELS, int(np.sum(counts >= MIN_CELL_ROWS)))
    pooled = np.minimum(np.append(rank, common), common)[level_codes(values)]
    codes = {label: float(rank[int(code)]) for label, code in reader.codes.items()}
    return replace(reader, codes=codes), _Column(pooled.astype(np.uint8), levels=common)


def _grown(sample: Sample, columns: list[_Column], bags: _Bags, settings: Mapping[str, Any], number: int) -> Tree:
    """Tree number `number`, fitted on its own bag."""
    copies = bags.copies(sample.group, number)
    rows = np.flatnonzero(copies)
    y, weight = sample.y[rows], copies[rows] * sample.weight[rows] * len(sample) / sample.total_weight
    mean, by_deviance = sample.mean(sample.y), sample.family.link.multiplies
    if len(rows) == 0 or (by_deviance and not y.any()):
        # Such a bag says nothing, so its tree is the overall mean.
        rows, y, weight = np.zeros(1, dtype=np.int64), np.array([mean]), np.ones(1)

    matrix, ranks = np.empty((len(rows), len(columns)), dtype=np.float32, order="F"), {}
    for j, column in enumerate(columns):
        matrix[:, j] = values = column.values[rows]
        if column.cuts is None:
            sums, weights = (np.bincount(values, each, column.levels + 1) for each in (weight * y, weight))
            ranks[j] = np.argsort(np.argsort((sums + np.average(y, weights=weight)) / (weights + 1), kind="stable"))
            matrix[:, j] = ranks[j][values]
    # scikit-learn takes impurities near machine precision for none, so outcomes are brought to a size of 1.
    unit = float(np.abs(y).mean()) or 1.0
    fitted = DecisionTreeRegressor(
        criterion="poisson" if by_deviance else "squared_error",
        random_state=int(generator(bags.seed, "tree", str(number)).integers(2**31)),
        **{key: value for key, value in settings.items() if key not in ("n_estimators", "max_samples")},
    ).fit(matrix, y / unit, sample_weight=weight)
    tree = read_tree(fitted.tree_, None, {})
    value = tree.value * unit
    if sample.family.is_bounded:
        # One more row at the overall rate keeps every probability off 0 and 1.
        value = (tree.cover * value + mean) / (tree.cover + 1)
    elif not sample.family.counts_events and not y.all():
        # A leaf's mean times its rows would be an exact amount if the leaf held only one or two.
        amounts = np.bincount(fitted.apply(matrix)[y != 0], minlength=len(value))
        thin = (amounts > 0) & (amounts < MIN_DIFFERENCE)
        value[thin] = [float(f"{each:.2g}") for each in value[thin]]
    gain = tree.gain * (unit if by_deviance else unit**2)
    return _in_own_units(replace(tree, value=value, gain=gain, cover=fitted.tree_.n_node_samples), columns, ranks)


def _in_own_units(tree: Tree, columns: list[_Column], ranks: Mapping[int, IntArray]) -> Tree:
    """The tree with its splits on the features themselves, where scikit-learn saw band numbers and levels' ranks.

    A split on ranks becomes a set of levels, mirrored if need be so that the pooled levels go right.
    """
    threshold, by_set, mirrored = tree.threshold.copy(), tree.by_set.copy(), tree.by_set.copy()
    sets: list[tuple[int, IntArray]] = []
    for j in np.unique(tree.feature[tree.left != LEAF]):
        nodes, cuts = np.flatnonzero((tree.left != LEAF) & (tree.feature == j)), columns[j].cuts
        if cuts is not None:
            threshold[nodes] = np.append(cuts, np.inf)[np.minimum(threshold[nodes], len(cuts)).astype(np.intp)]
            continue
        below = ranks[j] <= threshold[nodes, None]
        by_set[nodes], mirrored[nodes] = True, below[:, -1]
        sets += zip(nodes, map(np.flatnonzero, below != below[:, -1:]), strict=True)
    return replace(
        tree,
        left=np.where(mirrored, tree.right, tree.left),
        right=np.where(mirrored, tree.left, tree.right),
        threshold=threshold,
        missing_left=tree.missing_left & ~by_set,
        by_set=by_set,
        left_codes=code_pairs(sets),
    )
