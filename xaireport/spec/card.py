"""[card], [findings] and [responses]: the text that people write for the report."""

from datetime import date, datetime
from typing import Annotated

from pydantic import BeforeValidator, field_validator

from xaireport.evidence.governance import Severity, State, written_date
from xaireport.spec.base import Settings


def _as_date(value: object) -> object:
    """A date from a date, a moment or text. Digits alone would be taken for seconds since 1970, and are refused."""
    if isinstance(value, date | None):
        return value.date() if isinstance(value, datetime) else value
    if (day := written_date(str(value))) or not str(value).strip():
        return day
    raise ValueError(f'"{value}" is not a date that can be read in only one way. Write it as 2027-06-30.')


Due = Annotated[date | None, BeforeValidator(_as_date)]
_ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class CardSpec(Settings):
    """The long fields take Markdown. A field that is left out or blank is shown as a gap."""

    model_config = {"coerce_numbers_to_str": True}

    purpose: str | None = None
    approved_uses: str | None = None
    risk_tier: str | None = None
    owner: str | None = None
    developer: str | None = None
    reviewer: str | None = None
    approver: str | None = None
    data_sources: str | None = None
    assumptions: str | None = None
    limitations: str | None = None
    overlays: str | None = None
    feature_reasons: dict[str, str] = {}
    next_review: str | date | None = None
    recommendation: str | None = None
    rating: str | None = None


class FindingSpec(Settings):
    """A finding that a person raises. `text` takes Markdown."""

    title: str
    severity: Annotated[Severity, _ANY_CASE]
    text: str = ""
    owner: str | None = None
    due: Due = None
    state: Annotated[State, _ANY_CASE] = "open"

    @field_validator("title")
    @classmethod
    def _says_something(cls, title: str) -> str:
        if not title.strip():
            raise ValueError("the title is empty. Say in one line what was found.")
        return title


class ResponseSpec(Settings):
    """The answer to one finding: what will be done, by whom and by when.

    With a `state` or a `severity` it accepts or ranks the finding, and `text` is the reason.
    """

    owner: str | None = None
    text: str
    due: Due = None
    state: Annotated[State | None, _ANY_CASE] = None
    severity: Annotated[Severity | None, _ANY_CASE] = None

    @field_validator("text")
    @classmethod
    def _says_something(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("the response is empty. Say what will be done, or remove it.")
        return text
