"""LightGBM's text format, read and checked before the library sees it: its own reader crashes on damaged text."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xaireport.models.trees.structure import LEAF, Tree, code_pairs, set_bits

ZERO = float(np.float32(1e-35))
"""LightGBM reads anything up to this size as zero."""

INPUTS_KEY = "xaireport"
"""Starts the line on which a built-in model keeps its column names, levels and settings."""

_END = "\nend of trees"
_NUMBERS = re.compile(r"[-+.\deinfa ]*", re.ASCII)
_OBJECTIVE = re.compile(r"[a-z_\d]+( (sqrt|[a-z_]+:\d[-+.\de]*))*", re.ASCII)
_MISSING_IS_ZERO, _MISSING_IS_NAN = 1, 2
_HEADER = (
    "version",
    "num_class",
    "num_tree_per_iteration",
    "label_index",
    "max_feature_idx",
    "objective",
    "feature_names",
    "feature_infos",
)
_PER_SPLIT = ("split_gain", "internal_value", "internal_weight", "internal_count")


@dataclass(frozen=True, eq=False)
class LightGBMText:
    """A model's parts. `native` is the checked text for the library, and leaf values are as the text has them.

    `zero_is_missing` holds the features whose zeros take the missing side. `plain_leaves` is false for linear
    trees, and where trees disagree on what a feature's zero means.
    """

    native: str
    names: list[str]
    infos: list[str]
    objective: list[str]
    outputs: int
    averaged: bool
    trees: tuple[Tree, ...]
    zero_is_missing: frozenset[int]
    plain_leaves: bool
    parameters: dict[str, str]
    level_lists: list[list[Any]]
    own_record: dict[str, Any] | None


def looks_like_lightgbm(content: bytes) -> bool:
    return re.match(rb"(\xef\xbb\xbf)?\s*tree\s+version=", content) is not None


def parse(text: str) -> LightGBMText:
    """Raises ValueError, KeyError or OverflowError if the text is not a whole, consistent model."""
    body, end, trailer = re.sub(r"\r+\n?", "\n", text).partition(_END)
    if not end or "\0" in body:
        raise ValueError("it ends before its last tree")
    head, *blocks = re.split(r"\nTree=\d+\n", body)
    header = _fields(head)
    names, infos = header["feature_names"].split(" "), header["feature_infos"].split(" ")
    if not len(names) == len(infos) == int(header["max_feature_idx"]) + 1:
        raise ValueError("its lists of features differ in length")
    if not blocks or len(header.get("tree_sizes", "").split() or blocks) != len(blocks):
        raise ValueError("trees are missing")
    if not _OBJECTIVE.fullmatch(header.get("objective", "custom")):
        raise ValueError("its objective cannot be read")

    fields = [_fields(block) for block in blocks]
    trees = tuple(_tree(each, len(names)) for each in fields)
    zero_rules = {rule for each in fields for rule in _zero_rules(each)}
    zero_is_missing = frozenset(feature for feature, is_missing in zero_rules if is_missing)
    linear = any(each.get("is_linear", "0") != "0" for each in fields)
    averaged = "average_output" in head.split("\n")
    return LightGBMText(
        native=_joined(header, averaged, fields),
        names=names,
        infos=infos,
        objective=header.get("objective", "custom").split(" "),
        outputs=_outputs(header),
        averaged=averaged,
        trees=trees,
        zero_is_missing=zero_is_missing,
        plain_leaves=not linear and not any((feature, False) in zero_rules for feature in zero_is_missing),
        parameters=dict(re.findall(r"^\[(\w+): (.*)\]$", trailer, re.MULTILINE)),
        level_lists=[list(levels) for levels in _json_line(trailer, "pandas_categorical") or []],
        own_record=_json_line(trailer, INPUTS_KEY),
    )


def _fields(block: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in block.split("\n") if "=" in line)


def _json_line(trailer: str, key: str) -> Any:
    found = re.search(rf"^{key}:(.*)$", trailer, re.MULTILINE)
    return json.loads(found[1]) if found else None


def _outputs(header: dict[str, str]) -> int:
    counts = int(header["num_class"]), int(header.get("num_tree_per_iteration", 1))
    if min(counts) < 1:
        raise ValueError("it has no output")
    return max(counts)


def _numbers(fields: dict[str, str], key: str, count: int, kind: type = float) -> Any:
    values: Any = np.array(fields[key].split(), dtype=kind)
    if len(values) != count or not _NUMBERS.fullmatch(fields[key]):
        raise ValueError(f'a tree\'s "{key}" does not hold {count} numbers')
    return values


def _tree(fields: dict[str, str], features: int) -> Tree:
    """One tree's fields as a checked `Tree`. Splits keep their numbers, and the leaves follow them."""
    leaves = int(fields["num_leaves"])
    splits = leaves - 1
    value = _numbers(fields, "leaf_value", leaves)
    if fields.get("is_linear", "0") != "0":
        _check_linear(fields, leaves, features)
    elif leaves == 1:
        fields = fields | {"leaf_weight": "0", "leaf_count": "1"}
    if leaves > 1:
        _numbers(fields, "leaf_weight", leaves)
    gain, _, _, count = (_numbers(fields, key, splits) for key in _PER_SPLIT)
    kind = _numbers(fields, "decision_type", splits, int)
    if ((kind < 0) | (kind > 11)).any():
        raise ValueError("a split is of an unknown kind")
    threshold = _numbers(fields, "threshold", splits)
    by_set, default_left, missing = kind & 1 == 1, kind & 2 == 2, kind >> 2

    def padded(values: Any, filler: Any) -> Any:
        return np.concatenate([values, np.full(leaves, filler)])

    def children(key: str) -> Any:
        child = _numbers(fields, key, splits, int)
        if (child >= splits).any():
            raise ValueError("a tree's nodes do not form a tree")
        return padded(np.where(child < 0, splits + ~child, child), LEAF)

    tree = Tree(
        left=children("left_child"),
        right=children("right_child"),
        feature=padded(_numbers(fields, "split_feature", splits, int), 0),
        threshold=padded(threshold, 0.0),
        # A feature that had no missing values in training reads them as zero.
        missing_left=padded(~by_set & np.where(missing == 0, threshold >= 0, default_left), False),
        value=np.concatenate([np.zeros(splits), value]),
        cover=np.concatenate([count, _numbers(fields, "leaf_count", leaves)]),
        gain=padded(gain, 0.0),
        by_set=padded(by_set, False),
        left_codes=_level_sets(fields, np.flatnonzero(by_set), threshold),
    )
    tree.require_sound(features)
    return tree


