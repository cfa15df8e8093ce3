"""Conditional SHAP values beside the interventional ones."""

import numpy as np
import pandas as pd

from xaireport.evidence.base import Frame, Result
from xaireport.evidence.inputs import Associations
from xaireport.evidence.shap import ShapBasis
from xaireport.evidence.wording import counted

STRONG_DEPENDENCE = 0.7
"""From this association between two features on, an audit computes conditional values if it can afford them."""
LEAST_SHIFT = 0.05
"""The change in one feature's credit, as a part of all features', from which the methods tell different stories."""


def strong_pair(associations: Associations | None) -> pd.Series | None:
    """The two features that depend most on each other, if they do so strongly."""
    if associations is None or not (associations.table.value >= STRONG_DEPENDENCE).any():
        return None
    return associations.table.iloc[0]


class ConditionalShap(Result):
    """Each feature's weighted mean |SHAP| by both methods, on the same rows.

    `table` has model, feature, interventional and conditional; shift_std_error, the error of their difference from
    the draw of rows; and noise, the size that the conditional values would have from their sampling error alone.
    """

    stored_as = "conditional_shap"
    csv = "conditional_shap"
    figure = "conditional.sizes"

    model: str
    basis: ShapBasis
    rows: int
    table: Frame

    @property
    def shifts(self) -> pd.DataFrame:
        """The features whose credit differs clearly, with the difference as `shift`, the largest gain first.

        Noise only adds to a mean absolute value, so it is taken out of gains, and cannot be the cause of a loss.
        """
        table = self.table.assign(shift=self.table.conditional - self.table.interventional)
        gain = np.sqrt((table.conditional**2 - table.noise**2).clip(lower=0)) - table.interventional
        least = np.maximum(LEAST_SHIFT * table.interventional.sum(), 2 * table.shift_std_error)
        return table[(gain > least) | (-table["shift"] > least)].sort_values(
            "shift", ascending=False, kind="stable"
        )

    def method_notes(self) -> dict[str, str]:
        return {
            f"Conditional SHAP values of {self.model}": f"{counted(self.rows, 'row')}; {self.basis.description}"
        }
