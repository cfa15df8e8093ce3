"""Checking a version: its files against the manifest, its place in the chain, and its signatures."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from xaireport.archive.independence import conflicts
from xaireport.archive.manifest import MANIFEST, PDF, SIGNED, digest
from xaireport.archive.stored import Version, open_version, read_own, require_version, version_number, versions_in
from xaireport.archive.versions import ARCHIVE_JOB
from xaireport.errors import InputError, listing, raise_if_fatal
from xaireport.evidence.governance import require_role
from xaireport.evidence.version_info import version_label
from xaireport.text import read_bytes

if TYPE_CHECKING:
    from xaireport.archive.signatures import Signature

_BROWSER_FILES = (".ds_store", "thumbs.db", "ehthumbs.db", "desktop.ini", ".directory")
_OFFICE_LOCK = re.compile(r"~\$(report\.docx|tables\.xlsx)|\.~lock\.(report\.docx|tables\.xlsx)#")
_MAX_LOCK_BYTES = 1000
_APPLE_DOUBLE = b"\x00\x05\x16\x07"
_MIN_DIGEST = 12
_CLOCKS_DIFFER = timedelta(hours=1)

_UNSIGNED = (
    "This version is unsigned. Its seal shows that the files match the manifest, so it reveals damage and careless "
    "edits. It does not show who made them or when: anyone who can write to the folder could change a file and "
    "compute the manifest again. A signature, or the digest kept elsewhere and given to --expect, rules that out."
)
_UNTRUSTED = (
    "An intact signature shows that nothing changed since it was made. It does not show who made it, since anyone "
    "can make a key in any name. Give the signers' or their issuer's certificates with --trust."
)
_OFFLINE = (
    "Times are the signers' own clocks, and revocation is not checked. A signature that was removed shows only "
    "through --require."
)


@dataclass
class Verification:
    """The result of checking a version. It passes if `problems` is empty; `notes` say what that does not prove.

    `conflicts` are the problems of independence among the signers. They are looked for only if all else is intact.
    """

    version: Version | None = None
    signatures: list["Signature"] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    @property
    def damaged(self) -> bool:
        """Whether there is a problem other than who signed."""
        return self.problems != self.conflicts

    @property
    def rejections(self) -> list["Signature"]:
        return [each for each in self.signatures if each.decision == "reject"]


def verify(
    path: Path, trust: Sequence[Path] = (), require: Sequence[str] = (), expect: str | None = None
) -> Verification:
    """Checks a version's files, chain and signatures.

    `trust` names certificate files that must vouch for every signer. `require` names roles that must have signed,
    and makes any rejection a problem. `expect` is the manifest's digest, or its start.
    """
    for role in require:
        require_role(role)
    if expect is not None:
        expect = expect.strip().lower().removeprefix("sha256:")
        if not re.fullmatch(f"[0-9a-f]{{{_MIN_DIGEST},64}}", expect):
            raise InputError(
                f"--expect takes the SHA-256 of {MANIFEST}, or at least its first {_MIN_DIGEST} digits."
            )
    found = inspect_version(path, trust)
    if found.version is None:
        return found
    if expect and not found.version.digest.startswith(expect):
        found.problems.append(f"{MANIFEST} has the digest {found.version.digest}, and {expect} was expected.")
    _check_chain(found, found.version)
    found.problems += [
        f"A signature of the {role} is required, and there is no valid one in {SIGNED}."
        for role in dict.fromkeys(require)
        if role not in {each.role for each in found.signatures}
    ]
    for each in found.rejections:
        rejected = f'The {each.role} "{each.signer}" rejected this version, and no other signature outweighs that.'
        (found.problems if require else found.notes).append(rejected)
    found.problems += [
        f'The {each.role}\'s signature is intact, but "{each.signer}" is not trusted by the certificates given: '
        f"{each.distrust}."
        for each in found.signatures
        if trust and not each.trusted
    ]
    found.notes += [
        f"The {each.role}'s signature is dated before the version was made, so one of the two clocks was wrong."
        for each in found.signatures
        if each.time < found.version.info.created - _CLOCKS_DIFFER
    ]
    if found.signatures:
        found.notes += [_OFFLINE] if trust else [_UNTRUSTED, _OFFLINE]
    elif not (path / SIGNED).exists():
        found.notes.append(_UNSIGNED)
    return found


def inspect_version(path: Path, trust: Sequence[Path] = (), brief: bool = False) -> Verification:
    """The checks that need nothing outside the folder: its files, its name and its signatures.

    `brief` is that of `read_signatures`.
    """
    found = inspect_files(path)
    if found.version and (trust or (found.version.path / SIGNED).is_file()):
        _check_signatures(found, found.version, trust, brief)
    return found


def inspect_files(path: Path) -> Verification:
    """Checks a version's files and name, but not its signatures."""
    require_version(path)
    path = path.resolve()
    if not (path / MANIFEST).is_file():
        return Verification(problems=[f"{MANIFEST} is missing, so no file can be checked."])
    try:
        version = open_version(path)
    except InputError as error:
        raise_if_fatal(error)
        return Verification(problems=list(error.problems))
    problems, ignored = _file_problems(version)
    found = Verification(version, problems=problems)
    if ignored:
        found.notes.append(
            f"A file browser or an office program left {listing(ignored)}. Such files are no part of the version."
        )
    if version_number(path) not in (None, version.info.version):
        found.problems.append(f"The folder {path.name} holds {version.info.label}: it was renamed or swapped.")
    return found


