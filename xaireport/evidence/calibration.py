"""Whether outcomes match predictions: by cell, and along the predictions."""

from typing import Any, Literal

import pandas as pd

from xaireport.evidence.base import Frame, Result
from xaireport.evidence.estimates import Estimate


class Calibration(Result):
    """Outcomes against predictions in the bands of the prediction, of a feature, or of the exposure.

    `cells` has label, rows, events, weight, observed, observed_lower, observed_upper, predicted, std_error (of
    observed less predicted), actual_to_expected, lower, upper and p_value (two-sided, for observed = predicted).
    Bands of a binary prediction also have jeffreys_p. Means are per unit of weight. Cells too small to show are
    pooled. With `relative` off, outcomes of both signs leave the ratios undefined. `ordered` is off for levels.
    `ticks`, if there are any, name the cells on a crowded axis.
    """

    stored_as = "calibration"
    csv = "calibration"
    figure = "calibration.cells"

    model: str
    sample: str
    by: Literal["prediction", "feature", "exposure"]
    feature: str | None = None
    relative: bool
    ordered: bool = True
    cells: Frame
    ticks: tuple[str, ...] = ()

    @property
    def table(self) -> pd.DataFrame:
        return self._labelled(self.cells, "model", "sample", "by", "feature").assign(feature=self.feature or "")

    @property
    def cells_off(self) -> int:
        """The number of cells whose 95% interval misses the prediction. One in twenty does so by chance."""
        cells = self.cells
        return int(((cells.observed_lower > cells.predicted) | (cells.observed_upper < cells.predicted)).sum())

    @property
    def excess(self) -> float:
        """The weighted root mean square of observed less predicted, with level and noise taken out."""
        cells, shares = self.cells, self.cells.weight / self.cells.weight.sum()
        residual = cells.observed - cells.predicted
        squares = (residual - (shares * residual).sum()) ** 2 - cells.std_error**2
        return max(0.0, float((shares * squares).sum())) ** 0.5

    @property
    def clearest(self) -> dict[str, Any] | None:
        """The cell that is furthest off by its test."""
        tested = self.cells.dropna(subset="p_value")
        return tested.loc[tested.p_value.idxmin()].to_dict() if len(tested) else None

    @property
    def lift(self) -> float | None:
        """The last cell's observed mean over the first's."""
        observed = self.cells.observed
        return float(observed.iloc[-1] / observed.iloc[0]) if self.relative and observed.iloc[0] > 0 else None


class Reliability(Result):
    """The isotonic regression of outcomes on predictions, and Murphy's split of the mean deviance.

    Deviance = uncertainty - discrimination + miscalibration. The isotonic fit follows noise, so miscalibration
    is above 0 for a sound model too; it is undefined where the deviance is. `slope` is that of the outcomes on the
    link-scale predictions: below 1 they are too spread, above 1 too flat. `curve` has predicted, recalibrated and
    weight, and is fitted to up to about 100 bins.
    """

    stored_as = "reliability"
    figure = "calibration.reliability"

    model: str
    sample: str
    miscalibration: float | None
    discrimination: float
    uncertainty: float
    slope: Estimate
    curve: Frame

    @property
    def table(self) -> pd.DataFrame:
        table = self._row("model", "sample", "miscalibration", "discrimination", "uncertainty")
        table = table.assign(slope=self.slope.value, slope_lower=self.slope.lower, slope_upper=self.slope.upper)
        return table.astype(dict.fromkeys(table.columns[2:], float))

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"decomposition": self.table, "reliability": self._labelled(self.curve, "model")}
