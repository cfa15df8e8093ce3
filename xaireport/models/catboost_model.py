"""CatBoost models. The raw score is always asked for, as the default output differs by class and loss."""

import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import catboost
import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray, as_floats
from xaireport.data.family import IDENTITY, LOG, LOGIT
from xaireport.data.features import level_label
from xaireport.data.sample import Sample
from xaireport.errors import InputError
from xaireport.models.base import ModelContext
from xaireport.models.classes import event_sign
from xaireport.models.external import CalledModel, require_stated_exposure
from xaireport.models.folding.assembly import assembled, origins_of
from xaireport.models.folding.catboost_trees import CatBoostCore
from xaireport.models.folding.structure import Folded, rescaled
from xaireport.models.inputs import column_names, own_names
from xaireport.models.outputs import chosen_link, has_offset, not_fitted, settings_for, several_outputs
from xaireport.spec.models import ModelSpec

_LINKS = {
    **dict.fromkeys(("RMSE", "MAE", "Quantile", "Expectile", "Huber", "MAPE", "Lq", "LogCosh"), IDENTITY),
    **dict.fromkeys(("Poisson", "Tweedie"), LOG),
    **dict.fromkeys(("Logloss", "CrossEntropy", "Focal"), LOGIT),
}
_SHOWN = ("loss_function", "learning_rate", "depth", "l2_leaf_reg", "grow_policy")
_MISSING_LEVEL = "nan"
_NO_LEVEL = "no such level"
_TRIAL = "import sys, catboost; catboost.CatBoost().load_model(sys.argv[1]).get_all_params()"


class CatBoostModel(CalledModel):
    description = "CatBoost gradient-boosted trees"

    def __init__(self, fitted: Any, spec: ModelSpec, context: ModelContext) -> None:
        if not fitted.is_fitted():
            raise not_fitted("CatBoost model")
        if fitted.get_text_feature_indices() or fitted.get_embedding_feature_indices():
            raise InputError("The CatBoost model reads text or embeddings. Pass a function that calls it instead.")
        self._fitted, self._settings = fitted, fitted.get_all_params()
        loss = str(self._settings.get("loss_function")).partition(":")[0]
        classes = np.asarray(fitted.classes_).tolist()
        if loss.startswith("Multi") or loss == "RMSEWithUncertainty":
            raise several_outputs(max(2, len(classes), np.size(fitted.get_scale_and_bias()[1])))
        link = chosen_link(_LINKS.get(loss), loss, spec)
        has_offset(link, spec, context, must_be_stated=spec.path is not None)
        own = list(fitted.feature_names_)
        names = column_names(own_names(own, spec, context), len(own), spec, context)
        require_stated_exposure(names, spec, context)
        super().__init__(names, link, spec, context)
        self._own_names, self.returns_link_scale = own, True
        self._spelled: dict[tuple[str, tuple[str, ...]], str] = {}
        self._by_level = [names[position] for position in fitted.get_cat_feature_indices()]
        self._sign = event_sign(classes or None, link, spec, context) if link is LOGIT else 1
        self._missing_level = _MISSING_LEVEL if spec.missing is None else level_label(spec.missing)
        self.settings_used = settings_for(link, spec) | {"codes", "offset", "per"}
        self.settings_used |= {"missing"} if self._by_level else set()

    def call(self, rows: pd.DataFrame) -> Any:
        return self._sign * self._raw_scores(self._as_taken(rows))

    def _fold(self, rows: pd.DataFrame) -> Folded:
        core = CatBoostCore(self._fitted, self.link)
        inputs = [None if name == self._exposure else name for name in self._reads or ()]
        return assembled(core, rescaled(core.parts, self._sign, 0), origins_of(inputs), self._derived, rows)

    def _derived(self, rows: pd.DataFrame, use: Callable[[Any], Any]) -> Any:
        return self.handed(rows, lambda own: use(self._as_taken(own).set_axis(self._own_names, axis="columns")))

    def _as_taken(self, rows: pd.DataFrame) -> pd.DataFrame:
        for name in rows.columns:
            if name in self._by_level:
                codes, present = pd.factorize(rows[name])
                labels = [*(self._label(name, each) for each in present), self._missing_level]
                merged, distinct = pd.factorize(pd.Index(labels, dtype=object))
                rows[name] = pd.Categorical.from_codes(merged[codes], distinct)
            else:
                rows[name] = as_floats(rows[name])
        return rows

    def own_call(self, rows: pd.DataFrame) -> FloatArray | None:
        respelled = any(
            self._label(name, value) != _spellings(value)[0]
            for name in self._by_level
            for value in rows[name].dropna().unique()
        )
        if self._coded or self._exposure or respelled:
            return None
        return self._sign * self._raw_scores(rows[list(self.features or ())])

    def _label(self, name: str, value: object) -> str:
        """The text under which the model learnt a level: 1.0 is "1" to CatBoost, but "1.0" after `astype(str)`.

        CatBoost lists no levels. It scores all unseen ones alike, so a spelling that scores otherwise is known to
        it.
        """
        spellings = _spellings(value)
        if len(spellings) > 1 and (name, spellings) not in self._spelled:
            trial = {each: _NO_LEVEL if each in self._by_level else 0.0 for each in self._reads or ()}
            unseen, *scores = self._raw_scores(pd.DataFrame(trial | {name: [_NO_LEVEL, *spellings]}))
            known = (text for text, score in zip(spellings, scores, strict=True) if score != unseen)
            self._spelled[name, spellings] = next(known, spellings[0])
        return self._spelled.get((name, spellings), spellings[0])

    def _raw_scores(self, rows: pd.DataFrame) -> Any:
        return self._fitted.predict(rows.set_axis(self._own_names, axis="columns"), prediction_type="RawFormulaVal")

    def require_settings(self, sample: Sample) -> None:
        for name in () if "missing" in self.settings_stated else self._by_level:
            if np.isnan(sample.column(name)).any():
                raise InputError(
                    f'"{name}" has missing values, and CatBoost takes no missing level. Give the text that they '
                    'were filled with for fitting, as in missing = "nan".'
                )

    def categorical_features(self) -> frozenset[str]:
        return super().categorical_features() | frozenset(self._by_level)

    def unseen_policy(self) -> str:
        return "by CatBoost's prior, as the model keeps no list of its levels"

    def parameters(self) -> Mapping[str, str]:
        shown = {key: self._settings[key] for key in _SHOWN if key in self._settings}
        shown = {key: f"{value:.4g}" if isinstance(value, float) else str(value) for key, value in shown.items()}
        missing = {"missing levels": f'passed as the text "{self._missing_level}"'} if self._by_level else {}
        return {"trees": f"{self._fitted.tree_count_:,}", **shown, **missing, **super().parameters()}


def _spellings(value: object) -> tuple[str, ...]:
    """A level as CatBoost spells it, and then as Python does if that differs."""
    if isinstance(value, bytes):
        return (value.decode(errors="replace"),)
    own = level_label(int(value) if isinstance(value, bool | np.bool_) else value)
    return tuple(dict.fromkeys((own, str(value))))


def from_file(path: Path, spec: ModelSpec, context: ModelContext) -> CatBoostModel:
    # CatBoost can crash on a damaged file instead of raising, so a process of its own opens the file first.
    trial = [sys.executable, "-P", "-c", _TRIAL, str(path)]
    if subprocess.run(trial, capture_output=True, check=False).returncode:
        raise InputError(f"{path.name} is a damaged CatBoost model. Save it again with save_model.")
    return CatBoostModel(catboost.CatBoost().load_model(str(path)), spec, context)
