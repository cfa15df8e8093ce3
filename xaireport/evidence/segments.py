"""The parts of the portfolio that a model predicts worst, and how it treats protected groups."""

import pandas as pd

from xaireport.evidence.base import Frame, Result
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.wording import counted


class Segments(Result):
    """Segments of the test rows whose outcomes stray from the predictions, the surest first.

    `table` has model, about (the feature, or two joined by ×), segment, found ("bin", or the rows on which the
    search found it: "training rows" or "other half"), rows, weight_share, observed, predicted, actual_to_expected,
    lower and upper, all on rows that had no part in finding it. Its deviation is from the predictions brought to
    the right overall level: a share of them, or with `relative` off a share of the outcome's standard deviation.
    Its p_value is already multiplied for all `tests`. `reach` is the largest deviation that the 95% interval of any
    bin with a twentieth of the weight allows. Where a segment's outcomes would give a row's away, they are
    undefined, and its deviation and p_value are rough.
    """

    stored_as = "segments"
    csv = "segments"

    model: str
    table: Frame
    relative: bool
    tests: int
    reach: float | None
    features: int
    searched_features: int
    searched_rows: int

    @property
    def leading(self) -> pd.DataFrame:
        """The surest segment of each feature or pair, on each side of the predictions."""
        return self.table[~self.table.assign(above=self.table.deviation > 0).duplicated(["about", "above"])]

    def method_notes(self) -> dict[str, str]:
        search = f"ranges and pairs among {self.searched_features}, searched on up to {self.searched_rows:,} rows"
        return {"Segments": f"The bins of {counted(self.features, 'feature')} on every test row; {search}"}


class Fairness(Result):
    """One protected attribute's groups on the test rows.

    `groups` has label, weight_share and the columns of `Calibration.cells`, then error (the root of the squared
    residuals over the family's variance, 1 for all rows together) and, given a `cutoff`, selected, false_positive
    and false_negative rates. `gaps` compares every two groups on every measure: measure, lower and higher (the
    groups), lower_value, higher_value, ratio, worst (the low end of its 95% interval) and p_value.
    With `relative` off, calibration is the mean residual, and its ratio is 1 less the gap in standard deviations.
    Values that would give a row's outcome away are undefined, and the ratio of their gap is an upper bound.

    A lender's cut-off, which may be a `score`, has a `reference` group. `groups` then also has approved and
    approval_ratio (with its lower and upper end), and the only rate in `gaps` is approved, against the reference.
    """

    stored_as = "fairness"

    model: str
    attribute: str
    relative: bool
    cutoff: float | None
    groups: Frame
    gaps: Frame
    score: float | None = None
    reference: str | None = None

    @property
    def comparisons(self) -> int:
        """How many gaps there are if every group can be compared on every measure."""
        pairs = len(self.groups) * (len(self.groups) - 1) // 2
        if self.reference is None:
            return pairs * (2 if self.cutoff is None else 5)
        return len(self.groups) - 1 + pairs * bool(self.groups.predicted.notna().any())

    @property
    def table(self) -> pd.DataFrame:
        return self.tables()["fairness"]

    def tables(self) -> dict[str, pd.DataFrame]:
        parts = {"fairness": self.groups, "fairness_gaps": self.gaps}
        return {name: self._labelled(table, "model", "attribute") for name, table in parts.items()}


class Proxy(Result):
    """How well the model's other features tell one `group` of an attribute from the rest: the best-told one.

    `auc` is that of a small boosted model on groups that it was not fitted on. `leading` holds the features that
    do best alone, each with its own AUC.
    """

    stored_as = "proxy"
    csv = "proxies"

    attribute: str
    is_feature: bool
    group: str = ""
    auc: Estimate = Estimate()
    leading: dict[str, float] = {}
    rows: int = 0

    @property
    def table(self) -> pd.DataFrame:
        scores = [("(all features)", self.auc.value), *self.leading.items()]
        table = pd.DataFrame(scores, columns=["feature", "auc"]).astype({"auc": float})
        return self._labelled(table, "attribute", "group")

    def method_notes(self) -> dict[str, str]:
        return {"Proxies": f"{counted(self.rows, 'row')}, half to fit and half to score"} if self.rows else {}
