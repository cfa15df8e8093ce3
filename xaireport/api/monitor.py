"""Monitoring from Python. The command line runs this too."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal

from xaireport.api.keywords import Location, Locations, words_from
from xaireport.api.report import Report, composer_for
from xaireport.archive.stored import open_version
from xaireport.archive.versions import stored_word_template
from xaireport.archive.writing import require_writable
from xaireport.data.tables import Table, as_pandas
from xaireport.errors import InputError, refuse_if_any, suggestion, unwrapping_fatal_errors
from xaireport.evidence.document import WRITTEN_TABLES
from xaireport.evidence.governance import Response
from xaireport.evidence.monitoring import Decision
from xaireport.evidence.standing import Standing
from xaireport.monitoring_run.audited import Audited, audited_model, latest_audit, open_audit
from xaireport.monitoring_run.request import Monitoring
from xaireport.monitoring_run.run import monitored
from xaireport.pipeline.prepare import Progress, quietly
from xaireport.pipeline.study import Request
from xaireport.pipeline.words import reworded
from xaireport.render.pictures import Pictures
from xaireport.sentences.phrases import paragraph
from xaireport.sentences.programme import still_standing, whose_outcomes
from xaireport.spec.audit import Spec, read_spec
from xaireport.spec.monitoring import Every

_OF_MONITORING = ("horizon_months", "development", "challenger", "answers")


@dataclass(frozen=True, repr=False)
class MonitoringReport(Report):
    """The result of `monitor`: a `Report` on one period, with a verdict. Its `models` is empty."""

    @property
    def decision(self) -> Decision:
        """The verdict with its reason and, if the level is off, the factor."""
        return self.evidence.find_all(Decision)[0]

    @property
    def verdict(self) -> str:
        """One of "keep", "recalibrate", "refit", "await_labels" and "not_enough_data"."""
        return self.decision.verdict

    @property
    def standing(self) -> Standing | None:
        """The latest call to recalibrate or refit, of this period or another, with its `state`; or None."""
        return self.evidence.find(Standing)

    @property
    def conclusion(self) -> str:
        """The verdict and its reason in words, and any call for action that stands."""
        opening = f"The verdict on period {self.evidence.period} is {self.verdict}."
        return paragraph(
            opening, whose_outcomes(self.evidence), self.decision.reason, still_standing(self.evidence)
        )

    def trips(self, level: Literal["warn", "fail"]) -> bool:
        """Whether the command line's `--fail-on` would end with status 1.

        Parameters
        ----------
        level : {"warn", "fail"}
            The least grave status that counts.

        Returns
        -------
        bool
            As for an audit. A call for action that is still open counts as a warning.
        """
        return super().trips(level) or (level == "warn" and bool(self.standing and self.standing.state == "open"))

    def _versions_folder(self, out: Location | None) -> Path:
        periods = self._folder if out is None else _periods_in(Path(out), self.evidence.id)
        return periods / str(self.evidence.period)


def monitor(spec: Location, data: Table | Location, period: str, **options: Any) -> MonitoringReport:
    """Compares one period's data with an audit's baseline, and says whether to keep, recalibrate or refit.

    Parameters
    ----------
    spec : path
        An audit.toml, or the version folder of an audit.
    data : DataFrame or path
        The new rows: a table, a file, or a folder of Parquet files.
    period : str
        The period's name, such as "2025-Q1". It also names the period's folder.
    **options
        The keywords of `monitor_periods`, such as `model`, `baseline` and `immature`.

    Returns
    -------
    MonitoringReport
        The verdict, findings and document. Nothing is written until its `save`.

    Examples
    --------
    >>> from xaireport import audit, monitor
    >>> from xaireport.demo import demo_data
    >>> data = demo_data().head(4000).assign(rate=lambda rows: 2.5 * 1.03 ** rows["diseases"])
    >>> audited = audit(
    ...     data=data[data["year"] == 1],
    ...     models={"tariff": {"predictions": "rate", "per": "unit"}},
    ...     target="visits",
    ...     exposure="exposure",
    ...     family="poisson",
    ...     features=["age", "diseases"],
    ...     split={"holdout": "all"},
    ...     analysis={"add_challengers": False},
    ... ).save(formats=["html"])
    >>> monitor(audited, data[data["year"] == 2], "year-2", immature=True).verdict
    'await_labels'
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
    as_of: date | str | None = None,
    scheduler: str | None = None,
    trust_code: bool = False,
    trust_folders: Locations = (),
    progress: Progress = quietly,
    **words: Any,
) -> list[MonitoringReport]:
    """Cuts new data into periods, and compares each with an audit's baseline.

    Parameters
    ----------
    spec : path
        An audit.toml, or the version folder of an audit.
    data : DataFrame or path
        The new rows: a table, a file, or a folder of Parquet files.
    by : str, optional
        The column of dates or labels that cuts the data. By default the setting `monitoring.date`.
    every : {"month", "quarter", "year"}, optional
        The length of a period, for a column of dates. By default the setting `monitoring.every`.
    period : str, optional
        In place of `by` and `every`, a name for all the data as one period.
    model : object, optional
        The audited model. It is needed if that was a Python object.
    out : path, optional
        The folder of reports, with the audits and the earlier periods. By default reports/ beside audit.toml, or
        the one that holds the version folder.
    baseline : path, optional
        An audit's version folder, in place of the latest.
    immature : bool, default False
        Whether to ignore the outcomes, and judge drift only.
    as_of : date or str, optional
        The day on which the outcomes were extracted, such as "2025-06-30". It goes with the setting
        `monitoring.horizon_months` or `monitoring.development`.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers share the work.
    trust_code : bool, default False
        Whether to load pickles and the Python code that the settings name. They can run anything.
    trust_folders : path or list of paths, optional
        The folders, beside that of audit.toml, from which it may take a logo, templates and frameworks.
    progress : callable, optional
        Called with the title of each piece of work as it starts, such as `print`.
    **words
        What people write for these reports, as in `audit`: `outline`, `appendices`, `sections`, `commentary`,
        `findings`, `responses` and `card`. Also these keys of [monitoring]: `horizon_months`, `development`,
        `challenger` and `answers`.

    Returns
    -------
    list of MonitoringReport
        One for each period, in order; with `as_of`, for the newest and those that are new or have changed.
        Nothing is written until their `save`.

    Raises
    ------
    InputError
        If there is no audit, the model is not the audited one, or the data is refused.

    Examples
    --------
    With `audited` and `data` from the example of `monitor`:

    >>> from xaireport import monitor_periods
    >>> reports = monitor_periods(audited, data[data["year"].isin([2, 3])], by="year")
    >>> [report.evidence.period for report in reports]
    ['2', '3']
    """
    if period is not None and (by or every):
        raise InputError("Either name the period, or cut the data into periods by a column. Drop one of the two.")
    settings, folder, reports, audited = _open_baseline(Path(spec), out, baseline)
    cut = {key: value for key, value in (("date", by), ("every", every)) if value}
    stored = audited.version.evidence if Path(spec).is_dir() else None
    given = words_from(settings, stored, folder, _as_settings(words, cut), trust_folders, "The arguments")
    # A stored audit's outline may name templates that are not at hand, and was checked when it ran.
    if words or not stored:
        given.require_sound()
    settings, written = given.spec, given.of_period(audited.version.evidence)
    composer = composer_for(Request(settings, given.confines, None, {}), "monitoring")
    if Path(spec).is_dir():
        composer.word_template = stored_word_template(audited.version)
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
        as_of=_day(as_of),
        trust_code=trust_code,
        responses=tuple(each for each in written if isinstance(each, Response)),
    )
    return [
        MonitoringReport(reworded(each, written), {}, composer, run.periods) for each in monitored(run, progress)
    ]


