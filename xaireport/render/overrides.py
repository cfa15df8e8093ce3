"""Reading a folder of templates."""

from pathlib import Path

from xaireport.errors import InputError, refuse_if_any
from xaireport.limits import require_within
from xaireport.paths import Confines
from xaireport.render.environment import TEMPLATES

_MAX_BYTES = 20_000_000
_FOLDERS = {
    "sections": "**/*.html",
    "parts": "**/*.html",
    "monitoring": "*.html",
    "style": "*.css",
    "outlines": "*.toml",
}


def template_files(folder: Path | None, confines: Confines | None = None) -> dict[str, bytes]:
    """The templates, outlines and style sheets of a folder, by relative name. A template can include no other.

    Links must stay within `confines`, by default the folder itself.
    """
    if folder is None:
        return {}
    folder = folder.absolute()
    confines = confines or Confines(folder)
    if not confines.locate(folder, "The template folder").is_dir():
        raise InputError(f'The template folder "{folder}" does not exist. Correct the path.')
    # Not every page in the folder: it may be the project's own, and hold pages that are no templates.
    frames = {path.name for path in TEMPLATES.glob("*.html")}
    paths = [path for path in folder.glob("*.html") if path.name in frames]
    for name, pattern in _FOLDERS.items():
        confines.locate(folder / name, "The template folder")
        # Hidden files are an editor's or a file browser's.
        paths += [path for path in (folder / name).glob(pattern) if not path.name.startswith(".")]
    outlines = [f"outlines/{path.name}" for path in (TEMPLATES / "outlines").glob("*.toml")]
    misplaced = [*folder.glob("outline*.toml"), *(path for path in paths if path.parent == folder / "outlines")]
    refuse_if_any(
        f'"{name}" in "{folder.name}" would not be read. Name an outline {" or ".join(sorted(outlines))}.'
        for name in (path.relative_to(folder).as_posix() for path in misplaced)
        if name not in outlines
    )
    files, size = {}, 0
    for path in paths:
        content = files[path.relative_to(folder).as_posix()] = confines.read(path, "The template", _MAX_BYTES)
        size += len(content)
        require_within(
            size, _MAX_BYTES, f'The template folder "{folder.name}"', "bytes or more", "Use smaller images."
        )
    return files
