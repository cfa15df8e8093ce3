import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest

from xaireport import audit, load_model


def test_a_proposed_tariff_is_measured_against_the_current_one(tmp_path, monkeypatch, reference_data):
    folder = shutil.copytree(Path(__file__).parents[2] / "examples" / "belgian_motor", tmp_path / "example")
    pd.read_parquet(reference_data / "belgian_motor.parquet")[::10].to_csv(tmp_path / "beMTPL97.csv", index=False)
    monkeypatch.setattr("sys.argv", ["prepare.py", str(tmp_path / "beMTPL97.csv")])
    runpy.run_path(str(folder / "prepare.py"), run_name="__main__")

    report, table = audit(folder / "audit.toml"), pd.read_parquet(folder / "policies.parquet")
    assert not [each for each in report.evidence.skipped if each.broke]
    models = (load_model(folder / "current.csv"), report.models["proposed"])
    old, new = ((table.expo * each.predict(table)).groupby(table.province).sum() for each in models)
    found = report.tables["impact"].query("feature == 'province'").set_index("level").change
    assert found.to_dict() == pytest.approx((new / old - 1).to_dict())
    assert found.idxmax() == "Brussels"
