"""LightGBM models: text files, boosters and the scikit-learn wrappers, all read through the text format."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.family import IDENTITY, LOG, LOGIT, Link
from xaireport.models.base import ModelContext, StoredModel
from xaireport.models.classes import event_sign
from xaireport.models.inputs import Input, codes_of, column_names, own_names, require_one_spelling, with_given_codes
from xaireport.models.outputs import (
    TRANSFORMS,
    chosen_link,
    damaged,
    exposure_settings,
    not_fitted,
    settings_for,
    several_outputs,
)
from xaireport.models.trees.level_lists import list_owners, require_owners
from xaireport.models.trees.lightgbm_text import INPUTS_KEY, ZERO, LightGBMText, parse
from xaireport.models.trees.structure import Ensemble, TreeModel, scaled, with_categories
from xaireport.spec.models import ModelSpec


def _softplus(score: FloatArray) -> FloatArray:
    return np.logaddexp(0, score)


def _softplus_inverse(mean: FloatArray) -> FloatArray:
    return mean + np.log(-np.expm1(-mean))


_LINKS = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile", "mape"), IDENTITY),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), LOG),
    **dict.fromkeys(("binary", "cross_entropy"), LOGIT),
    "cross_entropy_lambda": Link("inverse softplus", _softplus_inverse, _softplus),
}
_SHOWN = (
    "boosting",
    "learning_rate",
    "num_leaves",
    "max_depth",
    "min_data_in_leaf",
    "lambda_l1",
    "lambda_l2",
    "feature_fraction",
    "bagging_fraction",
    "monotone_constraints",
)


class LightGBMModel(TreeModel):
    """A LightGBM model. `sign` is -1 for a classifier whose first class is the event.

    LightGBM stores lists of levels without their columns' names. If no table was at hand to pair them up, the
    pairing is a guess, and `confirm_lists` checks it against all rows that are scored.
    """

    confirm_lists: Callable[[pd.DataFrame], None] | None = None
    depends_on_audit = False

    def __init__(
        self, text: LightGBMText, inputs: tuple[Input, ...], link: Link, settings: Mapping[str, str], sign: int = 1
    ) -> None:
        kind = "random forest" if text.averaged else "gradient-boosted trees"
        super().__init__(f"LightGBM {kind}", inputs, link, settings)
        self.text, self.sign = text, sign
        self.booster = lightgbm.Booster(model_str=text.native)
        self.booster.pandas_categorical = text.level_lists
        # The raw score leaves out both the slope of the logistic and a forest's division by its trees.
        slope = next((float(token[8:]) for token in text.objective if token.startswith("sigmoid:")), 1.0)
        self.factor = sign * slope / (len(text.trees) if text.averaged else 1)

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        if self.confirm_lists:
            self.confirm_lists(rows)
        return super().predict_link(rows)

    def predict_matrix(self, matrix: FloatArray | pd.DataFrame) -> FloatArray:
        return self.factor * np.asarray(self.booster.predict(matrix, raw_score=True))

    def own_call(self, rows: pd.DataFrame) -> FloatArray | None:
        # LightGBM gives its lists to the table's categories in their order. Only without those are ours needed.
        lists = self.text.level_lists
        owners = [j for j, each in enumerate(self.inputs) if rows[each.name].dtype == "category"]
        if len(owners) != len(lists):
            owners = [j for j, each in enumerate(self.inputs) if each.codes is not None]
        learnt = dict(zip(owners, lists, strict=False))
        table = self.own_table(rows, learnt)
        return None if table is None else self.predict_matrix(with_categories(table, learnt))

    def ensemble(self) -> Ensemble | None:
        return Ensemble(scaled(self.text.trees, self.factor)) if self.text.plain_leaves else None

    def as_compared(self, position: int | IntArray, values: FloatArray) -> FloatArray:
        compared = np.where(np.abs(values) <= ZERO, self._zero_read_as[position], values)
        return np.trunc(values, out=compared, where=self.by_sets[position])

    @cached_property
    def _zero_read_as(self) -> FloatArray:
        return np.array([np.nan if j in self.text.zero_is_missing else 0.0 for j in range(len(self.inputs))])

    def stored(self) -> StoredModel:
        record = {
            "inputs": [asdict(each) for each in self.inputs],
            "description": self.description,
            "link": self.link.name,
            "settings": dict(self.settings),
            "sign": self.sign,
        }
        return StoredModel(".txt", f"{self.text.native}\n{INPUTS_KEY}:{json.dumps(record)}\n".encode())


def from_object(fitted: Any, spec: ModelSpec, context: ModelContext) -> LightGBMModel:
    """A booster or a scikit-learn wrapper, up to its best iteration if it was stopped early."""
    classes = None
    if isinstance(fitted, lightgbm.LGBMModel):
        if not fitted.__sklearn_is_fitted__():
            raise not_fitted("LightGBM model")
        classes = fitted.classes_.tolist() if isinstance(fitted, lightgbm.LGBMClassifier) else None
        fitted = fitted.booster_
    # An offset changes nothing in the prediction per unit of exposure, so it need not be stated here.
    return _adapted(parse(fitted.model_to_string()), spec, context, classes, is_file=bool(spec.path))


def from_content(content: bytes, name: str, spec: ModelSpec, context: ModelContext) -> LightGBMModel:
    """The model in a text file: the user's own, or one that an audit stored."""
    with damaged(name, "LightGBM", lightgbm.basic.LightGBMError):
        text = parse(content.decode("utf-8-sig"))
        if text.own_record is None:
            return _adapted(text, spec, context, None, is_file=True)
        return _reopened(text, text.own_record, spec, context)


