"""A linear model behind a Pipeline's steps as a GLM with one term for each feature, for its tariff and export."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.features import Schema
from xaireport.engines.base import Engine
from xaireport.engines.derived import Deriver
from xaireport.engines.folded import FoldedEngine
from xaireport.engines.product import ProductEngine
from xaireport.models.base import Model
from xaireport.models.folding.structure import Terms
from xaireport.models.linear.base import LinearModel, Term
from xaireport.models.product import ProductModel


def as_rated(engine: Engine) -> Model:
    """The engine's model, with each linear model that the engine has folded, and so checked, as a GLM."""
    if isinstance(engine, ProductEngine):
        return ProductModel(*map(as_rated, engine.parts))
    if isinstance(engine, FoldedEngine) and isinstance(parts := engine.deriver.folded.parts, Terms):
        return engine.model if parts.tables else FoldedGlm(engine, parts)
    return engine.model


class _FoldedTerm(Term):
    """A feature's derived columns. The model's own steps compute them, also for levels that the audit lacks."""

    def __init__(self, engine: FoldedEngine, position: int) -> None:
        self._engine, self._position, self.name = engine, position, engine.schema.names[position]
        self.features, self.labels = (self.name,), (self.name,) * len(engine.deriver.owned[position])

    def design(self, schema: Schema, X: FloatArray) -> FloatArray:
        engine, deriver, j = self._engine, self._engine.deriver, self._position
        values = pd.Series(schema[self.name].decode(X[:, schema.index(self.name)]))
        if (feature := engine.schema[j].including(values)) is not engine.schema[j]:
            features = tuple(feature if each.name == self.name else each for each in engine.schema)
            wider = Engine(engine.model, replace(engine.schema, features=features))
            deriver = Deriver(deriver.folded, wider, deriver.anchor)
        # Steps warn of the levels and numbers that are made up to learn how they are treated.
        with warnings.catch_warnings(action="ignore"):
            return deriver({j: feature.encode(values)})[j]


class FoldedGlm(LinearModel):
    has_standard_errors = False

    def __init__(self, engine: FoldedEngine, parts: Terms) -> None:
        self._model, owned, slopes = engine.model, engine.deriver.owned, dict(parts.slopes)
        self.description, self.link, self.intercept = self._model.description, self._model.link, parts.intercept
        self.terms = tuple(_FoldedTerm(engine, position) for position in owned)
        self.features = tuple(term.name for term in self.terms)
        self.coefficients = tuple(np.array([slopes[column] for column in own]) for own in owned.values())

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        return self._model.training_levels()

    def categorical_features(self) -> frozenset[str]:
        return self._model.categorical_features()
