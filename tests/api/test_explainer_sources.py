"""An Explainer whose model reads bands of another column."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from tests.samples import portfolio
from xaireport import Explainer, InputError

ROLES = {"target": "claims", "exposure": "exposure", "family": "poisson"}


def banded(rows):
    return rows.assign(band=np.where(rows["age"] < 30, "young", "old"), hilly=rows["region"] == "hills")


@pytest.fixture(scope="module")
def frame():
    return banded(portfolio(800))


@pytest.fixture(scope="module")
def glm(frame):
    formula = "claims ~ band + age + hilly + fuel"
    return smf.glm(formula, frame, family=sm.families.Poisson(), exposure=frame.exposure).fit()


@pytest.fixture(scope="module")
def ex(glm, frame):
    return Explainer(glm, frame, **ROLES, sources={"band": "age", "hilly": "region"})


def test_a_band_moves_with_its_source(ex, glm, frame):
    assert set(ex.features) == {"age", "region", "fuel"}
    curve = ex.partial_dependence("age", grid=[20, 50]).table
    means = [np.average(glm.predict(banded(frame.assign(age=age))), weights=frame.exposure) for age in (20, 50)]
    assert_allclose(curve["value"], means)
    own = glm.params["age"] * frame.age + glm.params["band[T.young]"] * (frame.age < 30)
    shap = ex.shap(frame.head(20), background=frame).values["age"]
    assert_allclose(shap, (own - np.average(own, weights=frame.exposure)).head(20), atol=1e-9)


def test_the_tariff_keeps_the_bands(ex, glm, frame):
    plain = Explainer(glm, frame, **ROLES)
    pd.testing.assert_frame_equal(ex.coefficients().table, plain.coefficients().table)
    assert "band" in set(ex.relativities().table["factor"]) and ex.impact(plain).change == pytest.approx(0)


def test_further_rows_need_only_the_source_and_must_agree_with_it(ex, glm, frame):
    rows = frame.head(30)
    assert_allclose(ex.predict(rows.drop(columns=["band", "hilly"])), glm.predict(rows))
    with pytest.warns(UserWarning, match="not fitted on"):
        assert_allclose(ex.predict(rows.assign(fuel="gas")), glm.predict(rows.assign(fuel=min(frame.fuel))))
    with pytest.raises(InputError, match='"band" is not old'):
        ex.predict(rows.assign(band="young"))
    with pytest.raises(InputError, match='a level of "region"'):
        ex.predict(rows.assign(region="moon"))


@pytest.mark.parametrize(
    ("sources", "message"),
    [({"band": "power"}, "is not bands or groups"), ({"bnad": "age"}, "is not a feature"), ("age", "must lead")],
)
def test_faulty_sources_are_refused(glm, frame, sources, message):
    with pytest.raises(InputError, match=message):
        Explainer(glm, frame, **ROLES, sources=sources)
