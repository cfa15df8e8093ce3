"""Scores PMML with PMML4S, the evaluator that pypmml ships, in a Java machine inside this process.

pypmml's own calls are passed by: by default they open a port, and they send tables as JSON with ten decimals.
"""

import atexit
from collections.abc import Mapping
from copy import deepcopy
from functools import cache, cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import jpype
import jpype.config
import numpy as np
import pandas as pd
import pypmml

from xaireport.arrays import FloatArray
from xaireport.errors import InputError
from xaireport.models.foreign.pmml_document import Document, added, found, remove
from xaireport.models.foreign.spellings import as_texts, spellings_of
from xaireport.models.inputs import Input
from xaireport.models.trees.structure import single_precision

_BATCH_CELLS = 200_000
_MOST_REMEMBERED = 2_000_000
_OPTIONS = ("-Xrs", "-XX:+UseSerialGC", "-XX:-UsePerfData")
"""No handlers for the process's signals, no threads for collecting garbage, and no file of statistics."""
_starting = Lock()


@cache
def _java() -> Any:
    with _starting:
        jpype.addClassPath(Path(pypmml.__file__).parent / "jars" / "*")
        try:
            if not jpype.isJVMStarted():
                jpype.config.destroy_jvm = False
                jpype.startJVM(*_OPTIONS, interrupt=False)
                atexit.register(_stop_releasing_objects)
        except (jpype.JVMNotFoundException, OSError, RuntimeError) as error:
            raise InputError(
                f"PMML is evaluated in Java, which could not be started ({' '.join(str(error).split())[:200]}). "
                "Install Java 11 or later, or point JAVA_HOME to it."
            ) from error
    return jpype.JPackage("java")


def _stop_releasing_objects() -> None:
    """Ends JPype's thread that frees Python objects. If it asks for one while Python ends, the process aborts."""
    if jpype.isJVMStarted():
        jpype.JClass("org.jpype.ref.JPypeReferenceQueue").getInstance().stop()


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, (_java().lang.Boolean, bool)) else str(value)


def holds_text(field: Any) -> bool:
    return field.get("dataType") in ("string", "boolean")


def is_single(field: Any) -> bool:
    return field.get("dataType") == "float" and field.get("optype") == "continuous"


def _without_lists(document: Document) -> Document:
    """PMML4S scores a text outside a field's list as missing, even where the file says to take it as it is.

    So such fields lose their lists, unless a contrast matrix may need their order.
    """
    names = [name for name, each in document.inputs.items() if each.get("invalidValueTreatment") == "asIs"]
    names = [name for name in names if holds_text(document.fields[name]) and document.listed_values(name)]
    if not names or document.root.find(".//{*}Predictor/{*}Matrix") is not None:
        return document
    own = Document(deepcopy(document.root), document.name)
    values = (each for name in names for each in found(own.fields[name], "Value"))
    remove(each for each in values if each.get("property", "valid") == "valid")
    return own


