"""What is audited predicts as the user's model does on the user's rows, or is refused with the column's name."""

import numpy as np
import pandas as pd
import pytest

from tests.monitoring.conftest import OTHER_STEPS
from tests.own_predictions.authors import AUTHORS, fingerprint
from tests.own_predictions.columns import column
from tests.studies import study_of
from xaireport import Explainer, InputError, audit, monitor
from xaireport.data.originals import Original
from xaireport.evidence.inputs import DataSummary
from xaireport.models.inputs import Input
from xaireport.monitoring import partitions

ROWS = 600
RNG = np.random.default_rng(0)
STEPS = RNG.integers(6, size=ROWS)
KINDS = {"a": "float32", "b": "Int16", "c": "object", "d": "ordered category", "e": "date objects", "f": "zoned"}
TABLE = pd.DataFrame({name: column(kind, RNG.permutation(STEPS), True, RNG) for name, kind in KINDS.items()})
HELD_OUT = {"target": "y", "family": "gaussian", "split": {"holdout": "all"}}


def audited(model, table, **keywords):
    study = study_of(table, {"m": model}, **HELD_OUT, **keywords)
    return study, study.scored("m", study.test).predicted


def saved_as_text(cells, folder):
    lines = (f"{cell},{row % 7}.5,{row % 5 - 2}" for row, cell in enumerate(np.resize(cells, 60)))
    (folder / "book.csv").write_text("\n".join(["a,x,y", *lines]))
    return folder / "book.csv"


def test_hybrid_rows_hold_the_tables_own_cells():
    explainer, order = Explainer(fingerprint, TABLE), RNG.permutation(ROWS)
    mixed = explainer.engine.permuted(explainer.sample.X, [((j,), order) for j in range(len(KINDS))])
    for name, predicted in zip(KINDS, mixed, strict=True):
        np.testing.assert_allclose(
            predicted, fingerprint(TABLE.assign(**{name: TABLE[name][order].set_axis(TABLE.index)}))
        )


def test_further_rows_are_taken_to_the_tables_types_and_bring_their_own_marker():
    complete = TABLE.dropna()
    explainer = Explainer(fingerprint, complete)
    np.testing.assert_allclose(explainer.predict(TABLE), fingerprint(TABLE))
    np.testing.assert_allclose(explainer.predict(complete.iloc[0].to_dict()), fingerprint(complete.head(1)))


def test_one_row_with_a_missing_duration_keeps_its_type():
    table = pd.DataFrame({"x": 1.5, "wait": pd.to_timedelta([None, 1, 2], "h")})
    np.testing.assert_allclose(Explainer(fingerprint, table).predict(table.iloc[0]), fingerprint(table.head(1)))


def test_a_function_that_fails_on_nullable_types_gets_plain_ones():
    table = pd.DataFrame({"n": pd.array([1, None, 3], "Int8"), "word": pd.array(["a", "b", None], "string")})
    explainer = Explainer(lambda rows: np.where(rows["n"] > 2, 2, 0) + np.where(rows["word"] == "a", 1, 0), table)
    assert explainer.predict().tolist() == [1, 0, 2]


def test_a_function_gets_column_names_that_are_numbers():
    table = pd.DataFrame(RNG.normal(size=(30, 2)))
    np.testing.assert_allclose(Explainer(lambda rows: rows[0] - rows[1], table).predict(), table[0] - table[1])


def test_a_model_that_fails_on_decimals_and_date_objects_gets_floats_and_dates():
    table = pd.DataFrame({name: column(name, STEPS, False, RNG) for name in ("Decimal", "date objects", "float32")})

    def model(rows):
        return 0.5 * rows["Decimal"] + rows["date objects"].dt.month + rows["float32"].dtype.itemsize

    expected = [0.5 * float(money) + day.month + 4 for money, day, _ in table.to_numpy()]
    np.testing.assert_allclose(Explainer(model, table).predict(), expected)


