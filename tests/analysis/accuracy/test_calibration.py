from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.analysis.accuracy.test_performance import FAMILIES, simulated
from tests.samples import cells, sample_of
from xaireport.analysis.accuracy import calibration
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.samples import stability
from xaireport.analysis.uncertainty.buckets import buckets_of
from xaireport.analysis.uncertainty.cells import CellSummer
from xaireport.data.sample import Scored
from xaireport.evidence.stability import Shares


def fine_of(scored):
    return calibration.fine_sums(scored, calibration.fine_bins(scored))


@pytest.mark.parametrize("family", FAMILIES)
def test_cells_hold_weighted_means_and_an_empty_one_is_undefined(family):
    scored = simulated(family)
    sample, codes = scored.sample, (scored.sample.column("x") > 0.5).astype(np.int64)
    table = cells(scored, codes, 3)
    for cell in (0, 1):
        means = [
            np.average(each[codes == cell], weights=sample.weight[codes == cell])
            for each in (sample.y, scored.predicted)
        ]
        assert [table.observed[cell], table.predicted[cell]] == pytest.approx(means)
        assert table.lower[cell] < means[0] / means[1] < table.upper[cell]
    assert table.iloc[2].drop(["rows", "events", "weight"]).isna().all()


@pytest.mark.parametrize("family", ["poisson", "gamma", "tweedie", "gaussian"])
def test_cell_tests_do_not_depend_on_units(family):
    scored = simulated(family)
    sample, codes = scored.sample, np.arange(3000) % 40
    rescaled = Scored(
        "model", replace(sample, y=sample.y * 1e4, weight=sample.weight / 365), scored.predicted * 1e4
    )
    shown = ["actual_to_expected", "lower", "upper", "p_value"]
    pd.testing.assert_frame_equal(cells(scored, codes, 40)[shown], cells(rescaled, codes, 40)[shown])


