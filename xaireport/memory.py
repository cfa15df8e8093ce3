"""Garbage collection in the command and its helper processes, and handing freed memory back to the system."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS = 100_000


def collect_rarely() -> None:
    """Collects garbage less often: imports, figures and templates make millions of objects that last.

    It is never called in a user's own Python process.
    """
    _set_thresholds()
    if _set_thresholds not in gc.callbacks:
        gc.callbacks.append(_set_thresholds)


def _set_thresholds(*_: object) -> None:
    gc.set_threshold(_NEW_OBJECTS, 20, 100)


@contextmanager
def collection_paused() -> Iterator[None]:
    """For work whose millions of objects live to its end, so that a collection would find little.

    After `collect_rarely`, they are only collected once more work follows, and not as the command ends.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if _set_thresholds in gc.callbacks:
            gc.set_threshold(gc.get_count()[0] + _NEW_OBJECTS)
        if was_enabled:
            gc.enable()


def release_freed() -> None:
    """Hands back the memory of freed arrays, which the GNU C library keeps while anything beyond them is in use.

    Taking it again costs time, so this is for the ends of long phases.
    """
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))