@pytest.mark.parametrize(
    ("usual", "rare", "dtype"), [(None, np.nan, object), (1, "1", object), (2**60, 2**60 + 1, "int64")]
)
def test_one_cell_that_cannot_be_handed_on_is_found_among_many(usual, rare, dtype):
    cells = [usual, "other" if dtype is object else 5] * 10_000
    cells[12_345] = rare
    table = pd.DataFrame({"x": np.arange(20_000.0), "odd": pd.Series(cells, dtype=dtype)})
    with pytest.raises(InputError, match=r'"odd" does not reach the model.*row 12346 .*tells'):
        Explainer(fingerprint, table)
    assert len(Explainer(lambda rows: rows["x"] + rows["odd"].isna(), table).predict()) == 20_000


def test_further_rows_are_guarded_too():
    table = pd.DataFrame({"job": pd.Series(["clerk", None], dtype=object)})
    with pytest.raises(InputError, match='"job" does not reach the model'):
        Explainer(fingerprint, table).predict(pd.DataFrame({"job": pd.Series([np.nan], dtype=object)}))


def test_a_mistake_of_ours_in_every_row_is_refused(monkeypatch):
    faithful = Original.restore

    def widening(self, encoded, decode):
        restored = faithful(self, encoded, decode)
        return restored.astype(float) if self.dtype == "Int16" else restored

    monkeypatch.setattr(Original, "restore", widening)
    with pytest.raises(InputError, match='Model "m": "b" does not reach the model'):
        audited(fingerprint, TABLE.assign(y=STEPS))


@pytest.mark.parametrize("author", ["LightGBM", "XGBoost", "histogram boosting"])
def test_a_mistake_in_an_adapter_is_refused(author, monkeypatch):
    table = TABLE[["a", "d"]].assign(d=TABLE["d"].cat.as_unordered())
    model, _ = AUTHORS[author](table, table["d"].cat.codes + table["a"].fillna(0))
    faithful = Input.read
    monkeypatch.setattr(Input, "read", lambda self, cells: faithful(self, cells) % (3 if self.codes else 99))
    with pytest.raises(InputError, match='"d" does not reach the model'):
        Explainer(model, table)


@pytest.mark.parametrize("author", ["LightGBM", "XGBoost", "histogram boosting", "glum"])
def test_a_table_that_lacks_some_levels_and_their_order_is_not_refused(author):
    table = TABLE[["d"]].dropna().assign(x=lambda rows: RNG.normal(size=len(rows)))
    model, own = AUTHORS[author](table, 3.0 * table["d"].cat.codes + table["x"])
    kept = (table["d"] != "east").to_numpy()
    for dtype in ("str", "category"):
        later = table[kept].astype({"d": "str"}).astype({"d": dtype})
        np.testing.assert_allclose(Explainer(model, later).predict(), own[kept], atol=1e-5)


@pytest.mark.parametrize(
    "cells",
    [["01", "02", "10"], ["NA", "EU", ""], ["Diesel", "DIESEL", " gas"], ["1.0", "2.0"], ["true", "False", ""]],
)
def test_a_text_file_is_read_as_pandas_reads_it(cells, tmp_path):
    path = saved_as_text(cells, tmp_path)
    np.testing.assert_allclose(audited(fingerprint, path)[1], fingerprint(pd.read_csv(path)[["a", "x"]]))


@pytest.mark.parametrize(
    ("cells", "model", "expected"),
    [
        (["01", "02"], lambda a: a.map({"01": 3.0, "02": 5.0}).fillna(1), [3, 5]),
        (["01", "02"], lambda a: a.map({1: 3.0, 2: 5.0}).fillna(1), [3, 5]),
        (["NA", "EU"], lambda a: a.map({"NA": 3.0, "EU": 5.0}).fillna(1), [3, 5]),
        (["2024-03-01", "2024-05-01"], lambda a: a.dt.month, [3, 5]),
        (["2024-03-01", "2024-05-01"], lambda a: a.str[5:7].astype(int), [3, 5]),
        (["3%", "5%"], lambda a: a * 100, [3, 5]),
        (["3%", "5%"], lambda a: a.str.rstrip("%").astype(int), [3, 5]),
    ],
)
def test_a_model_that_was_fitted_on_another_reading_gets_that(cells, model, expected, tmp_path):
    _, predicted = audited(lambda rows: model(rows["a"]), saved_as_text(cells, tmp_path))
    np.testing.assert_allclose(predicted, np.resize(expected, 60))


