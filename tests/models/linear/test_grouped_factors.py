"""Groups of levels, zones and shrunk coefficients in the built-in GLM."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor

from tests.samples import sample_of
from xaireport.errors import InputError
from xaireport.models.linear.formula import terms_of
from xaireport.models.linear.glm import Glm, fit_glm, fit_terms

FORMULA = 'groups(make, [["a", "b"], [], ["c"]]) + zones(long, lat, [4, 5], [51], ["112", "133"])'


@pytest.fixture(scope="module")
def frame():
    rng, rows = np.random.default_rng(0), 1500
    frame = pd.DataFrame({"make": rng.choice([*"abcde", None], rows), "w": rng.uniform(0.5, 2, rows)})
    frame["long"], frame["lat"] = rng.uniform(3, 6, rows).round(1), rng.uniform(50, 52, rows).round(1)
    frame.loc[:40, "lat"] = np.nan
    return frame.assign(y=rng.gamma(3, 100 + 50 * (frame.long > 5)))


def rows_of(frame, family="gamma"):
    return sample_of(frame, ["make", "long", "lat"], "y", "w", family)


def test_groups_and_zones_are_the_classes_that_they_name(frame):
    model = fit_glm(rows_of(frame), FORMULA)
    group = frame.make.map({"a": "1", "b": "1", "c": "3", "d": "2", "e": "2"}).fillna("none")
    zone = np.select(
        [frame.lat.isna(), (frame.lat < 51) & (frame.long >= 4), frame.long >= 5], ["none", "3", "2"], "1"
    )
    design = sm.add_constant(pd.get_dummies(pd.DataFrame({"g": group, "z": zone}), drop_first=True, dtype=float))
    oracle = sm.GLM(frame.y, design, sm.families.Gamma(sm.families.links.Log()), var_weights=frame.w).fit()
    np.testing.assert_allclose(model.predict(frame), oracle.predict(design), rtol=1e-6)
    for again in (Glm.from_json(model.stored().content), fit_glm(rows_of(frame), model.formula)):
        np.testing.assert_allclose(again.predict(frame), model.predict(frame))
    table = frame.astype({"make": object})
    in_glum = GeneralizedLinearRegressor(formula=model.glum_formula(), family="gamma", alpha=0, gradient_tol=1e-9)
    in_glum.fit(table, frame.y, sample_weight=frame.w)
    np.testing.assert_allclose(in_glum.predict(table), model.predict(frame), rtol=1e-6)
    new, other = (model.predict(frame.head(1).assign(make=make)) for make in ("unseen", "d"))
    assert new == other


@pytest.mark.parametrize(
    "formula",
    [
        "groups(make)",
        'groups(make, [["a"], ["a"]])',
        'groups(make, [["z"]])',
        "zones(long)",
        'zones(long, make, [4], [1], ["11", "12"])',
        'zones(long, lat, [4], [51], ["11", "1"])',
        'zones(long, lat, [5, 4], [], ["123"])',
        'zones(2 * long, lat, [4], [], ["12"])',
    ],
)
def test_malformed_groups_and_zones_are_refused(frame, formula):
    with pytest.raises(InputError):
        fit_glm(rows_of(frame), formula)


@pytest.mark.parametrize("family", ["gaussian", "gamma", "poisson"])
def test_a_shrunk_coefficient_balances_its_score_from_any_start(frame, family):
    sample = rows_of(frame, family)
    terms = terms_of("long + make", sample)
    for near in (None, np.full(len(sample), 5.0)):
        model = fit_terms(sample, terms, shrinkage={"long": 900.0}, near=near)
        mean = model.predict(frame)
        factor = sample.family.newton_weights(model.link, mean, sample.weight)[0]
        score = np.sum(factor * (sample.y - mean) * frame.long)
        assert score == pytest.approx(900 * model.coefficients[0][0], rel=1e-4)
