"""How predictions and outcomes move with a feature."""

from typing import Literal

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray, IntArray, Scale
from xaireport.evidence.base import Frame, Record, Result
from xaireport.evidence.shap import scale_words
from xaireport.evidence.wording import counted, in_words

EFFECT_NAMES = {"pd": "Partial dependence", "ale": "ALE"}


class Grid(Record):
    """Positions along one feature. `points` are numbers, days since 1970 or codes of levels; NaN is missing.

    `bands` marks positions that each stand for a range of values, which the label names, and `spans` gives
    the ends of those ranges for numbers and dates.
    """

    feature: str
    kind: Literal["numeric", "categorical", "date"]
    points: tuple[float, ...]
    labels: tuple[str, ...]
    bands: bool = False
    spans: tuple[tuple[float, float], ...] = ()

    def __len__(self) -> int:
        return len(self.points)

    def part(self, positions: IntArray) -> "Grid":
        kept = {name: getattr(self, name) for name in ("points", "labels", "spans")}
        return self.model_copy(update={name: tuple(x[i] for i in positions if x) for name, x in kept.items()})

    @property
    def array(self) -> FloatArray:
        return np.array(self.points, dtype=np.float64)

    @property
    def values(self) -> np.ndarray:
        """What a table shows: numbers as numbers, and levels and dates as text."""
        return self.array if self.kind == "numeric" else np.array(self.labels, dtype=object)


class Units(Record):
    """The scale of a model's output. `response` names the response scale, and `link` the model's link."""

    scale: Scale
    link: str
    response: str = "Prediction"

    @property
    def scale_words(self) -> str:
        return scale_words(self.link if self.scale == "link" else "identity")

    @property
    def axis_label(self) -> str:
        return self.response if self.scale_words == "response scale" else f"Prediction, {self.scale_words}"


class _AlongFeature(Result):
    """Lines of values along `grid`; with `by`, each line belongs to one of its positions."""

    model: str
    sample: str
    units: Units
    grid: Grid
    by: Grid | None = None

    @property
    def feature(self) -> str:
        return self.grid.feature

    @property
    def by_feature(self) -> str | None:
        return self.by.feature if self.by else None

    @property
    def scale(self) -> Scale:
        return self.units.scale

    def _rows(
        self, kind: str | np.ndarray, values: FloatArray, weights: FloatArray, line_by: IntArray
    ) -> pd.DataFrame:
        """The columns of effects.csv for lines-by-points `values`."""
        lines, size = values.shape
        by = self.by
        by_values = None if by is None else np.array(by.labels, dtype=object) if by.bands else by.values
        return pd.DataFrame(
            {
                "model": self.model,
                "sample": self.sample,
                "kind": kind,
                "scale": self.scale,
                "feature": self.feature,
                "x": np.tile(self.grid.values, lines),
                "by_feature": self.by_feature,
                "by_value": None if by_values is None else np.repeat(by_values[line_by], size),
                "value": values.ravel(),
                "weight": np.broadcast_to(weights, values.shape).ravel(),
                "label": np.tile(np.array(self.grid.labels, dtype=object), lines),
            }
        )


class Effect(_AlongFeature):
    """Partial dependence or accumulated local effects: one line, or one per stratum or second feature's value.

    `weights` holds the weight of the rows at or near each point. ALE is centred, and `level` is the mean
    prediction, which puts it beside the other curves.
    """

    stored_as = "effect"
    csv = "effects"
    figure = "effects.effect"

    kind: Literal["pd", "ale"]
    values: tuple[tuple[float, ...], ...]
    weights: tuple[tuple[float, ...], ...]
    rows: int
    level: float = 0.0

    @property
    def stratified(self) -> bool:
        return self.by is not None and self.by.bands

    @property
    def table(self) -> pd.DataFrame:
        return self._rows(self.kind, np.array(self.values), np.array(self.weights), np.arange(len(self.values)))

    @property
    def extremes(self) -> dict[str, str | float] | None:
        """The lowest and the highest point of the first line over the feature's usual values; None if it is flat.

        `trend` is 1 or -1 if the line mostly rises or falls along an ordered feature, and else 0.
        """
        usual = self._usual_points()
        line = np.array(self.values[0])[usual] + self.level
        if not np.isfinite(line).all() or np.ptp(line) <= 1e-10 * np.abs(line).max():
            return None
        low, high, labels = int(line.argmin()), int(line.argmax()), np.array(self.grid.labels)[usual].tolist()
        is_ordered = self.grid.kind != "categorical" and not np.isnan(self.grid.array[usual]).any()
        ends = {"low": line[low].item(), "low_at": labels[low], "high": line[high].item(), "high_at": labels[high]}
        return ends | {"trend": _trend(line) if is_ordered else 0}

    def _usual_points(self) -> IntArray:
        """The central 90% of the weight, or the levels with a fiftieth of it; all points if that leaves no two."""
        shares = np.array(self.weights[0]) / (sum(self.weights[0]) or 1)
        usual = shares >= 0.02
        if self.grid.kind != "categorical":
            given = ~np.isnan(self.grid.array)
            reached = np.cumsum(shares * given)
            central = given & (reached > 0.05 * reached[-1]) & (reached - shares < 0.95 * reached[-1])
            usual = central if central.sum() > 1 else usual
        return np.flatnonzero(usual) if usual.sum() > 1 else np.arange(len(shares))

    def method_notes(self) -> dict[str, str]:
        title = EFFECT_NAMES[self.kind] + (" of pairs" if self.by else "")
        return {f"{title} ({self.model})": f"{counted(self.rows, f'{self.sample} row')}; {self.units.scale_words}"}


