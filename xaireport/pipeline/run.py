"""Runs steps, and decides in one place what is "not run"."""

import multiprocessing
import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import replace

from xaireport.errors import InputError, NotRun, TooLittleData, log_fault, raise_if_fatal
from xaireport.evidence.base import Result
from xaireport.evidence.document import Skipped
from xaireport.evidence.inputs import ModelFacts
from xaireport.evidence.ranking_only import as_claimed
from xaireport.pipeline.factor_view import factor_view
from xaireport.pipeline.model_facts import facts_of
from xaireport.pipeline.study import PerModel, Step, Study
from xaireport.threads import loaded_libraries, single_threaded

_IMPORTED_BY = os.getpid()


def steady_arithmetic() -> AbstractContextManager[object]:
    """Within it, matrix products add up in one order, whatever the number of cores.

    In a forked worker OpenMP gets one thread too: it would wait for ever for the threads of the parent.
    """
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)

    is_worker = multiprocessing.parent_process() is not None
    is_forked = os.getpid() != _IMPORTED_BY or (is_worker and multiprocessing.get_start_method(True) == "fork")
    return single_threaded(loaded_libraries(), openmp=is_forked)


def run_steps(study: Study, steps: Iterable[Step], progress: Callable[[str], None] | None = None) -> Study:
    """Adds each step's results to the study's evidence, or the reason why there are none."""
    with steady_arithmetic():
        _describe_new_models(study)
        for step in steps:
            if not step.applies(study):
                continue
            if {step.key, step.section} & set(study.spec.analysis.skip):
                study.skip(skipped(NotRun("It was left out in the settings."), step.key, step.title, step.section))
                continue
            if progress:
                progress(step.title)
            _attempt(study, step, step.run)
            _describe_new_models(study)
    return study


def _attempt(
    study: Study, step: Step, work: Callable[..., Iterable[Result | PerModel]], model: str | None = None
) -> None:
    try:
        seen = factor_view(study) if step.by_factor else study
        for item in work(seen) if model is None else work(seen, model):
            if isinstance(item, Result):
                if (claimed := as_claimed(item, study.evidence)) is not None:
                    study.record(claimed)
                continue
            for name in item.models:
                part = step if name == study.subject else replace(step, title=f"{step.title} of {name}")
                _attempt(study, part, item.run, name)
    except Exception as error:
        study.skip(skipped(error, step.key, step.title, step.section, model))


def skipped(error: Exception, key: str, title: str, section: str, model: str | None = None) -> Skipped:
    """The record of work that raised `error`, for the document's `section`.

    Of an unexpected error only the type is stored. Its text can hold paths and data, so it goes to the log alone.
    """
    raise_if_fatal(error)
    broke = not isinstance(error, NotRun)
    reason = " ".join(str(error).split())
    if broke and not isinstance(error, InputError):
        log_fault(error, title)
        reason = f"A fault in the software stopped it ({type(error).__name__})."
    flags = {"broke": broke, "too_little_data": isinstance(error, TooLittleData)}
    return Skipped(step=key, title=title, section=section, reason=reason, model=model, **flags)


def _describe_new_models(study: Study) -> None:
    for name, entry in study.entries.items():
        if not study.evidence.find(ModelFacts, model=name):
            study.record(facts_of(entry, study.folder, study.test))
