"""optbinning's own scores and probabilities as the oracle, for its object and for the table that it exports."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from xaireport import load_model

optbinning = pytest.importorskip("optbinning")
pytestmark = pytest.mark.filterwarnings(
    "ignore:Setting an item of incompatible dtype", "ignore:The inplace keyword"
)
PDO = {"scaling_method": "pdo_odds", "scaling_method_params": {"pdo": 20, "odds": 50, "scorecard_points": 600}}
MIN_MAX = {"scaling_method": "min_max", "scaling_method_params": {"min": 300, "max": 850}}


def book():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"age": rng.integers(18, 80, 3000).astype(float), "code": rng.integers(1, 6, 3000)})
    rows["home"] = rng.choice(["own", "rent", "with parents", "it's free"], 3000)
    risk = -0.03 * rows.age + 0.5 * (rows.code % 3) + (rows.home == "rent")
    rows.loc[:200, "age"], rows.loc[200:400, "age"], rows.loc[400:500, "home"] = -999, np.nan, None
    return rows, (rng.random(3000) < 1 / (1 + np.exp(-risk))).astype(int)


def fitted(rows, bad, special, metric, **keys):
    process = optbinning.BinningProcess(
        list(rows), categorical_variables=["code", "home"], special_codes=special, max_n_prebins=6
    )
    return optbinning.Scorecard(process, LogisticRegression(), **keys).fit(
        rows, bad, metric_special=metric, metric_missing=metric
    )


@pytest.mark.parametrize(
    ("special", "metric", "keys"),
    [
        ([-999], "empirical", PDO),
        ({"no file": [-999]}, 0, {**PDO, "intercept_based": True, "rounding": True}),
        ([-999], 0.3, {**MIN_MAX, "reverse_scorecard": True}),
        (None, 0, {}),
    ],
)
def test_the_object_gives_optbinnings_scores_and_probabilities(special, metric, keys):
    rows, bad = book()
    card = fitted(rows, bad, special, metric, **keys)
    rows.loc[2990:, "home"] = "unseen"
    model = load_model(card)
    assert model.score(rows) == pytest.approx(card.score(rows), abs=1e-9)
    assert model.predict(rows) == pytest.approx(card.predict_proba(rows)[:, 1], abs=1e-12)


@pytest.mark.parametrize(("style", "name"), [("summary", "card.csv"), ("detailed", "card.xlsx")])
def test_the_exported_table_gives_them_too(tmp_path, style, name):
    rows, bad = book()
    card = fitted(rows, bad, [-999], "empirical", **PDO)
    table = card.table(style)
    (table.to_csv if name.endswith("csv") else table.to_excel)(tmp_path / name)
    model = load_model(tmp_path / name, special=[-999], points={"base": 600, "odds": 50, "double": 20})
    assert model.score(rows) == pytest.approx(card.score(rows), abs=1e-9)
    assert model.predict(rows) == pytest.approx(card.predict_proba(rows)[:, 1], abs=1e-12)
