import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest

from xaireport import audit, load_model


@pytest.mark.filterwarnings("ignore:Setting an item of incompatible dtype", "ignore:The inplace keyword")
def test_the_workbook_gives_optbinnings_score_on_every_row(tmp_path, reference_data):
    pytest.importorskip("optbinning")
    folder = shutil.copytree(Path(__file__).parents[2] / "examples" / "scorecard", tmp_path / "scorecard")
    card = runpy.run_path(str(folder / "prepare.py"))["prepare"](reference_data / "taiwan_cards.parquet", folder)
    clients = pd.read_csv(folder / "clients.csv")
    special = {name: [-2] for name in ("PAY_0", "PAY_3", "PAY_6")}
    assert (
        load_model(folder / "scorecard.xlsx", special=special).score(clients).tolist()
        == card.score(clients).tolist()
    )

    report = audit(
        folder / "audit.toml", analysis={"skip": ["glm", "shap", "effects", "interactions", "surrogate"]}
    )
    assert not [each for each in report.evidence.skipped if each.broke]
    statuses = report.findings.groupby("code").status.first()
    assert statuses["score-mismatch"] == statuses["global-bias"] == "pass"
    for name in ("grades", "information_value"):
        assert set(report.tables[name]["sample"]) == {"train", "test", "late"}