def _check_signatures(found: Verification, version: Version, trust: Sequence[Path], brief: bool) -> None:
    # pyHanko is slow to import, and most versions are unsigned.
    from xaireport.archive.keys import read_certificates
    from xaireport.archive.signatures import read_signatures

    trusted = [certificate for file in trust for certificate in read_certificates(file)]
    if not (version.path / SIGNED).is_file():
        return
    try:
        signed, original = read_own(version.path, SIGNED), read_own(version.path, PDF)
    except InputError:
        found.problems.append(f"{SIGNED} cannot be checked unless it and {PDF} are plain files.")
        return
    found.signatures, problems = read_signatures(signed, original, version.digest, trusted, brief)
    found.problems += problems
    if not found.problems:
        found.conflicts = conflicts(found.signatures, version.excerpt(["card"]))
        found.problems += found.conflicts


def _check_chain(found: Verification, version: Version) -> None:
    """Follows the digests of the manifests back to the first version, and from the next version to this one."""
    folder, number = version.path.parent, version.info.version or 0
    siblings = versions_in(folder)
    is_in_its_archive = version_number(version.path) is not None and (
        len(siblings) > 1
        or folder.name == (version.manifest.period or version.manifest.id)
        or (folder / f".{ARCHIVE_JOB}.lock").exists()
    )
    if not is_in_its_archive:
        if version.info.previous:
            found.notes.append("The chain was not checked: this is a copy, without the versions before it.")
        return
    if latest := max((each for each in siblings if each > number), default=None):
        found.notes.append(f"{version_label(latest)} is newer than this version.")
    if number + 1 in siblings:
        following = _open_or_none(siblings[number + 1])
        link = following and following.info.previous
        if link and link.digest != version.digest:
            found.problems.append(
                f"Broken chain: {siblings[number + 1].name} does not follow from this {MANIFEST} of "
                f"{version.path.name}. One of the two was replaced."
            )
    while link := version.info.previous:
        earlier = _open_or_none(folder / link.label)
        if earlier is None or earlier.digest != link.digest:
            fate = "is missing or unreadable" if earlier is None else "is not the one that it was made after"
            found.problems.append(
                f"Broken chain: {version.info.label} follows {link.label}, whose {MANIFEST} {fate}."
            )
            return
        version = earlier


def _open_or_none(path: Path) -> Version | None:
    try:
        return open_version(path)
    except InputError:
        return None


def _file_problems(version: Version) -> tuple[list[str], list[str]]:
    """A sentence for each changed, missing or added file, and the names of a file browser's, which are ignored."""
    sealed = version.manifest.files
    folders = {name[:end] for name in sealed for end, character in enumerate(name) if character == "/"}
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
        elif name != SIGNED and digest(read_bytes(Path(entry.path))) != sealed.get(name):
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
    """Finder's, Explorer's and Dolphin's own files, and the "._" twins in which macOS keeps a file's attributes.

    The small file by which an office program marks a document as open counts as one too.
    """
    if not entry.is_file(follow_symlinks=False):
        return False
    if lock := _OFFICE_LOCK.fullmatch(name):
        return (lock[1] or lock[2]) in own and entry.stat().st_size <= _MAX_LOCK_BYTES
    if not entry.name.startswith("._"):
        return entry.name.lower() in _BROWSER_FILES
    twin = entry.name.removeprefix("._")
    with Path(entry.path).open("rb") as file:
        is_twin = file.read(len(_APPLE_DOUBLE)) == _APPLE_DOUBLE
    return is_twin and (name.removesuffix(entry.name) + twin in own or twin.lower() in _BROWSER_FILES)
