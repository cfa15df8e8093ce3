from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.samples import cells, sample_of
from xaireport.analysis.accuracy.comparison import compare
from xaireport.analysis.accuracy.performance import performance, rival_gain_from_more
from xaireport.analysis.uncertainty.buckets import difference, estimate, from_influence, p_value
from xaireport.analysis.uncertainty.cells import CellSummer, cell_statistics
from xaireport.analysis.uncertainty.totals import ABOVE, BELOW
from xaireport.data.sample import Scored
from xaireport.evidence.estimates import Estimate

SIZES = {"pareto 1.1": stats.pareto(1.1), "pareto 1.6": stats.pareto(1.6), "lognormal": stats.lognorm(1.8)}


def priced(y, mean, family="gamma"):
    sample = sample_of(pd.DataFrame({"x": 0.0, "y": y}), ["x"], "y", family=family)
    return Scored("model", sample, np.broadcast_to(mean, len(y)).astype(float))


def book(sizes, family, claims, rng):
    """The true mean of claim sizes under the gamma family, and under any other that of policies' total claims."""
    if family == "gamma":
        return priced(sizes.rvs(claims, random_state=rng), sizes.mean())
    policies = 4 * claims
    owners = rng.integers(0, policies, rng.poisson(claims))
    return priced(np.bincount(owners, sizes.rvs(len(owners), random_state=rng), policies), sizes.mean() / 4, family)


def level(scored, factor=1.0):
    return cell_statistics(CellSummer(replace(scored, predicted=scored.predicted * factor)).whole()).iloc[0]


@pytest.mark.parametrize(
    ("sizes", "family", "claims"),
    [
        ("pareto 1.1", "gamma", 200),
        ("pareto 1.1", "tweedie", 1000),
        ("pareto 1.6", "poisson", 200),
        ("pareto 1.6", "gamma", 5000),
        ("lognormal", "gaussian", 300),
    ],
)
def test_the_true_mean_is_covered_overall_and_by_cell(sizes, family, claims):
    rng, whole, parts = np.random.default_rng(0), [], []
    for _ in range(120):
        scored = book(SIZES[sizes], family, claims, rng)
        sums = CellSummer(scored)(np.arange(len(scored.sample)) % 5, 5)
        for found, table in ((whole, cell_statistics(sums.whole())), (parts, cell_statistics(sums))):
            found.extend(table.p_value)
    for found in map(np.array, (whole, parts)):
        assert np.mean(found > 0.05) >= 0.92
        assert np.mean(found < 0.002) <= 0.03


def test_a_premium_that_is_far_too_low_or_several_times_too_high_is_caught():
    rng = np.random.default_rng(1)
    books = [book(stats.pareto(1.4), "tweedie", 2000, rng) for _ in range(30)]
    for factor in (0.5, 4):
        assert np.mean([level(each, factor).p_value < 0.004 for each in books]) >= 0.9


def test_a_giant_claim_does_not_hide_a_premium_that_is_too_low():
    y = np.random.default_rng(2).gamma(2, 1, 2000)
    ordinary = level(priced(y, 1.5))
    y[0] = 2 * y.sum()
    with_giant = level(priced(y, 1.5))
    assert with_giant.lower == pytest.approx(ordinary.lower, rel=0.1)
    assert with_giant.p_value < 1e-4


def test_light_tails_keep_the_textbook_intervals():
    rng = np.random.default_rng(3)
    y = rng.normal(size=3000)
    normal = level(priced(y, 0.0, "gaussian"))
    expected = stats.ttest_1samp(y, 0).confidence_interval()
    assert normal.observed_upper - normal.observed_lower == pytest.approx(np.ptp(expected), rel=0.1)
    counts = rng.poisson(0.2, 3000)
    jeffreys = stats.gamma(counts.sum() + 0.5).ppf([0.025, 0.975]) / 600
    found = level(priced(counts, 0.2, "poisson"))
    assert found.upper - found.lower == pytest.approx(np.ptp(jeffreys), rel=0.1)
    amounts = rng.gamma(2, 1, 3000)
    found = level(priced(amounts, 2.0))
    assert found.upper - found.lower == pytest.approx(2 * 1.96 * stats.sem(amounts / 2), rel=0.1)


