"""[grades]: the master scale, and the columns that hold each row's grade."""

from typing import Self

from pydantic import Field, model_validator

from xaireport.spec.base import FilePath, Settings

GRADES_ALONE = "grades"
"""The name of the model under review if the settings give grades and no model."""


class GradesSpec(Settings):
    """`scale` is a file, its rows, or the grades' names from the best to the worst if they have no PDs.

    `column` holds the final grade, and `model` the grade before any override. For a fraction such as LGD,
    `column` holds the pools, and only `amount` goes with it.
    """

    scale: FilePath | tuple[dict[str, str | float | None] | str | float, ...] | None = None
    column: str | None = None
    model: str | None = None
    previous: str | None = None
    amount: str | None = None
    initial_auc: float | None = Field(None, gt=0, le=1)
    correlation: float | None = Field(None, gt=0, lt=1)
    amber: float = Field(0.05, gt=0, lt=1)
    red: float = Field(0.01, gt=0, lt=1)
    show_thin: bool = False

    @property
    def grade_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (self.column, self.model, self.previous))))

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.grade_columns, *filter(None, [self.amount]))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.model and not self.column:
            raise ValueError('"model" is the grade before overrides. Name the final grade as "column" too.')
        if self.red > self.amber:
            raise ValueError('"red" is the smaller of the two p-values, and "amber" the larger. Swap the two.')
        return self
