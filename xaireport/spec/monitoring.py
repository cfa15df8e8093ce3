"""[monitoring]: how new data is compared with the audit's baseline."""

import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer, StringConstraints, model_validator

from xaireport.spec.base import Names, Settings
from xaireport.spec.card import Due

Every = Literal["month", "quarter", "year"]

_MOST_MONTHS = 600
# The keys of a table are text wherever settings are stored or compared.
_Age = Annotated[int, Field(ge=0, le=_MOST_MONTHS), PlainSerializer(str)]
_Factor = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class AnswerSpec(Settings):
    """The answer to a period's call for action: what will be done, by whom and by when."""

    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    owner: str | None = None
    due: Due = None


class MonitoringSpec(Settings):
    """`date` cuts a file into periods. Outcomes of rows dated after `mature_until` count as not yet known.

    A row's outcome is known `horizon_months` after its date. `development` gives, by months since its date, the
    factor that takes it to its ultimate value. `challenger` is scored beside the model: by default the audit's
    best.

    A period with more than the share `missing_outcomes` of its weight lacking an outcome is judged on drift only:
    the outcomes that arrive first are seldom typical.
    """

    date: str | None = None
    every: Every = "quarter"
    mature_until: datetime.date | None = None
    horizon_months: int | None = Field(None, ge=1, le=_MOST_MONTHS)
    development: dict[_Age, _Factor] = {}
    challenger: str | Literal[False] | None = None
    missing_outcomes: float = Field(0.0, ge=0, lt=1)
    answers: dict[str, AnswerSpec] = {}
    outline: Names = ()
    appendices: Names = ()
    commentary: dict[str, str] = {}

    @model_validator(mode="after")
    def _maturity_has_a_date(self) -> Self:
        if self.mature_until and not self.date:
            raise ValueError('"mature_until" needs "date", the column that it is compared with. Add it.')
        return self
