"""Shapley values by refitting: one model for every subset of the features."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from xaireport import budgets
from xaireport.analysis.attribution import shapley
from xaireport.arrays import FloatArray
from xaireport.data.columns import narrowed
from xaireport.data.sample import Sample
from xaireport.errors import NotRun
from xaireport.evidence.shap import RefitShapley
from xaireport.models.base import Fit


def shapley_by_refitting(
    model: str, fit: Fit, train: Sample, test: Sample, cases: Mapping[str, FloatArray]
) -> list[RefitShapley]:
    """The shares of the test pseudo R², and then of each case's link-scale prediction.

    The model without features predicts the training mean, and so has a pseudo R² of 0.
    """
    schema, count = train.schema, len(train.schema)
    if count > budgets.REFIT_SHAPLEY_FEATURES:
        raise NotRun(
            "It takes a fit for every subset of the features, which is affordable for "
            f"{budgets.REFIT_SHAPLEY_FEATURES} features, and there are {count:,}."
        )
    mean = np.array([train.mean(train.y)])
    constant = test.constant_deviance(mean[0])
    if not 0 < constant < np.inf:
        raise NotRun("The outcomes do not vary, so there is nothing to share out.")
    rows, case_rows = test.frame(), schema.decode(np.array(list(cases.values())).reshape(-1, count))
    worth = np.zeros((1 + len(cases), 2**count))
    for index, subset in enumerate(shapley.all_subsets(count)[1:], 1):
        fitted = fit(narrowed(train, list(compress(schema.names, subset))))
        worth[0, index] = 1 - test.deviance(fitted.predict(rows)) / constant
        if cases:
            worth[1:, index] = fitted.predict_link(case_rows)
    worth[1:, 0] = fitted.link.forward(mean)
    if not np.isfinite(worth).all():
        raise NotRun("A refitted model rules out an outcome that occurred, so its deviance is infinite.")
    common = {"model": model, "link": fitted.link.name, "features": schema.names, "rows": len(train)}
    return [
        RefitShapley(case=case, shares=tuple(shares), baseline=baseline, **common)
        for case, shares, baseline in zip([None, *cases], shapley.exact_values(worth), worth[:, 0], strict=True)
    ]
