"""Defects planted in a simulated scorecard, its grades and an LGD model. `defects.py` prints their table."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from xaireport.api.keywords import request_from
from xaireport.evidence.findings import Findings
from xaireport.pipeline.plan import STEPS
from xaireport.pipeline.prepare import prepare
from xaireport.pipeline.run import run_steps
from xaireport.randomness import generator

PER_LOG_ODDS = 20 / np.log(2)
SLOPES = np.array([0.6, 0.4, 0.3, 0.2])
BINS = np.linspace(-1.5, 1.5, 6)
PDS = np.array([0.02, 0.04, 0.07, 0.12, 0.2, 0.35])
SAMPLES = {"column": "sample", "further": "oot"}


class Book:
    """A sound book in three samples, with a tenth in default. A defect changes its parts, and then audits one."""

    def __init__(self, rng, rows=15_000):
        self.rng, self.rows = rng, rows
        self.bins = rng.integers(0, len(BINS), (rows, len(SLOPES)))
        self.effects = np.outer(SLOPES, BINS)
        self.points = -PER_LOG_ODDS * self.effects
        self.sample = rng.choice(["train", "test", "oot"], rows)
        self.later = self.sample == "oot"
        self.grade = rng.integers(0, len(PDS), rows)

    def log_odds(self):
        return -2.45 + self.effects[np.arange(len(SLOPES)), self.bins].sum(axis=1)

    def scorecard(self, step, log_odds=None):
        names = [f"x{at}" for at in range(len(SLOPES))]
        table = [(names[at], str(each), points) for (at, each), points in np.ndenumerate(self.points)]
        chance = expit(self.log_odds() if log_odds is None else log_odds)
        with TemporaryDirectory() as folder:
            path = Path(folder, "card.csv")
            pd.DataFrame(table, columns=["variable", "bin", "points"]).to_csv(path, index=False)
            card = {"path": path, "points": {"base": 0, "odds": np.exp(2.45), "double": 20}}
            return self._audit(pd.DataFrame(self.bins, columns=names), self._drawn(chance), step, {"card": card})

    def grades(self, truth):
        grades = {"scale": pd.DataFrame({"grade": range(len(PDS)), "pd": PDS}), "column": "grade"}
        return self._audit(pd.DataFrame({"grade": self.grade}), self._drawn(truth), "grades", None, grades=grades)

    def pools(self, factor):
        estimate = 2 * PDS[self.grade]
        realised = self.rng.beta(estimate * factor, 1 - estimate * factor)
        frame = pd.DataFrame({"estimate": estimate, "x0": self.bins[:, 0]})
        return self._audit(frame, realised, "pools", {"lgd": {"predictions": "estimate"}}, family="fraction")

    def _drawn(self, chance):
        return 1 * (self.rng.random(self.rows) < chance)

    def _audit(self, frame, outcome, step, models, **keywords):
        keywords |= {"target": "y", "split": SAMPLES, "analysis": {"add_challengers": False}}
        request = request_from(None, frame.assign(y=outcome, sample=self.sample), models, keywords)
        steps = [each for each in STEPS if {each.key, each.section} & {step, "checks"}]
        evidence = run_steps(prepare(request), steps).evidence
        assert not any(each.broke for each in evidence.skipped)
        return evidence.find(Findings)


CASES = {}
"""By its words, each case's code and the function from a `Book` to the findings. A sound one is in `SOUND` too."""
SOUND = set()


def case(words, code, sound=False):
    SOUND.update([words] * sound)
    return lambda plant: CASES.update({words: (code, plant)})


@case("Two neighbouring bins' risks are swapped", "bin-reversal")
def _(book):
    book.effects[0, [3, 4]] = book.effects[0, [4, 3]] + [0.1, -0.1]
    return book.scorecard("bins")


@case("A variable's points have the wrong sign", "points-direction")
def _(book):
    book.points[3] *= -1
    return book.scorecard("bins")


@case("A variable repeats another in 95% of the rows", "variance-inflation")
def _(book):
    book.bins[:, 1] = np.where(book.rng.random(book.rows) < 0.95, book.bins[:, 0], book.bins[:, 1])
    return book.scorecard("bins")


@case("Out of time, the odds are 1.4 times as high", "sample-bias")
def _(book):
    return book.scorecard("samples", book.log_odds() + np.log(1.4) * book.later)


@case("Out of time, the effects are at 40%", "sample-calibration")
def _(book):
    return book.scorecard("samples", np.where(book.later, 0.4 * book.log_odds() - 1.25, book.log_odds()))


@case("Out of time, the score says nothing", "sample-skill")
def _(book):
    return book.scorecard("samples", np.where(book.later, -2.2, book.log_odds()))


@case("Out of time, the strongest variable is two bins worse", "score-shift")
def _(book):
    book.bins[:, 0] = np.minimum(book.bins[:, 0] + 2 * book.later, len(BINS) - 1)
    return book.scorecard("samples")


@case("One grade defaults at 1.6 times its PD", "grade-pd")
def _(book):
    return book.grades(PDS[book.grade] * np.where(book.grade == 3, 1.6, 1))


@case("Two neighbouring grades' risks are swapped", "grade-order")
def _(book):
    return book.grades(PDS[[0, 1, 2, 4, 3, 5]][book.grade])


@case("Out of time, a third of the grades are given at random", "grade-ranking")
def _(book):
    random = book.later & (book.rng.random(book.rows) < 1 / 3)
    return book.grades(PDS[np.where(random, book.rng.permutation(book.grade), book.grade)])


@case("One pool loses a quarter more than estimated", "pool-estimate")
def _(book):
    return book.pools(np.where(book.grade == 4, 1.25, 1))


@case("Sound: the points are true", "bin-reversal", sound=True)
def _(book):
    return book.scorecard("bins")


@case("Sound: all bins have the same risk, so any pair can change places", "bin-reversal", sound=True)
def _(book):
    book.effects[:], book.points = 0, book.points / 100
    return book.scorecard("bins")


def credit_outcome(words, run):
    """Whether the case's check "raised" a finding, "passed" or neither."""
    code, plant = CASES[words]
    status = plant(Book(generator(run, "credit defects", words))).status_of(code)
    return [{"warn": "raised", "fail": "raised", "pass": "passed"}.get(status, "neither")]
