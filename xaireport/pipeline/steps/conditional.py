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

    table = pd.DataFrame({"model": engine.name, "feature": sample.schema.names})
    departures = []
    for name, each in (("interventional", interventional), ("conditional", conditional)):
        sizes = np.abs(each.values) * sample.shares[:, None]
        total = sizes.sum() or 1.0
        table[name], table[f"{name}_share"] = sizes.sum(axis=0), sizes.sum(axis=0) / total
        departures.append((sizes - np.outer(sizes.sum(axis=1), table[f"{name}_share"])) / total)
    by_group = pd.DataFrame(departures[1] - departures[0]).groupby(sample.group_codes).sum()
    table["shift_std_error"] = np.sqrt((by_group**2).sum().to_numpy())
    table["noise"] = np.sqrt(sample.shares @ conditional.std_errors**2) / total
    table = table.sort_values("conditional", ascending=False, kind="stable", ignore_index=True)
    yield ConditionalShap(model=engine.name, basis=conditional.basis, rows=len(sample), table=table)
