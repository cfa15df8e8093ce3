"""The trees of an ONNX file, for the tree engine. The graph itself computes the columns that they split on."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.models.folding.assembly import assembled, origins_of
from xaireport.models.folding.structure import Core, Folded, NotFoldable
from xaireport.models.foreign.onnx_graph import Runner, attributes_of
from xaireport.models.foreign.onnx_lineage import origins_in
from xaireport.models.foreign.trees import Node, below, on_scale_of, tree_of
from xaireport.models.trees.structure import Tree

if TYPE_CHECKING:
    from xaireport.models.foreign.onnx_model import OnnxModel


def folded(model: "OnnxModel", rows: pd.DataFrame) -> Folded | None:
    nodes = [node for node in model.graph.proto.graph.node if node.op_type.startswith("TreeEnsemble")]
    if not nodes:
        return None
    if len({node.input[0] for node in nodes}) > 1 or any(node.op_type == "TreeEnsemble" for node in nodes):
        raise NotFoldable("The file's trees are in a form that is not read here")
    trees = [tree for node in nodes for tree in _trees(attributes_of(node))]
    hand, tensor = partial(_handed, model), nodes[0].input[0]
    feeds, run = hand(rows, dict), model.graph.runner(tensor)
    inputs = [origins_of([name if name in (model.features or ()) else None for name in own]) for own in model.held]
    origins, columns = origins_in(model.graph, tensor, feeds, inputs), run(feeds)
    ensemble = on_scale_of(model.predict_link(rows), trees, columns)
    return assembled(_Columns(run, columns.shape[1]), ensemble, origins, hand, rows)


def _handed(model: "OnnxModel", rows: pd.DataFrame, use: Callable[[Any], Any]) -> Any:
    return model.handed(rows, lambda table: use(model.feeds(table)))


class _Columns(Core):
    """The derived columns are those of the tensor that the trees read."""

    def __init__(self, run: Runner, width: int) -> None:
        self._run, self.width, self.inputs = run, width, range(width)

    def columns(self, table: Any, wanted: Sequence[int]) -> FloatArray:
        return self._run(table)[:, list(wanted)]


def _trees(given: dict[str, Any]) -> list[Tree]:
    """A classifier's leaves count for its last class. Their sign and scale are settled against the predictions."""
    own = "class" if "class_treeids" in given else "target"
    keys = list(zip(given["nodes_treeids"], given["nodes_nodeids"], strict=True))
    nodes = {key: Node() for key in keys}
    weights = given[f"{own}_weights" if f"{own}_weights" in given else f"{own}_weights_as_tensor"]
    last = max(given[f"{own}_ids"])
    leaves = zip(given[f"{own}_treeids"], given[f"{own}_nodeids"], given[f"{own}_ids"], weights, strict=True)
    for tree, leaf, output, weight in leaves:
        nodes[tree, leaf].value += float(weight) * (output == last)
    thresholds = given["nodes_values" if "nodes_values" in given else "nodes_values_as_tensor"]
    gaps = given.get("nodes_missing_value_tracks_true") or [0] * len(keys)
    roots: dict[int, Node] = {}
    for place, ((tree, _), node) in enumerate(nodes.items()):
        roots.setdefault(tree, node)
        if (mode := given["nodes_modes"][place].decode()) == "LEAF":
            continue
        threshold, feature = float(thresholds[place]), given["nodes_featureids"][place]
        yes, no = (nodes[tree, given[f"nodes_{side}nodeids"][place]] for side in ("true", "false"))
        if mode in ("BRANCH_EQ", "BRANCH_NEQ"):
            raise NotFoldable("The file's trees split on single codes")
        is_less = mode in ("BRANCH_LEQ", "BRANCH_LT")
        node.feature, node.threshold = (
            feature,
            below(threshold) if mode in ("BRANCH_LT", "BRANCH_GTE") else threshold,
        )
        node.children, node.missing_left = [yes, no] if is_less else [no, yes], bool(gaps[place]) == is_less
    return [tree_of(root) for root in roots.values()]
