"""Comparing what lies in a version's folder with its manifest."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from xaireport.archive.manifest import MANIFEST, SIGNED, digest
from xaireport.archive.stored import Version, read_own
from xaireport.errors import InputError

_BROWSER_FILES = (".ds_store", "thumbs.db", "ehthumbs.db", "desktop.ini", ".directory")
_APPLE_DOUBLE = b"\x00\x05\x16\x07"


def file_problems(version: Version) -> tuple[list[str], list[str]]:
    """A sentence for each changed, missing or added file, and the names of a file browser's, which are ignored."""
    sealed = version.manifest.files
    folders = {parent.as_posix() for name in sealed for parent in PurePosixPath(name).parents}
    own = {*sealed, *folders, MANIFEST, SIGNED}
    present = dict(_entries(version.path, "", folders))
    is_intact = version.manifest.matches_checksum(read_own(version.path, MANIFEST))
    problems = [] if is_intact else [f"{MANIFEST} has changed."]
    ignored = []
    for name in sorted({*present, *sealed} - {MANIFEST}):
        entry = present.get(name)
        if entry is None:
            problems.append(f"{name} is missing.")
        elif name not in own and _is_left_by_a_browser(entry, name, own):
            ignored.append(name)
        elif name not in own:
            problems.append(f"{name} was added.")
        elif not entry.is_file(follow_symlinks=False):
            problems.append(f"{name} has changed: a link or something else stands in its place.")
        elif name != SIGNED and digest(read_own(version.path, name)) != sealed.get(name):
            problems.append(f"{name} has changed.")
    return problems, ignored


def _entries(folder: Path, prefix: str, known: Collection[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything in the folder and below, but for the `known` folders themselves. No link is followed."""
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise InputError(f'"{folder}" cannot be read: {error.strerror}. Check its permissions.') from error
    for entry in entries:
        name, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
        if is_folder:
            yield from _entries(Path(entry.path), f"{name}/", known)
        if not (is_folder and name in known):
            yield name, entry


def _is_left_by_a_browser(entry: os.DirEntry[str], name: str, own: Collection[str]) -> bool:
    """Finder's, Explorer's and Dolphin's own files, and the "._" twins in which macOS keeps a file's attributes."""
    if not entry.is_file(follow_symlinks=False):
        return False
    if not entry.name.startswith("._"):
        return entry.name.lower() in _BROWSER_FILES
    twin = entry.name.removeprefix("._")
    with Path(entry.path).open("rb") as file:
        is_twin = file.read(len(_APPLE_DOUBLE)) == _APPLE_DOUBLE
    return is_twin and (name.removesuffix(entry.name) + twin in own or twin.lower() in _BROWSER_FILES)
