"""Reading a folder of templates."""

from pathlib import Path

from xaireport.errors import InputError
from xaireport.limits import require_within
from xaireport.paths import Confines
from xaireport.render.environment import TEMPLATES

_MAX_BYTES = 20_000_000
_FOLDERS = {"sections": "**/*.html", "parts": "**/*.html", "monitoring": "*.html", "style": "*.css"}


def template_files(folder: Path | None, confines: Confines | None = None) -> dict[str, bytes]:
    """The templates and style sheets of a folder, by relative name. No template can include any other file.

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
    files, size = {}, 0
    for path in paths:
        content = files[path.relative_to(folder).as_posix()] = confines.read(path, "The template", _MAX_BYTES)
        size += len(content)
        require_within(
            size, _MAX_BYTES, f'The template folder "{folder.name}"', "bytes or more", "Use smaller images."
        )
    return files
