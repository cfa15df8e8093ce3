"""How a model answers when its inputs are changed."""

import pandas as pd

from xaireport.evidence.base import Frame, Result
from xaireport.evidence.wording import counted, percent


class Monotonicity(Result):
    """Each declared direction, tried on every row along a grid of the feature's values.

    `table` has model, feature, direction, points (of the grid), weight_share (of the rows whose curve turns back
    anywhere), and the largest reversal: from_value and to_value as text, from_prediction and to_prediction.
    The share is undefined for a column that moves no prediction.
    """

    stored_as = "monotonicity"
    csv = "monotonicity"

    model: str
    table: Frame
    rows: int

    def method_notes(self) -> dict[str, str]:
        points = counted(int(self.table["points"].max()), "value")
        return {"Monotonicity": f"{counted(self.rows, 'row')}, each at up to {points} of the feature"}


class Robustness(Result):
    """What a small error in one feature, or its absence, does to the predictions.

    `table` has model and feature; noise_move, the mean absolute change under noise of `noise` standard deviations
    (undefined for levels); missing_shift, the change in the mean prediction when the value is missing (undefined
    if the model then gives no score); noise_deviance and missing_deviance, the relative rises in deviance; and
    missing, which is "occurs" in the data, "excluded" by the column's rules, or "possible".
    Changes are shares of `unit`, a phrase.
    """

    stored_as = "robustness"
    csv = "robustness"

    model: str
    table: Frame
    rows: int
    noise: float
    unit: str
    features_left_out: int = 0

    @property
    def shown(self) -> pd.DataFrame:
        """The rows of `table` for the document: those of the 15 features that move the predictions most."""
        size = self.table[["noise_move", "missing_shift"]].abs().max(axis=1).fillna(0)
        return self.table.loc[size.nlargest(15).index.sort_values()]

    def method_notes(self) -> dict[str, str]:
        note = f"{counted(self.rows, 'test row')}; noise of {percent(self.noise, 0)} of a feature's spread"
        screened = f"; the {len(self.table)} most important features" if self.features_left_out else ""
        return {"Robustness": note + screened}
