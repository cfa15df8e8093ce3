"""The errors for refused input and for analyses that do not apply, and helpers that word their messages."""

import logging
import os
import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from enum import IntEnum

# How Python, the system's loader and the libraries written in C, C++ or Rust word a lack of memory.
_NO_MEMORY = re.compile(
    r"MemoryError|bad[_ ]alloc|out of memory|(cannot|unable to|failed to|could not) allocate"
    r"|alloc of size \d+ failed|allocation (failed|error)|failed to map segment|cannot map zero-fill"
    r"|can't start new thread|failed to launch worker thread|paging file is too small",
    re.IGNORECASE,
)


class ExitStatus(IntEnum):
    """How a command ends."""

    DONE = 0
    NEGATIVE = 1
    REFUSED = 2
    FAULT = 3
    INTERRUPTED = 130


class InputError(ValueError):
    """The input is refused. It is a `ValueError`, and ends a command with status 2.

    Parameters
    ----------
    *problems : str
        One message for each problem, with its cause, place and remedy. The attribute `problems` keeps them.
    """

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class NotRun(Exception):
    """An analysis does not apply to this model or these rows. The message is one sentence that says why.

    An audit prints that sentence and goes on. A check of your own may raise it too.
    """


class TooLittleData(NotRun):
    """An analysis applies, but these rows are too few for it."""


def refuse_if_any(problems: Iterable[str]) -> None:
    """Raises one InputError with all the problems, unless there are none."""
    if found := tuple(problems):
        raise InputError(*found)


@contextmanager
def collecting(problems: list[str], prefix: str = "") -> Iterator[None]:
    """Adds the problems of an InputError to the list, each after `prefix`, and lets the work go on."""
    try:
        yield
    except InputError as error:
        problems += [prefix + problem for problem in error.problems]


def raise_if_fatal(error: BaseException) -> None:
    """Raises KeyboardInterrupt or MemoryError if `error` is one, was caused by one, or reports one.

    Libraries wrap both in errors of their own. Call this first wherever a broad `except` lets the work go on.
    """
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in seen:
        if isinstance(cause, KeyboardInterrupt | MemoryError):
            raise cause
        # Our own messages and failed look-ups quote the user's names, which can hold any words.
        text = "" if isinstance(cause, InputError | NotRun | LookupError) else str(cause)
        if "KeyboardInterrupt" in text:
            raise KeyboardInterrupt from None
        if _NO_MEMORY.search(text):
            raise MemoryError(text) from cause
        seen.append(cause)
        cause = cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__)


def log_fault(error: Exception, what: str) -> None:
    """Logs an unexpected error that the audit outlives. With XAIREPORT_DEBUG set, it is raised instead."""
    if os.environ.get("XAIREPORT_DEBUG"):
        raise error
    logging.getLogger(__name__).error("%s stopped on a fault, and is marked as not run.", what, exc_info=error)


@contextmanager
def unwrapping_fatal_errors() -> Iterator[None]:
    """Within it, Ctrl-C and a lack of memory keep their own types. It also serves as a decorator."""
    try:
        yield
    except Exception as error:
        raise_if_fatal(error)
        raise


def ending(error: Exception) -> tuple[ExitStatus, str]:
    """The status and the message with which `error` ends a command."""
    try:
        raise_if_fatal(error)
    except MemoryError:
        return ExitStatus.REFUSED, (
            "xaireport ran out of memory. Close other programs, use a machine or a limit with more memory, or "
            "bring fewer rows, features or models."
        )
    if isinstance(error, InputError):
        return ExitStatus.REFUSED, str(error)
    lines = "".join(traceback.format_exception(error))
    return ExitStatus.FAULT, f"{lines}This is a fault in xaireport. Please report it with the lines above."


def listing(items: Iterable[object], limit: int = 8) -> str:
    """The first items in quotes, and how many more there are."""
    quoted = [f'"{item}"' for item in items]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists the known ones."""
    by_folded = {str(item).casefold(): item for item in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f'Did you mean "{by_folded[nearest[0]]}"?'
    return f"Choose from {listing(by_folded.values(), 12)}." if by_folded else "There are none."
