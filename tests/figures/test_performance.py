import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

from tests.figures.plotted import BOOK, ends, explainer, means, texts, titled
from xaireport.evidence.estimates import METRICS


def by_hand(family):
    y, predicted, w = BOOK[family], BOOK.tariff, BOOK.w
    ratio = np.sum(w * y) / np.sum(w * predicted)
    if family == "poisson":
        lorenz = np.append(0, np.cumsum(means(y)) / means(y).sum())
        skill = metrics.d2_tweedie_score(y, predicted, sample_weight=w, power=1)
        return {"pseudo_r2": skill, "actual_to_expected": ratio, "gini": 1 - 2 * np.trapezoid(lorenz, dx=0.2)}
    if family == "binomial":
        losses = [metrics.log_loss(y, p, sample_weight=w) for p in (predicted, [np.average(y, weights=w)] * len(y))]
        auc = metrics.roc_auc_score(y, predicted, sample_weight=w)
        return {"pseudo_r2": 1 - losses[0] / losses[1], "actual_to_expected": ratio, "auc": auc}
    return {
        "pseudo_r2": metrics.r2_score(y, predicted, sample_weight=w),
        "mean_residual": np.average(y - predicted, weights=w),
        "rmse": metrics.root_mean_squared_error(y, predicted, sample_weight=w),
    }


@pytest.mark.parametrize("family", ["poisson", "binomial", "gaussian"])
def test_each_metric_stands_under_its_title_with_its_interval(family):
    result = explainer(family).performance()
    panels = titled(result.plot())
    assert len(panels) == 3
    for metric, value in by_hand(family).items():
        interval, point = panels[METRICS[metric][0]].lines[:2]
        assert_allclose(point.get_xydata(), [[value, 0]])
        assert_allclose(interval.get_xdata(), [result.estimate(metric).lower, result.estimate(metric).upper])


def test_each_model_has_its_row_and_training_scores_are_hollow():
    def scored(factor, name, sample):
        result = explainer(predict=lambda rows: factor * rows.tariff, name=name).performance()
        return result.model_copy(update={"sample": sample})

    figure = scored(1, "a", "train").plot(scored(2, "a", "test"), scored(4, "b", "test"))
    *marks, reference = figure.axes[1].lines
    ratio = by_hand("poisson")["actual_to_expected"]
    shown = [(*mark.get_xydata()[0].round(9), mark.get_markerfacecolor() == "white") for mark in marks[1::2]]
    assert_allclose(shown, [(ratio, -0.17, True), (ratio / 2, 0.17, False), (ratio / 4, 1.17, False)])
    assert texts(figure.axes[0].get_yticklabels()) == ["a", "b"] and reference.get_xdata()[0] == 1


def test_the_lorenz_curve_and_the_lift_follow_the_order_of_the_predictions():
    model, observed = explainer(), means(BOOK.poisson)
    bands = model.calibration()
    panels = titled(model.lorenz().plot(bands=bands))
    curve, diagonal = panels["Lorenz curve"].lines
    assert_allclose(curve.get_xydata(), np.c_[np.arange(6) / 5, np.append(0, observed.cumsum() / observed.sum())])
    assert_allclose(diagonal.get_xydata(), [[0, 0], [1, 1]])
    assert_allclose([line.get_ydata() for line in panels["Lift"].lines], [means(BOOK.tariff), observed])
    assert_allclose(ends(panels["Lift"].collections[0]), [bands.table.observed_lower, bands.table.observed_upper])


def test_roc_and_precision_curves_are_scikit_learns():
    panels, scores = titled(explainer("binomial").lorenz().plot()), (BOOK.binomial, BOOK.tariff)
    false, true, _ = metrics.roc_curve(*scores, sample_weight=BOOK.w, drop_intermediate=False)
    assert_allclose(panels["ROC curve"].lines[0].get_xydata(), np.c_[false, true][::-1], atol=1e-12)
    precision, recall, _ = metrics.precision_recall_curve(*scores, sample_weight=BOOK.w)
    curve, no_skill = panels["Precision and recall"].lines
    assert_allclose(curve.get_xydata(), np.c_[recall, precision][:-1])
    assert_allclose(no_skill.get_ydata(), np.average(BOOK.binomial, weights=BOOK.w))


def test_double_lift_and_dislocation_sort_the_rows_by_the_challengers_move():
    def moved(rows):
        return rows.tariff * rows.zone.map({"coast": 0.3, "hills": 1.0, "town": 3.0}).astype(float)

    panels = titled(explainer().double_lift(explainer(predict=moved, name="moved")).plot())
    expected = [means(each, "zone") for each in (BOOK.tariff, moved(BOOK), BOOK.poisson)]
    assert_allclose([line.get_ydata() for line in panels["Double lift"].lines], expected)
    assert texts(panels["Double lift"].get_xticklabels())[::2] == ["−70%", "+200%"]
    heights = np.array([bar.get_height() for bar in panels["Dislocation"].patches])
    assert_allclose(heights[[0, len(heights) // 2, -1]], BOOK.groupby("zone").w.sum() / BOOK.w.sum())
    assert heights.sum() == pytest.approx(1)
