import numpy as np
import pytest

from tests.samples import FEATURES, engine_of, portfolio, sample_of
from xaireport.analysis.behaviour.monotonicity import monotonicity
from xaireport.analysis.behaviour.robustness import NOISE, robustness
from xaireport.spec.columns import ColumnSpec

FRAME = portfolio()
SAMPLE = sample_of(FRAME, FEATURES, "frequency", "exposure", "poisson")


def direction(function, name, monotone, **rule):
    rules = {name: ColumnSpec(monotone=monotone, **rule)}
    return monotonicity(engine_of(function, SAMPLE), SAMPLE, SAMPLE, rules).table.iloc[0]


def test_a_dip_for_some_rows_is_weighed_by_their_exposure_and_shown():
    def dipping(rows):
        return rows["power"] - 2.5 * ((rows["power"] == 9) & (rows["region"] == "city"))

    row = direction(dipping, "power", "increasing")
    assert row.weight_share == pytest.approx(np.average(FRAME["region"] == "city", weights=FRAME["exposure"]))
    assert (row.from_value, row.to_value, row.from_prediction, row.to_prediction) == ("8", "9", 8, 6.5)


def test_flat_stretches_break_no_direction_and_the_opposite_one_breaks_everywhere():
    def steps(rows):
        return np.floor(rows["density"])

    assert direction(steps, "density", "increasing").weight_share == 0
    assert direction(steps, "density", "decreasing").weight_share == pytest.approx(1)


def test_levels_are_ordered_as_the_rule_lists_them():
    order = ("plain", "city", "hills", "coast")

    def ranked(rows):
        return rows["region"].map(order.index)

    assert direction(ranked, "region", "increasing", levels=order).weight_share == 0
    assert direction(ranked, "region", "increasing").weight_share == pytest.approx(1)


def probe(function):
    missing = dict.fromkeys(["density", "age", "region"], "possible")
    return robustness(engine_of(function, SAMPLE), SAMPLE, missing, 0, np.random.default_rng(0)).table.set_index(
        "feature"
    )


def test_a_straight_line_moves_by_the_mean_of_the_noise_and_a_gap_by_its_fill():
    table = probe(lambda rows: 10 + 2 * rows["density"].fillna(3))
    mean = 10 + 2 * SAMPLE.mean(SAMPLE.column("density"))
    assert table.noise_move["density"] == pytest.approx(2 * NOISE * np.sqrt(2 / np.pi) / mean, rel=0.05)
    assert table.missing_shift["density"] == pytest.approx(16 / mean - 1)
    assert (table.noise_move["age"], table.missing_shift["age"]) == (0, 0)
    assert np.isnan(table.noise_move["region"])


def test_a_model_that_refuses_a_missing_value_has_no_shift():
    assert np.isnan(probe(lambda rows: rows["age"].astype(int)).missing_shift["age"])


@pytest.mark.parametrize("name", ["density", "exposure"])
def test_a_column_that_moves_no_prediction_is_not_tested(name):
    assert np.isnan(direction(lambda rows: rows["power"], name, "increasing").weight_share)


def test_rows_that_the_model_cannot_score_hide_no_reversal():
    row = direction(lambda rows: -rows["power"].where(rows["power"] != 4), "power", "increasing")
    assert (row.weight_share, row.from_value, row.to_value) == (pytest.approx(1), "5", "12")
