"""Rendering a stored version again, without its data or models."""

from collections.abc import Collection
from pathlib import Path

from xaireport.archive.manifest import templates_digest
from xaireport.archive.stored import open_version
from xaireport.archive.writing import refusing_disk_errors, require_writable, write_files
from xaireport.paths import Confines
from xaireport.render.composition import Composer
from xaireport.render.documents import documents
from xaireport.render.pictures import Pictures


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
    else:
        sealed = {name: version.read(name) for name in version.manifest.files if name.startswith("templates/")}
        composer = Composer(Pictures(), path / "templates" if sealed else None, Confines(path.absolute()))
        # Reading refuses a template that the manifest does not list.
        for name in composer.overrides:
            version.read(f"templates/{name}")
    version_info = version.info.model_copy(update={"templates_digest": templates_digest(composer.overrides)})
    files = documents(version.evidence, version_info, formats, composer)
    with refusing_disk_errors(to):
        write_files(to, files)
