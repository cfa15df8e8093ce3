"""What fitting the built-in models again shows: the spread over folds, a parameter search, and leakage."""

import numpy as np
import pandas as pd

from xaireport.evidence.base import Frame, Record, Result
from xaireport.evidence.estimates import Estimate, estimate_table
from xaireport.evidence.wording import counted

_ROUNDS = "any boosting keeps the number of rounds chosen on all those rows"


class _Refitted(Result):
    """`rows` of the `available` ones were used, in whole groups."""

    model: str
    rows: int
    available: int

    @property
    def rows_used(self) -> str:
        if self.rows == self.available:
            return f"all {counted(self.rows, 'training row')}"
        return f"{self.rows:,} of the {counted(self.available, 'training row')}, drawn in whole groups"


class FoldScore(Record):
    """One held-out fold's mean deviance, under the model and under the other folds' mean outcome."""

    fold: int
    rows: int
    weight: float
    deviance: float
    constant_deviance: float

    @property
    def pseudo_r2(self) -> float:
        defined = np.isfinite(self.deviance) and 0 < self.constant_deviance < np.inf
        return 1 - self.deviance / self.constant_deviance if defined else np.nan


class CrossValidation(_Refitted):
    """Each fold's score under a model fitted afresh on the other folds. A group lies in one fold."""

    stored_as = "cross_validation"
    csv = "cross_validation"
    figure = "refitting.folds"

    scores: tuple[FoldScore, ...]

    @property
    def table(self) -> pd.DataFrame:
        rows = [{"model": self.model, **each.model_dump(), "pseudo_r2": each.pseudo_r2} for each in self.scores]
        return pd.DataFrame(rows).replace(np.inf, np.nan)

    @property
    def deviance(self) -> float:
        """The weighted mean over all held-out rows."""
        return float(np.average([each.deviance for each in self.scores], weights=self._weights))

    @property
    def pseudo_r2(self) -> float:
        """Over all held-out rows together."""
        constant = np.average([each.constant_deviance for each in self.scores], weights=self._weights)
        return FoldScore(fold=0, rows=0, weight=0, deviance=self.deviance, constant_deviance=constant).pseudo_r2

    @property
    def by_fold(self) -> list[float]:
        return [each.pseudo_r2 for each in self.scores]

    @property
    def extremes(self) -> tuple[float, float]:
        return float(np.min(self.by_fold)), float(np.max(self.by_fold))

    @property
    def spread(self) -> float:
        """The standard deviation of the folds' pseudo R². Folds share training rows, so it is no standard error."""
        return float(np.std(self.by_fold, ddof=1))

    @property
    def _weights(self) -> list[float]:
        return [each.weight for each in self.scores]

    def method_notes(self) -> dict[str, str]:
        return {"Cross-validation": f"{len(self.scores)} grouped folds of {self.rows_used}; {_ROUNDS}"}


class LeakageExperiment(_Refitted):
    """Pseudo R² of the same rows, held out once by whole groups and once at random.

    `optimism` is the second less the first, with a paired interval over groups.
    """

    stored_as = "leakage_experiment"
    csv = "leakage_experiment"
    figure = "refitting.leakage"

    folds: int
    grouped: Estimate
    random: Estimate
    optimism: Estimate

    @property
    def table(self) -> pd.DataFrame:
        figures = {"grouped": self.grouped, "random": self.random, "random less grouped": self.optimism}
        table = estimate_table(figures).drop(columns="std_error")
        return self._labelled(table.rename(columns={"metric": "split", "value": "pseudo_r2"}), "model")

    def method_notes(self) -> dict[str, str]:
        folds = f"{self.folds} grouped and {self.folds} random folds"
        return {"Leakage experiment": f"{folds} of {self.rows_used}; {_ROUNDS}"}


class ParameterSearch(Result):
    """A randomised search. `table` has model, candidate, params, deviance, pseudo_r2 and spread, the best first.

    Candidate 0 has the default settings.
    """

    stored_as = "parameter_search"
    csv = "parameter_search"

    model: str
    folds: int
    table: Frame

    def method_notes(self) -> dict[str, str]:
        tried = counted(len(self.table), "candidate")
        return {f"Parameter search ({self.model})": f"{tried} on {self.folds} grouped folds of the training rows"}
