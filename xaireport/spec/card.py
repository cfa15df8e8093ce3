"""[card] and [responses]: the text that people write for the report."""

from datetime import date

from pydantic import field_validator

from xaireport.spec.base import Settings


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


class ResponseSpec(Settings):
    """The answer to one finding: what will be done, by whom and by when."""

    owner: str | None = None
    text: str
    due: date | None = None

    @field_validator("text")
    @classmethod
    def _says_something(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("the response is empty. Say what will be done, or remove it.")
        return text
