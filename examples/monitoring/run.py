"""Audits three models, monitors them for two years, and writes the committee's pack."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def commands():
    yield ["run", "audit.toml", "motor.toml", "home.toml"]
    for extract in sorted(HERE.glob("data/loans_20*.parquet")):
        yield ["monitor", "audit.toml", f"data/{extract.name}", "--as-of", extract.stem.removeprefix("loans_")]
    yield ["monitor", "motor.toml", "data/policies.parquet", "--as-of", "2026-12-31"]
    yield ["monitor", "home.toml", "data/claims.parquet"]


def xaireport(*words):
    print("xaireport", *words, flush=True)
    subprocess.run([sys.executable, "-m", "xaireport", *words], cwd=HERE, check=True)


if __name__ == "__main__":
    for command in commands():
        xaireport(*command, "--format", "html")
    xaireport("list", "reports")
    xaireport("pack", "reports", "--to", "pack", "--as-of", "2027-01-15")
