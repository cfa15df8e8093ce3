"""XGBoost models: JSON and UBJ files, boosters and the scikit-learn wrappers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
import xgboost

from xaireport import budgets
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.family import IDENTITY, LOG, LOGIT, Link
from xaireport.data.sample import Sample
from xaireport.errors import InputError
from xaireport.evidence.wording import number
from xaireport.models.base import ModelContext
from xaireport.models.classes import event_sign
from xaireport.models.inputs import Input, codes_of, column_names, holds_only, own_names, with_given_codes
from xaireport.models.outputs import chosen_link, damaged, exposure_settings, not_fitted, settings_for
from xaireport.models.trees.missing_markers import likely_marker
from xaireport.models.trees.structure import Ensemble, Tree, TreeModel, scaled, single_precision, with_categories
from xaireport.models.trees.xgboost_document import CutShort, XGBoostDocument, completed, parse
from xaireport.spec.models import ModelSpec

_REGRESSIONS = ("squarederror", "linear", "squaredlogerror", "pseudohubererror", "absoluteerror", "quantileerror")
OBJECTIVE_LINKS = {
    **{f"reg:{loss}": IDENTITY for loss in _REGRESSIONS},
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), LOG),
    **dict.fromkeys(("binary:logistic", "reg:logistic", "binary:logitraw"), LOGIT),
}
_LEVELS_STORED_SINCE = (3, 1)
_LEAST_TELLING_BASE = 0.3
"""On the log scale. An ordinary error of level could pass for a base score nearer to 1."""
_SHOWN = (
    "learning_rate",
    "max_depth",
    "min_child_weight",
    "subsample",
    "colsample_bytree",
    "reg_alpha",
    "reg_lambda",
)


@dataclass(frozen=True)
class _Wrapper:
    """What a scikit-learn wrapper knows and its booster does not. `missing` is None without a wrapper."""

    classes: list[Any] | None = None
    missing: float | None = None
    custom_objective: bool = False
    shown: Mapping[str, str] = field(default_factory=dict)


class XGBoostModel(TreeModel):
    """An XGBoost model. `sign` is -1 for a classifier whose first class is the event.

    `missing` is the number that is read as missing. A saved booster does not record it, so `possible_marker` says
    which numbers the fit may have read that way.
    """

    possible_marker: Literal["any", "zero"] | None = None

    def __init__(self, content: bytes, spec: ModelSpec, context: ModelContext, wrapper: _Wrapper) -> None:
        self.document = document = parse(content)
        _require_readable_version(document)
        link = _link(document, wrapper, spec, context)
        self.sign = event_sign(wrapper.classes, link, spec, context)
        own = own_names(document.names, spec, context)
        names = column_names(own, document.features, spec, context)
        inputs = [_input(document, position, name, spec, context) for position, name in enumerate(names)]
        missing = _missing_marker(wrapper, spec)
        settings = _card(document, own is None, missing) | dict(wrapper.shown)
        # The base score counts only if there was no offset, so that must be known for an object too.
        settings |= exposure_settings(names, link, spec, context, must_be_stated=link is LOG or bool(spec.path))
        kind = "linear booster" if document.trees is None else "gradient-boosted trees"
        super().__init__(f"XGBoost {kind}", with_given_codes(inputs, spec), link, settings)
        self.booster, self.missing = xgboost.Booster(model_file=bytearray(content)), float(np.float32(missing))
        self.settings_used |= {"missing", *settings_for(link, spec)}
        if spec.missing is None and np.isnan(missing):
            # A wrapper records its marker, and a sparse matrix has no column names.
            self.possible_marker = "any" if wrapper.missing is None else None if document.names else "zero"

    def predict_matrix(self, matrix: FloatArray) -> FloatArray:
        return self._margins(single_precision(matrix), ["c" if each.by_sets else "q" for each in self.inputs])

    def own_call(self, rows: pd.DataFrame) -> FloatArray | None:
        learnt = self.document.levels
        if any(isinstance(level, CutShort) for levels in learnt.values() for level in levels):
            return None
        table = self.own_table(rows, learnt)
        # XGBoost would read any other category by its codes, which say nothing about the fit.
        if table is None or any(kind == "category" and j not in learnt for j, kind in enumerate(table.dtypes)):
            return None
        if not all(holds_only(table.iloc[:, j], levels) for j, levels in learnt.items()):
            # It scores some unseen levels as their neighbours.
            return None
        names = [f"f{position}" for position in range(len(self.inputs))]
        return self._margins(with_categories(table, learnt).set_axis(names, axis="columns"), None)

    def _margins(self, table: FloatArray | pd.DataFrame, types: list[str] | None) -> FloatArray:
        rows = xgboost.DMatrix(
            table,
            missing=self.missing,
            feature_types=types,
            enable_categorical=True,
            # An offset takes the place of the base score, and is 0 at one unit of exposure.
            base_margin=np.zeros(len(table)) if "offset" in self.settings else None,
        )
        rounds = (0, self.document.rounds)
        margins = self.booster.predict(rows, output_margin=True, validate_features=False, iteration_range=rounds)
        return self.sign * margins

    def ensemble(self) -> Ensemble | None:
        if self.document.trees is None:
            return None
        # The base score is stored as a prediction, except where the prediction is the margin itself.
        objective, base = self.document.objective, np.float64(self.document.base_score)
        stored_on = IDENTITY if objective == "binary:logitraw" else OBJECTIVE_LINKS.get(objective, IDENTITY)
        intercept = 0.0 if "offset" in self.settings else float(stored_on.forward(np.asarray(base)))
        return Ensemble(scaled(self.document.trees, self.sign), self.sign * intercept)

    def require_settings(self, sample: Sample) -> None:
        some = sample.take(np.arange(0, len(sample), len(sample) // budgets.XGBOOST_CHECK_ROWS + 1))
        matrix = single_precision(self.input_matrix(some.frame()))
        if self.possible_marker and self.document.trees:
            self._require_marker(self.document.trees, matrix)
        if OBJECTIVE_LINKS.get(self.document.objective) is LOG and "offset" not in self.settings_stated:
            self._require_offset(some.take(np.arange(0, len(some), 4)), matrix[::4])

    def _require_offset(self, sample: Sample, matrix: FloatArray) -> None:
        """Asks for the setting `offset` if the predictions exceed the outcomes by about the base score.

        A fit with an offset does not use its base score, so that is the mark of one, even in an audit without
        exposure.
        """
        base, actual = self.document.base_score, sample.mean(sample.y)
        if not (actual > 0 and base > 0 and abs(np.log(base)) > _LEAST_TELLING_BASE):
            return
        excess = sample.mean(np.exp(self.predict_matrix(matrix))) / actual
        if abs(np.log(excess / base)) < abs(np.log(base)) / 4:
            raise InputError(
                f"The predictions are {number(excess)} times the outcomes, and the base score is {number(base)}. "
                "Set offset = true if log(exposure) was its base margin, or else offset = false."
            )

    def _require_marker(self, trees: Sequence[Tree], matrix: FloatArray) -> None:
        """Asks for the setting `missing` if some number in the rows may have stood for missing in the fit."""
        table = {position: matrix[:, position] for position, each in enumerate(self.inputs) if not each.by_sets}
        if found := likely_marker(trees, table, self.possible_marker == "zero"):
            name, marker = self.inputs[found[0]].name, f"{found[1]:.15g}"
            cause = f"missing={marker}" if found[1] else "a sparse matrix, whose zeros are missing to XGBoost"
            raise InputError(
                f'"{name}" holds {marker}, and the model does not record whether it was fitted with {cause}. '
                f'Set missing = {marker} if so, or missing = "none" if {marker} is an ordinary number.'
            )

    def as_compared(self, position: int | IntArray, values: FloatArray) -> FloatArray:
        values = single_precision(values)
        values[values == self.missing] = np.nan
        return np.floor(values, out=values, where=self.by_sets[position])


def from_object(fitted: Any, spec: ModelSpec, context: ModelContext) -> XGBoostModel:
    """A booster or a scikit-learn wrapper, up to its best iteration if it was stopped early."""
    wrapper = _Wrapper()
    if isinstance(fitted, xgboost.XGBModel):
        if not fitted.__sklearn_is_fitted__():
            raise not_fitted("XGBoost model")
        params = fitted.get_params()
        wrapper = _Wrapper(
            fitted.classes_.tolist() if isinstance(fitted, xgboost.XGBClassifier) else None,
            np.nan if fitted.missing is None else fitted.missing,
            callable(fitted.objective),
            {key: str(value) for key, value in params.items() if key in _SHOWN and value is not None},
        )
        fitted = fitted.get_booster()
    try:
        content = bytes(fitted.save_raw("ubj"))
    except xgboost.core.XGBoostError as error:
        raise not_fitted("XGBoost model") from error
    return XGBoostModel(content, spec, context, wrapper)


def from_content(content: bytes, name: str, spec: ModelSpec, context: ModelContext) -> XGBoostModel:
    with damaged(name, "XGBoost"):
        return XGBoostModel(content.removeprefix(b"\xef\xbb\xbf").strip(), spec, context, _Wrapper())


def stated_marker(spec: ModelSpec) -> float:
    """The number that the settings say stands for missing; NaN if none does."""
    if isinstance(spec.missing, str) and spec.missing != "none":
        raise InputError(f'For XGBoost, "missing" is a number or "none", not "{spec.missing}". Correct it.')
    return spec.missing if isinstance(spec.missing, float) else np.nan


def _link(document: XGBoostDocument, wrapper: _Wrapper, spec: ModelSpec, context: ModelContext) -> Link:
    """The model's link. Refuses squared error where the objective may in truth have been a custom one.

    XGBoost saves a custom objective under the default one's name, but then leaves the base score unestimated.
    """
    if document.objective == "binary:hinge" and not context.monitoring:
        raise InputError("The hinge loss gives classes but no probabilities. Wrap it in CalibratedClassifierCV.")
    own = OBJECTIVE_LINKS.get(document.objective)
    if document.objective == "reg:squarederror":
        other_scale = context.family is not None and context.family.link is not IDENTITY
        doubtful = wrapper.custom_objective or (other_scale and not document.base_score_estimated)
        if doubtful and not (spec.link or spec.transform or context.monitoring):
            raise InputError(
                "XGBoost saves a custom objective as squared error, and this model may have had one. Set link = "
                '"identity" if its score is the prediction itself, or else "log" or "logit".'
            )
        own = None if spec.link else own
    return chosen_link(own, document.objective, spec)


def _require_readable_version(document: XGBoostDocument) -> None:
    installed = tuple(int(part) for part in xgboost.__version__.split(".")[:2])
    if document.version > installed and (document.dart or installed < _LEVELS_STORED_SINCE):
        saved, own = (".".join(map(str, each)) for each in (document.version, installed))
        raise InputError(
            f"The model was saved by XGBoost {saved}, and version {own} would misread it. Upgrade XGBoost."
        )


def _missing_marker(wrapper: _Wrapper, spec: ModelSpec) -> float:
    """The number that is read as missing: the wrapper's, or else that of the settings. NaN if there is none."""
    stated = stated_marker(spec)
    if wrapper.missing is None or np.isnan(wrapper.missing):
        return stated
    if spec.missing not in (None, wrapper.missing):
        raise InputError(f'The model reads {wrapper.missing:g} as missing. Remove "missing".')
    return wrapper.missing


