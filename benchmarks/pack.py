"""The committee's pack over many models, and the storage that a model's periods take.

    python benchmarks/pack.py [--models 200] [--periods 20] [--keep FOLDER]

One model is audited, signed by two roles, and monitored, with an HTML report for each period and a level that
drifts. Its folder is then repeated as hard links, so the files are in the system's cache. Every model therefore has
signatures to check, open findings, a call for action and a trend.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import command_cost

from xaireport import audit, monitor_periods
from xaireport.api.monitor import save_each
from xaireport.archive.keys import generate_key, open_key
from xaireport.archive.signing import sign
from xaireport.demo import demo_data
from xaireport.pipeline.prepare import quietly
from xaireport.render.pictures import Pictures

PASSPHRASE = "only for this benchmark"


def one_model(folder: Path, periods: int) -> None:
    visits = demo_data()
    findings = {
        f"VAL-{number}": {"title": title, "severity": severity, "owner": "Modelling team", "due": "2026-06-30"}
        for number, (title, severity) in enumerate([("No fallback for old ages", "high"), ("No plan", "low")], 1)
    }
    version = audit(
        data=visits,
        target="visits",
        exposure="exposure",
        family="poisson",
        features=["age", "coinsurance", "income", "diseases", "health", "health_index"],
        split={"group": "person"},
        report={"id": "model", "title": "Physician visits per person and year"},
        card={"owner": "Health pricing team", "risk_tier": "2", "rating": "Amber", "next_review": "2026-12-31"},
        findings=findings,
    ).save(folder)
    for role in ("validator", "approver"):
        generate_key(role, folder / f"{role}.p12", PASSPHRASE)
        sign(version, open_key(folder / f"{role}.p12", PASSPHRASE), role, "conditional", "For the benchmark.")
    later = visits.sample(2000 * periods, replace=True, random_state=0)
    period = np.arange(len(later)) // 2000
    extra = np.random.default_rng(0).poisson(later["exposure"] * period / periods)
    later = later.assign(period=period + 1, visits=later["visits"] + extra)
    list(save_each(monitor_periods(version, later, by="period"), ["html"], quietly, Pictures()))


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def main(folder: Path, models: int, periods: int) -> None:
    if not (home := folder / "one" / "model").exists():
        one_model(home.parent, periods)
    shutil.rmtree(folder / "reports", ignore_errors=True)
    for number in range(models):
        shutil.copytree(home, folder / "reports" / f"model-{number:03d}", copy_function=os.link)
    cost = command_cost([sys.executable, "-m", "xaireport", "pack", "reports", "--to", "pack"], folder)
    print(
        f"{models} models of {periods} periods, {size(folder / 'reports') / 1e9:.1f} GB: {cost.seconds:.1f} s, "
        f"{cost.cpu_seconds:.1f} s of processor time, {cost.peak_bytes / 1e6:,.0f} MB, on {os.cpu_count()} cores"
    )
    sizes = [size(home / "monitoring" / str(number)) / 1e3 for number in (2, periods // 2, periods)]
    print("Storage of periods 2, {} and {}: {:,.0f}, {:,.0f} and {:,.0f} kB".format(periods // 2, periods, *sizes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--models", type=int, default=200)
    parser.add_argument("--periods", type=int, default=20)
    parser.add_argument("--keep", type=Path, help="work here, and reuse the audited model if it is there")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main((given.keep or Path(scratch)).absolute(), given.models, given.periods)
