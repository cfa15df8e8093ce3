"""One period against the baseline, and the periods so far."""

from datetime import date
from typing import Literal

import pandas as pd

from xaireport.evidence import wording
from xaireport.evidence.base import Frame, Record, Result
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.findings import Status

Verdict = Literal["keep", "recalibrate", "refit", "await_labels", "not_enough_data"]

CURRENT = "current"
"""The name of a period's rows as a sample."""

SHOWN_PERIODS = 24
"""A report holds this many periods of the trend, so that its size does not grow with the history."""


class Origin(Result):
    """The audit that a period is compared with. `digest` is that of its manifest."""

    stored_as = "monitoring_origin"

    version: str
    digest: str
    rows: int


class Shift(Record):
    """One column's distribution against the baseline's.

    `effect` is the change in the mean prediction if this column alone had moved, and the others with it as they did
    in the baseline. `psi_upper` is the upper end of the index's 95% interval. `ticks`, if there are any, name the
    bins on a crowded axis.
    """

    name: str
    labels: tuple[str, ...]
    ordered: bool
    before: tuple[float, ...]
    after: tuple[float, ...]
    psi: float
    psi_upper: float
    p_value: float
    effect: float
    status: Status = "not_run"
    ticks: tuple[str, ...] = ()


class Drift(Result):
    """The features, largest effect first, and the predictions. With `relative`, effects are shares of the mean."""

    stored_as = "drift"
    csv = "drift"
    figure = "monitoring.drift"

    relative: bool
    features: tuple[Shift, ...]
    prediction: Shift

    @property
    def table(self) -> pd.DataFrame:
        return _shift_table(self.features)

    def tables(self) -> dict[str, pd.DataFrame]:
        bins = [
            (shift.name, *each)
            for shift in self.features
            for each in zip(shift.labels, shift.before, shift.after, strict=True)
        ]
        return {
            "drift": self.table,
            "drift_bins": pd.DataFrame(bins, columns=["feature", "bin", "baseline_share", "current_share"]),
            "prediction_drift": _shift_table((self.prediction,)).drop(columns="feature"),
        }


def _shift_table(shifts: tuple[Shift, ...]) -> pd.DataFrame:
    rows = [(each.name, each.psi, each.p_value, each.status, each.effect) for each in shifts]
    return pd.DataFrame(rows, columns=["feature", "psi", "p_value", "status", "effect"])


class Quality(Result):
    """Each feature's missing values, new levels and values out of range, as shares of the weight.

    `table` has feature, missing_before, missing, missing_p_value, new_level_share, new_level_rows, new_levels
    (their number and the commonest, as text) and outside_share (beyond the audited range). `breaches` has column,
    rule and rows, for the rules under data.columns. `unlabelled_share` is the share of the weight without an
    outcome.
    """

    stored_as = "monitoring_quality"
    csv = "data_quality"

    table: Frame
    breaches: Frame
    unlabelled_rows: int
    unlabelled_share: float
    rows: int = 0


class ImportanceShift(Result):
    """Mean |SHAP| on the link scale, before and now, against one frozen background.

    `table` has feature, before, after, std_error (of the change) and beyond_noise, most important first.
    """

    stored_as = "importance_shift"
    csv = "importance_shift"
    figure = "monitoring.importance"

    model: str
    rows_before: int
    rows_after: int
    table: Frame


class Correction(Record):
    """The change of level that makes the predictions add up to the outcomes."""

    kind: Literal["factor", "odds", "shift"]
    value: float

    @property
    def advice(self) -> str:
        if self.kind == "shift":
            return f"add {wording.number(self.value, sign=True)} to the predictions"
        return f"multiply the {'odds' if self.kind == 'odds' else 'predictions'} by {wording.fixed(self.value, 3)}"


class MixSplit(Result):
    """The change in the mean outcome since the audit's test rows, in two parts.

    The model is fixed, so the change in the mean prediction is the mix. The rest, `real`, is the change in the mean
    residual. Without outcomes only the mix is known.
    """

    stored_as = "mix_split"
    csv = "mix"

    predicted_before: float
    predicted: float
    observed_before: float
    observed: float | None = None
    real: Estimate = Estimate()

    @property
    def mix(self) -> float:
        return self.predicted - self.predicted_before

    @property
    def table(self) -> pd.DataFrame:
        table = self._row("predicted_before", "predicted", "observed_before", "observed")
        real = {"real": self.real.value, "real_lower": self.real.lower, "real_upper": self.real.upper}
        return table.assign(mix=self.mix, **real).astype(float)


