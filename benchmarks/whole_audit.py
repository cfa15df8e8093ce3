"""The whole audit through the command line: against peers' numbers alone, and as rows and features grow.

python benchmarks/whole_audit.py [peers rows features help]
python benchmarks/whole_audit.py against OTHER/.venv/bin/python [small motor wide]

It needs Linux. Memory is the peak of the command and its children together.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measure import command_cost, print_table, reference_folder, timed

EXAMPLE = Path(__file__).parents[1] / "examples" / "french_motor"
XAIREPORT = [sys.executable, "-m", "xaireport"]
WIDE_SPEC = """
report.id = "wide"
data = {{ path = "wide.parquet", target = "y", family = "binomial", features = {features} }}
"""


def audited(folder, python=sys.executable):
    # With an earlier version there, the audit would compare itself with it.
    shutil.rmtree(folder / "reports", ignore_errors=True)
    return command_cost([python, "-m", "xaireport", "run", "audit.toml"], folder)


def write_motor(folder, copies=1):
    """The example's audit. Further copies of the policies get groups of their own, and a slightly other density."""
    motor, rng = pd.read_parquet(reference_folder() / "french_motor.parquet"), np.random.default_rng(0)
    parts = [
        motor.assign(
            IDpol=motor["IDpol"] + copy * 10**7,
            group_id=motor["group_id"] + copy * 10**7,
            logDensity=motor["logDensity"] + rng.normal(0, 0.01 * bool(copy), 600_000)[motor["group_id"]],
        )
        for copy in range(copies)
    ]
    pd.concat(parts).to_parquet(folder / "policies.parquet", index=False)
    del parts
    shutil.copy(reference_folder() / "french_motor_lgb.txt", folder / "model.txt")
    shutil.copy(EXAMPLE / "audit.toml", folder)
    return folder


def write_wide(folder, count, rows=50_000):
    """The default audit of a binary target, on which 20 features bear; every fifth feature holds levels."""
    rng = np.random.default_rng(count)
    X = rng.normal(size=(rows, count)).round(3)
    risk = np.tanh(X[:, :20]) @ (0.6 / np.sqrt(np.arange(1, 21))) + 0.5 * (X[:, 1] > 0) * X[:, 2] - 2
    frame = pd.DataFrame(X).add_prefix("x")
    levels = {name: pd.cut(frame[name], 6, labels=list("abcdef")) for name in frame.columns[::5]}
    frame.assign(**levels, y=rng.random(rows) < 1 / (1 + np.exp(-risk))).to_parquet(folder / "wide.parquet")
    (folder / "audit.toml").write_text(WIDE_SPEC.format(features=list(frame)))
    return folder


def line(title, cost, against=None):
    ratio = f"{cost.seconds / against:.2f}" if against else ""
    return title, f"{cost.seconds:.1f}", ratio, f"{cost.peak_bytes / 1e9:.2f}"


def peers(folder):
    import engine_subjects
    import engines

    subject, total = engine_subjects.motor(), 0.0
    for work, peer in [
        (engines.permutation(subject, len(subject.test)), "scikit-learn"),
        (engines.dependence(subject, 1000), "scikit-learn"),
        (engines.pairwise_h(subject, 500), "stacked predictions"),
        (engines.tree_path(subject, 2000), "shap"),
        (engines.interaction_values(subject, 2000), "shap"),
    ]:
        seconds, _ = timed(work.peers[peer], repeats=1)
        total += seconds
        yield f"{peer}: {work.title}", f"{seconds:.1f}", "", ""
    yield "**Peers, the LightGBM's numbers alone**", f"{total:.1f}", "1", ""
    yield line("**The whole French motor audit, HTML and PDF**", audited(write_motor(folder)), total)


def rows(folder):
    yield line("678,013 rows", (once := audited(write_motor(folder))), once.seconds)
    yield line("6.8 million rows", audited(write_motor(folder, 10)), once.seconds)


def features(folder):
    yield line("30 features, 50,000 rows", (few := audited(write_wide(folder, 30))), few.seconds)
    yield line("300 features, 50,000 rows", audited(write_wide(folder, 300)), few.seconds)


def start_up(folder):
    seconds = min(command_cost([*XAIREPORT, "--help"], folder).seconds for _ in range(3))
    yield "`xaireport --help`", f"{seconds:.2f}", "", ""


def warm_cost(folder, python):
    """The cost of a run that compiled nothing. Numba's cache lies within the package."""
    where = [python, "-c", "import xaireport; print(*xaireport.__path__)"]
    package = Path(subprocess.check_output(where, cwd=folder, text=True).strip())

    def compiled():
        return {path: path.stat().st_mtime_ns for path in package.rglob("*.nbc")}

    before, cost = compiled(), audited(folder, python)
    return cost if compiled() == before else audited(folder, python)


def against(folder, other, *names):
    """The same files and settings, audited by another installation and by this one. The small table goes thrice."""
    for name in names or TABLES:
        title, write, repeats = TABLES[name]
        write(folder)
        runs = [[warm_cost(folder, python) for python in (other, sys.executable)] for _ in range(repeats)]
        old, new = (min(costs, key=lambda cost: cost.seconds) for costs in zip(*runs, strict=True))
        figures = (f"{old.seconds:.1f}", f"{new.seconds:.1f}", f"{old.seconds / new.seconds:.2f}x")
        yield title, *figures, f"{old.peak_bytes / 1e9:.2f}", f"{new.peak_bytes / 1e9:.2f}"


PARTS = {"peers": peers, "rows": rows, "features": features, "help": start_up}
TABLES = {
    "small": ("20 features, 5,000 rows", partial(write_wide, count=20, rows=5_000), 3),
    "motor": ("French motor", write_motor, 1),
    "wide": ("200 features, 50,000 rows", partial(write_wide, count=200), 1),
}

if __name__ == "__main__":
    # An installed package has its bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as name:
        if sys.argv[1:2] == ["against"]:
            headings = ["Audit", "Other, s", "This, s", "Speed", "Other, GB", "This, GB"]
            print_table(headings, against(Path(name), Path(sys.argv[2]).absolute(), *sys.argv[3:]))
        else:
            # The first audit on a machine also compiles the tree engine.
            command_cost([*XAIREPORT, "demo", "--format", "html"], name)
            lines = (each for part in sys.argv[1:] or PARTS for each in PARTS[part](Path(name)))
            print_table(["Work", "Seconds", "Ratio", "Peak memory, GB"], lines)
