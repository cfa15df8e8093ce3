import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit

from tests.samples import sample_of
from xaireport import load_model
from xaireport.analysis.feature_importance.coefficients import FEW_GROUPS, coefficients, drop_one
from xaireport.models.linear.glm import fit_glm

FEATURES = ["between", "within", "zone"]
FORMULA = "y ~ between + within + zone"
FAMILIES = {
    "gaussian": sm.families.Gaussian(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
    "tweedie": sm.families.Tweedie(var_power=1.5),
    "binomial": sm.families.Binomial(),
}
pytestmark = pytest.mark.filterwarnings("ignore:cov_type not fully supported")


def panel(family="poisson", groups=600, size=5, zones=3, seed=0):
    """Groups share a risk, `between` and `zone`. Only `within`, which varies in a group, has an effect."""
    rng = np.random.default_rng(seed)
    group, rows = np.repeat(np.arange(groups), size), groups * size
    zone = np.array([f"z{each % zones}" for each in range(groups)])[group]
    frame = pd.DataFrame({"group": group, "between": rng.normal(size=groups)[group], "zone": zone})
    frame["within"], frame["w"] = rng.normal(size=rows), 1.0 if family == "binomial" else rng.uniform(0.5, 2, rows)
    score = 0.2 * frame["within"] + 0.6 * rng.normal(size=groups)[group]
    draws = {
        "gaussian": lambda: rng.normal(score),
        "binomial": lambda: 1.0 * (rng.random(rows) < expit(2 * score)),
        "poisson": lambda: rng.poisson(frame["w"] * np.exp(score)) / frame["w"],
        "gamma": lambda: rng.gamma(2, np.exp(score)),
        "tweedie": lambda: rng.gamma(rng.poisson(np.exp(score)), 100),
    }
    frame["y"] = draws[family]()
    return frame, sample_of(frame, FEATURES, "y", "w", family, "group")


def oracle(frame, family="poisson", **options):
    return smf.glm(FORMULA, frame, family=FAMILIES[family], var_weights=frame["w"]).fit(tol=1e-12, **options)


def clustered(frame, family="poisson", by="group"):
    return oracle(frame, family, cov_type="cluster", cov_kwds={"groups": frame[by]})


def errors_of(model, sample):
    return coefficients(model, sample, "glm").table.set_index("term").std_error[FEATURES[:2]]


@pytest.mark.parametrize("family", FAMILIES)
def test_errors_and_drop_one_tests_equal_statsmodels(family):
    frame, sample = panel(family)
    model, expected = fit_glm(sample), clustered(frame, family)
    np.testing.assert_allclose(errors_of(model, sample), expected.bse[FEATURES[:2]], rtol=1e-4)
    assert coefficients(model, sample, "glm").errors == "cluster-robust over 600 groups"
    tests = drop_one(model, sample, "glm", fitted_on_it=True)
    wald = expected.wald_test_terms(scalar=True).table.loc[list(tests.features)]
    np.testing.assert_allclose(tests.values, wald["statistic"].astype(float), rtol=1e-3)
    np.testing.assert_allclose(tests.p_values, wald["pvalue"].astype(float), atol=0.005)


def test_a_glm_that_arrives_fitted_gets_errors_for_the_groups():
    frame, sample = panel()
    expected = clustered(frame).bse[FEATURES[:2]]
    assert oracle(frame).bse["between"] < 0.7 * expected["between"]
    for fitted in (oracle(frame), oracle(frame, scale="X2"), clustered(frame)):
        np.testing.assert_allclose(errors_of(load_model(fitted), sample), expected, rtol=1e-4)


def test_a_library_s_own_errors_are_kept_where_they_are_larger():
    frame, sample = panel()
    wider = clustered(frame.assign(region=np.sign(frame["between"]) + frame["group"] % 10 * 3), by="region")
    expected = np.maximum(wider.bse, clustered(frame).bse)[FEATURES[:2]]
    np.testing.assert_allclose(errors_of(load_model(wider), sample), expected, rtol=1e-4)


def test_copies_of_every_row_within_its_group_add_no_precision():
    _, sample = panel()
    copied = sample.take(np.tile(np.arange(len(sample)), 4))
    np.testing.assert_allclose(errors_of(fit_glm(copied), copied), errors_of(fit_glm(sample), sample), rtol=1e-3)


def test_few_groups_are_left_out_in_turn():
    frame, sample = panel("gaussian", groups=12, size=30)
    without = np.array([oracle(frame[frame["group"] != each], "gaussian").params for each in range(12)])
    full = oracle(frame, "gaussian").params
    expected = pd.Series(np.sqrt(np.sum((without - full.to_numpy()) ** 2, axis=0) * 11 / 12), full.index)
    np.testing.assert_allclose(errors_of(fit_glm(sample), sample), expected[FEATURES[:2]], rtol=1e-6)


@pytest.mark.parametrize(("groups", "zones"), [(12, 3), (120, 20)])
def test_idle_features_are_seldom_significant_with_few_groups_to_a_coefficient(groups, zones):
    found = []
    for seed in range(60):
        _, sample = panel("gaussian", groups, 12, zones, seed)
        found.append(drop_one(fit_glm(sample), sample, "glm", fitted_on_it=True).p_values)
    between, within, zone = np.mean(np.array(found) < 0.05, axis=0)
    assert max(between, zone) <= stats.binom.ppf(0.99, 60, 0.05) / 60
    assert within > 1 / 3


def test_a_level_that_one_group_holds_has_no_error():
    frame, _ = panel(size=20, groups=100)
    frame.loc[frame["group"] == 0, "zone"] = "alone"
    sample = sample_of(frame, FEATURES, "y", "w", "poisson", "group")
    table = coefficients(fit_glm(sample), sample, "glm").table
    alone = table["term"].str.contains("alone")
    assert table.loc[alone, "note"].tolist() == [FEW_GROUPS]
    assert (table["std_error"].isna() == alone).all()
    assert (table["p_value"].isna() == alone).all()


def test_a_level_without_events_is_not_made_certain():
    frame, _ = panel(groups=100)
    frame.loc[frame["group"] < 5, ["zone", "y"]] = "quiet", 0.0
    grouped, alone = (
        coefficients(fit_glm(sample), sample, "glm").table.set_index("term").filter(like="quiet", axis=0)
        for sample in (sample_of(frame, FEATURES, "y", "w", "poisson", group) for group in ("group", None))
    )
    assert grouped.std_error.item() >= 0.999 * alone.std_error.item()
