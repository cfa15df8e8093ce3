"""The whole audit from Python. The command line runs this too."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from xaireport.api.keywords import Location, Locations, framework_files, request_from
from xaireport.archive.versions import draft_version_info, publish
from xaireport.checks.register import require_sound_thresholds
from xaireport.data.tables import Table
from xaireport.errors import InputError, unwrapping_fatal_errors
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Findings
from xaireport.evidence.register import findings_table, register_of
from xaireport.memory import release_freed
from xaireport.models.base import Model, StoredModel
from xaireport.pipeline import plan
from xaireport.pipeline.earlier_model import EarlierModel
from xaireport.pipeline.prepare import Progress, is_large, prepare, quietly
from xaireport.pipeline.run import run_steps
from xaireport.pipeline.steps.refitting import start_refits
from xaireport.pipeline.stored_settings import folder_digests
from xaireport.pipeline.study import Request, Study
from xaireport.render.composition import Composer
from xaireport.render.documents import FORMATS, documents, rehearse, require_formats
from xaireport.render.look import MAX_LOGO_BYTES
from xaireport.render.overrides import read_word_template
from xaireport.render.pictures import Pictures

_MAX_FRAMEWORK_BYTES = 1_000_000


@dataclass(frozen=True, repr=False)
class Report:
    """The result of `audit`. Nothing is written until `save`. A notebook displays it as the document.

    Attributes
    ----------
    evidence : Evidence
        Every result, as results.json stores it.
    models : dict
        The models that the audit fitted, by name.
    """

    evidence: Evidence
    models: Mapping[str, Model]
    _composer: Composer
    _folder: Path
    _input_folders: Mapping[str, str] = field(default_factory=dict)
    _earlier: EarlierModel | None = None
    _own_files: Mapping[str, StoredModel] = field(default_factory=dict)

    @property
    def findings(self) -> pd.DataFrame:
        """One row per finding, as in findings.csv."""
        return findings_table(self.evidence)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The CSV files of tables/ as DataFrames, by name without the extension."""
        return self.evidence.tables()

    @property
    def conclusion(self) -> str:
        """The result of the checks in a sentence."""
        findings = self.evidence.find(Findings)
        return findings.conclusion if findings else "The checks did not run."

    def trips(self, level: Literal["warn", "fail"]) -> bool:
        """Whether the command line's `--fail-on` would end with status 1.

        Parameters
        ----------
        level : {"warn", "fail"}
            The least grave status that counts.

        Returns
        -------
        bool
            True if a finding on the model under review is this grave, a check broke, or the checks did not run.
            An open finding that people rank high counts as "fail", and a medium one as "warn".
            The command also counts open findings of earlier versions that have since left the settings.
        """
        if level not in ("warn", "fail"):
            raise InputError(f'There is no level "{level}". Give "warn" or "fail".')
        findings = self.evidence.find(Findings)
        return findings is None or findings.trips(level) or register_of(self.evidence).trips(level)

    @unwrapping_fatal_errors()
    def save(self, out: Location | None = None, formats: Collection[str] = FORMATS) -> Path:
        """Writes the documents, tables and manifest as the next version. Earlier versions stay as they are.

        Parameters
        ----------
        out : path, optional
            The folder of reports. By default reports/ beside audit.toml, or in the current folder after an audit
            from keywords. A monitoring report goes by default to where its earlier periods were read.
        formats : list of str, default ("html", "pdf")
            The documents to write, of "html", "pdf", "docx" (report.docx) and "xlsx" (tables.xlsx).

        Returns
        -------
        pathlib.Path
            The version's folder, such as reports/my-model/v0001.
        """
        formats = formats.split(",") if isinstance(formats, str) else formats
        require_formats(formats)
        stored = {name: file for name, model in self.models.items() if (file := model.stored())}
        stored |= self._own_files
        facts = {"folders": dict(self._input_folders)}
        return publish(
            self._versions_folder(out), self.evidence, formats, self._composer, stored, facts, self._earlier
        )

    @unwrapping_fatal_errors()
    def to_html(self) -> str:
        """The document as a draft, without a version number. Nothing is written.

        Returns
        -------
        str
            One HTML page that needs no other file.
        """
        self._composer.reread()
        version_info = draft_version_info(self.evidence, self._composer.stored_templates)
        return documents(self.evidence, version_info, ["html"], self._composer)["report.html"].decode()

    def _versions_folder(self, out: Location | None) -> Path:
        return versions_folder(self._folder, out, self.evidence.id)

    def __repr__(self) -> str:
        return f"{self.evidence.title}: {self.conclusion}"

    def _repr_html_(self) -> str:
        # The frame keeps the document's styles out of the notebook. The base keeps its links inside the frame.
        page = self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 48rem; border: 0"
        return f'<iframe sandbox="allow-downloads" srcdoc="{escape(page)}" style="{style}"></iframe>'


def versions_folder(settings_folder: Path, out: Location | None, report_id: str) -> Path:
    """The folder that holds one report's versions."""
    return Path(settings_folder / "reports" if out is None else out) / report_id


