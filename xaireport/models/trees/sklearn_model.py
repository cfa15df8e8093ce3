"""scikit-learn's trees, forests and gradient boosting, as regressors or binary classifiers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import get_tags

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.family import IDENTITY, LOG, LOGIT, Link
from xaireport.data.features import level_codes
from xaireport.data.sample import Sample
from xaireport.errors import InputError
from xaireport.models.base import ModelContext
from xaireport.models.classes import event_position
from xaireport.models.inputs import Input, codes_of, column_names, own_names, with_given_codes
from xaireport.models.outputs import exposure_settings, settings_for, several_outputs, transformed_link
from xaireport.models.trees.structure import LEAF, Ensemble, Tree, TreeModel, scaled, set_bits, single_precision
from xaireport.spec.models import ModelSpec

_SHOWN = ("loss", "criterion", "learning_rate", "max_depth", "max_leaf_nodes", "min_samples_leaf", "max_features")
_THRESHOLD, _BITSET, _HASH = 0, 1, 2


class SklearnModel(TreeModel):
    """A single tree or a forest. These average their leaves, so even a classifier's link is the identity."""

    def __init__(self, estimator: Any, spec: ModelSpec, context: ModelContext) -> None:
        if (outputs := getattr(estimator, "n_outputs_", 1)) > 1:
            raise several_outputs(outputs)
        if spec.offset:
            raise InputError(
                "scikit-learn's trees take no offset. Set offset = false if the target was per unit of exposure."
            )
        self.estimator = estimator
        self.event = (
            event_position(estimator.classes_.tolist(), spec, context) if is_classifier(estimator) else None
        )
        self.takes_missing = get_tags(estimator).input_tags.allow_nan
        own = getattr(estimator, "feature_names_in_", None)
        self._own_names = None if own is None else list(own)
        named = own_names(self._own_names or (), spec, context)
        names = column_names(named, estimator.n_features_in_, spec, context)
        self._levels = _encoded_levels(estimator)
        inputs = [_input(name, self._levels.get(position)) for position, name in enumerate(names)]

        link = self.own_link(estimator)
        if self.event is None:
            link = transformed_link(link, spec.transform)
        self.gives_probabilities = self.depends_on_audit = self.event is not None
        self.settings_used |= {"classes"} if self.gives_probabilities else settings_for(link, spec)
        settings = {key: str(value) for key in _SHOWN if (value := getattr(estimator, key, None)) is not None}
        if own is None:
            settings["columns"] = "matched by position"
        settings |= exposure_settings(names, link, spec, context, must_be_stated=bool(spec.path) and not spec.per)
        settings = {"trees": str(len(self._trees())), **settings}
        super().__init__(f"scikit-learn {type(estimator).__name__}", with_given_codes(inputs, spec), link, settings)

    @staticmethod
    def own_link(estimator: Any) -> Link:
        return IDENTITY

    def predict_matrix(self, matrix: FloatArray) -> FloatArray:
        return self._scores(self._table(matrix))

    def own_call(self, rows: pd.DataFrame) -> FloatArray | None:
        table = self.own_table(rows, self._levels)
        return None if table is None else self._scores(self._named(table))

    def _scores(self, table: Any) -> FloatArray:
        if self.event is None:
            return self.estimator.predict(table)
        return self.estimator.predict_proba(table)[:, self.event]

    def ensemble(self) -> Ensemble | None:
        counts = {position: len(levels) for position, levels in self._levels.items()}
        parts = [part.tree_ for part in self._trees()]
        if any(np.max(getattr(part, "split_kind", _THRESHOLD)) > _HASH for part in parts):
            return None
        return Ensemble(scaled([read_tree(part, self.event, counts) for part in parts], 1 / len(parts)))

    def as_compared(self, position: int | IntArray, values: FloatArray) -> FloatArray:
        return single_precision(values)

    def out_of_bag(self, train: Sample) -> Callable[[int], BoolArray] | None:
        """None unless the forest was fitted on these very rows: as many, and with each tree's mean in its bag."""
        bagged = getattr(self.estimator, "bootstrap", False)
        if not bagged or getattr(self.estimator, "_n_samples", 0) != len(train):
            return None
        bags = self.estimator.estimators_samples_
        for part, bag in zip(self._trees(), bags, strict=True):
            # Depending on the version, weights act on the draw or on the drawn rows.
            means = [np.average(train.y[bag], weights=weight) for weight in (None, train.weight[bag])]
            if not np.isclose(means, _node_values(part.tree_, self.event)[0], rtol=1e-9, atol=0).any():
                return None
        return lambda tree: np.bincount(bags[tree], minlength=len(train)) == 0

    def _trees(self) -> list[Any]:
        return list(getattr(self.estimator, "estimators_", [self.estimator]))

    def _table(self, matrix: FloatArray) -> Any:
        """The rows as the estimator took them, with its own names and levels."""
        columns: dict[int, Any] = {j: self.as_compared(j, values) for j, values in enumerate(matrix.T)}
        for position, levels in self._levels.items():
            known = np.append(levels.astype(float if levels.dtype.kind in "iuf" else object), np.nan)
            codes = level_codes(matrix[:, position])
            columns[position] = pd.Series(known[codes], dtype=known.dtype)
        return self._named(pd.DataFrame(columns))

    def _named(self, table: pd.DataFrame) -> Any:
        return table.to_numpy() if self._own_names is None else table.set_axis(self._own_names, axis="columns")


