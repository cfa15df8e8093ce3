"""Loops compiled with Numba, and a way to run them on all cores with results that do not depend on how many."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import current_thread
from typing import Any, TypeVar

import numba

T = TypeVar("T")
R = TypeVar("R")

_WORKER = "xaireport-kernel"

# NumPy's error model drops the test before each division, which would keep loops from being vectorised.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Callable[..., R], **options: Any) -> Callable[..., R]:
    """The function as machine code that releases the GIL, compiled at its first call and cached on disk.

    Each combination of argument types, array layouts and read-only flags compiles anew. The cache notices
    changes to the function's own file only, so delete `__pycache__` after editing a kernel that another file calls.
    """
    try:
        return numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:
        # Neither the package's folder nor the home folder is writable.
        return numba.njit(**_OPTIONS, **options)(function)


def compiled_in_place(function: Callable[..., R]) -> Callable[..., R]:
    """`compiled`, for a function that makes no array and returns none.

    Numba then counts no references to arrays. Each count is an atomic operation, which in an inner loop costs more
    than the work, and which threads that share the array must take in turns.
    """
    return compiled(function, _nrt=False)


def chunks(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `count` items."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def on_threads(work: Callable[[T], R], parts: Iterable[T]) -> list[R]:
    """`work` done on each part, in parallel, with the results in the order of the parts.

    Results are the same bytes on any number of cores as long as the parts do not depend on that number.
    NUMBA_NUM_THREADS limits the threads.
    """
    parts = list(parts)
    threads = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    # A worker that waited for the pool's other workers could wait for ever.
    if len(parts) < 2 or threads < 2 or current_thread().name.startswith(_WORKER):
        return [work(part) for part in parts]
    return list(_pool(threads, os.getpid()).map(work, parts))


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child inherits its parent's pool, but not the threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix=_WORKER)
