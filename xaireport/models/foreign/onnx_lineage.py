"""Which features each column of an ONNX tensor can depend on.

As for a Pipeline, the answer comes from the operators and not from trying rows, and an operator of which nothing
is known mixes all that it is handed.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from xaireport.models.folding.tracing import Origin, joined
from xaireport.models.foreign.onnx_graph import Graph, attributes_of

_BY_CELL = {
    *("Identity", "Cast", "Scaler", "Imputer", "Binarizer", "LabelEncoder", "CategoryMapper", "Where", "IsNaN"),
    *("Add", "Sub", "Mul", "Div", "Pow", "Neg", "Abs", "Log", "Exp", "Sqrt", "Floor", "Ceil", "Round", "Clip"),
    *("Min", "Max", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Not", "And", "Or"),
}
_RESHAPING = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")
_NOTHING = Origin(frozenset())


def origins_in(
    graph: Graph, tensor: str, feeds: Mapping[str, np.ndarray], inputs: Sequence[Sequence[Origin]]
) -> list[Origin]:
    """The origins of the tensor's columns. `inputs` has those of the graph's inputs, and `feeds` any rows."""
    nodes = graph.nodes_before(tensor)
    values = graph.values(nodes, feeds)
    known = {name: np.full(np.shape(value), _NOTHING) for name, value in values.items()}
    for each, own in zip(graph.inputs, inputs, strict=True):
        known[each.name][...] = own
    for node in nodes:
        given = [known[name] for name in node.input if name]
        # A branch or a loop may read any tensor.
        read = known.values() if any(each.HasField("g") for each in node.attribute) else given
        mixed = joined(
            dict.fromkeys(cell for each in read for cell in each.flat),
            f"the operator {node.op_type} is not known to keep them apart",
        )
        for name in () if node.op_type == "Shape" else filter(None, node.output):
            found = _through(node, given, values, known[name].shape) if len(mixed.columns) > 1 else None
            known[name][...] = mixed if found is None else found
    return np.ravel(known[tensor][0]).tolist()


def _through(node: Any, given: list[np.ndarray], values: Mapping[str, Any], shape: tuple[int, ...]) -> Any:
    """The origins of an operator's cells; None if it is not known where they come from."""
    operator, axis = node.op_type, attributes_of(node).get("axis", 0)
    if operator in _BY_CELL:
        return reduce(
            np.frompyfunc(lambda *two: joined(two, f"the operator {operator} combines them"), 2, 1), given
        )
    if operator == "Concat":
        return np.concatenate(given, axis)
    if any(cell.columns for each in given[1:] for cell in each.flat):
        return None
    if operator in _RESHAPING:
        return given[0].reshape(shape)
    if operator in ("Gather", "ArrayFeatureExtractor"):
        return given[0].take(values[node.input[1]], axis if operator == "Gather" else -1).reshape(shape)
    return given[0][..., None] if operator == "OneHotEncoder" else None
