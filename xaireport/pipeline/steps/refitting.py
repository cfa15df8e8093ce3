"""The steps that fit the built-in models again, and those that read a GLM's coefficients."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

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
from xaireport.models.base import Fit, Model
from xaireport.models.builtin import refitter
from xaireport.models.linear.base import LinearModel
from xaireport.pipeline.run import steady_arithmetic
from xaireport.pipeline.study import PerModel, Study
from xaireport.render.helpers import Errand, Helpers, Run
from xaireport.spec.models import ModelSpec

_CELLS_WORTH_HELP = 1_000_000
"""With fewer, the steps reach the refits before another process has imported its libraries."""


def _refitted(study: Study, setting: bool | None) -> tuple[list[str], Sample]:
    """The built-in models, and the rows to fit them on: all training rows if the setting is true."""
    if setting is False:
        raise NotRun("It was left out in the settings.")
    names = [name for name, entry in study.entries.items() if entry.origin == "built-in"]
    most = max(budgets.FEWEST_REFIT_ROWS, budgets.REFIT_CELLS // len(study.train.schema))
    if not names:
        raise NotRun("Only built-in models can be fitted again, and this audit has none.")
    return names, whole_groups(study.train, None if setting else most, study.seed)


def _refits(study: Study, step: str) -> dict[str, Callable[[], Result]]:
    """The step's work for each built-in model. It needs nothing more of the study, so another process can do it."""
    analysis = study.spec.analysis
    work: Callable[..., Result] = leakage_experiment
    if step == "cross_validation":
        work = partial(cross_validation, folds=analysis.folds)
    else:
        require_groups(study.train)
    names, used = _refitted(study, getattr(analysis, step))
    return {
        name: partial(
            _with_refits,
            partial(work, used=used, seed=study.seed, name=name, available=len(study.train)),
            (study.entries[name].spec, study.seed, used, study.engine(name).model if used is study.train else None),
        )
        for name in names
    }


def _with_refits(work: Callable[[Fit], Result], refitting: tuple[ModelSpec, int, Sample, Model | None]) -> Result:
    with steady_arithmetic():
        return work(refitter(*refitting))


def start_refits(study: Study, helpers: Helpers) -> list[Errand[Result]]:
    """Offers the refits to other processes, where they take a small part of a table that keeps this one busy."""
    if not study.data.train or study.train.X.size < _CELLS_WORTH_HELP or "design" in study.spec.analysis.skip:
        return []
    errands = []
    for step in ("cross_validation", "leakage_experiment"):
        if step not in study.spec.analysis.skip and getattr(study.spec.analysis, step) is None:
            with suppress(NotRun):
                for name, work in _refits(study, step).items():
                    errands.append(helpers.offer(Errand(partial(_run, work))))
                    study.ahead[step, name] = errands[-1].result
    return errands


def _run(work: Callable[[], Result], run: Run) -> Result:
    return run(None, work)


def _per_model(study: Study, step: str) -> Iterator[PerModel]:
    works = {name: work for (key, name), work in study.ahead.items() if key == step} or _refits(study, step)
    yield PerModel(list(works), lambda _, name: [works[name]()])


def folds(study: Study) -> Iterator[PerModel]:
    return _per_model(study, "cross_validation")


def grouped_and_random_folds(study: Study) -> Iterator[PerModel]:
    return _per_model(study, "leakage_experiment")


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
