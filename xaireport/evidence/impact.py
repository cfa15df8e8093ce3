"""What changes, and for whom, if one model takes the place of another."""

import pandas as pd

from xaireport.evidence.base import Frame, Record, Result

LARGE_CHANGE = 0.1
"""Sentences count the weight that moves by more than this."""


class Moves(Record):
    """The shares of the weight that go `up` and `down` by more than `LARGE_CHANGE`, and that move at all.

    `low`, `median` and `high` are the changes at 1%, 50% and 99% of the weight.
    """

    up: float
    down: float
    moved: float
    low: float
    median: float
    high: float


class Impact(Result):
    """The change from the incumbent's predictions to the subject's, on all rows, by level of every feature.

    `levels` has feature, level, from, to, rows, weight, incumbent and subject (means per unit of weight), change
    (the ratio of the weighted totals, less 1), rebalanced (the same once the subject is scaled to the incumbent's
    total) and amount (the difference of the totals). `shown` has the same in at most a few dozen rows for each
    feature, the feature whose levels move furthest apart first. `segments` has a rule in the place of feature and
    level, and runs from the largest rise to the largest fall. `distribution` has band, weight_share, rows,
    rebalanced_share and rebalanced_rows. `premium` is the total charged, and the total if each row's moved as its
    prediction does.
    """

    stored_as = "impact"
    csv = "impact"
    figure = "impact.distribution"

    model: str
    incumbent: str
    column: str
    weight_word: str
    rows: int
    weight: float
    incumbent_total: float
    subject_total: float
    premium: tuple[float, float] | None = None
    moves: Moves
    rebalanced: Moves
    distribution: Frame
    segments: Frame
    shown: Frame
    levels: Frame
    searched_rows: int

    @property
    def change(self) -> float:
        """The off-balance as a share of the incumbent's total."""
        return self.subject_total / self.incumbent_total - 1

    @property
    def off_balance(self) -> float:
        """The subject's total less the incumbent's, in the target's unit."""
        return self.subject_total - self.incumbent_total

    @property
    def rebalancing(self) -> float:
        """The factor on the subject's predictions that keeps the incumbent's total."""
        return self.incumbent_total / self.subject_total

    @property
    def features(self) -> list[str]:
        return list(dict.fromkeys(self.shown["feature"]))

    @property
    def brief(self) -> "Impact":
        """Without the full table of `levels`, which no figure needs and which can be long."""
        return self.model_copy(update={"levels": self.levels.iloc[:0]})

    @property
    def table(self) -> pd.DataFrame:
        return self.levels

    def tables(self) -> dict[str, pd.DataFrame]:
        fields = ("model", "incumbent", "rows", "weight", "incumbent_total", "subject_total")
        return {
            "impact": self.levels,
            "impact_distribution": self.distribution,
            "impact_segments": self.segments,
            "impact_total": self._row(*fields, "off_balance", "change", "rebalancing"),
        }

    def method_notes(self) -> dict[str, str]:
        return {"Impact": f"all {self.rows:,} rows; segments found on {self.searched_rows:,} and measured on all"}


class VersionImpact(Record):
    """The impact against the previous version's model, or the `reason` why it cannot be shown.

    `error` is the most by which the table that stands in for that model differs from it, as a share.
    """

    impact: Impact | None = None
    reason: str = ""
    error: float = 0.0
