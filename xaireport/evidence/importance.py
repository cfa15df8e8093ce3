"""How much each feature matters to one model, by any method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from xaireport.evidence.base import Result
from xaireport.evidence.document import Evidence
from xaireport.evidence.wording import counted


class Method(NamedTuple):
    title: str
    unit: str


METHODS = {
    "permutation": Method("Permutation", "Rise in {loss}"),
    "shap": Method("SHAP", "Mean |SHAP|, link scale"),
    "pd": Method("Partial dependence", "Share of variance"),
    "gain": Method("Split gain", "Share of total gain"),
    "split_count": Method("Split count", "Number of splits"),
    "oob_permutation": Method("Out-of-bag permutation", "Rise in {loss}"),
    "surrogate": Method("Surrogate tree", "Share of the tree's gain"),
    "coefficient": Method("Standardised coefficient", "Size of term, link scale"),
    "drop_one": Method("Drop-one test", "Test statistic"),
}
"""The methods, from the one that ranks features best to the one that does so least."""

_LOSSES = {"deviance": "mean deviance", "rmse": "RMSE", "mae": "mean absolute error"}


class Importance(Result):
    """One value per feature, larger where the feature matters more; NaN where it is undefined.

    `method` is a key of `METHODS`, and `variant` tells further runs of that method apart in importance.csv.
    `unit` replaces the method's own axis label. `std_errors` and `p_values` are empty where a method has none.
    `baseline` is the loss before shuffling; with `relative`, the table gives values as shares of it.
    `members` lists the features of each entry of `features` that is a group. `note` is for the appendix.
    """

    stored_as = "importance"
    csv = "importance"
    figure = "importance.bars"

    model: str
    method: str
    features: tuple[str, ...]
    values: tuple[float, ...]
    std_errors: tuple[float, ...] = ()
    p_values: tuple[float, ...] = ()
    variant: str | None = None
    unit: str | None = None
    sample: str | None = None
    rows: int | None = None
    repeats: int | None = None
    loss: str = "deviance"
    baseline: float | None = None
    relative: bool = False
    members: dict[str, tuple[str, ...]] = {}
    note: str | None = None

    @property
    def title(self) -> str:
        detail = {None: "", "train": ", training rows", "groups": ", groups"}.get(self.variant)
        return METHODS[self.method].title + (f", {self.loss_name}" if detail is None else detail)

    @property
    def loss_name(self) -> str:
        return _LOSSES.get(self.loss, self.loss)

    @property
    def axis_label(self) -> str:
        return self.unit or METHODS[self.method].unit.format(loss=self.loss_name)

    @property
    def table(self) -> pd.DataFrame:
        """The most important first. `relative` is the value over the loss before shuffling."""
        baseline = abs(self.baseline) if self.baseline else np.nan
        divisor = baseline if self.relative else 1.0
        values = np.array(self.values, dtype=float)
        table = pd.DataFrame(
            {
                "model": self.model,
                "method": self.method if self.variant is None else f"{self.method}_{self.variant}",
                "feature": list(self.features),
                "value": values / divisor,
                "std_error": np.array(self.std_errors or np.nan) / divisor,
                "relative": values / baseline,
                "p_value": np.array(self.p_values or np.nan),
            }
        )
        return table.iloc[np.argsort(-values, kind="stable")].reset_index(drop=True)

    @property
    def precedence(self) -> int:
        return list(METHODS).index(self.method)

    def stands_out(self, feature: str, rival: str | None = None) -> bool:
        """Whether the feature's value is two standard errors or more above the rival's, or above 0."""
        table = self.table.set_index("feature")[["value", "std_error"]].fillna(0)
        (value, error), (other, other_error) = table.loc[feature], table.loc[rival] if rival else (0, 0)
        return bool(value - other > 2 * np.hypot(error, other_error))

    @property
    def defined(self) -> bool:
        return bool(np.isfinite(self.values).all())

    @property
    def ranking(self) -> list[str]:
        return self.table["feature"].tolist()

    @property
    def ranks(self) -> dict[str, int]:
        """Each feature's rank from 1, shared by ties. A feature without a positive value has none."""
        values = pd.Series(self.values, index=list(self.features), dtype=float)
        return values[values > 0].rank(method="min", ascending=False).astype(int).to_dict()

    def method_notes(self) -> dict[str, str]:
        parts = [
            self.rows and counted(self.rows, f"{self.sample} row" if self.sample else "row"),
            self.repeats and counted(self.repeats, "repeat"),
            self.note,
        ]
        text = "; ".join(part for part in parts if part)
        return {f"Importance: {self.title} ({self.model})": text} if text else {}


def by_importance(evidence: Evidence, features: Sequence[str]) -> list[str]:
    """`features`, the most important first, by the best method on record for the subject.

    A subject with no importance, such as a column of scores, borrows the order of the first model that has one.
    With none at all, the order is unchanged.
    """
    for name in evidence.models:
        for method in METHODS:
            found = evidence.find(Importance, model=name, method=method, variant=None)
            if found and found.defined:
                position = {feature: index for index, feature in enumerate(found.ranking)}
                return sorted(features, key=lambda feature: position.get(feature, len(position)))
    return list(features)
