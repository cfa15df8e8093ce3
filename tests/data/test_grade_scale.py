import numpy as np
import pandas as pd
import pytest

from tests.ratings import SCALE, graded, rated
from xaireport.data.grade_scale import read_scale
from xaireport.errors import InputError

BOOK = rated(400)


def read(tmp_path, text):
    (tmp_path / "scale.csv").write_bytes(text.encode("utf-8-sig"))
    return read_scale(tmp_path / "scale.csv")


@pytest.mark.parametrize(
    "text",
    [
        "grade,pd,upper\nA,0.0007,0.002\nB,0.0125,0.03\nC,0.11,1\n",
        "Master scale;;\n\nRating;PD;Upper bound\r\nA;0,07 %;0,2%\r\nB;1,250%;3%\r\nC;11%;\r\nSource: risk;;\n",
        "Grade,Lower,Mid PD (%),Max PD (%)\nA,0,0.07,0.2\nB,0.2,1.25,3\nC,3,11,100\nD,100,100,100\n",
        "grade,pd in bps,upper bps\nC,1100,10000\nB,125,300\nA,7,20\n",
        "grade,pd,upper\nA,0.07,0.2\nB,1.25,3\nC,11,100\nTotal,12.32,103.2\n",
    ],
)
def test_a_scale_is_the_same_however_it_is_saved(tmp_path, text):
    scale = read(tmp_path, text)
    assert (scale.grades, scale.pds, scale.uppers) == (("A", "B", "C"), (0.0007, 0.0125, 0.11), (0.002, 0.03, 1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grade,score\nA,1\nB,2", "no master scale"),
        ("grade,pd\nA,0.01\na,0.02", "row 3.*twice"),
        ("grade,pd\nA,0.00%\nB,1%", "row 2.*above 0"),
        ("grade,pd\nA,0.01\nB,0.2\nC,0.03", 'falls at "C"'),
        ("grade,pd,upper\nA,0.01,0.05\nB,0.02,0.04", 'upper end of "B" is not above'),
        ("grade,pd,upper\nA,0.01,0.03\nB,0.02,1", 'PD of "B".*outside its range'),
    ],
)
def test_a_faulty_scale_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("unit", [1, 100])
def test_a_workbook_may_hold_percentages_as_numbers_or_as_formatted_cells(tmp_path, unit):
    pd.DataFrame({"Grade": ["A", "B"], "PD (%)": np.array([0.02, 0.25]) * unit}).to_excel(tmp_path / "s.xlsx")
    assert read_scale(tmp_path / "s.xlsx").pds == (0.02, 0.25)


def test_grades_match_in_any_spelling_and_type():
    clean = graded(BOOK).tables()["grades"]
    spelled = graded(BOOK.assign(grade=BOOK.grade.str.lower().str.replace("-", "−") + " ")).tables()["grades"]
    numbers = BOOK.grade.map({grade: float(at + 1) for at, grade in enumerate(SCALE.grade)})
    numbered = graded(BOOK.assign(grade=numbers), {"scale": SCALE.assign(grade=[f"0{n}" for n in range(1, 8)])})
    pd.testing.assert_frame_equal(spelled, clean)
    pd.testing.assert_series_equal(numbered.tables()["grades"].jeffreys_p, clean.jeffreys_p)


def test_a_pd_at_an_upper_end_belongs_to_that_grade():
    frame = BOOK.assign(pd=SCALE.upper[BOOK.index % 2 + 3].to_numpy())
    grades = graded(frame, {"column": None}, {"m": {"predictions": "pd"}}).tables()["grades"]
    assert list(grades.rows) == [0, 0, 0, 200, 200, 0, 0, 400]


WITH_DEFAULT = pd.concat([SCALE, pd.DataFrame({"grade": ["X"], "pd": [1.0]})])


@pytest.mark.parametrize(
    ("changes", "grades", "message"),
    [
        ({"grade": "BB"}, {}, r'not a grade of grades.scale: "BB" \(row 6\).*"A\+", "A"'),
        ({"grade": None}, {}, "without a grade"),
        ({"grade": "X"}, {"scale": WITH_DEFAULT}, "already in default"),
        ({"before": "Z"}, {"previous": "before"}, 'column "before".*not a grade'),
        ({"ead": -1.0}, {"amount": "ead"}, "negative"),
        ({}, {"scale": None}, "grades.scale is required"),
        ({}, {"scale": SCALE[["grade", "pd"]], "column": None}, 'no column "upper"'),
    ],
)
def test_rows_and_settings_that_do_not_fit_the_scale_are_refused(changes, grades, message):
    frame = BOOK.copy()
    frame.loc[5, list(changes)] = list(changes.values())
    with pytest.raises(InputError, match=message):
        graded(frame, grades, {"m": {"predictions": "pd"}})


@pytest.mark.parametrize(
    ("text", "grades", "noted"),
    [
        ("grade,pd\nGood,1%\nAverage,2%\nPoor,9%", ("Good", "Average", "Poor"), False),
        ("grade,pd\nTop,1%\nGood,2%\nAverage,9%\nTotal,12%", ("Top", "Good", "Average"), False),
        ("text,grade,pd\nGood,A,1%\nAverage,B,2%\nMean,C,9%", ("A", "B", "C"), False),
        ("grade,pd\nGood,1%\nAverage,2%\nPoor,9%\nAverage,4%", ("Good", "Average", "Poor"), True),
        ("text,grade,pd\nGood,A,1%\nPoor,B,9%\nMean,,5%", ("A", "B"), True),
    ],
)
def test_a_grade_called_average_is_kept_and_a_row_of_averages_is_noted(tmp_path, text, grades, noted):
    scale = read(tmp_path, text)
    assert (scale.grades, any("average" in note for note in scale.notes)) == (grades, noted)
