import shutil
from dataclasses import replace

import lightgbm
import numpy as np
import pytest

from tests.archives import BriefComposer
from tests.samples import FEATURES, portfolio
from xaireport import audit
from xaireport.pipeline import plan
from xaireport.render.pictures import Pictures

SETTINGS = f"""
[report]
id = "motor"
[data]
path = "audited.parquet"
target = "claims"
exposure = "exposure"
family = "poisson"
features = {FEATURES}
columns.age = {{ min = 18 }}
[split]
column = "split"
group = "customer"
[models.lgb]
path = "model.txt"
offset = false
[card]
developer = "Modelling team"
[analysis]
add_challengers = false
segments = ["channel"]
"""
NEEDED = ("card", "metrics", "baseline")
OTHER_STEPS = [step.key for step in plan.STEPS if step.key not in NEEDED]


def period_rows(rows=12_000, seed=1):
    frame = portfolio(rows, seed)
    return frame.assign(channel=np.where(frame["customer"] % 3, "broker", "online"))


def saved_briefly(report, out=None):
    """Stores a report under a document without figures, which is many times quicker."""
    return replace(report, _composer=BriefComposer(Pictures())).save(out, ["html"])


@pytest.fixture(scope="package")
def audited(tmp_path_factory):
    """A folder with audit.toml, a LightGBM file and one audit."""
    folder, frame = tmp_path_factory.mktemp("audited"), period_rows(40_000, 0)
    frame.to_parquet(folder / "audited.parquet")
    train = frame[frame["split"] == "train"].astype({"region": "category", "fuel": "category"})
    settings = {"objective": "poisson", "num_leaves": 6, "learning_rate": 0.2, "verbose": -1, "num_threads": 1}
    data = lightgbm.Dataset(train[FEATURES], train["frequency"], weight=train["exposure"])
    lightgbm.train(settings, data, 80).save_model(folder / "model.txt")
    (folder / "audit.toml").write_text(SETTINGS)
    audit(folder / "audit.toml", analysis={"skip": OTHER_STEPS}).save(formats=["html"])
    return folder


@pytest.fixture
def spec(audited, tmp_path):
    """The audit.toml of a copy of that folder, which a test may change."""
    return shutil.copytree(audited, tmp_path / "project") / "audit.toml"
