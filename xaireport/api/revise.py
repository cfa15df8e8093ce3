"""The next version from stored numbers and new words. The command line runs this too."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from xaireport.api.keywords import Location, Locations, words_from
from xaireport.api.report import composer_for, require_framework_files
from xaireport.archive.pictures import stored_pictures
from xaireport.archive.stored import Version, latest_version, open_version
from xaireport.archive.versions import publish, sealed_composer
from xaireport.errors import InputError, unwrapping_fatal_errors
from xaireport.evidence.document import Evidence
from xaireport.evidence.monitoring import Origin
from xaireport.evidence.version_info import Computed
from xaireport.models.base import StoredModel
from xaireport.pipeline.revision import require_same_numbers, revised
from xaireport.pipeline.study import Request
from xaireport.pipeline.words import Words
from xaireport.render.composition import Composer
from xaireport.render.documents import FORMATS, require_formats
from xaireport.render.pictures import Pictures
from xaireport.spec.audit import parse_spec, read_spec

_SEALED_FILES = ("logo", "templates", "word_template")


@unwrapping_fatal_errors()
def revise(
    spec: Location,
    *,
    out: Location | None = None,
    period: str | None = None,
    formats: Collection[str] = FORMATS,
    trust_folders: Locations = (),
    **settings: Any,
) -> Path:
    """Seals the next version from the latest one's numbers and new words. It reads no data and loads no model.

    Parameters
    ----------
    spec : path
        An audit.toml. Or, for a report that was made from keywords, the folder of its latest version, whose
        settings and words then stay unless keywords change them.
    out : path, optional
        With an audit.toml, the folder of reports. By default reports/ beside it.
    period : str, optional
        With an audit.toml, the monitored period whose report to revise, in place of the audit.
    formats : list of str, default ("html", "pdf")
        The documents to write.
    trust_folders : path or list of paths, optional
        The folders, beside that of audit.toml, from which it may take sections, a logo, templates and frameworks.
    **settings
        As in `audit`, such as `card`, `findings`, `sections` and `outline`.

    Returns
    -------
    pathlib.Path
        The new version's folder.

    Raises
    ------
    InputError
        If there is no intact version, or a setting that affects the numbers differs from that version's.

    Examples
    --------
    >>> from xaireport import audit, revise
    >>> from xaireport.demo import demo_data
    >>> first = audit(
    ...     data=demo_data().head(1000).assign(rate=3.0),
    ...     models={"flat": {"predictions": "rate", "per": "unit"}},
    ...     report={"id": "flat-rate"},
    ...     target="visits",
    ...     exposure="exposure",
    ...     features=["age"],
    ...     split={"holdout": "all"},
    ...     analysis={"add_challengers": False},
    ... ).save(formats=["html"])
    >>> revise(first, card={"rating": "Red"}, formats=["html"]).name
    'v0002'
    """
    formats = formats.split(",") if isinstance(formats, str) else formats
    require_formats(formats)
    if Path(spec).is_dir():
        if out or period:
            raise InputError('A version folder is revised where it lies. Drop "out" and "period".')
        version = _latest(Path(spec).resolve().parent, open_version(Path(spec)))
        composer, evidence = _from_version(version, settings, trust_folders)
    else:
        folder = Path(spec).absolute().parent
        words = words_from(read_spec(Path(spec)), None, folder, settings, trust_folders, "revise()")
        home = Path(out or folder / "reports") / words.spec.report.id
        version = _latest(home if period is None else home / "monitoring" / str(period))
        composer, evidence = _prepared(version, words)
    composer.pictures = Pictures(stored_pictures(version))
    models = {
        name: StoredModel(Path(file).suffix, version.read(file))
        for name, file in version.manifest.stored_models.items()
    }
    info = version.info
    source = Computed(version=info.version, created=info.created, digest=version.digest, previous=info.previous)
    facts = {
        "numbers_from": info.numbers_from or source,
        "libraries": info.libraries,
        "folders": info.folders,
    }
    return publish(version.path.parent, evidence, formats, composer, models, facts)


def _latest(folder: Path, named: Version | None = None) -> Version:
    if not (path := latest_version(folder)):
        raise InputError(
            f'There is no version in "{folder}" to revise. Run "xaireport run" or "xaireport monitor" first, or '
            "name the folder of reports with --out."
        )
    if path.is_symlink():
        # The new version copies the evidence, and a received link could lead to any report on this machine.
        raise InputError(f'"{path}" is a link. Revise the report where it lies.')
    if named and named.path.resolve() != path.resolve():
        raise InputError(f'Only the latest version can be revised, and that is "{path}". Name that one.')
    return open_version(path)


def _prepared(version: Version, words: Words) -> tuple[Composer, Evidence]:
    require_same_numbers(version, words.spec)
    request, stored = Request(words.spec, words.confines, None, {}), version.evidence
    require_framework_files(request)
    composer = composer_for(request, stored.kind)
    origin = stored.find(Origin)
    audit = open_version(version.path.resolve().parents[2] / Path(origin.version).name).evidence if origin else None
    return composer, revised(stored, words, audit)


def _from_version(
    version: Version, keywords: dict[str, Any], trust_folders: Locations
) -> tuple[Composer, Evidence]:
    """Stored settings hold no folders, so the logo and the templates come from the version, unless named anew."""
    stored, sealed = version.evidence, sealed_composer(version)
    spec = parse_spec(stored.settings, version.name)
    kept = [key for key in _SEALED_FILES if key not in {*keywords, *keywords.get("report", {})}]
    names = spec.report.model_dump(include={*kept}, exclude_none=True)
    spec = spec.model_copy(update={"report": spec.report.model_copy(update=dict.fromkeys(_SEALED_FILES))})
    words = words_from(spec, stored, Path.cwd(), keywords, trust_folders, "revise()")
    composer, evidence = _prepared(version, replace(words, overrides=words.overrides or sealed.overrides))
    word_template = (sealed if "word_template" in kept else composer).word_template
    composer = sealed if "templates" in kept else composer
    composer.word_template = word_template
    look = evidence.look.model_copy(update={"logo": stored.look.logo} if "logo" in kept else {})
    settings = evidence.settings | {"report": evidence.settings["report"] | names}  # type: ignore[operator]
    return composer, evidence.model_copy(update={"look": look, "settings": settings})
