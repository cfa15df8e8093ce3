import numpy as np
import pandas as pd
import pytest

from tests.samples import portfolio
from tests.studies import PORTFOLIO, study_of
from xaireport.errors import InputError

BOOK = portfolio(1200).assign(sample=lambda frame: np.array(["Dev", "val", "OOT", "dev "])[frame.customer % 4])
NAMED = {"column": "sample", "train": "dev", "test": "val", "further": ["oot"]}


def study(frame=BOOK, **split):
    return study_of(frame, {"glm": {"fit": "glm"}}, **PORTFOLIO | {"split": split})


def test_further_rows_change_no_fit_and_the_book_holds_all_rows_in_order():
    found = study(**NAMED)
    assert [(each.name, len(each)) for each in found.data.samples] == [
        ("train", (BOOK.customer % 4).isin([0, 3]).sum()),
        ("test", (BOOK["sample"] == "val").sum()),
        ("oot", (BOOK["sample"] == "OOT").sum()),
    ]
    without = study(BOOK[BOOK["sample"] != "OOT"], column="sample", train="dev", test="val")
    np.testing.assert_allclose(found.tested().predicted, without.tested().predicted, rtol=1e-10)
    np.testing.assert_allclose(found.book.y, BOOK.frequency)
    np.testing.assert_allclose(
        found.scored("glm", found.book).predicted, found.engine().predict(found.book.X, "response")
    )


@pytest.mark.parametrize(
    ("labels", "split", "name"),
    [
        ([2020, 2021, 2022, 2023], {"train": [2020, "2021"], "test": 2022, "further": 2023}, "2023"),
        (pd.date_range("2020", periods=4), {"train": ["2020-01-01", "2020-01-02"], "test": "2020-01-03"}, None),
        (["train", "train", "oot", "test"], {"test": "oot", "further": "test"}, "test (further)"),
        (["train", "Training", "test", "late"], {"further": "late"}, "late"),
    ],
)
def test_labels_of_any_type_are_matched(labels, split, name):
    split = {"further": "2020-01-04"} | split
    found = study(BOOK.assign(sample=pd.Index(labels)[BOOK.customer % 4]), column="sample", **split)
    assert [len(found.test), len(found.further[0])] == [(BOOK.customer % 4 == each).sum() for each in (2, 3)]
    assert found.further[0].name == (name or "2020-01-04")


@pytest.mark.parametrize(
    ("split", "message"),
    [
        (NAMED | {"further": "ooot"}, 'Did you mean "OOT"'),
        (NAMED | {"further": []}, "does not name"),
        (NAMED | {"further": ["oot", "VAL"]}, "to two samples"),
        ({"further": "oot"}, "Name that column"),
        (NAMED | {"test": 0.2}, "split in one way"),
    ],
)
def test_labels_that_do_not_fit_the_column_are_refused(split, message):
    with pytest.raises(InputError, match=message):
        study(**split)
