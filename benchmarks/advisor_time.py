"""Seconds of the advisor's step and of one fit of the built-in LightGBM, as JSON. It runs on every release."""

import json
import time
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from planted import FEATURES, simulated
from public_tables import TABLES, Table

from xaireport.api import advice
from xaireport.models.trees.boosting import fit_lightgbm


def wide_table() -> Table:
    """A simulated portfolio with three planted terms, among 200 features."""
    frame = simulated("poisson", 50_000, 0)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(frame), 194))).add_prefix("n")
    return Table(
        "200 features", "poisson", lambda: frame.join(noise), "y", " ".join([*FEATURES, *noise]), {"weight": "w"}
    )


def seconds(table: Table) -> dict[str, tuple[float, float]]:
    """Wall and CPU seconds, without those that `improve_glm` takes to read the table and to fit the start."""
    (frame, settings), step, found = table.split(0), advice.improved, {}
    settings.pop("coordinates", None)

    def timed(name: str, work: Callable[[], Any]) -> Any:
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        found[f"{table.name}: {name}"] = time.perf_counter() - wall, time.process_time() - cpu
        return result

    def both(study: Any) -> Any:
        result = timed("the advisor", lambda: step(study))
        timed("LightGBM", lambda: fit_lightgbm(study.train, {}, 0))
        return result

    with patch.object(advice, "improved", both):
        advice.improve_glm(frame, **settings)
    return found


if __name__ == "__main__":
    # The first run loads libraries and compiles kernels.
    seconds(TABLES["Demo"])
    tables = [*map(TABLES.get, ("French motor", "Belgian motor", "Taiwan cards", "Demo")), wide_table()]
    print(json.dumps({name: each for table in tables for name, each in seconds(table).items()}))
