"""What the audit was given: the table, its split and the models."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from xaireport.evidence.base import Frame, Record, Result
from xaireport.evidence.wording import OTHER, counted


class Outcome(Record):
    """What is predicted. With `is_exposure`, the target was divided by the `weight` column on reading.

    No loss counts for more than the `cap`.
    """

    target: str
    weight: str | None = None
    is_exposure: bool = False
    family: str
    power: float | None = None
    positive: str | None = None
    cap: float | None = None

    @property
    def is_binary(self) -> bool:
        """Whether an outcome is a yes or a no, or a share of yeses."""
        return self.family == "binomial"

    @property
    def unit(self) -> str:
        """The response scale, for an axis."""
        if self.is_binary:
            return f"Probability of {self.target}" + ("" if self.positive in (None, "1") else f" = {self.positive}")
        target = self.target if self.cap is None else f"{self.target} (capped)"
        return f"{target} per unit of {self.weight}" if self.is_exposure else target

    @property
    def noun(self) -> str:
        """The outcomes as the subject of a sentence, as in "claims ran 5% above the prediction"."""
        if self.is_binary:
            return f"the rate of {self.target}" + ("" if self.positive in (None, "1") else f" = {self.positive}")
        return self.target

    @property
    def weight_word(self) -> str:
        """What the weights are called in a sentence."""
        return "rows" if self.weight is None else "exposure" if self.is_exposure else "weight"


class Exclusion(Record):
    """Rows that went unused: those that data.filter leaves out, or those without weight."""

    reason: str
    rows: int
    by_filter: bool = False


class DataSummary(Result):
    """The table as read. `total_outcome` is the weighted sum of the target: the events, or the total amount.

    `rules` has the columns column, rule and result. `inferred` holds a sentence per setting that was not given.
    `verbatim` are the features of a text file that a model read without a list of levels, for monitoring to know.
    `goods_weight` is the factor by which down-sampled training rows without an event are weighted up.
    """

    stored_as = "data_summary"

    source: str
    digest: str
    read_as: str | None = None
    outcome: Outcome
    features: tuple[str, ...]
    rows_read: int
    exclusions: tuple[Exclusion, ...] = ()
    total_weight: float
    total_outcome: float
    id_column: str | None = None
    repeated_id_rows: int = 0
    rules: Frame
    inferred: tuple[str, ...] = ()
    verbatim: tuple[str, ...] = ()
    goods_weight: float = 1.0

    @property
    def rows(self) -> int:
        return self.rows_read - sum(exclusion.rows for exclusion in self.exclusions)

    @property
    def mean_outcome(self) -> float:
        return self.total_outcome / self.total_weight


class Distribution(Record):
    """A feature's shares of the weight: by `labels`, or between `edges`, where the end bars take in the tails."""

    feature: str
    is_date: bool = False
    labels: tuple[str, ...] = ()
    edges: tuple[float, ...] = ()
    weight_shares: tuple[float, ...]


class DataProfile(Result):
    """Each feature over all rows used.

    `table` has feature, kind, description, distinct, missing_rows, missing_share (of the weight), minimum,
    median, maximum (as text; empty for levels), and far_out_rows: rows more than ten times the central 98% range
    beyond it, which suggests a placeholder or a slip of the unit.
    """

    stored_as = "data_profile"
    csv = "data_dictionary"
    figure = "inputs.distributions"

    table: Frame
    distributions: tuple[Distribution, ...]


class Associations(Result):
    """The weighted dependence between features, from 0 to 1, strongest first.

    `table` has feature_1, feature_2, measure and value. The measure is the absolute rank correlation for two
    numbers, the correlation ratio of ranks for a number and a level, and Cramér's V for two levels.
    """

    stored_as = "associations"
    csv = "associations"
    figure = "inputs.associations"

    table: Frame
    features: tuple[str, ...]
    rows: int

    def method_notes(self) -> dict[str, str]:
        return {"Dependence between features": f"{self.rows:,} rows"}


class SplitSummary(Result):
    """How the rows were split. `table` has sample, rows, groups, weight and mean_outcome.

    `group` names what was grouped by, and is None if each row stands alone. The `shared_` fields count the
    groups that lie in both samples, and those groups' test rows. `declared` marks a hold-out whose independence
    from the subject rests on the user's word.
    """

    stored_as = "split"
    csv = "split"

    method: Literal["column", "time", "holdout", "drawn"]
    description: str
    group: str | None
    declared: bool
    largest_group: int
    shared_groups: int
    shared_test_rows: int
    shared_test_weight_share: float
    table: Frame


class UnseenLevel(Record):
    """One level or, as "(other)", a long tail of so many `levels`. Format 1 did not count those."""

    feature: str
    level: str
    rows: int
    weight_share: float
    levels: int = 1


def unseen_count(unseen: Sequence[UnseenLevel]) -> str:
    """How many levels these stand for, such as "1,948 levels"."""
    is_bound = any(each.level == OTHER and each.levels == 1 for each in unseen)
    return "at least " * is_bound + counted(sum(each.levels for each in unseen), "level")


class ModelFacts(Result):
    """One model's identity. `unseen` counts the test rows whose level the model was not fitted on.

    `sources` are the features that it reads through their bands or groups.
    """

    stored_as = "model"
    csv = "models"

    model: str
    origin: Literal["given", "built-in", "scored", "advised"]
    description: str
    source: str | None = None
    digest: str | None = None
    link: str | None = None
    features: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    parameters: dict[str, str] = {}
    engine: str | None = None
    engine_note: str | None = None
    unseen: tuple[UnseenLevel, ...] = ()
    unseen_policy: str | None = None

    @property
    def table(self) -> pd.DataFrame:
        return self._row("model", "origin", "description", "source", "link", "engine", "digest")
