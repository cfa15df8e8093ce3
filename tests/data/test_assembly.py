"""Roles, rules, inference and splits."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.samples import FEATURES, portfolio
from xaireport import InputError
from xaireport.data.assembly import Needs, dataset_from
from xaireport.data.hashing import key_hashes
from xaireport.data.preparation import outcome_of
from xaireport.data.source import frame_source
from xaireport.spec.audit import parse_spec

BOOK = portfolio().assign(row=lambda frame: np.arange(len(frame)))


def dataset(frame=BOOK, split=None, seed=0, **data):
    data = {"target": "claims", "exposure": "exposure", "features": FEATURES, **data}
    spec = parse_spec({"report": {"id": "x", "seed": seed}, "data": data, "split": split or {}}, "audit.toml")
    source = frame_source(frame, "book")
    outcome, inferred = outcome_of(source, spec.data)
    return dataset_from(spec, source, outcome, Needs(), inferred, declared=False)


def held_out(frame, **settings):
    return set(dataset(frame, id="row", **settings).test.extra["row"])


def test_all_problems_come_at_once_with_their_counts_and_rows():
    frame = BOOK.copy()
    frame.loc[[16, 203, 900, 901], "exposure"] = -1
    frame.loc[5, "density"] = np.inf
    frame.loc[7, "age"] = 140
    frame.loc[9, "region"] = "moon"
    frame["claims"] = frame["claims"].mask(frame.index == 2)
    rules = {"age": {"max": 100}, "region": {"levels": ["city", "coast", "hills", "plain"]}}
    with pytest.raises(InputError) as refusal:
        dataset(frame, family="poisson", columns=rules)
    assert [problem.split(". ")[0] for problem in refusal.value.problems] == [
        'book: column "claims" has 1 value that is missing (row 3)',
        'book: column "exposure" has 4 values that are negative: "-1" (rows 17, 204, 901, ...)',
        'book: column "age" has 1 value that is above 100: "140" (row 8)',
        'book: column "region" has 1 value that is outside the listed levels: "moon" (row 10)',
        'book: column "density" has 1 value that is infinite, or too large to compute with: "inf" (row 6)',
    ]


def test_rows_without_weight_are_counted_and_claims_without_exposure_refused():
    quiet, loud = BOOK.index[BOOK["claims"] == 0][:7], BOOK.index[BOOK["claims"] > 0][:1]
    summary = dataset(BOOK.assign(exposure=BOOK["exposure"].mask(BOOK.index.isin(quiet), 0))).summary
    assert (summary.rows_read, summary.rows) == (4000, 3993)
    assert summary.total_outcome == pytest.approx(BOOK["claims"].sum())
    with pytest.raises(InputError, match="no rate exists"):
        dataset(BOOK.assign(exposure=BOOK["exposure"].mask(BOOK.index.isin(loud), 0)))


def test_a_count_with_exposure_equals_a_rate_with_weight():
    count, rate = dataset(), dataset(target="frequency", exposure=None, weight="exposure")
    for field in ("X", "y", "weight", "group"):
        np.testing.assert_array_equal(getattr(count.test, field), getattr(rate.test, field))
    assert count.summary.outcome.family == rate.summary.outcome.family == "poisson"


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_nullable_and_arrow_types_and_a_repeated_index_change_nothing(backend):
    frame = BOOK.assign(age=BOOK["age"].mask(BOOK.index % 9 == 0), fuel=BOOK["fuel"].mask(BOOK.index % 7 == 0))
    other = frame.convert_dtypes(dtype_backend=backend).set_axis([0] * len(frame))
    before = other.copy()
    plain, converted = (dataset(each, {"group": "customer"}) for each in (frame, other))
    np.testing.assert_array_equal(plain.test.X, converted.test.X)
    np.testing.assert_array_equal(plain.test.y, converted.test.y)
    pd.testing.assert_frame_equal(other, before)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (("no", "yes"), None),
        ((False, True), None),
        ((0, 1), None),
        (("good", "bad"), "Bad"),
        ((1, 2), 2),
        ((1, 0), 0),
    ],
)
def test_the_event_of_a_binary_target(labels, positive):
    happened = (BOOK["claims"] > 0).to_numpy()
    frame = BOOK.assign(claims=[labels[each] for each in happened.astype(int)])
    found = dataset(frame, exposure=None, positive=positive)
    assert found.summary.outcome.family == "binomial"
    np.testing.assert_array_equal(found.whole.y, happened)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (["good", "bad"] * 2000, "Name the event"),
        (["good", "bad", "ugly", "good"] * 1000, "3 different values"),
        (np.random.default_rng(0).gamma(1, 1000, 4000), '"gamma" is the usual choice'),
        (np.random.default_rng(0).gamma(1, 1000, 4000) * (np.arange(4000) % 5 == 0), '"tweedie" is the usual'),
        ([0] * 4000, "the same in every row"),
    ],
)
def test_a_doubtful_target_is_not_guessed(target, message):
    with pytest.raises(InputError, match=message):
        dataset(BOOK.assign(claims=target), exposure=None)


def test_inferred_features_are_the_columns_without_a_role():
    found = dataset(
        BOOK.drop(columns="frequency"), {"group": "customer", "column": "split"}, features=None, id="row"
    )
    assert list(found.summary.features) == FEATURES
    assert any("without another role" in note for note in found.summary.inferred)


@pytest.mark.parametrize(
    ("column", "reason"),
    [("row", "identifier"), ("customer", "identifier"), ("frequency", "gives the target away")],
)
def test_an_inferred_id_or_leak_is_refused_until_listed(column, reason):
    frame = BOOK[["claims", "exposure", *FEATURES, column]]
    with pytest.raises(InputError, match=f'"{column}".*{reason}'):
        dataset(frame, features=None)
    assert column in dataset(frame, features=[*FEATURES, column]).summary.features


@given(st.integers(0, 1000), st.sampled_from([{}, {"group": "customer"}, {"group": ["customer", "fuel"]}]))
def test_a_drawn_split_ignores_row_order_and_keeps_groups_whole(seed, split):
    frame = BOOK.head(600)
    test = held_out(frame, split=split, seed=seed)
    assert test == held_out(frame.sample(frac=1, random_state=seed), split=split, seed=seed)
    assert 0.12 < len(test) / len(frame) < 0.28
    if split:
        assert frame["row"].isin(test).groupby([frame[c] for c in np.ravel(split["group"])]).nunique().max() == 1


def test_settings_reach_an_inferred_feature_whatever_its_letter_case():
    frame = BOOK[["claims", "exposure", *FEATURES]].rename(columns=str.upper)
    schema = dataset(frame, features=None, categorical=["power"]).whole.schema
    assert schema["power"].categorical
    with pytest.raises(InputError, match='both "fuel" and "Fuel"'):
        dataset(protected=["Fuel"])


def test_rare_events_are_shared_out():
    frame = BOOK.assign(claims=(BOOK.index % 200 == 0).astype(int))
    assert {(dataset(frame, seed=seed).test.y > 0).sum() for seed in range(6)} == {4}


def test_groups_are_found_in_a_repeating_id_or_in_repeating_rows():
    assert dataset(id="customer").split.group == "customer"
    copies = dataset(pd.concat([BOOK, BOOK.head(1500)]))
    assert copies.split.group == "identical feature rows"
    assert not set(map(tuple, copies.train.X)) & set(map(tuple, copies.test.X))
    assert dataset(features=["age", "power", "region"]).split.group is None


def test_overlap_is_counted_as_pandas_counts_it():
    frame = BOOK.assign(split=np.where(BOOK.index % 4 == 0, " Test", "TRAIN"))
    split = dataset(frame, {"column": "split", "group": "customer"}).split
    test = frame[frame.index % 4 == 0]
    shared = test[test["customer"].isin(frame.loc[frame.index % 4 != 0, "customer"])]
    assert (split.shared_groups, split.shared_test_rows) == (shared["customer"].nunique(), len(shared))
    assert split.shared_test_weight_share == pytest.approx(shared["exposure"].sum() / test["exposure"].sum())
    assert split.table["groups"].iloc[1] == test["customer"].nunique()


@pytest.mark.parametrize(
    ("times", "start"),
    [
        ([2020, 2021, 2022, 2023], 2023),
        (pd.to_datetime(["2020-01-01", "2021-01-01", "2022-12-31", "2023-01-01"]), "2023-01-01"),
        (["2022Q2", "2022Q3", "2022Q4", "2023Q1"], "2023Q1"),
        (pd.period_range("2022Q2", periods=4, freq="Q"), "2023Q1"),
        (pd.period_range("2022-10", periods=4, freq="M"), "2023-01"),
        (pd.period_range("2020", periods=4, freq="Y"), 2023),
        ([20200101, 20210101, 20221231, 20230101], date(2023, 1, 1)),
        ([20200101, 20210101, 20221231, 20230101], "2023-01-01"),
        (pd.to_datetime(["2020-01-01", "2021-01-01", "2022-12-31", "2023-01-01"]), 20230101),
    ],
)
def test_out_of_time(times, start):
    frame = BOOK.assign(when=list(times) * 1000)
    assert held_out(frame, split={"time": "when", "test_from": start}) == set(range(3, 4000, 4))


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"column": "region"}, 'other than "train" and "test"'),
        ({"time": "region", "test_from": "hills"}, "cannot be compared"),
        ({"time": "age", "test_from": 200}, "0 test rows"),
        ({"time": "age", "test_from": 0}, "no training rows"),
    ],
)
def test_an_unusable_split_is_refused(split, message):
    with pytest.raises(InputError, match=message):
        dataset(split=split, features=["power"])


def test_a_key_is_the_same_however_it_is_stored():
    ids = pd.Series([7, 2**40, -3])
    for other in (ids.astype(float), ids.astype("Int64"), ids.astype("category")):
        np.testing.assert_array_equal(key_hashes(other), key_hashes(ids))


def test_a_tiny_table_gets_a_larger_share_held_out_unless_one_is_given():
    tiny = BOOK.head(34).assign(claims=np.arange(34) + 1, age=np.arange(34) + 20)
    assert len(dataset(tiny, family="poisson").test) == 10
    with pytest.raises(InputError, match="7 test rows"):
        dataset(tiny, {"test": 0.2}, family="poisson")
