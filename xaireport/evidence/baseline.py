"""What an audit freezes for monitoring: bins, distributions and out-of-sample errors, but no rows."""

from typing import Literal

import pandas as pd

from xaireport.evidence.base import Record, Result
from xaireport.evidence.bins import Bins
from xaireport.evidence.scaling import Scaling
from xaireport.evidence.stability import MassPoint, Shares

StoredLevel = bool | int | float | str


class Errors(Record):
    """The audit's errors by cell, with the overall level taken out. Bin i lies in cell `cell_of[i]`.

    A deviation is about a share of the prediction, or for the gaussian family of the outcome's standard deviation.
    A cell without rows has deviation and variance 0, so the model is assumed to be right there.
    """

    cell_of: tuple[int, ...]
    deviations: tuple[float, ...]
    variances: tuple[float, ...]


class Column(Record):
    """A feature, or a column to segment by. Its distribution is that of all audited rows.

    `predicted` is each bin's mean prediction, and None where it has too few rows. `levels` are all the levels,
    with their `level_shares` if those were stored. `extent` is the range of a number or a date. `points` are those
    of each bin, if the bins are a scorecard's.
    """

    bins: Bins
    is_feature: bool
    shares: Shares
    predicted: tuple[float | None, ...]
    errors: Errors
    levels: tuple[StoredLevel, ...] = ()
    level_shares: tuple[float, ...] = ()
    extent: tuple[float, float] | None = None
    mass_points: tuple[MassPoint, ...] = ()
    points: tuple[float, ...] = ()

    @property
    def name(self) -> str:
        return self.bins.feature


class Losses(Record):
    """The test deviance over the nominal one: the exponential of a quadratic in the prediction's rank.

    `events` scales a row's weight and prediction to its expected number of events.
    """

    events: float
    curve: tuple[float, float, float]


class Joint(Record):
    """How the features went together. `cell_of` gives each bin's coarser cell, by feature.

    `shares` has a table of the weight for each pair of those features, in their order and row by row.
    """

    cell_of: dict[str, tuple[int, ...]]
    shares: tuple[tuple[float, ...], ...]


class Predictions(Record):
    """The test predictions in fine bins, and in the bands that those make up.

    `residuals` are the fine bins' means of outcome less prediction, and `variances` are those of these means.
    `weights` are their shares of the weight. Format 1 lacks these and `losses`.
    """

    bins: Bins
    residuals: tuple[float, ...]
    variances: tuple[float, ...]
    band_of: tuple[int, ...]
    shares: Shares
    errors: Errors
    extent: tuple[float, float] | None = None
    mass_points: tuple[MassPoint, ...] = ()
    weights: tuple[float, ...] = ()
    losses: Losses | None = None


class Baseline(Result):
    """The audited distributions and errors that each monitored period is compared with.

    `constant` is what pseudo R² is measured against, and `spread` the test outcomes' standard deviation.
    `group` names the columns that make a group; with `grouped_by_features`, identical feature rows do.
    `scaling` turns the model's points, or its column of uncorrected probabilities, into predictions.
    `protected` holds the groups of the protected attributes, and `cutoff` the audit's. With `approves`, rows
    below it are approved. Format 1 lacks these and `joint`.
    """

    stored_as = "baseline"
    csv = "baseline"

    model: str
    rows: int
    constant: float
    spread: float
    group: tuple[str, ...]
    grouped_by_features: bool
    columns: tuple[Column, ...]
    predictions: Predictions
    scaling: Scaling | None = None
    joint: Joint | None = None
    protected: tuple[Bins, ...] = ()
    cutoff: float | None = None
    approves: bool = False

    @property
    def ranks_only(self) -> bool:
        """Whether the model states no probabilities, so that its level is not judged."""
        return bool(self.scaling and self.scaling.assumed)

    @property
    def features(self) -> list[Column]:
        return [column for column in self.columns if column.is_feature]

    @property
    def table(self) -> pd.DataFrame:
        rows = [
            (column.name, label, share)
            for column in self.columns
            for label, share in zip(column.bins.labels, column.shares.shares, strict=True)
        ]
        return pd.DataFrame(rows, columns=["feature", "bin", "weight_share"])


class MeanShap(Record):
    """Each feature's weighted mean |SHAP| on the link scale over a draw of rows, with its standard error."""

    rows: int
    values: tuple[float, ...]
    std_errors: tuple[float, ...]


class ShapBaseline(Result):
    """What a period's SHAP importance is compared with.

    `background` holds one tuple of encoded values per feature: its quantiles, each shuffled on its own, so they
    make no real row. `predicted` are the model's predictions for them, by which a model without a digest is known
    again. `gap_markers` names the features whose gaps the model got as None or NA, and says which.
    """

    stored_as = "shap_baseline"

    model: str
    background: tuple[tuple[float | None, ...], ...]
    predicted: tuple[float, ...]
    rows: int
    samples: int
    importance: MeanShap | None
    gap_markers: dict[str, Literal["None", "NA"]] = {}
