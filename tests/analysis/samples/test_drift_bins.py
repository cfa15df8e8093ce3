import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.samples import sample_of
from xaireport.analysis.accuracy.performance import performance
from xaireport.analysis.samples.sample_shift import mean_gap, sample_shift
from xaireport.analysis.samples.stability import SMALLEST_SHARE
from xaireport.data.features import Schema
from xaireport.data.sample import Scored
from xaireport.monitoring.baseline import freeze
from xaireport.monitoring.drift import drift
from xaireport.monitoring.sums import period_sums

ROWS = 4000
CODES = np.array([f"z{code}" for code in range(300)])


def scored(values, rng, name="test", schema=None, predicted=None):
    table = pd.DataFrame({"x": values, "y": rng.poisson(1, len(values)), "id": rng.integers(0, 2**60, len(values))})
    sample = sample_of(table, ["x"], "y", None, "poisson", "id", name, schema)
    return Scored("m", sample, np.ones(len(table)) if predicted is None else predicted)


def audited(before, after):
    rng, schema = np.random.default_rng(1), Schema.of(pd.DataFrame({"x": np.append(before, after)}), ["x"])
    samples = (scored(values, rng, name, schema).sample for values, name in ((before, "train"), (after, "test")))
    return sample_shift(*samples).table.iloc[0]


def monitored(before, after, predicted=(None, None), forget=()):
    rng = np.random.default_rng(1)
    old, new = scored(before, rng, predicted=predicted[0]), scored(after, rng, predicted=predicted[1])
    baseline = freeze(old, None, ["x"], 1.0)
    column = baseline.columns[0].model_copy(update=dict.fromkeys(forget, ()))
    baseline = baseline.model_copy(update={"columns": (column,)})
    halves = (period_sums(new.take(np.arange(len(after)) % 2 == half), baseline) for half in (0, 1))
    return drift(next(halves) + next(halves), baseline, performance(old))


def two_cell_index(before, after):
    before, after = (np.maximum([share, 1 - share], SMALLEST_SHARE) for share in (before, after))
    return np.sum((after - before) * np.log(after / before))


def mixed(share, rare, common):
    return np.where(np.arange(ROWS) < share * ROWS, rare, common)


@pytest.mark.parametrize("earlier", [0, 0.002])
@pytest.mark.parametrize("rare", [3.0, -3.0])
def test_a_move_off_a_mass_point_has_the_index_of_the_two_groups(earlier, rare):
    before, after = mixed(earlier, rare, 0.0), mixed(0.6, rare, 0.0)
    [shift] = monitored(before, after).features
    assert [shift.psi, audited(before, after).psi] == pytest.approx([two_cell_index(earlier, 0.6)] * 2)
    assert shift.labels[:2] == (("0", "over 0") if rare > 0 else ("under 0", "0"))


def test_values_between_mass_points_and_beyond_the_range_show():
    even = np.linspace(0, 1, ROWS)
    for before, after in (mixed(0.5, 0.0, 10.0), mixed(0.5, 0.0, 5.0)), (even, np.where(even > 0.9, 999, even)):
        assert min(monitored(before, after).features[0].psi, audited(before, after).psi) > 1


def test_predictions_that_leave_their_range_show_and_move_the_mean():
    flat, arrears = np.ones(ROWS), mixed(0.3, 1.0, 0.0)
    found = monitored(0 * flat, arrears, (flat, 1 + arrears))
    assert found.prediction.psi == pytest.approx(two_cell_index(0, 0.3))
    assert [found.prediction.effect, found.features[0].effect] == pytest.approx([0.3, 0.3])


@pytest.mark.parametrize("level", ["z299", "new"])
@pytest.mark.parametrize("forget", [(), ("level_shares",)])
def test_a_move_into_one_pooled_level_shows(level, forget):
    before = np.resize(CODES, ROWS)
    after = mixed(0.6, level, before)
    [shift] = monitored(before, after, forget=forget).features
    assert min(shift.psi, audited(before, after).psi) > 2 and sum(shift.after) == pytest.approx(1)
    assert any(label.startswith(level.replace("new", "(new")) for label in shift.labels)


def test_a_move_from_many_light_levels_to_others_shows():
    before = np.append(np.resize(CODES, 30_000), np.repeat(CODES[:20], 10))
    after = np.append(np.resize(CODES[:20], 2200), np.resize(CODES[160:], 28_000))
    assert min(monitored(before, after).features[0].psi, audited(before, after).psi) > 1


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([60, 500, 3000]), st.sampled_from(["levels", "counts", "amounts"]))
def test_a_stable_column_keeps_its_bins(seed, rows, kind):
    rng = np.random.default_rng(seed)
    draw = {
        "levels": lambda n: rng.choice(CODES, n),
        "counts": lambda n: rng.poisson(0.05, n),
        "amounts": rng.random,
    }
    before, after = draw[kind](rows), draw[kind](2000)
    [shift] = monitored(before, after).features
    assert shift.labels == freeze(scored(before, rng), None, ["x"], 1.0).columns[0].bins.labels


@pytest.mark.parametrize("family", ["poisson", "gaussian"])
def test_the_gap_in_mean_outcome_is_weighted_and_the_same_either_way(family):
    rng = np.random.default_rng(0)
    tables = [pd.DataFrame({"y": rng.poisson(mean, 3000), "w": rng.uniform(1, 2, 3000)}) for mean in (1, 1.5)]
    low, high = (sample_of(table, ["w"], "y", "w", family) for table in tables)
    means = [np.average(table.y, weights=table.w) for table in tables]
    gap = mean_gap(high, low)
    assert [gap.test, gap.train] == pytest.approx(means) and gap.p_value < 1e-10 and gap.worst < gap.ratio
    if family == "poisson":
        assert gap.ratio == pytest.approx(mean_gap(low, high).ratio) == pytest.approx(means[0] / means[1])
