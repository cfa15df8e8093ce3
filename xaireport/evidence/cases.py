"""The explanation of single predictions: SHAP, the reasons in words, and LIME."""

import math
from collections.abc import Collection, Iterable
from typing import Literal

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray, Scale
from xaireport.errors import InputError
from xaireport.evidence.base import Frame, Record, Result
from xaireport.evidence.shap import ShapBasis, factor_text, scale_words
from xaireport.evidence.wording import MISSING, counted, fixed, in_words, number, percent

CaseOrigin = Literal["low", "typical", "high", "named"]
LABELS: dict[CaseOrigin, str] = {
    "low": "Low prediction",
    "typical": "Typical prediction",
    "high": "High prediction",
}
VARIES = "(varies)"
"""In place of the typical level, where none holds a tenth of the weight."""

WITHHELD = "(withheld)"
"""In place of a real row's protected attribute, or of its id."""

_NEGLIGIBLE = 0.01
"""A contribution below this share of the largest is no reason."""


class WaterfallStep(Record):
    """One step of a waterfall, which ends at `end`. A step that pools lesser features has no value and no error."""

    feature: str
    value: str | None
    shap: float
    std_error: float
    end: float


class Spread(Record):
    """The minimum, quartiles and maximum of a feature's contribution over the sampled orderings."""

    feature: str
    quantiles: tuple[float, float, float, float, float]


class FactorContribution(Record):
    """What one factor of a product model adds on the log scale. `shap` is by feature."""

    name: str
    baseline: float
    shap: dict[str, float]

    def total(self, features: Iterable[str]) -> float:
        return sum(self.shap[feature] for feature in features)


class Case(Result):
    """One prediction shared out over the features, the largest contribution first.

    `contributions` has feature, value (as text), typical (the population's weighted median or heaviest level),
    percentile (the share of the weight below the value, ties halved; undefined for levels and flags), share (of the
    weight with this very value), shap and std_error. Both predictions are on the response scale.
    """

    stored_as = "case"
    csv = "cases"
    figure = "cases.waterfall"

    model: str
    case: str
    origin: CaseOrigin = "named"
    basis: ShapBasis
    prediction: float
    baseline_prediction: float
    contributions: Frame
    spreads: tuple[Spread, ...] = ()
    parts: tuple[FactorContribution, ...] = ()

    @property
    def total(self) -> float:
        """The prediction on the scale of the contributions."""
        return self.basis.baseline + float(self.contributions.shap.sum())

    @property
    def table(self) -> pd.DataFrame:
        """`contributions`, with the factor on the prediction (log link) or on its odds (logit link)."""
        table = self.contributions.copy()
        if self.basis.multiplies:
            table["factor"] = np.exp(table.shap)
        for part in self.parts:
            table[f"shap_{part.name}"] = table.feature.map(part.shap)
        return self._labelled(table, "model", "case")

    @property
    def withheld_note(self) -> str:
        """Says for which protected features the row was given the typical value; empty if there are none."""
        if not (names := in_words(self.contributions.feature[self.contributions.value == WITHHELD])):
            return ""
        return f"A real row is given the typical {names} for privacy, so its own prediction may differ."

    def withholding(self, features: Collection[str]) -> "Case":
        table = self.contributions.copy()
        table.loc[table.feature.isin(features), "value"] = WITHHELD
        return self.model_copy(update={"contributions": table})

    def steps(self, count: int) -> list[WaterfallStep]:
        """At most `count` steps from the baseline to the prediction; the last pools the features left over."""
        table = self.contributions
        kept = len(table) if len(table) <= count else count - 1
        rows = [(row.feature, row.value, row.shap, row.std_error) for row in table.head(kept).itertuples()]
        if len(rest := table.iloc[kept:]):
            rows.append((f"{len(rest):,} other features", None, rest.shap.sum(), 0.0))
        ends = self.basis.baseline + np.cumsum([row[2] for row in rows])
        return [
            WaterfallStep(feature=feature, value=value, shap=shap, std_error=std_error, end=end)
            for (feature, value, shap, std_error), end in zip(rows, ends, strict=True)
        ]

    @property
    def decimals(self) -> int:
        """The decimals that show the largest contribution to three digits, and a factor to a tenth of a percent."""
        largest = max(self.contributions.shap.abs().max(), 1e-4 * abs(self.basis.baseline)) or 1.0
        return max(3 if self.basis.multiplies else 0, 2 - math.floor(math.log10(largest)))

    def effect_text(self, shap: float) -> str:
        """A contribution as a factor where contributions multiply, else as an amount."""
        return "×" + factor_text(shap) if self.basis.multiplies else fixed(shap, self.decimals, sign=True)

    def multiplied(self, total: float) -> float:
        """The prediction or the odds that a sum of contributions stands for, where contributions multiply."""
        return math.exp(total) if total < 700 else math.inf

    def reasons(self, direction: Literal["up", "down"] = "up", count: int = 4) -> list[str]:
        """The features that move the prediction furthest in one direction, a sentence each.

        A contribution within two standard errors of zero, or under 1% of the largest, is not given as a reason.
        """
        if direction not in ("up", "down"):
            raise InputError(f'The direction "{direction}" is unknown. Choose "up" or "down".')
        table = self.contributions
        size = table.shap if direction == "up" else -table.shap
        rounding = 1e-12 * abs(self.basis.baseline)
        floor = np.maximum(2 * table.std_error, max(_NEGLIGIBLE * table.shap.abs().max(), rounding))
        chosen = table[(size > floor) & (table.value != WITHHELD)].head(count)
        return [self._reason(row.feature, row.value, row.typical, row.shap) for row in chosen.itertuples()]

    def _reason(self, feature: str, value: str, typical: str, shap: float) -> str:
        fact = f"{feature} is {'missing' if value == MISSING else value}"
        if typical not in (value, VARIES):
            fact += f" (typically {'missing' if typical == MISSING else typical})"
        verb = "raises" if shap > 0 else "lowers"
        if self.basis.multiplies:
            change = percent(abs(math.expm1(min(shap, 700))), 0 if 0.1 <= abs(shap) < 4 else 1)
            return f"{fact}, which {verb} the {self.basis.multiplies} by {change}."
        on_scale = "" if self.basis.transform == "identity" else f" on the {self.basis.scale_words}"
        return f"{fact}, which {verb} the prediction by {number(abs(shap))}{on_scale}."

    def method_notes(self) -> dict[str, str]:
        return {f"Single cases of {self.model}": self.basis.description}


