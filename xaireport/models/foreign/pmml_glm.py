"""A PMML regression as a GLM with terms. The evaluator computes its derived fields, and checks the whole."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.family import IDENTITY, LOG, LOGIT
from xaireport.data.features import Schema
from xaireport.data.sample import Sample
from xaireport.models.foreign.pmml_document import Element, found, kind
from xaireport.models.foreign.pmml_evaluator import FieldValues
from xaireport.models.foreign.pmml_model import PmmlModel
from xaireport.models.linear.base import LinearModel, Term


class _Cell(NamedTuple):
    """One factor of a design column: that a field is at a `level`, or else the field to a `power`."""

    field: str
    level: str | None = None
    power: float = 1.0


_Column = tuple[_Cell, ...]
_Weighted = Iterator[tuple[_Column, float]]


class _PmmlTerm(Term):
    def __init__(self, columns: list[_Column], fields: Mapping[str, FieldValues], whole: PmmlModel) -> None:
        self._columns, self._whole = columns, whole
        self._fields = {cell.field: fields[cell.field] for column in columns for cell in column}
        self._inputs = {own: whole.table_names[own] for each in self._fields.values() for own in each.inputs}
        self.features = tuple(self._inputs.values())
        self.labels = tuple(":".join(map(self._label, column)) for column in columns)
        names = (whole.table_names.get(cell.field, cell.field) for cell in columns[0])
        self.name = self.labels[0] if len(columns) == 1 and not columns[0][0].level else ":".join(names)
        self.separable = all(len(each.inputs) == 1 for each in self._fields.values())

    def _label(self, cell: _Cell) -> str:
        name = self._whole.table_names.get(cell.field, cell.field)
        return f"{name}[{cell.level}]" if cell.level is not None else name + f"^{cell.power:g}" * (cell.power != 1)

    def design(self, schema: Schema, X: FloatArray) -> FloatArray:
        rows = pd.DataFrame(
            {own: schema[name].decode(X[:, schema.index(name)]) for own, name in self._inputs.items()}
        )
        values = {name: each(rows) for name, each in self._fields.items()}
        design = np.ones((len(self._columns), len(X)))
        with np.errstate(all="ignore"):
            for line, column in zip(design, self._columns, strict=True):
                for field, level, power in column:
                    own = values[field]
                    line *= (
                        own.astype(np.float64) ** power
                        if level is None
                        else own == self._fields[field].stated(level)
                    )
        if (lacking := ~np.isfinite(design).all(axis=0)).any():
            raise self._whole.no_prediction(rows[lacking].rename(columns=self._inputs))
        return design.T


class PmmlGlm(LinearModel):
    def __init__(self, whole: PmmlModel, weights: Mapping[_Column, float], is_estimate: bool) -> None:
        self._whole, self.description, self.link = whole, f"GLM ({whole.description})", whole.link
        self.features, self.settings_used = tuple(whole.table_names.values()), whole.settings_used
        self.gives_probabilities, self.has_standard_errors = whole.gives_probabilities, is_estimate
        self.own_file = whole.own_file
        names = {cell.field for column in weights for cell in column}
        fields = {name: FieldValues(whole.document, name) for name in names}
        grouped: dict[tuple[tuple[str, float | None], ...], list[_Column]] = {}
        for column in filter(None, weights):
            key = tuple((cell.field, cell.power if cell.level is None else None) for cell in column)
            grouped.setdefault(key, []).append(column)
        self.intercept = weights.get((), 0.0)
        self.terms = tuple(_PmmlTerm(columns, fields, whole) for columns in grouped.values())
        self.coefficients = tuple(np.array([weights[each] for each in columns]) for columns in grouped.values())

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        return self._whole.predict_link(rows)

    def require_settings(self, sample: Sample) -> None:
        self._whole.require_settings(sample)

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        return self._whole.training_levels()

    def categorical_features(self) -> frozenset[str]:
        return self._whole.categorical_features()

    def unseen_policy(self) -> str:
        return self._whole.unseen_policy()

    def parameters(self) -> Mapping[str, str]:
        return {**self._whole.parameters(), "coefficients": f"{len(self.labels):,}"}


def as_glm(whole: PmmlModel) -> PmmlGlm | None:
    """None unless the file's link-scale prediction is a plain sum of coefficients times fields and their levels."""
    model, is_general = whole.document.model, kind(whole.document.model) == "GeneralRegressionModel"
    rescaled = any(
        key.startswith(("rescale", "cast", "min", "max"))
        for t in found(model, "Targets/Target")
        for key in t.attrib
    )
    if rescaled or not (is_general or kind(model) == "RegressionModel"):
        return None
    link = model.get("linkFunction") or model.get("normalizationMethod")
    link = "logit" if model.get("modelType") == "multinomialLogistic" else link
    links = {None: IDENTITY, "none": IDENTITY, "identity": IDENTITY, "log": LOG, "exp": LOG}
    if (links | {"logit": LOGIT, "softmax": LOGIT}).get(link) is not whole.link or (
        whole.event and whole.link is not LOGIT
    ):
        return None
    contrasts = model.find(".//{*}Predictor/{*}Matrix") is not None
    if (
        contrasts
        or model.get("modelType") == "ordinalMultinomial"
        or {"trialsVariable", "trialsValue"} & set(model.attrib)
    ):
        return None
    weights: dict[_Column, float] = {}
    for column, weight in _general(model, whole.event) if is_general else _tables(model, whole.event):
        weights[column] = weights.get(column, 0.0) + weight
    if not all(whole.document.sources(cell.field) for column in weights for cell in column):
        return None
    # SAS lists each base level with a coefficient of 0. A RegressionModel is what penalised fits are exported as.
    weights = {
        column: weight for column, weight in weights.items() if weight or all(c.level is None for c in column)
    }
    is_estimate = (
        is_general and "offsetVariable" not in model.attrib and "net" not in model.get("algorithmName", "")
    )
    return PmmlGlm(whole, weights, is_estimate)