@unwrapping_fatal_errors()
def audit(
    spec: Location | None = None,
    *,
    data: Table | Location | None = None,
    models: Mapping[str, object] | None = None,
    checks: Iterable[Callable[..., Any] | str] = (),
    trust_code: bool = False,
    trust_folders: Locations = (),
    progress: Progress = quietly,
    **settings: Any,
) -> Report:
    """Validates, explains and checks models, from an audit.toml, from keywords, or from both.

    Parameters
    ----------
    spec : path, optional
        An audit.toml. The other arguments take precedence over its settings.
    data : DataFrame or path, optional
        A table of pandas, polars or pyarrow, or a file. It takes the place of `data.path`.
    models : dict, optional
        By name: a fitted object, a function of a DataFrame, a path, or a dict of the keys of [models.NAME] with the
        object under "model". If there are none, built-in models are fitted.
    checks : list of callable or str, optional
        Your own checks. Each takes the `Study`, and returns a `Finding` or several. One that is named as
        "module:function" needs `trust_code`, and is stored with the settings.
    trust_code : bool, default False
        Whether to load pickles and the Python code that the settings name. They can run anything.
    trust_folders : path or list of paths, optional
        The folders, beside that of audit.toml, from which it may take a logo, templates and frameworks.
    progress : callable, optional
        Called with the title of each piece of work as it starts, such as `print`.
    **settings
        The keys of [data] and [report], such as `target` and `title`, and the other tables of audit.toml as dicts,
        such as `split` and `analysis`.

    Returns
    -------
    Report
        The findings, tables and document. Nothing is written until `Report.save`.

    Raises
    ------
    InputError
        If the settings, the data or a model are refused.

    Examples
    --------
    A flat rate that is far too low, audited without the explanations:

    >>> from xaireport import audit
    >>> from xaireport.demo import demo_data
    >>> report = audit(
    ...     data=demo_data().head(2000).assign(rate=1.0),
    ...     models={"flat": {"predictions": "rate", "per": "unit"}},
    ...     target="visits",
    ...     exposure="exposure",
    ...     family="poisson",
    ...     features=["age", "diseases"],
    ...     split={"holdout": "all", "group": "person"},
    ...     analysis={"add_challengers": False},
    ... )
    >>> report.findings.set_index("key").loc["global-bias", "status"]
    'fail'
    >>> report.trips("fail")
    True
    >>> report.save(formats=["html"]).parts[-3:]
    ('reports', 'audit', 'v0001')
    """
    checks = [checks] if isinstance(checks, str) else list(checks)
    if named := [each for each in checks if isinstance(each, str)]:
        settings["analysis"] = {**settings.get("analysis", {}), "checks": named}
    request = request_from(spec, data, models, settings, trust_folders, trust_code)
    return run_audit(request, composer_for(request), tuple(each for each in checks if each not in named), progress)


def study_for(request: Request, progress: Progress) -> Study:
    """Checks the settings, then reads the data and loads or fits the models."""
    plan.require_known_skips(request.spec)
    require_framework_files(request)
    require_sound_thresholds(request.spec.thresholds)
    return prepare(request, progress)


def require_framework_files(request: Request) -> None:
    for name in framework_files(request.spec):
        request.confines.file(name, "The framework", _MAX_FRAMEWORK_BYTES)


def composer_for(request: Request, kind: Literal["audit", "monitoring"] = "audit") -> Composer:
    """The composer of the request's documents. Refuses faulty templates, and files outside the trusted folders."""
    report = request.spec.report
    if report.logo:
        request.confines.file(report.logo, "The logo", MAX_LOGO_BYTES)
    templates = request.folder / report.templates if report.templates else None
    composer = Composer(Pictures(), templates, request.confines)
    if report.word_template:
        composer.word_template = read_word_template(report.word_template, request.confines)
    rehearse(composer, Evidence(kind=kind, id=report.id, title=report.id, models=("",)))
    return composer


def run_audit(
    request: Request, composer: Composer, checks: tuple[Any, ...], progress: Progress, draw_early: bool = False
) -> Report:
    """Runs every step. With `draw_early`, helper processes refit models and draw finished sections meanwhile."""
    # A user's templates run only at the end, under limits. The product's own draw most of the same figures.
    early = Composer(composer.pictures) if composer.overrides else composer
    study = study_for(request, progress)
    study.custom_checks += checks
    version_info = draft_version_info(study.evidence) if draw_early else None
    helpers, refits, saves_memory = composer.pictures.helpers, [], is_large(study)
    # The advisor and the refits each need much memory, so on a large table they take turns.
    refit_from = plan.STAGES[plan.STAGES.index(plan.ADVISOR) + 1 if saves_memory else 0]
    for stage in plan.STAGES:
        if saves_memory:
            release_freed()
        if draw_early and stage is refit_from:
            refits = start_refits(study, helpers)
        run_steps(study, stage.steps, progress)
        if saves_memory and refits and all(each.is_done for each in refits):
            # The libraries that fit models take as much memory as all that drawing needs.
            helpers.renew()
            refits = []
        if version_info and stage.drawable:
            early.sections(study.evidence, version_info, only=stage.drawable)
    fitted = {
        name: entry.engine.model
        for name, entry in study.entries.items()
        if entry.engine and entry.origin in ("built-in", "advised")
    }
    earlier = EarlierModel.of(request, study)
    files = {
        name: each.model.own_file for name, each in study.entries.items() if each.model and each.model.own_file
    }
    return Report(study.evidence, fitted, composer, request.folder, folder_digests(request.spec), earlier, files)
