import numpy as np
import pandas as pd
import pytest

from xaireport import Explainer, InputError, load_model

TABLE = """factor,level,relativity
base,,0.08
age,18-25,1.75
age,26-64,1
age,65+,1.125
region,Zürich,1.3
region,NA,0.9
region,missing,1.1
"""
ROWS = pd.DataFrame({"age": [18, 25.5, 26, 65, 99], "region": ["Zürich", "NA", None, "moon", "NA"]})
EXPECTED = 0.08 * np.array([1.75 * 1.3, 1.75 * 0.9, 1.1, 1.125, 1.125 * 0.9])


@pytest.fixture
def tariff(tmp_path):
    def load(text, encoding="utf-8", **keys):
        (path := tmp_path / "tariff.csv").write_bytes(text.encode(encoding))
        return load_model(path, **keys)

    return load


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TABLE, "utf-8"),
        (TABLE.replace(",", ";").replace(".", ",").replace("\n", "\r\n"), "cp1252"),
        (TABLE.replace(",", "\t"), "utf-16"),
        (
            "Motor tariff,,\n,,\n" + TABLE.replace("factor,level", " Rating Factor ,BAND") + ",,\nDraft,,",
            "utf-8-sig",
        ),
        (TABLE.replace("\nage,26", "\n,26").replace("\nregion,NA", "\n,NA"), "utf-8"),
        (TABLE.replace("1.75", "175%").replace("base", "Base rate"), "utf-8"),
        (TABLE.replace("18-25", '"[18,26)"').replace("26-64", "26 to under 65").replace("65+", ">= 65"), "utf-8"),
        (TABLE.replace("18-25", "<26").replace("26-64", '"[26, 64]"').replace("65+", '"(64, inf)"'), "utf-8"),
    ],
)
def test_the_ways_of_saving_a_table_give_one_tariff(tariff, text, encoding):
    model = tariff(text, encoding)
    np.testing.assert_allclose(model.predict(ROWS), EXPECTED)
    assert model.categorical_features() == {"region"}


def test_a_workbook_with_limits_in_columns(tmp_path):
    rows = [("base", None, None, 0.1), ("age", None, 25, 2), ("age", 26, None, 1)]
    pd.DataFrame(rows, columns=["Factor", "From", "To", "Relativity"]).to_excel(tmp_path / "t.xlsx", index=False)
    np.testing.assert_allclose(load_model(tmp_path / "t.xlsx").predict(ROWS), [0.2, 0.2, 0.1, 0.1, 0.1])


def test_a_column_that_is_banded_already_is_matched_by_its_labels(tariff):
    rows = ROWS.assign(age=["18-25", "18-25", "26-64", "65+", "65+"])
    np.testing.assert_allclose(tariff(TABLE).predict(rows), EXPECTED)


def test_a_two_way_table_and_a_row_for_all_other_levels(tariff):
    model = tariff(
        "factor,level,factor 2,level 2,relativity\nbase,,,,1\nregion,NA,,,1\nregion,*,,,3\nage,<26,region,NA,2\n"
    )
    np.testing.assert_allclose(model.predict(ROWS), [3, 2, 3, 3, 1])


def test_numbers_that_are_codes_are_levels_and_ages_are_not(tariff):
    lines = [f"{name},{level},2" for name, levels in (("zone", "1357"), ("age", "1234")) for level in levels]
    model = tariff("\n".join(["factor,level,relativity", "base,,1", *lines]))
    assert model.categorical_features() == {"zone"}
    np.testing.assert_allclose(model.predict(pd.DataFrame({"zone": [3, 4], "age": [1, 2.5]})), [4, 2])


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        ('factor,level,relativity\nbase,,"1,250"\nage,0+,2', None),
        ("factor;level;relativity\nbase;;1.250\nage;0+;2", None),
        ("factor,level,relativity\nbase,,1.250\nage,0+,2", 2.5),
        ('factor,level,relativity\nbase,,"1,250"\nage,0+,1.125', 1250 * 1.125),
        ("factor;level;relativity\nbase;;1.250\nage;0+;1,125", 1250 * 1.125),
        ("factor;level;relativity\nbase;;0,080\nage;0+;2", 0.16),
    ],
)
def test_a_base_rate_with_three_digits_after_its_mark_is_read_by_the_other_numbers_or_refused(tariff, text, rate):
    if rate is None:
        with pytest.raises(InputError, match="in the thousands"):
            tariff(text)
    else:
        np.testing.assert_allclose(tariff(text).predict(ROWS), rate)


def test_default_is_the_row_for_other_levels_only_if_the_data_have_no_such_level(tariff):
    model = tariff("factor,level,relativity\nbase,,1\nstatus,default,3\nstatus,current,2")
    np.testing.assert_allclose(model.predict(pd.DataFrame({"status": ["current", "new"]})), [2, 3])
    explainer = Explainer(model, pd.DataFrame({"status": ["default", "current"]}))
    with pytest.warns(UserWarning, match="new"):
        np.testing.assert_allclose(explainer.predict({"status": ["new", "default"]}), [1, 3])


def test_levels_match_however_a_spreadsheet_wrote_their_numbers(tariff):
    model = tariff('factor,level,relativity\nbase,,0.5\nexcess,"1,000",4\nexcess,250.0,2\nnew,1,3\nnew,0,1')
    rows = pd.DataFrame({"excess": [1000, 250], "new": [True, False]})
    np.testing.assert_allclose(Explainer(model, rows).predict(), [6, 1])


def test_odds_ratios(tariff):
    np.testing.assert_allclose(
        tariff("factor,level,relativity\nbase,,0.2\nage,0+,4", link="logit").predict(ROWS), 0.5
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("base,,0.08\n", "", "0 base rates"),
        ("1.75", "-1", 'row 3: the relativity "-1"'),
        ("1.75", "", "row 3"),
        ("1.75", "1,75", "row 3 has more cells"),
        ("NA,", "Zürich,", "twice"),
        ("relativity", "score", "not a rating table"),
        ("18-25", "18-26", "26 lies in two bands"),
        ("18-25", "21-25", 'no band of "age" for 18'),
        ("26-64", "30-64", 'no band of "age" for 25.5'),
        ("18-25", "young", '"young" is not a band'),
        ("region,missing,1.1\n", "", 'no row for a missing "region"'),
    ],
)
def test_a_table_that_leaves_a_price_open_is_refused(tariff, old, new, message):
    with pytest.raises(InputError, match=message):
        tariff(TABLE.replace(old, new)).predict(ROWS)
