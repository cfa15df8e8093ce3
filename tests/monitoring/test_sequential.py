"""The tests over a run of periods, against closed forms and simulated counts."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from level_chance import called, drift_calls, false_calls
from monitoring_histories import History
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from tests.archives import evidence_of
from xaireport.checks.cumulative import LEVELS, MOST_FOR_ONE_PERIOD, skill_scale
from xaireport.evidence.accumulation import Backtest
from xaireport.evidence.deterioration import Deterioration
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.findings import Findings
from xaireport.evidence.performance import Performance
from xaireport.monitoring.assessment import decide
from xaireport.monitoring.history import counted_once
from xaireport.monitoring.ordering import days_named
from xaireport.monitoring.sequential import (
    Null,
    Series,
    Size,
    bent,
    drifting,
    follow,
    reach,
    shifted,
    start_weights,
)
from xaireport.monitoring.sizes import widest_gap


def series(totals, base, variance, are_ratios=False):
    totals = np.array(totals, dtype=float).reshape(len(totals), -1)
    bases, variances = (np.broadcast_to(np.reshape(each, (-1, 1)), totals.shape) * 1.0 for each in (base, variance))
    names = [str(each + 1) for each in range(len(totals))]
    return Series(names, np.arange(len(totals)), totals, bases, variances, variances, bases, are_ratios)


def level(counts, expected):
    found = series(np.subtract(counts, expected), expected, expected, are_ratios=True)
    return follow(found, shifted(0.05, (-1, 1)), lambda x: Size(x[0].found[0], 0), lambda size: abs(size) >= 0.05)


def test_the_starts_share_one_budget():
    assert start_weights(np.arange(2_000_000)).sum() == pytest.approx(1, abs=1e-5)


def test_the_audits_shared_noise_gives_the_ratio_of_two_normal_densities():
    base, errors = np.array([100.0, 250, 80, 120]), np.array([0.1, -0.05, 0.3, 0.25])
    found = Null(0.02, 0.01).errors(series(errors * base, base, 2 * base))
    covariance = np.diag(2 / base) + 0.01
    for start in range(4):
        means = (np.full(4, 0.02), 0.02 + 0.2 * (np.arange(4) >= start))
        sound, changed = (multivariate_normal(mean, covariance).logpdf(errors) for mean in means)
        assert 0.2 * (found.steady[start, 0] - 0.1) / found.variance[start, 0] == pytest.approx(changed - sound)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_drift_beside_a_shared_error_gives_the_ratio_of_two_normal_densities(side):
    base, errors = np.array([1.0, 2.5, 0.8, 1.2]) * 1e5, np.array([0.01, -0.05, 0.06, 0.08])
    found = drifting(Null().errors(series(errors * base, base, 2 * base)), side * 0.05, side * 0.01, 0.0004)
    covariance = np.diag(2 / base) + 0.0004
    for start, age in enumerate(np.arange(4) - np.arange(4)[:, None]):
        means = (np.zeros(4), side * (0.05 + 0.01 * age) * (age >= 0))
        sound, changed = (multivariate_normal(mean, covariance).logpdf(errors) for mean in means)
        assert found[start, 0] - np.log(3) == pytest.approx(changed - sound)


def test_a_slow_drift_is_called_within_fourteen_periods_and_a_harmless_error_is_not():
    rng = np.random.default_rng(4)
    assert np.median(drift_calls(150, 8000, 300, rng)) <= 14
    assert called(np.full((24, 300), 1.02), 2000, 50_000, rng).mean() < 0.07


def test_a_sure_small_gap_between_two_groups_does_not_hide_a_wide_one_of_a_third():
    base, levels = np.array([1e5, 1e5, 2e3]), np.array([1.05, 0.95, 0.75])
    found = Series(["1"], np.arange(1), *(x[None] for x in (base * (levels - 1), *[base] * 4)), True)
    size = widest_gap("abc", True, [Null().errors(found)[0]])
    assert (size.value, size.where) == (pytest.approx(0.75 / 1.05), "c against a")


@pytest.mark.parametrize(
    ("skill", "scale", "words"), [(0.2, 0.2, "audited skill"), (0.9, 0.1, "left"), (-1, 0.01, "of 0.01")]
)
def test_a_challengers_gain_says_what_it_is_a_share_of(skill, scale, words):
    audited = evidence_of().find(Performance).model_copy(update={"metrics": {"pseudo_r2": Estimate(value=skill)}})
    assert skill_scale(audited)[0] == pytest.approx(scale) and words in skill_scale(audited)[1]


def test_the_evidence_against_sound_cells_is_at_most_one_on_average():
    rng, ratios = np.random.default_rng(0), bent(np.arange(4.0))
    logs = [ratios(Null().errors(series(rng.normal(0, 5, (2, 4)), 25, 25)))[0] for _ in range(600)]
    assert 0.5 < np.exp(logsumexp(logs)) / len(logs) < 1.1


def test_the_interval_holds_at_all_looks_together():
    means = np.random.default_rng(1).normal(0, 0.08, (2000, 200)).cumsum(axis=1) / np.arange(1, 201)
    misses = np.abs(means) > reach(0.08**2 / np.arange(1, 201), 0.1)
    assert 0.005 < misses.any(axis=1).mean() <= 0.05


def test_a_small_book_proves_a_level_that_is_off_and_no_other():
    rng = np.random.default_rng(2)
    off = [level(rng.poisson(150 * 1.15, 8), 150).p_value for _ in range(200)]
    sound = [[level(x[:end], 150).p_value for end in range(4, 25, 4)] for x in rng.poisson(150, (100, 24))]
    assert np.mean(np.array(off) <= 0.03) >= 0.9
    assert np.mean(np.min(sound, axis=1) <= 0.03) <= 0.05


def test_the_chances_of_a_false_call_add_up_to_a_twentieth_under_the_error_of_a_small_fit():
    rng, all_periods = np.random.default_rng(3), np.sum(np.arange(1, 1000) ** -3.0)
    others = sum(LEVELS.values()) - LEVELS["cumulative-level"] + 3 * MOST_FOR_ONE_PERIOD * all_periods
    assert false_calls(150, 2000, 4000, rng) + others <= 0.05
    assert called(np.full((8, 2000), 1.15), 150, 2000, rng).mean() >= 0.9


def test_sound_earlier_periods_do_not_pass_a_grave_loss_in_the_latest():
    history = History("Poisson", 0)
    sound = [history.period(each).evidence.find(Backtest) for each in range(1, 5)]
    # Copies with other totals stand for further periods, whose ranking was just as expected.
    earlier = [
        each.model_copy(
            update={"period": f"{copy}.{each.period}", "observed": each.observed + copy * 1e-6}
            | {
                "ranking": each.ranking.model_copy(update={"total": 0.0}),
                "level": None,
                "bands": None,
                "columns": {},
            }
        )
        for copy in range(4)
        for each in sound
    ]
    latest = history.period(99)
    changes = latest.evidence.find(Deterioration)
    lost = changes.ranking.model_copy(update={"found": changes.ranking.expected / 2, "lowest": 0, "p_value": 0.001})
    results = [x.model_copy(update={"ranking": lost}) if x is changes else x for x in latest.evidence.results]
    latest = replace(latest, evidence=latest.evidence.model_copy(update={"results": tuple(results)}))
    decision, (findings, *_) = decide(latest, history.standard, earlier)
    assert isinstance(findings, Findings) and findings.status_of("cumulative-ranking") == "pass"
    assert (findings.status_of("ranking-loss"), decision.verdict) == ("not_enough_data", "not_enough_data")
    assert "point to a change in ranking" in decision.reason


def test_a_change_is_dated_and_left_behind_once_it_is_over():
    running = level([2000] * 5 + [2400] * 3, 2000)
    assert (running.since, running.recent, running.likely) == ("6", pytest.approx(0.2), True)
    over = level([2000] * 5 + [2400] * 3 + [2000] * 2, 2000)
    assert (over.ended, over.first, over.likely, over.p_value) == (("6", "8"), "9", False, 1)


def test_an_immaterial_error_never_adds_up_to_a_call():
    assert level([103_000] * 100, 100_000).p_value == 1


def test_periods_that_share_days_or_rows_count_once():
    def backtest(name, observed):
        first, last = days_named(name) or (None, None)
        figures = {
            "rows": 900,
            "events": 90,
            "weight": 900,
            "observed": observed,
            "predicted": 0.1,
            "deviance": 0.6,
        }
        return Backtest(period=name, first_day=first, last_day=last, level=None, **figures)

    def kept(*named):
        return [each.period for each in counted_once([backtest(*each) for each in named])[0]]

    assert days_named("2024-H1") == (date(2024, 1, 1), date(2024, 6, 30))
    assert kept(("2025-Q1", 0.1), ("2024-Q4", 0.2), ("2025-03", 0.3)) == ["2024-Q4", "2025-03"]
    assert kept(("2025-Q1", 0.1), ("2025-Q2", 0.2), ("2025", 0.3)) == ["2025"]
    assert kept(("spring", 0.1), ("summer", 0.2), ("spring again", 0.1)) == ["summer", "spring again"]


def test_a_period_that_lacks_large_amounts_calls_for_nothing_once_others_have_shown_the_tail():
    history = History("Pareto", 1)
    *earlier, light = map(history.period, range(1, 19))
    assert history.first_call([light]) == 1
    assert history.first_call([light], earlier) == np.inf
