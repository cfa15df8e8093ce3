"""Garbage collection in the command and its helper processes, and handing freed memory back to the system."""

import ctypes
import gc
import sys


def collect_rarely() -> None:
    """Collects garbage less often: imports, figures and templates make millions of objects that last.

    It is never called in a user's own Python process.
    """
    gc.set_threshold(100_000, 20, 100)


def release_freed() -> None:
    """Hands back the memory of freed arrays, which the GNU C library keeps while anything beyond them is in use.

    Taking it again costs time, so this is for the ends of long phases.
    """
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))