def _card(document: XGBoostDocument, by_position: bool, missing: float) -> dict[str, str]:
    """The first lines of the model card."""
    card = {"objective": document.objective}
    if document.trees is not None:
        card["trees"] = str(len(document.trees))
    if document.rounds < document.rounds_stored:
        card["rounds"] = f"the first {document.rounds} of {document.rounds_stored}, up to the best iteration"
    if by_position:
        card["columns"] = "matched by position"
    if not np.isnan(missing):
        card["read as missing"] = f"{missing:g}"
    return card


def levels_of(stored: list[Any], name: str, context: ModelContext) -> list[Any] | None:
    """A stored list of levels, completed from the table's column where need be; None if that fails."""
    return completed(stored, lambda: context.read([name]).get(name, pd.Series()).unique())


def _input(document: XGBoostDocument, position: int, name: str, spec: ModelSpec, context: ModelContext) -> Input:
    stored = document.levels.get(position, [])
    levels = levels_of(stored, name, context) if name not in spec.codes else completed(stored, tuple)
    by_sets = document.types[position : position + 1] == ["c"]
    lost = levels is None if stored else by_sets and document.version < _LEVELS_STORED_SINCE
    if lost and name not in spec.codes:
        cause = "cut short the levels of" if stored else "did not save the levels of"
        raise InputError(
            f'The XGBoost version that wrote the model {cause} "{name}". '
            'List them all under "codes", numbered from 0 in the order of the column\'s categories at fitting.'
        )
    return Input(name, codes_of(levels) if levels else None, by_sets)
