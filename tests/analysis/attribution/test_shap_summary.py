import numpy as np
import pandas as pd
import pytest

from tests.samples import FEATURES, engine_of, portfolio, sample_of, true_log_rate
from xaireport.analysis.attribution.shap import shap_values
from xaireport.analysis.attribution.shap_summary import mean_absolute, summarise
from xaireport.budgets import SHAP_POINTS
from xaireport.evidence.shap import ShapSummary


def explained(frame, function, features=FEATURES, **roles):
    sample, rng = sample_of(frame, features, **roles), np.random.default_rng(0)
    contributions = shap_values(engine_of(function, sample), sample.X, sample.take(np.arange(12)), rng)
    return sample, contributions, summarise("model", sample, contributions, rng)


@pytest.fixture(scope="module")
def result():
    return explained(portfolio(3000), true_log_rate, weight="exposure", group="customer")


def test_importance_is_the_weighted_mean_absolute_value(result):
    sample, contributions, summary = result
    expected = np.average(np.abs(contributions.values), axis=0, weights=sample.weight)
    assert mean_absolute("model", sample, contributions).values == pytest.approx(expected)
    assert summary.table.mean_abs.tolist() == pytest.approx(sorted(expected, reverse=True))


def test_its_standard_error_counts_groups_and_not_rows():
    frame = portfolio(200).assign(customer=np.arange(200))
    sample, contributions, _ = explained(frame, lambda rows: rows.age, ["age"], group="customer")
    expected = np.abs(contributions.values).std(ddof=1) / np.sqrt(200)
    assert mean_absolute("model", sample, contributions).std_errors == pytest.approx([expected])
    sample, contributions, _ = explained(pd.concat([frame] * 3), lambda rows: rows.age, ["age"], group="customer")
    assert mean_absolute("model", sample, contributions).std_errors == pytest.approx([expected])


def test_dependence_is_coloured_by_the_feature_that_interacts_and_by_no_other(result):
    points = {each.feature: each for each in result[2].points}
    assert (points["power"].partner, points["power"].sides) == ("region", ("city", "other"))
    assert (points["region"].partner, points["region"].sides) == ("power", ("8 or less", "over 8"))
    assert [points[name].partner for name in ("age", "density", "fuel")] == [None] * 3
    power = points["power"]
    strong = np.array(power.x) > 8
    assert (
        np.array(power.shap)[strong & power.marked].min()
        > np.array(power.shap)[strong & ~np.array(power.marked)].max()
    )


def test_a_correlated_feature_is_not_taken_for_an_interacting_one():
    rng = np.random.default_rng(0)
    a = rng.normal(size=1500)
    frame = pd.DataFrame({"a": a, "b": a + 0.1 * rng.normal(size=1500)})
    summary = explained(frame, lambda rows: np.sin(2 * rows.a) + rows.b**2, ["a", "b"])[2]
    assert [each.partner for each in summary.points] == [None, None]


def test_points_are_bounded_sorted_coarse_and_hide_rare_levels():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"income": rng.lognormal(10, 0.5, 3000), "job": rng.choice(["clerk", "nurse"], 3000)})
    frame.loc[:8, "job"], frame.loc[9:99, "income"] = "astronaut", np.nan
    summary = explained(frame, lambda rows: rows.income.fillna(0) / 3e4 + (rows.job == "nurse"), ["income", "job"])[
        2
    ]
    income = np.array(summary.points_of("income").x, dtype=float)
    assert len(income) == SHAP_POINTS and np.isnan(income).any()
    assert np.array_equal(income, np.sort(income), equal_nan=True)
    assert not np.isin(income, frame.income).any()
    assert len(set(summary.points_of("income").shap)) < SHAP_POINTS
    assert "astronaut" not in summary.model_dump_json()
    assert ShapSummary.model_validate_json(summary.model_dump_json()).points == summary.points


def test_points_of_a_small_table_keep_no_trace_of_the_order_of_its_rows():
    frame = portfolio(60)
    shuffled = pd.concat([frame[:12], frame[12:].sample(frac=1, random_state=0)])
    assert explained(frame, true_log_rate)[2].points == explained(shuffled, true_log_rate)[2].points


def test_points_are_drawn_by_weight():
    frame = pd.DataFrame({"x": np.arange(20_000) % 2, "weight": np.where(np.arange(20_000) % 2, 4.0, 1.0)})
    summary = explained(frame, lambda rows: rows.x, ["x"], weight="weight")[2]
    assert np.mean(summary.points[0].x) == pytest.approx(0.8, abs=0.04)
