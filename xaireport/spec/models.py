"""[models.NAME]: where each model comes from."""

import math
from typing import Any, Literal, Self

from pydantic import Field, FiniteFloat, field_validator, model_validator

from xaireport.spec.base import FilePath, Level, Names, Settings
from xaireport.spec.credit import PointsSpec, PriorSpec

_SOURCES = ("path", "fit", "predictions", "python", "product")
READING_KEYS = (
    "features",
    "codes",
    "link",
    "offset",
    "per",
    "classes",
    "missing",
    "transform",
    "points",
    "special",
    "prior",
)
"""The settings that decide how a fitted model reads the table, and what its output means."""


class ModelSpec(Settings):
    """One model: a file, a built-in fit, a scored column, Python code, or the product of two models.

    In the Python API a fitted object or a function takes the place of all of these.
    """

    path: FilePath | None = None
    fit: Literal["glm", "gam", "lightgbm", "forest"] | None = None
    predictions: str | None = None
    python: str | None = None
    product: tuple["ModelSpec", "ModelSpec"] | None = None

    # How a fitted model reads the table.
    features: Names | None = None
    codes: dict[str, dict[str, float]] = {}
    link: Literal["identity", "log", "logit"] | None = None
    offset: bool | None = None
    per: Literal["unit", "row"] | None = None
    classes: tuple[Level, Level] | None = None
    missing: FiniteFloat | str | None = None
    transform: Literal["none", "log", "log1p", "log10", "sqrt"] | None = None
    production: str | None = None

    # How a credit model's points become probabilities.
    points: PointsSpec | None = None
    special: tuple[Level, ...] | dict[str, tuple[Level, ...]] | None = None
    prior: PriorSpec | None = None

    # How a built-in model is fitted.
    formula: str | None = None
    params: dict[str, Any] = {}
    search: int = Field(0, ge=0, le=500)

    # A premium as frequency times severity: the column of claim counts, and the formula of a built-in severity.
    claims: str | None = None
    severity: str | None = None

    @field_validator("missing", mode="before")
    @classmethod
    def _nan_as_none(cls, value: object) -> object:
        return "none" if isinstance(value, float) and math.isnan(value) else value

    @property
    def sources(self) -> list[str]:
        return [key for key in _SOURCES if getattr(self, key) is not None]

    @model_validator(mode="after")
    def _keys_suit_one_source(self) -> Self:
        if len(self.sources) > 1:
            raise ValueError(f"a model has one source, but {' and '.join(self.sources)} are given. Keep one.")
        fitted_keys, built_in_keys = READING_KEYS[1:], ("formula", "params", "search", "severity")
        for key in fitted_keys if self.fit else built_in_keys:
            if getattr(self, key) not in (None, {}) and (key != "search" or self.search):
                kind = "a model that arrives fitted" if self.fit else 'a built-in model (with "fit")'
                raise ValueError(f'"{key}" belongs to {kind}. Remove it.')
        if self.formula and self.fit not in ("glm", "gam"):
            raise ValueError(f'"formula" belongs to a glm or a gam, not to {self.fit}. List "features" instead.')
        if self.severity and not (self.fit == "glm" and self.claims):
            raise ValueError('"severity" needs fit = "glm", and the column of claim counts as "claims". Add them.')
        if self.claims and not (self.severity or self.product or not self.sources):
            raise ValueError('"claims" belongs to a product, or to a glm with a formula for "severity". Remove it.')
        if self.product and (given := [key for key in READING_KEYS if key in self.model_fields_set]):
            raise ValueError(f'"{given[0]}" belongs to one of the two factors. Move it into "product".')
        if self.classes and self.classes[0] == self.classes[1]:
            raise ValueError('"classes" names one label twice. Give the label of each class.')
        return self