def _sign(element: Element, event: str | None) -> int:
    return 1 if event is None or element.get("targetCategory") in (event, None) else -1


def _general(model: Element, event: str | None) -> _Weighted:
    factors = {each.get("name") for each in found(model, "FactorList/Predictor")}
    columns: dict[str, _Column] = {}
    for each in found(model, "PPMatrix/PPCell"):
        name, value, parameter = map(each.get, ("predictorName", "value", "parameterName"))
        cell = _Cell(name, value) if name in factors else _Cell(name, power=float(value))
        columns[parameter] = tuple(dict.fromkeys((*columns.get(parameter, ()), cell)))
    sign = 1
    for each in found(model, "ParamMatrix/PCell"):
        # Coefficients without a class belong to the one that is not the reference.
        own = -1 if model.get("targetReferenceCategory", "") == event and "targetCategory" not in each.attrib else 1
        sign = own * _sign(each, event)
        yield columns.get(each.get("parameterName"), ()), sign * float(each.get("beta"))
    yield (), sign * float(model.get("offsetValue", 0))
    if offset := model.get("offsetVariable"):
        yield (_Cell(offset),), sign


def _tables(model: Element, event: str | None) -> _Weighted:
    # Of two classes under the logit, the second has what the first leaves.
    for table in found(model, "RegressionTable")[: 2 if model.get("normalizationMethod") == "softmax" else 1]:
        sign = _sign(table, event)
        yield (), sign * float(table.get("intercept"))
        for each in table.iterchildren("{*}NumericPredictor", "{*}CategoricalPredictor", "{*}PredictorTerm"):
            cells = [_Cell(field.get("field")) for field in found(each, "FieldRef")]
            own = _Cell(each.get("name"), each.get("value"), float(each.get("exponent", 1)))
            yield tuple(cells or [own]), sign * float(each.get("coefficient"))