def test_amounts_that_are_large_because_their_rows_are_make_no_tail():
    rng = np.random.default_rng(4)
    mean = 50 * rng.lognormal(0, 2, 1000)
    sums = CellSummer(priced(rng.poisson(mean), mean, "poisson")).whole()
    assert sums.unseen_share < 0.001


@pytest.mark.parametrize("family", ["gamma", "tweedie", "poisson", "gaussian"])
def test_tests_agree_with_the_intervals(family):
    rng = np.random.default_rng(5)
    scored = book(SIZES["pareto 1.6"], family, 1000, rng)
    codes = np.arange(len(scored.sample)) % 40
    table = cells(replace(scored, predicted=scored.predicted * np.geomspace(0.1, 30, 40)[codes]), codes, 40)
    outside = (table.lower > 1) | (table.upper < 1)
    assert (table.lower > 1).any()
    assert (table.upper < 1).any()
    assert ((table.p_value < 0.05) == outside).all()
    whole = level(scored)
    assert [level(scored, end).p_value for end in (whole.lower, whole.upper)] == pytest.approx([0.05] * 2, rel=0.1)
    for figure in map(performance(scored).estimate, ("deviance", "mean_residual", "actual_to_expected")):
        assert [p_value(figure, end) for end in (figure.lower, figure.upper)] == pytest.approx([0.05] * 2)


def test_losses_written_as_negative_amounts_mirror_the_interval():
    scored = book(SIZES["pareto 1.1"], "gaussian", 500, np.random.default_rng(6))
    turned = priced(-scored.sample.y, -scored.predicted, "gaussian")
    up, down = (CellSummer(each).whole().tail(side) for each, side in ((scored, ABOVE), (turned, BELOW)))
    assert up.allowance == pytest.approx(down.allowance)
    assert level(turned).observed_lower == pytest.approx(-level(scored).observed_upper)


def test_the_tail_is_the_same_however_the_rows_are_cut_up():
    rng = np.random.default_rng(7)
    scored = book(SIZES["pareto 1.1"], "tweedie", 1000, rng)
    scored = replace(scored, sample=replace(scored.sample, group=np.repeat(scored.sample.group[::2], 2)))
    part = rng.integers(0, 3, len(scored.sample))
    first, second, third = (CellSummer(scored.take(part == each)).whole() for each in range(3))
    assert first.unseen_share > 0
    pd.testing.assert_series_equal(cell_statistics(first + second + third).iloc[0], level(scored))


def test_losses_residuals_and_comparisons_allow_for_unseen_claims():
    sizes, rng, covered = stats.pareto(1.25), np.random.default_rng(8), []
    # The gamma deviance of predicting m is 2 (y / m - 1 - log(y / m)), and the mean of log y is 1 / 1.25.
    deviance, loss_of_cheaper = 2 * (np.log(sizes.mean()) - 1 / 1.25), 2 * (1 / 0.7 - 1 + np.log(0.7))
    for _ in range(100):
        scored = book(sizes, "gamma", 1000, rng)
        metrics = performance(scored).metrics
        gain = compare(scored, replace(scored, predicted=0.7 * scored.predicted), 1.0).deviance
        truths = ((metrics["deviance"], deviance), (metrics["mean_residual"], 0), (gain, -loss_of_cheaper))
        covered.append([figure.lower <= truth <= figure.upper for figure, truth in truths])
    assert np.mean(covered, axis=0).min() >= 0.92


