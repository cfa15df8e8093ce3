import numpy as np
import pandas as pd
import pytest

from tests.samples import sample_of
from xaireport.analysis.samples.duplicates import duplicates
from xaireport.data.features import Schema

FEATURES = ["a", "b", "c", "level"]


def table(rows, seed, values=25):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(0, values, (rows, 3)).astype(float), columns=FEATURES[:3])
    frame.loc[rng.random(rows) < 0.05, "c"] = np.nan
    return frame.assign(level=rng.choice(["x", "y", "z"], rows), group=np.arange(rows))


def measure(frame, held_out, grouped):
    schema = Schema.of(frame, FEATURES)
    train, test = (sample_of(frame[rows], FEATURES, group="group", schema=schema) for rows in (~held_out, held_out))
    return duplicates(train, test, grouped, np.random.default_rng(0))


@pytest.mark.parametrize("grouped", [True, False])
def test_share_is_that_of_a_join_and_chance_explains_independent_rows(grouped):
    frame = table(12_000, 0)
    held_out = (frame["group"] % 4 == 0).to_numpy()
    found = measure(frame, held_out, grouped)
    joined = frame[held_out].merge(frame.loc[~held_out, FEATURES].drop_duplicates())
    assert found.share == pytest.approx(len(joined) / held_out.sum())
    assert found.share > 0.1
    assert found.chance == pytest.approx(found.share, abs=0.025)
    assert found.p_value > 0.01


def test_a_feature_that_others_determine_is_no_evidence_of_copies():
    frame = table(12_000, 1, values=100)
    frame["c"] = (frame["a"] * 7) % 100
    found = measure(frame, (frame["group"] % 4 == 0).to_numpy(), grouped=False)
    assert found.share > 0.2
    assert found.excess < 0.02


def test_a_table_that_holds_every_row_twice_is_caught_without_groups():
    frame = pd.concat([table(3000, 2, values=60)] * 2, ignore_index=True).assign(group=np.arange(6000))
    found = measure(frame, np.random.default_rng(0).random(6000) < 0.25, grouped=False)
    assert found.excess == pytest.approx(0.75, abs=0.05)
    assert found.p_value < 1e-6


def test_equal_rows_within_groups_count_only_if_the_groups_are_torn():
    frame = pd.concat([table(3000, 3, values=60)] * 2, ignore_index=True)
    assert measure(frame, (frame["group"] % 4 == 0).to_numpy(), grouped=True).p_value > 0.01
    assert measure(frame, np.random.default_rng(0).random(6000) < 0.25, grouped=True).excess > 0.7
