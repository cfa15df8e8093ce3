"""The whole audit from Python. The command line runs this too."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from xaireport.api.keywords import Location, Locations, Request, framework_files, request_from
from xaireport.archive.versions import draft_version_info, publish
from xaireport.checks.register import require_sound_thresholds
from xaireport.data.tables import Table
from xaireport.errors import unwrapping_fatal_errors
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Findings
from xaireport.models.base import Model
from xaireport.pipeline import plan
from xaireport.pipeline.prepare import Progress, prepare, quietly
from xaireport.pipeline.run import run_steps
from xaireport.pipeline.study import Study
from xaireport.render.composition import Composer
from xaireport.render.documents import FORMATS, documents, rehearse, require_formats
from xaireport.render.look import MAX_LOGO_BYTES
from xaireport.render.pictures import Pictures

_MAX_FRAMEWORK_BYTES = 1_000_000


@dataclass(frozen=True, repr=False)
class Report:
    """A finished audit that is not yet a version. `models` holds the models that the audit fitted."""

    evidence: Evidence
    models: Mapping[str, Model]
    _composer: Composer
    _folder: Path

    @property
    def findings(self) -> pd.DataFrame:
        """One row per finding, as in findings.csv."""
        return (self.evidence.find(Findings) or Findings(model=self.evidence.subject, findings=())).table

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The files under tables/, by stem."""
        return self.evidence.tables()

    @property
    def conclusion(self) -> str:
        findings = self.evidence.find(Findings)
        return findings.conclusion if findings else "The checks did not run."

    def trips(self, level: Literal["warn", "fail"]) -> bool:
        """Whether a finding on the subject is this grave, or a check broke instead of running."""
        findings = self.evidence.find(Findings)
        return findings is None or findings.trips(level)

    @unwrapping_fatal_errors()
    def save(self, out: Location | None = None, formats: Collection[str] = FORMATS) -> Path:
        """Writes the next version under `out`, by default reports/ beside audit.toml, and returns its folder."""
        formats = formats.split(",") if isinstance(formats, str) else formats
        require_formats(formats)
        stored = {name: file for name, model in self.models.items() if (file := model.stored())}
        folder = versions_folder(self._folder, out, self.evidence.id)
        return publish(folder, self.evidence, formats=formats, composer=self._composer, models=stored)

    @unwrapping_fatal_errors()
    def to_html(self) -> str:
        """The document as a draft, without a version number."""
        self._composer.reread()
        version_info = draft_version_info(self.evidence, self._composer.overrides)
        return documents(self.evidence, version_info, ["html"], self._composer)["report.html"].decode()

    def __repr__(self) -> str:
        return f"{self.evidence.title}: {self.conclusion}"

    def _repr_html_(self) -> str:
        # In a frame, the document's styles leave the notebook alone. Its links need a base that is no address.
        page = self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        return f'<iframe sandbox srcdoc="{escape(page)}" style="width: 100%; height: 48rem; border: 0"></iframe>'


def versions_folder(settings_folder: Path, out: Location | None, report_id: str) -> Path:
    return Path(settings_folder / "reports" if out is None else out) / report_id


@unwrapping_fatal_errors()
def audit(
    spec: Location | None = None,
    *,
    data: Table | Location | None = None,
    models: Mapping[str, object] | None = None,
    checks: Iterable[Callable[..., Any]] = (),
    trust_code: bool = False,
    trust_folders: Locations = (),
    progress: Progress = quietly,
    **settings: Any,
) -> Report:
    """Runs an audit from an audit.toml, from keywords, or from both; nothing is written until `Report.save`.

    The keys of [data] and [report] are keywords, and the other tables are dictionaries. A model is a fitted object,
    a function of a DataFrame, a path, or a dictionary of its keys with the object under "model". The logo,
    templates and frameworks that an audit.toml names must lie in its own folder, or in one of `trust_folders`.
    """
    request = request_from(spec, data, models, settings, trust_folders)
    return run_audit(request, composer_for(request), tuple(checks), trust_code, progress)


def study_for(request: Request, trust_code: bool, progress: Progress) -> Study:
    plan.require_known_skips(request.spec)
    for name in framework_files(request.spec):
        request.confines.file(name, "The framework", _MAX_FRAMEWORK_BYTES)
    require_sound_thresholds(request.spec.thresholds)
    return prepare(request.spec, request.folder, request.frame, request.objects, trust_code, progress)


def composer_for(request: Request, kind: Literal["audit", "monitoring"] = "audit") -> Composer:
    """Refuses a logo or templates that leave the request's confines, and templates that cannot work."""
    report = request.spec.report
    if report.logo:
        request.confines.file(report.logo, "The logo", MAX_LOGO_BYTES)
    composer = Composer(
        Pictures(), request.folder / report.templates if report.templates else None, request.confines
    )
    rehearse(composer, Evidence(kind=kind, id=report.id, title=report.id, models=("",)))
    return composer


def run_audit(
    request: Request,
    composer: Composer,
    checks: tuple[Callable[..., Any], ...],
    trust_code: bool,
    progress: Progress,
    draw_early: bool = False,
) -> Report:
    """With `draw_early`, the composer's helpers draw each section's figures while later analyses run."""
    # A user's templates run only within limits, at the end. Most of their figures are the product's own.
    early = Composer(composer.pictures) if composer.overrides else composer
    study = study_for(request, trust_code, progress)
    study.custom_checks = checks
    version_info = draft_version_info(study.evidence) if draw_early else None
    for stage in plan.STAGES:
        run_steps(study, stage.steps, progress)
        if version_info and stage.drawable:
            early.sections(study.evidence, version_info, only=stage.drawable)
    fitted = {
        name: entry.engine.model
        for name, entry in study.entries.items()
        if entry.engine and entry.origin in ("built-in", "advised")
    }
    return Report(study.evidence, fitted, composer, request.folder)
