"""A model with `prior` keeps its engine, and gives the numbers of a function that corrects the odds itself."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from xaireport import Explainer, load_model

_rng = np.random.default_rng(0)
X = pd.DataFrame(_rng.normal(size=(120, 3)), columns=["a", "b", "c"])
ROWS = X.assign(bad=(X.a * X.b + X.a + _rng.normal(size=120) > 0).astype(int), weight=_rng.uniform(0.2, 3, 120))
PRIOR = {"fitted": 0.5, "population": 0.1}
ROLES = {"features": list(X), "target": "bad", "weight": "weight"}


@pytest.mark.parametrize(
    ("model", "method"),
    [(LGBMClassifier(n_estimators=8, min_child_samples=5, verbose=-1), "tree"), (LogisticRegression(), "terms")],
)
def test_a_corrected_model_keeps_its_engine(model, method):
    model.fit(X, ROWS.bad)

    def corrected(rows):
        raw = model.predict_proba(rows)[:, 1]
        return raw / (9 - 8 * raw)

    ours, plain = Explainer(load_model(model, prior=PRIOR), ROWS, **ROLES), Explainer(corrected, ROWS, **ROLES)
    assert (ours.engine.method, plain.engine.method) == (method, "plain")
    for answer in (
        lambda ex: ex.predict(X),
        lambda ex: ex.partial_dependence("a").table["value"],
        lambda ex: ex.partial_dependence("a", scale="link").table["value"],
        lambda ex: ex.permutation_importance().table["value"],
        lambda ex: ex.engine.dependence_at_rows(ex.sample, [(0,), (0, 1)]),
        lambda ex: ex.shap(X.head(3), background=None).values,
        lambda ex: ex.shap(X.head(3), background=None).baseline,
        lambda ex: ex.shap(X.head(3), background=None, method="kernel").baseline,
        lambda ex: ex.shap_interactions(X.head(3), background=None).values,
    ):
        assert_allclose(answer(ours), answer(plain), atol=1e-9)


def test_a_corrected_forest_says_why_it_is_called():
    forest = RandomForestClassifier(5, max_depth=1, random_state=0).fit(X, ROWS.bad)
    engine = Explainer(load_model(forest, prior=PRIOR), ROWS, **ROLES).engine
    assert engine.method == "plain" and '"prior" corrects the log odds' in engine.note
