"""A quick seeded part of the benchmarks of error rates."""

import os
from functools import cache

import pytest
from credit_defects import CASES, SOUND, credit_outcome
from defect_plots import ROWS, Plot
from defects import CATALOGUE, applying
from false_alarms import false_alarms
from monitoring_verdicts import real_run
from repeats import SIMULATED

needs_real_books = pytest.mark.skipif(
    not os.environ.get("XAIREPORT_REFERENCE_DATA"), reason="It needs the real books."
)
plot_of = cache(Plot)


@pytest.mark.parametrize(("position", "defect"), list(enumerate(CATALOGUE)), ids=[each.words for each in CATALOGUE])
def test_a_planted_defect_is_raised(position, defect):
    names = [name for name in ROWS if defect in applying(name)]
    assert plot_of(names[position % len(names)], 0).outcome(defect) == "raised"


@pytest.mark.parametrize("words", CASES)
def test_a_planted_credit_defect_is_raised_and_a_sound_scorecard_passes(words):
    assert credit_outcome(words, 0) == ["passed" if words in SOUND else "raised"]


def test_sound_models_raise_no_more_alarms_than_the_budget():
    alarms = [false_alarms(name, rows, run) for name in SIMULATED for run, rows in enumerate([2000] * 3 + [20_000])]
    assert sum(map(bool, alarms)) <= 1


@needs_real_books
@pytest.mark.parametrize("name", ["French severity", "Taiwanese default"])
def test_no_defect_passes_in_a_real_book_and_no_change_is_kept(name):
    plot = Plot(name, 0)
    assert [each.words for each in applying(name) if plot.outcome(each) == "passed"] == []
    assert {words for words, verdict in real_run(name, 0) if verdict == "keep"} <= {"Stable"}
