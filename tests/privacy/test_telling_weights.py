import json

import numpy as np
import pandas as pd
import pytest

from xaireport import audit, monitor
from xaireport.analysis.attribution.population import Marginal
from xaireport.data.evening import ClassWeights, evened_shares
from xaireport.evidence.monitoring import Drift
from xaireport.evidence.stability import Shares

GOODS = 23.3713


def book(rows, seed=0):
    """Every default and few of the other rows, of which three have a level, a gap or a number of their own."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "k": rng.integers(0, 4, rows).astype(float)})
    frame = frame.assign(c=rng.choice(list("abc"), rows).astype(object), s="train")
    frame["bad"] = (rng.random(rows) < 1 / (1 + np.exp(-frame.x))).astype(int)
    first, second, third = frame.index[frame.bad == 0][:3]
    frame.loc[first, "c"], frame.loc[second, "x"], frame.loc[third, "k"] = "solo", np.nan, 9
    return frame.assign(w=np.where(frame.bad, 1, GOODS))


def score(rows):
    return 1 / (1 + np.exp(-rows.x.fillna(0) - 0.1 * (rows.c == "a") - 0.01 * rows.k.fillna(0)))


def corrected(rows):
    return score(rows) / (score(rows) + GOODS * (1 - score(rows)))


def places(stored, path, totals):
    """Where the weight of one row without a default is stored, as such or as a share of one of the totals."""
    if isinstance(stored, dict):
        return {place for key, each in stored.items() for place in places(each, f"{path}.{key}", totals)}
    if isinstance(stored, list):
        return {place for each in stored for place in places(each, path, totals)}
    found = isinstance(stored, float) and any(abs(stored * total / GOODS - 1) < 1e-7 for total in (1, *totals))
    return {path} if found else set()


def leaks(report, *totals):
    results = json.loads(report.evidence.to_json())["results"]
    return {place for each in results for place in places(each, each["type"], totals)}


def test_prior_stores_no_lone_rows_weight():
    train, test = book(600), book(300, 1)[20:].assign(s="test")
    rate = train.bad.mean()
    prior = {"fitted": rate, "population": rate / (rate + GOODS * (1 - rate))}
    settings = {"target": "bad", "features": ["x", "k", "c"], "split": {"column": "s"}}
    report = audit(data=pd.concat([train, test]), models={"m": {"model": score, "prior": prior}}, **settings)
    assert leaks(report, train.w.sum(), train.w.sum() + len(test)) == {"data_summary.goods_weight"}


@pytest.mark.parametrize("sample", ["train", "test"])
def test_down_sampling_weights_stay_out_of_every_comparison_of_models(sample):
    rows = book(900).assign(s=["test", "train", "train"] * 300)
    rows.loc[(rows.c == "solo") | rows.x.isna() | (rows.k == 9), "s"] = sample
    rows["bad"] = rows.bad.mask((rows.x < -1.2) & (rows.k == 0) | (rows.x < -1.5), 1).where(rows.c != "solo", 0)
    rows["w"] = np.where(rows.bad, 1, GOODS)
    models = {"new": {"fit": "glm"}, "old": {"fit": "glm", "formula": "x"}}
    settings = {"target": "bad", "weight": "w", "features": ["x", "k", "c"], "split": {"column": "s"}}
    report = audit(data=rows, models=models, report={"subject": "new", "incumbent": "old"}, **settings)
    assert "improved_glm" in report.models
    assert not leaks(report, rows.w.sum(), *rows.groupby("s").w.sum())


def test_a_cases_place_does_not_show_the_weight_of_a_lone_value():
    column = np.append(np.zeros(40), 1)
    for last in (1, 3):
        weight = np.append(np.tile([1.0, 3], 20), last)
        percentile, share = Marginal(column, weight, weights_tell=True).place(1)
        assert share == pytest.approx(1 / 41, rel=0.02)
        assert percentile == pytest.approx(1 - share / 2)
        assert Marginal(column, weight).place(1)[1] == pytest.approx(last / weight.sum())


def test_monitoring_stores_no_lone_rows_weight_and_sees_no_drift_in_evened_cells(tmp_path):
    def with_rare_defaults(rows):
        rows.loc[rows.index[rows.bad == 1][:90], "c"] = [f"rare {each % 10}" for each in range(90)]
        rows.loc[rows.index[rows.bad == 1][-9:], "k"] = np.nan
        return rows.assign(p=corrected(rows))

    audited = with_rare_defaults(book(400))
    settings = {"target": "bad", "weight": "w", "features": ["x", "k", "c"], "split": {"holdout": "all"}}
    report = audit(data=audited, models={"m": {"predictions": "p"}}, **settings)
    assert not leaks(report, audited.w.sum())
    version = report.save(tmp_path)
    period = pd.concat([audited] * 9)
    period.iloc[0, period.columns.get_indexer(["c", "k", "bad", "w"])] = ["new", 20, 0, GOODS]
    later = monitor(version, period, "2030")
    assert not leaks(later, period.w.sum())
    assert all(each.psi < 0.01 and each.p_value > 0.5 for each in later.evidence.find(Drift).features)


@pytest.mark.parametrize(
    ("y", "weight", "tell"),
    [
        ([0, 0, 1, 1], [3, 3, 1, 1], True),
        ([0, 0, 1, 1], [1, 2, 3, 4], True),
        ([0, 0, 1, 1], [1, 1, 1, 1], False),
        ([0, 0, 1, 1], [1, 3, 2, 4], False),
        ([0, 0, 0, 0], [1, 2, 3, 4], False),
        ([0, 0, 0.5, 1], [3, 3, 2, 1], False),
    ],
)
def test_weights_tell_if_the_classes_do_not_overlap(y, weight, tell):
    y, weight = np.array(y), np.array(weight, dtype=float)
    assert ClassWeights.of(y, weight).tell == tell
    assert ClassWeights.of(y[:2], weight[:2]) + ClassWeights.of(y[2:], weight[2:]) == ClassWeights.of(y, weight)


def test_a_thin_cell_counts_as_its_rows_times_the_mean_weight():
    assert evened_shares(np.array([39.0, 1, 0]), np.array([19, 1, 0])) == pytest.approx([39 / 41, 2 / 41, 0])


def test_shares_that_were_not_evened_store_no_leeway():
    assert Shares(shares=(1.0,), effective_rows=2).model_dump_json() == '{"shares":[1.0],"effective_rows":2.0}'
