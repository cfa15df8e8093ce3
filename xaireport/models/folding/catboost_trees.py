"""CatBoost's trees. Numbers are compared here; which way a level goes at a split is asked of the library."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import catboost
import numpy as np

from xaireport.arrays import FloatArray, IntArray, as_floats
from xaireport.data.family import Link
from xaireport.models.folding.cores import columns_of
from xaireport.models.folding.structure import Core, Members, NotFoldable, OwnShap, SymmetricTrees
from xaireport.models.trees.structure import LEAF, Ensemble, Tree, scaled, single_precision

_MOST_LEAVES = 2_000_000
"""A symmetric tree of depth 16 has 65,536 leaves, nearly all of them empty."""

Split = tuple[int, float, bool]
"""The derived column, the threshold up to which rows go left, and whether missing values do."""


class CatBoostCore(Core):
    """The derived columns are the numbers, and for each statistic of a level the count of its borders below it."""

    def __init__(self, fitted: Any, link: Link) -> None:
        if fitted.get_text_feature_indices() or fitted.get_embedding_feature_indices():
            raise NotFoldable("The CatBoost model reads text or embeddings")
        self._fitted, self.link, self.width = fitted, link, fitted.tree_count_
        with TemporaryDirectory() as folder:
            fitted.save_model(str(path := Path(folder, "model.json")), format="json")
            document = json.loads(path.read_bytes())
        features, symmetric = document["features_info"], document.get("oblivious_trees", [])
        numbers, statistics = features.get("float_features", []), _statistics(features)
        # A tree and a depth at which each split is asked about, by the split's number.
        places = {
            split["split_index"]: (tree, depth)
            for tree, each in enumerate(symmetric)
            for depth, split in enumerate(each["splits"] or ())
        }
        self._asked: dict[int, IntArray] = {}
        scale, bias = document["scale_and_bias"][0], float(np.sum(document["scale_and_bias"][1]))
        if reason := _unreadable(document):
            self.inputs = range(count := len(fitted.feature_names_))
            self._asked = {count + 1 + n: np.array([place]).T for n, place in enumerate(places.values())}
            rank = {number: n for n, number in enumerate(places)}
            members = [members for members, borders in statistics for _ in range(borders)]
            trees = SymmetricTrees(
                trees=[[rank[split["split_index"]] for split in each["splits"] or ()] for each in symmetric],
                leaves=[scale * np.array(each["leaf_values"], dtype=np.float64) for each in symmetric],
                splits=[members[number] for number in places],
                first_side=count + 1,
                borders={each["flat_feature_index"]: np.array(_borders(each)) for each in numbers},
                gaps_above=frozenset(each["flat_feature_index"] for each in numbers if _gaps_above(each)),
                bias=bias,
            )
            self.parts = OwnShap(reason, trees if symmetric else None)
            return
        splits = self._read_splits(numbers, statistics, places)
        read = [_nested(each, splits) for each in document.get("trees", ())]
        self.parts = Ensemble(scaled(read or [_symmetric(each, splits) for each in symmetric], scale), bias)

    def _read_splits(
        self, numbers: list[Any], statistics: list[tuple[Members, int]], places: dict[int, tuple[int, int]]
    ) -> dict[int, Split]:
        """The splits by their numbers, where each reads one input."""
        inputs = [each["flat_feature_index"] for each in numbers]
        listed = [(j, border, not _gaps_above(each)) for j, each in enumerate(numbers) for border in _borders(each)]
        splits, count = dict(enumerate(listed)), len(listed)
        for members, borders in statistics[count:]:
            if used := [number for number in range(count, count + borders) if number in places]:
                splits |= {number: (len(inputs), rank + 0.5, True) for rank, number in enumerate(used)}
                self._asked[len(inputs)] = np.array([places[number] for number in used]).T
                inputs.append(members[0][0])
            count += borders
        self.inputs = inputs
        return splits

    def columns(self, table: Any, wanted: Sequence[int]) -> FloatArray:
        leaves: Any = self._fitted.calc_leaf_indexes(table) if self._asked.keys() & set(wanted) else None
        if isinstance(self.parts, OwnShap) and leaves is None:
            pool = catboost.Pool(table, cat_features=self._fitted.get_cat_feature_indices())
            return self._fitted.get_feature_importance(pool, type="ShapValues")[:, list(wanted)]
        derived = np.empty((table.shape[0], len(wanted)))
        for place, column in enumerate(wanted):
            if column in self._asked:
                trees, depths = self._asked[column]
                derived[:, place] = (leaves[:, trees] >> depths & 1).sum(axis=1)
            else:
                derived[:, place] = single_precision(as_floats(columns_of(table, [self.inputs[column]])[0]))
        return derived


def _borders(number: dict[str, Any]) -> list[float]:
    return np.array(number.get("borders") or (), dtype=np.float32).tolist()


def _gaps_above(number: dict[str, Any]) -> bool:
    return number["nan_value_treatment"] == "AsTrue"


def _statistics(features: dict[str, Any]) -> list[tuple[Members, int]]:
    """What each run of splits reads, and its length. Splits are numbered by borders, one-hot levels, statistics."""
    numbers, levelled = features.get("float_features", []), features.get("categorical_features", [])
    number_at, levels_at = (
        {each["feature_index"]: each["flat_feature_index"] for each in kind} for kind in (numbers, levelled)
    )
    found: list[tuple[Members, int]] = []
    found += [(((each["flat_feature_index"], (border,)),), 1) for each in numbers for border in _borders(each)]
    found += [(((each["flat_feature_index"], ()),), 1) for each in levelled for _ in each.get("values") or ()]
    for statistic in features.get("ctrs") or ():
        read: dict[int, set[float]] = {}
        for each in statistic["elements"]:
            if "border" in each:
                read.setdefault(number_at[each["float_feature_index"]], set()).add(
                    float(np.float32(each["border"]))
                )
            else:
                read[levels_at[each["cat_feature_index"]]] = set()
        found.append((tuple((each, tuple(sorted(read[each]))) for each in sorted(read)), len(statistic["borders"])))
    return found


def _unreadable(document: dict[str, Any]) -> str | None:
    features = document["features_info"]
    statistics = features.get("ctrs") or ()
    if any(len(each["elements"]) > 1 for each in statistics):
        return "CatBoost's target statistics combine features"
    levels_split = statistics or any(each.get("values") for each in features.get("categorical_features", ()))
    if "trees" in document and levels_split:
        return "CatBoost's trees split on levels and are not symmetric"
    if sum(len(each["leaf_values"]) for each in document.get("oblivious_trees", ())) > _MOST_LEAVES:
        return f"CatBoost's trees have over {_MOST_LEAVES:,} leaves"
    return None


def _symmetric(stored: dict[str, Any], splits: dict[int, Split]) -> Tree:
    """Split d gives bit d of the leaf's number, so the last split is the root. Nodes are numbered as in a heap."""
    levels = np.array([splits[each["split_index"]] for each in reversed(stored["splits"] or ())]).reshape(-1, 3)
    inner = np.repeat(levels, 2 ** np.arange(len(levels)), axis=0)
    weights = np.array(stored["leaf_weights"], dtype=np.float64)
    cover = np.concatenate([weights.reshape(2**depth, -1).sum(axis=1) for depth in range(len(levels) + 1)])
    left = np.append(2 * np.arange(len(inner)) + 1, np.full(len(weights), LEAF))
    asked = np.concatenate([inner, np.zeros((len(weights), 3))])
    value = np.append(np.zeros(len(inner)), stored["leaf_values"])
    return _tree(left, np.where(left == LEAF, LEAF, left + 1), asked, value, cover)