def _trend(line: FloatArray) -> int:
    """1 or -1 if the line hardly turns back, or if it wavers around a clear slope; else 0."""
    steps, slope = np.diff(line), np.corrcoef(line, np.arange(len(line)))[0, 1]
    return int(np.sign(slope)) if abs(slope) > 0.8 or abs(steps.sum()) > 0.8 * np.abs(steps).sum() else 0


class Curves(_AlongFeature):
    """Individual conditional expectation: `lines` has one row per curve and one column per grid point.

    `row_of` numbers the row behind each curve, and `line_by` gives its position in `by`. `centred_at` labels
    the point whose value was subtracted from each curve.
    """

    stored_as = "ice"
    figure = "effects.ice"

    lines: Frame
    weights: tuple[float, ...]
    row_of: tuple[int, ...]
    line_by: tuple[int, ...] = ()
    centred_at: str | None = None

    @property
    def table(self) -> pd.DataFrame:
        weights, line_by = np.array(self.weights)[:, None], np.array(self.line_by, dtype=np.int64)
        table = self._rows("ice", self.lines.to_numpy(), weights, line_by)
        return table.assign(row=np.repeat(self.row_of, len(self.grid)))

    def method_notes(self) -> dict[str, str]:
        curves = counted(len(self.lines), f"{self.sample} row")
        return {f"ICE ({self.model})": f"{curves}, drawn afresh for each feature; {self.units.scale_words}"}


class Profile(_AlongFeature):
    """Observed and predicted means in each bin of a feature, on the response scale.

    `lower` and `upper` bound the observed mean at 95%. Bins too small to show outcomes are pooled with
    another, whose label then names them all.
    """

    stored_as = "profile"
    csv = "effects"
    figure = "effects.profile"

    observed: tuple[float, ...]
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    predicted: tuple[float, ...]
    weights: tuple[float, ...]

    @property
    def table(self) -> pd.DataFrame:
        """`residual` is observed less predicted."""
        predicted, weights = np.array(self.predicted), np.array(self.weights)
        observed = np.array([self.observed, self.lower, self.upper])
        without_interval = np.vstack([predicted, np.full((2, len(predicted)), np.nan)])
        values, lower, upper = np.stack([observed, without_interval, observed - predicted], axis=1)
        kinds = np.repeat(["observed", "predicted", "residual"], len(predicted))
        rows = self._rows(kinds, values, weights, np.zeros(3, np.int64))
        return rows.assign(lower=lower.ravel(), upper=upper.ravel())

    @property
    def bins_tested(self) -> int:
        return int(np.isfinite(np.add(self.lower, self.upper)).sum())

    @property
    def bins_missed(self) -> int:
        """The number of bins whose prediction lies outside the interval of the observed mean."""
        predicted = np.array(self.predicted)
        return int(np.sum((predicted < self.lower) | (predicted > self.upper)))


class CaseCurve(Record):
    """One feature's curve for one case. `own` is the position of the case's own value in the grid."""

    grid: Grid
    values: tuple[float, ...]
    own: int


class CeterisParibus(Result):
    """One case's prediction as each feature moves and the others keep the case's values."""

    stored_as = "ceteris_paribus"
    csv = "ceteris_paribus"
    figure = "effects.ceteris_paribus"

    model: str
    case: str = "case"
    units: Units
    prediction: float
    curves: tuple[CaseCurve, ...]

    @property
    def table(self) -> pd.DataFrame:
        """The columns of effects.csv, with the case's name as the sample. `own` marks the case's own values."""
        parts = []
        for curve in self.curves:
            line = _AlongFeature(model=self.model, sample=self.case, units=self.units, grid=curve.grid)
            rows = line._rows("ceteris_paribus", np.array([curve.values]), np.ones(1), np.zeros(1, np.int64))
            parts.append(rows.assign(own=np.arange(len(rows)) == curve.own))
        return pd.concat(parts, ignore_index=True)


class EffectsPlan(Result):
    """Which features the document shows in full, which in the appendix, and how many only in effects.csv."""

    stored_as = "effects_plan"

    top: tuple[str, ...]
    further: tuple[str, ...]
    undrawn: int

    @property
    def table(self) -> pd.DataFrame:
        places = ["effects"] * len(self.top) + ["further"] * len(self.further)
        return pd.DataFrame({"feature": [*self.top, *self.further], "section": places})

    def method_notes(self) -> dict[str, str]:
        if not self.further:
            return {}
        drawn = len(self.top) + len(self.further)
        rest = f"; observed and predicted means only for the other {self.undrawn:,}" if self.undrawn else ""
        return {
            "Effects": f"ICE and ALE for {in_words(self.top, 8)}; partial dependence for {drawn:,} features{rest}"
        }
