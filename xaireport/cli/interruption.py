"""Ctrl-C ends a command with status 130, also where a library swallows the exception or turns it into another."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from xaireport.errors import ExitStatus

_pressed = threading.Event()


def stop_if_interrupted() -> None:
    """Raises KeyboardInterrupt if Ctrl-C was pressed, even if something caught the first one."""
    if _pressed.is_set():
        raise KeyboardInterrupt


def _interrupt(number: int, frame: object) -> None:
    _pressed.set()
    raise KeyboardInterrupt


@contextmanager
def ending_on_interrupt() -> Iterator[None]:
    """Records each Ctrl-C, and then exits with status 130 however the code inside ends."""
    # A job that was started in the background ignores Ctrl-C, and only the main thread may handle signals.
    handles = (
        signal.getsignal(signal.SIGINT) is signal.default_int_handler
        and threading.current_thread() is threading.main_thread()
    )
    report_ignored = sys.unraisablehook
    try:
        try:
            if handles:
                signal.signal(signal.SIGINT, _interrupt)
            # Python ignores an exception in a finaliser or a callback from C, and would print it.
            sys.unraisablehook = lambda ignored: None if _pressed.is_set() else report_ignored(ignored)
            yield
        finally:
            stop_if_interrupted()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        # If Ctrl-C met code that was run from a string, as a dataclass's is, Python would end by the signal and
        # not by our status. Running another string clears that state.
        exec("pass")
        sys.exit(ExitStatus.INTERRUPTED)
    finally:
        _pressed.clear()
        sys.unraisablehook = report_ignored
        if handles and signal.getsignal(signal.SIGINT) is _interrupt:
            signal.signal(signal.SIGINT, signal.default_int_handler)
