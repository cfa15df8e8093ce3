"""Parquet gives the table that pandas would give, whole and in batches, and loses nothing that pandas loses."""

import subprocess
import sys
from datetime import date
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from xaireport import InputError
from xaireport.data.reading import open_source
from xaireport.monitoring import partitions
from xaireport.spec.data import FileSpec

TYPED = pd.DataFrame(
    {
        "Int64": pd.array([1, 2, 3, None], "Int64"),
        "boolean": pd.array([True, False, True, None], "boolean"),
        "truths": [True, False, True, None],
        "string": pd.array(["a", "b", "c", None], "string"),
        "float32": pd.array([0.1, 0.2, 0.3, None], "float32"),
        "arrow": pd.array([1, 2, 3, None], "int16[pyarrow]"),
        "ordered": pd.Categorical(["low", "high", "low", None], ["low", "unused", "high"], ordered=True),
        "month": pd.period_range("2024-01", periods=4, freq="M"),
        "day": [date(2024, 1, day) for day in (1, 2, 3, 4)],
        "zoned": pd.date_range("2024-03-30", periods=4, tz="Europe/Zurich", unit="ms"),
        "duration": pd.to_timedelta([1, 2, 3, None], unit="h"),
        "decimal": [Decimal("1.50"), Decimal("2.25"), Decimal("0.10"), None],
    }
)


def whole_and_batches(path, monkeypatch):
    monkeypatch.setattr(partitions, "BATCH_ROWS", 2)
    source = open_source(path, FileSpec(), [])
    pieces = partitions.partitions_of(path, source, source.header)
    return source.load(source.header), [batch.load(source.header) for piece in pieces for batch in piece.batches()]


@pytest.mark.parametrize("written_by_pandas", [True, False])
def test_the_dtypes_are_those_of_read_parquet_in_every_batch(tmp_path, monkeypatch, written_by_pandas):
    table = pa.Table.from_pandas(TYPED)
    pq.write_table(table if written_by_pandas else table.replace_schema_metadata(), tmp_path / "t.parquet", 2)
    expected = pd.read_parquet(tmp_path / "t.parquet").set_axis(pd.RangeIndex(1, 5))
    whole, batches = whole_and_batches(tmp_path / "t.parquet", monkeypatch)
    pd.testing.assert_frame_equal(whole, expected)
    assert len(batches) == 2
    for batch in batches:
        pd.testing.assert_frame_equal(batch, expected.loc[batch.index])


def test_a_stored_index_and_numbered_columns_are_columns(tmp_path):
    pd.DataFrame({"x": [1.5, 2.5]}, pd.Index([7, 9], name="policy")).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame([[1, 2]]).to_parquet(tmp_path / "b.parquet")
    assert open_source(tmp_path / "a.parquet", FileSpec(), []).load(["policy"])["policy"].tolist() == [7, 9]
    assert open_source(tmp_path / "b.parquet", FileSpec(), []).load(["1"])["1"].tolist() == [2]


@pytest.mark.parametrize(("kind", "first"), [(pa.int64(), 2**62), (pa.int64(), -(2**62)), (pa.uint64(), 2**63)])
def test_large_ids_stay_exact_beside_a_gap(tmp_path, monkeypatch, kind, first):
    ids = [first, first + 1, first + 2, None]
    pq.write_table(pa.table({"id": pa.array(ids, kind)}), tmp_path / "t.parquet", 2)
    whole, batches = whole_and_batches(tmp_path / "t.parquet", monkeypatch)
    assert whole["id"].dropna().tolist() == ids[:3]
    pd.testing.assert_frame_equal(pd.concat(batches), whole)


def test_periods_are_read_by_a_process_that_has_seen_none(tmp_path):
    TYPED[["month"]].to_parquet(tmp_path / "t.parquet")
    code = (
        "import pathlib, sys; from xaireport.data.formats.parquet import parquet_source;"
        "print(parquet_source(pathlib.Path(sys.argv[1])).load(['month'])['month'].iloc[0])"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "t.parquet"], text=True) == "2024-01\n"


def test_folders_names_keep_their_spelling(tmp_path, monkeypatch):
    stored = pd.DataFrame(
        {"dept": ["01", "10", "10"], "year": [2023, 2024, 2024], "town": ["a/b c", "x=y", None], "x": [1, 2, 3]}
    )
    stored.to_parquet(tmp_path / "book", partition_cols=["dept", "year", "town"])
    whole, batches = whole_and_batches(tmp_path / "book", monkeypatch)
    pd.testing.assert_frame_equal(whole.sort_values("x")[list(stored)].reset_index(drop=True), stored)
    pd.testing.assert_frame_equal(pd.concat(batches), whole)


def test_files_without_an_ending_count_and_a_table_with_a_log_is_refused(tmp_path):
    for name in ("a.parquet", "000000_0"):
        pd.DataFrame({"x": [1]}).to_parquet(tmp_path / name)
    (tmp_path / "notes.txt").write_text("exported on Monday")
    assert len(open_source(tmp_path, FileSpec(), []).load(["x"])) == 2
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="deleted or replaced"):
        open_source(tmp_path, FileSpec(), [])
