"""The steps on fairness, proxies, declared directions and robustness."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xaireport import budgets
from xaireport.analysis.behaviour.fairness import fairness
from xaireport.analysis.behaviour.monotonicity import monotonicity
from xaireport.analysis.behaviour.proxies import proxy
from xaireport.analysis.behaviour.robustness import robustness
from xaireport.data.columns import with_columns
from xaireport.errors import NotRun
from xaireport.evidence.base import Result
from xaireport.evidence.importance import by_importance
from xaireport.pipeline.lending import is_lending, lending_for
from xaireport.pipeline.study import Study


def _protected(study: Study) -> tuple[str, ...]:
    if not study.spec.data.protected:
        raise NotRun("No protected attribute is named.")
    return study.spec.data.protected


def protected_groups(study: Study) -> Iterator[Result]:
    for attribute in _protected(study):
        [rows] = with_columns([study.test], [attribute], study.spec.data)
        scored = replace(study.tested(), sample=rows)
        lending = lending_for(study, attribute) if is_lending(study) else None
        if lending and lending.ranking_only and lending.approved is None:
            raise NotRun("Groups are compared by their approval rates, which need decisions.cutoff_score.")
        yield fairness(scored, attribute, study.spec.analysis.cutoff, study.ledger, lending)


def proxies(study: Study) -> Iterator[Result]:
    attributes = _protected(study)
    rows = study.data.whole.at_most(budgets.PROXY_ROWS, study.rng("proxies"))
    [rows] = with_columns([rows], list(dict.fromkeys([*rows.schema.names, *attributes])), study.spec.data)
    for attribute in attributes:
        yield proxy(rows, attribute, study.subject_features, study.seed)


def declared_directions(study: Study) -> Iterator[Result]:
    rules = {name: rule for name, rule in study.spec.data.columns.items() if rule.monotone}
    if not rules:
        raise NotRun("No feature has a declared direction.")
    rows = study.test.at_most(budgets.MONOTONICITY_ROWS, study.rng("monotonicity"))
    yield monotonicity(study.engine(), rows, study.data.whole, rules)


def disturbed_inputs(study: Study) -> Iterator[Result]:
    engine, rng = study.engine(), study.rng("robustness")
    features = by_importance(study.evidence, study.subject_features)
    missing = {name: _can_be_missing(study, name) for name in features[: budgets.ROBUSTNESS_FEATURES]}
    rows = study.test.at_most(min(budgets.ROBUSTNESS_ROWS, budgets.ROBUSTNESS_CELLS // max(1, len(missing))), rng)
    yield robustness(engine, rows, missing, len(features) - len(missing), rng)


def _can_be_missing(study: Study, name: str) -> str:
    if np.isnan(study.data.whole.column(name)).any():
        return "occurs"
    rule = study.spec.data.columns.get(name)
    return "excluded" if rule and not rule.nullable else "possible"
