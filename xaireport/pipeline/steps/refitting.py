"""The steps that fit the built-in models again, and those that read a GLM's coefficients."""

from collections.abc import Iterator

from xaireport import budgets
from xaireport.analysis.accuracy.cross_validation import (
    cross_validation,
    leakage_experiment,
    require_groups,
    whole_groups,
)
from xaireport.analysis.feature_importance import coefficients
from xaireport.data.sample import Sample
from xaireport.errors import NotRun
from xaireport.evidence.base import Result
from xaireport.models.base import Fit
from xaireport.models.builtin import refitter
from xaireport.models.linear.base import LinearModel
from xaireport.pipeline.study import PerModel, Study


def _refitted(study: Study, setting: bool | None) -> tuple[list[str], Sample]:
    """The built-in models, and the rows to fit them on: all training rows if the setting is true."""
    if setting is False:
        raise NotRun("It was left out in the settings.")
    names = [name for name, entry in study.entries.items() if entry.origin == "built-in"]
    most = max(budgets.FEWEST_REFIT_ROWS, budgets.REFIT_CELLS // len(study.train.schema))
    if not names:
        raise NotRun("Only built-in models can be fitted again, and this audit has none.")
    return names, whole_groups(study.train, None if setting else most, study.seed)


def _fit(study: Study, name: str, used: Sample) -> Fit:
    fitted = study.engine(name).model if used is study.train else None
    return refitter(study.entries[name].spec, study.seed, used, fitted)


def folds(study: Study) -> Iterator[PerModel]:
    names, used = _refitted(study, study.spec.analysis.cross_validation)
    count, rows = study.spec.analysis.folds, len(study.train)
    yield PerModel(
        names, lambda _, name: [cross_validation(_fit(study, name, used), used, count, study.seed, name, rows)]
    )


def grouped_and_random_folds(study: Study) -> Iterator[PerModel]:
    require_groups(study.train)
    (names, used), rows = _refitted(study, study.spec.analysis.leakage_experiment), len(study.train)
    yield PerModel(
        names, lambda _, name: [leakage_experiment(_fit(study, name, used), used, study.seed, name, rows)]
    )


def glm_coefficients(study: Study, name: str) -> Iterator[Result]:
    if isinstance(model := study.entries[name].model, LinearModel):
        advised = study.entries[name].origin == "advised"
        yield coefficients.coefficients(model, study.data.train, name, after_selection=advised)


def glm_importance(study: Study, name: str) -> Iterator[Result]:
    if isinstance(model := study.entries[name].model, LinearModel):
        rows = study.background.at_most(budgets.STANDARDISING_ROWS, study.rng("standardised coefficients"))
        yield coefficients.standardised_coefficients(model, rows, name)
        origin = study.entries[name].origin
        # The advisor chose its terms for being significant on these rows, so testing them again says nothing.
        if origin != "advised" and coefficients.can_be_refitted(model, study.data.train):
            yield coefficients.drop_one(model, study.train, name, fitted_on_it=origin == "built-in")
