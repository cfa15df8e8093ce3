import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from tests.figures.plotted import ends, texts, titled
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.monitoring import Controlled, Drift, ImportanceShift, Point, Shift, Trend


def period(number, level=None, gini=None):
    """The stable ranges are 0.9 to 1.1 and 0.25 to 0.35. Without a level and a Gini, outcomes are awaited."""
    return Point(
        period=f"Q{number}",
        verdict="keep",
        rows=1000,
        relative=True,
        predicted=number / 10,
        observed=level and level * number / 10,
        level=level and Controlled(value=level, expected=1, lower=0.9, upper=1.1),
        ranking=gini and Controlled(value=gini, expected=0.3, lower=0.25, upper=0.35),
        deviance=Estimate(),
        pseudo_r2=Estimate(value=gini / 2, lower=gini / 4, upper=gini) if gini else Estimate(),
        prediction_psi=number / 100,
        largest_psi=number / 20,
    )


def trend(*points):
    return Trend(model="m", period=points[-1].period, points=points, psi_limits=(0.1, 0.25))


TREND = trend(period(1, 1.05, 0.3), period(2, 0.8, 0.4), period(3, 1.2, 0.2), period(4))


def test_control_charts_mark_a_level_off_either_way_but_only_a_ranking_that_fell():
    panels = titled(TREND.plot())
    for title, values, outside, (lower, expected, upper) in [
        ("Actual / expected", [1.05, 0.8, 1.2], [[1, 0.8], [2, 1.2]], (0.9, 1, 1.1)),
        ("Gini", [0.3, 0.4, 0.2], [[2, 0.2]], (0.25, 0.3, 0.35)),
    ]:
        line, marks = panels[title].lines
        assert_allclose(line.get_ydata(), [*values, np.nan])
        assert_allclose(marks.get_xydata(), outside)
        bands = [(bar.get_center()[0], *bar.get_bbox().intervaly) for bar in panels[title].patches]
        assert_allclose(bands, [(x, lower, upper) for x in range(3)], atol=1e-12)
        assert_allclose(np.array(panels[title].collections[0].get_segments()[:3])[:, :, 1], expected)


def test_skill_means_and_stability_are_shown_period_by_period():
    panels = titled(TREND.plot())
    skill = panels["Pseudo R², with 95% interval"]
    assert_allclose(skill.lines[0].get_ydata(), [0.15, 0.2, 0.1, np.nan])
    assert_allclose(
        np.array(skill.collections[0].get_segments()[:3])[:, :, 1], [[0.075, 0.3], [0.1, 0.4], [0.05, 0.2]]
    )
    shown = [line.get_ydata() for line in panels["Mean outcome and prediction"].lines]
    assert_allclose(shown, [[0.1, 0.2, 0.3, 0.4], [0.105, 0.16, 0.36, np.nan]])
    for title, step in (("PSI of the predictions", 0.01), ("Largest PSI of a feature", 0.05)):
        assert_allclose(panels[title].lines[0].get_ydata(), step * np.arange(1, 5))
        assert_allclose(ends(panels[title].collections[0])[0], [0.1, 0.25])
    assert all(texts(panel.get_xticklabels()) == ["Q1", "Q2", "Q3", "Q4"] for panel in panels.values())


def test_only_the_last_periods_show_and_without_outcomes_only_what_needs_none():
    panels = titled(trend(period(1, 1.0, 0.3), period(2), period(3)).plot(most=2))
    assert list(panels) == ["Mean prediction", "PSI of the predictions", "Largest PSI of a feature"]
    assert_allclose(panels["Mean prediction"].lines[0].get_ydata(), [0.2, 0.3])
    assert texts(panels["Mean prediction"].get_xticklabels()) == ["Q2", "Q3"]


def test_drift_pairs_the_audits_shares_with_the_periods_and_leaves_out_bins_empty_in_both():
    def shift(name, before, after, psi):
        figures = {"psi": psi, "psi_upper": 1, "p_value": 0.5, "effect": 0}
        return Shift(name=name, labels=tuple("abcd"), ordered=False, before=before, after=after, **figures)

    even, zone = (0.25,) * 4, shift("zone", (0.7, 0, 0.3, 0), (0.5, 0, 0.4, 0.1), 0.784)
    result = Drift(
        relative=True, features=(shift("age", even, even, 0), zone), prediction=shift("score", even, even, 0)
    )
    panels = titled(result.plot(names=["zone"]))
    assert list(panels) == ["score", "zone"] and panels["zone"].get_title("right") == "PSI 0.78"
    assert texts(panels["zone"].get_xticklabels()) == ["a", "c", "d"]
    before, after = (bars.get_data() for bars in panels["zone"].patches)
    assert_allclose([before.values, after.values], [[0.7, 0, 0.3, 0, 0], [0.5, 0, 0.4, 0, 0.1]])
    assert_allclose([before.edges[1::2], after.edges[::2]], [[0, 1, 2]] * 2, atol=1e-12)
    assert_colours_are_the_legends(panels["zone"].figure, *panels["zone"].patches)


def test_importance_pairs_the_leading_features_bars_from_the_top():
    table = pd.DataFrame({"feature": ["age", "zone", "fuel"], "before": [0.3, 0.2, 0.1], "after": [0.25, 0.4, 0.1]})
    figure = ImportanceShift(model="m", rows_before=9, rows_after=9, table=table).plot(most=2)
    before, after = figure.axes[0].containers
    assert texts(figure.axes[0].get_yticklabels()) == ["age", "zone"] and figure.axes[0].yaxis_inverted()
    shown = [[(round(bar.get_center()[1]), bar.get_width()) for bar in bars] for bars in (before, after)]
    assert_allclose(shown, [[(0, 0.3), (1, 0.2)], [(0, 0.25), (1, 0.4)]])
    assert_colours_are_the_legends(figure, before[0], after[0])


def assert_colours_are_the_legends(figure, before, after):
    (key,) = figure.legends
    assert texts(key.get_texts()) == ["Audit", "This period"] and before.get_facecolor() != after.get_facecolor()
    assert [each.get_facecolor() for each in key.legend_handles] == [before.get_facecolor(), after.get_facecolor()]
