"""The steps that describe and test the table and its split: features, totals, leaks, shifts and coverage."""

from collections.abc import Iterator
from itertools import compress

from xaireport import budgets
from xaireport.analysis.samples.duplicates import duplicates, whole_copies
from xaireport.analysis.samples.leakage import single_features
from xaireport.analysis.samples.profile import associations, profile
from xaireport.analysis.samples.reconciliation import reconciliation
from xaireport.analysis.samples.sample_shift import extrapolation, mean_gap, sample_shift
from xaireport.errors import NotRun
from xaireport.evidence.base import Result
from xaireport.evidence.design import NewLevels
from xaireport.pipeline.model_facts import unseen_levels
from xaireport.pipeline.study import Study


def dictionary(study: Study) -> Iterator[Result]:
    yield profile(study.data.whole, {name: rule.description for name, rule in study.spec.data.columns.items()})


def dependence(study: Study) -> Iterator[Result]:
    whole = study.data.whole
    rows = min(budgets.ASSOCIATION_ROWS, budgets.ASSOCIATION_CELLS // len(whole.schema))
    yield associations(whole.at_most(rows, study.rng("associations")))


def control_totals(study: Study) -> Iterator[Result]:
    found = reconciliation(study.data.summary, study.spec.data.controls, study.data.left_out)
    if not found.totals:
        raise NotRun("No control totals are given.")
    yield found


def repeated_rows(study: Study) -> Iterator[Result]:
    train, split = study.train, study.data.split
    if split.method == "time":
        raise NotRun("In a split by time, the same cases recur by design.")
    found = duplicates(train, study.test, split.largest_group > 1, study.rng("duplicates"))
    yield found
    if found.method == "groups" and found.share and (same := whole_copies(train, study.test, study.rng("copies"))):
        yield same


def target_leakage(study: Study) -> Iterator[Result]:
    yield single_features(study.data.whole.at_most(budgets.LEAKAGE_ROWS, study.rng("single features")), study.seed)


def shift(study: Study) -> Iterator[Result]:
    rng = study.rng("sample shift")
    train, test = study.train.at_most(budgets.SHIFT_ROWS, rng), study.test.at_most(budgets.SHIFT_ROWS, rng)
    yield sample_shift(train, test, mean_gap(study.train, study.test), study.own_bins)


def new_levels(study: Study) -> Iterator[Result]:
    model, train, schema = study.entries[study.subject].model, study.data.train, study.test.schema
    known = dict(model.training_levels()) if model else {}
    unknown = [name for name in study.subject_features if schema[name].categorical and name not in known]
    if not (unknown or known):
        raise NotRun("The model reads no feature with levels.")
    if not known and train is None:
        raise NotRun("There are no training rows, and the model does not record its training levels.")
    if train is not None:
        for name in unknown:
            known[name] = tuple(compress(schema[name].levels, schema[name].totals(train.column(name))))
    policy = model.unseen_policy() if model else None
    levels = unseen_levels(known, study.test)
    yield NewLevels(model=study.subject, levels=levels, policy=policy, unknown=unknown if train is None else ())


def outside_range(study: Study) -> Iterator[Result]:
    model = study.entries[study.subject].model
    known = model.training_ranges() if model else {}
    yield extrapolation(study.subject, study.test, study.data.train, study.subject_features, known)
