import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from tests.samples import Formula, sample_of
from tests.shapley_oracle import by_all_orderings, wide_table
from xaireport.analysis.attribution.refit_shapley import shapley_by_refitting
from xaireport.errors import NotRun

NAMES = ["x0", "x1", "x2"]


def least_squares(sample):
    fitted = LinearRegression().fit(sample.frame(), sample.y, sample.weight)
    return Formula(lambda rows: fitted.predict(rows[list(sample.schema.names)]))


def test_the_r2_and_a_prediction_are_shared_out_by_shapleys_formula():
    table = wide_table(400, 4).assign(x1=lambda t: t.x0 + 0.3 * t.x1, w=np.linspace(0.5, 2, 400))
    table["y"] = 2 * table.x0 + table.x2 + table.x3
    train, test = table[::2], table[1::2]

    def predicted(subset):
        if not subset:
            return np.full(200, np.average(train.y, weights=train.w))
        return LinearRegression().fit(train[sorted(subset)], train.y, train.w).predict(test[sorted(subset)])

    def r2(subset):
        return 1 - np.sum(test.w * (test.y - predicted(subset)) ** 2) / np.sum(
            test.w * (test.y - predicted(())) ** 2
        )

    samples = [sample_of(each, NAMES, "y", "w") for each in (train, test)]
    fit, case = shapley_by_refitting("glm", least_squares, *samples, {"first": samples[1].X[0]})
    assert fit.shares == pytest.approx(by_all_orderings(r2, NAMES))
    assert fit.total == pytest.approx(r2(NAMES))
    assert fit.shares[1] > 0.2, "a stand-in for a feature carries information, though the truth does not use it"
    assert case.shares == pytest.approx(by_all_orderings(lambda subset: predicted(subset)[0], NAMES))
    assert case.total == pytest.approx(predicted(NAMES)[0])


def test_too_many_features_are_declined():
    table = wide_table(20, 10)
    sample = sample_of(table, list(table)[:9], "x9")
    with pytest.raises(NotRun, match="there are 9"):
        shapley_by_refitting("glm", least_squares, sample, sample, {})
