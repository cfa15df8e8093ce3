"""Keeps a settings file or a stored version, which may be someone else's, from reading outside its folder.

Whatever they pull into a document, such as a logo or a template, is opened through `Confines`.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from xaireport.errors import InputError
from xaireport.limits import require_within
from xaireport.text import read_bytes


@dataclass(frozen=True)
class Confines:
    """Relative paths start from `folder`, and may lead into it or into one of `trusted`.

    Only the user adds to `trusted`, on the command line or in Python. No settings file can.
    """

    folder: Path
    trusted: tuple[Path, ...] = ()

    def trusting(self, places: Iterable[str | os.PathLike[str]]) -> "Confines":
        """A copy that also allows paths into these folders."""
        return Confines(self.folder, (*self.trusted, *(Path(each).absolute() for each in places)))

    def locate(self, path: str | Path, what: str) -> Path:
        """Where `path` leads once every link is followed. `what` names it in a refusal, as in "The logo"."""
        if "\0" in str(path):
            raise InputError(f"{what} has a null character in its path. Correct the path.")
        target = Path(os.path.realpath(self.folder / path))
        if not any(target.is_relative_to(os.path.realpath(each)) for each in (self.folder, *self.trusted)):
            raise InputError(
                f'{what} "{path}" leads to "{target}", outside "{self.folder}". Copy it into that folder or, if '
                "you mean it to go into the report, name its folder with --trust-folder (in Python, trust_folders)."
            )
        return target

    def file(self, path: str | Path, what: str, max_bytes: int) -> Path:
        """As `locate`, for a plain file of at most `max_bytes`. A link to a file with another suffix is refused."""
        target = self.locate(path, what)
        if not os.path.isfile(target):  # noqa: PTH113  (pathlib raises for a name that is too long)
            raise InputError(f'{what} "{path}" cannot be read: there is no such file. Check the path.')
        if target.suffix.lower() != Path(path).suffix.lower():
            raise InputError(
                f'{what} "{path}" is a link to "{target.name}", another kind of file. Remove the link.'
            )
        require_within(target.stat().st_size, max_bytes, f'{what} "{path}"', "bytes", "Use a smaller file.")
        return target

    def read(self, path: str | Path, what: str, max_bytes: int) -> bytes:
        return read_bytes(self.file(path, what, max_bytes))
