"""Garbage collection in the command and its helper processes. A user's own Python process is left as it is."""

import gc


def collect_rarely() -> None:
    """Collects garbage less often: imports, figures and templates make millions of objects that last."""
    gc.set_threshold(100_000, 20, 100)
