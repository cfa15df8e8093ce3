"""Audits as the command line runs them: from an audit.toml to a saved version."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from xaireport.api.keywords import request_from
from xaireport.api.report import composer_for, run_audit, study_for, versions_folder
from xaireport.archive.stored import open_version
from xaireport.archive.writing import require_writable
from xaireport.errors import ExitStatus, ending
from xaireport.evidence.register import register_of
from xaireport.evidence.wording import counted, in_words
from xaireport.memory import release_freed
from xaireport.monitoring_run.cluster import in_own_process, run_each
from xaireport.pipeline.prepare import Progress, quietly
from xaireport.pipeline.words import Words


@dataclass(frozen=True)
class AuditJob:
    """One audit.toml with the options of `xaireport run`. Its paths are absolute, so any worker can run it."""

    spec: Path
    out: Path | None
    formats: tuple[str, ...]
    fail_on: Literal["warn", "fail"] | None
    trust_code: bool
    trust_folders: tuple[Path, ...] = ()


@dataclass(frozen=True)
class JobResult:
    """A job's exit status, its conclusion or error message, and the version's folder if one was written."""

    status: ExitStatus
    message: str
    folder: Path | None = None


def run_job(job: AuditJob, progress: Progress = quietly) -> JobResult:
    """Runs and saves one audit. An error is returned and not raised, so that the next job still runs."""
    try:
        request = request_from(job.spec, None, None, {}, job.trust_folders, job.trust_code)
        require_writable(versions_folder(request.folder, job.out, request.spec.report.id))
        composer = composer_for(request)
        with composer.pictures.helped():
            report = run_audit(request, composer, (), progress, draw_early=True)
            release_freed()
            progress("Writing the document")
            folder = report.save(job.out, job.formats)
    except Exception as error:
        return JobResult(*ending(error))
    # Only the version knows of open findings that have left the settings.
    tripped = job.fail_on is not None and (
        report.trips(job.fail_on) or register_of(report.evidence, open_version(folder).info).trips(job.fail_on)
    )
    return JobResult(ExitStatus.NEGATIVE if tripped else ExitStatus.DONE, report.conclusion, folder)


def run_jobs(jobs: Sequence[AuditJob], scheduler: str | None, progress: Progress) -> Iterator[JobResult]:
    """Each job's result, in order. They run in turn here, or at once on a Dask cluster that sees the same files."""
    if scheduler is None:
        yield from (run_job(job, progress) for job in jobs)
        return
    progress(f"Running {counted(len(jobs), 'audit')} on the cluster")
    for end in run_each(partial(in_own_process, run_job), jobs, scheduler):
        if isinstance(end, Exception):
            end = JobResult(ExitStatus.FAULT, f"The cluster could not finish it: {end}")
        yield end


def check_audit(path: Path, trust_code: bool, trust_folders: Sequence[Path], progress: Progress) -> list[str]:
    """Loads the settings, data and models as an audit would, and returns the lines that describe them."""
    request = request_from(path, None, None, {"analysis": {"add_challengers": False}}, trust_folders, trust_code)
    composer_for(request)
    study = study_for(request, progress)
    Words.of(request.spec, request.confines).of_period(study.evidence)  # Reads monitoring's own sections too.
    summary = study.data.summary
    return [
        f"{summary.source}: {counted(summary.rows, 'row')} used of {summary.rows_read:,}, with "
        f"{counted(len(summary.features), 'feature')}; the family is {summary.outcome.family}.",
        f"Samples: {in_words(counted(len(sample), sample.name + ' row') for sample in study.data.samples)}.",
        *(
            f"{name}: {entry.engine.model.description if entry.engine else 'a column of scores'}."
            for name, entry in study.entries.items()
        ),
        *summary.inferred,
        "Settings, data and models are ready for an audit.",
    ]
