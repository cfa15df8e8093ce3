import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.samples import FEATURES, portfolio, sample_of
from xaireport.analysis.samples.profile import associations, profile
from xaireport.figures.inputs import distributions

BOOK = portfolio(1500).assign(
    density=lambda rows: rows["density"] + rows["age"] / 20 + (rows["region"] == "city"),
    fuel=lambda rows: rows["fuel"].mask((rows["region"] == "hills") & (rows["power"] > 6), "diesel"),
    copies=lambda rows: 1 + rows.index % 3,
)


def strengths(sample):
    return associations(sample).table.set_index(["feature_1", "feature_2"])["value"].sort_index()


def test_dependence_agrees_with_scipy():
    found, ranks = strengths(sample_of(BOOK, FEATURES)), BOOK["density"].rank()
    assert found["age", "density"] == pytest.approx(stats.spearmanr(BOOK["age"], BOOK["density"]).statistic)
    assert found["region", "fuel"] == pytest.approx(
        stats.contingency.association(pd.crosstab(BOOK["region"], BOOK["fuel"]).to_numpy())
    )
    assert found["density", "region"] == pytest.approx(ranks.groupby(BOOK["region"]).transform("mean").corr(ranks))


def test_whole_weights_equal_repeated_rows():
    frame = BOOK.assign(age=BOOK["age"].mask(BOOK.index % 5 == 0))
    weighted, repeated = sample_of(frame, FEATURES, weight="copies"), frame.loc[frame.index.repeat(frame["copies"])]
    np.testing.assert_allclose(strengths(weighted), strengths(sample_of(repeated, FEATURES)))
    age = profile(weighted, {}).table.iloc[0]
    assert age["missing_share"] == pytest.approx(repeated["age"].isna().mean())
    assert float(age["median"]) == repeated["age"].quantile(0.5, interpolation="lower")


def test_the_bars_are_the_shares_of_the_weight():
    result = profile(sample_of(BOOK, FEATURES, weight="exposure"), {})
    bars = [bar.get_height() for bar in distributions(result, ["region"]).axes[0].patches]
    np.testing.assert_allclose(bars, BOOK.groupby("region")["exposure"].sum() / BOOK["exposure"].sum())


def test_a_placeholder_counts_as_far_out():
    frame = BOOK.assign(age=BOOK["age"].mask(BOOK.index < 4, 9999))
    assert profile(sample_of(frame, FEATURES), {}).table["far_out_rows"].tolist() == [4, 0, 0, 0, 0]


def test_a_histogram_agrees_with_numpy():
    age = profile(sample_of(BOOK, FEATURES, weight="exposure"), {}).distributions[0]
    shares = np.histogram(BOOK["age"], age.edges, weights=BOOK["exposure"] / BOOK["exposure"].sum())[0]
    np.testing.assert_allclose(age.weight_shares, shares)
    assert sum(age.weight_shares) == pytest.approx(1)
