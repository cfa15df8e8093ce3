import numpy as np
import pytest

from tests.samples import FEATURES, portfolio, sample_of, true_log_rate
from xaireport.analysis.feature_effects.observed import outcome_bands, profiles
from xaireport.data.binning import bin_feature
from xaireport.data.sample import Scored


def profile_of(frame, name):
    sample = sample_of(frame, FEATURES, "frequency", "exposure", "poisson", "customer")
    scored = Scored("model", sample, np.exp(true_log_rate(frame.fillna({"density": 0}))).to_numpy())
    return next(profiles(scored, [outcome_bands(sample, name)], "frequency"))


def test_means_equal_a_group_by():
    frame = portfolio(2000)
    sums = (
        frame.assign(expected=frame["exposure"] * np.exp(true_log_rate(frame)))
        .groupby("region")
        .sum(numeric_only=True)
    )
    table = profile_of(frame, "region").table
    values = table.pivot(index="x", columns="kind", values="value")
    np.testing.assert_allclose(values["observed"], sums["claims"] / sums["exposure"])
    np.testing.assert_allclose(values["predicted"], sums["expected"] / sums["exposure"])
    np.testing.assert_allclose(values["residual"], (sums["claims"] - sums["expected"]) / sums["exposure"])
    bounded = table[table["kind"] != "predicted"]
    assert bounded["value"].between(bounded["lower"], bounded["upper"]).all()


def test_the_true_model_is_missed_in_about_one_bin_in_twenty():
    results = [profile_of(portfolio(4000, seed), "density") for seed in range(25)]
    assert 0.025 < sum(each.bins_missed for each in results) / sum(each.bins_tested for each in results) < 0.08


def test_a_few_missing_rows_are_pooled_and_named():
    frame = portfolio(4000)
    frame.loc[:2, "density"] = np.nan
    result = profile_of(frame, "density")
    assert sum(label.endswith(", (missing)") for label in result.grid.labels) == 1
    assert not np.isnan(result.grid.points).any()
    assert sum(result.weights) == pytest.approx(frame["exposure"].sum())


def test_bins_nest_within_those_of_the_calibration_tables():
    sample = sample_of(portfolio(4000), FEATURES, "frequency", "exposure", "poisson")
    for name in ("age", "density"):
        bins, _ = outcome_bands(sample, name)
        assert set(bin_feature(sample, name)[0].edges) < set(bins.edges)
        assert np.bincount(bins.assign(sample.column(name))).min() >= 10