class Evaluator:
    """A document's one output, for rows of its `inputs`."""

    def __init__(self, document: Document) -> None:
        self._text, self._name, self.inputs = _without_lists(document).text, document.name, list(document.inputs)
        self._singles = {name for name in self.inputs if is_single(document.fields[name])}
        self.spellings = {
            name: spellings_of(document.mentioned_values(name) + ["true", "false"] * (kind == "boolean"))
            for name in self.inputs
            if (kind := document.fields[name].get("dataType")) in ("string", "boolean")
        }

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_function"}

    @cached_property
    def _function(self) -> tuple[Any, list[str]]:
        """`predict` as a Java function, so that the loop over rows runs in Java; and the order of its inputs."""
        java = _java()
        try:
            model = jpype.JClass("org.pmml4s.model.Model").fromString(self._text)
            names = list(map(str, model.inputNames()))
        except jpype.JException as error:
            raise self._refusal(error) from error
        method = model.getClass().getMethod("predict", java.lang.Object)
        handle = java.lang.invoke.MethodHandles.publicLookup().unreflect(method).bindTo(model)
        return java.lang.invoke.MethodHandleProxies.asInterfaceInstance(java.util.function.Function, handle), names

    def numbers(self, rows: pd.DataFrame) -> FloatArray:
        """NaN where the file gives no result."""
        texts = (str(_java().util.Arrays.deepToString(each))[2:-2] for each in self._results(rows))
        return np.array([each for text in texts for each in text.replace("null", "nan").split("], [")], np.float64)

    def texts(self, rows: pd.DataFrame) -> np.ndarray:
        results = (row[0] for batch in self._results(rows) for row in batch)
        return np.array([None if each is None else _text(each) for each in results], dtype=object)

    def _results(self, rows: pd.DataFrame) -> list[Any]:
        function, names = self._function
        cells = np.empty((len(rows), len(names)), dtype=object)
        for position, name in enumerate(names):
            if name in self.spellings:
                cells[:, position] = as_texts(rows[name], self.spellings[name], None)
            else:
                numbers = Input(name).read(rows[name])
                cells[:, position] = single_precision(numbers) if name in self._singles else numbers
                cells[np.isnan(numbers), position] = None
        step, table = _BATCH_CELLS // max(1, len(names)), jpype.JArray(jpype.JObject, 2)
        batches = (table(cells[start : start + step].tolist()) for start in range(0, len(cells), step))
        try:
            return [_java().util.Arrays.stream(each).map(function).toArray() for each in batches]
        except jpype.JException as error:
            raise self._refusal(error) from error

    def _refusal(self, error: Any) -> InputError:
        cause = " ".join(f"{error.getClass().getSimpleName()}: {error.getMessage()}".split())[:300].rstrip(".")
        return InputError(
            f"The evaluator, PMML4S, cannot score {self._name} ({cause}). Export the model without that element, "
            'or score the table where the model runs and give that column as "predictions".'
        )


class FieldValues:
    """An input or derived field as the model sees it, after the file's replacements and transformations.

    `inputs` are those that it is made from. Results are remembered for a field of one number.
    """

    def __init__(self, document: Document, name: str) -> None:
        own, definition = document.around("RegressionModel", [name]), document.definition(name)
        self.name, self.inputs, self.is_text = name, list(own.inputs), holds_text(definition)
        self._is_truth = definition.get("dataType") == "boolean"
        added(own.model, "RegressionTable", intercept="0")
        types = {key: definition.get(key, "") for key in ("optype", "dataType")}
        added(own.output(feature="transformedValue", **types), "FieldRef", field=name)
        self._evaluator, self._known = Evaluator(own), pd.Series([], pd.Index([], np.float64), dtype=np.float64)
        treated = name not in own.inputs or any(
            key in ("missingValueReplacement", "outliers") or (key == "invalidValueTreatment" and value != "asIs")
            for key, value in own.inputs[name].items()
        )
        self._is_plain = types["dataType"] == "double" and not treated and not found(definition, "Value")

    def __call__(self, rows: Mapping[str, Any]) -> np.ndarray:
        table = pd.DataFrame({name: rows[name] for name in self.inputs})
        evaluate = self._evaluator.texts if self.is_text else self._evaluator.numbers
        if len(self.inputs) > 1:
            return evaluate(table)
        (name,) = self.inputs
        if self._is_plain:
            return Input(name).read(table[name])
        positions, distinct = pd.factorize(table[name], use_na_sentinel=False)
        if self.is_text or name in self._evaluator.spellings:
            return evaluate(pd.DataFrame({name: distinct}))[positions]
        known, keys = self._known, pd.Index(Input(name).read(pd.Series(distinct)))
        if len(new := keys[known.index.get_indexer(keys) < 0].unique()):
            known = pd.concat([known, pd.Series(evaluate(pd.DataFrame({name: new})), new)])
            self._known = known if len(known) <= _MOST_REMEMBERED else self._known
        return known.to_numpy()[known.index.get_indexer(keys)][positions]

    def stated(self, value: str) -> str | float:
        """A value in the file, as it compares with this field's."""
        if self._is_truth:
            return "true" if value.lower() in ("true", "1") else "false"
        return value if self.is_text else float(value)
