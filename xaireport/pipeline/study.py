"""The state that the steps of one audit share, and the form of a step.

Where a step asks for something that this audit lacks, such as training rows or a model's engine, `Study` raises
NotRun, and the document gives that as the reason why the step has no result.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from xaireport.analysis.accuracy.performance import null_prediction
from xaireport.analysis.pricing.book import Book
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.cells import CellSummer
from xaireport.arrays import FloatArray, as_floats
from xaireport.data.assembly import Dataset
from xaireport.data.columns import with_columns
from xaireport.data.grading import Grading
from xaireport.data.sample import Sample, Scored
from xaireport.engines.base import Engine
from xaireport.errors import NotRun
from xaireport.evidence.base import Result
from xaireport.evidence.bins import Bins
from xaireport.evidence.document import Evidence, Skipped
from xaireport.evidence.grades import GradeScale
from xaireport.evidence.inputs import Outcome
from xaireport.evidence.scaling import Scaling
from xaireport.models.base import Fit, Model
from xaireport.models.linear.scorecard import Scorecard
from xaireport.paths import Confines
from xaireport.randomness import generator
from xaireport.spec.analysis import Rows
from xaireport.spec.audit import Spec
from xaireport.spec.models import ModelSpec


@dataclass(frozen=True)
class Request:
    """The settings and inputs of one audit.

    `confines` holds the folder that the settings' paths start from, and the others from which a logo, templates and
    frameworks may be read. `frame` takes the place of data.path, and `objects` that of the named models' sources.
    """

    spec: Spec
    confines: Confines
    frame: pd.DataFrame | None
    objects: Mapping[str, object]
    trust_code: bool = False

    @property
    def folder(self) -> Path:
        return self.confines.folder


@dataclass(frozen=True)
class Entry:
    """One model of the audit. A scored column has no engine, and only a built-in model can be fitted again.

    `scaling` is that of a scorecard, or of a column that holds points, uncorrected probabilities or grades
    without PDs.
    """

    name: str
    origin: Literal["given", "built-in", "scored", "advised"]
    spec: ModelSpec
    engine: Engine | None = None
    fit: Fit | None = None
    scaling: Scaling | None = None

    @property
    def has_points(self) -> bool:
        return self.scaling is not None and self.scaling.of == "points"

    @property
    def ranking_only(self) -> bool:
        """Whether the model states no probabilities, so that its predictions rest on a scaling fitted here."""
        return self.scaling is not None and self.scaling.assumed

    def points(self, sample: Sample) -> FloatArray:
        """Each row's points, if the model `has_points`: from the scorecard, or else from its column."""
        if isinstance(self.model, Scorecard):
            return self.model.points_of(sample.schema, sample.X)
        return as_floats(sample.extra[str(self.spec.predictions)])

    @property
    def model(self) -> Model | None:
        return self.engine.model if self.engine else None


