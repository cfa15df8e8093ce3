"""An ONNX model, run by onnxruntime in the types that its inputs declare."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.family import IDENTITY, LINKS, LOGIT
from xaireport.data.features import level_label
from xaireport.data.sample import Sample
from xaireport.errors import InputError
from xaireport.models.base import ModelContext, StoredModel
from xaireport.models.classes import event_position
from xaireport.models.external import CalledModel, blaming, on_link_scale, require_stated_exposure
from xaireport.models.folding.structure import Folded
from xaireport.models.foreign import onnx_trees
from xaireport.models.foreign.onnx_graph import Graph
from xaireport.models.foreign.spellings import as_texts, require_whole, spellings_of
from xaireport.models.inputs import Input, column_names
from xaireport.models.outputs import several_outputs
from xaireport.models.trees.structure import single_precision
from xaireport.spec.models import ModelSpec

_ROUNDING = 2.0**-24
"""In single precision, a probability within this of 0 or 1 may be rounded to it."""


class OnnxModel(CalledModel):
    """`held` names the table's columns in each of the graph's inputs."""

    description = "ONNX model"
    takes_original_types = False

    def __init__(self, content: bytes, name: str, spec: ModelSpec, context: ModelContext) -> None:
        self.graph = Graph(content, name)
        self.own_file = None if self.graph.holds_rows else StoredModel(".onnx", content)
        self._run = self.graph.runner(self.graph.result)
        shape = self._run.session.get_outputs()[0].shape
        names, widths = self._columns(spec, context)
        require_stated_exposure(names, spec, context)
        own_link = self.graph.link
        super().__init__(names, LINKS[spec.link] if spec.link else own_link, spec, context)
        ends = np.cumsum(widths)
        self.held = [names[end - width : end] for end, width in zip(ends, widths, strict=True)]
        self._dtypes = {
            n: each.dtype for each, held in zip(self.graph.inputs, self.held, strict=True) for n in held
        }
        self._texts = [name for name, dtype in self._dtypes.items() if dtype.kind == "O"]
        self._spellings = spellings_of(self.graph.known_texts)
        self._missing = "" if spec.missing is None else level_label(spec.missing)
        self.settings_used |= {"missing"} if self._texts else set()
        self.gives_probabilities = bool(self.graph.classes or (own_link is LOGIT and shape[1:] == [2]))
        self._event = event_position(self.graph.classes, spec, context) if self.gives_probabilities else None
        self.settings_used |= {"classes"} if self.gives_probabilities else set()
        self.settings_used -= {"transform"} if self.gives_probabilities or own_link is not IDENTITY else set()

    def _columns(self, spec: ModelSpec, context: ModelContext) -> tuple[tuple[str, ...], list[int]]:
        """The table's columns in the order of the inputs, and how many each input takes."""
        inputs, offered = self.graph.inputs, context.offered_columns(spec)
        # Exporters turn the spaces and signs in a name into underscores.
        plain: dict[str, list[str]] = {}
        for name in offered:
            plain.setdefault(re.sub(r"\W", "_", name), []).append(name)
        alike = (plain.get(each.name, ()) for each in inputs)
        own = [names[0] if len(names) == 1 else each.name for each, names in zip(inputs, alike, strict=True)]
        if len(inputs) > 1 and all(each.width in (1, None) for each in inputs):
            return column_names(own, len(own), spec, context), [1] * len(own)
        if inputs[0].width == 1 and len(inputs) == 1 and own[0] in offered:
            return (own[0],), [1]
        if not (listed := spec.features or context.features) and not all(each.width for each in inputs):
            raise InputError(
                f'{self.graph.name} does not name its columns. List them, in order, under its "features".'
            )
        spare = len(listed or ()) - sum(each.width or 0 for each in inputs)
        widths = [each.width or max(1, spare) for each in inputs]
        return column_names(None, sum(widths), spec, context), widths

    def feeds(self, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        """The model's columns as its input tensors."""
        tensors = {}
        for each, names in zip(self.graph.inputs, self.held, strict=True):
            tensor = np.column_stack([self._cells(name, rows[name]) for name in names])
            tensors[each.name] = tensor[:, 0] if each.is_flat else tensor
        return tensors

    def _cells(self, name: str, column: pd.Series) -> np.ndarray:
        if (dtype := self._dtypes[name]).kind == "O":
            return as_texts(column, self._spellings, self._missing)
        numbers = Input(name).read(column)
        if dtype.kind == "f":
            return (numbers if dtype == np.float64 else single_precision(numbers)).astype(dtype)
        if np.isnan(numbers).any():
            raise InputError(
                f'"{name}" has gaps or levels without a code, which the {dtype} input of {self.graph.name} '
                "cannot hold. Fill them in as was done for fitting."
            )
        return numbers.round().astype(dtype)

    def call(self, rows: pd.DataFrame) -> Any:
        if not len(rows):
            return np.empty(0)
        remedy = 'Check the order of its "features", and that it knows every level and takes missing values.'
        with blaming(f"{self.graph.name} failed on the rows", remedy):
            result = self._run(self.feeds(rows))
        if result.shape[1] > (1 if self._event is None else 2):
            raise several_outputs(result.shape[1])
        if self._event is None:
            return result
        shares = np.column_stack([1 - result, result]) if result.shape[1] == 1 else result
        if (shares < -1e-4).any() or (np.abs(shares.sum(axis=1) - 1) > 1e-4).any():
            raise InputError(
                f"{self.graph.name} gives scores that are no probabilities. Export it with probabilities."
            )
        return np.clip(shares[:, self._event], 0, 1)

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        if self.link is LOGIT and self.graph.link is LOGIT:
            predicted = self.predict(rows)
            return on_link_scale(np.where(predicted > 0, np.minimum(predicted, 1 - _ROUNDING), _ROUNDING), LOGIT)
        return super().predict_link(rows)

    def _fold(self, rows: pd.DataFrame) -> Folded | None:
        return onnx_trees.folded(self, rows)

    def require_settings(self, sample: Sample) -> None:
        for name in self.features or ():
            column, dtype = sample.column(name), self._dtypes[name]
            if name in self._texts and "missing" not in self.settings_stated and np.isnan(column).any():
                raise InputError(
                    f'"{name}" has missing values, and an ONNX input of text cannot hold one. Give the text that '
                    'stands for them where the model runs, as in missing = "" or missing = "nan".'
                )
            if dtype.kind in "iub":
                require_whole(sample, name, self.graph.name)

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        listed = dict.fromkeys(self._texts if self._spellings else (), tuple(self._spellings))
        return {**listed, **super().training_levels()}

    def categorical_features(self) -> frozenset[str]:
        return super().categorical_features() | frozenset(self._texts)

    def parameters(self) -> Mapping[str, str]:
        proto = self.graph.proto
        notes = {
            "exported by": f"{proto.producer_name} {proto.producer_version}".strip()[:80] or "not stated",
            "inputs": ", ".join(dict.fromkeys("text" if d.kind == "O" else d.name for d in self._dtypes.values())),
        }
        missing = {"missing levels": f'passed as the text "{self._missing}"'} if self._texts else {}
        return {**notes, **missing, **super().parameters()}
