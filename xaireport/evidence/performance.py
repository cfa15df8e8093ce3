"""How well the models predict: the metrics of each, and the subject against each challenger."""

from collections.abc import Sequence

import pandas as pd

from xaireport.evidence.base import Frame, Record, Result
from xaireport.evidence.estimates import Estimate, Reading, estimate_table

SEEN_GROUPS, NEW_GROUPS = "test_seen_groups", "test_new_groups"
"""The samples into which an out-of-time test sample is cut."""

_HEADLINES = {
    "binomial": ("auc", "gini", "actual_to_expected", "pseudo_r2", "brier"),
    "gaussian": ("pseudo_r2", "rmse", "mae", "mean_residual"),
    "fraction": ("pseudo_r2", "rmse", "mae", "mean_residual"),
}
_USUAL_HEADLINES = ("deviance", "pseudo_r2", "actual_to_expected", "gini")


class Performance(Result):
    """One model's metrics on one sample. Every metric that applies to the family has an entry.

    Pseudo R² is measured against predicting `constant` for everyone. `events` counts the rows whose outcome is
    not 0 (for a binary target, the rarer class). `impossible_rows` counts those whose outcome the prediction rules
    out, which leaves the deviance undefined. With `out_of_bag`, each row was scored by the trees that did not
    see it. `level_p_value` tests that outcomes and predictions have the same total.
    """

    stored_as = "performance"
    csv = "performance"
    figure = "performance.metrics"

    model: str
    sample: str
    family: str
    rows: int
    events: int
    weight: float
    observed: float
    predicted: float
    constant: float
    metrics: dict[str, Estimate]
    level_p_value: float | None = None
    impossible_rows: int = 0
    out_of_bag: bool = False

    @property
    def is_binary(self) -> bool:
        """Whether an outcome is a yes or a no, or a share of yeses."""
        return self.family == "binomial"

    @property
    def is_signed(self) -> bool:
        """Whether outcomes can be negative, so that errors are measured as differences."""
        return self.family in ("gaussian", "fraction")

    @property
    def ranking_only(self) -> bool:
        """Whether the model states no probabilities, so that only the metrics of its ranking are given."""
        return "deviance" not in self.metrics

    def estimate(self, metric: str) -> Estimate:
        """The metric; undefined if it does not apply."""
        return self.metrics.get(metric, Estimate())

    def reading(self, metric: str) -> Reading:
        return Reading.of(metric, self.estimate(metric))

    @property
    def headlines(self) -> list[Reading]:
        """The four or five figures that sum up this family's performance."""
        if self.ranking_only:
            return [self.reading(metric) for metric in ("gini", "auc", "ks", "average_precision")]
        return [self.reading(metric) for metric in _HEADLINES.get(self.family, _USUAL_HEADLINES)]

    def best_rival(self, others: Sequence["Performance"]) -> "Performance | None":
        """Of the other models on this sample, the one with the lowest deviance."""
        rivals = [each for each in others if each.sample == self.sample and each.model != self.model]
        scored = [(value, each) for each in rivals if (value := each.estimate("deviance").value) is not None]
        return min(scored, key=lambda pair: pair[0])[1] if scored else None

    @property
    def table(self) -> pd.DataFrame:
        return self._labelled(estimate_table(self.metrics), "model", "sample")

    def method_notes(self) -> dict[str, str]:
        if self.out_of_bag:
            return {f"Training score of {self.model}": f"out of bag, on {self.rows:,} rows"}
        return {"Performance": "every row; 95% intervals from 256 buckets of whole groups"}


class Comparison(Result):
    """The subject (`model`) against one challenger, paired on the same rows.

    Each difference is the challenger's advantage, so above 0 the challenger is better. `relative_deviance` is the
    share of the subject's deviance that the challenger removes. `p_value` is two-sided, for equal deviance.
    """

    stored_as = "comparison"
    csv = "comparisons"

    model: str
    challenger: str
    sample: str
    deviance: Estimate
    relative_deviance: Estimate
    pseudo_r2: Estimate
    gini: Estimate
    p_value: float | None

    @property
    def table(self) -> pd.DataFrame:
        differences = {name: getattr(self, name) for name in ("deviance", "relative_deviance", "pseudo_r2", "gini")}
        table = estimate_table(differences).drop(columns="std_error").rename(columns={"value": "advantage"})
        return self._labelled(table, "model", "challenger", "sample")


class Disagreement(Result):
    """The rows in bands of how far the challenger's prediction is from the subject's.

    The distance is a ratio less 1, or with `relative` off a difference in standard deviations of the outcome.
    `double_lift` has bands of equal weight, with label, rows, weight, observed (with observed_lower and
    observed_upper), predicted and challenger. `dislocation` has fixed bands, with label and weight_share.
    `far_share` is the share of the weight that moves by more than 0.1.
    """

    stored_as = "disagreement"
    figure = "performance.disagreement"

    model: str
    challenger: str
    relative: bool
    double_lift: Frame
    dislocation: Frame
    far_share: float

    @property
    def table(self) -> pd.DataFrame:
        return self.double_lift

    def tables(self) -> dict[str, pd.DataFrame]:
        lift = self.double_lift.rename(columns={"challenger": "challenger_predicted"})
        parts = {"double_lift": lift, "dislocation": self.dislocation}
        return {name: self._labelled(table, "model", "challenger") for name, table in parts.items()}


class Ranking(Result):
    """Cumulative shares from the lowest prediction up, with tied scores pooled, at up to about 100 points.

    `curve` has weight_share and outcome_share: the Lorenz curve. For a binary target with event rate `observed`,
    the ROC and precision-recall curves follow from it.
    """

    stored_as = "ranking"
    csv = "lorenz"
    figure = "performance.ranking"

    model: str
    binary: bool
    observed: float
    curve: Frame

    @property
    def table(self) -> pd.DataFrame:
        table = self._labelled(self.curve, "model")
        if not self.binary:
            return table
        selected, recall = 1 - table["weight_share"], 1 - table["outcome_share"]
        return table.assign(
            recall=recall,
            precision=(recall * self.observed / selected).where(selected > 0),
            false_positive_rate=(selected - recall * self.observed) / (1 - self.observed),
        )


class Counts(Record):
    """The weight of each cell of a confusion table."""

    true_positive: float
    false_positive: float
    false_negative: float
    true_negative: float


class Confusion(Result):
    """Decisions against outcomes, when a prediction at or above `cutoff` counts as positive.

    `rates` has accuracy, precision, recall, specificity and f1.
    """

    stored_as = "confusion"
    csv = "confusion"

    model: str
    cutoff: float
    counts: Counts
    rates: dict[str, Estimate]

    @property
    def table(self) -> pd.DataFrame:
        rates = {name: rate.value for name, rate in self.rates.items()}
        return pd.DataFrame([{"model": self.model, "cutoff": self.cutoff, **self.counts.model_dump(), **rates}])
