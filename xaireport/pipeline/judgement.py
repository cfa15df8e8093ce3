"""The analyses that serve the checks, and the step that turns all evidence into findings."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xaireport.analysis import behaviour, integrity
from xaireport.analysis.duplicates import duplicates, whole_copies
from xaireport.analysis.fairness import fairness, proxy
from xaireport.analysis.leakage import single_features
from xaireport.analysis.segments import segments, with_columns
from xaireport.checks.custom import with_custom
from xaireport.checks.register import judge
from xaireport.errors import NotRun
from xaireport.evidence.base import Result
from xaireport.evidence.importance import by_importance
from xaireport.evidence.integrity import NewLevels
from xaireport.pipeline.roster import levels_outside
from xaireport.pipeline.study import Step, Study

_SHIFT_ROWS = 50_000
_LEAKAGE_ROWS = 50_000
_PROXY_ROWS = 20_000
_MONOTONICITY_ROWS = 1_000
_ROBUSTNESS_ROWS = 5_000
_ROBUSTNESS_FEATURES = 75
_ROBUSTNESS_CELLS = 75_000
"""Rows times features: many features are each tried on fewer rows."""


def _own_features(study: Study) -> list[str]:
    """The features that the subject reads: all of them, unless it says otherwise."""
    engine = study.entries[study.subject].engine
    own = engine.model.features if engine else None
    return [name for name in study.test.schema.names if own is None or name in own]


def _reconciliation(study: Study) -> Iterator[Result]:
    found = integrity.reconciliation(study.data.summary, study.spec.data.controls)
    if not found.totals:
        raise NotRun("No control totals are given.")
    yield found


def _duplicates(study: Study) -> Iterator[Result]:
    train, split = study.train, study.data.split
    if split.method == "time":
        raise NotRun("In a split by time, the same cases recur by design.")
    yield (found := duplicates(train, study.test, split.largest_group > 1, study.rng("duplicates")))
    if (
        found.method == "groups"
        and found.share
        and (copies := whole_copies(train, study.test, study.rng("copies")))
    ):
        yield copies


def _single_features(study: Study) -> Iterator[Result]:
    yield single_features(study.data.whole.at_most(_LEAKAGE_ROWS, study.rng("single features")), study.seed)


def _sample_shift(study: Study) -> Iterator[Result]:
    rng = study.rng("sample shift")
    train, test = study.train.at_most(_SHIFT_ROWS, rng), study.test.at_most(_SHIFT_ROWS, rng)
    yield integrity.sample_shift(train, test, integrity.mean_gap(study.train, study.test))


def _new_levels(study: Study) -> Iterator[Result]:
    engine, train, schema = study.entries[study.subject].engine, study.data.train, study.test.schema
    known = dict(engine.model.training_levels()) if engine else {}
    unknown = [name for name in _own_features(study) if schema[name].categorical and name not in known]
    if not (unknown or known):
        raise NotRun("The model reads no feature with levels.")
    if not known and train is None:
        raise NotRun("There are no training rows, and the model does not record its training levels.")
    if train is not None:
        for name in unknown:
            codes = np.nan_to_num(train.column(name) + 1).astype(np.int64)
            known[name] = tuple(schema[name].levels[code] for code in np.flatnonzero(np.bincount(codes)[1:]))
    policy = engine.model.unseen_policy() if engine else None
    levels = levels_outside(known, study.test)
    yield NewLevels(model=study.subject, levels=levels, policy=policy, unknown=unknown if train is None else ())


def _extrapolation(study: Study) -> Iterator[Result]:
    engine = study.entries[study.subject].engine
    known = engine.model.training_ranges() if engine else {}
    yield integrity.extrapolation(study.subject, study.test, study.data.train, _own_features(study), known)


def _segments(study: Study) -> Iterator[Result]:
    *train, test = study.scored_with_segments()
    yield segments(test, train[0] if train else None, study.seed, study.rng("segments"), study.ledger)


def _production_scores(study: Study) -> Iterator[Result]:
    for name, entry in study.entries.items():
        if column := entry.spec.production:
            per_row = study.outcome.is_exposure and entry.spec.per != "unit" and _holds_totals(study, name, column)
            stored = [sample.extra[column].to_numpy(np.float64, na_value=np.nan) for sample in study.samples]
            own = [study.scored(name, each).predicted * (each.weight if per_row else 1) for each in study.samples]
            yield integrity.production_scores(name, column, np.concatenate(stored), np.concatenate(own))
    if not study.entries[study.subject].spec.production:
        raise NotRun("No production scores are given for the model under review.")


def _holds_totals(study: Study, name: str, column: str) -> bool:
    """Whether scores are per row. A model file has no `per` to say so, so the nearer reading is taken."""
    if study.entries[name].spec.per == "row":
        return True
    stored = study.test.extra[column].to_numpy(np.float64, na_value=np.nan)
    rate = study.scored(name, study.test).predicted
    return bool(np.nansum(np.abs(stored - rate * study.test.weight)) < np.nansum(np.abs(stored - rate)))


def _protected(study: Study) -> tuple[str, ...]:
    if not study.spec.data.protected:
        raise NotRun("No protected attribute is named.")
    return study.spec.data.protected


def _protected_groups(study: Study) -> Iterator[Result]:
    for attribute in _protected(study):
        [rows] = with_columns([study.test], [attribute], study.spec.data)
        scored = replace(study.scored(study.subject, study.test), sample=rows)
        yield fairness(scored, attribute, study.spec.analysis.cutoff, study.ledger)


def _proxies(study: Study) -> Iterator[Result]:
    attributes = _protected(study)
    rows = study.data.whole.at_most(_PROXY_ROWS, study.rng("proxies"))
    [rows] = with_columns([rows], list(dict.fromkeys([*rows.schema.names, *attributes])), study.spec.data)
    for attribute in attributes:
        yield proxy(rows, attribute, _own_features(study), study.seed)


def _monotonicity(study: Study) -> Iterator[Result]:
    rules = {name: rule for name, rule in study.spec.data.columns.items() if rule.monotone}
    if not rules:
        raise NotRun("No feature has a declared direction.")
    rows = study.test.at_most(_MONOTONICITY_ROWS, study.rng("monotonicity"))
    yield behaviour.monotonicity(study.engine(), rows, study.data.whole, rules)


def _robustness(study: Study) -> Iterator[Result]:
    engine, rng = study.engine(), study.rng("robustness")
    features = by_importance(study.evidence, _own_features(study))
    missing = {name: _can_be_missing(study, name) for name in features[:_ROBUSTNESS_FEATURES]}
    rows = study.test.at_most(min(_ROBUSTNESS_ROWS, _ROBUSTNESS_CELLS // max(1, len(missing))), rng)
    yield behaviour.robustness(engine, rows, missing, len(features) - len(missing), rng)


def _can_be_missing(study: Study, name: str) -> str:
    if np.isnan(study.data.whole.column(name)).any():
        return "occurs"
    rule = study.spec.data.columns.get(name)
    return "excluded" if rule and not rule.nullable else "possible"


def _findings(study: Study) -> Iterator[Result]:
    yield with_custom(judge(study.evidence, study.spec.thresholds), study.custom_checks, study, study.evidence)


GROUP_STEPS = (Step("protected_groups", "Fairness", "fairness", _protected_groups),)
STEPS = (
    Step("reconciliation", "Reconciliation to control totals", "data", _reconciliation),
    Step("duplicates", "Duplicates across the split", "design", _duplicates),
    Step("single_features", "Target leakage", "design", _single_features),
    Step("sample_shift", "Shift between samples", "design", _sample_shift),
    Step("new_levels", "Unseen levels", "design", _new_levels),
    Step("extrapolation", "Extrapolation", "design", _extrapolation),
    Step("segments", "Weakest segments", "performance", _segments),
    Step("production_scores", "Production scores", "performance", _production_scores),
    Step("proxies", "Proxies", "fairness", _proxies),
    Step("monotonicity", "Monotonicity", "fairness", _monotonicity),
    Step("robustness", "Robustness", "fairness", _robustness),
    Step("checks", "Checks", "findings", _findings),
)
