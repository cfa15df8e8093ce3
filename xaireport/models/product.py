"""Two models multiplied, such as frequency times severity."""

import json
from collections.abc import Mapping

import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.family import LOG
from xaireport.data.sample import Sample
from xaireport.data.tables import Table, as_pandas
from xaireport.models.base import Model, StoredModel
from xaireport.models.external import Rescaled
from xaireport.models.linear.glm import Glm


class ProductModel(Model):
    """The product of two models. `factors` are the two with the log link, on which they add."""

    link = LOG

    def __init__(self, first: Model, second: Model) -> None:
        self.factors = tuple(model if model.link is LOG else Rescaled(model, LOG) for model in (first, second))
        self.description = f"Product of {first.description} and {second.description}"
        if isinstance(first, Glm) and isinstance(second, Glm):
            self.description = "Frequency GLM times severity GLM"
        self.takes_original_types = first.takes_original_types or second.takes_original_types
        if first.features is None or second.features is None:
            self.features = None
        else:
            self.features = tuple(dict.fromkeys((*first.features, *second.features)))

    def predict(self, rows: Table) -> FloatArray:
        rows = as_pandas(rows)
        return self.factors[0].predict(rows) * self.factors[1].predict(rows)

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        return self.factors[0].predict_link(rows) + self.factors[1].predict_link(rows)

    def require_settings(self, sample: Sample) -> None:
        for model in self.factors:
            model.require_settings(sample)

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        """The levels that both models know."""
        first, second = (model.training_levels() for model in self.factors)
        shared = {name: set(second[name]) for name in first if name in second}
        both = {name: tuple(level for level in first[name] if level in known) for name, known in shared.items()}
        return {**first, **second, **both}

    def training_ranges(self) -> Mapping[str, tuple[float, float]]:
        """The ranges that both models have seen."""
        ranges = dict(self.factors[0].training_ranges())
        for name, (low, high) in self.factors[1].training_ranges().items():
            other = ranges.get(name, (low, high))
            ranges[name] = (max(low, other[0]), min(high, other[1]))
        return ranges

    def categorical_features(self) -> frozenset[str]:
        return self.factors[0].categorical_features() | self.factors[1].categorical_features()

    def unseen_policy(self) -> str:
        first, second = (model.unseen_policy() for model in self.factors)
        return first if first == second else f"{first} (first factor); {second} (second factor)"

    def stored(self) -> StoredModel | None:
        """Two built-in GLMs are stored as one file."""
        files = [each.stored() if isinstance(each, Glm) else None for each in self.factors]
        if not all(files):
            return None
        parts = b",\n".join(each.content for each in files if each)
        return StoredModel(".json", b'{"xaireport_product": [\n' + parts + b"\n]}")

    @classmethod
    def from_json(cls, content: bytes) -> "ProductModel":
        first, second = json.loads(content)["xaireport_product"]
        return cls(*(Glm.from_json(json.dumps(each).encode()) for each in (first, second)))

    def parameters(self) -> Mapping[str, str]:
        named = zip(("first factor", "second factor"), self.factors, strict=True)
        return {f"{which}: {key}": value for which, model in named for key, value in model.parameters().items()}
