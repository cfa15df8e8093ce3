import numpy as np
import pandas as pd
import pytest

from tests.samples import sample_of
from xaireport.analysis.samples.leakage import single_features

ROWS = 20_000


def values_of(frame, family):
    found = single_features(sample_of(frame, [name for name in frame if name != "y"], "y", family=family), 0)
    return found.table.set_index("feature"), found.target


def test_the_share_of_a_normal_feature_is_its_squared_correlation():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=["strong", "weak", "idle"])
    frame["y"] = 0.8 * frame["strong"] + 0.4 * frame["weak"] + np.sqrt(0.2) * rng.normal(size=ROWS)
    table, target = values_of(frame, "gaussian")
    assert table.value.tolist() == pytest.approx([0.64, 0.16, 0], abs=0.02)
    assert target == "measurement"


def test_a_level_per_row_explains_nothing_and_a_copy_of_a_skewed_target_nearly_all():
    y = np.random.default_rng(0).lognormal(size=ROWS)
    table, _ = values_of(pd.DataFrame({"id": np.arange(ROWS).astype(str), "copy": y, "y": y}), "gamma")
    assert table.value["id"] == pytest.approx(0, abs=1e-9)
    assert table.value["copy"] > 0.99


@pytest.mark.parametrize("rare_class", [1, 0])
@pytest.mark.parametrize(
    ("marked", "others", "sign"),
    [(3.0, np.nan, "is filled in"), (np.nan, 3.0, "is missing"), (3.0, 0.0, "is not 0")],
)
def test_a_field_that_is_written_for_some_events_only_is_named(marked, others, sign, rare_class):
    rng = np.random.default_rng(0)
    event = rng.random(ROWS) < 0.05
    field = np.where(event & (rng.random(ROWS) < 0.1), marked, others)
    table, target = values_of(pd.DataFrame({"field": field, "y": 1.0 * (event == rare_class)}), "binomial")
    assert (table.sign["field"], table.value["field"], target) == (sign, 1, "rare")
    assert table.p_value["field"] < 1e-50
