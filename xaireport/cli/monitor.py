"""xaireport monitor"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from xaireport.cli import options
from xaireport.errors import ExitStatus


class Length(StrEnum):
    month = "month"
    quarter = "quarter"
    year = "year"


def register(app: typer.Typer) -> None:
    app.command()(monitor)


def monitor(
    spec: options.SpecPath,
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="The new rows: a file, or a folder of Parquet files.")
    ],
    period: Annotated[str | None, typer.Option(metavar="LABEL", help="The period's name, such as 2025-Q1.")] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Cut the data into periods by this column instead.")
    ] = None,
    every: Annotated[Length | None, typer.Option(help="The length of a period, for a column of dates.")] = None,
    immature: Annotated[
        bool, typer.Option("--immature", help="Ignore the outcomes, and judge drift only.")
    ] = False,
    out: options.Out = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="VERSION_DIR", help="The audit to compare with. Default: the latest.")
    ] = None,
    formats: options.Formats = options.ALL_FORMATS,
    fail_on: options.FailOn = None,
    trust_code: options.TrustCode = False,
    trust_folders: options.TrustFolders = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compare new data with the audit's baseline, and say whether to keep, recalibrate or refit the model."""
    from xaireport.api.monitor import monitor_periods, require_output, save_each

    chosen = options.formats_from(formats)
    require_output(spec, out)
    with options.progress_display() as progress:
        reports = monitor_periods(
            spec,
            data,
            by,
            every.value if every else None,  # type: ignore[arg-type]
            period=period,
            out=out,
            baseline=baseline,
            immature=immature,
            scheduler=scheduler,
            trust_code=trust_code,
            trust_folders=trust_folders or (),
            progress=progress,
        )
        for report, folder in zip(reports, save_each(reports, chosen, progress), strict=True):
            options.say(report.conclusion)
            typer.echo(folder)
    if fail_on and any(report.trips(fail_on.value) for report in reports):  # type: ignore[arg-type]
        raise typer.Exit(ExitStatus.NEGATIVE)
