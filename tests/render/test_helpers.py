"""Helpers can be replaced while they work."""

import os
import time

import psutil

from xaireport.render import helpers


def done_by_a_helper(errand):
    deadline = time.monotonic() + 60
    while not errand.is_done:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return errand.result()


def test_a_fresh_helper_takes_what_the_last_one_left(monkeypatch):
    monkeypatch.setattr(helpers, "cpu_count", lambda: 2)
    crew, naps = helpers.Helpers(time.time), [0, 600]

    def cut_short(run):
        run(None, time.sleep, naps.pop())
        return run(None, os.getpid)

    with crew.at_work(1):
        first, *rest = (
            crew.offer(helpers.Errand(work))
            for work in (lambda run: run(None, os.getpid), cut_short, lambda run: run(None, os.getpid))
        )
        old = done_by_a_helper(first)
        while len(naps) == 2:
            time.sleep(0.01)
        crew.renew()
        assert not psutil.pid_exists(old)
        [new] = set(map(done_by_a_helper, rest))
        assert new not in (old, os.getpid())
        assert first.result() == old
    assert not psutil.pid_exists(new)
