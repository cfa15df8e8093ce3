"""Whether the table and the scores are the ones that the business uses."""

from typing import Literal

import pandas as pd

from xaireport.evidence.base import OneRow, Record, Result
from xaireport.evidence.wording import number_label, percent


class ControlTotal(Record):
    """`name` is what was added up, in a reader's words."""

    kind: Literal["rows", "weight", "outcome"]
    name: str
    control: float
    found: float

    @property
    def gap(self) -> float:
        """The table's excess over the control total, as a share of it (of the table's, if that total is 0)."""
        return (self.found - self.control) / (abs(self.control) or abs(self.found) or 1)


class Reconciliation(Result):
    """The table's totals beside those from the books."""

    stored_as = "reconciliation"
    csv = "reconciliation"

    totals: tuple[ControlTotal, ...]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"total": each.kind, "control": each.control, "found": each.found, "gap": each.gap}
            for each in self.totals
        )


class ProductionScores(OneRow):
    """A column of scores from production against the model's own, on all rows.

    A row differs if its score is missing, or further off than the column's rounding and single precision explain.
    `largest_gap` is relative to the larger of the two scores, and `ratio` is production's total over the model's.
    If the scores are points, `largest_points` is the largest gap in points.
    """

    stored_as = "production_scores"
    csv = "production_scores"

    model: str
    column: str
    rows: int
    differing_rows: int
    missing_rows: int
    largest_gap: float | None
    ratio: float | None
    largest_points: float | None = None

    @property
    def share(self) -> float:
        return self.differing_rows / self.rows

    @property
    def gap_text(self) -> str:
        """The largest gap as a reader needs it; empty if there is none. A share of the points would say nothing."""
        if self.largest_points:
            return f"{number_label(self.largest_points, 3)} points"
        return percent(self.largest_gap, 2) if self.largest_gap else ""