@dataclass
class Study:
    """The data, models and results of one audit. Every step receives it, and so does a check of your own.

    A property or method raises NotRun if the audit lacks what it asks for, such as training rows.

    Attributes
    ----------
    spec : Spec
        The settings.
    folder : pathlib.Path
        The folder that the settings' relative paths start from.
    data : Dataset
        The training and test rows, with their summaries.
    entries : dict of Entry
        All models by name, the one under review first.
    evidence : Evidence
        The results so far. `evidence.tables()` gives them as DataFrames.
    custom_checks : tuple of callable
        The user's own checks, from Python.
    ahead : dict
        By step and model, a call that gives the result of work that other processes have begun.
    """

    spec: Spec
    folder: Path
    data: Dataset
    entries: dict[str, Entry]
    evidence: Evidence
    custom_checks: tuple[Callable[..., Any], ...] = ()
    ahead: dict[tuple[str, str], Callable[[], Result]] = field(default_factory=dict)
    _scores: dict[tuple[str, Sample], Scored] = field(default_factory=dict)

    @property
    def subject(self) -> str:
        """The name of the model under review."""
        return next(iter(self.entries))

    @property
    def incumbent(self) -> str | None:
        """The name of the model in use, which the subject would replace; None if the settings name none."""
        return self.spec.report.incumbent

    @property
    def subject_features(self) -> list[str]:
        """The features that the subject reads: all of them, unless it says otherwise."""
        engine = self.entries[self.subject].engine
        return [name for name in self.test.schema.names if engine is None or name in engine.reads]

    @property
    def scorecard(self) -> Scorecard | None:
        """The subject, if it is a scorecard."""
        model = self.entries[self.subject].model
        return model if isinstance(model, Scorecard) else None

    @property
    def own_bins(self) -> dict[str, Bins]:
        """The subject's own bins by feature, if it is a scorecard. Drift and calibration use them."""
        return self.scorecard.bins(self.test.schema) if self.scorecard else {}

    @property
    def seed(self) -> int:
        return self.spec.report.seed

    @property
    def outcome(self) -> Outcome:
        return self.data.summary.outcome

    @property
    def test(self) -> Sample:
        """The held-out rows."""
        return self.data.test

    @property
    def train(self) -> Sample:
        """The training rows. Raises NotRun if every row is held out."""
        if self.data.train is None:
            raise NotRun("It needs training rows, and every row is held out.")
        return self.data.train

    @property
    def samples(self) -> list[Sample]:
        """Train, if there is one, and test."""
        return [sample for sample in (self.data.train, self.data.test) if sample is not None]

    @property
    def further(self) -> tuple[Sample, ...]:
        """The further held-out samples, each under its own name. Nothing is fitted or chosen on them."""
        return self.data.further

    @property
    def grading(self) -> Grading | None:
        """The master scale with the columns of grades; None if the settings give no scale."""
        scale = self.evidence.find(GradeScale)
        return Grading(scale, self.spec.grades) if scale else None

    @property
    def book(self) -> Sample:
        """All rows of all samples, in the table's order."""
        return self.data.whole

    @cached_property
    def columns(self) -> Book:
        """The `book` with each feature's distinct values, which are found once."""
        return Book(self.book)

    @property
    def background(self) -> Sample:
        """The rows that explanations average over: the training rows if there are any."""
        return self.samples[0]

    @cached_property
    def null_prediction(self) -> float:
        """The constant that pseudo R² on the test rows is measured against."""
        return null_prediction(self.test, self.data.train)

    @property
    def protected_features(self) -> tuple[str, ...]:
        return tuple(name for name in self.test.schema.names if name in self.spec.data.protected)

    @cached_property
    def ledger(self) -> Ledger:
        """The totals of outcomes stored so far. Each new table is held to the privacy rule against them."""
        return Ledger(*(CellSummer(Scored.constant(each)).whole() for each in self.data.samples))

    def rng(self, *names: str) -> np.random.Generator:
        return generator(self.seed, *names)

    def engine(self, name: str | None = None) -> Engine:
        """A model's engine; by default the subject's."""
        entry = self.entries[name or self.subject]
        if entry.engine is None:
            raise NotRun(f'It needs the model itself, and "{entry.name}" is only a column of scores.')
        return entry.engine

    @property
    def explained(self) -> list[str]:
        """The models that have an engine, and always the subject, so that its lack of one is reported."""
        return [name for name, entry in self.entries.items() if entry.engine or name == self.subject]

    def draw(self, sample: Sample, setting: Rows, default: int, *names: str) -> Sample:
        """As many rows as a sample-size setting asks for, or else `default`, from the random stream of `names`."""
        return sample.at_most(None if setting == "all" else setting or default, self.rng(*names))

    def scored(self, name: str, sample: Sample) -> Scored:
        """A model's predictions for some rows. Those for the samples and the `book` are computed once.

        Parameters
        ----------
        name : str
            One of `entries`, such as `subject`.
        sample : Sample
            `train`, `test`, one of `further`, `book`, or a part such as `test.take(mask)`.

        Returns
        -------
        Scored
            Its `predicted` has one prediction for each row, per unit of exposure.
        """
        if known := self._scores.get((name, sample)):
            return known
        entry = self.entries[name]
        if sample is self.book:
            predicted = np.empty(len(sample))
            for number, part in enumerate((self.data.train, self.test, *self.further)):
                if part is not None:
                    predicted[self.data.membership == number] = self.scored(name, part).predicted
        elif entry.engine:
            predicted = entry.engine.predict(sample.X, "response")
        elif self.grading and entry.spec.predictions in self.spec.grades.grade_columns:
            predicted = self.grading.predicted(sample.extra[entry.spec.predictions], entry.scaling)
        else:
            predicted = sample.extra[str(entry.spec.predictions)].to_numpy(dtype=np.float64)
            if entry.scaling:
                predicted = entry.scaling.probability(predicted)
            if self.outcome.is_exposure and entry.spec.per == "row":
                predicted = predicted / sample.weight
        scored = Scored(name, sample, predicted)
        if sample in (*self.data.samples, self.book):
            self._scores[name, sample] = scored
        return scored

    def tested(self, name: str | None = None) -> Scored:
        """A model's predictions for the test rows; by default the subject's."""
        return self.scored(name or self.subject, self.test)

    def scored_with_segments(self) -> tuple[Scored | None, Scored]:
        """The subject's training (if any) and test predictions, with the columns to segment by as features too."""
        names = list(dict.fromkeys([*self.test.schema.names, *self.spec.analysis.segments]))
        widened = with_columns(self.samples, names, self.spec.data)
        scored = [self.scored(self.subject, sample) for sample in self.samples]
        *train, test = (replace(each, sample=wide) for each, wide in zip(scored, widened, strict=True))
        return train[0] if train else None, test

    def record(self, *results: Result) -> None:
        """Adds results to the evidence. Raises if one holds outcomes that have not passed the ledger."""
        self.ledger.require(*results)
        self.evidence = self.evidence.model_copy(update={"results": (*self.evidence.results, *results)})

    def skip(self, skipped: Skipped) -> None:
        self.evidence = self.evidence.model_copy(update={"skipped": (*self.evidence.skipped, skipped)})

    def add_model(self, entry: Entry) -> None:
        self.entries[entry.name] = entry
        self.evidence = self.evidence.model_copy(update={"models": tuple(self.entries)})


