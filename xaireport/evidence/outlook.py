"""What a period shows without its outcomes, and what a correction of the level would do."""

import pandas as pd

from xaireport.evidence.base import Frame, Record, Result
from xaireport.evidence.estimates import Estimate, Reading, estimate_table
from xaireport.evidence.findings import Status
from xaireport.evidence.monitoring import Correction

EXPECTED = "expected"
"""The name of the sample that stands for a period's rows before their outcomes are known."""


class Expected(Result):
    """The performance to expect on this period's mix, if each prediction still means what it did in the audit.

    An interval is the range in which the period's own figure should fall 19 times in 20. `mean_outcome` is the mean
    to expect. `outside_share` is the share of the weight whose predictions lie beyond the audited ones.
    """

    stored_as = "expected"
    csv = "performance"

    model: str
    sample: str = EXPECTED
    metrics: dict[str, Estimate]
    mean_outcome: float
    outside_share: float

    def estimate(self, metric: str) -> Estimate:
        return self.metrics.get(metric, Estimate())

    def reading(self, metric: str) -> Reading:
        return Reading.of(metric, self.estimate(metric))

    @property
    def table(self) -> pd.DataFrame:
        return self._labelled(estimate_table(self.metrics), "model", "sample")


class PairShift(Record):
    """How two features go together now, against the audit's table brought to their present shares.

    The cell that is furthest off is `segment`. It holds the share `found` of the weight, where `usual` would.
    """

    feature_1: str
    feature_2: str
    psi: float
    psi_upper: float
    p_value: float
    segment: str
    usual: float
    found: float
    status: Status = "not_run"


class JointDrift(Result):
    """The pairs of features whose relation has changed most since the audit.

    `pairs` holds the leading ones of all that were `tested`. `left_out` counts the features that are in no pair.
    """

    stored_as = "joint_drift"
    csv = "joint_drift"

    pairs: tuple[PairShift, ...]
    tested: int
    left_out: int = 0

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame([each.model_dump() for each in self.pairs])


class Treatment(Result):
    """How the model treats the groups of a protected attribute in this period, whatever their outcomes.

    `groups` has label, weight_share, predicted and, with a `cutoff`, selected: the share at or above it or, with
    `approves`, the share that is approved. `gaps` are those of `Fairness`, for these shares.
    """

    stored_as = "treatment"
    csv = "group_predictions"

    model: str
    attribute: str
    cutoff: float | None
    approves: bool
    groups: Frame
    gaps: Frame

    @property
    def table(self) -> pd.DataFrame:
        return self._labelled(self.groups, "model", "attribute")


class CorrectionEffect(Result):
    """The judged outcomes against the predictions by band, before and after the advised correction.

    `bands` has label, weight, observed (with observed_lower and observed_upper), predicted and corrected. The pairs
    hold a figure before and after: the mean prediction of the period's own rows, and the level (A/E, or with
    `relative` off the mean residual) and mean deviance of the judged ones.
    """

    stored_as = "correction_effect"
    csv = "correction"
    figure = "programme.correction"

    model: str
    correction: Correction
    relative: bool
    bands: Frame
    mean_prediction: tuple[float, float]
    level: tuple[float, float]
    deviance: tuple[float, float] | None

    @property
    def table(self) -> pd.DataFrame:
        return self.bands
