"""The steps that test the table and its split: totals, leaks, shifts and coverage."""

from collections.abc import Iterator

import numpy as np

from xaireport.analysis.samples.duplicates import duplicates, whole_copies
from xaireport.analysis.samples.extrapolation import extrapolation
from xaireport.analysis.samples.leakage import single_features
from xaireport.analysis.samples.reconciliation import reconciliation
from xaireport.analysis.samples.sample_shift import mean_gap, sample_shift
from xaireport.errors import NotRun
from xaireport.evidence.base import Result
from xaireport.evidence.design import NewLevels
from xaireport.pipeline.model_facts import levels_outside
from xaireport.pipeline.study import Step, Study

_SHIFT_ROWS = 50_000
_LEAKAGE_ROWS = 50_000


def _reconciliation(study: Study) -> Iterator[Result]:
    found = reconciliation(study.data.summary, study.spec.data.controls)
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
    yield sample_shift(train, test, mean_gap(study.train, study.test))


def _new_levels(study: Study) -> Iterator[Result]:
    engine, train, schema = study.entries[study.subject].engine, study.data.train, study.test.schema
    known = dict(engine.model.training_levels()) if engine else {}
    unknown = [name for name in study.subject_features if schema[name].categorical and name not in known]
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
    yield extrapolation(study.subject, study.test, study.data.train, study.subject_features, known)


DESIGN_STEPS = (
    Step("reconciliation", "Reconciliation to control totals", "data", _reconciliation),
    Step("duplicates", "Duplicates across the split", "design", _duplicates),
    Step("single_features", "Target leakage", "design", _single_features),
    Step("sample_shift", "Shift between samples", "design", _sample_shift),
    Step("new_levels", "Unseen levels", "design", _new_levels),
    Step("extrapolation", "Extrapolation", "design", _extrapolation),
)
