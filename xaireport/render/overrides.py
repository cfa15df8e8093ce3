"""Reading a folder of templates, and the firm's Word template."""

from pathlib import Path
from typing import NamedTuple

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


WORD_TEMPLATE = "word-template"
"""The stem of its name among a version's templates."""


class WordTemplate(NamedTuple):
    """The firm's .docx or .dotx, under the name that a version stores it by."""

    name: str
    content: bytes


def read_word_template(path: str, confines: Confines) -> WordTemplate:
    """Raises InputError for a file that no report could be written into."""
    from xaireport.render.word.document import require_usable

    suffix = Path(path).suffix.lower()
    if suffix not in (".docx", ".dotx"):
        raise InputError(
            f'The Word template "{path}" is no .docx or .dotx file. Save it from Word as one of these.'
        )
    content = confines.read(path, "The Word template", _MAX_BYTES)
    require_usable(content, path)
    return WordTemplate(WORD_TEMPLATE + suffix, content)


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
