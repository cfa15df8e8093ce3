"""A figure with its uncertainty, and how each performance metric is named and written."""

from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd

from xaireport.evidence import wording
from xaireport.evidence.base import Record

CONFIDENCE = 0.95


class Estimate(Record):
    """A value with its standard error and 95% interval over whole groups. None means undefined.

    `dof` are the degrees of freedom of the t distribution that goes with `std_error`. The interval can be far
    from symmetric, so it does not follow from them.
    """

    value: float | None = None
    std_error: float | None = None
    lower: float | None = None
    upper: float | None = None
    dof: int = 0

    def side_of(self, reference: float) -> int:
        """1 if the whole interval lies above the reference, -1 if below, and 0 otherwise."""
        if self.lower is None or self.upper is None:
            return 0
        return (self.lower > reference) - (self.upper < reference)


def estimate_table(metrics: Mapping[str, Estimate]) -> pd.DataFrame:
    """One row per metric, with its value, lower, upper and std_error. NaN means undefined."""
    rows = [(each.value, each.lower, each.upper, each.std_error) for each in metrics.values()]
    table = pd.DataFrame(rows, list(metrics), ["value", "lower", "upper", "std_error"], dtype=float)
    return table.reset_index(names="metric")


Writer = Callable[[float | None], str]
_THREE_DECIMALS: Writer = partial(wording.fixed, decimals=3)
_FOUR_DIGITS: Writer = partial(wording.number, digits=4)

METRICS: dict[str, tuple[str, Writer]] = {
    "deviance": ("Mean deviance", _FOUR_DIGITS),
    "pseudo_r2": ("Pseudo R²", wording.percent),
    "actual_to_expected": ("Actual / expected", _THREE_DECIMALS),
    "mean_residual": ("Mean residual", wording.number),
    "gini": ("Gini", _THREE_DECIMALS),
    "rmse": ("Root mean squared error", _FOUR_DIGITS),
    "mae": ("Mean absolute error", _FOUR_DIGITS),
    "log_loss": ("Log loss", _FOUR_DIGITS),
    "brier": ("Brier score", _FOUR_DIGITS),
    "auc": ("AUC", _THREE_DECIMALS),
    "ks": ("KS", _THREE_DECIMALS),
    "average_precision": ("Average precision", _THREE_DECIMALS),
}
"""Each metric's name for a reader, and how its values are written."""


class Reading(Record):
    """One metric as a document prints it. `interval` is empty where there is none."""

    metric: str
    name: str
    value: str
    interval: str

    @classmethod
    def of(cls, metric: str, estimate: Estimate) -> "Reading":
        name, write = METRICS[metric]
        bounded = estimate.lower is not None and estimate.upper is not None
        interval = f"{write(estimate.lower)} to {write(estimate.upper)}" if bounded else ""
        # A least-squares fit's mean residual is 0 on its own rows, and arithmetic leaves a trace of 1e-16.
        is_trace = estimate.value is not None and abs(estimate.value) < 1e-9 * (estimate.std_error or 0)
        return cls(metric=metric, name=name, value=write(0.0 if is_trace else estimate.value), interval=interval)
