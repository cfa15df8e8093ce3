"""Processes that do parts of the work on the spare cores. They only save time: nothing depends on them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, Generic, TypeVar

from joblib import cpu_count

from xaireport.processes import Allowance, Helper, Stopped

T = TypeVar("T")

Run = Callable[..., Any]
"""Calls a function like `Helper.call`, in this process or in another."""

MAX_HELPERS = 4


def run_here(allowance: Allowance | None, function: Callable[..., Any], *arguments: object) -> Any:
    """A `Run` that calls the function in this process, without limits."""
    return function(*arguments)


class Errand(Generic[T]):
    """Work that is done once: by a helper, or else by whoever asks for its result, who then meets its errors."""

    def __init__(self, work: Callable[[Run], T]) -> None:
        self._work, self._turn = work, Lock()
        self._results: list[T] = []

    @property
    def is_done(self) -> bool:
        return bool(self._results)

    def attempt(self, run: Run, wait: bool = False) -> None:
        """Does the work unless that is done. If another thread is at it, waits only if `wait` is set."""
        if self._turn.acquire(blocking=wait):
            try:
                if not self._results:
                    self._results.append(self._work(run))
            finally:
                self._turn.release()

    def result(self, run: Run = run_here) -> T:
        self.attempt(run, wait=True)
        return self._results[0]


class Helpers:
    """While they are `at_work`, they take errands in the order offered. Each first calls `prepare`, if given."""

    def __init__(self, prepare: Callable[[], None] | None = None) -> None:
        self._prepare = prepare
        self._waiting: SimpleQueue[Errand[Any] | None] | None = None
        self._offered: list[Errand[Any]] = []
        self._most, self._ending = 0, ExitStack()

    def offer(self, errand: Errand[T]) -> Errand[T]:
        if self._waiting:
            self._offered = [*(each for each in self._offered if not each.is_done), errand]
            self._waiting.put(errand)
        return errand

    @contextmanager
    def at_work(self, most: int) -> Iterator[None]:
        """Within it, up to `most` processes work. They end with the outermost such block."""
        if self._waiting:
            yield
            return
        self._most = most
        try:
            self._start()
            yield
        finally:
            self._waiting, self._offered = None, []
            self._ending.close()

    def renew(self) -> None:
        """Replaces the processes that are at work by fresh ones, which take the errands that are not done."""
        if self._waiting:
            self._ending.close()
            self._start()
            for errand in self._offered:
                self._waiting.put(errand)

    def _start(self) -> None:
        waiting = self._waiting = SimpleQueue()
        # Where the system refuses another process or thread, the work only takes longer.
        with suppress(OSError, RuntimeError):
            for _ in range(min(self._most, MAX_HELPERS, cpu_count() - 1)):
                helper = self._ending.enter_context(Helper(one_core=True))
                thread = Thread(target=self._assist, args=(helper, waiting), daemon=True)
                thread.start()
                self._ending.callback(_dismiss, helper, thread, waiting)

    def _assist(self, helper: Helper, waiting: SimpleQueue[Errand[Any] | None]) -> None:
        """Passes errands to one helper until it meets None, which it puts back for the other threads."""
        with suppress(Exception):
            if self._prepare:
                helper.call(None, self._prepare)
            while errand := waiting.get():
                try:
                    errand.attempt(helper.call)
                except Stopped:
                    return
                except Exception:
                    # Whoever asks for the result meets the same error, and raises it where it can be reported.
                    continue
            waiting.put(None)


def _dismiss(helper: Helper, thread: Thread, waiting: SimpleQueue[Errand[Any] | None]) -> None:
    helper.kill()
    waiting.put(None)
    thread.join()