class GradientBoostingModel(SklearnModel):
    @staticmethod
    def own_link(estimator: Any) -> Link:
        if is_classifier(estimator):
            return LOGIT
        return LOG if estimator.loss in ("poisson", "gamma") else IDENTITY

    def _scores(self, table: Any) -> FloatArray:
        if self.event is None:
            return self.own_link(self.estimator).forward(self.estimator.predict(table))
        return self._factor() * self.estimator.decision_function(table)

    def ensemble(self) -> Ensemble | None:
        start = self.estimator.init_
        if not isinstance(start, str | DummyClassifier | DummyRegressor):
            return None
        intercept = self.estimator._raw_predict_init(np.zeros((1, len(self.inputs)), dtype=np.float32)).item()
        trees = [read_tree(part.tree_, None, {}) for part in self._trees()]
        return Ensemble(scaled(trees, self._factor() * self.estimator.learning_rate), self._factor() * intercept)

    def _factor(self) -> float:
        """From the raw score to the event's log odds; exponential loss fits half of those."""
        return (-1 if self.event == 0 else 1) * (2 if self.estimator.loss == "exponential" else 1)

    def _trees(self) -> list[Any]:
        return list(self.estimator.estimators_[:, 0])


class HistGradientBoostingModel(GradientBoostingModel):
    def ensemble(self) -> Ensemble | None:
        # Its preprocessor moves the categorical columns to the front.
        inputs = np.argsort([position not in self._levels for position in range(len(self.inputs))], kind="stable")
        trees = [_read_predictor(part, inputs) for part in self._trees()]
        return Ensemble(scaled(trees, self._factor()), self._factor() * self.estimator._baseline_prediction.item())

    def as_compared(self, position: int | IntArray, values: FloatArray) -> FloatArray:
        return values

    def _trees(self) -> list[Any]:
        return [predictors[0] for predictors in self.estimator._predictors]


def from_object(estimator: Any, spec: ModelSpec, context: ModelContext) -> SklearnModel | None:
    """The adapter, or None if the estimator must be called like any other.

    That is so with another link, a custom loss or per = "row", and for an unfitted one, which is then refused.
    """
    name = type(estimator).__name__
    boosted = HistGradientBoostingModel if name.startswith("Hist") else GradientBoostingModel
    kind = boosted if "Boosting" in name else SklearnModel
    custom_loss = not isinstance(getattr(estimator, "loss", ""), str)
    if not hasattr(estimator, "n_features_in_") or spec.per == "row" or custom_loss:
        return None
    return kind(estimator, spec, context) if spec.link in (None, kind.own_link(estimator).name) else None


