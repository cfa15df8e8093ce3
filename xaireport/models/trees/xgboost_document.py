"""XGBoost's JSON and UBJ models, checked before the library sees them: it follows any index it is given."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from xaireport.models.outputs import several_outputs
from xaireport.models.trees import ubjson
from xaireport.models.trees.structure import LEAF, Tree, code_pairs

_BYTE_OFFSETS_SINCE = (3, 4)
_DEFAULT_BASE_SCORE = 0.5


@dataclass(frozen=True)
class CutShort:
    """What is left of a level's name: how it starts, and its number of characters."""

    start: str
    length: int


def completed(levels: list[Any], read_column: Callable[[], Iterable[Any]]) -> list[Any] | None:
    """The list with each name that was cut short taken from the table; None unless just one there fits each."""
    cut = [each for each in levels if isinstance(each, CutShort)]
    others = {each for each in read_column() if isinstance(each, str)}.difference(levels) if cut else set()
    fits = {
        each: [text for text in others if len(text) == each.length and text.startswith(each.start)] for each in cut
    }
    if any(len(texts) != 1 for texts in fits.values()) or len({texts[0] for texts in fits.values()}) < len(cut):
        return None
    return [fits[each][0] if isinstance(each, CutShort) else each for each in levels]


@dataclass(frozen=True, eq=False)
class XGBoostDocument:
    """`trees` are those of the `rounds` in use, times their DART weights; None for a linear booster.

    `levels` holds each categorical feature's training list, in which the library may have left a `CutShort`.
    """

    version: tuple[int, ...]
    objective: str
    base_score: float
    base_score_estimated: bool
    features: int
    names: list[str]
    types: list[str]
    levels: dict[int, list[Any]]
    trees: tuple[Tree, ...] | None
    rounds: int
    rounds_stored: int
    dart: bool


def parse(content: bytes) -> XGBoostDocument:
    """Raises ValueError, LookupError, TypeError or AttributeError unless the content is a consistent model."""
    document = ubjson.loads(content) if content[1:2] in b"iUIlL" else json.loads(content)
    learner, version = document["learner"], tuple(map(int, document["version"][:2]))
    sizes, booster = learner["learner_model_param"], learner["gradient_booster"]
    classes, targets = int(sizes["num_class"]), int(sizes.get("num_target", 1))
    if max(classes, targets) > 1:
        raise several_outputs(max(classes, targets))
    if classes < 0 or targets < 1:
        raise ValueError("it has no output")
    features = int(sizes["num_feature"])
    names, types = list(learner.get("feature_names", [])), list(learner.get("feature_types", []))
    if not 0 < features < 2**20 or {len(names), len(types)} - {0, features}:
        raise ValueError("its lists of features differ in length")

    # The trees and their DART weights have moved from version to version.
    model = booster.get("gbtree", booster)["model"]
    weights = list(booster.get("weight_drop", model.get("weight_drop", [])))
    trees, rounds, stored = None, 0, 0
    if booster["name"] != "gblinear":
        ends = _round_ends(model)
        stored = len(ends) - 1
        rounds = int(learner.get("attributes", {}).get("best_iteration", stored - 1)) + 1
        if not 0 < rounds <= stored:
            raise ValueError("its best iteration is not among its rounds")
        padded = weights + [1.0] * len(model["trees"])
        trees = tuple(_tree(each, padded[i], features) for i, each in enumerate(model["trees"]))[: ends[rounds]]
    elif len(model["weights"]) != features + 1:
        raise ValueError("its coefficients do not fit its features")
    lists = enumerate(model.get("cats", {}).get("enc", []))
    base_score = float(np.float32(sizes["base_score"].strip("[]")))
    return XGBoostDocument(
        version=version,
        objective=str(learner["objective"]["name"]),
        base_score=base_score,
        base_score_estimated=base_score != _DEFAULT_BASE_SCORE and sizes.get("boost_from_average") != "0",
        features=features,
        names=names,
        types=types,
        levels={position: levels for position, each in lists if (levels := _levels(each, version))},
        trees=trees,
        rounds=rounds,
        rounds_stored=stored,
        dart=bool(weights),
    )


