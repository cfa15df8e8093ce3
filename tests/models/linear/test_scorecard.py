"""Points tables in the spellings that tools and people write, against scores that are added up by hand."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from xaireport import InputError, load_model

SCALING = {"base": 600, "odds": 50, "double": 20}
ROWS = pd.DataFrame(
    {"age": [18, 24.9, 25, 39, 40, np.nan], "home": ["own", "rent", "with parents", "own", None, "rent"]}
)
SCORES = 500 + np.array([-10, -10, 5, 5, 20, -3]) + np.array([30, -7, -7, 30, 1, -7])


def table(folder, rows, **keys):
    pd.DataFrame(rows, columns=["Variable", "Bin", "Points"]).to_csv(folder / "card.csv", index=False)
    return load_model(folder / "card.csv", **keys)


def card(ages=("(-inf, 25.00)", "[25.00, 40.00)", "[40.00, inf)"), homes=("['own']", "['rent' 'with parents']")):
    rows = [("basepoints", "", 500), *zip(["age"] * 3, ages, (-10, 5, 20), strict=True), ("age", "Missing", -3)]
    return [*rows, *zip(["home"] * 2, homes, (30, -7), strict=True), ("home", "missing", 1)]


@pytest.mark.parametrize(
    "ages",
    [
        ("(-inf, 25.00)", "[25.00, 40.00)", "[40.00, inf)"),
        ("[-inf,25.0)", "[25.0,40.0)", "[40.0,inf)"),
        ("[-Inf,25)", "[25,40)", "[40, Inf)"),
        ("<25", "25-39", "40+"),
        ("[18, 24]", "[25, 39]", "[40, 99]"),
        ("age < 25", "25 <= age < 40", "age >= 40"),
        ("AGE< 25", "25<= AGE< 40", "40 and over"),
        ("low-<25", "25-<40", "40-high"),
        ("x < 25", "25 ≤ x < 40", "40 <= x"),
    ],
)
def test_ranges_in_every_spelling(tmp_path, ages):
    assert table(tmp_path, card(ages=ages)).score(ROWS).tolist() == SCORES.tolist()


@pytest.mark.parametrize(
    "homes",
    [
        ("['own']", "['rent', 'with parents']"),
        ("own", "rent%,%with parents"),
        ("Own", "Rent, With parents"),
        ("own", "All other"),
        ("[own]", "[rent, with parents]"),
        ("[np.str_('own')]", "[np.str_('rent'), np.str_('with parents')]"),
        (
            "<ArrowStringArray>\n['own']\nLength: 1, dtype: str",
            "['rent', 'with parents']\nCategories (3, str): ['a']",
        ),
    ],
)
def test_levels_in_every_spelling(tmp_path, homes):
    assert table(tmp_path, card(homes=homes)).score(ROWS).tolist() == SCORES.tolist()


@pytest.mark.parametrize(
    "labels", [("[1 4]", "[2 3]"), ("[1, 4]", "[3, 2]"), ("[1. 4.]", "[2. 3.]"), ("1,4", "2, 3")]
)
def test_lists_of_numbers_are_no_ranges(tmp_path, labels):
    model = table(tmp_path, [("code", labels[0], 1), ("code", labels[1], 2)])
    assert model.score(pd.DataFrame({"code": [1, 2, 3, 4]})).tolist() == [1, 2, 2, 1]


def test_special_codes_go_before_ranges_and_missing_can_share_a_bin(tmp_path):
    rows = [("x", "[-inf,0)%,%missing", 1), ("x", "[0,inf)", 2), ("x", "-999%,%7", 3), ("x", "Special", 4)]
    model = table(tmp_path, rows, special=[-1])
    assert model.score(pd.DataFrame({"x": [-1000, -999, -1, -0.5, np.nan, 0, 7, 8]})).tolist() == [
        1,
        3,
        4,
        1,
        1,
        2,
        3,
        2,
    ]


def test_a_workbook_with_titles_merged_cells_and_further_columns(tmp_path):
    book = Workbook()
    book.active.append(["Notes on the scorecard"])
    sheet = book.create_sheet("Card")
    for row in (
        ["Application scorecard"],
        ["Base points", 500],
        [],
        ["Characteristic", "WoE", "Attribute", "Score"],
    ):
        sheet.append(row)
    for variable, label, points in card()[1:]:
        sheet.append([variable if label in ("(-inf, 25.00)", "['own']") else None, 0.1, label, points])
    sheet.merge_cells("A5:A8")
    sheet.append([None, None, "Total", 36])
    book.save(tmp_path / "card.xlsx")
    assert load_model(tmp_path / "card.xlsx").score(ROWS).tolist() == SCORES.tolist()


def test_a_dataframe_or_a_dict_of_them_is_a_points_table():
    frame = pd.DataFrame(
        card(homes=(np.array(["own"]), ["rent", "with parents"])), columns=["variable", "bin", "points"]
    )
    for source in (frame, dict(list(frame.groupby("variable")))):
        assert load_model(source).score(ROWS).tolist() == SCORES.tolist()


def test_a_column_that_comes_in_bands_is_matched_by_their_labels(tmp_path):
    model = table(tmp_path, [("age", "<25%,%missing", 1), ("age", "25-39%,%40+", 2)])
    assert model.score(pd.DataFrame({"age": ["40+", "<25", None]})).tolist() == [2, 1, 1]


def test_the_scaling_and_the_prior_set_the_odds(tmp_path):
    odds = 50 * 2 ** ((SCORES - 600) / 20)
    assert table(tmp_path, card(), points=SCALING).predict(ROWS) == pytest.approx(1 / (1 + odds))
    corrected = table(tmp_path, card(), points=SCALING, prior={"fitted": 0.5, "population": 0.1})
    assert corrected.predict(ROWS) == pytest.approx(1 / (1 + 9 * odds))
    turned = table(tmp_path, card(), points={**SCALING, "higher": "riskier"})
    assert turned.predict(ROWS) == pytest.approx(1 / (1 + 50 * 2 ** ((600 - SCORES) / 20)))
    with pytest.raises(InputError, match="scores but no probabilities"):
        table(tmp_path, card()).predict(ROWS)


def test_the_prior_corrects_any_model():
    model = load_model(lambda rows: rows["p"], features=["p"], prior={"fitted": 0.5, "population": 0.1})
    assert model.predict(pd.DataFrame({"p": [0.5, 0.9]})) == pytest.approx([0.1, 0.5])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ages": ("<25", "[20, 40)", "40+")}, "overlap: both hold the values from 20 to 25"),
        ({"ages": ("18-25", "25-39", "40+")}, "overlap: both hold 25"),
        ({"ages": ("<25", "[30, 40)", "40+")}, "leave a gap: none holds the values between 25 and 30"),
        ({"ages": ("<25", "(25, 40)", "40+")}, "leave a gap: none holds 25"),
        ({"ages": ("[20, 25)", "[25, 40)", "40+")}, "leave a gap: none holds 18"),
        ({"ages": ("<25", "[25.00, 25.00)", "25+")}, "its ends were rounded"),
        ({"ages": ("<25", "middle", "25+")}, "is no range of numbers"),
        ({"homes": ("['own', 'rent']", "['rent']")}, 'overlap: both hold "rent"'),
        ({"homes": ("own, rent", "rent, other")}, 'overlap: both hold "rent"'),
        ({"homes": ("['own']", "['a', ..., 'z']")}, "only some of its levels"),
    ],
)
def test_faulty_bins_are_refused_with_their_cause(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path, card(**changes)).score(ROWS)


@pytest.mark.parametrize(
    ("text", "message"),
    [("basepoints,,\nx,a,1", "are not a number"), ("x,a%,%b,1,", "more cells than the header")],
)
def test_a_row_that_would_be_misread_is_refused(tmp_path, text, message):
    (tmp_path / "card.csv").write_text(f"variable,bin,points,\n{text}\n")
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "card.csv")


def test_a_special_bin_that_held_rows_needs_its_codes(tmp_path):
    (tmp_path / "card.csv").write_text('variable,bin,count,points\nx,"(-inf, inf)",90,1\nx,Special,10,2\n')
    with pytest.raises(InputError, match="does not say which codes"):
        load_model(tmp_path / "card.csv")
    assert load_model(tmp_path / "card.csv", special={"x": [9]}).score(pd.DataFrame({"x": [8, 9]})).tolist() == [
        1,
        2,
    ]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.lists(st.floats(-1e6, 1e6).map(lambda cut: round(cut, 3)), min_size=1, max_size=5, unique=True),
    st.booleans(),
)
def test_values_on_and_beside_an_edge_fall_as_numpy_bins_them(tmp_path_factory, cuts, right):
    ends = [-np.inf, *sorted(cuts), np.inf]
    form = "({}, {}]" if right else "[{}, {})"
    rows = [("x", form.format(ends[index], ends[index + 1]), index) for index in range(len(cuts) + 1)]
    values = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)])
    scores = table(tmp_path_factory.mktemp("card"), rows).score(pd.DataFrame({"x": values}))
    assert scores.tolist() == np.digitize(values, sorted(cuts), right).tolist()