def _level_sets(fields: dict[str, str], nodes: Any, threshold: Any) -> Any:
    count = int(fields["num_cat"])
    if count < 0 or not np.isin(threshold[nodes], np.arange(min(count, len(threshold)))).all():
        raise ValueError("a split refers to a set of levels that is not there")
    if count == 0:
        return code_pairs([])
    bounds = _numbers(fields, "cat_boundaries", count + 1, int)
    if bounds[0] != 0 or (np.diff(bounds) < 0).any():
        raise ValueError("a tree's sets of levels overlap")
    words = _numbers(fields, "cat_threshold", bounds[-1], int)
    positions = threshold[nodes].astype(int)
    return code_pairs(
        (node, np.flatnonzero(set_bits(words[bounds[i] : bounds[i + 1]])))
        for node, i in zip(nodes, positions, strict=True)
    )


def _check_linear(fields: dict[str, str], leaves: int, features: int) -> None:
    _numbers(fields, "leaf_const", leaves)
    counts = _numbers(fields, "num_features", leaves, int)
    _numbers(fields, "leaf_coeff", counts.sum())
    used = _numbers(fields, "leaf_features", counts.sum(), int)
    if (counts < 0).any() or ((used < 0) | (used >= features)).any():
        raise ValueError("a linear leaf reads a feature that the model does not have")


def _zero_rules(fields: dict[str, str]) -> set[tuple[int, bool]]:
    """For each feature with a numeric split: whether the split reads zero as missing."""
    pairs = set(zip(fields["split_feature"].split(), fields["decision_type"].split(), strict=True))
    return {(int(feature), int(kind) >> 2 == _MISSING_IS_ZERO) for feature, kind in pairs if not int(kind) & 1}


def forest_text(trees: Sequence[Tree], features: int) -> str:
    """Trees as a model that averages them. Splits by sets must send missing values right, as LightGBM's do."""
    header = {
        "version": "v4",
        "num_class": 1,
        "num_tree_per_iteration": 1,
        "label_index": 0,
        "max_feature_idx": features - 1,
        "objective": "regression",
        "feature_names": " ".join(f"Column_{position}" for position in range(features)),
        "feature_infos": " ".join(["none"] * features),
    }
    return _joined(header, True, [_tree_fields(tree) for tree in trees])


def _joined(header: Mapping[str, object], averaged: bool, trees: Sequence[Mapping[str, str]]) -> str:
    """The text, without tree_sizes (byte counts), so that the library reads tree by tree and reports errors."""
    lines = ["tree", *(f"{key}={header[key]}" for key in _HEADER if key in header)]
    lines += ["average_output", ""] if averaged else [""]
    for index, fields in enumerate(trees):
        lines += [f"Tree={index}", *(f"{key}={value}" for key, value in fields.items()), "", ""]
    return "\n".join(lines) + _END + "\n"


def _tree_fields(tree: Tree) -> dict[str, str]:
    splits, leaves = np.flatnonzero(tree.left != LEAF), np.flatnonzero(tree.left == LEAF)
    number, set_number = np.empty(len(tree.left), dtype=np.int64), np.cumsum(tree.by_set) - 1
    number[splits], number[leaves] = np.arange(len(splits)), ~np.arange(len(leaves))
    (owner, code), sets = tree.left_codes.T, int(tree.by_set.sum())
    words = np.zeros((sets, code.max(initial=0) // 32 + 1), dtype=np.int64)
    np.bitwise_or.at(words, (set_number[owner], code // 32), 1 << code % 32)
    level_sets = {"cat_boundaries": np.arange(sets + 1) * words.shape[1], "cat_threshold": words.ravel()}
    cover = tree.cover.astype(np.int64)
    fields = {
        "num_leaves": [len(leaves)],
        "num_cat": [sets],
        "split_feature": tree.feature[splits],
        "split_gain": tree.gain[splits],
        "threshold": np.where(tree.by_set, set_number, tree.threshold)[splits],
        "decision_type": (tree.by_set + 2 * tree.missing_left + 4 * _MISSING_IS_NAN)[splits],
        "left_child": number[tree.left[splits]],
        "right_child": number[tree.right[splits]],
        "leaf_value": tree.value[leaves],
        **dict.fromkeys(("leaf_weight", "leaf_count"), cover[leaves]),
        "internal_value": np.zeros_like(splits),
        **dict.fromkeys(("internal_weight", "internal_count"), cover[splits]),
        **(level_sets if sets else {}),
        "is_linear": [0],
        "shrinkage": [1],
    }
    return {key: " ".join(map(str, np.asarray(values).tolist())) for key, values in fields.items()}
