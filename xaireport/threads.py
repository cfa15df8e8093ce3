"""Keeps numerical libraries to one thread, so that their sums add up in one order on any number of cores."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_turn, _restoring = Lock(), ExitStack()
_blocks = 0


def loaded_libraries() -> ThreadpoolController:
    """The libraries with threads. Finding them takes milliseconds, and more come only with more modules."""
    return _found(len(sys.modules))


@lru_cache(1)
def _found(modules: int) -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def single_threaded(libraries: ThreadpoolController, openmp: bool = True) -> Iterator[None]:
    """Within it, the BLAS among these libraries has one thread, and so has OpenMP unless `openmp` is false.

    OpenMP's limit is this thread's own. That of BLAS is the process's, so it lasts until the last block ends.
    """
    global _blocks
    blas = libraries.select(user_api="blas")
    with _turn:
        if any(each["num_threads"] != 1 for each in blas.info()):
            _restoring.enter_context(blas.limit(limits=1))
        _blocks += 1
    try:
        with libraries.select(user_api="openmp").limit(limits=1 if openmp else None):
            yield
    finally:
        with _turn:
            _blocks -= 1
            if not _blocks:
                _restoring.close()
