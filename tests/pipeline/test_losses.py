"""The filter, the cap, the sizes of losses and loss ratios, against direct calculations on the table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import mean_tweedie_deviance

from tests.samples import portfolio, true_log_rate
from tests.studies import render_sections, steps_named, study_of
from xaireport.errors import InputError
from xaireport.evidence.losses import ClaimSizes
from xaireport.pipeline.run import run_steps

COMMON = {"features": ["age", "region"], "split": {"column": "split"}}
COST = COMMON | {"target": "cost", "exposure": "exposure", "family": "tweedie", "power": 1.5}
SEVERITY = COMMON | {"target": "average", "weight": "claims", "family": "gamma", "filter": "claims > 0"}
SCORES = {"good": {"predictions": "good", "per": "unit"}, "flat": {"predictions": "flat", "per": "unit"}}
GLM = {"glm": {"fit": "glm"}}


@pytest.fixture(scope="module")
def frame():
    rows, rng = portfolio(9000), np.random.default_rng(1)
    average = np.where(rows.claims > 0, rng.lognormal(6.5, 1.5, len(rows)).round(2), np.nan)
    rows = rows.assign(
        average=average, cost=np.nan_to_num(average * rows.claims), good=2000 * np.exp(true_log_rate(rows))
    )
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rows.index % 700, "D")
    return rows.assign(rate=rows.cost / rows.exposure, flat=600.0, premium=800 * rows.exposure, start=start)


def evidence_of(frame, models, *steps, **keywords):
    return run_steps(study_of(frame, models, **keywords), steps_named(*steps)).evidence


def test_a_filter_gives_the_audit_of_the_rows_that_it_keeps(frame):
    # The rows without a claim have a weight and an average that the family rules out.
    messy = frame.assign(average=frame.average.fillna(-1))
    filtered = evidence_of(messy, GLM, "metrics", **SEVERITY)
    by_hand = evidence_of(frame[frame.claims > 0], GLM, "metrics", **SEVERITY | {"filter": None})
    pd.testing.assert_frame_equal(filtered.tables()["performance"], by_hand.tables()["performance"])
    left_out = f"{(frame.claims == 0).sum():,} further rows went unused, as the filter claims &gt; 0 does not hold"
    assert left_out in render_sections(filtered, "data")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("region != 'city' and 25 <= age < 60", lambda rows: (rows.region != "city") & rows.age.between(25, 59)),
        ("fuel.isin(['diesel']) | average.isna()", lambda rows: (rows.fuel == "diesel") | rows.average.isna()),
        ("start >= '2021-03-01'", lambda rows: rows.start >= "2021-03-01"),
    ],
)
def test_conditions_hold_in_a_text_file_too(frame, tmp_path, text, kept):
    (rows := frame.head(600)).to_csv(tmp_path / "book.csv", index=False)
    for data in (rows, tmp_path / "book.csv"):
        assert_allclose(study_of(data, SCORES, **COST, filter=text).book.weight, rows.exposure[kept(rows)])


def test_a_filter_can_leave_out_a_third_label(frame):
    status = np.select([frame.claims > 0, frame.age > 70], ["yes", "unclear"], "no")
    settings = {
        "target": "status",
        "filter": "status != 'unclear'",
        "controls": {"outcome": (frame.claims > 0).sum()},
    }
    evidence = evidence_of(frame.assign(status=status), GLM, "reconciliation", **COMMON, **settings)
    assert evidence.tables()["reconciliation"].gap.tolist() == [0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"filter": "region == 'citty'"}, 'data.filter: "region" has no level "citty"'),
        ({"filter": "agee > 3"}, 'no column "agee"'),
        ({"filter": "age + 1"}, "data.filter: .* as a condition"),
        ({"filter": "1 > 0"}, "data.filter: It reads no column"),
        ({"filter": "age > 200"}, "0 usable rows after data.filter"),
        ({"filter": "start > 'soon'"}, 'data.filter: "start" takes dates'),
        ({"premium": "density"}, '"density" has .* negative'),
        ({"premium": "premium", "filter": "claims > 0"}, "loss ratios need their premium too"),
        ({"premium": "premium", "target": "claims", "family": "poisson", "power": None}, "need the cost of claims"),
        ({"large_loss": 1, "target": "density", "family": "gaussian", "power": None}, "cannot be negative"),
    ],
)
def test_refusals(frame, changes, message):
    with pytest.raises(InputError, match=message):
        study_of(frame.head(800), SCORES, **COST | changes)


def test_the_cap_applies_to_amounts_whatever_the_form_of_the_target(frame):
    as_rate = COST | {"target": "rate", "exposure": None, "weight": "exposure"}
    for settings in (COST, as_rate):
        book = study_of(frame, SCORES, **settings, large_loss=5000).book
        assert_allclose(book.y * book.weight, frame.cost.clip(upper=5000))
    assert_allclose(
        study_of(frame, SCORES, **SEVERITY, large_loss=5000).book.y, frame.average.dropna().clip(upper=5000)
    )


def test_control_totals_are_those_of_the_file_unless_they_match_the_rows_kept(frame):
    controls = {
        "rows": (frame.age > 30).sum(),
        "exposure": 1.01 * frame.exposure.sum(),
        "outcome": frame.cost.sum(),
    }
    settings = {"filter": "age > 30", "large_loss": 5000, "controls": controls}
    table = evidence_of(frame, SCORES, "reconciliation", **COST, **settings).tables()["reconciliation"]
    assert_allclose(table.found, [controls["rows"], frame.exposure.sum(), frame.cost.sum()])


def test_results_by_cap_equal_a_direct_calculation(frame):
    evidence = evidence_of(frame, SCORES, "large_losses", **COST)
    tables, test = evidence.tables(), frame[frame.split == "test"]
    assert len(tables["large_losses"]) >= 4
    for row in tables["large_losses"].itertuples():
        cost = test.cost.clip(upper=row.threshold)
        ratio = cost.sum() / (test.good @ test.exposure)
        loaded = ratio * frame.cost.sum() / frame.cost.clip(upper=row.threshold).sum()
        expected = [(test.cost > row.threshold).sum(), 1 - cost.sum() / test.cost.sum(), ratio, loaded]
        assert_allclose(
            [row.rows_above, row.excess_share, row.actual_to_expected, row.loaded], expected, atol=1e-12
        )
        own = tables["large_loss_ranking"].query("threshold == @row.threshold").set_index("model")
        rank = test.exposure.groupby(test.good).sum().pipe(lambda w: (w.cumsum() - w / 2) / w.sum())
        assert own.gini["good"] == pytest.approx(cost @ (2 * test.good.map(rank) - 1) / cost.sum())
        good, flat = (
            mean_tweedie_deviance(
                cost / test.exposure,
                each * cost.sum() / (each @ test.exposure),
                sample_weight=test.exposure,
                power=1.5,
            )
            for each in (test.good, test.flat)
        )
        assert own.pseudo_r2["good"] == pytest.approx(1 - good / flat)
        assert own["rank"]["good"] == 1 + (good > flat)
    sizes = evidence.find(ClaimSizes)
    assert sizes.largest_share == pytest.approx(frame.cost.nlargest(sizes.largest_rows).sum() / frame.cost.sum())
    bands = frame.cost.groupby(pd.cut(frame.cost, [*sizes.table.lower, np.inf]), observed=False)
    assert_allclose(sizes.table[["rows", "total"]], bands.agg(["size", "sum"]))


def test_the_loading_of_averages_counts_every_claim(frame):
    evidence = evidence_of(frame, SCORES, "large_losses", **SEVERITY, large_loss=8000)
    capped = (frame.average.clip(upper=8000) * frame.claims).sum()
    assert evidence.find(ClaimSizes).loading == pytest.approx(frame.cost.sum() / capped - 1)
    assert "8,000 (as audited)" in render_sections(evidence, "large_losses")


@pytest.mark.parametrize("rows_above", [1, 2, 3, 5, 9, 11])
def test_no_two_totals_differ_by_one_or_two_losses_around_the_cap(frame, rows_above):
    cap = float(frame.cost.nlargest(rows_above + 1).iloc[-1] // 1 + 1)
    settings = {"large_loss": cap, "controls": {"outcome": 1.013 * frame.cost.sum()}}
    evidence = evidence_of(frame, SCORES, "large_losses", "reconciliation", **COST, **settings)
    sizes, tables, is_test = evidence.find(ClaimSizes), evidence.tables(), frame.split == "test"
    assert (sizes.excess is None) == (rows_above < 3)
    assert (tables["reconciliation"].found[0] == pytest.approx(frame.cost.sum())) == (rows_above >= 3)
    told = [frame.cost > each for each in (*sizes.table.lower, *[cap] * (rows_above >= 3))]
    told += [frame.cost.rank(ascending=False) <= sizes.largest_rows, frame.cost < 0]
    told += [is_test & (frame.cost > each) for each in tables["large_losses"].dropna().threshold]
    assert not {(first != second).sum() for first in told for second in told} & {1, 2}


def test_light_tails_and_counts_get_no_section(frame):
    light = frame.assign(cost=frame.claims * np.random.default_rng(0).gamma(4, 100, len(frame)))
    counts = COST | {"target": "claims", "family": "poisson", "power": None}
    for rows, settings in ((light, COST), (frame, counts)):
        evidence = evidence_of(rows, SCORES, "large_losses", **settings)
        assert not evidence.holds("claim_sizes") and not evidence.skipped


def test_loss_ratios_equal_a_direct_calculation(frame):
    evidence = evidence_of(frame, SCORES, "loss_ratios", **COST, premium="premium")
    table, test = evidence.tables()["loss_ratios"], frame[frame.split == "test"]
    sums = (
        frame.assign(expected=frame.good * frame.exposure).groupby("region")[["cost", "expected", "premium"]].sum()
    )
    regions = table[table.feature == "region"].set_index("label")
    assert_allclose(regions[["loss_ratio", "expected"]], sums[["cost", "expected"]].div(sums.premium, axis=0))
    assert ((regions.lower < regions.loss_ratio) & (regions.loss_ratio < regions.upper)).all()
    bands = table[table.feature == ""]
    assert bands.expected.is_monotonic_increasing
    assert_allclose(bands[["total", "premium"]].sum(), test[["cost", "premium"]].sum())
    assert f"The loss ratio is {frame.cost.sum() / frame.premium.sum():.1%}" in render_sections(
        evidence, "loss_ratios"
    )
