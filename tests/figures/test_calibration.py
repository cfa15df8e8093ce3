import numpy as np
from numpy.testing import assert_allclose
from sklearn.isotonic import isotonic_regression

from tests.figures.plotted import BOOK, ends, explainer, means, texts, titled


def test_points_are_actual_over_expected_above_bars_of_the_weight():
    result = explainer().calibration("zone")
    (panel,) = result.plot().axes
    (reference, points), (bars, intervals) = panel.lines, panel.collections
    assert texts(panel.get_xticklabels()) == ["coast", "hills", "town"]
    assert (panel.get_ylabel(), reference.get_ydata()[0]) == ("Actual / expected", 1)
    assert_allclose(points.get_xydata(), np.c_[range(3), means(BOOK.poisson, "zone") / means(BOOK.tariff, "zone")])
    assert_allclose(ends(intervals), [result.table.lower, result.table.upper])
    assert_allclose(ends(bars)[1] / ends(bars)[1].sum(), BOOK.groupby("zone").w.sum() / BOOK.w.sum())
    assert panel.get_ylim()[0] < ends(intervals).min() and ends(intervals).max() < panel.get_ylim()[1]


def test_outcomes_of_both_signs_show_as_residuals_around_zero():
    result = explainer("gaussian").calibration()
    (panel,) = result.plot().axes
    reference, points = panel.lines
    assert (panel.get_ylabel(), reference.get_ydata()[0]) == ("Mean residual", 0)
    assert_allclose(points.get_ydata(), means(BOOK.gaussian - BOOK.tariff))
    bounds = result.table[["observed_lower", "observed_upper"]].to_numpy().T
    assert_allclose(ends(panel.collections[1]), bounds - means(BOOK.tariff))


def test_each_table_gets_one_panel_and_the_grid_keeps_no_empty_one():
    by_zone, bands = explainer().calibration("zone"), explainer().calibration()
    figure = by_zone.plot(by_zone, by_zone, by_zone, bands)
    assert [panel.get_title("left") for panel in figure.axes] == ["zone"] * 4 + ["Prediction bands of tariff"]
    assert_allclose(figure.axes[-1].lines[1].get_ydata(), means(BOOK.poisson) / means(BOOK.tariff))


def test_reliability_curves_are_each_models_isotonic_regression_beside_the_diagonal():
    tariff, doubled = explainer(), explainer(predict=lambda rows: 2 * rows.tariff, name="doubled")
    panels = titled(tariff.reliability().plot(doubled.reliability(), bands=tariff.calibration()))
    first, second, diagonal = panels["Reliability curve"].lines
    recalibrated = isotonic_regression(means(BOOK.poisson))
    assert recalibrated[1] == recalibrated[2]
    assert_allclose(first.get_xydata(), np.c_[means(BOOK.tariff), recalibrated])
    assert_allclose(second.get_xydata(), np.c_[2 * means(BOOK.tariff), recalibrated])
    assert diagonal.get_slope() == 1 and len(set(diagonal.get_xy1())) == 1
    assert_allclose(panels["Bands of tariff"].lines[1].get_ydata(), means(BOOK.poisson) / means(BOOK.tariff))