def _nested(root: dict[str, Any], splits: dict[int, Split]) -> Tree:
    nodes, left = [root], []
    for node in nodes:
        left.append(len(nodes) if "split" in node else LEAF)
        nodes += [node["left"], node["right"]] if "split" in node else []
    cover = np.array([node.get("weight", 0) for node in nodes], dtype=np.float64)
    for parent in reversed(range(len(nodes))):
        if left[parent] != LEAF:
            cover[parent] = cover[left[parent]] + cover[left[parent] + 1]
    asked = np.array([splits[node["split"]["split_index"]] if "split" in node else (0, 0, 0) for node in nodes])
    value, first = np.array([node.get("value", 0) for node in nodes], dtype=np.float64), np.array(left)
    return _tree(first, np.where(first == LEAF, LEAF, first + 1), asked, value, cover)


def _tree(left: IntArray, right: IntArray, asked: FloatArray, value: FloatArray, cover: FloatArray) -> Tree:
    return Tree(
        left=left,
        right=right,
        feature=asked[:, 0].astype(np.int64),
        threshold=asked[:, 1].astype(np.float64),
        missing_left=asked[:, 2].astype(bool),
        value=value,
        cover=cover,
        gain=np.zeros(len(left)),
        by_set=np.zeros(len(left), dtype=bool),
        left_codes=np.empty((0, 2), dtype=np.int64),
    )
