"""The fallback for a LightGBM or XGBoost booster whose stored trees cannot be read: it is only called."""

import json
from typing import Any

import numpy as np
import pandas as pd

from xaireport.data.family import LOG
from xaireport.models.base import ModelContext
from xaireport.models.classes import event_sign
from xaireport.models.external import CalledModel, require_stated_exposure
from xaireport.models.inputs import column_names, own_names
from xaireport.models.outputs import chosen_link, has_offset, settings_for
from xaireport.models.wrappers import libraries_of
from xaireport.spec.models import ModelSpec


class CalledBooster(CalledModel):
    def __init__(self, booster: Any, spec: ModelSpec, context: ModelContext) -> None:
        self._booster, self._is_xgboost = booster, "xgboost" in libraries_of(booster)
        if self._is_xgboost:
            from xaireport.models.trees import xgboost_model

            objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
            own_link = xgboost_model.OBJECTIVE_LINKS.get(objective)
            self._own_names, count = booster.feature_names, booster.num_features()
        else:
            from xaireport.models.trees import lightgbm_model

            objective = booster.dump_model(num_iteration=1).get("objective", "custom")
            own_link = lightgbm_model.objective_link(objective.split(" "))
            self._own_names, count = booster.feature_name(), booster.num_feature()
        link = chosen_link(own_link, objective, spec)
        names = column_names(own_names(self._own_names or (), spec, context), count, spec, context)
        require_stated_exposure(names, spec, context)
        super().__init__(names, link, spec, context)
        self.description = f"{'XGBoost' if self._is_xgboost else 'LightGBM'} booster"
        self.settings_used = settings_for(link, spec) | {"codes", "per", "offset"}
        self._offset = has_offset(link, spec, context, must_be_stated=self._is_xgboost and link is LOG)
        self._other_class = event_sign(None, link, spec, context) < 0
        self.returns_link_scale |= own_link is None or objective == "binary:logitraw"

    def call(self, rows: pd.DataFrame) -> Any:
        rows = rows.astype(dict.fromkeys(rows.select_dtypes(["str", "object"]).columns, "category"))
        if self._is_xgboost:
            best = self._booster.attr("best_iteration")
            predicted = self._booster.inplace_predict(
                rows.set_axis(self._own_names, axis="columns") if self._own_names else rows.to_numpy(),
                iteration_range=(0, 0 if best is None else int(best) + 1),
                base_margin=np.zeros(len(rows)) if self._offset else None,
            )
        else:
            predicted = self._booster.predict(rows)
        if not self._other_class:
            return predicted
        return -predicted if self.returns_link_scale else 1 - predicted