@dataclass(frozen=True)
class PerModel:
    """Work that the runner does for each of `models`, by name. If it fails for one, the others still get theirs."""

    models: Sequence[str]
    run: Callable[[Study, str], Iterable[Result]]


@dataclass(frozen=True)
class Step:
    """One analysis of the audit. `run` yields results, or work per model. If it raises, earlier results are kept.

    `section` is the key of the document's section that shows the results, or the reason why there are none.
    `[analysis] skip` takes the keys of steps and of sections. Where `applies` is false, the step leaves no trace.
    A step that works `by_factor` is handed the study without the features that are bands or groups of others.
    """

    key: str
    title: str
    section: str
    run: Callable[[Study], Iterable[Result | PerModel]]
    applies: Callable[[Study], object] = field(default=lambda study: True, kw_only=True)
    by_factor: bool = field(default=False, kw_only=True)


def for_explained(run: Callable[[Study, str], Iterable[Result]]) -> Callable[[Study], Iterable[PerModel]]:
    """The `run` of a step that does the same for each of `Study.explained`."""
    return lambda study: [PerModel(study.explained, run)]


def for_each_model(run: Callable[[Study, str], Iterable[Result]]) -> Callable[[Study], Iterable[PerModel]]:
    """The `run` of a step that does the same for every model."""
    return lambda study: [PerModel(list(study.entries), run)]
