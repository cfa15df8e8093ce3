"""The command monitor."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from xaireport.cli import options
from xaireport.cli.options import argument, option
from xaireport.errors import ExitStatus

_SMALL_FILE_BYTES = 20_000_000


def monitor(
    spec: options.SpecPath,
    data: Annotated[Path, argument("The new rows: a file, or a folder of Parquet files.", "DATA")],
    period: Annotated[str | None, option("The period's name, such as 2025-Q1.", "LABEL")] = None,
    by: Annotated[str | None, option("Cut the data into periods by this column instead.", "COLUMN")] = None,
    every: Annotated[
        Literal["month", "quarter", "year"] | None, option("The length of a period, for a column of dates.")
    ] = None,
    immature: Annotated[bool, option("Ignore the outcomes, and judge drift only.", None, "--immature")] = False,
    as_of: Annotated[
        str | None, option("The day on which the outcomes were extracted, if they come late.", "DATE")
    ] = None,
    out: options.Out = None,
    baseline: Annotated[
        Path | None, option("The audit to compare with. Default: the latest.", "VERSION_DIR")
    ] = None,
    formats: options.Formats = options.DEFAULT_FORMATS,
    fail_on: options.FailOn = None,
    trust_code: options.TrustCode = False,
    trust_folders: options.TrustFolders = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compare new data with the audit's baseline, and say whether to keep, recalibrate or refit the model."""
    from xaireport.render.pictures import Pictures

    chosen, pictures = options.formats_from(formats), Pictures()
    # The helpers get ready to draw while the rows are scored, unless those are many and need the memory.
    is_small = data.is_file() and data.stat().st_size < _SMALL_FILE_BYTES
    with pictures.helped() if is_small else nullcontext(), options.progress_display() as progress:
        from xaireport.api.monitor import monitor_periods, require_output, save_each

        require_output(spec, out)
        reports = monitor_periods(
            spec,
            data,
            by,
            every,
            period=period,
            out=out,
            baseline=baseline,
            immature=immature,
            as_of=as_of,
            scheduler=scheduler,
            trust_code=trust_code,
            trust_folders=trust_folders or (),
            progress=progress,
        )
        for report, folder in zip(reports, save_each(reports, chosen, progress, pictures), strict=True):
            options.say(report.conclusion)
            typer.echo(folder)
    if fail_on and any(report.trips(fail_on) for report in reports):
        raise typer.Exit(ExitStatus.NEGATIVE)
