"""A fresh Python process that runs functions for this one, within limits on time and memory.

It is started with `subprocess`. Unlike the pools of multiprocessing and joblib, that works in a daemonic worker and
in a script without a main guard, shares nothing with the user's own pools, and leaves no tracker process behind.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import IO, Any, Self, TypeVar, cast

import psutil

from xaireport.memory import collect_rarely

T = TypeVar("T")

_POLL_SECONDS = 0.02
_ORPHAN_SECONDS = 0.2
_CLOCK_PER_CPU_SECOND = 60
_AT_WORK = b"xaireport's helper is at work as process "


@dataclass(frozen=True)
class Allowance:
    """What one call may use: seconds of processor time, and bytes of memory on top of what the process holds."""

    seconds: float
    memory: int


class Stopped(Exception):
    """The call ended without an answer. The message says why, as in "took more than 5 seconds"."""


class Helper:
    """A child process that runs one call at a time. It ends with the `with` block, or if this process is killed.

    What it prints and logs is dropped, unless `speaks` is set. With `one_core` its libraries start no threads,
    which would only contend with those of this process.
    """

    def __init__(self, speaks: bool = False, one_core: bool = False) -> None:
        threaded = ("OPENBLAS", "OMP", "NUMBA") if one_core else ("OPENBLAS",)
        path = os.pathsep.join(str(Path(each).absolute()) for each in sys.path)
        # -P keeps the current folder, which may be someone else's, off the import path.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if speaks else subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": path, **{f"{name}_NUM_THREADS": "1" for name in threaded}},
        )
        self._calls, self._answers = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        self._reader = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()
        self._reader.shutdown()
        self._answers.close()
        with suppress(OSError):
            self._calls.close()

    def kill(self) -> None:
        """Ends the process now. A call that another thread is waiting for raises `Stopped`."""
        self._process.kill()
        self._process.wait()

    def call(self, allowance: Allowance | None, function: Callable[..., T], *arguments: object) -> T:
        """What the function returns or raises there. The imports that it needs do not count against `allowance`."""
        call = pickle.dumps((allowance and allowance.seconds, function, arguments))
        try:
            pickle.dump(call, self._calls)
            self._calls.flush()
            worker = self._worker()
            answer = self._reader.submit(pickle.load, self._answers)
            if allowance:
                self._watch(worker, answer, allowance)
            returned, value = answer.result()
        except BaseException as error:
            # What is left of this answer would block the next call, or be taken for its answer.
            self.kill()
            if isinstance(error, EOFError | OSError | pickle.UnpicklingError | psutil.Error):
                raise Stopped("ended the process that ran it, most likely for lack of memory") from error
            raise
        if not returned:
            raise value
        return value

    def _worker(self) -> psutil.Process:
        """The process that has taken the call. On Windows, the one that was started only launches it."""
        # Whatever Python printed as it started, such as a site's greeting, comes first.
        for line in self._answers:
            if _AT_WORK in line:
                return psutil.Process(int(line.partition(_AT_WORK)[2]))
        raise EOFError

    def _watch(self, worker: psutil.Process, answer: Future[Any], allowance: Allowance) -> None:
        """Waits for the answer. Raises `Stopped` if the process passes its allowance first."""
        seconds, memory = sum(worker.cpu_times()[:2]), worker.memory_info().rss
        while not wait([answer], _POLL_SECONDS).done:
            if sum(worker.cpu_times()[:2]) - seconds > allowance.seconds:
                excess = f"took more than {allowance.seconds:.0f} seconds"
            elif worker.memory_info().rss - memory > allowance.memory:
                excess = f"needed more than {allowance.memory / 1e9:.1f} GB of memory"
            else:
                continue
            raise Stopped(excess)


def _serve(calls: IO[bytes], answers: IO[bytes]) -> None:
    """Answers calls until their pipe closes."""
    while calls.peek(1):  # type: ignore[attr-defined]
        seconds, function, arguments = pickle.loads(pickle.load(calls))
        answers.write(b"%s%d\n" % (_AT_WORK, os.getpid()))
        answers.flush()
        if seconds:
            # Unlike `_end_with`, this timer works even inside C code that holds the GIL.
            faulthandler.dump_traceback_later(seconds * _CLOCK_PER_CPU_SECOND, exit=True)
        try:
            answer = pickle.dumps((True, function(*arguments)))
        except Exception as error:
            error.add_note(traceback.format_exc(limit=-20))
            answer = pickle.dumps((False, error))
        faulthandler.cancel_dump_traceback_later()
        answers.write(answer)
        answers.flush()


def _end_with(caller: int) -> None:
    """Ends this process once the caller is gone, even in the middle of a call."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(caller)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_ORPHAN_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    # Ctrl-C reaches the whole process group, and the caller decides what follows.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_rarely()
    with suppress(RuntimeError):
        Thread(target=_end_with, args=(int(sys.argv[1]),), daemon=True).start()
    # Whatever a library prints must not get among the answers.
    _pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    _serve(sys.stdin.buffer, _pipe)
