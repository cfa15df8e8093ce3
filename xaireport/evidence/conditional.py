"""Conditional SHAP values beside the interventional ones."""

import pandas as pd

from xaireport.evidence.base import Frame, Result
from xaireport.evidence.inputs import Associations
from xaireport.evidence.shap import ShapBasis
from xaireport.evidence.wording import counted

STRONG_DEPENDENCE = 0.7
"""From this association between two features on, an audit computes conditional values if it can afford them."""
LEAST_SHIFT = 0.05
"""The change in a feature's share of all credit from which the two methods count as telling different stories."""


def strong_pair(associations: Associations | None) -> pd.Series | None:
    """The two features that depend most on each other, if they do so strongly."""
    if associations is None or not (associations.table.value >= STRONG_DEPENDENCE).any():
        return None
    return associations.table.iloc[0]


class ConditionalShap(Result):
    """Each feature's share of the weighted mean |SHAP| of all features, by both methods on the same rows.

    `table` has model, feature, interventional and conditional (the mean |SHAP|), interventional_share and
    conditional_share, and shift_std_error, the error of the shares' difference. `noise` is the root mean square
    standard error of the feature's conditional values, as a share too: so much credit can come from chance alone.
    """

    stored_as = "conditional_shap"
    csv = "conditional_shap"
    figure = "conditional.shares"

    model: str
    basis: ShapBasis
    rows: int
    table: Frame

    @property
    def shifts(self) -> pd.DataFrame:
        """The features whose share differs clearly, with the difference as `shift`, the largest gain first."""
        table = self.table.assign(shift=self.table.conditional_share - self.table.interventional_share)
        size = table["shift"].abs()
        clear = (size >= LEAST_SHIFT) & (size > 2 * table.shift_std_error) & (table.conditional_share > table.noise)
        return table[clear].sort_values("shift", ascending=False, kind="stable")

    def method_notes(self) -> dict[str, str]:
        return {
            f"Conditional SHAP values of {self.model}": f"{counted(self.rows, 'row')}; {self.basis.description}"
        }
