"""A pure premium from one policy file: a Poisson GLM of the frequency times a gamma GLM of the average claim."""

from dataclasses import replace

import numpy as np

from xaireport.arrays import FloatArray
from xaireport.data.family import LOG, Family
from xaireport.data.sample import Sample
from xaireport.errors import InputError
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.wording import counted
from xaireport.models.linear.glm import fit_glm
from xaireport.models.product import ProductModel
from xaireport.spec.models import ModelSpec


def claim_counts(sample: Sample, column: str) -> FloatArray:
    """Each row's claims with a cost. Those of a row whose amount is 0 count for nothing."""
    claims = sample.extra[column].to_numpy(dtype=np.float64)
    if sample.family.link is not LOG:
        raise InputError('frequency times severity is for amounts that are never negative. Set family = "tweedie".')
    if unexplained := int(np.sum((claims < 0) | ((claims == 0) & (sample.y > 0)))):
        raise InputError(
            f'"{column}" is negative, or is 0 beside an amount, in {counted(unexplained, "row")}. Correct it.'
        )
    return np.where(sample.y > 0, claims, 0)


def fit_premium(sample: Sample, spec: ModelSpec) -> ProductModel:
    """The severity is fitted on the rows with a claim, each weighted by its number of claims."""
    claims = claim_counts(sample, str(spec.claims))
    if (with_claims := claims > 0).sum() < 2 * MIN_CELL_ROWS:
        raise InputError(f"a severity needs {2 * MIN_CELL_ROWS} training rows with a claim. Bring more rows.")
    counts = replace(sample, family=Family.named("poisson"), y=claims / sample.weight)
    costs = sample.take(with_claims)
    average = costs.y * costs.weight / claims[with_claims]
    costs = replace(costs, family=Family.named("gamma"), y=average, weight=claims[with_claims])
    return ProductModel(fit_glm(counts, spec.formula, spec.params), fit_glm(costs, spec.severity, spec.params))
