"""The sound audits in which `defects.py` plants its defects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from audits import Setup
from repeats import ALL_BOOKS, EVENTS

from xaireport.randomness import generator

ROWS = {"Poisson": 39_000, "Gamma": 4_000, "Binomial": 46_000}
"""The rows of each simulation. Half are test rows, with about 2,000 events among them."""


@dataclass(frozen=True)
class Traits:
    """Where a book takes its defects: a feature with a `rising` effect, and two `levels` of its factor."""

    rising: str
    levels: tuple[str, str]


TRAITS = {
    "French": Traits("power", ("R82", "R24")),
    "Belgian": Traits("power", ("1xxx", "8xxx")),
    "Taiwanese": Traits("age", ("graduate", "school")),
} | dict.fromkeys(ROWS, Traits("power", ("city", "coast")))


class Plot:
    """One run on one book: a sound audit, and the means to plant a defect in a copy of it."""

    def __init__(self, name, run):
        self.book, self.traits = ALL_BOOKS[name], TRAITS[name.split()[0]]
        self.rng = generator(run, "defects", name)
        self._name, self._run = name, run
        self._rows = ROWS.get(name) or self.book.rows_for(2 * EVENTS)

    @cached_property
    def _sound(self):
        return self.book.setup(self._rows, generator(self._run, "sound", self._name))

    @property
    def frame(self):
        return self._sound.frame

    def outcome(self, defect):
        """Whether the defect is "raised", "passed" or neither, whichever defects were planted before it."""
        self.rng = generator(self._run, "defects", defect.words, self._name)
        findings = defect.plant(self).scored().findings([defect.code])
        about = getattr(self.book, defect.about, None) or getattr(self.traits, defect.about, defect.about)
        if any(each.code == defect.code and about in each.about for each in findings.attention):
            return "raised"
        return "passed" if findings.status_of(defect.code) == "pass" else "neither"

    def audit(self, frame=None, model=None, challengers=None, **keywords):
        """The sound audit with these parts replaced."""
        sound = self._sound
        frame = sound.frame if frame is None else frame
        return Setup(sound.family, frame, model or sound.model, challengers or {}, sound.keywords | keywords)

    def with_excess(self, excess):
        return self.book.setup(self._rows, self.rng, excess)

    def with_feature(self, name, values):
        return self.audit(self.frame.assign(**{name: values}), features=[*self.book.features, name])

    def too_low(self, factor, inside=lambda rows: True):
        """The model is `factor` times too low for the rows inside."""
        most = 1 if self.book.family == "binomial" else np.inf
        return self.audit(
            model=lambda rows: np.minimum(self.book.true_mean(rows) / np.where(inside(rows), factor, 1), most)
        )

    def quantile(self, column, share):
        return self.frame[column].quantile(share, interpolation="nearest")
