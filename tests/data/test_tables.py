"""A polars frame or a pyarrow table gives what the same rows give in pandas."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import PoissonRegressor

from tests.monitoring.conftest import OTHER_STEPS
from xaireport import Explainer, InputError, audit, load_model, monitor
from xaireport.data.tables import as_pandas

RNG = np.random.default_rng(0)
ROWS = pl.DataFrame(
    {"a": RNG.normal(size=300), "b": RNG.integers(0, 5, 300), "y": RNG.poisson(1, 300), "kind": ["x", "y"] * 150}
).cast({"kind": pl.Categorical})
MODEL = PoissonRegressor().fit(ROWS.select("a", "b"), ROWS["y"])
KINDS = pytest.mark.parametrize("kind", [lambda rows: rows, pl.DataFrame.to_arrow], ids=["polars", "pyarrow"])


@KINDS
def test_every_type_arrives_and_the_table_stays_whole(kind):
    values = {
        "text": ["a", None],
        "grade": ["B", None],
        "id": [2**62 + 1, None],
        "flag": [True, None],
        "day": [date(2024, 3, 31), None],
        "span": [timedelta(hours=36), None],
    }
    table = kind(pl.DataFrame(values).cast({"grade": pl.Enum(["C", "B", "A"])}))
    frame = as_pandas(table)
    assert {name: frame[name][0] for name in frame} == {name: cells[0] for name, cells in values.items()}
    assert frame.iloc[1].isna().all() and list(frame["grade"].cat.categories) == ["C", "B", "A"]
    pd.testing.assert_frame_equal(as_pandas(table), frame)


@KINDS
def test_the_explainer_and_its_methods(kind):
    ours, theirs = (Explainer(MODEL, table, target="y") for table in (kind(ROWS), ROWS.to_pandas()))
    few, background = ROWS.head(3), ROWS.tail(20)
    np.testing.assert_allclose(ours.predict(kind(few)), MODEL.predict(few.select("a", "b")))
    pd.testing.assert_frame_equal(
        ours.shap(kind(few), background=kind(background)).values,
        theirs.shap(few.to_pandas(), background=background.to_pandas()).values,
    )


@KINDS
def test_the_methods_of_loaded_models(kind):
    points = pl.DataFrame({"variable": ["kind", "kind"], "bin": ["x", "y"], "points": [590, 620]})
    card = load_model(kind(points), points={"base": 600, "odds": 50, "double": 20})
    estimator, product = load_model(MODEL), load_model((MODEL, lambda rows: 1 + rows["b"]))
    for method in (card.predict, card.score, card.reasons, estimator.predict, product.predict):
        pd.testing.assert_frame_equal(pd.DataFrame(method(kind(ROWS))), pd.DataFrame(method(ROWS.to_pandas())))


@KINDS
def test_an_audit_and_its_monitoring(kind, tmp_path):
    keys = {"target": "y", "models": {"m": MODEL}, "split": {"holdout": "all"}, "analysis": {"skip": OTHER_STEPS}}
    ours, theirs = (audit(data=table, **keys) for table in (kind(ROWS), ROWS.to_pandas()))
    pd.testing.assert_frame_equal(ours.tables["performance"], theirs.tables["performance"])
    folder = ours.save(tmp_path, ["html"])
    periods = (monitor(folder, table, "now", model=MODEL) for table in (kind(ROWS), ROWS.to_pandas()))
    pd.testing.assert_frame_equal(*(each.tables["performance"] for each in periods))


def test_what_is_no_table_is_refused_by_name():
    with pytest.raises(InputError, match=r"LazyFrame.*collect"):
        as_pandas(ROWS.lazy())
    with pytest.raises(InputError, match="is a Series"):
        as_pandas(ROWS["a"])
