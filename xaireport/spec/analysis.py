"""[analysis]: sample sizes, what to skip, and what to look at beyond the defaults."""

import math
from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from xaireport.evidence.wording import MISSING
from xaireport.spec.base import Level, Names, Settings

Rows = Annotated[int, Field(ge=10)] | Literal["all"] | None
"""A sample size. Left out, it is chosen to suit the model's speed."""


def _nan_as_missing(value: object) -> object:
    """TOML can hold nan, and the stored settings, which are JSON, cannot."""
    return MISSING if isinstance(value, float) and math.isnan(value) else value


class CaseSpec(Settings):
    """A case to explain: the row with this `id`, or these feature `values`."""

    name: str | None = None
    id: Level | None = None
    values: dict[str, Annotated[Level | date, AfterValidator(_nan_as_missing)]] = {}


class AnalysisSpec(Settings):
    skip: Names = ()
    checks: Names = ()
    add_challengers: bool = True
    top_features: int = Field(8, ge=1, le=50)

    # Validation.
    folds: int = Field(5, ge=2, le=20)
    cross_validation: bool | None = None
    leakage_experiment: bool | None = None
    segments: Names = ()
    vintage: str | None = None
    cutoff: float | None = Field(None, gt=0, lt=1)

    # Importance, effects and interactions.
    repeats: int = Field(4, ge=2, le=100)
    feature_groups: dict[str, Names] = {}
    losses: tuple[Literal["rmse", "mae"], ...] = ()
    importance_on_train: bool = False
    permutation_rows: Rows = None
    effect_rows: Rows = None
    interaction_rows: Rows = None
    pairs: tuple[tuple[str, str], ...] = ()
    surrogate_depth: int = Field(4, ge=1, le=6)

    # SHAP and single cases.
    shap_rows: Rows = None
    background_rows: Rows = None
    shap_method: Literal["interventional", "tree_path", "kernel", "permutation"] = "interventional"
    conditional_shap: bool | None = None
    shap_by_refitting: bool = False
    cases: tuple[CaseSpec, ...] = ()
