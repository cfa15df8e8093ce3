"""A credit model's variables in their bins: points, weights of evidence, reversals and shifts."""

import pandas as pd

from xaireport.evidence.base import Frame, Result
from xaireport.evidence.wording import counted


class PointsTable(Result):
    """A scorecard as it was handed over. `table` has feature, bin and points. `safer` is 1 if more points are.

    `variables` has feature, lowest and highest (its points), and the weighted figures of the first sample: spread
    (the standard deviation of its points), vif (their variance inflation factor) and agreement (their correlation
    with the weight of evidence, 1 if the points follow the outcomes exactly).
    """

    stored_as = "points_table"

    model: str
    base_points: float
    safer: int
    table: Frame
    variables: Frame
    rows: int

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"points": self.table, "scorecard_variables": self.variables}

    def method_notes(self) -> dict[str, str]:
        return {"Variance inflation": f"of each variable's points, on {counted(self.rows, 'row')}"}


class InformationValues(Result):
    """Every variable's bins in every sample: the model's `own_bins`, or else the audit's.

    `table` has sample, feature, bin, rows, events, weight, share, observed, woe and iv. A bin of one outcome has no
    weight of evidence, and adds nothing to the information value. Thin bins are pooled, and empty ones left out.
    """

    stored_as = "information_value"
    csv = "information_value"
    figure = "scorecard.information"

    model: str
    own_bins: bool
    table: Frame

    @property
    def samples(self) -> list[str]:
        return self.table["sample"].unique().tolist()

    @property
    def totals(self) -> pd.DataFrame:
        """The information values, features by samples; the strongest in the first sample comes first."""
        totals = self.table.groupby(["feature", "sample"], sort=False).iv.sum().unstack()[self.samples]
        return totals.sort_values(self.samples[0], ascending=False, kind="stable")


class Reversals(Result):
    """Bins that are neighbours in points, of which the one that the points call safer has the higher event rate.

    `table` has sample, feature, safer and riskier (the bins), safer_rate, riskier_rate, p_value (one-sided) and
    foreseen, which says that the whole model predicts that order, by way of its other variables. `pairs` counts the
    neighbours that were compared, by sample.
    """

    stored_as = "reversals"
    csv = "reversals"

    model: str
    table: Frame
    pairs: dict[str, int]


class CharacteristicAnalysis(Result):
    """How many points each variable's change of mix has moved the mean score since the `reference` rows.

    `bins` has sample, feature, bin, points, reference_share, share and points_moved, which is the change in share
    times the points. Over all rows of one sample it adds up to the change in the mean score. `table` has sample,
    feature, psi and points_moved, by variable.
    """

    stored_as = "characteristic_analysis"
    figure = "scorecard.moves"

    model: str
    reference: str
    safer: int
    bins: Frame
    table: Frame

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"characteristic_analysis": self.bins, "characteristic_stability": self.table}
