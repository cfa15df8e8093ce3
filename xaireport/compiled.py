"""Loops compiled with Numba, and a way to run them on all cores with results that do not depend on how many."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

import numba

T = TypeVar("T")
R = TypeVar("R")

_ON_THREADS = ContextVar("on_threads", default=False)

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
    # Work that is already on the threads would find none free.
    if len(parts) < 2 or threads < 2 or _ON_THREADS.get():
        return [work(part) for part in parts]
    waiting, results, errors = iter(enumerate(parts)), {}, {}

    def take_parts() -> None:
        _ON_THREADS.set(True)
        for index, part in waiting:
            try:
                results[index] = work(part)
            except BaseException as error:
                errors[index] = error
            if errors:
                return

    # The caller works too, so that a short job need not wait for another thread to wake.
    pool = _pool(threads - 1, os.getpid())
    helpers = [pool.submit(copy_context().run, take_parts) for _ in range(min(threads, len(parts)) - 1)]
    copy_context().run(take_parts)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(parts))]


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child inherits its parent's pool, but not the threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="xaireport-kernel")
