"""One trial: draw a table, fit a model on it, hand both to an audit, and compare the predictions."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tests.own_predictions.authors import AUTHORS, FUNCTIONS
from tests.own_predictions.columns import CATEGORIES, KINDS, NUMBERS, TEXTS, TIMES, column
from xaireport import InputError
from xaireport.paths import Confines
from xaireport.pipeline.prepare import prepare
from xaireport.pipeline.study import Request
from xaireport.spec.audit import parse_spec

ROWS = 150
SOURCES = ("DataFrame", "Parquet", "CSV")


@dataclass(frozen=True)
class Trial:
    """`outcome` is "equal", "refused" or "wrong"."""

    author: str
    source: str
    kinds: tuple[str, ...]
    outcome: str
    detail: str = ""


def trial(author, source, seed, folder, kinds=None):
    """Tables are drawn until the file can hold one and the library takes it. None if `kinds` are not taken."""
    rng = np.random.default_rng(seed)
    for _ in range(1 if kinds else 200):
        drawn = kinds or [_kind(rng) for _ in range(rng.integers(1, 4))]
        table, y = _table(drawn, rng)
        try:
            with warnings.catch_warnings(action="ignore"):
                path, seen = _saved(table.assign(y=y), source, folder)
                # A function records nothing, so its author's table is the file as pandas reads it.
                own_table = seen[list(table)] if author in FUNCTIONS or source == "CSV" else table
                model, own = AUTHORS[author](own_table, y)
                own = np.asarray(own, dtype=np.float64)
        except Exception:
            continue
        if own.shape == (ROWS,) and np.isfinite(own).all():
            named = tuple(f"{kind}{' with gaps' * gaps}" for kind, gaps in drawn)
            return Trial(author, source, named, *_compared(model, own, table.assign(y=y), path))
    return None


def _kind(rng):
    group = list((NUMBERS, TEXTS, CATEGORIES, TIMES)[rng.integers(4)])
    return group[rng.integers(len(group))], bool(rng.integers(2))


def _table(drawn, rng):
    table = pd.DataFrame({"x": rng.normal(size=ROWS)})
    y = 20 + 0.1 * table["x"]
    for name, (kind, gaps) in zip("abc", drawn, strict=False):
        steps = rng.choice(6, ROWS, p=[0.3, 0.25, 0.2, 0.15, 0.08, 0.02])
        table[name] = column(kind, steps, gaps, rng)
        y += np.where(table[name].isna(), 4, rng.normal(size=6)[steps])
    return table, y


def _saved(table, source, folder):
    if source == "DataFrame":
        return None, table
    if source == "Parquet":
        table.to_parquet(path := folder / "table.parquet")
        return path, pd.read_parquet(path)
    table.to_csv(path := folder / "table.csv", index=False)
    return path, pd.read_csv(path)


def _compared(model, own, table, path):
    data = {"target": "y", "family": "gaussian", "features": list(table.columns.drop("y"))}
    settings = {"report": {"id": "trial"}, "data": data | ({"path": str(path)} if path else {})}
    settings |= {"split": {"holdout": "all"}, "models": {"m": {}}, "analysis": {"add_challengers": False}}
    try:
        with warnings.catch_warnings(action="ignore"):
            request = Request(
                parse_spec(settings, "trial"), Confines(Path()), None if path else table, {"m": model}
            )
            study = prepare(request)
            engine, X = study.entries["m"].engine, study.data.whole.X
            # Alone, a row is a batch without gaps and with one level.
            ours = np.concatenate([engine.predict(part, "response") for part in (X[:1], X[1:2], X[2:])])
    except InputError as error:
        return "refused", str(error)
    wrong = ~np.isclose(ours, own, rtol=1e-5, atol=1e-6)
    return (
        ("wrong", f"{wrong.sum()} rows, such as {ours[wrong][0]} for {own[wrong][0]}")
        if wrong.any()
        else ("equal",)
    )


EVERY_COLUMN = [(kind, gaps) for kind in KINDS for gaps in (False, True)]
