from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from tests.samples import sample_of
from xaireport.analysis.accuracy import calibration, ranking
from xaireport.analysis.accuracy.comparison import compare, disagreement
from xaireport.analysis.accuracy.performance import confusion, loss_sums, performance, performance_from
from xaireport.analysis.uncertainty.buckets import mean_by_group
from xaireport.data.sample import Scored
from xaireport.errors import NotRun

FAMILIES = ["gaussian", "poisson", "gamma", "tweedie", "binomial"]


def simulated(family, rows=3000, seed=0):
    """Tied predictions, integer weights and repeated groups."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows).round(1)
    mean = 0.4 / (1 + np.exp(-x)) + 0.05
    y = {
        "gaussian": rng.normal(mean, 0.05),
        "poisson": rng.poisson(mean),
        "gamma": rng.gamma(2, mean / 2),
        "tweedie": rng.gamma(rng.poisson(mean), 1),
        "binomial": rng.random(rows) < mean,
    }[family]
    frame = pd.DataFrame({"x": x, "y": y, "w": rng.integers(1, 4, rows), "g": rng.integers(0, rows // 2, rows)})
    return Scored("model", sample_of(frame, ["x"], "y", "w", family, "g"), 1.1 * mean)


def values(result):
    return {name: estimate.value for name, estimate in result.metrics.items()}


@pytest.mark.parametrize("family", FAMILIES)
def test_deviance_bias_and_decomposition_agree_with_model_diagnostics(family):
    from model_diagnostics import scoring
    from model_diagnostics.calibration import compute_bias

    scored = simulated(family)
    # The oracle mends a lowest block of zeros only in sorted rows.
    scored = scored.take(np.argsort(scored.predicted))
    y, weight, predicted = scored.sample.y, scored.sample.weight, scored.predicted
    binary = family == "binomial"
    score = scoring.LogLoss() if binary else scoring.HomogeneousExpectileScore(2 - scored.sample.family.power)
    factor = 2 if binary else 1
    found = values(performance(scored))
    assert found["deviance"] == pytest.approx(factor * score(y, predicted, weight), rel=1e-10)
    assert found["mean_residual"] == pytest.approx(-compute_bias(y, predicted, weights=weight)["bias_mean"][0])
    bins = calibration.fine_bins(scored)
    ours = calibration.reliability(scored, calibration.fine_sums(scored, bins))
    theirs = scoring.decompose(y, predicted, weight, scoring_function=score)
    for part in ("miscalibration", "discrimination", "uncertainty"):
        assert getattr(ours, part) == pytest.approx(factor * theirs[part][0], rel=1e-8)


@given(st.integers(0, 1000))
def test_binary_metrics_agree_with_scikit_learn(seed):
    scored = simulated("binomial", 400, seed)
    arguments, weight = (scored.sample.y, scored.predicted), {"sample_weight": scored.sample.weight}
    false_positive, true_positive, _ = metrics.roc_curve(*arguments, **weight)
    expected = {
        "log_loss": metrics.log_loss(*arguments, **weight),
        "brier": metrics.brier_score_loss(*arguments, **weight),
        "auc": metrics.roc_auc_score(*arguments, **weight),
        "gini": 2 * metrics.roc_auc_score(*arguments, **weight) - 1,
        "ks": np.abs(true_positive - false_positive).max(),
        "average_precision": metrics.average_precision_score(*arguments, **weight),
    }
    found = values(performance(scored))
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-10)


def test_confusion_table_agrees_with_scikit_learn():
    scored = simulated("binomial")
    cutoff = float(np.median(scored.predicted))
    arguments, weight = (scored.sample.y, scored.predicted >= cutoff), {"sample_weight": scored.sample.weight}
    result = confusion(scored, cutoff)
    counts = result.counts
    table = [[counts.true_negative, counts.false_positive], [counts.false_negative, counts.true_positive]]
    np.testing.assert_allclose(table, metrics.confusion_matrix(*arguments, **weight))
    for name in ("accuracy", "precision", "recall", "f1"):
        assert result.rates[name].value == pytest.approx(getattr(metrics, f"{name}_score")(*arguments, **weight))
    with pytest.raises(NotRun, match="too few"):
        confusion(scored, float(scored.predicted.max()))


def test_gini_is_twice_the_area_above_the_lorenz_curve():
    scored = simulated("poisson")
    sample = scored.sample
    pooled = pd.DataFrame({"w": sample.weight, "a": sample.weight * sample.y}).groupby(scored.predicted).sum()
    x, y = (np.append(0, pooled[name].cumsum() / pooled[name].sum()) for name in "wa")
    assert values(performance(scored))["gini"] == pytest.approx(1 - 2 * np.trapezoid(y, x))
    curve = ranking.lorenz("model", calibration.fine_sums(scored, calibration.fine_bins(scored))).curve
    np.testing.assert_allclose(curve.outcome_share, np.interp(curve.weight_share, x, y), atol=1e-12)


@pytest.mark.parametrize(
    "statistic",
    [
        ranking.concentration,
        ranking.kolmogorov_smirnov,
        ranking.average_precision,
        lambda *totals: ranking.gini(*totals, binary=True),
        lambda *totals: ranking.gini(*totals, binary=False),
    ],
)
def test_derivatives_equal_finite_differences(statistic):
    rng = np.random.default_rng(0)
    weight = rng.uniform(5, 9, 12)
    actual = weight * np.linspace(0.1, 0.6, 12) * rng.uniform(0.7, 1.3, 12)
    found, steps = statistic(weight, actual), 1e-6 * np.eye(12)
    by_weight = [(statistic(weight + step, actual).value - found.value) / 1e-6 for step in steps]
    by_actual = [(statistic(weight, actual + step).value - found.value) / 1e-6 for step in steps]
    np.testing.assert_allclose([found.by_weight, found.by_actual], [by_weight, by_actual], atol=1e-7)


@pytest.mark.parametrize("family", FAMILIES)
def test_integer_weights_equal_repeated_rows_in_values_and_errors(family):
    scored = simulated(family)
    repeated = scored.take(np.repeat(np.arange(len(scored.sample)), scored.sample.weight.astype(int)))
    repeated = replace(repeated, sample=replace(repeated.sample, weight=np.ones(len(repeated.sample))))
    pd.testing.assert_frame_equal(performance(scored).table, performance(repeated).table, rtol=1e-9)


@pytest.mark.parametrize("family", FAMILIES)
def test_sums_of_parts_give_the_metrics_of_the_whole(family):
    scored = simulated(family)
    bins = calibration.fine_bins(scored)
    first, second = (scored.take(rows) for rows in np.split(np.arange(len(scored.sample)), [700]))
    fine = calibration.fine_sums(first, bins) + calibration.fine_sums(second, bins)
    losses = loss_sums(first, 0.3) + loss_sums(second, 0.3)
    merged = performance_from("model", "test", fine, losses, ranking.Ranks.of_bins(fine))
    pd.testing.assert_frame_equal(merged.table, performance(scored, 0.3).table, rtol=0.02)
    assert merged.estimate("deviance").std_error == pytest.approx(
        performance(scored).estimate("deviance").std_error
    )


def test_errors_follow_groups_not_rows():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"g": np.arange(5000), "y": rng.normal(size=5000)}).loc[np.repeat(np.arange(5000), 9)]
    sample = sample_of(frame, ["g"], "y", group="g")
    assert mean_by_group(sample, sample.y).std_error == pytest.approx(5000**-0.5, rel=0.12)


def test_a_prediction_of_zero_for_an_event_leaves_the_deviance_undefined():
    scored = simulated("poisson")
    predicted = scored.predicted.copy()
    predicted[np.flatnonzero(scored.sample.y)[:3]] = 0
    broken = replace(scored, predicted=predicted)
    result = performance(broken)
    assert (result.impossible_rows, values(result)["deviance"], values(result)["pseudo_r2"]) == (3, None, None)
    assert values(result)["actual_to_expected"] > 0
    assert compare(scored, broken, 0.3).deviance.value is None
    assert compare(broken, scored, 0.3).p_value is None


@pytest.mark.parametrize("family", ["poisson", "binomial"])
def test_without_events_the_level_is_tested_and_the_ranking_undefined(family):
    scored = simulated(family, 200)
    result = performance(replace(scored, sample=replace(scored.sample, y=np.zeros(200))), 0.3)
    ratio = result.estimate("actual_to_expected")
    assert (ratio.value, ratio.lower, values(result)["gini"]) == (0, 0, None)
    assert 0 < ratio.upper < 0.1
    assert result.level_p_value < 1e-6


def test_outcomes_of_both_signs_have_no_ratios():
    scored = simulated("gaussian")
    centred = Scored("model", replace(scored.sample, y=scored.sample.y - 0.25), scored.predicted - 0.25)
    found, before = values(performance(centred)), values(performance(scored))
    assert (found["actual_to_expected"], found["gini"]) == (None, None)
    assert (found["mean_residual"], found["pseudo_r2"]) == pytest.approx(
        (before["mean_residual"], before["pseudo_r2"])
    )


def test_comparison_is_the_paired_difference():
    scored = simulated("poisson")
    rival = Scored("rival", scored.sample, scored.predicted / 1.1)
    own, other, paired = performance(scored, 0.3), performance(rival, 0.3), compare(scored, rival, 0.3)
    assert paired.deviance.value == pytest.approx(values(own)["deviance"] - values(other)["deviance"])
    assert paired.pseudo_r2.value == pytest.approx(values(other)["pseudo_r2"] - values(own)["pseudo_r2"])
    assert paired.deviance.std_error < own.estimate("deviance").std_error / 3
    assert (paired.gini.value, paired.gini.std_error) == (0, 0)
    assert compare(scored, scored, 0.3).p_value == 1
    assert own.best_rival([own, other]) is other


def test_dislocation_and_double_lift_follow_the_ratio_of_predictions():
    scored = simulated("poisson")
    sample, dearer = scored.sample, scored.sample.column("x") > 0
    result = disagreement(scored, Scored("rival", sample, scored.predicted * np.where(dearer, 1.3, 0.99)))
    shares = result.dislocation.set_index("label").weight_share
    assert shares["+20% to +50%"] == result.far_share == pytest.approx(sample.mean(dearer))
    assert shares["−2% to +2%"] == pytest.approx(1 - sample.mean(dearer))
    lift = result.double_lift
    assert list(lift.label) == ["−1%", "+30%"]
    np.testing.assert_allclose(lift.challenger / lift.predicted, [0.99, 1.3])
    assert lift.observed[1] == pytest.approx(np.average(sample.y[dearer], weights=sample.weight[dearer]))


def test_french_motor_matches_the_published_figures(motor, motor_reference, reference_data):
    import lightgbm

    features, published = motor_reference["features"], motor_reference["published"]["test"]["lgb"]
    train, test = (motor[motor["split"] == name] for name in ("train", "test"))
    coded = test[features].assign(
        **{name: test[name].astype(str).map(codes) for name, codes in motor_reference["codes"].items()}
    )
    predicted = lightgbm.Booster(model_file=reference_data / "french_motor_lgb.txt").predict(coded.to_numpy(float))
    scored = Scored("lgb", sample_of(test, features, "Freq", "Exposure", "poisson", "group_id"), predicted)
    found = values(performance(scored, np.average(train["Freq"], weights=train["Exposure"])))
    assert found["deviance"] == pytest.approx(published["deviance"], abs=5e-8)
    assert found["pseudo_r2"] == pytest.approx(published["pseudo_r2"], abs=5e-9)
    assert found["actual_to_expected"] == pytest.approx(0.994, abs=5e-4)
