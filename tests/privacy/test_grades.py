"""Every grade is shown, and its defaults too unless they would give an obligor away."""

import numpy as np
import pandas as pd
import pytest

from tests.ratings import GRADES, graded, rated


def book(thin_defaults, next_defaults):
    """Four obligors in the best grade, and these numbers of defaults there and in the next."""
    frame = rated(3000, shares=(0, 0.2, 0.1, 0.3, 0.2, 0.15, 0.05))
    frame.loc[:3, "grade"] = "A+"
    for grade, count in (("A+", thin_defaults), ("A", next_defaults), ("A-", 1), ("B", 2), ("C", 3)):
        own = frame.index[frame.grade == grade]
        frame.loc[own, "default"] = 1 * (np.arange(len(own)) < count)
    return frame


@pytest.mark.parametrize("weights", [(1, 1), (1, 10), (0.2, 2)])
def test_grades_with_up_to_three_defaults_keep_their_own_row(weights):
    frame = book(0, 0)
    grades = graded(frame.assign(w=np.where(frame.default, *weights)), weight="w").tables()["grades"]
    assert list(grades.grade) == [*GRADES, "all"]
    assert list(grades.defaults[:5]) == [0, 0, 1, 2, 3]
    assert grades.jeffreys_p.notna().all()
    assert grades.light[0] == "green"


@pytest.mark.parametrize("goods", [1, 10])
def test_nothing_stored_tells_whether_a_default_lies_in_a_thin_grade(goods):
    def stored(frame):
        frame = frame.assign(w=np.where(frame.default, 1, goods), before="B")
        return graded(frame, {"previous": "before"}, weight="w").tables()

    inside, outside = stored(book(1, 1)), stored(book(0, 2))
    for name in ("grades", "grade_pools", "grade_tests", "migration"):
        pd.testing.assert_frame_equal(inside[name], outside[name])
    assert inside["grades"].rows[0] == 4
    assert inside["grades"].defaults[:2].isna().all()
    assert inside["grade_pools"][["grade", "defaults"]].to_numpy().tolist() == [["A+, A", 2]]


def test_weights_that_name_the_obligor_pool_a_grade_with_one_default():
    frame = book(0, 0).assign(w=np.random.default_rng(0).uniform(1, 2, 3000))
    assert np.isnan(graded(frame, weight="w").tables()["grades"].set_index("grade").defaults["A-"])


def test_the_user_can_have_thin_grades_shown():
    assert list(graded(book(1, 1), {"show_thin": True}).tables()["grades"].defaults[:2]) == [1, 1]
