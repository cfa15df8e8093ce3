"""A model seen on another link's scale, or as the probability of its other class."""

from collections.abc import Mapping

import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.family import Link
from xaireport.data.sample import Sample
from xaireport.models.base import Model
from xaireport.models.external import on_link_scale


class Rescaled(Model):
    """Predicts what `model` does, or with `complement` one minus that, and is explained on the scale of `link`."""

    def __init__(self, model: Model, link: Link, complement: bool = False) -> None:
        self._model, self._complement = model, complement
        self.description = f"One minus {model.description}" if complement else model.description
        self.features, self.link, self.style = model.features, link, model.style
        self.takes_original_types, self.settings_used = model.takes_original_types, model.settings_used

    def predict(self, rows: pd.DataFrame) -> FloatArray:
        return self._from_model(self._model.predict(rows))

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        return on_link_scale(self.predict(rows), self.link)

    def own_call(self, rows: pd.DataFrame) -> FloatArray | None:
        own = self._model.own_call(rows)
        return None if own is None else on_link_scale(self._from_model(self._model.link.inverse(own)), self.link)

    def _from_model(self, predicted: FloatArray) -> FloatArray:
        return 1 - predicted if self._complement else predicted

    def require_settings(self, sample: Sample) -> None:
        self._model.require_settings(sample)

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        return self._model.training_levels()

    def training_ranges(self) -> Mapping[str, tuple[float, float]]:
        return self._model.training_ranges()

    def categorical_features(self) -> frozenset[str]:
        return self._model.categorical_features()

    def unseen_policy(self) -> str:
        return self._model.unseen_policy()

    def parameters(self) -> Mapping[str, str]:
        return self._model.parameters()