def _day(given: date | str | None) -> date | None:
    try:
        day = datetime.fromisoformat(given.strip()) if isinstance(given, str) else given
        return None if day is None else date(day.year, day.month, day.day)
    except (ValueError, AttributeError) as error:
        raise InputError(f'--as-of: "{given}" is not a day. Write it as 2025-06-30.') from error


def _as_settings(words: Mapping[str, Any], monitoring: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords by table of audit.toml. An outline or a commentary given here is the monitoring report's own."""
    own, known = (
        ("outline", "appendices", "commentary", *_OF_MONITORING),
        (*WRITTEN_TABLES, "outline", "appendices", *_OF_MONITORING),
    )
    refuse_if_any(
        f'monitor() has no keyword "{key}". {suggestion(key, known)}' for key in words if key not in known
    )
    tables = {key: value for key, value in words.items() if key not in own}
    return tables | {"monitoring": {**monitoring, **{key: words[key] for key in own if key in words}}}


def require_output(spec: Path, out: Path | None) -> None:
    """Refuses, before any data is read, a folder in which the periods could not be saved."""
    if spec.is_dir():
        reports, report_id = spec.resolve().parents[1], open_version(spec).manifest.id
    else:
        reports, report_id = spec.absolute().parent / "reports", read_spec(spec).report.id
    require_writable(_periods_in(out or reports, report_id))


def save_each(
    reports: Sequence[MonitoringReport], formats: Collection[str], progress: Progress, pictures: Pictures
) -> Iterator[Path]:
    """Saves the periods of one run in turn, with the helper processes of `pictures` for all their figures."""
    reports[0]._composer.pictures = pictures
    with pictures.helped(len(reports) - 1):
        for report in reports:
            progress(f"Writing the document of {report.evidence.period}")
            yield report.save(formats=formats)


def _periods_in(out: Path, report_id: str) -> Path:
    return out.absolute() / report_id / "monitoring"


def _open_baseline(spec: Path, out: Location | None, baseline: Location | None) -> tuple[Spec, Path, Path, Audited]:
    """The settings, the folder that their paths start from, the folder of the reports, and the stored audit."""
    if spec.is_dir():
        audited = open_audit(Path(baseline or spec))
        # Stored settings hold no folders, so the logo and the templates cannot be found from them.
        report = audited.settings.report.model_copy(update={"logo": None, "templates": None, "word_template": None})
        settings = audited.settings.model_copy(update={"report": report})
        return settings, Path.cwd(), Path(out or spec.resolve().parents[1]), audited
    settings, folder = read_spec(spec), spec.absolute().parent
    reports = Path(out or folder / "reports")
    audited = open_audit(Path(baseline or latest_audit(reports / settings.report.id)))
    name, wanted = audited.version.evidence.id, settings.report.id
    if name != wanted:
        raise InputError(f'The baseline is an audit of "{name}", not of "{wanted}". Name one of the latter.')
    return settings, folder, reports, audited
