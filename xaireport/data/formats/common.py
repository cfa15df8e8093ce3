"""What the readers share: refusing a damaged file, finding the header, and a file's digest."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from xaireport.data.parsing import folded
from xaireport.errors import InputError, raise_if_fatal

HEAD_ROWS = 200
"""The header is looked for among this many rows."""


@contextmanager
def refusing(path: Path, kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Turns an OSError, or one of `errors`, into a refusal of the file."""
    expected: tuple[type[Exception], ...] = (OSError, *errors)
    try:
        yield
    except expected as error:
        raise_if_fatal(error)
        raise InputError(f"{path.name} cannot be read as {kind}: {error}. Save or export it again.") from error


def header_row(head: Sequence[Sequence[Any]], names: Sequence[str]) -> tuple[int, int]:
    """The position of the first, fullest row that holds the most of the names, and how many it holds."""
    wanted = set(map(folded, names))
    scores = [(len(wanted & set(map(folded, row))), sum(cell != "" for cell in row) > 1) for row in head]
    best = max(scores, default=(0, False))
    return (scores.index(best) if scores else 0), best[0]


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
