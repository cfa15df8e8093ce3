"""Two models multiplied, such as frequency times severity."""

from collections.abc import Mapping

import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.family import LOG
from xaireport.data.sample import Sample
from xaireport.models.base import Model
from xaireport.models.external import on_link_scale


class OnLogScale(Model):
    """A model with another link, seen on the log scale."""

    link = LOG

    def __init__(self, model: Model) -> None:
        self._model, self.description, self.features = model, model.description, model.features
        self.takes_original_types = model.takes_original_types

    def predict(self, rows: pd.DataFrame) -> FloatArray:
        return self._model.predict(rows)

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        return on_link_scale(self.predict(rows), LOG)

    def own_call(self, rows: pd.DataFrame) -> FloatArray | None:
        own = self._model.own_call(rows)
        return None if own is None else on_link_scale(self._model.link.inverse(own), LOG)

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        return self._model.training_levels()


class ProductModel(Model):
    """`factors` are the two models on the log scale, where they add."""

    link = LOG

    def __init__(self, first: Model, second: Model) -> None:
        self._given = (first, second)
        self.factors = tuple(model if model.link is LOG else OnLogScale(model) for model in self._given)
        self.description = f"Product of {first.description} and {second.description}"
        self.takes_original_types = first.takes_original_types or second.takes_original_types
        if first.features is None or second.features is None:
            self.features = None
        else:
            self.features = tuple(dict.fromkeys((*first.features, *second.features)))

    def predict(self, rows: pd.DataFrame) -> FloatArray:
        return self.factors[0].predict(rows) * self.factors[1].predict(rows)

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        return self.factors[0].predict_link(rows) + self.factors[1].predict_link(rows)

    def require_settings(self, sample: Sample) -> None:
        for model in self._given:
            model.require_settings(sample)

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        """The levels that both models know."""
        first, second = (model.training_levels() for model in self._given)
        shared = {name: set(second[name]) for name in first if name in second}
        both = {name: tuple(level for level in first[name] if level in known) for name, known in shared.items()}
        return {**first, **second, **both}

    def training_ranges(self) -> Mapping[str, tuple[float, float]]:
        """The ranges that both models have seen."""
        ranges = dict(self._given[0].training_ranges())
        for name, (low, high) in self._given[1].training_ranges().items():
            other = ranges.get(name, (low, high))
            ranges[name] = (max(low, other[0]), min(high, other[1]))
        return ranges

    def categorical_features(self) -> frozenset[str]:
        return self._given[0].categorical_features() | self._given[1].categorical_features()

    def unseen_policy(self) -> str:
        first, second = (model.unseen_policy() for model in self._given)
        return first if first == second else f"{first} (first factor); {second} (second factor)"

    def parameters(self) -> Mapping[str, str]:
        named = zip(("first factor", "second factor"), self._given, strict=True)
        return {f"{which}: {key}": value for which, model in named for key, value in model.parameters().items()}
