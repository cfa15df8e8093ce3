"""[data] and [split]: the table, the roles of its columns, and the rows held out."""

import codecs
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from xaireport.spec.base import FilePath, Level, Names, Settings
from xaireport.spec.columns import ColumnSpec, Coordinates, first_sources, labels_of

Labels = Annotated[
    tuple[Level | date, ...], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]
"""One value of a column, or a list of them."""
Year = Annotated[int, Field(ge=1900, le=2199)]


class ControlTotals(Settings):
    """Totals from the books, to reconcile the table with. `outcome` is a count or an amount, never a rate."""

    rows: int | None = Field(None, gt=0)
    weight: float | None = Field(None, gt=0)
    exposure: float | None = Field(None, gt=0)
    outcome: float | None = None


class FileSpec(Settings):
    """How to read a text file or a workbook, where the file itself leaves that open."""

    encoding: str | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    latest_year: Year | dict[str, Year] | None = None
    missing: Names = ()

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            codecs.lookup(name or "utf-8")
        except LookupError as error:
            raise ValueError(
                f'"{name}" is no encoding. Name one such as "utf-8", "cp1250" or "shift_jis".'
            ) from error
        return name


class DataSpec(FileSpec):
    """[data]: the table's file, the roles of its columns, and the rules for their values."""

    path: FilePath | None = None
    target: str
    weight: str | None = None
    exposure: str | None = None
    family: Literal["gaussian", "poisson", "gamma", "tweedie", "binomial", "fraction"] | None = None
    power: float | None = None
    positive: Level | None = None
    features: Names | None = None
    categorical: Names = ()
    id: str | None = None
    protected: Names = ()
    columns: dict[str, ColumnSpec] = {}
    controls: ControlTotals = ControlTotals()
    filter: str | None = Field(None, min_length=1)
    premium: str | None = None
    large_loss: float | None = Field(None, gt=0, allow_inf_nan=False)
    coordinates: Coordinates | None = None

    @property
    def sources(self) -> dict[str, str]:
        """For each column that is bands or groups of another, the column that it goes back to."""
        return first_sources(self.columns)

    @property
    def labels(self) -> dict[str, str]:
        """What the columns that have a label of their own are called in a document."""
        return labels_of(self.columns)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.weight and self.exposure:
            raise ValueError(
                'give "weight" (the target is a rate or an average) or "exposure" (it is a count or an amount), '
                "never both."
            )
        if self.exposure and (self.family == "binomial" or self.positive is not None):
            raise ValueError('the binomial family takes no "exposure". Use "weight" for case weights.')
        if self.exposure and self.family == "fraction":
            raise ValueError('a fraction takes no "exposure". Use "weight" to weight it by an amount.')
        if self.positive is not None and self.family not in (None, "binomial"):
            raise ValueError(f'"positive" belongs to the binomial family, not to {self.family}. Remove it.')
        if self.features is not None and not self.features:
            raise ValueError('"features" is empty. List the features, or remove the key to have them inferred.')
        first_sources(self.columns)
        return self


class SplitSpec(Settings):
    """[split]: which rows are test rows. They are marked in a column, late in time, all rows, or drawn by group.

    With `column`, the keys `train`, `test` and `further` hold its labels. Without, `test` is the share to draw.
    """

    group: Names = ()
    column: str | None = None
    time: str | None = None
    test_from: int | float | date | str | None = None
    holdout: Literal["all"] | None = None
    train: Labels | None = None
    test: Level | date | tuple[Level | date, ...] | None = None
    further: Labels = ()

    @field_validator("test")
    @classmethod
    def _share_or_labels(cls, test: object, info: ValidationInfo) -> object:
        if test is None or info.data.get("column") or (isinstance(test, float) and 0 < test < 1):
            return test
        raise ValueError(
            f'{test!r} is no share between 0 and 1. If it is a label, name the column that holds it as "column".'
        )

    @property
    def test_share(self) -> float | None:
        return self.test if isinstance(self.test, float) and 0 < self.test < 1 else None

    @property
    def test_labels(self) -> tuple[Level | date, ...]:
        if self.test is None or self.test_share:
            return ()
        return self.test if isinstance(self.test, tuple) else (self.test,)

    @property
    def method(self) -> Literal["column", "time", "holdout", "drawn"]:
        return "column" if self.column else "time" if self.time else "holdout" if self.holdout else "drawn"

    @model_validator(mode="after")
    def _one_method(self) -> Self:
        given = [key for key in ("column", "time", "holdout") if getattr(self, key) is not None]
        given += ["test"] if self.test_share else []
        if not self.column and (self.train is not None or self.further):
            raise ValueError('"train" and "further" hold the labels of a column. Name that column as "column".')
        if len(given) > 1:
            raise ValueError(f"the rows are split in one way, but {' and '.join(given)} are given. Keep one.")
        if (self.time is None) != (self.test_from is None):
            raise ValueError('an out-of-time split needs both "time" (a column) and "test_from" (its first value).')
        return self
