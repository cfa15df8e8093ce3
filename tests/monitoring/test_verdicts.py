"""A seeded part of benchmarks/monitoring_verdicts.py, and the statistics behind the verdict."""

import importlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from xaireport.evidence.monitoring import Drift, MixSplit
from xaireport.monitoring.assessment import assess
from xaireport.monitoring.ordering import in_order
from xaireport.monitoring.sums import period_sums


@pytest.fixture(scope="module")
def bench():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
        return importlib.import_module("monitoring_verdicts")


def assessed(standard, scored):
    decision, results = assess("period", period_sums(scored, standard.baseline), standard)
    return decision, {type(each): each for each in results}


@pytest.mark.parametrize("family", ["poisson", "gamma", "binomial", "gaussian"])
@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("Stable", "keep"),
        ("Stable, under a model that lacks an effect", "keep"),
        ("Stable, 200 rows", "not_enough_data"),
        ("Mix shifts and narrows", "keep"),
        ("Level up 15%", "recalibrate"),
        ("An effect of 0.13 is reversed", "refit"),
    ],
)
def test_each_change_gets_its_verdict(bench, family, name, verdict):
    rng, scenario = np.random.default_rng(1), bench.SCENARIOS[name]
    if verdict == "keep":
        # With 2,000 events, a loss of a quarter of a weak ranking cannot always be ruled out.
        scenario = replace(scenario, size=4, audit=4)
    if family == "gaussian" and verdict == "recalibrate":
        # Around 0, a factor would stretch the effects as well. The level is a constant there.
        standard = bench.standard_for(family, scenario, rng)
        frame = bench.draw(family, 2000, rng)
        decision, _ = assessed(standard, bench.scored(family, frame.assign(y=frame.y + 0.3)))
        assert (decision.verdict, decision.correction.kind) == (verdict, "shift")
        assert decision.correction.value == pytest.approx(0.3, abs=0.07)
        return
    standard = bench.standard_for(family, scenario, rng)
    outcomes = [bench.outcome(family, scenario, standard, rng) for _ in range(3)]
    assert sum(found == verdict and (right or verdict != "recalibrate") for found, right, _ in outcomes) >= 2


def test_a_narrower_mix_lowers_the_gini_and_its_expectation_alike(bench):
    rng = np.random.default_rng(2)
    standard = bench.standard_for("poisson", bench.Scenario(audit=5), rng)
    scored = bench.scored("poisson", bench.draw("poisson", 150_000, rng, shift=0.3, spread=0.5))
    decision, results = assessed(standard, scored)
    ranking, mix = decision.point.ranking, results[MixSplit]
    # The Gini of a log-normal mean is 2 Phi(sigma / sqrt 2) - 1, with sigma half of 0.489.
    assert (ranking.value, ranking.expected) == pytest.approx((0.137, 0.137), abs=0.02)
    assert standard.audited.estimate("gini").value > 0.25
    assert decision.verdict == "keep"
    assert mix.mix + mix.real.value == pytest.approx(mix.observed - mix.observed_before)
    assert mix.real.side_of(0) == 0
    assert [each.name for each in results[Drift].features[:3]] == ["x1", "x2", "x3"]


def test_shuffled_outcomes_lose_the_ranking(bench):
    rng = np.random.default_rng(3)
    standard = bench.standard_for("binomial", bench.Scenario(), rng)
    frame = bench.draw("binomial", 18_000, rng)
    decision, _ = assessed(standard, bench.scored("binomial", frame.assign(y=rng.permutation(frame.y))))
    assert decision.verdict == "refit"
    assert "ranks the outcomes worse" in decision.reason
    assert decision.point.ranking.value < decision.point.ranking.lower


@pytest.mark.parametrize("kind", ["odds", "factor"])
def test_a_probability_may_shift_in_its_odds_or_in_proportion(bench, kind):
    rng = np.random.default_rng(4)

    def rows(change):
        scored = bench.scored("binomial", bench.draw("binomial", 100_000, rng))
        predicted = expit(2 * logit(scored.predicted) + 4.4)
        y = (rng.random(len(predicted)) < change(predicted)).astype(float)
        return replace(scored, sample=replace(scored.sample, y=y), predicted=predicted)

    test = rows(lambda p: p)
    standard = bench.standard_of(test)
    decision, _ = assessed(standard, rows(lambda p: 0.6 * p if kind == "factor" else expit(logit(p) + np.log(0.6))))
    assert (decision.verdict, decision.correction.kind) == ("recalibrate", kind)
    assert decision.correction.value == pytest.approx(0.6, abs=0.02)


def test_sums_of_any_parts_give_the_tables_of_the_whole(bench):
    rng = np.random.default_rng(5)
    standard = bench.standard_for("tweedie", bench.Scenario(audit=0.3), rng)
    scored = bench.scored("tweedie", bench.draw("tweedie", 9000, rng, shift=0.2))
    parts = [period_sums(scored.take(rows), standard.baseline) for rows in np.split(np.arange(9000), [0, 1, 4000])]
    _, whole = assess("period", period_sums(scored, standard.baseline), standard)
    _, merged = assess("period", sum(parts[1:], parts[0]), standard)
    for one, other in zip(whole, merged, strict=True):
        if hasattr(one, "table"):
            pd.testing.assert_frame_equal(one.table, other.table, rtol=1e-7)


@pytest.mark.parametrize(
    "periods",
    [
        ["2024-Q4", "2025-Q1", "2025-Q2"],
        ["Q4 2024", "Q1 2025"],
        ["12-2024", "01-2025"],
        ["year 9", "year 10"],
        ["2024-9", "2024-10"],
        ["2025-01", "2025-12", "2025", "2026-01"],
        ["2024", "2025-Q1", "2025-H1", "2025-07", "Aug 2025", "2025-September"],
        ["Q4 24", "Q1 25", "Q2 25"],
        ["12-31-2024", "01-31-2025", "02-28-2025"],
        ["31.12.2024", "31.01.2025", "28.02.2025"],
    ],
)
def test_periods_are_ordered_by_their_numbers(periods):
    assert in_order(periods[::-1]) == periods


def test_named_periods_keep_the_order_in_which_they_came():
    assert in_order(["January", "February"]) == ["January", "February"]
    assert in_order(["pilot", "2025-Q3", "2025-Q1", "extra"]) == ["pilot", "2025-Q1", "2025-Q3", "extra"]
