"""The step that sets conditional SHAP values beside the interventional ones."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from xaireport import budgets
from xaireport.analysis.attribution.shap import Budget, budget, shap_values
from xaireport.engines.base import Engine
from xaireport.evidence.base import Result
from xaireport.evidence.conditional import ConditionalShap, strong_pair
from xaireport.evidence.inputs import Associations
from xaireport.evidence.shap import ShapSummary
from xaireport.pipeline.study import Study


def _is_affordable(engine: Engine) -> bool:
    """The rows of permutation importance are the engine's own measure of how quickly it predicts."""
    is_quick = engine.method != "plain" and engine.affordable_rows("permutation") >= budgets.UNASKED_ENGINE_ROWS
    return is_quick and len(engine.schema) <= budgets.UNASKED_FEATURES


def beside_interventional(study: Study) -> Iterator[Result]:
    asked, summary = study.spec.analysis.conditional_shap, study.evidence.find(ShapSummary, model=study.subject)
    if asked is False or not (asked or (summary and strong_pair(study.evidence.find(Associations)) is not None)):
        return
    engine, population, rng = study.engine(), study.background, study.rng("shap", "conditional")
    if not (asked or _is_affordable(engine)):
        return
    scale = summary.basis.scale if summary else "link"
    size, draws = budget(engine, population, "conditional"), budgets.CONDITIONAL_DRAWS
    if not asked:
        size = Budget(budgets.UNASKED_ROWS, budgets.UNASKED_DONOR_ROWS, budgets.UNASKED_SUBSETS)
        draws = budgets.UNASKED_DRAWS
    sample, donors = population.at_most(size.rows, rng), population.at_most(size.background_rows, rng)
    conditional = shap_values(engine, sample.X, donors, rng, "conditional", scale, size.samples, draws)
    usual = budget(engine, population, scale=scale)
    against = donors.at_most(usual.background_rows, rng)
    interventional = shap_values(engine, sample.X, against, rng, "interventional", scale, usual.samples)

    before, after = np.abs(interventional.values), np.abs(conditional.values)
    departures = sample.shares[:, None] * (after - before - sample.shares @ (after - before))
    table = pd.DataFrame(
        {
            "model": engine.name,
            "feature": sample.schema.names,
            "interventional": sample.shares @ before,
            "conditional": sample.shares @ after,
            "shift_std_error": np.linalg.norm(pd.DataFrame(departures).groupby(sample.group_codes).sum(), axis=0),
            "noise": np.sqrt(2 / np.pi) * (sample.shares @ conditional.std_errors),
        }
    )
    table = table.sort_values("conditional", ascending=False, kind="stable", ignore_index=True)
    yield ConditionalShap(model=engine.name, basis=conditional.basis, rows=len(sample), table=table)
