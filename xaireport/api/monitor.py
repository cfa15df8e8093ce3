"""Monitoring from Python. The command line runs this too."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xaireport.api.keywords import Location, Locations, Request, confines_of
from xaireport.api.report import Report, composer_for
from xaireport.archive.stored import open_version
from xaireport.archive.versions import publish
from xaireport.archive.writing import require_writable
from xaireport.data.tables import Table, as_pandas
from xaireport.errors import InputError, unwrapping_fatal_errors
from xaireport.evidence.monitoring import Decision
from xaireport.monitoring_run.audited import Audited, audited_model, latest_audit, open_audit
from xaireport.monitoring_run.periods import Monitoring, monitored
from xaireport.pipeline.prepare import Progress, quietly
from xaireport.render.documents import FORMATS, require_formats
from xaireport.spec.audit import Spec, parse_spec, read_spec
from xaireport.spec.monitoring import Every


@dataclass(frozen=True, repr=False)
class MonitoringReport(Report):
    """One period's report that is not yet a version."""

    @property
    def decision(self) -> Decision:
        """The verdict with its reason and, if the level is off, the factor."""
        return self.evidence.find_all(Decision)[0]

    @property
    def verdict(self) -> str:
        return self.decision.verdict

    @property
    def conclusion(self) -> str:
        return f"The verdict on period {self.evidence.period} is {self.verdict}. {self.decision.reason}"

    @unwrapping_fatal_errors()
    def save(self, out: Location | None = None, formats: Collection[str] = FORMATS) -> Path:
        """Writes the period's next version under `out`, by default where its trend was read, and returns it."""
        formats = formats.split(",") if isinstance(formats, str) else formats
        require_formats(formats)
        periods = self._folder if out is None else _periods_in(Path(out), self.evidence.id)
        folder = periods / str(self.evidence.period)
        return publish(folder, self.evidence, formats=formats, composer=self._composer, models={})


def monitor(spec: Location, data: Table | Location, period: str, **options: Any) -> MonitoringReport:
    """Compares one period's data with the audit's baseline; nothing is written until `save`.

    `spec` is an audit.toml, or the version folder of an audit. The options are those of `monitor_periods`.
    """
    return monitor_periods(spec, data, period=str(period), **options)[0]


@unwrapping_fatal_errors()
def monitor_periods(
    spec: Location,
    data: Table | Location,
    by: str | None = None,
    every: Every | None = None,
    *,
    period: str | None = None,
    model: object = None,
    out: Location | None = None,
    baseline: Location | None = None,
    immature: bool = False,
    scheduler: str | None = None,
    trust_code: bool = False,
    trust_folders: Locations = (),
    progress: Progress = quietly,
) -> list[MonitoringReport]:
    """One report for each period into which the column `by` cuts the data, in order.

    `model` is needed for a model that was audited as a Python object. `out` holds the audits and the earlier
    periods. `baseline` names an audit's version folder in place of the latest. `immature` ignores the outcomes.
    """
    if period is not None and (by or every):
        raise InputError("Either name the period, or cut the data into periods by a column. Drop one of the two.")
    settings, folder, reports, audited = _starting_point(Path(spec), out, baseline)
    if cut := {key: value for key, value in (("date", by), ("every", every)) if value}:
        given = settings.model_dump(exclude_unset=True)
        settings = parse_spec({**given, "monitoring": given.get("monitoring", {}) | cut}, "The arguments")
    composer = composer_for(Request(settings, confines_of(folder, trust_folders), None, {}), "monitoring")
    run = Monitoring(
        spec=settings,
        folder=folder,
        periods=_periods_in(reports, settings.report.id),
        audited=audited,
        model=audited_model(audited, settings, folder, model, trust_code),
        data=Path(data).absolute() if isinstance(data, str | os.PathLike) else as_pandas(data),
        period=period,
        immature=immature,
        scheduler=scheduler,
    )
    return [MonitoringReport(evidence, {}, composer, run.periods) for evidence in monitored(run, progress)]


def require_output(spec: Path, out: Path | None) -> None:
    """Refuses, before any data is read, a folder in which the periods could not be saved."""
    if spec.is_dir():
        reports, report_id = spec.resolve().parents[1], open_version(spec).manifest.id
    else:
        reports, report_id = spec.absolute().parent / "reports", read_spec(spec).report.id
    require_writable(_periods_in(out or reports, report_id))


def save_each(reports: Sequence[MonitoringReport], formats: Collection[str], progress: Progress) -> Iterator[Path]:
    """Saves the periods of one run in turn. The same helpers draw the figures of them all."""
    with reports[0]._composer.pictures.helped(len(reports) - 1):
        for report in reports:
            progress(f"Writing the document of {report.evidence.period}")
            yield report.save(formats=formats)


def _periods_in(out: Path, report_id: str) -> Path:
    return out.absolute() / report_id / "monitoring"


def _starting_point(
    spec: Path, out: Location | None, baseline: Location | None
) -> tuple[Spec, Path, Path, Audited]:
    """The settings, the folder that their paths start from, the folder of the reports, and the audit."""
    if spec.is_dir():
        audited = open_audit(Path(baseline or spec))
        # Stored settings hold no folders, so the files of the look cannot be found from them.
        report = audited.settings.report.model_copy(update={"logo": None, "templates": None})
        settings = audited.settings.model_copy(update={"report": report})
        return settings, Path.cwd(), Path(out or spec.resolve().parents[1]), audited
    settings, folder = read_spec(spec), spec.absolute().parent
    reports = Path(out or folder / "reports")
    audited = open_audit(Path(baseline or latest_audit(reports / settings.report.id)))
    if (name := audited.version.evidence.id) != settings.report.id:
        raise InputError(
            f'The baseline is an audit of "{name}", not of "{settings.report.id}". Name one of the latter.'
        )
    return settings, folder, reports, audited
