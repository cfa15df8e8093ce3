import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from xaireport.data.family import LOG, LOGIT
from xaireport.models.external import Rescaled
from xaireport.models.inputs import as_known_levels, by_label, level_codes
from xaireport.models.loading import load_model


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_level_codes_agree_with_a_loop_over_the_rows(dtype):
    cells = np.random.default_rng(0).choice(np.array(["a", "b", "new", None], dtype=object), 50)
    codes = {"b": 3.0, "a": 7.0, "absent": 1.0}
    expected = [-2 if cell is None else codes.get(cell, -1) for cell in cells]
    assert_array_equal(level_codes(pd.Series(cells, dtype=dtype), codes, unseen=-1, missing=-2), expected)


@pytest.mark.parametrize("cells", [[1, 0, 5, None], ["1", "0", "5", None], [True, False, "5", None]])
def test_known_levels_do_not_depend_on_the_columns_type(cells):
    column, known = pd.Series(cells), by_label([1, 0, np.nan])
    assert as_known_levels(column, known, unseen=-1).codes.tolist() == [0, 1, -1, -1]
    assert as_known_levels(column, known, unseen=0).codes.tolist() == [0, 1, 0, -1]


def test_a_rescaled_model_keeps_its_predictions_and_a_complement_negates_the_log_odds():
    rows = pd.DataFrame({"x": np.random.default_rng(0).uniform(0.05, 0.95, 20)})
    model = load_model(lambda table: table["x"], link="logit")
    assert_allclose(Rescaled(model, LOG).predict_link(rows), np.log(rows["x"]))
    assert_allclose(Rescaled(model, LOGIT, complement=True).predict_link(rows), -model.predict_link(rows))
