"""A real scheduler and two worker processes, on loopback."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import statsmodels.formula.api as smf
from typer.testing import CliRunner

from tests.monitoring.conftest import OTHER_STEPS, period_rows
from tests.monitoring.test_monitor import assert_same_tables
from tests.ratings import keywords, rated
from xaireport import InputError, audit, monitor
from xaireport.cli.main import app
from xaireport.monitoring import partitions

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", memory_limit=None
    ) as running:
        yield running


@pytest.fixture
def folder(spec, monkeypatch):
    monkeypatch.setattr(partitions, "BATCH_ROWS", 1000)
    period_rows().to_parquet(spec.with_name("new.parquet"), row_group_size=1000)
    return spec.with_name("new.parquet")


def test_a_cluster_gives_the_local_tables(spec, folder, cluster):
    spread = monitor(spec, folder, "p", scheduler=cluster.scheduler_address)
    assert_same_tables(spread.tables, monitor(spec, folder, "p").tables)


def test_late_outcomes_on_a_cluster_give_the_local_tables(spec, folder, cluster):
    rows = period_rows(3000).assign(start=np.resize(["2024-02-01", "2025-02-01"], 3000))
    rows.to_parquet(folder, row_group_size=1000)
    spec.write_text(spec.read_text() + '[monitoring]\ndate = "start"\nhorizon_months = 12\n')
    spread = monitor(spec, folder, "2025-Q1", as_of="2025-03-31", scheduler=cluster.scheduler_address)
    assert_same_tables(spread.tables, monitor(spec, folder, "2025-Q1", as_of="2025-03-31").tables)
    assert {"current", "expected"} < set(spread.tables["performance"]["sample"])


def test_grades_on_a_cluster_give_the_local_tables(folder, cluster):
    grades = {"previous": "before", "amount": "ead"}
    settings = keywords(grades, weight="w", analysis={"skip": OTHER_STEPS})
    report = audit(data=rated(1500).assign(w=1.0), models={"m": {"predictions": "pd"}}, **settings)
    version, rows = report.save(folder.parent / "graded", "html"), rated(3000, seed=1)
    rows.assign(w=3 - 2 * rows.default).to_parquet(folder, row_group_size=1000)
    spread = monitor(version, folder, "p", scheduler=cluster.scheduler_address).tables
    assert_same_tables(spread, monitor(version, folder, "p").tables)
    assert spread["grades"].defaults.iloc[-1] == rows.default.sum() and {"migration", "overrides"} < set(spread)


def test_a_formula_with_the_users_own_function_reaches_the_workers(cluster, tmp_path):
    def young(age):
        return np.maximum(30 - age, 0)

    rows = period_rows(600)
    formula = "claims ~ young(age) + bs(density, df=3) + region"
    fitted = smf.poisson(formula, rows, exposure=rows["exposure"]).fit(disp=0)
    keys = {"target": "claims", "exposure": "exposure", "family": "poisson", "split": {"holdout": "all"}}
    version = audit(data=rows, models={"m": fitted}, analysis={"skip": OTHER_STEPS}, **keys).save(tmp_path, "html")
    rows.to_parquet(new := tmp_path / "new.parquet")
    spread = monitor(version, new, "p", model=fitted, scheduler=cluster.scheduler_address)
    assert_same_tables(spread.tables, monitor(version, new, "p", model=fitted).tables)


def test_a_refusal_on_a_worker_reaches_the_user(spec, cluster):
    with pytest.raises(InputError, match="negative"):
        monitor(spec, period_rows(100).assign(exposure=-1.0), "p", scheduler=cluster.scheduler_address)


def test_audits_are_spread_and_one_failure_does_not_stop_the_rest(spec, cluster):
    spec.write_text(f"{spec.read_text()}skip = {OTHER_STEPS}\n")
    broken = spec.with_name("broken.toml")
    broken.write_text(spec.read_text().replace("audited.parquet", "absent.parquet"))
    options = ["--format", "html", "--scheduler", cluster.scheduler_address]
    ended = CliRunner().invoke(app, ["run", str(broken), str(spec), *options])
    assert ended.exit_code == 2
    assert "absent.parquet" in ended.stderr
    first, second = (spec.parent / "reports/motor" / each / "tables/performance.csv" for each in ("v0001", "v0002"))
    assert first.read_bytes() == second.read_bytes()


def test_a_killed_worker_changes_nothing(spec, folder, cluster):
    nanny = cluster.workers[0]
    victim = nanny.worker_address
    state = cluster.scheduler.workers[victim]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(monitor, spec, folder, "p", scheduler=cluster.scheduler_address)
        while not state.processing:
            assert not running.done(), running.result()
            time.sleep(0.002)
        cluster.sync(nanny.process.process.kill)
        spread = running.result()
    assert victim not in cluster.scheduler.workers
    assert_same_tables(spread.tables, monitor(spec, folder, "p").tables)
