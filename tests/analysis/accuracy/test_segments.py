from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.samples import FEATURES, portfolio, sample_of, true_log_rate
from xaireport.analysis.accuracy.level import levelled
from xaireport.analysis.accuracy.segments import segments
from xaireport.data.columns import with_columns
from xaireport.data.sample import Scored
from xaireport.errors import TooLittleData


def scored(frame, predicted, family="poisson"):
    return Scored(
        "m", sample_of(frame, FEATURES, "frequency", "exposure", family, "customer"), np.asarray(predicted)
    )


def search(test, train=None):
    return segments(test, train, 0, np.random.default_rng(0))


@pytest.fixture(scope="module")
def frame():
    return portfolio(30_000)


def test_a_missing_interaction_is_found_and_measured_on_rows_that_did_not_find_it(frame):
    inside = (frame["region"] == "city") & (frame["power"] > 8)
    predicted = np.exp(true_log_rate(frame) - 0.6 * inside)
    whole, held_out = scored(frame, predicted), (frame["split"] == "test").to_numpy()
    best = search(whole.take(held_out), whole.take(~held_out)).table.iloc[0]
    assert (best.segment, best.found) == ("power is over 8 and region is city", "training rows")
    rows = frame[inside & held_out]
    assert best.rows == len(rows)
    assert best.actual_to_expected == pytest.approx(rows["claims"].sum() / (rows["exposure"] * predicted).sum())
    assert best.p_value < 1e-6


def test_an_error_of_the_level_alone_makes_no_segment(frame):
    right, doubled = (search(scored(frame, factor * np.exp(true_log_rate(frame)))).table for factor in (1, 2))
    assert doubled.p_value.min() > 0.05
    assert doubled.deviation.tolist() == pytest.approx(right.deviation.tolist())
    assert doubled.actual_to_expected.tolist() == pytest.approx((right.actual_to_expected / 2).tolist())


def test_training_rows_of_groups_in_the_test_rows_are_not_searched(frame):
    test = scored(frame, np.exp(true_log_rate(frame)))
    assert search(test, test).tests == search(test).tests


def test_missing_values_are_a_segment_of_their_own(frame):
    gap = frame.index % 10 == 0
    table = search(
        scored(frame.assign(density=frame["density"].mask(gap)), np.exp(true_log_rate(frame) - gap))
    ).table
    assert table.segment.iloc[0] == "density is missing"


def test_a_wide_table_is_screened_down_to_the_features_that_matter():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(4000, 30))).add_prefix("x")
    frame["y"] = rng.normal(size=4000) + 2.0 * ((frame["x3"] > 0.5) & (frame["x17"] > 0.5))
    found = search(Scored("m", sample_of(frame, list(frame)[:30], "y"), np.zeros(4000)))
    assert (found.features, found.searched_features, found.relative) == (30, 10, False)
    assert found.table.about.iloc[0] == "x3 × x17"


@pytest.mark.parametrize("family", ["poisson", "binomial", "gaussian"])
def test_levelled_predictions_have_the_total_of_the_outcomes(frame, family):
    frame = frame.assign(frequency=frame["claims"].clip(upper=1))
    result = levelled(scored(frame, np.linspace(0, 1, len(frame)), family))
    assert result.sample.mean(result.predicted) == pytest.approx(result.sample.mean(result.sample.y))


def test_carried_columns_get_the_same_codes_in_every_sample(frame):
    sample = sample_of(frame[:2], FEATURES)
    first, second = (replace(sample, extra=pd.DataFrame({"broker": each})) for each in (["b", "c"], ["a", "c"]))
    first, second = with_columns([first, second], ["age", "broker"])
    assert (first.column("broker").tolist(), second.column("broker").tolist()) == ([1, 2], [0, 2])


def test_a_handful_of_rows_is_too_little(frame):
    with pytest.raises(TooLittleData):
        search(scored(frame[:40], np.ones(40)))