def objective_link(objective: Sequence[str]) -> Link | None:
    """The link of an objective, given as the words of its line in the model; None for a custom one."""
    return TRANSFORMS["sqrt"] if "sqrt" in objective else _LINKS.get(objective[0])


def _reopened(text: LightGBMText, record: dict[str, Any], spec: ModelSpec, context: ModelContext) -> LightGBMModel:
    """A model that was written by `LightGBMModel.stored`, with its inputs and settings in `record`."""
    inputs = TypeAdapter(tuple[Input, ...]).validate_python(record["inputs"])
    if len(inputs) != len(text.names) or text.outputs != 1 or record["sign"] not in (-1, 1):
        raise ValueError("its list of columns does not fit its trees")
    link = next((each for each in (*TRANSFORMS.values(), *_LINKS.values()) if each.name == record["link"]), None)
    settings = TypeAdapter(dict[str, str]).validate_python(record["settings"])
    link = chosen_link(link, text.objective[0], spec)
    settings |= exposure_settings((), link, spec, context, must_be_stated=False)
    # The stored model predicts the event of the audit that stored it, unless the settings say otherwise.
    sign = record["sign"] * (event_sign(None, link, spec, context) if spec.classes else 1)
    model = LightGBMModel(text, with_given_codes(inputs, spec), link, settings, sign)
    model.settings_used |= {"classes"} if link is LOGIT else set()
    model.description = str(record["description"])
    return model


def _adapted(
    text: LightGBMText, spec: ModelSpec, context: ModelContext, classes: Sequence[Any] | None, is_file: bool
) -> LightGBMModel:
    """A model that the user fitted. `classes` are a classifier's, where its wrapper knows them."""
    if text.outputs > 1:
        raise several_outputs(text.outputs)
    link = chosen_link(objective_link(text.objective), text.objective[0], spec)
    sign = event_sign(classes, link, spec, context)
    own = own_names(text.names, spec, context)
    require_one_spelling(own or (), spec, context)
    names = column_names(own, len(text.names), spec, context)
    inputs, confirm = inputs_of(text, names, spec, context)
    settings = {"objective": " ".join(text.objective), "trees": str(len(text.trees))}
    settings |= {key: text.parameters[key] for key in _SHOWN if text.parameters.get(key)}
    settings |= exposure_settings(names, link, spec, context, must_be_stated=is_file)
    if own is None:
        settings["columns"] = "matched by position"
    model = LightGBMModel(text, with_given_codes(inputs, spec), link, settings, sign)
    model.settings_used |= settings_for(link, spec)
    model.confirm_lists, model.depends_on_audit = confirm, confirm is not None or classes is not None
    return model


def inputs_of(
    text: LightGBMText, names: Sequence[str], spec: ModelSpec, context: ModelContext
) -> tuple[list[Input], Callable[[pd.DataFrame], None] | None]:
    """The model's inputs under these names, and its `confirm_lists` if it needs one."""
    split_by_sets = {feature for tree in text.trees for feature in tree.feature[tree.by_set].tolist()}
    inputs = [_input(name, text.infos[j], j in split_by_sets) for j, name in enumerate(names)]
    owners, guessed = list_owners(text, inputs, spec, context)
    confirm = partial(require_owners, text, tuple(inputs), spec, owners) if guessed else None
    for position, levels in owners.items():
        inputs[position] = replace(inputs[position], codes=codes_of(levels))
    return inputs, confirm


def _input(name: str, info: str, split_by_sets: bool) -> Input:
    """`info` is "[low:high]" for numbers, "3:0:1" for codes and "none" for a column that was constant."""
    if span := re.fullmatch(r"\[(.+):(.+)\]", info):
        return Input(name, by_sets=split_by_sets, span=(float(span[1]), float(span[2])))
    return Input(name, by_sets=split_by_sets or info != "none")
