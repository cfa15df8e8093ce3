"""A column comes back from its floats as it came."""

from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from tests.own_predictions.columns import KINDS, column
from xaireport.data.preparation import sample_from
from xaireport.data.probes import probe_rows

STEPS = np.arange(60) % 6


def restoring(values, **options):
    sample, _, probes = sample_from(pd.DataFrame({"a": values}), ["a"], with_originals=True, **options)
    return sample.schema.with_originals(probes.originals), sample.X


@pytest.mark.parametrize("kind", KINDS)
def test_every_dtype_comes_back_in_any_batch(kind):
    for gaps in (False, True):
        values = column(kind, STEPS, gaps, np.random.default_rng(len(kind)))
        schema, X = restoring(values)
        for rows in (np.arange(60), np.flatnonzero(values.notna())[:1], np.flatnonzero(values.isna())[:1]):
            restored, expected = schema.restore(X[rows])["a"], values.take(rows)
            assert repr(restored.dtype) == repr(expected.dtype)
            assert list(map(repr, restored)) == list(map(repr, expected))


@pytest.mark.parametrize(
    ("values", "further"),
    [
        (pd.Series([Decimal("1.5"), Decimal("2.5")]), Decimal("2.25")),
        (pd.Series([date(2024, 1, 1), date(2024, 3, 1)]), date(2024, 2, 29)),
        (pd.Series([timedelta(days=1), timedelta(days=3)], dtype=object), timedelta(hours=30)),
        (pd.Series(pd.to_timedelta([1, 3], "D")).astype("m8[s]"), pd.Timedelta(hours=30)),
        (pd.Series(["2024-01-01", "2024-03-01"], dtype="M8[ns]"), pd.Timestamp("2024-02-01 12:00")),
        (
            pd.Series(["2024-01-01", "2024-03-01"], dtype="M8[s, Asia/Tokyo]"),
            pd.Timestamp("2024-02-01 12:00+09:00"),
        ),
        (pd.Series([1, None], dtype="UInt8"), 200),
    ],
)
def test_a_value_that_the_table_lacks_takes_the_form_of_the_others(values, further):
    schema, _ = restoring(values)
    restored = pd.Series(schema["a"].restore(schema["a"].encode([further])))
    assert restored.dtype == values.dtype
    assert restored.tolist() == [further]
    assert type(restored.tolist()[0]) is type(values.tolist()[0])


def test_values_that_do_not_fit_the_dtype_come_apart_from_the_others():
    schema, _ = restoring(pd.Series([1, 2, 3], dtype="int8"))
    parts = {
        str(table["a"].dtype): list(rows) for rows, table in schema.restored_parts(np.c_[[1, 2.5, 3, 300, np.nan]])
    }
    assert parts == {"int8": [0, 2], "float64": [1, 3, 4]}


def test_the_check_rows_hold_gaps_extremes_and_rare_levels():
    frame = pd.DataFrame({"x": np.arange(50_000) % 7 + 10.0, "level": "common"})
    frame.loc[[1001, 2002, 3003], "x"] = [np.nan, 1, 99]
    frame.loc[[4004, 5005], "level"] = ["rare", None]
    rows = probe_rows(sample_from(frame, ["x", "level"])[0])
    assert {1001, 2002, 3003, 4004, 5005} <= set(rows)
    assert len(rows) < 520
