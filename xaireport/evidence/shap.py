"""SHAP values over many rows, as far as they may be stored: no single row can be put together from them."""

import math
from typing import Literal

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray, Scale
from xaireport.evidence.base import Frame, Record, Result
from xaireport.evidence.wording import UNDEFINED, counted, fixed, number

ShapMethod = Literal["interventional", "tree_path", "kernel", "permutation", "conditional"]
Means = Literal["tree_path", "library", "structure", "subsets", "kernel", "orderings", "conditional"]

_MEANS: dict[Means, str] = {
    "tree_path": "exact tree-path SHAP, under the trees' own node covers",
    "library": "CatBoost's own tree-path SHAP, in which combined features share their credit equally",
    "structure": "exact interventional SHAP, read from the model's structure",
    "subsets": "exact interventional SHAP, over all subsets of the features",
    "kernel": "Kernel SHAP with paired sampling",
    "orderings": "SHAP from sampled orderings of the features",
    "conditional": "conditional SHAP, with absent features drawn from similar rows",
}


class ShapBasis(Record):
    """How contributions were computed, and what they are measured from.

    `link` is the model's link, whatever the `scale`. `samples` counts the feature subsets that were evaluated
    for each background row, and is 0 where none were left out.
    """

    means: Means
    scale: Scale
    link: str
    baseline: float
    background_rows: int = 0
    samples: int = 0

    @property
    def exact(self) -> bool:
        return self.means not in ("kernel", "orderings", "conditional")

    @property
    def transform(self) -> str:
        """The function of the prediction that the contributions add up to: "identity", "log" or "logit"."""
        return self.link if self.scale == "link" else "identity"

    @property
    def multiplies(self) -> str | None:
        """What exp(contribution) is a factor on, if on anything."""
        return {"log": "prediction", "logit": "odds"}.get(self.transform)

    @property
    def scale_words(self) -> str:
        return scale_words(self.transform)

    @property
    def description(self) -> str:
        sampled = f" ({self.samples:,} subsets)" if self.samples else ""
        against = f", against {counted(self.background_rows, 'background row')}" if self.background_rows else ""
        return f"{_MEANS[self.means]}{sampled}{against}, on the {self.scale_words}"


def scale_words(transform: str) -> str:
    return {"identity": "response scale", "logit": "log-odds scale"}.get(transform, f"{transform} scale")


def factor_text(contribution: float) -> str:
    """exp(contribution), to two decimals unless it is tiny or huge."""
    if abs(contribution) > 700:
        return UNDEFINED
    return fixed(math.exp(contribution), 2) if abs(contribution) < 2.3 else number(math.exp(contribution), 2)


class ShapPoints(Record):
    """One feature's SHAP values against its own values, for the beeswarm and the dependence plot.

    Each feature has its own draw of rows, sorted by value. `x` holds numbers on a coarse grid, or positions in
    `levels`, and None for missing. `partner` is the feature that interacts most with this one. Of it, a point
    holds only whether it is `marked`: on the first of the two `sides` that tell the points apart best.
    """

    feature: str
    kind: Literal["numeric", "categorical", "date"]
    levels: tuple[str, ...] = ()
    x: tuple[float | None, ...]
    shap: tuple[float, ...]
    partner: str | None = None
    sides: tuple[str, ...] = ()
    marked: tuple[bool, ...] = ()

    @property
    def ranks(self) -> FloatArray:
        """Each value's rank among the points, from 0 to 1; NaN for missing values and for levels."""
        values = pd.Series(self.x, dtype=float).where(np.repeat(self.kind != "categorical", len(self.x)))
        ranks = values.rank()
        return ((ranks - ranks.min()) / max(ranks.max() - ranks.min(), 1)).to_numpy()


class ShapSummary(Result):
    """The size of each feature's contributions, largest first, and plot points for the leading features.

    `table` has model, feature, mean_abs (weighted) with its std_error, and low and high: the weighted 5% and 95%
    quantiles of the contributions.
    """

    stored_as = "shap_summary"
    csv = "shap_summary"
    figure = "shap.beeswarm"

    model: str
    basis: ShapBasis
    rows: int
    table: Frame
    points: tuple[ShapPoints, ...]

    @property
    def features(self) -> tuple[str, ...]:
        """The features that have plot points."""
        return tuple(each.feature for each in self.points)

    @property
    def leaders(self) -> list[str]:
        """The first feature, and those that lie within two standard errors of it."""
        sizes, errors = self.table.mean_abs, self.table.std_error.fillna(0)
        return self.table.feature[sizes[0] - sizes <= 2 * np.hypot(errors[0], errors)].tolist()

    def range_words(self, feature: str) -> str:
        """What the feature does to the central 90% of the weight, as the end of a sentence."""
        row = self.table[self.table.feature == feature].iloc[0]
        if what := self.basis.multiplies:
            return f"multiplies the {what} by between {factor_text(row.low)} and {factor_text(row.high)}"
        low, high = number(row.low, sign=True), number(row.high, sign=True)
        return f"adds between {low} and {high} on the {self.basis.scale_words}"

    def points_of(self, feature: str) -> ShapPoints | None:
        return next((each for each in self.points if each.feature == feature), None)

    def method_notes(self) -> dict[str, str]:
        return {f"SHAP values of {self.model}": f"{counted(self.rows, 'row')}; {self.basis.description}"}


class ShapInteractions(Result):
    """The weighted mean absolute SHAP interaction values, largest first.

    `table` has model, feature_1, feature_2 and mean_abs. A pair's figure is its whole effect, both of its cells
    together; a row that names one feature twice holds that feature's main effect. `pooled` counts
    the lesser features that were treated as one, under the name "(other)".
    """

    stored_as = "shap_interactions"
    csv = "shap_interactions"
    figure = "shap.interactions"

    model: str
    basis: ShapBasis
    rows: int
    pooled: int = 0
    table: Frame

    @property
    def pairs(self) -> pd.DataFrame:
        """The pairs whose effect is more than rounding noise."""
        table = self.table
        return table[(table.feature_1 != table.feature_2) & (table.mean_abs > 1e-9 * table.mean_abs.max())]

    def method_notes(self) -> dict[str, str]:
        pooled = f"; the {self.pooled:,} least important features treated as one" if self.pooled else ""
        text = f"{counted(self.rows, 'row')}; {self.basis.description}{pooled}"
        return {f"SHAP interaction values of {self.model}": text}


class RefitShapley(Result):
    """A quantity shared out by Shapley's formula over models that were fitted on every subset of the features.

    It explains the information in the data, not the one fitted model. `case` is None for the test pseudo R²;
    otherwise the quantity is that case's link-scale prediction. `baseline` belongs to the model without features.
    """

    stored_as = "refit_shapley"
    csv = "shapley_by_refitting"
    figure = "shap.refitting"

    model: str
    case: str | None = None
    link: str
    features: tuple[str, ...]
    shares: tuple[float, ...]
    baseline: float
    rows: int

    @property
    def total(self) -> float:
        return self.baseline + sum(self.shares)

    @property
    def table(self) -> pd.DataFrame:
        quantity = "pseudo_r2" if self.case is None else "prediction"
        columns = {"model": self.model, "quantity": quantity, "case": self.case or "", "feature": self.features}
        table = pd.DataFrame(columns | {"value": self.shares})
        return table.sort_values("value", key=abs, ascending=False, kind="stable", ignore_index=True)

    def method_notes(self) -> dict[str, str]:
        fits = counted(2 ** len(self.features) - 1, "fit")
        return {f"Shapley values by refitting {self.model}": f"{fits}, each on {counted(self.rows, 'row')}"}