class Lime(Result):
    """A weighted linear model of the predictions around one case, on `scale`.

    `terms` has feature, condition (the case's bin or level), weight (of meeting the condition), std_error and
    contribution: the weight times the share of the population that does not meet the condition, which is measured
    from the average, as a SHAP value is. All three are undefined for a feature that never varies.
    `r2` is the local fit, undefined for a constant model. `stability` is the share of the three leading terms
    that a fit on one of the `seeds` independent parts of the samples also puts in its lead, with the same sign.
    """

    stored_as = "lime"
    csv = "lime"
    figure = "cases.lime"

    model: str
    case: str
    scale: Scale
    link: str
    terms: Frame
    intercept: float
    prediction: float
    r2: float | None
    stability: float | None
    samples: int
    seeds: int

    @property
    def local_prediction(self) -> float:
        return self.intercept + float(self.terms.weight.sum())

    @property
    def scale_words(self) -> str:
        return scale_words(self.link if self.scale == "link" else "identity")

    @property
    def table(self) -> pd.DataFrame:
        fit = self._row("intercept", "local_prediction", "prediction", "r2", "stability").astype(float)
        return self._labelled(self.terms, "model", "case").merge(fit, how="cross")

    def withholding(self, features: Collection[str]) -> "Lime":
        conditions = self.terms.condition.mask(self.terms.feature.isin(features), WITHHELD)
        return self.model_copy(update={"terms": self.terms.assign(condition=conditions)})

    def contributions_to(self, case: Case) -> FloatArray:
        """The contributions in the order of the case's features; 0 for a feature that never varies."""
        by_feature = self.terms.set_index("feature").contribution
        return by_feature.reindex(case.contributions.feature).fillna(0).to_numpy(dtype=np.float64)

    def agreement(self, case: Case) -> float | None:
        """How far LIME and SHAP agree on one row.

        Parameters
        ----------
        case : Case
            The same row's SHAP values, on the same scale.

        Returns
        -------
        float or None
            The cosine between the two sets of contributions: 1 if they are proportional. None if either is all
            zero, or the model is constant.
        """
        lime, shap = self.contributions_to(case), case.contributions.shap.to_numpy()
        lengths = float(np.linalg.norm(lime) * np.linalg.norm(shap))
        return float(lime @ shap) / lengths if lengths and self.r2 is not None else None

    def method_notes(self) -> dict[str, str]:
        draws = f"{counted(self.samples, 'perturbed row')} per case, from {counted(self.seeds, 'seed')}"
        return {f"LIME of {self.model}": f"{draws}, on the {self.scale_words}"}
