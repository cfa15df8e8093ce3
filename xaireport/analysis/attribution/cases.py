"""Which cases to explain, and each case's SHAP values beside the population's feature values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from xaireport.analysis.attribution.population import Marginal, Population
from xaireport.analysis.attribution.shap import Contributions
from xaireport.arrays import FloatArray
from xaireport.data.binning import weighted_quantiles
from xaireport.data.features import Feature
from xaireport.data.sample import Sample, Scored
from xaireport.engines.base import Engine
from xaireport.evidence.cases import VARIES, Case, CaseOrigin, FactorContribution, Spread

QUANTILES: Mapping[CaseOrigin, float] = {"low": 0.05, "typical": 0.5, "high": 0.95}
_TYPICAL_SHARE = 0.1


def representative_rows(scored: Scored) -> dict[CaseOrigin, FloatArray]:
    """The features of rows at the weighted 5%, 50% and 95% quantiles of the predictions.

    Among rows with that prediction the choice depends on their values, not on their order. A prediction that is
    both the median and an outer quantile is explained once, as typical.
    """
    sample = scored.sample
    quantiles = weighted_quantiles(scored.predicted, sample.weight, [*QUANTILES.values()])
    levels = dict(zip(QUANTILES, quantiles, strict=True))
    rows: dict[CaseOrigin, FloatArray] = {}
    for origin, level in levels.items():
        if origin == "typical" or level != levels["typical"]:
            tied = sample.X[scored.predicted == level]
            rows[origin] = tied[np.lexsort(tied.T)[len(tied) // 2]]
    return rows


def with_typical(X: FloatArray, names: Sequence[str], population: Sample) -> FloatArray:
    """One row or many, with these features set to the population's median or heaviest level."""
    X = X.copy()
    for name in names:
        marginal = Marginal(population.column(name), population.weight)
        X[..., population.schema.index(name)] = marginal.typical(population.schema[name].categorical)
    return X


def with_shuffled(rows: Sample, names: Sequence[str], population: Sample, rng: np.random.Generator) -> Sample:
    """The rows, each with these features taken from a row that is drawn from the population by weight."""
    if not names:
        return rows
    X, columns = rows.X.copy(), [rows.schema.index(name) for name in names]
    donors = rng.choice(len(population), len(rows), p=population.shares)
    X[:, columns] = population.X[donors][:, columns]
    return replace(rows, X=X)


def case_of(
    engine: Engine,
    X: FloatArray,
    contributions: Contributions,
    position: int,
    population: Population,
    label: str,
    origin: CaseOrigin = "named",
) -> Case:
    """The explanation of the row at `position` of `X`, whose SHAP values `contributions` holds."""
    names, basis, shap = engine.schema.names, contributions.basis, contributions.values[position]
    described = [
        (
            feature.name,
            feature.label(value),
            _typical(feature, marginal),
            np.nan if feature.categorical or len(marginal.values) <= 2 else percentile,
            share,
        )
        for feature, marginal, value in zip(engine.schema, population, X[position].tolist(), strict=True)
        for percentile, share in [marginal.place(value)]
    ]
    table = pd.DataFrame(described, columns=["feature", "value", "typical", "percentile", "share"])
    order = np.argsort(-np.abs(shap), kind="stable")
    ends = np.array([basis.baseline, contributions.predicted[position]])
    if basis.scale == "link":
        ends = engine.on_scale(ends, "response")
    spreads = []
    if contributions.spreads is not None:
        spreads = [Spread(feature=names[j], quantiles=contributions.spreads[position, j]) for j in order]
    return Case(
        model=engine.name,
        case=label,
        origin=origin,
        basis=basis,
        baseline_prediction=ends[0],
        prediction=ends[1],
        contributions=table.assign(shap=shap, std_error=contributions.std_errors[position]).iloc[order],
        spreads=tuple(spreads),
        parts=tuple(
            FactorContribution(
                name=name, baseline=part.basis.baseline, shap=dict(zip(names, part.values[position], strict=True))
            )
            for name, part in contributions.parts.items()
        ),
    )


def _typical(feature: Feature, marginal: Marginal) -> str:
    value = marginal.typical(feature.categorical)
    return VARIES if feature.categorical and marginal.share_of(value) < _TYPICAL_SHARE else feature.label(value)
