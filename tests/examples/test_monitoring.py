import runpy
import shutil
from pathlib import Path

from tests.archives import command
from tests.monitoring.conftest import OTHER_STEPS, saved_briefly
from xaireport import audit, monitor_periods
from xaireport.archive.programme import programme


def test_two_years_end_in_an_open_call_an_answered_one_and_a_model_to_keep(tmp_path):
    example = Path(__file__).parents[2] / "examples/monitoring"
    folder = shutil.copytree(
        example, tmp_path / "example", ignore=shutil.ignore_patterns("reports", "data", "pack")
    )
    runpy.run_path(folder / "prepare.py", run_name="__main__")
    (_, *specs), *runs = runpy.run_path(folder / "run.py")["commands"]()
    for spec in specs:
        saved_briefly(audit(folder / spec, analysis={"add_challengers": False, "skip": OTHER_STEPS}))
    for _, spec, data, *as_of in runs[-3:]:
        for report in monitor_periods(folder / spec, folder / data, as_of=as_of[-1] if as_of else None):
            saved_briefly(report)
    found = {home.name: programme(home) for home in (folder / "reports").iterdir()}
    assert {name: (each.status, each.standing and each.standing.state) for name, each in found.items()} == {
        "retail-pd": ("recalibrate", "open"),
        "home-severity": ("refit", "answered"),
        "motor-frequency": ("keep", None),
    }
    assert command("pack", folder / "reports", "--to", folder / "pack", "--format", "html")[0] == 0