def test_cells_with_few_events_keep_their_error_rate():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"g": np.arange(200_000) // 2})
    frame["y"] = rng.poisson(0.05 * rng.gamma(0.5, 2, 100_000)[frame["g"]])
    scored = Scored("model", sample_of(frame, ["g"], "y", family="poisson", group="g"), np.full(200_000, 0.05))
    table = cells(scored, np.arange(200_000) // 100, 2000)
    assert (table.events == 0).any()
    assert 0.93 <= ((table.lower <= 1) & (table.upper >= 1)).mean() <= 0.98
    assert (table.p_value < 0.01).mean() <= 0.015


def test_jeffreys_test_is_the_beta_distribution_function():
    scored = simulated("binomial")
    scored = replace(scored, sample=replace(scored.sample, weight=np.ones(3000)))
    fine = fine_of(scored)
    bands = calibration.bands_of(fine)
    rows = pd.DataFrame({"y": scored.sample.y, "p": scored.predicted})
    by_band = rows.groupby(bands[calibration.fine_bins(scored).assign(scored.predicted)])
    events, count = by_band.y.sum(), by_band.size()
    expected = stats.beta.cdf(by_band.p.mean(), events + 0.5, count - events + 0.5)
    np.testing.assert_allclose(
        calibration.by_prediction("m", "test", fine.merged(bands)).cells.jeffreys_p, expected
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")
def test_calibration_slope_agrees_with_a_glm_with_clustered_errors(family):
    import statsmodels.api as sm

    scored = simulated(family)
    scored = replace(scored, sample=replace(scored.sample, weight=np.ones(3000)))
    ours = scored.sample.family
    theirs = sm.families.Binomial() if ours.power is None else sm.families.Tweedie(var_power=ours.power)
    model = sm.GLM(
        scored.sample.y,
        sm.add_constant(ours.link.forward(scored.predicted)),
        sm.families.Gaussian() if family == "gaussian" else theirs,
    )
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": buckets_of(scored.sample)})
    slope = calibration.calibration_slope(fine_of(scored))
    assert slope.value == pytest.approx(fit.params[1], rel=2e-3)
    assert slope.std_error == pytest.approx(fit.bse[1], rel=0.05)


def test_a_constant_prediction_has_no_slope_and_no_discrimination():
    scored = replace(simulated("poisson"), predicted=np.full(3000, 0.3))
    result = calibration.reliability(scored, fine_of(scored))
    assert result.slope.value is None
    assert result.discrimination == pytest.approx(0, abs=1e-12)


def counted(*counts):
    return Shares(shares=tuple(np.array(counts) / sum(counts)), effective_rows=sum(counts))


def test_psi_and_its_test_agree_with_plain_formulas():
    before, after = counted(300, 500, 200, 0), counted(20, 60, 20, 0)
    assert stability.psi(before, after) == pytest.approx(-0.1 * np.log(0.2 / 0.3) + 0.1 * np.log(0.6 / 0.5))
    ratio = stats.chi2_contingency([[300, 500, 200], [20, 60, 20]], lambda_="log-likelihood")
    expected = stats.f.sf(ratio.statistic / ratio.dof, ratio.dof, 100)
    assert stability.shift_p_value(before, after) == pytest.approx(expected)
    assert stability.psi_upper(before, after) > stability.psi(before, after)


def test_psi_floors_an_empty_bin_alike_on_both_sides():
    before, after = counted(50, 50, 0), counted(50, 40, 10)
    expected = -0.1 * np.log(0.4 / 0.5) + (0.1 - 1e-4) * np.log(0.1 / 1e-4)
    assert stability.psi(before, after) == stability.psi(after, before) == pytest.approx(expected)


def test_one_bin_in_use_is_no_shift_and_all_missing_is_a_clear_one():
    constant, missing = counted(100, 0), counted(0, 100)
    assert (stability.psi(constant, constant), stability.shift_p_value(constant, constant)) == (0, 1)
    assert stability.psi(constant, missing) == pytest.approx(2 * (1 - 1e-4) * np.log(1e4))
    assert stability.shift_p_value(constant, missing) < 1e-20


def test_effective_rows_count_a_group_of_equal_rows_once():
    frame = pd.DataFrame({"g": np.repeat(np.arange(4000), 5)})
    scored = Scored("model", sample_of(frame, ["g"], group="g"), np.zeros(len(frame)))
    shares = stability.shares(CellSummer(scored)(frame["g"].to_numpy() % 10, 10))
    assert shares.effective_rows == pytest.approx(4000, rel=0.1)


def test_weights_that_undo_undersampling_are_no_bands_of_exposure():
    frame = pd.DataFrame({"x": np.arange(600.0), "y": np.arange(600) % 3 == 0})

    def bands(weight):
        sample = sample_of(frame.assign(w=weight), ["x"], "y", "w", "binomial")
        return calibration.by_exposure(Scored("m", sample, np.full(600, 0.1)), "w")

    assert bands(np.where(frame["y"], 1.0, 5.0)) is None
    assert bands(1 + frame["x"] % 2) is not None


def test_a_cell_goes_by_its_lowest_value_on_an_axis_even_if_pooled():
    age = np.repeat(np.arange(20.0, 60), 10)
    # The one amount among the ages 32 to 35 would be given away, so that bin joins another.
    amount = np.where((age < 32) | (age > 35) | (np.arange(400) == 130), age, 0)
    sample = sample_of(pd.DataFrame({"age": age, "y": amount}), ["age"], "y", family="tweedie")
    (result,) = calibration.by_features(Scored("m", sample, np.ones(400)), Ledger())
    assert result.cells.label[3] == "32 to 35, 36 to 39"
    assert result.ticks == ("20", "24", "28", "32", "40", "44", "48", "52", "56")


def test_the_slope_is_found_where_a_fitted_probability_rounds_to_one():
    rng = np.random.default_rng(0)
    score = np.append(rng.normal(size=4800), np.full(200, 20.0))
    frame = pd.DataFrame({"score": score, "y": rng.binomial(1, stats.logistic.cdf(2.5 * score))})
    scored = Scored("m", sample_of(frame, ["score"], "y", family="binomial"), stats.logistic.cdf(score))
    slope = calibration.calibration_slope(fine_of(scored))
    assert slope.lower < 2.5 < slope.upper