def _encoded_levels(estimator: Any) -> dict[int, Any]:
    """The training list of each column that the estimator encodes itself."""
    if getattr(estimator, "is_categorical_", None) is None:
        return {}
    encoder = estimator._preprocessor.transformers_[0][1]
    return dict(zip(np.flatnonzero(estimator.is_categorical_).tolist(), encoder.categories_, strict=True))


def _input(name: str, levels: Any) -> Input:
    if levels is None:
        return Input(name)
    # The encoder takes None and NaT, unlike NaN, for a level like any other.
    blank = next((float(code) for code, level in enumerate(levels) if level is None or level is pd.NaT), None)
    return Input(name, codes_of(levels), by_sets=True, missing_code=blank)


def _node_values(tree: Any, event: int | None) -> FloatArray:
    values = tree.value[:, 0]
    return values[:, 0] if event is None else values[:, event] / values.sum(axis=1)


def read_tree(tree: Any, event: int | None, level_counts: dict[int, int]) -> Tree:
    """A fitted estimator's `tree_`. The gain is the fall in weighted impurity."""
    left, right, cover = tree.children_left, tree.children_right, tree.weighted_n_node_samples
    impurity = cover * tree.impurity
    kind = getattr(tree, "split_kind", np.full(len(left), _THRESHOLD))
    pairs = [np.empty((0, 2), dtype=np.int64)]
    for position, count in level_counts.items():
        nodes = np.flatnonzero((kind > _THRESHOLD) & (tree.feature == position))
        words = tree.__getstate__()["nodes"]["left_cat_bitset"][nodes]
        listed = np.pad(set_bits(words), ((0, 0), (0, count)))[:, :count]
        hashed = _mixed(words[:, :1] ^ np.arange(count, dtype=np.uint32)) & 1 == 1
        pairs.append(_pairs(nodes, np.where(kind[nodes, None] == _BITSET, listed, hashed)))
    return Tree(
        left=left,
        right=right,
        feature=tree.feature,
        threshold=tree.threshold,
        missing_left=tree.missing_go_to_left.astype(bool),
        value=_node_values(tree, event),
        cover=cover,
        gain=np.where(left == LEAF, 0.0, impurity - impurity[left] - impurity[right]),
        by_set=kind > _THRESHOLD,
        left_codes=np.concatenate(pairs),
    )


def _mixed(keys: Any) -> Any:
    """The "lowbias32" hash, whose last bit picks a level's side in a random split."""
    keys = (keys ^ (keys >> 16)) * np.uint32(0x7FEB352D)
    keys = (keys ^ (keys >> 15)) * np.uint32(0x846CA68B)
    return keys ^ (keys >> 16)


def _pairs(nodes: IntArray, goes_left: BoolArray) -> IntArray:
    line, code = np.nonzero(goes_left)
    return np.column_stack([nodes[line], code])


def _read_predictor(predictor: Any, inputs: IntArray) -> Tree:
    """One tree of histogram-based boosting. `inputs` gives the model's input for each of the tree's features."""
    nodes = predictor.nodes
    leaf = nodes["is_leaf"].astype(bool)
    by_set = nodes["is_categorical"].astype(bool) & ~leaf
    sets = set_bits(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][by_set]])
    return Tree(
        left=np.where(leaf, LEAF, nodes["left"].astype(np.int64)),
        right=np.where(leaf, LEAF, nodes["right"].astype(np.int64)),
        feature=inputs[nodes["feature_idx"]],
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"].astype(bool),
        value=nodes["value"],
        cover=nodes["count"].astype(np.float64),
        gain=nodes["gain"],
        by_set=by_set,
        left_codes=_pairs(np.flatnonzero(by_set), sets),
    )
