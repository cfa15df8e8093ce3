"""Input past a stated limit is refused quickly, in a process with 60 seconds and 3 GB for all cases together."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("resource")


def test_each_limit_is_refused_quickly_under_a_cap(tmp_path):
    from tests.whole.past_limits import CASES

    program = [sys.executable, "-m", "tests.whole.past_limits", tmp_path]
    done = subprocess.run(program, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-500:] + done.stderr[-2000:]
    outcomes = {name: (message, seconds) for name, message, seconds in map(json.loads, done.stdout.splitlines())}
    assert list(outcomes) == list(CASES)
    assert not {name: message for name, (message, _) in outcomes.items() if CASES[name][0] not in message}
    # In processor seconds. A template runs in a new process, which may use 5 before it is stopped.
    assert not {name: took for name, (_, took) in outcomes.items() if took > (12 if "template" in name else 5)}
