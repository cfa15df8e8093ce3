"""Writing that survives a crash: one process at a time fills a hidden folder, which is then renamed."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from xaireport.archive.manifest import MANIFEST, RESULTS
from xaireport.errors import InputError


@contextmanager
def refusing_disk_errors(folder: Path) -> Iterator[None]:
    """Turns an OSError into an InputError that names the folder."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f'"{folder}" cannot be written: {error.strerror}. Free some space or choose a folder that you may '
            "write to, and run again."
        ) from error


def require_writable(folder: Path) -> None:
    """Refuses a folder that cannot take the output, before any work is done for it. It creates nothing."""
    with refusing_disk_errors(folder):
        resolved = Path(os.path.realpath(folder))
        if any((each / MANIFEST).exists() and (each / RESULTS).exists() for each in (resolved, *resolved.parents)):
            raise InputError(f'"{folder}" lies in a sealed version, which is never changed. Choose another folder.')
        nearest = next(each for each in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(each))
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
            probe.write(b"\0")


@contextmanager
def locked_scratch(folder: Path, job: str) -> Iterator[Path]:
    """An empty hidden folder inside `folder`, held by one process at a time and removed afterwards.

    The system frees the lock of a process that dies, and the next holder clears what it left.
    """
    scratch, lock = folder / f".{job}", FileLock(folder / f".{job}.lock", mode=0o666)
    with refusing_disk_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    try:
        with refusing_disk_errors(folder):
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Writes the files and flushes them to disk, so that a power cut after the rename leaves none of them empty."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
