import pickle

import numpy as np
import pytest

from xaireport.analysis.accuracy.level import corrected_means
from xaireport.data.family import LINKS, LOG, Family, Link

FAMILIES = [*map(Family.named, ("gaussian", "poisson", "gamma", "binomial")), Family.named("tweedie", 1.4)]
FITTED = [*((family, family.link) for family in FAMILIES), (Family.named("gaussian"), LOG)]
Y, MEAN, WEIGHT = np.random.default_rng(0).uniform(0.05, 0.95, (3, 20))
STEP = 1e-4


@pytest.mark.parametrize(("family", "link"), FITTED)
def test_score_and_information_are_the_derivatives_of_the_deviance(family, link):
    def differences(y):
        means = (link.inverse(link.forward(MEAN) + step) for step in (-STEP, 0, STEP))
        below, at, above = (WEIGHT * family.unit_deviance(y, mean) / 2 for mean in means)
        return (below - above) / (2 * STEP), (below - 2 * at + above) / STEP**2

    factor, information = family.newton_weights(link, MEAN, WEIGHT)
    score, (slope, curvature) = factor * (Y - MEAN), differences(Y)
    assert score == pytest.approx(slope, abs=1e-6)
    assert family.observed_information(link, score, information) == pytest.approx(curvature, abs=1e-5)
    assert information == pytest.approx(differences(MEAN)[1], abs=1e-5)
    assert family.is_canonical(link) == np.allclose(link.derivative(MEAN), family.variance(MEAN))


def test_the_information_of_gamma_amounts_does_not_depend_on_their_unit():
    assert Family.named("gamma").newton_weights(LOG, MEAN * 1e-9, WEIGHT)[1] == pytest.approx(WEIGHT)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_canonical_link_has_one_over_the_variance_as_its_slope(family):
    slope = (family.canonical(MEAN + STEP) - family.canonical(MEAN - STEP)) / (2 * STEP)
    assert slope == pytest.approx(1 / family.variance(MEAN), rel=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_what_a_family_says_of_its_range_agrees_with_its_deviance(family):
    at_negative, at_large = np.isfinite(family.unit_deviance(np.full(2, 0.5), np.array([-1.0, 2.0])))
    assert (family.is_signed, family.is_bounded) == (at_negative, not at_large)
    assert family.allows_zero == np.isfinite(family.deviance(np.zeros(20), MEAN, WEIGHT))
    assert np.isfinite(family.link_values(np.array([-1.0, 0.0, 1.0, 2.0]))).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_correction_of_the_level_undoes_a_step_on_the_link_scale(family):
    moved = family.link.inverse(family.link.forward(MEAN) - 0.3)
    corrected, value = corrected_means(family, family.correction, moved, WEIGHT, WEIGHT @ MEAN)
    assert corrected == pytest.approx(MEAN)
    assert value == pytest.approx(0.3 if family.is_signed else np.exp(0.3))


def test_a_link_keeps_its_identity_in_another_process():
    assert all(pickle.loads(pickle.dumps(link)) is link for link in LINKS.values())
    other = Link("log", np.log1p, np.expm1)
    assert pickle.loads(pickle.dumps(other)) == other
