"""Reading the version folders."""

import json
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic_core import from_json

from xaireport.archive.manifest import MANIFEST, RESULTS, Manifest, digest
from xaireport.errors import InputError
from xaireport.evidence.document import Evidence, parse_stored
from xaireport.evidence.version_info import VersionInfo
from xaireport.text import read_bytes


def version_number(path: Path) -> int | None:
    """The number in a version folder's name."""
    match = re.fullmatch(r"v([0-9]{4,})", path.name)
    return int(match[1]) if match else None


def versions_in(folder: Path) -> dict[int, Path]:
    """The version folders by number, oldest first."""
    numbered = ((version_number(path), path) for path in folder.glob("v*") if path.is_dir())
    return dict(sorted((number, path) for number, path in numbered if number is not None))


def latest_version(folder: Path) -> Path | None:
    return next(reversed(versions_in(folder).values()), None)


def read_own(folder: Path, name: str) -> bytes:
    """Reads a version's file. Refuses links and names that leave `folder`, since a version may come from anyone."""
    path = (home := folder.resolve()) / name
    is_own = "\0" not in name and path.is_relative_to(home) and Path(os.path.realpath(path)) == path
    if not is_own or (path.exists() and not path.is_file()):
        raise InputError(f'{name} in "{folder}" is not a plain file of this version. Restore it from a backup.')
    return read_bytes(path)


@dataclass(frozen=True)
class Version:
    """A stored version. `digest` is the SHA-256 of its manifest, against which `read` checks every file."""

    path: Path
    manifest: Manifest
    digest: str

    @property
    def info(self) -> VersionInfo:
        return self.manifest.edition

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.manifest.id, self.manifest.period, self.info.label)))

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.from_json(self.read(RESULTS))

    def excerpt(self, kinds: Collection[str]) -> Evidence:
        """The evidence with only the results that are stored as one of `kinds`, which opens many times faster."""
        content = self.read(RESULTS)
        try:
            stored = from_json(content)
            stored["results"] = [each for each in stored["results"] if each["type"] in kinds]
        except (ValueError, KeyError, TypeError):
            return Evidence.from_json(content)
        return Evidence.from_json(json.dumps(stored).encode())

    def read(self, name: str) -> bytes:
        content = read_own(self.path, name)
        if digest(content) != self.manifest.files.get(name):
            raise InputError(
                f'{name} in "{self.path}" has changed since it was sealed. Restore it from a backup; '
                '"xaireport verify" lists all the damage.'
            )
        return content

    def model_file(self, name: str) -> Path | None:
        """The path of a stored model, after checking its digest; None if the model was not stored."""
        if (stored := self.manifest.stored_models.get(name)) is None:
            return None
        self.read(stored)
        return self.path / stored


def require_version(path: Path) -> None:
    """Refuses a path that is no version folder. A damaged version passes, so that it can be verified."""
    if not path.is_dir():
        raise InputError(f'"{path}" is not a folder. Name a version folder, such as reports/my-model/v0001.')
    if version_number(path.resolve()) is None and not any((path / name).exists() for name in (MANIFEST, RESULTS)):
        example = latest_version(path) or "reports/my-model/v0001"
        raise InputError(f'"{path}" is not a version folder. Name one, such as "{example}".')


def open_version(path: Path) -> Version:
    require_version(path)
    content = read_own(path, MANIFEST)
    return Version(path, parse_stored(Manifest, content, MANIFEST), digest(content))
