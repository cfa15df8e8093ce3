"""Friedman and Popescu's H statistics."""

import math

import pandas as pd

from xaireport.evidence.base import Record, Result
from xaireport.evidence.effects import Units
from xaireport.evidence.importance import Importance
from xaireport.evidence.wording import counted


class Strength(Record):
    """The variance that an additive description leaves unexplained, and the variance it is a share of."""

    features: tuple[str, ...] = ()
    residual_variance: float
    joint_variance: float

    @property
    def h2(self) -> float:
        """NaN where the features have no effect at all."""
        return self.residual_variance / self.joint_variance if self.joint_variance else math.nan

    @property
    def h_abs(self) -> float:
        return math.sqrt(self.residual_variance)


class Interactions(Result):
    """One model's H statistics. Each list of strengths has the largest `h_abs` first.

    `total` is None where it would cost too much. `overall` and `dependence` cover the same features, and the
    latter holds the ingredients of their PD importance. `paired` counts the features among which pairs were
    formed, and `feature_count` all of them.
    """

    stored_as = "interactions"
    csv = "interactions"
    figure = "interactions.strengths"

    model: str
    sample: str
    units: Units
    rows: int
    feature_count: int
    paired: int
    total: Strength | None
    overall: tuple[Strength, ...]
    pairs: tuple[Strength, ...]
    triples: tuple[Strength, ...]
    dependence: tuple[Strength, ...]

    @property
    def table(self) -> pd.DataFrame:
        rows = [(self.model, *pair.features, pair.h2, pair.h_abs) for pair in self.pairs]
        table = pd.DataFrame(rows, columns=["model", "feature_1", "feature_2", "h2", "h_abs"])
        return table.astype({"h2": float, "h_abs": float})

    @property
    def h_statistics(self) -> pd.DataFrame:
        """Total, overall and three-way H²."""
        lists = {"total": [self.total] if self.total else [], "overall": self.overall, "threeway": self.triples}
        rows = [
            (self.model, statistic, *(*each.features, None, None, None)[:3], each.h2, each.h_abs)
            for statistic, strengths in lists.items()
            for each in strengths
        ]
        columns = ["model", "statistic", "feature_1", "feature_2", "feature_3", "h2", "h_abs"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def pd_importance(self) -> Importance:
        """The share of the predictions' variance that is lost when a feature is averaged out."""
        return Importance(
            model=self.model,
            method="pd",
            features=tuple(each.features[0] for each in self.dependence),
            values=tuple(each.h2 for each in self.dependence),
        )

    @property
    def interacting(self) -> list[Strength]:
        """The pairs that interact at all."""
        return [pair for pair in self.pairs if pair.residual_variance]

    @property
    def additive(self) -> bool:
        return self.total is not None and not self.total.residual_variance

    @property
    def screening(self) -> str | None:
        """A phrase that says which features were left out, if any were."""
        if self.paired == self.feature_count:
            return None
        pairs = f"pairs among the {self.paired:,} features with the largest overall H²"
        if len(self.overall) == self.feature_count:
            return f"{pairs}, out of {self.feature_count:,}"
        leading = f"{len(self.overall):,} leading features out of {self.feature_count:,}"
        return f"overall H² and PD importance for {leading}, and {pairs}"

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"interactions": self.table, "h_statistics": self.h_statistics}

    def method_notes(self) -> dict[str, str]:
        parts = [counted(self.rows, f"{self.sample} row"), self.units.scale_words, self.screening]
        return {f"H statistics and PD importance ({self.model})": "; ".join(filter(None, parts))}
