import numpy as np
import pandas as pd
import pytest

from tests.samples import sample_of
from xaireport.analysis.accuracy.production_scores import production_scores
from xaireport.analysis.samples.sample_shift import extrapolation, sample_shift
from xaireport.data.features import Schema
from xaireport.errors import NotRun

SCORES = np.random.default_rng(0).lognormal(-2, 0.5, 1000)


@pytest.mark.parametrize(
    "stored", [SCORES, SCORES.round(4), SCORES.round(2), SCORES.astype(np.float32).astype(float)]
)
def test_rounding_is_no_mismatch(stored):
    assert production_scores("m", "live", stored, SCORES).differing_rows == 0


def test_changed_missing_and_coarsely_rounded_scores_are():
    stored = SCORES * np.where(np.arange(1000) < 7, 1.001, 1)
    stored[-2:] = np.nan
    found = production_scores("m", "live", stored, SCORES)
    assert (found.differing_rows, found.missing_rows, found.largest_gap) == (9, 2, pytest.approx(1 - 1 / 1.001))
    assert production_scores("m", "live", SCORES.round(0), SCORES).share > 0.99


def test_rows_beyond_the_range_or_newly_missing_are_weighed():
    train = sample_of(pd.DataFrame({"x": [0.0, 10], "gappy": [1, np.nan]}), ["x", "gappy"])
    rows = pd.DataFrame({"x": [-1, 0, 10, 11, np.nan], "gappy": [1, np.nan, 1, 1, 1], "w": [1, 2, 3, 4, 10]})
    test = sample_of(rows, ["x", "gappy"], weight="w")
    assert extrapolation("m", test, train, ["x", "gappy"], {}).table.values.tolist() == [["x", "0", "10", 3, 0.75]]
    assert extrapolation("m", test, None, ["x", "gappy"], {"x": (-1, 10)}).table.weight_share.tolist() == [0.2]
    with pytest.raises(NotRun):
        extrapolation("m", test, None, ["x"], {})


def test_the_shift_is_the_index_of_the_weighted_shares():
    rows = pd.DataFrame({"level": ["a", "b"] * 500, "equal": 1, "tilted": [3, 1] * 500})
    schema = Schema.of(rows, ["level"])
    found = sample_shift(*(sample_of(rows, ["level"], weight=name, schema=schema) for name in ("equal", "tilted")))
    assert found.table.psi[0] == pytest.approx(0.25 * np.log(1.5) + 0.25 * np.log(2))
    assert found.table.p_value[0] < 1e-10
