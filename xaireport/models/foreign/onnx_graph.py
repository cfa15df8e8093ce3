"""What an ONNX graph says of itself, and how it is run."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError

from xaireport.data.family import IDENTITY, LOG, LOGIT, Link
from xaireport.errors import InputError, listing
from xaireport.models.external import blaming

_PASSING = ("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Normalizer", "Concat", "Sub", "Mul")
_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE, onnx.TensorProto.FLOAT16)
_BATCH_ROWS = 16_384


class Tensor(NamedTuple):
    """An input: a vector if `is_flat`, and else rows by `width`. None is a size that the file leaves open."""

    name: str
    dtype: np.dtype
    rows: int | None
    width: int | None
    is_flat: bool


def attributes_of(node: Any) -> dict[str, Any]:
    values = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    return {
        name: onnx.numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else v for name, v in values.items()
    }


def _tensors_in(message: Any) -> Iterator[Any]:
    """All stored tensors, in subgraphs, functions and attributes too."""
    for field, value in message.ListFields():
        for each in () if field.message_type is None else value if isinstance(value, Sequence) else [value]:
            yield from [each] if isinstance(each, onnx.TensorProto) else _tensors_in(each)


class Graph:
    """`result` names the tensor of predictions or probabilities, and `classes` are its columns' labels if known."""

    def __init__(self, content: bytes, name: str) -> None:
        try:
            self.proto, self.name = onnx.load_model_from_string(content), name
        except DecodeError as error:
            raise InputError(f"{name} is damaged, or is no ONNX file. Export it again.") from error
        graph = self.proto.graph
        if not graph.output:
            raise InputError(f"{name} holds no ONNX graph. Export it again.")
        if any(each.data_location == onnx.TensorProto.EXTERNAL for each in _tensors_in(self.proto)):
            raise InputError(
                f"{name} keeps its weights in other files, which are not read. Save it as one file: "
                'onnx.save(onnx.load(path), "whole.onnx").'
            )
        self._makers = {output: node for node in graph.node for output in node.output}
        self._constants = {each.name: each for each in graph.initializer}
        self.inputs = [self._tensor(each) for each in graph.input if each.name not in self._constants]
        self.result, self.classes = self._result(), self._classes()

    def _tensor(self, given: Any) -> Tensor:
        tensor = given.type.tensor_type
        sizes = [each.dim_value or None for each in tensor.shape.dim] or [None, None]
        if not given.type.HasField("tensor_type") or len(sizes) > 2:
            raise InputError(
                f'The input "{given.name}" of {self.name} is no table of rows by columns. Give it one tensor '
                "of that shape, or with one for each column."
            )
        dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
        return Tensor(given.name, dtype, sizes[0], sizes[1] if len(sizes) == 2 else 1, len(sizes) == 1)

    def _result(self) -> str:
        """ZipMap only turns each row of probabilities into a dict, so its input is taken."""
        if zipped := [node.input[0] for node in self.proto.graph.node if node.op_type == "ZipMap"]:
            return zipped[-1]
        names = [each.name for each in self.proto.graph.output if each.type.tensor_type.elem_type in _FLOATS]
        names = [name for name in names if "prob" in name.lower()] or names
        if len(names) != 1:
            gives = f"the outputs {listing(names)}" if names else "classes but no probabilities"
            raise InputError(
                f"{self.name} gives {gives}. Export it with one output of predictions or probabilities."
            )
        return names[0]

    def _classes(self) -> list[Any] | None:
        for node in reversed(self.proto.graph.node):
            labels = [value for key, value in attributes_of(node).items() if key.startswith("classlabels_")]
            if node.op_type == "ArrayFeatureExtractor" and node.input[0] in self._constants:
                is_choice = getattr(self._makers.get(node.input[1]), "op_type", None) == "ArgMax"
                labels = [onnx.numpy_helper.to_array(self._constants[node.input[0]]).tolist()] * is_choice
            if labels and (node.op_type == "ZipMap" or self._gives_labels):
                return [each.decode() if isinstance(each, bytes) else each for each in labels[0]]
        return None

    @property
    def _gives_labels(self) -> bool:
        return any(each.type.tensor_type.elem_type not in _FLOATS for each in self.proto.graph.output)

    @cached_property
    def link(self) -> Link:
        """The scale on which the last step that does anything gets its input."""
        pending = [self.result]
        while pending:
            if (node := self._makers.get(pending.pop())) is None:
                continue
            transform = attributes_of(node).get("post_transform")
            if node.op_type in ("Sigmoid", "Softmax") or transform in (b"LOGISTIC", b"SOFTMAX"):
                return LOGIT
            if node.op_type == "Exp":
                return LOG
            pending += node.input if node.op_type in _PASSING else ()
        return IDENTITY

    @property
    def holds_rows(self) -> bool:
        """Whether it compares rows with training rows, as neighbours, support vectors and kernels do."""
        kernels = ((node.op_type, attributes_of(node)) for node in self.proto.graph.node)
        return any(op in ("Scan", "CDist", "TopK") or own.get("support_vectors") for op, own in kernels)

    @property
    def known_texts(self) -> list[str]:
        """The levels that any encoder lists. The file does not say for which column."""
        lists = (
            attributes_of(node).get(key, ())
            for node in self.proto.graph.node
            for key in ("cats_strings", "keys_strings")
        )
        return [text.decode(errors="replace") for each in lists for text in each]

    def nodes_before(self, tensor: str) -> list[Any]:
        """The nodes that lead to a tensor, in the order in which they run."""
        needed, nodes = {tensor}, []
        for node in reversed(self.proto.graph.node):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        return nodes[::-1]

    def values(self, nodes: Sequence[Any], feeds: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """The inputs, the constants and these nodes' outputs, for the first row of the feeds."""
        first = {name: each[[0] * (self.inputs[0].rows or 1)] for name, each in feeds.items()}
        names = [name for node in nodes for name in node.output if name]
        made = self.runner(*names).session.run(None, first) if names else ()
        constants = {name: onnx.numpy_helper.to_array(each) for name, each in self._constants.items()}
        return constants | first | dict(zip(names, made, strict=True))

    def runner(self, *outputs: str) -> "Runner":
        """Runs the graph as far as these tensors."""
        cut = onnx.ModelProto()
        cut.CopyFrom(self.proto)
        del cut.graph.output[:]
        cut.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
        for position, node in reversed(list(enumerate(self.proto.graph.node))):
            if node.op_type == "ZipMap":
                del cut.graph.node[position]
        return Runner(cut.SerializeToString(), self.name, self.inputs[0].rows)


class Runner:
    """A session of onnxruntime. It has one thread, as its sums would otherwise depend on the number of cores."""

    def __init__(self, content: bytes, name: str, fixed_rows: int | None) -> None:
        self._content, self._name, self._fixed_rows = content, name, fixed_rows

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "session"}

    @cached_property
    def session(self) -> Any:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        remedy = "Upgrade onnxruntime, or export the model with standard operators of an older opset."
        with blaming(f"onnxruntime {onnxruntime.__version__} cannot run {self._name}", remedy):
            return onnxruntime.InferenceSession(self._content, options, ["CPUExecutionProvider"])

    def __call__(self, feeds: Mapping[str, np.ndarray]) -> np.ndarray:
        """Rows by columns. A graph that was exported for a fixed number of rows gets that many at a time."""
        count, step, parts = len(next(iter(feeds.values()))), self._fixed_rows or _BATCH_ROWS, []
        for start in range(0, count, step):
            size = min(step, count - start)
            rows = start + np.arange(self._fixed_rows or size) % size
            (result,) = self.session.run(None, {name: each[rows] for name, each in feeds.items()})
            parts.append(np.reshape(result, (len(rows), -1))[:size])
        return np.concatenate(parts).astype(np.float64)
