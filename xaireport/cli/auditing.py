"""The commands demo, check, run and revise."""

from pathlib import Path
from typing import Annotated

import typer

from xaireport.cli import options
from xaireport.cli.interruption import stop_if_interrupted
from xaireport.cli.options import argument, option, progress_display, say


def demo(
    out: Annotated[Path, option("The folder to write into.", "DIR")] = Path("xaireport-demo"),
    formats: options.Formats = options.DEFAULT_FORMATS,
) -> None:
    """Write the embedded example's data and audit.toml, and audit it."""
    from xaireport.demo import write_demo

    options.formats_from(formats)
    run([write_demo(out)], formats=formats)


def check(
    spec: options.SpecPath, trust_code: options.TrustCode = False, trust_folders: options.TrustFolders = None
) -> None:
    """Validate settings, data and models. Writes nothing."""
    from xaireport.api.jobs import check_audit

    with progress_display() as progress:
        lines = check_audit(spec, trust_code, trust_folders or (), progress)
    typer.echo("\n".join(lines))


def run(
    specs: Annotated[list[Path], argument("One audit.toml or more.", "SPEC...")],
    out: options.Out = None,
    formats: options.Formats = options.DEFAULT_FORMATS,
    fail_on: options.FailOn = None,
    trust_code: options.TrustCode = False,
    trust_folders: options.TrustFolders = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Audit the models, and write the next version of each report."""
    from xaireport.api.jobs import AuditJob, run_jobs

    chosen, out = tuple(options.formats_from(formats)), out and out.absolute()
    trusted = tuple(each.absolute() for each in trust_folders or ())
    jobs = [AuditJob(spec.absolute(), out, chosen, fail_on, trust_code, trusted) for spec in specs]
    statuses = []
    with progress_display() as progress:
        for spec, done in zip(specs, run_jobs(jobs, scheduler, progress), strict=True):
            stop_if_interrupted()
            say(f"{spec}: {done.message}" if len(specs) > 1 else done.message)
            if done.folder:
                typer.echo(done.folder)
            statuses.append(done.status)
    raise typer.Exit(max(statuses))


def revise(
    spec: options.SpecPath,
    out: options.Out = None,
    period: Annotated[str | None, option("Revise this period's monitoring report, not the audit.", "LABEL")] = None,
    formats: options.Formats = options.DEFAULT_FORMATS,
    trust_folders: options.TrustFolders = None,
) -> None:
    """Write the next version from the latest one's numbers and new words, without data or model."""
    from xaireport.api import revise as revising
    from xaireport.archive.stored import open_version
    from xaireport.sentences.changes import conclusion

    chosen = options.formats_from(formats)
    folder = revising.revise(spec, out=out, period=period, formats=chosen, trust_folders=trust_folders or ())
    say(conclusion(open_version(folder).info))
    typer.echo(folder)
