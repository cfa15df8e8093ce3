"""[sections.KEY], and the file outlines/audit.toml or outlines/monitoring.toml of a template folder."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from xaireport.spec.base import FilePath, Settings


def _usable_key(key: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,59}", key):
        raise ValueError(f'"{key}" cannot be the key of a section. Use up to 60 letters, digits, "_" or "-".')
    return key


SectionKey = Annotated[str, AfterValidator(_usable_key)]


class SectionSpec(Settings):
    """A section of the user's own, or a new title for one of the product's.

    `file` and `text` are Markdown. From Python, `content` is Markdown, DataFrames and figures; it goes into the
    evidence, and not into the stored settings.
    """

    title: str | None = None
    file: FilePath | None = None
    text: str | None = None
    content: Any = Field(None, exclude=True)

    @property
    def sources(self) -> list[str]:
        return [key for key in ("file", "text", "content") if getattr(self, key) is not None]

    @model_validator(mode="before")
    @classmethod
    def _objects_are_content(cls, given: Any) -> Any:
        if isinstance(given, dict) and "content" not in given and not isinstance(given.get("text"), str | None):
            return given | {"text": None, "content": given["text"]}
        return given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len(self.sources) > 1:
            raise ValueError(f"a section has one source, but {' and '.join(self.sources)} are given. Keep one.")
        return self


class OutlineEntry(Settings):
    """One section in an outline file. A bare name stands for its `key`.

    With `black_box`, it moves to the appendices if the model under review can be shown as itself.
    """

    key: SectionKey
    title: str | None = None
    template: str | None = None
    black_box: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_a_key(cls, given: Any) -> Any:
        return {"key": given} if isinstance(given, str) else given


class OutlineFile(Settings):
    sections: tuple[OutlineEntry, ...]
    appendices: tuple[OutlineEntry, ...] = ()
