"""LIME: a weighted linear model of the predictions around one case."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport import budgets
from xaireport.analysis.attribution.population import Marginal, Population
from xaireport.analysis.attribution.subset_game import finite_predictions
from xaireport.arrays import BoolArray, FloatArray, Scale
from xaireport.data.conditions import bin_words
from xaireport.data.features import Feature
from xaireport.engines.base import Engine
from xaireport.evidence.cases import Lime

SEEDS = 5
_LEAST_SHARE = 0.05
_LEADING = 3


@dataclass(frozen=True)
class _Condition:
    """The case's quartile bin, level or missingness: `low` < value <= `high`, or equal to `high` if they agree.

    `share` is the part of the population that meets it.
    """

    low: float
    high: float
    text: str
    share: float

    @classmethod
    def around(cls, feature: Feature, marginal: Marginal, value: float) -> "_Condition":
        if not feature.categorical and math.isfinite(value) and len(marginal.values) > 4:
            edges = marginal.quartiles
            place = bisect_left(edges, value)
            low, high = [-math.inf, *edges, math.inf][place : place + 2]
            inside = slice(*marginal.values.searchsorted((low, high), side="right"))
            if inside.stop - inside.start > 1 or value not in marginal.values[inside]:
                values = marginal.values
                if value not in values[inside]:
                    values = np.insert(values, values.searchsorted(value), value)
                text = bin_words(values, low, high, feature.kind == "date")
                return cls(low, high, text, float(marginal.shares[inside].sum()))
        return cls(value, value, feature.label(value), marginal.share_of(value))

    def met_by(self, values: FloatArray) -> BoolArray:
        if math.isnan(self.high):
            return np.isnan(values)
        return values == self.high if self.low == self.high else (values > self.low) & (values <= self.high)


def lime(
    engine: Engine,
    row: FloatArray,
    population: Population,
    rng: np.random.Generator,
    case: str,
    scale: Scale = "response",
    samples: int = budgets.LIME_SAMPLES,
) -> Lime:
    """Draws each feature on its own from the population, and weights each draw by its Gower similarity to `row`.

    The terms are whether a draw shares the case's quartile bin or level. A bin that holds under 5% of the weight
    is filled up to that with the case's own value, or its term could not be estimated. Wide models get at least
    25 samples per feature, so that each seed's part can be fitted alone.
    """
    schema = engine.schema
    samples = max(samples, 5 * SEEDS * (len(schema) + 1))
    conditions = [_Condition.around(*each) for each in zip(schema, population, row.tolist(), strict=True)]
    shares = np.array([each.share for each in conditions])
    drawn, met, distance = np.empty((len(schema), samples)), np.empty((len(schema), samples)), np.zeros(samples)
    for j, marginal in enumerate(population):
        drawn[j] = marginal.draw(samples, rng)
        if shares[j] < _LEAST_SHARE:
            drawn[j, rng.random(samples) < (_LEAST_SHARE - shares[j]) / (1 - shares[j])] = row[j]
        met[j] = conditions[j].met_by(drawn[j])
        distance += _gower(schema[j], marginal, drawn[j], row[j])
    predicted = finite_predictions(engine, np.column_stack([row, drawn]).T, scale)

    varies = met.min(axis=1) < met.max(axis=1)
    design = np.vstack([np.ones(samples), met[varies]])
    fit = _Fit(design, predicted[1:], 1 - distance / len(schema))
    weights, std_errors = np.full((2, len(schema)), np.nan)
    weights[varies], std_errors[varies] = fit.coefficients[1:], fit.std_errors[1:]
    terms = {
        "feature": np.array(schema.names, dtype=object),
        "condition": np.array([each.text for each in conditions]),
        "weight": weights,
        "std_error": std_errors,
        "contribution": weights * (1 - shares),
    }
    order = np.argsort(-np.abs(weights), kind="stable")
    return Lime(
        model=engine.name,
        case=case,
        scale=scale,
        link=engine.model.link.name,
        terms=pd.DataFrame({name: column[order] for name, column in terms.items()}),
        intercept=fit.coefficients[0],
        prediction=predicted[0],
        r2=fit.r2,
        stability=None if fit.r2 is None else fit.stability,
        samples=samples,
        seeds=SEEDS,
    )


def _gower(feature: Feature, marginal: Marginal, drawn: FloatArray, value: float) -> FloatArray:
    """From 0 to 1: the difference over the feature's range, or a mismatch of level or of missingness."""
    if np.isnan(value):
        return 1.0 - np.isnan(drawn)
    if feature.categorical or not marginal.range or np.isinf(value):
        return 1.0 - (drawn == value)
    return np.fmin(np.abs(drawn - value) / marginal.range, 1)


class _Fit:
    """Weighted least squares on all samples, and on each seed's part of them. The intercept comes first."""

    def __init__(self, design: FloatArray, y: FloatArray, weight: FloatArray) -> None:
        # A draw that differs in everything keeps a trace of weight, or a lone level would have no contrast.
        weight = np.maximum(weight, 1e-6)
        mean = np.average(y, weights=weight)
        centred, weighted = y - mean, design * weight
        parts = [slice(len(y) * seed // SEEDS, len(y) * (seed + 1) // SEEDS) for seed in range(SEEDS)]
        grams = np.array([weighted[:, part] @ design[:, part].T for part in parts])
        # A rare condition may not vary within one seed's part.
        grams += 1e-10 * np.eye(len(design))
        moments = np.array([weighted[:, part] @ centred[part] for part in parts])
        inverse = np.linalg.inv(grams.sum(axis=0))
        self.coefficients = inverse @ moments.sum(axis=0)
        residuals = centred - self.coefficients @ design
        self.std_errors = np.linalg.norm(inverse @ (weighted * residuals), axis=1)
        self.by_seed = np.linalg.solve(grams, moments[..., None])[..., 0]
        constant = np.ptp(y) <= 1e-12 * np.abs(y).max()
        self.r2 = None if constant else 1 - float(np.sum(weight * residuals**2) / np.sum(weight * centred**2))
        self.coefficients[0] += mean

    @property
    def stability(self) -> float:
        """The share of the leading terms that a seed's own fit also puts in the lead, with the same sign."""
        pooled, own = self.coefficients[1:], self.by_seed[:, 1:]
        leading = np.argsort(-np.abs(pooled), kind="stable")[:_LEADING]
        # A term that the model does not use cannot be expected to keep its place.
        leading = leading[np.abs(pooled[leading]) >= 0.1 * np.abs(pooled).max()]
        places = np.argsort(np.argsort(-np.abs(own), axis=1, kind="stable"), axis=1)
        return float(np.mean((places[:, leading] < _LEADING) & (own[:, leading] * pooled[leading] > 0)))