def test_a_difference_takes_the_matching_ends():
    skewed = Estimate(value=10, std_error=1, lower=7, upper=22, dof=100)
    other = Estimate(value=4, std_error=2, lower=0, upper=9, dof=50)
    found = difference(skewed, other)
    assert (found.value, found.lower, found.upper) == pytest.approx((6, 6 - np.hypot(3, 5), 6 + np.hypot(12, 4)))
    plain = difference(estimate(10, 9, 50), estimate(4, 16, 50))
    assert (plain.lower, plain.upper) == pytest.approx(stats.t.interval(0.95, 50, 6, 5))
    assert difference(skewed, Estimate(value=4)) == Estimate(value=6)


def test_french_claim_sizes_do_not_prove_the_true_premium_too_high(reference_data):
    pool = pd.read_parquet(reference_data / "french_motor_claims.parquet")["ClaimAmount"].to_numpy()
    rng = np.random.default_rng(9)
    found = pd.DataFrame([level(priced(rng.choice(pool, 2500), pool.mean())) for _ in range(100)])
    assert (found.actual_to_expected < 0.9).mean() > 0.3
    assert ((found.lower <= 1) & (found.upper >= 1)).mean() >= 0.95
    assert (found.lower > 0.5).all()


@pytest.mark.parametrize("family", ["gaussian", "poisson", "tweedie", "gamma", "binomial"])
def test_a_rival_s_gain_from_more_outcomes_is_the_change_in_the_deviances(family):
    y, own, rival = np.random.default_rng(10).uniform(0.1, 0.4, (3, 50))
    before, after = (priced(outcomes, own, family) for outcomes in (y, y + own))
    gains = [each.sample.deviance(own) - each.sample.deviance(rival) for each in (before, after)]
    assert rival_gain_from_more(before, rival) == pytest.approx(50 * (gains[1] - gains[0]))


def test_a_sample_without_its_large_claims_shows_no_skill_in_a_constant_that_is_too_low():
    sizes, rng = stats.pareto(1.1), np.random.default_rng(11)
    scores = [performance(priced(sizes.rvs(1000, random_state=rng), 6.0), sizes.mean()) for _ in range(40)]
    r2 = [each.estimate("pseudo_r2") for each in scores]
    assert np.mean([each.value > 0 for each in r2]) > 0.5
    assert np.mean([each.lower > 0 for each in r2]) <= 0.1


def test_an_error_that_rests_on_a_few_buckets_has_few_degrees_of_freedom():
    influence = np.random.default_rng(12).normal(size=256)
    assert from_influence(0.0, influence, 256).dof == 255
    influence[:2] = 1000, -1000
    assert from_influence(0.0, influence, 256).dof == 8


@pytest.mark.parametrize("family", ["gaussian", "poisson", "tweedie"])
def test_intervals_hold_their_value_and_agree_with_their_test_on_awkward_samples(family):
    rng = np.random.default_rng(13)
    for _ in range(150):
        rows = int(rng.choice([1, 2, 7, 16, 40, 300]))
        y = rng.choice([np.ones(rows), rng.pareto(0.5, rows), rng.integers(1, 3, rows)]) * 10.0 ** rng.integers(
            -6, 9
        )
        y *= (rng.random(rows) < rng.choice([0, 0.1, 1])) * (rng.choice([-1, 1]) if family == "gaussian" else 1)
        scored = priced(y, rng.choice([y.mean(), 1.0]) * rng.choice([1 + 0 * y, rng.random(rows)]), family)
        table = cells(scored, rng.integers(0, 3, rows), 4).dropna(subset=["observed_lower", "observed_upper"])
        assert (table.observed.between(table.observed_lower, table.observed_upper)).all()
        outside = ~table.predicted.between(table.observed_lower, table.observed_upper)
        assert ((table.p_value < 0.05) == outside).all()


@pytest.mark.parametrize("offset", [-50, 1e3, 1e9])
def test_a_gaussian_interval_does_not_depend_on_the_origin(offset):
    y = np.random.default_rng(0).normal(size=500)
    near, far = (performance(priced(y + each, each, "gaussian")).estimate("mean_residual") for each in (0, offset))
    assert [far.lower, far.upper] == pytest.approx([near.lower, near.upper], abs=1e-4)
