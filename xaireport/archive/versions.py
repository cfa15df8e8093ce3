"""Publishing a report's next version, and rendering a stored one again without its data or models.

A version appears whole or not at all, and never replaces another.
"""

import json
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from xaireport.archive import manifest
from xaireport.archive.changes import changes_between
from xaireport.archive.manifest import MANIFEST, RESULTS, Manifest, digest
from xaireport.archive.related import related_reports
from xaireport.archive.stored import Version, open_version, versions_in
from xaireport.archive.writing import locked_scratch, refusing_disk_errors, require_writable, write_files
from xaireport.errors import InputError, raise_if_fatal
from xaireport.evidence.document import Evidence
from xaireport.evidence.impact import VersionImpact
from xaireport.evidence.register import followed_into
from xaireport.evidence.version_info import Previous, VersionInfo
from xaireport.paths import Confines
from xaireport.render.composition import Composer
from xaireport.render.documents import documents
from xaireport.render.overrides import WORD_TEMPLATE, WordTemplate, read_word_template
from xaireport.render.pictures import Pictures

if TYPE_CHECKING:
    from xaireport.models.base import StoredModel

ARCHIVE_JOB = "publishing"

ImpactOf = Callable[[Version], VersionImpact | None]


def draft_version_info(
    evidence: Evidence, overrides: Mapping[str, bytes] | None = None, results: bytes | None = None
) -> VersionInfo:
    """What a document prints about a version that has not been saved. `results` is the evidence as JSON."""
    return VersionInfo(
        created=manifest.now(),
        evidence_digest=digest(results or evidence.to_json()),
        settings_digest=digest(json.dumps(evidence.settings, sort_keys=True).encode()),
        templates_digest=manifest.templates_digest(overrides or {}),
        libraries=manifest.libraries(),
    )


def publish(
    folder: Path,
    evidence: Evidence,
    formats: Collection[str],
    composer: Composer,
    models: Mapping[str, "StoredModel"],
    facts: Mapping[str, object] | None = None,
    impact_of: ImpactOf | None = None,
) -> Path:
    """Writes the next version inside `folder`, and returns its path. Simultaneous runs wait for each other.

    `facts` are further fields of its `VersionInfo`. `impact_of` compares the subject with the previous version's.
    """
    require_writable(folder)
    composer.reread()
    model_files = {
        name: f"models/{position}-{re.sub(r'[^A-Za-z0-9_-]+', '_', name)[:40]}.{model.suffix.lstrip('.')}"
        for position, (name, model) in enumerate(models.items(), 1)
    }
    files = {
        RESULTS: evidence.to_json(),
        **{model_files[name]: model.content for name, model in models.items()},
        **{f"templates/{name}": text for name, text in composer.stored_templates.items()},
    }
    # The documents print their number and the changes, so they too are made under the lock.
    with locked_scratch(folder, ARCHIVE_JOB) as scratch:
        draft = draft_version_info(evidence, composer.stored_templates, files[RESULTS]).model_copy(update=facts)
        version_info = _next_version_info(folder, evidence, draft, impact_of)
        related = related_reports(evidence, folder, folder / version_info.label)
        files |= documents(evidence, version_info, formats, composer, related, files[RESULTS], with_tables=True)
        shown = composer.pictures.shown if "report.html" in files else {}
        figures = {key: digest(shown[key].png) for key in sorted(shown)}
        files[MANIFEST] = Manifest.of(evidence, version_info, files, model_files, figures).to_json()
        with refusing_disk_errors(folder):
            write_files(scratch / version_info.label, files)
            return (scratch / version_info.label).rename(folder / version_info.label)


def _next_version_info(
    folder: Path, evidence: Evidence, draft: VersionInfo, impact_of: ImpactOf | None
) -> VersionInfo:
    """The draft with the next number, the previous version's digest, and what has happened since."""
    earlier = versions_in(folder)
    number = max(earlier, default=0)
    previous = Previous(version=number, digest=None) if earlier else None
    old_info = old_evidence = None
    try:
        if earlier:
            old = open_version(earlier[number])
            previous = Previous(version=number, digest=old.digest, created=old.info.created)
            # The changes quote the earlier version, and a link could lead to any report on this machine.
            if not earlier[number].is_symlink():
                old_info = old.info
                old_evidence = old.evidence
                changes = changes_between(old_evidence, old_info, evidence, draft)
                previous = previous.model_copy(update={"changes": changes, "impact": impact_of and impact_of(old)})
    except InputError as error:
        # Damage to an earlier version must not stop new work. The document says that it could not compare.
        raise_if_fatal(error)
    info = draft.model_copy(update={"version": number + 1, "previous": previous})
    return info.model_copy(update={"followed": followed_into(info, evidence, old_info, old_evidence)})


def stored_word_template(version: Version) -> WordTemplate | None:
    """The Word template that was sealed into the version, if any. Raises InputError if it cannot be used."""
    for name in version.manifest.files:
        if name.startswith(f"templates/{WORD_TEMPLATE}."):
            version.read(name)
            return read_word_template(name, Confines(version.path.absolute()))
    return None


def sealed_composer(version: Version) -> Composer:
    """The composer with the templates that the version holds."""
    path = version.path
    sealed = {name: version.read(name) for name in version.manifest.files if name.startswith("templates/")}
    composer = Composer(Pictures(), path / "templates" if sealed else None, Confines(path.absolute()))
    # Reading refuses a template that the manifest does not list.
    for name in composer.overrides:
        version.read(f"templates/{name}")
    composer.word_template = stored_word_template(version)
    return composer


def render_version(
    path: Path, to: Path, formats: Collection[str], templates: Path | None = None, trusted: Collection[Path] = ()
) -> None:
    """Writes the documents into `to`. Without `templates`, the version's own overrides apply, if it has any.

    Links in `templates` may lead into the `trusted` folders.
    """
    version = open_version(path)
    require_writable(to)
    if templates:
        composer = Composer(Pictures(), templates, Confines(templates.absolute()).trusting(trusted))
        composer.word_template = stored_word_template(version)
    else:
        composer = sealed_composer(version)
    version_info = version.info.model_copy(
        update={"templates_digest": manifest.templates_digest(composer.stored_templates)}
    )
    related = related_reports(version.evidence, path.resolve().parent, to)
    files = documents(version.evidence, version_info, formats, composer, related)
    with refusing_disk_errors(to):
        write_files(to, files)