def _round_ends(model: Mapping[str, Any]) -> list[int]:
    """How many trees there are before each round, and after the last."""
    count, sizes = len(model["trees"]), model["gbtree_model_param"]
    regular = range(0, count + 1, int(sizes.get("num_parallel_tree", 1)))
    ends = [int(end) for end in model.get("iteration_indptr", regular)]
    numbered = [tree["id"] for tree in model["trees"]] == list(range(count))
    if not numbered or int(sizes["num_trees"]) != count or list(model["tree_info"]) != [0] * count:
        raise ValueError("trees are missing")
    if ends[0] != 0 or ends[-1] != count or ends != sorted(ends):
        raise ValueError("its rounds do not fit its trees")
    return ends


def _tree(stored: Mapping[str, Any], weight: float, features: int) -> Tree:
    size = int(stored["tree_param"]["num_nodes"])

    def column(key: str, kind: type) -> Any:
        values: Any = np.asarray(stored[key], dtype=kind)
        if values.shape != (size,):
            raise ValueError(f'a tree\'s "{key}" does not hold {size} numbers')
        return values

    left, right = column("left_children", np.int64), column("right_children", np.int64)
    condition = column("split_conditions", np.float32)
    splits, parents = left != LEAF, column("parents", np.int64)[1:]
    kind = column("split_type", np.int64) if "split_type" in stored else np.zeros(size, dtype=np.int64)
    if ((parents < 0) | (parents >= size)).any() or (right[splits] != left[splits] + 1).any():
        raise ValueError("a tree's nodes do not form a tree")
    if stored["tree_param"].get("size_leaf_vector", "1") not in ("0", "1") or not np.isin(kind, (0, 1)).all():
        raise ValueError("a split or leaf is of an unknown kind")
    nodes, starts, lengths, codes = (
        np.asarray(stored.get(key, []), dtype=np.int64)
        for key in ("categories_nodes", "categories_segments", "categories_sizes", "categories")
    )
    by_set = kind == 1
    if (
        not np.array_equal(nodes, np.flatnonzero(by_set))
        or ((starts < 0) | (lengths < 1) | (starts + lengths > len(codes))).any()
        or ((codes < 0) | (codes >= 2**24)).any()
    ):
        raise ValueError("a split refers to a set of levels that is not there")

    # Listed levels go right, so those splits are mirrored. Numbers go left when strictly below the condition.
    tree = Tree(
        left=np.where(by_set, right, left),
        right=np.where(by_set, left, right),
        feature=column("split_indices", np.int64),
        threshold=np.nextafter(condition.astype(np.float64), -np.inf),
        missing_left=column("default_left", bool) ^ by_set,
        value=condition.astype(np.float64) * float(np.float32(weight)),
        cover=column("sum_hessian", np.float32).astype(np.float64),
        gain=column("loss_changes", np.float32).astype(np.float64),
        by_set=by_set,
        left_codes=code_pairs((n, codes[a : a + b]) for n, a, b in zip(nodes, starts, lengths, strict=True)),
    )
    tree.require_sound(features)
    return tree


def _levels(stored: Mapping[str, Any], version: tuple[int, ...]) -> list[Any]:
    values = np.asarray(stored["utf8_bytes" if "utf8_bytes" in stored else "values"])
    if "offsets" not in stored:
        return values.tolist()
    content, spans = values.astype(np.int64).astype(np.uint8).tobytes(), list(pairwise(map(int, stored["offsets"])))
    if version >= _BYTE_OFFSETS_SINCE:
        return [content[start:end].decode() for start, end in spans]
    # Earlier versions counted characters but kept only that many bytes, so accents cost the list its end.
    text = content.decode(errors="ignore")
    return [text[start:end] if end <= len(text) else CutShort(text[start:end], end - start) for start, end in spans]
