import runpy
import shutil
from pathlib import Path

from tests.monitoring.conftest import OTHER_STEPS
from xaireport import audit, monitor_periods


def test_the_later_years_drift_but_show_no_deterioration(tmp_path):
    example = Path(__file__).parents[2] / "examples/monitoring"
    folder = shutil.copytree(example, tmp_path / "example", ignore=shutil.ignore_patterns("reports"))
    runpy.run_path(folder / "prepare.py", run_name="__main__")
    audit(folder / "audit.toml", analysis={"add_challengers": False, "skip": OTHER_STEPS}).save(formats=["html"])
    reports = monitor_periods(folder / "audit.toml", folder / "later.parquet")
    assert {each.evidence.period: each.verdict for each in reports} == dict.fromkeys("45", "not_enough_data")
    assert all("The tests passed for" in each.decision.reason for each in reports)
    raised = reports[1].findings.query("status == 'warn'")
    assert {"feature-drift:health_index", "feed-quality:health_index"} <= set(raised["key"])
