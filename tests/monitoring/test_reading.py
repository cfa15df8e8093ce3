"""Monitoring reads a model as its audit did, and asks for nothing again."""

import lightgbm
import numpy as np
import pandas as pd
import pytest

from tests.monitoring.conftest import OTHER_STEPS
from xaireport import InputError, audit, monitor
from xaireport.evidence.monitoring import Decision

SETTINGS = """
[report]
id = "card"
[data]
path = "loans.csv"
target = "status"
positive = "bad"
[split]
holdout = "all"
[models.card]
path = "model.txt"
classes = ["bad", "good"]
"""


def test_the_event_and_the_lists_of_levels_are_those_of_the_audit(tmp_path):
    rng = np.random.default_rng(0)
    # By the model alone, the list of amounts suits the number of children better.
    rows = pd.DataFrame({"children": rng.integers(0, 4, 900), "amount": rng.choice([0, 250, 500], 900)})
    status = np.where(rng.random(900) < 0.1 + rows["amount"] / 2000 + rows["children"] / 20, "bad", "good")
    fitted_on = rows.astype({"amount": pd.CategoricalDtype([0, 250, 500, 1000], ordered=True)})
    fitted = lightgbm.LGBMClassifier(n_estimators=9, verbose=-1, n_jobs=1).fit(fitted_on, status)
    fitted.booster_.save_model(tmp_path / "model.txt")
    rows.assign(status=status).to_csv(loans := tmp_path / "loans.csv", index=False)
    (spec := tmp_path / "audit.toml").write_text(SETTINGS)
    audit(spec, analysis={"skip": OTHER_STEPS}).save(formats=["html"])

    point = monitor(spec, loans, "p").evidence.find(Decision).point
    assert point.predicted == pytest.approx(fitted.predict_proba(fitted_on)[:, 0].mean())
    spec.write_text(SETTINGS.replace('"bad", "good"', '"good", "bad"'))
    with pytest.raises(InputError, match='"classes" differs'):
        monitor(spec, loans, "p")