class Controlled(Record):
    """One point of a control chart: the period's `value`, the `expected` one, and the limits of its test."""

    value: float
    expected: float
    lower: float | None = None
    upper: float | None = None


class GroupRatios(Record):
    """The lowest group over the highest: in the mean prediction, on a side of the cut-off, and in A/E."""

    attribute: str
    prediction: float | None
    selection: float | None
    calibration: float | None


class Point(Record):
    """One period of a trend. `level` is A/E, or with `relative` off the mean residual.

    `ranking` is the Gini, or with `relative` off the Gini's numerator. `verdict` and the outcomes are the
    period's own, unless `judged` names the earlier rows whose outcomes only this period's report counts. Without
    outcomes, `expected_gini` is the one to expect. `challenger` is the challenger's gain in pseudo R².
    """

    period: str
    verdict: Verdict
    rows: int
    relative: bool
    predicted: float
    observed: float | None
    level: Controlled | None
    ranking: Controlled | None
    deviance: Estimate
    pseudo_r2: Estimate
    prediction_psi: float
    largest_psi: float
    judged: str | None = None
    expected_gini: float | None = None
    groups: tuple[GroupRatios, ...] = ()
    challenger: Estimate = Estimate()


class Decision(Result):
    """The verdict with its reason. `factor` is A/E, and is given with the `correction` if the level is off.

    `as_of` is the day on which the outcomes were extracted, if it was given. With `developed`, they were taken to
    their ultimate values. `outcomes_due` is when those of the period's own rows will be known.
    """

    stored_as = "decision"
    csv = "verdict"

    verdict: Verdict
    reason: str
    factor: float | None = None
    correction: Correction | None = None
    significance: float
    point: Point
    as_of: date | None = None
    developed: bool = False
    outcomes_due: date | None = None

    @property
    def table(self) -> pd.DataFrame:
        row = {"period": self.point.period, "verdict": self.verdict, "factor": self.factor, "reason": self.reason}
        return pd.DataFrame([row]).astype({"factor": float})


class Trend(Result):
    """This model's latest periods, in order.

    `not_shown` counts its other periods, which their own reports hold. `left_out` names those that are damaged, or
    of another model.
    """

    stored_as = "trend"
    csv = "trend"
    figure = "monitoring.trend"

    model: str
    period: str
    points: tuple[Point, ...]
    left_out: tuple[str, ...] = ()
    psi_limits: tuple[float | None, float | None]
    not_shown: int = 0

    @property
    def count(self) -> int:
        return len(self.points) + self.not_shown

    @property
    def table(self) -> pd.DataFrame:
        numbers = [
            {
                "predicted": point.predicted,
                "observed": point.observed,
                **_controlled("level", point.level),
                **_controlled("ranking", point.ranking),
                "deviance": point.deviance.value,
                "pseudo_r2": point.pseudo_r2.value,
                "prediction_psi": point.prediction_psi,
                "largest_psi": point.largest_psi,
                "expected_gini": point.expected_gini,
                "challenger_gain": point.challenger.value,
            }
            for point in self.points
        ]
        names = [(point.period, point.verdict, point.rows) for point in self.points]
        return pd.DataFrame(names, columns=["period", "verdict", "rows"]).join(pd.DataFrame(numbers).astype(float))

    @property
    def group_ratios(self) -> pd.DataFrame:
        rows = [{"period": point.period, **each.model_dump()} for point in self.points for each in point.groups]
        table = pd.DataFrame(rows, columns=["period", *GroupRatios.model_fields])
        return table.astype(dict.fromkeys(("prediction", "selection", "calibration"), float))

    def tables(self) -> dict[str, pd.DataFrame]:
        groups = self.group_ratios
        return {"trend": self.table} | ({"fairness_trend": groups} if len(groups) else {})


def _controlled(name: str, figure: Controlled | None) -> dict[str, float | None]:
    columns = {name: "value", **{f"{name}_{part}": part for part in ("expected", "lower", "upper")}}
    return {column: getattr(figure, part, None) for column, part in columns.items()}