def test_the_reading_is_noted_and_listed_levels_overrule_it(tmp_path):
    path = saved_as_text(["01", "02"], tmp_path)
    study, _ = audited(fingerprint, path)
    assert any('"a" as pandas.read_csv reads' in note for note in study.evidence.find(DataSummary).inferred)
    _, predicted = audited(fingerprint, path, columns={"a": {"levels": ["01", "02"]}})
    np.testing.assert_allclose(predicted, fingerprint(pd.read_csv(path, dtype={"a": "str"})[["a", "x"]]))


def test_a_reading_that_the_file_leaves_open_needs_a_setting(tmp_path):
    path = saved_as_text(["2024-03-01", "2024-05-01"], tmp_path)
    with pytest.raises(InputError, match=r'"a" differently as dates and as text.*data\.date_order.*categorical'):
        audited(fingerprint, path)
    for keywords, options in (({"categorical": ["a"]}, {}), ({"date_order": "dmy"}, {"parse_dates": ["a"]})):
        expected = fingerprint(pd.read_csv(path, **options)[["a", "x"]])
        np.testing.assert_allclose(audited(fingerprint, path, **keywords)[1], expected)


def test_a_pipeline_fitted_on_none_gets_none_from_a_text_file(tmp_path):
    table = pd.DataFrame({"job": pd.Series(["clerk", None, "trade"] * 20, dtype=object), "y": [1, 9, 2] * 20})
    model, own = AUTHORS["imputing pipeline"](table[["job"]], table["y"])
    table.to_csv(tmp_path / "book.csv", index=False)
    np.testing.assert_allclose(audited(model, tmp_path / "book.csv")[1], own)


def baseline_of(model, table, folder):
    settings = {"skip": OTHER_STEPS, "add_challengers": False}
    return audit(data=table, models={"m": model}, analysis=settings, **HELD_OUT).save(folder / "reports", "html")


def mean_prediction(report):
    performance = report.tables["performance"].set_index("metric")["value"]
    return STEPS.mean() / np.ravel(performance["actual_to_expected"])[-1]


def test_every_streamed_batch_has_the_types_of_the_whole_file(tmp_path, monkeypatch):
    # The gaps come last, so the first batches have none.
    names = ["b", "d", "f"]
    TABLE[names].assign(y=STEPS).sort_values("b").to_parquet(path := tmp_path / "new.parquet", row_group_size=100)
    table = pd.read_parquet(path)
    version = baseline_of(fingerprint, table, tmp_path)
    monkeypatch.setattr(partitions, "BATCH_ROWS", 200)
    report = monitor(version, path, "p", model=fingerprint)
    assert mean_prediction(report) == pytest.approx(fingerprint(table[names]).mean())


def test_a_period_is_guarded_and_may_lack_the_audits_gaps(tmp_path):
    table = pd.DataFrame({"job": pd.Series(["clerk", None, "trade"] * 200, dtype=object), "y": STEPS})
    version = baseline_of(fingerprint, table, tmp_path)
    report = monitor(version, table.fillna({"job": "clerk"}).astype({"job": object}), "p", model=fingerprint)
    assert len(report.tables["importance_shift"]) == 1
    table.loc[4, "job"] = np.nan
    with pytest.raises(InputError, match='"job" does not reach the model'):
        monitor(version, table, "p", model=fingerprint)


def test_a_period_in_a_text_file_is_read_as_the_audit_was(tmp_path):
    table = pd.DataFrame({"area": ["01", "2A", "10"] * 200, "start": "2024-03-01", "y": STEPS})
    table.to_csv(tmp_path / "audited.csv", index=False)
    later = table.assign(area=["01", "10"] * 300, start="2025-07-01")
    later.to_csv(tmp_path / "later.csv", index=False)

    def model(rows):
        return fingerprint(rows[["area"]]) + rows["start"].str[5:7].astype(int)

    report = monitor(
        baseline_of(model, tmp_path / "audited.csv", tmp_path), tmp_path / "later.csv", "p", model=model
    )
    assert mean_prediction(report) == pytest.approx(model(later).mean())
