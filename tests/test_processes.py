"""A helper process never hangs its caller, answers another call, or outlives its caller."""

import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from xaireport.processes import Helper, Stopped

ROOT = Path(__file__).parents[1]


class Unreadable:
    def __reduce__(self):
        return int, ("no number",)


def long_unreadable_answer():
    return [Unreadable(), bytes(10**6), bytes(10**6)]


def test_after_an_answer_that_was_read_in_part_no_call_is_answered():
    with Helper() as helper:
        with pytest.raises(ValueError, match="no number"):
            helper.call(None, long_unreadable_answer)
        with pytest.raises(Stopped):
            helper.call(None, len, bytes(10**6))


def test_a_greeting_that_python_prints_as_it_starts_is_no_answer(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('Corporate Python\\nWelcome', end='', flush=True)")
    monkeypatch.syspath_prepend(tmp_path)
    with Helper() as helper:
        assert helper.call(None, divmod, 7, 2) == (3, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="tells a zombie from a live process")
def test_a_busy_helper_ends_when_its_caller_is_killed():
    work = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"
    program = f"from xaireport.processes import Helper; Helper(speaks=True).call(None, exec, {work!r})"
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, stderr=subprocess.PIPE) as caller:
        assert int(caller.stderr.readline()) in [each.pid for each in psutil.Process(caller.pid).children()]
        caller.kill()
        start = time.monotonic()
        # The pipe closes with the last process that holds it.
        assert caller.stderr.read() == b""
    assert time.monotonic() - start < 30
