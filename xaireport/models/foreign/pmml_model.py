"""A PMML model that is called as a whole: which result is audited, on which scale, and without which offset."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.family import IDENTITY, LINKS, LOG, LOGIT, Link
from xaireport.data.features import level_label
from xaireport.data.sample import Sample
from xaireport.errors import InputError, listing
from xaireport.evidence.wording import counted
from xaireport.models.base import ModelContext, StoredModel
from xaireport.models.classes import event_position
from xaireport.models.external import CalledModel, on_link_scale, require_stated_exposure
from xaireport.models.folding.structure import Folded
from xaireport.models.foreign import pmml_trees
from xaireport.models.foreign.pmml_corrections import (
    round_single_precision,
    score_all_values,
    verified,
    widen_integers,
)
from xaireport.models.foreign.pmml_document import Document, Element, found, kind, remove
from xaireport.models.foreign.pmml_evaluator import Evaluator
from xaireport.models.foreign.spellings import require_whole, spellings_of
from xaireport.models.inputs import column_names
from xaireport.models.outputs import several_outputs
from xaireport.models.scores import require_binary, scaling_of_points
from xaireport.spec.models import ModelSpec

_TYPES = ("string", "boolean", "integer", "float", "double")
_ROWS = ("{*}ModelVerification", "{*}TrainingInstances", "{*}VectorDictionary")
"""Elements that hold rows of the data, which no version may keep."""
_CLASS_KEYS = ("targetCategory", "targetReferenceCategory")
_LINKS = {"log": LOG, "exp": LOG, "logit": LOGIT, "softmax": LOGIT}


class PmmlModel(CalledModel):
    """`document` is the file without its offset, and with the audited result as its only output.

    `event` is the class whose probability that is, and `table_names` maps the file's inputs to the table's columns.
    """

    takes_original_types = False

    def __init__(self, document: Document, content: bytes, spec: ModelSpec, context: ModelContext) -> None:
        self.document, self._notes = document, _origin(document)
        if next(document.root.iter(*_ROWS), None) is None:
            self.own_file = StoredModel(".pmml", content)
        self.event = _event(document, spec, context)
        unused = [each.get("name") for each in found(document.model, "Output/OutputField") if len(each)]
        if unused and self.event is None:
            self._notes["result"] = f"the predicted value, and not the further outputs {listing(unused, 3)}"
        result = {"feature": "probability", "value": self.event} if self.event else {"feature": "predictedValue"}
        result_names = _names_of(document, result)
        document.output(optype="continuous", dataType="double", **result)
        round_single_precision(document)
        self._integers = widen_integers(document)
        self._notes |= score_all_values(document) | verified(document, result_names)
        remove([*found(document.model, "ModelVerification"), *found(document.model, "ModelExplanation")])
        own_link = _own_link(document.model)
        has_offset = own_link is LOG and self._leave_out_offset(spec, context)
        document.drop_unread()
        own = list(document.inputs)
        if dated := [name for name in own if document.fields[name].get("dataType") not in _TYPES]:
            raise InputError(
                f"{document.name} reads {listing(dated)} as dates or times, which its evaluator cannot score. "
                "Export it with numbers in their place, such as days."
            )
        if not own:
            raise InputError(f"The model in {document.name} reads no column. Export one with a feature.")
        names = column_names(own, len(own), spec, context)
        require_stated_exposure(names, spec, context)
        super().__init__(names, LINKS[spec.link] if spec.link else own_link, spec, context)
        self.table_names, self._evaluator = dict(zip(own, names, strict=True)), Evaluator(document)
        self.description, self.gives_probabilities = f"PMML {kind(document.model)}", self.event is not None
        self.settings_used |= {"offset"} if has_offset else set()
        self.settings_used |= {"classes"} if self.event else set()
        self.settings_used -= {"transform"} if self.event or own_link is not IDENTITY else set()
        self._scaling = None
        if spec.points and not self.event and not (scaling := scaling_of_points(spec)).assumed:
            require_binary(context, '"points"')
            self._scaling, self.link, self.returns_link_scale = scaling, LOGIT, True
            self.settings_used = frozenset({"codes", "points"})
        # What the evaluator cannot read is refused now, and not at the first prediction.
        self._evaluator.numbers(pd.DataFrame(columns=own, dtype=np.float64))

    def _leave_out_offset(self, spec: ModelSpec, context: ModelContext) -> bool:
        """Takes an offset of log(exposure) out of the document. Returns whether the file has any offset."""
        model, known = self.document.model, (context.exposure, context.weight)
        # A RegressionModel has no offset but a coefficient of 1.
        units = [each for each in found(model, "RegressionTable/NumericPredictor") if _is_unit(each)]
        units = [each for each in units if _logarithm_of(self.document, each.get("name"))]
        if not (name := model.get("offsetVariable") or (units[0].get("name") if len(units) == 1 else None)):
            return False
        source = _logarithm_of(self.document, name)
        is_exposure = source is not None and (source in known or not (context.columns or context.target))
        if spec.offset is None and not is_exposure:
            raise InputError(
                f'{self.document.name} has the offset "{name}". Set offset = true if that is log(exposure), which '
                "is left out of predictions, or offset = false if it is a fixed part of the rate, and so a feature."
            )
        if spec.offset is not False:
            model.attrib.pop("offsetVariable", None)
            remove(units)
            self._notes["offset"] = f"{name}, left out"
        return True

    def call(self, rows: pd.DataFrame) -> Any:
        results = self._evaluator.numbers(rows.set_axis(list(self.table_names), axis="columns"))
        if (lacking := np.isnan(results)).any():
            raise self.no_prediction(rows[lacking])
        return self._scaling.intercept + self._scaling.slope * results if self._scaling else results

    def no_prediction(self, rows: pd.DataFrame) -> InputError:
        """The refusal of rows to which the file gives no result."""
        start = f"{self.document.name} gives no prediction for {counted(len(rows), 'row')}"
        if blank := [name for name in rows.columns if rows[name].isna().any()]:
            return InputError(
                f"{start}, in which {listing(blank)} is missing. Fill in the gaps as for fitting, or export "
                "the model with a missingValueReplacement."
            )
        return InputError(
            f"{start}: no rule covers their values, or a function such as a logarithm cannot take them. Leave "
            "those rows out with data.filter, or export a model that covers them."
        )

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        if self.link is LOGIT and self.event:
            return on_link_scale(np.clip(self.predict(rows), 1e-300, 1 - 1e-16), LOGIT)
        return super().predict_link(rows)

    def _fold(self, rows: pd.DataFrame) -> Folded | None:
        return pmml_trees.folded(self, rows)

    def require_settings(self, sample: Sample) -> None:
        for own, name in self.table_names.items():
            if own in self._integers and name != self._exposure:
                require_whole(sample, name, self.document.name)
        at_gaps, at_levels = pmml_trees.may_stop(self.document)
        asked, levels = np.full(len(sample), at_levels), self.training_levels()
        for name in self.features or () if at_gaps else ():
            feature, column = sample.schema[name], sample.column(name)
            asked |= np.isnan(column)
            if name in levels and feature.categorical:
                asked |= np.isin(column, np.flatnonzero(~feature.among(levels[name])))
        if asked.any():
            self.predict(sample.schema.decode(sample.X[asked]))

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        listed = {
            name: tuple(self._evaluator.spellings.get(own) or _number_labels(values))
            for own, name in self.table_names.items()
            if self._is_categorical(own) and (values := self.document.listed_values(own))
        }
        return {**listed, **super().training_levels()}

    def categorical_features(self) -> frozenset[str]:
        return super().categorical_features() | {
            n for own, n in self.table_names.items() if self._is_categorical(own)
        }

    def _is_categorical(self, own: str) -> bool:
        optype = self.document.inputs[own].get("optype") or self.document.fields[own].get("optype")
        return optype != "continuous"

    def unseen_policy(self) -> str:
        return "as a missing value, unless the file has its own rule for invalid values"

    def parameters(self) -> Mapping[str, str]:
        return {**self._notes, **super().parameters()}


def _number_labels(values: Sequence[str]) -> list[str]:
    return [label for label in spellings_of(values) if label == level_label(float(label))]


def _origin(document: Document) -> dict[str, str]:
    tools = found(document.root, "Header/Application")
    tool = " ".join(each.get(key, "") for each in tools for key in ("name", "version")).strip()
    return {"exported by": tool[:80] or "not stated", "PMML version": document.root.get("version", "")[:10]}


def _event(document: Document, spec: ModelSpec, context: ModelContext) -> str | None:
    """The class to audit, as the file spells it; None for a regression."""
    function = document.model.get("functionName")
    targets = [name for name in document.mining_fields("target", "predicted") if name in document.fields]
    if function not in ("regression", "classification") or document.model.get("modelType") == "CoxRegression":
        what = document.model.get("modelType") or function
        raise InputError(
            f"{document.name} holds a model for {what}. An audit covers regression and classification."
        )
    if len(targets) > 1 and function == "regression":
        raise several_outputs(len(targets))
    if function == "regression":
        return None
    scored = (each.get("value") for each in document.model.iter("{*}ScoreDistribution"))
    named = (each.get(key) for each in document.model.iter("{*}*") for key in _CLASS_KEYS)
    classes = document.listed_values(targets[0]) if targets else []
    classes = classes or list(dict.fromkeys(filter(None, (*scored, *named))))
    if not classes:
        raise InputError(f"{document.name} gives classes but no probabilities. Export it with probabilities.")
    try:
        labels: list[Any] = list(map(float, classes))
    except ValueError:
        labels = list(classes)
    return classes[event_position(labels, spec, context)]


def _names_of(document: Document, result: Mapping[str, str]) -> list[str]:
    """What the file calls the audited result."""
    outputs = (
        document.model.iter("{*}OutputField") if "value" in result else found(document.model, "Output/OutputField")
    )
    own = [each for each in outputs if all(each.get(key, "predictedValue") == result[key] for key in result)]
    targets = () if "value" in result else document.mining_fields("target", "predicted")
    return [*(each.get("name") for each in own), *targets]


def _own_link(model: Element) -> Link:
    """That of a regression, or of the last step of a chain. Averages of trees add up as they are."""
    for chain in found(model, "Segmentation"):
        if chain.get("multipleModelMethod") == "modelChain":
            last = found(chain, "Segment")[-1]
            return _own_link(next(each for each in last.iterchildren("{*}*") if found(each, "MiningSchema")))
    if model.get("modelType") == "multinomialLogistic":
        return LOGIT
    is_log = model.get("linkFunction") == "power" and float(model.get("linkParameter", 1)) == 0
    return LOG if is_log else _LINKS.get(model.get("linkFunction") or model.get("normalizationMethod"), IDENTITY)


def _is_unit(predictor: Element) -> bool:
    return float(predictor.get("coefficient")) == float(predictor.get("exponent", 1)) == 1


def _logarithm_of(document: Document, name: str) -> str | None:
    """The input whose natural logarithm a derived field is."""
    applied = found(document.derived[name], "Apply") if name in document.derived else []
    read = [each.get("field") for one in applied if one.get("function") == "ln" for each in found(one, "FieldRef")]
    return read[0] if read and read[0] in document.inputs else None
